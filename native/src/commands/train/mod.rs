mod data;
mod destination;
mod recipe;
mod watch;

pub use destination::Destination;
pub use watch::all_stages;

use crate::describe;
use crate::flags::{DeviceFlag, PairFlags, ShapeFlags};
use crate::progress::duration;
use crate::signals::{Signals, Stopped};
use crate::tables::MemoryFlag;
use crate::terminal::{note_field, print_result};
use anyhow::{Context, Result, bail};
use data::DataFlags;
use engine::device::Device;
use engine::training::{Run, shell_word};
use recipe::RecipeFlags;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// Train a network to tell real pairs from random ones, and test it on fresh pairs
///
/// With no options it learns 5 rounds of speck32/64, with the difference 0x0040/0000, from 1e7 samples. Flags
/// override the recipe, in all its stages. A run that is stopped or crashes leaves MODEL.checkpoint, and the same
/// command resumes it.
#[derive(clap::Args)]
pub struct Train {
    /// The model file to write [default: a new name, such as speck32-5r.safetensors]
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Replace the model file if it exists
    #[arg(long)]
    force: bool,
    /// Go on with the run in this checkpoint, which holds its setting and recipe
    #[arg(long, value_name = "CHECKPOINT", conflicts_with_all = ["RecipeFlags", "PairFlags", "ShapeFlags"])]
    resume: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    memory: MemoryFlag,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pairs: PairFlags,
    #[command(flatten)]
    recipe: RecipeFlags,
    #[command(flatten)]
    shape: ShapeFlags,
    #[command(flatten)]
    data: DataFlags,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let (start, output, signals) = (Instant::now(), self.output.as_deref(), Signals::watch()?);
        let (mut destination, checkpoint) = match &self.resume {
            Some(checkpoint) => {
                let (destination, checkpoint) = Destination::resuming(checkpoint, output, self.force)?;
                if self.data.are_given() && checkpoint.plan().stage().data_sha256.is_none() {
                    bail!("this run makes its own pairs, so it takes no --data");
                }
                let data = self.data.read(checkpoint.plan().setting().notation())?;
                (destination, checkpoint.with_data(data))
            }
            None => {
                let (course, data) = self.recipe.course(&self.pairs, &self.shape, &self.data)?;
                let (destination, checkpoint) = Destination::for_course(course, output, self.force)?;
                (destination, checkpoint.with_data(data))
            }
        };
        let (course, plan) = (checkpoint.course(), checkpoint.plan());
        let staged = course.plans().len() > 1 || course.climbs();
        if !staged {
            note_field("setting", plan.setting());
            note_field("recipe", describe::stage(plan.stage()));
        }
        note_field("network", describe::network(plan.architecture()));
        if let Some(parent) = course.start() {
            note_field("from", &parent.name);
        }
        let chosen = Device::open(self.device.device)?;
        let device = chosen.fitted(plan.architecture(), Some(plan.stage().batch as usize));
        note_field("device", &device);
        let mut run = pollster::block_on(Run::new(checkpoint.clone(), &chosen, self.memory.bytes()))?;

        destination.claim(&checkpoint)?;
        let saved = destination.checkpoint_path();
        let place = |run: &Run| {
            let stage = if staged { format!(" in stage {}", run.stage() + 1) } else { String::new() };
            format!("step {} of {}{stage}", run.done(), run.plan().steps())
        };
        if (run.stage(), run.done()) > (0, 0) {
            note_field("resuming", format_args!("{} at {}", saved.display(), place(&run)));
        }
        let outcome = all_stages(&mut run, staged, &destination, &|| signals.received().is_some());
        if outcome.is_err() && self.resume.is_none() && (run.stage(), run.done()) == (0, 0) {
            destination.discard();
        }
        let Some(model) = outcome? else {
            let message = format!("stopped at {}; {}", place(&run), self.advice(&saved));
            return Err(anyhow::Error::msg(Stopped { signal: signals.received().unwrap_or_default(), message }));
        };
        let kept = || format!("the run is kept in {}; save it with --resume and another -o", saved.display());
        let path = destination.finish(&model).with_context(kept)?;
        note_field("saved", format_args!("{} after {}", path.display(), duration(start.elapsed().as_secs_f64())));
        if staged {
            note_field("setting", &model.setting);
        }
        let context =
            json!({ "model": path.to_string_lossy(), "setting": model.setting, "device": device.to_string() });
        print_result(&model.test.context("a trained model has a test result")?, self.json, context)
    }

    fn advice(&self, checkpoint: &Path) -> String {
        let mut command = format!("ndlab train --resume {}", shell_word(checkpoint.display()));
        if let Some(output) = self.resume.as_ref().and(self.output.as_ref()) {
            command += &format!(" -o {}", shell_word(output.display()));
        }
        let force = if self.force { " --force" } else { "" };
        if self.data.are_given() {
            return "to go on, run the same command again".into();
        }
        format!("to go on, run the same command again, or\n    {command}{force}")
    }
}
