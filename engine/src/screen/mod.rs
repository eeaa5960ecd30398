//! Screening a cipher in a given time: a search for a difference, training round after round, and fresh tests of
//! networks, tables and single bits, with controls.

mod ascent;
mod findings;
#[cfg(test)]
mod tests;

pub use findings::{Control, Findings, Round};

use crate::cipher::{Cipher, CipherError, NotationError, quoted};
use crate::device::{Device, DeviceError};
use crate::distinguisher::Distinguisher;
use crate::evaluation::{Evaluation, Tally, evaluate};
use crate::host::Host;
use crate::model::Model;
use crate::network::Family;
use crate::pairs::{Purpose, Setting, SettingError, SettingRequest, Stream, scramble};
use crate::search::{Difference, Profile, Search, SearchError};
use crate::table::{ApproximateTable, Approximation, Lookup, TableError};
use crate::training::TrainingError;
use ascent::Ascent;
use std::ops::ControlFlow;
use std::rc::Rc;

/// Of the whole time: for the search, for the control's training, and for the tests at the end.
const SEARCH: f64 = 0.06;
const CONTROL: f64 = 0.015;
const TESTS: f64 = 0.1;
/// Training starts at the last round with this bias score, which a network learns at once.
const EASY_SCORE: f64 = 0.1;
/// Steps from there to the last biased round.
const STRIDES: usize = 4;
/// Real pairs for the biases and for each table, for each second of the whole time.
const PAIRS_A_SECOND: f64 = 8000.0;
const PAIRS: [usize; 2] = [1 << 14, 1 << 23];
/// A table has at least so many pairs for each cell.
const PAIRS_A_CELL: usize = 256;
const MAX_TEST: u64 = 1_000_000_000;

