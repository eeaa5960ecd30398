//! A cipher file: headings such as `rounds: 22`, in any order, some with lines under them.

use super::graph::{Graph, Node};
use super::notation::{Notation, NotationError};
use super::scope::{Constants, Definition, Scope};
use super::syntax::{Parsed, end, fault, name, number, symbol, token, word_value};
use super::{Cipher, MAX_ROUNDS, MAX_TESTS, MAX_WORDS};
use crate::program::{Program, word_mask};
use std::collections::BTreeMap;
use std::sync::Arc;

const HEADINGS: &str = "cipher, word bits, block, key, rounds, round, finish, schedule, constants, field, test, default difference, default inputs, inputs NAME";

struct Section<'a> {
    /// As written, and in lower case with single spaces.
    heading: &'a str,
    kind: String,
    /// What follows the colon.
    value: &'a str,
    lines: Vec<&'a str>,
}

impl<'a> Section<'a> {
    /// Of a heading that has no lines under it.
    fn value(&self) -> Parsed<'a, &'a str> {
        match self.lines.first() {
            Some(line) => fault(line, format!("`{}:` takes one line; is a heading missing here?", self.kind)),
            None => Ok(self.value),
        }
    }

    fn number(&self, most: usize) -> Parsed<'a, usize> {
        let input = &mut self.value()?;
        let number = number(input, &self.kind, 1, most as u32)?;
        end(input, "").map(|()| number as usize)
    }

    /// The lines, of which the first may follow the colon.
    fn body(&self) -> Vec<&'a str> {
        [self.value].into_iter().filter(|value| !value.is_empty()).chain(self.lines.iter().copied()).collect()
    }

    /// The names of a block's or key's words, which join those that are `taken`.
    fn words(&self, taken: &mut Vec<&'a str>) -> Parsed<'a, Vec<&'a str>> {
        let (input, start) = (&mut self.value()?, taken.len());
        while taken.len() == start || !input.is_empty() {
            let word = name(input)?;
            if taken.contains(&word) || word.ends_with('\'') {
                return fault(word, "a word needs a name of its own: not `i`, not another word's, and with no prime");
            }
            if taken.len() - start == MAX_WORDS {
                return fault(word, format!("a {} has at most {MAX_WORDS} words", self.kind));
            }
            taken.push(word);
            token(input, ',');
        }
        Ok(taken[start..].to_vec())
    }
}

/// The sections that have yet to be read.
struct Sections<'a> {
    source: &'a str,
    unread: Vec<Section<'a>>,
}

impl<'a> Sections<'a> {
    fn split(source: &'a str) -> Parsed<'a, Self> {
        if let Some(control) = source.matches(|c: char| c.is_control() && !"\t\r\n".contains(c)).next() {
            return fault(control, "a cipher file is plain text, with no control characters");
        }
        let mut unread: Vec<Section> = Vec::new();
        for line in source.trim_start_matches('\u{feff}').split(['\r', '\n']) {
            let line = line.split('#').next().unwrap_or(line).trim().trim_end_matches(';');
            match (line.split_once(':'), unread.last_mut()) {
                (Some((heading, value)), _) => {
                    let kind = heading.split_whitespace().collect::<Vec<_>>().join(" ").to_ascii_lowercase();
                    if !kind.starts_with("inputs ") && !HEADINGS.split(", ").any(|known| known == kind) {
                        return fault(heading, format!("unknown heading; there are {HEADINGS}"));
                    }
                    if kind != "test" && unread.iter().any(|section| section.kind == kind) {
                        return fault(heading, "this heading comes twice");
                    }
                    unread.push(Section { heading, kind, value: value.trim(), lines: Vec::new() });
                }
                _ if line.is_empty() => {}
                (None, Some(section)) => section.lines.push(line),
                (None, None) => return fault(line, "expected a heading such as `cipher: NAME`, or `#` for a comment"),
            }
        }
        Ok(Self { source, unread })
    }

    fn optional(&mut self, kind: &str) -> Option<Section<'a>> {
        self.unread.iter().position(|section| section.kind == kind).map(|index| self.unread.remove(index))
    }

    fn required(&mut self, kind: &str) -> Parsed<'a, Section<'a>> {
        self.optional(kind).map_or_else(|| fault(&self.source[..0], format!("the file has no `{kind}:` heading")), Ok)
    }
}

