//! Asking one round of a cipher what it does. Blocks are packed into one number, the first word highest.

use crate::cipher::{Cipher, Notation};
use crate::pairs::random_words;
use crate::program::{Program, Runner, word_mask};
use crate::table::linear::Span;

/// Beside the keys of one bit, for rounds that compute with their key before they use it.
const RANDOM_KEYS: usize = 32;

pub fn pack(words: impl IntoIterator<Item = u32>, bits: usize) -> u32 {
    words.into_iter().fold(0, |block, word| block.unbounded_shl(bits as u32) | word)
}

pub fn unpack(block: u32, words: usize, bits: usize) -> Vec<u32> {
    (0..words).rev().map(|word| block.unbounded_shr((word * bits) as u32) & word_mask(bits)).collect()
}

pub struct Round {
    pub notation: Notation,
    pub key_words: usize,
    gates: usize,
    closed: Program,
    opened: Program,
}

impl Round {
    pub fn new(cipher: &Cipher, index: usize) -> Self {
        let (notation, key_words, gates) = (cipher.notation(), cipher.round_key_words(), cipher.gates().len());
        Self { notation, key_words, gates, closed: cipher.round(index), opened: cipher.opened_round(index) }
    }

    pub fn block_bits(&self) -> usize {
        self.notation.block_words * self.notation.bits
    }

    pub fn zero_key(&self) -> Vec<u32> {
        vec![0; self.key_words]
    }

    /// Each key of one bit, and some random ones.
    pub fn trial_keys(&self) -> Vec<Vec<u32>> {
        let bits = self.notation.bits;
        let one_bit = |bit| (0..self.key_words).map(|word| u32::from(word == bit / bits) << (bit % bits)).collect();
        let random = random_words(0, RANDOM_KEYS * self.key_words, bits);
        let random = random.chunks(self.key_words.max(1)).map(Vec::from);
        (0..self.key_words * bits).map(one_bit).chain(random).chain([self.zero_key()]).collect()
    }

    pub fn encrypt(&self, blocks: &[u32], key: &[u32]) -> Vec<u32> {
        let Notation { bits, block_words, .. } = self.notation;
        let word = |word: usize| blocks.iter().map(move |block| block >> (word * bits) & word_mask(bits));
        let columns: Vec<u32> = (0..block_words).rev().flat_map(word).collect();
        let columns = Runner::new(&self.closed, block_words).run(blocks.len(), &columns, key);
        let block = |index| pack(columns[index..].iter().copied().step_by(blocks.len()), bits);
        (0..blocks.len()).map(block).collect()
    }

    /// With every gate's result forced to `result`: the gates' operands, and the block after the round.
    pub fn open(&self, block: u32, key: &[u32], result: u32) -> (Vec<u32>, u32) {
        let Notation { bits, block_words, .. } = self.notation;
        let inputs = [&unpack(block, block_words, bits)[..], key, &vec![result; self.gates]].concat();
        let mut operands = self.opened.evaluate(&inputs);
        let after = operands.split_off(2 * self.gates);
        (operands, pack(after, bits))
    }

    /// What a difference in the block and one in the gates' results change in [`Self::open`].
    pub fn change(&self, block: u32, result: u32) -> (Vec<u32>, u32) {
        let [base, changed] =
            [(0, 0), (block, result)].map(|(block, result)| self.open(block, &self.zero_key(), result));
        (xor(&base.0, &changed.0), base.1 ^ changed.1)
    }

    /// Whether this round, under any key, is `other` under the zero key but for constants XORed in before and after.
    /// Then both do the same to differences.
    pub fn spreads_like(&self, other: &Self) -> bool {
        let by_block = Span::of((0..self.block_bits()).map(|bit| other.change(1 << bit, 0).0));
        let (base, _) = other.open(0, &other.zero_key(), 0);
        self.trial_keys().iter().all(|key| by_block.contains(xor(&base, &self.open(0, key, 0).0)))
    }

    /// Whether the key is XORed onto the whole block at the end, so that a pair shows only its difference.
    pub fn masks_block(&self) -> bool {
        let (operands, after) = self.open(0, &self.zero_key(), 0);
        let opened = self.trial_keys().into_iter().map(|key| self.open(0, &key, 0));
        let masks = opened.filter(|(keyed, _)| *keyed == operands).map(|(_, keyed)| keyed ^ after);
        Span::of_words(masks).rank() == self.block_bits()
    }
}

fn xor(left: &[u32], right: &[u32]) -> Vec<u32> {
    left.iter().zip(right).map(|(left, right)| left ^ right).collect()
}
