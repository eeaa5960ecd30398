//! Training: runs each pass on all shards, and joins their sums in a fixed order.

use super::convolution::Convolution;
use super::shard::{Output, Shard, WORKSPACE, Workspace};
use super::stage::Stage;
use crate::device::{DeviceError, Pending};
use crate::evaluation::Tally;
use crate::lanes::{Line, floats, floats_mut, padded, pieces};
use crate::network::learner::Kernels;
use crate::network::{Layout, Learner, Lesson, Role, State, Step, Update, rules};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use std::future::ready;

/// The batch alone decides its shards, so that the number of threads changes no sum.
const SHARD_SAMPLES: usize = 96;
const MAX_SHARDS: usize = 64;
/// Lines of a gradient that one task adds up over the shards.
const JOIN_LINES: usize = 256;

pub struct Training {
    level: Level,
    lesson: Lesson,
    layout: Layout,
    state: State,
    gradients: Vec<f32>,
    stages: Vec<Stage>,
    shards: Vec<Shard>,
}

impl Training {
    pub fn new(level: Level, lesson: &Lesson, state: State) -> Self {
        let layout = lesson.architecture.layout();
        let stage = |index| {
            let mut convolution = Convolution::new(&layout, index);
            convolution.set_kernel(&state.values[convolution.layer.kernel()]);
            convolution.transpose_kernel();
            Stage::new(convolution, layout.is_skipped_from(index))
        };
        let stages: Vec<_> = (0..layout.layers.len()).map(stage).collect();
        let shards =
            (lesson.batch * lesson.stream.width().isqrt()).div_ceil(SHARD_SAMPLES).next_power_of_two().min(MAX_SHARDS);
        let shards = pieces(lesson.batch, lesson.batch.div_ceil(shards).next_multiple_of(4));
        Self {
            level,
            lesson: lesson.clone(),
            gradients: vec![0.0; layout.len],
            shards: shards.map(|samples| Shard::new(samples, &stages)).collect(),
            layout,
            state,
            stages,
        }
    }

    /// Runs a pass on every shard, and returns its two sums for each channel of layer `summed`.
    fn pass(&mut self, summed: usize, pass: impl Fn(&mut Shard, &[Stage], &mut Workspace) + Sync) -> Vec<[f64; 2]> {
        self.shards.par_iter_mut().for_each(|shard| {
            shard.clear_sums();
            WORKSPACE.with_borrow_mut(|workspace| pass(shard, &self.stages, workspace));
        });
        let mut totals = vec![[0.0; 2]; self.layout.layers[summed].outputs];
        for Shard { sums: [firsts, seconds], .. } in &self.shards {
            for ((total, &first), &second) in totals.iter_mut().zip(floats(firsts)).zip(floats(seconds)) {
                *total = [total[0] + f64::from(first), total[1] + f64::from(second)];
            }
        }
        totals
    }

    fn join_output(&mut self) {
        let Self { level, layout, gradients, stages, shards, .. } = self;
        let output = joined(*level, shards, stages.len());
        gradients[layout.output_kernel.clone()].copy_from_slice(&floats(&output)[..layout.output_kernel.len()]);
        gradients[layout.output_bias] = shards.iter().map(|shard| shard.bias_gradient).sum();
    }

    /// Batch norm's forward coefficients, from the sums of `z` and `z^2`.
    fn normalise(&mut self, index: usize, sums: &[[f64; 2]]) {
        let (layer, stage) = (self.layout.layers[index], &mut self.stages[index]);
        let rows = (self.lesson.batch * layer.positions) as f64;
        for (c, [sum, squares]) in sums.iter().enumerate() {
            let (mean, variance) = ((sum / rows) as f32, (squares / rows - (sum / rows).powi(2)).max(0.0) as f32);
            let inverse_deviation = rules::inverse_deviation(variance, self.lesson.architecture.epsilon);
            let scale = self.state.values[layer.gamma()][c] * inverse_deviation;
            floats_mut(&mut stage.mean)[c] = mean;
            floats_mut(&mut stage.inverse_deviation)[c] = inverse_deviation;
            floats_mut(&mut stage.scale)[c] = scale;
            floats_mut(&mut stage.shift)[c] = self.state.values[layer.beta()][c] - mean * scale;
            self.gradients[layer.mean()][c] = mean;
            self.gradients[layer.variance()][c] = rules::unbiased(variance, rows as f32);
        }
    }

