//! Where the visitor is: the state that a link holds, but for the model and the pair, and the browser's history of it.

use engine::model::{Control, Link, State, View};
use leptos::prelude::*;
use wasm_bindgen::JsValue;

#[derive(Clone, Copy)]
pub struct Place {
    pub state: RwSignal<State>,
    pub view: Memo<View>,
    hidden: Memo<Vec<Control>>,
    /// Whether the next change is one that Back should undo. Small ones, such as a flipped bit, are not.
    is_step: StoredValue<bool>,
}

impl Place {
    pub fn new() -> Self {
        let state = RwSignal::new(State::default());
        let (view, hidden) = (Memo::new(move |_| state.read().view), Memo::new(move |_| state.read().hidden.clone()));
        Self { state, view, hidden, is_step: StoredValue::new(false) }
    }

    pub fn shows(self, control: Control) -> bool {
        !self.hidden.read().contains(&control)
    }

    pub fn step(self) {
        self.is_step.set_value(true);
    }

    pub fn go(self, view: View) {
        self.step();
        self.state.write().view = view;
    }

    /// By the address bar, which has made its own entry.
    pub fn arrive(self, state: State) {
        self.is_step.set_value(false);
        self.state.set(state);
    }

    /// Puts it in the address bar. One that is too long for that is left out.
    pub fn record(self, link: &Link) {
        let (Ok(fragment), Ok(history)) =
            (link.to_fragment().map(|fragment| format!("#{fragment}")), window().history())
        else {
            return;
        };
        if window().location().hash().is_ok_and(|present| present != fragment) {
            let is_step = std::mem::take(&mut *self.is_step.write_value());
            let write =
                if is_step { web_sys::History::push_state_with_url } else { web_sys::History::replace_state_with_url };
            // A browser may refuse a flood of these, and then has the next.
            let _ = write(&history, &JsValue::NULL, "", Some(&fragment));
        }
    }
}
