//! What the engine's long work needs of this machine.

use crate::cache;
use crate::progress::Meter;
use crate::signals::Signals;
use crate::terminal::note_field;
use engine::host::Host;
use engine::model::{BuiltIn, Model};
use std::cell::RefCell;
use std::time::Instant;

pub struct Terminal {
    start: Instant,
    meter: RefCell<Option<Following>>,
    signals: Signals,
    is_quiet: bool,
}

struct Following {
    meter: Meter,
    /// The activity and its total.
    work: (String, u64),
    done: u64,
}

impl Terminal {
    pub fn new() -> Self {
        Self::until(&Signals::default())
    }

    /// For work that ends early on a signal.
    pub fn until(signals: &Signals) -> Self {
        Self { start: Instant::now(), meter: RefCell::default(), signals: signals.clone(), is_quiet: false }
    }

    /// With progress, and no notes.
    pub fn quiet(self) -> Self {
        Self { is_quiet: true, ..self }
    }

    /// Takes the bar away, before something is printed.
    pub fn rest(&self) {
        self.meter.take();
    }
}

impl Host for Terminal {
    fn seconds(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    fn progress(&self, activity: &str, done: u64, total: u64) {
        let (mut current, work) = (self.meter.borrow_mut(), (activity.to_owned(), total));
        current.take_if(|current| current.work != work || current.done > done);
        let current = current.get_or_insert_with(|| Following { meter: Meter::new(total), work, done });
        current.meter.update(activity, done, String::new);
        current.done = done;
    }

    fn built_in(&self, model: BuiltIn) -> Option<Model> {
        model.model().ok()
    }

    fn note(&self, topic: &str, text: &str) {
        if !self.is_quiet {
            self.rest();
            note_field(topic, text);
        }
    }

    fn cached(&self, name: &str) -> Option<Vec<u8>> {
        cache::read(name)
    }

    fn cache(&self, name: &str, bytes: &[u8]) {
        cache::write(name, bytes);
    }

    fn is_stopped(&self) -> bool {
        self.signals.received().is_some()
    }
}
