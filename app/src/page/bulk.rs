//! The open model on many pairs: a file of the visitor's, or fresh ones.

use super::devices::{Backroom, Devices};
use super::latest::follow;
use super::models::Models;
use super::notice::Notice;
use crate::protocol::{Measurement, Request};
use engine::scores::Summary;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsValue;
use web_sys::File;

#[derive(Clone)]
pub struct Scored {
    pub name: String,
    pub summary: Summary,
    /// A blob.
    pub csv: JsValue,
}

#[derive(Clone, Copy)]
pub struct Bulk {
    /// It is scored again by each model that is opened.
    pub file: RwSignal<Option<File>, LocalStorage>,
    pub scored: RwSignal<Option<Scored>, LocalStorage>,
    pub is_scoring: RwSignal<bool>,
    pub scoring: Backroom,
    pub measurement: RwSignal<Option<Measurement>>,
    pub is_measuring: RwSignal<bool>,
    measuring: Backroom,
    models: Models,
    devices: Devices,
    notice: Notice,
}

impl Bulk {
    pub fn new(models: Models, devices: Devices, notice: Notice) -> Self {
        let (file, scored) = (RwSignal::<Option<File>, _>::new_local(None), RwSignal::new_local(None));
        let (scoring, measuring, measurement) = (Backroom::new(), Backroom::new(), RwSignal::new(None));
        let changes = move || {
            let both = (file.get(), models.opened.get());
            scoring.interrupt();
            scored.set(None);
            both.0.zip(both.1)
        };
        let is_scoring = follow(changes, async move |(file, model)| {
            let desk = scoring.desk(devices.is_on_webgpu(&model));
            match desk.until_interrupted(desk.ask_with(Some(&model), Request::ScoreFile, &file)).await {
                Some(Ok((summary, csv))) => scored.set(Some(Scored { name: file.name(), summary, csv })),
                Some(Err(trouble)) => notice.show(format!("Cannot score {}", file.name()), trouble),
                None => {}
            }
            desk.clear().await;
        });
        Effect::new(move || {
            models.opened.track();
            measuring.interrupt();
            measurement.set(None);
        });
        let is_measuring = RwSignal::new(false);
        Self { file, scored, is_scoring, scoring, measurement, is_measuring, measuring, models, devices, notice }
    }

    pub fn measure(self) {
        let Some(model) = self.models.opened.get_untracked().filter(|_| !self.is_measuring.get_untracked()) else {
            return;
        };
        let desk = self.measuring.desk(self.devices.is_on_webgpu(&model));
        self.is_measuring.set(true);
        spawn_local(async move {
            let answer = desk.until_interrupted(desk.ask(Some(&model), Request::Measure)).await;
            self.measurement.set(
                answer.and_then(|answer| {
                    answer.map_err(|trouble| self.notice.show("Cannot test the model", trouble)).ok()
                }),
            );
            self.is_measuring.set(false);
        });
    }
}
