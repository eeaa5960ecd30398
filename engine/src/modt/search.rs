//! Finds masks with no network. It keeps each sample with the chance that the trees so far get it wrong, so that
//! nothing that they know tells the two classes apart any more. A mask then grows by the bits that still do.

use super::Mask;
use crate::lanes::{LANES, prefetch};
use crate::pairs::{InputWords, scramble};
use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16};

/// One move in so many is closed to a mask, which makes the masks of one sample differ.
const CLOSED: u64 = 8;
/// Bits of an input word in one lane.
const PIECE: usize = 16;
/// Samples that are asked for before they are read.
const AHEAD: usize = 8;

/// A mask grows by one bit, or by two neighbours, which can matter where neither does alone, as in a sum's carries.
/// Each lane has a piece of an input word in its low half, and in its high half each bit's XOR with the one below.
type Moves = [u32; LANES];

/// The samples that were kept.
pub struct Mistakes {
    inputs: InputWords,
    /// `[line][sample]`
    moves: Vec<Vec<Moves>>,
    labels: Vec<u8>,
}

/// Samples that agree under the mask so far, in a list where each is its index, doubled, plus its label.
type Cell = std::ops::Range<usize>;

impl Mistakes {
    pub fn new(inputs: &InputWords) -> Self {
        let lines = (inputs.count() * inputs.bits().div_ceil(PIECE)).div_ceil(LANES);
        Self { inputs: inputs.clone(), moves: vec![Vec::new(); lines], labels: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    fn pieces(&self) -> usize {
        self.inputs.bits().div_ceil(PIECE)
    }

    pub fn push(&mut self, words: impl Iterator<Item = u32>, label: u32) {
        let pieces = self.pieces();
        let piece = |word: u32, piece: usize| word >> (PIECE * piece) & 0xffff;
        let mut lanes =
            words.flat_map(|word| (0..pieces).map(move |at| piece(word, at) | piece(word ^ word << 1, at) << PIECE));
        self.moves.iter_mut().for_each(|line| line.push(std::array::from_fn(|_| lanes.next().unwrap_or(0))));
        self.labels.push(label as u8);
    }

    pub fn append(&mut self, other: Self) {
        self.moves.iter_mut().zip(other.moves).for_each(|(own, other)| own.extend(other));
        self.labels.extend(other.labels);
    }

    /// A mask of up to `weight` bits for each seed. Each evens out the classes in its cells, so the next looks elsewhere.
    pub fn masks(&self, weight: u32, seeds: impl Iterator<Item = u64>) -> Vec<Mask> {
        let mut is_dropped = vec![false; self.len()];
        let mask = |seed: u64| {
            let entry = |index: usize| 2 * index as u32 + u32::from(self.labels[index]);
            let mut samples: Vec<u32> = (0..self.len()).filter(|&index| !is_dropped[index]).map(entry).collect();
            let mask = self.grow(&mut samples.clone(), weight, seed);
            let mut cells = vec![0..samples.len(); 1];
            for (word, &bits) in mask.0.iter().enumerate() {
                cells = self.split(&mut samples, cells, word, bits);
            }
            for cell in cells.into_iter().map(|cell| &samples[cell]) {
                let reals = cell.iter().filter(|&&sample| sample & 1 == 1).count();
                let (more, excess) = (u32::from(2 * reals > cell.len()), reals.abs_diff(cell.len() - reals));
                // What chance alone would give stays.
                let surplus =
                    cell.iter().filter(|&&sample| sample & 1 == more).take(excess.saturating_sub(cell.len().isqrt()));
                surplus.for_each(|&sample| is_dropped[sample as usize / 2] = true);
            }
            mask
        };
        seeds.map(mask).filter(|mask| mask.weight() > 0).collect()
    }

    fn split(&self, samples: &mut [u32], cells: Vec<Cell>, word: usize, bits: u32) -> Vec<Cell> {
        (0..self.inputs.bits()).filter(|bit| bits >> bit & 1 == 1).fold(cells, |cells, bit| {
            let lane = word * self.pieces() + bit / PIECE;
            let line = &self.moves[lane / LANES];
            refine(samples, &cells, |sample| line[sample as usize / 2][lane % LANES] >> (bit % PIECE) & 1)
        })
    }

    /// By the moves that the seed leaves open.
    fn grow(&self, samples: &mut [u32], weight: u32, seed: u64) -> Mask {
        let (mut cells, mut mask) = (vec![0..samples.len(); 1], Mask(vec![0; self.inputs.count()]));
        let (width, start) = (self.inputs.bits(), (seed >> 32) as usize);
        // The first half comes from a few neighbouring positions. Or every mask would go for the strongest ones.
        let mut reach = (3 * width).div_ceil(8);
        while mask.weight() < weight {
            reach = if 2 * mask.weight() >= weight { width } else { reach };
            let gains = |line: &Vec<Moves>| dispatch!(Level::new(), simd => gains(simd, line, samples, &cells));
            let moves = self.moves.iter().flat_map(gains).flatten().enumerate().filter_map(|(index, gain)| {
                let (lane, is_pair) = (index / 32, index % 32 >= PIECE);
                let (word, bit) = (lane / self.pieces(), lane % self.pieces() * PIECE + index % PIECE);
                let bits: u32 = if is_pair { 3 << bit.checked_sub(1)? } else { 1 << bit };
                let is_open = !scramble(seed, index as u64).is_multiple_of(CLOSED)
                    && bit < width
                    && (bit + start % width) % width < reach;
                let fits = mask.0.get(word)? & bits == 0 && mask.weight() + bits.count_ones() <= weight;
                // A bit that the others fix gains exactly nothing.
                (is_open && fits && gain != 0.0).then_some((gain / bits.count_ones() as f32, word, bits))
            });
            let Some((_, word, bits)) = moves.max_by(|a, b| a.0.total_cmp(&b.0)) else {
                if std::mem::replace(&mut reach, width) == width {
                    break;
                }
                continue;
            };
            mask.0[word] |= bits;
            cells = self.split(samples, cells, word, bits);
        }
        mask
    }
}

/// For each lane and bit: by how much that move raises chi-squared, above what chance would add.
#[inline(always)]
fn gains<S: Simd>(simd: S, moves: &[Moves], samples: &[u32], cells: &[Cell]) -> [[f32; 32]; LANES] {
    let (zero, nothing) = (f32x16::splat(simd, 0.0), u32x16::splat(simd, 0));
    // For each label and move, how many of the cell's samples have a 1.
    let (mut gains, mut ones) = ([zero; 32], [[zero; 32]; 2]);
    for cell in cells {
        let mut reals = 0;
        for first in cell.clone().step_by(u8::MAX.into()) {
            // The same in bytes, four to a lane.
            let mut bytes = [[nothing; 8]; 2];
            for at in first..cell.end.min(first + usize::from(u8::MAX)) {
                samples
                    .get(at + AHEAD)
                    .into_iter()
                    .for_each(|&next| prefetch(moves[next as usize / 2].as_ptr().addr()));
                let (mut line, label) =
                    (u32x16::load_array_ref(simd, &moves[samples[at] as usize / 2]), samples[at] & 1);
                reals += label;
                for bytes in &mut bytes[label as usize] {
                    *bytes += line & 0x0101_0101;
                    line >>= 1;
                }
            }
            for (ones, bytes) in ones.iter_mut().zip(bytes) {
                for (bit, ones) in ones.iter_mut().enumerate() {
                    let count = (bytes[bit % 8] >> (bit / 8 * 8) as u32 & 0xff).cast_signed().to_float::<f32x16<S>>();
                    *ones = if first == cell.start { count } else { *ones + count };
                }
            }
        }
        let (random, real) = (zero + (cell.len() as u32 - reals) as f32, zero + reals as f32);
        let before = excess(random, real);
        for (bit, gain) in gains.iter_mut().enumerate() {
            let [random_ones, real_ones] = [ones[0][bit], ones[1][bit]];
            *gain += excess(random_ones, real_ones) + excess(random - random_ones, real - real_ones) - before;
        }
    }
    std::array::from_fn(|lane| std::array::from_fn(|bit| gains[bit].as_slice()[lane]))
}

/// Its mean is zero where labels are coin flips. The constant discounts cells that are too small to be learnt.
#[inline(always)]
fn excess<S: Simd>(random: f32x16<S>, real: f32x16<S>) -> f32x16<S> {
    let (count, lead) = (real + random, real - random);
    (lead * lead - count) / (count + 4.0)
}

/// Splits each cell by a bit. One sample alone shows nothing, and is dropped.
fn refine(samples: &mut [u32], cells: &[Cell], bit: impl Fn(u32) -> u32) -> Vec<Cell> {
    // First all reads, which then overlap.
    let bits: Vec<u8> = samples.iter().map(|&sample| bit(sample) as u8).collect();
    let (mut finer, mut ones) = (Vec::with_capacity(2 * cells.len()), vec![0; samples.len()]);
    for cell in cells {
        let (mut middle, mut set) = (cell.start, 0);
        for at in cell.clone() {
            (samples[middle], ones[set]) = (samples[at], samples[at]);
            (middle, set) = (middle + 1 - usize::from(bits[at]), set + usize::from(bits[at]));
        }
        samples[middle..cell.end].copy_from_slice(&ones[..set]);
        finer.extend([cell.start..middle, middle..cell.end].into_iter().filter(|cell| cell.len() > 1));
    }
    finer
}
