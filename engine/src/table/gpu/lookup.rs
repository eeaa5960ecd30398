//! Looking pairs up on the GPU. Each slab adds its part to a pair's ratio.

use super::{Cut, GpuTable, units};
use crate::device::DeviceError;
use crate::lanes::LANES;
use crate::network::gpu::Memory;
use crate::table::carries::{CHUNK_BITS, Clue, PATHS, Paths};
use cubecl::prelude::*;

/// Pairs in one launch.
const PAIRS: usize = 1 << 20;

impl GpuTable {
    /// The values of some cells.
    pub async fn cells(&self, cells: &[u32]) -> Result<Vec<f32>, DeviceError> {
        let mut ratios = Vec::with_capacity(cells.len());
        for cells in cells.chunks(PAIRS) {
            let mut memory = Memory::new(&self.client);
            let (count, cells, found) = (cells.len(), memory.upload(cells)?, memory.scalars(cells.len())?);
            for (slab, first) in self.slabs() {
                let (cubes, cube) = units(count);
                // SAFETY, here and below: a kernel touches `count` pairs, whose cells lie in the table.
                unsafe {
                    read::launch_unchecked(
                        &self.client,
                        cubes,
                        cube,
                        slab.arg(),
                        cells.arg(),
                        found.arg(),
                        count,
                        first,
                        self.cut,
                    )
                };
            }
            ratios.extend(found.read::<f32>(&self.client).await?);
        }
        Ok(ratios)
    }

    /// The averages over the last key.
    pub async fn averages(&self, clues: &[Clue]) -> Result<Vec<f32>, DeviceError> {
        let (client, Paths { starts, all }) = (&self.client, &*PATHS);
        let paths: Vec<u32> =
            all.iter().flat_map(|path| [path.difference.into(), bytemuck::cast(path.counts)]).collect();
        let (starts, paths) = (Memory::new(client).upload(starts)?, Memory::new(client).upload(&paths)?);
        let mut ratios = Vec::with_capacity(clues.len());
        for clues in clues.chunks(PAIRS) {
            let (count, mut memory) = (clues.len(), Memory::new(client));
            let clues = memory.upload::<u32>(bytemuck::cast_slice(clues))?;
            let (lanes, found) = (memory.scalars(count * LANES)?, memory.scalars(count)?);
            for (slab, first) in self.slabs() {
                let (cubes, cube) = units(count * LANES);
                let [slab, clues, starts, paths, lanes] =
                    [slab, &clues, &starts, &paths, &lanes].map(|buffer| buffer.arg());
                unsafe {
                    average::launch_unchecked(
                        client, cubes, cube, slab, clues, starts, paths, lanes, count, first, self.cut,
                    )
                };
            }
            let (cubes, cube) = units(count);
            unsafe { add_lanes::launch_unchecked(client, cubes, cube, lanes.arg(), found.arg(), count) };
            ratios.extend(found.read::<f32>(client).await?);
        }
        Ok(ratios)
    }
}

#[cube(launch_unchecked)]
fn read(slab: &[f32], cells: &[u32], found: &mut [f32], count: usize, first: usize, #[comptime] cut: Cut) {
    if ABSOLUTE_POS < count {
        let cell = cells[ABSOLUTE_POS] as usize;
        let column = (cell % cut.side()) ^ first;
        if column < cut.width {
            found[ABSOLUTE_POS] = slab[cell / cut.side() * cut.width + column];
        }
    }
}

/// Of a path's counts, which are four bytes.
#[cube]
fn counted(counts: u32, #[comptime] borrow_in: u32, #[comptime] borrow_out: u32) -> f32 {
    f32::cast_from((counts >> comptime![16 * borrow_in + 8 * borrow_out]) & 255)
}

/// A unit takes one lane of one pair's lines. A path is two words: its difference, and its counts.
#[cube(launch_unchecked)]
fn average(
    slab: &[f32],
    clues: &[u32],
    starts: &[u32],
    paths: &[u32],
    lanes: &mut [f32],
    count: usize,
    first: usize,
    #[comptime] cut: Cut,
) {
    let (pair, lane) = (ABSOLUTE_POS / LANES, ABSOLUTE_POS % LANES);
    if pair < count {
        let (cell, half) = (clues[4 * pair] as usize, comptime![cut.side() / 2]);
        let (row, column) = (cell / cut.side() * cut.width, (cell % cut.side()) ^ first ^ lane);
        let mut total = 0.0f32;
        // No borrow changes bit 0, so half the slabs have nothing for the pair.
        if column < half {
            for differs in 0..2usize {
                // Found first, so that all lanes go through the long loops together.
                let key = clues[4 * pair + 1] as usize;
                let mut counts = 0u32;
                for low in starts[key] as usize..starts[key + 1] as usize {
                    counts |=
                        select(paths[2 * low] as usize == differs * LANES + lane, paths[2 * low + 1] & 0xffff, 0u32);
                }
                let key = clues[4 * pair + 2] as usize + differs;
                let end = select(counts == 0, starts[key], starts[key + 1]) as usize;
                for middle in starts[key] as usize..end {
                    let (more, next) = (paths[2 * middle] as usize, paths[2 * middle + 1]);
                    let (without, with) = (counted(counts, 0u32, 0u32), counted(counts, 0u32, 1u32));
                    let none = without * counted(next, 0u32, 0u32) + with * counted(next, 1u32, 0u32);
                    let some = without * counted(next, 0u32, 1u32) + with * counted(next, 1u32, 1u32);
                    let key = clues[4 * pair + 3] as usize + more / LANES;
                    for top in starts[key] as usize..starts[key + 1] as usize {
                        let borrows =
                            ((((paths[2 * top] as usize) << CHUNK_BITS) | more) << CHUNK_BITS) | (differs * LANES);
                        let at = column ^ (borrows % half);
                        if at < cut.width {
                            let last = paths[2 * top + 1];
                            let ways = none * (counted(last, 0u32, 0u32) + counted(last, 0u32, 1u32))
                                + some * (counted(last, 1u32, 0u32) + counted(last, 1u32, 1u32));
                            total += ways * slab[row + at];
                        }
                    }
                }
            }
        }
        if first > 0 {
            total += lanes[ABSOLUTE_POS];
        }
        lanes[ABSOLUTE_POS] = total;
    }
}

#[cube(launch_unchecked)]
fn add_lanes(lanes: &[f32], found: &mut [f32], count: usize) {
    if ABSOLUTE_POS < count {
        let mut sum = 0.0f32;
        #[unroll]
        for lane in 0..LANES {
            sum += lanes[ABSOLUTE_POS * LANES + lane];
        }
        found[ABSOLUTE_POS] = sum * comptime![1.0 / (1 << (3 * CHUNK_BITS)) as f32];
    }
}
