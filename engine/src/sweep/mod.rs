//! Sweeps: a file's grid of ciphers, parameters, rounds, differences and seeds becomes jobs, and their outcomes one table.

mod grid;
mod table;
#[cfg(test)]
mod tests;

pub use grid::{MAX_BYTES, read};
pub use table::{Outcome, rows, table};

use crate::cipher::Cipher;
use crate::host::Host;
use crate::model::sha256;
use crate::pairs::SettingRequest;
use crate::screen::ScreenError;
use crate::search::{Difference, Search};
use crate::training::{Course, Stage};
use serde_json::json;

#[derive(Debug, thiserror::Error)]
#[error("the sweep is not valid: {0}")]
pub struct SweepError(String);

#[derive(Clone, Debug)]
pub enum Task {
    Train { rounds: usize, stages: Vec<Stage> },
    Screen { seconds: f64 },
}

/// One point of a grid.
#[derive(Clone, Debug)]
pub struct Job {
    pub cipher: Cipher,
    /// None where it is searched for.
    pub difference: Option<Difference>,
    pub seed: u64,
    pub task: Task,
}

impl Job {
    /// For its files. It changes with all that decides the outcome, and with nothing else in the sweep.
    pub fn name(&self) -> String {
        let (kind, task) = match &self.task {
            Task::Train { rounds, stages } => {
                (format!("{rounds}r"), json!(Vec::from_iter(stages.iter().map(|stage| (stage, &stage.setting)))))
            }
            Task::Screen { seconds } => ("screen".into(), json!(seconds)),
        };
        let all = json!([self.cipher.essence(), self.difference.as_ref().map(|it| &it.0), self.seed, task]);
        format!("{}-{kind}-{}", self.cipher.stem(), &sha256(all.to_string().as_bytes())[..12])
    }

    /// Its own, or the one that the search finds. Every seed gets the same.
    pub fn difference(&self, host: &dyn Host) -> Result<Difference, ScreenError> {
        let search = || Ok(Search::new(host, &self.cipher).choose()?);
        self.difference.clone().map_or_else(search, Ok)
    }

    /// None unless it trains.
    pub fn course(&self, difference: &Difference) -> Result<Option<Course>, ScreenError> {
        let Task::Train { rounds, stages } = &self.task else { return Ok(None) };
        let (difference, key_difference) = difference.texts(self.cipher.notation());
        let own = SettingRequest {
            cipher: Some(self.cipher.reference().into()),
            rounds: Some(*rounds),
            difference: Some(difference),
            key_difference,
            ..SettingRequest::default()
        };
        let stage =
            |stage: &Stage| Stage { setting: own.clone().or(stage.setting.clone()), seed: self.seed, ..stage.clone() };
        Ok(Some(Course::new(stages.iter().map(stage).collect(), false, None, Vec::new())?))
    }
}

/// `speck32/64 with alpha = 8, 6 rounds, difference 0x0040/0000, seed 1`
impl std::fmt::Display for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.cipher.title())?;
        if let Task::Train { rounds, .. } = self.task {
            write!(f, ", {rounds} rounds")?;
        }
        if let Some(difference) = &self.difference {
            write!(f, ", difference {}", difference.show(self.cipher.notation()))?;
        }
        write!(f, ", seed {}", self.seed)
    }
}
