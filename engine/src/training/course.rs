//! A whole recipe, validated, with the models that it names.

use super::{Plan, Stage, Teacher, TrainingError};
use crate::model::{Model, Origin, Parent, Record};
use crate::pairs::{RandomClass, Setting, SettingRequest};

#[derive(Clone, Debug, PartialEq)]
pub struct Course {
    pub(super) plans: Vec<Plan>,
    pub(super) climbs: bool,
    pub(super) start: Option<(Parent, Model)>,
    /// With the hashes by which stages name them.
    pub(super) teachers: Vec<(String, Model)>,
}

impl Course {
    /// `start` gives the first weights. `teachers` are the models that the stages name by their hashes.
    pub fn new(
        stages: Vec<Stage>,
        climbs: bool,
        start: Option<(Parent, Model)>,
        teachers: Vec<(String, Model)>,
    ) -> Result<Self, TrainingError> {
        let count = stages.len();
        let plans =
            stages.into_iter().enumerate().map(|(index, stage)| Plan::new(stage).map_err(in_stage(index, count)));
        Self { plans: plans.collect::<Result<_, _>>()?, climbs, start, teachers }.validated()
    }

    pub(super) fn validated(self) -> Result<Self, TrainingError> {
        let first = self.plans.first().ok_or(TrainingError::Recipe("it has no stage".into()))?;
        if self.climbs && self.plans.iter().any(|plan| plan.stage().data_sha256.is_some()) {
            return Err(TrainingError::Recipe("pairs from files have no further rounds to climb".into()));
        }
        let architecture = self.start.as_ref().map_or(first.architecture(), |(_, start)| start.network.architecture());
        let mut previous = self.start.as_ref().map(|(_, start)| start.setting.clone());
        // One step of a climb stands for all.
        for (index, plan) in (0..=self.plans.len()).filter_map(|index| Some((index, self.plan(index)?))) {
            let checked = if plan.architecture() == architecture {
                self.check_teacher(&plan, previous.as_ref())
            } else {
                Err(TrainingError::Reshaped { from: architecture.to_string(), to: plan.architecture().to_string() })
            };
            checked.map_err(in_stage(index, self.plans.len() + usize::from(self.climbs)))?;
            previous = Some(plan.setting().clone());
        }
        Ok(self)
    }

    fn check_teacher(&self, plan: &Plan, previous: Option<&Setting>) -> Result<(), TrainingError> {
        let (Stage { teacher, teacher_keys, .. }, setting) = (plan.stage(), plan.setting());
        let refuse = |problem: String| Err(TrainingError::Teacher { teacher: teacher.clone(), problem });
        let own = match teacher {
            Teacher::None | Teacher::Table(_) if *teacher_keys > 0 => {
                return refuse("only a model is averaged over keys, so teacher_keys must be 0".into());
            }
            Teacher::Table(_) if setting.random_class() != RandomClass::RandomPlaintext => {
                return refuse("it tells real pairs from random ones, and not from masked ones".into());
            }
            Teacher::None | Teacher::Table(_) => return Ok(()),
            Teacher::Previous => previous,
            Teacher::Model(_) => self.teacher(plan).map(|model| &model.setting),
        };
        let Some(own) = own else { return refuse("there is no such model".into()) };
        let shape = self.teacher(plan).map(|model| &model.network.architecture().shape);
        if shape.is_some_and(|shape| shape.pairs > 1) {
            return refuse("it scores batches, and not pairs".into());
        }
        if !own.starts_like(setting) {
            return refuse(format!("it was made for another setting: {own}"));
        }
        match (setting.rounds() as isize - own.rounds() as isize, teacher_keys) {
            (0, 0) => Ok(()),
            (1, 1..) => Ok(setting.check_one_key()?),
            (0, _) => refuse("it was made for these very rounds, so teacher_keys must be 0".into()),
            (1, _) => {
                refuse("it was made for one round fewer; average it over keys, as with teacher_keys = 1000".into())
            }
            _ => refuse(format!("it was made for {} rounds, and the stage has {}", own.rounds(), setting.rounds())),
        }
    }

    /// As the recipe lists them. A climb goes on from the last.
    pub fn plans(&self) -> &[Plan] {
        &self.plans
    }

    pub fn climbs(&self) -> bool {
        self.climbs
    }

    /// The first weights, unless they are random.
    pub fn start(&self) -> Option<&Parent> {
        self.start.as_ref().map(|(parent, _)| parent)
    }

    /// Of a stage, counted from 0. None past the end, which for a climb is the full cipher.
    pub fn plan(&self, stage: usize) -> Option<Plan> {
        let (last, place) = (self.plans.last()?, self.history().1.len() + stage);
        let start = self.start.as_ref().map(|(_, start)| start);
        match self.plans.get(stage) {
            Some(plan) => Some(plan.clone().at(place, start)),
            None if self.climbs => {
                let rounds = Some(last.setting().rounds() + stage + 1 - self.plans.len());
                let setting = SettingRequest { rounds, ..last.setting().request() };
                Plan::new(Stage { setting, ..last.stage().clone() }).ok().map(|plan| plan.at(place, start))
            }
            None => None,
        }
    }

    pub(super) fn teacher(&self, plan: &Plan) -> Option<&Model> {
        let named = |(hash, _): &&(String, Model)| plan.stage().teacher_sha256.as_ref() == Some(hash);
        self.teachers.iter().find(named).map(|(_, model)| model)
    }

    /// What the first weights went through: the stages that can be run again, and the model before those.
    pub(super) fn history(&self) -> (Option<&Parent>, &[Record]) {
        match &self.start {
            Some((_, Model { origin: Origin::Trained { from, stages }, .. })) => (from.as_ref(), stages),
            start => (start.as_ref().map(|(parent, _)| parent), &[]),
        }
    }
}

/// A course of one stage, from random weights and with no model for a teacher.
impl TryFrom<Plan> for Course {
    type Error = TrainingError;

    fn try_from(plan: Plan) -> Result<Self, TrainingError> {
        Self { plans: vec![plan], climbs: false, start: None, teachers: Vec::new() }.validated()
    }
}

fn in_stage(index: usize, stages: usize) -> impl Fn(TrainingError) -> TrainingError {
    move |error| if stages > 1 { TrainingError::InStage(index + 1, Box::new(error)) } else { error }
}