    /// Batch norm's gradients and backward coefficients, from the sums of `dy` and `dy * (z - mean)`.
    fn denormalise(&mut self, index: usize, sums: &[[f64; 2]]) {
        let (layer, stage) = (self.layout.layers[index], &mut self.stages[index]);
        let rows = (self.lesson.batch * layer.positions) as f32;
        for (c, &[sum, centred]) in sums.iter().enumerate() {
            let [mean, inverse_deviation, scale] =
                [&stage.mean, &stage.inverse_deviation, &stage.scale].map(|v| floats(v)[c]);
            let (d_beta, d_gamma) = (sum as f32, centred as f32 * inverse_deviation);
            let slope = -scale * inverse_deviation * d_gamma / rows;
            floats_mut(&mut stage.slope)[c] = slope;
            floats_mut(&mut stage.offset)[c] = -scale * d_beta / rows - mean * slope;
            self.gradients[layer.gamma()][c] = d_gamma;
            self.gradients[layer.beta()][c] = d_beta;
        }
    }
}

/// The sum over the shards of one kernel's gradient.
fn joined(level: Level, shards: &[Shard], index: usize) -> Vec<Line> {
    let mut total = shards[0].kernel_gradients[index].clone();
    total.par_chunks_mut(JOIN_LINES).enumerate().for_each(|(piece, total)| {
        dispatch!(level, simd => for shard in &shards[1..] {
            for (total, part) in total.iter_mut().zip(&shard.kernel_gradients[index][piece * JOIN_LINES..]) {
                total.add(part.load(simd));
            }
        });
    });
    total
}

/// A step in progress.
struct Stepping<'a>(&'a mut Training, &'a Step<'a>);

impl Kernels for Stepping<'_> {
    fn draw(&mut self) {
        let Self(Training { shards, lesson, .. }, step) = self;
        shards.par_iter_mut().for_each(|shard| shard.draw(lesson, step));
    }

    fn forward(&mut self, layer: usize) {
        let (level, bias) = (self.0.level, &self.0.state.values[self.0.layout.layers[layer].bias()]);
        floats_mut(&mut self.0.stages[layer].bias)[..bias.len()].copy_from_slice(bias);
        let sums = self
            .0
            .pass(layer, |shard, stages, work| dispatch!(level, simd => shard.forward(simd, stages, layer, work)));
        self.0.normalise(layer, &sums);
    }

    fn output(&mut self) {
        let Training { level, layout, lesson, state, .. } = &*self.0;
        let (level, top) = (*level, layout.layers.len() - 1);
        let output = Output {
            kernel: padded(&state.values[layout.output_kernel.clone()]),
            bias: state.values[layout.output_bias],
            loss: lesson.loss,
            focus: lesson.focus,
            batch: lesson.batch,
        };
        let sums =
            self.0.pass(top, |shard, stages, work| dispatch!(level, simd => shard.output(simd, stages, &output, work)));
        self.0.denormalise(top, &sums);
    }

    fn backward(&mut self, layer: usize) {
        let (level, below) = (self.0.level, layer.saturating_sub(1));
        let sums = self
            .0
            .pass(below, |shard, stages, work| dispatch!(level, simd => shard.backward(simd, stages, layer, work)));
        if layer > 0 {
            self.0.denormalise(below, &sums);
        }
        let Training { layout, gradients, shards, .. } = &mut *self.0;
        for (channel, total) in gradients[layout.layers[layer].bias()].iter_mut().enumerate() {
            *total = shards.iter().map(|shard| floats(&shard.layer_bias_gradient)[channel]).sum();
        }
    }

    fn update(&mut self) {
        self.0.join_output();
        let Self(Training { level, layout, state, gradients, stages, shards, .. }, Step { update, .. }) = self;
        // The kernels are nearly all of the work: each becomes a task.
        let mut rest = [&mut gradients[..], &mut state.values, &mut state.first, &mut state.second];
        let mut stages = stages.iter_mut().enumerate();
        let mut kernels = Vec::new();
        for tensor in layout.tensors() {
            let parts = rest.each_mut().map(|rest| rest.split_off_mut(..tensor.range.len()).expect("tensors tile it"));
            if let Some(stage) = (tensor.role == Role::Kernel).then(|| stages.next()).flatten() {
                kernels.push((stage, parts));
            } else {
                let [gradients, values, firsts, seconds] = parts;
                update.apply(tensor.role, gradients, [values, firsts, seconds]);
            }
        }
        kernels.into_par_iter().for_each(
            |((index, Stage { convolution, .. }), [gradients, values, firsts, seconds])| {
                let transformed = joined(*level, shards, index);
                dispatch!(*level, _simd => {
                    convolution.plain_gradient(&transformed, gradients);
                    update.apply(Role::Kernel, gradients, [&mut *values, firsts, seconds]);
                    convolution.set_kernel(values);
                    convolution.transpose_kernel();
                });
            },
        );
    }
}

