//! Masks over input words.

use super::ModtError;
use crate::cipher::Notation;
use crate::pairs::InputWords;
use crate::program::word_mask;
use serde::{Deserialize, Serialize};

/// A word for each input word.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mask(pub Vec<u32>);

impl Mask {
    pub const MAX_WEIGHT: u32 = 24;

    /// From bits that are counted word by word, each from its highest.
    pub fn of_bits(bits: impl IntoIterator<Item = usize>, inputs: &InputWords) -> Self {
        let mut words = vec![0; inputs.count()];
        bits.into_iter().for_each(|bit| words[bit / inputs.bits()] |= 1 << (inputs.bits() - 1 - bit % inputs.bits()));
        Self(words)
    }

    pub fn weight(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// Of its table.
    pub fn cells(&self) -> usize {
        1 << self.weight()
    }

    /// `0f04/3c18/1e0c/1e0c`
    pub fn show(&self, inputs: &InputWords) -> String {
        notation(inputs).show(&self.0)
    }

    /// `dL 0f04, V0 1e0c`, with no word that is empty.
    pub fn describe(&self, inputs: &InputWords) -> String {
        let words = inputs.names().zip(&self.0).filter(|(_, word)| **word != 0);
        words.map(|(name, word)| format!("{name} {}", notation(inputs).show(&[*word]))).collect::<Vec<_>>().join(", ")
    }

    pub fn check(&self, inputs: &InputWords) -> Result<(), ModtError> {
        let problem = if self.0.len() != inputs.count() || self.0.iter().any(|&word| word > word_mask(inputs.bits())) {
            format!("must be {} words of {} bits, for the inputs {inputs}", inputs.count(), inputs.bits())
        } else if !(1..=Self::MAX_WEIGHT).contains(&self.weight()) {
            format!("has {} bits set, and must have from 1 to {}", self.weight(), Self::MAX_WEIGHT)
        } else {
            return Ok(());
        };
        Err(ModtError::Mask { mask: self.show(inputs), problem })
    }
}

/// In which a mask is a block.
pub(super) fn notation(inputs: &InputWords) -> Notation {
    Notation { limbs: 1, ..inputs.notation() }
}
