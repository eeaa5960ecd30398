//! The best differential and linear trails, from a SAT solver that reads the cipher's description.
//! Each gate's operands count as independent and uniform, but for an AND of two rotations of one word.

mod formula;
mod gates;
#[cfg(test)]
mod tests;
mod wiring;

use crate::cipher::{Cipher, CipherError, Truncated};
use batsat::Lit;
use formula::Formula;
use wiring::Wiring;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Of differences. Its probability is 2^-weight.
    Differential,
    /// Of masks. Its correlation is 2^-weight, up to the sign.
    Linear,
}

#[derive(Debug, thiserror::Error)]
pub enum TrailError {
    #[error(transparent)]
    Cipher(#[from] CipherError),
    #[error("the search for trails cannot weigh {0}")]
    Gate(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trail {
    /// Before the first round, and after each.
    pub states: Vec<Vec<u32>>,
    /// Of each round.
    pub weights: Vec<usize>,
}

impl Trail {
    pub fn weight(&self) -> usize {
        self.weights.iter().sum()
    }
}

/// What the ends of a trail must be, where they are not free.
#[derive(Clone, Debug, Default)]
pub struct Ends {
    pub input: Option<Truncated>,
    pub output: Option<Truncated>,
}

/// Searches one cipher. What it learns of few rounds bounds its searches of more (Matsui, EUROCRYPT 1994).
pub struct Search<'a> {
    cipher: &'a Cipher,
    kind: Kind,
    /// No trail through so many rounds weighs less.
    least: Vec<usize>,
    /// Told of rounds and a weight, before the solver is asked for such a trail.
    watch: &'a dyn Fn(usize, usize),
}

/// Trails of some rounds, as a formula.
struct Model {
    formula: Formula,
    states: Vec<Vec<Lit>>,
    /// By round. Each that is true adds one to the weight.
    weights: Vec<Vec<Lit>>,
}

impl<'a> Search<'a> {
    pub fn new(cipher: &'a Cipher, kind: Kind, watch: &'a dyn Fn(usize, usize)) -> Self {
        Self { cipher, kind, least: vec![0], watch }
    }

    /// One of the lightest; none if no trail joins the ends.
    pub fn best(&mut self, rounds: usize, ends: &Ends) -> Result<Option<Trail>, TrailError> {
        Ok(self.lightest(rounds, ends, 1)?.pop())
    }

    /// Up to `most` of the lightest, each with another input.
    pub fn lightest(&mut self, rounds: usize, ends: &Ends, most: usize) -> Result<Vec<Trail>, TrailError> {
        self.cipher.check_rounds(rounds)?;
        self.cipher.check_steps()?;
        let wirings: Vec<Wiring> = (0..rounds).map(|round| Wiring::new(self.cipher.round(round))).collect();
        let finish = self.cipher.finish(rounds).map(Wiring::new);
        if !self.model(&wirings, finish.as_ref(), ends)?.formula.solve() {
            return Ok(Vec::new());
        }
        while self.least.len() < rounds {
            let fewer = &wirings[..self.least.len()];
            // Only alike rounds bound each other.
            let alike =
                (1..self.cipher.rounds()).all(|round| Wiring::new(self.cipher.round(round)).is_like(&wirings[0]));
            let weight = if alike { self.ascend(fewer, None, &Ends::default(), 1)?[0].weight() } else { 0 };
            self.least.push(weight);
        }
        self.ascend(&wirings, finish.as_ref(), ends, most)
    }

    /// Tries weight after weight. There must be a trail.
    fn ascend(
        &self,
        wirings: &[Wiring],
        finish: Option<&Wiring>,
        ends: &Ends,
        most: usize,
    ) -> Result<Vec<Trail>, TrailError> {
        let (rounds, bits, mut trails) = (wirings.len(), self.cipher.notation().bits, Vec::new());
        let mut weight = (1..rounds).map(|split| self.least[split] + self.least[rounds - split]).max().unwrap_or(0);
        while trails.is_empty() {
            (self.watch)(rounds, weight);
            let Model { mut formula, states, weights } = self.model(wirings, finish, ends)?;
            let limits = (0..rounds).map(|round| weight - self.least[rounds - 1 - round]);
            formula.limit_sums(weights.iter().map(Vec::as_slice).zip(limits));
            while trails.len() < most && formula.solve() {
                let word =
                    |bits: &[Lit]| bits.iter().rev().fold(0, |word, &bit| word << 1 | u32::from(formula.value(bit)));
                trails.push(Trail {
                    states: states.iter().map(|state| state.chunks(bits).map(word).collect()).collect(),
                    weights: weights
                        .iter()
                        .map(|round| round.iter().filter(|&&bit| formula.value(bit)).count())
                        .collect(),
                });
                let another: Vec<Lit> = states[0].iter().map(|&bit| bit ^ formula.value(bit)).collect();
                formula.require(another);
            }
            weight += 1;
        }
        Ok(trails)
    }

    fn model(&self, wirings: &[Wiring], finish: Option<&Wiring>, ends: &Ends) -> Result<Model, TrailError> {
        let (notation, mut formula) = (self.cipher.notation(), Formula::new());
        let mut states = vec![formula.variables(notation.block_words * notation.bits)];
        formula.require(states[0].clone());
        let mut weights = vec![Vec::new(); wirings.len()];
        for (round, wiring) in wirings.iter().enumerate() {
            let mut state = wiring.pass(&mut formula, self.kind, &states[round], &mut weights[round])?;
            if let Some(finish) = finish.filter(|_| round + 1 == wirings.len()) {
                state = finish.pass(&mut formula, self.kind, &state, &mut weights[round])?;
            }
            states.push(state);
        }
        for (state, end) in [(&states[0], &ends.input), (&states[wirings.len()], &ends.output)] {
            let Some(Truncated { mask, value }) = end else { continue };
            for (index, &bit) in state.iter().enumerate() {
                let of = |words: &[u32]| words[index / notation.bits] >> (index % notation.bits) & 1 == 1;
                if of(mask) {
                    formula.require([bit ^ !of(value)]);
                }
            }
        }
        Ok(Model { formula, states, weights })
    }
}
