//! Input words: expressions over a pair, which are all that a network sees of it.

use super::{Pairs, SettingError};
use crate::cipher::{Cipher, InputList, Notation};
use crate::program::{Program, Runner};
use std::sync::Arc;

/// What a network sees of a pair. A wide word counts as its limbs, as in [`Notation`]. Cheap to clone.
#[derive(Clone, Debug)]
pub struct InputWords(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    names: Vec<String>,
    text: String,
    preset: Option<String>,
    notation: Notation,
    program: Program,
    runner: Runner,
}

impl InputWords {
    /// From the name of one of the cipher's presets, or a list such as `dL = x ^ x', y, y'`.
    pub fn new(cipher: &Cipher, text: &str) -> Result<Self, SettingError> {
        let text = text.trim();
        let list = cipher.preset(text).unwrap_or(text);
        let list = list.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(list);
        let InputList { graph, names, text } = cipher.input_list(list).map_err(|error| {
            if text.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
                SettingError::UnknownPreset { name: text.into(), known: cipher.preset_names() }
            } else {
                error.into()
            }
        })?;
        let is_same = |(_, words): &&(String, String)| cipher.input_list(words).is_ok_and(|own| own.graph == graph);
        let preset = cipher.presets().iter().find(is_same).map(|(name, _)| name.clone());
        let notation = Notation { block_words: names.len(), key_words: 0, ..cipher.notation() };
        let program = graph.program(notation.bits);
        let runner = Runner::new(&program, program.inputs);
        Ok(Self(Arc::new(Parts { names, text, preset, notation, program, runner })))
    }

    /// From the words of a pair to the input words.
    pub fn program(&self) -> &Program {
        &self.0.program
    }

    pub fn count(&self) -> usize {
        self.0.names.len()
    }

    /// The width of each word.
    pub fn bits(&self) -> usize {
        self.0.notation.bits
    }

    /// In which the words are one block.
    pub fn notation(&self) -> Notation {
        self.0.notation
    }

    /// What to call each word: its name, or else its expression.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.names.iter().map(String::as_str)
    }

    /// The whole list, which means the same whatever becomes of the presets.
    pub fn expressions(&self) -> String {
        self.0.text.clone()
    }

    /// The input words by column, as in [`Pairs`].
    pub fn of(&self, pairs: &Pairs) -> Vec<u32> {
        self.0.runner.run(pairs.len, &pairs.words, &[])
    }
}

impl PartialEq for InputWords {
    fn eq(&self, other: &Self) -> bool {
        (&self.0.program, self.0.notation) == (&other.0.program, other.0.notation)
    }
}

/// The preset that these words are, or else their list.
impl std::fmt::Display for InputWords {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.0.preset {
            Some(preset) => f.write_str(preset),
            None => write!(f, "[{}]", self.expressions()),
        }
    }
}
