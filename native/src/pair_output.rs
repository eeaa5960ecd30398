//! Where pairs and their scores go, and in which format.

use crate::output::Output;
use crate::terminal::{note_field, print_lines};
use anyhow::{Context, Result, bail};
use engine::cipher::Notation;
use engine::pairs::files::{ArrayWriter, Column, Labels, Part, TextStyle, TextWriter};
use rayon::prelude::*;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

/// Lines that one thread writes at a time.
const LINES: usize = 2048;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Csv,
    Text,
    Gohr,
    Jsonl,
    Npy,
    Npz,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// Write to this file: .csv, .txt, .jsonl, .npy or .npz
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Whatever the file's name says. gohr is that of his testdata.csv [default: csv]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// The same as --format jsonl: a JSON object for each row
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// In an array, give each word of a pair a column, and not each bit
    #[arg(long, requires = "output")]
    words: bool,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub struct PairOutput {
    /// None for standard output.
    outputs: Vec<Output>,
    writer: Writer,
    format: Format,
}

enum Writer {
    /// With the header until that is written, and where a file's lines wait.
    Text(TextWriter, &'static str, Option<File>),
    Arrays(ArrayWriter<File>),
}

impl OutputFlags {
    fn format(&self) -> Result<Format> {
        let given = self.format.or(self.json.then_some(Format::Jsonl));
        let ending = self.output.as_deref().and_then(Path::extension).unwrap_or_default().to_string_lossy();
        given.map(Ok).unwrap_or_else(|| match &*ending.to_lowercase() {
            "csv" | "" => Ok(Format::Csv),
            "txt" => Ok(Format::Text),
            "jsonl" | "ndjson" | "json" => Ok(Format::Jsonl),
            "npy" => Ok(Format::Npy),
            "npz" => Ok(Format::Npz),
            _ => bail!(".{ending} names no format; end the name in .csv, .txt, .jsonl, .npy or .npz, or give --format"),
        })
    }

    /// What the format needs of an input's labels.
    pub fn labels(&self) -> Labels {
        if matches!(self.format(), Ok(Format::Gohr | Format::Npz)) { Labels::Read } else { Labels::Ignored }
    }

    /// An npy file holds one array: the scores or, without those, the pairs. Their labels then go to `label_file`.
    pub fn open(&self, notation: Notation, has_scores: bool, label_file: Option<&Path>) -> Result<PairOutput> {
        let (format, paths) = (self.format()?, self.output.as_deref().into_iter().chain(label_file));
        if label_file.is_some() != (format == Format::Npy && !has_scores)
            || label_file.is_some() && label_file == self.output.as_deref()
        {
            bail!("an npy file holds one array: write -o X.npy --labels Y.npy, or both in one with -o pairs.npz");
        }
        let outputs = paths.map(|path| Output::new(path, self.force)).collect::<Result<Vec<_>>>()?;
        let text = |style| {
            if self.words {
                bail!("--words is for npy and npz files");
            }
            let writer = TextWriter { notation, style };
            Ok(Writer::Text(writer, writer.header(has_scores), outputs.first().map(Output::spool).transpose()?))
        };
        let arrays = |columns: &[Column]| {
            let output =
                outputs.first().filter(|_| self.output.is_some()).context("arrays need a file; name it with -o")?;
            let spools = columns.iter().map(|&column| Ok((column, output.spool()?)));
            Ok(Writer::Arrays(ArrayWriter::new(notation, spools.collect::<Result<_>>()?)))
        };
        let pairs = if self.words { Column::Words } else { Column::Bits };
        let writer: Result<_> = match format {
            Format::Csv => text(TextStyle::Csv),
            Format::Text => text(TextStyle::Text),
            Format::Gohr => text(TextStyle::Gohr),
            Format::Jsonl => text(TextStyle::JsonLines),
            _ if !has_scores => arrays(&[pairs, Column::Labels]),
            Format::Npy => arrays(&[Column::Scores]),
            Format::Npz => arrays(&[pairs, Column::Labels, Column::Scores, Column::Logits]),
        };
        Ok(PairOutput { writer: writer?, outputs, format })
    }
}

impl PairOutput {
    /// None for arrays.
    pub fn style(&self) -> Option<TextStyle> {
        if let Writer::Text(writer, ..) = &self.writer { Some(writer.style) } else { None }
    }

    pub fn push(&mut self, part: &Part, logits: Option<&[f32]>) -> Result<()> {
        let (writer, header) = match &mut self.writer {
            Writer::Text(writer, header, _) => (*writer, std::mem::take(header)),
            Writer::Arrays(writer) => {
                return writer.push(part, logits.unwrap_or_default()).with_context(|| self.failure());
            }
        };
        let pieces = part.rows.par_chunks(LINES * 2 * writer.notation.block_words).zip(part.labels.par_chunks(LINES));
        let pieces = pieces
            .enumerate()
            .map(|(at, (rows, labels))| writer.lines(rows, labels, logits.map(|all| &all[at * LINES..])));
        let pieces = pieces.collect::<Result<Vec<_>, _>>()?;
        self.write_lines(header.as_bytes())?;
        pieces.iter().try_for_each(|lines| self.write_lines(lines))
    }

    /// To an output of text.
    pub fn write_lines(&mut self, lines: &[u8]) -> Result<()> {
        match &mut self.writer {
            Writer::Text(_, _, Some(spool)) => spool.write_all(lines).with_context(|| self.failure()),
            _ => print_lines(lines),
        }
    }

    fn failure(&self) -> String {
        format!("cannot write {}", self.outputs[0].path().display())
    }

    /// Only now does a file appear.
    pub fn finish(mut self) -> Result<()> {
        for (index, output) in self.outputs.iter().enumerate() {
            output.write_with(|file| match &mut self.writer {
                Writer::Arrays(writer) if self.format == Format::Npz => writer.write_npz(file),
                Writer::Arrays(writer) => writer.write_npy(index, file),
                Writer::Text(_, _, spool) => {
                    spool.iter_mut().try_for_each(|spool| spool.rewind().and_then(|()| io::copy(spool, file)).map(drop))
                }
            })?;
            note_field("saved", output.path().display());
        }
        Ok(())
    }
}
