//! What the engine's long work gets of a browser.

use super::{Outcome, fetch, report, seconds};
use engine::host::Host;
use engine::model::{BuiltIn, Model};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

/// Between two words of progress.
const PERIOD: f64 = 0.1;

#[derive(Default)]
pub struct Browser {
    models: Vec<(BuiltIn, Model)>,
    cache: RefCell<BTreeMap<String, Vec<u8>>>,
    reported: Cell<f64>,
    /// The last note, which stands before the activity.
    latest: RefCell<String>,
}

impl Browser {
    /// The engine cannot wait for a download, so each model that it will ask for comes first.
    pub async fn load(&mut self, name: BuiltIn) -> Outcome<()> {
        if self.models.iter().all(|(loaded, _)| *loaded != name) {
            self.models.push((name, Model::from_bytes(&fetch(name).await?)?));
        }
        Ok(())
    }

    pub fn forget_note(&self) {
        self.latest.take();
    }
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

    fn cached(&self, name: &str) -> Option<Vec<u8>> {
        self.cache.borrow().get(name).cloned()
    }

    fn cache(&self, name: &str, bytes: &[u8]) {
        self.cache.borrow_mut().insert(name.into(), bytes.into());
    }

    fn built_in(&self, model: BuiltIn) -> Option<Model> {
        self.models.iter().find(|(name, _)| *name == model).map(|(_, model)| model.clone())
    }
}
