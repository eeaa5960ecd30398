//! An early round's table: a list of the filled cells of each row.

use super::{Rows, mapped};
use crate::lines::{LANES, Line, floats_mut};
use crate::table::linear::Linear;
use crate::table::transition::{Grid, Scratch, Transition};
use fearless_simd::{Level, dispatch};
use memmap2::MmapMut;
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// A cell's column in the low half, and the bits of its value in the high one.
type Entry = u64;

fn entry(column: u32, value: f32) -> Entry {
    u64::from(column) | u64::from(value.to_bits()) << 32
}

pub struct Sparse {
    grid: Grid,
    /// Where each row's entries start, and the last one's end. Within a row they are in no order.
    starts: Vec<u32>,
    entries: MmapMut,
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

    /// The table after a further round, counted from 0; or none if it takes more than `limit` bytes.
    /// The round runs twice: to count each row's cells, and to put them there.
    pub fn advance(&self, level: Level, transition: &Transition, round: usize, limit: u64) -> Option<Self> {
        let (grid, bytes) = (self.grid, AtomicU64::new(0));
        let mut cursors: Vec<AtomicU32> = std::iter::repeat_with(AtomicU32::default).take(grid.rows() + 1).collect();
        self.spread(level, transition, round, |cells| {
            cells.iter().for_each(|&(cell, _)| _ = cursors[grid.row(cell) as usize].fetch_add(1, Relaxed));
            let more = (cells.len() * size_of::<Entry>()) as u64;
            (bytes.fetch_add(more, Relaxed) + more <= limit).then_some(())
        })?;
        cursors.iter_mut().fold(0, |start, cursor| start + std::mem::replace(cursor.get_mut(), start));
        let starts: Vec<u32> = cursors.iter().map(|cursor| cursor.load(Relaxed)).collect();
        let mut entries = mapped(bytes.into_inner())?;
        // SAFETY: the memory is aligned to a page, and nothing else touches it while these live.
        let slots = unsafe {
            std::slice::from_raw_parts(entries.as_mut_ptr().cast::<AtomicU64>(), starts[grid.rows()] as usize)
        };
        self.spread(level, transition, round, |cells| {
            // Apart from the stores, each of which would have to end before the next cursor could move.
            let places: Vec<u32> =
                cells.iter().map(|&(cell, _)| cursors[grid.row(cell) as usize].fetch_add(1, Relaxed)).collect();
            for (&(cell, value), place) in cells.iter().zip(places) {
                slots[place as usize].store(entry(grid.column(cell), value), Relaxed);
            }
            Some(())
        })?;
        Some(Self { grid, starts, entries })
    }

    /// Hands over the filled cells that each row gives, until `take` gives none.
    fn spread(
        &self,
        level: Level,
        transition: &Transition,
        round: usize,
        take: impl Fn(&[(u32, f32)]) -> Option<()> + Sync,
    ) -> Option<()> {
        let grid = self.grid;
        let next = Linear::new(grid.bits(), |cell| transition.entry.of(transition.exit.of(cell)));
        let of_lanes: [u32; LANES] = std::array::from_fn(|lane| next.of(lane as u32));
        let rows = (0..grid.rows() as u32).into_par_iter();
        rows.try_for_each_init(<(Vec<Line>, Scratch, Vec<_>)>::default, |(buffer, scratch, cells), b| {
            let Some(row) = self.row(b, buffer) else { return Some(()) };
            cells.clear();
            dispatch!(level, simd => for (index, line) in transition.spread(simd, round, b, row, scratch).iter().enumerate() {
                if line.0.iter().fold(0, |any, value| any | value.to_bits()) != 0 {
                    let first = next.of(grid.cell(b, (index * LANES) as u32));
                    cells.extend(of_lanes.iter().map(|lane| first ^ lane).zip(line.0).filter(|&(_, value)| value > 0.0));
                }
            });
            take(cells)
        })
    }
}

impl Rows for Sparse {
    fn row<'a>(&'a self, row: u32, buffer: &'a mut Vec<Line>) -> Option<&'a [Line]> {
        let [start, end] = [row, row + 1].map(|row| self.starts[row as usize] as usize);
        (start < end).then(|| {
            buffer.clear();
            buffer.resize(self.grid.lines(), Line::ZERO);
            for &entry in &bytemuck::cast_slice::<u8, Entry>(&self.entries)[start..end] {
                floats_mut(buffer)[entry as u32 as usize] = f32::from_bits((entry >> 32) as u32);
            }
            &buffer[..]
        })
    }
}
