use crate::files;
use crate::terminal::{note_field, print};
use anyhow::{Result, bail};
use engine::trail::{Ends, Kind, Search};
use serde_json::json;
use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

const NOTE_PERIOD: Duration = Duration::from_secs(2);

/// Find the best differential characteristic, or the best linear trail, with a SAT solver
///
/// The time grows quickly with the rounds.
#[derive(clap::Args)]
pub struct Trail {
    /// A built-in cipher or a cipher file
    #[arg(long, value_name = "NAME|FILE", default_value = "speck32/64")]
    cipher: String,
    /// Rounds of the cipher
    #[arg(long, value_name = "N", default_value_t = 5)]
    rounds: usize,
    /// Start from this difference or mask, which may be truncated [default: any]
    #[arg(long, visible_alias = "difference", value_name = "DIFFERENCE")]
    diff: Option<String>,
    /// End in this one [default: any]
    #[arg(long, value_name = "DIFFERENCE")]
    to: Option<String>,
    /// Look for masks with the highest correlation, and not differences
    #[arg(long)]
    linear: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Trail {
    pub fn run(self) -> Result<()> {
        let cipher = files::cipher(&self.cipher, Path::new(""))?;
        let notation = cipher.notation();
        let [input, output] =
            [&self.diff, &self.to].map(|end| end.as_ref().map(|text| notation.read_input(text)).transpose());
        let ends = Ends { input: input?, output: output? };
        let [from, to] = [&ends.input, &ends.output]
            .map(|end| end.as_ref().map_or("any".into(), |end| notation.show_truncated(end)));
        note_field("cipher", format_args!("{cipher}, {} rounds, from {from} to {to}", self.rounds));

        let noted = Cell::new(Instant::now());
        let watch = |rounds, weight| {
            if noted.get().elapsed() >= NOTE_PERIOD {
                note_field("searching", format_args!("{rounds} rounds, weight {weight}"));
                noted.set(Instant::now());
            }
        };
        let (kind, measure) =
            if self.linear { (Kind::Linear, "correlation") } else { (Kind::Differential, "probability") };
        let Some(trail) = Search::new(&cipher, kind, &watch).best(self.rounds, &ends)? else {
            bail!("no trail of {} rounds leads from {from} to {to}", self.rounds);
        };
        let states: Vec<String> = trail.states.iter().map(|state| notation.show_difference(state)).collect();
        if self.json {
            let (weight, size) = (trail.weight(), (-(trail.weight() as f64)).exp2());
            return print(json!({
                "cipher": cipher.name(), "rounds": self.rounds, "weight": weight, measure: size,
                "input": states[0], "output": states[self.rounds], "states": states, "weights": trail.weights,
            }));
        }
        print(format_args!("{:3}  {}", 0, states[0]))?;
        for ((state, weight), round) in states[1..].iter().zip(&trail.weights).zip(1..) {
            print(format_args!("{round:3}  {state}  2^-{weight}"))?;
        }
        print(format_args!("{measure} 2^-{}", trail.weight()))
    }
}
