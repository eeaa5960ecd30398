//! `classify --pairs`: a row for each batch.

use super::verdict;
use crate::rows::{Column::Number, Column::Text, Format};
use crate::terminal::print_lines;
use anyhow::{Result, bail};
use engine::distinguisher::{Distinguisher, Rule};
use engine::pairs::Pairs;

pub struct Batches<'a> {
    distinguisher: &'a dyn Distinguisher,
    size: usize,
    rule: Rule,
    format: Format<5>,
    /// The words of pairs that wait for the rest of their batch.
    waiting: Vec<u32>,
    done: u64,
}

impl<'a> Batches<'a> {
    pub fn new(distinguisher: &'a dyn Distinguisher, size: usize, rule: Rule, json: bool) -> Self {
        let columns = [Number("batch"), Number("pairs"), Number("score"), Number("logit"), Text("verdict")];
        Self { distinguisher, size, rule, format: Format { columns, json }, waiting: Vec::new(), done: 0 }
    }

    /// Each pair is `width` words.
    pub fn take(&mut self, rows: &[u32], width: usize) -> Result<()> {
        self.waiting.extend(rows);
        self.score(self.waiting.len() - self.waiting.len() % (self.size * width), width)
    }

    /// The last batch may be short, unless the network needs it whole.
    pub fn finish(mut self, name: &str, width: usize) -> Result<()> {
        let left = self.waiting.len() / width;
        if left > 0 && self.distinguisher.width() > 1 {
            bail!("{name} ends with {left} pairs, which get no verdict: the network reads {} at once", self.size);
        }
        self.score(self.waiting.len(), width)
    }

    fn score(&mut self, words: usize, width: usize) -> Result<()> {
        if words == 0 {
            return Ok(());
        }
        let pairs = Pairs::from_rows(self.waiting.drain(..words).as_slice(), width);
        let (logits, each) = (pollster::block_on(self.distinguisher.logits(&pairs))?, self.distinguisher.width());
        if self.done == 0 {
            self.format.print_header()?;
        }
        let (mut rows, mut numbers) = (self.format.rows(), [Vec::new(), Vec::new()]);
        for logits in logits.chunks(self.size / each) {
            self.done += 1;
            let (number, pairs) = (self.done.to_string(), (logits.len() * each).to_string());
            let [score, logit, verdict] = verdict(self.rule.combine(logits), &mut numbers, "a batch")?;
            rows.push([number.as_bytes(), pairs.as_bytes(), score, logit, verdict])?;
        }
        print_lines(&rows.into_bytes()?)
    }
}
