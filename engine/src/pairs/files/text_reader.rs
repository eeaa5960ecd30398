//! Cuts a text file into lines, and those into parts.

use super::lines::{Line, LineError, LineReader, MAX_LINE_BYTES};
use super::pattern::Pattern;
use super::{FileError, Labels, Part};
use crate::cipher::{Notation, quoted};
use std::io::BufRead;

/// Gives the pairs of each read as soon as it returns. After a bad line's error it can go on with the next.
pub struct TextReader<R> {
    /// UTF-8. None once it has ended.
    input: Option<R>,
    notation: Notation,
    reader: LineReader,
    pattern: Option<Pattern>,
    /// Pairs that did not fit the pattern.
    misses: u64,
    /// From `start` on, these are yet to be read.
    bytes: Vec<u8>,
    start: usize,
    after_return: bool,
    number: u64,
    comments: u64,
    has_pairs: bool,
    /// Waits until the pairs before it have been given.
    error: Option<FileError>,
}

fn is_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

impl<R: BufRead> TextReader<R> {
    pub fn new(input: R, notation: Notation, labels: Labels) -> Self {
        let (pattern, misses, bytes, start, after_return, number, comments, has_pairs, error) = Default::default();
        let (input, reader) = (Some(input), LineReader::new(notation, labels));
        Self {
            input,
            notation,
            reader,
            pattern,
            misses,
            bytes,
            start,
            after_return,
            number,
            comments,
            has_pairs,
            error,
        }
    }

    /// Reads the whole lines that are there, up to a bad one.
    fn read_lines(&mut self, part: &mut Part) -> Result<(), LineError> {
        let whole = self.bytes.iter().rposition(is_break).map_or(0, |last| last + 1);
        while self.start < whole {
            let rest = &self.bytes[self.start..whole];
            if std::mem::take(&mut self.after_return) && rest[0] == b'\n' {
                self.start += 1;
                continue;
            }
            let fitting = self.pattern.as_ref().and_then(|pattern| pattern.read(rest, &mut part.rows));
            let length = fitting.map_or_else(|| rest.iter().position(is_break).unwrap_or(0), |(_, length)| length);
            (self.after_return, self.start, self.number) =
                (rest[length] == b'\r', self.start + length + 1, self.number + 1);
            match fitting {
                Some((label, _)) => part.labels.push(label),
                None => {
                    let line = String::from_utf8_lossy(&rest[..length]).into_owned();
                    self.read_line(&line, part)?;
                }
            }
        }
        Ok(())
    }

    fn read_line(&mut self, line: &str, part: &mut Part) -> Result<(), LineError> {
        match self.reader.read(line)? {
            Line::Pair(words, label) => {
                // A pattern costs a few rows, and some files give none.
                self.misses += 1;
                if self.misses.is_power_of_two() || self.misses.is_multiple_of(256) {
                    self.pattern = self.reader.pattern(line, &words, label).or(self.pattern.take());
                }
                part.rows.extend(words);
                part.labels.push(label);
            }
            Line::Empty => {}
            Line::Comment => self.comments += 1,
            Line::Header => part.notes.push(format!(
                "line {} has no known names for the pair, so its columns are read from left to right: the first \
                 block's words, and then the second's",
                self.number
            )),
            Line::Title => {
                part.notes.push(format!("line {} is no pair, and is skipped: {}", self.number, quoted(line)))
            }
        }
        Ok(())
    }

    /// False at the end.
    fn fill(&mut self) -> Result<bool, FileError> {
        self.bytes.drain(..std::mem::take(&mut self.start));
        let Some(mut input) = self.input.take() else { return Ok(false) };
        if self.bytes.len() > MAX_LINE_BYTES {
            return Err(FileError::Line(self.number + 1, LineError::Long));
        }
        let more = input.fill_buf()?;
        let length = more.len();
        self.bytes.extend_from_slice(if length == 0 { b"\n" } else { more });
        input.consume(length);
        self.input = Some(input).filter(|_| length > 0);
        Ok(true)
    }

    /// Each is said once.
    fn last_words(&mut self) -> Option<Result<Part, FileError>> {
        if !std::mem::replace(&mut self.has_pairs, true) {
            return Some(Err(FileError::Empty(self.notation.show_pair(&vec![0; 2 * self.notation.block_words]))));
        }
        let comments = std::mem::take(&mut self.comments);
        (comments > 0)
            .then(|| Ok(Part { notes: vec![format!("comment lines skipped: {comments}")], ..Part::default() }))
    }
}

impl<R: BufRead> Iterator for TextReader<R> {
    type Item = Result<Part, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(error) = self.error.take() {
                return Some(Err(error));
            }
            let mut part = Part::default();
            self.error = self.read_lines(&mut part).err().map(|error| FileError::Line(self.number, error));
            self.has_pairs |= !part.is_empty();
            if part != Part::default() {
                return Some(Ok(part));
            }
            if self.error.is_none() {
                match self.fill() {
                    Ok(true) => {}
                    Ok(false) => return self.last_words(),
                    Err(error) => return Some(Err(error)),
                }
            }
        }
    }
}
