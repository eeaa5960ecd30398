//! Rounds like SIMON's, which XOR a quadratic function of one word, `b`, onto the other. The differences of such
//! a function are spread evenly over an affine space, so each cell becomes the mean of a coset.

use super::Kernel;
use crate::cipher::Step;
use crate::lanes::{LANES, Line};
use crate::linear::{Linear, Span};
use crate::program::word_mask;
use fearless_simd::prelude::*;

pub struct Feistel {
    bits: usize,
    /// Less its value at zero.
    pub function: Vec<u32>,
}

/// Where one row's cells go.
struct Cosets {
    /// The number of the coset, for each single bit of a column. It is linear.
    numbers: Vec<u32>,
    count: usize,
    /// What the round XORs onto a cell's coset number.
    shift: u32,
}

impl Feistel {
    /// With the maps from a difference to `(b, a)`, and from `(b, g)` to the next.
    pub fn find(round: &Step) -> Option<(Kernel, Linear, Linear)> {
        let bits = round.notation.bits;
        [0, bits].into_iter().find_map(|turn| {
            let entry = Linear::new(2 * bits, |block| {
                (block << turn | block.unbounded_shr((2 * bits - turn) as u32)) & word_mask(2 * bits)
            });
            let skips_gates = |bit: usize| round.change(entry.of(1 << bit), 0).0.iter().all(|&operand| operand == 0);
            (0..bits).all(skips_gates).then_some(())?;

            // Swapping the words twice changes nothing, so `entry` is its own inverse.
            let images = |cells: &[u32]| {
                let blocks: Vec<u32> = [0].iter().chain(cells).map(|&cell| entry.of(cell)).collect();
                let images = round.encrypt(&blocks, &round.zero_key());
                images[1..].iter().map(|image| image ^ images[0]).collect::<Vec<u32>>()
            };
            let exit = Linear::new(2 * bits, |cell| images(&[cell])[0]);
            let (back, rows) = (exit.inverse()?, (0..1 << bits).map(|b| b << bits).collect::<Vec<u32>>());
            let function: Vec<u32> =
                images(&rows).iter().zip(&rows).map(|(&image, row)| back.of(image) ^ row).collect();
            let fits = function.iter().all(|value| value >> bits == 0) && is_quadratic(function.clone());
            fits.then_some((Kernel::Feistel(Self { bits, function }), entry, exit))
        })
    }

    /// For a row that has column `a` at `a ^ shear`.
    fn cosets(&self, b: u32, shear: u32) -> Cosets {
        let f = |x: u32| self.function[x as usize];
        let units = || (0..self.bits).map(|bit| 1 << bit);
        let span = Span::of_words(units().map(|x| f(x ^ b) ^ f(x) ^ f(b)));
        let numbers = units().map(|unit| span.coset(unit)).collect();
        Cosets { numbers, count: 1 << (self.bits - span.rank()), shift: span.coset(f(b) ^ shear) }
    }

    #[inline(always)]
    pub fn spread<S: Simd>(
        &self,
        simd: S,
        b: u32,
        shear: u32,
        row: &[Line],
        result: &mut [Line],
        sums: &mut Vec<Line>,
    ) {
        let Cosets { numbers, count, shift } = self.cosets(b, shear);
        let coset = Linear::new(self.bits, |bit| numbers[bit.ilog2() as usize]);
        let of_lanes: [usize; LANES] = std::array::from_fn(|lane| coset.of(lane as u32) as usize);
        let of_line = |line: usize| coset.of((line * LANES) as u32) as usize;
        sums.clear();
        sums.resize(count, Line::ZERO);
        row.iter().enumerate().for_each(|(line, cells)| sums[of_line(line)].add(cells.load(simd)));
        let share = count as f32 / (1 << self.bits) as f32;
        let mean = |number: usize| share * (0..LANES).map(|lane| sums[number ^ of_lanes[lane]].0[lane]).sum::<f32>();
        let means: Vec<f32> = (0..count).map(|number| mean(number ^ shift as usize)).collect();
        sums.iter_mut().enumerate().for_each(|(number, line)| line.0 = of_lanes.map(|lane| means[number ^ lane]));
        result.iter_mut().enumerate().for_each(|(line, cells)| *cells = sums[of_line(line)]);
    }
}

/// Whether no term of the algebraic normal form has more than two variables.
fn is_quadratic(mut terms: Vec<u32>) -> bool {
    for bit in (0..terms.len().ilog2()).map(|bit| 1 << bit) {
        (0..terms.len()).filter(|x| x & bit != 0).for_each(|x| terms[x] ^= terms[x ^ bit]);
    }
    terms.iter().enumerate().all(|(variables, &term)| variables.count_ones() <= 2 || term == 0)
}
