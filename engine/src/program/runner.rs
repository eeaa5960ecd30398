//! Runs a program on the CPU: each operation across a tile of lanes, in a few slots that stay in the L1 cache.

use super::{Binary, Op, Program, Value};
use fearless_simd::{Level, Simd, dispatch, prelude::*, u32x16};
use std::cell::Cell;

const VECTOR: usize = 16;
/// Lanes that go through the whole program together. A search's 10^4 bit-sliced samples fit.
const TILE: usize = 320;

/// What a step does. Its operands are slots, which differ by lane, or scalars, which do not.
#[derive(Clone, Copy, Debug)]
enum Work {
    Load {
        column: usize,
    },
    Broadcast {
        scalar: usize,
    },
    Binary(Binary, usize, usize),
    WithScalar {
        binary: Binary,
        slot: usize,
        scalar: usize,
    },
    ShiftLeft(usize, u32),
    ShiftRight(usize, u32),
    /// `slot << left | slot >> right`
    Rotate {
        slot: usize,
        left: u32,
        right: u32,
    },
    /// The same, XOR `other`: the commonest step of ARX ciphers and of the generator.
    RotateXor {
        slot: usize,
        left: u32,
        right: u32,
        other: usize,
    },
    /// `a ^ b ^ c` and `a & b ^ c`, of which bit-sliced adders are made.
    XorXor([usize; 3]),
    AndXor([usize; 3]),
    /// `a & (b ^ c) ^ c`: the bits of `b` where `a` has a 1, and else those of `c`.
    Choose([usize; 3]),
}

impl Work {
    fn operands(&mut self) -> impl Iterator<Item = &mut usize> {
        let operands = match self {
            Self::Load { .. } | Self::Broadcast { .. } => [None, None, None],
            Self::Binary(_, slot, other) | Self::RotateXor { slot, other, .. } => [Some(slot), Some(other), None],
            Self::XorXor(slots) | Self::AndXor(slots) | Self::Choose(slots) => slots.each_mut().map(Some),
            Self::WithScalar { slot, .. } | Self::Rotate { slot, .. } => [Some(slot), None, None],
            Self::ShiftLeft(slot, _) | Self::ShiftRight(slot, _) => [Some(slot), None, None],
        };
        operands.into_iter().flatten()
    }
}

/// `result = work & mask`. Loads and stores set the pace, so the mask is free.
#[derive(Clone, Copy, Debug)]
struct Step {
    work: Work,
    mask: u32,
    result: usize,
}

/// A program, prepared to run on many lanes.
#[derive(Clone, Debug)]
pub struct Runner {
    level: Level,
    columns: usize,
    /// From the arguments to the values that all lanes share.
    scalars: Program,
    steps: Vec<Step>,
    slots: usize,
    outputs: Vec<usize>,
}

impl Runner {
    /// The program's first `columns` inputs differ by lane. The others are arguments, the same for all.
    pub fn new(program: &Program, columns: usize) -> Self {
        let (scalars, steps) = plan(program, columns);
        let (steps, slots, outputs) = assign_slots(steps, &program.outputs);
        Self { level: Level::new(), columns, scalars, steps, slots, outputs }
    }

    /// Inputs and outputs lie by column: value `c` of lane `i` is at `c * lanes + i`.
    pub fn run(&self, lanes: usize, columns: &[u32], arguments: &[u32]) -> Vec<u32> {
        assert_eq!(columns.len(), self.columns * lanes);
        let scalars = self.scalars.evaluate(arguments);
        let mut outputs = vec![0; self.outputs.len() * lanes];
        dispatch!(self.level, simd => self.run_tiles(simd, lanes, columns, &scalars, &mut outputs));
        outputs
    }

