//! Opens a file of pairs, or standard input, and reads it as it comes, in constant memory.

use crate::files;
use crate::terminal::{note, note_field};
use anyhow::{Context, Result, bail};
use engine::cipher::Notation;
use engine::pairs::files::{ArrayReader, FileError, Labels, Part, Store, TextReader, holds_arrays};
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, stdin};
use std::path::Path;
use std::sync::mpsc::sync_channel;

const READ_BYTES: usize = 1 << 18;
/// Parts that may wait to be scored.
const WAITING_PARTS: usize = 16;
/// From here on a file pays for starting a GPU.
const LARGE_BYTES: u64 = 1 << 26;

pub struct PairInput {
    pub name: String,
    /// Of a file on disk, which is sure to have more soon.
    bytes: Option<u64>,
    /// None for standard input.
    file: Option<File>,
    labels: Option<File>,
}

/// To a file without a name, which goes when it is closed.
fn spool(stream: &mut dyn Read) -> io::Result<Box<dyn Store>> {
    let mut file = tempfile::tempfile()?;
    io::copy(stream, &mut file)?;
    Ok(Box::new(file))
}

impl PairInput {
    /// `labels` is an npy file that goes with an array of pairs.
    pub fn open(path: &Path, labels: Option<&Path>) -> Result<Self> {
        let file = (path != "-").then(|| files::open(path)).transpose()?;
        let name = if file.is_some() { path.display().to_string() } else { "standard input".into() };
        let bytes = file.as_ref().and_then(|file| file.metadata().ok()).filter(|it| it.is_file()).map(|it| it.len());
        Ok(Self { name, bytes, file, labels: labels.map(files::open).transpose()? })
    }

    /// A pipe counts as small, since its first pair may be all.
    pub fn is_small(&self) -> bool {
        self.bytes.is_none_or(|bytes| bytes < LARGE_BYTES)
    }

    /// Reads on another thread, and hands over about so many pairs at a time. Those before a fault come first.
    pub fn in_helpings(
        self,
        notation: Notation,
        labels: Labels,
        size: usize,
        mut take: impl FnMut(Part) -> Result<()>,
    ) -> Result<()> {
        let (is_on_disk, (sender, waiting)) = (self.bytes.is_some(), sync_channel(WAITING_PARTS));
        let mut parts = self.parts(notation, labels)?;
        let reading = std::thread::spawn(move || parts.try_for_each(|part| Ok(sender.send(part?)?)));
        while let Ok(mut part) = waiting.recv() {
            while part.len() < size
                && let Some(more) = if is_on_disk { waiting.recv().ok() } else { waiting.try_recv().ok() }
            {
                part.append(more);
            }
            take(part)?;
        }
        reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// None is empty. Notes on skipped lines go to stderr.
    fn parts(self, notation: Notation, labels: Labels) -> Result<impl Iterator<Item = Result<Part>> + Send + use<>> {
        let (name, is_typed) = (self.name.clone(), self.file.is_none() && stdin().is_terminal());
        if is_typed {
            note("type one pair a line, and Ctrl-D to end");
        }
        let parts = self.reader(notation, labels).with_context(|| format!("cannot read {name}"))?;
        Ok(parts.filter_map(move |part| match part {
            Ok(part) => {
                part.notes.iter().for_each(|text| note_field("note", text));
                (!part.is_empty()).then_some(Ok(part))
            }
            // Someone who mistypes a line can type it again.
            Err(FileError::Line(_, error)) if is_typed => {
                note(format_args!("error: {error}"));
                None
            }
            Err(FileError::Empty(_)) if is_typed => None,
            Err(error @ FileError::Line(..)) => Some(Err(anyhow::anyhow!("{name}, {error}"))),
            Err(error) => Some(Err(error).context(format!("cannot read {name}"))),
        }))
    }

    fn reader(
        self,
        notation: Notation,
        labels: Labels,
    ) -> Result<Box<dyn Iterator<Item = Result<Part, FileError>> + Send>> {
        let stream: Box<dyn Read + Send> =
            if let Some(file) = &self.file { Box::new(file.try_clone()?) } else { Box::new(stdin()) };
        let mut stream = BufReader::new(stream);
        if !holds_arrays(stream.fill_buf()?) {
            if self.labels.is_some() {
                bail!("it is text, and --labels goes with an npy file; give each line its label");
            }
            let text = BufReader::with_capacity(READ_BYTES, files::decoded(stream));
            return Ok(Box::new(TextReader::new(text, notation, labels)));
        }
        let store = match self.file.filter(|_| self.bytes.is_some()) {
            Some(file) => Box::new(file),
            None => spool(&mut stream)?,
        };
        let label_file = self.labels.map(|file| Box::new(file) as _);
        Ok(Box::new(ArrayReader::new(store, label_file, notation, labels, &spool)?))
    }
}
