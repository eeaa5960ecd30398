//! How many pairs fell in each cell.

use crate::table::cells::Memory;

pub enum Counts {
    /// A u32 for each cell.
    Dense(Memory),
    /// A bit for each cell, and a count for each that is filled. Each block has 64 bits, and the place of its first count.
    Sparse { blocks: Vec<(u64, u32)>, counts: Vec<u32> },
}

impl Counts {
    /// From each pair's cell.
    pub fn sparse(bits: u32, cells: &[u32]) -> Self {
        let mut blocks = vec![(0u64, 0); (1usize << bits).div_ceil(64)];
        cells.iter().for_each(|&cell| blocks[cell as usize / 64].0 |= 1 << (cell % 64));
        let mut filled = 0;
        for (bits, first) in &mut blocks {
            *first = filled;
            filled += bits.count_ones();
        }
        let mut counts = vec![0; filled as usize];
        cells.iter().filter_map(|&cell| place(&blocks, cell)).for_each(|place| counts[place] += 1);
        Self::Sparse { blocks, counts }
    }

    #[inline(always)]
    pub fn of(&self, cell: u32) -> u32 {
        match self {
            Self::Dense(memory) => u32::from_ne_bytes(memory.as_chunks().0[cell as usize]),
            Self::Sparse { blocks, counts } => place(blocks, cell).map_or(0, |place| counts[place]),
        }
    }
}

#[inline(always)]
fn place(blocks: &[(u64, u32)], cell: u32) -> Option<usize> {
    let ((bits, first), own) = (blocks[cell as usize / 64], 1 << (cell % 64));
    (bits & own != 0).then(|| (first + (bits & (own - 1)).count_ones()) as usize)
}
