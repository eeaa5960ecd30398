//! The three verdicts, side by side.

use super::widgets::{button, live, text, unless_hidden, working};
use crate::page::Lab;
use engine::distinguisher::{is_real, score};
use engine::model::Control;
use leptos::prelude::*;

pub fn verdicts(lab: Lab) -> AnyView {
    let Lab { classifier, devices, .. } = lab;
    let logit = Signal::derive(move || classifier.study.read().as_ref().map(|study| study.logit));
    let title = move || {
        if lab.models.opened.read().as_ref().is_none_or(|open| open.is_network) { "Network" } else { "Model" }.into()
    };
    let device = text(move || match &*classifier.study.read() {
        _ if devices.wanted.get() != devices.in_use.get() => "On the CPU while WebGPU loads…".into(),
        study => study.as_ref().map(|study| format!("Scored on {}", study.device)).unwrap_or_default(),
    });
    view! {
        <div class="verdicts">
            {card(lab, "own", text(title), logit, Signal::derive(move || classifier.is_busy()), device)}
            {unless_hidden(lab, Control::Others, others)}
        </div>
    }
    .into_any()
}

fn others(lab: Lab) -> AnyView {
    let Lab { rivals, devices, .. } = lab;
    let by_keys = Signal::derive(move || rivals.key_rank.get()?.ok());
    let about_keys = text(move || match rivals.key_rank.get() {
        None => "Counting its table…".into(),
        Some(Ok(_)) => "Tries every last round key on a table".into(),
        Some(Err(trouble)) => format!("None here: {trouble}"),
    });
    let by_masks = Signal::derive(move || Some(rivals.masks.read().as_ref()?.as_ref().ok()?.as_ref()?.logit));
    let about_masks = live(move || {
        Some(match &*rivals.masks.read() {
            _ if rivals.is_searching.get() => working(devices.lab.progress.get()).into_any(),
            None => String::from("Loading…").into_any(),
            Some(Ok(Some(masks))) => format!("Trees on {}", masks.model).into_any(),
            Some(Ok(None)) => button("Build a small one for this setting", move || rivals.search()),
            Some(Err(trouble)) => format!("None here: {trouble}").into_any(),
        })
    });
    vec![
        card(lab, "key-rank", "Average key rank".into_any(), by_keys, rivals.is_busy.into(), about_keys),
        card(lab, "modt", "M-ODT".into_any(), by_masks, rivals.is_busy.into(), about_masks),
    ]
    .into_any()
}

fn card(
    lab: Lab,
    id: &'static str,
    title: AnyView,
    logit: Signal<Option<f32>>,
    is_busy: Signal<bool>,
    foot: AnyView,
) -> AnyView {
    let shown = move |show: fn(f32) -> String| text(move || logit.get().map_or("–".into(), show));
    let class = move || {
        format!("panel verdict {}", logit.get().map_or("", |logit| if is_real(logit) { "real" } else { "random" }))
    };
    // Short enough for one line, so that the bits below do not move under a finger.
    let truth = move || match (lab.classifier.truth(), logit.get()) {
        (Some(truth), Some(logit)) if lab.place.shows(Control::Truth) => {
            format!(
                "{}: it is {}",
                if truth == is_real(logit) { "✓ Right" } else { "✗ Wrong" },
                if truth { "real" } else { "random" }
            )
        }
        _ => String::new(),
    };
    view! {
        <section id=id class=class aria-busy=move || is_busy.get().to_string()>
            <header>
                <h2>{title}</h2>
                <p class="truth">{text(truth)}</p>
            </header>
            <div class="answer" aria-live=if id == "own" { "polite" } else { "off" } aria-atomic="true">
                <strong>{shown(|logit| if is_real(logit) { "Real" } else { "Random" }.into())}</strong>
                <dl>
                    <div><dt>"Score"</dt> <dd class="score">{shown(|logit| format!("{:.4}", score(logit)))}</dd></div>
                    <div><dt>"Logit"</dt> <dd class="logit">{shown(|logit| format!("{logit:+.4}"))}</dd></div>
                </dl>
            </div>
            <div class="track" style=move || format!("--score: {:.3}", logit.get().map_or(0.5, score))></div>
            <p class="aside foot">{foot}</p>
        </section>
    }
    .into_any()
}
