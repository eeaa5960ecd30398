//! Summing a table up on the GPU, so that only the rows with the highest cells need to be read back.

use super::round::map;
use super::{Cut, GpuTable, units};
use crate::device::DeviceError;
use crate::lanes::LANES;
use crate::linear::Linear;
use crate::network::gpu::Memory;
use cubecl::prelude::*;

const FIELDS: usize = 5;

/// Of one row.
pub struct RowSums {
    /// The sum and the number of the cells above 1, and the number above 0.
    pub totals: [f64; 3],
    /// The sum of the cells whose difference fits the pattern.
    pub matching: f64,
    pub highest: f32,
}

impl GpuTable {
    /// `difference` gives a cell's, and a pattern is a mask and a value.
    pub async fn sums(&self, difference: &Linear, (mask, value): (u32, u32)) -> Result<Vec<RowSums>, DeviceError> {
        let (cut, mut memory) = (self.cut, Memory::new(&self.client));
        let (difference, sums) =
            (memory.upload(difference.tables())?, memory.upload(&vec![0f32; FIELDS * LANES * cut.side()])?);
        for (slab, first) in self.slabs() {
            let (cubes, cube) = units(LANES * cut.side());
            // SAFETY: the cut that bounds the kernel's accesses also sized its buffers.
            unsafe {
                add_up::launch_unchecked(
                    &self.client,
                    cubes,
                    cube,
                    slab.arg(),
                    difference.arg(),
                    sums.arg(),
                    mask,
                    value,
                    first,
                    cut,
                )
            };
        }
        let row = |lanes: &[f32]| {
            let field = |index: usize| lanes[index..].iter().step_by(FIELDS).copied();
            let sum = |index| field(index).map(f64::from).sum();
            RowSums { totals: [0, 1, 2].map(sum), matching: sum(3), highest: field(4).fold(0.0, f32::max) }
        };
        Ok(sums.read::<f32>(&self.client).await?.chunks(FIELDS * LANES).map(row).collect())
    }
}

/// A unit takes one lane of one row.
#[cube(launch_unchecked)]
fn add_up(
    slab: &[f32],
    difference: &[u32],
    sums: &mut [f32],
    mask: u32,
    value: u32,
    first: usize,
    #[comptime] cut: Cut,
) {
    let row = ABSOLUTE_POS / LANES;
    if row < cut.side() {
        let mut own = Array::<f32>::new(FIELDS);
        #[unroll]
        for field in 0..FIELDS {
            own[field] = 0.0;
        }
        for column in range_stepped(ABSOLUTE_POS % LANES, cut.width, LANES) {
            let cell = slab[row * cut.width + column];
            let found = map(difference, row * cut.side() + first + column, comptime![2 * cut.bits]) as u32;
            own[0usize] += select(cell > 1.0, cell, 0.0f32);
            own[1usize] += select(cell > 1.0, 1.0f32, 0.0f32);
            own[2usize] += select(cell > 0.0, 1.0f32, 0.0f32);
            own[3usize] += select(found & mask == value, cell, 0.0f32);
            own[4usize] = f32::max(own[4usize], cell);
        }
        let at = FIELDS * ABSOLUTE_POS;
        #[unroll]
        for field in 0..4usize {
            sums[at + field] += own[field];
        }
        sums[at + 4] = f32::max(sums[at + 4], own[4usize]);
    }
}
