//! Gohr's search (CRYPTO 2019). A network learns a few rounds from a random difference. For any other difference,
//! a ridge regression on its last hidden layer then makes a distinguisher from a thousand samples, and a hill
//! climb follows that one's accuracy.

use super::{Difference, Search, SearchError, Stage};
use crate::cipher::CipherError;
use crate::device::Device;
use crate::explain::bits_of;
use crate::lanes::{add_scaled, pieces};
use crate::network::cpu::Probe;
use crate::pairs::{InputWords, Pairs, Purpose, RealPairs, SettingRequest, random_words, scramble};
use crate::training::{self, Course, Plan};
use rayon::prelude::*;
use std::collections::HashMap;

/// Of each class: half to fit, and half to measure.
const SHOTS: usize = 1000;
const RIDGE: f64 = 0.01;
/// What the steps spent on a difference cost it, for each doubling.
const EXPLORATION: f64 = 0.01;
const AT_ONCE: usize = 32;

/// How much to do. The default is Gohr's.
#[derive(Clone, Copy, Debug)]
pub struct FewShot {
    /// That the climb is on. By default, the first at which most random differences leave too little bias to
    /// count, so that good ones stand out: 3 for SPECK-32/64.
    pub rounds: Option<usize>,
    /// That the network learns from.
    pub samples: u64,
    pub climbs: usize,
    pub flips: u64,
}

impl Default for FewShot {
    fn default() -> Self {
        Self { rounds: None, samples: 10_000_000, climbs: 10, flips: 2000 }
    }
}

struct Judge {
    probe: Probe,
    layer: usize,
    inputs: InputWords,
    real: RealPairs,
    /// The features of random pairs, which no difference changes.
    random: Vec<f32>,
}

impl Search<'_> {
    /// The best difference of each climb.
    pub(super) async fn climb(&self, sizes: FewShot, device: &Device) -> Result<Vec<Difference>, SearchError> {
        if self.related_keys {
            return Err(SearchError::FewShotKeys);
        }
        let rounds = sizes.rounds.map_or_else(|| self.telling_rounds(), Ok)?;
        let (notation, mut starts) = (self.cipher.notation(), self.random(sizes.climbs + 1));
        let setting = SettingRequest {
            cipher: Some(self.cipher.reference().into()),
            rounds: Some(rounds),
            difference: Some(starts.remove(0).show(notation)),
            inputs: Some("raw".into()),
            ..SettingRequest::default()
        };
        let stage =
            training::Stage { setting, seed: self.seed, samples: sizes.samples, test: 100_000, ..Default::default() };
        let (model, tally) = Course::try_from(Plan::new(stage)?)?.run(device, 0, self.host).await?;
        self.host.note("network", &format!("accuracy {:.4} on {}", tally.accuracy(), model.setting));
        let source = (self.seed_of(Stage::Evolution, rounds), Purpose::Validation);
        let mut judge = Judge {
            probe: device.host().probe(&model.network),
            layer: model.network.architecture().layout().layers.len() - 1,
            inputs: model.setting.inputs().clone(),
            real: RealPairs::new(self.cipher, rounds, source, |_, pairs| pairs[rounds].clone())?,
            random: Vec::new(),
        };
        judge.random = judge.features(random_words(source.0, 2 * notation.block_words * SHOTS, notation.bits));
        let (bits, seed, mut found) = (self.free_bits() as u64, self.seed_of(Stage::Mutation, rounds), Vec::new());
        for starts in starts.chunks(rayon::current_num_threads()) {
            self.host.progress("climbing", found.len() as u64, sizes.climbs as u64);
            let done = found.len();
            found.par_extend(starts.par_iter().enumerate().map(|(index, start)| {
                let seed = scramble(seed, (done + index) as u64);
                let flip = |from: Difference, step| from.flipped((scramble(seed, step) % bits) as usize, notation);
                judge.climb(start.clone(), sizes.flips, flip)
            }));
        }
        for (accuracy, difference) in &found {
            self.host.note("climb", &format!("accuracy {accuracy:.3} from {}", difference.show(notation)));
        }
        Ok(found.into_iter().map(|(_, difference)| difference).collect())
    }

    fn telling_rounds(&self) -> Result<usize, CipherError> {
        let differences = self.random(101);
        for rounds in 1..=self.cipher.rounds() {
            let circuit = self.circuit(rounds)?;
            let trial = circuit.trial(self.seed, self.samples);
            let biased = differences.iter().filter(|difference| trial.score(difference) >= self.threshold());
            if 2 * biased.count() < differences.len() {
                return Ok(rounds);
            }
        }
        Ok(self.cipher.rounds())
    }
}

