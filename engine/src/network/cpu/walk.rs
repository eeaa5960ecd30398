//! The loop under every transform: from a few places in each sample to a few others.

use crate::lanes::Line;
use fearless_simd::{f32x16, prelude::*};

/// Where `N` runs of lines start in the first sample. A missing one reads as zero, and is not written.
#[derive(Clone, Copy)]
pub struct Places<const N: usize> {
    starts: [Option<usize>; N],
    /// From one sample to the next.
    step: usize,
}

impl<const N: usize> Places<N> {
    /// At some positions of an activation, whose positions are `lines` long.
    pub fn at(position: impl Fn(usize) -> Option<usize>, positions: usize, lines: usize) -> Self {
        Self { starts: std::array::from_fn(|index| position(index).map(|p| p * lines)), step: positions * lines }
    }

    /// `gap` apart, from `first` on.
    #[inline(always)]
    pub fn spaced(first: usize, gap: usize, step: usize) -> Self {
        Self { starts: std::array::from_fn(|index| Some(first + index * gap)), step }
    }

    /// With only the first few.
    #[inline(always)]
    pub fn first(mut self, count: usize) -> Self {
        self.starts[count..].fill(None);
        self
    }

    #[inline(always)]
    fn fit(&self, walk: Walk, len: usize) -> bool {
        let reach = (walk.samples - 1) * self.step + walk.lines;
        self.starts.iter().all(|start| start.unwrap_or(0) + reach <= len)
    }
}

/// Over at least one sample, and runs of `lines`.
#[derive(Clone, Copy)]
pub struct Walk {
    pub samples: usize,
    pub lines: usize,
    /// Whether to add to what is there, in place of overwriting it.
    pub add: bool,
}

impl Walk {
    /// `map` also learns which line of the runs it has.
    #[inline(always)]
    pub fn map<S: Simd, const N: usize, const M: usize>(
        self,
        simd: S,
        (from, sources): (&[Line], Places<N>),
        (to, targets): (&mut [Line], Places<M>),
        map: impl Fn(usize, [f32x16<S>; N]) -> [f32x16<S>; M],
    ) {
        // Checked once here: checking each line takes longer than the arithmetic.
        assert!(self.samples > 0 && sources.fit(self, from.len()) && targets.fit(self, to.len()));
        for line in 0..self.lines {
            for sample in 0..self.samples {
                let mut values = [f32x16::splat(simd, 0.0); N];
                for (value, start) in values.iter_mut().zip(&sources.starts) {
                    if let Some(start) = start {
                        // SAFETY: the last line of the last sample fits.
                        *value = unsafe { from.get_unchecked(start + sample * sources.step + line) }.load(simd);
                    }
                }
                for (&value, start) in map(line, values).iter().zip(&targets.starts) {
                    if let Some(start) = start {
                        // SAFETY: as above.
                        let target = unsafe { to.get_unchecked_mut(start + sample * targets.step + line) };
                        if self.add { target.add(value) } else { target.store(value) }
                    }
                }
            }
        }
    }
}
