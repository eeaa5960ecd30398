//! A network's layers, and where each of their tensors lies in the flat buffer.

use super::{Activation, Padding};
use std::ops::Range;

/// What follows a layer's convolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Batch norm, the activation, and perhaps a residual add. There is no bias: batch norm would cancel it.
    NormFirst,
    /// A bias, ReLU, and batch norm. As a first layer it reads bits as -1 and 1.
    NormLast,
    /// The same, with the layer's own input added before batch norm.
    NormLastWithInput,
}

/// A convolution and what follows it. Activations are `[sample][position][channel]`, so a dense layer is one of
/// these with one position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layer {
    pub positions: usize,
    /// Positions of its input.
    pub sources: usize,
    /// Positions in a row. Where there are several rows, the taps are three in each of three.
    pub width: usize,
    pub inputs: usize,
    pub outputs: usize,
    pub taps: usize,
    /// Taps of a row that read positions before the output's own.
    pub lead: usize,
    pub dilation: usize,
    pub form: Form,
    pub padding: Padding,
    pub activation: Activation,
    /// The layer whose result is added after the ReLU.
    pub skip: Option<usize>,
    /// Where the layer's tensors start in the flat buffer.
    pub start: usize,
}

impl Layer {
    /// With one tap.
    pub(super) fn new(positions: usize, inputs: usize, outputs: usize) -> Self {
        let (sources, width, form, padding) = (positions, positions, Form::NormFirst, Padding::Zero);
        let (taps, lead, dilation, activation) = (1, 0, 1, Activation::Relu);
        Self {
            positions,
            sources,
            width,
            inputs,
            outputs,
            taps,
            lead,
            dilation,
            form,
            padding,
            activation,
            skip: None,
            start: 0,
        }
    }

    pub fn has_norm_last(&self) -> bool {
        self.form != Form::NormFirst
    }

    pub fn adds_input(&self) -> bool {
        self.form == Form::NormLastWithInput
    }

    /// What a first layer reads for a bit that is 0. For a 1 it reads 1.
    pub fn zero_bit(&self) -> f32 {
        if self.has_norm_last() { -1.0 } else { 0.0 }
    }

    /// Whether, as the layer with this index, it adds the stem's result across other blocks.
    pub fn skips_far(&self, index: usize) -> bool {
        self.skip.is_some_and(|skip| skip + 2 < index)
    }

    pub fn is_grid(&self) -> bool {
        self.width < self.positions
    }

    /// The position that `tap` reads for the output at `position`; none in zero padding.
    pub fn source(&self, position: usize, tap: usize) -> Option<usize> {
        self.source_beside(position, tap, 0)
    }

    /// The same, so many taps further along its row.
    pub fn source_beside(&self, position: usize, tap: usize, further: usize) -> Option<usize> {
        let (mut row, mut tap) = (position / self.width, tap);
        if self.is_grid() && self.taps > 1 {
            row = (row + tap / 3).checked_sub(1).filter(|row| row * self.width < self.positions)?;
            tap %= 3;
        }
        let column =
            (position % self.width + (tap + further) * self.dilation) as isize - (self.lead * self.dilation) as isize;
        let column = match self.padding {
            Padding::Zero => {
                usize::try_from(column).ok().filter(|&column| column < self.width + self.sources - self.positions)?
            }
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

    /// Empty where batch norm comes first. It is the layer's last tensor.
    pub fn bias(&self) -> Range<usize> {
        let all = self.per_channel(4);
        if self.has_norm_last() { all } else { all.start..all.start }
    }

    fn per_channel(&self, index: usize) -> Range<usize> {
        let start = self.kernel().end + index * self.outputs;
        start..start + self.outputs
    }
}

/// The layers in order (stem, blocks, head), and the linear output that follows them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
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
    /// After the other layers, and before the output.
    pub(super) fn push(&mut self, layer: Layer) {
        let layer = Layer { start: self.output_kernel.start, ..layer };
        self.output_kernel = layer.bias().end..layer.bias().end + layer.outputs;
        (self.output_bias, self.len) = (self.output_kernel.end, self.output_kernel.end + 1);
        self.layers.push(layer);
    }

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
            if layer.has_norm_last() {
                push("bias", vec![layer.outputs], Role::Affine, layer.bias());
            }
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

    pub fn skips_far(&self) -> bool {
        self.layers.iter().enumerate().any(|(index, layer)| layer.skips_far(index))
    }

    /// For one pair, at inference, as a plain convolution would need them.
    pub fn multiplications(&self) -> usize {
        self.layers.iter().map(|layer| layer.positions * layer.kernel().len()).sum::<usize>() + self.output_kernel.len()
    }
}
