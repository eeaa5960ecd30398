//! Masked output distribution tables (M-ODT) with boosted trees on top: the interpretable distinguisher of Benamira,
//! Gerault, Peyrin and Tan (EUROCRYPT 2021, section 5).

mod design;
mod file;
mod mask;
mod mask_file;
mod search;
mod table;
#[cfg(test)]
mod tests;
mod workshop;

pub use design::{Design, MAX_MASKS};
pub use mask::Mask;
pub use mask_file::{PAPER_MASKS, read_masks, write_masks};
pub use table::MaskedTable;
pub use workshop::Workshop;

use crate::device::Pending;
use crate::distinguisher::Distinguisher;
use crate::evaluation::Evaluation;
use crate::lanes::pieces;
use crate::model::FileError;
use crate::pairs::Pairs;
use crate::trees::Forest;
use design::MAX_CELLS;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use table::Reader;

/// Pairs that one task scores. So many, that most look-ups find their table in the cache.
const TASK: usize = 1 << 14;

/// Hears of an activity, how far it is, and where it ends.
pub type Watch<'a> = &'a dyn Fn(&str, u64, u64);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ModtError {
    #[error("the mask {mask} {problem}")]
    Mask { mask: String, problem: String },
    #[error("line {line}: {problem}")]
    Line { line: usize, problem: String },
    #[error("there are no masks")]
    NoMasks,
    #[error("there are {0} masks, and the limit is {MAX_MASKS}")]
    TooManyMasks(usize),
    #[error("the masks' tables have {0} cells, and the limit is {MAX_CELLS}; use fewer masks or lighter ones")]
    TooManyCells(u64),
    #[error("{what} is {value}, but must be from {low} to {high}")]
    OutOfRange { what: &'static str, value: u64, low: u64, high: u64 },
    #[error(transparent)]
    File(#[from] FileError),
}

pub struct Modt {
    pub design: Design,
    /// Where the masks came from, in words.
    pub origin: String,
    /// On a test stream of the setting.
    pub test: Option<Evaluation>,
    tables: Vec<MaskedTable>,
    forest: Forest,
    reader: Reader,
}

/// What one mask did to one pair's logit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contribution {
    /// Its place in [`Modt::tables`].
    pub table: usize,
    pub mask: Mask,
    /// Of real pairs, among those that look about as real under this mask alone.
    pub share: f32,
    /// Its Shapley value.
    pub logit: f64,
}

impl Modt {
    fn new(design: Design, origin: String, tables: Vec<MaskedTable>, forest: Forest) -> Self {
        Self { reader: Reader::new(&tables, design.setting.inputs()), design, origin, test: None, tables, forest }
    }

    pub fn tables(&self) -> &[MaskedTable] {
        &self.tables
    }

    /// Feature `i` is the level in table `i`.
    pub fn forest(&self) -> &Forest {
        &self.forest
    }

    /// Each table's place with its share of all splits' gain, the highest first.
    pub fn ranking(&self) -> Vec<(usize, f64)> {
        let gains = self.forest.gains(self.tables.len());
        let total = gains.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let mut ranking: Vec<_> = gains.into_iter().map(|gain| gain / total).enumerate().collect();
        ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranking
    }

    /// Of each mask, the largest first. With [`Forest::base`] they add up to the pair's logit.
    pub fn contributions(&self, pair: &[u32]) -> Vec<Contribution> {
        let levels = self.levels(&Pairs::from_rows(pair, pair.len())).concat();
        let contribution = |(table, logit): (usize, f64)| {
            let MaskedTable { mask, shares, .. } = &self.tables[table];
            Contribution { table, mask: mask.clone(), share: shares[usize::from(levels[table])], logit }
        };
        let mut all: Vec<_> = self.forest.shapley_values(&levels).into_iter().enumerate().map(contribution).collect();
        all.sort_by(|a, b| b.logit.abs().total_cmp(&a.logit.abs()));
        all
    }

    fn levels(&self, pairs: &Pairs) -> Vec<Vec<u8>> {
        self.reader.levels(&self.tables, &self.design.setting.inputs().of(pairs), pairs.len)
    }
}

/// `150 masks from a search, 100 trees`
impl std::fmt::Display for Modt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} masks from {}, {} trees", self.tables.len(), self.origin, self.design.trees)
    }
}

impl Distinguisher for Modt {
    fn logits<'a>(&'a self, pairs: &'a Pairs) -> Pending<'a, Vec<f32>> {
        let tasks = pieces(pairs.len, TASK).collect::<Vec<_>>().into_par_iter();
        let parts: Vec<_> = tasks.map(|task| self.forest.logits(&self.levels(&pairs.slice(task)))).collect();
        Box::pin(std::future::ready(Ok(parts.concat())))
    }

    fn appetite(&self) -> usize {
        4 * TASK * rayon::current_num_threads()
    }
}
