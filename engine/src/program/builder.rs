//! Builds programs, and leaves out what is constant, repeated or unused.

use super::{Binary, Op, Program, Value};
use std::cmp::Ordering;
use std::collections::HashMap;

/// The low `bits` bits, for 1 to 32.
pub fn word_mask(bits: usize) -> u32 {
    u32::MAX >> (32 - bits)
}

/// A program under construction.
#[derive(Debug, Default)]
pub struct Builder {
    inputs: usize,
    ops: Vec<Op>,
    seen: HashMap<Op, Value>,
}

impl Builder {
    /// Adds an input, after those so far.
    pub fn input(&mut self) -> Value {
        self.inputs += 1;
        self.push(Op::Input(self.inputs - 1))
    }

    pub fn inputs(&mut self, count: usize) -> Vec<Value> {
        (0..count).map(|_| self.input()).collect()
    }

    pub fn constant(&mut self, constant: u32) -> Value {
        self.push(Op::Constant(constant))
    }

    pub fn binary(&mut self, binary: Binary, mut left: Value, mut right: Value) -> Value {
        use Binary::*;
        // One order for operands that commute, with a constant on the right.
        let rank = |value| (self.known(value).is_some(), value);
        if binary.commutes() && rank(left) > rank(right) {
            (left, right) = (right, left);
        }
        match (binary, self.known(left), self.known(right)) {
            (_, Some(left), Some(right)) => self.constant(binary.apply(left, right)),
            (Xor | Or | Add | Subtract, _, Some(0)) | (Multiply | Divide, _, Some(1)) | (And, _, Some(u32::MAX)) => {
                left
            }
            (And | Multiply | Below, _, Some(0)) => right,
            (Xor | Subtract | Below, ..) if left == right => self.constant(0),
            (And | Or, ..) if left == right => left,
            _ => self.push(Op::Binary(binary, left, right)),
        }
    }

    pub fn with_constant(&mut self, binary: Binary, left: Value, right: u32) -> Value {
        let right = self.constant(right);
        self.binary(binary, left, right)
    }

    /// Each word XOR its constant.
    pub fn flipped(&mut self, words: &[Value], by: &[u32]) -> Vec<Value> {
        words.iter().zip(by).map(|(&word, &by)| self.with_constant(Binary::Xor, word, by)).collect()
    }

    /// By 0 to 31 bits.
    pub fn shift_left(&mut self, value: Value, by: u32) -> Value {
        match self.known(value) {
            _ if by == 0 => value,
            Some(constant) => self.constant(constant << by),
            None => self.push(Op::ShiftLeft(value, by)),
        }
    }

    /// By 0 to 31 bits.
    pub fn shift_right(&mut self, value: Value, by: u32) -> Value {
        match self.known(value) {
            _ if by == 0 => value,
            Some(constant) => self.constant(constant >> by),
            None => self.push(Op::ShiftRight(value, by)),
        }
    }

    /// Keeps the low `bits` bits.
    pub fn mask(&mut self, value: Value, bits: usize) -> Value {
        self.with_constant(Binary::And, value, word_mask(bits))
    }

    /// Rotates a word of `bits` bits, which has none set above them.
    pub fn rotate_left(&mut self, word: Value, by: u32, bits: usize) -> Value {
        let by = by % bits as u32;
        if by == 0 {
            return word;
        }
        let (high, low) = (self.shift_left(word, by), self.shift_right(word, bits as u32 - by));
        let rotated = self.binary(Binary::Or, high, low);
        self.mask(rotated, bits)
    }

    /// `value` where `condition` is 1, and zero where it is 0.
    pub fn only_if(&mut self, condition: Value, value: Value) -> Value {
        let zero = self.constant(0);
        let ones = self.binary(Binary::Subtract, zero, condition);
        self.binary(Binary::And, value, ones)
    }

