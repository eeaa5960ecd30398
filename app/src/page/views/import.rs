//! Asks for the setting that a file of Keras or PyTorch does not record.

use super::widgets::{button, controls, fault, field, live, panel, primary, text};
use crate::page::Lab;
use leptos::prelude::*;
use leptos::task::spawn_local;

pub fn import(lab: Lab) -> AnyView {
    let importer = lab.importer;
    let typed = |label, value: RwSignal<String>| field(label, value.into(), Box::new(move |text| value.set(text)));
    live(move || {
        let hint = format!(
            "{} does not say what it was trained on. An empty difference is the cipher's usual one.",
            importer.file.get()?.name()
        );
        let label = text(move || if importer.is_busy.get() { "Testing…" } else { "Import and test" }.into());
        let fields = controls(vec![
            typed("Cipher", importer.cipher),
            typed("Rounds", importer.rounds),
            typed("Difference", importer.difference),
            typed("Inputs", importer.inputs),
        ]);
        let buttons = controls(vec![
            primary(label, move || spawn_local(lab.import())),
            button("Cancel", move || importer.ask_about(None)),
        ]);
        Some(panel("import", "Import a network", hint, vec![fields, fault(importer.problem), buttons]))
    })
}
