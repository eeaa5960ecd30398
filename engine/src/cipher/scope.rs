//! Reads statements and expressions into a graph.

use super::graph::{Graph, Node, Word};
use super::syntax::{Parsed, end, expected, fault, list, name, number, symbol, token, word_value};
use super::{MAX_INPUT_WORDS, MAX_NESTING, MAX_OPERATIONS};
use crate::program::{Binary, word_mask};
use std::collections::BTreeMap;
use std::sync::Arc;
use winnow::combinator::alt;
use winnow::token::one_of;

const MAX_SBOX_BITS: usize = 8;

/// What a file's sections share.
#[derive(Clone, Default)]
pub struct Constants<'a> {
    /// Each has an entry for each round, or for each value of a word.
    pub lists: BTreeMap<&'a str, Arc<[u32]>>,
    /// The polynomial of `@`, without its highest term.
    pub field: Option<u32>,
}

/// An input word: what to call it, and its whole definition as it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    ReadOnly,
    State,
    Temporary,
}

struct Binding<'a> {
    word: Word,
    access: Access,
    /// Where it was last set, if nothing has read it since.
    unread: Option<&'a str>,
}

/// A graph under construction, and the names of its words.
pub struct Scope<'a> {
    graph: Graph,
    bindings: BTreeMap<String, Binding<'a>>,
    constants: Constants<'a>,
    /// How many times the statements run, where they can use the round number.
    runs: Option<usize>,
    /// So far. A large S-box counts for several.
    operations: usize,
}

impl<'a> Scope<'a> {
    /// The graph of statements that run `runs` times, change `state` and may read `given`. Those are its variables.
    pub fn statements(
        lines: &[&'a str],
        [state, given]: [&[&str]; 2],
        constants: &Constants<'a>,
        bits: usize,
        runs: usize,
    ) -> Parsed<'a, Graph> {
        let graph = Graph::new(bits, state.len() + given.len());
        let mut scope =
            Self { graph, bindings: BTreeMap::new(), constants: constants.clone(), runs: Some(runs), operations: 0 };
        for (word, name) in state.iter().chain(given).enumerate() {
            scope.bind(name, word, if word < state.len() { Access::State } else { Access::ReadOnly });
        }
        let round = scope.graph.push(Node::ByRound((0..runs as u32).map(|round| round & word_mask(bits)).collect()));
        scope.bind("i", round, Access::ReadOnly);
        lines.iter().try_for_each(|line| scope.statement(line))?;
        if let Some(name) = scope.bindings.values().find_map(|binding| binding.unread) {
            return fault(name, format!("`{name}` is set and never read; the words here are {}", state.join(", ")));
        }
        scope.graph.outputs = state.iter().map(|&name| scope.bindings[name].word).collect();
        Ok(scope.graph)
    }

