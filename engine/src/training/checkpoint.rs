//! A run between two steps, and its file.

use super::{Course, Plan, TrainingError};
use crate::model::container::Format;
use crate::model::{FileError, Model, Parent};
use crate::network::{Network, State};
use crate::pairs::{Data, Stream};
use serde::{Deserialize, Serialize};

/// The limit leaves room for four copies of the largest network, and for the models that a recipe names.
const FORMAT: Format = Format { name: "ndlab checkpoint", version: 1, max_bytes: 1_000_000_000 };

/// The weights with the lowest validation loss so far.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Best {
    pub loss: f64,
    pub values: Vec<f32>,
}

/// It holds all the models that its run needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub(super) course: Course,
    /// Counted from 0.
    pub(super) stage: usize,
    pub(super) plan: Plan,
    /// What the stage before gave.
    pub(super) previous: Option<Model>,
    pub(super) done: u64,
    pub(super) state: State,
    pub(super) best: Option<Best>,
    /// That its stages name. It is not stored.
    pub(super) data: Option<Data>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    plans: Vec<Plan>,
    climbs: bool,
    start: Option<Parent>,
    teachers: Vec<String>,
    stage: usize,
    done: u64,
    best_loss: Option<f64>,
}

impl Checkpoint {
    /// No checkpoint is longer, so a reader can stop here.
    pub const MAX_BYTES: usize = FORMAT.max_bytes;

    /// Before the first step.
    pub fn start(course: Course) -> Result<Self, TrainingError> {
        let plan = course.plan(0).expect("a course has a stage");
        let state = match &course.start {
            Some((_, start)) => plan.state_from(start),
            None => State::from(&Network::untrained(plan.architecture().clone(), plan.stage().seed)?),
        };
        Ok(Self { course, stage: 0, plan, previous: None, done: 0, state, best: None, data: None })
    }

    /// For a course on pairs from files.
    pub fn with_data(self, data: Option<Data>) -> Self {
        Self { data, ..self }
    }

    /// This stage's samples: the stream itself, or the data that takes its place.
    pub(super) fn samples(&self, stream: Stream) -> Result<Stream, TrainingError> {
        match (&self.plan.stage().data_sha256, &self.data) {
            (None, _) => Ok(stream),
            (Some(hash), Some(data)) if hash == data.sha256() => Ok(stream.given(data)),
            (Some(_), _) => Err(TrainingError::OtherData),
        }
    }

    pub fn course(&self) -> &Course {
        &self.course
    }

    /// Counted from 0.
    pub fn stage(&self) -> usize {
        self.stage
    }

    /// Of that stage.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Steps taken in that stage.
    pub fn done(&self) -> u64 {
        self.done
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let Self {
            course: Course { plans, climbs, start, teachers }, stage, plan, previous, done, state, best, ..
        } = self;
        let header = Header {
            plans: plans.clone(),
            climbs: *climbs,
            start: start.as_ref().map(|(parent, _)| parent.clone()),
            teachers: teachers.iter().map(|(hash, _)| hash.clone()).collect(),
            stage: *stage,
            done: *done,
            best_loss: best.as_ref().map(|best| best.loss),
        };
        let layout = &plan.architecture().layout();
        let mut buffers =
            vec![("", layout, &state.values[..]), ("first.", layout, &state.first), ("second.", layout, &state.second)];
        buffers.extend(best.as_ref().map(|best| ("best.", layout, &best.values[..])));
        let own = [("start", start.as_ref().map(|(_, start)| start)), ("previous", previous.as_ref())];
        let models = own.into_iter().chain(teachers.iter().map(|(hash, model)| (hash.as_str(), Some(model))));
        let files: Vec<_> = models.filter_map(|(name, model)| Some((name, model?.to_bytes()))).collect();
        FORMAT.write(&header, &buffers, &files)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, TrainingError> {
        let (Header { plans, climbs, start, teachers, stage, done, best_loss }, tensors) = FORMAT.read(bytes)?;
        let model = |name: &str| Ok::<_, TrainingError>(Model::from_bytes(tensors.file(name)?)?);
        let start = start.map(|parent| model("start").map(|start| (parent, start))).transpose()?;
        let teachers =
            teachers.into_iter().map(|hash| model(&hash).map(|model| (hash, model))).collect::<Result<_, _>>()?;
        let course = Course { plans, climbs, start, teachers }.validated()?;
        let plan = course.plan(stage.min(u32::MAX as usize / 2)).filter(|plan| done <= plan.steps());
        let plan = plan.ok_or_else(|| FileError::Header(format!("its recipe has no step {done} in stage {stage}")))?;
        let layout = plan.architecture().layout();
        let buffer = |prefix| tensors.buffer(prefix, &layout);
        let state = State { values: buffer("")?, first: buffer("first.")?, second: buffer("second.")? };
        let best = best_loss.map(|loss| buffer("best.").map(|values| Best { loss, values })).transpose()?;
        let previous = (stage > 0).then(|| model("previous")).transpose()?;
        Ok(Self { course, stage, plan, previous, done, state, best, data: None })
    }
}
