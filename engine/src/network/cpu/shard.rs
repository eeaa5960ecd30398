//! One thread's part of a training batch, and the passes over it. Each pass takes a few samples at a time,
//! so that all that lies between reading and writing the stored activations stays in the cache.

use super::convolution::Scratch;
use super::stage::Stage;
use super::words::Words;
use crate::evaluation::Tally;
use crate::lanes::{Line, add_scaled, dot, floats, floats_mut, lines_for, pieces, relu, room, span, zeros};
use crate::network::{Lesson, Loss, Step, rules};
use fearless_simd::prelude::*;
use std::cell::RefCell;
use std::ops::Range;

/// Rows of the products for the samples that go together. The kernel's gradient pays for more, as it sums over them.
const FORWARD_ROWS: usize = 12;
const BACKWARD_ROWS: usize = 48;

/// A thread's own buffers, which stay in its cache from one shard to the next.
#[derive(Default)]
pub struct Workspace {
    input: Vec<Line>,
    dz: Vec<Line>,
    spread_dz: Vec<Line>,
    scratch: Scratch,
}

thread_local! {
    pub static WORKSPACE: RefCell<Workspace> = RefCell::default();
}

/// What the forward pass leaves for the backward one.
struct Activations {
    words: Words,
    z: Vec<Vec<Line>>,
    /// Empty where a stage does not keep its result.
    results: Vec<Vec<Line>>,
}

impl Activations {
    /// The stored buffers behind [`Self::input`].
    #[inline(always)]
    fn stored_input(&self, stages: &[Stage], index: usize, first: bool) -> impl Iterator<Item = &[Line]> {
        let below = index.checked_sub(1);
        let skip = below.and_then(|below| stages[below].convolution.layer.skip).filter(|_| first);
        let results = below.into_iter().chain(skip).map(|layer| &self.results[layer][..]);
        results.chain(below.map(|below| &self.z[below][..]))
    }

    /// The input of layer `index` for some samples. The forward pass is the `first` to ask, and stores it if need be.
    #[inline(always)]
    fn input<'a, S: Simd>(
        &'a mut self,
        simd: S,
        stages: &[Stage],
        index: usize,
        samples: &Range<usize>,
        first: bool,
        buffer: &'a mut Vec<Line>,
    ) -> &'a [Line] {
        let Some(below) = index.checked_sub(1) else {
            let stem = &stages[0].convolution;
            let bits = room(buffer, samples.len() * stem.input_len);
            self.words.unpack(simd, samples.clone(), &stem.layer, bits);
            return bits;
        };
        let stage = &stages[below];
        let span = span(samples, stage.convolution.output_len);
        let (earlier, later) = self.results.split_at_mut(below);
        let result = if stage.keeps_result() { &mut later[0][span.clone()] } else { room(buffer, span.len()) };
        if first || !stage.keeps_result() {
            let residual = stage.convolution.layer.skip.map(|skip| &earlier[skip][span.clone()]);
            stage.activate(simd, &self.z[below][span], residual, result);
        }
        result
    }
}

pub struct Shard {
    /// Within the batch.
    samples: Range<usize>,
    labels: Vec<u32>,
    targets: Vec<f32>,
    activations: Activations,
    /// The gradient at layer `l`'s result is in `l % 2`, so a residual add passes it on by leaving it there.
    gradients: [Vec<Line>; 2],
    /// What has reached the stem's result across other blocks.
    carried: Vec<Line>,
    /// The two sums for each channel that the last pass took.
    pub sums: [Vec<Line>; 2],
    /// For each layer's transformed kernel, and last for the output's.
    pub kernel_gradients: Vec<Vec<Line>>,
    /// For the bias of the layer that the last pass went back through, if it has one.
    pub layer_bias_gradient: Vec<Line>,
    pub bias_gradient: f32,
    pub tally: Tally,
}

impl Shard {
    pub fn new(samples: Range<usize>, stages: &[Stage]) -> Self {
        let activation = |stage: &Stage| samples.len() * stage.convolution.output_len;
        let widest = |size: &dyn Fn(&Stage) -> usize| stages.iter().map(size).max().unwrap_or(0);
        let kernels = stages.iter().map(|stage| stage.convolution.kernel_len());
        Self {
            labels: Vec::new(),
            targets: Vec::new(),
            activations: Activations {
                words: Words::default(),
                z: stages.iter().map(|stage| zeros(activation(stage))).collect(),
                results: stages
                    .iter()
                    .map(|stage| zeros(activation(stage) * usize::from(stage.keeps_result())))
                    .collect(),
            },
            gradients: std::array::from_fn(|_| zeros(widest(&activation))),
            carried: Vec::new(),
            sums: std::array::from_fn(|_| zeros(widest(&|stage| stage.convolution.lines))),
            kernel_gradients: kernels.chain(stages.last().map(|top| top.convolution.lines)).map(zeros).collect(),
            layer_bias_gradient: Vec::new(),
            bias_gradient: 0.0,
            tally: Tally::default(),
            samples,
        }
    }

    pub fn draw(&mut self, lesson: &Lesson, step: &Step) {
        let samples = lesson.stream.draw(step.first + self.samples.start as u64, self.samples.len());
        self.activations.words = Words::new(&lesson.inputs, &samples.pairs);
        self.targets = lesson.targets(step, self.samples.clone(), &samples.labels);
        self.labels = samples.labels;
    }

