//! What the training loop asks of a device, and the order of a step on every fast path.

use super::{Architecture, Layout, Network, Role, rules};
use crate::device::{DeviceError, Pending};
use crate::evaluation::Tally;
use crate::pairs::{InputWords, Stream};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A batch's loss is the mean of this over its samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    CrossEntropy,
    /// Of the score, as Gohr has it.
    SquaredError,
}

impl Loss {
    pub fn mean(self, tally: &Tally) -> f64 {
        let sum = match self {
            Self::CrossEntropy => tally.cross_entropy,
            Self::SquaredError => tally.squared_error,
        };
        sum / tally.samples().max(1) as f64
    }
}

/// What stays the same through a run.
#[derive(Clone, Debug)]
pub struct Lesson {
    pub architecture: Architecture,
    pub inputs: InputWords,
    pub stream: Stream,
    /// At least 2.
    pub batch: usize,
    pub loss: Loss,
    /// Whether each step brings targets. Verdicts and losses are tallied against the true labels all the same.
    pub soft_labels: bool,
    /// [`rules::focused_slope`] joins the loss's own.
    pub focus: f32,
}

impl Lesson {
    /// For part of a step's batch, which has these labels.
    pub(super) fn targets(&self, step: &Step, part: Range<usize>, labels: &[u32]) -> Vec<f32> {
        if self.soft_labels { step.targets[part].into() } else { labels.iter().map(|&label| label as f32).collect() }
    }
}

/// What changes: the weights and Adam's moments, each in the layout of the flat buffer.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub values: Vec<f32>,
    pub first: Vec<f32>,
    pub second: Vec<f32>,
}

impl From<&Network> for State {
    fn from(network: &Network) -> Self {
        let zeros = vec![0.0; network.values().len()];
        Self { values: network.values().to_vec(), first: zeros.clone(), second: zeros }
    }
}

/// The optimiser's numbers for one step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Update {
    /// With Adam's bias correction folded in.
    pub rate: f32,
    /// 1 - beta1
    pub first_share: f32,
    /// 1 - beta2
    pub second_share: f32,
    pub epsilon: f32,
    /// Kernels only: this times the weight joins the gradient.
    pub penalty: f32,
    /// Kernels only: the share of the weight that decays.
    pub shrink: f32,
    /// The batch's share in the running statistics.
    pub statistic_share: f32,
}

impl Update {
    /// Updates every tensor, on the CPU.
    pub(super) fn apply_all(&self, layout: &Layout, gradients: &[f32], State { values, first, second }: &mut State) {
        for tensor in layout.tensors() {
            let parts = [&mut *values, first, second].map(|all| &mut all[tensor.range.clone()]);
            self.apply(tensor.role, &gradients[tensor.range], parts);
        }
    }

    /// Updates part of one tensor, with its two moments, on the CPU.
    #[inline(always)]
    pub(super) fn apply(&self, role: Role, gradients: &[f32], [values, firsts, seconds]: [&mut [f32]; 3]) {
        let Self { rate, first_share, second_share, epsilon, .. } = *self;
        if role == Role::Statistic {
            for (value, &latest) in values.iter_mut().zip(gradients) {
                *value = rules::blend(*value, latest, self.statistic_share);
            }
            return;
        }
        let (penalty, shrink) = if role == Role::Kernel { (self.penalty, self.shrink) } else { (0.0, 0.0) };
        for (((w, &g), m), v) in values.iter_mut().zip(gradients).zip(firsts).zip(seconds) {
            let (weight, first, second) =
                rules::adam(*w, g, *m, *v, rate, first_share, second_share, epsilon, penalty, shrink);
            (*w, *m, *v) = (flush(weight), flush(first), flush(second));
        }
    }
}

/// A dead unit's numbers decay without end, and many processors are far slower on subnormal ones.
#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

/// One batch: the stream's samples from `first` on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step<'a> {
    pub first: u64,
    /// What the network should score each sample, from 0 to 1. Only a lesson with soft labels reads it.
    pub targets: &'a [f32],
    pub update: Update,
}

/// A network in training on some device.
pub trait Learner {
    /// Takes these steps in order. A GPU only queues them.
    fn learn(&mut self, steps: &[Step]) -> Result<(), DeviceError>;

    /// The verdicts and losses on the batches since the last call. Waits for them.
    fn take_tally(&mut self) -> Pending<'_, Tally>;

    fn state(&mut self) -> Pending<'_, State>;

    /// The last step's gradients of the loss, without the penalty, in the layout of the flat buffer.
    /// A running statistic has the batch's own in its place: the mean, or the unbiased variance.
    fn gradients(&mut self) -> Pending<'_, Vec<f32>>;
}

/// The innermost work of a fast path. Batch norm needs the whole batch, so each call ends at its sums.
pub(super) trait Kernels {
    /// Makes the batch.
    fn draw(&mut self);
    /// Finishes the layer below (batch norm, ReLU, residual add), convolves, and sums the result's moments.
    fn forward(&mut self, layer: usize);
    /// Finishes the last layer; gives the logits, the tally and the gradient at that layer with its sums.
    fn output(&mut self);
    /// From the gradient at a layer's result and its sums: the weights' gradients, and the same for the layer below.
    fn backward(&mut self, layer: usize);
    /// Adds up the gradients, and applies the optimiser.
    fn update(&mut self);

    fn step(&mut self, layers: usize) {
        self.differentiate(layers);
        self.update();
    }

    fn differentiate(&mut self, layers: usize) {
        self.draw();
        (0..layers).for_each(|layer| self.forward(layer));
        self.output();
        (0..layers).rev().for_each(|layer| self.backward(layer));
    }
}
