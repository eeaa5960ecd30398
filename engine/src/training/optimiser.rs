//! Adam's constants and the learning rate, and the numbers that they give for each step.

use super::{TrainingError, within};
use crate::network::Update;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Optimiser {
    pub beta1: f64,
    pub beta2: f64,
    /// Added to the root of the second moment before its bias is corrected, as in Keras.
    pub epsilon: f64,
    /// This times the sum of the kernels' squares joins the loss.
    pub l2: f64,
    /// AdamW's decay of the kernels, per unit of rate.
    pub decay: f64,
    /// The old value's share in batch norm's running statistics.
    pub momentum: f64,
}

impl Optimiser {
    pub(super) fn validate(&self) -> Result<(), TrainingError> {
        within("beta1", self.beta1, 0.0, 0.999999)?;
        within("beta2", self.beta2, 0.0, 0.999999)?;
        within("epsilon", self.epsilon, 1e-12, 1.0)?;
        within("l2", self.l2, 0.0, 1.0)?;
        within("decay", self.decay, 0.0, 1.0)?;
        within("momentum", self.momentum, 0.0, 0.999999)
    }

    /// For the step that follows `done` others. Every running average is corrected for its start.
    pub fn update(&self, done: u64, rate: f64) -> Update {
        let filled = |old_share: f64| 1.0 - libm::pow(old_share, (done + 1) as f64);
        Update {
            rate: (rate * filled(self.beta2).sqrt() / filled(self.beta1)) as f32,
            first_share: (1.0 - self.beta1) as f32,
            second_share: (1.0 - self.beta2) as f32,
            epsilon: self.epsilon as f32,
            penalty: (2.0 * self.l2) as f32,
            shrink: (rate * self.decay) as f32,
            statistic_share: ((1.0 - self.momentum) / filled(self.momentum)) as f32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "schedule", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Rate {
    /// Rises to `peak` over the share `warmup` of all steps, then falls in a line to zero.
    Ramp { peak: f64, warmup: f64 },
    /// Gohr's: falls from `high` to `low` over `epochs`, an epoch at a time, and starts again.
    Cycle { high: f64, low: f64, epochs: u32 },
    /// Stays at `rate`.
    Constant { rate: f64 },
}

impl Rate {
    pub(super) fn validate(&self) -> Result<(), TrainingError> {
        match *self {
            Self::Ramp { peak, warmup } => {
                within("the peak rate", peak, 0.0, 1.0).and(within("warmup", warmup, 0.0, 1.0))
            }
            Self::Cycle { high, low, epochs } => within("the high rate", high, 0.0, 1.0)
                .and(within("the low rate", low, 0.0, high))
                .and(within("the cycle's epochs", epochs.into(), 2.0, 1e6)),
            Self::Constant { rate } => within("the rate", rate, 0.0, 1.0),
        }
    }

    /// In `epoch`, at the share `progress` of the whole run, which is above 0 and below 1.
    pub(super) fn at(&self, epoch: u64, progress: f64) -> f64 {
        match *self {
            Self::Ramp { peak, warmup } => peak * (progress / warmup).min((1.0 - progress) / (1.0 - warmup)),
            Self::Cycle { high, low, epochs } => {
                high - (high - low) * (epoch % u64::from(epochs)) as f64 / f64::from(epochs - 1)
            }
            Self::Constant { rate } => rate,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::training::Recipe;

    fn gohr() -> crate::training::Stage {
        Recipe::built_in("gohr").unwrap().stages(None).unwrap().remove(0)
    }

    #[test]
    fn gohrs_rate_is_his_formula() {
        let rate = gohr().rate;
        for epoch in 0..25 {
            let published = 1e-4 + (9 - epoch % 10) as f64 / 9.0 * 1.9e-3;
            assert!((rate.at(epoch, 0.5) - published).abs() < 1e-12, "epoch {epoch}");
        }
    }

    #[test]
    fn a_ramp_rises_and_falls() {
        let at = |warmup, progress| Rate::Ramp { peak: 8.0, warmup }.at(0, progress);
        assert_eq!([at(0.25, 0.125), at(0.25, 0.25), at(0.25, 0.625)], [4.0, 8.0, 4.0]);
        assert_eq!([at(0.0, 0.25), at(1.0, 0.25)], [6.0, 2.0]);
    }

    #[test]
    fn the_first_batch_alone_sets_the_statistics() {
        let optimiser = gohr().optimiser;
        assert_eq!(optimiser.update(0, 1e-3).statistic_share, 1.0);
        assert_eq!(optimiser.update(100_000, 1e-3).statistic_share, 0.01);
    }
}
