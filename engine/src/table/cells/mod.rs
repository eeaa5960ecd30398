//! Where a table's cells are kept. Each is its difference's probability times the number of differences.

mod dense;
mod memory;
mod moves;
mod sparse;

pub use dense::Dense;
pub use memory::{Memory, mapped};
pub use moves::Moves;
pub use sparse::Sparse;

use crate::lanes::Line;

/// Cells that the CPU can read.
pub trait Rows: Sync {
    /// What [`Self::row`] takes for a row. Rows that hold the same may share it.
    fn class(&self, row: u32) -> u32 {
        row
    }

    /// None where it is known to hold only zeros. It may be made in the buffer.
    fn row<'a>(&'a self, row: u32, buffer: &'a mut Vec<Line>) -> Option<&'a [Line]>;
}
