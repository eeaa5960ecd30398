//! Which worker answers. The CPU's is small and always there. The others are large, and load only when they are wanted.

use super::desk::Desk;
use super::models::Opened;
use super::notice::Notice;
use crate::protocol::{Program, Request};
use crate::remote::Trouble;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

/// What WebGPU the browser offers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Adapter {
    Unknown,
    Missing,
    /// Far slower than our CPU path, so never the default.
    Software,
    Hardware,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Cpu,
    WebGpu,
}

#[derive(Clone, Copy)]
pub struct Devices {
    pub adapter: RwSignal<Adapter>,
    /// For scoring. One pair is quicker on the CPU, so that is the default.
    pub wanted: RwSignal<Choice>,
    /// The CPU, until the wanted worker has loaded.
    pub in_use: RwSignal<Choice>,
    pub cpu: Desk,
    webgpu: Desk,
    /// For all short work but the network's verdict, which so never waits.
    pub lab: Desk,
    notice: Notice,
}

impl Devices {
    /// Starts the CPU's worker at once, so that it loads while the first model does.
    pub fn new(notice: Notice) -> Self {
        let [cpu, webgpu, lab] = [Program::Cpu, Program::WebGpu, Program::Lab].map(Desk::new);
        let ([wanted, in_use], adapter) = ([Choice::Cpu; 2].map(RwSignal::new), RwSignal::new(Adapter::Unknown));
        spawn_local(async move {
            // On failure, the first request tries again and reports it.
            let _ = cpu.warm_up().await;
            adapter.set(find_adapter().await);
        });
        Self { adapter, wanted, in_use, cpu, webgpu, lab, notice }
    }

    pub async fn choose(self, choice: Choice) {
        self.wanted.set(choice);
        if choice == Choice::WebGpu
            && let Err(trouble) = self.webgpu.warm_up().await
        {
            return self.leave_webgpu(&trouble);
        }
        self.in_use.set(self.wanted.get_untracked());
    }

    pub fn is_on_webgpu(self, model: &Opened) -> bool {
        model.is_network && self.in_use.get_untracked() == Choice::WebGpu
    }

    /// A short request, on the device in use.
    pub async fn ask<T: DeserializeOwned>(self, model: &Opened, request: impl Fn() -> Request) -> Result<T, Trouble> {
        if self.is_on_webgpu(model) {
            match self.webgpu.ask(Some(model), request()).await {
                Ok(answer) => return Ok(answer),
                Err(trouble) => self.leave_webgpu(&trouble),
            }
        }
        let desk = if model.is_network { self.cpu } else { self.lab };
        match desk.ask(Some(model), request()).await {
            Err(Trouble::Failed(cause)) => {
                let answer = desk.ask(Some(model), request()).await?;
                self.notice.show("The CPU's worker failed, and a new one has taken over", cause);
                Ok(answer)
            }
            answer => answer,
        }
    }

    fn leave_webgpu(self, trouble: &Trouble) {
        self.notice.show("WebGPU failed, and the CPU has taken over", trouble);
        self.wanted.set(Choice::Cpu);
        self.in_use.set(Choice::Cpu);
    }
}

/// Desks for long work, on the CPU and on WebGPU. A new piece of work ends the one before.
#[derive(Clone, Copy)]
pub struct Backroom([Desk; 2]);

impl Backroom {
    pub fn new() -> Self {
        Self([Program::Lab, Program::WebGpu].map(Desk::new))
    }

    pub fn desk(self, is_on_webgpu: bool) -> Desk {
        self.interrupt();
        self.0[usize::from(is_on_webgpu)]
    }

    pub fn interrupt(self) {
        self.0.into_iter().for_each(Desk::interrupt);
    }

    pub fn progress(self) -> Option<crate::protocol::Progress> {
        self.0.iter().find_map(|desk| desk.progress.get())
    }
}

// web-sys has these only among its unstable interfaces.
#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "gpu"], js_name = requestAdapter)]
    async fn request_adapter() -> Result<JsValue, JsValue>;
}

async fn find_adapter() -> Adapter {
    let Some(adapter) = request_adapter().await.ok().filter(JsValue::is_object) else { return Adapter::Missing };
    let field = |object: &JsValue, name: &str| js_sys::Reflect::get(object, &name.into()).unwrap_or_default();
    // The flag moved from the adapter to its `info` in 2025.
    let is_software =
        [&field(&adapter, "info"), &adapter].iter().any(|owner| field(owner, "isFallbackAdapter").is_truthy());
    if is_software { Adapter::Software } else { Adapter::Hardware }
}
