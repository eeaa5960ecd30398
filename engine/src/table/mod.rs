//! The exact distribution of differences after some rounds, if they form a Markov chain.
//! docs/tables.md tells how it is computed.

mod approximate;
mod carries;
mod cells;
mod distinguisher;
#[cfg(feature = "native")]
mod gpu;
mod queries;
mod survey;
#[cfg(test)]
mod tests;
mod transition;

pub use approximate::{ApproximateTable, Approximation};
pub use distinguisher::Lookup;
pub use survey::Survey;

use crate::cipher::{Cipher, CipherError, Truncated};
use crate::device::{Device, DeviceError};
use crate::linear::Linear;
use crate::model::FileError;
use crate::network::cpu::Cpu;
use crate::pairs::{Setting, SettingError};
use cells::{Dense, Moves, Sparse};
use transition::{Transition, pack};

/// The last round stays sparse up to one part in so many of a full table's memory.
const LAST_SPARSE_PARTS: u64 = 4;
/// And the others up to this, as one that is fuller is followed by a full one.
const SPARSE_PARTS: u64 = 32;

#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error(
        "{0} has no exact table. That needs a block of up to 16 bits, with a round key that is XORed in or has up to \
         8 bits; or two words of up to 16 bits, with one addition a round or a quadratic Feistel function. \
         A finish must be linear"
    )]
    Unsupported(String),
    /// How much is free is not known where the system refuses.
    #[error("the table of {rounds} round{} needs {} of memory, {}; earlier rounds are sparse and need less",
        if *rounds == 1 { "" } else { "s" },
        size(*needed as f64),
        free.map_or("which the system refuses".into(), |free| format!("and there is room for {}", size(free as f64)))
    )]
    Memory { rounds: usize, needed: u64, free: Option<u64> },
    #[error("a mask of {bits} bits needs a table of {}, and there is room for {}; clear some of its bits", size(*needed), size(*room))]
    HeavyMask { bits: u32, needed: f64, room: f64 },
    #[error("an approximate table needs {0}")]
    Approximate(&'static str),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Cipher(#[from] CipherError),
    #[error(transparent)]
    KeyAverage(#[from] crate::distinguisher::KeyAverageError),
    #[error(transparent)]
    Device(#[from] DeviceError),
}

fn size(bytes: f64) -> String {
    match bytes / f64::from(1 << 20) {
        mebibytes @ ..1024.0 => format!("{mebibytes:.1} MiB"),
        mebibytes @ ..1e9 => format!("{:.1} GiB", mebibytes / 1024.0),
        _ => format!("{bytes:.0e} bytes"),
    }
}

enum Cells {
    Sparse(Sparse),
    Dense(Dense),
    #[cfg(feature = "native")]
    Gpu(Box<gpu::GpuTable>),
}

pub struct Table {
    cipher: Cipher,
    difference: Truncated,
    rounds: usize,
    transition: Transition,
    /// From a difference to its cell.
    place: Linear,
    /// From a difference of ciphertexts to the one before the cipher's finish.
    unfinish: Linear,
    cells: Cells,
    /// Of the full rounds.
    device: Device,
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
        let unfinish = match setting.cipher().finish(1) {
            Some(finish) if finish.gates.is_empty() => {
                Linear::new(grid.bits(), |bit| finish.change(bit, 0).1).inverse()
            }
            Some(_) => None,
            None => Some(Linear::new(grid.bits(), |bit| bit)),
        };
        let unfinish = unfinish.ok_or_else(|| TableError::Unsupported(setting.cipher().name().into()))?;
        let cell = place.of(pack(setting.whole_difference()?.iter().copied(), setting.notation().bits));
        let start = Sparse::new(grid, cell, (1u64 << grid.bits()) as f32);
        let cells = Cells::Sparse(start.ok_or(TableError::Memory { rounds: 0, needed: 1, free: None })?);
        let (cipher, difference) = (setting.cipher().clone(), setting.difference().clone());
        let (cpu, device) = (
            device.host(),
            match device {
                #[cfg(feature = "native")]
                Device::Gpu(gpu) if gpu::GpuTable::fits(gpu, &transition) => Device::Gpu(gpu.in_f32()),
                _ => Device::Cpu(device.host()),
            },
        );
        Ok(Self { cipher, difference, rounds: 0, transition, place, unfinish, cells, device, cpu, memory })
    }

    /// From a difference of ciphertexts to its cell.
    fn ciphertext_place(&self) -> Linear {
        Linear::new(self.transition.grid.bits(), |bit| self.place.of(self.unfinish.of(bit)))
    }

    pub fn rounds(&self) -> usize {
        self.rounds
    }

    /// Where its full rounds run: the CPU if the GPU is too small for them. Sparse ones always run on the CPU.
    pub fn device(&self) -> Device {
        self.device.clone()
    }

    pub fn is_sparse(&self) -> bool {
        matches!(self.cells, Cells::Sparse(_))
    }

    /// Whether it is the table of this setting's cipher and difference, at any round.
    pub fn is_for(&self, setting: &Setting) -> bool {
        self.cipher == *setting.cipher() && self.difference == *setting.difference()
    }

    fn takes_host_memory(&self) -> bool {
        matches!(self.device, Device::Cpu(_)) || self.device.is_software()
    }

    /// Refuses rounds that do not fit the memory. Where a full table would not, it computes them to find out.
    pub async fn check_room(mut self, rounds: usize) -> Result<(), TableError> {
        let full = Dense::bytes(self.transition.grid);
        while self.rounds < rounds && self.takes_host_memory() && self.memory < full + full / SPARSE_PARTS {
            self.advance(rounds).await?;
        }
        Ok(())
    }

    /// Adds one round, on the way to `target` rounds.
    pub async fn advance(&mut self, target: usize) -> Result<(), TableError> {
        self.cipher.check_rounds(self.rounds + 1)?;
        let (level, grid) = (self.cpu.level(), self.transition.grid);
        if let Cells::Sparse(sparse) = &self.cells {
            let parts =
                if self.rounds + 1 < target || !self.takes_host_memory() { SPARSE_PARTS } else { LAST_SPARSE_PARTS };
            let limit = (Dense::bytes(grid) / parts).min(self.memory.saturating_sub(sparse.bytes()));
            // A table of one row is small.
            let next = (grid.rows() > 1).then(|| sparse.advance(level, &self.transition, self.rounds, limit));
            if let Some(next) = next.flatten() {
                (self.cells, self.rounds) = (Cells::Sparse(next), self.rounds + 1);
                return Ok(());
            }
            self.cells = self.filled_in(sparse, target)?;
        }
        let moves = Moves::new(&self.transition, &self.place);
        match &mut self.cells {
            Cells::Sparse(_) => unreachable!("it was just filled in"),
            Cells::Dense(dense) => dense.advance(level, &self.transition, self.rounds, &moves),
            #[cfg(feature = "native")]
            Cells::Gpu(table) => table.advance(&self.transition, &moves).await?,
        }
        (self.place, self.rounds) = (moves.place, self.rounds + 1);
        Ok(())
    }

    /// The same cells as a full table.
    fn filled_in(&self, sparse: &Sparse, rounds: usize) -> Result<Cells, TableError> {
        let grid = self.transition.grid;
        let needed = Dense::bytes(grid) + sparse.bytes();
        if self.takes_host_memory() && needed > self.memory {
            return Err(TableError::Memory { rounds, needed, free: Some(self.memory) });
        }
        #[cfg(feature = "native")]
        if let Device::Gpu(gpu) = &self.device {
            return Ok(Cells::Gpu(gpu::GpuTable::new(gpu, grid, sparse)?.into()));
        }
        Dense::new(grid, sparse).map(Cells::Dense).ok_or(TableError::Memory { rounds, needed, free: None })
    }
}
