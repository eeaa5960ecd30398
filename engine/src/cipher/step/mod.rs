//! One round, or a cipher's finish, as analyses see it: gates, and affine wiring between them.

mod probe;

pub use probe::{pack, unpack};

use super::graph::{Graph, Node};
use super::{Cipher, CipherError, Notation, with_key_words};
use crate::program::{Binary, Program};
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
    /// Of a graph that reads these words of the key.
    fn new(graph: &Graph, notation: Notation, key: &[usize]) -> Self {
        let program = |graph: &Graph| with_key_words(&graph.program(notation.bits), notation, key);
        let gate = |gate: usize| match &graph.nodes()[gate] {
            Node::Binary(binary, ..) => Gate::Binary(*binary),
            Node::SBox(entries, _) => Gate::SBox(entries.clone()),
        };
        let gates = graph.gates().into_iter().map(gate).collect();
        Self { notation, key_words: key.len(), gates, closed: program(graph), opened: program(&graph.opened()) }
    }
}

impl Cipher {
    /// Refuses a cipher whose rounds are no steps.
    pub fn check_steps(&self) -> Result<(), CipherError> {
        self.check_known()?;
        let bits = self.notation().word_bits();
        let is_whole = |node: &Node| match node {
            Node::SBox(entries, _) if entries.len().ilog2() as usize != bits => false,
            node => node.width() == bits && bits <= 32,
        };
        let is_even = |graph: &Graph| graph.gates().into_iter().all(|gate| is_whole(&graph.nodes()[gate]));
        let fits = self.rounds.each.iter().enumerate().all(|(index, round)| {
            round.forward.1.is_none() && is_even(&self.rounds.inner(index)) && round.finish.iter().all(is_even)
        });
        if fits { Ok(()) } else { Err(CipherError::Uneven(self.name.clone())) }
    }

    /// Counted from 0, of a cipher that has passed [`Self::check_steps`].
    pub fn round(&self, round: usize) -> Step {
        Step::new(&self.rounds.inner(round), self.notation(), &self.rounds.round_key())
    }

    /// Whether anything follows the last round.
    pub fn has_finish(&self) -> bool {
        self.rounds.each[0].finish.is_some()
    }

    /// What follows the last of so many rounds, if anything does.
    pub fn finish(&self, rounds: usize) -> Option<Step> {
        let key: Vec<usize> = (0..self.notation().key_words).collect();
        self.rounds.each[rounds - 1].finish.as_ref().map(|finish| Step::new(finish, self.notation(), &key))
    }
}
