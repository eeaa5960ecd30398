//! Choosing what to train, and watching it learn.

use super::plot::{Axis, Curve, plot};
use super::widgets::{
    Item, accuracy, aside, button, device_menu, facts, field, grouped, live, menu, panel, primary, text, unless_hidden,
};
use crate::page::Lab;
use crate::page::download::save;
use crate::page::trainer::{Phase, Trainer};
use crate::protocol::Spell;
use engine::model::{Control, Exercise, View};
use leptos::prelude::*;

const SAMPLES: [(&str, &str); 5] =
    [("5e4", "50,000"), ("5e5", "500,000"), ("2e6", "2 million"), ("1e7", "10 million"), ("5e7", "50 million")];
const DEPTHS: [usize; 5] = [0, 1, 2, 5, Exercise::MAX_DEPTH];

type Part = fn(&mut Exercise) -> &mut String;

pub fn train(lab: Lab) -> AnyView {
    let trainer = lab.trainer;
    let action = move || match trainer.phase.get() {
        Phase::Idle => "Start",
        Phase::Starting => "Starting…",
        Phase::Running => "Pause",
        Phase::Paused => "Go on",
        Phase::Testing => "Testing…",
    };
    let device =
        move |lab| device_menu(lab, move || trainer.device_choice(), move |choice| trainer.choice.set(Some(choice)));
    let is_on = Memo::new(move |_| trainer.phase.get() != Phase::Idle);
    let choices = view! {
        <div class="controls">{unless_hidden(lab, Control::Settings, settings)} {unless_hidden(lab, Control::Device, device)}</div>
        <p class="field-problem" aria-live="polite">{text(move || trainer.problem.get().unwrap_or_default())}</p>
        <div class="controls run">
            {primary(text(move || action().into()), move || trainer.toggle())}
            {live(move || is_on.get().then(|| button("Stop", move || trainer.stop())))}
            <p id="progress">{text(move || progress(trainer))}</p>
        </div>
    };
    let command = view! { <pre id="command">{text(move || trainer.preview.get().map(|preview| preview.command).unwrap_or_default())}</pre> };
    view! {
        <div class="column">
            {panel("exercise", "Train a network", "Every sample is new. A change of these stops the run.", choices)}
            <div class="halves">
                {panel("", "Accuracy", "On each batch, before it is learnt.", live(move || Some(curves(trainer, true))))}
                {panel("", "Loss", "The cross-entropy. A coin has 0.693.", live(move || Some(curves(trainer, false))))}
            </div>
            <div class="halves">
                {live(move || outcome(lab))}
                {panel("", "At full scale", "The same, on your own CPU or GPU.", command)}
            </div>
        </div>
    }
    .into_any()
}

fn settings(Lab { place, trainer, library, .. }: Lab) -> AnyView {
    let value = move |part: Part| {
        let own = part(&mut place.state.get().exercise).clone();
        if own.is_empty() {
            part(&mut trainer.preview.get().map(|preview| preview.exercise).unwrap_or_default()).clone()
        } else {
            own
        }
    };
    let set = move |part: Part| Box::new(move |text| *part(&mut place.state.write().exercise) = text);
    let choices = move |part: Part, all: Box<dyn Fn() -> Vec<Item> + Send + Sync>| {
        Box::new(move || {
            // A link may have a value that is not on offer.
            let (mut all, chosen) = (all(), value(part));
            all.extend(all.iter().all(|item| item.value != chosen).then(|| Item::new(&chosen, &chosen)));
            (all, chosen)
        })
    };
    let typed = move |label, part: Part| field(label, Signal::derive(move || value(part)), set(part));
    let chosen = move |label, part: Part, all| menu(label, choices(part, all), set(part));
    let plain = |names: Vec<String>| names.iter().map(|name| Item::new(name, name)).collect();
    let ciphers =
        Box::new(move || plain(library.catalogue.get().map(|catalogue| catalogue.ciphers).unwrap_or_default()));
    // Another cipher has other differences and inputs.
    let choose_cipher = move |cipher| {
        let exercise = &mut place.state.write().exercise;
        *exercise = Exercise {
            cipher,
            depth: exercise.depth.clone(),
            samples: exercise.samples.clone(),
            ..Exercise::default()
        };
    };
    vec![
        menu("Cipher", choices(|it| &mut it.cipher, ciphers), Box::new(choose_cipher)),
        typed("Rounds", |it| &mut it.rounds),
        typed("Difference", |it| &mut it.difference),
        chosen(
            "Inputs",
            |it| &mut it.inputs,
            Box::new(move || plain(trainer.preview.get().map(|it| it.presets).unwrap_or_default())),
        ),
        chosen("Depth", |it| &mut it.depth, Box::new(|| DEPTHS.map(|depth| Item::new(depth, depth)).into())),
        chosen(
            "Samples",
            |it| &mut it.samples,
            Box::new(|| SAMPLES.map(|(value, label)| Item::new(value, label)).into()),
        ),
    ]
    .into_any()
}

