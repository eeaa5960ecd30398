//! The network as a Burn module: the reference for the fast paths, and the path for shapes that a GPU's lacks.

use super::{Activation, Architecture, Layer, Network, Padding};
use crate::device::{DeviceError, Pending};
use crate::distinguisher::Distinguisher;
use crate::lanes::pieces;
use crate::pairs::{InputWords, Pairs};
use burn::module::{Module, Param};
use burn::tensor::activation::relu;
use burn::tensor::{Device, Int, Tensor, TensorData};

#[cfg(feature = "native")]
mod learner;
#[cfg(feature = "native")]
pub use learner::learner;

/// Outputs of the widest layer in one pass, which bounds the memory of inference.
const PASS_VALUES: usize = 1 << 21;

#[derive(Module, Debug)]
struct Block {
    /// `[tap * input, output]`
    kernel: Param<Tensor<2>>,
    gamma: Param<Tensor<1>>,
    beta: Param<Tensor<1>>,
    mean: Tensor<1>,
    variance: Tensor<1>,
    bias: Option<Param<Tensor<1>>>,
    #[module(skip)]
    layer: Layer,
}

impl Block {
    /// `[sample, position, input]` to `[sample * position, output]`, as one matrix product.
    fn convolve(&self, input: Tensor<3>) -> Tensor<2> {
        let Layer { positions, sources, inputs, taps, dilation, padding, .. } = self.layer;
        let (samples, reach) = (input.dims()[0], taps / 2 * dilation);
        let columns = if taps == 1 {
            input
        } else if self.layer.is_grid() || taps == 2 {
            // One position more, of zeros, for the taps that read none.
            let padded = Tensor::cat(vec![input.clone(), input.zeros_like().narrow(1, 0, 1)], 1);
            let sources =
                (0..positions * taps).map(|at| self.layer.source(at / taps, at % taps).unwrap_or(sources) as i32);
            let sources = TensorData::new(sources.collect(), [positions * taps]);
            padded.select(1, Tensor::<1, Int>::from_data(sources, &input.device()))
        } else {
            let copies = reach.div_ceil(positions);
            let margin = match padding {
                Padding::Zero => input.zeros_like(),
                Padding::Circular => input.clone(),
            };
            let mut parts = vec![margin; 2 * copies];
            parts.insert(copies, input);
            let (padded, start) = (Tensor::cat(parts, 1), copies * positions - reach);
            Tensor::cat((0..taps).map(|tap| padded.clone().narrow(1, start + tap * dilation, positions)).collect(), 2)
        };
        columns.reshape([samples * positions, taps * inputs]).matmul(self.kernel.val())
    }
}

#[derive(Module, Debug)]
struct Residual {
    blocks: Vec<Block>,
    output_kernel: Param<Tensor<2>>,
    output_bias: Param<Tensor<1>>,
}

impl Residual {
    fn new(architecture: &Architecture, values: &[f32], device: &Device) -> Self {
        let layout = architecture.layout();
        let vector = |range: std::ops::Range<usize>| Tensor::<1>::from_floats(&values[range], device);
        let matrix = |range: std::ops::Range<usize>, columns| {
            let data = TensorData::new(values[range.clone()].to_vec(), [range.len() / columns, columns]);
            Param::from_tensor(Tensor::from_data(data, device))
        };
        let block = |&layer: &Layer| Block {
            kernel: matrix(layer.kernel(), layer.outputs),
            gamma: Param::from_tensor(vector(layer.gamma())),
            beta: Param::from_tensor(vector(layer.beta())),
            mean: vector(layer.mean()),
            variance: vector(layer.variance()),
            bias: layer.has_norm_last().then(|| Param::from_tensor(vector(layer.bias()))),
            layer,
        };
        Self {
            blocks: layout.layers.iter().map(block).collect(),
            output_kernel: matrix(layout.output_kernel, 1),
            output_bias: Param::from_tensor(vector(layout.output_bias..layout.len)),
        }
    }

