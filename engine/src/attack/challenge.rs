//! A secret key that encrypts chosen plaintexts, and the plaintexts that an attacker chooses.

use super::AttackError;
use crate::cipher::{Cipher, Notation};
use crate::pairs::{Pairs, random_words, scramble};
use crate::program::{Program, Runner};

/// Pairs and keys on which a free round is tried.
const PROBES: usize = 64;

pub struct Challenge {
    encryption: Program,
    key: Vec<u32>,
    round_keys: Vec<u32>,
    rounds: usize,
}

impl Challenge {
    pub fn new(cipher: &Cipher, rounds: usize, seed: u64, trial: u64) -> Result<Self, AttackError> {
        let Notation { key_words, bits, .. } = cipher.notation();
        let key = random_words(scramble(scramble(seed, 0), trial), key_words, bits);
        let (encryption, round_keys) = (cipher.encryption(rounds)?, cipher.round_keys(0..rounds)?.evaluate(&key));
        Ok(Self { encryption, key, round_keys, rounds })
    }

    pub fn encrypt(&self, plaintexts: &Pairs) -> Pairs {
        on_blocks(&self.encryption, plaintexts, &self.key)
    }

    /// For judging an attack after it has ended.
    pub fn key(&self) -> &[u32] {
        &self.key
    }

    /// The same, of the round so many before the last.
    pub fn round_key(&self, back: usize) -> &[u32] {
        let words = self.round_keys.len() / self.rounds;
        &self.round_keys[(self.rounds - 1 - back) * words..][..words]
    }
}

/// Both blocks of each pair through a program on a block and a key.
pub fn on_blocks(program: &Program, pairs: &Pairs, key: &[u32]) -> Pairs {
    let runner = Runner::new(program, program.inputs - key.len());
    let blocks = pairs.words.chunks(pairs.words.len() / 2).flat_map(|block| runner.run(pairs.len, block, key));
    Pairs { len: pairs.len, words: blocks.collect() }
}

/// The attacker's random blocks for a trial, by column. They have nothing to do with its key.
pub fn random_blocks(notation: Notation, count: usize, seed: u64, trial: u64) -> Vec<u32> {
    random_words(scramble(scramble(seed, 1), trial), count * notation.block_words, notation.bits)
}

/// From the first blocks, by column.
pub fn paired(mut words: Vec<u32>, difference: &[u32]) -> Pairs {
    let len = words.len() / difference.len();
    words.extend_from_within(..);
    words[len * difference.len()..].iter_mut().enumerate().for_each(|(at, word)| *word ^= difference[at / len]);
    Pairs { len, words }
}

/// Where a round adds its key after all that is not linear, an attacker can choose the difference after the first
/// round: choose pairs there, and undo it with the key zero.
pub struct FreeRound(Program);

impl FreeRound {
    /// None unless that works for this difference, and so many rounds are alike, which a distinguisher relies on.
    pub fn new(cipher: &Cipher, rounds: usize, difference: &[u32]) -> Option<Self> {
        let free = Self(cipher.last_round_undone(1).ok()?);
        let are_alike = (2..=rounds).all(|round| cipher.last_round_undone(round).is_ok_and(|it| it == free.0));
        let (notation, first) = (cipher.notation(), cipher.encryption(1).ok()?);
        let keys = random_words(0, PROBES * notation.key_words, notation.bits);
        let plaintexts = free.plaintexts(&paired(random_blocks(notation, PROBES, 0, 0), difference));
        let keeps_difference = |key| {
            let after = on_blocks(&first, &plaintexts, key);
            after == paired(after.words[..after.words.len() / 2].into(), difference)
        };
        (are_alike && keys.chunks(notation.key_words.max(1)).all(keeps_difference)).then_some(free)
    }

    pub fn plaintexts(&self, after: &Pairs) -> Pairs {
        on_blocks(&self.0, after, &vec![0; self.0.inputs - self.0.outputs.len()])
    }
}
