//! Ciphers, read from text files. One description gives encryption, decryption and the states between.
//! The language is described in docs/ciphers.md.

mod file;
mod graph;
mod notation;
mod scope;
mod step;
mod syntax;
#[cfg(test)]
pub(crate) mod tests;

pub use notation::{Notation, NotationError, Truncated, quoted};
pub(crate) use scope::Definition;
pub use step::{Gate, Step};
pub(crate) use step::{pack, unpack};

use crate::program::{Builder, Program, Value};
use graph::Graph;
use scope::Scope;
use std::ops::Range;

/// Of a cipher file, and of a list of input words.
pub const MAX_SOURCE_BYTES: usize = 1 << 16;
const MAX_ROUNDS: usize = 512;
/// In a block, and in a key.
const MAX_WORDS: usize = 32;
const MAX_INPUT_WORDS: usize = 64;
const MAX_NESTING: usize = 32;
/// In the round, in the schedule, and in a list of input words.
const MAX_OPERATIONS: usize = 1024;
const MAX_TESTS: usize = 16;

/// The canonical name and the file of each built-in cipher. Stored settings refer to these by name.
const BUILT_IN: [(&str, &str); 4] = [
    ("speck32/64", include_str!("../../ciphers/speck32-64.cipher")),
    ("simon32/64", include_str!("../../ciphers/simon32-64.cipher")),
    ("aes-2-2-4", include_str!("../../ciphers/aes-2-2-4.cipher")),
    ("aes-2-2-8", include_str!("../../ciphers/aes-2-2-8.cipher")),
];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CipherError {
    #[error("there is no built-in cipher {}; there are {}", quoted(.0), Cipher::built_in_names().collect::<Vec<_>>().join(", "))]
    Unknown(String),
    #[error("{0} is longer than the limit of {MAX_SOURCE_BYTES} bytes")]
    TooLong(String),
    /// A message with the line that it is about, on several lines.
    #[error("{0}")]
    Text(String),
    #[error("rounds is {rounds}, but must be from 1 to {most} for {cipher}")]
    Rounds { cipher: String, rounds: usize, most: usize },
    #[error(
        "{cipher} cannot be decrypted: `{word}` does not follow from the round's results by undoing XOR, addition, \
         subtraction, rotation and S-boxes"
    )]
    Irreversible { cipher: String, word: String },
    #[error("{0} has a finish after its last round, so undoing that round does not give its pairs of one round fewer")]
    Finished(String),
}

/// A cipher whose test vectors have passed. Blocks and keys are lists of words, left to right as they are printed.
#[derive(Clone, Debug, PartialEq)]
pub struct Cipher {
    source: String,
    name: String,
    rounds: usize,
    /// The names of a block's words.
    block: Vec<String>,
    notation: Notation,
    /// From the block and the key words to the block.
    round: Graph,
    /// The same backwards, or the word of the block that is lost.
    inverse: Result<Graph, usize>,
    /// As the round, but once after the last, with the key words of the round that would follow.
    finish: Option<Graph>,
    /// From the key words of one round to those of the next.
    schedule: Graph,
    /// The key words that the round reads.
    round_key: Vec<usize>,
    citations: Vec<String>,
    default_difference: Option<Vec<u32>>,
    default_inputs: String,
    /// Names, and their lists of input words.
    presets: Vec<(String, String)>,
}

impl Cipher {
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// In any letter case and with any punctuation: `SPECK-32/64`, `speck_32_64`, `speck3264`, or just `speck32`.
    pub fn built_in(name: &str) -> Result<Self, CipherError> {
        let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        let without_key_size = |name: &'static str| name.split('/').next().unwrap_or(name);
        let wanted = plain(name);
        match BUILT_IN.iter().find(|&&(known, _)| wanted == plain(known) || wanted == without_key_size(known)) {
            Some((known, source)) => Self::parse(source, known),
            None => Err(CipherError::Unknown(name.into())),
        }
    }

