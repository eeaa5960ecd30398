//! A cipher's rounds as graphs, and the programs that are put together from them.

use super::Notation;
use super::graph::{Graph, Node, Wire, Word};
use crate::pairs::random_words;
use crate::program::{Binary, Program, Runner};
use std::borrow::Cow;
use std::ops::Range;

/// On which a written inverse is tried.
const TRIALS: usize = 256;
/// Of a decryption, which can have far more than its encryption.
const MAX_INVERSE_WIRES: usize = 1 << 21;

/// All but the schedule go from the block and the key words to the block.
#[derive(Debug)]
pub struct Round {
    /// As an inner round, and as the last if that differs.
    pub forward: (Graph, Option<Graph>),
    /// The same backwards, where the file has it.
    pub backward: Option<(Graph, Option<Graph>)>,
    /// From this round's key words to the next one's.
    pub schedule: Graph,
    /// That follows where this round is the last. It reads the next one's key words.
    pub finish: Option<Graph>,
}

fn either((inner, last): &(Graph, Option<Graph>), is_last: bool) -> &Graph {
    last.as_ref().filter(|_| is_last).unwrap_or(inner)
}

impl Round {
    /// Or else a bit of the block that does not follow from the result, counted from the highest.
    fn inverse(&self, is_last: bool) -> Result<Cow<'_, Graph>, usize> {
        match &self.backward {
            Some(backward) => Ok(Cow::Borrowed(either(backward, is_last))),
            None => either(&self.forward, is_last).inverse().map(Cow::Owned),
        }
    }
}

#[derive(Debug)]
pub struct Rounds {
    pub notation: Notation,
    /// Before the first round, with its key words.
    pub start: Option<Graph>,
    pub each: Vec<Round>,
}

impl Rounds {
    pub fn count(&self) -> usize {
        self.each.len()
    }

    /// A new graph, with the wires of a block and of so many bits after it.
    fn on_block(&self, more: usize) -> (Graph, Word, Word) {
        let (graph, mut block) = Graph::new(self.notation.block_bits() + more);
        let more = block.split_off(self.notation.block_bits());
        (graph, block, more)
    }

    fn lowered(&self, graph: Graph, outputs: Word) -> Program {
        graph.giving(outputs).program(self.notation.bits)
    }

    /// The key words of each of the first rounds, and of the one after.
    fn keys(&self, graph: &mut Graph, key: &[Wire], rounds: usize) -> Vec<Word> {
        let mut keys = vec![key.to_vec()];
        for (index, round) in self.each[..rounds].iter().enumerate() {
            keys.push(graph.inline(&round.schedule, &[&keys[index]]));
        }
        keys
    }

    /// The block after each of the first rounds. The last has the finish too.
    fn encrypt(&self, graph: &mut Graph, block: &[Wire], key: &[Wire], rounds: usize) -> Vec<Word> {
        let (keys, mut states) = (self.keys(graph, key, rounds), Vec::new());
        let mut block = self.start.as_ref().map_or(block.into(), |start| graph.inline(start, &[block, key]));
        for (index, round) in self.each[..rounds].iter().enumerate() {
            let is_last = index + 1 == rounds;
            block = graph.inline(either(&round.forward, is_last), &[&block, &keys[index]]);
            if let Some(finish) = round.finish.as_ref().filter(|_| is_last) {
                block = graph.inline(finish, &[&block, &keys[rounds]]);
            }
            states.push(block.clone());
        }
        states
    }

    /// From a block and the key to the block after each of these rounds, counted from 0.
    pub fn states(&self, rounds: Range<usize>) -> Program {
        let (mut graph, block, key) = self.on_block(self.notation.key_bits());
        let states = self.encrypt(&mut graph, &block, &key, rounds.end);
        self.lowered(graph, states[rounds.start..].concat())
    }

    pub fn encryption(&self, rounds: usize) -> Program {
        self.states(rounds - 1..rounds)
    }

    /// From the key to the key words of each of the first rounds.
    pub fn key_states(&self, rounds: usize) -> Program {
        let (mut graph, key) = Graph::new(self.notation.key_bits());
        let keys = self.keys(&mut graph, &key, rounds);
        self.lowered(graph, keys[..rounds].concat())
    }

