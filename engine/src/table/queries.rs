//! Looking many pairs up in rows on the CPU.

use super::carries::Carries;
use super::cells::Rows;
use super::transition::{Grid, pack};
use crate::cipher::Notation;
use crate::lanes::floats;
use crate::linear::Linear;
use crate::network::cpu::Cpu;
use crate::pairs::Pairs;
use fearless_simd::dispatch;
use rayon::prelude::*;

/// In place of minus infinity, for a pair that cannot be real. It is below the logarithm of any cell.
const IMPOSSIBLE: f32 = -128.0;
/// Pairs that one task takes.
const PART: usize = 2048;
/// A call may read the whole table, which so many pairs in each row pay for.
const PAIRS_A_ROW: usize = 64;

/// A pair on its way through the table.
pub struct Query {
    pub blocks: [u32; 2],
    pub ratio: f32,
    /// Among the pairs that were asked for.
    index: u32,
    class: u32,
}

pub enum Way {
    /// From a pair's difference to its cell.
    Plain(Linear),
    Averaged(Carries),
}

pub fn blocks(pairs: &Pairs, notation: Notation) -> impl IndexedParallelIterator<Item = [u32; 2]> {
    (0..pairs.len).into_par_iter().with_min_len(PART).map(move |index| {
        let word = |word: usize| pairs.words[word * pairs.len + index];
        [0, notation.block_words].map(|first| pack((first..).take(notation.block_words).map(word), notation.bits))
    })
}

pub fn logits(mut ratios: Vec<f32>) -> Vec<f32> {
    ratios.par_iter_mut().with_min_len(PART).for_each(|ratio| *ratio = ratio.ln().max(IMPOSSIBLE));
    ratios
}

pub fn appetite(grid: Grid) -> usize {
    (PAIRS_A_ROW * grid.rows()).max(32 * PART)
}

impl Way {
    /// For the average, any cell of the row that it reads.
    pub fn cell(&self, blocks: [u32; 2]) -> u32 {
        match self {
            Self::Plain(place) => place.of(blocks[0] ^ blocks[1]),
            Self::Averaged(carries) => carries.clue(blocks).cell,
        }
    }

    /// Row by row, so that many pairs read each row while it is in the cache.
    pub fn ratios(
        &self,
        cpu: Cpu,
        grid: Grid,
        rows: &dyn Rows,
        pairs: impl IndexedParallelIterator<Item = [u32; 2]>,
    ) -> Vec<f32> {
        let query = |(index, blocks): (usize, [u32; 2])| Query {
            blocks,
            ratio: 0.0,
            index: index as u32,
            class: rows.class(grid.row(self.cell(blocks))),
        };
        let mut queries: Vec<Query> = pairs.enumerate().map(query).collect();
        queries.par_sort_unstable_by_key(|query| query.class);
        queries.par_chunks_mut(PART).for_each_init(Vec::new, |buffer, part| {
            for queries in part.chunk_by_mut(|x, y| x.class == y.class) {
                let Some(row) = rows.row(queries[0].class, buffer) else { continue };
                if let Self::Averaged(carries) = self {
                    dispatch!(cpu.level(), simd => carries.ratios(simd, row, queries));
                } else {
                    queries
                        .iter_mut()
                        .for_each(|query| query.ratio = floats(row)[grid.column(self.cell(query.blocks)) as usize]);
                }
            }
        });
        let mut ratios = vec![0.0; queries.len()];
        queries.iter().for_each(|query| ratios[query.index as usize] = query.ratio);
        ratios
    }
}
