use crate::files;
use crate::flags::PairFlags;
use crate::rows::{Column, Format};
use crate::scorer::ScorerFlags;
use crate::terminal::{note, note_field, print_lines};
use anyhow::{Context, Result, bail};
use engine::cipher::{Notation, quoted};
use engine::distinguisher::{is_real, score};
use engine::pairs::{Line, PairReader, Pairs};
use engine::paper::Subject;
use rayon::prelude::*;
use std::io::{BufRead, BufReader, IsTerminal, Read, stdin};
use std::path::PathBuf;
use std::sync::mpsc::{SyncSender, sync_channel};

const MAX_LINE_BYTES: usize = 1 << 16;
/// Bytes read at a time, and how many such parts may wait to be scored.
const READ_BYTES: usize = 1 << 18;
const WAITING_PARTS: usize = 16;
/// Lines that one thread writes at a time.
const PART: usize = 1024;
const COLUMNS: [Column; 4] =
    [Column::Text("pair"), Column::Number("score"), Column::Number("logit"), Column::Text("verdict")];

/// Score pairs: 1 is surely real, 0 is surely random
///
/// It reads one pair a line, such as `c65d/2696 a6a3/7b2a`, as four words or two blocks. A header, a label column
/// and comments are fine, so the output of `ndlab sample` is too. It prints CSV, a row for each pair, in order.
#[derive(clap::Args)]
pub struct Classify {
    #[command(flatten)]
    scorer: ScorerFlags,
    /// The pairs; - is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Print a JSON object for each pair
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pairs: PairFlags,
}

impl Classify {
    pub fn run(self) -> Result<()> {
        let from_stdin = self.file.as_os_str() == "-";
        let input: Box<dyn Read + Send> =
            if from_stdin { Box::new(stdin()) } else { Box::new(files::open(&self.file)?) };
        let name = if from_stdin { "standard input".into() } else { self.file.display().to_string() };
        let Subject { distinguisher, setting, .. } =
            self.scorer.opener().open(&self.scorer.model, self.pairs.request()?)?.subject;
        let notation = setting.notation();

        let (typed, on_disk) = (from_stdin && stdin().is_terminal(), !from_stdin && self.file.is_file());
        if typed {
            note("type one pair a line, and Ctrl-D to end");
        }
        let (sender, parts) = sync_channel(WAITING_PARTS);
        let source = Source {
            reader: PairReader::new(notation),
            name: name.clone(),
            typed,
            number: 0,
            comments: 0,
            rows: Vec::new(),
        };
        let reading = std::thread::spawn(move || source.send_all(input, &sender));
        let format = Format { columns: COLUMNS, json: self.json };
        let (width, mut any) = (2 * notation.block_words, false);
        while let Ok(mut rows) = parts.recv() {
            // Whatever else is ready joins in. Only a file on disk is sure to have more soon.
            while rows.len() / width < distinguisher.appetite()
                && let Some(more) = if on_disk { parts.recv().ok() } else { parts.try_recv().ok() }
            {
                rows.extend(more);
            }
            let logits = pollster::block_on(distinguisher.logits(&Pairs::from_rows(&rows, width)))?;
            if !std::mem::replace(&mut any, true) {
                format.print_header()?;
            }
            let parts = rows.par_chunks(PART * width).zip(logits.par_chunks(PART));
            let lines =
                parts.map(|(rows, logits)| lines(format, notation, rows, logits)).collect::<Result<Vec<_>>>()?;
            lines.iter().try_for_each(|lines| print_lines(lines))?;
        }
        reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        if !any && !typed {
            bail!("{name} holds no pairs; write one a line, such as {}", notation.show_pair(&vec![0; width]));
        }
        Ok(())
    }
}

fn lines(format: Format<4>, notation: Notation, words: &[u32], logits: &[f32]) -> Result<Vec<u8>> {
    let (mut rows, mut pair, mut numbers) = (format.rows(), String::new(), [Vec::new(), Vec::new()]);
    for (words, &logit) in words.chunks(2 * notation.block_words).zip(logits) {
        pair.clear();
        notation.write_pair(words, &mut pair);
        if !logit.is_finite() {
            bail!("the model gives no finite logit for {pair}; its weights are too large");
        }
        for (digits, number) in numbers.iter_mut().zip([score(logit), logit]) {
            digits.clear();
            // The shortest digits that read back as the same number, and much faster than `write!`.
            serde_json::to_writer(digits, &number)?;
        }
        let verdict = if is_real(logit) { "real" } else { "random" };
        rows.push([pair.as_bytes(), &numbers[0], &numbers[1], verdict.as_bytes()])?;
    }
    rows.into_bytes()
}

/// Reads pairs on a thread of its own.
struct Source {
    reader: PairReader,
    name: String,
    /// Someone who mistypes a line can type it again.
    typed: bool,
    number: u64,
    comments: u64,
    /// The words of the pairs that have yet to be sent.
    rows: Vec<u32>,
}

impl Source {
    /// Sends the pairs of each read as soon as it returns, and also those before a bad line.
    fn send_all(mut self, input: impl Read, sender: &SyncSender<Vec<u32>>) -> Result<()> {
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
                sender.send(std::mem::take(&mut self.rows))?;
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
            Ok(Line::Pair(words)) => self.rows.extend(words),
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
