//! From flags to what a link opens on.

use anyhow::{Context, Result};
use engine::cipher::Notation;
use engine::model::{Control, Exercise, MAX_PAIRS, State, View};
use engine::paper::Experiment;

#[derive(clap::Args)]
#[command(next_help_heading = "What the page opens on")]
pub struct StateFlags {
    /// classify, train, screen, attack, paper or models
    #[arg(long, default_value = "classify")]
    view: View,
    /// Controls to hide: tabs, share, model, entry, truth, others, reasons, batch, file, device, settings
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    hide: Vec<Control>,
    /// Such as "c65d/2696 a6a3/7b2a"
    #[arg(long)]
    pair: Option<String>,
    /// That pair's key, so that the page shows its rounds
    #[arg(long, requires = "pair")]
    key: Option<String>,
    /// Pairs under one key
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=MAX_PAIRS as i64))]
    pairs: u8,
    /// A result of the paper, such as table7
    #[arg(long, value_name = "ID")]
    result: Option<String>,
    /// Choose the full size for it
    #[arg(long)]
    full_size: bool,
    /// To train: a built-in cipher
    #[arg(long, value_name = "NAME")]
    cipher: Option<String>,
    /// To train: its rounds
    #[arg(long, value_name = "N")]
    rounds: Option<String>,
    /// To train: the plaintexts' difference
    #[arg(long, value_name = "DIFFERENCE")]
    diff: Option<String>,
    /// To train: what the network sees
    #[arg(long, value_name = "PRESET|LIST")]
    inputs: Option<String>,
    /// To train: residual blocks
    #[arg(long, value_name = "N")]
    depth: Option<String>,
    /// To train: samples
    #[arg(long, value_name = "N")]
    samples: Option<String>,
}

impl StateFlags {
    /// Refuses what the page would.
    pub fn read(self, notation: Notation) -> Result<State> {
        let pair = self.pair.map(|pair| notation.read_pair(&pair)).transpose()?.map(|pair| notation.show_pair(&pair));
        let key = self.key.map(|key| notation.read_key(&key)).transpose()?.map(|key| notation.show(&key));
        let find = |id: String| {
            Experiment::named(&id).with_context(|| format!("there is no result {id:?}; `ndlab reproduce` lists them"))
        };
        let result = self.result.map(find).transpose()?.map(|experiment| experiment.id.into());
        let [pair, key, result, cipher, rounds, difference, inputs, depth, samples] =
            [pair, key, result, self.cipher, self.rounds, self.diff, self.inputs, self.depth, self.samples]
                .map(Option::unwrap_or_default);
        let exercise = Exercise { cipher, rounds, difference, inputs, depth, samples };
        exercise.plan(1)?;
        let Self { view, pairs, full_size: is_full_size, hide: hidden, .. } = self;
        Ok(State { view, pair, key, pairs: pairs.into(), exercise, result, is_full_size, hidden })
    }
}