    #[inline(always)]
    fn run_tiles<S: Simd>(&self, simd: S, lanes: usize, columns: &[u32], scalars: &[u32], outputs: &mut [u32]) {
        let mut memory = vec![u32x16::splat(simd, 0); self.slots * lanes.min(TILE).div_ceil(VECTOR)];
        // Cells, since a step may write the slot that it reads.
        let memory = Cell::from_mut(&mut memory[..]).as_slice_of_cells();
        for start in (0..lanes).step_by(TILE) {
            let count = TILE.min(lanes - start);
            let vectors = count.div_ceil(VECTOR);
            let at = |slot: usize| &memory[slot * vectors..][..vectors];
            for &Step { work, mask, result } in &self.steps {
                let (result, mask) = (at(result), u32x16::splat(simd, mask));
                macro_rules! each {
                    ($($name:ident in $slot:expr),* => $value:expr) => {{
                        $(let $name = at($slot);)*
                        for index in 0..vectors {
                            $(let $name = $name[index].get();)*
                            result[index].set($value & mask);
                        }
                    }};
                }
                macro_rules! binary {
                    ($binary:expr, $a:ident, $b:ident, $($operands:tt)*) => {
                        match $binary {
                            Binary::Xor => each!($($operands)* => $a ^ $b),
                            Binary::And => each!($($operands)* => $a & $b),
                            Binary::Or => each!($($operands)* => $a | $b),
                            Binary::Add => each!($($operands)* => $a + $b),
                            Binary::Subtract => each!($($operands)* => $a - $b),
                            Binary::Multiply => each!($($operands)* => $a * $b),
                            Binary::Divide => each!($($operands)* => lane_by_lane(Binary::Divide, $a, $b)),
                            Binary::Below => each!($($operands)* => lane_by_lane(Binary::Below, $a, $b)),
                        }
                    };
                }
                match work {
                    Work::Load { column } => load(simd, &columns[column * lanes + start..], mask, result),
                    Work::Broadcast { scalar } => each!(=> u32x16::splat(simd, scalars[scalar])),
                    Work::Binary(binary, left, right) => binary!(binary, a, b, a in left, b in right),
                    Work::WithScalar { binary, slot, scalar } => {
                        let b = u32x16::splat(simd, scalars[scalar]);
                        binary!(binary, a, b, a in slot);
                    }
                    Work::ShiftLeft(slot, by) => each!(a in slot => a << by),
                    Work::ShiftRight(slot, by) => each!(a in slot => a >> by),
                    Work::Rotate { slot, left, right } => each!(a in slot => (a << left) | (a >> right)),
                    Work::XorXor([x, y, z]) => each!(a in x, b in y, c in z => a ^ b ^ c),
                    Work::AndXor([x, y, z]) => each!(a in x, b in y, c in z => (a & b) ^ c),
                    Work::Choose([x, y, z]) => each!(a in x, b in y, c in z => (a & (b ^ c)) ^ c),
                    Work::RotateXor { slot, left, right, other } => {
                        each!(a in slot, b in other => ((a << left) | (a >> right)) ^ b);
                    }
                }
            }
            for (column, &slot) in self.outputs.iter().enumerate() {
                store(at(slot), &mut outputs[column * lanes + start..][..count]);
            }
        }
    }
}

#[inline(always)]
fn lane_by_lane<S: Simd>(binary: Binary, mut left: u32x16<S>, right: u32x16<S>) -> u32x16<S> {
    for (left, &right) in left.as_mut_slice().iter_mut().zip(right.as_slice()) {
        *left = binary.apply(*left, right);
    }
    left
}

/// Spare lanes take whatever follows, which is quicker than padding.
#[inline(always)]
fn load<S: Simd>(simd: S, values: &[u32], mask: u32x16<S>, slot: &[Cell<u32x16<S>>]) {
    let (whole, rest) = values.as_chunks::<VECTOR>();
    for (vector, values) in slot.iter().zip(whole) {
        vector.set(u32x16::from_slice(simd, values) & mask);
    }
    if let Some(vector) = slot.get(whole.len()) {
        let mut padded = [0; VECTOR];
        padded[..rest.len()].copy_from_slice(rest);
        vector.set(u32x16::from_slice(simd, &padded) & mask);
    }
}

#[inline(always)]
fn store<S: Simd>(slot: &[Cell<u32x16<S>>], values: &mut [u32]) {
    let (whole, rest) = values.as_chunks_mut::<VECTOR>();
    if let Some(vector) = slot.get(whole.len()) {
        rest.copy_from_slice(&vector.get().as_slice()[..rest.len()]);
    }
    for (vector, values) in slot.iter().zip(whole) {
        values.copy_from_slice(vector.get().as_slice());
    }
}

