//! The two matrix products: a tile times weights, and a tile times a tile for the weights' gradient.

use super::chip::Chip;
use super::fragment::{Factors, Sums, worker};
use super::tile::Tile;
use crate::network::Layer;
use cubecl::cmma::{MatrixIdent, MatrixLayout};
use cubecl::prelude::*;

/// How workers share a result: each keeps a patch of `down` x `across` fragments in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Patch {
    down: usize,
    across: usize,
    /// Patches in a row of the result, and in all of it.
    columns: usize,
    count: usize,
}

impl Patch {
    /// The smallest patch that leaves none over, and of those the one with the fewest `loads`.
    fn new(chip: Chip, rows: usize, columns: usize, loads: impl Fn(usize, usize) -> usize) -> Option<Self> {
        const MAX_SUMS_A_UNIT: usize = 128;
        let (rows, columns) = (rows / chip.side, columns / chip.side);
        let patches = divisors(rows).flat_map(|down| {
            divisors(columns).map(move |across| Self {
                down,
                across,
                columns: columns / across,
                count: rows / down * (columns / across),
            })
        });
        patches
            .filter(|patch| patch.count <= chip.workers())
            .filter(|patch| patch.fragments() * chip.side * chip.side <= MAX_SUMS_A_UNIT * chip.lanes)
            .min_by_key(|patch| (patch.fragments(), loads(patch.down, patch.across)))
    }

    pub fn fragments(self) -> usize {
        self.down * self.across
    }
}

pub fn divisors(number: usize) -> impl Iterator<Item = usize> + Clone {
    (1..=number).filter(move |&divisor| number.is_multiple_of(divisor))
}

/// The first row and column of this worker's patch, counted in fragments.
#[cube]
fn corner(#[comptime] patch: Patch, #[comptime] chip: Chip) -> (usize, usize) {
    (worker(chip) / patch.columns * patch.down, worker(chip) % patch.columns * patch.across)
}

/// Where a weight lies in a packed matrix. Each fragment is in one piece, column by column, which is
/// how matrix units read it. So workers load weights straight from the cache, and any size fits.
#[cube]
pub fn packed(row: usize, column: usize, columns: usize, #[comptime] side: usize) -> usize {
    (row / side * columns + column) * side + row % side
}

/// A tile convolved with packed weights `[tap * inputs + input][output]`, or with a slab of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    pub input: Tile,
    pub output: Tile,
    pub patch: Patch,
    /// Whether a worker's weights wait in registers from the start, and so are on time and loaded once.
    holds_weights: bool,
    taps: usize,
    /// Rows from one tap to the next.
    shift: usize,
    lead: usize,
    /// Whether a dense layer reads the input's positions as one row.
    flattens: bool,
    inputs: usize,
    outputs: usize,
}

impl Convolution {
    pub fn new(layer: &Layer, input: Tile, output: Tile) -> Option<Self> {
        let Layer { taps, lead, inputs, outputs, .. } = *layer;
        let (chip, shift) = (input.chip, layer.dilation * input.samples);
        // Weights come from further away than the tile does.
        let loads = |down, across| tops(down, taps, shift, chip.side).len() + 2 * taps * across;
        let patch =
            Patch::new(chip, output.rows() + output.filled_for(output.positions).spare, output.channels, loads)?;
        let flattens = input.positions > layer.sources;
        let convolution =
            Self { input, output, patch, holds_weights: false, taps, shift, lead, flattens, inputs, outputs };
        (input.is_workable() && output.is_workable()).then_some(convolution)
    }

    /// Rows that only fill up a fragment. Both tiles need room for them, and nothing reads their result.
    pub fn spare_rows(self) -> usize {
        self.output.filled_for(self.output.positions).spare
    }

    /// Fragments along the tile's input channels.
    fn steps(self) -> usize {
        (if self.flattens { self.input.positions } else { 1 }) * self.input.channels / self.input.chip.side
    }

