//! What some differences do round by round, on samples that played no part in finding them.

use super::bias::score;
use super::{Difference, Search, Stage};
use crate::cipher::{CipherError, Notation};
use crate::evaluation::least_advantage;
use crate::pairs::scramble;
use crate::report::{Cell, Chart, Part, Series, Style};
use rayon::prelude::*;
use serde_json::{Value, json};

/// Samples that one task takes.
const PART: usize = 1 << 13;
/// A bias can vanish for a round and come back.
const QUIET_ROUNDS: usize = 2;
/// Differences in a chart.
const CHARTED: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub difference: Difference,
    /// For each round from the first, and each bit from the highest: its frequency less one half.
    pub biases: Vec<Vec<f64>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Profiles {
    pub notation: Notation,
    pub each: Vec<Profile>,
    pub samples: usize,
    /// The smallest bias that counts, given all the bits that were looked at.
    pub detectable: f64,
}

impl Profile {
    /// By round.
    pub fn scores(&self) -> impl Iterator<Item = f64> {
        self.biases.iter().map(|biases| score(biases))
    }

    /// The sum of each round's number times its score, by which AutoND ranks.
    pub fn weighted_score(&self) -> f64 {
        self.scores().zip(1..).map(|(score, round)| score * f64::from(round)).sum()
    }

    /// The largest bias in the last round that has this much, or else in the first.
    fn last_bias(&self, least: f64) -> f64 {
        self.biases[self.reach(least).max(1) - 1].iter().fold(0.0, |most: f64, bias| most.max(bias.abs()))
    }

    /// Orders by the last biased round, and then by the largest bias there.
    pub(super) fn lasting(&self, least: f64) -> f64 {
        self.reach(least) as f64 + self.last_bias(least)
    }

    /// The last round in which some bit has this bias, or 0.
    pub fn reach(&self, least: f64) -> usize {
        self.biases.iter().rposition(|biases| biases.iter().any(|bias| bias.abs() >= least)).map_or(0, |last| last + 1)
    }
}

impl Search<'_> {
    /// For at least so many rounds, and then until no bit is biased.
    pub fn profiles(
        &self,
        differences: &[Difference],
        least_rounds: usize,
        samples: usize,
    ) -> Result<Profiles, CipherError> {
        let (notation, parts, start) = (self.cipher.notation(), samples.div_ceil(PART), self.host.seconds());
        let tries = differences.len() * notation.block_bits() * self.cipher.rounds();
        let (samples, profile) =
            (parts * PART, |difference: &Difference| Profile { difference: difference.clone(), biases: Vec::new() });
        let mut profiles = Profiles {
            notation,
            each: differences.iter().map(profile).collect(),
            samples,
            detectable: least_advantage(samples as u64, tries),
        };
        for rounds in 1..=self.cipher.rounds() {
            self.host.progress("confirming", rounds as u64 - 1, least_rounds.max(rounds) as u64);
            let circuit = match self.circuit(rounds) {
                Err(CipherError::TooLarge { .. }) if rounds > 1 => break,
                circuit => circuit?,
            };
            let seed = self.seed_of(Stage::Confirmation, rounds);
            let part = |part: usize| {
                let trial = circuit.trial(scramble(seed, part as u64), PART);
                differences.iter().flat_map(|difference| trial.biases(difference)).collect::<Vec<f64>>()
            };
            // These are multiples of a power of two, so the order changes no sum.
            let add = |sums: Vec<f64>, more: Vec<f64>| sums.iter().zip(more).map(|(sum, more)| sum + more).collect();
            let sums = (0..parts).into_par_iter().map(part).reduce_with(add).unwrap_or_default();
            for (profile, sums) in profiles.each.iter_mut().zip(sums.chunks(notation.block_bits())) {
                profile.biases.push(sums.iter().map(|sum| sum / parts as f64).collect());
            }
            let is_quiet =
                profiles.each.iter().all(|profile| profile.reach(profiles.detectable) + QUIET_ROUNDS <= rounds);
            if is_quiet && rounds >= least_rounds || self.is_past(start + self.seconds) {
                break;
            }
        }
        Ok(profiles)
    }
}

impl Profiles {
    pub fn parts(&self) -> Vec<Part> {
        let row = |profile: &Profile| {
            let reach = profile.reach(self.detectable);
            let largest = profile.last_bias(self.detectable);
            let name = profile.difference.show(self.notation);
            [name.into(), Cell::Number(profile.weighted_score(), 3), reach.into(), Cell::Number(largest, 4)]
        };
        let columns = ["difference", "weighted score", "last biased round", "largest bias there"];
        let series = |profile: &Profile| Series {
            name: profile.difference.show(self.notation),
            values: profile.scores().collect(),
            marks: String::new(),
        };
        vec![
            Part::table(format!("Confirmed on {} fresh pairs each", self.samples), columns, self.each.iter().map(row)),
            Part::note(format!(
                "A round's score is the mean distance of the output difference's bits from one half, and the weighted \
                 score adds up each round's times its number. Given all the bits that were tried, a bias counts from {:.4}.",
                self.detectable
            )),
            Part::Chart(Chart {
                title: "Bias score by round".into(),
                style: Style::Bars,
                axis: "round".into(),
                categories: (1..=self.each[0].biases.len()).map(|round| round.to_string()).collect(),
                series: self.each.iter().take(CHARTED).map(series).collect(),
            }),
        ]
    }

    pub fn to_json(&self) -> Value {
        let each = self.each.iter().map(|profile| {
            let (difference, key_difference) = profile.difference.texts(self.notation);
            json!({
                "difference": difference, "key_difference": key_difference, "weighted_score": profile.weighted_score(),
                "scores": Vec::from_iter(profile.scores()), "last_biased_round": profile.reach(self.detectable),
            })
        });
        json!({ "differences": Vec::from_iter(each), "samples": self.samples, "detectable_bias": self.detectable })
    }
}
