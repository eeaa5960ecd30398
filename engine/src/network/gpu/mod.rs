//! The fast path on a GPU: CubeCL kernels for CUDA, Vulkan and WebGPU. `docs/gpu.md` tells how they work.

#![expect(clippy::needless_range_loop, reason = "kernels unroll loops over ranges")]

mod backward;
mod chip;
mod distinguisher;
mod draw;
mod forward;
mod fragment;
mod inference;
mod learner;
mod memory;
mod norm;
#[cfg(any(feature = "native", feature = "webgpu"))]
mod open;
mod padded;
mod plan;
mod product;
mod tally;
#[cfg(all(test, feature = "native"))]
mod tests;
mod tile;
mod update;

#[cfg(feature = "native")]
pub(crate) use memory::{Buffer, Memory};

use super::{Architecture, Learner, Lesson, Network, State, reference};
use crate::device::DeviceError;
use crate::distinguisher::Distinguisher;
use crate::pairs::InputWords;
use chip::Chip;
use cubecl::prelude::Client;
use distinguisher::GpuDistinguisher;
use inference::Inference;
use learner::GpuLearner;
use plan::Plan;
use std::fmt;
use std::sync::Arc;

/// Along one axis of a launch, on every API.
const MAX_CUBES: usize = 65_535;

#[derive(Clone)]
pub struct Gpu {
    api: &'static str,
    client: Client,
    burn: Arc<burn::tensor::Device>,
    chip: Chip,
    software: bool,
    /// Whether it was asked for, and so must also run the shapes that the kernels lack.
    named: bool,
    /// Whether it was fitted to such a shape.
    through_burn: bool,
}

impl Gpu {
    fn new(api: &'static str, client: Client, burn: burn::tensor::Device, software: bool) -> Self {
        let (chip, burn) = (Chip::best(&client, software), Arc::new(burn));
        Self { api, client, burn, chip, software, named: true, through_burn: false }
    }

    #[cfg(feature = "native")]
    pub(crate) fn client(&self) -> &Client {
        &self.client
    }

    pub fn is_software(&self) -> bool {
        self.software
    }

    pub fn uses_f16(&self) -> bool {
        self.chip.uses_f16() && !self.through_burn
    }

    pub fn in_f32(&self) -> Self {
        Self { chip: self.chip.in_f32(), ..self.clone() }
    }

    /// The kernels know only ReLUs, and one pair at a time.
    fn layout(&self, architecture: &Architecture) -> Option<super::Layout> {
        let is_plain = (architecture.shape.stem, architecture.shape.pairs) == (super::Activation::Relu, 1);
        is_plain.then(|| architecture.layout_in(self.chip.side))
    }

    fn inference(&self, architecture: &Architecture) -> Option<Inference> {
        Inference::new(self.chip, &self.layout(architecture)?)
    }

    fn training(&self, architecture: &Architecture, batch: usize) -> Option<Plan> {
        Plan::new(self.chip, &self.layout(architecture)?, batch)
    }

    /// None where the CPU should take the shape.
    pub fn fitted(&self, architecture: &Architecture, batch: Option<usize>) -> Option<Self> {
        let covered = match batch {
            Some(batch) => self.training(architecture, batch).is_some(),
            None => self.inference(architecture).is_some(),
        };
        // The browser's build of Burn has no autodiff.
        let burn_can = batch.is_none() || cfg!(feature = "native");
        (covered || (self.named && burn_can)).then(|| Self { through_burn: !covered, ..self.clone() })
    }

    pub fn distinguisher(&self, network: &Network, inputs: &InputWords) -> Result<Box<dyn Distinguisher>, DeviceError> {
        match self.inference(network.architecture()) {
            Some(plan) => Ok(Box::new(GpuDistinguisher::new(self, plan, network, inputs)?)),
            None => Ok(reference::distinguisher(&self.burn, network, inputs)),
        }
    }

    pub fn learner(&self, lesson: &Lesson, state: State) -> Result<Box<dyn Learner>, DeviceError> {
        match self.training(&lesson.architecture, lesson.batch) {
            Some(plan) => Ok(Box::new(GpuLearner::new(&self.client, self.chip, plan, lesson, &state)?)),
            #[cfg(feature = "native")]
            None => Ok(reference::learner(&self.burn, lesson, state)),
            #[cfg(not(feature = "native"))]
            None => crate::device::Device::cpu().learner(lesson, state),
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Browsers may keep the name to themselves.
        let name = Some(self.client.properties().identity.name.as_str()).filter(|name| !name.is_empty());
        let software = if self.software { "software, " } else { "" };
        let path = match (self.through_burn, self.chip.uses_f16()) {
            (true, _) => "through Burn, as the kernels lack this shape",
            (false, true) => "f16 matrix units",
            (false, false) => "f32",
        };
        write!(f, "{} ({}, {software}{path})", name.unwrap_or("GPU"), self.api)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
