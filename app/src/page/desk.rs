//! A place for one worker, which starts when it is first asked, and is replaced when it fails.

use super::models::Opened;
use crate::protocol::{Card, Program, Progress, Request, parse};
use crate::remote::{Remote, Trouble};
use futures::future::{AbortHandle, Abortable};
use futures::lock::Mutex;
use leptos::prelude::*;
use serde::de::DeserializeOwned;
use std::rc::Rc;
use wasm_bindgen::JsValue;

struct Seat {
    remote: Remote,
    /// The SHA-256 of the model that it has open.
    open: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Desk {
    program: Program,
    /// The lock gives the worker one request at a time.
    seat: StoredValue<Rc<Mutex<Option<Seat>>>, LocalStorage>,
    /// Of the request in hand.
    pub progress: RwSignal<Option<Progress>>,
    interrupter: StoredValue<Option<AbortHandle>>,
}

impl Desk {
    pub fn new(program: Program) -> Self {
        let (seat, interrupter) = (StoredValue::new_local(Rc::default()), StoredValue::new(None));
        Self { program, seat, progress: RwSignal::new(None), interrupter }
    }

    /// Starts the worker before it is needed.
    pub async fn warm_up(self) -> Result<(), Trouble> {
        self.exchange(None, None).await.map(drop)
    }

    pub async fn ask<T: DeserializeOwned>(self, model: Option<&Opened>, request: Request) -> Result<T, Trouble> {
        Ok(self.ask_with(model, request, &JsValue::NULL).await?.0)
    }

    /// With attachments. The model is opened first if need be.
    pub async fn ask_with<T: DeserializeOwned>(
        self,
        model: Option<&Opened>,
        request: Request,
        attachment: &JsValue,
    ) -> Result<(T, JsValue), Trouble> {
        let (json, attachment) = self.exchange(model, Some((request, attachment))).await?;
        Ok((parse(&json).map_err(Trouble::Failed)?, attachment))
    }

    async fn exchange(
        self,
        model: Option<&Opened>,
        message: Option<(Request, &JsValue)>,
    ) -> Result<(String, JsValue), Trouble> {
        let lock = self.seat.get_value();
        let mut place = lock.lock().await;
        // It is out of its place until the answer has come. So if this is dropped, the worker ends.
        let mut seat = match place.take() {
            Some(seat) => seat,
            None => Seat { remote: Remote::start(self.program).await?, open: None },
        };
        let answer = self.converse(&mut seat, model, message).await;
        self.progress.set(None);
        *place = Some(seat).filter(|_| !matches!(answer, Err(Trouble::Failed(_))));
        answer
    }

    async fn converse(
        self,
        seat: &mut Seat,
        model: Option<&Opened>,
        message: Option<(Request, &JsValue)>,
    ) -> Result<(String, JsValue), Trouble> {
        if let Some(Opened { card, file, .. }) =
            model.filter(|model| Some(&model.card.listing.sha256) != seat.open.as_ref())
        {
            seat.remote.send(&Request::Open { name: card.listing.name.clone(), address: None, packed: None }, file);
            seat.remote.next_answer(&|_| ()).await?;
            seat.open = Some(card.listing.sha256.clone());
        }
        let Some((request, attachment)) = message else { return Ok(Default::default()) };
        seat.remote.send(&request, attachment);
        let answer = seat.remote.next_answer(&|progress| self.progress.set(Some(progress))).await?;
        if let Request::Open { .. } = request {
            seat.open = parse::<Card>(&answer.0).ok().map(|card| card.listing.sha256);
        }
        Ok(answer)
    }

    /// Does some work at this desk, in place of any before. None if it was interrupted.
    pub async fn until_interrupted<T>(self, work: impl Future<Output = T>) -> Option<T> {
        let (interrupter, registration) = AbortHandle::new_pair();
        self.interrupt();
        self.interrupter.set_value(Some(interrupter));
        Abortable::new(work, registration).await.ok()
    }

    pub fn interrupt(self) {
        self.interrupter.read_value().iter().for_each(AbortHandle::abort);
        self.progress.set(None);
    }

    /// Ends the worker, which gives its memory back.
    pub async fn clear(self) {
        self.seat.get_value().lock().await.take();
    }
}
