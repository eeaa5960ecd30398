//! What other programs use: a [`Task`], and a [`Classifier`] for it. Calls block until they are done.

use crate::device::Device;
use crate::distinguisher::Subject;
use crate::evaluation::{Evaluation, evaluate};
use crate::model::{Model, Stored};
use crate::pairs::{Pairs, Purpose, Setting, SettingRequest, Stream};
use crate::training::{Checkpoint, Course, Recipe, Run, Stage};
use pollster::block_on;
use std::fmt;
use std::ops::ControlFlow;
use std::rc::Rc;

/// Training steps between two reports of progress.
const SPELL: u64 = 64;
/// That a table may take: the exact one of a 32-bit block, and a little more.
const MEMORY: u64 = 18 << 30;

/// Says what was wrong with an input and, where it can, what to do.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// Which pairs are real: a cipher, its rounds, and the plaintexts' difference.
///
/// A pair is a list of words: the first block's from left to right, and then the second's.
///
/// ```
/// let task = ndlab_engine::Task::new("speck32/64", 5, "0x0040/0000")?;
/// assert_eq!(task.read_pair("c65d/2696 a6a3/7b2a")?, [0xc65d, 0x2696, 0xa6a3, 0x7b2a]);
///
/// let (words, labels) = task.sample(100, 7)?;
/// assert_eq!((words.len(), labels.len()), (100 * task.pair_words(), 100));
/// # Ok::<(), ndlab_engine::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Task(Setting);

impl Task {
    /// `cipher` is a built-in name or the text of a cipher file. `difference` is in any notation that `--diff` takes.
    pub fn new(cipher: &str, rounds: usize, difference: &str) -> Result<Self, Error> {
        let (cipher, difference) = (Some(cipher.into()), Some(difference.into()));
        Ok(Self(Setting::new(&SettingRequest {
            cipher,
            rounds: Some(rounds),
            difference,
            ..SettingRequest::default()
        })?))
    }

    /// With other input words for a network: a preset such as `raw`, or a list such as `x ^ x', y, y'`.
    pub fn with_inputs(&self, inputs: &str) -> Result<Self, Error> {
        Ok(Self(self.0.with(SettingRequest { inputs: Some(inputs.into()), ..SettingRequest::default() })?))
    }

    /// Words in one pair.
    pub fn pair_words(&self) -> usize {
        2 * self.0.notation().block_words / self.0.notation().limbs
    }

    /// In any notation that `ndlab classify` reads.
    pub fn read_pair(&self, text: &str) -> Result<Vec<u64>, Error> {
        Ok(self.0.notation().words_of(&self.0.notation().read_pair(text)?).collect())
    }

    /// Pairs one after another, and whether each is real. They are those of `ndlab sample --seed`,
    /// which no training or evaluation draws.
    ///
    /// # Errors
    /// If the task is that of a model whose pairs came from files, so that its cipher is not known.
    pub fn sample(&self, count: usize, seed: u64) -> Result<(Vec<u64>, Vec<bool>), Error> {
        self.0.cipher().check_known()?;
        let samples = Stream::new(&self.0, seed, Purpose::Export).grouped().draw_many(0, count);
        let words = self.0.notation().words_of(&samples.pairs.to_rows()).collect();
        Ok((words, samples.labels.iter().map(|&label| label == 1).collect()))
    }

