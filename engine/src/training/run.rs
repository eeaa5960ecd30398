//! The training loop. The caller owns the clock: it advances a run in spells, and reports or saves between them.

use super::checkpoint::Best;
use super::teaching::Teaching;
use super::{Checkpoint, Course, Plan, Preparation, Teacher, TrainingError};
use crate::device::Device;
use crate::evaluation::{Tally, evaluate};
use crate::host::Host;
use crate::model::{Model, Origin, Record};
use crate::network::team::{Helper, Team};
use crate::network::{Learner, Network, Role, Step};
use crate::pairs::Purpose;
use crate::table::Table;
use std::ops::ControlFlow;

const MAX_SPELL: u64 = 4096;
/// Steps between two words of progress to a host.
const HOSTED_SPELL: u64 = 64;

pub struct Run {
    /// Its state is the one that the learner was given.
    at: Checkpoint,
    device: Device,
    memory: u64,
    learner: Box<dyn Learner>,
    helpers: usize,
    teaching: Option<Teaching>,
}

/// What one spell of training did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// The spell's own batches, each before the step that it led to.
    pub training: Tally,
    /// Where the spell ended an epoch and the recipe validates.
    pub validation: Option<Tally>,
}

impl Run {
    /// Goes on from a checkpoint, or from [`Checkpoint::start`]. It may come from another device.
    /// A teacher's table may take `memory` bytes of the host's.
    pub async fn new(at: Checkpoint, device: &Device, memory: u64) -> Result<Self, TrainingError> {
        // Now, and not hours later.
        for plan in at.course.plans().iter().skip(at.stage + 1).rev() {
            if let Teacher::Table(lookup) = plan.stage().teacher {
                Table::new(plan.setting(), device, memory)?.check_room(lookup.rounds(plan.setting())).await?;
            }
        }
        let (learner, teaching) = begin(&at, None, device, memory)?;
        Ok(Self { at, device: device.clone(), memory, learner, helpers: 0, teaching })
    }

    /// Before the first step of a stage with true labels: shares each of its batches with helpers, on the CPU.
    pub fn share_with(&mut self, helpers: Vec<Box<dyn Helper>>) {
        self.helpers = helpers.len();
        self.learner = Box::new(Team::new(self.device.host(), &self.at.plan.lesson(), self.at.state.clone(), helpers));
    }

    /// That trains this stage.
    pub fn device(&self) -> String {
        let device = self.device.fitted(self.plan().architecture(), Some(self.plan().stage().batch as usize));
        if self.helpers > 0 { format!("{device} in each of {} workers", self.helpers + 1) } else { device.to_string() }
    }

    /// Counted from 0.
    pub fn stage(&self) -> usize {
        self.at.stage
    }

    /// Of that stage.
    pub fn plan(&self) -> &Plan {
        &self.at.plan
    }

    /// Steps taken, of [`Plan::steps`].
    pub fn done(&self) -> u64 {
        self.at.done
    }

    /// With the steps of this stage.
    pub fn is_done(&self) -> bool {
        self.at.done == self.at.plan.steps()
    }

    /// Does a part of the teacher's work before the first step, if any is left. [`Self::advance`] does the rest.
    pub async fn prepare(&mut self) -> Result<Option<Preparation>, TrainingError> {
        match &mut self.teaching {
            Some(teaching) => teaching.prepare(&self.at.plan).await,
            None => Ok(None),
        }
    }

    /// Takes up to `steps` steps, never past the end of an epoch, and waits for them.
    /// How a run is cut into spells does not change its result.
    pub async fn advance(&mut self, steps: u64) -> Result<Progress, TrainingError> {
        let Checkpoint { plan, done, .. } = &mut self.at;
        let epoch_end = (*done + 1).next_multiple_of(plan.steps_per_epoch());
        let spell = *done..(*done + steps.min(MAX_SPELL)).min(epoch_end).min(plan.steps());
        let steps = spell.clone().map(|done| plan.step(done));
        let steps: Vec<Step> = match &mut self.teaching {
            Some(teaching) => {
                let targets = teaching.targets(plan, spell).await?.chunks(plan.stage().batch as usize);
                steps.zip(targets).map(|(step, targets)| Step { targets, ..step }).collect()
            }
            None => steps.collect(),
        };
        self.learner.learn(&steps)?;
        *done += steps.len() as u64;
        let training = self.learner.take_tally().await?;
        if !training.cross_entropy.is_finite() {
            return Err(TrainingError::Diverged(*done));
        }
        let validates = *done == epoch_end && plan.stage().validation > 0;
        Ok(Progress { training, validation: if validates { Some(self.validate().await?) } else { None } })
    }

    pub async fn checkpoint(&mut self) -> Result<Checkpoint, TrainingError> {
        Ok(Checkpoint { state: self.learner.state().await?, ..self.at.clone() })
    }

