//! All that decides one stage of a run, validated once.

use super::{Stage, Teacher, TrainingError, within};
use crate::distinguisher::KeyAverage;
use crate::model::Model;
use crate::network::{Architecture, Lesson, State, Step};
use crate::pairs::{Purpose, Setting, SettingError, SettingRequest, Stream};
use serde::{Deserialize, Serialize};

const MAX_SAMPLES: f64 = 1e13;
const MAX_BATCH: f64 = 1e6;
/// The largest integer of TOML.
const MAX_SEED: u64 = i64::MAX as u64;
/// Outputs of all layers for one batch. Training keeps about 7 bytes for each.
const MAX_ACTIVATIONS: u64 = 1 << 30;
/// From one stage's seed to the next one's: 2^64 over the golden ratio.
const SEED_STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Plan {
    setting: Setting,
    stage: Stage,
    architecture: Architecture,
    /// How many stages the weights went through before. It is not stored.
    place: usize,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    setting: Setting,
    recipe: Stage,
}

impl TryFrom<Stored> for Plan {
    type Error = TrainingError;

    fn try_from(Stored { setting, recipe }: Stored) -> Result<Self, TrainingError> {
        Self::on_setting(setting, recipe)
    }
}

impl From<Plan> for Stored {
    fn from(Plan { setting, stage, .. }: Plan) -> Self {
        Self { setting, recipe: stage }
    }
}

impl Plan {
    pub fn new(mut stage: Stage) -> Result<Self, TrainingError> {
        let usual = SettingRequest { inputs: stage.shape.family.usual_inputs(), ..SettingRequest::default() };
        let setting = Setting::new(&std::mem::take(&mut stage.setting).or(usual))?;
        Self::on_setting(setting, stage)
    }

    fn on_setting(setting: Setting, mut stage: Stage) -> Result<Self, TrainingError> {
        if stage.seed > MAX_SEED {
            return Err(TrainingError::Recipe(format!("the seed is {}, and the limit is {MAX_SEED}", stage.seed)));
        }
        within("teacher_keys", stage.teacher_keys as f64, 0.0, KeyAverage::MAX_KEYS as f64)?;
        if stage.data_sha256.is_none() {
            setting.cipher().check_known().map_err(SettingError::from)?;
        } else if stage.teacher != Teacher::None || stage.shape.pairs > 1 || stage.fresh || setting.pairs_per_key() > 1
        {
            let message = "pairs from files are learnt one at a time, with their own labels, and are never fresh";
            return Err(TrainingError::Recipe(message.into()));
        }
        within("focus", stage.focus, 0.0, 1000.0)?;
        if stage.focus > 0.0 && stage.teacher == Teacher::None {
            return Err(TrainingError::Recipe("focus needs a teacher; with true labels it must be 0".into()));
        }
        within("samples", stage.samples as f64, 2.0, MAX_SAMPLES)?;
        within("epochs", stage.epochs as f64, 1.0, 1e6)?;
        within("batch", stage.batch as f64, 2.0, MAX_BATCH)?;
        within("validation", stage.validation as f64, 0.0, MAX_SAMPLES)?;
        within("test", stage.test as f64, 1.0, MAX_SAMPLES)?;
        stage.optimiser.validate()?;
        stage.rate.validate()?;
        stage.batch = stage.batch.min(stage.samples);
        let architecture = Architecture::new(stage.shape.clone(), setting.inputs())?;
        let outputs: usize = architecture.layout().layers.iter().map(|layer| layer.positions * layer.outputs).sum();
        within(
            "batch, for a network of this size,",
            stage.batch as f64,
            2.0,
            (MAX_ACTIVATIONS / outputs as u64) as f64,
        )?;
        let plan = Self { setting, stage, architecture, place: 0 };
        let pairs = plan.stage.shape.pairs;
        if pairs > 1
            && (plan.repeats()
                || plan.stage.teacher != Teacher::None
                || ![1, pairs].contains(&plan.setting.pairs_per_key()))
        {
            return Err(TrainingError::Recipe(format!(
                "a network on {pairs} pairs learns true labels of fresh samples, with 1 or {pairs} pairs a key"
            )));
        }
        if plan.repeats() {
            // A teacher's labels for the set are kept.
            let most = if plan.stage.teacher == Teacher::None { 4e9 } else { 2.5e8 };
            within("samples, in a set that is not fresh in each epoch,", plan.stage.samples as f64, 2.0, most)?;
        }
        Ok(plan)
    }

