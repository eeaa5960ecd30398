//! A full table in the CPU's memory, which a round changes in place.

use super::{Memory, Moves, Rows, mapped};
use crate::lanes::{LANES, Line, floats};
use crate::linear::Span;
use crate::table::transition::{Grid, Scratch, Transition};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

/// Lines side by side that change rows together. With all the rows that they reach, they fit the L2 cache.
const STRIPE_LINES: usize = 16;

pub struct Dense {
    grid: Grid,
    memory: Memory,
}

/// Lines from one row to the next. The spare one keeps a column from falling into a single set of the cache.
fn pitch(grid: Grid) -> usize {
    grid.lines() + 1
}

impl Dense {
    pub fn bytes(grid: Grid) -> u64 {
        grid.rows() as u64 * (pitch(grid) * size_of::<Line>()) as u64
    }

    /// None if the system refuses the memory.
    pub fn new(grid: Grid, rows: &dyn Rows) -> Option<Self> {
        let mut dense = Self { grid, memory: mapped(Self::bytes(grid))? };
        dense.rows_mut().enumerate().for_each_init(Vec::new, |buffer, (index, lines)| {
            if let Some(row) = rows.row(index as u32, buffer) {
                lines.copy_from_slice(row);
            }
        });
        Some(dense)
    }

    fn rows_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [Line]> {
        let grid = self.grid;
        bytemuck::cast_slice_mut(&mut self.memory).par_chunks_mut(pitch(grid)).map(move |row| &mut row[..grid.lines()])
    }

    /// Applies a round, counted from 0.
    pub fn advance(&mut self, level: Level, transition: &Transition, round: usize, moves: &Moves) {
        let grid = self.grid;
        let lanes: [usize; LANES] = std::array::from_fn(|lane| moves.source.of(lane as u32) as usize);
        let mut lines: Vec<(usize, usize)> =
            (0..grid.lines()).map(|line| (line, moves.source.of((line * LANES) as u32) as usize)).collect();
        // Lines that read from the same lines follow one another.
        lines.sort_by_cached_key(|(_, source)| lanes.iter().map(|lane| (source ^ lane) / LANES).min());
        self.rows_mut().enumerate().for_each_init(Scratch::default, |scratch, (index, row)| {
            let (b, offset) = (moves.label.of(index as u32), moves.source.of(grid.cell(index as u32, 0)) as usize);
            dispatch!(level, simd => {
                let spread = floats(transition.spread(simd, round, b, row, scratch));
                let mask = spread.len().checked_sub(1).expect("a row has cells");
                for &(line, source) in &lines {
                    for (cell, lane) in row[line].0.iter_mut().zip(lanes) {
                        *cell = spread[(offset ^ source ^ lane) & mask];
                    }
                }
            });
        });
        self.exchange(level, moves);
    }

    /// Moves each cell within its column.
    fn exchange(&mut self, level: Level, moves: &Moves) {
        let (grid, width) = (self.grid, STRIPE_LINES.min(self.grid.lines()));
        let table = Shared(self.memory.as_mut_ptr().cast());
        let partner = |column: usize| moves.exchange.of(column as u32) as usize;
        let lane_masks = [0, 1, 2, 3].map(|bit| Line(std::array::from_fn(|lane| (lane >> bit & 1) as f32)));
        (0..grid.lines()).into_par_iter().step_by(width).for_each(|first| {
            let reach = (0..(width * LANES).ilog2()).map(|bit| 1 << bit).chain([first * LANES]);
            let reach = Span::of_words(reach.map(|column| partner(column) as u32));
            let (members, pivots) = (reach.members(), reach.pivots());
            // SAFETY: only this task touches the stripe, whose lines lie within the table in each row.
            let line = |row: usize, line: usize| unsafe { table.line(row * pitch(grid) + first + line) };
            dispatch!(level, simd => for start in (0..grid.rows() as u32).filter(|row| row & pivots == 0) {
                let rows = || members.iter().map(|member| (start ^ member) as usize);
                for (bit, mask) in lane_masks.iter().enumerate() {
                    let (mask, partner) = (mask.load(simd).simd_gt(0.0), partner(1 << bit));
                    for row in rows().filter(|row| *row < row ^ partner) {
                        for index in 0..width {
                            // SAFETY: as above, and the two rows differ.
                            let (x, y) = unsafe { (&mut *line(row, index), &mut *line(row ^ partner, index)) };
                            let (old_x, old_y): (f32x16<_>, _) = (x.load(simd), y.load(simd));
                            x.store(mask.select(old_y, old_x));
                            y.store(mask.select(old_x, old_y));
                        }
                    }
                }
                for index in 0..width {
                    let partner = partner((first + index) * LANES);
                    for row in rows().filter(|row| *row < row ^ partner) {
                        // SAFETY: as above.
                        unsafe { std::ptr::swap_nonoverlapping(line(row, index), line(row ^ partner, index), 1) };
                    }
                }
            });
        });
    }
}

/// The table's lines, for threads that keep to different columns.
struct Shared(*mut Line);

// SAFETY: it hands out only pointers.
unsafe impl Sync for Shared {}

impl Shared {
    /// # Safety
    /// The line must lie within the table.
    #[inline(always)]
    unsafe fn line(&self, index: usize) -> *mut Line {
        unsafe { self.0.add(index) }
    }
}

impl Rows for Dense {
    fn row<'a>(&'a self, row: u32, _: &'a mut Vec<Line>) -> Option<&'a [Line]> {
        Some(&bytemuck::cast_slice(&self.memory)[row as usize * pitch(self.grid)..][..self.grid.lines()])
    }
}
