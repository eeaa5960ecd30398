//! From a graph to a program in which a lane is one block. Wide words go in limbs of 32 bits.

use super::{Graph, Node, ONE, Wire, ZERO};
use crate::lanes::pieces;
use crate::program::{Binary, Builder, Program, Value, word_mask};

/// Where a wire is: in a value that has no bit set outside `used`.
#[derive(Clone, Copy)]
struct Place {
    value: Value,
    bit: i32,
    used: u32,
}

struct Lowering {
    builder: Builder,
    places: Vec<Place>,
}

impl Graph {
    /// Its inputs and outputs are cut into values of `bits` bits.
    pub fn program(&self, bits: usize) -> Program {
        let mut builder = Builder::default();
        let inputs = builder.inputs(self.inputs / bits);
        let mut lowering = Lowering { builder, places: vec![Place { value: 0, bit: 0, used: 0 }; 2] };
        inputs.into_iter().for_each(|input| lowering.place(input, bits));
        self.nodes.iter().for_each(|node| lowering.node(node));
        let outputs: Vec<Value> = self.outputs.chunks(bits).map(|word| lowering.gather(word)).collect();
        lowering.builder.finish(&outputs)
    }
}

impl Lowering {
    /// The next wires are this value's bits.
    fn place(&mut self, value: Value, bits: usize) {
        self.places.extend((0..bits as i32).rev().map(|bit| Place { value, bit, used: word_mask(bits) }));
    }

    /// Up to 32 wires as one value. Bits that move by the same distance move together.
    fn gather(&mut self, word: &[Wire]) -> Value {
        let (mut ones, mut moves) = (0, Vec::<(Place, i32, u32)>::new());
        for (bit, &wire) in (0..).zip(word.iter().rev()) {
            let from = self.places[wire as usize];
            match moves.iter_mut().find(|(other, by, _)| (other.value, *by) == (from.value, bit - from.bit)) {
                _ if wire == ZERO || wire == ONE => ones |= wire << bit,
                Some((.., mask)) => *mask |= 1 << bit,
                None => moves.push((from, bit - from.bit, 1 << bit)),
            }
        }
        let (builder, all, mut spills) = (&mut self.builder, word_mask(word.len()), false);
        let mut gathered = builder.constant(ones);
        for (Place { value, used, .. }, by, mask) in moves {
            let (mut moved, used) = match by.unsigned_abs() {
                far if by < 0 => (builder.shift_right(value, far), used >> far),
                far => (builder.shift_left(value, far), used << far),
            };
            if used & all == mask {
                spills |= used != mask;
            } else {
                moved = builder.with_constant(Binary::And, moved, mask);
            }
            gathered = builder.binary(Binary::Or, gathered, moved);
        }
        if spills { builder.mask(gathered, word.len()) } else { gathered }
    }

    fn node(&mut self, node: &Node) {
        match node {
            Node::Binary(binary, left, right) => self.binary(*binary, left, right),
            Node::SBox(entries, word) if 1 << word.len().min(16) == entries.len() => {
                let index = self.gather(word);
                let entry = self.builder.look_up(entries, index, word.len());
                self.place(entry, word.len());
            }
            Node::SBox(entries, word) => self.columns(entries, word),
        }
    }

    /// An S-box on many columns at once. Where a column's bits lie side by side, they stay there.
    fn columns(&mut self, entries: &[u32], word: &[Wire]) {
        let (bits, first) = (entries.len().ilog2() as usize, self.places.len());
        let columns = word.len() / bits;
        let [top, bottom] = [word[0], word[word.len() - columns]].map(|wire| self.places[wire as usize]);
        let gap = if (top.value, top.bit) == (bottom.value, bottom.bit + bits as i32 - 1) { bits } else { 1 };
        self.places.resize(first + word.len(), top);
        for part in pieces(columns, 32 / gap) {
            let rows: Vec<Value> = if gap == 1 {
                word.chunks(columns).map(|row| self.gather(&row[part.clone()])).collect()
            } else {
                let packed = self
                    .gather(&Vec::from_iter(part.clone().flat_map(|at| word[at..].iter().copied().step_by(columns))));
                (0..bits as u32).rev().map(|row| self.builder.shift_right(packed, row)).collect()
            };
            for (row, value) in self.builder.look_up_columns(entries, &rows).into_iter().enumerate() {
                for (column, bit) in part.clone().rev().zip((0..).step_by(gap)) {
                    self.places[first + row * columns + column] = Place { value, bit, used: u32::MAX };
                }
            }
        }
    }

    fn binary(&mut self, binary: Binary, left: &[Wire], right: &[Wire]) {
        let (mut limbs, mut carry) = (Vec::new(), self.builder.constant(0));
        for (left, right) in left.rchunks(32).zip(right.rchunks(32)) {
            let (bits, left, right) = (left.len(), self.gather(left), self.gather(right));
            let builder = &mut self.builder;
            let mut limb = builder.binary(binary, left, right);
            if matches!(binary, Binary::Add | Binary::Subtract) {
                let (partial, is_sum) = (limb, binary == Binary::Add);
                limb = builder.binary(binary, partial, carry);
                // A sum has wrapped if it is below its operand, and a difference if it is above.
                let wraps = if is_sum { [(partial, left), (limb, partial)] } else { [(left, right), (partial, carry)] };
                let [first, second] = wraps.map(|(low, high)| builder.binary(Binary::Below, low, high));
                carry = builder.binary(Binary::Or, first, second);
            }
            let is_bitwise = matches!(binary, Binary::Xor | Binary::And | Binary::Or);
            limbs.push((if is_bitwise { limb } else { builder.mask(limb, bits) }, bits));
        }
        limbs.into_iter().rev().for_each(|(limb, bits)| self.place(limb, bits));
    }
}