    /// Reads a cipher file and runs its test vectors. `origin` names it in messages.
    pub fn parse(source: &str, origin: &str) -> Result<Self, CipherError> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(CipherError::TooLong(origin.into()));
        }
        file::read(source).map_err(|fault| fault.render(source, origin))
    }

    /// From a built-in name, or from a cipher file's text, which has several lines.
    pub fn from_reference(reference: &str) -> Result<Self, CipherError> {
        if reference.trim().contains(['\n', '\r']) {
            Self::parse(reference, "cipher")
        } else {
            Self::built_in(reference)
        }
    }

    /// What [`Self::from_reference`] needs to make this cipher again, anywhere.
    pub fn reference(&self) -> &str {
        if self.is_built_in() { &self.name } else { &self.source }
    }

    pub fn is_built_in(&self) -> bool {
        BUILT_IN.iter().any(|&(_, source)| source == self.source)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Such as `speck32`: how the names of its models start.
    pub fn stem(&self) -> String {
        let stem: String = self.name.chars().take_while(|&c| c != '/').filter(char::is_ascii_alphanumeric).collect();
        if stem.is_empty() { "cipher".into() } else { stem }
    }

    /// Of the full cipher.
    pub fn rounds(&self) -> usize {
        self.rounds
    }

    /// The sizes of words, blocks and keys, and how to read and write them.
    pub fn notation(&self) -> Notation {
        self.notation
    }

    /// Where each test vector comes from.
    pub fn citations(&self) -> &[String] {
        &self.citations
    }

    pub fn default_difference(&self) -> Option<&[u32]> {
        self.default_difference.as_deref()
    }

    /// The name of a preset.
    pub fn default_inputs(&self) -> &str {
        &self.default_inputs
    }

    /// The name of each preset, and its list of input words.
    pub fn presets(&self) -> &[(String, String)] {
        &self.presets
    }

    pub(crate) fn preset(&self, name: &str) -> Option<&str> {
        self.presets.iter().find(|(preset, _)| preset.eq_ignore_ascii_case(name)).map(|(_, words)| words.as_str())
    }

    /// For a message.
    pub fn preset_names(&self) -> String {
        self.presets.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
    }

    pub fn check_rounds(&self, rounds: usize) -> Result<(), CipherError> {
        if !(1..=self.rounds).contains(&rounds) {
            return Err(CipherError::Rounds { cipher: self.name.clone(), rounds, most: self.rounds });
        }
        Ok(())
    }

    /// From a block and the key to the block after `rounds`.
    pub fn encryption(&self, rounds: usize) -> Result<Program, CipherError> {
        let mut states = self.states(rounds)?;
        states.outputs.drain(..(rounds - 1) * self.block.len());
        Ok(states)
    }

    /// From a block and the key to the block after each of the first `rounds`. The last has the finish too.
    pub fn states(&self, rounds: usize) -> Result<Program, CipherError> {
        self.check_rounds(rounds)?;
        let mut builder = Builder::default();
        let (mut block, mut key) = (builder.inputs(self.block.len()), builder.inputs(self.notation.key_words));
        let mut states = Vec::new();
        for round in 0..rounds {
            key = self.key_words(&mut builder, key, round);
            block = self.round.emit(&mut builder, &[&block[..], &key].concat(), round);
            if let Some(finish) = self.finish.as_ref().filter(|_| round + 1 == rounds) {
                let key = self.key_words(&mut builder, key.clone(), rounds);
                block = finish.emit(&mut builder, &[block, key].concat(), rounds);
            }
            states.extend(&block);
        }
        Ok(builder.finish(&states))
    }

    /// From the key to the keys of these rounds, counted from 0. A round's key is the key words that it reads.
    pub fn round_keys(&self, rounds: Range<usize>) -> Result<Program, CipherError> {
        self.check_rounds(rounds.end)?;
        let mut builder = Builder::default();
        let (mut key, mut round_keys) = (builder.inputs(self.notation.key_words), Vec::new());
        for round in 0..rounds.end {
            key = self.key_words(&mut builder, key, round);
            if rounds.contains(&round) {
                round_keys.extend(self.round_key.iter().map(|&word| key[word]));
            }
        }
        Ok(builder.finish(&round_keys))
    }

    /// From the ciphertext of `rounds.end` rounds and the key, to the block after `rounds.start`.
    pub fn decryption(&self, rounds: Range<usize>) -> Result<Program, CipherError> {
        let mut builder = Builder::default();
        let (mut block, key) = (builder.inputs(self.block.len()), builder.inputs(self.notation.key_words));
        let round_keys = builder.inline(&self.round_keys(rounds.clone())?, &key);
        if let Some(finish) = &self.finish {
            let key = (0..=rounds.end).fold(key, |key, round| self.key_words(&mut builder, key, round));
            let inverse = finish.inverse().map_err(|word| self.irreversible(word))?;
            block = inverse.emit(&mut builder, &[block, key].concat(), rounds.end);
        }
        let block = builder.inline(&self.undoing(rounds)?, &[block, round_keys].concat());
        Ok(builder.finish(&block))
    }

    /// From the ciphertext of `rounds.end` rounds and the keys of just these, earliest first, to that of `rounds.start`.
    pub fn decryption_by_round_keys(&self, rounds: Range<usize>) -> Result<Program, CipherError> {
        if self.finish.is_some() { Err(CipherError::Finished(self.name.clone())) } else { self.undoing(rounds) }
    }

    fn undoing(&self, rounds: Range<usize>) -> Result<Program, CipherError> {
        self.check_rounds(rounds.end)?;
        let inverse = self.inverse.as_ref().map_err(|&word| self.irreversible(word))?;
        let mut builder = Builder::default();
        let mut block = builder.inputs(self.block.len());
        let keys: Vec<_> = rounds.clone().map(|_| key_inputs(&mut builder, self.notation, &self.round_key)).collect();
        for (round, key) in rounds.zip(keys).rev() {
            block = inverse.emit(&mut builder, &[block, key].concat(), round);
        }
        Ok(builder.finish(&block))
    }

    fn irreversible(&self, word: usize) -> CipherError {
        CipherError::Irreversible { cipher: self.name.clone(), word: self.block[word].clone() }
    }

    /// Of the key that one round reads.
    pub fn round_key_words(&self) -> usize {
        self.round_key.len()
    }

    /// Counted from 0.
    pub fn round(&self, round: usize) -> Step {
        Step::new(&self.round, round, self.notation, &self.round_key)
    }

    /// What follows the last of so many rounds, if anything does.
    pub fn finish(&self, rounds: usize) -> Option<Step> {
        let key: Vec<usize> = (0..self.notation.key_words).collect();
        self.finish.as_ref().map(|finish| Step::new(finish, rounds, self.notation, &key))
    }

    /// From the words of a pair to the values of a list of expressions over them.
    pub(crate) fn input_words(&self, list: &str) -> Result<(Program, Vec<Definition>), CipherError> {
        if list.len() > MAX_SOURCE_BYTES {
            return Err(CipherError::TooLong("the list of input words".into()));
        }
        let block: Vec<&str> = self.block.iter().map(String::as_str).collect();
        let (graph, definitions) =
            Scope::input_words(&[list], &block, self.notation.bits).map_err(|fault| fault.render(list, "inputs"))?;
        let mut builder = Builder::default();
        let pair = builder.inputs(2 * block.len());
        let words = graph.emit(&mut builder, &pair, 0);
        Ok((builder.finish(&words), definitions))
    }

    /// The key words in `round`, from those in the round before.
    fn key_words(&self, builder: &mut Builder, before: Vec<Value>, round: usize) -> Vec<Value> {
        if round == 0 { before } else { self.schedule.emit(builder, &before, round - 1) }
    }
}

/// Key words, of which these are new inputs and the others zero.
fn key_inputs(builder: &mut Builder, notation: Notation, words: &[usize]) -> Vec<Value> {
    let mut key = vec![builder.constant(0); notation.key_words];
    words.iter().for_each(|&word| key[word] = builder.input());
    key
}

/// The name, and what a reader of results must know about a cipher that is not ours or not checked.
impl std::fmt::Display for Cipher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let note = match (self.is_built_in(), self.citations.is_empty()) {
            (true, false) => "",
            (true, true) => " (no published test vector)",
            (false, false) => " (from a file)",
            (false, true) => " (from a file, with no test vector)",
        };
        write!(f, "{}{note}", self.name)
    }
}
