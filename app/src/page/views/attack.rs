//! Key recovery: a ranking of the last round's keys, and the attack on 11 rounds.

use super::paper::section;
use super::widgets::{Item, aside, button, controls, fault, field, live, menu, panel, primary, text, working};
use crate::page::Lab;
use crate::page::attacker::Attacker;
use crate::page::download::save;
use crate::protocol::Job;
use leptos::prelude::*;

pub fn attack(Lab { ranker, attacker, attack_rounds: rounds, .. }: Lab) -> AnyView {
    let choices = move || ([9, 10, 11].map(|rounds| Item::new(rounds, rounds)).into(), rounds.get().to_string());
    let choose = menu("Rounds", Box::new(choices), Box::new(move |chosen| rounds.set(chosen.parse().unwrap_or(11))));
    let ranking = experiment(ranker, "rank", "Rank the keys", Vec::new(), Box::new(|seed| Job::Rank(Some(seed))));
    let job = move |seed| Job::Attack { rounds: rounds.get_untracked(), seed };
    let attack = experiment(attacker, "attack", "Attack", vec![choose], Box::new(job));
    view! {
        <div class="halves design">
            {panel("", "The last round key", "9 rounds of SPECK-32/64 under a secret key. A network scores all 65,536 keys of the last round, two chosen pairs at a time, and the right one rises.", ranking)}
            {panel("", "The whole key", "Gohr’s attack sees only chosen plaintexts and their ciphertexts. On 11 rounds it takes up to a minute here, and fails for about one challenge in four.", attack)}
        </div>
    }
    .into_any()
}

/// `id` is that of its report.
fn experiment(
    attacker: Attacker,
    id: &'static str,
    verb: &'static str,
    mut choices: Vec<AnyView>,
    job: Box<dyn Fn(u32) -> Job>,
) -> Vec<AnyView> {
    let label = move || if attacker.is_running.get() { "Stop" } else { verb }.into();
    let act = move || if attacker.is_running.get_untracked() { attacker.stop() } else { attacker.start(&job) };
    choices.push(field("Challenge", attacker.seed.into(), Box::new(move |seed| attacker.seed.set(seed))));
    choices.push(primary(text(label), act));
    let download =
        move || save(&format!("{id}.html"), gloo_file::Blob::new(&attacker.report.read_untracked()[..]).into());
    let is_waiting = move || attacker.is_running.get() && attacker.report.read().is_empty();
    let has_ended = Memo::new(move |_| !attacker.is_running.get() && !attacker.report.read().is_empty());
    vec![
        controls(choices),
        live(move || is_waiting().then(|| aside(working(attacker.desk.progress.get())))),
        fault(attacker.problem),
        live(move || {
            let report = section(&attacker.report.read(), id)?.inner_html();
            Some(view! { <div class="report" inner_html=report></div> }.into_any())
        }),
        live(move || has_ended.get().then(|| controls(vec![button("Download the report", download)]))),
    ]
}
