//! One pass over a table: what it is worth as a distinguisher, its likeliest differences, and sums of its cells.

use super::cells::Rows;
use super::transition::{pack, unpack};
use super::{Cells, Table, TableError};
use crate::cipher::{Notation, Truncated};
use crate::lanes::{LANES, Line, pieces};
use crate::linear::Linear;
use fearless_simd::{dispatch, f32x16, prelude::*};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Rows that one task takes. Their number is fixed, so that the number of threads changes no sum.
const PART_ROWS: usize = 32;
/// Lines that are added up in f32, before their sums go on in f64.
const RUN_LINES: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Survey {
    /// Of calling a pair real where its difference is likelier than a random one, summed over all differences.
    pub accuracy: f64,
    pub tpr: f64,
    pub tnr: f64,
    /// How many differences can occur.
    pub possible: u64,
    /// Differences and their probabilities, likeliest first.
    pub likeliest: Vec<(Vec<u32>, f64)>,
    /// Of each truncated difference that was asked for.
    pub probabilities: Vec<f64>,
}

/// A cell's bits, which order as its value does, and its difference. Of two equal cells the lower difference wins.
type Ranked = (u32, Reverse<u32>);

#[derive(Clone, Default)]
struct Sums {
    /// The sum and the number of the cells above 1, and the number above 0.
    totals: [f64; 3],
    likeliest: BinaryHeap<Reverse<Ranked>>,
    matching: Vec<f64>,
}

struct Question<'a> {
    table: &'a Table,
    /// From a cell to its difference.
    difference: Linear,
    most: usize,
    /// Masks and values.
    patterns: Vec<(u32, u32)>,
}

impl Table {
    /// Lists at most `most` differences.
    pub async fn survey(&self, most: usize, truncated: &[Truncated]) -> Result<Survey, TableError> {
        let (grid, Notation { bits, block_words, .. }) = (self.transition.grid, self.cipher.notation());
        let packed = |words: &[u32]| pack(words.iter().copied(), bits);
        let question = Question {
            table: self,
            difference: self.ciphertext_place().inverse().expect("no two differences share a cell"),
            most,
            patterns: truncated.iter().map(|known| (packed(&known.mask), packed(&known.value))).collect(),
        };
        let mut sums = Sums { matching: vec![0.0; truncated.len()], ..Sums::default() };
        match &self.cells {
            Cells::Sparse(sparse) => question.add_rows(sparse, &mut sums),
            Cells::Dense(dense) => question.add_rows(dense, &mut sums),
            #[cfg(feature = "native")]
            Cells::Gpu(table) => question.add_on_gpu(table, &mut sums).await?,
        }
        let cells = (1u64 << grid.bits()) as f64;
        let (tpr, tnr) = (sums.totals[0] / cells, 1.0 - sums.totals[1] / cells);
        let entry = |Reverse((cell, Reverse(difference)))| {
            (unpack(difference, block_words, bits), f64::from(f32::from_bits(cell)) / cells)
        };
        Ok(Survey {
            accuracy: (tpr + tnr) / 2.0,
            tpr,
            tnr,
            possible: sums.totals[2] as u64,
            likeliest: sums.likeliest.into_sorted_vec().into_iter().map(entry).collect(),
            probabilities: sums.matching.iter().map(|sum| sum / cells).collect(),
        })
    }
}

