//! Key recovery, and the measurements that it rests on.

mod neutral;
mod profile;
mod rank;

pub use neutral::Neutral;
pub use profile::Profile;
pub use rank::Rank;

use crate::flags::{DeviceFlag, count};
use crate::host::Terminal;
use crate::reports::ReportFlags;
use crate::signals::Signals;
use crate::terminal::note_field;
use anyhow::Result;
use engine::attack::{self, Plan};
use engine::device::Device;
use engine::report::Form;

#[derive(clap::Args)]
pub struct ChallengeFlags {
    /// Attack so many keys, and report the rate of success. Ctrl-C reports those that have ended
    #[arg(long, value_name = "N", value_parser = count, default_value = "1")]
    trials: u64,
    /// Decides the secret keys and the chosen plaintexts
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl ChallengeFlags {
    /// A single challenge has nothing to report before its end.
    fn signals(&self) -> Result<Signals> {
        if self.trials > 1 { Signals::watch() } else { Ok(Signals::default()) }
    }
}

/// Recover the key of reduced-round SPECK-32/64, in a challenge that is made from a seed
///
/// This is Gohr's attack with chosen plaintexts: a Bayesian search for the last two round keys, with a bandit over
/// structures. It goes on to the whole key, which is reported only after it has been checked.
#[derive(clap::Args)]
pub struct Attack {
    /// From 9 to 12
    #[arg(long, value_name = "N", default_value_t = 11)]
    rounds: usize,
    #[command(flatten)]
    challenges: ChallengeFlags,
    /// Structures of chosen plaintexts [default: 100 at 11 rounds, 512 at 12]
    #[arg(long, value_name = "N", value_parser = count)]
    structures: Option<u64>,
    /// Sets of neutral bits, each of which doubles a structure [default: 6; 13 at 12 rounds]
    #[arg(long, value_name = "N", value_parser = count)]
    neutral_sets: Option<u64>,
    /// Give up after so many searches for the last round key [default: three for each structure at 11 rounds, four at 12]
    #[arg(long, value_name = "N", value_parser = count)]
    visits: Option<u64>,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    reports: ReportFlags,
}

impl Attack {
    pub fn run(self) -> Result<()> {
        let (usual, publisher) = (Plan::new(self.rounds)?, self.reports.publisher()?);
        let structures = self.structures.unwrap_or(usual.structures);
        let plan = Plan {
            structures,
            neutral_sets: self.neutral_sets.unwrap_or(usual.neutral_sets),
            visits: self.visits.unwrap_or(usual.visits.saturating_mul(structures) / usual.structures),
            ..usual
        };
        let (signals, device) = (self.challenges.signals()?, Device::open(self.device.device)?);
        note_field("device", &device);
        let terminal = Terminal::until(&signals);
        let attack = pollster::block_on(attack::Attack::new(&terminal, &device, plan))?;
        let trials = pollster::block_on(attack.trials(self.challenges.seed, self.challenges.trials))?;
        terminal.rest();
        publisher.finish_with(trials.report(), &[(Form::Json, format!("{}\n", trials.to_json()))])
    }
}