#[derive(Debug, thiserror::Error)]
pub enum ScreenError {
    #[error(transparent)]
    Cipher(#[from] CipherError),
    #[error(transparent)]
    Notation(#[from] NotationError),
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Search(#[from] SearchError),
    #[error(transparent)]
    Training(#[from] TrainingError),
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// Of a time such as `90s`, `10m` or `1.5 h`.
pub fn seconds(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = text.trim()[number.len()..].to_lowercase();
    let units = [("seconds", 1.0), ("minutes", 60.0), ("hours", 3600.0)];
    let unit = units.into_iter().find(|(name, _)| !unit.is_empty() && name.starts_with(&unit));
    let seconds = number.trim().parse::<f64>().ok().zip(unit).map(|(number, (_, unit))| number * unit);
    let seconds = seconds.filter(|seconds| (1.0..=168.0 * 3600.0).contains(seconds));
    seconds.ok_or_else(|| format!("{} is no time from 1s to 168h; write it as 90s, 10m or 2h", quoted(text)))
}

pub struct Screen<'a> {
    pub host: &'a dyn Host,
    pub device: Device,
    pub cipher: Cipher,
    /// In place of a search.
    pub difference: Option<Difference>,
    /// Whether the search may give the keys a difference.
    pub related_keys: bool,
    pub family: Family,
    /// In place of the network's usual input words.
    pub inputs: Option<String>,
    pub seconds: f64,
    pub seed: u64,
}

impl<'a> Screen<'a> {
    /// With a search under one key.
    pub fn new(host: &'a dyn Host, device: Device, cipher: Cipher, seconds: f64) -> Self {
        let (difference, inputs, family) = Default::default();
        Self { host, device, cipher, difference, related_keys: false, family, inputs, seconds, seed: 0 }
    }

    /// Where the host stops it, it tests what it has.
    pub async fn run(&self) -> Result<Findings, ScreenError> {
        // What is wrong with the choices shows before the search.
        self.setting(&Difference::read(Some("bit 0"), None, self.cipher.notation())?)?;
        let (start, pairs) =
            (self.host.seconds(), ((PAIRS_A_SECOND * self.seconds) as usize).clamp(PAIRS[0], PAIRS[1]));
        let related_keys =
            self.difference.as_ref().map_or(self.related_keys, |it| it.texts(self.cipher.notation()).1.is_some());
        let search = Search {
            related_keys,
            seed: self.seed,
            seconds: SEARCH * self.seconds,
            ..Search::new(self.host, &self.cipher)
        };
        let difference = self.difference.clone().map_or_else(|| search.choose(), Ok)?;
        let setting = self.setting(&difference)?;
        self.host.note("chosen", &difference.show(setting.notation()));
        let profiles = search.profiles(&[difference], 1, pairs)?;
        let (profile, reach) = (&profiles.each[0], profiles.each[0].reach(profiles.detectable));

        let first = profile.scores().take_while(|&score| score >= EASY_SCORE).count().max(1);
        let mut ascent = Ascent::new(self, setting.clone(), self.family);
        let stride = reach.saturating_sub(first).div_ceil(STRIDES).max(1);
        ascent.run(first, stride, start + (1.0 - CONTROL - TESTS) * self.seconds).await?;

        let (mut rounds, count) = (Vec::new(), ascent.models.len());
        for (place, model) in ascent.models.values().enumerate() {
            // The last two decide the verdict.
            let share = if place + 2 >= count { 0.25 } else { 0.1 / count as f64 };
            let network = self.test_network(model, &model.setting, share).await?;
            let table = self.test_table(&model.setting, profile, pairs).await?;
            rounds.push(Round {
                rounds: model.setting.rounds(),
                network,
                table,
                model: Model { test: Some(network), ..model.clone() },
            });
        }
        let controls = self.controls(&mut ascent, &setting).await?;
        Ok(Findings {
            setting,
            was_searched: self.difference.is_none(),
            profiles,
            rounds,
            controls,
            stages: ascent.stages,
            device: self.device.to_string(),
            seconds: self.host.seconds() - start,
            was_stopped: self.host.is_stopped(),
        })
    }

    fn setting(&self, difference: &Difference) -> Result<Setting, SettingError> {
        let (difference, key_difference) = difference.texts(self.cipher.notation());
        Setting::new(&SettingRequest {
            cipher: Some(self.cipher.reference().into()),
            difference: Some(difference),
            key_difference,
            inputs: self.inputs.clone().or(self.family.usual_inputs()),
            ..SettingRequest::default()
        })
    }

    /// On the full cipher, where there should be nothing to find.
    async fn controls(&self, ascent: &mut Ascent<'_>, setting: &Setting) -> Result<Vec<Control>, ScreenError> {
        let (full, mut controls) = (self.cipher.rounds(), Vec::new());
        let Some(top) = ascent.top().filter(|&top| top < full) else { return Ok(controls) };
        let whole = setting.with(SettingRequest { rounds: Some(full), ..SettingRequest::default() })?;
        let name = format!("the network for {top} rounds, on pairs of all {full}");
        controls.push(Control { name, result: self.test_network(&ascent.models[&top], &whole, 0.1).await? });
        if let Some(model) = ascent.train(full, Some(top), CONTROL * self.seconds).await? {
            let name = format!("the same after training on all {full} rounds");
            controls.push(Control { name, result: self.test_network(&model, &whole, 0.1).await? });
        }
        Ok(controls)
    }

    /// For this share of the tests' time.
    async fn test_network(&self, model: &Model, setting: &Setting, share: f64) -> Result<Evaluation, DeviceError> {
        let distinguisher = self.device.distinguisher(&model.network, model.setting.inputs())?;
        self.test(&*distinguisher, setting, MAX_TEST, share * TESTS * self.seconds).await
    }

    /// A count of real pairs by the most biased bits of their difference. None beyond the rounds that were profiled.
    async fn test_table(
        &self,
        setting: &Setting,
        profile: &Profile,
        pairs: usize,
    ) -> Result<Option<Evaluation>, ScreenError> {
        let setting = setting.with(SettingRequest { inputs: Some("xor".into()), ..SettingRequest::default() })?;
        let Some(biases) = profile.biases.get(setting.rounds() - 1) else { return Ok(None) };
        let (notation, mut places) = (setting.notation(), Vec::from_iter(0..biases.len()));
        places.sort_by(|&a, &b| biases[b].abs().total_cmp(&biases[a].abs()));
        let mut mask = vec![0; notation.block_words];
        for place in places.into_iter().take((pairs / PAIRS_A_CELL).ilog2() as usize) {
            mask[place / notation.bits] |= 1 << (notation.bits - 1 - place % notation.bits);
        }
        let design = Approximation {
            setting: setting.clone(),
            mask,
            lookup: Lookup::Plain,
            pairs: pairs as u64,
            seed: self.seed,
        };
        let table = Rc::new(ApproximateTable::count(design, u64::MAX)?).distinguisher(&self.device)?;
        Ok(Some(self.test(&*table, &setting, pairs as u64, self.seconds).await?))
    }

    /// On samples that decided nothing before. The clock alone ends it early, and never what it has seen.
    async fn test(
        &self,
        subject: &dyn Distinguisher,
        setting: &Setting,
        most: u64,
        seconds: f64,
    ) -> Result<Evaluation, DeviceError> {
        let (stream, start) = (Stream::new(setting, scramble(self.seed, 0), Purpose::Test), self.host.seconds());
        let watch = |tally: &Tally| {
            let share = ((self.host.seconds() - start) / seconds).max(tally.samples() as f64 / most as f64).min(1.0);
            self.host.progress("testing", (share * 1000.0) as u64, 1000);
            let is_enough = self.host.is_stopped() && self.host.seconds() > start + 1.0;
            if share == 1.0 || is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        Ok(evaluate(subject, &stream, most, watch).await?.into())
    }
}
