//! Files of pairs, in and out: lines of text, and numpy's arrays. They stream through in parts.

mod array_reader;
mod array_writer;
mod header;
mod lines;
mod npy;
mod pattern;
#[cfg(test)]
mod tests;
mod text_reader;
mod text_writer;

pub use array_reader::{ArrayReader, Store};
pub use array_writer::{ArrayWriter, Column};
pub use lines::LineError;
pub use text_reader::TextReader;
pub use text_writer::{TextStyle, TextWriter};

use std::io;

/// Some pairs of a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Part {
    /// Their words, one pair after another.
    pub rows: Vec<u32>,
    /// For each, whether it is labelled real.
    pub labels: Vec<Option<bool>>,
    /// On lines that were skipped. Whoever reads the file should be told.
    pub notes: Vec<String>,
}

impl Part {
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    pub fn append(&mut self, other: Self) {
        self.rows.extend(other.rows);
        self.labels.extend(other.labels);
        self.notes.extend(other.notes);
    }
}

/// What a reader makes of labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labels {
    Ignored,
    Read,
    /// Read, and a file is refused if it has none but has a column or array that might be meant for them.
    Trusted,
}

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("line {0}: {1}")]
    Line(u64, LineError),
    #[error("it holds no pairs; write one a line, such as {0}")]
    Empty(String),
    #[error("{0}")]
    Array(String),
    #[error("{0}")]
    Unlabelled(&'static str),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Whether a file that starts so is an npy or npz file.
pub fn holds_arrays(start: &[u8]) -> bool {
    start.starts_with(npy::MAGIC) || start.starts_with(b"PK\x03\x04")
}
