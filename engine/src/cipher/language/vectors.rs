//! Test vectors: published ones, and those that were pinned against later slips.

use super::MAX_TESTS;
use super::constants::{Constants, parameters};
use super::file::{notated, rounds};
use super::sections::{Section, Sections};
use super::syntax::{Parsed, fault};
use crate::cipher::rounds::Rounds;

const FIELDS: [&str; 3] = ["key", "plaintext", "ciphertext"];

/// One that has passed.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Vector {
    /// Where it comes from.
    pub source: String,
    /// Whether this program made it, so that it shows only that the cipher has not changed since.
    pub is_pinned: bool,
}

/// Runs all of them, each with its own parameters. Gives those that are for these.
pub fn run<'a>(sections: &Sections<'a>, constants: &Constants<'a>, own: &Rounds) -> Parsed<'a, Vec<Vector>> {
    let mut vectors = Vec::new();
    for (index, section) in sections.each("").filter(|section| section.is_vector()).enumerate() {
        if index == MAX_TESTS {
            return fault(section.heading, format!("a file has at most {MAX_TESTS} vectors"));
        }
        let is_field = |line: &str| FIELDS.iter().any(|field| value_of(line, field).is_some());
        let variant =
            Constants::read(sections, &parameters(section.lines.iter().copied().filter(|line| !is_field(line)))?)?;
        if variant.parameters != constants.parameters {
            check(section, &rounds(sections, &variant)?)?;
            continue;
        }
        check(section, own)?;
        vectors.push(Vector { source: section.value.into(), is_pinned: section.kind == "pinned" });
    }
    Ok(vectors)
}

fn value_of<'a>(line: &'a str, field: &str) -> Option<&'a str> {
    line.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case(field)).map(|(_, value)| value.trim())
}

fn check<'a>(section: &Section<'a>, rounds: &Rounds) -> Parsed<'a, ()> {
    if section.value.is_empty() {
        return fault(section.heading, "say after the colon where the vector comes from");
    }
    let notation = rounds.notation;
    let [key, plaintext, stated] = FIELDS.map(|field| {
        let mut values = section.lines.iter().filter_map(|line| value_of(line, field));
        match (values.next(), values.next()) {
            (Some(value), None) => Ok(value),
            (None, _) if field == "key" && notation.key_words == 0 => Ok(""),
            (_, Some(second)) => fault(second, "each vector needs a heading of its own"),
            _ => fault(section.heading, "a vector has three lines: `key = ...`, `plaintext = ...`, `ciphertext = ...`"),
        }
    });
    let key = notated(key?, |text| notation.read_key(text))?;
    let plaintext = notated(plaintext?, |text| notation.read_block(text))?;
    let (stated, found) = (stated?, rounds.encryption(rounds.count()).evaluate(&[plaintext, key].concat()));
    if found != notated(stated, |text| notation.read_block(text))? {
        let remedy = if section.kind == "pinned" {
            "; if the change is meant, delete this vector and pin a new one"
        } else {
            ""
        };
        return fault(stated, format!("the test vector fails: the cipher gives {}{remedy}", notation.show(&found)));
    }
    Ok(())
}
