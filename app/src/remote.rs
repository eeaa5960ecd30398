//! The asking end of a worker.

use crate::protocol::{Program, Progress, Reply, Request, decode, describe, encode, parse};
use futures::StreamExt;
use futures::channel::mpsc::{self, UnboundedReceiver};
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::{ErrorEvent, Event, MessageEvent, Worker, WorkerOptions, WorkerType};

#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    Refused(String),
    /// The worker is of no more use.
    Failed(String),
}

impl std::fmt::Display for Trouble {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Refused(cause) | Self::Failed(cause)) = self;
        f.write_str(cause)
    }
}

impl std::error::Error for Trouble {}

/// Dropping it ends the worker, and the workers that it has started.
pub struct Remote {
    worker: Worker,
    replies: UnboundedReceiver<Result<(Reply, JsValue), String>>,
}

impl Remote {
    pub async fn start(program: Program) -> Result<Self, Trouble> {
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        options.set_name(program.name());
        let worker =
            Worker::new_with_options("worker.js", &options).map_err(|thrown| Trouble::Failed(describe(thrown)))?;
        let (inbox, replies) = mpsc::unbounded();
        let listener = Closure::<dyn Fn(Event)>::new(move |event: Event| {
            // An error that reaches the visitor as a message need not reach the console too.
            event.prevent_default();
            let _ = inbox.unbounded_send(read(&event));
        });
        let listener = listener.into_js_value();
        worker.set_onmessage(Some(listener.unchecked_ref()));
        worker.set_onerror(Some(listener.unchecked_ref()));

        let mut remote = Self { worker, replies };
        remote.next_answer(&|_| ()).await?;
        Ok(remote)
    }

    pub fn send(&self, request: &Request, attachment: &JsValue) {
        self.worker
            .post_message(&encode(request, attachment))
            .expect_throw("text, files and arrays can always be posted");
    }

    /// To the request that was sent, with its attachment.
    pub async fn answer<T: DeserializeOwned>(&mut self, watch: &dyn Fn(Progress)) -> Result<(T, JsValue), Trouble> {
        let (json, attachment) = self.next_answer(watch).await?;
        Ok((parse(&json).map_err(Trouble::Failed)?, attachment))
    }

    pub async fn next_answer(&mut self, watch: &dyn Fn(Progress)) -> Result<(String, JsValue), Trouble> {
        loop {
            let reply = self.replies.next().await.expect("the listener lives as long as the worker");
            match reply.map_err(Trouble::Failed)? {
                (Reply::Progress(progress), _) => watch(progress),
                (Reply::Ready, nothing) => return Ok((String::new(), nothing)),
                (Reply::Answer(json), attachment) => return Ok((json, attachment)),
                (Reply::Refused(cause), _) => return Err(Trouble::Refused(cause)),
                (Reply::Failed(cause), _) => return Err(Trouble::Failed(cause)),
            }
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}

fn read(event: &Event) -> Result<(Reply, JsValue), String> {
    match event.dyn_ref::<MessageEvent>() {
        Some(message) => decode(&message.data()),
        None => Err(event.dyn_ref().map_or("the worker could not be loaded".into(), ErrorEvent::message)),
    }
}
