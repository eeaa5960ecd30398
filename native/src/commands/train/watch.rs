//! Takes a run through its stages, with progress on stderr and a checkpoint every few seconds.

use super::destination::Destination;
use crate::describe;
use crate::progress::{Meter, Pace};
use crate::tables::note_round;
use crate::terminal::{field, note_field};
use anyhow::Result;
use engine::evaluation::Tally;
use engine::model::Model;
use engine::training::{Preparation, Run};
use pollster::block_on;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

const CHECKPOINT_PERIOD: Duration = Duration::from_secs(3);

/// Gives no model if it was stopped. With `staged`, it says where each stage starts and what it reached.
pub fn all_stages(
    run: &mut Run,
    staged: bool,
    destination: &Destination,
    stopped: &dyn Fn() -> bool,
) -> Result<Option<Model>> {
    loop {
        if staged {
            note_field(&format!("stage {}", run.stage() + 1), run.plan().setting());
            note_field("recipe", describe::stage(run.plan().stage()));
        }
        prepare(run, stopped)?;
        train(run, destination, stopped)?;
        let Some(model) = test(run, stopped)? else { return Ok(None) };
        if let Some(test) = model.test.filter(|_| staged) {
            note_field("result", describe::result(&test));
            if run.is_climbing() && test.significant {
                note_field("saved", destination.keep_round(&model)?.display());
            }
        }
        if let Some(result) = run.next_stage(model)? {
            return Ok(Some(result));
        }
        destination.save(&block_on(run.checkpoint())?)?;
    }
}

fn prepare(run: &mut Run, stopped: &dyn Fn() -> bool) -> Result<()> {
    let mut meter = None;
    while !run.is_done() && !stopped() {
        let start = Instant::now();
        match block_on(run.prepare())? {
            Some(Preparation::Table { done, total }) => note_round(done, total, start),
            Some(Preparation::Labels { done, total }) => {
                meter.get_or_insert_with(|| Meter::new(total)).update("labelling", done, || "by the teacher".into());
            }
            None => break,
        }
    }
    Ok(())
}

fn train(run: &mut Run, destination: &Destination, stopped: &dyn Fn() -> bool) -> Result<()> {
    let plan = run.plan().clone();
    let stage = plan.stage();
    let mut meter = Meter::new(plan.steps().saturating_mul(stage.batch));
    let (mut pace, mut saved, mut recent) = (Pace::new(), Instant::now(), Tally::default());
    let figures = |tally: &Tally| format!("loss {:.4}  accuracy {:.4}", stage.loss.mean(tally), tally.accuracy());
    while !run.is_done() && !stopped() {
        let progress = pace.advance(run)?;
        recent += progress.training;
        let epoch = format!("epoch {}/{}", run.done().div_ceil(plan.steps_per_epoch()), stage.epochs);
        let activity = if stage.epochs > 1 { &epoch } else { "training" };
        if meter.update(activity, run.done() * stage.batch, || figures(&recent)) {
            recent = Tally::default();
        }
        if let Some(tally) = progress.validation {
            meter.note(field(&epoch, format_args!("validation {}", figures(&tally))));
        }
        if saved.elapsed() >= CHECKPOINT_PERIOD {
            destination.save(&block_on(run.checkpoint())?)?;
            saved = Instant::now();
        }
    }
    destination.save(&block_on(run.checkpoint())?)
}

fn test(run: &mut Run, stopped: &dyn Fn() -> bool) -> Result<Option<Model>> {
    if stopped() {
        return Ok(None);
    }
    let mut meter = Meter::new(run.plan().stage().test);
    Ok(block_on(run.test(|tally| {
        meter.update_test(tally);
        if stopped() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }))?)
}
