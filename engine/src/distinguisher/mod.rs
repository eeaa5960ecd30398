//! All that evaluation and the page know of a model.

mod batches;
mod key_average;
mod last_round;
mod subject;

pub use batches::Rule;
pub use key_average::{KeyAverage, KeyAverageError, Keys};
pub use last_round::LastRound;
pub use subject::Subject;

use crate::device::Pending;
use crate::evaluation::Tally;
use crate::pairs::{Pairs, Stream};

/// Maps pairs to the natural log of the odds that they are real.
pub trait Distinguisher {
    /// One for each [`Self::width`] pairs, which must all be there.
    fn logits<'a>(&'a self, pairs: &'a Pairs) -> Pending<'a, Vec<f32>>;

    /// How many pairs in a row get one verdict.
    fn width(&self) -> usize {
        1
    }

    /// Counts the verdicts on `count` samples from `first` on. Fast paths make them where they use them.
    fn tally<'a>(&'a self, stream: &'a Stream, first: u64, count: usize) -> Pending<'a, Tally> {
        Box::pin(async move {
            let samples = stream.draw_many(first, count);
            Ok(Tally::of(&self.logits(&samples.pairs).await?, &samples.labels))
        })
    }

    /// How many pairs a call should bring: enough for full speed, few enough to return soon.
    fn appetite(&self) -> usize {
        1 << 12
    }
}

/// The probability, from 0 to 1, that a pair with this logit is real.
pub fn score(logit: f32) -> f32 {
    crate::network::rules::sigmoid(logit)
}

/// The verdict on a pair.
pub fn is_real(logit: f32) -> bool {
    logit > 0.0
}

#[derive(Debug, thiserror::Error)]
#[error("the model gives no finite logit for some pair; its weights are too large")]
pub struct NotFinite;

/// For logits that are shown or written.
pub fn finite(logits: Vec<f32>) -> Result<Vec<f32>, NotFinite> {
    logits.iter().all(|logit| logit.is_finite()).then_some(logits).ok_or(NotFinite)
}
