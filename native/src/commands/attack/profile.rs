use crate::flags::{PairFlags, count};
use crate::host::Terminal;
use crate::reports::ReportFlags;
use crate::scorer::ScorerFlags;
use anyhow::Result;
use engine::attack;
use engine::report::Form;
use serde_json::json;

/// Measure a model's wrong-key response: its mean score where one more round is undone with a wrong key
///
/// The result is cached. CSV and JSON have the mean and the standard deviation for every offset from the right key.
#[derive(clap::Args)]
pub struct Profile {
    #[command(flatten)]
    scorer: ScorerFlags,
    /// Real pairs for each offset
    #[arg(long, value_name = "N", value_parser = count, default_value = "256")]
    samples: u64,
    #[command(flatten)]
    reports: ReportFlags,
    #[command(flatten)]
    setting: PairFlags,
}

impl Profile {
    pub fn run(self) -> Result<()> {
        let (publisher, terminal) = (self.reports.publisher()?, Terminal::new());
        let subject = self.scorer.opener().open(&self.scorer.model, self.setting.request()?)?.subject;
        let profile = pollster::block_on(attack::Profile::of(&terminal, &subject, self.samples))?;
        terminal.rest();
        let own = [(Form::Json, format!("{}\n", json!(profile))), (Form::Csv, profile.to_csv())];
        publisher.finish_with(profile.report(&subject), &own)
    }
}
