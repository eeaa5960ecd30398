//! A network's weights, in the one flat buffer that every path reads and writes.

use super::{Architecture, ArchitectureError, Layer, Role, rules};
use crate::pairs::uniform;

/// An architecture with its weights, laid out as [`Architecture::layout`] says.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    architecture: Architecture,
    values: Vec<f32>,
}

impl Network {
    pub fn new(architecture: Architecture, values: Vec<f32>) -> Result<Self, ArchitectureError> {
        architecture.validate()?;
        let layout = architecture.layout();
        if values.len() != layout.len {
            return Err(ArchitectureError::WrongCount { expected: layout.len, found: values.len() });
        }
        for tensor in layout.tensors() {
            let least = if layout.layers.iter().any(|layer| layer.variance() == tensor.range) { 0.0 } else { f32::MIN };
            if !values[tensor.range].iter().all(|value| (least..=f32::MAX).contains(value)) {
                return Err(ArchitectureError::BadValue(tensor.name));
            }
        }
        Ok(Self { architecture, values })
    }

    /// As Keras starts: Glorot's uniform kernels, and batch norm that changes nothing.
    pub fn untrained(architecture: Architecture, seed: u64) -> Result<Self, ArchitectureError> {
        architecture.validate()?;
        let layout = architecture.layout();
        let mut values = uniform(seed, layout.len);
        for tensor in layout.tensors() {
            let values = &mut values[tensor.range];
            if tensor.role == Role::Kernel {
                let limit = (6.0 / (tensor.shape[0] * (tensor.shape[1] + tensor.shape[2])) as f32).sqrt();
                values.iter_mut().for_each(|value| *value = (2.0 * *value - 1.0) * limit);
            } else {
                values.fill(0.0);
            }
        }
        for layer in &layout.layers {
            values[layer.gamma()].fill(1.0);
            values[layer.variance()].fill(1.0);
        }
        Ok(Self { architecture, values })
    }

    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Batch norm at inference: each channel's scale and shift.
    pub fn norm(&self, layer: &Layer) -> [Vec<f32>; 2] {
        let [gamma, beta, mean, variance] =
            [layer.gamma(), layer.beta(), layer.mean(), layer.variance()].map(|range| &self.values[range]);
        let scales: Vec<f32> = (0..layer.outputs)
            .map(|c| gamma[c] * rules::inverse_deviation(variance[c], self.architecture.epsilon))
            .collect();
        let shifts = (0..layer.outputs).map(|c| beta[c] - mean[c] * scales[c]).collect();
        [scales, shifts]
    }

    /// A layer's kernel and a bias, for inference. Batch norm is folded in where it comes first.
    pub fn folded(&self, layer: &Layer) -> (Vec<f32>, Vec<f32>) {
        let (kernel, [scales, shifts]) = (&self.values[layer.kernel()], self.norm(layer));
        if layer.has_norm_last() {
            return (kernel.into(), self.values[layer.bias()].into());
        }
        (kernel.iter().zip(scales.iter().cycle()).map(|(w, scale)| w * scale).collect(), shifts)
    }
}
