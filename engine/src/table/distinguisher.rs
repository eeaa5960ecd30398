//! Tables as distinguishers. A cell is the ratio of a difference's probability in real pairs to that in random ones.

use super::carries::Carries;
use super::queries::{self, Way};
use super::{Cells, Table, TableError};
use crate::device::Pending;
use crate::distinguisher::{Distinguisher, KeyAverage, Keys};
use crate::pairs::{InputWords, Pairs, Setting};
#[cfg(feature = "native")]
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// How a pair is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lookup {
    /// By its difference.
    Plain,
    /// In the table of one round fewer, after undoing the last round with each of its keys.
    Averaged,
}

impl Lookup {
    pub const ALL: [Self; 2] = [Self::Plain, Self::Averaged];

    /// What people write in place of a model.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "table",
            Self::Averaged => "averaged-table",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|lookup| lookup.name().eq_ignore_ascii_case(name))
    }

    /// Of the table that it needs for a setting. Where the last key masks the whole block, the average over it
    /// is the plain table.
    pub fn rounds(self, setting: &Setting) -> usize {
        let (cipher, rounds) = (setting.cipher(), setting.rounds());
        let last = cipher.finish(rounds).unwrap_or_else(|| cipher.round(rounds - 1));
        if self == Self::Averaged && !last.masks_block() { rounds - 1 } else { rounds }
    }
}

impl Table {
    /// For pairs after `rounds`: the table's own, or one more, and then it is averaged.
    pub fn distinguisher(self: &Rc<Self>, rounds: usize) -> Result<Box<dyn Distinguisher>, TableError> {
        let by = |way| Box::new(TableDistinguisher { table: self.clone(), way });
        let plain = by(Way::Plain(self.ciphertext_place()));
        if rounds == self.rounds {
            return Ok(plain);
        }
        assert_eq!(rounds, self.rounds + 1);
        if let Some(carries) = Carries::new(&self.transition, &self.place) {
            return Ok(by(Way::Averaged(carries)));
        }
        let difference = InputWords::new(&self.cipher, "xor")?;
        Ok(Box::new(KeyAverage::new(Rc::new(*plain), &self.cipher, rounds, Keys::ThatChange(difference.program()))?))
    }
}

struct TableDistinguisher {
    table: Rc<Table>,
    way: Way,
}

impl Distinguisher for TableDistinguisher {
    fn logits<'a>(&'a self, pairs: &'a Pairs) -> Pending<'a, Vec<f32>> {
        Box::pin(async {
            let (Table { cipher, transition, cells, cpu, .. }, way) = (&*self.table, &self.way);
            let blocks = queries::blocks(pairs, cipher.notation());
            Ok(queries::logits(match (cells, way) {
                (Cells::Sparse(sparse), _) => way.ratios(*cpu, transition.grid, sparse, blocks),
                (Cells::Dense(dense), _) => way.ratios(*cpu, transition.grid, dense, blocks),
                #[cfg(feature = "native")]
                (Cells::Gpu(table), Way::Averaged(carries)) => {
                    table.averages(&blocks.map(|pair| carries.clue(pair)).collect::<Vec<_>>()).await?
                }
                #[cfg(feature = "native")]
                (Cells::Gpu(table), Way::Plain(_)) => {
                    table.cells(&blocks.map(|pair| way.cell(pair)).collect::<Vec<_>>()).await?
                }
            }))
        })
    }

    fn appetite(&self) -> usize {
        queries::appetite(self.table.transition.grid)
    }
}
