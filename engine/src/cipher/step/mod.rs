//! One round, or a cipher's finish, as analyses see it: gates, and affine wiring between them.

mod probe;

pub use probe::{pack, unpack};

use super::Notation;
use super::graph::Graph;
use crate::program::{Binary, Builder, Program};
use std::sync::Arc;

/// An operation that is not affine in the block.
#[derive(Clone, Debug, PartialEq)]
pub enum Gate {
    Binary(Binary),
    /// Both its operands are its one input.
    SBox(Arc<[u32]>),
}

pub struct Step {
    pub notation: Notation,
    /// Of the key that it reads.
    pub key_words: usize,
    pub gates: Vec<Gate>,
    /// From a block and the key to the block after.
    pub closed: Program,
    /// With the gates cut out, which leaves it affine in the block and in their results. It goes from a block,
    /// the key and each gate's result to each gate's two operands and the block after.
    pub opened: Program,
}

impl Step {
    /// `graph` as it is in `round`, counted from 0, where it reads these words of the key.
    pub(super) fn new(graph: &Graph, round: usize, notation: Notation, key: &[usize]) -> Self {
        let program = |graph: &Graph, results: usize| {
            let mut builder = Builder::default();
            let block = builder.inputs(notation.block_words);
            let inputs = [block, super::key_inputs(&mut builder, notation, key), builder.inputs(results)];
            let outputs = graph.emit(&mut builder, &inputs.concat(), round);
            builder.finish(&outputs)
        };
        let (opened, gates) = graph.opened();
        Self { notation, key_words: key.len(), closed: program(graph, 0), opened: program(&opened, gates.len()), gates }
    }
}
