//! The cipher in the editor, and what checking or screening it gave. Its text never enters a link.

use super::desk::Desk;
use crate::protocol::{Job, Program, Request};
use engine::cipher::MAX_SOURCE_BYTES;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsValue;

/// In the browser's storage, so that a reload loses no work.
const DRAFT: &str = "ndlab-cipher";
const FIRST: &str = "speck32/64";

#[derive(Clone, Copy)]
pub struct Designer {
    pub source: RwSignal<String>,
    pub difference: RwSignal<String>,
    pub seconds: RwSignal<String>,
    /// Each is empty where there is none. The report is an HTML document.
    pub problem: RwSignal<String>,
    pub report: RwSignal<String>,
    pub model_name: RwSignal<String>,
    pub model: StoredValue<JsValue, LocalStorage>,
    pub is_screening: RwSignal<bool>,
    pub desk: Desk,
}

fn storage() -> Option<web_sys::Storage> {
    window().local_storage().ok().flatten()
}

fn draft() -> Option<String> {
    storage()?.get_item(DRAFT).ok().flatten().filter(|draft| !draft.trim().is_empty())
}

impl Designer {
    pub fn new() -> Self {
        let [source, difference, seconds, problem, report, model_name] =
            [draft().unwrap_or_default().as_str(), "", "30", "", "", ""].map(|text| RwSignal::new(text.to_owned()));
        let (model, is_screening, desk) =
            (StoredValue::new_local(JsValue::NULL), RwSignal::new(false), Desk::new(Program::Lab));
        Self { source, difference, seconds, problem, report, model_name, model, is_screening, desk }
    }

    /// Gives an empty editor an example.
    pub fn arrive(self) {
        if self.source.read_untracked().is_empty() {
            self.start(Job::Source(FIRST.into()));
        }
    }

    pub fn edit(self, source: String) {
        // A browser may refuse to store it, and then the editor still works.
        let _ = storage().map(|storage| storage.set_item(DRAFT, &source));
        self.source.set(source);
    }

    /// Whether the text may be replaced. Only the visitor's own is asked about.
    fn may_replace(self) -> bool {
        let is_own = draft().is_some_and(|draft| draft == *self.source.read_untracked());
        !is_own || window().confirm_with_message("Replace your cipher in the editor?").unwrap_or(false)
    }

    pub fn start_from(self, name: String) {
        if !name.is_empty() && self.may_replace() {
            self.edit(String::new());
            self.start(Job::Source(name));
        }
    }

    pub async fn open(self, file: gloo_file::File) {
        if file.size() > MAX_SOURCE_BYTES as u64 {
            return self.problem.set(format!("{} is over the limit of {MAX_SOURCE_BYTES} bytes", file.name()));
        }
        match gloo_file::futures::read_as_text(&file).await {
            Ok(source) if self.may_replace() => {
                self.edit(source);
                self.check(false);
            }
            Ok(_) => {}
            Err(error) => self.problem.set(error.to_string()),
        }
    }

    pub fn check(self, pins: bool) {
        self.start(Job::Check { source: self.source.get_untracked(), pins });
    }

    pub fn screen(self) {
        let (source, difference) = (self.source.get_untracked(), self.difference.get_untracked());
        self.start(Job::Screen { source, difference, seconds: self.seconds.read_untracked().parse().unwrap_or(1) });
    }

    pub fn stop(self) {
        self.desk.interrupt();
        self.is_screening.set(false);
    }

    /// Each of these jobs gives a report and one more text.
    fn start(self, job: Job) {
        let (before, screens) = (self.source.get_untracked(), matches!(job, Job::Screen { .. }));
        let is_own = !matches!(job, Job::Source(_));
        self.is_screening.set(screens);
        for text in [self.problem, self.report, self.model_name] {
            text.set(String::new());
        }
        spawn_local(async move {
            let nothing = JsValue::NULL;
            let asking = self.desk.ask_with::<(String, String)>(None, Request::Lab(job), &nothing);
            let Some(answer) = self.desk.until_interrupted(asking).await else { return };
            self.is_screening.set(false);
            match answer {
                Ok(((report, text), file)) => {
                    self.report.set(report);
                    if screens {
                        self.model.set_value(file);
                        self.model_name.set(text);
                    } else if *self.source.read_untracked() == before && text != before {
                        if is_own { self.edit(text) } else { self.source.set(text) }
                    }
                }
                Err(trouble) => self.problem.set(trouble.to_string()),
            }
        });
    }
}
