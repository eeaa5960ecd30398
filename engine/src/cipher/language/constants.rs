//! What a file's sections share: parameters, numbers, lists, functions, and the names and widths of its words.

use super::scope::Scope;
use super::sections::{Section, Sections};
use super::syntax::{Fault, Parsed, end, fault, list, name, number, symbol, token};
use super::{MAX_BLOCK_BITS, MAX_KEY_BITS, MAX_WORK};
use std::cell::Cell;
use std::collections::BTreeMap;

/// Names that the language has taken.
const RESERVED: [&str; 6] = ["i", "last", "if", "not", "return", "permute"];

pub enum Constant<'a> {
    Number(i128),
    List(Vec<i128>),
    Function { parameters: Vec<&'a str>, body: Vec<&'a str> },
}

/// Names with their widths, left to right.
pub type Words<'a> = Vec<(&'a str, usize)>;
/// Names with their values.
pub type Parameters<'a> = Vec<(&'a str, i128)>;

#[derive(Default)]
pub struct Constants<'a> {
    pub named: BTreeMap<&'a str, Constant<'a>>,
    pub parameters: Parameters<'a>,
    /// Of a word whose width is not given.
    pub bits: usize,
    pub block: Words<'a>,
    pub key: Words<'a>,
    /// The polynomial of `@`, with its highest term.
    pub field: Option<i128>,
    work: Cell<usize>,
}

pub fn width(words: &Words) -> usize {
    words.iter().map(|(_, bits)| bits).sum()
}

/// Of up to degree 8, over GF(2).
fn has_small_factor(polynomial: i128) -> bool {
    (2..polynomial.min(1 << 9)).any(|factor| {
        let shifts = (0..=polynomial.ilog2() - factor.ilog2()).rev();
        shifts.fold(polynomial, |rest, by| rest.min(rest ^ factor << by)) == 0
    })
}

/// Lists of `name = number`. A later value takes the place of an earlier one.
pub fn parameters<'a>(lines: impl IntoIterator<Item = &'a str>) -> Parsed<'a, Parameters<'a>> {
    let mut all = Vec::new();
    for mut line in lines {
        all.extend(list(&mut line, |input| {
            let name = name(input)?;
            symbol(input, "=")?;
            Ok((name, number(input)?))
        })?);
        end(line, "a comma or ")?;
    }
    Ok(all)
}

impl<'a> Constants<'a> {
    /// With the parameters that the file's `variant:` headings give.
    pub fn of_variant(sections: &Sections<'a>) -> Parsed<'a, Self> {
        Self::read(sections, &parameters(sections.each("variant").flat_map(Section::body))?)
    }

    pub fn read(sections: &Sections<'a>, changes: &Parameters<'a>) -> Parsed<'a, Self> {
        let mut constants = Self { parameters: parameters(sections.body("parameters"))?, ..Self::default() };
        for &(name, value) in changes {
            let Some(parameter) = constants.parameters.iter_mut().find(|(own, _)| *own == name) else {
                let names: Vec<&str> = constants.parameters.iter().map(|&(name, _)| name).collect();
                let names = if names.is_empty() { "none".into() } else { names.join(", ") };
                return fault(name, format!("there is no parameter `{name}`; this cipher has {names}"));
            };
            parameter.1 = value;
        }
        for (name, value) in constants.parameters.clone() {
            constants.define(name, Constant::Number(value))?;
        }
        constants.bits = constants.count(sections.required("word bits")?, 64)?;
        for section in sections.each("function ") {
            constants.function(section)?;
        }
        constants.numbers_and_lists(&sections.body("constants"))?;
        if let Some(section) = sections.optional("field") {
            let what = "the field's polynomial, with its highest term,";
            let polynomial = constants.number(section.value()?, what, [4, (1 << 65) - 1])?;
            if has_small_factor(polynomial) {
                return fault(
                    section.value,
                    "this polynomial has a factor; has it its highest term, as AES's 0x11b has?",
                );
            }
            constants.field = Some(polynomial);
        }
        constants.block = constants.words(sections.required("block")?, MAX_BLOCK_BITS)?;
        if let Some(section) = sections.optional("key") {
            constants.key = constants.words(section, MAX_KEY_BITS)?;
        }
        Ok(constants)
    }

