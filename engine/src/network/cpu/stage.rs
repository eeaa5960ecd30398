//! Batch norm and ReLU in training, forward and backward, on a few samples at a time.

use super::activated;
use super::convolution::Convolution;
use crate::lanes::{Line, zeros};
use fearless_simd::{f32x16, prelude::*};

/// A layer, with what this batch makes of its batch norm. `z` is what batch norm reads.
pub struct Stage {
    pub convolution: Convolution,
    /// Whether a later layer adds this one's result to its own.
    pub skipped_from: bool,
    /// Where batch norm comes last.
    pub bias: Vec<Line>,
    pub mean: Vec<Line>,
    pub inverse_deviation: Vec<Line>,
    /// Batch norm's output is `y = z * scale + shift`.
    pub scale: Vec<Line>,
    pub shift: Vec<Line>,
    /// The gradient is `dz = dy * scale + z * slope + offset`.
    pub slope: Vec<Line>,
    pub offset: Vec<Line>,
}

impl Stage {
    pub fn new(convolution: Convolution, skipped_from: bool) -> Self {
        let [bias, mean, inverse_deviation, scale, shift, slope, offset] =
            std::array::from_fn(|_| zeros(convolution.lines));
        Self { convolution, skipped_from, bias, mean, inverse_deviation, scale, shift, slope, offset }
    }

    /// A result on the residual path is stored. Any other is cheaper to derive from `z` again.
    pub fn keeps_result(&self) -> bool {
        self.skipped_from || self.convolution.layer.skip.is_some()
    }

    /// The activation of `y`, plus `residual`.
    #[inline(always)]
    pub fn activate<S: Simd>(&self, simd: S, z: &[Line], residual: Option<&[Line]>, result: &mut [Line]) {
        let (lines, result, residual) =
            (self.convolution.lines, &mut result[..z.len()], residual.map(|all| &all[..z.len()]));
        for line in 0..lines {
            let (scale, shift) = (self.scale[line].load(simd), self.shift[line].load(simd));
            for at in column(line, lines, z.len()) {
                let (y, layer) = (z[at].load(simd).mul_add(scale, shift), &self.convolution.layer);
                let value = if layer.has_norm_last() { y } else { activated(layer.activation, y) };
                result[at].store(if let Some(residual) = residual { value + residual[at].load(simd) } else { value });
            }
        }
    }

    /// `dz`, from the gradient at the result.
    #[inline(always)]
    pub fn pull_back<S: Simd>(&self, simd: S, z: &[Line], gradient: &[Line], dz: &mut [Line]) {
        let (lines, gradient, dz) = (self.convolution.lines, &gradient[..z.len()], &mut dz[..z.len()]);
        for line in 0..lines {
            let (scale, shift) = (self.scale[line].load(simd), self.shift[line].load(simd));
            let (slope, offset) = (self.slope[line].load(simd), self.offset[line].load(simd));
            for at in column(line, lines, z.len()) {
                let z = z[at].load(simd);
                let dy = self.through_activation(z.mul_add(scale, shift), gradient[at].load(simd));
                dz[at].store(dy.mul_add(scale, z.mul_add(slope, offset)));
            }
        }
    }

    /// Where batch norm comes last: takes `dz` back through the ReLU, and adds the bias's gradient.
    /// That ReLU was open where `z` is above what was added to it.
    #[inline(always)]
    pub fn gate<S: Simd>(&self, simd: S, z: &[Line], added: Option<&[Line]>, dz: &mut [Line], at_bias: &mut [Line]) {
        let (zero, dz, added) = (f32x16::splat(simd, 0.0), &mut dz[..z.len()], added.map(|all| &all[..z.len()]));
        for (line, at_bias) in at_bias.iter_mut().enumerate() {
            let mut sum = zero;
            for at in column(line, self.convolution.lines, z.len()) {
                let floor = if let Some(added) = added { added[at].load(simd) } else { zero };
                let gated = z[at].load(simd).simd_gt(floor).select(dz[at].load(simd), zero);
                dz[at].store(gated);
                sum += gated;
            }
            at_bias.add(sum);
        }
    }

    /// Adds each channel's sums of `z` and `z^2`.
    #[inline(always)]
    pub fn sum_moments<S: Simd>(&self, simd: S, z: &[Line], [firsts, seconds]: &mut [Vec<Line>; 2]) {
        let lines = self.convolution.lines;
        for line in 0..lines {
            let [mut first, mut second] = [f32x16::splat(simd, 0.0); 2];
            for at in column(line, lines, z.len()) {
                let z = z[at].load(simd);
                first += z;
                second += z * z;
            }
            firsts[line].add(first);
            seconds[line].add(second);
        }
    }

    /// Adds each channel's sums of `dy` and `dy * (z - mean)`.
    #[inline(always)]
    pub fn sum_gradient<S: Simd>(
        &self,
        simd: S,
        z: &[Line],
        gradient: &[Line],
        [firsts, seconds]: &mut [Vec<Line>; 2],
    ) {
        let (lines, gradient) = (self.convolution.lines, &gradient[..z.len()]);
        for line in 0..lines {
            let (scale, shift) = (self.scale[line].load(simd), self.shift[line].load(simd));
            let mean = self.mean[line].load(simd);
            let [mut first, mut second] = [f32x16::splat(simd, 0.0); 2];
            for at in column(line, lines, z.len()) {
                let z = z[at].load(simd);
                let dy = self.through_activation(z.mul_add(scale, shift), gradient[at].load(simd));
                first += dy;
                second += dy * (z - mean);
            }
            firsts[line].add(first);
            seconds[line].add(second);
        }
    }

    #[inline(always)]
    fn through_activation<S: Simd>(&self, y: f32x16<S>, gradient: f32x16<S>) -> f32x16<S> {
        if self.convolution.layer.has_norm_last() {
            return gradient;
        }
        let [low, high] = self.convolution.layer.activation.gate();
        (y.simd_gt(low) & y.simd_lt(high)).select(gradient, f32x16::splat(y.simd, 0.0))
    }
}

/// One line of every position. Unlike `step_by`, this lets the compiler drop the bounds checks.
#[inline(always)]
fn column(line: usize, lines: usize, len: usize) -> impl Iterator<Item = usize> {
    let mut next = line;
    std::iter::from_fn(move || {
        let at = next;
        next += lines;
        (at < len).then_some(at)
    })
}
