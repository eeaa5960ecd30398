//! How each layer is cut into tiles for training. A layer that has no plan does not fit the device.

use super::backward::PARTIALS_A_CHANNEL;
use super::chip::Chip;
use super::norm::Norm;
use super::product::{Convolution, Correlation, divisors};
use super::tile::{Tile, Window};
use crate::network::{Form, Layer, Layout};

/// Activations that a unit handles of each tile, where the shape allows. With more, the backward pass
/// runs out of registers before two cubes share a multiprocessor.
const NUMBERS_A_UNIT: usize = 16;
/// With wider slabs, more cubes would each hold a partial gradient of a dense layer's whole kernel.
const MAX_GRADIENT_SLAB: usize = 64;

/// What a layer reads. Only z, the convolution's result, is stored for every layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Below {
    /// With no channels under the stem, which reads the input bits as they are.
    pub norm: Norm,
    /// Whether the result is stored too, after z. It is on the residual path.
    pub kept: bool,
    /// Whether the result includes that of an earlier layer.
    pub adds: bool,
    /// Whether a later layer includes it, and so has left a gradient for it.
    pub is_added: bool,
    /// Whether a ReLU follows its batch norm.
    pub rectifies: bool,
}

impl Below {
    pub fn of(layout: &Layout, index: usize, batch: usize) -> Self {
        let Some(below) = index.checked_sub(1) else {
            return Self {
                norm: Norm { channels: 0, rows: 0 },
                kept: false,
                adds: false,
                is_added: false,
                rectifies: false,
            };
        };
        let (adds, is_added) = (layout.layers[below].skip.is_some(), layout.is_skipped_from(below));
        let rectifies = !layout.layers[below].has_norm_last();
        Self { norm: norm(&layout.layers[below], batch), kept: adds || is_added, adds, is_added, rectifies }
    }

    pub fn is_layer(self) -> bool {
        self.norm.channels > 0
    }
}

fn norm(layer: &Layer, batch: usize) -> Norm {
    Norm { channels: layer.outputs, rows: batch * layer.positions }
}

/// Counts of samples that fill whole fragments, from the least up to a tile of `numbers` for each unit.
/// Matrix units get even counts, which keep each tap's corner aligned. DBitNet's rows have odd lengths, so its
/// last fragments stay partly empty.
pub fn sample_counts(chip: Chip, layer: Layer, numbers: usize) -> impl Iterator<Item = usize> {
    let Layer { positions, outputs: channels, .. } = layer;
    let counts = (u32::from(chip.uses_f16())..=8).map(|power| 1usize << power);
    let counts = counts
        .filter(move |samples| layer.has_norm_last() || (samples * positions).is_multiple_of(chip.side))
        .enumerate();
    counts.filter(move |(i, samples)| *i == 0 || samples * positions * channels <= numbers * chip.units).map(|it| it.1)
}

/// Counts of samples and widths of slabs. `spread` is among how many cubes each tile's slabs are shared.
fn cuts(chip: Chip, layer: Layer, batch: usize, spread: fn(usize) -> usize) -> impl Iterator<Item = (usize, usize)> {
    divisors(layer.inputs / chip.side).flat_map(move |slabs| {
        let counts = sample_counts(chip, layer, NUMBERS_A_UNIT).enumerate();
        let busy = counts.filter(move |(i, samples)| *i == 0 || samples * chip.cubes <= 2 * batch * spread(slabs));
        busy.map(move |(_, samples)| (samples, layer.inputs / slabs))
    })
}

/// A cube takes every so-manyth tile, and goes through the input's slabs in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ForwardPlan {
    pub form: Form,
    pub below: Below,
    pub norm: Norm,
    pub input: Window,
    pub output: Window,
    pub convolution: Convolution,
}

impl ForwardPlan {
    pub fn new(chip: Chip, layer: &Layer, below: Below, batch: usize) -> Option<Self> {
        let plans = cuts(chip, *layer, batch, |_| 1).filter_map(|(samples, slab)| {
            let input = Tile::new(chip, samples, layer.sources, slab).padded_for(layer).filled_for(layer.positions);
            let output = Tile::new(chip, samples, layer.positions, layer.outputs).filled_for(layer.positions);
            let light = slab == chip.side || input.rows() * slab <= 2 * NUMBERS_A_UNIT * chip.units;
            let floats = 2 * below.norm.channels + chip.units * chip.width();
            (light && chip.holds(input.vectors() + output.vectors(), floats)).then_some(Self {
                form: layer.form,
                below,
                norm: norm(layer, batch),
                input: Window { tile: input, batch, channels: layer.inputs },
                output: Window { tile: output, batch, channels: layer.outputs },
                convolution: Convolution::new(layer, input, output)?.holding_weights(),
            })
        });
        plans.max_by_key(|plan| (plan.input.tile.rows() * plan.input.tile.channels, plan.input.tile.rows()))
    }

