//! Lists of expressions over a pair of blocks.

use super::MAX_INPUT_BITS;
use super::constants::{Constant, Constants, width};
use super::operators::Term;
use super::scope::{Access, Scope};
use super::sections::Sections;
use super::syntax::{Parsed, end, fault, list, name, names, since, token};
use crate::cipher::graph::Graph;
use crate::cipher::{CipherError, Notation};

pub struct InputList {
    /// From a pair to the words.
    pub graph: Graph,
    /// For each limb: its word's name, or else its expression.
    pub names: Vec<String>,
    /// It reads back as the same list.
    pub text: String,
}

/// For a cipher whose file has been read before.
pub fn input_list(source: &str, text: &str) -> Result<InputList, CipherError> {
    let read = || read(&Constants::of_variant(&Sections::split(source)?)?, &[text]);
    read().map_err(|fault| fault.render(&[(text, "inputs"), (source, "cipher")]))
}

/// Each is `expression` or `name = expression`.
pub fn read<'a>(constants: &Constants<'a>, lines: &[&'a str]) -> Parsed<'a, InputList> {
    let bits = width(&constants.block);
    let (mut scope, pair) = Scope::new(constants, 2 * bits);
    if bits == 2 * constants.bits {
        // As Benamira et al. name the words, in their paper and in their code.
        for names in [["Cl", "Cr", "Cl'", "Cr'"], ["ctdata0l", "ctdata0r", "ctdata1l", "ctdata1r"]] {
            scope.bind_words(&names.map(|name| (name, constants.bits)).into(), "", &pair, Access::ReadOnly);
        }
    }
    scope.bind_words(&constants.block, "", &pair, Access::ReadOnly);
    scope.bind_words(&constants.block, "'", &pair[bits..], Access::ReadOnly);
    let (mut names, mut texts) = (Vec::new(), Vec::new());
    for mut line in lines.iter().copied() {
        texts.extend(list(&mut line, |input| definition(&mut scope, input, &mut names))?);
        end(line, "an operator, a comma or ")?;
    }
    Ok(InputList { graph: scope.graph, names, text: texts.join(", ") })
}

/// Adds it to the outputs and the names, and gives its text.
fn definition<'a>(scope: &mut Scope<'a, '_>, input: &mut &'a str, names: &mut Vec<String>) -> Parsed<'a, String> {
    let (start, unit) = (*input, scope.constants.bits);
    let label = name(input).ok().filter(|_| token(input, '=').is_some());
    if label.is_none() {
        *input = start;
    }
    let (term, written) = (scope.expression(input, 0)?, since(start, input));
    let bits = term.wires().len().max(unit).next_multiple_of(unit);
    let word = term.fitted(bits, written)?;
    scope.graph.outputs.extend(&word);
    if scope.graph.outputs.len() > MAX_INPUT_BITS {
        return fault(written, format!("a network takes at most {MAX_INPUT_BITS} bits"));
    }
    if let Some(label) = label {
        if scope.bindings.contains_key(label) {
            return fault(label, format!("`{label}` is taken"));
        }
        scope.constants.check_free(label)?;
        scope.bind(label, Term::Word(word), Access::ReadOnly);
    }
    let (text, limb) = (spelt_out(written, scope.constants), Notation::new(unit, 0, 0).bits);
    let name = label.unwrap_or(&text);
    names.extend((0..bits).step_by(limb).rev().map(|low| match format!("[{}..{low}]", low + limb - 1) {
        _ if bits == limb => name.into(),
        part if name.contains(' ') => format!("({name}){part}"),
        part => format!("{name}{part}"),
    }));
    Ok(text)
}

/// With numbers for parameters, so that it means the same for a variant or another cipher.
fn spelt_out(written: &str, constants: &Constants) -> String {
    let text = written.split_whitespace().collect::<Vec<_>>().join(" ");
    let pieces = text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').map(|piece| {
        let name = names(piece).next().unwrap_or_default();
        match constants.named.get(name) {
            Some(Constant::Number(value @ 0..)) => format!("{value}{}", &piece[name.len()..]),
            _ => piece.into(),
        }
    });
    pieces.collect()
}

/// The presets that every cipher has.
pub fn generic_presets(constants: &Constants) -> Vec<(String, String)> {
    let are_whole = constants.block.iter().all(|(_, bits)| bits.is_multiple_of(constants.bits));
    let each = |write: fn(&str) -> String| {
        let words: Vec<String> = constants.block.iter().map(|(name, _)| write(name)).collect();
        if are_whole { words.join(", ") } else { format!("({})", words.join(") || (")) }
    };
    let raw = format!("{}, {}", each(|word| word.into()), each(|word| format!("{word}'")));
    let xor = each(|word| format!("{word} ^ {word}'"));
    [("both", format!("{xor}, {raw}")), ("raw", raw), ("xor", xor)].map(|(name, list)| (name.into(), list)).into()
}
