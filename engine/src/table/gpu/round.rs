//! The kernels of a round. A slab is `[row][width]`, and a band `[height][column]`.
//! `top` is a band's first row, and `first` a slab's first column.

use super::Cut;
use crate::lanes::LANES;
use crate::table::transition::butterfly::butterfly;
use cubecl::prelude::*;

/// Directions of a row's affine space that one launch averages over.
pub const MEAN_BITS: usize = 3;

/// A linear map, from its tables, on so many bits.
#[cube]
pub fn map(tables: &[u32], vector: usize, #[comptime] bits: usize) -> usize {
    let mut image = 0u32;
    #[unroll]
    for byte in 0..comptime![bits.div_ceil(8)] {
        image ^= tables[256 * byte + ((vector >> (8 * byte)) & 255)];
    }
    image as usize
}

#[cube(launch_unchecked)]
pub fn clear(slab: &mut [f32], #[comptime] cut: Cut) {
    if ABSOLUTE_POS < cut.slab_len() {
        slab[ABSOLUTE_POS] = 0.0;
    }
}

/// Each of `cells` is a cell's number and the bits of its value.
#[cube(launch_unchecked)]
pub fn fill(cells: &[u32], slab: &mut [f32], count: usize, first: usize, #[comptime] cut: Cut) {
    if ABSOLUTE_POS < count {
        let cell = cells[2 * ABSOLUTE_POS] as usize;
        let column = (cell % cut.side()) ^ first;
        if column < cut.width {
            slab[cell / cut.side() * cut.width + column] = f32::reinterpret(cells[2 * ABSOLUTE_POS + 1]);
        }
    }
}

/// Into a band, with the row's `shift` XORed onto each column.
#[cube(launch_unchecked)]
pub fn take(slab: &[f32], shift: &[u32], band: &mut [f32], top: usize, first: usize, #[comptime] cut: Cut) {
    let row = ABSOLUTE_POS / cut.width;
    if row < cut.height {
        let column = (first + ABSOLUTE_POS % cut.width) ^ map(shift, top + row, cut.bits);
        band[row * cut.side() + column] = slab[top * cut.width + ABSOLUTE_POS];
    }
}

/// Back from a band, where each cell comes from its `source`.
#[cube(launch_unchecked)]
pub fn put(band: &[f32], source: &[u32], slab: &mut [f32], top: usize, first: usize, #[comptime] cut: Cut) {
    let row = ABSOLUTE_POS / cut.width;
    if row < cut.height {
        let cell = (top + row) * cut.side() + first + ABSOLUTE_POS % cut.width;
        slab[top * cut.width + ABSOLUTE_POS] = band[row * cut.side() + map(source, cell, comptime![2 * cut.bits])];
    }
}

/// The addition's butterfly on the bits from `start + 1` to `end`. A unit reads cells that lie side by side and
/// writes them far apart, which brings the next bits to the bottom, and after the last all are back in place.
#[cube(launch_unchecked)]
pub fn add(
    input: &[f32],
    label: &[u32],
    output: &mut [f32],
    top: usize,
    #[comptime] start: usize,
    #[comptime] end: usize,
    #[comptime] cut: Cut,
) {
    let (size, half) = (comptime![1usize << (end - start)], comptime![cut.side() / 2]);
    let (units, forced_part) = (comptime![half / size], cut.band_len());
    let row = ABSOLUTE_POS / (2 * units);
    if row < cut.height {
        let b = map(label, top + row, cut.bits);
        let lowest = ABSOLUTE_POS / units % 2;
        let mut forced = Array::<f32>::new(size);
        let mut free = Array::<f32>::new(size);
        #[unroll]
        for i in 0..size {
            let value = input[ABSOLUTE_POS * size + i];
            if comptime![start == 0] {
                // Bit 0 of `g` is that of `a ^ b`, so the three agree only in zero.
                let agree = (lowest | (b & 1)) == 0;
                forced[i] = select(agree, value, 0.0f32);
                free[i] = select(agree, 0.0f32, value);
            } else {
                forced[i] = input[forced_part + ABSOLUTE_POS * size + i];
                free[i] = value;
            }
        }
        #[unroll]
        for level in 0..comptime![end - start] {
            let set = (b >> (start + level + 1)) & 1 == 1;
            let flips = ((b ^ (b >> 1)) >> (start + level)) & 1 == 1;
            #[unroll]
            for low in 0..size {
                if comptime![low >> level & 1 == 0] {
                    let high = comptime![low + (1 << level)];
                    let (kept, same, other) = butterfly(
                        flips,
                        select(set, forced[high], forced[low]),
                        select(set, forced[low], forced[high]),
                        select(set, free[high], free[low]),
                        select(set, free[low], free[high]),
                    );
                    forced[low] = select(set, 0.0f32, kept);
                    forced[high] = select(set, kept, 0.0f32);
                    free[low] = select(set, other, same);
                    free[high] = select(set, same, other);
                }
            }
        }
        let side = if comptime![start == 0] { lowest ^ (b & 1) } else { lowest };
        let at = (2 * row + side) * half + ABSOLUTE_POS % units;
        #[unroll]
        for i in 0..size {
            if comptime![end + 1 == cut.bits] {
                output[at + i * units] = free[i] + forced[i];
            } else {
                output[at + i * units] = free[i];
                output[forced_part + at + i * units] = forced[i];
            }
        }
    }
}

/// The mean over the directions that the bits from `start` on give to a quadratic function's difference.
#[cube(launch_unchecked)]
pub fn mean(
    input: &[f32],
    label: &[u32],
    function: &[u32],
    output: &mut [f32],
    top: usize,
    start: usize,
    #[comptime] cut: Cut,
) {
    let row = ABSOLUTE_POS / cut.side();
    if row < cut.height {
        let b = map(label, top + row, cut.bits);
        let mut places = Array::<usize>::new(comptime![1usize << MEAN_BITS]);
        places[0usize] = ABSOLUTE_POS ^ select(start == 0, function[b] as usize, 0usize);
        let mut sum = input[places[0usize]];
        #[unroll]
        for bit in 0..MEAN_BITS {
            // Zero past the word's end, and so is its direction.
            let x = (1usize << (start + bit)) % cut.side();
            let direction = (function[x ^ b] ^ function[x] ^ function[b]) as usize;
            let known = comptime![1usize << bit];
            #[unroll]
            for i in 0..known {
                places[known + i] = places[i] ^ direction;
                sum += input[places[known + i]];
            }
        }
        output[ABSOLUTE_POS] = sum * comptime![1.0 / (1 << MEAN_BITS) as f32];
    }
}

/// A cube takes a line's cells in as many rows, by `order`. Of two cells that change places, the upper one's unit acts.
#[cube(launch_unchecked)]
pub fn exchange(order: &[u32], partner: &[u32], slab: &mut [f32], first: usize, #[comptime] cut: Cut) {
    if ABSOLUTE_POS < cut.slab_len() {
        let (tile, lines) = (ABSOLUTE_POS / (LANES * LANES), comptime![cut.width / LANES]);
        let row = map(order, tile / lines * LANES + ABSOLUTE_POS / LANES % LANES, cut.bits);
        let column = tile % lines * LANES + ABSOLUTE_POS % LANES;
        let other = row ^ map(partner, first + column, cut.bits);
        if row < other {
            let upper = slab[row * cut.width + column];
            let lower = slab[other * cut.width + column];
            slab[row * cut.width + column] = lower;
            slab[other * cut.width + column] = upper;
        }
    }
}
