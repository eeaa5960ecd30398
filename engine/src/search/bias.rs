//! How far each bit of the ciphertexts' difference is from a fair coin. The cipher runs bit-sliced, and all that
//! does not depend on the difference runs once for all candidates.

use super::Difference;
use crate::cipher::{Cipher, CipherError, Notation};
use crate::pairs::random_words;
use crate::program::{Builder, Runner};
use fearless_simd::{Level, dispatch};

/// Samples in one value.
const SLICE: usize = u32::BITS as usize;

/// So many rounds of a cipher.
pub struct Circuit {
    notation: Notation,
    /// From plaintexts and keys to what all candidates share, and from that and a candidate to the difference.
    shared: Runner,
    own: Runner,
}

/// A circuit on some plaintexts and keys.
pub struct Trial<'a> {
    circuit: &'a Circuit,
    lanes: usize,
    columns: Vec<u32>,
}

impl Circuit {
    /// Without `related_keys`, it reads no candidate's key difference.
    pub fn new(cipher: &Cipher, rounds: usize, related_keys: bool) -> Result<Self, CipherError> {
        let (notation, mut builder) = (cipher.notation(), Builder::default());
        let bits = notation.block_bits() + notation.key_bits();
        let mut inputs = builder.inputs(2 * bits);
        if !related_keys {
            inputs[bits + notation.block_bits()..].fill(builder.constant(0));
        }
        let outputs = builder.inline(&cipher.sliced_difference(rounds)?, &inputs);
        let (shared, own) = builder.finish(&outputs).hoisted(bits);
        Ok(Self { notation, own: Runner::new(&own, shared.outputs.len()), shared: Runner::new(&shared, bits) })
    }

    /// On at least so many samples, each with a key of its own.
    pub fn trial(&self, seed: u64, samples: usize) -> Trial<'_> {
        let (lanes, bits) = (samples.div_ceil(SLICE), self.notation.block_bits() + self.notation.key_bits());
        Trial { circuit: self, lanes, columns: self.shared.run(lanes, &random_words(seed, bits * lanes, SLICE), &[]) }
    }
}

impl Trial<'_> {
    /// For each bit, highest first: its frequency less one half.
    pub fn biases(&self, Difference(words): &Difference) -> Vec<f64> {
        let planes =
            |&word: &u32| (0..self.circuit.notation.bits).rev().map(move |bit| (word >> bit & 1).wrapping_neg());
        let outputs = self.circuit.own.run(self.lanes, &self.columns, &Vec::from_iter(words.iter().flat_map(planes)));
        let mut biases = Vec::with_capacity(outputs.len() / self.lanes);
        dispatch!(Level::new(), _simd => for plane in outputs.chunks(self.lanes) {
            let ones: u32 = plane.iter().map(|slice| slice.count_ones()).sum();
            biases.push(f64::from(ones) / (self.lanes * SLICE) as f64 - 0.5);
        });
        biases
    }

    pub fn score(&self, difference: &Difference) -> f64 {
        score(&self.biases(difference))
    }
}

/// AutoND's bias score: the mean size of the biases.
pub fn score(biases: &[f64]) -> f64 {
    biases.iter().map(|bias| bias.abs()).sum::<f64>() / biases.len() as f64
}