impl Judge {
    /// The best difference on the way, with its accuracy.
    fn climb(&self, start: Difference, flips: u64, flip: impl Fn(Difference, u64) -> Difference) -> (f64, Difference) {
        let mut known = HashMap::new();
        let mut look = |difference: &Difference, stays: u32| {
            let (accuracy, steps) = known.entry(difference.clone()).or_insert_with(|| (self.accuracy(difference), 1));
            *steps += stays;
            (*accuracy, *accuracy - EXPLORATION * f64::from(*steps).log2())
        };
        let (mut best, mut here) = ((look(&start, 0).0, start.clone()), start);
        for step in 0..flips {
            let next = flip(here.clone(), step);
            if next.weight() > 0 {
                let ((accuracy, worth), (_, own)) = (look(&next, 0), look(&here, 1));
                if accuracy > best.0 {
                    best = (accuracy, next.clone());
                }
                if worth > own {
                    here = next;
                }
            }
        }
        best
    }

    /// For each of the pairs: the last hidden layer, and a 1.
    fn features(&self, words: Vec<u32>) -> Vec<f32> {
        let (pairs, mut features) = (Pairs { len: SHOTS, words }, Vec::new());
        for few in pieces(SHOTS, AT_ONCE) {
            let hidden =
                self.probe.results(&self.probe.forward(&bits_of(&self.inputs, &pairs.slice(few.clone()))), self.layer);
            hidden.chunks(hidden.len() / few.len()).for_each(|row| features.extend(row.iter().chain(&[1.0])));
        }
        features
    }

    fn accuracy(&self, Difference(words): &Difference) -> f64 {
        let real = self.features(self.real.draw(0..SHOTS as u64, |_, word| words[word]));
        let (width, half) = (real.len() / SHOTS, real.len() / 2);
        let labelled = |part: std::ops::Range<usize>| {
            let classes = [(&self.random[part.clone()], -1.0), (&real[part], 1.0)];
            classes.into_iter().flat_map(|(rows, label)| rows.chunks(width).map(move |row| (row, label)))
        };
        let weights = ridge(labelled(0..half), width);
        let sum = |row: &[f32]| row.iter().zip(&weights).map(|(&value, weight)| f64::from(value) * weight).sum::<f64>();
        labelled(half..2 * half).filter(|&(row, label)| sum(row) * f64::from(label) > 0.0).count() as f64 / SHOTS as f64
    }
}

/// The weights that best give each row its label, by elimination on the normal equations.
pub(super) fn ridge<'a>(rows: impl Iterator<Item = (&'a [f32], f32)>, width: usize) -> Vec<f64> {
    let mut sums = vec![vec![0.0; width + 1]; width];
    for (row, label) in rows {
        // Most of a ReLU's results are zero.
        for (sums, &value) in sums.iter_mut().zip(row).filter(|(_, value)| **value != 0.0) {
            add_scaled(sums, row, value);
            sums[width] += value * label;
        }
    }
    let mut rows: Vec<Vec<f64>> = sums.into_iter().map(|row| row.into_iter().map(f64::from).collect()).collect();
    (0..width).for_each(|index| rows[index][index] += RIDGE);
    for pivot in 0..width {
        let unit: Vec<f64> = rows[pivot].iter().map(|value| value / rows[pivot][pivot]).collect();
        for row in &mut rows {
            let factor = row[pivot];
            row.iter_mut().zip(&unit).for_each(|(value, unit)| *value -= factor * unit);
        }
        rows[pivot] = unit;
    }
    rows.into_iter().map(|row| row[width]).collect()
}
