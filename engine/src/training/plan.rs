//! All that decides a run, validated once.

use super::{Recipe, TrainingError, within};
use crate::network::{Architecture, Lesson, Step};
use crate::pairs::{Purpose, Setting, Stream};

const MAX_SAMPLES: f64 = 1e13;
const MAX_BATCH: f64 = 1e6;
/// Outputs of all layers for one batch. Training keeps about 7 bytes for each.
const MAX_ACTIVATIONS: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    setting: Setting,
    recipe: Recipe,
    seed: u64,
    architecture: Architecture,
}

impl Plan {
    pub fn new(mut recipe: Recipe, seed: u64) -> Result<Self, TrainingError> {
        let setting = Setting::new(&std::mem::take(&mut recipe.setting))?;
        Self::on_setting(setting, recipe, seed)
    }

    pub(super) fn on_setting(setting: Setting, mut recipe: Recipe, seed: u64) -> Result<Self, TrainingError> {
        within("samples", recipe.samples as f64, 2.0, MAX_SAMPLES)?;
        within("epochs", recipe.epochs as f64, 1.0, 1e6)?;
        within("batch", recipe.batch as f64, 2.0, MAX_BATCH)?;
        within("validation", recipe.validation as f64, 0.0, MAX_SAMPLES)?;
        within("test", recipe.test as f64, 1.0, MAX_SAMPLES)?;
        recipe.optimiser.validate()?;
        recipe.rate.validate()?;
        recipe.batch = recipe.batch.min(recipe.samples);
        let architecture = Architecture::new(recipe.shape.clone(), setting.inputs())?;
        let outputs: usize = architecture.layout().layers.iter().map(|layer| layer.positions * layer.outputs).sum();
        within(
            "batch, for a network of this size,",
            recipe.batch as f64,
            2.0,
            (MAX_ACTIVATIONS / outputs as u64) as f64,
        )?;
        let plan = Self { setting, recipe, seed, architecture };
        if plan.repeats() {
            within("samples, in a set that is not fresh in each epoch,", plan.recipe.samples as f64, 2.0, 4e9)?;
        }
        Ok(plan)
    }

    pub fn setting(&self) -> &Setting {
        &self.setting
    }

    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    pub fn steps_per_epoch(&self) -> u64 {
        self.recipe.samples.div_ceil(self.recipe.batch)
    }

    pub fn steps(&self) -> u64 {
        self.steps_per_epoch() * self.recipe.epochs
    }

    pub fn stream(&self, purpose: Purpose) -> Stream {
        Stream::new(&self.setting, self.seed, purpose)
    }

    fn repeats(&self) -> bool {
        self.recipe.epochs > 1 && !self.recipe.fresh
    }

    pub fn lesson(&self) -> Lesson {
        let mut stream = self.stream(Purpose::Training);
        if self.repeats() {
            stream = stream.repeating(self.steps_per_epoch() as u32, self.recipe.batch as u32);
        }
        Lesson {
            architecture: self.architecture.clone(),
            inputs: self.setting.inputs().clone(),
            stream,
            batch: self.recipe.batch as usize,
            loss: self.recipe.loss,
            soft_labels: false,
        }
    }

    /// The step that follows `done` others.
    pub fn step(&self, done: u64) -> Step<'static> {
        let rate = self.recipe.rate.at(done / self.steps_per_epoch(), (done as f64 + 0.5) / self.steps() as f64);
        Step { first: done * self.recipe.batch, targets: &[], update: self.recipe.optimiser.update(done, rate) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn impossible_recipes_are_refused_by_name() {
        for (text, named) in [
            ("batch = 1", "batch is 1"),
            ("samples = 0", "samples is 0"),
            ("epochs = 0", "epochs is 0"),
            ("batch = 1e6\n[shape]\ndepth = 10", "network of this size"),
            ("samples = 1e10\nepochs = 2", "not fresh"),
            ("[rate]\npeak = nan", "peak rate is NaN"),
        ] {
            let message = Plan::new(Recipe::parse(text).unwrap(), 0).unwrap_err().to_string();
            assert!(message.contains(named), "{message}");
        }
    }

    #[test]
    fn a_fixed_set_comes_back_in_each_epoch_and_fresh_samples_do_not() {
        for (fresh, same) in [(false, true), (true, false)] {
            let plan = Plan::new(Recipe { samples: 40, batch: 8, epochs: 2, fresh, ..Recipe::default() }, 3).unwrap();
            let stream = plan.lesson().stream;
            let [first, second] = [0..5, 5..10].map(|steps| {
                let mut words: Vec<u32> =
                    steps.flat_map(|done| stream.draw(plan.step(done).first, 8).pairs.words).collect();
                words.sort_unstable();
                words
            });
            assert_eq!(first == second, same);
        }
    }
}
