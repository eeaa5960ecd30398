//! Masks from attributions, as in section 5.3 of the paper: the bits that matter most, on average, to pairs that score alike.

use super::{Method, bits_of};
use crate::distinguisher::score;
use crate::lanes::pieces;
use crate::modt::{Mask, Watch};
use crate::network::cpu::Probe;
use crate::pairs::{InputWords, Purpose, Setting, Stream};
use rayon::prelude::*;
use std::collections::BTreeSet;

/// Of the scores of real pairs that are called real.
pub const BANDS: [[f32; 2]; 4] = [[0.9, 1.0], [0.5, 0.9], [0.8, 1.0], [0.5, 1.0]];
/// A band's average gives nearly the same bits by every method. These smaller groups of its pairs give others.
const GROUPS: [usize; 3] = [usize::MAX, 4, 1];
/// The search for pairs that are called real ends after so many times as many samples.
const PATIENCE: usize = 16;
const PART: usize = 32;

pub struct Attributions {
    inputs: InputWords,
    /// For each pair, its score and each method's sizes.
    pairs: Vec<(f32, [Vec<f32>; 6])>,
}

impl Attributions {
    /// For up to so many real pairs that the network calls real.
    pub fn of(probe: &Probe, setting: &Setting, pairs: usize, seed: u64, watch: Watch) -> Self {
        let (stream, mut chosen) = (Stream::new(setting, seed, Purpose::Validation), Vec::new());
        for part in pieces(PATIENCE * pairs, PART) {
            let samples = stream.draw(part.start as u64, part.len());
            let inputs = bits_of(setting.inputs(), &samples.pairs);
            let scored = probe.forward(&inputs).logits.into_iter().map(score).zip(inputs.chunks(probe.input_len()));
            let found = scored.zip(samples.labels).filter(|&((score, _), label)| label == 1 && score > 0.5);
            chosen.extend(found.map(|((score, input), _)| (score, input.to_vec())).take(pairs - chosen.len()));
            if chosen.len() == pairs {
                break;
            }
        }
        let mut all = Vec::new();
        for part in pieces(chosen.len(), PART * rayon::current_num_threads()) {
            watch("attributing", part.start as u64, chosen.len() as u64);
            all.par_extend(part.into_par_iter().map(|index| {
                let (score, input) = &chosen[index];
                let values = |method: Method| method.attribute(probe, input, 1, seed.wrapping_add(index as u64));
                (*score, Method::ALL.map(|method| values(method).into_iter().map(f32::abs).collect()))
            }));
        }
        Self { inputs: setting.inputs().clone(), pairs: all }
    }

    pub fn inputs(&self) -> &InputWords {
        &self.inputs
    }

    /// The size of each bit's attribution, for each pair in the band.
    fn sizes(&self, method: Method, [low, high]: [f32; 2]) -> Vec<&[f32]> {
        let pairs = self.pairs.iter().filter(|(score, _)| (low..=high).contains(score));
        pairs.map(|(_, sizes)| &sizes[method as usize][..]).collect()
    }

    /// How many pairs lie in the band, and each bit's mean size if any do.
    pub fn mean(&self, method: Method, band: [f32; 2]) -> Option<(usize, Vec<f32>)> {
        let sizes = self.sizes(method, band);
        (!sizes.is_empty()).then(|| (sizes.len(), by_bit(&sizes, mean)))
    }

    /// Up to so many different ones, by each method, band, average and weight in turn. The paper's third average,
    /// the sum, ranks bits as the mean does.
    pub fn masks(&self, weights: &[u32], most: usize) -> Vec<Mask> {
        let sizes: Vec<_> = BANDS.iter().flat_map(|&band| Method::ALL.map(|method| self.sizes(method, band))).collect();
        let (mut seen, mut masks) = (BTreeSet::new(), Vec::new());
        for turn in 0..self.pairs.len() {
            let size = GROUPS[if turn == 0 { 0 } else { 1 + turn % (GROUPS.len() - 1) }];
            for (place, sizes) in sizes.iter().enumerate() {
                // Each method and band has other pairs.
                let Some(group) = sizes.chunks(size).cycle().nth(turn * BANDS.len() * Method::ALL.len() + place) else {
                    continue;
                };
                for averages in [mean, median].map(|average| by_bit(group, average)) {
                    let mut bits: Vec<usize> = (0..averages.len()).collect();
                    bits.sort_by(|&a, &b| averages[b].total_cmp(&averages[a]));
                    let top = |&weight: &u32| Mask::of_bits(bits.iter().copied().take(weight as usize), &self.inputs);
                    masks.extend(weights.iter().map(top).filter(|mask| seen.insert(mask.clone())));
                }
            }
            if masks.len() >= most {
                break;
            }
        }
        masks.truncate(most);
        masks
    }
}

fn by_bit(pairs: &[&[f32]], average: fn(Vec<f32>) -> f32) -> Vec<f32> {
    (0..pairs[0].len()).map(|bit| average(pairs.iter().map(|sizes| sizes[bit]).collect())).collect()
}

fn mean(values: Vec<f32>) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

fn median(mut values: Vec<f32>) -> f32 {
    values.sort_by(f32::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