/// Finds the gradients of a lesson's batches, at weights that are kept elsewhere.
pub struct Shift(Training);

impl Shift {
    pub(super) fn new(level: Level, lesson: &Lesson) -> Self {
        let values = vec![0.0; lesson.architecture.layout().len];
        Self(Training::new(level, lesson, State { values, first: Vec::new(), second: Vec::new() }))
    }

    /// Of the batch that starts at `first`, as [`Learner::gradients`] has them.
    pub fn gradients(&mut self, values: &[f32], first: u64) -> (Vec<f32>, Tally) {
        let Self(training) = self;
        training.state.values.copy_from_slice(values);
        dispatch!(training.level, _simd => for Stage { convolution, .. } in &mut training.stages {
            convolution.set_kernel(&values[convolution.layer.kernel()]);
            convolution.transpose_kernel();
        });
        let layers = training.stages.len();
        Stepping(training, &Step { first, targets: &[], update: Update::default() }).differentiate(layers);
        training.join_output();
        let Training { level, stages, shards, gradients, .. } = training;
        for (index, Stage { convolution, .. }) in stages.iter().enumerate() {
            let transformed = joined(*level, shards, index);
            dispatch!(*level, _simd => convolution.plain_gradient(&transformed, &mut gradients[convolution.layer.kernel()]));
        }
        (gradients.clone(), shards.iter_mut().map(|shard| std::mem::take(&mut shard.tally)).sum())
    }
}

impl Learner for Training {
    fn learn(&mut self, steps: &[Step]) -> Result<(), DeviceError> {
        let layers = self.stages.len();
        // From inside the pool, so that its threads do not go to sleep between passes.
        rayon::scope(|_| steps.iter().for_each(|step| Stepping(self, step).step(layers)));
        Ok(())
    }

    fn take_tally(&mut self) -> Pending<'_, Tally> {
        Box::pin(ready(Ok(self.shards.iter_mut().map(|shard| std::mem::take(&mut shard.tally)).sum())))
    }

    fn state(&mut self) -> Pending<'_, State> {
        Box::pin(ready(Ok(self.state.clone())))
    }

    fn gradients(&mut self) -> Pending<'_, Vec<f32>> {
        Box::pin(ready(Ok(self.gradients.clone())))
    }
}
