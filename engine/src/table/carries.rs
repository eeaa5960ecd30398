//! The table of one round fewer, averaged over the last key, where that key masks the sum of an addition
//! (Bao et al., ePrint 2023/1391).
//!
//! A pair shows the operands `y` and `y'` that were kept, and the sums' difference `g`. Over all sums `z`, the other
//! operands differ by `(z - y) ^ ((z ^ g) - y')`, which is `g ^ y ^ y'` XOR the difference of the two borrows. That
//! takes about 900 values and not 2^15, in about 180 lines of one row. They are listed here five bits at a time.

use super::queries::Query;
use super::transition::{Grid, Kernel, Transition, addition};
use crate::lanes::{LANES, Line, prefetch};
use crate::linear::Linear;
use crate::program::word_mask;
use fearless_simd::{f32x16, prelude::*};
use std::sync::LazyLock;

/// Three of these cover the borrows of 16 bits.
pub const CHUNK_BITS: usize = 5;
const CHUNK_MASK: u32 = (1 << CHUNK_BITS) - 1;
/// Reading so many lines in order takes as long as fetching the scattered ones of a pair.
const LINES_WORTH_A_PAIR: usize = 512;

/// One way in which the borrows out of a chunk's bits can differ.
#[derive(Clone, Copy)]
pub struct Path {
    pub difference: u8,
    /// How many values of the chunk of `z` give it, by the first block's borrow in and its borrow out.
    pub counts: [[u8; 2]; 2],
}

/// The paths for each chunk of `y`, `y'` and `g`, and each difference of the borrows in.
pub struct Paths {
    pub starts: Vec<u32>,
    pub all: Vec<Path>,
}

pub static PATHS: LazyLock<Paths> = LazyLock::new(|| {
    let (mut starts, mut all) = (vec![0], Vec::new());
    for key in 0..2u32 << (3 * CHUNK_BITS) {
        let [y, other_y, g] = [0, 1, 2].map(|part| key >> (1 + part * CHUNK_BITS) & CHUNK_MASK);
        let borrows = |z: u32, y: u32, borrow: u32| (z.wrapping_sub(y + borrow) ^ z ^ y) >> 1 & CHUNK_MASK;
        let mut counts = [[[0; 2]; 2]; 1 << CHUNK_BITS];
        for (borrow, z) in (0..2 << CHUNK_BITS).map(|both| (both & 1, both >> 1)) {
            let (first, second) = (borrows(z, y, borrow), borrows(z ^ g, other_y, borrow ^ key & 1));
            counts[(first ^ second) as usize][borrow as usize][(first >> (CHUNK_BITS - 1)) as usize] += 1;
        }
        let paths = (0..).zip(counts).map(|(difference, counts)| Path { difference, counts });
        all.extend(paths.filter(|path| path.counts != [[0; 2]; 2]));
        starts.push(all.len() as u32);
    }
    Paths { starts, all }
});

/// What a pair shows of the last addition.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Clue {
    /// The cell that the pair came from if the borrows agree.
    pub cell: u32,
    /// For each chunk, where its two lists of paths are in [`Paths::starts`].
    pub keys: [u32; 3],
}

pub struct Carries {
    grid: Grid,
    /// From a block to its kept operand and its sum, but for constants.
    back: Linear,
    constant: u32,
    /// From the operands' differences to their cell.
    place: Linear,
}

impl Carries {
    /// For a table that has each difference at its `place`. None for other kinds of round.
    pub fn new(transition: &Transition, place: &Linear) -> Option<Self> {
        let Transition { grid, kernel: Kernel::Addition(addition), entry, shear, exit } = transition else {
            return None;
        };
        let difference = entry.inverse()?;
        let place = Linear::new(grid.bits(), |cell| place.of(difference.of(cell ^ shear.of(grid.row(cell)))));
        Some(Self { grid: *grid, back: exit.inverse()?, constant: addition.unmasked?, place })
    }

