//! Gohr's key averaging: undo the last round with many keys, and average the odds that a distinguisher for one
//! round fewer gives.

use super::{Distinguisher, LastRound};
use crate::cipher::{Cipher, CipherError};
use crate::device::Pending;
use crate::lanes::pieces;
use crate::pairs::{Pairs, random_words};
use crate::program::Program;
use rayon::prelude::*;
use std::rc::Rc;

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
    #[error("an average over the last round key takes from 1 to 2^{most} keys, and this has {0}", most = LastRound::MAX_BITS)]
    Count(String),
}

pub struct KeyAverage {
    inner: Rc<dyn Distinguisher>,
    round: LastRound,
    /// By column.
    keys: Vec<u32>,
    count: usize,
}

impl KeyAverage {
    pub const MAX_KEYS: u64 = 1 << LastRound::MAX_BITS;

    /// For pairs after `rounds`, with both blocks under one key, from a distinguisher for the round before.
    pub fn new(
        inner: Rc<dyn Distinguisher>,
        cipher: &Cipher,
        rounds: usize,
        keys: Keys,
    ) -> Result<Self, KeyAverageError> {
        let round = LastRound::new(cipher, rounds)?;
        let round = match keys {
            Keys::UpTo(count) if !(1..=Self::MAX_KEYS).contains(&count) => {
                return Err(KeyAverageError::Count(count.to_string()));
            }
            Keys::UpTo(count) if (count.ilog2() as usize) < round.bits() => {
                let keys = random_words(0, count as usize * cipher.round_key_words(), cipher.notation().bits);
                return Ok(Self { inner, round, keys, count: count as usize });
            }
            Keys::UpTo(_) => round,
            Keys::ThatChange(read) => round.changing(Some(read)),
        };
        if round.bits() > LastRound::MAX_BITS {
            return Err(KeyAverageError::Count(format!("2^{}", round.bits())));
        }
        let numbers = Vec::from_iter(0..1 << round.bits());
        Ok(Self { inner, keys: round.keys(&numbers), round, count: numbers.len() })
    }

    /// How many are tried.
    pub fn keys(&self) -> usize {
        self.count
    }

    /// Each pair under each key.
    fn undone(&self, pairs: &Pairs) -> Pairs {
        let mut columns = Vec::new();
        pairs.words.iter().for_each(|&word| columns.extend(std::iter::repeat_n(word, self.count)));
        self.keys.chunks(self.count).for_each(|keys| columns.extend(keys.repeat(pairs.len)));
        self.round.undone(&columns)
    }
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
