//! Looks inside a network: its layers' results, and how its logit depends on inputs that may lie between 0 and 1.

use super::convolution::Scratch;
use super::folded::Folded;
use crate::lanes::{LANES, Line, add_scaled, dot, floats, floats_mut, lines_for, padded, zeros};
use crate::network::{Layer, Network};
use fearless_simd::{Level, dispatch, prelude::*};

/// An input is a number for each bit of the input words: word by word, and each from its highest bit.
pub struct Probe {
    level: Level,
    stem: Layer,
    layers: Vec<Folded>,
    output_kernel: Vec<Line>,
    output_bias: f32,
}

/// What some inputs made of each layer, before its activation and after the residual add.
pub struct Pass {
    sums: Vec<Vec<Line>>,
    results: Vec<Vec<Line>>,
    pub logits: Vec<f32>,
}

impl Probe {
    /// The network reads one pair.
    pub(super) fn new(level: Level, network: &Network) -> Self {
        let layout = network.architecture().layout();
        assert_eq!(network.architecture().shape.pairs, 1);
        let fold = |index| {
            let mut layer = Folded::new(network, &layout, index);
            layer.convolution.transpose_kernel();
            layer
        };
        Self {
            level,
            stem: layout.layers[0],
            layers: (0..layout.layers.len()).map(fold).collect(),
            output_kernel: padded(&network.values()[layout.output_kernel.clone()]),
            output_bias: network.values()[layout.output_bias],
        }
    }

    /// Numbers in one input.
    pub fn input_len(&self) -> usize {
        self.stem.inputs * self.stem.sources
    }

    /// Where an input's numbers lie in the first layer's.
    fn places(&self) -> impl Iterator<Item = usize> {
        let Layer { inputs: words, sources: positions, .. } = self.stem;
        (0..words).flat_map(move |word| (0..positions).map(move |position| position * lines_for(words) * LANES + word))
    }

    /// For at least one input, on the calling thread. A few dozen stay in the cache.
    pub fn forward(&self, inputs: &[f32]) -> Pass {
        let (samples, stem) = (inputs.len() / self.input_len(), self.layers[0].convolution.input_len);
        let (mut first, zero) = (zeros(samples * stem), self.stem.zero_bit());
        for (lines, input) in first.chunks_mut(stem).zip(inputs.chunks(self.input_len())) {
            self.places().zip(input).for_each(|(place, &value)| floats_mut(lines)[place] = zero + (1.0 - zero) * value);
        }
        dispatch!(self.level, simd => self.run(simd, &first, samples))
    }

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, first: &[Line], samples: usize) -> Pass {
        let (mut sums, mut results, mut scratch) = (Vec::new(), Vec::<Vec<Line>>::new(), Scratch::default());
        for layer @ Folded { convolution, bias, .. } in &self.layers {
            let (input, mut sum) =
                (results.last().map_or(first, |below| below), zeros(samples * convolution.output_len));
            convolution.forward(
                simd,
                input,
                &mut scratch,
                (&mut sum, false),
                #[inline(always)]
                |line, value| value + bias[line].load(simd),
            );
            let mut result = convolution.layer.skip.map_or_else(|| zeros(sum.len()), |skip| results[skip].clone());
            for (result, sum) in result.iter_mut().zip(&sum) {
                result.add(super::activated(convolution.layer.activation, sum.load(simd)));
            }
            layer.finish(simd, input, &mut result);
            sums.push(sum);
            results.push(result);
        }
        let mut logits = Vec::with_capacity(samples);
        for features in results[results.len() - 1].chunks(self.output_kernel.len()) {
            logits.push(dot(simd, features, &self.output_kernel) + self.output_bias);
        }
        Pass { sums, results, logits }
    }

    /// A layer's results, `[sample][position][channel]`.
    pub fn results(&self, pass: &Pass, layer: usize) -> Vec<f32> {
        let convolution = &self.layers[layer].convolution;
        let positions = pass.results[layer].chunks(convolution.lines);
        positions.map(|lines| &floats(lines)[..convolution.layer.outputs]).collect::<Vec<_>>().concat()
    }

    /// Of each logit, by each number of its input. With a pass over one reference input, each activation's slope is
    /// that of its secant from there: DeepLift's rescale rule.
    pub fn slopes(&self, pass: &Pass, reference: Option<&Pass>) -> Vec<f32> {
        let samples = pass.logits.len();
        let (mut gradient, mut passed_on) = (self.output_kernel.repeat(samples), Vec::new());
        let (mut scratch, mut spread) = (Scratch::default(), Vec::new());
        dispatch!(self.level, simd => for (index, Folded { convolution, norm, .. }) in self.layers.iter().enumerate().rev() {
            let (activation, sums) = (convolution.layer.activation, floats(&pass.sums[index]));
            if let Some([scales, _]) = norm {
                gradient.iter_mut().zip(scales.iter().cycle()).for_each(|(line, by)| line.store(line.load(simd) * by.load(simd)));
            }
            if convolution.layer.skip.is_some() || convolution.layer.adds_input() {
                passed_on.resize(gradient.len(), Line::ZERO);
                add_scaled(floats_mut(&mut passed_on), floats(&gradient), 1.0);
            }
            let others = reference.map_or(sums, |reference| floats(&reference.sums[index]));
            for (gradient, sums) in floats_mut(&mut gradient).chunks_mut(others.len()).zip(sums.chunks(others.len())) {
                for ((gradient, &sum), &other) in gradient.iter_mut().zip(sums).zip(others) {
                    let secant = (activation.of(sum) - activation.of(other)) / (sum - other);
                    *gradient *= if sum == other { activation.slope(sum) } else { secant };
                }
            }
            let skip = self.layers.get(index + 1).and_then(|next| next.convolution.layer.skip);
            let joins = convolution.layer.adds_input() || skip.is_some_and(|skip| skip + 1 == index);
            let mut below = if joins { std::mem::take(&mut passed_on) } else { zeros(samples * convolution.input_len) };
            let spread = convolution.spread_gradient(simd, &gradient, &mut spread);
            convolution.input_gradient(simd, spread, &mut scratch, &mut below, true);
            gradient = below;
        });
        let inputs = gradient.chunks(self.layers[0].convolution.input_len);
        inputs
            .flat_map(|lines| self.places().map(|place| (1.0 - self.stem.zero_bit()) * floats(lines)[place]))
            .collect()
    }
}
