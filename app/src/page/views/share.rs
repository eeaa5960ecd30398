//! A link to all that is on show.

use super::widgets::{button, grouped, live, panel, text, unless_hidden};
use crate::page::Lab;
use crate::protocol::{Job, Request};
use engine::model::{Control, Link, Packed, Source};
use leptos::ev::FocusEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::error::Error;
use wasm_bindgen_futures::JsFuture;
use web_sys::HtmlInputElement;

#[derive(Clone, Copy)]
struct Sharing {
    lab: Lab,
    is_open: RwSignal<bool>,
    address: RwSignal<String>,
    note: RwSignal<String>,
    /// Beside those that are hidden here already.
    hidden: RwSignal<Vec<Control>>,
    /// The last model that was packed, by its SHA-256, with what that cost.
    packed: StoredValue<Option<(String, Packed, String)>>,
}

/// The button, and the panel that it opens.
pub fn share(lab: Lab) -> (AnyView, AnyView) {
    let (is_open, address, note, hidden, packed) = Default::default();
    let sharing = Sharing { lab, is_open, address, note, hidden, packed };
    // A link on show is always one to the present state.
    Effect::new(move || {
        lab.link();
        is_open.set(false);
    });
    let choice = move |&control: &Control| {
        let toggle = move |_| {
            hidden.update(|hidden| {
                if hidden.extract_if(.., |known| *known == control).count() == 0 {
                    hidden.push(control)
                }
            });
            spawn_local(sharing.copy());
        };
        view! { <label><input type="checkbox" prop:checked=hidden.read_untracked().contains(&control) on:change=toggle /> {control.label()}</label> }
    };
    let body = move || {
        let select = |event: FocusEvent| event_target::<HtmlInputElement>(&event).select();
        view! {
            <div class="controls">
                <input type="text" aria-label="Link" readonly prop:value=address on:focus=select />
                {button("Close", move || is_open.set(false))}
            </div>
            <fieldset><legend>"For a lecture, hide"</legend> {Control::ALL.iter().map(choice).collect_view()}</fieldset>
        }
    };
    let hint = move || view! { <span id="share-note" aria-live="polite">{text(move || note.get())}</span> };
    let is_shown = Memo::new(move |_| is_open.get());
    (
        unless_hidden(lab, Control::Share, move |_| button("Copy a link to this", move || spawn_local(sharing.copy()))),
        live(move || is_shown.get().then(|| panel("share", "Share", hint(), body()))),
    )
}

impl Sharing {
    async fn copy(self) {
        self.is_open.set(true);
        self.address.set(String::new());
        self.note.set("Making the link…".into());
        self.note.set(match self.link().await {
            Ok((link, contents)) => {
                self.address.set(link.clone());
                format!(
                    "{} {contents}",
                    if write_to_clipboard(&link).await { "Copied." } else { "Copy it from the field." }
                )
            }
            Err(error) => format!("Cannot make a link: {error}."),
        });
    }

    /// With what the visitor should know before passing it on.
    async fn link(self) -> Result<(String, String), Box<dyn Error>> {
        let (Link { mut source, mut state }, shown) =
            untrack(|| self.lab.link().zip(self.lab.classifier.shown.get())).ok_or("no model is open")?;
        let (card, mut cost) = (&shown.model.card, String::new());
        if let Source::Kept(hash) = source.clone() {
            let known =
                self.packed.get_value().filter(|(known, ..)| *known == hash).map(|(_, packed, cost)| (packed, cost));
            let (packed, measured): (Packed, String) = match known {
                Some(known) => known,
                None => self.lab.devices.lab.ask(Some(&shown.model), Request::Lab(Job::Pack)).await?,
            };
            self.packed.set_value(Some((hash, packed.clone(), measured.clone())));
            (source, cost) = (Source::Whole(packed), measured);
        }
        let more: Vec<Control> =
            self.hidden.get_untracked().into_iter().filter(|control| !state.hidden.contains(control)).collect();
        state.hidden.extend(more);
        let (is_whole, has_key) = (matches!(source, Source::Whole(_)), !state.key.is_empty());
        let here = window().location().href().unwrap_or_default();
        let link = format!("{}#{}", here.split('#').next().unwrap_or_default(), Link { source, state }.to_fragment()?);
        let cipher = if card.has_own_cipher { ", and the text of its cipher" } else { "" };
        let whole =
            format!("Its {} characters hold the whole model, rounded{cipher}. {cost} ", grouped(link.len() as u64));
        Ok((
            link,
            [(is_whole, &whole[..]), (has_key, "It holds the pair's key.")]
                .iter()
                .filter(|it| it.0)
                .map(|it| it.1)
                .collect(),
        ))
    }
}

/// Browsers have a clipboard only on https and localhost, and may refuse even there.
async fn write_to_clipboard(text: &str) -> bool {
    window().is_secure_context() && JsFuture::from(window().navigator().clipboard().write_text(text)).await.is_ok()
}
