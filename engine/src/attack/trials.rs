//! Attacks on challenges, judged afterwards by their secret keys.

use super::peeler::Cost;
use super::recovery::{Attack, Plan};
use super::{AttackError, Challenge, until_stopped};
use crate::evaluation::interval;
use crate::report::{Cell, Part, Report};
use serde::Serialize;
use serde_json::{Value, json};

/// In the last round key but one, by Gohr's criterion. Its two highest bits barely show.
const MAX_WRONG_BITS: u32 = 2;
/// Trials that a report lists.
const LISTED: usize = 20;

#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    /// The secret, which the attack never saw.
    pub key: String,
    /// Only once it has encrypted every plaintext to its ciphertext.
    pub recovered_key: Option<String>,
    /// The attack's guess at the last two round keys, the very last first, with its score and its wrong bits.
    pub guess: Option<[String; 2]>,
    pub score: Option<f32>,
    pub wrong_bits: Option<[u32; 2]>,
    pub success: bool,
    pub visits: u64,
    /// These are for the two round keys.
    pub seconds: f64,
    #[serde(flatten)]
    pub cost: Cost,
    pub whole_key_seconds: f64,
    pub whole_key_evaluations: u64,
}

pub struct Trials {
    pub plan: Plan,
    pub cipher: String,
    pub neutral_bits: Vec<Vec<usize>>,
    pub each: Vec<Trial>,
}

impl Attack<'_> {
    /// On the challenges of a seed. Where the host stops it, it gives those that ended.
    pub async fn trials(&self, seed: u64, count: u64) -> Result<Trials, AttackError> {
        let each = until_stopped(count, async |number| {
            let trial = self.trial(seed, number).await?;
            let verdict = if trial.recovered_key.is_some() { "recovered" } else { "failed" };
            self.host.note(&format!("key {}", number + 1), &format!("{verdict} after {:.1} s", trial.seconds));
            Ok(trial)
        });
        let each = each.await?;
        let neutral_bits = self.sets.iter().map(|set| set.bits.clone()).collect();
        Ok(Trials { plan: self.plan.clone(), cipher: self.cipher().to_string(), neutral_bits, each })
    }

    async fn trial(&self, seed: u64, number: u64) -> Result<Trial, AttackError> {
        let (challenge, start) = (Challenge::new(self.cipher(), self.plan.rounds, seed, number)?, self.host.seconds());
        let plaintexts = self.plaintexts(seed, number);
        let ciphertexts = Vec::from_iter(plaintexts.iter().map(|structure| challenge.encrypt(structure)));
        let (guess, visits) = self.last_keys(&ciphertexts).await?;
        let (cost, middle) = (self.take_cost(), self.host.seconds());
        let recovered = match &guess {
            Some(guess) => self.whole_key(&plaintexts, &ciphertexts, guess).await?,
            None => None,
        };

        let (notation, keys) = (self.cipher().notation(), guess.as_ref().map(|guess| [guess.keys[0], guess.keys[1]]));
        let wrong_bits = keys.map(|keys| [0, 1].map(|back| (keys[back] ^ challenge.round_key(back)[0]).count_ones()));
        Ok(Trial {
            key: notation.show(challenge.key()),
            recovered_key: recovered.map(|key| notation.show(&key)),
            guess: keys.map(|keys| keys.map(|key| notation.show(&[key]))),
            score: guess.map(|guess| guess.score),
            wrong_bits,
            success: wrong_bits.is_some_and(|[last, before]| last == 0 && before <= MAX_WRONG_BITS),
            visits,
            seconds: middle - start,
            cost,
            whole_key_seconds: self.host.seconds() - middle,
            whole_key_evaluations: self.take_cost().evaluations,
        })
    }
}

/// A row of a table of shares.
pub(super) fn share(name: &str, count: usize, of: usize) -> [Cell; 4] {
    let share = count as f64 / of.max(1) as f64;
    let [low, high] = interval(share, of as u64);
    [name.into(), format!("{count} of {of}").into(), Cell::Number(share, 3), format!("{low:.3} to {high:.3}").into()]
}

pub(super) const SHARE_COLUMNS: [&str; 4] = ["result", "keys", "share", "95% interval"];

impl Trials {
    fn count(&self, holds: impl Fn(&Trial) -> bool) -> usize {
        self.each.iter().filter(|trial| holds(trial)).count()
    }

    fn mean(&self, value: impl Fn(&Trial) -> f64) -> f64 {
        self.each.iter().map(value).sum::<f64>() / self.each.len().max(1) as f64
    }

    fn scoring_share(&self) -> f64 {
        self.mean(|trial| trial.cost.scoring_seconds) / self.mean(|trial| trial.seconds).max(f64::MIN_POSITIVE)
    }

