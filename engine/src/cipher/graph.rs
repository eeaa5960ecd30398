//! A round, a key schedule step or a list of input words, as a graph of operations on words; and its inverse.

use super::step::Gate;
use crate::program::{Binary, Builder, Value};
use std::sync::Arc;

/// A node's index in its graph.
pub type Word = usize;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Variable(usize),
    Number(u32),
    /// A number for each round.
    ByRound(Arc<[u32]>),
    Binary(Binary, Word, Word),
    /// An entry for each value of the word.
    SBox(Arc<[u32]>, Word),
    RotateLeft(Word, u32),
    ShiftLeft(Word, u32),
    ShiftRight(Word, u32),
}

/// Each node reads only earlier ones. The first are the variables, in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pub bits: usize,
    pub nodes: Vec<Node>,
    pub outputs: Vec<Word>,
}

impl Graph {
    pub fn new(bits: usize, variables: usize) -> Self {
        Self { bits, nodes: (0..variables).map(Node::Variable).collect(), outputs: Vec::new() }
    }

    pub fn push(&mut self, node: Node) -> Word {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Adds the graph to a program, as it is in `round`, counted from 0. Gives its outputs.
    pub fn emit(&self, builder: &mut Builder, variables: &[Value], round: usize) -> Vec<Value> {
        let mut values = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let value = match *node {
                Node::Variable(index) => variables[index],
                Node::Number(number) => builder.constant(number),
                Node::ByRound(ref numbers) => builder.constant(numbers[round]),
                Node::Binary(binary, left, right) => builder.binary(binary, values[left], values[right]),
                Node::SBox(ref entries, word) => builder.look_up(entries, values[word], self.bits),
                Node::RotateLeft(word, by) => builder.rotate_left(values[word], by, self.bits),
                Node::ShiftLeft(word, by) => builder.shift_left(values[word], by),
                Node::ShiftRight(word, by) => builder.shift_right(values[word], by),
            };
            let can_overflow = matches!(
                node,
                Node::Binary(Binary::Add | Binary::Subtract | Binary::Multiply, ..) | Node::ShiftLeft(..)
            );
            values.push(if can_overflow { builder.mask(value, self.bits) } else { value });
        }
        self.outputs.iter().map(|&output| values[output]).collect()
    }

    /// The graph with its gates cut out, and those gates: the operations that are not affine in the first variables,
    /// as many as there are outputs. Their results become further variables, and their operands the first outputs.
    pub fn opened(&self) -> (Graph, Vec<Gate>) {
        let variables = self.nodes.iter().take_while(|node| matches!(node, Node::Variable(_))).count();
        let (mut opened, mut gates) = (Graph { outputs: Vec::new(), ..self.clone() }, Vec::new());
        let (mut varies, mut fixed) = (Vec::<bool>::new(), Vec::<bool>::new());
        for (word, node) in self.nodes.iter().enumerate() {
            let (by_block, by_nothing) = match *node {
                Node::Variable(index) => (index < self.outputs.len(), false),
                Node::Number(_) => (false, true),
                Node::ByRound(_) => (false, false),
                Node::Binary(_, left, right) => (varies[left] || varies[right], fixed[left] && fixed[right]),
                Node::SBox(_, word)
                | Node::RotateLeft(word, _)
                | Node::ShiftLeft(word, _)
                | Node::ShiftRight(word, _) => (varies[word], fixed[word]),
            };
            varies.push(by_block);
            fixed.push(by_nothing);
            let (gate, operands) = match *node {
                _ if !by_block => continue,
                Node::Binary(Binary::And | Binary::Or, left, right) if fixed[left] || fixed[right] => continue,
                Node::Binary(binary, left, right) if binary != Binary::Xor => (Gate::Binary(binary), [left, right]),
                Node::SBox(ref entries, word) => (Gate::SBox(entries.clone()), [word; 2]),
                _ => continue,
            };
            opened.nodes[word] = Node::Variable(variables + gates.len());
            opened.outputs.extend(operands);
            gates.push(gate);
        }
        opened.outputs.extend(&self.outputs);
        (opened, gates)
    }

    /// The graph from the outputs and the other variables back to the first variables, as many as there are outputs.
    /// It spreads what is known: forwards through any node, and backwards through one with a single unknown operand.
    /// Where that does not reach a variable, gives its index.
    pub fn inverse(&self) -> Result<Graph, usize> {
        let variables = self.nodes.iter().take_while(|node| matches!(node, Node::Variable(_))).count();
        let mut inverse = Graph::new(self.bits, variables);
        let mut known: Vec<Option<Word>> = vec![None; self.nodes.len()];
        (self.outputs.len()..variables).for_each(|variable| known[variable] = Some(variable));
        for (variable, &output) in self.outputs.iter().enumerate() {
            known[output].get_or_insert(variable);
        }
        loop {
            let before = inverse.nodes.len();
            for word in (0..self.nodes.len()).chain((0..self.nodes.len()).rev()) {
                let found = match known[word] {
                    None => self.forwards(word, &known).map(|node| (word, node)),
                    Some(result) => self.backwards(word, result, &known),
                };
                if let Some((word, node)) = found {
                    known[word] = Some(inverse.push(node));
                }
            }
            if inverse.nodes.len() == before {
                break;
            }
        }
        inverse.outputs = (0..self.outputs.len()).map(|index| known[index].ok_or(index)).collect::<Result<_, _>>()?;
        Ok(inverse)
    }

    /// The node over again, if its operands are known.
    fn forwards(&self, word: Word, known: &[Option<Word>]) -> Option<Node> {
        Some(match self.nodes[word] {
            Node::Variable(_) => return None,
            Node::Number(_) | Node::ByRound(_) => self.nodes[word].clone(),
            Node::Binary(binary, left, right) => Node::Binary(binary, known[left]?, known[right]?),
            Node::SBox(ref entries, operand) => Node::SBox(entries.clone(), known[operand]?),
            Node::RotateLeft(operand, by) => Node::RotateLeft(known[operand]?, by),
            Node::ShiftLeft(operand, by) => Node::ShiftLeft(known[operand]?, by),
            Node::ShiftRight(operand, by) => Node::ShiftRight(known[operand]?, by),
        })
    }

    /// The one unknown operand of a node whose `result` is known, and how to get it.
    fn backwards(&self, word: Word, result: Word, known: &[Option<Word>]) -> Option<(Word, Node)> {
        use Binary::{Add, Subtract, Xor};
        Some(match self.nodes[word] {
            Node::RotateLeft(operand, by) if known[operand].is_none() => {
                (operand, Node::RotateLeft(result, self.bits as u32 - by))
            }
            Node::SBox(ref entries, operand) if known[operand].is_none() => {
                let source = |value| entries.iter().position(|&entry| entry == value).map(|source| source as u32);
                (operand, Node::SBox((0..entries.len() as u32).map(source).collect::<Option<_>>()?, result))
            }
            Node::Binary(binary, left, right) => match (binary, known[left], known[right]) {
                (Xor, None, Some(other)) => (left, Node::Binary(Xor, result, other)),
                (Xor, Some(other), None) => (right, Node::Binary(Xor, result, other)),
                (Add, None, Some(other)) => (left, Node::Binary(Subtract, result, other)),
                (Add, Some(other), None) => (right, Node::Binary(Subtract, result, other)),
                (Subtract, None, Some(other)) => (left, Node::Binary(Add, result, other)),
                (Subtract, Some(other), None) => (right, Node::Binary(Subtract, other, result)),
                _ => return None,
            },
            _ => return None,
        })
    }
}
