//! One verdict on a batch of pairs that are all real or all random, from each pair's own.

use super::Distinguisher;
use crate::device::DeviceError;
use crate::evaluation::{Tally, spells};
use crate::pairs::Stream;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rule {
    /// Of the log-odds. For independent pairs, no rule does better.
    #[default]
    Sum,
    /// Of the scores, as the paper's tables have it.
    Mean,
    /// Of the scores, as the paper's text has it.
    Median,
}

impl Rule {
    pub const ALL: [Self; 3] = [Self::Sum, Self::Mean, Self::Median];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Median => "median",
        }
    }

    /// The logit of a batch of at least one pair.
    pub fn combine(self, logits: &[f32]) -> f32 {
        match self {
            Self::Sum => logits.iter().map(|&logit| f64::from(logit)).sum::<f64>() as f32,
            Self::Mean => {
                // Both sides are summed apart, so that a sure verdict does not round to certainty.
                let scores = |sign: f64| logits.iter().map(move |&logit| f64::from(logit).clamp(-700.0, 700.0) * sign);
                let [real, random] = [-1.0, 1.0].map(|sign| scores(sign).map(|x| 1.0 / (1.0 + x.exp())).sum::<f64>());
                (real.ln() - random.ln()) as f32
            }
            Self::Median => {
                let mut sorted = logits.to_vec();
                sorted.sort_by(f32::total_cmp);
                Self::Mean.combine(&sorted[(logits.len() - 1) / 2..=logits.len() / 2])
            }
        }
    }

    /// Each rule's verdicts on the first `batches` of a stream that is [`Stream::batched`]. `watch` sees the sum's.
    pub async fn tally_all(
        single: &dyn Distinguisher,
        stream: &Stream,
        batches: u64,
        mut watch: impl FnMut(&Tally),
    ) -> Result<[Tally; 3], DeviceError> {
        let mut tallies = [Tally::default(); 3];
        for (first, count) in spells(single, stream, batches) {
            let samples = stream.draw_many(first, count);
            let logits = single.logits(&samples.pairs).await?;
            for (tally, rule) in tallies.iter_mut().zip(Self::ALL) {
                let combined: Vec<f32> = logits.chunks(stream.width()).map(|batch| rule.combine(batch)).collect();
                *tally += Tally::of(&combined, &samples.labels);
            }
            watch(&tallies[0]);
        }
        Ok(tallies)
    }
}

impl std::str::FromStr for Rule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|rule| rule.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or("write sum, mean or median")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distinguisher::score;

    #[test]
    fn each_rule_gives_what_its_name_says() {
        let logits = [0.9f32, 0.2, 0.25, 0.4].map(|score| (score / (1.0 - score)).ln());
        let expected = [1.0 / 3.0, 0.4375, 0.325];
        for (rule, expected) in Rule::ALL.into_iter().zip(expected) {
            assert!((score(rule.combine(&logits)) - expected).abs() < 1e-6, "{rule:?}");
            assert!((rule.combine(&[-80.0]) + 80.0).abs() < 1e-4 && rule.combine(&[1e9, 1e9]).is_finite(), "{rule:?}");
        }
        assert!((score(Rule::Median.combine(&logits[..3])) - 0.25).abs() < 1e-6);
    }
}
