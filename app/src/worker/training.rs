//! Training, which the page advances spell by spell. On the CPU, this worker starts others to share each batch with.

use super::{MEMORY, Outcome, just, report, seconds, with_file};
use crate::protocol::{Preview, Program, Request, Spell, Training};
use crate::remote::{Remote, Trouble};
use engine::device::{Device, DeviceError, Pending};
use engine::evaluation::Tally;
use engine::model::Exercise;
use engine::network::cpu::{Cpu, Shift};
use engine::network::team::{self, Gradients, Helper};
use engine::paper::network_accuracy;
use engine::training::{Checkpoint, Run};
use js_sys::Float32Array;
use std::ops::ControlFlow;
use wasm_bindgen::{JsCast, JsValue};

/// In seconds: short enough for a live chart, and long enough for a steady one.
const SPELL: f64 = 0.2;

#[derive(Default)]
pub struct Trainer {
    run: Option<Run>,
    /// In the next spell.
    steps: u64,
    shift: Option<Shift>,
}

impl Trainer {
    pub async fn answer(&mut self, request: Training, attachment: JsValue, device: &Device) -> Outcome {
        let run = self.run.as_mut().ok_or("nothing is in training");
        match request {
            Training::Preview(exercise) => Ok(just(&preview(&exercise)?)),
            Training::Start(exercise, members) => {
                let mut run = Run::new(Checkpoint::start(exercise.plan(members)?.try_into()?)?, device, MEMORY).await?;
                if members > 1 {
                    run.share_with(
                        futures::future::try_join_all((1..members).map(|_| helper(&exercise, members))).await?,
                    );
                }
                self.steps = 1;
                Ok(just(&self.run.insert(run).device()))
            }
            Training::Advance => {
                let (run, start) = (run?, seconds());
                let (tally, batch) = (run.advance(self.steps).await?.training, run.plan().stage().batch);
                let samples_per_second = tally.samples() as f64 / (seconds() - start).max(1e-3);
                self.steps = ((SPELL * samples_per_second) as u64 / batch).clamp(1, 4 * self.steps);
                let (samples, total, loss) =
                    (run.done() * batch, run.plan().steps() * batch, run.plan().stage().loss.mean(&tally));
                Ok(just(&Spell { samples, total, loss, accuracy: tally.accuracy(), samples_per_second }))
            }
            Training::Finish => {
                let run = run?;
                let total = run.plan().stage().test;
                let watch = |tally: &Tally| {
                    report("testing", tally.samples(), total);
                    ControlFlow::Continue(())
                };
                let model = run.test(watch).await?.expect("nothing stops the test");
                Ok(with_file(
                    &format!("my-{}-{}r.safetensors", model.setting.cipher().stem(), model.setting.rounds()),
                    &model.to_bytes()[..],
                ))
            }
            Training::Join(exercise, members) => {
                self.shift = Some(team::shift(Cpu::detect(), &exercise.plan(members)?.lesson(), members));
                Ok(just(&()))
            }
            Training::Gradients(first) => {
                let shift = self.shift.as_mut().ok_or("this worker is in no team")?;
                let (gradients, tally) = shift.gradients(&attachment.unchecked_into::<Float32Array>().to_vec(), first);
                if !tally.cross_entropy.is_finite() {
                    return Err("the loss stopped being a number".into());
                }
                Ok((just(&tally).0, Float32Array::from(&gradients[..]).into()))
            }
        }
    }
}

fn preview(exercise: &Exercise) -> Outcome<Preview> {
    let plan = exercise.plan(1)?;
    let presets = plan.setting().cipher().presets().iter().map(|(name, _)| name.clone()).collect();
    Ok(Preview {
        exercise: plan.exercise(),
        presets,
        command: plan.command(),
        published: network_accuracy(plan.setting()),
    })
}

async fn helper(exercise: &Exercise, members: usize) -> Result<Box<dyn Helper>, Trouble> {
    let mut remote = Remote::start(Program::Lab).await?;
    remote.send(&Request::Train(Training::Join(exercise.clone(), members)), &JsValue::NULL);
    remote.next_answer(&|_| ()).await?;
    Ok(Box::new(remote))
}

impl Helper for Remote {
    fn gradients(&mut self, values: &[f32], first: u64) -> Pending<'_, Gradients> {
        self.send(&Request::Train(Training::Gradients(first)), &Float32Array::from(values));
        Box::pin(async {
            let (tally, gradients) =
                self.answer(&|_| ()).await.map_err(|trouble| DeviceError::Failed(trouble.to_string()))?;
            Ok((gradients.unchecked_into::<Float32Array>().to_vec(), tally))
        })
    }
}
