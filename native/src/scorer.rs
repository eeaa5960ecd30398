//! What commands score pairs with: a network, an exact table, an approximate one or an M-ODT model.

use crate::files::{self, Found};
use crate::flags::{DeviceFlag, count};
use crate::tables::{self, MemoryFlag};
use crate::terminal::note_field;
use anyhow::{Result, bail};
use engine::device::{Choice, Device};
use engine::distinguisher::{Distinguisher, KeyAverage, Keys, Subject, finite};
use engine::model::Stored;
use engine::pairs::{Pairs, Setting, SettingRequest};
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
        Opener { device: &self.device, memory: &self.memory, average_keys: self.average_keys, prefers_cpu: false }
    }
}

pub struct Opener<'a> {
    pub device: &'a DeviceFlag,
    pub memory: &'a MemoryFlag,
    pub average_keys: Option<u64>,
    /// Whether the CPU would be done with a network's work before a GPU has compiled its kernels.
    pub prefers_cpu: bool,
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
        let scorer = self.for_given_pairs(model, changes)?;
        scorer.subject.setting.cipher().check_known()?;
        Ok(scorer)
    }

    /// The same where no pair is drawn, so that the cipher need not be known.
    pub fn for_given_pairs(&self, model: &Path, changes: SettingRequest) -> Result<Scorer> {
        let Some(lookup) = model.to_str().and_then(Lookup::named).filter(|_| !files::is_file(model)) else {
            return self.stored(model, &Found::model(model)?.stored(self.memory)?, changes);
        };
        self.refuse_averaging()?;
        let setting = Setting::new(&changes)?;
        let (distinguisher, device) = self.exact(lookup, &setting)?;
        let subject = Subject { name: lookup.name().into(), setting, distinguisher: distinguisher.into(), model: None };
        Ok(Scorer { own_setting: subject.setting.clone(), subject, device })
    }

    /// For the pairs of another model.
    pub fn beside(&self, model: &Path, setting: &Setting) -> Result<Subject> {
        Ok(self.open(model, SettingRequest { inputs: None, pairs_per_key: None, ..setting.request() })?.subject)
    }

    pub fn stored(&self, name: &Path, stored: &Stored, changes: SettingRequest) -> Result<Scorer> {
        files::note_model(name);
        let network = if let Stored::Network(model) = stored { Some(model.network.architecture()) } else { None };
        if network.is_none_or(|network| network.shape.pairs > 1) {
            self.refuse_averaging()?;
        }
        let own = stored.setting();
        let rounds = Some(own.rounds() + usize::from(self.average_keys.is_some()));
        let setting = changed(own, own.with(SettingRequest { rounds, ..SettingRequest::default() })?, changes)?;
        let device = match network {
            Some(_) if self.prefers_cpu && self.average_keys.is_none() && self.device.device == Choice::Auto => {
                Device::cpu()
            }
            Some(network) => Device::open(self.device.device)?.fitted(network, None),
            None => Device::cpu(),
        };
        note_field("device", &device);
        // Reports get shared, so the folder is left out.
        let mut subject =
            Subject { setting, ..stored.subject(&name.file_name().unwrap_or_default().to_string_lossy(), &device)? };
        if let Some(keys) = self.average_keys {
            let Subject { setting, distinguisher, .. } = &subject;
            setting.check_one_key()?;
            let average = KeyAverage::new(distinguisher.clone(), setting.cipher(), setting.rounds(), Keys::UpTo(keys))?;
            note_field("average", format_args!("over {} keys of round {}", average.keys(), setting.rounds()));
            subject = Subject { distinguisher: Rc::new(average), model: None, ..subject };
        }
        Ok(Scorer { subject, own_setting: own.clone(), device })
    }

    fn refuse_averaging(&self) -> Result<()> {
        if self.average_keys.is_some() {
            bail!("--average-keys is for networks on one pair; tables have their own average");
        }
        Ok(())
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
}

/// Of pairs that lie one after another.
pub fn logits(Subject { distinguisher, setting, .. }: &Subject, rows: &[u32]) -> Result<Vec<f32>> {
    let pairs = Pairs::from_rows(rows, 2 * setting.notation().block_words);
    Ok(finite(pollster::block_on(distinguisher.logits(&pairs))?)?)
}

/// Says which setting the pairs have, and whether that is not the one that is `expected` of a model made for `own`.
fn changed(own: &Setting, expected: Setting, changes: SettingRequest) -> Result<Setting> {
    let setting = expected.with(changes)?;
    own.check_same_blocks(&setting)?;
    note_field("setting", &setting);
    if setting != expected {
        note_field("note", format_args!("the model was made for another setting: {own}"));
    }
    Ok(setting)
}
