//! Numbers in cache lines of 16, on which the CPU's fast paths work.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, i32x16, prelude::*};
use std::ops::Range;

pub const LANES: usize = 16;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [f32; LANES]);

impl Line {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: f32x16<S>) {
        value.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, value: f32x16<S>) {
        self.store(self.load(value.simd) + value);
    }
}

pub fn lines_for(channels: usize) -> usize {
    channels.div_ceil(LANES)
}

pub fn zeros(lines: usize) -> Vec<Line> {
    bytemuck::zeroed_vec(lines)
}

pub fn padded(channels: &[f32]) -> Vec<Line> {
    let mut lines = zeros(lines_for(channels.len()));
    floats_mut(&mut lines)[..channels.len()].copy_from_slice(channels);
    lines
}

#[inline(always)]
pub fn floats(lines: &[Line]) -> &[f32] {
    bytemuck::cast_slice(lines)
}

#[inline(always)]
pub fn floats_mut(lines: &mut [Line]) -> &mut [f32] {
    bytemuck::cast_slice_mut(lines)
}

/// The first `lines` of a scratch buffer, which grows to hold them.
#[inline(always)]
pub fn room(buffer: &mut Vec<Line>, lines: usize) -> &mut [Line] {
    if buffer.len() < lines {
        *buffer = zeros(lines);
    }
    &mut buffer[..lines]
}

/// `0..len` in pieces of `size`.
#[inline(always)]
pub fn pieces(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}

/// The lines of some samples, at `lines` a sample.
#[inline(always)]
pub fn span(samples: &Range<usize>, lines: usize) -> Range<usize> {
    samples.start * lines..samples.end * lines
}

#[inline(always)]
pub fn relu<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    // Wasm's maximum of floats is many instructions. That of their bits as integers is one, and the same against zero.
    if cfg!(target_family = "wasm") { value.bitcast::<i32x16<S>>().max(0).bitcast() } else { value.max(0.0) }
}

#[inline(always)]
pub fn dot<S: Simd>(simd: S, left: &[Line], right: &[Line]) -> f32 {
    let mut sum = f32x16::splat(simd, 0.0);
    for (left, right) in left.iter().zip(right) {
        sum = left.load(simd).mul_add(right.load(simd), sum);
    }
    sum.reduce_sum()
}

#[inline(always)]
pub fn add_scaled(sums: &mut [f32], terms: &[f32], factor: f32) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += factor * term;
    }
}

/// Hints that this address will be read soon. Stable Rust has a prefetch for x86 alone.
#[inline(always)]
pub fn prefetch(_address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch(std::ptr::without_provenance(_address), std::arch::x86_64::_MM_HINT_T1);
    }
}
