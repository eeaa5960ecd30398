//! What the engine's long work gets of a browser.

use super::{report, seconds};
use engine::host::Host;
use engine::model::{BuiltIn, Model};
use std::cell::{Cell, RefCell};

/// Between two words of progress.
const PERIOD: f64 = 0.1;

#[derive(Default)]
pub struct Browser {
    pub models: Vec<(BuiltIn, Model)>,
    reported: Cell<f64>,
    /// The last note, which stands before the activity.
    latest: RefCell<String>,
}

impl Host for Browser {
    fn seconds(&self) -> f64 {
        seconds()
    }

    fn progress(&self, activity: &str, done: u64, total: u64) {
        if seconds() - self.reported.get() > PERIOD {
            self.reported.set(seconds());
            report(&format!("{}{activity}", self.latest.borrow()), done, total);
        }
    }

    fn note(&self, topic: &str, text: &str) {
        self.latest.replace(format!("{topic}, {text}; now "));
    }

    fn built_in(&self, model: BuiltIn) -> Option<Model> {
        self.models.iter().find(|(name, _)| *name == model).map(|(_, model)| model.clone())
    }
}