/// Reads a cipher, and runs its test vectors.
pub fn read<'a>(source: &'a str) -> Parsed<'a, Cipher> {
    let mut sections = Sections::split(source)?;
    let name = sections.required("cipher")?.value()?;
    if !(1..=40).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c)) {
        return fault(name, "a cipher's name is 1 to 40 letters, digits and marks from `/-_.`");
    }
    let bits = sections.required("word bits")?.number(32)?;
    let rounds = sections.required("rounds")?.number(MAX_ROUNDS)?;
    let mut taken = vec!["i"];
    let block = sections.required("block")?.words(&mut taken)?;
    let key = sections.required("key")?.words(&mut taken)?;
    let field = sections.optional("field").map(|section| field(section.value()?, bits)).transpose()?;
    let mut body = |kind| sections.optional(kind).map(|section| section.body()).unwrap_or_default();
    let (constants, finish) = (Constants { lists: lists(&body("constants"), &taken, bits)?, field }, body("finish"));
    let schedule =
        Scope::statements(&body("schedule"), [&key, &[]], &constants, bits, rounds - usize::from(finish.is_empty()))?;
    let on_block = |lines: &[&'a str], runs| Scope::statements(lines, [&block, &key], &constants, bits, runs);
    let round = on_block(&sections.required("round")?.body(), rounds)?;
    let finish = (!finish.is_empty()).then(|| on_block(&finish, rounds + 1)).transpose()?;

    let mut cipher = Cipher {
        source: source.into(),
        name: name.into(),
        rounds,
        block: block.iter().map(|&word| word.into()).collect(),
        notation: Notation { bits, block_words: block.len(), key_words: key.len() },
        round_key: (0..key.len()).filter(|word| reads(&round, block.len() + word)).collect(),
        inverse: round.inverse(),
        round,
        finish,
        schedule,
        citations: Vec::new(),
        default_difference: None,
        default_inputs: "raw".into(),
        presets: generic_presets(&block),
    };
    if let Some(section) = sections.optional("default difference") {
        cipher.default_difference = Some(notated(section.value()?, |text| cipher.notation.read_difference(text))?);
    }
    let encryption = cipher.encryption(rounds).or_else(|error| fault(name, error))?;
    while let Some(section) = sections.optional("test") {
        if cipher.citations.len() == MAX_TESTS {
            return fault(section.heading, format!("a file has at most {MAX_TESTS} tests"));
        }
        run_test(&section, &encryption, cipher.notation)?;
        cipher.citations.push(section.value.into());
    }
    let default_inputs = sections.optional("default inputs");
    for section in sections.unread {
        let preset = section.kind.trim_start_matches("inputs ");
        let (_, definitions) = Scope::input_words(&section.body(), &block, bits)?;
        let plain = preset.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if definitions.is_empty() || !plain || cipher.preset(preset).is_some() {
            return fault(section.heading, "a preset needs a new name of letters, digits, `-` and `_`, and some words");
        }
        cipher.presets.push((preset.into(), Definition::join(&definitions)));
    }
    if let Some(section) = default_inputs {
        cipher.default_inputs = section.value()?.into();
        if cipher.preset(section.value).is_none() {
            return fault(section.value, format!("no such preset; there are {}", cipher.preset_names()));
        }
    }
    Ok(cipher)
}

impl Definition {
    /// As one list, which reads back as the same definitions.
    pub fn join(definitions: &[Self]) -> String {
        definitions.iter().map(|definition| definition.text.as_str()).collect::<Vec<_>>().join(", ")
    }
}

/// A polynomial whose degree is the word's width. Gives it without its highest term.
fn field(mut text: &str, bits: usize) -> Parsed<'_, u32> {
    let Some(least) = 1u32.checked_shl(bits as u32).filter(|_| bits > 1) else {
        return fault(text, "a field needs words of 2 to 31 bits");
    };
    let polynomial = number(&mut text, "the field's polynomial, with its highest term,", least, word_mask(bits + 1))?;
    end(text, "").map(|()| polynomial - least)
}

/// Each is `name = [1, 2, 3]`, on one line or several.
fn lists<'a>(lines: &[&'a str], taken: &[&str], bits: usize) -> Parsed<'a, BTreeMap<&'a str, Arc<[u32]>>> {
    let (mut lists, mut lines) = (BTreeMap::new(), lines.iter().copied());
    while let Some(mut line) = lines.next() {
        let (name, mut entries) = (name(&mut line)?, Vec::new());
        symbol(&mut line, "=")?;
        symbol(&mut line, "[")?;
        while token(&mut line, ']').is_none() {
            if line.trim().is_empty() {
                line = lines.next().map_or_else(|| fault(name, "this list has no `]`"), Ok)?;
                continue;
            }
            entries.push(word_value(&mut line, bits)?);
            token(&mut line, ',');
        }
        end(line, "")?;
        if taken.contains(&name) || lists.insert(name, entries.into()).is_some() {
            return fault(name, format!("`{name}` is taken"));
        }
    }
    Ok(lists)
}

fn reads(graph: &Graph, variable: usize) -> bool {
    graph.outputs.contains(&variable)
        || graph.nodes.iter().any(|node| match *node {
            Node::Binary(_, left, right) => left == variable || right == variable,
            Node::SBox(_, word) | Node::RotateLeft(word, _) | Node::ShiftLeft(word, _) | Node::ShiftRight(word, _) => {
                word == variable
            }
            Node::Variable(_) | Node::Number(_) | Node::ByRound(_) => false,
        })
}

fn generic_presets(block: &[&str]) -> Vec<(String, String)> {
    let each = |write: fn(&&str) -> String| block.iter().map(write).collect::<Vec<_>>().join(", ");
    let raw = format!("{}, {}", block.join(", "), each(|word| format!("{word}'")));
    vec![("raw".into(), raw), ("xor".into(), each(|word| format!("{word} ^ {word}'")))]
}

fn notated<T>(text: &str, read: impl Fn(&str) -> Result<T, NotationError>) -> Parsed<'_, T> {
    read(text).or_else(|error| fault(text, error))
}

fn run_test<'a>(section: &Section<'a>, encryption: &Program, notation: Notation) -> Parsed<'a, ()> {
    if section.value.is_empty() {
        return fault(section.heading, "say after `test:` where the vector comes from");
    }
    let field = |wanted: &str| {
        let mut fields = section.lines.iter().filter_map(|line| line.split_once('='));
        match fields.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)) {
            Some((_, value)) if section.lines.len() == 3 => Ok(value.trim()),
            _ => fault(section.heading, "a test has three lines: `key = ...`, `plaintext = ...`, `ciphertext = ...`"),
        }
    };
    let stated = field("ciphertext")?;
    let key = notated(field("key")?, |text| notation.read_key(text))?;
    let plaintext = notated(field("plaintext")?, |text| notation.read_block(text))?;
    let ciphertext = notated(stated, |text| notation.read_block(text))?;
    let found = encryption.evaluate(&[plaintext, key].concat());
    if found != ciphertext {
        return fault(stated, format!("the test vector fails: the cipher gives {}", notation.show(&found)));
    }
    Ok(())
}
