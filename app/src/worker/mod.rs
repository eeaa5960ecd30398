//! A worker: runs the engine on one device, away from the page's thread.

mod attack;
mod design;
mod host;
mod open_model;
mod paper;
mod rivals;
mod training;

use crate::protocol::{Card, Job, Progress, Reply, Request, decode, encode};
use attack::Attacker;
use engine::cipher::Cipher;
use engine::device::{Device, DeviceError};
use engine::model::BuiltIn;
use engine::specimen::Specimen;
use futures::StreamExt;
use futures::channel::mpsc;
use open_model::OpenModel;
use serde::Serialize;
use std::error::Error;
use training::Trainer;
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

/// JSON and an attachment.
type Answer = (String, JsValue);
type Outcome<T = Answer> = Result<T, Box<dyn Error>>;

/// That a table may take. A worker has 4 GiB at most, and on a phone far less.
const MEMORY: u64 = 1 << 30;

struct Worker {
    device: Device,
    model: Option<OpenModel>,
    trainer: Trainer,
}

/// One for each [`crate::protocol::Program`], so that a binary has none of the code that only the others need.
pub fn serve_cpu() {
    serve(async { Ok(Device::cpu()) }, Worker::classify);
}

#[cfg(feature = "webgpu")]
pub fn serve_webgpu() {
    serve(Device::webgpu(), Worker::work);
}

pub fn serve_lab() {
    let mut attacker = Attacker::default();
    serve(async { Ok(Device::cpu()) }, async move |worker, request, attachment| match request {
        Request::Lab(Job::Rank(seed)) => Ok(just(&attacker.rank(seed).await?)),
        Request::Lab(Job::Attack { rounds, seed }) => Ok(just(&attacker.attack(rounds, seed).await?)),
        request => worker.experiment(request, attachment).await,
    });
}

/// Answers until it fails.
fn serve(
    device: impl Future<Output = Result<Device, DeviceError>> + 'static,
    mut answer: impl AsyncFnMut(&mut Worker, Request, JsValue) -> Outcome + 'static,
) {
    std::panic::set_hook(Box::new(|panic| post(&Reply::Failed(panic.to_string()), &JsValue::NULL)));
    let listening = async move {
        let mut worker = Worker { device: device.await?, model: None, trainer: Trainer::default() };
        let (inbox, mut messages) = mpsc::unbounded();
        let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
            let _ = inbox.unbounded_send(event.data());
        });
        scope().set_onmessage(Some(listener.into_js_value().unchecked_ref()));
        post(&Reply::Ready, &JsValue::NULL);
        while let Some(message) = messages.next().await {
            let (request, attachment) = decode(&message)?;
            match answer(&mut worker, request, attachment).await {
                Ok((json, attachment)) => post(&Reply::Answer(json), &attachment),
                Err(error) if error.is::<DeviceError>() => return Err(error),
                Err(error) => post(&Reply::Refused(error.to_string()), &JsValue::NULL),
            }
        }
        Outcome::Ok(())
    };
    wasm_bindgen_futures::spawn_local(async {
        if let Err(error) = listening.await {
            post(&Reply::Failed(error.to_string()), &JsValue::NULL);
        }
    });
}

impl Worker {
    fn model(&mut self) -> Outcome<&mut OpenModel> {
        Ok(self.model.as_mut().ok_or("no model is open")?)
    }

    fn take_in(&mut self, (model, card): (OpenModel, Card), file: &[u8]) -> Answer {
        self.model = Some(model);
        with_file(&card, file)
    }

    async fn classify(&mut self, request: Request, attachment: JsValue) -> Outcome {
        Ok(match request {
            Request::Open { name, address, packed } => {
                let file = open_model::file(attachment, address, packed).await?;
                self.take_in(OpenModel::of_network(&name, &file, &self.device)?, &file)
            }
            Request::Draw { number, is_real } => just(&self.model()?.microscope.draw(number, is_real)?),
            Request::Make { key, plaintext, is_real } => {
                just(&self.model()?.microscope.make(&key, &plaintext, is_real)?)
            }
            Request::Toggle { specimen, word, bit } => {
                let pair = self.model()?.microscope.toggle(&specimen.pair, word, bit);
                just(&Specimen {
                    pair: pair.ok_or("no change of one or two bits of this pair flips that bit")?,
                    ..specimen
                })
            }
            Request::Study(specimen) => just(&self.model()?.study(&specimen).await?),
            _ => return Err("this worker was not built for that".into()),
        })
    }

    async fn work(&mut self, request: Request, attachment: JsValue) -> Outcome {
        match request {
            Request::Measure => Ok(just(&self.model()?.measure().await?)),
            Request::ScoreFile => self.model()?.score_file(attachment).await,
            Request::Train(request) => self.trainer.answer(request, attachment, &self.device).await,
            request => self.classify(request, attachment).await,
        }
    }

    async fn experiment(&mut self, request: Request, attachment: JsValue) -> Outcome {
        Ok(match request {
            Request::Open { name, address, packed } => {
                let file = open_model::file(attachment, address, packed).await?;
                self.take_in(OpenModel::of_any(&name, &file, &self.device)?, &file)
            }
            Request::Lab(Job::Attribute(pair)) => just(&self.model()?.attribute(&pair)),
            Request::Lab(Job::KeyRank(pair)) => just(&self.model()?.key_rank(&pair).await?),
            Request::Lab(Job::Masks(pair)) => just(&self.model()?.masks(&pair).await?),
            Request::Lab(Job::SearchMasks) => just(&self.model()?.search_masks().await?),
            Request::Lab(Job::Pack) => just(&self.model()?.pack().await?),
            Request::Lab(Job::Import(setting)) => open_model::import(attachment, &setting).await?,
            Request::Lab(Job::Catalogue) => just(&paper::catalogue()),
            Request::Lab(Job::Reproduce { id, is_full_size }) => just(&paper::reproduce(&id, is_full_size).await?),
            Request::Lab(Job::Source(name)) => just(&("", Cipher::built_in(&name)?.source())),
            Request::Lab(Job::Check { source, pins }) => just(&design::check(source, pins)?),
            Request::Lab(Job::Screen { source, difference, seconds }) => {
                design::screen(&source, &difference, seconds).await?
            }
            request => self.work(request, attachment).await?,
        })
    }
}

fn just(answer: &impl Serialize) -> Answer {
    (serde_json::to_string(answer).expect("answers are plain data"), JsValue::NULL)
}

fn with_file(answer: &impl Serialize, file: impl gloo_file::BlobContents) -> Answer {
    (just(answer).0, gloo_file::Blob::new(file).into())
}

async fn fetch(model: BuiltIn) -> Outcome<Vec<u8>> {
    let response = gloo_net::http::Request::get(&model.path()).send().await;
    let response =
        response.ok().filter(|response| response.ok()).ok_or(format!("{} could not be fetched", model.path()))?;
    Ok(response.binary().await?)
}

fn seconds() -> f64 {
    js_sys::Date::now() / 1e3
}

fn report(activity: &str, done: u64, total: u64) {
    post(
        &Reply::Progress(Progress { activity: activity.into(), share: done as f64 / total.max(1) as f64 }),
        &JsValue::NULL,
    );
}

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

fn post(reply: &Reply, attachment: &JsValue) {
    scope().post_message(&encode(reply, attachment)).expect_throw("text, files and arrays can always be posted");
}
