//! An editor for the visitor's cipher, with its check and its screening.

use super::paper::section;
use super::widgets::{
    Item, aside, button, controls, fault, field, file_button, live, menu, panel, primary, text, working,
};
use crate::page::Lab;
use crate::page::download::save;
use engine::model::View;
use leptos::prelude::*;
use leptos::task::spawn_local;

const TIMES: [(&str, &str); 4] =
    [("10", "10 seconds"), ("30", "30 seconds"), ("120", "2 minutes"), ("600", "10 minutes")];

pub fn design(lab: Lab) -> AnyView {
    let designer = lab.designer;
    designer.arrive();
    let ciphers = move || {
        let names = lab.library.catalogue.get().map(|catalogue| catalogue.ciphers).unwrap_or_default();
        // Read, so that the menu goes back to its first item once the text has come.
        designer.source.track();
        (
            [Item::new("", "A built-in cipher…")]
                .into_iter()
                .chain(names.iter().map(|name| Item::new(name, name)))
                .collect(),
            String::new(),
        )
    };
    let download = move |name: &'static str, text: RwSignal<String>| {
        move || save(name, gloo_file::Blob::new(&text.read_untracked()[..]).into())
    };
    let editor = view! {
        <textarea aria-label="Cipher file" spellcheck="false" autocapitalize="off" prop:value=move || designer.source.get()
            on:input=move |event| designer.edit(event_target_value(&event))></textarea>
    };
    let editor = vec![
        controls(vec![
            menu("Start from", Box::new(ciphers), Box::new(move |name| designer.start_from(name))),
            file_button("Open a file", Box::new(move |file| spawn_local(designer.open(file.into())))),
            button("Download", download("my.cipher", designer.source)),
        ]),
        editor.into_any(),
        controls(vec![
            button("Check", move || designer.check(false)),
            button("Pin a vector", move || designer.check(true)),
        ]),
    ];

    let times = move || (TIMES.map(|(value, label)| Item::new(value, label)).into(), designer.seconds.get());
    let label = move || if designer.is_screening.get() { "Stop" } else { "Screen it" }.into();
    let act = move || if designer.is_screening.get_untracked() { designer.stop() } else { designer.screen() };
    let classify = move || {
        lab.classifier.expect(None);
        lab.place.go(View::Classify);
        lab.models.open_file(designer.model_name.get_untracked(), designer.model.get_value());
    };
    let results = vec![
        controls(vec![
            field(
                "Difference, or empty to search",
                designer.difference.into(),
                Box::new(move |text| designer.difference.set(text)),
            ),
            menu("Time", Box::new(times), Box::new(move |seconds| designer.seconds.set(seconds))),
            primary(text(label), act),
        ]),
        live(move || designer.is_screening.get().then(|| aside(working(designer.desk.progress.get())))),
        fault(designer.problem),
        live(move || {
            let report = designer.report.get();
            let mut buttons = vec![button("Download the report", download("report.html", designer.report))];
            buttons.extend(
                (!designer.model_name.read().is_empty()).then(|| button("Classify with its network", classify)),
            );
            let report = section(&report, "screen").or_else(|| section(&report, "check"))?.inner_html();
            Some(vec![view! { <div class="report" inner_html=report></div> }.into_any(), controls(buttons)].into_any())
        }),
    ];
    view! {
        <div class="halves design">
            {panel("", "Your cipher", "It stays in this browser, and is in no link to this view.", editor)}
            {panel("", "Screening", "How many rounds can be told from random, on one thread.", results)}
        </div>
    }
    .into_any()
}
