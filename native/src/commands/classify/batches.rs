//! `classify --pairs`: a row for each batch.

use crate::terminal::print_lines;
use anyhow::{Result, bail};
use engine::distinguisher::{Distinguisher, Rule, is_real, score};
use engine::pairs::Pairs;

#[derive(serde::Serialize)]
struct Row {
    batch: u64,
    pairs: usize,
    score: f32,
    logit: f32,
    verdict: &'static str,
}

pub struct Batches<'a> {
    distinguisher: &'a dyn Distinguisher,
    size: usize,
    rule: Rule,
    json: bool,
    /// The words of pairs that wait for the rest of their batch.
    waiting: Vec<u32>,
    done: u64,
}

impl<'a> Batches<'a> {
    pub fn new(distinguisher: &'a dyn Distinguisher, size: usize, rule: Rule, json: bool) -> Self {
        Self { distinguisher, size, rule, json, waiting: Vec::new(), done: 0 }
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
        let (mut table, mut objects) =
            (csv::WriterBuilder::new().has_headers(self.done == 0).from_writer(Vec::new()), Vec::new());
        for logits in logits.chunks(self.size / each) {
            let logit = self.rule.combine(logits);
            if !logit.is_finite() {
                bail!("the model gives no finite logit for a batch; its weights are too large");
            }
            self.done += 1;
            let verdict = if is_real(logit) { "real" } else { "random" };
            let row = Row { batch: self.done, pairs: logits.len() * each, score: score(logit), logit, verdict };
            if self.json {
                serde_json::to_writer(&mut objects, &row)?;
                objects.push(b'\n');
            } else {
                table.serialize(row)?;
            }
        }
        print_lines(&if self.json { objects } else { table.into_inner()? })
    }
}
