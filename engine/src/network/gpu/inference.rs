//! Inference: the whole network in one kernel. A tile of samples never leaves its cube.

use super::chip::Chip;
use super::fragment::Sums;
use super::plan::sample_counts;
use super::product::{Convolution, convolve, deliver, hold};
use super::tile::{self, Tile, lookup, narrow, relu};
use crate::network::{Form, Layout};
use cubecl::prelude::*;

/// Activations that a unit handles of each tile, where the shape allows.
const NUMBERS_A_UNIT: usize = 32;

/// A layer, with batch norm folded into its kernel and a bias in the place of beta. Where batch norm comes last,
/// its scale and shift are in the places of gamma and beta.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Stage {
    convolution: Convolution,
    /// As the next layer reads it.
    result: Tile,
    kernel: usize,
    bias: usize,
    norm: Option<usize>,
    residual: Residual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Residual {
    Start,
    Leave,
    Add,
    /// And leave it as it was.
    AddStem,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inference {
    /// Every layer, but of residual blocks only the first, which stands for all.
    stages: Vec<Stage>,
    blocks: usize,
    /// Values from one block to the next in the flat buffer.
    block_stride: usize,
    output_kernel: usize,
    /// Vectors in the two tiles that the stages pass back and forth.
    input_room: usize,
    output_room: usize,
}

impl Inference {
    /// With as many samples in a tile as fit, since all of them share each load of the weights.
    pub fn new(chip: Chip, layout: &Layout) -> Option<Self> {
        let counts = sample_counts(chip, layout.layers[0], NUMBERS_A_UNIT);
        counts.filter_map(|samples| Self::with_samples(chip, layout, samples)).last()
    }

    fn with_samples(chip: Chip, layout: &Layout, samples: usize) -> Option<Self> {
        let layers = &layout.layers;
        let blocks = layers.iter().filter(|layer| layer.skip.is_some()).count();
        let mut input = Tile::new(chip, samples, layers[0].sources, layers[0].inputs);
        let (mut stages, mut input_room, mut output_room) = (Vec::new(), 0, 0);
        for (index, layer) in layers.iter().enumerate().filter(|(index, _)| !(3..=2 * blocks).contains(index)) {
            let output = Tile::new(chip, samples, layer.positions, layer.outputs);
            let next = layers.get(if index <= 2 * blocks { 1 } else { index + 1 });
            let result = next.map_or(output, |next| output.padded_for(next));
            let residual = match layer.form {
                _ if layer.skip.is_some() && layout.skips_far() => Residual::AddStem,
                _ if layer.adds_input() || layer.skip.is_some() => Residual::Add,
                Form::NormFirst if index > 0 => Residual::Leave,
                _ => Residual::Start,
            };
            let norm = layer.has_norm_last().then_some(layer.gamma().start);
            let bias = if layer.has_norm_last() { layer.bias() } else { layer.beta() }.start;
            let convolution = Convolution::new(layer, input, output)?.holding_weights();
            let spare = convolution.spare_rows();
            input_room = result.vectors().max(input.vectors() + spare * input.pitch()).max(input_room);
            output_room = (output.vectors() + spare * output.pitch()).max(output_room);
            stages.push(Stage { convolution, result, kernel: layer.start, bias, norm, residual });
            input = result;
        }
        let block_stride = if blocks > 0 { layers[3].start - layers[1].start } else { 0 };
        let output_kernel = layout.output_kernel.start;
        let plan = Self { stages, blocks, block_stride, output_kernel, input_room, output_room };
        chip.holds(input_room + output_room, 0).then_some(plan)
    }

    fn residual_trips(&self) -> usize {
        let kept = self.stages.iter().filter(|stage| stage.residual != Residual::Leave);
        kept.map(|stage| stage.result.trips()).max().unwrap_or(1)
    }

    /// That each cube takes.
    pub fn samples(&self) -> usize {
        self.stages[0].result.samples
    }
}

/// The row that this unit finishes on a trip. Where rows have four vectors, eight neighbouring units
/// take two rows that are four apart, and so touch each bank once.
#[cube]
fn own_row(#[comptime] trip: usize, #[comptime] tile: Tile) -> (usize, bool) {
    let (slot, held) = tile::slot(trip, tile);
    let row = if tile.chunks() == 4 && tile.rows().is_multiple_of(8) {
        slot / 8 * 8 + slot % 2 * 4 + slot / 2 % 4
    } else {
        slot
    };
    (row, held)
}

/// What a cube works in. The residual path stays in registers.
#[derive(CubeType)]
struct Bench<E: Float, N: Size> {
    inputs: Shared<[Vector<E, N>]>,
    outputs: Shared<[Vector<E, N>]>,
    residual: Array<Vector<E, N>>,
}

/// Waits for the inputs, and replaces them by a layer's result. The layer's numbers lie `offset` after the stage's.
#[cube]
fn apply<E: Float, N: Size>(
    bench: &mut Bench<E, N>,
    weights: &[Vector<E, N>],
    values: &[f32],
    offset: usize,
    #[comptime] stage: Stage,
) {
    let (output, chip, residual) = (stage.convolution.output, stage.result.chip, stage.residual);
    let mut products = Sums::<N>::zeros(stage.convolution.patch.fragments(), chip);
    let held = hold::<E, N>(weights, offset + stage.kernel, stage.convolution);
    let bias = lookup::<N>(values, offset + stage.bias + tile::chunk(output) * chip.width(), chip);
    sync_cube();
    convolve::<E, N>(&bench.inputs, &held, weights, offset + stage.kernel, &mut products, stage.convolution);
    deliver::<E, N>(&products, &mut bench.outputs, stage.convolution);
    sync_cube();
    if comptime![residual == Residual::Start] {
        tile::clear_margins::<E, N>(&mut bench.inputs, stage.result);
    }
    #[unroll]
    for trip in 0..output.trips() {
        let (row, held) = own_row(trip, output);
        if held {
            let mut result = relu::<N>(tile::get::<E, N>(&bench.outputs, row, output) + bias);
            if comptime![matches!(residual, Residual::Add | Residual::AddStem)] {
                result += Vector::<f32, N>::cast_from(bench.residual[trip]);
            }
            if comptime![stage.norm.is_some()] {
                let at = comptime![stage.norm.unwrap_or(0)] + tile::chunk(output) * chip.width();
                result = fma(result, lookup::<N>(values, at, chip), lookup::<N>(values, at + output.channels, chip));
            }
            let value = narrow::<E, N>(result, chip);
            if comptime![matches!(residual, Residual::Start | Residual::Add)] {
                bench.residual[trip] = value;
            }
            tile::put::<E, N>(&mut bench.inputs, row, value, stage.result);
        }
    }
}

/// From input bits to logits. `values` is the flat buffer, for the biases and the output's kernel.
#[cube(launch_unchecked)]
pub fn infer<E: Float, N: Size>(
    bits: &[Vector<E, N>],
    weights: &[Vector<E, N>],
    values: &[f32],
    logits: &mut [f32],
    samples: usize,
    #[comptime] plan: Inference,
    #[define(E)] _number: ElemType,
) {
    let (stem, top) = comptime![(plan.stages[0], plan.stages[plan.stages.len() - 1].result)];
    let (input, chip) = (stem.convolution.input, top.chip);
    let mut bench = Bench::<E, N> {
        inputs: tile::allocate::<E, N>(plan.input_room),
        outputs: tile::allocate::<E, N>(plan.output_room),
        residual: Array::new(plan.residual_trips()),
    };
    let first = CUBE_POS_X as usize * input.samples;

    #[unroll]
    for trip in 0..input.trips() {
        let (slot, held) = tile::slot(trip, input);
        // A tile that reaches beyond the samples repeats the last row.
        let source = min(first * input.positions + slot, samples * input.positions - 1);
        if held {
            let value = bits[source * input.chunks() + tile::chunk(input)];
            tile::put::<E, N>(&mut bench.inputs, tile::row_of(slot, input), value, input);
        }
    }
    apply::<E, N>(&mut bench, weights, values, 0usize, stem);
    if plan.blocks > 0 {
        for block in 0..plan.blocks {
            let offset = block * plan.block_stride;
            apply::<E, N>(&mut bench, weights, values, offset, comptime![plan.stages[1]]);
            apply::<E, N>(&mut bench, weights, values, offset, comptime![plan.stages[2]]);
        }
    }
    #[unroll]
    for later in comptime![1 + 2 * plan.blocks.min(1)]..plan.stages.len() {
        apply::<E, N>(&mut bench, weights, values, 0usize, comptime![plan.stages[later]]);
    }
    sync_cube();

    for row in range_stepped(UNIT_POS as usize, min(samples - first, top.samples), chip.units) {
        let mut products = Vector::<f32, N>::new(0.0f32);
        for chunk in 0..top.chunks() {
            let kernel = lookup::<N>(values, plan.output_kernel + chunk * chip.width(), chip);
            products += Vector::<f32, N>::cast_from(bench.inputs[row * top.pitch() + chunk]) * kernel;
        }
        logits[first + row] = tile::total::<N>(products, chip) + values[plan.output_kernel + top.channels];
    }
}
