//! Real pairs whose keys we know: their scores, and their differences on the way.

use super::published::{Kept, NETWORK_SLACK};
use super::{Lab, PaperError};
use crate::cipher::{Cipher, Notation, Truncated};
use crate::distinguisher::Subject;
use crate::distinguisher::is_real;
use crate::lanes::pieces;
use crate::pairs::{Pairs, Purpose, RealPairs};
use crate::program::{Binary, word_mask};
use crate::report::{Check, Figure, Measured};
use rayon::prelude::*;
use std::ops::Range;

/// A difference as one number, the first word highest.
pub type Block = u128;

/// Pairs that one task draws, and those that are drawn before they are scored.
const PART: usize = 4096;
const WAVE: usize = 1 << 19;

/// The experiments' sets of pairs. Each has its own part of the test stream.
#[derive(Clone, Copy)]
pub enum Set {
    /// On which something is found.
    Found = 1,
    /// On which that is then tried.
    Tried = 2,
}

pub fn block(words: &[u32], notation: Notation) -> Block {
    words.iter().fold(0, |block, &word| block << notation.bits | Block::from(word))
}

fn word(block: Block, index: usize, notation: Notation) -> u32 {
    (block >> ((notation.block_words - 1 - index) * notation.bits)) as u32 & word_mask(notation.bits)
}

pub fn words(block: Block, notation: Notation) -> Vec<u32> {
    (0..notation.block_words).map(|index| word(block, index, notation)).collect()
}

/// For the axis of a chart, highest first.
pub fn bit_names(notation: Notation) -> Vec<String> {
    (0..notation.block_bits()).rev().map(|bit| bit.to_string()).collect()
}

/// How many have each bit set, highest bit first.
pub fn ones(blocks: &[Block], notation: Notation) -> Vec<u64> {
    let count = |bit: usize| blocks.iter().filter(|&block| block >> bit & 1 == 1).count() as u64;
    (0..notation.block_bits()).into_par_iter().rev().map(count).collect()
}

pub fn fits(pattern: &Truncated, notation: Notation) -> impl Fn(Block) -> bool + use<> {
    let (mask, value) = (block(&pattern.mask, notation), block(&pattern.value, notation));
    move |block| block & mask == value
}

/// Each block once with its count, commonest first. Equally common ones come as they were drawn, as any order by
/// their value would bias the first few.
pub fn by_frequency(blocks: Vec<Block>) -> Vec<(Block, u64)> {
    let mut numbered: Vec<(Block, usize)> = blocks.into_iter().zip(0..).collect();
    numbered.par_sort_unstable();
    let mut groups: Vec<_> = numbered.chunk_by(|x, y| x.0 == y.0).collect();
    groups.par_sort_unstable_by_key(|same| (std::cmp::Reverse(same.len()), same[0].1));
    groups.into_iter().map(|same| (same[0].0, same.len() as u64)).collect()
}

/// Pairs under fresh keys, through the first rounds of a cipher.
pub struct Sampler {
    real: RealPairs,
    notation: Notation,
    /// Whose differences are kept.
    rounds: Range<usize>,
}

impl Sampler {
    /// Through `rounds` rounds, keeping the differences after the last few.
    pub fn new(lab: &Lab, cipher: &Cipher, rounds: usize, kept: usize) -> Result<Self, PaperError> {
        let notation = cipher.notation();
        if notation.block_bits() > Block::BITS as usize {
            return Err(PaperError::Misfit(format!("a block of at most {} bits", Block::BITS)));
        }
        if kept > rounds.max(1) {
            return Err(PaperError::Misfit(format!("at least {kept} rounds")));
        }
        let kept = rounds + 1 - kept..rounds + 1;
        let real = RealPairs::new(cipher, rounds, (lab.seed, Purpose::Test), |builder, pairs| {
            let halves = pairs[kept.clone()].iter().map(|pair| pair.split_at(notation.block_words));
            let words = halves.flat_map(|(first, second)| first.iter().zip(second));
            pairs[rounds].iter().copied().chain(words.map(|(&x, &y)| builder.binary(Binary::Xor, x, y))).collect()
        })?;
        Ok(Self { real, notation, rounds: kept })
    }

