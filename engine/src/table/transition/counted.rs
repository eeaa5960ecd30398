//! Any round on a small block: count what becomes of every pair of blocks.

use super::unpack;
use crate::cipher::Cipher;
use crate::lanes::{Line, floats, floats_mut};
use rayon::prelude::*;

const MAX_BLOCK_BITS: usize = 16;
/// Where the key changes the count, each is tried.
const MAX_KEY_BITS: usize = 8;
/// Their number is fixed, so that the number of threads changes no sum.
const PARTS: usize = 64;

pub struct Counted {
    cipher: Box<Cipher>,
    /// Of the round keys that are tried: none where all give the same count.
    key_bits: usize,
}

impl Counted {
    pub fn new(cipher: &Cipher) -> Option<Self> {
        let mut rounds = (0..cipher.rounds()).map(|index| cipher.round(index));
        (cipher.round(0).block_bits() <= MAX_BLOCK_BITS).then_some(())?;
        let key_matters = rounds.any(|round| !round.key_is_harmless());
        let key_bits = if key_matters { cipher.round_key_words() * cipher.notation().bits } else { 0 };
        (key_bits <= MAX_KEY_BITS).then(|| Self { cipher: Box::new(cipher.clone()), key_bits })
    }

    pub fn spread(&self, round: usize, row: &[Line], result: &mut [Line]) {
        let round = self.cipher.round(round);
        let blocks: Vec<u32> = (0..1 << round.block_bits()).collect();
        let cells = &floats(row)[..blocks.len()];
        let mut sums = vec![0.0; blocks.len()];
        for key in 0..1 << self.key_bits {
            let images = round.encrypt(&blocks, &unpack(key, round.key_words, round.notation.bits));
            let part = |part| count(&images, cells, (part..cells.len()).step_by(PARTS));
            for part in (0..PARTS).into_par_iter().map(part).collect::<Vec<_>>() {
                sums.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
            }
        }
        let trials = (blocks.len() << self.key_bits) as f64;
        floats_mut(result).iter_mut().zip(sums).for_each(|(cell, sum)| *cell = (sum / trials) as f32);
    }
}

/// For each difference of the images, the sum of the cells of the pairs that give it.
fn count(images: &[u32], cells: &[f32], differences: impl Iterator<Item = usize>) -> Vec<f64> {
    let (mut sums, mask) = (vec![0.0; cells.len()], cells.len() - 1);
    for a in differences.filter(|&a| cells[a] > 0.0) {
        // A pair counts for both its orders, so only the blocks without the highest bit of `a` are tried.
        let (run, weight) = if a == 0 { (images.len(), 1.0) } else { (1 << a.ilog2(), 2.0) };
        let weight = weight * f64::from(cells[a]);
        for start in (0..images.len()).step_by(2 * run) {
            (start..start + run).for_each(|x| sums[(images[x] ^ images[x ^ a]) as usize & mask] += weight);
        }
    }
    sums
}
