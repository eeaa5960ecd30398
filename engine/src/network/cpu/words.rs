//! From input words to the first layer's input.

use crate::lines::{LANES, Line, lines_for, pieces, span};
use crate::network::Layer;
use fearless_simd::{f32x16, prelude::*, u32x16};
use std::ops::Range;

/// Input words by column, for `len` pairs.
#[derive(Debug, Default)]
pub struct Words {
    pub columns: Vec<u32>,
    pub len: usize,
}

impl Words {
    /// The first layer's input for some of the samples: their bits as 0 and 1, highest first.
    #[inline(always)]
    pub fn unpack<S: Simd>(&self, simd: S, samples: Range<usize>, stem: &Layer, bits: &mut [Line]) {
        let (pairs, positions) = (span(&samples, stem.positions / stem.width), stem.width);
        let words = self.columns.len() / self.len;
        let lines = lines_for(words);
        for (pair, bits) in pairs.zip(bits.chunks_exact_mut(positions * lines)) {
            for (line, group) in pieces(words, LANES).enumerate() {
                let mut lanes = [0; LANES];
                for (lane, word) in lanes.iter_mut().zip(group) {
                    *lane = self.columns[word * self.len + pair];
                }
                let mut lanes = u32x16::load_array(simd, lanes);
                for position in (0..positions).rev() {
                    bits[position * lines + line].store((lanes & 1).cast_signed().to_float::<f32x16<S>>());
                    lanes >>= 1;
                }
            }
        }
    }
}
