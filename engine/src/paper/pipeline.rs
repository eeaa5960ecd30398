//! The interpretable pipeline from end to end: masks from a network, a file or a search, then tables, then trees.

use super::published::{NETWORK_SLACK, floor, rate_checks};
use super::{Lab, PaperError};
use crate::distinguisher::{Distinguisher, Subject};
use crate::evaluation::{Agreement, Tally};
use crate::explain::Attributions;
use crate::model::Model;
use crate::modt::{Design, Mask, Modt, Workshop};
use crate::pairs::{InputWords, Setting, SettingRequest};
use crate::report::{Cell, Check, Measured, Part};
use crate::training::{Stage, Teacher};
use std::rc::Rc;

/// Pairs whose bits are attributed.
const ATTRIBUTED: u64 = 1000;
/// A network proposes so many times as many masks as are kept.
const SURPLUS: usize = 2;

/// Where masks come from, beside those that are given.
#[derive(Clone, Copy)]
pub enum Proposer<'a> {
    Nobody,
    /// Of the network with this name.
    Attributions(&'a str, &'a Attributions),
    Search,
}

#[derive(Clone)]
pub struct Pipeline {
    pub design: Design,
    pub given: Vec<Mask>,
    /// The most that are kept, where some are proposed.
    pub masks: usize,
    /// The fewest that a search finds, to choose those from.
    pub searched: usize,
    /// Of proposed masks. None is the paper's 16 and 18 from a network, and 16 in a search.
    pub weight: Option<u32>,
}

pub struct Built {
    /// Tested.
    pub modt: Modt,
    pub tally: Tally,
    pub seconds: Vec<(&'static str, f64)>,
}

impl Pipeline {
    /// At the paper's size, or at the lab's.
    pub fn new(lab: &Lab, setting: &Setting) -> Result<Self, PaperError> {
        let setting = setting.with(SettingRequest { pairs_per_key: Some(1), ..Default::default() })?;
        let full = Design::new(setting, lab.seed);
        let (table_samples, tree_samples) = (lab.size(full.table_samples), lab.size(full.tree_samples as u64) as usize);
        let (trees, masks) = if lab.quick { (40, 16) } else { (full.trees, 150) };
        Ok(Self {
            design: Design { table_samples, tree_samples, trees, ..full },
            given: Vec::new(),
            masks,
            searched: masks,
            weight: None,
        })
    }

    /// Before any work.
    pub fn check(&self) -> Result<(), PaperError> {
        self.design.check()?;
        Ok(self.design.check_proposal(self.masks, self.weight.unwrap_or(16), &self.given)?)
    }

    pub async fn build(&self, lab: &Lab<'_>, proposer: Proposer<'_>) -> Result<Built, PaperError> {
        self.check()?;
        let (mut seconds, mut last) = (Vec::new(), lab.host.seconds());
        let mut lap =
            |stage| seconds.push((stage, lab.host.seconds() - std::mem::replace(&mut last, lab.host.seconds())));
        let watch = |activity: &str, done, total| lab.host.progress(activity, done, total);
        let mut workshop = Workshop::new(self.design.clone(), &watch)?;
        let mut origins = Vec::from_iter((!self.given.is_empty()).then(|| format!("a list of {}", self.given.len())));
        let mut masks = self.given.clone();
        if let Proposer::Attributions(name, attributions) = proposer {
            let weights = self.weight.map_or(vec![16, 18], |weight| vec![weight]);
            masks.extend(
                attributions.masks(&weights, self.design.room_for(SURPLUS * self.masks, &weights, &self.given)),
            );
            origins.push(format!("the attributions of {name}"));
        }
        if !masks.is_empty() {
            workshop.add(&masks)?;
            lap("tables");
        }
        if let Proposer::Search = proposer {
            let weight = self.weight.unwrap_or(16);
            workshop.search(self.design.room_for(self.masks.max(self.searched), &[weight], &self.given), weight)?;
            origins.push("a search".into());
            lap("search");
        }
        if !matches!(proposer, Proposer::Nobody) && workshop.masks() > self.masks {
            workshop.keep(self.masks);
            lap("ranking");
        }
        let mut modt = workshop.finish(origins.join(" and "))?;
        lap("trees");
        let tally = lab.test(&modt, &self.design.setting).await?;
        modt.test = Some(tally.into());
        lap("test");
        Ok(Built { modt, tally, seconds })
    }
}

impl Built {
    /// The accuracy, which may pass the printed one, the TPR and the TNR.
    pub fn checks(&self, printed: &[&str]) -> [Check; 3] {
        let [_, tpr, tnr] = rate_checks("M-ODT", &self.tally, printed, NETWORK_SLACK);
        [Check::new("M-ODT, accuracy", Measured::accuracy(&self.tally), floor(printed.first())), tpr, tnr]
    }