    pub fn to_json(&self) -> Value {
        let rate = self.mean(|trial| trial.success.into());
        json!({
            "cipher": self.cipher, "rounds": self.plan.rounds, "trials": self.each.len(),
            "success_rate": rate, "interval": interval(rate, self.each.len() as u64),
            "whole_key_rate": self.mean(|trial| trial.recovered_key.is_some().into()),
            "plaintexts": self.plan.plaintexts(),
            "evaluations_per_key": self.mean(|trial| trial.cost.evaluations as f64),
            "seconds_per_key": self.mean(|trial| trial.seconds), "scoring_share": self.scoring_share(),
            "whole_key_seconds_per_key": self.mean(|trial| trial.whole_key_seconds),
            "plan": self.plan, "neutral_bits": self.neutral_bits, "keys": self.each,
        })
    }

    pub fn report(&self) -> Report {
        let mut parts = vec![Part::note(self.verdict())];
        if self.each.len() > 1 {
            let (all, successes) = (self.each.len(), self.count(|trial| trial.success));
            let followed = self.count(|trial| trial.success && trial.recovered_key.is_some());
            let rows = [
                share("last round key exact, the one before within 2 bits", successes, all),
                share("whole key recovered and checked", self.count(|trial| trial.recovered_key.is_some()), all),
                share("whole key, among the first row's", followed, successes),
            ];
            parts.push(Part::table("Success", SHARE_COLUMNS, rows));
        }
        parts.extend([self.costs(), self.keys(), Part::note(self.method())]);
        Report { id: "attack".into(), title: format!("{}, {} rounds", self.cipher, self.plan.rounds), parts }
    }

    fn verdict(&self) -> String {
        let (plaintexts, recovered) = (self.plan.plaintexts(), self.count(|trial| trial.recovered_key.is_some()));
        match &self.each[..] {
            [Trial { recovered_key: Some(key), .. }] => {
                format!("Recovered the key {key}. It encrypts all {plaintexts} chosen plaintexts to their ciphertexts.")
            }
            [_] => {
                "The attack FAILED: it found no key that fits the pairs. More structures make success likelier, and \
 another seed gives another challenge."
                    .into()
            }
            all => format!(
                "Recovered {recovered} of {} keys, each checked against all {plaintexts} chosen plaintexts. The attack \
                 failed on {}.",
                all.len(),
                all.len() - recovered
            ),
        }
    }

    fn costs(&self) -> Part {
        let row = |name: &str, evaluations: fn(&Trial) -> u64, seconds: fn(&Trial) -> f64| {
            let evaluations = self.mean(|trial| evaluations(trial) as f64);
            [name.into(), Cell::Number(evaluations, 0), Cell::Number(self.mean(seconds), 2)]
        };
        let rows = [
            row("the last two round keys", |trial| trial.cost.evaluations, |trial| trial.seconds),
            row("then the whole key", |trial| trial.whole_key_evaluations, |trial| trial.whole_key_seconds),
        ];
        let title =
            format!("Mean cost of a key; scoring pairs takes {:.0}% of the first row", 100.0 * self.scoring_share());
        Part::table(title, ["stage", "network evaluations", "seconds"], rows)
    }

    fn keys(&self) -> Part {
        let row = |trial: &Trial| {
            let wrong = trial.wrong_bits.map(|[last, before]| format!("{last} and {before}"));
            [
                trial.key.as_str().into(),
                trial.guess.as_ref().map_or("none".into(), |guess| guess.join(" ")).into(),
                wrong.unwrap_or_default().into(),
                trial.score.map_or("".into(), |score| Cell::Number(score.into(), 1)),
                (trial.visits as usize).into(),
                if trial.recovered_key.is_some() { "recovered" } else { "FAILED" }.into(),
            ]
        };
        let title = if self.each.len() > LISTED {
            format!("The first {LISTED} challenges")
        } else {
            "Challenges, and the guesses at their last two round keys".into()
        };
        let columns = ["secret key", "guess", "wrong bits", "score", "visits", "result"];
        Part::table(title, columns, self.each.iter().take(LISTED).map(row))
    }

    fn method(&self) -> String {
        let Plan { models: [first, second, third], differential: (rounds, from), structures, .. } = self.plan;
        let differential = if rounds > 0 { format!(" {rounds} of a differential from {from},") } else { String::new() };
        format!(
            "The rounds are a free one,{differential} those that {first} judges, and the last. \
             {second} and {third} give the keys before the last. Each key had {structures} structures of {} pairs, from the neutral bits \
             {:?}: {} chosen plaintexts. The attack saw only those and their ciphertexts.",
            1 << self.plan.neutral_sets,
            self.neutral_bits,
            self.plan.plaintexts()
        )
    }
}
