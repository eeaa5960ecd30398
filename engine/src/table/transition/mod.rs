//! What one round does to differences, found from the cipher's description.
//!
//! In suitable coordinates, a difference is a row `b` and a column `a`. The round's gates keep the row and spread
//! each column over others, `g`. All else is linear.

pub mod addition;
pub mod butterfly;
mod counted;
mod feistel;

pub(crate) use crate::cipher::{pack, unpack};

use super::TableError;
use crate::cipher::Cipher;
use crate::lanes::{LANES, Line};
use crate::linear::Linear;
use crate::pairs::random_words;
use crate::program::word_mask;
use addition::Addition;
use counted::Counted;
use fearless_simd::Simd;
use feistel::Feistel;

const MAX_BLOCK_BITS: usize = 32;
/// A row of a narrower word would not fill the two lines that the kernels need.
const MIN_WORD_BITS: usize = 5;

/// How the gates spread a row.
pub enum Kernel {
    Addition(Addition),
    Feistel(Feistel),
    Counted(Counted),
}

/// How many rows and columns there are. A cell's number is its row, and below that its column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    pub row_bits: usize,
    pub column_bits: usize,
}

impl Grid {
    pub fn bits(self) -> usize {
        self.row_bits + self.column_bits
    }

    pub fn rows(self) -> usize {
        1 << self.row_bits
    }

    /// In each row.
    pub fn lines(self) -> usize {
        (1usize << self.column_bits).div_ceil(LANES)
    }

    #[inline(always)]
    pub fn cell(self, row: u32, column: u32) -> u32 {
        row << self.column_bits | column
    }

    #[inline(always)]
    pub fn row(self, cell: u32) -> u32 {
        cell >> self.column_bits
    }

    #[inline(always)]
    pub fn column(self, cell: u32) -> u32 {
        cell & word_mask(self.column_bits)
    }
}

pub struct Transition {
    pub grid: Grid,
    pub kernel: Kernel,
    /// From a difference to the cell where it lies between rounds: row `b`, and column `a ^ shear(b)`.
    pub entry: Linear,
    /// Zero where the cipher allows. Otherwise it lets a round move cells first within rows, and then within columns.
    pub shear: Linear,
    /// From row `b` and column `g` to the difference after the round.
    pub exit: Linear,
}

impl Transition {
    pub fn of(cipher: &Cipher) -> Result<Self, TableError> {
        let refusal = || TableError::Unsupported(cipher.name().into());
        if cipher.notation().block_bits() > MAX_BLOCK_BITS || cipher.check_steps().is_err() {
            return Err(refusal());
        }
        let (round, notation) = (cipher.round(0), cipher.notation());
        if notation.block_words == 2
            && notation.bits >= MIN_WORD_BITS
            && (0..cipher.rounds())
                .map(|index| cipher.round(index))
                .all(|it| it.is_wired_like(&round) && it.spreads_like(&round))
            && let Some((kernel, entry, exit)) = Addition::find(cipher, &round).or_else(|| Feistel::find(&round))
        {
            return Ok(Self::sheared(
                Grid { row_bits: notation.bits, column_bits: notation.bits },
                kernel,
                &entry,
                exit,
            ));
        }
        Self::counted(cipher).ok_or_else(refusal)
    }

    /// By trying every block.
    pub fn counted(cipher: &Cipher) -> Option<Self> {
        let (kernel, column_bits) = (Kernel::Counted(Counted::new(cipher)?), cipher.round(0).block_bits());
        let same = Linear::new(column_bits, |difference| difference);
        Some(Self::sheared(Grid { row_bits: 0, column_bits }, kernel, &same, same.clone()))
    }

    /// `entry` and `exit` can be inverted. So over a quarter of all shears will do.
    fn sheared(grid: Grid, kernel: Kernel, entry: &Linear, exit: Linear) -> Self {
        let random = |seed| {
            let images = random_words(seed, grid.row_bits, grid.column_bits);
            Linear::new(grid.row_bits, |bit| images[bit.ilog2() as usize])
        };
        let simple = [0, u32::MAX].map(|mask| Linear::new(grid.row_bits, |bit| bit & mask));
        let mut candidates = simple.into_iter().chain((0..).map(random)).map(|shear| {
            let sheared = |cell| cell ^ shear.of(grid.row(cell));
            (Linear::new(grid.bits(), |difference| sheared(entry.of(difference))), shear)
        });
        let keeps_columns_apart = |(entry, _): &(Linear, Linear)| {
            Linear::new(grid.column_bits, |g| grid.column(entry.of(exit.of(g)))).inverse().is_some()
        };
        let (entry, shear) = candidates.find(keeps_columns_apart).expect("the candidates never end");
        Self { grid, kernel, entry, shear, exit }
    }

    /// Passes row `b` through the gates of a round, counted from 0. The result, by `g`, is in the scratch.
    #[inline(always)]
    pub fn spread<'a, S: Simd>(
        &self,
        simd: S,
        round: usize,
        b: u32,
        row: &[Line],
        scratch: &'a mut Scratch,
    ) -> &'a [Line] {
        let Scratch { result, spare } = scratch;
        result.resize(row.len(), Line::ZERO);
        let shear = self.shear.of(b);
        match &self.kernel {
            Kernel::Addition(addition) => addition.spread(simd, b, shear, row, result, spare),
            Kernel::Feistel(feistel) => feistel.spread(simd, b, shear, row, result, spare),
            Kernel::Counted(counted) => counted.spread(round, row, result),
        }
        result
    }
}

/// One thread's buffers.
#[derive(Default)]
pub struct Scratch {
    result: Vec<Line>,
    spare: Vec<Line>,
}
