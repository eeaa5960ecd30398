//! Training as the page offers it: the default recipe with a few choices, at a size that suits a browser.

use super::{Plan, Stage, TrainingError, within};
use crate::cipher::{Cipher, quoted};
use crate::count::read_count;
use crate::model::Exercise;
use crate::network::Shape;
use crate::pairs::{SettingError, SettingRequest};

const SAMPLES: f64 = 2e6;
/// A member's part of a batch is at least this, or passing the weights round would take longer than the work.
const LEAST_PART: u64 = 250;

impl Exercise {
    pub const MAX_DEPTH: usize = 10;

    /// For a team of so many.
    pub fn plan(&self, members: usize) -> Result<Plan, TrainingError> {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let number = |what: &'static str, text: &str, [low, high]: [f64; 2]| {
            let Some(text) = given(text) else { return Ok(None) };
            let wrong = |remedy| TrainingError::Recipe(format!("{what} is {}; {remedy}", quoted(&text)));
            let value = read_count(&text).map_err(wrong)? as f64;
            within(what, value, low, high).map(|()| Some(value))
        };
        // By name alone, so that the command stays one that a person can read.
        let cipher = given(&self.cipher).map(|name| Cipher::built_in(&name)).transpose().map_err(SettingError::from)?;
        let setting = SettingRequest {
            cipher: cipher.map(|cipher| cipher.name().into()),
            rounds: number("rounds", &self.rounds, [1.0, 1e4])?.map(|rounds| rounds as usize),
            difference: given(&self.difference),
            inputs: given(&self.inputs),
            ..SettingRequest::default()
        };
        let (usual, members) = (Stage::default(), members as u64);
        let depth = number("depth", &self.depth, [0.0, Self::MAX_DEPTH as f64])?;
        let samples = number("samples", &self.samples, [1e4, 1e9])?.unwrap_or(SAMPLES) as u64;
        Plan::new(Stage {
            setting,
            samples,
            batch: usual.batch.div_ceil(members).max(LEAST_PART) * members,
            test: (samples / 10).min(usual.test),
            shape: Shape { depth: depth.map_or(usual.shape.depth, |depth| depth as usize), ..usual.shape.clone() },
            ..usual
        })
    }
}

impl Plan {
    /// Its choices, with nothing left to defaults.
    pub fn exercise(&self) -> Exercise {
        let (setting, stage) = (self.setting(), self.stage());
        Exercise {
            cipher: setting.cipher().name().into(),
            rounds: setting.rounds().to_string(),
            difference: setting.notation().show_truncated(setting.difference()),
            inputs: setting.inputs().to_string(),
            depth: stage.shape.depth.to_string(),
            samples: format!("{:e}", stage.samples),
        }
    }

    /// That trains the same by the default recipe, on at least as many samples as that has.
    pub fn command(&self) -> String {
        let Exercise { cipher, rounds, difference, inputs, depth, .. } = self.exercise();
        let samples = format!("{:e}", self.stage().samples.max(Stage::default().samples));
        let flags = ["cipher", "rounds", "diff", "inputs", "depth", "samples"]
            .into_iter()
            .zip([cipher, rounds, difference, inputs, depth, samples]);
        flags.fold("ndlab train".into(), |command, (flag, value)| format!("{command} --{flag} {}", shell_word(value)))
    }
}

/// As one word of a POSIX shell's command line.
pub fn shell_word(text: impl std::fmt::Display) -> String {
    let text = text.to_string();
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c));
    if plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_says_all_and_quotes_what_a_shell_would_read() {
        let plan =
            Exercise { rounds: " 6".into(), inputs: "x ^ x', y * y".into(), ..Exercise::default() }.plan(3).unwrap();
        let expected = r"--rounds 6 --diff 0x0040/0000 --inputs '[x ^ x'\'', y * y]' --depth 1 --samples 1e7";
        assert_eq!((plan.command(), plan.stage().batch), (format!("ndlab train --cipher speck32/64 {expected}"), 750));
    }

    #[test]
    fn what_a_browser_should_not_try_is_refused() {
        for (exercise, cause) in [
            (Exercise { depth: "11".into(), ..Exercise::default() }, "depth is 11"),
            (Exercise { samples: "many".into(), ..Exercise::default() }, "write a whole number"),
            (Exercise { rounds: "23".into(), ..Exercise::default() }, "22"),
            (Exercise { cipher: "cipher: mine\n".into(), ..Exercise::default() }, "speck32/64"),
        ] {
            let message = exercise.plan(1).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