    #[inline(always)]
    pub fn clue(&self, blocks: [u32; 2]) -> Clue {
        let (grid, bits) = (self.grid, self.grid.column_bits);
        let cells = blocks.map(|block| self.back.of(block));
        let [y, other_y] = cells.map(|cell| grid.row(cell) ^ self.constant);
        let g = addition::word(grid.column(cells[0] ^ cells[1]), bits);
        let key = |chunk: usize| {
            let part = |word: u32| word >> (chunk * CHUNK_BITS) & CHUNK_MASK;
            part(y) << 1 | part(other_y) << (1 + CHUNK_BITS) | part(g) << (1 + 2 * CHUNK_BITS)
        };
        let cell = grid.cell(y ^ other_y, addition::column(g ^ y ^ other_y, bits));
        Clue { cell: self.place.of(cell), keys: [0, 1, 2].map(key) }
    }

    /// The likelihood ratio of each pair. All of them lie in this row.
    #[inline(always)]
    pub fn ratios<S: Simd>(&self, simd: S, row: &[Line], pairs: &mut [Query]) {
        let (grid, Paths { starts, all }) = (self.grid, &*PATHS);
        // A narrower word has no borrows past its top bit.
        let line_mask = (word_mask(grid.column_bits - 1) as usize) / LANES;
        let paths = |key: u32| &all[starts[key as usize] as usize..starts[key as usize + 1] as usize];
        let last = |path: &Path| usize::from(path.difference >> (CHUNK_BITS - 1));
        let whole = pairs.len() * LINES_WORTH_A_PAIR >= grid.lines();
        if whole {
            std::hint::black_box(row.iter().fold(0, |any, line| any | line.0[0].to_bits()));
        }
        let mut tops = [[(0, [0.0; 2]); 1 << CHUNK_BITS]; 2];
        for Query { blocks, ratio, .. } in pairs {
            let Clue { cell, keys } = self.clue(*blocks);
            let (line, lane) = (grid.column(cell) as usize / LANES, cell as usize % LANES);
            // By the difference of the borrows out of the low chunk, and the first block's.
            let (mut lows, mut reached) = ([[Line::ZERO; 2]; 2], [false; 2]);
            for path in paths(keys[0]).iter().filter(|path| path.counts[0] != [0; 2]) {
                reached[last(path)] = true;
                for (low, count) in lows[last(path)].iter_mut().zip(path.counts[0]) {
                    low.0[lane ^ (usize::from(path.difference) % LANES)] = count.into();
                }
            }
            let lists = [paths(keys[2]), paths(keys[2] + 1)];
            for (top, list) in tops.iter_mut().zip(lists) {
                for (top, Path { difference, counts: [first, second] }) in top.iter_mut().zip(list) {
                    let offset = usize::from(*difference) << (CHUNK_BITS + 1) & line_mask;
                    *top = (offset, [f32::from(first[0] + first[1]), f32::from(second[0] + second[1])]);
                }
            }
            let tops = [&tops[0][..lists[0].len()], &tops[1][..lists[1].len()]];
            let middles = || {
                let lists = (0..2).filter(|&differs| reached[differs]);
                lists.flat_map(|differs| paths(keys[1] + differs as u32).iter().map(move |path| (differs, path)))
            };
            let start = |differs: usize, path: &Path| line ^ (differs | usize::from(path.difference) << 1) & line_mask;
            if !whole {
                for (differs, path) in middles() {
                    for &(offset, _) in tops[last(path)] {
                        prefetch(std::ptr::from_ref(&row[start(differs, path) ^ offset]).addr());
                    }
                }
            }
            let zero = f32x16::splat(simd, 0.0);
            let mut total = zero;
            for (differs, path) in middles() {
                let mut sums = [zero; 2];
                for &(offset, counts) in tops[last(path)] {
                    let cells = row[start(differs, path) ^ offset].load(simd);
                    sums = [cells.mul_add(counts[0], sums[0]), cells.mul_add(counts[1], sums[1])];
                }
                for (low, [none, some]) in lows[differs].iter().zip(path.counts) {
                    total = low.load(simd).mul_add(sums[0].mul_add(f32::from(none), sums[1] * f32::from(some)), total);
                }
            }
            *ratio = total.reduce_sum() / (1 << (3 * CHUNK_BITS)) as f32;
        }
    }
}
