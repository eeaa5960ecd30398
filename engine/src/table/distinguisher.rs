//! Tables as distinguishers. A cell is the ratio of a difference's probability in real pairs to that in random ones.

use super::carries::Carries;
use super::cells::Rows;
use super::transition::{Round, pack};
use super::{Cells, Table, TableError};
use crate::device::Pending;
use crate::distinguisher::{Distinguisher, KeyAverage, Keys};
use crate::lines::floats;
use crate::pairs::{Pairs, Setting};
use fearless_simd::dispatch;
use rayon::prelude::*;
use std::rc::Rc;

/// In place of minus infinity, for a pair that cannot be real. It is below the logarithm of any cell.
const IMPOSSIBLE: f32 = -128.0;
/// Pairs that one task takes.
const PART: usize = 2048;
/// A call may read the whole table, which so many pairs in each row pay for.
const PAIRS_A_ROW: usize = 64;

/// How a pair is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// By its difference.
    Plain,
    /// In the table of one round fewer, after undoing the last round with each of its keys.
    Averaged,
}

impl Lookup {
    pub const ALL: [Self; 2] = [Self::Plain, Self::Averaged];

    /// What people write in place of a model.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "table",
            Self::Averaged => "averaged-table",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|lookup| lookup.name().eq_ignore_ascii_case(name))
    }

    /// Of the table that it needs for a setting. Where the last key masks the whole block, the average over it
    /// is the plain table.
    pub fn rounds(self, setting: &Setting) -> usize {
        let last = setting.rounds() - 1;
        if self == Self::Averaged && !Round::new(setting.cipher(), last).masks_block() { last } else { last + 1 }
    }
}

impl Table {
    /// For pairs after `rounds`: the table's own, or one more, and then it is averaged.
    pub fn distinguisher(self: &Rc<Self>, rounds: usize) -> Result<Box<dyn Distinguisher>, TableError> {
        let plain = TableDistinguisher { table: self.clone(), carries: None };
        if rounds == self.rounds {
            return Ok(Box::new(plain));
        }
        assert_eq!(rounds, self.rounds + 1);
        Ok(match Carries::new(&self.transition, &self.place) {
            Some(carries) => Box::new(TableDistinguisher { carries: Some(carries), ..plain }),
            None => Box::new(KeyAverage::new(Box::new(plain), &self.cipher, rounds, Keys::ThatChangeTheDifference)?),
        })
    }
}

struct TableDistinguisher {
    table: Rc<Table>,
    carries: Option<Carries>,
}

/// A pair on its way through the table.
pub struct Query {
    pub blocks: [u32; 2],
    pub ratio: f32,
    /// Among the pairs that were asked for.
    index: u32,
    cell: u32,
}

impl TableDistinguisher {
    /// Row by row, so that many pairs read each row while it is in the cache.
    fn ratios(&self, rows: &dyn Rows, pairs: impl IndexedParallelIterator<Item = [u32; 2]>) -> Vec<f32> {
        let (Table { transition, place, cpu, .. }, carries) = (&*self.table, self.carries.as_ref());
        let grid = transition.grid;
        let query = |(index, blocks): (usize, [u32; 2])| {
            let cell = carries.map_or_else(|| place.of(blocks[0] ^ blocks[1]), |carries| carries.clue(blocks).cell);
            Query { blocks, ratio: 0.0, index: index as u32, cell }
        };
        let mut queries: Vec<Query> = pairs.enumerate().map(query).collect();
        queries.par_sort_unstable_by_key(|query| grid.row(query.cell));
        queries.par_chunks_mut(PART).for_each_init(Vec::new, |buffer, part| {
            for queries in part.chunk_by_mut(|x, y| grid.row(x.cell) == grid.row(y.cell)) {
                let Some(row) = rows.row(grid.row(queries[0].cell), buffer) else { continue };
                match carries {
                    Some(carries) => dispatch!(cpu.level(), simd => carries.ratios(simd, row, queries)),
                    None => {
                        queries.iter_mut().for_each(|query| query.ratio = floats(row)[grid.column(query.cell) as usize])
                    }
                }
            }
        });
        let mut ratios = vec![0.0; queries.len()];
        queries.iter().for_each(|query| ratios[query.index as usize] = query.ratio);
        ratios
    }
}

impl Distinguisher for TableDistinguisher {
    fn logits<'a>(&'a self, pairs: &'a Pairs) -> Pending<'a, Vec<f32>> {
        Box::pin(async {
            let notation = self.table.cipher.notation();
            let blocks = (0..pairs.len).into_par_iter().with_min_len(PART).map(|index| {
                let word = |word: usize| pairs.words[word * pairs.len + index];
                [0, notation.block_words]
                    .map(|first| pack((first..).take(notation.block_words).map(word), notation.bits))
            });
            let mut logits = match &self.table.cells {
                Cells::Sparse(sparse) => self.ratios(sparse, blocks),
                Cells::Dense(dense) => self.ratios(dense, blocks),
                #[cfg(feature = "native")]
                Cells::Gpu(table) => match (&self.carries, &self.table.place) {
                    (Some(carries), _) => {
                        table.averages(&blocks.map(|pair| carries.clue(pair)).collect::<Vec<_>>()).await?
                    }
                    (None, place) => table.cells(&blocks.map(|[x, y]| place.of(x ^ y)).collect::<Vec<_>>()).await?,
                },
            };
            logits.par_iter_mut().with_min_len(PART).for_each(|ratio| *ratio = ratio.ln().max(IMPOSSIBLE));
            Ok(logits)
        })
    }

    fn appetite(&self) -> usize {
        (PAIRS_A_ROW * self.table.transition.grid.rows()).max(32 * PART)
    }
}
