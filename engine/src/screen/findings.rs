//! What a screening found, as a report and as JSON.

use crate::evaluation::{Evaluation, least_advantage};
use crate::model::Model;
use crate::pairs::Setting;
use crate::report::{Cell, Chart, Part, Report, Series, Style};
use crate::search::Profiles;
use serde::Serialize;
use serde_json::{Value, json};

/// Rounds and bits that are listed.
const LISTED_ROUNDS: usize = 4;
const LISTED_BITS: usize = 6;

#[derive(Clone, Debug, Serialize)]
pub struct Round {
    pub rounds: usize,
    pub network: Evaluation,
    pub table: Option<Evaluation>,
    #[serde(skip)]
    pub model: Model,
}

#[derive(Clone, Debug, Serialize)]
pub struct Control {
    pub name: String,
    pub result: Evaluation,
}

#[derive(Clone, Debug)]
pub struct Findings {
    /// At any number of rounds.
    pub setting: Setting,
    pub was_searched: bool,
    /// Of its difference alone.
    pub profiles: Profiles,
    /// The fewest first.
    pub rounds: Vec<Round>,
    pub controls: Vec<Control>,
    /// That were trained.
    pub stages: usize,
    pub device: String,
    pub seconds: f64,
    pub was_stopped: bool,
}

impl Findings {
    /// Fresh tests of networks and tables.
    fn tries(&self) -> usize {
        self.rounds.len() + self.rounds.iter().filter(|round| round.table.is_some()).count() + self.controls.len()
    }

    /// The smallest advantage that counts in this test, as one of so many.
    fn detectable(&self, result: &Evaluation) -> f64 {
        least_advantage(result.samples, self.tries())
    }

    fn counts(&self, result: &Evaluation) -> bool {
        result.accuracy - 0.5 >= self.detectable(result)
    }

    /// The most rounds at which a network has an advantage that counts.
    pub fn last_network(&self) -> Option<&Round> {
        self.rounds.iter().rfind(|round| self.counts(&round.network))
    }

    /// By a network, by a table, and by a single bit. Zero for none.
    fn reaches(&self) -> [usize; 3] {
        let table = self.rounds.iter().rfind(|round| round.table.is_some_and(|table| self.counts(&table)));
        let [network, table] = [self.last_network(), table].map(|round| round.map_or(0, |round| round.rounds));
        [network, table, self.profiles.each[0].reach(self.profiles.detectable)]
    }

    /// By any means. A control that is not at chance is a distinguisher for the full cipher.
    pub fn last_significant_round(&self) -> usize {
        if self.controls.iter().any(|control| self.counts(&control.result)) {
            return self.setting.cipher().rounds();
        }
        self.reaches().into_iter().max().unwrap_or(0)
    }

    /// In the test of the first round in which no network has an advantage, if one was tried.
    fn unseen(&self) -> Option<(usize, f64)> {
        let beyond = self.rounds.iter().find(|round| round.rounds > self.reaches()[0])?;
        Some((beyond.rounds, self.detectable(&beyond.network)))
    }

    pub fn to_json(&self) -> Value {
        let ([network, table, bit], request) = (self.reaches(), self.setting.request());
        let result = |result: &Evaluation| Evaluation {
            significant: self.counts(result),
            detectable_advantage: self.detectable(result),
            ..*result
        };
        let round = |round: &Round| Round {
            network: result(&round.network),
            table: round.table.as_ref().map(result),
            ..round.clone()
        };
        let control = |control: &Control| Control { result: result(&control.result), ..control.clone() };
        json!({
            "cipher": self.setting.cipher().to_string(), "full_rounds": self.setting.cipher().rounds(),
            "difference": request.difference, "key_difference": request.key_difference,
            "last_significant_round": self.last_significant_round(),
            "last_round_by": { "network": network, "table": table, "bit": bit },
            "accuracy": self.last_network().map(|round| round.network.accuracy),
            "detectable_advantage": self.unseen().map(|(_, advantage)| advantage),
            "detectable_bias": self.profiles.detectable, "tries": self.tries(),
            "rounds": Vec::from_iter(self.rounds.iter().map(round)),
            "controls": Vec::from_iter(self.controls.iter().map(control)),
            "seconds": self.seconds, "device": self.device, "stopped": self.was_stopped,
        })
    }

    pub fn report(&self) -> Report {
        let mut parts = vec![Part::note(self.verdict()), Part::note(self.limits())];
        if let Err(error) = self.setting.cipher().decryption(1) {
            parts.push(Part::note(format!("A round that loses information has a bias for that alone, and {error}")));
        }
        if !self.rounds.is_empty() {
            parts.extend([self.accuracies(), self.chart()]);
        }
        parts.push(self.biased_bits());
        if !self.controls.is_empty() {
            let row = |Control { name, result }: &Control| {
                let verdict = if self.counts(result) { "an ADVANTAGE" } else { "no advantage that counts" };
                [
                    name.as_str().into(),
                    Cell::Number(result.accuracy, 4),
                    interval(result),
                    count(result),
                    verdict.into(),
                ]
            };
            parts.push(Part::table(
                "Controls",
                ["test", "accuracy", "95% interval", "n", "result"],
                self.controls.iter().map(row),
            ));
        }
        parts.push(Part::note(self.method()));
        Report { id: "screen".into(), title: self.setting.cipher().to_string(), parts }
    }

