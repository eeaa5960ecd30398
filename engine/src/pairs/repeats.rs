//! Pairs that a file holds more than once. They are no new evidence.

use super::files::Part;
use super::scramble;
use crate::cipher::Notation;
use std::collections::HashSet;

/// From here on, a pair that comes twice was copied, and did not come by chance.
const DISTINCT_BLOCK_BITS: usize = 24;
/// So that a file of any length takes little memory.
const REMEMBERED: usize = 900_000;

/// The same for a pair's copies, whichever block comes first. Where blocks are small, each row has its own.
pub(super) fn fingerprint(notation: Notation, row: usize, pair: &[u32]) -> u64 {
    let seed = if notation.block_bits() < DISTINCT_BLOCK_BITS { row as u64 } else { 0 };
    let block = |block: &[u32]| block.iter().fold(seed, |hash, &word| scramble(hash, word.into()));
    pair.chunks(notation.block_words).map(block).fold(0, u64::wrapping_add)
}

/// Finds the copies of a file's first pairs.
#[derive(Default)]
pub struct Repeats {
    seen: HashSet<u64>,
    rows: usize,
    pub count: u64,
}

impl Repeats {
    /// The next part of the file, without them.
    pub fn leave_out(&mut self, notation: Notation, part: &Part) -> Part {
        let mut new = Part::default();
        for (pair, &label) in part.rows.chunks(2 * notation.block_words).zip(&part.labels) {
            let print = fingerprint(notation, self.rows, pair);
            self.rows += 1;
            let has_room = self.seen.len() < REMEMBERED;
            let is_new = if has_room { self.seen.insert(print) } else { !self.seen.contains(&print) };
            if is_new {
                new.rows.extend(pair);
                new.labels.push(label);
            }
        }
        self.count += (part.len() - new.len()) as u64;
        new
    }
}
