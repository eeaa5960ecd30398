//! Training: a [`Recipe`] lists [`Stage`]s, which are validated into the [`Plan`]s of a [`Course`].
//! A [`Run`] carries that out on some device.

mod checkpoint;
mod course;
mod exercise;
mod optimiser;
mod plan;
mod recipe;
mod run;
mod stage;
mod teaching;
#[cfg(test)]
mod tests;

pub use checkpoint::Checkpoint;
pub use course::Course;
pub use exercise::shell_word;
pub use optimiser::{Optimiser, Rate};
pub use plan::Plan;
pub use recipe::Recipe;
pub use run::{Progress, Run};
pub use stage::{Stage, Teacher};
pub use teaching::Preparation;

use crate::device::DeviceError;
use crate::distinguisher::KeyAverageError;
use crate::model::{FileError, ModelError};
use crate::network::ArchitectureError;
use crate::pairs::SettingError;
use crate::table::TableError;

#[derive(Debug, thiserror::Error)]
pub enum TrainingError {
    #[error("the recipe is not valid: {0}")]
    Recipe(String),
    #[error("{what} is {value}, but must be {allowed}")]
    OutOfRange { what: &'static str, value: f64, allowed: String },
    #[error("the loss stopped being a number by step {0}; lower the learning rate")]
    Diverged(u64),
    #[error("this run learns from pairs that were read from files; give the same ones again, with --data")]
    OtherData,
    #[error("training was stopped")]
    Stopped,
    #[error("in stage {0}, {1}")]
    InStage(usize, Box<Self>),
    #[error("weights carry over only to the same network, but this goes from\n    {from}\nto\n    {to}")]
    Reshaped { from: String, to: String },
    #[error("the teacher {:?} does not fit: {problem}", teacher.to_string())]
    Teacher { teacher: Teacher, problem: String },
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(transparent)]
    KeyAverage(#[from] KeyAverageError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Architecture(#[from] ArchitectureError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// Refuses a value outside `low..=high`, and one that is not a number.
fn within(what: &'static str, value: f64, low: f64, high: f64) -> Result<(), TrainingError> {
    if (low..=high).contains(&value) {
        return Ok(());
    }
    Err(TrainingError::OutOfRange { what, value, allowed: format!("from {low} to {high}") })
}