    pub fn timing(&self) -> Part {
        let rows = self.seconds.iter().map(|&(stage, seconds)| [stage.into(), Cell::Number(seconds, 2)]);
        Part::table(format!("Building it, on the CPU: {}", self.modt), ["stage", "seconds"], rows)
    }
}

impl Lab<'_> {
    /// The subject's network.
    pub fn weights_of<'s>(&self, subject: &'s Subject) -> Result<&'s Rc<Model>, PaperError> {
        subject.model.as_ref().ok_or_else(|| PaperError::Misfit("a network".into()))
    }

    /// Those that a network's masks are laid over: its own, but the paper's in place of the bare ciphertexts.
    pub fn words_for_masks(&self, setting: &Setting) -> InputWords {
        let preset = |name| InputWords::new(setting.cipher(), name).ok();
        preset("paper").filter(|_| preset("raw").as_ref() == Some(setting.inputs())).unwrap_or(setting.inputs().clone())
    }

    /// The subject if it reads these words; or else a network that does, and has learnt the subject's scores.
    pub async fn reading(&self, subject: &Subject, words: &InputWords) -> Result<Subject, PaperError> {
        let teacher = self.weights_of(subject)?;
        if teacher.setting.inputs() == words {
            return Ok(subject.clone());
        }
        let inputs = Some(format!("[{}]", words.expressions()));
        let setting = subject.setting.with(SettingRequest { inputs, ..Default::default() })?;
        let name = format!("a student of {}", subject.name);
        if let Some(student) =
            self.found.borrow().iter().find(|known| (&known.name, &known.setting) == (&name, &setting))
        {
            return Ok(student.clone());
        }
        let (samples, named) = (self.size(self.size(10_000_000)), Teacher::Model(subject.name.clone()));
        let stage = Stage { setting: setting.request(), samples, teacher: named, ..Stage::default() };
        let teacher = Model { setting: subject.setting.clone(), ..(**teacher).clone() };
        let student = self.network(&name, &self.train_with(stage, None, Some(teacher)).await?.0)?;
        self.found.borrow_mut().push(student.clone());
        Ok(student)
    }

    pub fn attributions(&self, subject: &Subject) -> Result<Attributions, PaperError> {
        let (probe, pairs) = (self.probe(subject)?, self.size(ATTRIBUTED) as usize);
        let watch = |activity: &str, done, total| self.host.progress(activity, done, total);
        Ok(Attributions::of(&probe, &subject.setting, pairs, self.seed, &watch))
    }

    pub fn probe(&self, subject: &Subject) -> Result<crate::network::cpu::Probe, PaperError> {
        Ok(self.device.host().probe(&self.weights_of(subject)?.network))
    }

    /// On a million fresh pairs.
    pub async fn agreement(&self, one: &dyn Distinguisher, other: &Subject) -> Result<Agreement, PaperError> {
        let (stream, samples) = (self.stream(&other.setting), self.size(1_000_000));
        let watch = |tally: &Tally| self.host.progress("comparing", tally.samples(), samples);
        Ok(Agreement::of([one, &*other.distinguisher], &stream, samples, watch).await?)
    }
}
