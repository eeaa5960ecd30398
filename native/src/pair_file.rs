//! Reads a file of pairs as it comes, in constant memory.

use crate::files;
use crate::terminal::{note, note_field};
use anyhow::{Context, Result, bail};
use engine::cipher::{Notation, quoted};
use engine::pairs::{Line, PairReader};
use std::io::{BufRead, BufReader, Read};

const MAX_LINE_BYTES: usize = 1 << 16;
const READ_BYTES: usize = 1 << 18;

pub struct PairFile {
    reader: PairReader,
    name: String,
    /// Someone who mistypes a line can type it again.
    typed: bool,
    number: u64,
    comments: u64,
    /// The words of the pairs that have yet to be handed over.
    rows: Vec<u32>,
    /// And their labels, if those are wanted.
    labels: Option<Vec<Option<bool>>>,
}

impl PairFile {
    pub fn new(notation: Notation, name: String, typed: bool) -> Self {
        Self { reader: PairReader::new(notation), name, typed, number: 0, comments: 0, rows: Vec::new(), labels: None }
    }

    pub fn with_labels(self) -> Self {
        Self { labels: Some(Vec::new()), ..self }
    }

    /// Hands over the pairs of each read as soon as it returns, and also those before a bad line.
    pub fn read_all(
        mut self,
        input: impl Read,
        mut take: impl FnMut(Vec<u32>, Vec<Option<bool>>) -> Result<()>,
    ) -> Result<()> {
        let mut input = BufReader::with_capacity(READ_BYTES, files::decoded(input));
        let (mut unfinished, mut after_return) = (Vec::new(), false);
        loop {
            let bytes = input.fill_buf().with_context(|| format!("cannot read {}", self.name))?;
            let length = bytes.len();
            unfinished.extend_from_slice(if length == 0 { b"\n" } else { bytes });
            input.consume(length);
            let whole = unfinished.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |end| end + 1);
            let lines = &unfinished[..whole];
            // The strict check is the faster one.
            let text = str::from_utf8(lines).map_or_else(|_| String::from_utf8_lossy(lines), Into::into);
            let result = text.split_inclusive(['\r', '\n']).try_for_each(|line| {
                let is_half_a_break = std::mem::replace(&mut after_return, line.ends_with('\r')) && line == "\n";
                if is_half_a_break { Ok(()) } else { self.take(&line[..line.len() - 1]) }
            });
            if !self.rows.is_empty() {
                take(std::mem::take(&mut self.rows), self.labels.as_mut().map(std::mem::take).unwrap_or_default())?;
            }
            unfinished.drain(..whole);
            if length == 0 && self.comments > 0 {
                note_field("note", format_args!("comment lines skipped: {}", self.comments));
            }
            if result.is_err() || length == 0 {
                return result;
            }
            self.check_length(unfinished.len())?;
        }
    }

    fn take(&mut self, line: &str) -> Result<()> {
        self.check_length(line.len())?;
        self.number += 1;
        let Self { name, number, .. } = self;
        match self.reader.read(line) {
            Ok(Line::Pair(words)) => {
                if let Some(labels) = &mut self.labels {
                    if let Some(column) = self.reader.unknown_column() {
                        bail!(
                            "{name} has a column {}; call it label if it is the one label, or else note",
                            quoted(column)
                        );
                    }
                    labels.push(self.reader.label(line).with_context(|| format!("{name}, line {number}"))?);
                }
                self.rows.extend(words);
            }
            Ok(Line::Empty) => {}
            Ok(Line::Comment) => self.comments += 1,
            Ok(Line::Title) => {
                note_field("note", format_args!("line {number} is no pair, and is skipped: {}", quoted(line)))
            }
            Err(error) if self.typed => note(format_args!("error: {error}")),
            Err(error) => bail!("{name}, line {number}: {error}"),
        }
        Ok(())
    }

    /// Of the next line.
    fn check_length(&self, length: usize) -> Result<()> {
        if length > MAX_LINE_BYTES {
            bail!(
                "{}, line {}: it is over {MAX_LINE_BYTES} bytes long; write one pair a line",
                self.name,
                self.number + 1
            );
        }
        Ok(())
    }
}
