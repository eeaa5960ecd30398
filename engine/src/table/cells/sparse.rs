//! An early round's table: a list of the filled cells of each row.

use super::{Memory, Rows, mapped};
use crate::lanes::{LANES, Line, floats_mut};
use crate::linear::Linear;
use crate::table::transition::{Grid, Scratch, Transition};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A cell's column in the low half, and the bits of its value in the high one.
type Entry = u64;

fn entry(column: u32, value: f32) -> Entry {
    u64::from(column) | u64::from(value.to_bits()) << 32
}

pub struct Sparse {
    grid: Grid,
    /// Where each row's entries start, and the last one's end. Within a row they are in no order.
    starts: Vec<u32>,
    entries: Memory,
}

impl Sparse {
    /// With one cell filled. None if the system refuses the memory.
    pub fn new(grid: Grid, cell: u32, value: f32) -> Option<Self> {
        let mut entries = mapped(size_of::<Entry>() as u64)?;
        bytemuck::cast_slice_mut(&mut entries)[0] = entry(grid.column(cell), value);
        Some(Self {
            grid,
            starts: (0..=grid.rows() as u32).map(|row| u32::from(row > grid.row(cell))).collect(),
            entries,
        })
    }

    pub fn bytes(&self) -> u64 {
        self.entries.len() as u64
    }

    /// Those that are filled, with their numbers.
    #[cfg(feature = "native")]
    pub fn cells(&self) -> impl Iterator<Item = (u32, f32)> {
        (0..self.grid.rows() as u32)
            .flat_map(move |row| self.entries(row).map(move |(column, value)| (self.grid.cell(row, column), value)))
    }

    /// Columns and values.
    fn entries(&self, row: u32) -> impl ExactSizeIterator<Item = (u32, f32)> {
        let [start, end] = [row, row + 1].map(|row| self.starts[row as usize] as usize);
        let entries: &[Entry] = bytemuck::cast_slice(&self.entries);
        entries[start..end].iter().map(|&entry| (entry as u32, f32::from_bits((entry >> 32) as u32)))
    }

    /// The table after a further round, counted from 0; or none if it takes more than `limit` bytes.
    /// The round runs twice: to count each row's cells, and to put them there.
    pub fn advance(&self, level: Level, transition: &Transition, round: usize, limit: u64) -> Option<Self> {
        let (grid, bytes) = (self.grid, AtomicU64::new(0));
        // Each thread has its own part of every row, and so its own cursors.
        let mut cursors = vec![vec![0u32; grid.rows()]; rayon::current_num_threads()];
        self.spread(level, transition, round, &mut cursors, |counts, cells| {
            cells.iter().for_each(|&(cell, _)| counts[grid.row(cell) as usize] += 1);
            let more = (cells.len() * size_of::<Entry>()) as u64;
            (bytes.fetch_add(more, Relaxed) + more <= limit).then_some(())
        })?;
        let mut starts = vec![0];
        for row in 0..grid.rows() {
            starts.push(
                cursors.iter_mut().fold(starts[row], |start, own| start + std::mem::replace(&mut own[row], start)),
            );
        }
        let mut entries = mapped(bytes.into_inner())?;
        // SAFETY: the memory is aligned to a cache line, and nothing else touches it while these live.
        let slots = unsafe {
            std::slice::from_raw_parts(entries.as_mut_ptr().cast::<AtomicU64>(), starts[grid.rows()] as usize)
        };
        self.spread(level, transition, round, &mut cursors, |cursors, cells| {
            for &(cell, value) in cells {
                let cursor = &mut cursors[grid.row(cell) as usize];
                slots[*cursor as usize].store(entry(grid.column(cell), value), Relaxed);
                *cursor += 1;
            }
            Some(())
        })?;
        Some(Self { grid, starts, entries })
    }

    /// Deals the rows out to the parts, and hands over the filled cells that each gives, until `take` gives none.
    fn spread(
        &self,
        level: Level,
        transition: &Transition,
        round: usize,
        parts: &mut [Vec<u32>],
        take: impl Fn(&mut [u32], &[(u32, f32)]) -> Option<()> + Sync,
    ) -> Option<()> {
        let (grid, count) = (self.grid, parts.len());
        let next = Linear::new(grid.bits(), |cell| transition.entry.of(transition.exit.of(cell)));
        let of_lanes: [u32; LANES] = std::array::from_fn(|lane| next.of(lane as u32));
        let mut rows: Vec<u32> = (0..grid.rows() as u32).filter(|&row| self.entries(row).len() > 0).collect();
        // A difference of more bits spreads over more cells, so this gives the parts equal work.
        rows.sort_by_key(|row| row.count_ones());
        parts.par_iter_mut().enumerate().try_for_each(|(index, part)| {
            let (mut buffer, mut scratch, mut cells) = (Vec::new(), Scratch::default(), Vec::new());
            rows.iter().skip(index).step_by(count).try_for_each(|&b| {
                let row = self.row(b, &mut buffer)?;
                let lines = dispatch!(level, simd => transition.spread(simd, round, b, row, &mut scratch));
                cells.clear();
                for (index, line) in lines.iter().enumerate() {
                    if line.0.iter().fold(0, |any, value| any | value.to_bits()) != 0 {
                        let first = next.of(grid.cell(b, (index * LANES) as u32));
                        cells.extend(
                            of_lanes.iter().map(|lane| first ^ lane).zip(line.0).filter(|&(_, value)| value > 0.0),
                        );
                    }
                }
                take(part, &cells)
            })
        })
    }
}

impl Rows for Sparse {
    fn row<'a>(&'a self, row: u32, buffer: &'a mut Vec<Line>) -> Option<&'a [Line]> {
        let entries = self.entries(row);
        (entries.len() > 0).then(|| {
            buffer.clear();
            buffer.resize(self.grid.lines(), Line::ZERO);
            entries.for_each(|(column, value)| floats_mut(buffer)[column as usize] = value);
            &buffer[..]
        })
    }
}