    /// For a kernel with registers to spare, if the weights are few enough.
    pub fn holding_weights(self) -> Self {
        /// The fragments that a worker needs of Gohr's layers.
        const MAX_HELD: usize = 6;
        let chip = self.input.chip;
        let is_one_slab = self.steps() * chip.side == self.inputs;
        let are_few = self.taps * self.steps() * self.patch.across <= MAX_HELD;
        Self { holds_weights: chip.uses_f16() && is_one_slab && are_few, ..self }
    }

    fn tops(self) -> Vec<usize> {
        tops(self.patch.down, self.taps, self.shift, self.input.chip.side)
    }
}

/// The first rows of the fragments that a patch reads. Taps share many, and each is loaded once.
fn tops(down: usize, taps: usize, shift: usize, side: usize) -> Vec<usize> {
    let mut tops: Vec<_> = (0..down * taps).map(|i| i / taps * side + i % taps * shift).collect();
    tops.sort_unstable();
    tops.dedup();
    tops
}

/// Appends the weights that this worker needs at one step. `start` is the slab's first weight.
#[cube]
fn load_weights<E: Float, N: Size>(
    factors: &mut Factors<E, N>,
    weights: &[Vector<E, N>],
    start: usize,
    step: usize,
    #[comptime] plan: Convolution,
) {
    let (patch, chip) = (plan.patch, plan.input.chip);
    let (_, column) = corner(patch, chip);
    let first = start / chip.width() + (step * plan.outputs + column * chip.side) * chip.span();
    #[unroll]
    for i in 0..plan.taps * patch.across {
        let offset = i / patch.across * plan.inputs * plan.outputs + i % patch.across * chip.side * chip.side;
        factors.load(weights, first + offset / chip.width(), chip.span(), MatrixIdent::B, MatrixLayout::ColMajor, chip);
    }
}

/// All of this worker's weights, if the plan holds them, or else none.
#[cube]
pub fn hold<E: Float, N: Size>(weights: &[Vector<E, N>], start: usize, #[comptime] plan: Convolution) -> Factors<E, N> {
    let mut held = Factors::<E, N>::new();
    if plan.holds_weights {
        #[unroll]
        for step in 0..plan.steps() {
            load_weights::<E, N>(&mut held, weights, start, step, plan);
        }
    }
    held
}

/// One step along the input channels, for every tap. Its weights are `rights`, from `first` on.
#[cube]
fn multiply<E: Float, N: Size>(
    tile: &[Vector<E, N>],
    step: usize,
    rights: &Factors<E, N>,
    #[comptime] first: usize,
    sums: &mut Sums<N>,
    #[comptime] plan: Convolution,
) {
    let (input, patch, chip, pitch) = (plan.input, plan.patch, plan.input.chip, plan.input.pitch());
    let (down, _) = corner(patch, chip);
    let mut left = (down * chip.side + (input.margin - plan.lead * plan.shift)) * pitch + step * chip.span();
    if plan.flattens {
        // A flattened row goes on at the next position.
        left += step / (input.channels / chip.side) * (input.samples * pitch - input.chunks());
    }
    let tops = plan.tops();
    let mut lefts = Factors::<E, N>::new();
    #[unroll]
    for i in 0..tops.len() {
        let top = comptime![tops[i]];
        lefts.load(tile, left + top * pitch, pitch, MatrixIdent::A, MatrixLayout::RowMajor, chip);
        #[unroll]
        for j in 0..plan.taps * patch.fragments() {
            let (tap, row, n) = (j / patch.fragments(), j / patch.across % patch.down, j % patch.across);
            if row * chip.side + tap * plan.shift == top {
                sums.add_product::<E>(row * patch.across + n, &lefts, i, rights, first + tap * patch.across + n, chip);
            }
        }
    }
}

/// Adds to this worker's patch. `held` is from [`hold`]. Needs a barrier after the tile is written.
#[cube]
pub fn convolve<E: Float, N: Size>(
    tile: &[Vector<E, N>],
    held: &Factors<E, N>,
    weights: &[Vector<E, N>],
    start: usize,
    sums: &mut Sums<N>,
    #[comptime] plan: Convolution,
) {
    if worker(plan.input.chip) < plan.patch.count {
        if plan.holds_weights {
            #[unroll]
            for step in 0..plan.steps() {
                multiply::<E, N>(tile, step, held, step * plan.taps * plan.patch.across, sums, plan);
            }
        } else {
            for step in 0..plan.steps() {
                let mut rights = Factors::<E, N>::new();
                load_weights::<E, N>(&mut rights, weights, start, step, plan);
                multiply::<E, N>(tile, step, &rights, 0usize, sums, plan);
            }
        }
    }
}

