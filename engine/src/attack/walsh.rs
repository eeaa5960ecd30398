//! The Walsh-Hadamard transform, which turns a convolution over XOR into a product.

use crate::lanes::{LANES, Line, floats, padded, zeros};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};

/// A place and a value.
type Term = (u32, f32);

/// The transform of a 1 in each lane.
const ROWS: [Line; LANES] = {
    let (mut rows, mut at) = ([Line([1.0; LANES]); LANES], 0);
    while at < LANES * LANES {
        if ((at / LANES) & (at % LANES)).count_ones() % 2 == 1 {
            rows[at / LANES].0[at % LANES] = -1.0;
        }
        at += 1;
    }
    rows
};

/// Of as many numbers as a power of two. Twice gives that many times the input.
pub fn transform(values: &[f32]) -> Vec<f32> {
    let mut lines = padded(values);
    dispatch!(Level::new(), simd => {
        within_lines(simd, &mut lines);
        across_lines(simd, &mut lines);
    });
    floats(&lines)[..values.len()].into()
}

/// The sum of some convolutions, each of a few terms with a kernel. That is given as what [`transform`]
/// makes it from.
pub fn convolutions<const N: usize>(parts: [(&[Term], &[Line]); N]) -> Vec<Line> {
    let mut sum = zeros(parts[0].1.len());
    dispatch!(Level::new(), simd => {
        for (terms, kernel) in parts {
            add_product(simd, terms, kernel, &mut sum);
        }
        within_lines(simd, &mut sum);
        across_lines(simd, &mut sum);
    });
    sum
}

#[inline(always)]
fn add_product<S: Simd>(simd: S, terms: &[Term], kernel: &[Line], sum: &mut [Line]) {
    let mut lines = zeros(kernel.len());
    for &(place, value) in terms {
        lines[place as usize / LANES].add(ROWS[place as usize % LANES].load(simd) * value);
    }
    across_lines(simd, &mut lines);
    for ((sum, line), kernel) in sum.iter_mut().zip(&lines).zip(kernel) {
        sum.add(line.load(simd) * kernel.load(simd));
    }
}

#[inline(always)]
fn within_lines<S: Simd>(simd: S, lines: &mut [Line]) {
    for line in lines {
        let mut sum = f32x16::splat(simd, 0.0);
        for (row, &value) in ROWS.iter().zip(&line.0) {
            sum = row.load(simd).mul_add(value, sum);
        }
        line.store(sum);
    }
}

#[inline(always)]
fn across_lines<S: Simd>(simd: S, lines: &mut [Line]) {
    for step in 0..lines.len().ilog2() {
        for block in lines.chunks_exact_mut(2 << step) {
            let (low, high) = block.split_at_mut(1 << step);
            for (low, high) in low.iter_mut().zip(high) {
                let (a, b) = (low.load(simd), high.load(simd));
                low.store(a + b);
                high.store(a - b);
            }
        }
    }
}