    /// Counts some work, so that no file takes long to read or grows without bounds.
    pub fn spend(&self, work: usize, at: &'a str) -> Parsed<'a, ()> {
        self.work.set(self.work.get() + work);
        if self.work.get() > MAX_WORK {
            return fault(
                at,
                format!("the cipher is too large: all its rounds may take {MAX_WORK} operations on bits"),
            );
        }
        Ok(())
    }

    /// A heading's value, from 1 on.
    pub fn count(&self, section: &Section<'a>, most: usize) -> Parsed<'a, usize> {
        Ok(self.number(section.value()?, &section.kind, [1, most as i128])? as usize)
    }

    fn number(&self, mut text: &'a str, what: &str, range: [i128; 2]) -> Parsed<'a, i128> {
        let value = Scope::new(self, 0).0.number_within(&mut text, 0, what, range)?;
        end(text, "an operator or ").map(|()| value)
    }

    /// Refuses a name that something else has.
    pub fn check_free(&self, name: &'a str) -> Parsed<'a, ()> {
        if RESERVED.contains(&name) || self.named.contains_key(name) {
            return fault(name, format!("`{name}` is taken; this needs a name of its own"));
        }
        Ok(())
    }

    fn define(&mut self, name: &'a str, constant: Constant<'a>) -> Parsed<'a, ()> {
        self.check_free(name)?;
        self.named.insert(name, constant);
        Ok(())
    }

    fn function(&mut self, section: &Section<'a>) -> Parsed<'a, ()> {
        let input = &mut &section.heading["function".len()..];
        let own = name(input)?;
        symbol(input, "(")?;
        let parameters = list(input, name)?;
        symbol(input, ")")?;
        end(input, "")?;
        self.define(own, Constant::Function { parameters, body: section.body() })
    }

    /// Each is `name = number`, or `name = [1, 2, 3]` on one line or several.
    fn numbers_and_lists(&mut self, lines: &[&'a str]) -> Parsed<'a, ()> {
        let mut lines = lines.iter().copied();
        while let Some(mut line) = lines.next() {
            let (name, mut entries) = (name(&mut line)?, Vec::new());
            symbol(&mut line, "=")?;
            if token(&mut line, '[').is_none() {
                let value =
                    self.number(line, "a constant", [i128::MIN, i128::MAX]).or_else(|Fault { at, message }| {
                        fault(at, format!("{message}. A list is written as [0xc, 0x5, 6]"))
                    })?;
                self.define(name, Constant::Number(value))?;
                continue;
            }
            while token(&mut line, ']').is_none() {
                if line.trim().is_empty() {
                    line = lines.next().map_or_else(|| fault(name, "this list has no `]`"), Ok)?;
                    continue;
                }
                entries.push(number(&mut line)?);
                token(&mut line, ',');
            }
            end(line, "")?;
            self.define(name, Constant::List(entries))?;
        }
        Ok(())
    }

    /// Each is a name, perhaps with its width in brackets.
    fn words(&self, section: &Section<'a>, most: usize) -> Parsed<'a, Words<'a>> {
        let (input, kind, mut words) = (&mut section.value()?, &section.kind, Words::new());
        while words.is_empty() || !input.is_empty() {
            let (word, mut bits) = (name(input)?, self.bits);
            self.check_free(word)?;
            if words.iter().chain(&self.block).any(|&(other, _)| other == word) || word.ends_with('\'') {
                return fault(word, "a word needs a name of its own, with no prime");
            }
            if token(input, '(').is_some() {
                bits = Scope::new(self, 0).0.number_within(input, 0, "a width", [1, most as i128])? as usize;
                symbol(input, ")")?;
            }
            words.push((word, bits));
            if width(&words) > most {
                return fault(word, format!("a {kind} has at most {most} bits"));
            }
            token(input, ',');
        }
        let (bits, unit) = (width(&words), self.bits);
        if !bits.is_multiple_of(unit) {
            return fault(
                section.value,
                format!("this has {bits} bits, and `word bits:` must divide that; it is {unit}"),
            );
        }
        Ok(words)
    }
}
