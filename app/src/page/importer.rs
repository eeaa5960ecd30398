//! A file of Keras or PyTorch, while the visitor says what it was trained on.

use super::desk::Desk;
use crate::protocol::{Job, Program, Request};
use engine::pairs::SettingRequest;
use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::File;

#[derive(Clone, Copy)]
pub struct Importer {
    pub file: RwSignal<Option<File>, LocalStorage>,
    pub cipher: RwSignal<String>,
    pub rounds: RwSignal<String>,
    pub difference: RwSignal<String>,
    pub inputs: RwSignal<String>,
    pub problem: RwSignal<String>,
    pub is_busy: RwSignal<bool>,
    desk: Desk,
}

impl Importer {
    pub fn new() -> Self {
        let [cipher, rounds, difference, inputs, problem] =
            ["speck32/64", "", "", "raw", ""].map(|text| RwSignal::new(text.to_owned()));
        let (file, is_busy, desk) = (RwSignal::new_local(None), RwSignal::new(false), Desk::new(Program::Lab));
        Self { file, cipher, rounds, difference, inputs, problem, is_busy, desk }
    }

    /// In place of any file before.
    pub fn ask_about(self, file: Option<File>) {
        self.desk.interrupt();
        self.is_busy.set(false);
        self.problem.set(String::new());
        self.file.set(file);
    }

    /// The name and the file of a model that has been tested.
    pub async fn import(self) -> Option<(String, JsValue)> {
        let file = self.file.get_untracked().filter(|_| !self.is_busy.get_untracked())?;
        let Ok(rounds) = self.rounds.get_untracked().trim().parse() else {
            self.problem.set("Give the rounds that it was trained on, such as 5.".into());
            return None;
        };
        let [cipher, difference, inputs] = [self.cipher, self.difference, self.inputs]
            .map(|field| Some(field.get_untracked()).filter(|text| !text.trim().is_empty()));
        let inputs = inputs.or(Some("raw".into()));
        let job = Job::Import(SettingRequest {
            cipher,
            rounds: Some(rounds),
            difference,
            inputs,
            ..SettingRequest::default()
        });
        self.problem.set(String::new());
        self.is_busy.set(true);
        let answer = self.desk.until_interrupted(self.desk.ask_with(None, Request::Lab(job), &file)).await?;
        self.is_busy.set(false);
        let ((), model) = answer.map_err(|trouble| self.problem.set(trouble.to_string())).ok()?;
        self.file.set(None);
        self.desk.clear().await;
        let name = file.name();
        Some((format!("{}.safetensors", name.rsplit_once('.').map_or(&*name, |(stem, _)| stem)), model))
    }
}