    /// From the key to the key words that each of these rounds reads.
    pub fn round_keys(&self, rounds: Range<usize>) -> Graph {
        let ((mut graph, key), bits, read) =
            (Graph::new(self.notation.key_bits()), self.notation.bits, self.round_key());
        let keys = self.keys(&mut graph, &key, rounds.end - 1);
        graph.giving(
            keys[rounds]
                .iter()
                .flat_map(|key| read.iter().flat_map(|word| &key[word * bits..][..bits]))
                .copied()
                .collect(),
        )
    }

    /// An entry that an S-box of the first round has twice.
    pub fn repeated_entry(&self) -> Option<u32> {
        self.each[0].forward.0.nodes().iter().find_map(|node| {
            let Node::SBox(entries, _) = node else { return None };
            entries.iter().enumerate().find(|(index, entry)| entries[..*index].contains(entry)).map(|(_, &entry)| entry)
        })
    }

    /// From a block, a key and a difference in each to the ciphertexts' difference.
    pub fn difference(&self, rounds: usize) -> Graph {
        let (block_bits, key_bits) = (self.notation.block_bits(), self.notation.key_bits());
        let (mut graph, mut first) = Graph::new(2 * (block_bits + key_bits));
        let change = first.split_off(block_bits + key_bits);
        let second = graph.push(Node::Binary(Binary::Xor, first.clone(), change));
        let [first, second] = [first, second]
            .map(|both| self.encrypt(&mut graph, &both[..block_bits], &both[block_bits..], rounds).remove(rounds - 1));
        let difference = graph.push(Node::Binary(Binary::Xor, first, second));
        graph.giving(difference)
    }

    /// From the ciphertext of so many rounds and the key to the plaintext. Or else a bit that is lost.
    pub fn decryption(&self, rounds: usize) -> Result<Program, usize> {
        let (mut graph, mut block, key) = self.on_block(self.notation.key_bits());
        let keys = self.keys(&mut graph, &key, rounds);
        if let Some(finish) = &self.each[rounds - 1].finish {
            block = graph.inline(&finish.inverse()?, &[&block, &keys[rounds]]);
        }
        for (index, round) in self.each[..rounds].iter().enumerate().rev() {
            block = graph.inline(&*round.inverse(index + 1 == rounds)?, &[&block, &keys[index]]);
            if graph.size() > MAX_INVERSE_WIRES {
                return Err(0);
            }
        }
        if let Some(start) = &self.start {
            block = graph.inline(&start.inverse()?, &[&block, &key]);
        }
        Ok(self.lowered(graph, block))
    }

    /// The key words that some round reads.
    pub fn round_key(&self) -> Vec<usize> {
        let Notation { bits, block_words, key_words, .. } = self.notation;
        let graphs = self.start.iter().chain(self.each.iter().map(|round| &round.forward.0));
        let reads: Vec<Vec<bool>> = graphs.map(Graph::reads).collect();
        let is_read =
            |word: &usize| reads.iter().any(|read| read[(block_words + word) * bits..][..bits].contains(&true));
        (0..key_words).filter(is_read).collect()
    }

    /// From the block after an inner round, counted from 0, and its key words to the block before.
    pub fn undoing(&self, round: usize) -> Result<Program, usize> {
        Ok(self.each[round].inverse(false)?.program(self.notation.bits))
    }

    /// An inner round, counted from 0. The first has the start too.
    pub fn inner(&self, round: usize) -> Graph {
        let (mut graph, mut block, key) = self.on_block(self.notation.key_bits());
        for step in self.start.iter().filter(|_| round == 0).chain([&self.each[round].forward.0]) {
            block = graph.inline(step, &[&block, &key]);
        }
        graph.giving(block)
    }

    /// Whether a program from a block and the key to a block gives each of some random blocks back.
    pub fn changes_nothing(&self, program: &Program) -> bool {
        let columns = random_words(0, program.inputs * TRIALS, self.notation.bits);
        columns.starts_with(&Runner::new(program, program.inputs).run(TRIALS, &columns, &[]))
    }

    /// The first round that the file's own inverse does not undo.
    pub fn first_wrong_inverse(&self) -> Option<usize> {
        self.each.iter().position(|round| {
            let fails = |backward, is_last| {
                let (mut graph, block, key) = self.on_block(self.notation.key_bits());
                let after = graph.inline(either(&round.forward, is_last), &[&block, &key]);
                let before = graph.inline(either(backward, is_last), &[&after, &key]);
                !self.changes_nothing(&self.lowered(graph, before))
            };
            round.backward.as_ref().is_some_and(|backward| fails(backward, false) || fails(backward, true))
        })
    }
}
