//! A full table on a GPU. No API promises one buffer so large, so it lies in slabs, each some columns of all rows.
//! A round takes a band of rows at a time out of the slabs, through the gates and back, and then moves cells
//! within each slab's columns.

mod lookup;
mod round;
mod sums;

use super::cells::{Moves, Sparse};
use super::transition::{Grid, Kernel, Transition};
use crate::device::DeviceError;
use crate::lanes::{LANES, pieces};
use crate::linear::{Linear, Span};
use crate::network::gpu::{Buffer, Gpu, Memory};
use cubecl::prelude::{Client, CubeCount, CubeDim};
use std::ops::Range;

const UNITS: usize = 256;
/// Each API allows 65,535 along one axis.
const CUBES_ACROSS: usize = 1 << 15;
/// Cells of a sparse table in one upload.
const CELLS_AN_UPLOAD: usize = 1 << 24;
/// Of a column that one launch of the addition's butterfly takes, in each unit's registers.
const BUTTERFLY_BITS: usize = 5;

/// How a table is cut up. All sizes are powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cut {
    bits: usize,
    /// Columns of a slab.
    width: usize,
    /// Rows of a band.
    height: usize,
}

impl Cut {
    fn new(grid: Grid) -> Self {
        let side = 1 << grid.column_bits;
        Self { bits: grid.column_bits, width: (side / 16).max(LANES), height: (side / 128).max(LANES) }
    }

    /// Rows, and columns.
    fn side(self) -> usize {
        1 << self.bits
    }

    fn slab_len(self) -> usize {
        self.side() * self.width
    }

    fn band_len(self) -> usize {
        self.side() * self.height
    }
}

/// The launch with a unit for each of so many.
fn units(count: usize) -> (CubeCount, CubeDim) {
    let cubes = count.div_ceil(UNITS);
    let (across, down) = (cubes.min(CUBES_ACROSS), cubes.div_ceil(CUBES_ACROSS));
    (CubeCount::new_2d(across as u32, down as u32), CubeDim::new_1d(UNITS as u32))
}

pub struct GpuTable {
    client: Client,
    cut: Cut,
    slabs: Vec<Buffer>,
    /// A pass reads one and writes the other. Each holds a band's free part, and then its forced part.
    bands: [Buffer; 2],
}

impl GpuTable {
    /// Whether the kernels cover the round, and the GPU has the memory, with some to spare for a network.
    pub fn fits(gpu: &Gpu, transition: &Transition) -> bool {
        let (cut, limits) = (Cut::new(transition.grid), &gpu.client().properties().memory);
        let bytes = |floats: usize| floats as u64 * size_of::<f32>() as u64;
        !matches!(transition.kernel, Kernel::Counted(_))
            && bytes(cut.slab_len()) <= limits.max_page_size
            && limits.max_memory().is_some_and(|memory| bytes(cut.side()) * cut.side() as u64 / 8 * 9 <= memory)
    }

    pub fn new(gpu: &Gpu, grid: Grid, sparse: &Sparse) -> Result<Self, DeviceError> {
        let (client, cut) = (gpu.client().clone(), Cut::new(grid));
        let mut memory = Memory::new(&client);
        let slabs = (0..cut.side() / cut.width).map(|_| memory.dedicated(cut.slab_len())).collect::<Result<_, _>>()?;
        let bands = [memory.dedicated(2 * cut.band_len())?, memory.dedicated(2 * cut.band_len())?];
        let table = Self { client: client.clone(), cut, slabs, bands };
        // SAFETY, of each launch in this file: the cut that bounds a kernel's accesses also sized its buffers.
        for slab in &table.slabs {
            let (cubes, cube) = units(cut.slab_len());
            unsafe { round::clear::launch_unchecked(&client, cubes, cube, slab.arg(), cut) };
        }
        let mut cells = sparse.cells().peekable();
        while cells.peek().is_some() {
            let part: Vec<[u32; 2]> =
                cells.by_ref().take(CELLS_AN_UPLOAD).map(|(cell, value)| [cell, value.to_bits()]).collect();
            let buffer = Memory::new(&client).upload(part.as_flattened())?;
            for (slab, first) in table.slabs() {
                let (cubes, cube) = units(part.len());
                unsafe {
                    round::fill::launch_unchecked(
                        &client,
                        cubes,
                        cube,
                        buffer.arg(),
                        slab.arg(),
                        part.len(),
                        first,
                        cut,
                    )
                };
            }
        }
        Ok(table)
    }

