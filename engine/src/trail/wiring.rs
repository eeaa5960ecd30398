//! A step's affine part, bit by bit. Differences go through it forwards, and masks backwards.

use super::formula::Formula;
use super::gates::{self, Shared};
use super::{Kind, TrailError};
use crate::cipher::{Gate, Step};
use crate::program::Binary;
use batsat::Lit;

/// Its inputs are the block's bits and then each gate's result's. Its outputs are each gate's two operands' and
/// then the next block's. Each word has its lowest bit first.
pub struct Wiring {
    bits: usize,
    gates: Vec<Gate>,
    inputs: usize,
    /// For each output, the inputs whose XOR it is.
    sources: Vec<Vec<usize>>,
    /// And what is XORed onto that, under the zero key.
    constants: Vec<bool>,
    /// Whether the key reaches the gates' operands only as a constant XORed onto the block would.
    key_is_harmless: bool,
}

impl Wiring {
    pub fn new(step: Step) -> Self {
        let (bits, block_words) = (step.notation.bits, step.notation.block_words);
        let outputs = |inputs: &[u32]| -> Vec<bool> {
            step.opened
                .evaluate(inputs)
                .into_iter()
                .flat_map(|word| (0..bits).map(move |bit| word >> bit & 1 == 1))
                .collect()
        };
        let (constants, inputs) = (outputs(&vec![0; step.opened.inputs]), (block_words + step.gates.len()) * bits);
        let mut sources = vec![Vec::new(); constants.len()];
        for input in 0..inputs {
            let (word, mut words) = (input / bits, vec![0; step.opened.inputs]);
            words[if word < block_words { word } else { word + step.key_words }] = 1 << (input % bits);
            let changes = outputs(&words).into_iter().zip(&constants).map(|(output, &constant)| output != constant);
            sources
                .iter_mut()
                .zip(changes)
                .filter(|(_, changes)| *changes)
                .for_each(|(sources, _)| sources.push(input));
        }
        let key_is_harmless = step.key_is_harmless();
        Self { bits, gates: step.gates, inputs, sources, constants, key_is_harmless }
    }

    /// Whether both have the same trails.
    pub fn is_like(&self, other: &Self) -> bool {
        let operands = 2 * self.gates.len() * self.bits;
        (&self.gates, &self.sources, &self.constants[..operands])
            == (&other.gates, &other.sources, &other.constants[..operands])
    }

    /// Gives the state after the step, and adds to `weights`.
    pub fn pass(
        &self,
        formula: &mut Formula,
        kind: Kind,
        state: &[Lit],
        weights: &mut Vec<Lit>,
    ) -> Result<Vec<Lit>, TrailError> {
        let (inputs, mut outputs);
        if kind == Kind::Differential {
            inputs = [state.to_vec(), formula.variables(self.inputs - state.len())].concat();
            outputs =
                self.sources.iter().map(|sources| formula.xor(sources.iter().map(|&input| inputs[input]))).collect();
        } else {
            outputs = formula.variables(self.sources.len());
            let mut readers = vec![Vec::new(); self.inputs];
            for (sources, &output) in self.sources.iter().zip(&outputs) {
                sources.iter().for_each(|&input| readers[input].push(output));
            }
            inputs = readers.into_iter().map(|readers| formula.xor(readers)).collect();
            state.iter().zip(&inputs).for_each(|(&mask, &input)| formula.require_parity(&[mask, input], false, &[]));
        }
        let next = outputs.split_off(outputs.len() - state.len());
        let words = outputs.chunks(2 * self.bits).zip(inputs[state.len()..].chunks(self.bits));
        for (index, (gate, (operands, result))) in self.gates.iter().zip(words).enumerate() {
            let (left, right) = operands.split_at(self.bits);
            let shared = self.shared(index).filter(|_| matches!(gate, Gate::Binary(Binary::And | Binary::Or)));
            weights.extend(gates::weigh(formula, kind, gate, [left, right, result], shared)?);
        }
        Ok(next)
    }

    /// Where each bit of a gate's right operand is also just one bit of its left one.
    fn shared(&self, gate: usize) -> Option<Shared> {
        let (left, right) = (2 * gate * self.bits, (2 * gate + 1) * self.bits);
        let twin = |bit: usize| {
            let mut same = (0..self.bits).filter(|other| self.sources[left + other] == self.sources[right + bit]);
            same.next().filter(|&other| other != bit && same.next().is_none())
        };
        let next: Vec<usize> = (0..self.bits).map(twin).collect::<Option<_>>()?;
        let inverted = next
            .iter()
            .enumerate()
            .map(|(bit, next)| self.constants[right + bit] != self.constants[left + next])
            .collect();
        (self.key_is_harmless && (0..self.bits).all(|bit| next.contains(&bit))).then_some(Shared { next, inverted })
    }
}
