//! Training on several processors that share no memory, as a browser's workers do. Each is sent the weights and
//! a place in the stream, and normalises its own part of the batch. Their gradients are then averaged.

use super::cpu::{Cpu, Shift};
use super::{Learner, Lesson, State, Step, Update};
use crate::device::{DeviceError, Pending};
use crate::evaluation::Tally;
use std::future::ready;

/// Those of [`Learner::gradients`], and the tally of their samples.
pub type Gradients = (Vec<f32>, Tally);

/// The leader's end of a [`Shift`] that runs elsewhere.
pub trait Helper {
    /// The work starts at the call, and not when the answer is awaited.
    fn gradients(&mut self, values: &[f32], first: u64) -> Pending<'_, Gradients>;
}

/// One member's part of a lesson, which has true labels and a batch that the members share evenly.
pub fn shift(cpu: Cpu, lesson: &Lesson, members: usize) -> Shift {
    assert!(!lesson.soft_labels && lesson.batch.is_multiple_of(members) && lesson.batch >= 2 * members);
    cpu.shift(&Lesson { batch: lesson.batch / members, ..lesson.clone() })
}

/// As a GPU does, it queues steps, and takes them when their result is awaited.
pub struct Team {
    lesson: Lesson,
    own: Shift,
    helpers: Vec<Box<dyn Helper>>,
    state: State,
    queue: Vec<(u64, Update)>,
    gradients: Vec<f32>,
    tally: Tally,
}

impl Team {
    pub fn new(cpu: Cpu, lesson: &Lesson, state: State, helpers: Vec<Box<dyn Helper>>) -> Self {
        let (own, lesson) = (shift(cpu, lesson, helpers.len() + 1), lesson.clone());
        Self { lesson, own, helpers, state, queue: Vec::new(), gradients: Vec::new(), tally: Tally::default() }
    }

    async fn catch_up(&mut self) -> Result<(), DeviceError> {
        let (layout, members) = (self.lesson.architecture.layout(), self.helpers.len() + 1);
        let (values, part) = (&mut self.state, (self.lesson.batch / members) as u64);
        for (first, update) in self.queue.drain(..) {
            let helpers = self.helpers.iter_mut().zip(1..);
            let answers: Vec<_> =
                helpers.map(|(helper, place)| helper.gradients(&values.values, first + place * part)).collect();
            let (mut sums, mut tally) = self.own.gradients(&values.values, first);
            for answer in answers {
                let (gradients, own) = answer.await?;
                sums.iter_mut().zip(gradients).for_each(|(sum, gradient)| *sum += gradient);
                tally += own;
            }
            sums.iter_mut().for_each(|sum| *sum /= members as f32);
            update.apply_all(&layout, &sums, values);
            self.gradients = sums;
            self.tally += tally;
        }
        Ok(())
    }
}

impl Learner for Team {
    fn learn(&mut self, steps: &[Step]) -> Result<(), DeviceError> {
        self.queue.extend(steps.iter().map(|step| (step.first, step.update)));
        Ok(())
    }

    fn take_tally(&mut self) -> Pending<'_, Tally> {
        Box::pin(async { self.catch_up().await.map(|()| std::mem::take(&mut self.tally)) })
    }

    fn state(&mut self) -> Pending<'_, State> {
        Box::pin(async { self.catch_up().await.map(|()| self.state.clone()) })
    }

    fn gradients(&mut self) -> Pending<'_, Vec<f32>> {
        Box::pin(async { self.catch_up().await.map(|()| self.gradients.clone()) })
    }
}

impl Helper for Shift {
    fn gradients(&mut self, values: &[f32], first: u64) -> Pending<'_, Gradients> {
        Box::pin(ready(Ok(Shift::gradients(self, values, first))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Network;
    use crate::training::{Plan, Stage};
    use pollster::block_on;

    #[test]
    fn a_team_averages_what_learners_of_its_parts_find_and_alone_is_the_plain_learner() {
        let (plan, cpu) = (Plan::new(Stage { batch: 90, ..Stage::default() }).unwrap(), Cpu::detect());
        let (lesson, state) =
            (plan.lesson(), State::from(&Network::untrained(plan.architecture().clone(), 1).unwrap()));
        let team = |members: usize| {
            let helpers = (1..members).map(|_| Box::new(shift(cpu, &lesson, members)) as Box<dyn Helper>);
            Team::new(cpu, &lesson, state.clone(), helpers.collect())
        };

        let (mut alone, mut plain) = (team(1), cpu.learner(&lesson, state.clone()));
        let steps = [plan.step(0), plan.step(1), plan.step(2)];
        alone.learn(&steps).and(plain.learn(&steps)).unwrap();
        assert_eq!(block_on(alone.state()).unwrap(), block_on(plain.state()).unwrap());

        let parts = [90, 120, 150].map(|first| {
            let mut part = cpu.learner(&Lesson { batch: 30, ..lesson.clone() }, state.clone());
            part.learn(&[Step { first, ..steps[1] }]).unwrap();
            block_on(part.gradients()).unwrap()
        });
        let mut three = team(3);
        three.learn(&steps[1..2]).unwrap();
        let mean = (0..state.values.len()).map(|index| (parts[0][index] + parts[1][index] + parts[2][index]) / 3.0);
        assert_eq!(block_on(Learner::gradients(&mut three)).unwrap(), Vec::from_iter(mean));
        assert_eq!(block_on(three.take_tally()).unwrap().samples(), 90);
    }
}
