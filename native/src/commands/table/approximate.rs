//! `table --mask`: counts an approximate table, tests it and saves it.

use crate::describe;
use crate::flags::count;
use crate::output::Output;
use crate::progress;
use crate::terminal::{note_field, print_result};
use anyhow::Result;
use engine::device::Device;
use engine::pairs::{Purpose, Setting, SettingRequest, Stream};
use engine::table::{ApproximateTable, Approximation, Lookup};
use serde_json::json;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

#[derive(clap::Args)]
#[command(next_help_heading = "Approximate table")]
pub struct ApproximateFlags {
    /// Count real pairs by these bits of their difference, such as 0xff8f/ff8f, in place of the exact table
    #[arg(long, conflicts_with_all = ["top", "probability"])]
    pub mask: Option<String>,
    /// Save it as a model for `eval` and `classify`
    #[arg(short, long, value_name = "MODEL", requires = "mask")]
    output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "mask")]
    force: bool,
    /// Look pairs up as they are. Without this it is the average key rank distinguisher
    #[arg(long, requires = "mask")]
    plain: bool,
    /// Real pairs to count
    #[arg(long, value_name = "N", value_parser = count, default_value = "1e7", requires = "mask")]
    samples: u64,
    /// Fresh pairs on which it is measured
    #[arg(long, value_name = "N", value_parser = count, default_value = "1e6", requires = "mask")]
    test: u64,
    /// Decides the pairs
    #[arg(long, value_name = "N", default_value_t = 0, requires = "mask")]
    seed: u64,
}

impl ApproximateFlags {
    pub fn run(&self, mask: &str, setting: &Setting, memory: u64, json: bool) -> Result<()> {
        let output = self.output.as_ref().map(|path| Output::new(path, self.force)).transpose()?;
        let inputs = Some(Approximation::default_inputs(setting).into());
        let setting = setting.with(SettingRequest { inputs, ..SettingRequest::default() })?;
        let (mask, lookup) =
            (setting.notation().read_block(mask)?, if self.plain { Lookup::Plain } else { Lookup::Averaged });
        let design = Approximation { setting: setting.clone(), mask, lookup, pairs: self.samples, seed: self.seed };
        note_field("setting", &setting);
        note_field("table", describe::table(&design));

        let start = Instant::now();
        let mut table = Rc::new(ApproximateTable::count(design, memory)?);
        let (seconds, device) = (start.elapsed().as_secs_f64(), Device::cpu());
        note_field("counted", format_args!("in {seconds:.2} s on {device}"));
        let result = progress::test(
            table.distinguisher(&device)?.as_ref(),
            &Stream::new(&setting, self.seed, Purpose::Test),
            self.test,
        )?;
        if let Some(output) = &output {
            Rc::get_mut(&mut table).expect("its distinguisher is gone").test = Some(result);
            output.write(&table.to_bytes())?;
            note_field("saved", output.path().display());
        }
        let model = output.as_ref().map(|output| output.path().to_string_lossy());
        print_result(
            &result,
            json,
            json!({ "model": model, "setting": setting, "device": device.to_string(), "seconds": seconds }),
        )
    }
}
