//! The search for the last two round keys. Its rounds are a free one, a differential, a distinguisher, and the last.

use super::challenge::{FreeRound, random_blocks};
use super::guide::Guide;
use super::neutral::{Differential, NeutralSet, conformity};
use super::peeler::{Cost, Peeler};
use super::{AttackError, MAX_PLAINTEXTS, check_size, subject};
use crate::cipher::Cipher;
use crate::device::Device;
use crate::host::Host;
use crate::model::BuiltIn;
use crate::pairs::Pairs;
use std::collections::BTreeSet;

/// Of a structure, that are scored for each round key from the last: a shorter distinguisher needs fewer.
const PAIRS: [usize; 3] = [usize::MAX, 1024, 256];
/// A structure always may have a pair that strays.
const MAX_TRUST: f64 = 0.98;
/// The bits that a structure's score is allowed to gain after one visit.
const OPTIMISM: f32 = 25.0;
/// Visits at once on any CPU, so that a seed takes the same course on all. A GPU needs more.
const WAVE: usize = 8;
/// After a visit, so many new keys within so many bits of its best are taken one round further.
const FOLLOWED: usize = 2;
const GAP: f32 = 5.0;
/// Keys that a verification takes one round further, in each step.
const RIVALS: usize = 12;

/// Scores are sums of log odds, in bits.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Plan {
    pub rounds: usize,
    /// Built in, for each round key from the last.
    pub models: [&'static str; 3],
    /// Its rounds and its input difference. It ends in the first model's.
    pub differential: (usize, &'static str),
    pub structures: u64,
    /// A structure has two to this power of pairs.
    pub neutral_sets: u64,
    /// The most searches for the last key, each on one structure.
    pub visits: u64,
    /// The score from which the next key is searched for, that from which both are verified, and that which ends it.
    pub cutoffs: [f32; 3],
    /// Of a search for the last key, and of one for an earlier key.
    pub steps: [usize; 2],
}

impl Plan {
    /// On so many rounds of SPECK-32/64.
    pub fn new(rounds: usize) -> Result<Self, AttackError> {
        let eleven = Self {
            rounds,
            models: ["speck32-7r-gohr", "speck32-6r", "speck32-5r"],
            differential: (2, "0x0211/0a04"),
            structures: 100,
            neutral_sets: 6,
            visits: 300,
            cutoffs: [8.0, -15.0, 70.0],
            steps: [10, 6],
        };
        match rounds {
            9 => Ok(Self { differential: (0, "0x0040/0000"), structures: 4, visits: 64, ..eleven }),
            10 => Ok(Self { differential: (1, "0x2800/0010"), structures: 24, visits: 192, ..eleven }),
            11 => Ok(eleven),
            12 => {
                let models = ["speck32-8r", "speck32-7r", "speck32-6r"];
                Ok(Self {
                    models,
                    structures: 512,
                    neutral_sets: 13,
                    visits: 2048,
                    cutoffs: [9.0, 0.0, 45.0],
                    steps: [12, 14],
                    ..eleven
                })
            }
            _ => Err(AttackError::Rounds(rounds)),
        }
    }

    pub fn built_in(&self) -> [BuiltIn; 3] {
        self.models.map(|name| BuiltIn::named(name).expect("a plan names built-in models"))
    }

    pub fn plaintexts(&self) -> u64 {
        self.structures.saturating_mul(2 << self.neutral_sets.min(32))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Guess {
    pub structure: usize,
    /// Of the last rounds, the very last first.
    pub keys: Vec<u32>,
    /// With all those rounds undone.
    pub score: f32,
}

/// For each structure, its best score and its visits.
struct Bandit(Vec<(f32, u32)>);

impl Bandit {
    /// The structure with the highest score, allowing more for one that has had few visits. It counts as visited.
    fn next(&mut self) -> usize {
        let hope = |at: &usize| match self.0[*at] {
            (_, 0) => f32::INFINITY,
            (score, visits) => score + OPTIMISM / (visits as f32).sqrt(),
        };
        let best = (0..self.0.len()).rev().max_by(|a, b| hope(a).total_cmp(&hope(b))).unwrap_or(0);
        self.0[best].1 += 1;
        best
    }

    fn saw(&mut self, structure: usize, score: f32) {
        self.0[structure].0 = self.0[structure].0.max(score);
    }
}

pub struct Attack<'a> {
    pub(super) host: &'a dyn Host,
    pub(super) plan: Plan,
    pub(super) differential: Differential,
    pub(super) sets: Vec<NeutralSet>,
    free: FreeRound,
    /// Visits at once.
    wave: usize,
    /// For each round key from the last.
    pub(super) guides: Vec<Guide>,
}

impl<'a> Attack<'a> {
    /// Does all that depends on no key: it measures the neutral bits and the profiles.
    pub async fn new(host: &'a dyn Host, device: &Device, plan: Plan) -> Result<Self, AttackError> {
        let subjects =
            plan.built_in().into_iter().map(|model| subject(host, model, device)).collect::<Result<Vec<_>, _>>()?;
        let (cipher, to) = (subjects[0].setting.cipher().clone(), subjects[0].setting.whole_difference()?.into());
        let from = cipher.notation().read_difference(plan.differential.1)?;
        let free = FreeRound::new(&cipher, plan.rounds, &from).ok_or(AttackError::Rounds(plan.rounds))?;
        let differential = Differential { cipher, rounds: plan.differential.0, from, to };
        let mut sets = differential.neutrality(0)?.sets;
        sets.truncate(check_size("the number of neutral sets", plan.neutral_sets, 1..=sets.len() as u64)?);
        check_size("the number of plaintexts", plan.plaintexts(), 1..=MAX_PLAINTEXTS)?;
        check_size("the number of structures", plan.structures, 1..=1 << 14)?;
        check_size("the number of visits", plan.visits, plan.structures..=u32::MAX.into())?;
        let mut guides = Vec::new();
        for (back, subject) in subjects.iter().enumerate() {
            let mut peeler = Peeler::new(subject, plan.rounds - back)?;
            peeler.trust = conformity(&sets).min(MAX_TRUST) as f32;
            guides.push(Guide::new(host, subject, peeler).await?);
        }
        let filling = guides[0].wave(1 << sets.len()).min(plan.structures as usize);
        let wave = if matches!(device, Device::Cpu(_)) { WAVE } else { WAVE.max(filling) };
        Ok(Self { host, plan, differential, sets, free, wave, guides })
    }

    pub fn cipher(&self) -> &Cipher {
        &self.differential.cipher
    }

    /// A list of pairs for each structure.
    pub fn plaintexts(&self, seed: u64, trial: u64) -> Vec<Pairs> {
        let len = self.plan.structures as usize;
        let blocks = Pairs { len, words: random_blocks(self.cipher().notation(), len, seed, trial) };
        (0..len).map(|at| self.free.plaintexts(&self.differential.structure(&blocks.row(at), &self.sets))).collect()
    }

    /// Since it was last asked.
    pub(super) fn take_cost(&self) -> Cost {
        self.guides.iter().map(Guide::restart).sum()
    }

    /// The best guess at the last two round keys, and the visits that it took.
    pub async fn last_keys(&self, ciphertexts: &[Pairs]) -> Result<(Option<Guess>, u64), AttackError> {
        let ([deepen, verify, accept], guide) = (self.plan.cutoffs, &self.guides[0]);
        let mut bandit = Bandit(vec![(f32::NEG_INFINITY, 0); ciphertexts.len()]);
        let (mut visits, mut best, mut deepened) = (0, None::<Guess>, BTreeSet::new());
        let is_over = |best: &Option<Guess>| best.as_ref().is_some_and(|best| best.score >= accept);
        while visits < self.plan.visits && !is_over(&best) {
            let wave = Vec::from_iter((visits..self.plan.visits).take(self.wave).map(|_| bandit.next()));
            let lists = Vec::from_iter(wave.iter().map(|&at| &ciphertexts[at]));
            let mut promising = Vec::new();
            for (&structure, tried) in wave.iter().zip(guide.search(self.host, &lists, &[], self.plan.steps[0]).await?)
            {
                let score = tried[0].1;
                bandit.saw(structure, score);
                let good = tried.iter().filter(|it| it.1 >= deepen.max(score - GAP));
                let fresh = good.filter(|it| deepened.insert((structure, it.0))).take(FOLLOWED);
                promising.extend(fresh.map(|&(key, score)| Guess { structure, keys: vec![key], score }));
            }
            for guess in self.deepened(ciphertexts, &promising, &[]).await? {
                let is_due = guess.score >= verify && !is_over(&best);
                let guess = if is_due { self.verified(ciphertexts, guess).await?.swap_remove(0) } else { guess };
                best = best.filter(|best| best.score >= guess.score).or(Some(guess));
            }
            visits += wave.len() as u64;
            self.host.progress("searching for the last keys", visits, self.plan.visits);
        }
        Ok((best, visits))
    }

    /// The pairs that are left for the next key.
    pub(super) fn peeled(&self, ciphertexts: &[Pairs], structure: usize, keys: &[u32]) -> Pairs {
        let all = &ciphertexts[structure];
        let few = all.slice(0..all.len.min(PAIRS[keys.len()]));
        self.guides.iter().zip(keys).fold(few, |pairs, (guide, &key)| guide.peeler.round().under(&[(&pairs, key)]))
    }

    /// Each with the best key that a search finds for one more round, the best first.
    pub(super) async fn deepened(
        &self,
        ciphertexts: &[Pairs],
        guesses: &[Guess],
        hints: &[u32],
    ) -> Result<Vec<Guess>, AttackError> {
        let Some(guide) = guesses.first().map(|guess| &self.guides[guess.keys.len()]) else { return Ok(Vec::new()) };
        let peeled = Vec::from_iter(guesses.iter().map(|guess| self.peeled(ciphertexts, guess.structure, &guess.keys)));
        let found = guide.search(self.host, &Vec::from_iter(&peeled), hints, self.plan.steps[1]).await?;
        let longer = |(guess, tried): (&Guess, Vec<(u32, f32)>)| Guess {
            structure: guess.structure,
            keys: [&guess.keys[..], &[tried[0].0]].concat(),
            score: tried[0].1,
        };
        let mut guesses = Vec::from_iter(guesses.iter().zip(found).map(longer));
        guesses.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(guesses)
    }

    /// Climbs: the guess's last key but one is replaced by each of its best rivals, and the last is searched for anew,
    /// until nothing gains. A key is judged far better by the round before it than by its own score. The best first.
    pub(super) async fn verified(&self, ciphertexts: &[Pairs], guess: Guess) -> Result<Vec<Guess>, AttackError> {
        let (level, mut found, mut tried) = (guess.keys.len() - 2, vec![guess], BTreeSet::new());
        loop {
            let Guess { structure, keys, score } = found[0].clone();
            let before = self.peeled(ciphertexts, structure, &keys[..level]);
            let rivals = self.guides[level].rivals(self.host, &before, keys[level]).await?;
            let fresh = rivals.into_iter().take(RIVALS).map(|(key, _)| key).filter(|&key| tried.insert(key));
            let fresh =
                Vec::from_iter(fresh.map(|key| Guess { structure, keys: [&keys[..level], &[key]].concat(), score }));
            if fresh.is_empty() {
                let last = self.peeled(ciphertexts, structure, &keys[..=level]);
                (found[0].keys[level + 1], found[0].score) =
                    self.guides[level + 1].rivals(self.host, &last, keys[level + 1]).await?[0];
                return Ok(found);
            }
            found.extend(self.deepened(ciphertexts, &fresh, &keys[level + 1..]).await?);
            found.sort_by(|a, b| b.score.total_cmp(&a.score));
        }
    }
}
