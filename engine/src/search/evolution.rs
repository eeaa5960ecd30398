//! The evolutionary search of AutoND (Bellini, Gerault, Hambitzer and Rossi, ToSC 2023). As in their code, parents
//! compete with their children, and each round starts from the last one's survivors.

use super::bias::Trial;
use super::{Difference, Search, SearchError, Stage};
use crate::cipher::CipherError;
use crate::pairs::scramble;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashSet};

const POPULATION: usize = 32;
/// Whose neighbours are all tried.
const LEADERS: usize = 4;

impl Search<'_> {
    /// The survivors of every round, up to the first in which none reaches the threshold; and that round.
    pub(super) fn evolve(&self) -> Result<(Vec<Difference>, usize), SearchError> {
        let start = self.host.seconds();
        // The single bits are not in AutoND's start. They cost little, and the best difference is often near one.
        let singles: Vec<Difference> = (0..self.free_bits()).map(|bit| self.flipped(self.zero(), bit)).collect();
        let (mut survivors, mut all) = (self.random(POPULATION * POPULATION), BTreeSet::new());
        for rounds in 1..=self.cipher.rounds() {
            let circuit = match self.circuit(rounds) {
                Err(CipherError::TooLarge { .. }) if rounds > 1 => return Ok((Vec::from_iter(all), rounds - 1)),
                circuit => circuit?,
            };
            let (trial, mut seen) =
                (circuit.trial(self.seed_of(Stage::Evolution, rounds), self.samples), HashSet::new());
            let mut best = Vec::new();
            compete(&mut best, [survivors, singles.clone()].concat(), &mut seen, &trial);
            // Each round may take a third of the time that is left.
            let deadline = (2.0 * self.host.seconds() + start + self.seconds) / 3.0;
            for generation in 0..self.generations {
                self.host.progress(&format!("round {rounds}"), generation as u64, self.generations as u64);
                // Where every survivor's bits are certain, nothing can beat them.
                if best.iter().all(|(score, _)| *score == 0.5) || self.is_past(deadline) {
                    break;
                }
                let children = self.children(&best, scramble(self.seed_of(Stage::Mutation, rounds), generation as u64));
                compete(&mut best, children, &mut seen, &trial);
            }
            let (score, leader) = &best[0];
            let leader = leader.show(self.cipher.notation());
            self.host.note(&format!("round {rounds}"), &format!("bias score {score:.4} from {leader}"));
            let is_over = *score < self.threshold() || self.is_past(start + 2.0 * self.seconds);
            survivors = best.into_iter().map(|(_, difference)| difference).collect();
            all.extend(survivors.iter().cloned());
            if is_over {
                return Ok((Vec::from_iter(all), rounds));
            }
        }
        Ok((Vec::from_iter(all), self.cipher.rounds()))
    }

    /// The XOR of each two, with one bit flipped. To those of AutoND come the leaders with each bit flipped, without
    /// which a difference one bit from the best is often where the search ends.
    fn children(&self, parents: &[(f64, Difference)], seed: u64) -> Vec<Difference> {
        let couples = (0..parents.len()).flat_map(|first| (0..first).map(move |second| [first, second]));
        let child = |(couple, index): ([usize; 2], u64)| {
            let [first, second] = couple.map(|parent| &parents[parent].1.0);
            let both = Difference(first.iter().zip(second).map(|(first, second)| first ^ second).collect());
            self.flipped(both, (scramble(seed, index) % self.free_bits() as u64) as usize)
        };
        let leaders = parents.iter().take(LEADERS);
        let neighbours =
            leaders.flat_map(|(_, leader)| (0..self.free_bits()).map(|bit| self.flipped(leader.clone(), bit)));
        couples.zip(0..).map(child).chain(neighbours).collect()
    }
}

/// Keeps the best of these and of the newcomers. Of equal ones, the lighter wins.
fn compete(best: &mut Vec<(f64, Difference)>, mut new: Vec<Difference>, seen: &mut HashSet<Difference>, trial: &Trial) {
    new.retain(|difference| difference.weight() > 0 && seen.insert(difference.clone()));
    best.par_extend(new.into_par_iter().map(|difference| (trial.score(&difference), difference)));
    best.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.weight().cmp(&b.1.weight())));
    best.truncate(POPULATION);
}
