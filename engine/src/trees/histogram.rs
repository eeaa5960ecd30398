//! Sums of slopes and curvatures by feature and level, and the best split that they allow.

use super::LEVELS;
use crate::lanes::prefetch;
use rayon::prelude::*;

/// Features whose sums share the first cache.
const GROUP: usize = 32;
/// Rows that stay in the cache from one group to the next, and those of a task.
const FEW: usize = 128;
const TASK: usize = 4096;

/// A row's slope in the high half and its curvature in the low half, both in fixed point. So one addition sums both,
/// and no sum depends on its order.
pub type Sums = i64;

pub fn pack(slope: i32, curvature: u32) -> Sums {
    (i64::from(slope) << 32) + i64::from(curvature)
}

pub fn unpack(sums: Sums) -> [f32; 2] {
    [(sums >> 32) as i32 as f32, sums as u32 as f32]
}

#[derive(Clone, Copy, Default)]
pub struct Row {
    pub index: u32,
    pub sums: Sums,
}

/// Features by row, each padded to whole groups.
pub struct Rows {
    levels: Vec<[u8; GROUP]>,
    groups: usize,
    features: usize,
}

impl Rows {
    pub fn new(columns: &[Vec<u8>]) -> Self {
        let groups = columns.len().div_ceil(GROUP);
        let mut levels = vec![[0; GROUP]; columns[0].len() * groups];
        levels.par_chunks_mut(FEW * groups).enumerate().for_each(|(part, rows)| {
            for (feature, column) in columns.iter().enumerate() {
                for (row, &level) in rows.as_flattened_mut().chunks_mut(groups * GROUP).zip(&column[part * FEW..]) {
                    row[feature] = level;
                }
            }
        });
        Self { levels, groups, features: columns.len() }
    }

    pub fn histogram(&self, rows: &[Row]) -> Histogram {
        let share = rows.len().div_ceil(rayon::current_num_threads()).max(TASK);
        let parts = rows.par_chunks(share).map(|rows| self.sum(rows));
        parts.reduce_with(|sum, part| sum.plus(1, &part)).unwrap_or_else(|| self.sum(&[]))
    }

    fn sum(&self, rows: &[Row]) -> Histogram {
        let mut sums = vec![[0; LEVELS]; self.groups * GROUP];
        for (part, few) in rows.chunks(FEW).enumerate() {
            let next = rows.get((part + 1) * FEW..).unwrap_or_default();
            for (group, sums) in sums.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
                let levels = |row: &Row| &self.levels[row.index as usize * self.groups + group];
                for (place, row) in few.iter().enumerate() {
                    next.get(place).into_iter().for_each(|next| prefetch(levels(next).as_ptr().addr()));
                    let value = row.sums;
                    for (sums, &level) in sums.iter_mut().zip(levels(row)) {
                        sums[usize::from(level) % LEVELS] += value;
                    }
                }
            }
        }
        sums.truncate(self.features);
        Histogram(sums)
    }
}

/// `[feature][level]`
pub struct Histogram(Vec<[Sums; LEVELS]>);

#[derive(Clone, Copy)]
pub struct Cut {
    pub feature: usize,
    pub threshold: usize,
    /// In the units of the sums.
    pub gain: f32,
}

impl Histogram {
    pub fn plus(mut self, sign: i64, other: &Self) -> Self {
        self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()).for_each(|(own, other)| *own += sign * other);
        self
    }

    pub fn total(&self) -> Sums {
        self.0[0].iter().sum()
    }

    /// Among the features that are allowed. Each side has at least the curvature `least`, and `ridge` joins it.
    pub fn best_cut(&self, is_allowed: impl Fn(usize) -> bool, [least, ridge]: [f32; 2]) -> Option<Cut> {
        let worth = |[slope, curvature]: [f32; 2]| slope * slope / (curvature + ridge);
        let (total, mut best) = (self.total(), Cut { feature: 0, threshold: 0, gain: 0.0 });
        let before = worth(unpack(total));
        for (feature, sums) in self.0.iter().enumerate().filter(|&(feature, _)| is_allowed(feature)) {
            let mut below = 0;
            for (threshold, &sums) in sums.iter().enumerate().filter(|&(_, &sums)| sums != 0) {
                below += sums;
                let [low, high] = [below, total - below].map(unpack);
                let gain = worth(low) + worth(high) - before;
                if gain > best.gain && low[1] >= least && high[1] >= least {
                    best = Cut { feature, threshold, gain };
                }
            }
        }
        (best.gain > 0.0).then_some(best)
    }
}