fn progress(trainer: Trainer) -> String {
    let Some(&Spell { samples, total, accuracy, samples_per_second, .. }) = trainer.spells.read().last() else {
        return if trainer.phase.get() == Phase::Idle { "" } else { "Getting ready…" }.into();
    };
    let [samples, total, rate] = [samples, total, samples_per_second as u64 / 100 * 100].map(grouped);
    format!("Accuracy {accuracy:.3} after {samples} of {total} samples, at {rate} a second on {}", trainer.device.get())
}

fn curves(trainer: Trainer, of_accuracy: bool) -> AnyView {
    let (spells, preview) = (trainer.spells.get(), trainer.preview.get());
    let planned = preview.as_ref().and_then(|preview| preview.exercise.samples.parse().ok());
    let ends = [0.0, spells.last().map(|spell| spell.total as f64).or(planned).unwrap_or(1.0)];
    let (name, chance) = if of_accuracy { ("accuracy", 0.5) } else { ("loss", std::f64::consts::LN_2) };
    let points: Vec<_> = spells
        .iter()
        .map(|spell| [spell.samples as f64, if of_accuracy { spell.accuracy } else { spell.loss }])
        .collect();
    let summary =
        points.last().map_or(format!("No {name} yet"), |[_, last]| format!("The {name} has come to {last:.3}"));
    let published = preview.and_then(|preview| preview.published).filter(|_| of_accuracy);
    let room = points.is_empty().then_some(if of_accuracy { 1.0 } else { 0.0 });
    let values = Axis::around(name, points.iter().map(|point| point[1]).chain([chance]).chain(published).chain(room));
    let mut curves = vec![Curve { name: "this network".into(), class: "real", points }];
    curves.extend(published.map(|at| Curve {
        name: format!("published: {at:.3}"),
        class: "plain dashed",
        points: ends.map(|end| [end, at]).into(),
    }));
    plot(summary, [Axis { name: "samples", range: ends }, values], curves)
}

fn outcome(lab: Lab) -> Option<AnyView> {
    let model = lab.trainer.trained.get()?;
    let (listing, own) = (model.card.listing.clone(), model.clone());
    let classify = move || {
        lab.models.opened.set(Some(own.clone()));
        lab.place.go(View::Classify);
    };
    let body = view! {
        {facts(vec![("Name", listing.name), ("Setting", listing.setting), ("Accuracy", listing.test.as_ref().map(accuracy).unwrap_or_default())])}
        <div class="controls">
            {primary("Classify with it", classify)}
            {button("Download", move || save(&model.card.listing.name, model.file.clone()))}
            {aside("It is the open model now, so “Copy a link to this” shares it.")}
        </div>
    };
    Some(panel("trained", "Your network", "It is kept under Models.", body))
}
