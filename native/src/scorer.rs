//! What commands score pairs with: a network, an exact table or an approximate one.

use crate::files::{self, Stored};
use crate::flags::{DeviceFlag, count};
use crate::tables::{self, MemoryFlag};
use crate::terminal::note_field;
use anyhow::{Result, bail};
use engine::device::Device;
use engine::distinguisher::{Distinguisher, KeyAverage, Keys};
use engine::model::Model;
use engine::pairs::{Setting, SettingRequest};
use engine::paper::Subject;
use engine::table::{Lookup, Table};
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(clap::Args)]
pub struct ScorerFlags {
    /// A model file, a built-in model, `table` or `averaged-table`
    pub model: PathBuf,
    /// Use a network for one round more: undo that round with so many keys, and average its odds
    #[arg(long, value_name = "N", value_parser = count)]
    average_keys: Option<u64>,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    memory: MemoryFlag,
}

impl ScorerFlags {
    pub fn opener(&self) -> Opener<'_> {
        Opener { device: &self.device, memory: &self.memory, average_keys: self.average_keys }
    }
}

pub struct Opener<'a> {
    pub device: &'a DeviceFlag,
    pub memory: &'a MemoryFlag,
    pub average_keys: Option<u64>,
}

pub struct Scorer {
    /// Its setting is that of the pairs.
    pub subject: Subject,
    /// What the model was made for.
    pub own_setting: Setting,
    pub device: Device,
}

impl Opener<'_> {
    /// For the model's own setting with these changes. It says what it opens.
    pub fn open(&self, model: &Path, changes: SettingRequest) -> Result<Scorer> {
        // Reports get shared, so the folder is left out.
        let name = model.file_name().unwrap_or_default().to_string_lossy().into();
        let subject = |distinguisher: Box<dyn Distinguisher>, setting| Subject {
            name,
            setting,
            distinguisher: distinguisher.into(),
            multiplications: None,
        };
        let as_it_is = || {
            if self.average_keys.is_some() {
                bail!("--average-keys is for networks; tables have their own average")
            } else {
                Ok(())
            }
        };
        if let Some(lookup) = model.to_str().and_then(Lookup::named).filter(|_| !files::is_file(model)) {
            let setting = as_it_is().and_then(|()| Ok(Setting::new(&changes)?))?;
            let (distinguisher, device) = self.exact(lookup, &setting)?;
            return Ok(Scorer { subject: subject(distinguisher, setting.clone()), own_setting: setting, device });
        }
        let (stored, _) = Stored::new(model, self.memory.bytes())?;
        files::note_model(model);
        let (own_setting, setting, distinguisher, device, multiplications) = match stored {
            Stored::Network(Model { setting: own, network, .. }) => {
                let rounds = Some(own.rounds() + usize::from(self.average_keys.is_some()));
                let setting =
                    changed(&own, own.with(SettingRequest { rounds, ..SettingRequest::default() })?, changes)?;
                let device = self.device.open(network.architecture(), None)?;
                let distinguisher = self.averaged(device.distinguisher(&network, setting.inputs())?, &setting)?;
                (own, setting, distinguisher, device, Some(network.architecture().layout().multiplications()))
            }
            Stored::Approximate(table) => {
                let (own, device) = (table.design().setting.clone(), Device::cpu());
                let setting = as_it_is().and_then(|()| changed(&own, own.clone(), changes))?;
                note_field("device", &device);
                (own, setting, Rc::new(table).distinguisher(&device)?, device, None)
            }
        };
        Ok(Scorer { subject: Subject { multiplications, ..subject(distinguisher, setting) }, own_setting, device })
    }

    fn exact(&self, lookup: Lookup, setting: &Setting) -> Result<(Box<dyn Distinguisher>, Device)> {
        note_field("model", format_args!("{} (exact)", lookup.name()));
        note_field("setting", setting.without_inputs());
        let mut table = Table::new(setting, &Device::open(self.device.device)?, self.memory.bytes())?;
        let (device, rounds) = (table.device(), lookup.rounds(setting));
        note_field("device", &device);
        while table.rounds() < rounds {
            tables::advance(&mut table, rounds)?;
        }
        Ok((Rc::new(table).distinguisher(setting.rounds())?, device))
    }

    fn averaged(&self, network: Box<dyn Distinguisher>, setting: &Setting) -> Result<Box<dyn Distinguisher>> {
        let Some(keys) = self.average_keys else { return Ok(network) };
        let average = KeyAverage::new(network, setting.cipher(), setting.rounds(), Keys::UpTo(keys))?;
        note_field("average", format_args!("over {} keys of round {}", average.keys(), setting.rounds()));
        Ok(Box::new(average))
    }
}

/// Says which setting the pairs have, and whether that is not the one that is `expected` of a model made for `own`.
fn changed(own: &Setting, expected: Setting, changes: SettingRequest) -> Result<Setting> {
    let setting = expected.with(changes)?;
    let [reads, given] = [own, &setting].map(|setting| (setting.notation().block_words, setting.notation().bits));
    if reads != given {
        bail!(
            "the model reads {} words of {} bits, but {} has {} of {}",
            reads.0,
            reads.1,
            setting.cipher(),
            given.0,
            given.1
        );
    }
    note_field("setting", &setting);
    if setting != expected {
        note_field("note", format_args!("the model was made for another setting: {own}"));
    }
    Ok(setting)
}
