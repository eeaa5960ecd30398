//! Neutral bits (Biham and Chen, CRYPTO 2004): flipped in both plaintexts of a pair that follows a differential, they
//! give another that does. All their combinations make a structure.

use super::AttackError;
use super::challenge::paired;
use crate::cipher::{Cipher, Notation};
use crate::evaluation::interval;
use crate::linear::Span;
use crate::pairs::{Pairs, random_words, scramble};
use crate::program::{Binary, Builder, Runner};
use crate::report::{Cell, Part, Report};
use rayon::prelude::*;

/// Pairs that follow the differential: as many as are wanted, the first few that sift the sets, and the least.
const FOLLOWING: usize = 1 << 13;
const SIFTING: usize = 1 << 8;
const LEAST: usize = 100;
/// Pairs that are drawn at a time, and at most.
const DRAW: usize = 1 << 16;
const MAX_TRIED: usize = 1 << 28;
const MAX_SETS: usize = 50_000;
const MAX_SET_BITS: usize = 3;
/// What a set's share must gain for each further bit.
const BIT_PRICE: f64 = 0.02;
const LEAST_SHARE: f64 = 0.5;

pub struct Differential {
    pub cipher: Cipher,
    /// Perhaps none, where both differences are the same.
    pub rounds: usize,
    pub from: Vec<u32>,
    pub to: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct NeutralSet {
    /// That are flipped together. Bit 0 is the lowest of the last word.
    pub bits: Vec<usize>,
    /// Of the pairs that follow the differential, those that still do.
    pub share: f64,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Neutrality {
    pub probability: f64,
    pub tried: usize,
    /// That the shares are of.
    pub pairs: usize,
    /// The best first. None is a sum of earlier ones and the input difference, so a structure has no pair twice.
    pub sets: Vec<NeutralSet>,
}

impl Differential {
    /// Over random keys.
    pub fn neutrality(&self, seed: u64) -> Result<Neutrality, AttackError> {
        let (notation, strays) = (self.cipher.notation(), self.strays()?);
        let width = notation.block_words + notation.key_words;
        let (mut rows, mut tried) = (Vec::new(), 0);
        while rows.len() < FOLLOWING * width && tried < MAX_TRIED {
            let draw = |part: usize| {
                let words = random_words(scramble(seed, (tried / DRAW + part) as u64), DRAW * width, notation.bits);
                let (strays, drawn) = (strays.run(DRAW, &words, &self.mask(&[])), Pairs { len: DRAW, words });
                Vec::from_iter((0..DRAW).filter(|&at| strays[at] == 0).flat_map(|at| drawn.row(at)))
            };
            let parts = (tried / DRAW / 4).max(1);
            rows.par_extend((0..parts).into_par_iter().flat_map_iter(draw));
            tried += parts * DRAW;
        }
        let found = rows.len() / width;
        if found < LEAST {
            return Err(AttackError::Unlikely { found, tried });
        }
        let [few, all] = [SIFTING, FOLLOWING].map(|most| Pairs::from_rows(&rows[..found.min(most) * width], width));
        let share = |bits: &[usize], on: &Pairs| {
            let strays = strays.run(on.len, &on.words, &self.mask(bits));
            strays.iter().filter(|&&stray| stray == 0).count() as f64 / on.len as f64
        };
        let sifted = small_sets(notation).into_par_iter().filter(|bits| share(bits, &few) > 0.7 * LEAST_SHARE);
        let mut sets: Vec<_> = sifted.map(|bits| NeutralSet { share: share(&bits, &all), bits }).collect();
        let worth = |set: &NeutralSet| set.share - BIT_PRICE * set.bits.len() as f64;
        sets.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        let mut span = Span::of([self.from.clone()]);
        sets.retain(|set| set.share >= LEAST_SHARE && span.add(self.mask(&set.bits)));
        Ok(Neutrality { probability: found as f64 / tried as f64, tried, pairs: all.len, sets })
    }

    /// From a block, a key and a flip of the block to a word that is zero if that pair follows the differential.
    fn strays(&self) -> Result<Runner, AttackError> {
        let (Notation { block_words, key_words, .. }, mut builder) = (self.cipher.notation(), Builder::default());
        let [block, key, flip] = [block_words, key_words, block_words].map(|words| builder.inputs(words));
        let first = Vec::from_iter(block.iter().zip(flip).map(|(&word, by)| builder.binary(Binary::Xor, word, by)));
        let mut blocks = [builder.flipped(&first, &self.from), first];
        if self.rounds > 0 {
            self.cipher.check_known()?;
            let encryption = self.cipher.encryption(self.rounds)?;
            blocks = blocks.map(|block| builder.inline(&encryption, &[block, key.clone()].concat()));
        }
        let expected = builder.flipped(&blocks[0], &self.to);
        let strays = expected.into_iter().zip(&blocks[1]).fold(builder.constant(0), |any, (expected, &found)| {
            let wrong = builder.binary(Binary::Xor, expected, found);
            builder.binary(Binary::Or, any, wrong)
        });
        Ok(Runner::new(&builder.finish(&[strays]), block_words + key_words))
    }

    fn mask(&self, bits: &[usize]) -> Vec<u32> {
        let (width, mut mask) = (self.cipher.notation().bits, vec![0; self.from.len()]);
        bits.iter().for_each(|bit| mask[self.from.len() - 1 - bit / width] |= 1 << (bit % width));
        mask
    }

    /// All pairs that these sets make of one block, in an order in which the first few are a fair sample.
    pub fn structure(&self, block: &[u32], sets: &[NeutralSet]) -> Pairs {
        const STRIDE: usize = 0x9e37_79b9;
        let masks = Vec::from_iter(sets.iter().map(|set| self.mask(&set.bits)));
        let column = |(word, &first): (usize, &u32)| {
            let mut all = vec![first];
            masks.iter().for_each(|mask| all.extend(Vec::from_iter(all.iter().map(|old| old ^ mask[word]))));
            (0..all.len()).map(move |at| all[at.wrapping_mul(STRIDE) % all.len()])
        };
        paired(block.iter().enumerate().flat_map(column).collect(), &self.from)
    }

    pub fn report(&self, Neutrality { probability, tried, pairs, sets }: &Neutrality) -> Report {
        let [from, to] = [&self.from, &self.to].map(|end| self.cipher.notation().show_difference(end));
        let note = format!(
            "From {from} to {to} in {} rounds has the probability 2^{:.2}, in {tried} pairs with random keys. A share \
             is of {pairs} pairs that follow it. No set is a sum of earlier ones and the input difference.",
            self.rounds,
            probability.log2()
        );
        let row = |(at, NeutralSet { bits, share }): (usize, &NeutralSet)| {
            let (bits, [low, high]) =
                (Vec::from_iter(bits.iter().map(usize::to_string)), interval(*share, *pairs as u64));
            let (range, size) = (format!("{low:.3} to {high:.3}").into(), format!("2^{}", at + 1).into());
            [bits.join(" ").into(), Cell::Number(*share, 3), range, size, Cell::Number(conformity(&sets[..=at]), 3)]
        };
        let columns = ["bits", "share", "95% interval", "pairs in a structure", "of which follow, about"];
        let title = "Sets that keep at least half of the pairs; bit 0 is the lowest of the last word";
        let table = Part::table(title, columns, sets.iter().enumerate().map(row));
        Report { id: "neutral".into(), title: self.cipher.to_string(), parts: vec![Part::note(note), table] }
    }
}

/// The share of a structure that follows the differential if its first pair does, were the sets independent.
pub fn conformity(sets: &[NeutralSet]) -> f64 {
    sets.iter().map(|set| (1.0 + set.share) / 2.0).product()
}

/// Of each size of which there are not too many.
fn small_sets(notation: Notation) -> Vec<Vec<usize>> {
    let (mut all, mut latest) = (Vec::new(), vec![Vec::new()]);
    for size in 1..=MAX_SET_BITS {
        if latest.len() * notation.block_bits() / size > MAX_SETS {
            break;
        }
        let grown = |set: Vec<usize>| {
            (set.last().map_or(0, |last| last + 1)..notation.block_bits()).map(move |bit| [&set[..], &[bit]].concat())
        };
        latest = latest.into_iter().flat_map(grown).collect();
        all.extend_from_slice(&latest);
    }
    all
}
