use super::ChallengeFlags;
use crate::flags::{PairFlags, count};
use crate::host::Terminal;
use crate::reports::ReportFlags;
use crate::scorer::ScorerFlags;
use anyhow::Result;
use engine::attack::LastKey;
use engine::report::Form;

/// Rank the keys of the last round with a model for the rounds before, in a challenge that is made from a seed
///
/// With speck32-7r this is Gohr's experiment on 9 rounds. A round key may have up to 20 bits.
#[derive(clap::Args)]
pub struct Rank {
    #[command(flatten)]
    scorer: ScorerFlags,
    /// Chosen pairs under each key
    #[arg(long, value_name = "N", value_parser = count, default_value = "64")]
    pairs: u64,
    /// Score only the keys that a Bayesian search picks. That is far quicker, and says only whether its best is right
    #[arg(long)]
    guided: bool,
    #[command(flatten)]
    challenges: ChallengeFlags,
    #[command(flatten)]
    reports: ReportFlags,
    #[command(flatten)]
    setting: PairFlags,
}

impl Rank {
    pub fn run(self) -> Result<()> {
        let (signals, publisher) = (self.challenges.signals()?, self.reports.publisher()?);
        let subject = self.scorer.opener().open(&self.scorer.model, self.setting.request()?)?.subject;
        let terminal = Terminal::until(&signals);
        let last_key = pollster::block_on(LastKey::new(&terminal, &subject, self.pairs, self.guided))?;
        let rankings = pollster::block_on(last_key.trials(&terminal, self.challenges.seed, self.challenges.trials))?;
        terminal.rest();
        publisher.finish_with(last_key.summary(&rankings), &[(Form::Json, format!("{}\n", rankings.to_json()))])
    }
}
