//! Ciphertext pairs, the setting that they come from, and seeded streams of them.

mod data;
pub mod files;
mod inputs;
mod real;
mod repeats;
mod setting;
mod stream;
#[cfg(test)]
mod tests;
mod threefry;

pub use data::{Data, DataError};
pub use inputs::InputWords;
pub use real::RealPairs;
pub use repeats::Repeats;
pub use setting::{RandomClass, Setting, SettingError, SettingRequest};
pub(crate) use stream::pair_program;
pub use stream::{Purpose, Stream};
pub use threefry::{fraction, random_words, scramble, uniform};

use serde::{Deserialize, Serialize};

/// Pairs by column: word `w` of pair `i` is at `words[w * len + i]`.
/// The words of a pair are the first block's, left to right, and then the second block's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pairs {
    pub len: usize,
    pub words: Vec<u32>,
}

impl Pairs {
    /// From pairs of `width` words that lie one after another.
    pub fn from_rows(rows: &[u32], width: usize) -> Self {
        let mut words = Vec::with_capacity(rows.len());
        (0..width).for_each(|word| words.extend(rows.chunks_exact(width).map(|row| row[word])));
        Self { len: rows.len() / width, words }
    }

    /// One pair after another.
    pub fn to_rows(&self) -> Vec<u32> {
        let (mut rows, width) = (vec![0; self.words.len()], self.columns().count());
        for (word, column) in self.columns().enumerate() {
            rows.chunks_exact_mut(width).zip(column).for_each(|(row, &value)| row[word] = value);
        }
        rows
    }

    /// One list after another.
    pub fn joined<'a>(lists: impl Iterator<Item = &'a Pairs> + Clone) -> Self {
        let width = lists.clone().next().map_or(0, |list| list.columns().count());
        let len = lists.clone().map(|list| list.len).sum();
        let mut words = Vec::with_capacity(len * width);
        for word in 0..width {
            lists.clone().for_each(|list| words.extend(&list.words[word * list.len..][..list.len]));
        }
        Self { len, words }
    }

    /// The words of one pair.
    pub fn row(&self, index: usize) -> Vec<u32> {
        self.columns().map(|column| column[index]).collect()
    }

    pub fn slice(&self, range: std::ops::Range<usize>) -> Pairs {
        let columns: Vec<&[u32]> = self.columns().map(|column| &column[range.clone()]).collect();
        Self { len: range.len(), words: columns.concat() }
    }

    pub fn columns(&self) -> impl Iterator<Item = &[u32]> {
        self.words.chunks_exact(self.len.max(1))
    }
}

/// Pairs with their labels: 1 for real, 0 for the other class. A sample that is a batch has its pairs in a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Samples {
    pub labels: Vec<u32>,
    pub pairs: Pairs,
}
