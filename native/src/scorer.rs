//! What `eval` and `classify` score pairs with: a network or an exact table.

use crate::files;
use crate::flags::{DeviceFlag, PairFlags, count};
use crate::tables::{self, MemoryFlag};
use crate::terminal::note_field;
use anyhow::{Result, bail};
use engine::device::Device;
use engine::distinguisher::{Distinguisher, KeyAverage, Keys};
use engine::pairs::{Setting, SettingRequest};
use engine::table::{Lookup, Table};
use std::path::PathBuf;
use std::rc::Rc;

#[derive(clap::Args)]
pub struct ScorerFlags {
    /// A model file, a built-in model, `table` or `averaged-table`
    model: PathBuf,
    /// Use a network for one round more: undo that round with so many keys, and average its odds
    #[arg(long, value_name = "N", value_parser = count)]
    average_keys: Option<u64>,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    memory: MemoryFlag,
}

pub struct Scorer {
    pub distinguisher: Box<dyn Distinguisher>,
    /// Of the pairs.
    pub setting: Setting,
    /// What the model was made for.
    pub own_setting: Setting,
    pub device: Device,
}

impl ScorerFlags {
    /// Says what it opens.
    pub fn open(&self, pairs: &PairFlags) -> Result<Scorer> {
        match self.model.to_str().and_then(Lookup::named).filter(|_| !files::is_file(&self.model)) {
            Some(lookup) => self.table(lookup, pairs.request()?),
            None => self.network(pairs.request()?),
        }
    }

    fn table(&self, lookup: Lookup, request: SettingRequest) -> Result<Scorer> {
        if self.average_keys.is_some() {
            bail!("--average-keys is for networks; averaged-table is the table's average over all keys");
        }
        let setting = Setting::new(&request)?;
        note_field("model", format_args!("{} (exact)", lookup.name()));
        note_field("setting", setting.without_inputs());
        let mut table = Table::new(&setting, &Device::open(self.device.device)?, self.memory.bytes())?;
        let (device, rounds) = (table.device(), lookup.rounds(&setting));
        note_field("device", &device);
        while table.rounds() < rounds {
            tables::advance(&mut table, rounds)?;
        }
        let distinguisher = Rc::new(table).distinguisher(setting.rounds())?;
        Ok(Scorer { distinguisher, own_setting: setting.clone(), setting, device })
    }

    fn network(&self, request: SettingRequest) -> Result<Scorer> {
        let model = files::model(&self.model)?;
        let rounds = Some(model.setting.rounds() + usize::from(self.average_keys.is_some()));
        let expected = SettingRequest { rounds, ..model.setting.request() };
        let setting = Setting::new(&request.or(expected.clone()))?;
        let [own, given] = [&model.setting, &setting].map(|setting| setting.inputs().bits());
        if own != given {
            bail!("the model reads words of {own} bits, but {} has words of {given}", setting.cipher());
        }
        note_field("setting", &setting);
        if setting.request() != expected {
            note_field("note", format_args!("the model was made for another setting: {}", model.setting));
        }
        let device = self.device.open(model.network.architecture(), None)?;
        let mut distinguisher = device.distinguisher(&model.network, setting.inputs())?;
        if let Some(keys) = self.average_keys {
            let average = KeyAverage::new(distinguisher, setting.cipher(), setting.rounds(), Keys::UpTo(keys))?;
            note_field("average", format_args!("over {} keys of round {}", average.keys(), setting.rounds()));
            distinguisher = Box::new(average);
        }
        Ok(Scorer { distinguisher, setting, own_setting: model.setting, device })
    }
}
