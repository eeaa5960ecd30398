//! The sizes of an M-ODT model, and their limits.

use super::{Mask, ModtError};
use crate::pairs::{InputWords, Purpose, Setting, Stream};
use serde::{Deserialize, Serialize};

pub const MAX_MASKS: usize = 1024;
/// In all tables together, at a byte each.
pub(super) const MAX_CELLS: usize = 1 << 29;
const MAX_TREES: usize = 5000;

/// All that decides a model, but for its masks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// The masks are laid over its input words.
    pub setting: Setting,
    /// That the tables count. About half are real.
    pub table_samples: u64,
    /// Others, that the trees learn from.
    pub tree_samples: usize,
    pub trees: usize,
    pub seed: u64,
}

impl Design {
    /// At the paper's size: ten million real pairs, and a million samples for the trees.
    pub fn new(setting: Setting, seed: u64) -> Self {
        Self { setting, table_samples: 20_000_000, tree_samples: 1_000_000, trees: 200, seed }
    }

    pub fn check(&self) -> Result<(), ModtError> {
        within("the number of samples for the tables", self.table_samples, 100, 2_000_000_000)?;
        within("the number of samples for the trees", self.tree_samples as u64, 100, 10_000_000)?;
        within("the number of trees", self.trees as u64, 1, MAX_TREES as u64)
    }

    /// Refuses masks that have yet to be found, before the work starts.
    pub fn check_proposal(&self, masks: usize, weight: u32, given: &[Mask]) -> Result<(), ModtError> {
        within("a mask's weight", weight.into(), 1, Mask::MAX_WEIGHT.into())?;
        within("the number of masks", masks as u64, 1, MAX_MASKS as u64)?;
        Self::check_masks(&given.iter().collect::<Vec<_>>(), self.setting.inputs())?;
        let features = (masks + given.len()) as u64 * self.tree_samples as u64;
        within("the number of masks times the samples for the trees", features, 1, 2_000_000_000)?;
        check_room(masks, (masks as u64) << weight)
    }

    /// How many of the masks that are wanted fit beside the given ones.
    pub fn room_for(&self, wanted: usize, weights: &[u32], given: &[Mask]) -> usize {
        let cells = MAX_CELLS.saturating_sub(given.iter().map(Mask::cells).sum());
        wanted.min(MAX_MASKS.saturating_sub(given.len())).min(cells >> weights.iter().max().unwrap_or(&0))
    }

    pub(super) fn check_masks(masks: &[&Mask], inputs: &InputWords) -> Result<(), ModtError> {
        masks.iter().try_for_each(|mask| mask.check(inputs))?;
        check_room(masks.len(), masks.iter().map(|mask| mask.cells() as u64).sum())
    }

    pub(super) fn stream(&self, purpose: Purpose) -> Stream {
        Stream::new(&self.setting, self.seed, purpose)
    }
}

fn within(what: &'static str, value: u64, low: u64, high: u64) -> Result<(), ModtError> {
    if (low..=high).contains(&value) { Ok(()) } else { Err(ModtError::OutOfRange { what, value, low, high }) }
}

fn check_room(masks: usize, cells: u64) -> Result<(), ModtError> {
    if masks > MAX_MASKS {
        return Err(ModtError::TooManyMasks(masks));
    }
    if cells > MAX_CELLS as u64 { Err(ModtError::TooManyCells(cells)) } else { Ok(()) }
}
