//! The views and their panels. Text goes into the document only as text nodes, so nothing from a model or a link
//! becomes markup. The one exception is a report, which the engine wrote and escaped.

mod attack;
mod batch;
mod bits;
mod design;
mod file;
mod import;
mod masks;
mod model;
mod models;
mod pair;
mod paper;
mod plot;
mod rounds;
mod share;
mod train;
mod verdict;
mod widgets;

use super::Lab;
use engine::model::{Control, View};
use leptos::prelude::*;
use widgets::unless_hidden;

pub fn page(lab: Lab) -> impl IntoView {
    let tab = move |&view: &View| {
        let current = move || (lab.place.view.get() == view).then_some("page");
        view! { <button aria-current=current on:click=move |_| lab.place.go(view)>{view.label()}</button> }
    };
    Effect::new(move || document().set_title(&format!("ndlab: {}", lab.place.view.get().label())));
    let (share_button, share_panel) = share::share(lab);
    view! {
        <header class="masthead">
            <h1>"ndlab"</h1>
            {unless_hidden(lab, Control::Tabs, move |_| view! { <nav aria-label="Views">{View::ALL.iter().map(tab).collect_view()}</nav> }.into_any())}
            {share_button}
        </header>
        <main>
            {lab.notice.view()}
            {model::question(lab.models)}
            {import::import(lab)}
            {share_panel}
            {move || match lab.place.view.get() {
                View::Classify => classify(lab),
                View::Train => train::train(lab),
                View::Screen => design::design(lab),
                View::Attack => attack::attack(lab),
                View::Paper => paper::paper(lab),
                View::Models => models::models(lab),
            }}
        </main>
    }
}

fn classify(lab: Lab) -> AnyView {
    view! {
        {verdict::verdicts(lab)}
        <div class="instrument">
            <div class="column">
                {pair::pair(lab)} {pair::inputs(lab)} {unless_hidden(lab, Control::Truth, rounds::rounds)}
                {unless_hidden(lab, Control::File, file::file)}
            </div>
            <div class="column">
                {model::model(lab)} {unless_hidden(lab, Control::Batch, batch::batch)}
                {unless_hidden(lab, Control::Reasons, masks::masks)}
            </div>
        </div>
    }
    .into_any()
}
