//! From a graph to a bit-sliced program: a value is one wire of 32 blocks.

use super::{Graph, Node, pick};
use crate::program::Binary::{self, Add, And, Multiply, Subtract, Xor};
use crate::program::{Builder, Program, Value};

impl Graph {
    /// It has an input and an output for each of the graph's.
    pub fn sliced(&self) -> Program {
        let mut builder = Builder::default();
        let inputs = builder.inputs(self.inputs);
        let mut planes = [vec![builder.constant(0), builder.constant(u32::MAX)], inputs].concat();
        for node in &self.nodes {
            let result = match node {
                Node::Binary(binary, left, right) => {
                    combine(&mut builder, *binary, pick(&planes, left), &pick(&planes, right))
                }
                Node::SBox(entries, word) => {
                    let (mut word, columns) = (pick(&planes, word), word.len() / entries.len().ilog2() as usize);
                    for column in 0..columns {
                        let rows: Vec<Value> = word[column..].iter().copied().step_by(columns).collect();
                        let results = builder.look_up_columns(entries, &rows);
                        word[column..].iter_mut().step_by(columns).zip(results).for_each(|(old, new)| *old = new);
                    }
                    word
                }
            };
            planes.extend(result);
        }
        builder.finish(&pick(&planes, &self.outputs))
    }
}

fn combine(builder: &mut Builder, binary: Binary, mut left: Vec<Value>, right: &[Value]) -> Vec<Value> {
    let mut carry = builder.constant(0);
    if binary == Multiply {
        let mut product = vec![carry; left.len()];
        for (by, &factor) in right.iter().rev().enumerate() {
            let mut term: Vec<Value> = left[by..].iter().map(|&bit| builder.binary(And, bit, factor)).collect();
            term.resize(left.len(), carry);
            product = combine(builder, Add, product, &term);
        }
        return product;
    }
    for (left, &right) in left.iter_mut().zip(right).rev() {
        if !matches!(binary, Add | Subtract) {
            *left = builder.binary(binary, *left, right);
            continue;
        }
        // Where the bits are equal a sum carries them, and a difference passes its borrow on.
        let differ = builder.binary(Xor, *left, right);
        *left = builder.binary(Xor, differ, carry);
        let other = builder.binary(Xor, right, carry);
        let change = builder.binary(And, differ, other);
        carry = builder.binary(Xor, if binary == Add { right } else { carry }, change);
    }
    left
}
