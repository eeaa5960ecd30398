use crate::flags::{PairFlags, count};
use crate::progress;
use crate::scorer::{Scorer, ScorerFlags};
use crate::terminal::print_result;
use anyhow::Result;
use serde_json::json;

/// Measure a model or an exact table on fresh pairs, of its own setting or of another
#[derive(clap::Args)]
pub struct Eval {
    #[command(flatten)]
    scorer: ScorerFlags,
    /// How many pairs
    #[arg(long, value_name = "N", value_parser = count, default_value = "1e6")]
    samples: u64,
    /// Decides the pairs. No seed gives pairs that a model was trained on
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pairs: PairFlags,
}

impl Eval {
    pub fn run(self) -> Result<()> {
        let Scorer { distinguisher, setting, own_setting, device } = self.scorer.open(&self.pairs)?;
        let result = progress::test(distinguisher.as_ref(), &setting, self.seed, self.samples)?;
        let context = json!({ "setting": setting, "model_setting": own_setting, "device": device.to_string() });
        print_result(&result, self.json, context)
    }
}
