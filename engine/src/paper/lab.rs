//! What every experiment has to hand: a device, sizes, and the models and settings to work on.

use super::PaperError;
use crate::device::Device;
use crate::distinguisher::{Distinguisher, Subject};
use crate::evaluation::{Tally, evaluate};
use crate::host::Host;
use crate::model::{BuiltIn, Model, sha256};
use crate::pairs::{Purpose, Setting, SettingRequest, Stream};
use crate::training::{Course, Stage};
use std::cell::RefCell;
use std::ops::ControlFlow;

/// A quick run's exact tables stay small.
const QUICK_MEMORY: u64 = 1 << 28;

pub struct Lab<'a> {
    pub host: &'a dyn Host,
    pub device: Device,
    /// That a table may take.
    pub memory: u64,
    pub seed: u64,
    /// With small sizes, and no full table.
    pub quick: bool,
    /// In place of the paper's networks and their settings.
    pub subject: Option<Subject>,
    /// In place of the paper's cipher, rounds or difference.
    pub setting: SettingRequest,
    /// In place of the paper's mask for the approximate table.
    pub mask: Option<String>,
    /// Networks that one experiment found or trained, for the next.
    pub found: RefCell<Vec<Subject>>,
}

impl<'a> Lab<'a> {
    /// For the paper's own experiments, at full size.
    pub fn new(host: &'a dyn Host, device: Device, memory: u64) -> Self {
        Self {
            host,
            device,
            memory,
            seed: 0,
            quick: false,
            subject: None,
            setting: SettingRequest::default(),
            mask: None,
            found: RefCell::default(),
        }
    }

    /// A tenth of it, in a quick run.
    pub(super) fn size(&self, full: u64) -> u64 {
        if self.quick { full / 10 } else { full }
    }

    /// That an exact table may take.
    pub(super) fn table_memory(&self) -> u64 {
        if self.quick { self.memory.min(QUICK_MEMORY) } else { self.memory }
    }

    /// The subject's, or else one for each of these rounds unless others were asked for.
    pub(super) fn settings(&self, rounds: &[usize]) -> Result<Vec<Setting>, PaperError> {
        let setting = |&rounds: &usize| Setting::new(&SettingRequest { rounds: Some(rounds), ..self.setting.clone() });
        let settings = match (&self.subject, self.setting.rounds) {
            (Some(subject), _) => vec![subject.setting.clone()],
            (None, Some(rounds)) => vec![setting(&rounds)?],
            (None, None) => rounds.iter().map(setting).collect::<Result<_, _>>()?,
        };
        settings[0].whole_difference()?;
        if settings[0].random_class() != Default::default() {
            return Err(PaperError::Misfit("real pairs against random ones, not masked ones".into()));
        }
        Ok(settings)
    }

    pub(super) fn setting(&self, rounds: usize) -> Result<Setting, PaperError> {
        Ok(self.settings(&[rounds])?.remove(0))
    }

    /// The one that was given; or a built-in network for the setting, Gohr's shape first; or one that is trained now.
    pub(super) async fn subject(&self, setting: &Setting) -> Result<Subject, PaperError> {
        if let Some(subject) = &self.subject {
            return Ok(subject.clone());
        }
        if let Some(subject) = self.found.borrow().iter().find(|subject| subject.setting.has_pairs_of(setting)) {
            return Ok(subject.clone());
        }
        let subject = self.find_or_train(setting).await?;
        self.found.borrow_mut().push(subject.clone());
        Ok(subject)
    }

    /// The first built-in network for these pairs that is `wanted`.
    fn find(&self, setting: &Setting, wanted: impl Fn(&Model) -> bool) -> Option<(&'static str, Model)> {
        let mut models = BuiltIn::near(setting).filter_map(|name| Some((name.name(), self.host.built_in(name)?)));
        models.find(|(_, model)| model.setting.has_pairs_of(setting) && wanted(model))
    }

    async fn find_or_train(&self, setting: &Setting) -> Result<Subject, PaperError> {
        let gohrs = self.find(setting, |model| model.setting.inputs().to_string() == "raw");
        match gohrs.or_else(|| self.find(setting, |_| true)) {
            Some((name, model)) => self.network(name, &model),
            None => {
                let stage = Stage { setting: setting.request(), samples: self.size(10_000_000), ..Stage::default() };
                self.network("a new network", &self.train(stage, None).await?.0)
            }
        }
    }

    pub(super) fn network(&self, name: &str, model: &Model) -> Result<Subject, PaperError> {
        Ok(Subject::network(name, model.clone().into(), &self.device)?)
    }

    /// From a model's weights or from random ones. Gives the model with the tally of its test.
    pub(super) async fn train(&self, stage: Stage, start: Option<Model>) -> Result<(Model, Tally), PaperError> {
        self.train_with(stage, start, None).await
    }

    /// The same, with the model that the stage names for its teacher.
    pub(super) async fn train_with(
        &self,
        stage: Stage,
        start: Option<Model>,
        teacher: Option<Model>,
    ) -> Result<(Model, Tally), PaperError> {
        let teacher = teacher.map(|model| (sha256(&model.to_bytes()), model));
        let (test, teacher_sha256) =
            (self.size(1_000_000) / stage.shape.pairs as u64, teacher.as_ref().map(|it| it.0.clone()));
        let stage = Stage { seed: self.seed, test, teacher_sha256, ..stage };
        let course =
            Course::new(vec![stage], false, start.map(|start| (Default::default(), start)), Vec::from_iter(teacher))?;
        Ok(course.run(&self.device, self.memory, self.host).await?)
    }

    pub(super) fn stream(&self, setting: &Setting) -> Stream {
        Stream::new(setting, self.seed, Purpose::Test)
    }

    /// On a million fresh pairs.
    pub(super) async fn test(&self, distinguisher: &dyn Distinguisher, setting: &Setting) -> Result<Tally, PaperError> {
        let samples = self.size(1_000_000);
        let watch = |tally: &Tally| {
            self.host.progress("testing", tally.samples(), samples);
            ControlFlow::Continue(())
        };
        Ok(evaluate(distinguisher, &self.stream(setting), samples, watch).await?)
    }
}
