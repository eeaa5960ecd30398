use crate::files;
use crate::flags::DeviceFlag;
use crate::host::Terminal;
use crate::output::Output;
use crate::reports::ReportFlags;
use crate::signals::Signals;
use crate::terminal::note_field;
use anyhow::Result;
use engine::device::Device;
use engine::network::Family;
use engine::report::Form;
use engine::screen;
use engine::search::Difference;
use std::path::{Path, PathBuf};

/// Find how many rounds of a cipher can be told from random, in a given time
///
/// It searches for an input difference, trains round after round, and tests networks, tables and single bits on
/// fresh pairs. Ctrl-C ends the training, and reports what there is.
#[derive(clap::Args)]
pub struct Screen {
    /// A built-in cipher or a cipher file, perhaps with other parameters, as in my.cipher,alpha=8
    #[arg(value_name = "CIPHER")]
    cipher: String,
    /// For all of it, such as 90s, 10m or 2h
    #[arg(long, value_parser = screen::seconds, default_value = "10m")]
    time: f64,
    /// Use this difference, and search for none
    #[arg(long, visible_alias = "difference", value_name = "DIFFERENCE")]
    diff: Option<String>,
    /// Use this difference between the two keys
    #[arg(long, value_name = "DIFFERENCE")]
    key_diff: Option<String>,
    /// Let the search give the two keys a difference too
    #[arg(long, conflicts_with_all = ["diff", "key_diff"])]
    related_keys: bool,
    /// gohr or dbitnet
    #[arg(long, value_name = "FAMILY", default_value = "gohr")]
    network: Family,
    /// What the network sees [default: the cipher's own choice; raw for DBitNet]
    #[arg(long, value_name = "PRESET|LIST")]
    inputs: Option<String>,
    /// Save the network for the most rounds at which one has an advantage
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Decides all pairs and first weights
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    reports: ReportFlags,
}

impl Screen {
    pub fn run(self) -> Result<()> {
        let (signals, cipher) = (Signals::watch()?, files::cipher(&self.cipher, Path::new(""))?);
        let is_given = self.diff.is_some() || self.key_diff.is_some();
        let read = || Difference::read(self.diff.as_deref(), self.key_diff.as_deref(), cipher.notation());
        let (difference, publisher) = (is_given.then(read).transpose()?, self.reports.publisher()?);
        let [model_file] = self.reports.beside([&self.save])?;
        let (terminal, device) = (Terminal::until(&signals), Device::open(self.device.device)?);
        note_field("cipher", &cipher);
        note_field("device", &device);
        let screen = screen::Screen {
            difference,
            related_keys: self.related_keys,
            family: self.network,
            inputs: self.inputs,
            seed: self.seed,
            ..screen::Screen::new(&terminal, device, cipher, self.time)
        };
        let findings = pollster::block_on(screen.run())?;
        terminal.rest();
        // Neither is lost if the other cannot be written.
        let reported = publisher.finish_with(findings.report(), &[(Form::Json, format!("{}\n", findings.to_json()))]);
        model_file.map_or(Ok(()), |file| save(&findings, &file)).and(reported)
    }
}

pub fn save(findings: &screen::Findings, file: &Output) -> Result<()> {
    let Some(round) = findings.last_network() else {
        note_field("note", "no network has an advantage, so none is saved");
        return Ok(());
    };
    file.write(&round.model.to_bytes())?;
    note_field("saved", format_args!("{}, for {} rounds", file.path().display(), round.rounds));
    Ok(())
}
