mod batches;

use crate::files;
use crate::flags::{BatchFlags, PairFlags};
use crate::pair_file::PairFile;
use crate::rows::{Column, Format};
use crate::scorer::ScorerFlags;
use crate::terminal::{note, print_lines};
use anyhow::{Result, bail};
use batches::Batches;
use engine::cipher::Notation;
use engine::distinguisher::{Subject, is_real, score};
use engine::pairs::Pairs;
use rayon::prelude::*;
use std::io::{IsTerminal, Read, stdin};
use std::path::PathBuf;
use std::sync::mpsc::sync_channel;

/// Parts of the input that may wait to be scored.
const WAITING_PARTS: usize = 16;
/// Lines that one thread writes at a time.
const PART: usize = 1024;
const COLUMNS: [Column; 4] =
    [Column::Text("pair"), Column::Number("score"), Column::Number("logit"), Column::Text("verdict")];

/// Score pairs: 1 is surely real, 0 is surely random
///
/// It reads one pair a line, such as `c65d/2696 a6a3/7b2a`, as four words or two blocks. A header, a label column
/// and comments are fine, so the output of `ndlab sample` is too. It prints CSV, a row for each pair or batch.
#[derive(clap::Args)]
pub struct Classify {
    #[command(flatten)]
    scorer: ScorerFlags,
    /// The pairs; - is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    batches: BatchFlags,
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
            self.scorer.opener().for_given_pairs(&self.scorer.model, self.pairs.request()?)?.subject;
        let notation = setting.notation();
        let batches = self.batches.size(&*distinguisher)?;
        let mut batches = batches.map(|size| Batches::new(&*distinguisher, size, self.batches.rule(), self.json));

        let (typed, on_disk) = (from_stdin && stdin().is_terminal(), !from_stdin && self.file.is_file());
        if typed {
            note("type one pair a line, and Ctrl-D to end");
        }
        let (sender, parts) = sync_channel(WAITING_PARTS);
        let source = PairFile::new(notation, name.clone(), typed);
        let reading = std::thread::spawn(move || source.read_all(input, |rows, _| Ok(sender.send(rows)?)));
        let format = Format { columns: COLUMNS, json: self.json };
        let (width, mut any) = (2 * notation.block_words, false);
        while let Ok(mut rows) = parts.recv() {
            // Whatever else is ready joins in. Only a file on disk is sure to have more soon.
            while rows.len() / width < distinguisher.appetite()
                && let Some(more) = if on_disk { parts.recv().ok() } else { parts.try_recv().ok() }
            {
                rows.extend(more);
            }
            if let Some(batches) = &mut batches {
                any = true;
                batches.take(&rows, width)?;
                continue;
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
        batches.map_or(Ok(()), |batches| batches.finish(&name, width))
    }
}

/// The score, the logit and the verdict. The numbers are written over those before.
fn verdict<'a>(logit: f32, numbers: &'a mut [Vec<u8>; 2], subject: &str) -> Result<[&'a [u8]; 3]> {
    if !logit.is_finite() {
        bail!("the model gives no finite logit for {subject}; its weights are too large");
    }
    for (digits, number) in numbers.iter_mut().zip([score(logit), logit]) {
        digits.clear();
        // The shortest digits that read back as the same number, and much faster than `write!`.
        serde_json::to_writer(digits, &number)?;
    }
    Ok([&numbers[0], &numbers[1], if is_real(logit) { b"real" } else { b"random" }])
}

fn lines(format: Format<4>, notation: Notation, words: &[u32], logits: &[f32]) -> Result<Vec<u8>> {
    let (mut rows, mut pair, mut numbers) = (format.rows(), String::new(), [Vec::new(), Vec::new()]);
    for (words, &logit) in words.chunks(2 * notation.block_words).zip(logits) {
        pair.clear();
        notation.write_pair(words, &mut pair);
        let [score, logit, verdict] = verdict(logit, &mut numbers, &pair)?;
        rows.push([pair.as_bytes(), score, logit, verdict])?;
    }
    rows.into_bytes()
}