    fn verdict(&self) -> String {
        let (full, last) = (self.setting.cipher().rounds(), self.last_significant_round());
        let [network, table, bit] =
            self.reaches().map(|rounds| if rounds == 0 { "none".into() } else { rounds.to_string() });
        let difference = self.profiles.each[0].difference.show(self.setting.notation());
        let found = match last {
            0 => format!("No bias is detectable in any of the {full} rounds"),
            _ if last == full => format!("ALL {full} rounds have a detectable bias"),
            _ => format!("The last round with a detectable bias is {last} of {full}"),
        };
        format!(
            "{found}, from the difference {difference}. Last round by a network: {network}; by a table: {table}; by a single bit: {bit}."
        )
    }

    fn limits(&self) -> String {
        let bit = format!("a single bit's bias would have shown from {:.5}", self.profiles.detectable);
        let seen = match self.unseen() {
            Some((rounds, least)) => {
                format!("At {rounds} rounds, an accuracy would have shown from {:.5}, and {bit}", 0.5 + least)
            }
            None if self.last_significant_round() == self.setting.cipher().rounds() => format!("In this run {bit}"),
            None => format!("The time ran out while networks still had an advantage, so give it more; {bit}"),
        };
        let stopped = if self.was_stopped { "The run was stopped early. " } else { "" };
        format!(
            "{stopped}{seen}. Finding nothing is no proof of security: more time, other differences and other attacks can go further."
        )
    }

    fn accuracies(&self) -> Part {
        let row = |Round { rounds, network, table, .. }: &Round| {
            let verdict = |result: &Evaluation| Cell::from(if self.counts(result) { "yes" } else { "no" });
            let [table, counts] =
                table.map_or(["".into(), "".into()], |table| [Cell::Number(table.accuracy, 4), verdict(&table)]);
            let [accuracy, tpr, tnr] = [network.accuracy, network.tpr, network.tnr].map(|share| Cell::Number(share, 4));
            [(*rounds).into(), accuracy, interval(network), tpr, tnr, count(network), verdict(network), table, counts]
        };
        let columns = ["rounds", "network", "95% interval", "TPR", "TNR", "n", "counts", "table", "counts too"];
        let title = format!("Accuracy on fresh pairs, and whether it counts as one of {} tries", self.tries());
        Part::table(title, columns, self.rounds.iter().map(row))
    }

    fn chart(&self) -> Part {
        let series = |name: &str, result: fn(&Round) -> Option<Evaluation>| {
            let values = self.rounds.iter().map(|round| result(round).map_or(0.0, |result| result.accuracy - 0.5));
            Series { name: name.into(), values: values.collect(), marks: String::new() }
        };
        Part::Chart(Chart {
            title: "Accuracy above one half".into(),
            style: Style::Bars,
            axis: "rounds".into(),
            categories: self.rounds.iter().map(|round| round.rounds.to_string()).collect(),
            series: vec![series("network", |round| Some(round.network)), series("table", |round| round.table)],
        })
    }

    fn biased_bits(&self) -> Part {
        let (Profiles { each, detectable, samples, .. }, [.., reach]) = (&self.profiles, self.reaches());
        let row = |rounds: usize| {
            let bits = each[0].biases[rounds - 1].iter().rev().enumerate();
            let mut bits: Vec<_> = bits.filter(|(_, bias)| bias.abs() >= *detectable).collect();
            bits.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            let listed = bits.iter().take(LISTED_BITS).map(|(bit, bias)| format!("{bit}: {bias:+.4}"));
            [rounds.into(), bits.len().into(), listed.collect::<Vec<_>>().join(", ").into()]
        };
        let title = format!("Biased bits of the output difference, in {samples} real pairs; bit 0 is the lowest");
        let rounds = reach.saturating_sub(LISTED_ROUNDS) + 1..=reach.max(1);
        Part::table(
            title,
            ["rounds", "biased bits", "the strongest, with their frequency less one half"],
            rounds.map(row),
        )
    }

    fn method(&self) -> String {
        let source = if self.was_searched {
            "Of the differences with the best bias scores in a search, this one lasted longest. "
        } else {
            ""
        };
        let network = self.rounds.first().map_or(String::new(), |round| {
            let (architecture, inputs) = (round.model.network.architecture(), self.setting.inputs());
            format!(
                "The network ({architecture}; inputs {inputs}) was trained {} times, each from earlier weights. ",
                self.stages
            )
        });
        format!(
            "{source}{network}A table counts {} real pairs by their most biased bits, and is tested on about as many. A random pair has a random second \
             plaintext. All figures are from pairs that decided nothing before. It took {:.0} s on {}.",
            self.profiles.samples, self.seconds, self.device
        )
    }
}

fn interval(Evaluation { interval: [low, high], .. }: &Evaluation) -> Cell {
    format!("{low:.4} to {high:.4}").into()
}

fn count(result: &Evaluation) -> Cell {
    Cell::Number(result.samples as f64, 0)
}
