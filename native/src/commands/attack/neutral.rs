use crate::files;
use crate::reports::ReportFlags;
use anyhow::Result;
use engine::attack::Differential;
use engine::report::Form;
use serde_json::json;
use std::path::Path;

/// Measure the neutral bits of a differential, alone and in sets of up to three
///
/// Flipped in both plaintexts of a pair that follows the differential, they give another such pair. The one that
/// `attack` uses is: --rounds 2 --diff 0x0211/0a04 --to 0x0040/0000
#[derive(clap::Args)]
pub struct Neutral {
    /// A built-in cipher or a cipher file
    #[arg(long, value_name = "NAME|FILE", default_value = "speck32/64")]
    cipher: String,
    /// Of the differential
    #[arg(long, value_name = "N")]
    rounds: usize,
    /// The plaintexts' difference
    #[arg(long, visible_alias = "difference", value_name = "DIFFERENCE")]
    diff: String,
    /// The difference after those rounds
    #[arg(long, value_name = "DIFFERENCE")]
    to: String,
    /// Decides all pairs and keys
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    reports: ReportFlags,
}

impl Neutral {
    pub fn run(self) -> Result<()> {
        let (cipher, publisher) = (files::cipher(&self.cipher, Path::new(""))?, self.reports.publisher()?);
        cipher.check_rounds(self.rounds)?;
        let [from, to] = [&self.diff, &self.to].map(|end| cipher.notation().read_difference(end));
        let differential = Differential { cipher, rounds: self.rounds, from: from?, to: to? };
        let neutrality = differential.neutrality(self.seed)?;
        publisher.finish_with(differential.report(&neutrality), &[(Form::Json, format!("{}\n", json!(neutrality)))])
    }
}
