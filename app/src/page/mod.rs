//! The page. State lives in small `Copy` structs of signals, and [`views`] only shows and calls them:
//!
//! ```text
//! place (the link) -> models (what is open) -> classifier, rivals, bulk, trainer, library, designer, attacker -> devices -> desk
//! ```

mod attacker;
mod bulk;
mod classifier;
mod designer;
mod desk;
mod devices;
mod download;
mod importer;
mod latest;
mod library;
mod models;
mod notice;
mod place;
mod rivals;
mod shelf;
mod trainer;
mod views;

use attacker::Attacker;
use bulk::Bulk;
use classifier::Classifier;
use designer::Designer;
use devices::Devices;
use engine::model::{BuiltIn, Link, Model, Source, State, View};
use importer::Importer;
use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use library::Library;
use models::Models;
use notice::Notice;
use place::Place;
use rivals::Rivals;
use trainer::Trainer;
use wasm_bindgen::JsCast;

#[derive(Clone, Copy)]
struct Lab {
    notice: Notice,
    place: Place,
    devices: Devices,
    models: Models,
    classifier: Classifier,
    rivals: Rivals,
    bulk: Bulk,
    trainer: Trainer,
    library: Library,
    importer: Importer,
    designer: Designer,
    ranker: Attacker,
    attacker: Attacker,
    attack_rounds: RwSignal<usize>,
}

/// Puts the instrument in place of the text that index.html shows while it loads.
pub fn mount() {
    let root = document().get_element_by_id("lab").expect("index.html has the element");
    root.set_text_content(None);
    mount_to(root.unchecked_into(), || views::page(Lab::start())).forget();
}

impl Lab {
    fn start() -> Self {
        let (notice, place) = (Notice::default(), Place::new());
        let devices = Devices::new(notice);
        let models = Models::new(devices, notice);
        let classifier = Classifier::new(models, devices, place, notice);
        let (rivals, bulk) = (Rivals::new(classifier, devices, place, notice), Bulk::new(models, devices, notice));
        let (trainer, library) = (Trainer::new(models, devices, place, notice), Library::new(devices, place, notice));
        let lab = Self {
            notice,
            place,
            devices,
            models,
            classifier,
            rivals,
            bulk,
            trainer,
            library,
            importer: Importer::new(),
            designer: Designer::new(),
            ranker: Attacker::new(),
            attacker: Attacker::new(),
            attack_rounds: RwSignal::new(11),
        };

        lab.follow_address();
        window_event_listener(ev::hashchange, move |_| lab.follow_address());
        Effect::new(move || {
            if let Some(link) = lab.link().filter(|_| !classifier.is_busy() && models.question.read().is_none()) {
                place.record(&link);
            }
        });
        // Left alone, a browser leaves the page for a file that is dropped on it.
        window_event_listener(ev::dragover, |event| event.prevent_default());
        window_event_listener(ev::drop, move |event| {
            if let Some(file) = event.data_transfer().and_then(|data| data.files()?.get(0)) {
                event.prevent_default();
                spawn_local(lab.take_file(file, false));
            }
        });
        lab
    }

    /// To what is on show.
    fn link(self) -> Option<Link> {
        let (state, shown) = (self.place.state.get(), self.classifier.shown.get()?);
        let [pair, key] = shown.texts();
        Some(Link { source: shown.model.source.clone(), state: State { pair, key, ..state } })
    }

    fn follow_address(self) {
        let fragment = window().location().hash().unwrap_or_default();
        let home = Link { source: Source::BuiltIn(BuiltIn::FIRST), state: State::default() };
        match if fragment.is_empty() { Ok(home) } else { Link::from_fragment(&fragment) } {
            Ok(Link { source, state }) => {
                self.classifier.expect(Some([state.pair.clone(), state.key.clone()]));
                self.place.arrive(state);
                if untrack(|| self.models.is_open(&source)) {
                    self.models.wish();
                    self.models.opened.notify();
                } else {
                    self.models.open_link(source);
                }
            }
            Err(error) => {
                self.notice.show("Cannot open the link", error);
                self.models.fill_if_empty();
            }
        }
    }

    /// By the visitor's own choice.
    fn open(self, source: Source) {
        self.classifier.expect(None);
        self.place.step();
        self.models.open(source);
    }

    /// A model, another program's network, a cipher, or else pairs. `is_model` rules out the last two.
    async fn take_file(self, file: web_sys::File, is_model: bool) {
        let blob = gloo_file::File::from(file.clone());
        match gloo_file::futures::read_as_bytes(&blob.slice(0, 32)).await {
            Ok(start) if Model::could_import(&file.name(), &start) => match Model::check_length(blob.size()) {
                Ok(()) => self.importer.ask_about(Some(file)),
                Err(error) => self.notice.show(format!("Cannot import {}", file.name()), error),
            },
            Ok(start) if is_model || Model::could_be(&start) => self.open_file(&file),
            Ok(_) if file.name().to_ascii_lowercase().ends_with(".cipher") => {
                self.place.go(View::Screen);
                self.designer.open(blob).await;
            }
            Ok(_) => {
                self.notice.clear();
                self.place.go(View::Classify);
                self.bulk.file.set(Some(file));
            }
            Err(error) => self.notice.show(format!("Cannot read {}", file.name()), error),
        }
    }

    async fn import(self) {
        if let Some((name, file)) = self.importer.import().await {
            self.classifier.expect(None);
            self.place.go(View::Classify);
            self.models.open_file(name, file);
        }
    }

    fn open_file(self, file: &web_sys::File) {
        if let Err(error) = Model::check_length(file.size() as u64) {
            return self.notice.show(format!("Cannot open {}", file.name()), error);
        }
        self.classifier.expect(None);
        self.place.step();
        self.models.open_file(file.name(), file.into());
    }
}
