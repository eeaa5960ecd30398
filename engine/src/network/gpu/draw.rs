//! Making a network's input on the device. A [`Program`] becomes straight-line code in the kernel.

use super::chip::Chip;
use super::memory::Buffer;
use crate::network::Layer;
use crate::pairs::{InputWords, Samples, Stream};
use crate::program::{Binary, Op, Program};
use cubecl::prelude::*;
use std::sync::Arc;

/// The schedule is a buffer of u32. It starts with two counters: the row of the next step, which only
/// the optimiser writes, and that of this step, which only `draw` writes. So neither races with itself.
pub const NEXT_ROW: usize = 0;
pub const THIS_ROW: usize = 1;
pub const FIRST_ROW: usize = 2;

pub fn schedule(rows: impl IntoIterator<Item = u32>) -> Vec<u32> {
    [FIRST_ROW as u32; FIRST_ROW].into_iter().chain(rows).collect()
}

/// Where samples come from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    program: Arc<Program>,
    /// Whether they lie in the schedule, in place of the program's arguments.
    is_given: bool,
}

impl Source {
    pub fn of(stream: &Stream) -> Self {
        Self { program: Arc::new(stream.program().clone()), is_given: stream.is_given() }
    }
}

/// With which a row of the schedule starts.
pub fn arguments(stream: &Stream, first: u64, samples: usize) -> Vec<u32> {
    if !stream.is_given() {
        return stream.arguments(first);
    }
    let Samples { labels, pairs } = stream.draw(first, samples);
    [labels, pairs.words].concat()
}

/// From a pair to the stem's input, `[sample][position][channel]`. The bits fill one channel after another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bits {
    chip: Chip,
    program: Arc<Program>,
    positions: usize,
    /// In each of the program's outputs.
    word_bits: usize,
    /// Whether a bit is -1 or 1, and not 0 or 1.
    is_signed: bool,
    /// The words, and zeros up to a whole fragment.
    channels: usize,
}

impl Bits {
    pub fn new(chip: Chip, inputs: &InputWords, stem: &Layer) -> Self {
        let (program, is_signed) = (Arc::new(inputs.program().clone()), stem.zero_bit() < 0.0);
        Self { chip, program, positions: stem.sources, word_bits: inputs.bits(), is_signed, channels: stem.inputs }
    }

    pub fn vectors(&self, samples: usize) -> usize {
        samples * self.positions * self.channels / self.chip.width()
    }

    /// Queues the samples that the schedule's next row names. `input` must have room for them, and `labels` for
    /// their labels and then their targets. Those are the labels, or else so far into the row.
    pub fn draw(
        &self,
        client: &Client,
        source: &Source,
        [schedule, input, labels]: [&Buffer; 3],
        samples: usize,
        targets: Option<usize>,
    ) {
        // SAFETY, here and below: a kernel touches `samples` samples.
        unsafe {
            draw::launch_unchecked(
                client,
                CubeCount::new_1d(samples.div_ceil(UNITS) as u32),
                CubeDim::new_1d(UNITS as u32),
                self.chip.width(),
                schedule.arg(),
                input.arg(),
                labels.arg(),
                samples,
                targets,
                source.clone(),
                self.clone(),
                self.chip.number(),
            );
        }
    }

    /// The same for given pairs, which lie by column.
    pub fn spread(&self, client: &Client, pairs: &Buffer, input: &Buffer, samples: usize) {
        unsafe {
            spread::launch_unchecked(
                client,
                CubeCount::new_1d(samples.div_ceil(UNITS) as u32),
                CubeDim::new_1d(UNITS as u32),
                self.chip.width(),
                pairs.arg(),
                input.arg(),
                samples,
                self.clone(),
                self.chip.number(),
            );
        }
    }
}

/// Small cubes spread one batch over many multiprocessors.
pub const UNITS: usize = 64;

#[cube]
fn combine(left: u32, right: u32, #[comptime] binary: Binary) -> u32 {
    match binary {
        Binary::Xor => left ^ right,
        Binary::And => left & right,
        Binary::Or => left | right,
        Binary::Add => left + right,
        Binary::Subtract => left - right,
        Binary::Multiply => left * right,
        Binary::Divide => left / right,
        Binary::Below => select(left < right, 1u32, 0u32),
    }
}

