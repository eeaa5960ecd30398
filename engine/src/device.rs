//! Where networks run.

use crate::distinguisher::Distinguisher;
use crate::network::cpu::Cpu;
#[cfg(feature = "gpu")]
use crate::network::gpu::Gpu;
use crate::network::{Architecture, Learner, Lesson, Network, State};
use crate::pairs::InputWords;
use std::fmt;
use std::pin::Pin;

/// An answer that a device has yet to give. A browser cannot block on one.
pub type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T, DeviceError>> + 'a>>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DeviceError {
    #[error("there is no device called {0:?}; choose auto, cpu, cuda or vulkan")]
    Unknown(String),
    #[error("{api} is not available: {cause}")]
    Missing { api: &'static str, cause: String },
    #[error("this needs {} MiB of the GPU's memory, where {} MiB are allowed; use a smaller batch", needed >> 20, limit >> 20)]
    TooLarge { needed: u64, limit: u64 },
    #[error("the device failed: {0}")]
    Failed(String),
}

/// A device, as people ask for one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    /// CUDA, then Vulkan, then the CPU. Never a software GPU, which is slower than the CPU's own path.
    #[default]
    Auto,
    Cpu,
    Cuda,
    /// The best Vulkan device, even a software one.
    Vulkan,
}

impl Choice {
    pub const ALL: [Self; 4] = [Self::Auto, Self::Cpu, Self::Cuda, Self::Vulkan];

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::Vulkan => "vulkan",
        }
    }
}

impl std::str::FromStr for Choice {
    type Err = DeviceError;

    fn from_str(text: &str) -> Result<Self, DeviceError> {
        let found = Self::ALL.into_iter().find(|choice| choice.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| DeviceError::Unknown(text.into()))
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Debug)]
pub enum Device {
    Cpu(Cpu),
    #[cfg(feature = "gpu")]
    Gpu(Gpu),
}

impl Device {
    pub fn cpu() -> Self {
        Self::Cpu(Cpu::detect())
    }

    #[cfg(feature = "native")]
    pub fn open(choice: Choice) -> Result<Self, DeviceError> {
        match choice {
            Choice::Auto => Ok(Gpu::best().map_or_else(Self::cpu, Self::Gpu)),
            Choice::Cpu => Ok(Self::cpu()),
            Choice::Cuda => Gpu::cuda().map(Self::Gpu),
            Choice::Vulkan => Gpu::vulkan().map(Self::Gpu),
        }
    }

    /// The same, with every other GPU of its kind.
    #[cfg(feature = "native")]
    pub fn open_all(choice: Choice) -> Result<Vec<Self>, DeviceError> {
        match Self::open(choice)? {
            Self::Gpu(first) => Ok(first.with_others().into_iter().map(Self::Gpu).collect()),
            cpu => Ok(vec![cpu]),
        }
    }

    /// Each device that can be named, or why it is missing.
    #[cfg(feature = "native")]
    pub fn list() -> [(Choice, Result<Self, DeviceError>); 3] {
        [Choice::Cuda, Choice::Vulkan, Choice::Cpu].map(|choice| (choice, Self::open(choice)))
    }

    /// The browser's adapter, which may be a software one. A worker can open it once.
    #[cfg(feature = "webgpu")]
    pub async fn webgpu() -> Result<Self, DeviceError> {
        Gpu::webgpu().await.map(Self::Gpu)
    }

    /// The processor for work that stays on the host.
    pub(crate) fn host(&self) -> Cpu {
        match self {
            Self::Cpu(cpu) => *cpu,
            #[cfg(feature = "gpu")]
            Self::Gpu(_) => Cpu::detect(),
        }
    }

    /// Whether this is a GPU that the CPU only imitates.
    pub fn is_software(&self) -> bool {
        match self {
            Self::Cpu(_) => false,
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => gpu.is_software(),
        }
    }

    /// Whether weights and activations are rounded to f16 for matrix units.
    pub fn uses_f16(&self) -> bool {
        match self {
            Self::Cpu(_) => false,
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => gpu.uses_f16(),
        }
    }

    /// The same device, in plain f32 throughout.
    pub fn in_f32(&self) -> Self {
        match self {
            Self::Cpu(cpu) => Self::Cpu(*cpu),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => Self::Gpu(gpu.in_f32()),
        }
    }

    /// This device, or what stands in for it where the GPU's kernels lack the shape: the CPU if the
    /// choice was automatic, or else Burn on the same GPU. `batch` is training's, and none for inference.
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables, reason = "the CPU covers every shape"))]
    pub fn fitted(&self, architecture: &Architecture, batch: Option<usize>) -> Self {
        match self {
            Self::Cpu(cpu) => Self::Cpu(*cpu),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => gpu.fitted(architecture, batch).map_or_else(Self::cpu, Self::Gpu),
        }
    }

    pub fn distinguisher(&self, network: &Network, inputs: &InputWords) -> Result<Box<dyn Distinguisher>, DeviceError> {
        match self.fitted(network.architecture(), None) {
            Self::Cpu(cpu) => Ok(cpu.distinguisher(network, inputs)),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => gpu.distinguisher(network, inputs),
        }
    }

    pub fn learner(&self, lesson: &Lesson, state: State) -> Result<Box<dyn Learner>, DeviceError> {
        match self.fitted(&lesson.architecture, Some(lesson.batch)) {
            Self::Cpu(cpu) => Ok(cpu.learner(lesson, state)),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => gpu.learner(lesson, state),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu(cpu) => cpu.fmt(f),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => gpu.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_are_read_in_any_case_and_others_are_refused() {
        for choice in Choice::ALL {
            assert_eq!(choice.name().to_uppercase().parse::<Choice>().unwrap(), choice);
        }
        assert!("metal".parse::<Choice>().unwrap_err().to_string().contains("auto, cpu, cuda or vulkan"));
    }
}
