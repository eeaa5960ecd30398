//! From a cipher file's sections to a cipher.

use super::constants::{Constants, parameters, width};
use super::scope::{Moment, Scope};
use super::sections::{Section, Sections};
use super::syntax::{Parsed, fault, names};
use super::{MAX_ROUNDS, input_words, vectors};
use crate::cipher::graph::Graph;
use crate::cipher::rounds::{Round, Rounds};
use crate::cipher::{Cipher, CipherError, Notation, NotationError, UNKNOWN_ROUND};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Reads a cipher, and runs its test vectors. `origin` names the file in messages.
pub fn read(source: &str, origin: &str, runs_vectors: bool) -> Result<Cipher, CipherError> {
    cipher(source, runs_vectors).map_err(|fault| fault.render(&[(source, origin)]))
}

/// Of a file that has been read: all that decides what it computes.
pub fn essence(source: &str) -> String {
    let Ok(sections) = Sections::split(source) else { return source.into() };
    let design = sections.each("").filter(|section| !section.is_vector());
    let lines = design.flat_map(|section| [section.heading].into_iter().chain(section.body()));
    Vec::from_iter(lines.map(|line| Vec::from_iter(line.split_whitespace()).join(" "))).join("\n")
}

fn cipher(source: &str, runs_vectors: bool) -> Parsed<'_, Cipher> {
    let sections = Sections::split(source)?;
    let name = sections.required("cipher")?.value()?;
    if !(1..=40).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c)) {
        return fault(name, "a cipher's name is 1 to 40 letters, digits and marks from `/-_.`");
    }
    let constants = Constants::of_variant(&sections)?;
    let rounds = rounds(&sections, &constants)?;
    let usual = parameters(sections.body("parameters"))?;
    let users =
        sections.each("").filter(|it| !it.is_vector() && !["parameters", "variant", "cipher"].contains(&&*it.kind));
    let used = BTreeSet::from_iter(users.flat_map(Section::body).flat_map(names));
    if let Some((name, _)) = usual.iter().find(|(name, _)| !used.contains(name)) {
        return fault(name, format!("nothing reads `{name}`, so all its variants would be the same cipher"));
    }
    let named = |&(name, value): &(&str, i128)| (name.to_owned(), value);
    let mut cipher = Cipher {
        source: source.into(),
        name: name.into(),
        parameters: constants.parameters.iter().map(named).collect(),
        variant: constants.parameters.iter().filter(|own| !usual.contains(own)).map(named).collect(),
        block: constants.block.iter().map(|&(name, bits)| (name.into(), bits)).collect(),
        is_known: sections.body("round") != [UNKNOWN_ROUND],
        vectors: if runs_vectors { vectors::run(&sections, &constants, &rounds)? } else { Vec::new() },
        rounds: Arc::new(rounds),
        default_difference: None,
        default_inputs: "both".into(),
        presets: input_words::generic_presets(&constants),
    };
    if let Some(section) = sections.optional("default difference") {
        let difference = notated(section.value()?, |text| cipher.notation().read_difference(text));
        // A variant may have another size, and then has none.
        cipher.default_difference = if cipher.variant.is_empty() { Some(difference?) } else { difference.ok() };
    }
    for section in sections.each("inputs ") {
        let (preset, list) = (&section.kind["inputs ".len()..], input_words::read(&constants, &section.body())?);
        let plain = preset.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if list.names.is_empty() || !plain || cipher.preset(preset).is_some() {
            return fault(section.heading, "a preset needs a new name of letters, digits, `-` and `_`, and some words");
        }
        cipher.presets.push((preset.into(), list.text));
    }
    if let Some(section) = sections.optional("default inputs") {
        cipher.default_inputs = section.value()?.into();
        if cipher.preset(section.value).is_none() {
            return fault(section.value, format!("no such preset; there are {}", cipher.preset_names()));
        }
    }
    Ok(cipher)
}

pub fn rounds<'a>(sections: &Sections<'a>, constants: &Constants<'a>) -> Parsed<'a, Rounds> {
    let count = constants.count(sections.required("rounds")?, MAX_ROUNDS)?;
    let [start, schedule, finish, inverse] = ["start", "schedule", "finish", "inverse"].map(|kind| sections.body(kind));
    let mut forward = sections.required("round")?.body();
    forward.retain(|&line| line != UNKNOWN_ROUND || sections.body("round").len() > 1);
    let read = |lines: &[&'a str], round, is_last| {
        Scope::section(constants, lines, [&constants.block, &constants.key], Moment { round, is_last })
    };
    let once = |lines: &[&'a str], round| (!lines.is_empty()).then(|| Ok(read(lines, round, None)?.0)).transpose();
    let twice = |lines: &[&'a str], round| -> Parsed<'a, (Graph, Option<Graph>)> {
        let (inner, asks_last) = read(lines, round, Some(false))?;
        Ok((inner, asks_last.then(|| Ok(read(lines, round, Some(true))?.0)).transpose()?))
    };
    let round = |round: usize| {
        // The last round needs the next one's key only for a finish.
        let schedule = if round + 1 < count || !finish.is_empty() { &schedule[..] } else { &[] };
        let (words, moment) = ([&constants.key, &Vec::new()], Moment { round, is_last: None });
        Ok(Round {
            forward: twice(&forward, round)?,
            backward: (!inverse.is_empty()).then(|| twice(&inverse, round)).transpose()?,
            schedule: Scope::section(constants, schedule, words, moment)?.0,
            finish: once(&finish, round + 1)?,
        })
    };
    let notation = Notation::new(constants.bits, width(&constants.block), width(&constants.key));
    let rounds = Rounds { notation, start: once(&start, 0)?, each: (0..count).map(round).collect::<Parsed<_>>()? };
    match (rounds.first_wrong_inverse(), sections.optional("inverse")) {
        (Some(round), Some(section)) => {
            fault(section.heading, format!("this does not undo the round where i is {round}"))
        }
        _ => Ok(rounds),
    }
}

pub fn notated<T>(text: &str, read: impl Fn(&str) -> Result<T, NotationError>) -> Parsed<'_, T> {
    read(text).or_else(|error| fault(text, error))
}
