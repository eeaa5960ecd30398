//! Approximate tables as distinguishers.

use super::{ApproximateTable, Approximation, Counts};
use crate::device::{Device, Pending};
use crate::distinguisher::{Distinguisher, KeyAverage, Keys};
use crate::lanes::{LANES, Line};
use crate::linear::Linear;
use crate::network::cpu::Cpu;
use crate::pairs::{Pairs, random_words};
use crate::program::Runner;
use crate::table::TableError;
use crate::table::carries::Carries;
use crate::table::cells::Rows;
use crate::table::queries::{self, Way};
use crate::table::transition::{Grid, Transition, unpack};
use rayon::prelude::*;
use std::rc::Rc;

/// Pairs on which the cell must be linear in the difference, to be taken for that.
const PROBES: usize = 256;

impl ApproximateTable {
    /// It runs on the CPU.
    pub fn distinguisher(self: &Rc<Self>, device: &Device) -> Result<Box<dyn Distinguisher>, TableError> {
        let Approximation { setting, lookup, .. } = &self.design;
        if lookup.rounds(setting) == setting.rounds() {
            return Ok(self.plain());
        }
        match self.by_rows(device.host()) {
            Some(fast) => Ok(Box::new(fast)),
            None => Ok(Box::new(self.key_by_key()?)),
        }
    }

    /// The average as the paper computes it, which gives the same more slowly.
    pub fn key_by_key(self: &Rc<Self>) -> Result<KeyAverage, TableError> {
        let setting = &self.design.setting;
        Ok(KeyAverage::new(
            self.plain().into(),
            setting.cipher(),
            setting.rounds(),
            Keys::ThatChange(&self.design.cell()),
        )?)
    }

    fn plain(self: &Rc<Self>) -> Box<dyn Distinguisher> {
        let cell = self.design.cell();
        Box::new(Plain { table: self.clone(), cell: Runner::new(&cell, cell.inputs) })
    }

    fn ratios(&self) -> Ratios<'_> {
        Ratios { counts: &self.counts, scale: (f64::from(self.design.bits()).exp2() / self.design.pairs as f64) as f32 }
    }

    /// For a round like SPECK's, where the cell is linear in the difference.
    pub(super) fn by_rows(self: &Rc<Self>, cpu: Cpu) -> Option<ByRows> {
        let (cipher, cell) = (self.design.setting.cipher(), self.design.cell());
        let (transition, bits) = (Transition::of(cipher).ok()?, cipher.notation().bits);
        let (carries, grid) = (Carries::new(&transition, &transition.entry)?, transition.grid);
        let of_pair = |x: u32, y: u32| cell.evaluate(&[unpack(x, 2, bits), unpack(y, 2, bits)].concat())[0];
        let linear = Linear::new(grid.bits(), |difference| of_pair(0, difference));
        let probes = random_words(0, 2 * PROBES, grid.bits());
        probes.chunks(2).all(|pair| of_pair(pair[0], pair[1]) == linear.of(pair[0] ^ pair[1])).then_some(())?;
        let difference = transition.entry.inverse()?;
        let cell = Linear::new(grid.bits(), |place| linear.of(difference.of(place)));
        Some(ByRows { table: self.clone(), cpu, grid, way: Way::Averaged(carries), cell })
    }
}

/// A cell's frequency over that in random pairs.
#[derive(Clone, Copy)]
struct Ratios<'a> {
    counts: &'a Counts,
    scale: f32,
}

impl Ratios<'_> {
    #[inline(always)]
    fn of(self, cell: u32) -> f32 {
        self.counts.of(cell) as f32 * self.scale
    }
}

struct Plain {
    table: Rc<ApproximateTable>,
    cell: Runner,
}

impl Distinguisher for Plain {
    fn logits<'a>(&'a self, pairs: &'a Pairs) -> Pending<'a, Vec<f32>> {
        let (cells, ratios) = (self.cell.run(pairs.len, &pairs.words, &[]), self.table.ratios());
        Box::pin(std::future::ready(Ok(queries::logits(cells.into_par_iter().map(|cell| ratios.of(cell)).collect()))))
    }

    fn appetite(&self) -> usize {
        1 << 18
    }
}

/// Reads the table as an exact one, in which the differences that the mask confuses have equal cells.
pub(super) struct ByRows {
    table: Rc<ApproximateTable>,
    cpu: Cpu,
    grid: Grid,
    way: Way,
    /// From a cell of the exact table to one of this.
    cell: Linear,
}

struct Unmasked<'a> {
    ratios: Ratios<'a>,
    grid: Grid,
    cell: &'a Linear,
}

impl Rows for Unmasked<'_> {
    fn class(&self, row: u32) -> u32 {
        self.cell.of(self.grid.cell(row, 0))
    }

    fn row<'a>(&'a self, class: u32, buffer: &'a mut Vec<Line>) -> Option<&'a [Line]> {
        let of_lanes: [u32; LANES] = std::array::from_fn(|lane| self.cell.of(lane as u32));
        let line = |first: u32| Line(of_lanes.map(|lane| self.ratios.of(first ^ lane)));
        buffer.clear();
        buffer.extend((0..self.grid.lines()).map(|index| line(class ^ self.cell.of((index * LANES) as u32))));
        Some(buffer)
    }
}

impl Distinguisher for ByRows {
    fn logits<'a>(&'a self, pairs: &'a Pairs) -> Pending<'a, Vec<f32>> {
        let rows = Unmasked { ratios: self.table.ratios(), grid: self.grid, cell: &self.cell };
        let blocks = queries::blocks(pairs, self.table.design.setting.notation());
        Box::pin(std::future::ready(Ok(queries::logits(self.way.ratios(self.cpu, self.grid, &rows, blocks)))))
    }

    fn appetite(&self) -> usize {
        queries::appetite(self.grid) / 4
    }
}
