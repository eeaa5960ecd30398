//! Buffers on the device.

use super::chip::{Chip, VECTOR_BYTES};
use crate::device::DeviceError;
use bytemuck::Pod;
use cubecl::bytes::Bytes;
use cubecl::prelude::{BufferArg, Client};
use cubecl::server::Handle;
use half::f16;

pub fn failed(error: impl std::fmt::Display) -> DeviceError {
    DeviceError::Failed(error.to_string())
}

pub struct Buffer {
    handle: Handle,
    len: usize,
}

impl Buffer {
    pub fn arg(&self) -> BufferArg {
        // SAFETY: the buffer was made with this many elements.
        unsafe { BufferArg::from_raw_parts(self.handle.clone(), self.len) }
    }

    /// The first few of a buffer of f32 or u32.
    #[cfg(feature = "native")]
    pub fn start(&self, len: usize) -> Self {
        Self { handle: self.handle.clone().offset_end(4 * (self.len - len) as u64), len }
    }

    /// Overwrites the buffer's start, after all that is queued.
    pub fn write<T: Pod>(&self, client: &Client, values: &[T]) {
        client.write(&self.handle, Bytes::from_bytes_vec(bytemuck::cast_slice(values).to_vec()));
    }

    /// Waits for all that is queued. A launch that failed shows here.
    pub async fn read<T: Pod>(&self, client: &Client) -> Result<Vec<T>, DeviceError> {
        let bytes = client.read_async(vec![self.handle.clone()]).await.map_err(failed)?;
        Ok(bytemuck::pod_collect_to_vec(&bytes[0][..self.len * size_of::<T>()]))
    }
}

/// Makes one job's buffers, and refuses those that the device cannot have.
pub struct Memory<'a> {
    client: &'a Client,
    used: u64,
}

impl<'a> Memory<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, used: 0 }
    }

    fn claim(&mut self, len: usize, size: usize) -> Result<usize, DeviceError> {
        let (limits, bytes) = (&self.client.properties().memory, len as u64 * size as u64);
        self.used += bytes;
        // Kernels count in 32 bits.
        let largest = limits.max_page_size.min(u32::MAX.into());
        let demands = [(bytes, largest), (self.used, limits.max_memory().unwrap_or(u64::MAX))];
        match demands.into_iter().find(|(needed, limit)| needed > limit) {
            Some((needed, limit)) => Err(DeviceError::TooLarge { needed, limit }),
            None => Ok(bytes as usize),
        }
    }

    fn empty(&mut self, len: usize, size: usize) -> Result<Buffer, DeviceError> {
        Ok(Buffer { handle: self.client.empty(self.claim(len, size)?), len })
    }

    /// Not yet written.
    pub fn vectors(&mut self, len: usize) -> Result<Buffer, DeviceError> {
        self.empty(len, VECTOR_BYTES)
    }

    /// Of f32 or u32, not yet written.
    pub fn scalars(&mut self, len: usize) -> Result<Buffer, DeviceError> {
        self.empty(len, 4)
    }

    /// The same outside the pools, so that it takes no more than it needs and is given back when it is dropped.
    #[cfg(feature = "native")]
    pub fn dedicated(&mut self, len: usize) -> Result<Buffer, DeviceError> {
        let (client, bytes) = (self.client, self.claim(len, 4)?);
        Ok(Buffer { handle: client.memory_dedicated_allocation(bytes, |bytes| client.empty(bytes)), len })
    }

    pub fn upload<T: Pod>(&mut self, values: &[T]) -> Result<Buffer, DeviceError> {
        self.claim(values.len(), size_of::<T>())?;
        Ok(Buffer { handle: self.client.create_from_slice(bytemuck::cast_slice(values)), len: values.len() })
    }

    /// In the type that the chip multiplies.
    pub fn weights(&mut self, chip: Chip, values: &[f32]) -> Result<Buffer, DeviceError> {
        if !chip.uses_f16() {
            return self.upload(values);
        }
        let largest = f16::MAX.to_f32();
        self.upload(&values.iter().map(|value| f16::from_f32(value.clamp(-largest, largest))).collect::<Vec<_>>())
    }
}
