//! The search for good input differences. A method finds candidates, fresh samples rank them, and others confirm
//! the best.

mod bias;
mod evolution;
mod few_shot;
mod profile;
#[cfg(test)]
mod tests;

pub use few_shot::FewShot;
pub use profile::{Profile, Profiles};

use crate::cipher::{Cipher, CipherError, Notation, NotationError};
use crate::device::Device;
use crate::host::Host;
use crate::pairs::{random_words, scramble};
use crate::training::TrainingError;
use bias::Circuit;
use rayon::prelude::*;

/// AutoND's paper's, with the score below which its search ends.
const SAMPLES: usize = 10_000;
const GENERATIONS: usize = 50;
const THRESHOLD: f64 = 0.01;
/// A choice is among so many, with at least this share of the best weighted score.
const SHORTLIST: usize = 16;
const CLOSE: f64 = 0.85;
const CHOICE_SAMPLES: usize = 1 << 17;

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    Cipher(#[from] CipherError),
    #[error(transparent)]
    Training(#[from] TrainingError),
    #[error("{0} has no key, so it has no related keys")]
    NoKey(String),
    #[error("the few-shot search is for differences under one key")]
    FewShotKeys,
}

/// The words of a block, and then those of a key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Difference(pub Vec<u32>);

impl Difference {
    /// With a key's difference, the block's may be zero or left out.
    pub fn read(block: Option<&str>, key: Option<&str>, notation: Notation) -> Result<Self, NotationError> {
        let key = notation.read_key_difference(key)?;
        let block = block.unwrap_or("0");
        let is_zero = key.iter().any(|&word| word != 0)
            && notation.read_truncated(block).is_ok_and(|read| read == notation.whole(vec![0; notation.block_words]));
        let block = if is_zero { vec![0; notation.block_words] } else { notation.read_difference(block)? };
        Ok(Self([block, key].concat()))
    }

    fn weight(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// `bit` is counted along the words.
    fn flipped(mut self, bit: usize, notation: Notation) -> Self {
        self.0[bit / notation.bits] ^= 1 << (bit % notation.bits);
        self
    }

    /// The block's, and the key's unless it is zero.
    pub fn texts(&self, notation: Notation) -> (String, Option<String>) {
        let (block, key) = self.0.split_at(notation.block_words);
        (notation.show_difference(block), key.iter().any(|&word| word != 0).then(|| notation.show_difference(key)))
    }

    pub fn show(&self, notation: Notation) -> String {
        match self.texts(notation) {
            (block, Some(key)) => format!("{block}, key {key}"),
            (block, None) => block,
        }
    }
}

/// Each has samples of its own.
#[derive(Clone, Copy)]
enum Stage {
    Start,
    Evolution,
    Mutation,
    Ranking,
    Confirmation,
}

pub struct Search<'a> {
    pub host: &'a dyn Host,
    pub cipher: &'a Cipher,
    pub related_keys: bool,
    pub seed: u64,
    /// For each candidate's score.
    pub samples: usize,
    pub generations: usize,
    /// After which generations are cut short.
    pub seconds: f64,
}

impl<'a> Search<'a> {
    /// Under one key, at the settings of AutoND's paper.
    pub fn new(host: &'a dyn Host, cipher: &'a Cipher) -> Self {
        Self {
            host,
            cipher,
            related_keys: false,
            seed: 0,
            samples: SAMPLES,
            generations: GENERATIONS,
            seconds: f64::INFINITY,
        }
    }

    /// The best first, with the rounds on which they were ranked.
    pub fn by_evolution(&self) -> Result<(Vec<Difference>, usize), SearchError> {
        if self.related_keys && self.cipher.notation().key_words == 0 {
            return Err(SearchError::NoKey(self.cipher.name().into()));
        }
        let (candidates, rounds) = self.evolve()?;
        Ok(self.ranked(candidates, rounds)?)
    }

    /// One to train on: of those that the evolution ranks close to its best, the one whose bias lasts longest.
    pub fn choose(&self) -> Result<Difference, SearchError> {
        let (ranked, rounds) = self.by_evolution()?;
        // Another seed, so that the choice can still be confirmed.
        let shortlist = &ranked[..ranked.len().min(SHORTLIST)];
        let Profiles { mut each, detectable, .. } =
            Self { seed: !self.seed, ..*self }.profiles(shortlist, rounds, CHOICE_SAMPLES)?;
        let best = each.iter().map(Profile::weighted_score).fold(0.0, f64::max);
        each.retain(|profile| profile.weighted_score() >= CLOSE * best);
        each.sort_by(|a, b| b.lasting(detectable).total_cmp(&a.lasting(detectable)));
        Ok(each.remove(0).difference)
    }

    pub async fn by_few_shot(&self, sizes: FewShot, device: &Device) -> Result<(Vec<Difference>, usize), SearchError> {
        let mut candidates = self.climb(sizes, device).await?;
        candidates.sort();
        candidates.dedup();
        Ok(self.ranked(candidates, self.cipher.rounds())?)
    }

    /// By their weighted scores, over so many rounds or until none reaches the threshold.
    fn ranked(&self, candidates: Vec<Difference>, most: usize) -> Result<(Vec<Difference>, usize), CipherError> {
        let (mut ranking, mut rounds) = (Vec::from_iter(candidates.into_iter().map(|it| (0.0, it))), 0);
        while rounds < most {
            self.host.progress("ranking", rounds as u64, most as u64);
            rounds += 1;
            let circuit = self.circuit(rounds)?;
            let trial = circuit.trial(self.seed_of(Stage::Ranking, rounds), self.samples);
            let scores: Vec<f64> = ranking.par_iter().map(|(_, difference)| trial.score(difference)).collect();
            ranking.iter_mut().zip(&scores).for_each(|((sum, _), score)| *sum += rounds as f64 * score);
            if scores.iter().all(|&score| score < self.threshold()) {
                break;
            }
        }
        ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok((ranking.into_iter().map(|(_, difference)| difference).collect(), rounds))
    }

    /// Two and a half times what chance scores.
    fn threshold(&self) -> f64 {
        THRESHOLD * (SAMPLES as f64 / self.samples as f64).sqrt()
    }

    fn is_past(&self, deadline: f64) -> bool {
        self.host.seconds() > deadline || self.host.is_stopped()
    }

    fn circuit(&self, rounds: usize) -> Result<Circuit, CipherError> {
        Circuit::new(self.cipher, rounds, self.related_keys)
    }

    fn seed_of(&self, stage: Stage, rounds: usize) -> u64 {
        scramble(scramble(self.seed, stage as u64), rounds as u64)
    }

    /// That a difference may have.
    fn free_bits(&self) -> usize {
        let notation = self.cipher.notation();
        notation.block_bits() + if self.related_keys { notation.key_bits() } else { 0 }
    }

    fn zero(&self) -> Difference {
        let notation = self.cipher.notation();
        Difference(vec![0; notation.block_words + notation.key_words])
    }

    fn flipped(&self, difference: Difference, bit: usize) -> Difference {
        difference.flipped(bit, self.cipher.notation())
    }

    /// None is zero.
    fn random(&self, count: usize) -> Vec<Difference> {
        let (bits, free) = (self.cipher.notation().bits, self.free_bits() / self.cipher.notation().bits);
        let words = random_words(self.seed_of(Stage::Start, 0), count * free, bits);
        let padded = words.chunks(free).map(|words| Difference([words, &self.zero().0[free..]].concat()));
        padded.map(|it| if it.weight() == 0 { self.flipped(it, 0) } else { it }).collect()
    }
}