    fn pairs(&self, words: &[u64], width: usize) -> Result<Pairs, Error> {
        let (notation, each) = (self.0.notation(), width * self.pair_words());
        if !words.len().is_multiple_of(each) {
            return Err(format!("there are {} words, but each verdict takes {each}", words.len()).into());
        }
        let mut rows = vec![0; words.len() * notation.limbs];
        for (&word, limbs) in words.iter().zip(rows.chunks_mut(notation.limbs)) {
            if notation.split(word, limbs) != 0 {
                return Err(format!("the word {word:#x} has over {} bits", notation.word_bits()).into());
            }
        }
        Ok(Pairs::from_rows(&rows, 2 * notation.block_words))
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A model that is ready to score pairs, on all cores. It stays on the thread that made it.
///
/// With the `native` feature, networks run on a GPU if there is one.
pub struct Classifier {
    stored: Stored,
    subject: Subject,
}

fn device() -> Device {
    #[cfg(feature = "native")]
    if let Ok(best) = Device::open(crate::device::Choice::Auto) {
        return best;
    }
    Device::cpu()
}

impl Classifier {
    fn new(stored: Stored) -> Result<Self, Error> {
        Ok(Self { subject: stored.subject("", &device())?, stored })
    }

    /// One of those that `ndlab info` lists, such as `speck32-7r`.
    #[cfg(not(target_family = "wasm"))]
    pub fn built_in(name: &str) -> Result<Self, Error> {
        use crate::model::BuiltIn;
        let unknown = || format!("there is no model {name:?}; the built-in ones are {}", BuiltIn::list());
        Self::from_bytes(BuiltIn::named(name).ok_or_else(unknown)?.bytes())
    }

    /// From a model file: a network, an M-ODT model or an approximate table.
    pub fn from_bytes(file: &[u8]) -> Result<Self, Error> {
        Self::new(Stored::from_bytes(file, || MEMORY)?)
    }

    /// From a Keras or PyTorch file, which reads the raw bits of this task's pairs.
    /// Such a file does not record its task, so [`Self::evaluate`] the result.
    pub fn import(file: &[u8], task: &Task) -> Result<Self, Error> {
        Self::new(Stored::Network(Rc::new(Model::import(file, task.with_inputs("raw")?.0)?)))
    }

    /// Trains a network, and tests it on fresh pairs. `recipe` is the text of a recipe file, and may be empty. It
    /// names no cipher, rounds or difference. Input words that it names, or DBitNet's, go before the task's.
    /// `progress` is told the samples so far and in all, in each stage.
    ///
    /// ```
    /// use ndlab_engine::{Classifier, Task};
    ///
    /// let task = Task::new("speck32/64", 3, "0x0040/0000")?;
    /// let trained = Classifier::train(&task, "samples = 5e4\ntest = 5000", |_done, _all| {})?;
    /// assert!(trained.test().is_some_and(|test| test.accuracy > 0.9));
    ///
    /// let again = Classifier::from_bytes(&trained.to_bytes()?)?;
    /// assert_eq!(again.task(), task);
    /// assert!(!again.evaluate(&Task::new("speck32/64", 22, "0x0040/0000")?, 5000, 0)?.significant);
    /// # Ok::<(), ndlab_engine::Error>(())
    /// ```
    pub fn train(task: &Task, recipe: &str, mut progress: impl FnMut(u64, u64)) -> Result<Self, Error> {
        let recipe = Recipe::parse(recipe)?;
        if let Some(name) = &recipe.from {
            return Err(format!("the recipe starts from {name:?}, and the library opens no files").into());
        }
        let mut stages = recipe.stages(None)?;
        for Stage { setting, shape, .. } in &mut stages {
            if setting.names_pairs() {
                return Err("the task gives the cipher, rounds and difference, so the recipe has none of those".into());
            }
            let usual = SettingRequest { inputs: shape.family.usual_inputs(), ..SettingRequest::default() };
            *setting = setting.clone().or(usual).or(task.0.request());
        }
        let course = Course::new(stages, recipe.climb, None, Vec::new())?;
        let mut run = block_on(Run::new(Checkpoint::start(course)?, &device(), MEMORY))?;
        loop {
            while !run.is_done() {
                block_on(run.advance(SPELL))?;
                progress(run.done() * run.plan().stage().batch, run.plan().steps() * run.plan().stage().batch);
            }
            let model = block_on(run.test(|_| ControlFlow::Continue(())))?.expect("nothing stops the test");
            if let Some(last) = run.next_stage(model)? {
                return Self::new(Stored::Network(last.into()));
            }
        }
    }

    /// That the model was made for.
    pub fn task(&self) -> Task {
        Task(self.subject.setting.clone())
    }

    /// The result that the model carries.
    pub fn test(&self) -> Option<Evaluation> {
        self.stored.test()
    }

    /// For each pair, the natural log of the odds that it is real. Those of several pairs add up.
    /// A network on batches gives one for each batch.
    pub fn logits(&self, words: &[u64]) -> Result<Vec<f32>, Error> {
        let distinguisher = &self.subject.distinguisher;
        Ok(block_on(distinguisher.logits(&self.task().pairs(words, distinguisher.width())?))?)
    }

    /// On so many fresh samples of a task with the same size of block.
    pub fn evaluate(&self, task: &Task, samples: u64, seed: u64) -> Result<Evaluation, Error> {
        let (own, distinguisher) = (&self.subject.setting, &*self.subject.distinguisher);
        task.0.cipher().check_known()?;
        own.check_same_blocks(&task.0)?;
        let stream = Stream::of_width(&task.0, seed, Purpose::Test, distinguisher.width());
        Ok(block_on(evaluate(distinguisher, &stream, samples, |_| ControlFlow::Continue(())))?.into())
    }

    /// A network's model file, for `ndlab` and its page.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.network().map(Model::to_bytes)
    }

    /// A network as ONNX, as `ndlab export` writes it.
    pub fn to_onnx(&self) -> Result<Vec<u8>, Error> {
        self.network().map(Model::to_onnx)
    }

    fn network(&self) -> Result<&Model, Error> {
        Ok(self.subject.model.as_deref().ok_or("this model is not a network")?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_the_model_is_an_error() {
        let model = Classifier::built_in("speck32-5r").unwrap();
        let wide = Task::new("speck128/128", 3, "bit 70").unwrap();
        for (error, cause) in [
            (model.logits(&[1, 2, 3]).unwrap_err(), "each verdict takes 4"),
            (model.logits(&[1, 2, 3, 1 << 16]).unwrap_err(), "0x10000 has over 16 bits"),
            (Classifier::train(&wide, "setting.rounds = 4", |_, _| {}).err().unwrap(), "the task gives"),
            (model.evaluate(&wide, 10, 0).unwrap_err(), "2 words of 16 bits"),
        ] {
            assert!(error.to_string().contains(cause), "{error}");
        }
        assert!(model.logits(&[]).unwrap().is_empty());
    }

    #[test]
    fn wide_words_are_scored_as_the_streams_own() {
        let task = Task::new("speck128/128", 3, "bit 70").unwrap();
        let model = Classifier::train(&task, "samples = 3000\ntest = 100\nshape.filters = 4", |_, _| {}).unwrap();
        let pairs = Stream::new(&task.0, 3, Purpose::Export).draw(0, 500).pairs;
        let expected = block_on(model.subject.distinguisher.logits(&pairs)).unwrap();
        assert_eq!(model.logits(&task.sample(500, 3).unwrap().0).unwrap(), expected);
    }
}