/// Splits off the values that all lanes share, and gives a step for every value, with values in place of slots.
/// A step takes over the work of its operands where it can, which leaves theirs unused.
fn plan(program: &Program, columns: usize) -> (Program, Vec<Step>) {
    let mut scalars = Program { inputs: program.inputs - columns, ops: Vec::new(), outputs: Vec::new() };
    let mut steps: Vec<Step> = Vec::with_capacity(program.ops.len());
    let mut uses = vec![0; program.ops.len()];
    program.ops.iter().flat_map(|op| op.operands()).chain(program.outputs.iter().copied()).for_each(|it| uses[it] += 1);
    for (result, &op) in program.ops.iter().enumerate() {
        let scalar_of = |value: Value| match steps[value].work {
            Work::Broadcast { scalar } => Some(scalar),
            _ => None,
        };
        let (work, mask) = match op {
            Op::Input(column) if column < columns => (Work::Load { column }, u32::MAX),
            _ if op.operands().all(|operand| scalar_of(operand).is_some()) => {
                let scalar = scalars.ops.len();
                scalars.outputs.push(scalar);
                scalars.ops.push(match op {
                    Op::Input(index) => Op::Input(index - columns),
                    _ => op.with_operands(|operand| scalar_of(operand).unwrap_or_default()),
                });
                (Work::Broadcast { scalar }, u32::MAX)
            }
            Op::Binary(Binary::And, left, right) if let Op::Constant(mask) = program.ops[right] => {
                (steps[left].work, steps[left].mask & mask)
            }
            Op::Binary(binary, left, right) => fuse(binary, steps[left], steps[right], &steps, &uses),
            Op::ShiftLeft(value, by) => (Work::ShiftLeft(value, by), u32::MAX),
            Op::ShiftRight(value, by) => (Work::ShiftRight(value, by), u32::MAX),
            Op::Input(_) | Op::Constant(_) => unreachable!("these have no operands"),
        };
        steps.push(Step { work, mask, result });
    }
    (scalars, steps)
}

/// The work and mask of one step that combines the results of two.
fn fuse(binary: Binary, first: Step, second: Step, steps: &[Step], uses: &[usize]) -> (Work, u32) {
    let swapped = binary.commutes().then_some((second, first));
    for (a, b) in [(first, second)].into_iter().chain(swapped) {
        let unmasked = a.mask & b.mask == u32::MAX;
        match (binary, a.work, b.work) {
            (_, _, Work::Broadcast { scalar }) => {
                return (Work::WithScalar { binary, slot: a.result, scalar }, u32::MAX);
            }
            (Binary::Or, Work::ShiftLeft(slot, left), Work::ShiftRight(other, right)) if slot == other && unmasked => {
                return (Work::Rotate { slot, left, right }, u32::MAX);
            }
            (Binary::Xor, Work::Rotate { slot, left, right }, _) if b.mask & !a.mask == 0 => {
                return (Work::RotateXor { slot, left, right, other: b.result }, a.mask);
            }
            (Binary::Xor, Work::Binary(inner @ (Binary::Xor | Binary::And), left, right), other)
                if uses[a.result] == 1 && a.mask == u32::MAX && !matches!(other, Work::Rotate { .. }) =>
            {
                let slots = [left, right, b.result];
                return (if inner == Binary::Xor { Work::XorXor(slots) } else { and_xor(slots, steps) }, u32::MAX);
            }
            _ => {}
        }
    }
    (Work::Binary(binary, first.result, second.result), u32::MAX)
}

/// The work for `a & b ^ c`.
fn and_xor([a, b, c]: [Value; 3], steps: &[Step]) -> Work {
    let choice = [(a, b), (b, a)].into_iter().find_map(|(by, change)| match steps[change] {
        Step { work: Work::Binary(Binary::Xor, x, y), mask: u32::MAX, .. } if x == c || y == c => {
            Some(Work::Choose([by, if x == c { y } else { x }, c]))
        }
        _ => None,
    });
    choice.unwrap_or(Work::AndXor([a, b, c]))
}

/// Drops unused steps and puts slots in place of values. Gives the steps, the number of slots, and the outputs' slots.
/// It walks backwards: a value takes a slot at its last use, and frees it at the step that makes it.
fn assign_slots(planned: Vec<Step>, outputs: &[Value]) -> (Vec<Step>, usize, Vec<usize>) {
    let (mut held, mut free, mut slots) = (vec![None; planned.len()], Vec::new(), 0);
    let mut take = |held: &mut Option<usize>, free: &mut Vec<usize>| {
        *held.get_or_insert_with(|| {
            free.pop().unwrap_or_else(|| {
                slots += 1;
                slots - 1
            })
        })
    };
    let outputs = outputs.iter().map(|&output| take(&mut held[output], &mut free)).collect();
    let mut steps = Vec::new();
    for mut step in planned.into_iter().rev() {
        let Some(slot) = held[step.result] else { continue };
        step.result = slot;
        free.push(slot);
        step.work.operands().for_each(|operand| *operand = take(&mut held[*operand], &mut free));
        steps.push(step);
    }
    steps.reverse();
    (steps, slots, outputs)
}
