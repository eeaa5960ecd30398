//! Measuring a distinguisher on fresh samples, with error margins.

use crate::device::DeviceError;
use crate::distinguisher::{Distinguisher, is_real};
use crate::network::rules::{cross_entropy, squared_error};
use crate::pairs::{Samples, Stream};
use serde::{Deserialize, Serialize};
use std::ops::ControlFlow;

/// The normal quantile of a two-sided 95% interval.
const INTERVAL_SIGMAS: f64 = 1.959964;
/// An advantage counts from here on. Chance gets this far once in 31,000 runs.
pub const SIGNIFICANT_SIGMAS: f64 = 4.0;

/// Counts of verdicts, and sums of losses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub real: u64,
    pub real_correct: u64,
    pub random: u64,
    pub random_correct: u64,
    pub cross_entropy: f64,
    pub squared_error: f64,
}

impl Tally {
    pub fn of(logits: &[f32], labels: &[u32]) -> Self {
        let mut tally = Self::default();
        for (&logit, &label) in logits.iter().zip(labels) {
            let real = label == 1;
            tally.real += u64::from(real);
            tally.real_correct += u64::from(real & is_real(logit));
            tally.random += u64::from(!real);
            tally.random_correct += u64::from(!real & !is_real(logit));
            tally.cross_entropy += f64::from(cross_entropy(logit, label as f32));
            tally.squared_error += f64::from(squared_error(logit, label as f32));
        }
        tally
    }

    pub fn samples(&self) -> u64 {
        self.real + self.random
    }

    pub fn accuracy(&self) -> f64 {
        share(self.real_correct + self.random_correct, self.samples())
    }

    /// With each class counting half. On a file's pairs, one verdict on all would else score the larger one's share.
    pub fn balanced(self) -> Evaluation {
        let plain = Evaluation::from(self);
        // The mean of the two rates is as uncertain as a share of so many samples.
        let worth = (4.0 * self.real as f64 * share(self.random, self.samples())) as u64;
        let (accuracy, detectable_advantage) = ((plain.tpr + plain.tnr) / 2.0, least_advantage(worth, 1));
        let significant = accuracy - 0.5 >= detectable_advantage;
        Evaluation { accuracy, interval: interval(accuracy, worth), significant, detectable_advantage, ..plain }
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.real += other.real;
        self.real_correct += other.real_correct;
        self.random += other.random;
        self.random_correct += other.random_correct;
        self.cross_entropy += other.cross_entropy;
        self.squared_error += other.squared_error;
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// The smallest distance from one half that counts in so many samples, as one of so many tries. Chance gets that
/// far in any of them no more often than to [`SIGNIFICANT_SIGMAS`] in one.
pub fn least_advantage(samples: u64, tries: usize) -> f64 {
    (SIGNIFICANT_SIGMAS.powi(2) + 2.0 * (tries.max(1) as f64).ln()).sqrt() * 0.5 / (samples.max(1) as f64).sqrt()
}

/// Wilson's 95% interval for a share of so many trials.
pub fn interval(share: f64, trials: u64) -> [f64; 2] {
    let (n, z) = (trials.max(1) as f64, INTERVAL_SIGMAS);
    let (centre, reach) = (share + z * z / (2.0 * n), z * (share * (1.0 - share) / n + z * z / (4.0 * n * n)).sqrt());
    [centre - reach, centre + reach].map(|end| (end / (1.0 + z * z / n)).clamp(0.0, 1.0))
}

/// A result, as it is printed and stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// The share of right verdicts.
    pub accuracy: f64,
    /// The same among real pairs.
    pub tpr: f64,
    /// And among random ones.
    pub tnr: f64,
    /// That were judged.
    pub samples: u64,
    /// Wilson's 95% interval for the accuracy.
    pub interval: [f64; 2],
    /// Whether the accuracy is at least [`Self::detectable_advantage`] above one half.
    pub significant: bool,
    /// The smallest advantage over one half that counts at this number of samples: four sigma.
    pub detectable_advantage: f64,
}

impl From<Tally> for Evaluation {
    fn from(tally: Tally) -> Self {
        let accuracy = tally.accuracy();
        let detectable_advantage = least_advantage(tally.samples(), 1);
        Self {
            accuracy,
            tpr: share(tally.real_correct, tally.real),
            tnr: share(tally.random_correct, tally.random),
            samples: tally.samples(),
            interval: interval(accuracy, tally.samples()),
            significant: accuracy - 0.5 >= detectable_advantage,
            detectable_advantage,
        }
    }
}

/// The first `samples` of a stream, in parts that suit the distinguisher: where each starts, and its length.
pub fn spells(
    distinguisher: &dyn Distinguisher,
    stream: &Stream,
    samples: u64,
) -> impl Iterator<Item = (u64, usize)> + use<> {
    let size = distinguisher.appetite().div_ceil(stream.width());
    (0..samples).step_by(size).map(move |first| (first, (samples - first).min(size as u64) as usize))
}

/// Tallies the first `samples` of a stream. `watch` sees the tally so far, and may end the work early.
pub async fn evaluate(
    distinguisher: &dyn Distinguisher,
    stream: &Stream,
    samples: u64,
    mut watch: impl FnMut(&Tally) -> ControlFlow<()>,
) -> Result<Tally, DeviceError> {
    assert_eq!(distinguisher.width(), stream.width());
    let mut tally = Tally::default();
    for (first, count) in spells(distinguisher, stream, samples) {
        tally += distinguisher.tally(stream, first, count).await?;
        let drawn = first + count as u64;
        if tally.samples() != drawn {
            return Err(DeviceError::Failed(format!("it counted {} of {drawn} samples", tally.samples())));
        }
        if watch(&tally).is_break() {
            break;
        }
    }
    Ok(tally)
}

/// Of two distinguishers, on the same samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Agreement {
    /// How many pairs got each two verdicts, `[first's][second's]`, where 1 is real.
    pub verdicts: [[u64; 2]; 2],
    pub both_right: u64,
    pub tallies: [Tally; 2],
}

