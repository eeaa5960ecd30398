//! Decision trees on features of 64 levels: gradient boosting, random forests, and the Shapley values of both.

mod grow;
mod histogram;
mod shapley;
#[cfg(test)]
mod tests;

pub use grow::{Grower, Growth, Method};

use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Every feature's value is below this.
pub const LEVELS: usize = 64;
pub const MAX_LEAVES: usize = 256;
/// Rows that go through all trees together.
const BLOCK: usize = 2048;

/// Split `i` of a tree moves the rows of `leaf` that are above the threshold to the new leaf `i + 1`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    pub leaf: u8,
    pub feature: u16,
    pub threshold: u8,
    /// Twice the loss that it saved, to second order.
    pub gain: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub splits: Vec<Split>,
    /// What each leaf adds to the logit.
    pub values: Vec<f32>,
    /// Training rows in each leaf.
    pub covers: Vec<u32>,
}

/// A tree, from the root down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Leaf(usize),
    Split(usize),
}

impl Tree {
    pub fn root(&self) -> Node {
        self.node(0, 0)
    }

    /// For the rows at or below the threshold, and for those above it.
    pub fn children(&self, split: usize) -> [Node; 2] {
        [usize::from(self.splits[split].leaf), split + 1].map(|leaf| self.node(leaf, split + 1))
    }

    fn node(&self, leaf: usize, first_split: usize) -> Node {
        let next = (first_split..self.splits.len()).find(|&split| usize::from(self.splits[split].leaf) == leaf);
        next.map_or(Node::Leaf(leaf), Node::Split)
    }

    /// Splits on the longest way to a leaf.
    pub fn depth(&self, node: Node) -> usize {
        match node {
            Node::Leaf(_) => 0,
            Node::Split(split) => {
                1 + self.children(split).into_iter().map(|child| self.depth(child)).fold(0, usize::max)
            }
        }
    }

    pub fn cover(&self, node: Node) -> f64 {
        match node {
            Node::Leaf(leaf) => self.covers[leaf].into(),
            Node::Split(split) => self.children(split).map(|child| self.cover(child)).iter().sum(),
        }
    }

    /// The mean value of the training rows that reach it.
    pub fn mean(&self, node: Node) -> f64 {
        match node {
            Node::Leaf(leaf) => self.values[leaf].into(),
            Node::Split(split) => {
                let sums = self.children(split).map(|child| self.mean(child) * self.cover(child));
                (sums[0] + sums[1]) / self.cover(node)
            }
        }
    }

    /// Every row meets every split. That is more comparisons than a walk makes, but 64 rows share an instruction.
    #[inline(always)]
    fn find_leaves(&self, columns: &[Vec<u8>], rows: Range<usize>, leaves: &mut [u8]) {
        leaves.fill(0);
        for (index, &Split { leaf, feature, threshold, .. }) in self.splits.iter().enumerate() {
            for (at, &level) in leaves.iter_mut().zip(&columns[usize::from(feature)][rows.clone()]) {
                *at = if (*at == leaf) & (level > threshold) { index as u8 + 1 } else { *at };
            }
        }
    }

    fn is_sound(&self, features: usize) -> bool {
        let leaves = self.splits.len() + 1;
        let fits = |(index, split): (usize, &Split)| {
            usize::from(split.leaf) <= index
                && usize::from(split.feature) < features
                && usize::from(split.threshold) < LEVELS
                && (0.0..=f32::MAX).contains(&split.gain)
        };
        leaves <= MAX_LEAVES
            && [self.values.len(), self.covers.len()] == [leaves; 2]
            && self.splits.iter().enumerate().all(fits)
            && self.values.iter().all(|value| value.abs() < 1e6)
            && !self.covers.contains(&0)
    }
}

/// Trees whose values add up to a logit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Forest(pub Vec<Tree>);

impl Forest {
    /// For features by column, on the calling thread.
    pub fn logits(&self, columns: &[Vec<u8>]) -> Vec<f32> {
        let mut logits = vec![0.0; columns.first().map_or(0, Vec::len)];
        let mut leaves = [0; BLOCK];
        dispatch!(Level::new(), _simd => for (block, logits) in logits.chunks_mut(BLOCK).enumerate() {
            let leaves = &mut leaves[..logits.len()];
            for tree in &self.0 {
                tree.find_leaves(columns, block * BLOCK..block * BLOCK + logits.len(), leaves);
                add_values(tree, leaves, logits);
            }
        });
        logits
    }

    /// Of all splits on each feature.
    pub fn gains(&self, features: usize) -> Vec<f64> {
        let mut gains = vec![0.0; features];
        for split in self.0.iter().flat_map(|tree| &tree.splits) {
            gains[usize::from(split.feature)] += f64::from(split.gain);
        }
        gains
    }

    /// Whether trees from a file can be run on so many features.
    pub fn is_sound(&self, features: usize) -> bool {
        self.0.iter().all(|tree| tree.is_sound(features))
    }
}

#[inline(always)]
fn add_values(tree: &Tree, leaves: &[u8], logits: &mut [f32]) {
    // Whole, so that no index needs a check.
    let mut values = [0.0; MAX_LEAVES];
    values[..tree.values.len()].copy_from_slice(&tree.values);
    logits.iter_mut().zip(leaves).for_each(|(logit, &leaf)| *logit += values[usize::from(leaf)]);
}

/// Turns a feature of any values into levels, by the quantiles of a sample of it.
pub struct Quantiles([f32; LEVELS]);

impl Quantiles {
    pub fn of(mut sample: Vec<f32>) -> Self {
        sample.sort_by(f32::total_cmp);
        // Often most of a ReLU's outputs are zero, and they need only one level.
        let start = sample.partition_point(|&value| value <= sample[0]) - 1;
        Self(std::array::from_fn(|level| sample[start + level * (sample.len() - 1 - start) / (LEVELS - 1)]))
    }

    #[inline(always)]
    pub fn level(&self, value: f32) -> u8 {
        self.0[..LEVELS - 1].iter().map(|&end| u32::from(value > end)).sum::<u32>() as u8
    }
}