    /// `[pair, position, channel]`, where the input bits fill one channel after another.
    fn bits(&self, inputs: &InputWords, pairs: &Pairs, device: &Device) -> Tensor<3> {
        let (columns, channels) = (inputs.of(pairs), self.blocks[0].layer.inputs);
        let mut bits = Vec::with_capacity(columns.len() * inputs.bits());
        for sample in 0..pairs.len {
            for column in columns.chunks(pairs.len) {
                bits.extend((0..inputs.bits()).rev().map(|bit| (column[sample] >> bit & 1) as f32));
            }
        }
        let shape = [pairs.len, channels, inputs.count() * inputs.bits() / channels];
        Tensor::<3>::from_data(TensorData::new(bits, shape), device).swap_dims(1, 2)
    }

    /// Those bits to logits. `normalise` is batch norm, on `[row, channel]`.
    fn forward(&self, bits: Tensor<3>, mut normalise: impl FnMut(&Block, Tensor<2>) -> Tensor<2>) -> Tensor<1> {
        let stem = &self.blocks[0].layer;
        let samples = bits.dims()[0] * bits.dims()[1] / stem.sources;
        let mut shortcut: Option<Tensor<3>> = None;
        let mut latest = bits * (1.0 - stem.zero_bit()) + stem.zero_bit();
        for (index, block) in self.blocks.iter().enumerate() {
            let Layer { positions, sources, inputs, outputs, skip, activation, .. } = block.layer;
            let convolved = block.convolve(latest.clone().reshape([samples, sources, inputs]));
            let result = match block.bias.as_ref().map(|bias| bias.val().unsqueeze()) {
                None => activated(activation, normalise(block, convolved)),
                Some(bias) if block.layer.adds_input() => {
                    normalise(block, relu(convolved + bias) + latest.flatten(0, 1))
                }
                Some(bias) => normalise(block, relu(convolved + bias)),
            };
            latest = result.reshape([samples, positions, outputs]);
            if let Some(residual) = skip.and(shortcut.clone()) {
                latest = latest + residual;
            }
            if self.blocks.iter().any(|later| later.layer.skip == Some(index)) {
                shortcut = Some(latest.clone());
            }
        }
        latest.flatten::<2>(1, 2).matmul(self.output_kernel.val()).reshape([samples]) + self.output_bias.val()
    }
}

fn activated(activation: Activation, sums: Tensor<2>) -> Tensor<2> {
    match activation {
        Activation::Relu => relu(sums),
        Activation::Heaviside => {
            // The step's value with the ramp's gradient.
            let (step, ramp) = (sums.clone().greater_elem(0.0).float(), sums.clamp(-1.0, 1.0));
            ramp.clone() - ramp.detach() + step
        }
    }
}

async fn read(tensor: Tensor<1>) -> Result<Vec<f32>, DeviceError> {
    let data = tensor.into_data_async().await.map_err(|error| DeviceError::Failed(error.to_string()))?;
    Ok(data.iter().collect())
}

struct Inference {
    module: Residual,
    inputs: InputWords,
    epsilon: f64,
    device: Device,
}

pub fn distinguisher(device: &Device, network: &Network, inputs: &InputWords) -> Box<dyn Distinguisher> {
    Box::new(Inference {
        module: Residual::new(network.architecture(), network.values(), device),
        inputs: inputs.clone(),
        epsilon: network.architecture().epsilon.into(),
        device: device.clone(),
    })
}

impl Distinguisher for Inference {
    fn logits<'a>(&'a self, pairs: &'a Pairs) -> Pending<'a, Vec<f32>> {
        let normalise = |block: &Block, z| {
            let (mean, variance) = (block.mean.clone(), block.variance.clone());
            burn::tensor::module::batch_norm(z, block.gamma.val(), block.beta.val(), mean, variance, self.epsilon)
        };
        Box::pin(async move {
            let mut logits = Vec::with_capacity(pairs.len);
            for pass in pieces(pairs.len, self.appetite()) {
                let pass = pairs.slice(pass);
                logits.extend(
                    read(self.module.forward(self.module.bits(&self.inputs, &pass, &self.device), normalise)).await?,
                );
            }
            Ok(logits)
        })
    }

    fn appetite(&self) -> usize {
        let widths = self.module.blocks.iter().map(|Block { layer, .. }| layer.positions * layer.outputs);
        (PASS_VALUES / widths.max().unwrap_or(1)).max(1) * self.width()
    }

    fn width(&self) -> usize {
        let stem = &self.module.blocks[0].layer;
        stem.positions / stem.width
    }
}
