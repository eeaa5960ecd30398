//! The reasons for the verdict, and the other two verdicts. They follow the network's, and never hold it up.

use super::classifier::{Classifier, Shown};
use super::devices::Devices;
use super::latest::follow;
use super::notice::Notice;
use super::place::Place;
use crate::protocol::{Job, Masks, Request};
use crate::remote::Trouble;
use engine::model::{Control, View};
use leptos::prelude::*;
use leptos::task::spawn_local;

/// None until it has come.
pub type Awaited<T> = RwSignal<Option<Result<T, Trouble>>>;

#[derive(Clone, Copy)]
pub struct Rivals {
    /// Of each input bit in the logit.
    pub shares: RwSignal<Option<Vec<f32>>>,
    pub masks: Awaited<Option<Masks>>,
    pub key_rank: Awaited<f32>,
    pub is_busy: RwSignal<bool>,
    pub is_searching: RwSignal<bool>,
    classifier: Classifier,
    devices: Devices,
    notice: Notice,
}

impl Rivals {
    pub fn new(classifier: Classifier, devices: Devices, place: Place, notice: Notice) -> Self {
        let (shares, masks, key_rank): (RwSignal<_>, Awaited<_>, Awaited<_>) = Default::default();
        let hash =
            Memo::new(move |_| classifier.shown.read().as_ref().map(|shown| shown.model.card.listing.sha256.clone()));
        Effect::new(move || {
            // Read, since a memo that is only tracked is never computed.
            hash.with(|_| ());
            shares.set(None);
            masks.set(None);
            key_rank.set(None);
        });
        // Their worker is large, and waits until the first verdict is there.
        let wanted = Memo::new(move |_| {
            let is_time = classifier.study.read().is_some() && place.view.get() == View::Classify;
            [Control::Reasons, Control::Others].map(|control| is_time && place.shows(control))
        });
        let is_searching = RwSignal::new(false);
        let changes = move || Some((classifier.shown.get()?, wanted.get())).filter(|_| !is_searching.get());
        let is_busy = follow(changes, async move |(Shown { model, specimen }, [reasons, others])| {
            let job = |job: fn(Vec<u32>) -> Job| Request::Lab(job(specimen.pair.clone()));
            let is_current = || hash.read_untracked().as_ref() == Some(&model.card.listing.sha256);
            if reasons {
                shares.set(
                    devices.lab.ask(Some(&model), job(Job::Attribute)).await.ok().flatten().filter(|_| is_current()),
                );
            }
            if reasons || others {
                masks.set(Some(devices.lab.ask(Some(&model), job(Job::Masks)).await).filter(|_| is_current()));
            }
            if others && is_current() {
                key_rank.set(Some(devices.lab.ask(Some(&model), job(Job::KeyRank)).await).filter(|_| is_current()));
            }
        });
        Self { shares, masks, key_rank, is_busy, is_searching, classifier, devices, notice }
    }

    pub fn search(self) {
        let Some(Shown { model, .. }) = self.classifier.shown.get_untracked() else { return };
        self.is_searching.set(true);
        spawn_local(async move {
            if let Err(trouble) = self.devices.lab.ask::<()>(Some(&model), Request::Lab(Job::SearchMasks)).await {
                self.notice.show("Cannot build an M-ODT model", trouble);
            }
            self.is_searching.set(false);
        });
    }
}
