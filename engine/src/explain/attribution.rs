//! Six ways to share a logit out among the input bits.

use crate::network::cpu::Probe;
use crate::pairs::{InputWords, Pairs, fraction, scramble};

/// Of integrated gradients, and of gradient SHAP.
const STEPS: usize = 48;
const DRAWS: usize = 48;
/// Orders in which the bits come in, for sampled Shapley values.
const ORDERS: usize = 8;
/// Inputs that go through the network together.
const FEW: usize = 24;
/// What is known of a bit that is not known. A baseline of zero would hide every bit that is zero, and in a
/// difference those say most.
const UNKNOWN: f32 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The logit's gradient (Simonyan, Vedaldi and Zisserman, 2013).
    Saliency,
    /// Its integral along the line from the baseline (Sundararajan, Taly and Yan, 2017).
    IntegratedGradients,
    /// With the rescale rule (Shrikumar, Greenside and Kundaje, 2017).
    DeepLift,
    /// Gradients at random places on lines from random bits (Lundberg and Lee, 2017).
    GradientShap,
    /// The mean step as bits leave the baseline in random orders (Castro, Gomez and Tejada, 2009).
    Shapley,
    /// What is lost when one bit goes back to the baseline (Zeiler and Fergus, 2014).
    Occlusion,
}

impl Method {
    pub const ALL: [Self; 6] =
        [Self::Saliency, Self::IntegratedGradients, Self::DeepLift, Self::GradientShap, Self::Shapley, Self::Occlusion];

    pub fn name(self) -> &'static str {
        match self {
            Self::Saliency => "saliency",
            Self::IntegratedGradients => "integrated gradients",
            Self::DeepLift => "DeepLift",
            Self::GradientShap => "gradient SHAP",
            Self::Shapley => "sampled Shapley values",
            Self::Occlusion => "occlusion",
        }
    }

    /// A number for each bit of the input. `effort` multiplies the steps or draws of the methods that have them.
    pub fn attribute(self, probe: &Probe, input: &[f32], effort: usize, seed: u64) -> Vec<f32> {
        let baseline = vec![UNKNOWN; input.len()];
        match self {
            Self::Saliency => probe.slopes(&probe.forward(input), None),
            Self::IntegratedGradients => {
                let steps = effort * STEPS;
                along_lines(probe, input, steps, |step| (baseline.clone(), (step as f32 + 0.5) / steps as f32))
            }
            Self::DeepLift => {
                let slopes = probe.slopes(&probe.forward(input), Some(&probe.forward(&baseline)));
                slopes.iter().zip(input).map(|(slope, bit)| slope * (bit - UNKNOWN)).collect()
            }
            Self::GradientShap => along_lines(probe, input, effort * DRAWS, |draw| {
                let seed = scramble(seed, draw as u64);
                let start = (0..input.len()).map(|bit| (scramble(seed, bit as u64) & 1) as f32).collect();
                (start, fraction(seed))
            }),
            Self::Shapley => shapley(probe, input, effort * ORDERS, seed),
            Self::Occlusion => {
                let mut inputs = input.repeat(input.len() + 1);
                inputs.iter_mut().step_by(input.len() + 1).for_each(|bit| *bit = UNKNOWN);
                let logits = logits(probe, &inputs);
                logits[..input.len()].iter().map(|without| logits[input.len()] - without).collect()
            }
        }
    }
}

/// The inputs of a [`Probe`] for these pairs, one after another.
pub fn bits_of(inputs: &InputWords, pairs: &Pairs) -> Vec<f32> {
    let (words, mut bits) = (inputs.of(pairs), Vec::with_capacity(pairs.len * inputs.count() * inputs.bits()));
    for pair in 0..pairs.len {
        for column in words.chunks(pairs.len) {
            bits.extend((0..inputs.bits()).rev().map(|bit| (column[pair] >> bit & 1) as f32));
        }
    }
    bits
}

fn logits(probe: &Probe, inputs: &[f32]) -> Vec<f32> {
    inputs.chunks(FEW * probe.input_len()).flat_map(|few| probe.forward(few).logits).collect()
}

/// The mean of the gradient times the whole way, over points that each lie a share of the way from a start to the input.
fn along_lines(probe: &Probe, input: &[f32], points: usize, point: impl Fn(usize) -> (Vec<f32>, f32)) -> Vec<f32> {
    let mut means = vec![0.0; input.len()];
    for few in (0..points).map(point).collect::<Vec<_>>().chunks(FEW) {
        let mut places = Vec::with_capacity(few.len() * input.len());
        for (start, share) in few {
            places.extend(start.iter().zip(input).map(|(start, end)| start + share * (end - start)));
        }
        let slopes = probe.slopes(&probe.forward(&places), None);
        for ((start, _), slopes) in few.iter().zip(slopes.chunks(input.len())) {
            for (bit, mean) in means.iter_mut().enumerate() {
                *mean += slopes[bit] * (input[bit] - start[bit]) / points as f32;
            }
        }
    }
    means
}

fn shapley(probe: &Probe, input: &[f32], orders: usize, seed: u64) -> Vec<f32> {
    let mut means = vec![0.0; input.len()];
    for draw in 0..orders {
        let mut order: Vec<usize> = (0..input.len()).collect();
        // Every second order is the one before, reversed. That is exact for effects of two bits.
        let (seed, flip) = (scramble(seed, draw as u64 / 2), if draw % 2 == 1 { u64::MAX } else { 0 });
        order.sort_by_key(|&bit| scramble(seed, bit as u64) ^ flip);
        let mut inputs = vec![UNKNOWN; input.len()];
        for &bit in &order {
            let last = inputs.len();
            inputs.extend_from_within(last - input.len()..);
            inputs[last + bit] = input[bit];
        }
        for (&bit, step) in order.iter().zip(logits(probe, &inputs).windows(2)) {
            means[bit] += (step[1] - step[0]) / orders as f32;
        }
    }
    means
}
