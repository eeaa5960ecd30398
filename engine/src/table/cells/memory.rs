//! Zeroed memory for tables, aligned to a cache line at least.

#[cfg(not(target_family = "wasm"))]
pub type Memory = memmap2::MmapMut;

/// None if the system refuses it.
#[cfg(not(target_family = "wasm"))]
pub fn mapped(bytes: u64) -> Option<Memory> {
    let memory = Memory::map_anon(bytes.try_into().ok()?).ok()?;
    // Without huge pages it works all the same, more slowly.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    Some(memory)
}

#[cfg(target_family = "wasm")]
pub use heap::{Memory, mapped};

/// A browser maps no pages.
#[cfg(target_family = "wasm")]
mod heap {
    use crate::lanes::Line;

    pub struct Memory(Vec<Line>, usize);

    pub fn mapped(bytes: u64) -> Option<Memory> {
        let bytes = usize::try_from(bytes).ok()?;
        Some(Memory(bytemuck::try_zeroed_vec(bytes.div_ceil(size_of::<Line>())).ok()?, bytes))
    }

    impl std::ops::Deref for Memory {
        type Target = [u8];

        fn deref(&self) -> &[u8] {
            &bytemuck::cast_slice(&self.0)[..self.1]
        }
    }

    impl std::ops::DerefMut for Memory {
        fn deref_mut(&mut self) -> &mut [u8] {
            &mut bytemuck::cast_slice_mut(&mut self.0)[..self.1]
        }
    }
}
