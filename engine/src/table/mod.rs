//! The exact distribution of differences after some rounds, if round keys are independent: a Markov chain's.
//! docs/tables.md tells how it is computed.

mod carries;
mod cells;
mod distinguisher;
mod linear;
mod survey;
#[cfg(test)]
mod tests;
mod transition;

pub use distinguisher::Lookup;
pub use survey::Survey;

use crate::cipher::{Cipher, CipherError};
use crate::device::{Device, DeviceError};
use crate::network::cpu::Cpu;
use crate::pairs::Setting;
use cells::{Dense, Moves, Sparse};
use linear::Linear;
use transition::{Transition, pack};

/// The last round stays sparse up to one part in so many of a full table's memory.
const LAST_SPARSE_PARTS: u64 = 4;
/// And the others up to this, as one that is fuller is followed by a full one.
const SPARSE_PARTS: u64 = 32;
const GIB: f64 = (1 << 30) as f64;

#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error(
        "{0} has no exact table. That needs a block of up to 16 bits, with a round key that is XORed in or has up to \
         8 bits; or two words of up to 16 bits, with one addition a round or a quadratic Feistel function"
    )]
    Unsupported(String),
    #[error(
        "the table of {rounds} rounds needs {:.1} GiB of memory, and {:.1} GiB are free; fewer rounds may fit",
        *needed as f64 / GIB, *free as f64 / GIB
    )]
    Memory { rounds: usize, needed: u64, free: u64 },
    #[error(transparent)]
    Cipher(#[from] CipherError),
    #[error(transparent)]
    KeyAverage(#[from] crate::distinguisher::KeyAverageError),
    #[error(transparent)]
    Device(#[from] DeviceError),
}

enum Cells {
    Sparse(Sparse),
    Dense(Dense),
}

pub struct Table {
    cipher: Cipher,
    difference: Vec<u32>,
    rounds: usize,
    transition: Transition,
    /// From a difference to its cell.
    place: Linear,
    cells: Cells,
    cpu: Cpu,
    memory: u64,
}

impl Table {
    /// For the setting's cipher and difference, before the first round. It takes up to `memory` bytes of the host's.
    pub fn new(setting: &Setting, device: &Device, memory: u64) -> Result<Self, TableError> {
        Self::with_transition(setting, Transition::of(setting.cipher())?, device, memory)
    }

    fn with_transition(
        setting: &Setting,
        transition: Transition,
        device: &Device,
        memory: u64,
    ) -> Result<Self, TableError> {
        let (place, grid) = (transition.entry.clone(), transition.grid);
        let cell = place.of(pack(setting.difference().iter().copied(), setting.notation().bits));
        let start = Sparse::new(grid, cell, (1u64 << grid.bits()) as f32);
        let cells = Cells::Sparse(start.ok_or(TableError::Memory { rounds: 0, needed: 1, free: 0 })?);
        let (cipher, difference) = (setting.cipher().clone(), setting.difference().into());
        Ok(Self { cipher, difference, rounds: 0, transition, place, cells, cpu: device.host(), memory })
    }

    pub fn rounds(&self) -> usize {
        self.rounds
    }

    /// Where its full rounds run. Sparse ones run on the CPU.
    pub fn device(&self) -> Device {
        Device::Cpu(self.cpu)
    }

    pub fn is_sparse(&self) -> bool {
        matches!(self.cells, Cells::Sparse(_))
    }

    /// Whether it is the table of this setting's cipher and difference, at any round.
    pub fn is_for(&self, setting: &Setting) -> bool {
        self.cipher == *setting.cipher() && self.difference == setting.difference()
    }

    /// Refuses rounds that do not fit the memory. Where a full table would not, it computes them to find out.
    pub async fn check_room(mut self, rounds: usize) -> Result<(), TableError> {
        let full = Dense::bytes(self.transition.grid);
        while self.rounds < rounds && self.memory < full + full / SPARSE_PARTS {
            self.advance(rounds).await?;
        }
        Ok(())
    }

    /// Adds one round, on the way to `target` rounds.
    pub async fn advance(&mut self, target: usize) -> Result<(), TableError> {
        self.cipher.check_rounds(self.rounds + 1)?;
        let (level, grid) = (self.cpu.level(), self.transition.grid);
        if let Cells::Sparse(sparse) = &self.cells {
            let parts = if self.rounds + 1 < target { SPARSE_PARTS } else { LAST_SPARSE_PARTS };
            let limit = (Dense::bytes(grid) / parts).min(self.memory.saturating_sub(sparse.bytes()));
            // A table of one row is small.
            let next = (grid.rows() > 1).then(|| sparse.advance(level, &self.transition, self.rounds, limit));
            if let Some(next) = next.flatten() {
                (self.cells, self.rounds) = (Cells::Sparse(next), self.rounds + 1);
                return Ok(());
            }
            let needed = Dense::bytes(grid) + sparse.bytes();
            let dense = if needed <= self.memory { Dense::new(grid, sparse) } else { None };
            self.cells = Cells::Dense(dense.ok_or(TableError::Memory { rounds: target, needed, free: self.memory })?);
        }
        let moves = Moves::new(&self.transition, &self.place);
        if let Cells::Dense(dense) = &mut self.cells {
            dense.advance(level, &self.transition, self.rounds, &moves);
        }
        (self.place, self.rounds) = (moves.place, self.rounds + 1);
        Ok(())
    }
}
