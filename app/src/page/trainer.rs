//! Training a network. It goes on while the visitor looks at other views.

use super::desk::Desk;
use super::devices::{Adapter, Backroom, Choice, Devices};
use super::latest::follow;
use super::models::{Models, Opened};
use super::notice::Notice;
use super::place::Place;
use crate::protocol::{Preview, Request, Spell, Training};
use engine::model::{Exercise, View};
use futures::StreamExt;
use futures::channel::mpsc::{self, UnboundedSender};
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::error::Error;
use std::rc::Rc;
use wasm_bindgen::JsValue;

/// With more, passing the weights round takes longer than the work.
const MAX_WORKERS: usize = 8;
/// Of the curves.
const POINTS: u64 = 200;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Phase {
    #[default]
    Idle,
    Starting,
    Running,
    Paused,
    Testing,
}

#[derive(Clone, Copy)]
pub struct Trainer {
    /// Of the last exercise that was valid.
    pub preview: RwSignal<Option<Preview>>,
    /// Why the present one is not.
    pub problem: RwSignal<Option<String>>,
    /// None leaves it to the adapter.
    pub choice: RwSignal<Option<Choice>>,
    pub phase: RwSignal<Phase>,
    pub device: RwSignal<String>,
    pub spells: RwSignal<Vec<Spell>>,
    pub trained: RwSignal<Option<Rc<Opened>>, LocalStorage>,
    waker: StoredValue<Option<UnboundedSender<()>>>,
    room: Backroom,
    exercise: Memo<Exercise>,
    models: Models,
    devices: Devices,
    notice: Notice,
}

impl Trainer {
    pub fn new(models: Models, devices: Devices, place: Place, notice: Notice) -> Self {
        let (preview, problem, choice, phase, device, spells, waker) = Default::default();
        let (exercise, trained, room) =
            (Memo::new(move |_| place.state.read().exercise.clone()), RwSignal::new_local(None), Backroom::new());
        let trainer = Self {
            preview,
            problem,
            choice,
            phase,
            device,
            spells,
            trained,
            waker,
            room,
            exercise,
            models,
            devices,
            notice,
        };
        follow(
            move || (place.view.get() == View::Train).then(|| exercise.get()),
            async move |exercise| {
                let answer = devices.lab.ask(None, Request::Train(Training::Preview(exercise))).await;
                trainer.problem.set(
                    answer.map(|preview| trainer.preview.set(Some(preview))).err().map(|trouble| trouble.to_string()),
                );
            },
        );
        // The curves are always those of the exercise on show.
        Effect::new(move || {
            exercise.with(|_| ());
            trainer.stop();
            trainer.spells.set(Vec::new());
            trainer.trained.set(None);
        });
        trainer
    }

    pub fn device_choice(self) -> Choice {
        let by_adapter = if self.devices.adapter.get() == Adapter::Hardware { Choice::WebGpu } else { Choice::Cpu };
        self.choice.get().unwrap_or(by_adapter)
    }

    /// Starts, pauses or goes on.
    pub fn toggle(self) {
        match self.phase.get_untracked() {
            Phase::Idle if self.problem.read_untracked().is_none() => self.start(),
            Phase::Running => self.phase.set(Phase::Paused),
            Phase::Paused => {
                self.phase.set(Phase::Running);
                let _ = self.waker.read_value().as_ref().map(|waker| waker.unbounded_send(()));
            }
            Phase::Idle | Phase::Starting | Phase::Testing => {}
        }
    }

    pub fn stop(self) {
        self.room.interrupt();
    }

    fn start(self) {
        let is_on_webgpu = untrack(|| self.device_choice()) == Choice::WebGpu;
        let cores = (window().navigator().hardware_concurrency() as usize).clamp(1, MAX_WORKERS);
        let desk = self.room.desk(is_on_webgpu);
        self.notice.clear();
        self.spells.set(Vec::new());
        self.trained.set(None);
        self.phase.set(Phase::Starting);
        spawn_local(async move {
            if let Some(Err(error)) = desk.until_interrupted(self.run(desk, if is_on_webgpu { 1 } else { cores })).await
            {
                self.notice.show(
                    if is_on_webgpu { "Training on WebGPU failed; the CPU is chosen now" } else { "Training failed" },
                    error,
                );
                self.choice.set(Some(Choice::Cpu));
            }
            desk.clear().await;
            self.phase.set(Phase::Idle);
        });
    }

    async fn run(self, desk: Desk, members: usize) -> Result<(), Box<dyn Error>> {
        let (waker, mut wakes) = mpsc::unbounded();
        self.waker.set_value(Some(waker));
        self.device.set(desk.ask(None, Request::Train(Training::Start(self.exercise.get_untracked(), members))).await?);
        self.phase.set(Phase::Running);
        loop {
            let spell: Spell = desk.ask(None, Request::Train(Training::Advance)).await?;
            let point = |spell: &Spell| spell.samples * POINTS / spell.total;
            self.spells.update(|spells| {
                spells.pop_if(|last| point(last) == point(&spell));
                spells.push(spell);
            });
            while self.phase.get_untracked() == Phase::Paused {
                wakes.next().await;
            }
            if spell.samples == spell.total {
                break;
            }
        }
        self.phase.set(Phase::Testing);
        let (name, file) = desk.ask_with(None, Request::Train(Training::Finish), &JsValue::NULL).await?;
        let trained = self.models.examine(name, &file, None, None).await?;
        self.models.keep(&trained).await;
        let trained = Some(Rc::new(trained));
        self.models.opened.set(trained.clone());
        self.trained.set(trained);
        Ok(())
    }
}
