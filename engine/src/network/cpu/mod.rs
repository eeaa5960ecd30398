//! The fast path on the CPU: Winograd convolutions in SIMD, on shards of the batch across rayon's threads.
//! It takes every shape, and its results do not depend on the number of threads.
//! Activations are `[sample][position][line]`, and spare channels stay zero.

mod convolution;
mod folded;
mod inference;
mod prefetch;
mod probe;
mod product;
mod shard;
mod stage;
mod training;
mod walk;
mod winograd;
mod words;

pub use probe::{Pass, Probe};
pub use training::Shift;

use super::{Activation, Learner, Lesson, Network, State};
use crate::distinguisher::Distinguisher;
use crate::lanes::relu;
use crate::pairs::InputWords;
use fearless_simd::{Level, f32x16, prelude::*};

/// This processor, at one of its instruction sets.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    level: Level,
}

impl Cpu {
    /// At the widest instruction set that it has.
    pub fn detect() -> Self {
        Self { level: Level::new() }
    }

    /// At each instruction set that it has, widest first.
    pub fn all() -> Vec<Self> {
        let widest = Level::new();
        #[cfg(target_arch = "x86_64")]
        let levels = [
            widest.as_avx512().map(Level::Avx512),
            widest.as_avx2().map(Level::Avx2),
            widest.as_sse4_2().map(Level::Sse4_2).or(Some(widest)),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [Some(widest)];
        levels.into_iter().flatten().map(|level| Self { level }).collect()
    }

    pub(crate) fn level(self) -> Level {
        self.level
    }

    pub fn instructions(self) -> &'static str {
        match self.level {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Level::Sse4_2(_) | Level::Sse2(_) => "SSE",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "NEON",
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Level::WasmSimd128(_) => "simd128",
            _ => "no SIMD",
        }
    }

    pub fn distinguisher(self, network: &Network, inputs: &InputWords) -> Box<dyn Distinguisher> {
        Box::new(inference::Inference::new(self.level, network, inputs))
    }

    pub fn probe(self, network: &Network) -> Probe {
        Probe::new(self.level, network)
    }

    pub(super) fn shift(self, lesson: &Lesson) -> Shift {
        Shift::new(self.level, lesson)
    }

    pub fn learner(self, lesson: &Lesson, state: State) -> Box<dyn Learner> {
        Box::new(training::Training::new(self.level, lesson, state))
    }
}

#[inline(always)]
fn activated<S: Simd>(activation: Activation, sum: f32x16<S>) -> f32x16<S> {
    match activation {
        Activation::Relu => relu(sum),
        Activation::Heaviside => sum.simd_gt(0.0).select(f32x16::splat(sum.simd, 1.0), f32x16::splat(sum.simd, 0.0)),
    }
}

impl std::fmt::Display for Cpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let threads = rayon::current_num_threads();
        write!(f, "CPU ({}, {threads} thread{})", self.instructions(), if threads == 1 { "" } else { "s" })
    }
}
