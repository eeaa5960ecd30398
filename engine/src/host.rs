//! What long work needs of the program around the engine.

use crate::model::{BuiltIn, Model};

pub trait Host {
    /// From any fixed moment.
    fn seconds(&self) -> f64;
    fn progress(&self, activity: &str, done: u64, total: u64);
    fn built_in(&self, model: BuiltIn) -> Option<Model>;

    /// A line on what has been found so far.
    fn note(&self, _topic: &str, _text: &str) {}

    /// What [`Self::cache`] was given under this name, if it is still there.
    fn cached(&self, _name: &str) -> Option<Vec<u8>> {
        None
    }

    fn cache(&self, _name: &str, _bytes: &[u8]) {}

    /// Whether work that can end early should.
    fn is_stopped(&self) -> bool {
        false
    }
}

/// Its clock moves on each time that it is read and with each sample of training, so that timed work takes the
/// same course on every machine.
#[cfg(test)]
#[derive(Default)]
pub(crate) struct Ticking {
    now: std::cell::Cell<f64>,
    tick: f64,
    trained: std::cell::Cell<u64>,
}

#[cfg(test)]
impl Ticking {
    pub fn new(tick: f64) -> Self {
        Self { tick, ..Self::default() }
    }
}

#[cfg(test)]
impl Host for Ticking {
    fn seconds(&self) -> f64 {
        self.now.replace(self.now.get() + self.tick)
    }

    fn progress(&self, activity: &str, done: u64, total: u64) {
        const SAMPLES_A_TICK: f64 = 1000.0;
        if activity == "training" {
            let more = done - self.trained.replace(done % total);
            self.now.set(self.now.get() + self.tick * more as f64 / SAMPLES_A_TICK);
        }
    }

    fn built_in(&self, model: BuiltIn) -> Option<Model> {
        model.model().ok()
    }
}
