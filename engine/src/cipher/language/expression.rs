//! Reads expressions: operands, slices, look-ups and calls.

use super::MAX_NESTING;
use super::constants::Constant;
use super::operators::Term;
use super::scope::{Access, Scope};
use super::syntax::{Fault, Parsed, end, expected, fault, keyword, list, name, number, since, symbol, token};
use crate::cipher::graph::{Node, Word};
use std::ops::Range;
use winnow::combinator::alt;
use winnow::token::one_of;

const MAX_SBOX_BITS: u32 = 8;
/// That a slice of a number can reach.
const NUMBER_BITS: usize = 127;

pub fn operator<'a>(input: &mut &'a str) -> Option<&'a str> {
    token(input, alt(("<<<", ">>>", "<<", ">>", "||")))
        .or_else(|| token(input, one_of(['^', '&', '|', '+', '-', '*', '/', '%', '@'])))
}

impl<'a> Scope<'a, '_> {
    /// Papers and programming languages agree that products come first, and on no other ranking.
    pub fn expression(&mut self, input: &mut &'a str, depth: usize) -> Parsed<'a, Term> {
        let (mut term, mut next) = (self.product(input, depth)?, operator(input));
        while let Some(own) = next {
            let right = self.product(input, depth)?;
            next = operator(input);
            if let Some(next) = next.filter(|&next| next != own && !matches!((own, next), ("+", "-") | ("-", "+"))) {
                return fault(next, format!("add brackets to say whether `{own}` or `{next}` comes first"));
            }
            term = self.apply(own, term, right)?;
        }
        Ok(term)
    }

    fn product(&mut self, input: &mut &'a str, depth: usize) -> Parsed<'a, Term> {
        let mut term = self.operand(input, depth)?;
        while let Some(next) = token(input, one_of(['*', '/', '%'])) {
            let right = self.operand(input, depth)?;
            term = self.apply(next, term, right)?;
        }
        Ok(term)
    }

    /// An expression that depends on no word.
    pub fn number_within(
        &mut self,
        input: &mut &'a str,
        depth: usize,
        what: &str,
        range: [i128; 2],
    ) -> Parsed<'a, i128> {
        let start = *input;
        self.expression(input, depth)?.within(what, range, since(start, input))
    }

    fn operand(&mut self, input: &mut &'a str, depth: usize) -> Parsed<'a, Term> {
        if depth > MAX_NESTING {
            return fault(input.trim(), format!("brackets and calls nest at most {MAX_NESTING} deep"));
        }
        if let Some(sign) = token(input, one_of(['~', '-'])) {
            let (operand, inverts) = (self.operand(input, depth + 1)?, sign == "~");
            return self.apply(if inverts { "^" } else { sign }, Term::computed(-i128::from(inverts)), operand);
        }
        let mut term = if token(input, '(').is_some() {
            let term = self.expression(input, depth + 1)?;
            symbol(input, ")").map(|_| term)?
        } else if input.trim_start().starts_with(|first: char| first.is_ascii_digit()) {
            Term::written(number(input)?)
        } else {
            self.named(input, depth + 1)?
        };
        while token(input, '[').is_some() {
            term = match term {
                Term::Word(word) => Term::Word(word[self.slice(input, depth + 1, word.len())?].into()),
                Term::Number { value, .. } => {
                    let part = self.slice(input, depth + 1, NUMBER_BITS).or_else(|Fault { at, message }| {
                        fault(at, format!("{message}. This indexes a number; an S-box is a list such as [0xc, 0x5]"))
                    })?;
                    Term::written(value >> (NUMBER_BITS - part.end) & i128::MAX >> (NUMBER_BITS - part.len()))
                }
            };
        }
        Ok(term)
    }

    /// `7]` or `7..4]`, of a word of so many bits. Gives the wires, counted from the highest.
    pub fn slice(&mut self, input: &mut &'a str, depth: usize, bits: usize) -> Parsed<'a, Range<usize>> {
        let (start, what, range) = (*input, "a bit of this word", [0, bits as i128 - 1]);
        let high = self.number_within(input, depth, what, range)? as usize;
        let low = match token(input, alt(("..", ":"))) {
            Some(_) => self.number_within(input, depth, what, range)? as usize,
            None => high,
        };
        if low > high {
            let message = format!("a slice runs from its highest bit to its lowest, both included: [{low}..{high}]");
            return fault(since(start, input), message);
        }
        symbol(input, "]").map(|_| bits - 1 - high..bits - low)
    }

    fn named(&mut self, input: &mut &'a str, depth: usize) -> Parsed<'a, Term> {
        let name = name(input).or_else(|_| expected(input, "a name, a number or `(`"))?;
        match self.constants.named.get(name) {
            _ if name == "permute" => self.permute(input, depth),
            None => self.read(name),
            Some(&Constant::Number(value)) => Ok(Term::written(value)),
            Some(Constant::List(entries)) => {
                let indices = self.arguments(input, depth, ["[", "]"])?;
                self.look_up(name, entries, &indices)
            }
            Some(Constant::Function { parameters, body }) => {
                let arguments = self.arguments(input, depth, ["(", ")"])?;
                if arguments.len() != parameters.len() {
                    return fault(name, format!("`{name}` takes {}", parameters.join(", ")));
                }
                let outer = std::mem::take(&mut self.bindings);
                for (&parameter, argument) in parameters.iter().zip(arguments) {
                    self.constants.check_free(parameter)?;
                    let access = if argument.wires().is_empty() { Access::ReadOnly } else { Access::State };
                    self.bind(parameter, argument, access);
                }
                let result = self.run(name, body, depth)?;
                self.bindings = outer;
                Ok(result)
            }
        }
    }

    fn arguments(&mut self, input: &mut &'a str, depth: usize, marks: [&'static str; 2]) -> Parsed<'a, Vec<Term>> {
        symbol(input, marks[0])?;
        let terms = list(input, |input| self.expression(input, depth))?;
        symbol(input, marks[1]).map(|_| terms)
    }

    /// A function's statements. Several results are joined.
    fn run(&mut self, function: &'a str, body: &[&'a str], depth: usize) -> Parsed<'a, Term> {
        let (mut last, statements) = body.split_last().map_or((function, body), |(last, rest)| (*last, rest));
        statements.iter().try_for_each(|line| self.statement(line, depth))?;
        self.constants.spend(last.len(), last)?;
        let Some(at) = keyword(&mut last, "return") else {
            return fault(last, format!("`{function}` must end with `return` and its results"));
        };
        let mut results = list(&mut last, |input| self.expression(input, depth))?;
        end(last, "an operator or ")?;
        self.check_all_read()?;
        if results.len() == 1 { Ok(results.remove(0)) } else { Term::joined(&results, at).map(Term::Word) }
    }

    /// An entry by its number; or an S-box on each group of a word's bits, or on each column of several words.
    fn look_up(&mut self, name: &'a str, entries: &[i128], indices: &[Term]) -> Parsed<'a, Term> {
        let count = entries.len();
        if let &[Term::Number { value, .. }] = indices {
            let entry = usize::try_from(value).ok().and_then(|index| entries.get(index));
            let missing =
                || fault(name, format!("`{name}` has {count} entries, from 0 on, and this reads entry {value}"));
            return entry.map_or_else(missing, |&entry| Ok(Term::written(entry)));
        }
        if !count.is_power_of_two() || !(1..=MAX_SBOX_BITS).contains(&count.ilog2()) {
            return fault(name, format!("`{name}` has {count} entries, but an S-box has 2, 4, 8 and so on up to 256"));
        }
        if let Some(entry) = entries.iter().find(|&&entry| entry >= count as i128) {
            return fault(name, format!("`{name}` is an S-box of {count} entries, so {entry} is too large for one"));
        }
        let (word, bits) = (Term::joined(indices, name)?, count.ilog2() as usize);
        let columns = word.len() / bits;
        let fits = match indices {
            [_] => word.len().is_multiple_of(bits),
            rows => rows.len() == bits && rows.iter().all(|row| row.wires().len() == columns),
        };
        if !fits {
            let takes = format!("one word of {bits} bits or a multiple of that, or {bits} words of one width");
            return fault(name, format!("`{name}` has {count} entries, so it takes {takes}"));
        }
        let is_one_word = indices.len() == 1;
        let rows = if is_one_word { transposed(&word, bits) } else { word };
        let rows = self.push(Node::SBox(entries.iter().map(|&entry| entry as u32).collect(), rows), name)?;
        Ok(Term::Word(if is_one_word { transposed(&rows, columns) } else { rows }))
    }

    /// `(word, P)`: part `j` moves to place `P[j]`, both counted from the lowest.
    fn permute(&mut self, input: &mut &'a str, depth: usize) -> Parsed<'a, Term> {
        let at = symbol(input, "(")?;
        let word = Term::joined(&[self.expression(input, depth)?], at)?;
        symbol(input, ",")?;
        let name = name(input)?;
        symbol(input, ")")?;
        let (Some(Constant::List(places)), bits) = (self.constants.named.get(name), word.len()) else {
            return fault(name, "expected the name of a list under `constants:`");
        };
        if !bits.is_multiple_of(places.len()) {
            return fault(name, format!("`{name}` has {} entries, which must divide the {bits} bits", places.len()));
        }
        self.constants.spend(4 * bits, name)?;
        let mut parts = vec![None; places.len()];
        for (part, &place) in word.rchunks(bits / places.len()).zip(places) {
            match usize::try_from(place).ok().and_then(|place| parts.get_mut(place)) {
                Some(free @ None) => *free = Some(part),
                Some(_) => return fault(name, format!("`{name}` is no permutation: it has {place} twice")),
                None => {
                    return fault(name, format!("`{name}` has {place}, but places run from 0 to {}", places.len() - 1));
                }
            }
        }
        Ok(Term::Word(parts.into_iter().rev().flatten().flatten().copied().collect()))
    }
}

/// Of a matrix whose rows have so many wires.
fn transposed(word: &Word, columns: usize) -> Word {
    (0..columns).flat_map(|column| word[column..].iter().copied().step_by(columns)).collect()
}