    pub fn cubes(self) -> usize {
        self.input.tiles().min(self.input.tile.chip.cubes)
    }
}

/// A cube keeps to one slab of the input, whose part of the kernel's gradient it holds in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BackwardPlan {
    pub form: Form,
    pub below: Below,
    pub norm: Norm,
    pub input: Window,
    pub output: Window,
    /// From the gradient at z to that at the input.
    pub convolution: Convolution,
    pub correlation: Correlation,
    /// Weights in the kernel.
    pub weights: usize,
}

impl BackwardPlan {
    pub fn new(chip: Chip, layer: &Layer, below: Below, batch: usize) -> Option<Self> {
        // This pass adds nothing, and the first block can share the others' kernel.
        let below = Below { adds: false, ..below };
        let Layer { positions, sources, inputs, outputs, taps, lead, .. } = *layer;
        let transposed = Layer {
            positions: sources,
            sources: positions,
            inputs: outputs,
            outputs: inputs,
            lead: taps - 1 - lead,
            ..*layer
        };
        let plans = cuts(chip, *layer, batch, |slabs| slabs).filter_map(|(samples, slab)| {
            let input = Tile::new(chip, samples, sources, slab).filled_for(sources);
            let output = Tile::new(chip, samples, positions, outputs).padded_for(&transposed).filled_for(sources);
            let numbers = (2 * input.rows() * slab).max(layer.taps * slab * layer.outputs);
            let light = slab == chip.side || (slab <= MAX_GRADIENT_SLAB && numbers <= 2 * NUMBERS_A_UNIT * chip.units);
            let floats = 2 * below.norm.channels + 4 * layer.outputs + chip.units * chip.width();
            (light && chip.holds(2 * input.vectors() + output.vectors(), floats)).then_some(Self {
                form: layer.form,
                below,
                norm: norm(layer, batch),
                input: Window { tile: input, batch, channels: layer.inputs },
                output: Window { tile: output, batch, channels: layer.outputs },
                convolution: Convolution::new(&transposed, output, input)?,
                correlation: Correlation::new(layer, input, output)?,
                weights: layer.kernel().len(),
            })
        });
        plans.max_by_key(|plan| (plan.input.tile.rows() * plan.input.tile.channels, plan.input.tile.channels))
    }

    /// Cubes for each slab, and so partial gradients of the kernel.
    pub fn parts(self) -> usize {
        (self.input.tile.chip.cubes / self.input.slabs()).clamp(1, self.input.tiles())
    }

    /// From the layer's first partial to those of its bias, which follow the kernel's.
    pub fn bias_partials(self) -> usize {
        PARTIALS_A_CHANNEL * self.norm.channels + self.parts() * self.weights
    }

    /// Where the layer's input starts in the buffer below.
    pub fn input_start(self) -> usize {
        if self.below.kept { self.input.vectors() } else { 0 }
    }
}

/// A whole step.
#[derive(Clone, Debug)]
pub struct Plan {
    pub layers: Vec<(ForwardPlan, BackwardPlan)>,
    /// The last layer's z, for the output.
    pub top: Window,
}

impl Plan {
    pub fn new(chip: Chip, layout: &Layout, batch: usize) -> Option<Self> {
        if layout.skips_far() {
            return None;
        }
        let layers = layout.layers.iter().enumerate().map(|(index, layer)| {
            let below = Below::of(layout, index, batch);
            Some((ForwardPlan::new(chip, layer, below, batch)?, BackwardPlan::new(chip, layer, below, batch)?))
        });
        let layers = layers.collect::<Option<_>>()?;
        let channels = layout.output_kernel.len();
        let row = Tile::new(chip, 1, 1, channels);
        Some(Self { layers, top: Window { tile: Tile { samples: row.slots(), ..row }, batch, channels } })
    }

    pub fn output_cubes(&self) -> usize {
        self.top.tiles().min(self.top.tile.chip.cubes)
    }
}
