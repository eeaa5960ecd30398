//! The parts that panels are made of. Each is an `AnyView`, which keeps the page's binary small.

use crate::page::Lab;
use crate::page::devices::{Adapter, Choice};
use crate::protocol::Progress;
use engine::evaluation::Evaluation;
use engine::model::Control;
use leptos::prelude::*;
use web_sys::HtmlInputElement;

pub fn unless_hidden(lab: Lab, control: Control, part: impl Fn(Lab) -> AnyView + Send + 'static) -> AnyView {
    let is_shown = Memo::new(move |_| lab.place.shows(control));
    live(move || is_shown.get().then(|| untrack(|| part(lab))))
}

/// A part that is drawn again when what it reads changes. All such parts share one piece of code in the binary.
pub fn live(part: impl Fn() -> Option<AnyView> + Send + 'static) -> AnyView {
    let part: Box<dyn Fn() -> Option<AnyView> + Send> = Box::new(part);
    part.into_any()
}

/// The same for text.
pub fn text(part: impl Fn() -> String + Send + 'static) -> AnyView {
    let part: Box<dyn Fn() -> String + Send> = Box::new(part);
    part.into_any()
}

pub fn panel(class: &'static str, title: &'static str, hint: impl IntoAny, body: impl IntoAny) -> AnyView {
    erased_panel(class, title, hint.into_any(), body.into_any())
}

fn erased_panel(class: &'static str, title: &'static str, hint: AnyView, body: AnyView) -> AnyView {
    view! {
        <section class=format!("panel {class}") aria-label=title>
            <header>
                <h2>{title}</h2>
                <p>{hint}</p>
            </header>
            {body}
        </section>
    }
    .into_any()
}

pub fn button(label: impl Into<String>, act: impl Fn() + 'static) -> AnyView {
    styled_button("", label.into().into_any(), Box::new(act))
}

pub fn primary(label: impl IntoAny, act: impl Fn() + 'static) -> AnyView {
    styled_button("primary", label.into_any(), Box::new(act))
}

pub fn styled_button(class: &'static str, label: AnyView, act: Box<dyn Fn()>) -> AnyView {
    view! { <button class=class on:click=move |_| act()>{label}</button> }.into_any()
}

pub fn controls(parts: Vec<AnyView>) -> AnyView {
    view! { <div class="controls">{parts}</div> }.into_any()
}

/// Nothing while the message is empty.
pub fn fault(message: RwSignal<String>) -> AnyView {
    let shown = |message: String| view! { <pre class="fault" role="alert" tabindex="0">{message}</pre> }.into_any();
    live(move || Some(message.get()).filter(|message| !message.is_empty()).map(shown))
}

pub fn aside(words: impl Into<String>) -> AnyView {
    view! { <p class="aside">{words.into()}</p> }.into_any()
}

pub fn facts(facts: Vec<(&'static str, String)>) -> AnyView {
    let rows = facts.into_iter().map(|(term, text)| view! { <dt>{term}</dt> <dd>{text}</dd> });
    view! { <dl class="facts">{rows.collect_view()}</dl> }.into_any()
}

pub fn file_button(label: &'static str, take: Box<dyn Fn(web_sys::File)>) -> AnyView {
    let pick = move |event| {
        let input: HtmlInputElement = event_target(&event);
        input.files().and_then(|files| files.get(0)).into_iter().for_each(&take);
        // Or the same file, once changed, could not be picked twice.
        input.set_value("");
    };
    view! { <label class="button">{label} <input type="file" on:change=pick /></label> }.into_any()
}

/// One of a menu's.
#[derive(Clone, PartialEq)]
pub struct Item {
    pub value: String,
    pub label: String,
    pub is_enabled: bool,
}

impl Item {
    pub fn new(value: impl ToString, label: impl ToString) -> Self {
        Self { value: value.to_string(), label: label.to_string(), is_enabled: true }
    }
}

/// `items` gives them all, with the value of the chosen one.
pub fn menu(
    label: &'static str,
    items: Box<dyn Fn() -> (Vec<Item>, String) + Send + Sync>,
    choose: Box<dyn Fn(String)>,
) -> AnyView {
    let items = Signal::derive(items);
    let option = move |Item { value, label, is_enabled }| {
        let own = value.clone();
        view! { <option value=value disabled=!is_enabled prop:selected=move || items.read().1 == own>{label}</option> }
    };
    let all = Memo::new(move |_| items.get().0);
    view! {
        <label class="field">
            <span>{label}</span>
            <select aria-label=label on:change=move |event| choose(event_target_value(&event))>
                {live(move || Some(all.get().into_iter().map(option).collect_view().into_any()))}
            </select>
        </label>
    }
    .into_any()
}

pub fn field(label: &'static str, value: Signal<String>, enter: Box<dyn Fn(String)>) -> AnyView {
    view! {
        <label class="field">
            <span>{label}</span>
            <input type="text" autocomplete="off" autocapitalize="off" spellcheck="false" prop:value=value
                on:change=move |event| enter(event_target_value(&event)) />
        </label>
    }
    .into_any()
}

pub fn device_menu(
    lab: Lab,
    chosen: impl Fn() -> Choice + Send + Sync + 'static,
    choose: impl Fn(Choice) + 'static,
) -> AnyView {
    const VALUES: [&str; 2] = ["cpu", "webgpu"];
    let items = move || {
        let (label, is_enabled) = match lab.devices.adapter.get() {
            Adapter::Unknown => ("WebGPU", false),
            Adapter::Missing => ("WebGPU (not available)", false),
            Adapter::Software => ("WebGPU (software)", true),
            Adapter::Hardware => ("WebGPU", true),
        };
        (
            vec![Item::new(VALUES[0], "CPU"), Item { is_enabled, ..Item::new(VALUES[1], label) }],
            VALUES[chosen() as usize].into(),
        )
    };
    menu(
        "Device",
        Box::new(items),
        Box::new(move |value| choose(if value == VALUES[0] { Choice::Cpu } else { Choice::WebGpu })),
    )
}

pub fn working(progress: Option<Progress>) -> String {
    progress.map_or("Working…".into(), |Progress { activity, share }| {
        format!("Working: {activity}, {:.0}%", 100.0 * share)
    })
}

pub fn accuracy(test: &Evaluation) -> String {
    let Evaluation { accuracy, tpr, tnr, samples, interval: [low, high], significant, .. } = *test;
    let (caveat, samples) = (if significant { "" } else { "; no significant advantage" }, grouped(samples));
    format!(
        "{accuracy:.4} on {samples} test pairs{caveat}\n95% interval {low:.4} to {high:.4}\nTPR {tpr:.4}, TNR {tnr:.4}"
    )
}

/// With its digits in threes.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}