    pub fn clear_sums(&mut self) {
        self.sums.iter_mut().for_each(|sums| bytemuck::fill_zeroes(sums));
    }

    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, stages: &[Stage], index: usize, work: &mut Workspace) {
        let convolution = &stages[index].convolution;
        let mut all = std::mem::take(&mut self.activations.z[index]);
        for few in pieces(self.samples.len(), FORWARD_ROWS.div_ceil(convolution.rows())) {
            let (outputs, inputs) = (span(&few, convolution.output_len), span(&few, convolution.input_len));
            let stored = self.activations.stored_input(stages, index, true).map(|stored| (stored, &inputs));
            work.scratch.prefetch.after(stored.chain([(&all[..], &outputs)]));
            let input = self.activations.input(simd, stages, index, &few, true, &mut work.input);
            let (z, layer, bias) = (&mut all[outputs], &convolution.layer, &stages[index].bias);
            if layer.adds_input() {
                z.copy_from_slice(input);
            }
            convolution.forward(
                simd,
                input,
                &mut work.scratch,
                (z, layer.adds_input()),
                #[inline(always)]
                |line, value| if layer.has_norm_last() { relu(value + bias[line].load(simd)) } else { value },
            );
            stages[index].sum_moments(simd, z, &mut self.sums);
        }
        self.activations.z[index] = all;
    }

    #[inline(always)]
    pub fn output<S: Simd>(&mut self, simd: S, stages: &[Stage], output: &Output, work: &mut Workspace) {
        let (top, all, lines) = (stages.len() - 1, 0..self.samples.len(), output.kernel.len());
        let features = self.activations.input(simd, stages, stages.len(), &all, true, &mut work.input);
        let gradient = &mut self.gradients[top % 2][..features.len()];
        let kernel_gradient = &mut self.kernel_gradients[stages.len()];
        bytemuck::fill_zeroes(kernel_gradient);
        self.bias_gradient = 0.0;
        let mut logits = Vec::with_capacity(all.len());
        for ((features, gradient), &target) in features.chunks(lines).zip(gradient.chunks_mut(lines)).zip(&self.targets)
        {
            let logit = dot(simd, features, &output.kernel) + output.bias;
            let slope = match output.loss {
                Loss::CrossEntropy => rules::cross_entropy_slope(logit, target),
                Loss::SquaredError => rules::squared_error_slope(logit, target),
            };
            let focused = if output.focus > 0.0 { rules::focused_slope(logit, target, output.focus) } else { 0.0 };
            let slope = (slope + focused) / output.batch as f32;
            for line in 0..lines {
                gradient[line].store(output.kernel[line].load(simd) * slope);
                kernel_gradient[line].add(features[line].load(simd) * slope);
            }
            self.bias_gradient += slope;
            logits.push(logit);
        }
        self.tally += Tally::of(&logits, &self.labels);
        stages[top].sum_gradient(simd, &self.activations.z[top], gradient, &mut self.sums);
    }

    #[inline(always)]
    pub fn backward<S: Simd>(&mut self, simd: S, stages: &[Stage], index: usize, work: &mut Workspace) {
        let convolution = &stages[index].convolution;
        let [even, odd] = &mut self.gradients;
        let (gradient, gradient_below) = if index.is_multiple_of(2) { (even, odd) } else { (odd, even) };
        let (layer, z) = (&convolution.layer, std::mem::take(&mut self.activations.z[index]));
        self.layer_bias_gradient = zeros(lines_for(layer.bias().len()));
        if layer.skips_far(index) {
            self.carried.resize(z.len(), Line::ZERO);
            add_scaled(floats_mut(&mut self.carried), floats(gradient), 1.0);
        } else if index == 1 {
            add_scaled(floats_mut(gradient_below), floats(&self.carried), 1.0);
            self.carried.clear();
        }
        for few in pieces(self.samples.len(), BACKWARD_ROWS.div_ceil(convolution.rows())) {
            let (outputs, inputs) = (span(&few, convolution.output_len), span(&few, convolution.input_len));
            let below = self.activations.stored_input(stages, index, false).chain([&gradient_below[..]]);
            let own = [&z[..], gradient].map(|stored| (stored, &outputs));
            work.scratch.prefetch.after(below.filter(|_| index > 0).map(|stored| (stored, &inputs)).chain(own));
            let dz = room(&mut work.dz, outputs.len());
            stages[index].pull_back(simd, &z[outputs.clone()], &gradient[outputs.clone()], dz);
            let input = self.activations.input(simd, stages, index, &few, false, &mut work.input);
            if layer.adds_input() {
                gradient_below[inputs.clone()].copy_from_slice(dz);
            }
            let added = layer.adds_input().then_some(input);
            stages[index].gate(simd, &z[outputs], added, dz, &mut self.layer_bias_gradient);
            let dz = convolution.spread_gradient(simd, dz, &mut work.spread_dz);
            let kernel_gradient = &mut self.kernel_gradients[index];
            convolution.kernel_gradient(simd, input, dz, &mut work.scratch, kernel_gradient, few.start > 0);
            if let Some(below) = index.checked_sub(1) {
                let gradient = &mut gradient_below[inputs.clone()];
                let adds = stages[below].skipped_from || layer.adds_input();
                convolution.input_gradient(simd, dz, &mut work.scratch, gradient, adds);
                stages[below].sum_gradient(simd, &self.activations.z[below][inputs], gradient, &mut self.sums);
            }
        }
        self.activations.z[index] = z;
    }
}

/// The linear output and the loss.
pub struct Output {
    pub kernel: Vec<Line>,
    pub bias: f32,
    pub loss: Loss,
    pub focus: f32,
    pub batch: usize,
}
