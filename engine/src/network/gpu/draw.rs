//! Making a network's input on the device. A [`Program`] becomes straight-line code in the kernel.

use super::chip::Chip;
use super::memory::Buffer;
use crate::network::Layer;
use crate::pairs::InputWords;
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

/// From a pair to the stem's input, `[sample][position][channel]`, with a bit of each word as 0 or 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bits {
    chip: Chip,
    program: Arc<Program>,
    positions: usize,
    /// The words, and zeros up to a whole fragment.
    channels: usize,
}

impl Bits {
    pub fn new(chip: Chip, inputs: &InputWords, stem: &Layer) -> Self {
        Self { chip, program: Arc::new(inputs.program().clone()), positions: stem.positions, channels: stem.inputs }
    }

    pub fn vectors(&self, samples: usize) -> usize {
        samples * self.positions * self.channels / self.chip.width()
    }

    /// Queues the samples that the schedule's next row names. `input` must have room for them, and `labels` for
    /// their labels and then their targets. Those are the labels, or else so far into the row.
    pub fn draw(
        &self,
        client: &Client,
        stream: &Arc<Program>,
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
                stream.clone(),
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
    for position in 0..bits.positions {
        let shift = (bits.positions - 1 - position) as u32;
        #[unroll]
        for chunk in 0..chunks {
            let mut values = Vector::<f32, N>::new(0.0f32);
            #[unroll]
            for i in 0..width {
                if chunk * width + i < bits.program.outputs.len() {
                    values.insert(i, f32::cast_from((*words.index(chunk * width + i) >> shift) & 1));
                }
            }
            input[(ABSOLUTE_POS * bits.positions + position) * chunks + chunk] = Vector::cast_from(values);
        }
    }
}

/// Makes a stream's samples, a unit each. A row of the schedule starts with the stream's arguments.
#[cube(launch_unchecked)]
fn draw<E: Float, N: Size>(
    schedule: &mut [u32],
    input: &mut [Vector<E, N>],
    labels: &mut [f32],
    samples: usize,
    #[comptime] targets: Option<usize>,
    #[comptime] stream: Arc<Program>,
    #[comptime] bits: Bits,
    #[define(E)] _number: ElemType,
) {
    let row = schedule[NEXT_ROW];
    if ABSOLUTE_POS == 0 {
        schedule[THIS_ROW] = row;
    }
    if ABSOLUTE_POS < samples {
        let mut arguments = Sequence::<u32>::new();
        arguments.push(ABSOLUTE_POS as u32);
        #[unroll]
        for i in 0..stream.inputs - 1 {
            arguments.push(schedule[row as usize + i]);
        }
        let sample = run(&arguments, stream.clone());
        labels[ABSOLUTE_POS] = f32::cast_from(*sample.index(0usize));
        labels[samples + ABSOLUTE_POS] = if comptime![targets.is_some()] {
            f32::reinterpret(schedule[row as usize + comptime![targets.unwrap_or(0)] + ABSOLUTE_POS])
        } else {
            f32::cast_from(*sample.index(0usize))
        };
        let mut pair = Sequence::<u32>::new();
        #[unroll]
        for word in 1..stream.outputs.len() {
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
