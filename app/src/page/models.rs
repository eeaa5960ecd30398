//! The open model, and the ways to open another: by name, from a file, from the shelf or from a link.

use super::devices::Devices;
use super::download::{download, is_on_this_site, resolve};
use super::notice::Notice;
use super::shelf;
use crate::protocol::{Card, Request};
use crate::remote::Trouble;
use engine::model::{Address, BuiltIn, Listing, Packed, Source};
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::error::Error;
use std::rc::Rc;
use wasm_bindgen::JsValue;

pub struct Opened {
    pub card: Card,
    /// A blob.
    pub file: JsValue,
    pub source: Source,
    pub is_network: bool,
}

/// A link whose model is on another host, until the visitor has answered.
#[derive(Clone)]
pub struct Question {
    pub host: String,
    pub url: String,
    pub source: Source,
}

type Outcome = Result<Opened, Box<dyn Error>>;

#[derive(Clone, Copy)]
pub struct Models {
    pub opened: RwSignal<Option<Rc<Opened>>, LocalStorage>,
    pub question: RwSignal<Option<Question>>,
    pub is_loading: RwSignal<bool>,
    /// The visitor's own.
    pub kept: RwSignal<Vec<Listing>>,
    /// Counts the visitor's wishes, so that a slow download does not override a later one.
    wishes: StoredValue<u64>,
    devices: Devices,
    notice: Notice,
}

impl Models {
    pub fn new(devices: Devices, notice: Notice) -> Self {
        let (opened, wishes) = (RwSignal::new_local(None), StoredValue::new(0));
        let (question, is_loading, kept) = Default::default();
        let models = Self { opened, question, is_loading, kept, wishes, devices, notice };
        spawn_local(models.look_at_shelf());
        models
    }

    pub fn card(self) -> Option<Card> {
        self.opened.read().as_ref().map(|opened| opened.card.clone())
    }

    pub fn is_open(self, source: &Source) -> bool {
        self.opened.read().as_ref().is_some_and(|opened| opened.source == *source)
    }

    /// Asks before it contacts another host.
    pub fn open_link(self, source: Source) {
        if let Source::Address(address) = &source
            && let Ok(url) = resolve(address.url())
            && !is_on_this_site(&url)
        {
            self.wish();
            self.question.set(Some(Question { host: url.host(), url: url.href(), source }));
            return self.fill_if_empty();
        }
        self.open(source);
    }

    /// Fetches from wherever the source says.
    pub fn open(self, source: Source) {
        let what = if let Source::BuiltIn(model) = source { model.name() } else { "the link" };
        self.settle(what.into(), self.load(source));
    }

    /// Keeps it too.
    pub fn open_file(self, name: String, file: JsValue) {
        self.settle(name.clone(), async move {
            let opened = self.examine(name, &file, None, None).await?;
            self.keep(&opened).await;
            Ok(opened)
        });
    }

    pub async fn keep(self, Opened { card, file, .. }: &Opened) {
        if let Err(error) = shelf::keep(&card.listing, file).await {
            self.notice.show("This browser cannot keep the model, so it will be gone after a reload", error);
        }
        self.look_at_shelf().await;
    }

    pub async fn forget(self, sha256: String) {
        if let Err(error) = shelf::forget(&sha256).await {
            self.notice.show("Cannot remove the model", error);
        }
        self.look_at_shelf().await;
    }

    /// Where there is no storage, keeping a model says so.
    async fn look_at_shelf(self) {
        self.kept.set(shelf::listings().await.unwrap_or_default());
    }

    /// Ends what was wished before.
    pub fn wish(self) -> u64 {
        self.wishes.update_value(|wishes| *wishes += 1);
        self.notice.clear();
        self.question.set(None);
        self.is_loading.set(false);
        self.wishes.get_value()
    }

    fn settle(self, what: String, outcome: impl Future<Output = Outcome> + 'static) {
        let wish = self.wish();
        self.is_loading.set(true);
        spawn_local(async move {
            let outcome = outcome.await;
            if self.wishes.get_value() != wish {
                return;
            }
            self.is_loading.set(false);
            match outcome {
                Ok(opened) => self.opened.set(Some(opened.into())),
                Err(error) => {
                    self.notice.show(format!("Cannot open {what}"), error);
                    self.fill_if_empty();
                }
            }
        });
    }

    /// Gives the visitor something to work with. A failure here stays behind the message that is already up.
    pub fn fill_if_empty(self) {
        let is_empty = move || self.opened.with_untracked(Option::is_none);
        spawn_local(async move {
            if is_empty()
                && let Ok(opened) = self.load(Source::BuiltIn(BuiltIn::FIRST)).await
                && is_empty()
            {
                self.opened.set(Some(opened.into()));
            }
        });
    }

    async fn load(self, source: Source) -> Outcome {
        let fetch = async |path: &str| {
            Ok::<JsValue, String>(gloo_file::Blob::new(&download(&resolve(path)?).await?[..]).into())
        };
        let (name, file, address, packed) = match &source {
            Source::BuiltIn(model) => (model.name().into(), fetch(&model.path()).await?, None, None),
            Source::Address(address) => {
                (address.url().into(), fetch(address.url()).await?, Some(address.clone()), None)
            }
            Source::Whole(packed) => ("the model in the link".into(), JsValue::NULL, None, Some(packed.clone())),
            Source::Kept(sha256) => shelf::get(sha256).await.map(|(name, file)| (name, file, None, None))?,
        };
        Ok(Opened { source, ..self.examine(name, &file, address, packed).await? })
    }

    /// The small worker knows only networks, so the large one has the last word.
    pub async fn examine(
        self,
        name: String,
        file: &JsValue,
        address: Option<Address>,
        packed: Option<Packed>,
    ) -> Outcome {
        let request = || Request::Open { name: name.clone(), address: address.clone(), packed: packed.clone() };
        let ((card, file), is_network) = match self.devices.cpu.ask_with::<Card>(None, request(), file).await {
            Err(Trouble::Refused(_)) => (self.devices.lab.ask_with(None, request(), file).await?, false),
            Err(Trouble::Failed(_)) => (self.devices.cpu.ask_with(None, request(), file).await?, true),
            Ok(answer) => (answer, true),
        };
        Ok(Opened { source: Source::Kept(card.listing.sha256.clone()), card, file, is_network })
    }
}