    /// The model so far, measured on the test stream. `watch` may end the test early, and the result is then none.
    pub async fn test(&mut self, watch: impl FnMut(&Tally) -> ControlFlow<()>) -> Result<Option<Model>, TrainingError> {
        let Checkpoint { course, plan, previous, best, .. } = &self.at;
        let values = match best {
            Some(best) => best.values.clone(),
            None => self.learner.state().await?.values,
        };
        let (network, tally) = self.measure(values, Purpose::Test, plan.stage().test, watch).await?;
        let (from, stages) = match previous {
            Some(Model { origin: Origin::Trained { from, stages }, .. }) => (from.as_ref(), &stages[..]),
            _ => course.history(),
        };
        let record = Record { plan: plan.clone().at(0, None), device: self.device(), test: tally.into() };
        let origin = Origin::Trained { from: from.cloned(), stages: [stages, &[record]].concat() };
        let model = Model { setting: plan.setting().clone(), network, origin, test: Some(tally.into()) };
        Ok((tally.samples() == plan.stage().test).then_some(model))
    }

    /// Whether this is the recipe's last stage, or one of those after it, in a course that climbs.
    pub fn is_climbing(&self) -> bool {
        self.at.course.climbs() && self.at.stage + 1 >= self.at.course.plans().len()
    }

    /// Goes on to the next stage, from the model that [`Self::test`] gave. After the last, it gives the course's
    /// result: that model, or the last of a climb that still had an advantage.
    pub fn next_stage(&mut self, model: Model) -> Result<Option<Model>, TrainingError> {
        let stalled = self.is_climbing() && !model.test.is_some_and(|test| test.significant);
        let at = &mut self.at;
        if stalled && at.stage >= at.course.plans().len() {
            return Ok(at.previous.clone());
        }
        let Some(plan) = at.course.plan(at.stage + 1).filter(|_| !stalled) else { return Ok(Some(model)) };
        (at.stage, at.plan, at.done, at.best) = (at.stage + 1, plan, 0, None);
        (at.state, at.previous) = (at.plan.state_from(&model), Some(model));
        (self.learner, self.teaching) = begin(at, self.teaching.take(), &self.device, self.memory)?;
        Ok(None)
    }

    async fn validate(&mut self) -> Result<Tally, TrainingError> {
        let (values, stage) = (self.learner.state().await?.values, self.at.plan.stage());
        let (network, tally) =
            self.measure(values, Purpose::Validation, stage.validation, |_| ControlFlow::Continue(())).await?;
        // The penalty counts, as it does in Keras.
        let kernels =
            network.architecture().layout().tensors().into_iter().filter(|tensor| tensor.role == Role::Kernel);
        let squares: f64 = kernels.flat_map(|kernel| &network.values()[kernel.range]).map(|&w| f64::from(w * w)).sum();
        let loss = stage.loss.mean(&tally) + stage.optimiser.l2 * squares;
        if self.at.best.as_ref().is_none_or(|best| loss < best.loss) {
            self.at.best = Some(Best { loss, values: network.values().to_vec() });
        }
        Ok(tally)
    }

    async fn measure(
        &self,
        values: Vec<f32>,
        purpose: Purpose,
        samples: u64,
        watch: impl FnMut(&Tally) -> ControlFlow<()>,
    ) -> Result<(Network, Tally), TrainingError> {
        let network = Network::new(self.plan().architecture().clone(), values)?;
        let distinguisher = self.device.distinguisher(&network, self.plan().setting().inputs())?;
        let tally =
            evaluate(distinguisher.as_ref(), &self.at.samples(self.plan().stream(purpose))?, samples, watch).await?;
        Ok((network, tally))
    }
}

impl Course {
    /// Its first stage, with no checkpoint. Gives the model with the tally of its test.
    pub async fn run(self, device: &Device, memory: u64, host: &dyn Host) -> Result<(Model, Tally), TrainingError> {
        self.run_until_stopped(device, memory, host).await?.ok_or(TrainingError::Stopped)
    }

    /// None if the host stopped it.
    pub async fn run_until_stopped(
        self,
        device: &Device,
        memory: u64,
        host: &dyn Host,
    ) -> Result<Option<(Model, Tally)>, TrainingError> {
        let mut run = Run::new(Checkpoint::start(self)?, device, memory).await?;
        let (batch, mut test) = (run.plan().stage().batch, Tally::default());
        while !run.is_done() {
            if host.is_stopped() {
                return Ok(None);
            }
            run.advance(HOSTED_SPELL).await?;
            host.progress("training", run.done() * batch, run.plan().steps() * batch);
        }
        let watch = |tally: &Tally| {
            test = *tally;
            if host.is_stopped() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        Ok(run.test(watch).await?.map(|model| (model, test)))
    }
}

/// Sets up a checkpoint's stage.
fn begin(
    at: &Checkpoint,
    before: Option<Teaching>,
    device: &Device,
    memory: u64,
) -> Result<(Box<dyn Learner>, Option<Teaching>), TrainingError> {
    let teacher = match at.plan.stage().teacher {
        Teacher::Previous => at.previous.as_ref().or(at.course.start.as_ref().map(|(_, start)| start)),
        _ => at.course.teacher(&at.plan),
    };
    let teaching = Teaching::new(&at.plan, teacher, before, device, memory)?;
    let mut lesson = at.plan.lesson();
    lesson.stream = at.samples(lesson.stream)?;
    Ok((device.learner(&lesson, at.state.clone())?, teaching))
}
