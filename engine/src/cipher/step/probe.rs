//! Finding out what a step does by running it. A block that is one number has up to 32 bits, the first word highest.

use crate::cipher::{Notation, Step};
use crate::linear::Span;
use crate::pairs::random_words;
use crate::program::{Runner, word_mask};

/// Beside the keys of one bit, for rounds that compute with their key before they use it.
const RANDOM_KEYS: usize = 32;

pub fn pack(words: impl IntoIterator<Item = u32>, bits: usize) -> u32 {
    words.into_iter().fold(0, |block, word| block.unbounded_shl(bits as u32) | word)
}

pub fn unpack(block: u32, words: usize, bits: usize) -> Vec<u32> {
    (0..words).rev().map(|word| block.unbounded_shr((word * bits) as u32) & word_mask(bits)).collect()
}

impl Step {
    pub(crate) fn block_bits(&self) -> usize {
        self.notation.block_bits()
    }

    pub(crate) fn zero_key(&self) -> Vec<u32> {
        vec![0; self.key_words]
    }

    /// Each key of one bit, and some random ones.
    pub(crate) fn trial_keys(&self) -> Vec<Vec<u32>> {
        let bits = self.notation.bits;
        let random = random_words(0, RANDOM_KEYS * self.key_words, bits);
        let random = random.chunks(self.key_words.max(1)).map(Vec::from);
        single_bits(self.key_words, bits).chain(random).chain([self.zero_key()]).collect()
    }

    pub(crate) fn encrypt(&self, blocks: &[u32], key: &[u32]) -> Vec<u32> {
        let Notation { bits, block_words, .. } = self.notation;
        let word = |word: usize| blocks.iter().map(move |block| block >> (word * bits) & word_mask(bits));
        let columns: Vec<u32> = (0..block_words).rev().flat_map(word).collect();
        let columns = Runner::new(&self.closed, block_words).run(blocks.len(), &columns, key);
        let block = |index| pack(columns[index..].iter().copied().step_by(blocks.len()), bits);
        (0..blocks.len()).map(block).collect()
    }

    /// With every gate's result forced to `result`: the gates' operands, and the block after the round.
    pub(crate) fn open(&self, block: u32, key: &[u32], result: u32) -> (Vec<u32>, u32) {
        let Notation { bits, block_words, .. } = self.notation;
        let inputs = [&unpack(block, block_words, bits)[..], key, &vec![result; self.gates.len()]].concat();
        let mut operands = self.opened.evaluate(&inputs);
        let after = operands.split_off(2 * self.gates.len());
        (operands, pack(after, bits))
    }

    /// What a difference in the block and one in the gates' results change in [`Self::open`].
    pub(crate) fn change(&self, block: u32, result: u32) -> (Vec<u32>, u32) {
        let [base, changed] =
            [(0, 0), (block, result)].map(|(block, result)| self.open(block, &self.zero_key(), result));
        (xor(&base.0, &changed.0), base.1 ^ changed.1)
    }

    /// Whether both have the same gates, and the same linear maps between them.
    pub(crate) fn is_wired_like(&self, other: &Self) -> bool {
        let Notation { bits, block_words, .. } = self.notation;
        let changes = |step: &Self| -> Vec<Vec<u32>> {
            let base = step.opened.evaluate(&vec![0; step.opened.inputs]);
            let inputs = single_bits(block_words + step.gates.len(), bits);
            let keyed = inputs.map(|words| [&words[..block_words], &step.zero_key(), &words[block_words..]].concat());
            keyed.map(|inputs| xor(&base, &step.opened.evaluate(&inputs))).collect()
        };
        self.gates == other.gates && changes(self) == changes(other)
    }

    /// Whether this round, under any key, is `other` under the zero key but for constants XORed in before and after.
    /// Then both do the same to differences.
    pub(crate) fn spreads_like(&self, other: &Self) -> bool {
        let Notation { bits, block_words, .. } = self.notation;
        let operands = |step: &Self, block: &[u32], key: &[u32]| {
            let mut outputs = step.opened.evaluate(&[block, key, &vec![0; step.gates.len()]].concat());
            outputs.truncate(2 * step.gates.len());
            outputs
        };
        let (zero, key) = (vec![0; block_words], other.zero_key());
        let base = operands(other, &zero, &key);
        let by_block = Span::of(single_bits(block_words, bits).map(|block| xor(&base, &operands(other, &block, &key))));
        self.trial_keys().iter().all(|key| by_block.contains(xor(&base, &operands(self, &zero, key))))
    }

    /// Whether it does the same to differences under every key.
    pub(crate) fn key_is_harmless(&self) -> bool {
        self.spreads_like(self)
    }

    /// Whether the key is XORed onto the whole block at the end, so that a pair shows only its difference.
    pub(crate) fn masks_block(&self) -> bool {
        let (operands, after) = self.open(0, &self.zero_key(), 0);
        let opened = self.trial_keys().into_iter().map(|key| self.open(0, &key, 0));
        let masks = opened.filter(|(keyed, _)| *keyed == operands).map(|(_, keyed)| keyed ^ after);
        Span::of_words(masks).rank() == self.block_bits()
    }
}

fn xor(left: &[u32], right: &[u32]) -> Vec<u32> {
    left.iter().zip(right).map(|(left, right)| left ^ right).collect()
}

fn single_bits(words: usize, bits: usize) -> impl Iterator<Item = Vec<u32>> {
    (0..words * bits).map(move |bit| (0..words).map(|word| u32::from(word == bit / bits) << (bit % bits)).collect())
}
