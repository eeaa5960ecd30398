//! A trained layer, with batch norm at its running statistics.

use super::convolution::Convolution;
use crate::lanes::{Line, padded};
use crate::network::{Layout, Network};
use fearless_simd::prelude::*;

pub struct Folded {
    /// With batch norm in it, where that comes first.
    pub convolution: Convolution,
    pub bias: Vec<Line>,
    /// Where it comes last: each channel's scale and shift.
    pub norm: Option<[Vec<Line>; 2]>,
}

impl Folded {
    pub fn new(network: &Network, layout: &Layout, index: usize) -> Self {
        let (mut convolution, layer) = (Convolution::new(layout, index), &layout.layers[index]);
        let (kernel, bias) = network.folded(layer);
        convolution.set_kernel(&kernel);
        let norm = layer.has_norm_last().then(|| network.norm(layer).map(|part| padded(&part)));
        Self { convolution, bias: padded(&bias), norm }
    }

    /// Does all that follows the ReLU where batch norm comes last.
    #[inline(always)]
    pub fn finish<S: Simd>(&self, simd: S, input: &[Line], result: &mut [Line]) {
        let Some([scales, shifts]) = &self.norm else { return };
        for (row, result) in result.chunks_exact_mut(scales.len()).enumerate() {
            for (line, result) in result.iter_mut().enumerate() {
                let mut value = result.load(simd);
                if self.convolution.layer.adds_input() {
                    value += input[row * scales.len() + line].load(simd);
                }
                result.store(value.mul_add(scales[line].load(simd), shifts[line].load(simd)));
            }
        }
    }
}
