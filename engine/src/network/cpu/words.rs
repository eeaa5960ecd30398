//! From input words to the first layer's input.

use crate::lanes::{LANES, Line, lines_for, pieces, span};
use crate::network::Layer;
use crate::pairs::{InputWords, Pairs};
use fearless_simd::{f32x16, prelude::*, u32x16};
use std::ops::Range;

/// Input words of `bits` bits by column, for `len` pairs.
#[derive(Debug, Default)]
pub struct Words {
    columns: Vec<u32>,
    pub len: usize,
    bits: usize,
}

impl Words {
    pub fn new(inputs: &InputWords, pairs: &Pairs) -> Self {
        Self { columns: inputs.of(pairs), len: pairs.len, bits: inputs.bits() }
    }

    /// The first layer's input for some of the samples. The bits fill one channel after another, highest first.
    #[inline(always)]
    pub fn unpack<S: Simd>(&self, simd: S, samples: Range<usize>, stem: &Layer, bits: &mut [Line]) {
        let (lines, in_channel) = (lines_for(stem.inputs), self.columns.len() / self.len / stem.inputs);
        let (zero, one) = (f32x16::splat(simd, stem.zero_bit()), f32x16::splat(simd, 1.0));
        let mut words = bits.chunks_exact_mut(self.bits * lines);
        for pair in span(&samples, stem.positions / stem.width) {
            for (word, bits) in (0..in_channel).zip(&mut words) {
                for (line, group) in pieces(stem.inputs, LANES).enumerate() {
                    let mut lanes = [0; LANES];
                    for (lane, channel) in lanes.iter_mut().zip(group) {
                        *lane = self.columns[(channel * in_channel + word) * self.len + pair];
                    }
                    let mut lanes = u32x16::load_array(simd, lanes);
                    for position in (0..self.bits).rev() {
                        bits[position * lines + line].store((lanes & 1).simd_eq(0).select(zero, one));
                        lanes >>= 1;
                    }
                }
            }
        }
    }
}
