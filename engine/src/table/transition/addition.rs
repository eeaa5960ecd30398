//! Rounds like SPECK's, whose one gate adds two words with the differences `a` and `b`, to give `g`.
//!
//! Lipmaa and Moriai, "Efficient Algorithms for Computing Differential Properties of Addition", FSE 2001: where
//! `a`, `b` and `g` agree at one bit, the next bit of `a ^ b ^ g` is forced to that value. Elsewhere it is free,
//! and either value has the probability 1/2. So a row goes through a butterfly, lowest bit first, in two parts:
//! `forced` and `free`.
//!
//! Bit 0 is always forced. It is a column's highest bit, so that no line mixes cells that a pair can and cannot reach.

use super::Kernel;
use super::butterfly::butterfly;
use crate::cipher::{Cipher, Gate, Step};
use crate::lanes::{LANES, Line, floats, floats_mut, room};
use crate::linear::{Linear, Span};
use crate::program::{Binary, word_mask};
use fearless_simd::{f32x16, prelude::*};

/// Bit 0, and the four that number a line's lanes.
const LOW_BITS: usize = 5;
/// Lines that go through all their stages together, in the L1 cache.
const BLOCK_LINES: usize = 128;

pub struct Addition {
    /// Where the key masks the whole sum and nothing else, as in SPECK, a block shows the operand that was kept.
    /// That is the row which the exit leads back to, XOR this.
    pub unmasked: Option<u32>,
    /// `[low bits of b][bit 0 of a][lane of a]`: the forced and the free part after the low bits, by lane of `g`.
    low: Vec<[[[Line; 2]; LANES]; 2]>,
}

/// The column of a word.
#[inline(always)]
pub fn column(word: u32, bits: usize) -> u32 {
    word >> 1 | (word & 1) << (bits - 1)
}

/// The word of a column.
#[inline(always)]
pub fn word(column: u32, bits: usize) -> u32 {
    (column << 1 | column >> (bits - 1)) & word_mask(bits)
}

impl Addition {
    /// With the maps from a difference to `(b, a)`, and from `(b, g)` to the next.
    pub fn find(cipher: &Cipher, round: &Step) -> Option<(Kernel, Linear, Linear)> {
        let bits = round.notation.bits;
        (round.gates == [Gate::Binary(Binary::Add)]).then_some(())?;
        [(0, 1), (1, 0)].into_iter().find_map(|(a, b)| {
            let cell = |operands: Vec<u32>| operands[b] << bits | column(operands[a], bits);
            let entry = Linear::new(2 * bits, |difference| cell(round.change(difference, 0).0));
            let before = entry.inverse()?;
            let lost = (0..bits).all(|bit| round.change(before.of(1 << bit), 0).1 == 0);
            let exit = Linear::new(2 * bits, |cell| {
                round.change(before.of(cell >> bits << bits), word(cell & word_mask(bits), bits)).1
            });
            let back = exit.inverse().filter(|_| lost)?;

            // Each key XORs a constant onto the cell that a block after the round seems to come from.
            let mask = |round: &Step, key: &[u32]| {
                let (operands, after) = round.open(0, key, 0);
                back.of(after) ^ operands[b] << bits
            };
            let (base, keys) = (mask(round, &round.zero_key()), round.trial_keys());
            let rounds = (0..cipher.rounds()).map(|index| cipher.round(index));
            let masks: Vec<u32> = rounds.flat_map(|r| keys.iter().map(move |key| mask(&r, key) ^ base)).collect();
            let masks_sum = Span::of_words(masks[..keys.len()].iter().copied()).rank() == bits;
            let unmasked = (masks_sum && !cipher.has_finish() && masks.iter().all(|mask| mask >> bits == 0))
                .then_some(base >> bits);
            let low =
                (0..1 << LOW_BITS).map(|b| [0, 1].map(|a0| std::array::from_fn(|a| low(b, a0 | (a as u32) << 1))));
            Some((Kernel::Addition(Self { unmasked, low: low.collect() }), entry, exit))
        })
    }