    /// The last round's pairs, and the kept differences by round. `input` gives a pair's difference by its number.
    fn draw(&self, set: Set, pairs: Range<usize>, input: &(dyn Fn(usize) -> Block + Sync)) -> (Pairs, Vec<Vec<Block>>) {
        let (notation, first) = (self.notation, ((set as u64) << 48) + pairs.start as u64);
        let draw = |part: Range<usize>| {
            let difference = |pair: u64, index| word(input(pairs.start + (pair - first) as usize), index, notation);
            (part.len(), self.real.draw(first + part.start as u64..first + part.end as u64, difference))
        };
        let parts: Vec<_> = pieces(pairs.len(), PART).collect::<Vec<_>>().into_par_iter().map(draw).collect();
        let column = |index: usize| parts.iter().map(move |(len, columns)| &columns[index * len..][..*len]);
        let differences = |round: usize| {
            let mut blocks = vec![0; pairs.len()];
            for index in (0..notation.block_words).map(|word| (2 + round) * notation.block_words + word) {
                blocks
                    .iter_mut()
                    .zip(column(index).flatten())
                    .for_each(|(block, &word)| *block = *block << notation.bits | Block::from(word));
            }
            blocks
        };
        let words = (0..2 * notation.block_words).flat_map(column).collect::<Vec<_>>().concat();
        (Pairs { len: pairs.len(), words }, (0..self.rounds.len()).into_par_iter().map(differences).collect())
    }

    /// After the last round.
    pub fn differences(&self, set: Set, count: u64, input: Block) -> Vec<Block> {
        self.draw(set, 0..count as usize, &|_| input).1.pop().unwrap_or_default()
    }

    /// The logits of `each` pairs for each of these input differences, in that order.
    pub async fn logits(
        &self,
        lab: &Lab<'_>,
        subject: &Subject,
        inputs: &[Block],
        each: u64,
    ) -> Result<Vec<f32>, PaperError> {
        let (mut logits, total) = (Vec::new(), inputs.len() * each as usize);
        for wave in pieces(total, WAVE) {
            lab.host.progress("scoring", wave.start as u64, total as u64);
            logits.extend(
                subject
                    .distinguisher
                    .logits(&self.draw(Set::Tried, wave, &|pair| inputs[pair / each as usize]).0)
                    .await?,
            );
        }
        Ok(logits)
    }
}

/// Real pairs of a subject's setting, and what it makes of them.
pub struct Scored {
    pub logits: Vec<f32>,
    /// After the last three rounds.
    differences: Vec<Vec<Block>>,
}

impl Scored {
    pub async fn new(lab: &Lab<'_>, subject: &Subject, set: Set, count: u64) -> Result<Self, PaperError> {
        let setting = &subject.setting;
        let input = block(setting.whole_difference()?, setting.notation());
        let (pairs, differences) =
            Sampler::new(lab, setting.cipher(), setting.rounds(), 3)?.draw(set, 0..count as usize, &|_| input);
        Ok(Self { logits: subject.distinguisher.logits(&pairs).await?, differences })
    }

    /// With up to two rounds undone.
    pub fn differences(&self, undone: usize) -> &[Block] {
        &self.differences[2 - undone]
    }

    /// Of the pairs with such a score.
    pub fn chosen(&self, undone: usize, is_chosen: fn(f32) -> bool) -> Vec<Block> {
        self.differences(undone)
            .iter()
            .zip(&self.logits)
            .filter(|(_, logit)| is_chosen(**logit))
            .map(|(&block, _)| block)
            .collect()
    }

    /// How many pairs a filter keeps, and how many of those are scored real.
    /// `slack` is for the first, where the filter itself came from a network.
    pub fn filtered(
        &self,
        name: &str,
        undone: usize,
        keeps: impl Fn(Block) -> bool,
        printed: Option<Kept>,
        slack: f64,
    ) -> [Check; 3] {
        const PUBLISHED_PAIRS: u64 = 100_000;
        let kept = self.differences(undone).iter().zip(&self.logits).filter(|(block, _)| keeps(**block));
        let (kept, real) = kept.fold((0, 0), |(kept, real), (_, &logit)| (kept + 1, real + u64::from(is_real(logit))));
        let (all, published) = (self.logits.len() as u64, PUBLISHED_PAIRS as f64);
        let figure = |index: usize, trials: f64| {
            printed.map(|printed| Figure::sampled(printed[index], trials).with_slack(NETWORK_SLACK))
        };
        let published_kept = printed.and_then(|printed| printed[0].parse().ok()).unwrap_or_default();
        [
            Check::new(
                format!("{name}: kept, of {PUBLISHED_PAIRS}"),
                Measured::Count(kept, all, PUBLISHED_PAIRS),
                figure(0, published).map(|figure| figure.with_slack(slack * published)),
            ),
            Check::new(
                format!("{name}: scored real, of those kept"),
                Measured::Share(real, kept),
                figure(1, published_kept),
            ),
            Check::new(
                format!("{name}: kept and scored real, of all"),
                Measured::Share(real, all),
                figure(2, published),
            ),
        ]
    }
}