/// Writes this worker's patch to the output tile.
#[cube]
pub fn deliver<E: Float, N: Size>(sums: &Sums<N>, tile: &mut [Vector<E, N>], #[comptime] plan: Convolution) {
    let (patch, chip, pitch) = (plan.patch, plan.input.chip, plan.output.pitch());
    if worker(chip) < patch.count {
        let (down, column) = corner(patch, chip);
        #[unroll]
        for i in 0..patch.fragments() {
            let at = (down + i / patch.across) * (chip.side * pitch) + (column + i % patch.across) * chip.span();
            sums.store::<E>(i, tile, at, pitch, chip);
        }
    }
}

/// The gradient of a slab of a kernel, `[input][tap * outputs + output]`: the inputs' tile, transposed,
/// times the padded tile of the gradients at the outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Correlation {
    input: Tile,
    gradient: Tile,
    pub patch: Patch,
    shift: usize,
    lead: usize,
    inputs: usize,
}

impl Correlation {
    pub fn new(layer: &Layer, input: Tile, gradient: Tile) -> Option<Self> {
        let patch = Patch::new(input.chip, input.channels, layer.taps * layer.outputs, |down, across| down + across)?;
        Some(Self {
            input,
            gradient,
            patch,
            shift: layer.dilation * input.samples,
            lead: layer.lead,
            inputs: layer.inputs,
        })
    }
}

#[cube]
pub fn correlate<E: Float, N: Size>(
    inputs: &[Vector<E, N>],
    gradients: &[Vector<E, N>],
    sums: &mut Sums<N>,
    #[comptime] plan: Correlation,
) {
    let (input, gradient, patch, chip) = (plan.input, plan.gradient, plan.patch, plan.input.chip);
    let per_tap = gradient.channels / chip.side;
    if worker(chip) < patch.count {
        let (down, column) = corner(patch, chip);
        for step in 0..(input.rows() + input.spare) / chip.side {
            let mut lefts = Factors::<E, N>::new();
            #[unroll]
            for i in 0..patch.down {
                let at = step * (chip.side * input.pitch()) + (down + i) * chip.span();
                lefts.load(inputs, at, input.pitch(), MatrixIdent::A, MatrixLayout::ColMajor, chip);
            }
            let mut rights = Factors::<E, N>::new();
            #[unroll]
            for n in 0..patch.across {
                // The first tap carries an input to the furthest output.
                let row =
                    step * chip.side + (gradient.margin + plan.lead * plan.shift) - (column + n) / per_tap * plan.shift;
                let at = row * gradient.pitch() + (column + n) % per_tap * chip.span();
                rights.load(gradients, at, gradient.pitch(), MatrixIdent::B, MatrixLayout::RowMajor, chip);
                #[unroll]
                for i in 0..patch.down {
                    sums.add_product::<E>(i * patch.across + n, &lefts, i, &rights, n, chip);
                }
            }
        }
    }
}

/// Writes this worker's patch to a kernel's gradient, `[tap][input][output]`, from the slab's first weight on.
#[cube]
pub fn deliver_gradient<N: Size>(sums: &Sums<N>, kernel: &mut [f32], start: usize, #[comptime] plan: Correlation) {
    let (patch, chip, outputs) = (plan.patch, plan.input.chip, plan.gradient.channels);
    if worker(chip) < patch.count {
        let (down, across) = corner(patch, chip);
        #[unroll]
        for i in 0..patch.fragments() {
            let (input, column) = ((down + i / patch.across) * chip.side, (across + i % patch.across) * chip.side);
            let at = start + (column / outputs * plan.inputs + input) * outputs + column % outputs;
            sums.store_exactly(i, kernel, at, outputs, chip);
        }
    }
}
