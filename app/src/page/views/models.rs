//! The site's models and the visitor's own.

use super::widgets::{aside, button, file_button, grouped, live, panel, styled_button, text};
use crate::page::download::save;
use crate::page::{Lab, shelf};
use engine::model::{Address, BuiltIn, Listing, Source, View};
use leptos::prelude::*;
use leptos::task::spawn_local;

pub fn models(lab: Lab) -> AnyView {
    let own = view! {
        {live(move || {
            let kept = lab.models.kept.get();
            Some(if kept.is_empty() { aside("None yet. Train one here, or open a file from ndlab train.") } else { table(lab, kept, true) })
        })}
        <div class="controls">{file_button("Open a model file", Box::new(move |file| spawn_local(lab.take_file(file, true))))}</div>
    };
    view! {
        <div class="column">
            {panel("list", "Your models", "This browser keeps them. Nothing is uploaded.", own)}
            {panel("list", "Models on this site", "Each accuracy is on fresh pairs.", live(move || Some(table(lab, lab.library.listings.get()?, false))))}
        </div>
    }
    .into_any()
}

fn table(lab: Lab, listings: Vec<Listing>, are_kept: bool) -> AnyView {
    let row = move |listing: Listing| {
        let result = listing.test.map_or(("not measured".into(), String::new()), |test| {
            let reach = (test.interval[1] - test.interval[0]) / 2.0;
            (format!("{:.4} ± {reach:.4}", test.accuracy), format!("{} pairs", grouped(test.samples)))
        });
        let source = match &listing.url {
            _ if are_kept => Some(Source::Kept(listing.sha256.clone())),
            Some(url) => Address::checked(url.clone(), listing.sha256.clone()).ok().map(Source::Address),
            None => BuiltIn::named(&listing.name).map(Source::BuiltIn),
        };
        let open = move |source: Source| {
            button("Classify with it", move || {
                lab.open(source.clone());
                lab.place.go(View::Classify);
            })
        };
        let actions: Vec<AnyView> =
            source.map(open).into_iter().chain(are_kept.then(|| own_actions(lab, &listing.sha256))).collect();
        view! {
            <tr>
                <th scope="row">{listing.name}</th>
                <td>{listing.setting} <small>{format!("{}; {} kB", listing.kind, grouped(listing.bytes as u64 / 1000))}</small></td>
                <td class="number">{result.0} <small>{result.1}</small></td>
                <td><div class="controls">{actions}</div></td>
            </tr>
        }
    };
    view! {
        <table>
            <thead><tr><th>"Name"</th> <th>"Setting"</th> <th class="number">"Accuracy"</th> <th>"Use"</th></tr></thead>
            <tbody>{listings.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
    .into_any()
}

fn own_actions(lab: Lab, sha256: &str) -> AnyView {
    let (sha256, is_sure) = (StoredValue::new(sha256.to_owned()), RwSignal::new(false));
    let download = move || {
        let sha256 = sha256.get_value();
        spawn_local(async move {
            match shelf::get(&sha256).await {
                Ok((name, file)) => save(&name, file),
                Err(error) => lab.notice.show("Cannot read the model", error),
            }
        })
    };
    // It may be the only copy, so it takes a second click.
    let remove = move || {
        if is_sure.get_untracked() { spawn_local(lab.models.forget(sha256.get_value())) } else { is_sure.set(true) }
    };
    let label = text(move || if is_sure.get() { "Remove for good" } else { "Remove" }.into());
    vec![button("Download", download), styled_button("", label, Box::new(remove))].into_any()
}
