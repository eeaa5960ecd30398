//! A network's layers, and where each of their tensors lies in the flat buffer.

use super::{Activation, Padding};
use std::ops::Range;

/// A convolution, batch norm, ReLU and perhaps a residual add. Activations are `[sample][position][channel]`,
/// so a dense layer is one of these with one position. There is no bias: batch norm would cancel it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layer {
    pub positions: usize,
    /// Positions in a row. Where there are several rows, the taps are three in each of three.
    pub width: usize,
    pub inputs: usize,
    pub outputs: usize,
    pub taps: usize,
    pub dilation: usize,
    pub padding: Padding,
    pub activation: Activation,
    /// The layer whose result is added after the ReLU.
    pub skip: Option<usize>,
    /// Where the layer's tensors start in the flat buffer.
    pub start: usize,
}

impl Layer {
    pub fn is_grid(&self) -> bool {
        self.width < self.positions
    }

    /// The position that `tap` reads for the output at `position`; none in zero padding.
    pub fn source(&self, position: usize, tap: usize) -> Option<usize> {
        self.source_beside(position, tap, 0)
    }

    /// The same, so many taps further along its row.
    pub fn source_beside(&self, position: usize, tap: usize, further: usize) -> Option<usize> {
        let (mut row, mut tap, mut taps) = (position / self.width, tap, self.taps);
        if self.is_grid() && taps > 1 {
            row = (row + tap / 3).checked_sub(1).filter(|row| row * self.width < self.positions)?;
            (tap, taps) = (tap % 3, 3);
        }
        let column =
            (position % self.width + (tap + further) * self.dilation) as isize - (taps / 2 * self.dilation) as isize;
        let column = match self.padding {
            Padding::Zero => usize::try_from(column).ok().filter(|&column| column < self.width)?,
            Padding::Circular => column.rem_euclid(self.width as isize) as usize,
        };
        Some(row * self.width + column)
    }

    /// `[tap][input][output]`
    pub fn kernel(&self) -> Range<usize> {
        self.start..self.start + self.taps * self.inputs * self.outputs
    }

    pub fn gamma(&self) -> Range<usize> {
        self.per_channel(0)
    }

    pub fn beta(&self) -> Range<usize> {
        self.per_channel(1)
    }

    pub fn mean(&self) -> Range<usize> {
        self.per_channel(2)
    }

    pub fn variance(&self) -> Range<usize> {
        self.per_channel(3)
    }

    fn per_channel(&self, index: usize) -> Range<usize> {
        let start = self.kernel().end + index * self.outputs;
        start..start + self.outputs
    }
}

/// The layers in order (stem, blocks, head), and the linear output that follows them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub layers: Vec<Layer>,
    pub output_kernel: Range<usize>,
    pub output_bias: usize,
    /// Values in the flat buffer.
    pub len: usize,
}

/// How training changes a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// By its gradient, with weight decay or an L2 penalty.
    Kernel,
    /// By its gradient alone.
    Affine,
    /// As a running average of the batches' statistics.
    Statistic,
}

/// A named part of the flat buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    pub name: String,
    pub shape: Vec<usize>,
    pub role: Role,
    pub range: Range<usize>,
}

impl Layout {
    /// They cover the flat buffer, in order.
    pub fn tensors(&self) -> Vec<Tensor> {
        let mut tensors = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            let mut push = |name, shape, role, range| {
                tensors.push(Tensor { name: format!("layers.{index}.{name}"), shape, role, range });
            };
            push("kernel", vec![layer.taps, layer.inputs, layer.outputs], Role::Kernel, layer.kernel());
            push("gamma", vec![layer.outputs], Role::Affine, layer.gamma());
            push("beta", vec![layer.outputs], Role::Affine, layer.beta());
            push("mean", vec![layer.outputs], Role::Statistic, layer.mean());
            push("variance", vec![layer.outputs], Role::Statistic, layer.variance());
        }
        let (range, bias) = (self.output_kernel.clone(), self.output_bias..self.len);
        tensors.push(Tensor {
            name: "output.kernel".into(),
            shape: vec![1, range.len(), 1],
            role: Role::Kernel,
            range,
        });
        tensors.push(Tensor { name: "output.bias".into(), shape: vec![1], role: Role::Affine, range: bias });
        tensors
    }

    /// Whether a later layer adds this one's result to its own.
    pub fn is_skipped_from(&self, index: usize) -> bool {
        self.layers.iter().any(|layer| layer.skip == Some(index))
    }

    /// For one pair, at inference, as a plain convolution would need them.
    pub fn multiplications(&self) -> usize {
        self.layers.iter().map(|layer| layer.positions * layer.kernel().len()).sum::<usize>() + self.output_kernel.len()
    }
}