    /// The graph of lists of `expression` or `name = expression`, over a pair of blocks whose words have these names.
    pub fn input_words(lines: &[&'a str], block: &[&str], bits: usize) -> Parsed<'a, (Graph, Vec<Definition>)> {
        let graph = Graph::new(bits, 2 * block.len());
        let mut scope =
            Self { graph, bindings: BTreeMap::new(), constants: Constants::default(), runs: None, operations: 0 };
        if block.len() == 2 {
            // As Benamira et al. name the words, in their paper and in their code.
            for names in [["Cl", "Cr", "Cl'", "Cr'"], ["ctdata0l", "ctdata0r", "ctdata1l", "ctdata1r"]] {
                names.iter().enumerate().for_each(|(word, name)| scope.bind(name, word, Access::ReadOnly));
            }
        }
        for (word, name) in block.iter().enumerate() {
            scope.bind(name, word, Access::ReadOnly);
            scope.bind(&format!("{name}'"), block.len() + word, Access::ReadOnly);
        }
        let mut definitions = Vec::new();
        for mut line in lines.iter().copied() {
            definitions.extend(list(&mut line, |input| scope.input_word(input))?);
            end(line, "an operator, a comma or ")?;
        }
        Ok((scope.graph, definitions))
    }

    fn bind(&mut self, name: &str, word: Word, access: Access) {
        self.bindings.insert(name.into(), Binding { word, access, unread: None });
    }

    fn input_word(&mut self, input: &mut &'a str) -> Parsed<'a, Definition> {
        let start = *input;
        let label = name(input).ok().filter(|_| token(input, '=').is_some());
        if label.is_none() {
            *input = start;
        }
        let word = self.expression(input, 0)?;
        let written = start[..start.len() - input.len()].trim();
        if self.graph.outputs.len() == MAX_INPUT_WORDS {
            return fault(written, format!("a network takes at most {MAX_INPUT_WORDS} input words"));
        }
        self.graph.outputs.push(word);
        match label {
            Some(label) if self.bindings.contains_key(label) => return fault(label, format!("`{label}` is taken")),
            Some(label) => self.bind(label, word, Access::ReadOnly),
            None => {}
        }
        let text = written.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Definition { name: label.map_or_else(|| text.clone(), String::from), text })
    }

    /// `a = e`, `a ^= e` and the like, or `a, b = e, f`, which reads all before it sets any.
    fn statement(&mut self, line: &'a str) -> Parsed<'a, ()> {
        let input = &mut { line };
        let targets = list(input, name)?;
        let operator = if targets.len() == 1 { operator(input) } else { None };
        symbol(input, "=")?;
        let words = match operator {
            Some(operator) => {
                let old = self.read(targets[0])?;
                vec![self.apply(operator, old, input, |scope, input| scope.expression(input, 0))?]
            }
            None => list(input, |input| self.expression(input, 0))?,
        };
        end(input, "an operator or ")?;
        if words.len() != targets.len() {
            return fault(line, format!("{} names on the left, but {} on the right", targets.len(), words.len()));
        }
        for (index, (&target, word)) in targets.iter().zip(words).enumerate() {
            let access = self.bindings.get(target).map_or(Access::Temporary, |binding| binding.access);
            if access == Access::ReadOnly || self.constants.lists.contains_key(target) {
                return fault(target, format!("`{target}` cannot change here"));
            }
            if targets[..index].contains(&target) {
                return fault(target, format!("`{target}` is set twice at once"));
            }
            let unread = (access == Access::Temporary).then_some(target);
            self.bindings.insert(target.into(), Binding { word, access, unread });
        }
        Ok(())
    }

    /// Papers and programming languages rank operators differently, so no ranking is assumed.
    fn expression(&mut self, input: &mut &'a str, depth: usize) -> Parsed<'a, Word> {
        let mut word = self.operand(input, depth)?;
        let mut last = None;
        while let Some(next) = operator(input) {
            if let Some(last) = last.filter(|&last| last != next && !matches!((last, next), ("+", "-") | ("-", "+"))) {
                return fault(next, format!("add brackets to say whether `{last}` or `{next}` comes first"));
            }
            word = self.apply(next, word, input, |scope, input| scope.operand(input, depth))?;
            last = Some(next);
        }
        Ok(word)
    }

    /// Reads the operator's right side: a number of bits, or else whatever `right` reads.
    fn apply(
        &mut self,
        operator: &'a str,
        left: Word,
        input: &mut &'a str,
        right: impl FnOnce(&mut Self, &mut &'a str) -> Parsed<'a, Word>,
    ) -> Parsed<'a, Word> {
        let bits = self.graph.bits as u32;
        let by = |input: &mut &'a str| number(input, "a shift or rotation", 0, bits - 1);
        let node = match operator {
            "<<<" => Node::RotateLeft(left, by(input)?),
            ">>>" => Node::RotateLeft(left, (bits - by(input)?) % bits),
            "<<" => Node::ShiftLeft(left, by(input)?),
            ">>" => Node::ShiftRight(left, by(input)?),
            "@" => return self.field_product(operator, left, word_value(input, bits as usize)?),
            "^" => Node::Binary(Binary::Xor, left, right(self, input)?),
            "&" => Node::Binary(Binary::And, left, right(self, input)?),
            "|" => Node::Binary(Binary::Or, left, right(self, input)?),
            "+" => Node::Binary(Binary::Add, left, right(self, input)?),
            "-" => Node::Binary(Binary::Subtract, left, right(self, input)?),
            _ => Node::Binary(Binary::Multiply, left, right(self, input)?),
        };
        self.push(node, operator)
    }

    /// As shifts and XORs, so that every analysis sees that it is linear.
    fn field_product(&mut self, at: &'a str, mut power: Word, factor: u32) -> Parsed<'a, Word> {
        let Some(polynomial) = self.constants.field else {
            return fault(
                at,
                "`@` multiplies in the field that a `field:` heading gives, within a round or a schedule",
            );
        };
        let (bits, mut product) = (self.graph.bits as u32, None);
        for bit in 0..u32::BITS - factor.leading_zeros() {
            if bit > 0 {
                let overflow = self.push(Node::ShiftRight(power, bits - 1), at)?;
                power = self.push(Node::ShiftLeft(power, 1), at)?;
                for term in (0..bits).filter(|term| polynomial >> term & 1 == 1) {
                    let term = self.push(Node::ShiftLeft(overflow, term), at)?;
                    power = self.push(Node::Binary(Binary::Xor, power, term), at)?;
                }
            }
            if factor >> bit & 1 == 1 {
                product = Some(product.map_or(Ok(power), |sum| self.push(Node::Binary(Binary::Xor, sum, power), at))?);
            }
        }
        product.map_or_else(|| self.push(Node::Number(0), at), Ok)
    }

    fn operand(&mut self, input: &mut &'a str, depth: usize) -> Parsed<'a, Word> {
        let start = input.trim();
        if depth > MAX_NESTING {
            return fault(start, format!("expressions nest at most {MAX_NESTING} deep"));
        }
        if token(input, '(').is_some() {
            let word = self.expression(input, depth + 1)?;
            return symbol(input, ")").map(|_| word);
        }
        if let Some(not) = token(input, '~') {
            let word = self.operand(input, depth + 1)?;
            let ones = self.push(Node::Number(word_mask(self.graph.bits)), not)?;
            return self.push(Node::Binary(Binary::Xor, word, ones), not);
        }
        if start.starts_with(|first: char| first.is_ascii_digit()) {
            return self.push(Node::Number(word_value(input, self.graph.bits)?), start);
        }
        let name = name(input).or_else(|_| expected(input, "a name, a number or `(`"))?;
        let (Some(entries), Some(runs)) = (self.constants.lists.get(name).cloned(), self.runs) else {
            return self.read(name);
        };
        symbol(input, "[")?;
        let (index, bits) = (self.expression(input, depth + 1)?, self.graph.bits);
        symbol(input, "]")?;
        let (node, count) = (Node::ByRound(entries.clone()), entries.len());
        match index == self.bindings["i"].word {
            true if count >= runs => self.push(node, name),
            true => fault(name, format!("`{name}` has {count} entries, but this runs {runs} times")),
            false if bits > MAX_SBOX_BITS => fault(
                name,
                format!("a list is read as `{name}[i]`; an S-box needs words of up to {MAX_SBOX_BITS} bits"),
            ),
            false if count == 1 << bits => self.push(Node::SBox(entries, index), name),
            false => {
                fault(name, format!("`{name}` has {count} entries, but an S-box on {bits} bits has {}", 1 << bits))
            }
        }
    }

    fn read(&mut self, name: &'a str) -> Parsed<'a, Word> {
        if let Some(binding) = self.bindings.get_mut(name) {
            binding.unread = None;
            return Ok(binding.word);
        }
        let known: Vec<&str> = self.bindings.keys().map(String::as_str).take(24).collect();
        fault(name, format!("`{name}` is not known here; there are {}", known.join(", ")))
    }

    fn push(&mut self, node: Node, at: &'a str) -> Parsed<'a, Word> {
        self.operations += if let Node::SBox(entries, _) = &node { entries.len().div_ceil(8) } else { 1 };
        if self.operations > MAX_OPERATIONS {
            return fault(at, format!("a section has at most {MAX_OPERATIONS} operations"));
        }
        Ok(self.graph.push(node))
    }
}

fn operator<'a>(input: &mut &'a str) -> Option<&'a str> {
    token(input, alt(("<<<", ">>>", "<<", ">>"))).or_else(|| token(input, one_of(['^', '&', '|', '+', '-', '*', '@'])))
}
