//! A round, a key schedule step, a list of input words or a whole encryption, as a circuit.
//! Rotations, slices and permutations only choose wires, so they cost nothing here and need no rule to be undone.

mod inverse;
mod linear;
mod planes;
mod words;

use crate::program::Binary;
use std::sync::Arc;

/// A bit: [`ZERO`], [`ONE`], then the graph's inputs, and then the bits of each node's result.
pub type Wire = u32;
/// Highest bit first, as it is printed.
pub type Word = Vec<Wire>;

pub const ZERO: Wire = 0;
pub const ONE: Wire = 1;
const FIRST_INPUT: Wire = 2;

/// Its result is as wide as its operands.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// A product has at most 32 bits.
    Binary(Binary, Word, Word),
    /// Of 2^n entries. The word is n rows, the highest first, and each column goes through it.
    SBox(Arc<[u32]>, Word),
}

impl Node {
    pub fn width(&self) -> usize {
        let (Self::Binary(_, word, _) | Self::SBox(_, word)) = self;
        word.len()
    }

    /// About how many operations on single bits it takes.
    pub fn cost(&self) -> usize {
        match self {
            Self::Binary(Binary::Multiply, word, _) => word.len() * word.len(),
            Self::Binary(Binary::Add | Binary::Subtract, word, _) => 3 * word.len(),
            Self::Binary(_, word, _) => word.len(),
            Self::SBox(entries, word) => entries.len() * word.len() / 2,
        }
    }

    fn rewired(&self, wires: &[Wire]) -> Self {
        match self {
            Self::Binary(binary, left, right) => Self::Binary(*binary, pick(wires, left), pick(wires, right)),
            Self::SBox(entries, word) => Self::SBox(entries.clone(), pick(wires, word)),
        }
    }
}

/// What each wire of a word stands for.
fn pick<T: Copy>(by_wire: &[T], word: &[Wire]) -> Vec<T> {
    word.iter().map(|&wire| by_wire[wire as usize]).collect()
}

/// Each node reads only earlier wires.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    inputs: usize,
    wires: Wire,
    nodes: Vec<Node>,
    pub outputs: Word,
}

impl Graph {
    /// With its inputs' wires.
    pub fn new(inputs: usize) -> (Self, Word) {
        let wires = FIRST_INPUT + inputs as Wire;
        (Self { inputs, wires, nodes: Vec::new(), outputs: Vec::new() }, (FIRST_INPUT..wires).collect())
    }

    pub fn giving(self, outputs: Word) -> Self {
        Self { outputs, ..self }
    }

    /// Its inputs' bits, and those that it computes.
    pub fn size(&self) -> usize {
        self.wires as usize
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Gives its result. Where constants decide every bit, as in a mask, that is only a choice of wires.
    pub fn push(&mut self, node: Node) -> Word {
        if let Node::Binary(binary, left, right) = &node {
            let decided = |(&left, &right): (&Wire, &Wire)| match (binary, left.min(right)) {
                (Binary::Xor | Binary::Or, ZERO) | (Binary::And, ONE) => Some(left.max(right)),
                (Binary::And, ZERO) => Some(ZERO),
                (Binary::Or, ONE) => Some(ONE),
                _ => None,
            };
            if let Some(word) = left.iter().zip(right).map(decided).collect() {
                return word;
            }
        }
        let first = self.wires;
        self.wires += node.width() as Wire;
        self.nodes.push(node);
        (first..self.wires).collect()
    }

    /// The outputs of another graph, whose inputs are these words one after another.
    pub fn inline(&mut self, other: &Self, inputs: &[&[Wire]]) -> Word {
        let mut wires = [&[ZERO, ONE][..], &inputs.concat()].concat();
        assert_eq!(wires.len(), FIRST_INPUT as usize + other.inputs);
        for node in &other.nodes {
            wires.extend(self.push(node.rewired(&wires)));
        }
        pick(&wires, &other.outputs)
    }

    /// For each input, whether a node or an output has it.
    pub fn reads(&self) -> Vec<bool> {
        let mut read = vec![false; self.wires as usize];
        let operands = self.nodes.iter().flat_map(|node| match node {
            Node::Binary(_, left, right) => [left, right],
            Node::SBox(_, word) => [word; 2],
        });
        operands.chain([&self.outputs]).flatten().for_each(|&wire| read[wire as usize] = true);
        read[FIRST_INPUT as usize..][..self.inputs].into()
    }

    /// The nodes that are not affine in the first inputs, as many as there are outputs, by their places.
    pub fn gates(&self) -> Vec<usize> {
        let mut varies = vec![false; FIRST_INPUT as usize + self.inputs];
        varies[FIRST_INPUT as usize..][..self.outputs.len()].fill(true);
        let mut gates = Vec::new();
        for (place, node) in self.nodes.iter().enumerate() {
            let (is_affine, operands) = match node {
                Node::Binary(binary, left, right) => (*binary == Binary::Xor, [&left[..], right].concat()),
                Node::SBox(_, word) => (false, word.clone()),
            };
            let by_block = pick(&varies, &operands).contains(&true);
            varies.resize(varies.len() + node.width(), by_block);
            gates.extend((by_block && !is_affine).then_some(place));
        }
        gates
    }

    /// With its gates cut out. Their results become further inputs, and their two operands the first outputs.
    pub fn opened(&self) -> Self {
        let gates = self.gates();
        let cut: usize = gates.iter().map(|&gate| self.nodes[gate].width()).sum();
        let (mut opened, inputs) = Self::new(self.inputs + cut);
        let (own, mut results) = inputs.split_at(self.inputs);
        let mut wires = [&[ZERO, ONE], own].concat();
        for (place, node) in self.nodes.iter().enumerate() {
            match node.rewired(&wires) {
                node if !gates.contains(&place) => wires.extend(opened.push(node)),
                gate => {
                    wires.extend(results.split_off(..gate.width()).expect("each gate has its inputs"));
                    opened.outputs.extend(match gate {
                        Node::Binary(_, left, right) => [left, right].concat(),
                        Node::SBox(_, word) => word.repeat(2),
                    });
                }
            }
        }
        opened.outputs.extend(pick(&wires, &self.outputs));
        opened
    }
}
