use crate::files;
use crate::flags::{DeviceFlag, count};
use crate::host::Terminal;
use crate::progress::duration;
use crate::reports::ReportFlags;
use crate::terminal::note_field;
use anyhow::{Result, bail};
use engine::device::Device;
use engine::host::Host;
use engine::report::{Form, Report};
use engine::search::{self, Difference, FewShot};
use serde_json::json;
use std::path::Path;

/// Fresh pairs on which each of the best is confirmed.
const CONFIRMATION: usize = 1 << 18;
const MAX_SAMPLES: u64 = 1_000_000;
const MAX_TOP: u64 = 100;

/// Find good input differences, and confirm them on fresh pairs
///
/// The default is AutoND's evolutionary search for the most biased output differences, at its paper's settings.
#[derive(clap::Args)]
pub struct Search {
    /// A built-in cipher or a cipher file, perhaps with other parameters, as in speck32/64,alpha=8
    #[arg(value_name = "CIPHER", default_value = "speck32/64")]
    cipher: String,
    #[arg(long, value_enum, ignore_case = true, default_value = "evolution")]
    method: Method,
    /// Let the two keys differ too
    #[arg(long)]
    related_keys: bool,
    /// Show this difference beside the best. May be repeated
    #[arg(long, visible_alias = "difference", value_name = "DIFFERENCE")]
    diff: Vec<String>,
    /// How many of the best to confirm
    #[arg(long, value_name = "N", value_parser = count, default_value = "8")]
    top: u64,
    /// Pairs for each candidate's score; for few-shot, those that its network learns from [default: 1e4; 1e7]
    #[arg(long, value_name = "N", value_parser = count)]
    samples: Option<u64>,
    /// Generations for each round; for few-shot, flips in each climb [default: 50; 2000]
    #[arg(long, value_name = "N", value_parser = count)]
    steps: Option<u64>,
    /// For few-shot: the rounds on which it climbs [default: the first at which most differences leave little bias]
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,
    /// Decides all pairs and candidates
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    reports: ReportFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
    /// AutoND's: breed the differences whose output bits are most biased
    Evolution,
    /// Gohr's: climb on the accuracy of a regression on a small network's last layer
    FewShot,
}

impl Search {
    pub fn run(self) -> Result<()> {
        let (cipher, terminal) = (files::cipher(&self.cipher, Path::new(""))?, Terminal::new());
        let given = self.diff.iter().map(|text| Difference::read(Some(text), None, cipher.notation()));
        let (given, publisher) = (given.collect::<Result<Vec<_>, _>>()?, self.reports.publisher()?);
        if self.top > MAX_TOP {
            bail!("--top is {}, and the limit is {MAX_TOP}", self.top);
        }
        note_field("cipher", &cipher);
        let search = search::Search {
            related_keys: self.related_keys,
            seed: self.seed,
            ..search::Search::new(&terminal, &cipher)
        };
        let (search, (mut best, rounds)) = match self.method {
            Method::Evolution => {
                let samples = self.samples.unwrap_or(search.samples as u64);
                if !(100..=MAX_SAMPLES).contains(&samples) || self.rounds.is_some() {
                    bail!(
                        "the evolution takes from 100 to {MAX_SAMPLES} samples, and no --rounds: it goes through them all"
                    );
                }
                let generations = self.steps.map_or(search.generations, |steps| steps as usize);
                let search = search::Search { samples: samples as usize, generations, ..search };
                let found = search.by_evolution()?;
                (search, found)
            }
            Method::FewShot => {
                let usual = FewShot { rounds: self.rounds, ..FewShot::default() };
                let sizes = FewShot {
                    samples: self.samples.unwrap_or(usual.samples),
                    flips: self.steps.unwrap_or(usual.flips),
                    ..usual
                };
                let found = pollster::block_on(search.by_few_shot(sizes, &Device::open(self.device.device)?))?;
                (search, found)
            }
        };
        let seconds = terminal.seconds();
        best.truncate(self.top as usize);
        best.extend(Vec::from_iter(given.into_iter().filter(|given| !best.contains(given))));
        let profiles = search.profiles(&best, rounds, CONFIRMATION)?;
        terminal.rest();
        note_field("took", duration(terminal.seconds()));
        let mut object = profiles.to_json();
        (object["cipher"], object["search_seconds"]) = (json!(cipher.to_string()), json!(seconds));
        let title = format!("Input differences for {cipher}, as other pairs ranked them");
        publisher.finish_with(
            Report { id: "search".into(), title, parts: profiles.parts() },
            &[(Form::Json, format!("{object}\n"))],
        )
    }
}