#[cube]
fn run(inputs: &Sequence<u32>, #[comptime] program: Arc<Program>) -> Sequence<u32> {
    let mut values = Sequence::<u32>::new();
    #[unroll]
    for i in 0..program.ops.len() {
        let op = comptime![program.ops[i]];
        let value = match op {
            Op::Input(input) => *inputs.index(input),
            Op::Constant(constant) => constant.runtime(),
            Op::Binary(binary, left, right) => combine(*values.index(left), *values.index(right), binary),
            Op::ShiftLeft(value, bits) => *values.index(value) << bits,
            Op::ShiftRight(value, bits) => *values.index(value) >> bits,
        };
        values.push(value);
    }
    let mut outputs = Sequence::<u32>::new();
    #[unroll]
    for i in 0..program.outputs.len() {
        outputs.push(*values.index(comptime![program.outputs[i]]));
    }
    outputs
}

#[cube]
fn write_bits<E: Float, N: Size>(pair: &Sequence<u32>, input: &mut [Vector<E, N>], #[comptime] bits: Bits) {
    let words = run(pair, bits.program.clone());
    let (width, chunks) = (bits.chip.width(), bits.channels / bits.chip.width());
    let in_channel = bits.positions / bits.word_bits;
    #[unroll]
    for word in 0..in_channel {
        for bit in 0..bits.word_bits {
            let (position, shift) = (word * bits.word_bits + bit, (bits.word_bits - 1 - bit) as u32);
            #[unroll]
            for chunk in 0..chunks {
                let mut values = Vector::<f32, N>::new(0.0f32);
                #[unroll]
                for i in 0..width {
                    if (chunk * width + i) * in_channel < bits.program.outputs.len() {
                        let value =
                            f32::cast_from((*words.index((chunk * width + i) * in_channel + word) >> shift) & 1);
                        values.insert(i, if bits.is_signed { 2.0 * value - 1.0 } else { value });
                    }
                }
                input[(ABSOLUTE_POS * bits.positions + position) * chunks + chunk] = Vector::cast_from(values);
            }
        }
    }
}

/// This unit's label and pair.
#[cube]
fn sample(schedule: &[u32], row: usize, samples: usize, #[comptime] source: Source) -> Sequence<u32> {
    let mut values = Sequence::<u32>::new();
    if source.is_given {
        #[unroll]
        for column in 0..source.program.outputs.len() {
            values.push(schedule[row + column * samples + ABSOLUTE_POS]);
        }
    } else {
        let mut arguments = Sequence::<u32>::new();
        arguments.push(ABSOLUTE_POS as u32);
        #[unroll]
        for i in 0..source.program.inputs - 1 {
            arguments.push(schedule[row + i]);
        }
        let made = run(&arguments, source.program.clone());
        #[unroll]
        for column in 0..source.program.outputs.len() {
            values.push(*made.index(column));
        }
    }
    values
}

/// Makes a stream's samples, a unit each. A row of the schedule starts with the stream's arguments.
#[cube(launch_unchecked)]
fn draw<E: Float, N: Size>(
    schedule: &mut [u32],
    input: &mut [Vector<E, N>],
    labels: &mut [f32],
    samples: usize,
    #[comptime] targets: Option<usize>,
    #[comptime] source: Source,
    #[comptime] bits: Bits,
    #[define(E)] _number: ElemType,
) {
    let row = schedule[NEXT_ROW];
    if ABSOLUTE_POS == 0 {
        schedule[THIS_ROW] = row;
    }
    if ABSOLUTE_POS < samples {
        let sample = sample(&*schedule, row as usize, samples, source.clone());
        labels[ABSOLUTE_POS] = f32::cast_from(*sample.index(0usize));
        labels[samples + ABSOLUTE_POS] = if comptime![targets.is_some()] {
            f32::reinterpret(schedule[row as usize + comptime![targets.unwrap_or(0)] + ABSOLUTE_POS])
        } else {
            f32::cast_from(*sample.index(0usize))
        };
        let mut pair = Sequence::<u32>::new();
        #[unroll]
        for word in 1..source.program.outputs.len() {
            pair.push(*sample.index(word));
        }
        write_bits::<E, N>(&pair, input, bits);
    }
}

#[cube(launch_unchecked)]
fn spread<E: Float, N: Size>(
    pairs: &[u32],
    input: &mut [Vector<E, N>],
    samples: usize,
    #[comptime] bits: Bits,
    #[define(E)] _number: ElemType,
) {
    if ABSOLUTE_POS < samples {
        let mut pair = Sequence::<u32>::new();
        #[unroll]
        for word in 0..bits.program.inputs {
            pair.push(pairs[samples * word + ABSOLUTE_POS]);
        }
        write_bits::<E, N>(&pair, input, bits);
    }
}
