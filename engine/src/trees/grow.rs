//! Grows trees leaf by leaf, on the cross-entropy's slopes and curvatures.

use super::histogram::{Cut, Histogram, Row, Rows, pack, unpack};
use super::{BLOCK, Forest, MAX_LEAVES, Split, Tree, add_values};
use crate::pairs::{fraction, scramble};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use std::ops::Range;

/// Curvatures: the least that a leaf has, and what is added to it to shrink its value.
const LEAST: f32 = 2.0;
const RIDGE: f32 = 10.0;
/// A row with a smaller slope is drawn only now and then, and weighs more when it is.
const SURE_SLOPE: f32 = 0.5;
/// Of a forest's rows, the share that a tree sees: as many as a bootstrap sample has different ones.
const BAG: f32 = 0.632;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Each tree corrects those before it.
    Boosting,
    /// Each tree sees a part of the rows, and at each split the root of the number of features.
    RandomForest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Growth {
    pub method: Method,
    pub leaves: usize,
    pub depth: usize,
    /// Scales each tree's values.
    pub rate: f32,
}

impl Growth {
    /// Of the size that Benamira, Gerault, Peyrin and Tan use.
    pub const BOOSTING: Self = Self { method: Method::Boosting, leaves: 50, depth: 10, rate: 0.1 };

    pub fn forest(trees: usize) -> Self {
        Self { method: Method::RandomForest, leaves: MAX_LEAVES, depth: MAX_LEAVES, rate: 1.0 / trees as f32 }
    }
}

/// Makes one tree after another. They do not depend on the number of threads.
pub struct Grower<'a> {
    growth: Growth,
    columns: &'a [Vec<u8>],
    by_row: Rows,
    labels: &'a [u32],
    /// Of the trees so far.
    logits: &'a mut [f32],
    /// One, in fixed point.
    unit: f32,
    seed: u64,
}

struct Leaf {
    rows: Range<usize>,
    depth: usize,
    histogram: Histogram,
    cut: Option<Cut>,
}

impl<'a> Grower<'a> {
    pub const MAX_ROWS: usize = 1 << 24;

    /// There is at least one column and one row.
    pub fn new(growth: Growth, columns: &'a [Vec<u8>], labels: &'a [u32], logits: &'a mut [f32], seed: u64) -> Self {
        assert!(labels.len() <= Self::MAX_ROWS && growth.leaves <= MAX_LEAVES);
        let unit = ((1 << 30) / labels.len().next_power_of_two()) as f32;
        Self { growth, columns, by_row: Rows::new(columns), labels, logits, unit, seed }
    }

    /// `watch` hears how many are done.
    pub fn forest(mut self, trees: usize, watch: impl Fn(u64)) -> Forest {
        Forest((0..trees as u64).inspect(|&done| watch(done)).map(|_| self.next_tree()).collect())
    }

    fn next_tree(&mut self) -> Tree {
        self.seed = scramble(self.seed, 0);
        let (mut rows, mut spare, mut splits) = (self.draw_rows(), Vec::new(), Vec::new());
        let mut leaves = vec![self.leaf(0..rows.len(), 0, self.by_row.histogram(&rows))];
        while leaves.len() < self.growth.leaves
            && let Some((index, Cut { feature, threshold, gain })) = (leaves.iter().enumerate())
                .filter_map(|(index, leaf)| Some((index, leaf.cut?)))
                .max_by(|(_, a), (_, b)| a.gain.total_cmp(&b.gain))
        {
            let Leaf { rows: all, depth, histogram, .. } = leaves.swap_remove(index);
            let middle = all.start + partition(&mut rows[all.clone()], &self.columns[feature], threshold, &mut spare);
            let sides = [all.start..middle, middle..all.end];
            // The larger side's sums are the rest.
            let smaller = usize::from(sides[1].len() < sides[0].len());
            let counted = self.by_row.histogram(&rows[sides[smaller].clone()]);
            let rest = histogram.plus(-1, &counted);
            let (low, high) = if smaller == 0 { (counted, rest) } else { (rest, counted) };
            let leaf = |side: usize, histogram| self.leaf(sides[side].clone(), depth + 1, histogram);
            let (low, high) = rayon::join(|| leaf(0, low), || leaf(1, high));
            leaves.push(low);
            let last = leaves.len() - 1;
            leaves.swap(index, last);
            leaves.push(high);
            let (leaf, feature, threshold) = (index as u8, feature as u16, threshold as u8);
            splits.push(Split { leaf, feature, threshold, gain: gain / self.unit });
        }
        let value = |leaf: &Leaf| {
            let [slope, curvature] = unpack(leaf.histogram.total());
            -self.growth.rate * slope / (curvature + RIDGE * self.unit)
        };
        let mut tree = Tree { splits, values: leaves.iter().map(value).collect(), covers: Vec::new() };
        tree.covers = self.apply(&tree);
        tree
    }

