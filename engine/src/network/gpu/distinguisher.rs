//! A trained network on the device.

use super::chip::{Chip, VECTOR_BYTES};
use super::draw::{self, Bits};
use super::inference::{Inference, infer};
use super::memory::{Buffer, Memory};
use super::padded::Padded;
use super::tally;
use crate::device::{DeviceError, Pending};
use crate::distinguisher::Distinguisher;
use crate::evaluation::Tally;
use crate::network::Network;
use crate::pairs::{InputWords, Pairs, Stream};
use cubecl::prelude::{Client, CubeCount, CubeDim};

/// Of input bits in one launch. WebGPU promises buffers of twice this size.
const LAUNCH_BYTES: usize = 64 << 20;
const TALLY_SLOTS: usize = 8192;

pub struct GpuDistinguisher {
    client: Client,
    chip: Chip,
    plan: Inference,
    bits: Bits,
    weights: Buffer,
    values: Buffer,
    appetite: usize,
}

impl GpuDistinguisher {
    pub fn new(gpu: &super::Gpu, plan: Inference, network: &Network, inputs: &InputWords) -> Result<Self, DeviceError> {
        let (chip, mut memory) = (gpu.chip, Memory::new(&gpu.client));
        let mut folded = network.values().to_vec();
        for layer in &network.architecture().layout().layers {
            let (kernel, bias) = network.folded(layer);
            folded[layer.kernel()].copy_from_slice(&kernel);
            if layer.has_norm_last() {
                folded[layer.gamma().start..layer.beta().end].copy_from_slice(&network.norm(layer).concat());
            } else {
                folded[layer.beta()].copy_from_slice(&bias);
            }
        }
        let padded = Padded::new(chip, network.architecture());
        let values = padded.widen(&folded);
        Ok(Self {
            client: gpu.client.clone(),
            chip,
            plan,
            bits: Bits::new(chip, inputs, &padded.layout.layers[0]),
            weights: memory.weights(chip, &padded.pack(&values)[..padded.section()])?,
            values: memory.upload(&values)?,
            appetite: match (gpu.software, chip.uses_f16()) {
                (true, _) => 1 << 12,
                (false, false) => 1 << 17,
                (false, true) => 1 << 20,
            },
        })
    }

    /// The most samples in one launch.
    fn launch_size(&self) -> usize {
        let for_memory = LAUNCH_BYTES / (self.bits.vectors(1) * VECTOR_BYTES);
        for_memory.min(self.appetite).min(super::MAX_CUBES * self.plan.samples())
    }

    fn infer(&self, input: &Buffer, logits: &Buffer, samples: usize) {
        // SAFETY, here and below: a kernel touches `samples` samples, and the buffers hold as many.
        unsafe {
            infer::launch_unchecked(
                &self.client,
                CubeCount::new_1d(samples.div_ceil(self.plan.samples()) as u32),
                self.chip.cube(),
                self.chip.width(),
                input.arg(),
                self.weights.arg(),
                self.values.arg(),
                logits.arg(),
                samples,
                self.plan.clone(),
                self.chip.number(),
            );
        }
    }

    /// Queues the work. The logits will be in the buffer.
    fn launch_pairs(&self, pairs: &Pairs) -> Result<Buffer, DeviceError> {
        let mut memory = Memory::new(&self.client);
        let (words, input) = (memory.upload(&pairs.words)?, memory.vectors(self.bits.vectors(pairs.len))?);
        self.bits.spread(&self.client, &words, &input, pairs.len);
        let logits = memory.scalars(pairs.len)?;
        self.infer(&input, &logits, pairs.len);
        Ok(logits)
    }

    /// Queues the work. The slots of the tally will be in the buffer.
    fn launch_stream(&self, stream: &Stream, first: u64, count: usize) -> Result<Buffer, DeviceError> {
        let (mut memory, size) = (Memory::new(&self.client), count.clamp(1, self.launch_size()));
        let (input, labels, logits) =
            (memory.vectors(self.bits.vectors(size))?, memory.scalars(2 * size)?, memory.scalars(size)?);
        let tallies = memory.upload(&vec![0f32; tally::FIELDS * TALLY_SLOTS])?;
        let source = draw::Source::of(stream);
        for done in (0..count).step_by(size) {
            let samples = size.min(count - done);
            let schedule = memory.upload(&draw::schedule(draw::arguments(stream, first + done as u64, samples)))?;
            self.bits.draw(&self.client, &source, [&schedule, &input, &labels], samples, None);
            self.infer(&input, &logits, samples);
            unsafe {
                tally::count::launch_unchecked(
                    &self.client,
                    CubeCount::new_1d((TALLY_SLOTS / draw::UNITS) as u32),
                    CubeDim::new_1d(draw::UNITS as u32),
                    logits.arg(),
                    labels.arg(),
                    tallies.arg(),
                    samples,
                    TALLY_SLOTS,
                );
            }
        }
        Ok(tallies)
    }
}

impl Distinguisher for GpuDistinguisher {
    fn logits<'a>(&'a self, pairs: &'a Pairs) -> Pending<'a, Vec<f32>> {
        Box::pin(async {
            let (mut logits, size) = (Vec::with_capacity(pairs.len), self.launch_size());
            for first in (0..pairs.len).step_by(size) {
                let part = self.launch_pairs(&pairs.slice(first..pairs.len.min(first + size)))?;
                logits.extend(part.read::<f32>(&self.client).await?);
            }
            Ok(logits)
        })
    }

    fn tally<'a>(&'a self, stream: &'a Stream, first: u64, count: usize) -> Pending<'a, Tally> {
        Box::pin(async move { Ok(tally::add_up(&self.launch_stream(stream, first, count)?.read(&self.client).await?)) })
    }

    fn appetite(&self) -> usize {
        self.appetite
    }
}
