//! Counting verdicts on the device. Each unit adds to a slot of its own, and the host adds the slots up.

use crate::evaluation::Tally;
use crate::network::rules;
use cubecl::prelude::*;

/// The fields of [`Tally`], in order. The buffer is `[field][slot]`.
pub const FIELDS: usize = 6;

/// Counts are exact up to 2^24 in a slot.
#[cube]
pub fn record(tallies: &mut [f32], slot: usize, logit: f32, label: f32, #[comptime] slots: usize) {
    let verdict = select(logit > 0.0, 1.0f32, 0.0f32);
    tallies[slot] += label;
    tallies[slot + slots] += label * verdict;
    tallies[slot + 2 * slots] += 1.0 - label;
    tallies[slot + 3 * slots] += (1.0 - label) * (1.0 - verdict);
    tallies[slot + 4 * slots] += rules::cross_entropy(logit, label);
    tallies[slot + 5 * slots] += rules::squared_error(logit, label);
}

/// Launched with a unit for each slot.
#[cube(launch_unchecked)]
pub fn count(logits: &[f32], labels: &[f32], tallies: &mut [f32], samples: usize, #[comptime] slots: usize) {
    for sample in range_stepped(ABSOLUTE_POS, samples, slots) {
        record(tallies, ABSOLUTE_POS, logits[sample], labels[sample], slots);
    }
}

pub fn add_up(tallies: &[f32]) -> Tally {
    let slots = tallies.len() / FIELDS;
    let field = |index: usize| tallies[index * slots..][..slots].iter().copied().map(f64::from).sum::<f64>();
    Tally {
        real: field(0) as u64,
        real_correct: field(1) as u64,
        random: field(2) as u64,
        random_correct: field(3) as u64,
        cross_entropy: field(4),
        squared_error: field(5),
    }
}
