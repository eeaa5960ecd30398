//! The site's lists, each fetched when a view first needs it, and runs of the paper's results.

use super::desk::Desk;
use super::devices::Devices;
use super::download::{download, resolve};
use super::latest::follow;
use super::notice::Notice;
use super::place::Place;
use crate::protocol::{Catalogue, Job, Program, Request};
use engine::model::{Listing, View};
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::collections::BTreeMap;
use std::error::Error;

/// What `ndlab reproduce all` wrote.
pub const STORED_RUN: &str = "paper.html";

#[derive(Clone, Copy)]
pub struct Library {
    pub catalogue: RwSignal<Option<Catalogue>>,
    pub listings: RwSignal<Option<Vec<Listing>>>,
    pub stored_run: RwSignal<Option<String>>,
    /// By result: an HTML document, and the seconds that it took.
    pub runs: RwSignal<BTreeMap<String, (String, f64)>>,
    pub running: RwSignal<Option<String>>,
    pub desk: Desk,
    notice: Notice,
}

impl Library {
    pub fn new(devices: Devices, place: Place, notice: Notice) -> Self {
        let fetch = async |path| Ok::<_, Box<dyn Error>>(download(&resolve(path)?).await?);
        let catalogue = once(
            place,
            notice,
            &[View::Train, View::Screen, View::Paper],
            "the list of ciphers and results",
            async move || Ok(devices.lab.ask(None, Request::Lab(Job::Catalogue)).await?),
        );
        let listings = once(place, notice, &[View::Models], "the list of models", async move || {
            Ok(serde_json::from_slice(&fetch(Listing::PATH).await?)?)
        });
        let stored_run = once(place, notice, &[View::Paper], "the stored run", async move || {
            Ok(String::from_utf8(fetch(STORED_RUN).await?)?)
        });
        let (runs, running) = Default::default();
        Self { catalogue, listings, stored_run, runs, running, desk: Desk::new(Program::Lab), notice }
    }

    pub fn run(self, id: String, is_full_size: bool) {
        self.running.set(Some(id.clone()));
        spawn_local(async move {
            let (start, request) = (js_sys::Date::now(), Request::Lab(Job::Reproduce { id: id.clone(), is_full_size }));
            match self.desk.until_interrupted(self.desk.ask(None, request)).await {
                Some(Ok(html)) => drop(self.runs.write().insert(id, (html, (js_sys::Date::now() - start) / 1e3))),
                Some(Err(trouble)) => self.notice.show(format!("Cannot run {id}"), trouble),
                None => {}
            }
            self.desk.clear().await;
            self.running.set(None);
        });
    }
}

/// After a failure, the next visit to such a view tries again.
fn once<T: Send + Sync + 'static>(
    place: Place,
    notice: Notice,
    views: &'static [View],
    what: &'static str,
    fetch: impl AsyncFn() -> Result<T, Box<dyn Error>> + 'static,
) -> RwSignal<Option<T>> {
    let value = RwSignal::new(None);
    follow(
        move || views.contains(&place.view.get()).then_some(()),
        async move |()| {
            if value.with_untracked(Option::is_none) {
                value.set(fetch().await.map_err(|error| notice.show(format!("Cannot load {what}"), error)).ok());
            }
        },
    );
    value
}
