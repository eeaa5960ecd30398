//! Undoing the last round of pairs, under guesses at its key.

use crate::cipher::{Cipher, CipherError, Notation};
use crate::pairs::{Pairs, random_words};
use crate::program::{Builder, Program, Runner};

/// Pairs on which a key bit must change nothing, to be left out.
const PROBES: usize = 1 << 14;

/// Its keys are numbered by the bits that count, with the lowest of the last word as bit 0. The others are zero.
pub struct LastRound {
    /// From a pair and a round key to the pair before that round.
    undo: Runner,
    /// Words, and places in them.
    bits: Vec<(usize, usize)>,
    key_words: usize,
    notation: Notation,
}

impl LastRound {
    /// Of a key that can be enumerated.
    pub const MAX_BITS: usize = 20;

    /// Of so many rounds, with both blocks under one key.
    pub fn new(cipher: &Cipher, rounds: usize) -> Result<Self, CipherError> {
        let (notation, key_words) = (cipher.notation(), cipher.round_key_words());
        let (decryption, mut builder) = (cipher.last_round_undone(rounds)?, Builder::default());
        let (pair, key) = (builder.inputs(2 * notation.block_words), builder.inputs(key_words));
        let blocks =
            pair.chunks(notation.block_words).map(|block| builder.inline(&decryption, &[block, &key].concat()));
        let before = blocks.collect::<Vec<_>>().concat();
        let undo = Runner::new(&builder.finish(&before), pair.len() + key_words);
        let bits = (0..key_words).rev().flat_map(|word| (0..notation.bits).map(move |bit| (word, bit))).collect();
        Ok(Self { undo, bits, key_words, notation })
    }

    /// With only the key bits that change some pair, or what is `read` of it.
    pub fn changing(mut self, read: Option<&Program>) -> Self {
        let (read, pair) = (read.map(|read| Runner::new(read, read.inputs)), 2 * self.notation.block_words);
        let seen = |columns: &[u32]| {
            let before = self.undo.run(PROBES, columns, &[]);
            read.as_ref().map(|read| read.run(PROBES, &before, &[])).unwrap_or(before)
        };
        let probes = random_words(0, PROBES * (pair + self.key_words), self.notation.bits);
        let unchanged = seen(&probes);
        self.bits.retain(|&(word, bit)| {
            let mut probes = probes.clone();
            probes[(pair + word) * PROBES..][..PROBES].iter_mut().for_each(|key| *key ^= 1 << bit);
            seen(&probes) != unchanged
        });
        self
    }

    pub fn bits(&self) -> usize {
        self.bits.len()
    }

    /// The words of the keys with these numbers, by column.
    pub fn keys(&self, numbers: &[u32]) -> Vec<u32> {
        let mut columns = vec![0; self.key_words * numbers.len()];
        for (place, &(word, bit)) in self.bits.iter().enumerate() {
            let column = columns[word * numbers.len()..].iter_mut().zip(numbers);
            column.for_each(|(key, number)| *key |= (number >> place & 1) << bit);
        }
        columns
    }

    pub fn number(&self, key: &[u32]) -> u32 {
        self.bits.iter().rev().fold(0, |number, &(word, bit)| number << 1 | key[word] >> bit & 1)
    }

    /// Each list of pairs under the key with its number, one after another.
    pub fn under(&self, guesses: &[(&Pairs, u32)]) -> Pairs {
        let mut columns = Pairs::joined(guesses.iter().map(|guess| guess.0)).words;
        let keys = self.keys(&Vec::from_iter(guesses.iter().map(|guess| guess.1)));
        for (key, (pairs, _)) in keys.into_iter().zip(guesses.iter().cycle()) {
            columns.extend(std::iter::repeat_n(key, pairs.len));
        }
        self.undone(&columns)
    }

    /// From the columns of pairs, and then those of a key for each.
    pub fn undone(&self, columns: &[u32]) -> Pairs {
        let len = columns.len() / (2 * self.notation.block_words + self.key_words);
        Pairs { len, words: self.undo.run(len, columns, &[]) }
    }
}
