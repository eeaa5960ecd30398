//! Scores guesses at a round key: undo the round, and add up what a distinguisher makes of the pairs.

use super::{AttackError, go_on};
use crate::distinguisher::{Distinguisher, LastRound, Subject};
use crate::host::Host;
use crate::pairs::Pairs;
use rayon::prelude::*;
use std::cell::Cell;
use std::rc::Rc;

/// Pairs that one thread takes at a time.
const TASK: usize = 1 << 12;

/// What scoring has taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Cost {
    /// Pairs that a distinguisher was shown.
    pub evaluations: u64,
    /// Inside the distinguishers.
    pub scoring_seconds: f64,
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, cost| Self {
            evaluations: sum.evaluations + cost.evaluations,
            scoring_seconds: sum.scoring_seconds + cost.scoring_seconds,
        })
    }
}

pub struct Peeler {
    distinguisher: Rc<dyn Distinguisher>,
    round: LastRound,
    /// The chance that a pair of a right structure is a real one. The others count as random.
    pub trust: f32,
    pub cost: Cell<Cost>,
}

impl Peeler {
    /// For the last of so many rounds.
    pub fn new(Subject { setting, distinguisher, .. }: &Subject, rounds: usize) -> Result<Self, AttackError> {
        setting.whole_difference()?;
        if distinguisher.width() > 1 {
            return Err(AttackError::Width(distinguisher.width()));
        }
        let round = LastRound::new(setting.cipher(), rounds)?.changing(None);
        if !(1..=LastRound::MAX_BITS).contains(&round.bits()) {
            return Err(AttackError::KeyBits(round.bits()));
        }
        Ok(Self { distinguisher: distinguisher.clone(), round, trust: 1.0, cost: Cell::default() })
    }

    pub fn round(&self) -> &LastRound {
        &self.round
    }

    pub fn keys(&self) -> usize {
        1 << self.round.bits()
    }

    pub fn appetite(&self) -> usize {
        self.distinguisher.appetite()
    }

    /// For each, the sum of its pairs' log odds, in bits. All have as many pairs.
    pub async fn scores(&self, host: &dyn Host, guesses: &[(&Pairs, u32)]) -> Result<Vec<f32>, AttackError> {
        let (len, trust, mut scores) = (guesses.first().map_or(1, |guess| guess.0.len), self.trust, Vec::new());
        for few in guesses.chunks(self.appetite().div_ceil(len)) {
            go_on(host)?;
            let (round, task) = (&self.round, TASK.div_ceil(len));
            let undone: Vec<Pairs> = few.par_chunks(task).map(|few| round.under(few)).collect();
            let (pairs, start) = (Pairs::joined(undone.iter()), host.seconds());
            let logits = self.distinguisher.logits(&pairs).await?;
            let cost = Cost { evaluations: pairs.len as u64, scoring_seconds: host.seconds() - start };
            self.cost.set([self.cost.get(), cost].into_iter().sum());
            let sum = |logits: &[f32]| logits.iter().map(|&logit| bits(logit, trust)).sum::<f32>();
            scores.par_extend(logits.par_chunks(len).with_min_len(task).map(sum));
        }
        Ok(scores)
    }
}

fn bits(logit: f32, trust: f32) -> f32 {
    /// So that no single pair decides, and the odds stay finite.
    const MOST: f32 = 60.0;
    let logit = logit.clamp(-MOST, MOST);
    if trust < 1.0 { (trust * logit.exp() + (1.0 - trust)).log2() } else { logit * std::f32::consts::LOG2_E }
}
