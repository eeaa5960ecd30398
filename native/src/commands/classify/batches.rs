//! `classify --pairs`: a row for each batch.

use crate::pair_output::PairOutput;
use crate::scorer::logits;
use anyhow::{Result, bail};
use engine::distinguisher::{Rule, Subject, finite, is_real, score};
use engine::pairs::files::TextStyle;

#[derive(serde::Serialize)]
struct Row {
    batch: u64,
    pairs: usize,
    score: f32,
    logit: f32,
    verdict: &'static str,
}

pub struct Batches<'a> {
    subject: &'a Subject,
    size: usize,
    rule: Rule,
    output: &'a mut PairOutput,
    /// Words in a pair.
    width: usize,
    /// The words of pairs that wait for the rest of their batch.
    waiting: Vec<u32>,
    done: u64,
}

impl<'a> Batches<'a> {
    pub fn new(subject: &'a Subject, size: usize, rule: Rule, output: &'a mut PairOutput) -> Result<Self> {
        if !matches!(output.style(), Some(TextStyle::Csv | TextStyle::JsonLines)) {
            bail!("verdicts on batches are written as CSV or JSON Lines");
        }
        let width = 2 * subject.setting.notation().block_words;
        Ok(Self { subject, size, rule, output, width, waiting: Vec::new(), done: 0 })
    }

    pub fn take(&mut self, rows: &[u32]) -> Result<()> {
        self.waiting.extend(rows);
        self.score(self.waiting.len() - self.waiting.len() % (self.size * self.width))
    }

    /// The last batch may be short, unless the network needs it whole.
    pub fn finish(mut self, name: &str) -> Result<()> {
        let left = self.waiting.len() / self.width;
        if left > 0 && self.subject.distinguisher.width() > 1 {
            bail!("{name} ends with {left} pairs, which get no verdict: the network reads {} at once", self.size);
        }
        self.score(self.waiting.len())
    }

    fn score(&mut self, words: usize) -> Result<()> {
        if words == 0 {
            return Ok(());
        }
        let logits = logits(self.subject, self.waiting.drain(..words).as_slice())?;
        let (each, is_json) = (self.subject.distinguisher.width(), self.output.style() == Some(TextStyle::JsonLines));
        let batches = || logits.chunks(self.size / each);
        let (mut table, mut objects) =
            (csv::WriterBuilder::new().has_headers(self.done == 0).from_writer(Vec::new()), Vec::new());
        for (own, logit) in batches().zip(finite(batches().map(|own| self.rule.combine(own)).collect())?) {
            self.done += 1;
            let verdict = if is_real(logit) { "real" } else { "random" };
            let row = Row { batch: self.done, pairs: own.len() * each, score: score(logit), logit, verdict };
            if is_json {
                serde_json::to_writer(&mut objects, &row)?;
                objects.push(b'\n');
            } else {
                table.serialize(row)?;
            }
        }
        self.output.write_lines(&if is_json { objects } else { table.into_inner()? })
    }
}