    /// For weights that have been through so many stages since `start`, whose batch norm keeps its epsilon.
    pub(super) fn at(mut self, place: usize, start: Option<&Model>) -> Self {
        self.architecture.epsilon = start.map_or(&self.architecture, |start| start.network.architecture()).epsilon;
        Self { place, ..self }
    }

    pub fn setting(&self) -> &Setting {
        &self.setting
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    pub fn steps_per_epoch(&self) -> u64 {
        self.stage.samples.div_ceil(self.stage.batch)
    }

    pub fn steps(&self) -> u64 {
        self.steps_per_epoch() * self.stage.epochs
    }

    /// Each stage has its own samples, even on the same setting and seed.
    pub fn stream(&self, purpose: Purpose) -> Stream {
        let seed = self.stage.seed.wrapping_add(SEED_STRIDE.wrapping_mul(self.place as u64));
        Stream::of_width(&self.setting, seed, purpose, self.stage.shape.pairs)
    }

    pub(super) fn repeats(&self) -> bool {
        self.stage.epochs > 1 && !self.stage.fresh && self.stage.data_sha256.is_none()
    }

    pub fn lesson(&self) -> Lesson {
        let mut stream = self.stream(Purpose::Training);
        if self.repeats() {
            stream = stream.repeating(self.steps_per_epoch() as u32, self.stage.batch as u32);
        }
        Lesson {
            architecture: self.architecture.clone(),
            inputs: self.setting.inputs().clone(),
            stream,
            batch: self.stage.batch as usize,
            loss: self.stage.loss,
            soft_labels: self.stage.teacher != Teacher::None,
            focus: self.stage.focus as f32,
        }
    }

    /// Before the first step, from the weights of a model of the same architecture.
    pub(super) fn state_from(&self, model: &Model) -> State {
        let mut state = State::from(&model.network);
        if self.stage.clear_output && !self.setting.has_pairs_of(&model.setting) {
            state.values[self.architecture.layout().output_kernel.start..].fill(0.0);
        }
        state
    }

    /// The step that follows `done` others, but for its targets.
    pub fn step(&self, done: u64) -> Step<'static> {
        let rate = self.stage.rate.at(done / self.steps_per_epoch(), (done as f64 + 0.5) / self.steps() as f64);
        Step { first: done * self.stage.batch, targets: &[], update: self.stage.optimiser.update(done, rate) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn impossible_recipes_are_refused_by_name() {
        for (text, named) in [
            ("batch = 1", "batch is 1"),
            ("samples = 0", "samples is 0"),
            ("epochs = 0", "epochs is 0"),
            ("batch = 1e6\n[shape]\ndepth = 10", "network of this size"),
            ("samples = 1e10\nepochs = 2", "not fresh"),
            ("[rate]\npeak = nan", "peak rate is NaN"),
        ] {
            let message = Plan::new(Stage::parse(text).unwrap()).unwrap_err().to_string();
            assert!(message.contains(named), "{message}");
        }
    }

    #[test]
    fn a_fixed_set_comes_back_in_each_epoch_and_fresh_samples_do_not() {
        for (fresh, same) in [(false, true), (true, false)] {
            let plan = Plan::new(Stage { samples: 40, batch: 8, epochs: 2, fresh, ..Stage::default() }).unwrap();
            let stream = plan.lesson().stream;
            let [first, second] = [0..5, 5..10].map(|steps| {
                let mut words: Vec<u32> =
                    steps.flat_map(|done| stream.draw(plan.step(done).first, 8).pairs.words).collect();
                words.sort_unstable();
                words
            });
            assert_eq!(first == second, same);
        }
    }
}