    /// The entry at `index`, of 2^`bits` entries of `bits` bits. Programs read no memory, so it chooses among
    /// constants by one bit of the index after another. Each constant holds as many entries as fit.
    pub fn look_up(&mut self, entries: &[u32], index: Value, bits: usize) -> Value {
        let width = bits.next_power_of_two();
        let packed = (32 / width).min(entries.len());
        let pack = |entries: &[u32]| entries.iter().rev().fold(0, |word, entry| word << width | entry);
        let mut choices: Vec<Value> = entries.chunks(packed).map(|entries| self.constant(pack(entries))).collect();
        for bit in (0..bits as u32).rev() {
            if choices.len() == 1 {
                choices.push(self.shift_right(choices[0], (width as u32) << bit));
            }
            let shifted = self.shift_right(index, bit);
            let (is_set, high) = (self.mask(shifted, 1), choices.split_off(choices.len() / 2));
            for (low, high) in choices.iter_mut().zip(high) {
                let difference = self.binary(Binary::Xor, *low, high);
                let change = self.only_if(is_set, difference);
                *low = self.binary(Binary::Xor, *low, change);
            }
        }
        self.mask(choices[0], bits)
    }

    /// The same for each column of some rows, the highest first. Bits beyond a row's width may be set.
    pub fn look_up_columns(&mut self, entries: &[u32], rows: &[Value]) -> Vec<Value> {
        let table = |bit: usize| entries.iter().map(|entry| entry >> bit & 1).collect::<Vec<_>>();
        (0..rows.len()).rev().map(|bit| self.polynomial(&table(bit), rows)).collect()
    }

    /// The function with this table of truth, as `low ^ (row & (low ^ high))`. Equal parts are made once.
    fn polynomial(&mut self, table: &[u32], rows: &[Value]) -> Value {
        if table.iter().all(|&entry| entry == table[0]) {
            return self.constant(table[0].wrapping_neg());
        }
        let (low, high) = table.split_at(table.len() / 2);
        let change: Vec<u32> = low.iter().zip(high).map(|(low, high)| low ^ high).collect();
        let (low, change) = (self.polynomial(low, &rows[1..]), self.polynomial(&change, &rows[1..]));
        let term = self.binary(Binary::And, rows[0], change);
        self.binary(Binary::Xor, low, term)
    }

    /// The bits under a mask of at most 32, packed together, the first word's lowest.
    pub fn extract(&mut self, words: &[Value], mask: &[u32]) -> Value {
        let (mut packed, mut filled) = (self.constant(0), 0u32);
        for (&word, mut mask) in words.iter().zip(mask.iter().copied()) {
            while mask != 0 {
                let (start, length) = (mask.trailing_zeros(), (mask >> mask.trailing_zeros()).trailing_ones());
                let moved = match filled.cmp(&start) {
                    Ordering::Less => self.shift_right(word, start - filled),
                    _ => self.shift_left(word, filled - start),
                };
                let run = self.with_constant(Binary::And, moved, word_mask(length as usize) << filled);
                packed = self.binary(Binary::Or, packed, run);
                (mask, filled) = (mask ^ word_mask(length as usize) << start, filled + length);
            }
        }
        packed
    }

    /// The outputs of another program on these inputs.
    pub fn inline(&mut self, program: &Program, inputs: &[Value]) -> Vec<Value> {
        assert_eq!(inputs.len(), program.inputs);
        let mut values = Vec::with_capacity(program.ops.len());
        for op in &program.ops {
            let value = match op.with_operands(|operand| values[operand]) {
                Op::Input(index) => inputs[index],
                Op::Constant(constant) => self.constant(constant),
                Op::Binary(binary, left, right) => self.binary(binary, left, right),
                Op::ShiftLeft(value, by) => self.shift_left(value, by),
                Op::ShiftRight(value, by) => self.shift_right(value, by),
            };
            values.push(value);
        }
        program.outputs.iter().map(|&output| values[output]).collect()
    }

    /// The program of just what these outputs need.
    pub fn finish(self, outputs: &[Value]) -> Program {
        let mut needed = vec![false; self.ops.len()];
        outputs.iter().for_each(|&output| needed[output] = true);
        for (value, op) in self.ops.iter().enumerate().rev() {
            if needed[value] {
                op.operands().for_each(|operand| needed[operand] = true);
            }
        }
        let (mut ops, mut places) = (Vec::new(), Vec::new());
        for (op, needed) in self.ops.into_iter().zip(needed) {
            places.push(ops.len());
            if needed {
                ops.push(op.with_operands(|operand| places[operand]));
            }
        }
        Program { inputs: self.inputs, ops, outputs: outputs.iter().map(|&output| places[output]).collect() }
    }

    fn known(&self, value: Value) -> Option<u32> {
        match self.ops[value] {
            Op::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    fn push(&mut self, op: Op) -> Value {
        *self.seen.entry(op).or_insert_with(|| {
            self.ops.push(op);
            self.ops.len() - 1
        })
    }
}
