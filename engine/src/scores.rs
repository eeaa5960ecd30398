//! A whole file of pairs with their scores: a histogram and a ROC curve.

use crate::distinguisher::{is_real, score};
use crate::evaluation::{Evaluation, Tally};
use serde::{Deserialize, Serialize};

const BINS: usize = 20;
/// Points of the curve are at least so far apart.
const STEP: f64 = 0.004;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub pairs: usize,
    /// On lines that were skipped.
    pub notes: Vec<String>,
    pub called_real: usize,
    /// By score, from 0 to 1: of pairs labelled random, labelled real, and with no label.
    pub histograms: [Vec<usize>; 3],
    /// Where both labels occur.
    pub labelled: Option<Labelled>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Labelled {
    pub result: Evaluation,
    /// The false and the true positive rate, as the threshold falls.
    pub curve: Vec<[f64; 2]>,
    pub area: f64,
}

impl Summary {
    pub fn new(logits: &[f32], labels: &[Option<bool>], notes: Vec<String>) -> Self {
        let mut histograms = [(); 3].map(|()| vec![0; BINS]);
        for (&logit, label) in logits.iter().zip(labels) {
            histograms[label.map_or(2, usize::from)][((score(logit) * BINS as f32) as usize).min(BINS - 1)] += 1;
        }
        let known = logits.iter().zip(labels).filter_map(|(&logit, &label)| Some((logit, u32::from(label?))));
        let called_real = logits.iter().filter(|&&logit| is_real(logit)).count();
        Self { pairs: logits.len(), notes, called_real, histograms, labelled: labelled(known.collect()) }
    }
}

fn labelled(mut known: Vec<(f32, u32)>) -> Option<Labelled> {
    known.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let (logits, labels): (Vec<f32>, Vec<u32>) = known.iter().copied().unzip();
    let tally = Some(Tally::of(&logits, &labels)).filter(|tally| tally.real > 0 && tally.random > 0)?;
    let (mut curve, mut at, mut area) = (vec![[0.0; 2]], [0.0; 2], 0.0);
    for tied in known.chunk_by(|a, b| a.0 == b.0) {
        let reals = tied.iter().map(|&(_, label)| f64::from(label)).sum::<f64>();
        let [across, up] = [(tied.len() as f64 - reals) / tally.random as f64, reals / tally.real as f64];
        area += across * (at[1] + up / 2.0);
        at = [at[0] + across, at[1] + up];
        let last = curve[curve.len() - 1];
        curve.extend((at[0] + at[1] - last[0] - last[1] >= STEP).then_some(at));
    }
    curve.push([1.0; 2]);
    Some(Labelled { result: tally.balanced(), curve, area })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_area_counts_ties_by_half_and_needs_labels() {
        let labels = [true, true, false, false, true].map(Some);
        let summary = Summary::new(&[3.0, 1.0, 1.0, -2.0, -1.0], &labels, Vec::new());
        let Labelled { result, area, .. } = summary.labelled.unwrap();
        assert_eq!((summary.called_real, result.accuracy), (3, (2.0 / 3.0 + 0.5) / 2.0));
        assert!((area - 4.5 / 6.0).abs() < 1e-12, "{area}");
        assert_eq!(summary.histograms.map(|bins| (bins.iter().sum(), bins[19])), [(2, 0), (3, 1), (0, 0)]);
        assert_eq!(Summary::new(&[0.0], &[None], Vec::new()).labelled, None);
    }
}
