//! Choosing a model, and what the open one says of itself.

use super::widgets::{
    Item, accuracy, button, device_menu, facts, file_button, grouped, live, menu, panel, primary, text, unless_hidden,
};
use crate::page::Lab;
use crate::page::models::{Models, Question};
use crate::protocol::{Card, Measurement};
use engine::model::{BuiltIn, Control, Source};
use leptos::prelude::*;
use leptos::task::spawn_local;

pub fn model(lab: Lab) -> AnyView {
    let Lab { models, devices, bulk, .. } = lab;
    let device =
        move |lab| device_menu(lab, move || devices.wanted.get(), move |choice| spawn_local(devices.choose(choice)));
    let open =
        move |lab: Lab| file_button("Open a model file", Box::new(move |file| spawn_local(lab.take_file(file, true))));
    let body = view! {
        <div class="controls">{unless_hidden(lab, Control::Model, chooser)} {unless_hidden(lab, Control::Device, device)}</div>
        {live(move || Some(facts(describe(models.card()?, bulk.measurement.get()))))}
        <div class="controls">{button("Test it here", move || bulk.measure())} {unless_hidden(lab, Control::Model, open)}</div>
    };
    let hint = move || match (models.is_loading.get(), bulk.is_measuring.get()) {
        (true, _) => "Loading…".into(),
        (_, true) => "Testing, for three seconds…".into(),
        _ => String::new(),
    };
    panel("model", "Model", text(hint), body)
}

fn chooser(lab: Lab) -> AnyView {
    let items = move || {
        let mut items: Vec<Item> = BuiltIn::ALL.iter().map(|model| Item::new(model, model)).collect();
        items.extend(lab.models.kept.read().iter().map(|kept| Item::new(&kept.sha256, &kept.name)));
        // So that the menu goes back when a model fails to open.
        lab.models.is_loading.track();
        let Some(open) = lab.models.opened.get() else { return (items, String::new()) };
        let value = if let Source::BuiltIn(model) = open.source { model.name() } else { &open.card.listing.sha256 };
        if items.iter().all(|item| item.value != value) {
            items.push(Item { is_enabled: false, ..Item::new(value, &open.card.listing.name) });
        }
        (items, value.into())
    };
    let choose = move |value: String| lab.open(BuiltIn::named(&value).map_or(Source::Kept(value), Source::BuiltIn));
    menu("Model", Box::new(items), Box::new(choose))
}

fn describe(
    Card { listing, origin, original_test, .. }: Card,
    measurement: Option<Measurement>,
) -> Vec<(&'static str, String)> {
    let stated = match (&listing.test, &original_test) {
        (Some(test), _) => accuracy(test),
        (None, Some(test)) => format!("not measured since the rounding; before it, {}", accuracy(test)),
        (None, None) => "not measured".into(),
    };
    let mut facts = vec![
        ("Name", listing.name),
        ("Setting", listing.setting),
        ("Kind", listing.kind),
        ("Origin", origin),
        ("Accuracy", stated),
    ];
    facts.extend(measurement.map(|Measurement { result, pairs_per_second, device }| {
        (
            "Tested here",
            format!("{}\n{} pairs a second on {device}", accuracy(&result), grouped(pairs_per_second as u64)),
        )
    }));
    facts
}

pub fn question(models: Models) -> AnyView {
    let banner = move |Question { host, url, source }| {
        view! {
            <div class="banner">
                <p>
                    "The link's model is on another host, " <strong>{host}</strong>
                    ". Fetching it shows your IP address to that host, and to any that it redirects to."
                    <code>{url}</code>
                </p>
                {primary("Fetch the model", move || models.open(source.clone()))}
                {button("Do not fetch", move || models.question.set(None))}
            </div>
        }
        .into_any()
    };
    view! { <div id="question" role="status">{live(move || models.question.get().map(banner))}</div> }.into_any()
}
