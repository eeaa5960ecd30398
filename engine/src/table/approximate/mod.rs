//! Approximate tables: how often real pairs had each difference, seen through a mask. Averaged over the last key,
//! one is the average key rank distinguisher of Benamira, Gerault, Peyrin and Tan (EUROCRYPT 2021).

mod counts;
mod scoring;
#[cfg(test)]
mod tests;

use super::cells::{Memory, mapped};
use super::{Lookup, TableError};
use crate::evaluation::Evaluation;
use crate::lanes::pieces;
use crate::model::FileError;
use crate::model::container::Format;
use crate::pairs::{Purpose, RandomClass, RealPairs, Setting};
use crate::program::{Builder, Program, word_mask};
use counts::Counts;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const FORMAT: Format = Format { name: "ndlab table", version: 1, max_bytes: 2_000_000_000 };
/// So many filled cells fit a file.
const MAX_PAIRS: u64 = 200_000_000;
const MAX_MASK_BITS: u32 = 32;
const MAX_SPARSE_BITS: u32 = 28;
/// Pairs that one task draws, and those that are drawn before they are counted.
const PART: usize = 1 << 12;
const WAVE: u64 = 1 << 20;

/// All that decides a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approximation {
    /// Its input words are those that the mask is laid over.
    pub setting: Setting,
    pub mask: Vec<u32>,
    pub lookup: Lookup,
    /// Real ones, each under its own key.
    pub pairs: u64,
    pub seed: u64,
}

impl Approximation {
    /// The words that a mask is laid over, unless others are asked for: the cipher's preset `table`, or the difference.
    pub fn default_inputs(setting: &Setting) -> &'static str {
        if setting.cipher().preset("table").is_some() { "table" } else { "xor" }
    }

    pub fn bits(&self) -> u32 {
        self.mask.iter().map(|word| word.count_ones()).sum()
    }

    /// From a pair to its cell: the bits under the mask, the first word's lowest.
    fn cell(&self) -> Program {
        let (inputs, mut builder) = (self.setting.inputs().program(), Builder::default());
        let pair = builder.inputs(inputs.inputs);
        let words = builder.inline(inputs, &pair);
        let cell = builder.extract(&words, &self.mask);
        builder.finish(&[cell])
    }

    fn check(&self) -> Result<(), TableError> {
        let (setting, inputs) = (&self.setting, self.setting.inputs());
        // Only the average undoes a round, for which both blocks need one key.
        if self.lookup.rounds(setting) < setting.rounds() {
            setting.check_one_key()?;
        }
        setting.plaintext_difference()?;
        let fits = self.mask.len() == inputs.count() && self.mask.iter().all(|&word| word <= word_mask(inputs.bits()));
        let needs = [
            (fits && self.bits() > 0, "a mask with a word for each of its input words, and at least one bit set"),
            ((1..=MAX_PAIRS).contains(&self.pairs), "from 1 to 200,000,000 pairs"),
            (
                setting.random_class() == RandomClass::RandomPlaintext,
                "random pairs to tell the real ones from, not masked ones",
            ),
        ];
        needs.into_iter().find(|(met, _)| !met).map_or(Ok(()), |(_, need)| Err(TableError::Approximate(need)))
    }

    /// Gives each pair's cell, some at a time.
    fn draw(&self, mut take: impl FnMut(Vec<u32>)) -> Result<(), TableError> {
        let (setting, cell, source) = (&self.setting, self.cell(), (self.seed, Purpose::Training));
        let (rounds, difference) = (self.lookup.rounds(setting), setting.plaintext_difference()?);
        let real =
            RealPairs::related(setting.cipher(), rounds, setting.key_difference(), source, |builder, pairs, _| {
                builder.inline(&cell, &pairs[rounds])
            })?;
        for first in (0..self.pairs).step_by(WAVE as usize) {
            let parts: Vec<_> = pieces(WAVE.min(self.pairs - first) as usize, PART).collect();
            let draw = |part: std::ops::Range<usize>| {
                real.draw(first + part.start as u64..first + part.end as u64, |_, word| difference[word])
            };
            parts.into_par_iter().map(draw).collect::<Vec<_>>().into_iter().for_each(&mut take);
        }
        Ok(())
    }

    /// Zeroed counts, if the table is possible and fits.
    fn room(&self, memory: u64) -> Result<Memory, TableError> {
        self.check()?;
        let (bits, room) = (self.bits(), memory.min(4 << MAX_MASK_BITS) as f64);
        let needed = 4.0 * f64::from(bits).exp2();
        let counts = if needed <= room { mapped(needed as u64) } else { None };
        counts.ok_or(TableError::HeavyMask { bits, needed, room })
    }
}

pub struct ApproximateTable {
    design: Approximation,
    counts: Counts,
    /// On a test stream of the setting.
    pub test: Option<Evaluation>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    table: Approximation,
    test: Option<Evaluation>,
}

impl ApproximateTable {
    /// No such file is longer, so a reader can stop here.
    pub const MAX_BYTES: usize = FORMAT.max_bytes;

    /// It takes up to `memory` bytes.
    pub fn count(design: Approximation, memory: u64) -> Result<Self, TableError> {
        let mut memory = design.room(memory)?;
        let counts: &mut [u32] = bytemuck::cast_slice_mut(&mut memory);
        design.draw(|cells| cells.into_iter().for_each(|cell| counts[cell as usize] += 1))?;
        Ok(Self { design, counts: Counts::Dense(memory), test: None })
    }

    /// The same table in a quarter of a byte a cell, and at most 8 bytes a pair. It is slower to read.
    pub fn count_sparsely(design: Approximation) -> Result<Self, TableError> {
        design.check()?;
        if design.bits() > MAX_SPARSE_BITS {
            return Err(TableError::Approximate("a mask of at most 28 bits to be sparse"));
        }
        let mut all = Vec::with_capacity(design.pairs as usize);
        design.draw(|cells| all.extend(cells))?;
        Ok(Self { counts: Counts::sparse(design.bits(), &all), design, test: None })
    }

    pub fn design(&self) -> &Approximation {
        &self.design
    }

    /// Those that some pair fell in, with their counts.
    pub fn cells(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..=word_mask(self.design.bits() as usize))
            .map(|cell| (cell, self.counts.of(cell)))
            .filter(|&(_, count)| count > 0)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let cells = self.cells().flat_map(|(cell, count)| [cell, count]).flat_map(u32::to_le_bytes).collect();
        FORMAT.write(&Header { table: self.design.clone(), test: self.test }, &[], &[("cells", cells)])
    }

    /// Whether the file says that it is one of these.
    pub fn could_be(bytes: &[u8]) -> bool {
        FORMAT.is_named_in(bytes)
    }

    pub fn from_bytes(bytes: &[u8], memory: u64) -> Result<Self, TableError> {
        let (Header { table: design, test }, tensors) = FORMAT.read(bytes)?;
        let mut memory = design.room(memory)?;
        let counts: &mut [u32] = bytemuck::cast_slice_mut(&mut memory);
        for &[cell, count] in tensors.file("cells")?.as_chunks::<4>().0.as_chunks().0 {
            let outside = || FileError::Header("it has a cell that its mask cannot give".into());
            *counts.get_mut(u32::from_le_bytes(cell) as usize).ok_or_else(outside)? = u32::from_le_bytes(count);
        }
        Ok(Self { design, counts: Counts::Dense(memory), test })
    }
}
