//! Soft labels: a teacher's scores for the samples of a stage.

use super::{Plan, Teacher, TrainingError};
use crate::device::Device;
use crate::distinguisher::{Distinguisher, KeyAverage, Keys, score};
use crate::model::Model;
use crate::pairs::{Purpose, Stream};
use crate::table::{Lookup, Table};
use rayon::prelude::*;
use std::ops::Range;
use std::rc::Rc;

/// Work that comes before a stage's first step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preparation {
    /// Rounds of the teacher's table.
    Table { done: usize, total: usize },
    /// Labels for a set of samples that every epoch uses.
    Labels { done: u64, total: u64 },
}

/// A stage's teacher, and the labels that it has given.
pub struct Teaching {
    /// There once its table is ready.
    teacher: Option<Box<dyn Distinguisher>>,
    table: Option<(Lookup, Rc<Table>)>,
    stream: Stream,
    /// The labels of a whole set that every epoch uses.
    set: Vec<f32>,
    /// These steps' labels are ready.
    steps: Range<u64>,
    targets: Vec<f32>,
}

impl Teaching {
    /// None where the stage has true labels. `model` is its teacher, if that is a model.
    /// A table that the stage `before` used is carried on where it can be.
    pub fn new(
        plan: &Plan,
        model: Option<&Model>,
        before: Option<Self>,
        device: &Device,
        memory: u64,
    ) -> Result<Option<Self>, TrainingError> {
        let (setting, kept) = (plan.setting(), before.and_then(|before| before.table));
        let (teacher, table) = match (&plan.stage().teacher, model) {
            (&Teacher::Table(lookup), _) => {
                let kept = kept.filter(|(_, table)| table.is_for(setting) && table.rounds() <= lookup.rounds(setting));
                let table =
                    kept.map_or_else(|| Table::new(setting, device, memory).map(Rc::new), |(_, table)| Ok(table))?;
                (None, Some((lookup, table)))
            }
            (Teacher::Previous | Teacher::Model(_), Some(model)) => {
                let mut teacher = device.distinguisher(&model.network, model.setting.inputs())?;
                if let keys @ 1.. = plan.stage().teacher_keys {
                    teacher = Box::new(KeyAverage::new(
                        teacher.into(),
                        setting.cipher(),
                        setting.rounds(),
                        Keys::UpTo(keys),
                    )?);
                }
                (Some(teacher), None)
            }
            _ => return Ok(None),
        };
        Ok(Some(Self {
            teacher,
            table,
            stream: plan.lesson().stream,
            set: Vec::new(),
            steps: 0..0,
            targets: Vec::new(),
        }))
    }

    /// Does a part of what must come before the first step, if any is left.
    pub async fn prepare(&mut self, plan: &Plan) -> Result<Option<Preparation>, TrainingError> {
        if let (None, Some((lookup, table))) = (&self.teacher, &mut self.table) {
            let total = lookup.rounds(plan.setting());
            if table.rounds() < total {
                Rc::get_mut(table).expect("only a teacher shares the table").advance(total).await?;
                return Ok(Some(Preparation::Table { done: table.rounds(), total }));
            }
            self.teacher = Some(table.distinguisher(plan.setting().rounds())?);
        }
        let (done, total) = (self.set.len() as u64, plan.steps_per_epoch() * plan.stage().batch);
        if !plan.repeats() || done == total {
            return Ok(None);
        }
        let count = (total - done).min(self.teacher().appetite() as u64);
        self.set.extend(self.scores(&plan.stream(Purpose::Training), done, count).await?);
        Ok(Some(Preparation::Labels { done: done + count, total }))
    }

    /// The labels of the first of these steps, and of as many more as are ready.
    pub async fn targets(&mut self, plan: &Plan, steps: Range<u64>) -> Result<&[f32], TrainingError> {
        while self.prepare(plan).await?.is_some() {}
        let batch = plan.stage().batch;
        if !self.steps.contains(&steps.start) {
            let count = if plan.repeats() { 1 << 20 } else { self.teacher().appetite() as u64 };
            self.steps = steps.start..plan.steps().min(steps.start + count.div_ceil(batch));
            let first = steps.start * batch;
            self.targets = if plan.repeats() {
                let places = self.stream.places_in_set(self.steps.clone());
                places.into_iter().map(|place| self.set[place as usize]).collect()
            } else {
                self.scores(&self.stream, first, self.steps.end * batch - first).await?
            };
        }
        let [start, end] = [steps.start, steps.end.min(self.steps.end)].map(|step| (step - self.steps.start) * batch);
        Ok(&self.targets[start as usize..end as usize])
    }

    fn teacher(&self) -> &dyn Distinguisher {
        self.teacher.as_deref().expect("it was prepared")
    }

    async fn scores(&self, stream: &Stream, first: u64, count: u64) -> Result<Vec<f32>, TrainingError> {
        let mut scores = self.teacher().logits(&stream.draw_many(first, count as usize).pairs).await?;
        scores.par_iter_mut().for_each(|logit| *logit = score(*logit));
        Ok(scores)
    }
}