    fn leaf(&self, rows: Range<usize>, depth: usize, histogram: Histogram) -> Leaf {
        let (seed, odds) = (scramble(self.seed, (depth << 24 | rows.start) as u64), self.columns.len().isqrt() as u64);
        let is_allowed =
            |feature| self.growth.method == Method::Boosting || scramble(seed, feature as u64).is_multiple_of(odds);
        let bounds = [LEAST, RIDGE].map(|curvature| curvature * self.unit);
        let cut = (depth < self.growth.depth).then(|| histogram.best_cut(is_allowed, bounds)).flatten();
        Leaf { rows, depth, histogram, cut }
    }

    /// In order. Their sums estimate those of all rows without bias.
    fn draw_rows(&self) -> Vec<Row> {
        let parts = self.logits.par_chunks(BLOCK).zip(self.labels.par_chunks(BLOCK)).enumerate();
        let parts = parts.map(|(part, (logits, labels))| {
            let (mut rows, mut drawn) = (vec![Row::default(); logits.len()], 0);
            for ((&logit, &label), index) in logits.iter().zip(labels).zip((part * BLOCK) as u32..) {
                let is_boosting = self.growth.method == Method::Boosting;
                let score = if is_boosting { 1.0 / (1.0 + libm::expf(-logit)) } else { 0.5 };
                let slope = score - label as f32;
                let chance = if is_boosting { (slope.abs() / SURE_SLOPE).min(1.0) } else { BAG };
                let weight = self.unit / chance;
                let sums = pack((slope * weight) as i32, (score * (1.0 - score) * weight) as u32);
                rows[drawn] = Row { index, sums };
                drawn += usize::from(fraction(scramble(self.seed, index.into())) < chance);
            }
            rows.truncate(drawn);
            rows
        });
        parts.collect::<Vec<_>>().concat()
    }

    /// Adds the tree to the logits, and counts the rows of each leaf.
    fn apply(&mut self, tree: &Tree) -> Vec<u32> {
        let parts = self.logits.par_chunks_mut(BLOCK).enumerate().map(|(part, logits)| {
            let (leaves, mut covers) = (&mut [0; BLOCK][..logits.len()], vec![0; tree.values.len()]);
            dispatch!(Level::new(), _simd => {
                tree.find_leaves(self.columns, part * BLOCK..part * BLOCK + logits.len(), leaves);
                add_values(tree, leaves, logits);
            });
            leaves.iter().for_each(|&leaf| covers[usize::from(leaf)] += 1);
            covers
        });
        parts.reduce_with(|sum, part| sum.iter().zip(part).map(|(sum, part)| sum + part).collect()).unwrap_or_default()
    }
}

/// Puts the rows at or below the threshold first, in order, and counts them.
fn partition(rows: &mut [Row], column: &[u8], threshold: usize, spare: &mut Vec<Row>) -> usize {
    spare.resize(spare.len().max(rows.len()), Row::default());
    let mut low = 0;
    for at in 0..rows.len() {
        // Written to both sides, so that nothing branches.
        let row = rows[at];
        (rows[low], spare[at - low]) = (row, row);
        low += usize::from(usize::from(column[row.index as usize]) <= threshold);
    }
    let high = rows.len() - low;
    rows[low..].copy_from_slice(&spare[..high]);
    low
}
