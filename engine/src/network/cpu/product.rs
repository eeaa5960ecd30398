//! The one matrix product that every layer comes down to, forward and backward.

use super::prefetch::Prefetch;
use crate::lanes::{Line, floats};
use fearless_simd::{f32x16, prelude::*};

/// The left operand, read one number at a time, so that its transpose costs nothing.
#[derive(Clone, Copy)]
pub struct Left<'a> {
    values: &'a [f32],
    row_step: usize,
    inner_step: usize,
    inner: usize,
}

impl<'a> Left<'a> {
    /// The first `inner` columns of a matrix whose rows are `lines` long.
    #[inline(always)]
    pub fn plain(matrix: &'a [Line], lines: usize, inner: usize) -> Self {
        Self { values: floats(matrix), row_step: floats(&matrix[..lines]).len(), inner_step: 1, inner }
    }

    /// The transpose of a matrix whose rows are `lines` long.
    #[inline(always)]
    pub fn transposed(matrix: &'a [Line], lines: usize) -> Self {
        let inner_step = floats(&matrix[..lines]).len();
        Self { values: floats(matrix), row_step: 1, inner_step, inner: matrix.len() / lines }
    }
}

/// `out = left * right`, or `out += ...` with `add`. The rows of `right` and `out` are `lines` long.
#[inline(always)]
pub fn multiply<S: Simd>(
    simd: S,
    left: Left,
    right: &[Line],
    out: &mut [Line],
    lines: usize,
    add: bool,
    prefetch: &mut Prefetch,
) {
    // A function of its own, so that the sums have the registers to themselves.
    simd.vectorize(
        #[inline(always)]
        || {
            let rows = out.len() / lines;
            assert!((rows - 1) * left.row_step + (left.inner - 1) * left.inner_step < left.values.len());
            assert!(left.inner * lines <= right.len());
            let mut product = Product { left, right, out, rows, lines, add, prefetch };
            // As many sums as the registers hold: 32 of 16 lanes, 16 of 8, 32 of 4 (NEON), or 16 of 4.
            match S::f32s::LEN {
                16 => {
                    let done = product.columns::<S, 12, 2>(simd, 0);
                    product.columns::<S, 12, 1>(simd, done)
                }
                lanes if lanes == 8 || cfg!(target_arch = "aarch64") => product.columns::<S, 6, 1>(simd, 0),
                _ => product.columns::<S, 2, 1>(simd, 0),
            };
        },
    );
}

struct Product<'a> {
    left: Left<'a>,
    right: &'a [Line],
    out: &'a mut [Line],
    rows: usize,
    lines: usize,
    add: bool,
    prefetch: &'a mut Prefetch,
}

impl Product<'_> {
    /// Whole strips of `LINES` from `line` on. Returns the first line that is left.
    #[inline(always)]
    fn columns<S: Simd, const ROWS: usize, const LINES: usize>(&mut self, simd: S, mut line: usize) -> usize {
        while line + LINES <= self.lines {
            let mut row = self.tiles::<S, ROWS, LINES>(simd, 0, line);
            if ROWS > 8 {
                row = self.tiles::<S, 8, LINES>(simd, row, line);
            }
            if ROWS > 4 {
                row = self.tiles::<S, 4, LINES>(simd, row, line);
            }
            if ROWS > 2 {
                row = self.tiles::<S, 2, LINES>(simd, row, line);
            }
            self.tiles::<S, 1, LINES>(simd, row, line);
            line += LINES;
        }
        line
    }

    /// Whole tiles of `ROWS` from `row` on, down one strip. Returns the first row that is left.
    #[inline(always)]
    fn tiles<S: Simd, const ROWS: usize, const LINES: usize>(&mut self, simd: S, mut row: usize, line: usize) -> usize {
        let Left { values, row_step, inner_step, inner } = self.left;
        while row + ROWS <= self.rows {
            let mut sums = [[f32x16::splat(simd, 0.0); LINES]; ROWS];
            let fetch = self.prefetch.take::<S>(inner);
            for k in 0..inner {
                if let Some(fetch) = fetch {
                    fetch.turn(k);
                }
                // SAFETY: the tile lies within `rows` and `lines`, for which `multiply` checked the last elements.
                let right = unsafe { self.right.get_unchecked(k * self.lines + line..k * self.lines + line + LINES) };
                for (r, sums) in sums.iter_mut().enumerate() {
                    // SAFETY: as above.
                    let left =
                        f32x16::splat(simd, unsafe { *values.get_unchecked((row + r) * row_step + k * inner_step) });
                    for (sum, right) in sums.iter_mut().zip(right) {
                        *sum = left.mul_add(right.load(simd), *sum);
                    }
                }
            }
            for (r, sums) in sums.iter().enumerate() {
                let at = (row + r) * self.lines + line;
                // SAFETY: `out` has `rows` whole rows.
                for (out, &sum) in unsafe { self.out.get_unchecked_mut(at..at + LINES) }.iter_mut().zip(sums) {
                    if self.add { out.add(sum) } else { out.store(sum) }
                }
            }
            row += ROWS;
        }
        row
    }
}
