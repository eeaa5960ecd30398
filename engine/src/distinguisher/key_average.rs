//! Gohr's key averaging: undo the last round with many keys, and average the odds that a distinguisher for one
//! round fewer gives.

use super::Distinguisher;
use crate::cipher::{Cipher, CipherError, Notation};
use crate::device::Pending;
use crate::lines::pieces;
use crate::pairs::{Pairs, random_words};
use crate::program::{Builder, Program, Runner};
use rayon::prelude::*;
use std::rc::Rc;

const MAX_KEY_BITS: usize = 20;
/// Pairs on which a key bit must change nothing, to be left out.
const PROBES: usize = 1 << 14;

/// Which round keys are tried.
#[derive(Clone, Copy, Debug)]
pub enum Keys<'a> {
    /// All if there are no more than this, and otherwise so many random ones, the same for every pair.
    UpTo(u64),
    /// All, for a distinguisher that reads only what this makes of a pair: bits that never change that stay zero.
    ThatChange(&'a Program),
}

#[derive(Debug, thiserror::Error)]
pub enum KeyAverageError {
    #[error(transparent)]
    Cipher(#[from] CipherError),
    #[error("an average over the last round key takes from 1 to 2^{MAX_KEY_BITS} keys, and this has {0}")]
    Count(String),
}

pub struct KeyAverage {
    inner: Rc<dyn Distinguisher>,
    /// From a pair and a round key to the pair before that round.
    undo: Runner,
    /// By column.
    keys: Vec<u32>,
    count: usize,
}

impl KeyAverage {
    pub const MAX_KEYS: u64 = 1 << MAX_KEY_BITS;

    /// For pairs after `rounds`, with both blocks under one key, from a distinguisher for the round before.
    pub fn new(
        inner: Rc<dyn Distinguisher>,
        cipher: &Cipher,
        rounds: usize,
        keys: Keys,
    ) -> Result<Self, KeyAverageError> {
        let (notation, key_words) = (cipher.notation(), cipher.round_key_words());
        let decryption = cipher.last_round_undone(rounds)?;
        let mut builder = Builder::default();
        let (pair, key) = (builder.inputs(2 * notation.block_words), builder.inputs(key_words));
        let blocks =
            pair.chunks(notation.block_words).map(|block| builder.inline(&decryption, &[block, &key].concat()));
        let before = blocks.collect::<Vec<_>>().concat();
        let undo = Runner::new(&builder.finish(&before), pair.len() + key_words);

        let mut bits: Vec<(usize, usize)> =
            (0..key_words).flat_map(|word| (0..notation.bits).map(move |bit| (word, bit))).collect();
        match keys {
            Keys::UpTo(count) if !(1..=Self::MAX_KEYS).contains(&count) => {
                return Err(KeyAverageError::Count(count.to_string()));
            }
            Keys::UpTo(count) if (count.ilog2() as usize) < bits.len() => {
                let keys = random_words(0, count as usize * key_words, notation.bits);
                return Ok(Self { inner, undo, keys, count: count as usize });
            }
            Keys::UpTo(_) => {}
            Keys::ThatChange(read) => retain_changing(&mut bits, &undo, read, notation, key_words),
        }
        if bits.len() > MAX_KEY_BITS {
            return Err(KeyAverageError::Count(format!("2^{}", bits.len())));
        }
        let (count, mut keys) = (1 << bits.len(), vec![0; key_words << bits.len()]);
        for (place, (word, bit)) in bits.into_iter().enumerate() {
            (0..count).for_each(|key| keys[word * count + key] |= (key as u32 >> place & 1) << bit);
        }
        Ok(Self { inner, undo, keys, count })
    }

    /// How many are tried.
    pub fn keys(&self) -> usize {
        self.count
    }

    /// Each pair under each key.
    fn undone(&self, pairs: &Pairs) -> Pairs {
        let (len, mut columns) = (pairs.len * self.count, Vec::new());
        pairs.words.iter().for_each(|&word| columns.extend(std::iter::repeat_n(word, self.count)));
        self.keys.chunks(self.count).for_each(|keys| columns.extend(keys.repeat(pairs.len)));
        Pairs { len, words: self.undo.run(len, &columns, &[]) }
    }
}

/// Keeps the key bits that change what is `read` of some pair.
fn retain_changing(
    bits: &mut Vec<(usize, usize)>,
    undo: &Runner,
    read: &Program,
    notation: Notation,
    key_words: usize,
) {
    let read = Runner::new(read, read.inputs);
    let seen = |columns: &[u32]| read.run(PROBES, &undo.run(PROBES, columns, &[]), &[]);
    let probes = random_words(0, PROBES * (2 * notation.block_words + key_words), notation.bits);
    let unchanged = seen(&probes);
    bits.retain(|&(word, bit)| {
        let mut probes = probes.clone();
        probes[(2 * notation.block_words + word) * PROBES..][..PROBES].iter_mut().for_each(|key| *key ^= 1 << bit);
        seen(&probes) != unchanged
    });
}

impl Distinguisher for KeyAverage {
    fn logits<'a>(&'a self, pairs: &'a Pairs) -> Pending<'a, Vec<f32>> {
        Box::pin(async {
            let mut logits = Vec::with_capacity(pairs.len);
            for few in pieces(pairs.len, self.appetite()) {
                let by_key = self.inner.logits(&self.undone(&pairs.slice(few))).await?;
                logits.par_extend(by_key.par_chunks(self.count).map(|logits| {
                    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
                    let odds: f64 = logits.iter().map(|logit| f64::from((logit - highest).exp())).sum();
                    highest + (odds / logits.len() as f64).ln() as f32
                }));
            }
            Ok(logits)
        })
    }

    fn appetite(&self) -> usize {
        self.inner.appetite().div_ceil(self.count)
    }
}
