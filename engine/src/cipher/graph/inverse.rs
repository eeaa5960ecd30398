//! Undoing a graph, by spreading what is known bit by bit: forwards through any node, and backwards through one
//! with a single unknown operand. Where that ends, linear algebra may get further.

use super::{FIRST_INPUT, Graph, Node, ONE, Wire, Word, ZERO, linear};
use crate::program::Binary::{self, Add, And, Or, Subtract, Xor};

/// A round such as Gimli's gives up one bit of a word in each pass.
const MAX_PASSES: usize = 130;
const MAX_LINEAR_LAYERS: usize = 4;

struct Solver {
    inverse: Graph,
    /// By wire of the graph that is undone: the same bit in the inverse.
    known: Vec<Option<Wire>>,
}

impl Graph {
    /// From the outputs and the other inputs back to the first inputs, as many as there are outputs.
    /// Where one of those does not follow, gives its place.
    pub fn inverse(&self) -> Result<Self, usize> {
        let ((inverse, inputs), block) = (Self::new(self.inputs), self.outputs.len());
        let mut solver = Solver { inverse, known: vec![None; self.wires as usize] };
        solver.learn(&[ZERO, ONE], &[ZERO, ONE]);
        solver.learn(&inputs[block..], &inputs[block..]);
        solver.learn(&self.outputs, &inputs);
        let mut wires = FIRST_INPUT + self.inputs as Wire..;
        let nodes: Vec<(&Node, Word)> =
            self.nodes.iter().map(|node| (node, wires.by_ref().take(node.width()).collect())).collect();
        let mut layers = 0..MAX_LINEAR_LAYERS;
        for _ in 0..MAX_PASSES {
            let before = solver.known.iter().flatten().count();
            nodes.iter().rev().chain(&nodes).for_each(|(node, result)| solver.spread(node, result));
            let is_stuck = solver.known.iter().flatten().count() == before;
            if solver.all(&inputs[..block]).is_some()
                || is_stuck && !(layers.next().is_some() && solver.eliminate(&nodes))
            {
                break;
            }
        }
        let found = inputs[..block].iter().enumerate().map(|(place, &wire)| solver.known[wire as usize].ok_or(place));
        Ok(solver.inverse.giving(found.collect::<Result<_, _>>()?))
    }
}

impl Solver {
    fn learn(&mut self, wires: &[Wire], found: &[Wire]) {
        for (&wire, &found) in wires.iter().zip(found) {
            self.known[wire as usize].get_or_insert(found);
        }
    }

    fn all(&self, word: &[Wire]) -> Option<Word> {
        word.iter().map(|&wire| self.known[wire as usize]).collect()
    }

    fn spread(&mut self, node: &Node, result: &[Wire]) {
        match node {
            Node::Binary(binary, left, right) => {
                self.solve(result, *binary, left, right);
                let [for_left, for_right] = match binary {
                    Xor => [(Xor, result, &right[..]), (Xor, result, left)],
                    Add => [(Subtract, result, &right[..]), (Subtract, result, left)],
                    Subtract => [(Add, result, &right[..]), (Subtract, left, result)],
                    _ => return,
                };
                self.solve(left, for_left.0, for_left.1, for_left.2);
                self.solve(right, for_right.0, for_right.1, for_right.2);
            }
            Node::SBox(entries, word) => match (self.all(word), self.all(result)) {
                (Some(word), None) => self.take(result, Node::SBox(entries.clone(), word)),
                (None, Some(result)) => {
                    let mut sources = vec![None; entries.len()];
                    (0..).zip(entries.iter()).for_each(|(source, &entry)| sources[entry as usize] = Some(source));
                    if let Some(sources) = sources.into_iter().collect() {
                        self.take(word, Node::SBox(sources, result));
                    }
                }
                _ => {}
            },
        }
    }

    /// Learns what it can of `target`, which is the result of this operation.
    fn solve(&mut self, target: &[Wire], binary: Binary, left: &[Wire], right: &[Wire]) {
        let known = |word: &[Wire], bit: usize| self.known[word[bit] as usize];
        if (0..target.len()).all(|bit| known(target, bit).is_some()) {
            return;
        }
        let is_bitwise = matches!(binary, Xor | And | Or);
        let [mut targets, mut lefts, mut rights] = [const { Word::new() }; 3];
        for (bit, &wire) in target.iter().enumerate() {
            match known(left, bit).zip(known(right, bit)) {
                None if !is_bitwise => return,
                Some((left, right)) if !is_bitwise || known(target, bit).is_none() => {
                    targets.push(wire);
                    lefts.push(left);
                    rights.push(right);
                }
                _ => {}
            }
        }
        self.take(&targets, Node::Binary(binary, lefts, rights));
    }

    /// Says whether it learnt anything.
    fn eliminate(&mut self, nodes: &[(&Node, Word)]) -> bool {
        let (wires, sums): (Word, Vec<Word>) = linear::decided(nodes, &self.known).into_iter().unzip();
        let mut found = vec![ZERO; wires.len()];
        for term in 0..sums.iter().map(Vec::len).max().unwrap_or(0) {
            let terms = sums.iter().map(|sum| sum.get(term).copied().unwrap_or(ZERO)).collect();
            found = self.inverse.push(Node::Binary(Xor, found, terms));
        }
        self.learn(&wires, &found);
        !wires.is_empty()
    }

    fn take(&mut self, target: &[Wire], node: Node) {
        let found = self.inverse.push(node);
        self.learn(target, &found);
    }
}