    /// `row` has column `a` at `a ^ shear`.
    #[inline(always)]
    pub fn spread<S: Simd>(&self, simd: S, b: u32, shear: u32, row: &[Line], free: &mut [Line], spare: &mut Vec<Line>) {
        let half = row.len() / 2;
        let (forced, straight) = room(spare, half + row.len()).split_at_mut(half);
        if shear != 0 {
            let cells = floats_mut(straight).iter_mut().enumerate();
            cells.for_each(|(a, cell)| *cell = floats(row)[a ^ shear as usize]);
        }
        let row = if shear == 0 { row } else { straight };
        for (a0, row) in row.chunks_exact(half).enumerate() {
            let free = &mut free[(a0 ^ b as usize & 1) * half..][..half];
            let low = &self.low[b as usize % self.low.len()][a0];
            let block = BLOCK_LINES.min(half);
            for start in (0..half).step_by(block) {
                let (forced, free) = (&mut forced[start..][..block], &mut free[start..][..block]);
                for ((line, forced), free) in row[start..][..block].iter().zip(&mut *forced).zip(&mut *free) {
                    let mut sums = [f32x16::splat(simd, 0.0); 4];
                    for (lane, (&cell, parts)) in line.0.iter().zip(low).enumerate() {
                        for (sum, part) in sums[lane % 2 * 2..].iter_mut().zip(parts) {
                            *sum = part.load(simd).mul_add(cell, *sum);
                        }
                    }
                    forced.store(sums[0] + sums[2]);
                    free.store(sums[1] + sums[3]);
                }
                for level in 0..block.ilog2() {
                    stage(b, level, forced, free);
                }
            }
            for level in block.ilog2()..half.ilog2() {
                stage(b, level, forced, free);
            }
            free.iter_mut().zip(&*forced).for_each(|(free, forced)| free.add(forced.load(simd)));
        }
    }
}

/// The low bits of one difference `a`, by Lipmaa and Moriai's rule: where they end forced, and where free.
fn low(b: u32, a: u32) -> [Line; 2] {
    let mut parts = [Line::ZERO; 2];
    for (lane, g) in (0..LANES as u32).map(|lane| lane << 1 | (a ^ b) & 1).enumerate() {
        let agree = !(a ^ b) & !(a ^ g);
        let (forced, free) = (agree << 1 & word_mask(LOW_BITS), !agree & word_mask(LOW_BITS - 1));
        if forced & (a ^ b ^ g ^ b << 1) == 0 {
            parts[1 - (agree >> (LOW_BITS - 1) & 1) as usize].0[lane] = 1.0 / (1 << free.count_ones()) as f32;
        }
    }
    parts
}

/// The bit that tells lines `2^level` apart.
#[inline(always)]
fn stage(b: u32, level: u32, forced: &mut [Line], free: &mut [Line]) {
    let (bit, stride) = (level + LOW_BITS as u32, 1 << level);
    let (set, flips) = (b >> bit & 1 == 1, (b ^ b << 1) >> bit & 1 == 1);
    for (forced, free) in forced.chunks_exact_mut(2 * stride).zip(free.chunks_exact_mut(2 * stride)) {
        let [(forced_same, forced_other), (free_same, free_other)] = [forced, free].map(
            #[inline(always)]
            |lines| {
                let (low, high) = lines.split_at_mut(stride);
                if set { (high, low) } else { (low, high) }
            },
        );
        for line in 0..stride {
            let parts = [forced_same[line].0, forced_other[line].0, free_same[line].0, free_other[line].0];
            let mut new = [Line::ZERO; 3];
            #[expect(clippy::needless_range_loop, reason = "one lane of seven lines")]
            for lane in 0..LANES {
                (new[0].0[lane], new[1].0[lane], new[2].0[lane]) =
                    butterfly(flips, parts[0][lane], parts[1][lane], parts[2][lane], parts[3][lane]);
            }
            [forced_same[line], free_same[line], free_other[line]] = new;
            forced_other[line] = Line::ZERO;
        }
    }
}