    /// Each with its first column.
    fn slabs(&self) -> impl Iterator<Item = (&Buffer, usize)> {
        self.slabs.iter().zip((0..).step_by(self.cut.width))
    }

    /// Applies a round, and waits for it.
    pub async fn advance(&mut self, transition: &Transition, moves: &Moves) -> Result<(), DeviceError> {
        let (client, cut, mut memory) = (&self.client, self.cut, Memory::new(&self.client));
        let shift = Linear::new(cut.bits, |row| transition.shear.of(moves.label.of(row)));
        // Rows that a line's cells are exchanged with come together, so that a cube uses all that it fetches.
        let near = Span::of_words(moves.exchange.images().take(LANES.ilog2() as usize)).completed(cut.bits);
        let order = Linear::new(cut.bits, |bit| near[bit.ilog2() as usize]);
        let mut upload = |map: &Linear| memory.upload(map.tables());
        let [shift, label, source, exchange, order] =
            [upload(&shift)?, upload(&moves.label)?, upload(&moves.source)?, upload(&moves.exchange)?, upload(&order)?];
        let function = match &transition.kernel {
            Kernel::Feistel(feistel) => Some(memory.upload(&feistel.function)?),
            _ => None,
        };
        for top in (0..cut.side()).step_by(cut.height) {
            let [mut from, mut to] = self.bands.each_ref();
            for (slab, first) in self.slabs() {
                let (cubes, cube) = units(cut.height * cut.width);
                unsafe {
                    round::take::launch_unchecked(
                        client,
                        cubes,
                        cube,
                        slab.arg(),
                        shift.arg(),
                        from.arg(),
                        top,
                        first,
                        cut,
                    )
                };
            }
            let passes = match function {
                Some(_) => pieces(cut.bits, round::MEAN_BITS),
                None => pieces(cut.bits - 1, BUTTERFLY_BITS),
            };
            for Range { start, end } in passes {
                let (input, output, label) = (from.arg(), to.arg(), label.arg());
                if let Some(function) = &function {
                    let (cubes, cube) = units(cut.band_len());
                    unsafe {
                        round::mean::launch_unchecked(
                            client,
                            cubes,
                            cube,
                            input,
                            label,
                            function.arg(),
                            output,
                            top,
                            start,
                            cut,
                        )
                    };
                } else {
                    let (cubes, cube) = units(cut.band_len() >> (end - start));
                    unsafe {
                        round::add::launch_unchecked(client, cubes, cube, input, label, output, top, start, end, cut)
                    };
                }
                (from, to) = (to, from);
            }
            for (slab, first) in self.slabs() {
                let (cubes, cube) = units(cut.height * cut.width);
                unsafe {
                    round::put::launch_unchecked(
                        client,
                        cubes,
                        cube,
                        from.arg(),
                        source.arg(),
                        slab.arg(),
                        top,
                        first,
                        cut,
                    )
                };
            }
        }
        for (slab, first) in self.slabs() {
            let (cubes, cube) = units(cut.slab_len());
            unsafe {
                round::exchange::launch_unchecked(
                    client,
                    cubes,
                    cube,
                    order.arg(),
                    exchange.arg(),
                    slab.arg(),
                    first,
                    cut,
                )
            };
        }
        // A launch that failed shows in what it should have written.
        for slab in &self.slabs {
            slab.start(1).read::<f32>(client).await?;
        }
        Ok(())
    }
}