impl Question<'_> {
    fn add_rows(&self, rows: &dyn Rows, sums: &mut Sums) {
        let parts: Vec<_> = pieces(self.table.transition.grid.rows(), PART_ROWS).collect();
        // In waves, so that later parts need not rank what the earlier ones have outdone.
        for wave in parts.chunks(4 * rayon::current_num_threads()) {
            let floor = self.floor(sums);
            let part = |range: &Range<usize>| {
                let mut part = Sums { matching: vec![0.0; self.patterns.len()], ..Sums::default() };
                let mut buffer = Vec::new();
                dispatch!(self.table.cpu.level(), simd => for index in range.clone() {
                    if let Some(row) = rows.row(index as u32, &mut buffer) {
                        self.add_row(simd, index as u32, row, floor, &mut part);
                    }
                });
                part
            };
            for part in wave.par_iter().map(part).collect::<Vec<_>>() {
                let totals = sums.totals.iter_mut().zip(part.totals);
                totals.chain(sums.matching.iter_mut().zip(part.matching)).for_each(|(sum, part)| *sum += part);
                part.likeliest.into_iter().for_each(|Reverse(ranked)| self.rank(ranked, sums));
            }
        }
    }

    #[inline(always)]
    fn add_row<S: Simd>(&self, simd: S, index: u32, row: &[Line], floor: f32, sums: &mut Sums) {
        let grid = self.table.transition.grid;
        let [zero, one] = [0.0, 1.0].map(|value| f32x16::splat(simd, value));
        let difference = |line: usize, lane: usize| self.difference.of(grid.cell(index, (line * LANES + lane) as u32));
        let of_lanes: [u32; LANES] = std::array::from_fn(|lane| self.difference.of(lane as u32));
        for run in pieces(grid.lines(), RUN_LINES) {
            let (mut totals, mut highest) = ([zero; 3], zero);
            for cells in run.clone().map(|line| row[line].load(simd)) {
                let likely = cells.simd_gt(1.0);
                totals[0] += likely.select(cells, zero);
                totals[1] += likely.select(one, zero);
                totals[2] += cells.simd_gt(0.0).select(one, zero);
                highest = highest.max(cells);
            }
            sums.totals.iter_mut().zip(totals).for_each(|(sum, total)| *sum += f64::from(total.reduce_sum()));
            if totals[2].reduce_sum() == 0.0 {
                continue;
            }
            let floor = floor.max(self.floor(sums));
            if highest.reduce_max() >= floor {
                for (line, lane) in run.clone().flat_map(|line| (0..LANES).map(move |lane| (line, lane))) {
                    if row[line].0[lane] >= floor {
                        self.rank((row[line].0[lane].to_bits(), Reverse(difference(line, lane))), sums);
                    }
                }
            }
            for (sum, &(mask, value)) in sums.matching.iter_mut().zip(&self.patterns) {
                let mut total = [0.0; LANES];
                for line in run.clone() {
                    let (wanted, cells) = (value ^ difference(line, 0), &row[line]);
                    for lane in 0..LANES {
                        total[lane] += if (of_lanes[lane] ^ wanted) & mask == 0 { cells.0[lane] } else { 0.0 };
                    }
                }
                *sum += f64::from(total.iter().sum::<f32>());
            }
        }
    }

    #[cfg(feature = "native")]
    async fn add_on_gpu(&self, table: &super::gpu::GpuTable, sums: &mut Sums) -> Result<(), TableError> {
        for (sum, &pattern) in sums.matching.iter_mut().zip(&self.patterns) {
            *sum = table.sums(&self.difference, pattern).await?.iter().map(|row| row.matching).sum();
        }
        let (grid, rows) = (self.table.transition.grid, table.sums(&self.difference, (0, 0)).await?);
        sums.totals = [0, 1, 2].map(|total| rows.iter().map(|row| row.totals[total]).sum());
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by(|&x, &y| rows[y].highest.total_cmp(&rows[x].highest));
        for few in order.chunks(PART_ROWS) {
            if rows[few[0]].highest < self.floor(sums) {
                break;
            }
            let row = |&row: &usize| (0..1 << grid.column_bits).map(move |column| grid.cell(row as u32, column));
            let cells: Vec<u32> = few.iter().flat_map(row).collect();
            for (&cell, value) in cells.iter().zip(table.cells(&cells).await?).filter(|&(_, value)| value > 0.0) {
                self.rank((value.to_bits(), Reverse(self.difference.of(cell))), sums);
            }
        }
        Ok(())
    }

    /// No lower cell can still be among the likeliest.
    fn floor(&self, sums: &Sums) -> f32 {
        match sums.likeliest.peek() {
            _ if sums.likeliest.len() < self.most => f32::MIN_POSITIVE,
            Some(Reverse((cell, _))) => f32::from_bits(*cell),
            None => f32::INFINITY,
        }
    }

    fn rank(&self, ranked: Ranked, sums: &mut Sums) {
        if sums.likeliest.len() < self.most {
            sums.likeliest.push(Reverse(ranked));
        } else if let Some(mut lowest) = sums.likeliest.peek_mut().filter(|lowest| lowest.0 < ranked) {
            *lowest = Reverse(ranked);
        }
    }
}
