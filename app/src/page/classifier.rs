//! The pair under study, and what the open model makes of it.

use super::devices::Devices;
use super::latest::follow;
use super::models::{Models, Opened};
use super::notice::Notice;
use super::place::Place;
use crate::protocol::{Request, Study};
use engine::cipher::{Notation, NotationError};
use engine::specimen::Specimen;
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::rc::Rc;

/// One pair, with the model whose setting it belongs to.
#[derive(Clone)]
pub struct Shown {
    pub model: Rc<Opened>,
    pub specimen: Specimen,
}

impl Shown {
    pub fn notation(&self) -> Notation {
        self.model.card.notation
    }

    /// The pair's and the key's.
    pub fn texts(&self) -> [String; 2] {
        let Specimen { pair, key } = &self.specimen;
        [self.notation().show_pair(pair), key.as_ref().map(|key| self.notation().show(key)).unwrap_or_default()]
    }
}

#[derive(Clone, Copy)]
pub struct Classifier {
    pub shown: RwSignal<Option<Shown>, LocalStorage>,
    pub study: RwSignal<Option<Study>>,
    /// While it is, the study is that of an earlier pair, model or device.
    is_studying: RwSignal<bool>,
    /// Pairs that are being made.
    coming: RwSignal<usize>,
    /// A link's pair and key, until its model is open.
    linked: StoredValue<Option<[String; 2]>>,
    /// Pairs so far. They start from the same one, so that everyone in a class draws alike.
    drawn: StoredValue<u64>,
    models: Models,
    devices: Devices,
    place: Place,
    notice: Notice,
}

impl Classifier {
    pub fn new(models: Models, devices: Devices, place: Place, notice: Notice) -> Self {
        let (shown, study) = (RwSignal::<Option<Shown>, _>::new_local(None), RwSignal::new(None));
        let changes = move || shown.get().inspect(|_| devices.in_use.track());
        let is_studying = follow(changes, async move |Shown { model, specimen }| {
            let answer = devices.ask(&model, || Request::Study(specimen.clone())).await;
            study.set(answer.map_err(|trouble| notice.show("Cannot classify the pair", trouble)).ok());
        });
        let (coming, linked, drawn) = (RwSignal::new(0), StoredValue::new(None), StoredValue::new(0));
        let classifier = Self { shown, study, is_studying, coming, linked, drawn, models, devices, place, notice };
        Effect::new(move || {
            if let Some(opened) = models.opened.get() {
                untrack(|| classifier.adopt(opened));
            }
        });
        classifier
    }

    pub fn is_busy(self) -> bool {
        let model = self.shown.read().as_ref().map(|shown| Rc::as_ptr(&shown.model));
        let is_behind = model != self.models.opened.read().as_ref().map(Rc::as_ptr);
        is_behind || self.is_studying.get() || self.coming.get() > 0 || self.models.is_loading.get()
    }

    /// For the next model that is opened.
    pub fn expect(self, texts: Option<[String; 2]>) {
        self.linked.set_value(texts);
    }

    /// Takes the link's pair, or keeps one that the visitor typed if it fits, or draws one.
    fn adopt(self, model: Rc<Opened>) {
        let notation = model.card.notation;
        // While a link's own model waits for an answer, another stands in.
        let linked = self.models.question.read().is_none().then(|| self.linked.write_value().take()).flatten();
        let linked = linked.filter(|[pair, _]| !pair.is_empty()).and_then(|[pair, key]| {
            read(notation, &pair, &key).map_err(|error| self.notice.show("This is not the link's pair", error)).ok()
        });
        let typed = self.shown.get().filter(|before| before.notation() == notation && before.specimen.key.is_none());
        // Without the cipher, there is no real pair to draw.
        let is_real = model.card.knows_cipher && self.truth().unwrap_or(true);
        match linked.or(typed.map(|before| before.specimen)) {
            Some(specimen) => self.shown.set(Some(Shown { model, specimen })),
            None => self.fetch(model, self.drawing(is_real)),
        }
    }

    pub fn truth(self) -> Option<bool> {
        Some(self.study.read().as_ref()?.trace.as_ref()?.is_real)
    }

    pub fn draw(self, is_real: bool) {
        self.place.step();
        match self.models.opened.get_untracked() {
            Some(model) => self.fetch(model, self.drawing(is_real)),
            None => self.models.fill_if_empty(),
        }
    }

    fn drawing(self, is_real: bool) -> impl Fn() -> Request + 'static {
        self.drawn.update_value(|drawn| *drawn += 1);
        let number = self.drawn.get_value();
        move || Request::Draw { number, is_real }
    }

    pub fn make(self, key: &str, plaintext: &str, is_real: bool) -> Result<(), NotationError> {
        let Some(model) = self.models.opened.get_untracked() else { return Ok(()) };
        let (key, plaintext) = (model.card.notation.read_key(key)?, model.card.notation.read_block(plaintext)?);
        self.place.step();
        self.fetch(model, move || Request::Make { key: key.clone(), plaintext: plaintext.clone(), is_real });
        Ok(())
    }

    fn fetch(self, model: Rc<Opened>, request: impl Fn() -> Request + 'static) {
        *self.coming.write() += 1;
        spawn_local(async move {
            let answer = self.devices.ask(&model, request).await;
            let is_current = self.models.opened.read_untracked().as_ref().is_some_and(|open| Rc::ptr_eq(open, &model));
            match answer {
                Ok(specimen) if is_current => self.shown.set(Some(Shown { model, specimen })),
                Ok(_) => {}
                Err(trouble) => self.notice.show("Cannot make a pair", trouble),
            }
            *self.coming.write() -= 1;
        });
    }

    /// Bit 0 is the lowest. The key stays, so the rounds show where the change leads.
    pub fn flip(self, word: usize, bit: usize) {
        self.shown.write().iter_mut().for_each(|shown| shown.specimen.pair[word] ^= 1 << bit);
    }

    /// The same for a bit of an input word.
    pub fn toggle(self, word: usize, bit: usize) {
        if let Some(Shown { model, specimen }) = self.shown.get_untracked() {
            self.fetch(model, move || Request::Toggle { specimen: specimen.clone(), word, bit });
        }
    }

    /// Leaves the pair as it is if the text is no pair.
    pub fn enter(self, text: &str) -> Result<(), NotationError> {
        let Some(shown) = self.shown.get_untracked() else { return Ok(()) };
        let pair = shown.notation().read_pair(text)?;
        let key = shown.specimen.key.clone().filter(|_| pair == shown.specimen.pair);
        self.place.step();
        self.shown.set(Some(Shown { specimen: Specimen { pair, key }, ..shown }));
        Ok(())
    }
}

fn read(notation: Notation, pair: &str, key: &str) -> Result<Specimen, NotationError> {
    Ok(Specimen {
        pair: notation.read_pair(pair)?,
        key: (!key.is_empty()).then(|| notation.read_key(key)).transpose()?,
    })
}