impl Agreement {
    /// On the first `samples` of a stream. `watch` sees the first one's tally so far.
    pub async fn of(
        both: [&dyn Distinguisher; 2],
        stream: &Stream,
        samples: u64,
        mut watch: impl FnMut(&Tally),
    ) -> Result<Self, DeviceError> {
        let (mut agreement, hungrier) = (Self::default(), both[usize::from(both[1].appetite() > both[0].appetite())]);
        for (first, count) in spells(hungrier, stream, samples) {
            let Samples { labels, pairs } = stream.draw_many(first, count);
            let logits = [both[0].logits(&pairs).await?, both[1].logits(&pairs).await?];
            for (&first, &second) in logits[0].iter().zip(&logits[1]) {
                agreement.verdicts[usize::from(is_real(first))][usize::from(is_real(second))] += 1;
            }
            let verdicts = logits[0].iter().zip(&logits[1]).zip(&labels);
            let is_right = |logit: &f32, label: &u32| is_real(*logit) == (*label == 1);
            agreement.both_right +=
                verdicts.filter(|((a, b), label)| is_right(a, label) && is_right(b, label)).count() as u64;
            agreement.tallies.iter_mut().zip(logits).for_each(|(tally, logits)| *tally += Tally::of(&logits, &labels));
            watch(&agreement.tallies[0]);
        }
        Ok(agreement)
    }

    /// Pairs that got the same verdict from both.
    pub fn same(&self) -> u64 {
        self.verdicts[0][0] + self.verdicts[1][1]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_correct(correct: u64, samples: u64) -> Evaluation {
        Tally { real: samples, real_correct: correct, ..Tally::default() }.into()
    }

    #[test]
    fn verdicts_are_counted_by_class() {
        let result = Evaluation::from(Tally::of(&[2.0, -1.0, 3.0, 0.0, -4.0], &[1, 1, 1, 0, 0]));
        assert_eq!((result.accuracy, result.tpr, result.tnr, result.samples), (0.8, 2.0 / 3.0, 1.0, 5));
    }

    #[test]
    fn both_ends_of_the_interval_are_a_quantile_away_in_their_own_sigma() {
        let result = with_correct(81, 263);
        for end in result.interval {
            let sigmas = (result.accuracy - end).abs() / (end * (1.0 - end) / 263.0).sqrt();
            assert!((sigmas - 1.96).abs() < 1e-3, "{sigmas}");
        }
        assert!(result.interval[0] < result.accuracy && result.accuracy < result.interval[1]);
    }

    #[test]
    fn an_advantage_counts_from_four_sigma() {
        assert!(!with_correct(501_999, 1_000_000).significant);
        assert!(with_correct(502_001, 1_000_000).significant);
        assert!(!with_correct(490_000, 1_000_000).significant);
    }
}
