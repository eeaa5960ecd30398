//! Inference: batch norm is folded into the kernels, and a few samples stay in the cache through all layers.

use super::activated;
use super::convolution::Scratch;
use super::folded::Folded;
use super::words::Words;
use crate::device::Pending;
use crate::distinguisher::Distinguisher;
use crate::evaluation::Tally;
use crate::lanes::{Line, dot, padded, pieces, room, span};
use crate::network::Network;
use crate::pairs::{InputWords, Pairs, Stream};
use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;
use std::cell::RefCell;
use std::ops::Range;

/// Samples that a thread makes and classifies at a time.
const TASK: usize = 384;
/// Samples that go through the head together.
const HEAD_GROUP: usize = 24;
/// Rows of a convolution's products, for the samples that go through the tower together.
const TOWER_ROWS: usize = 12;

#[derive(Default)]
struct Workspace {
    /// Layer `l` writes to `l % 2`, which then holds the result that a residual add needs.
    results: [Vec<Line>; 2],
    /// The tower's results, gathered for the head.
    features: Vec<Line>,
    scratch: Scratch,
}

thread_local! {
    static WORKSPACE: RefCell<Workspace> = RefCell::default();
}

pub struct Inference {
    level: Level,
    inputs: InputWords,
    tower: Vec<Folded>,
    head: Vec<Folded>,
    output_kernel: Vec<Line>,
    output_bias: f32,
    multiplications: usize,
    /// Of a sample.
    pairs: usize,
}

impl Inference {
    pub fn new(level: Level, network: &Network, inputs: &InputWords) -> Self {
        let layout = network.architecture().layout();
        let fold = |index| Folded::new(network, &layout, index);
        let tower = layout.layers.len() - network.architecture().shape.head.len();
        Self {
            level,
            inputs: inputs.clone(),
            tower: (0..tower).map(fold).collect(),
            head: (tower..layout.layers.len()).map(fold).collect(),
            output_kernel: padded(&network.values()[layout.output_kernel.clone()]),
            output_bias: network.values()[layout.output_bias],
            multiplications: layout.multiplications(),
            pairs: network.architecture().shape.pairs,
        }
    }

    fn in_tasks<T: Send>(&self, len: usize, task: impl Fn(Range<usize>, &mut Workspace) -> T + Sync) -> Vec<T> {
        let tasks: Vec<_> = pieces(len, TASK.div_ceil(self.pairs).max(HEAD_GROUP)).collect();
        tasks.into_par_iter().map(|range| WORKSPACE.with_borrow_mut(|workspace| task(range, workspace))).collect()
    }

    fn classify(&self, pairs: &Pairs, workspace: &mut Workspace) -> Vec<f32> {
        let words = Words::new(&self.inputs, pairs);
        dispatch!(self.level, simd => self.run(simd, &words, workspace))
    }

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, words: &Words, workspace: &mut Workspace) -> Vec<f32> {
        let Workspace { results, features, scratch } = workspace;
        let (stem, top) = (&self.tower[0].convolution, &self.tower[self.tower.len() - 1].convolution);
        let mut logits = Vec::with_capacity(words.len);
        for group in pieces(words.len / self.pairs, HEAD_GROUP) {
            room(features, group.len() * top.output_len);
            for few in pieces(group.len(), TOWER_ROWS.div_ceil(top.rows())) {
                let bits = room(&mut results[1], few.len() * stem.input_len);
                words.unpack(simd, group.start + few.start..group.start + few.end, &stem.layer, bits);
                let result = self.run_tower(simd, few.len(), results, scratch);
                features[span(&few, top.output_len)].copy_from_slice(result);
            }
            std::mem::swap(features, &mut results[1]);
            for sample in run_layers(simd, &self.head, group.len(), results, scratch).chunks(self.output_kernel.len()) {
                logits.push(dot(simd, sample, &self.output_kernel) + self.output_bias);
            }
        }
        logits
    }

    /// Takes the input from `results[1]`.
    #[inline(always)]
    fn run_tower<'a, S: Simd>(
        &self,
        simd: S,
        samples: usize,
        results: &'a mut [Vec<Line>; 2],
        scratch: &mut Scratch,
    ) -> &'a [Line] {
        let chained = self.tower.get(1).map(|first| &first.convolution).filter(|first| first.chains());
        let (plain, blocks) = self.tower.split_at(if chained.is_some() { 1 } else { self.tower.len() });
        let path = run_layers(simd, plain, samples, results, scratch);
        if let Some(shape) = chained {
            shape.chain(simd, blocks, path, scratch);
        }
        path
    }
}

/// Takes the input from `results[1]`.
#[inline(always)]
fn run_layers<'a, S: Simd>(
    simd: S,
    layers: &[Folded],
    samples: usize,
    [even, odd]: &'a mut [Vec<Line>; 2],
    scratch: &mut Scratch,
) -> &'a mut [Line] {
    let (mut input, mut output) = (odd, even);
    let (mut len, mut stem) = (0, Vec::new());
    for (index, layer @ Folded { convolution, bias, .. }) in layers.iter().enumerate() {
        len = samples * convolution.output_len;
        if convolution.layer.skips_far(index) {
            output[..len].copy_from_slice(&stem);
        } else if layers.get(index + 2).is_some_and(|next| next.convolution.layer.skips_far(index + 2)) {
            stem = output[..len].into();
        }
        convolution.forward(
            simd,
            &input[..samples * convolution.input_len],
            scratch,
            (room(output, len), convolution.layer.skip.is_some()),
            #[inline(always)]
            |line, value| activated(convolution.layer.activation, value + bias[line].load(simd)),
        );
        layer.finish(simd, input, &mut output[..len]);
        std::mem::swap(&mut input, &mut output);
    }
    &mut input[..len]
}

impl Distinguisher for Inference {
    fn logits<'a>(&'a self, pairs: &'a Pairs) -> Pending<'a, Vec<f32>> {
        let parts = self.in_tasks(pairs.len / self.pairs, |range, workspace| {
            self.classify(&pairs.slice(span(&range, self.pairs)), workspace)
        });
        Box::pin(std::future::ready(Ok(parts.concat())))
    }

    fn tally<'a>(&'a self, stream: &'a Stream, first: u64, count: usize) -> Pending<'a, Tally> {
        let parts = self.in_tasks(count, |range, workspace| {
            let samples = stream.draw(first + range.start as u64, range.len());
            Tally::of(&self.classify(&samples.pairs, workspace), &samples.labels)
        });
        Box::pin(std::future::ready(Ok(parts.into_iter().sum())))
    }

    fn width(&self) -> usize {
        self.pairs
    }

    fn appetite(&self) -> usize {
        // About a tenth of a second.
        let tasks = (40_000_000 / (self.multiplications / self.pairs)).clamp(1, 128);
        tasks * TASK.max(HEAD_GROUP * self.pairs) * rayon::current_num_threads()
    }
}
