//! A layer's linear part, as matrix products. One tap is one product. More taps go through Winograd's
//! transform three at a time: one product for each point, with a row for each tile of four outputs.
//! Two taps that lie far apart would leave those tiles half empty, so they are copied side by side for one product.

mod chain;

use super::prefetch::Prefetch;
use super::product::{Left, multiply};
use super::walk::{Places, Walk};
use super::winograd::{self, OUTPUTS, POINTS, TAPS};
use crate::lanes::{LANES, Line, add_scaled, floats, floats_mut, lines_for, room, zeros};
use crate::network::{Layer, Layout};
use fearless_simd::{f32x16, prelude::*};

/// Four outputs, `dilation` apart.
struct Tile {
    targets: Places<OUTPUTS>,
    /// For each three taps.
    sources: Vec<Places<POINTS>>,
}

/// For the operands and results of the products.
#[derive(Default)]
pub struct Scratch {
    inputs: Vec<Line>,
    outputs: Vec<Line>,
    pub prefetch: Prefetch,
}

pub struct Convolution {
    pub layer: Layer,
    /// Lines of a sample's input and output.
    pub input_len: usize,
    pub output_len: usize,
    /// Lines of an output position.
    pub lines: usize,
    /// Channels of the layer below. A row of the product is several runs of them, each padded to whole lines.
    channels: usize,
    inner_lines: usize,
    /// Empty without Winograd's transform.
    tiles: Vec<Tile>,
    /// For each output, where two taps lie far apart.
    far: Vec<Places<2>>,
    /// `[point][inner][output line]`
    kernel: Vec<Line>,
    /// `[point][output][inner line]`
    transposed: Vec<Line>,
}

impl Convolution {
    pub fn new(layout: &Layout, index: usize) -> Self {
        let layer = layout.layers[index];
        let channels = index.checked_sub(1).map_or(layer.inputs, |below| layout.layers[below].outputs);
        let (input_lines, lines) = (layer.inputs / channels * lines_for(channels), lines_for(layer.outputs));
        let (thirds, is_far) = (layer.taps.div_ceil(TAPS), layer.taps == 2 && layer.dilation > 1);
        let far = |position| Places::at(|tap| layer.source(position, tap), layer.sources, input_lines);
        let tile = |first| {
            let target =
                |i| Some(first + i * layer.dilation).filter(|position| position / layer.width == first / layer.width);
            let sources =
                |third| Places::at(|i| layer.source_beside(first, third * TAPS, i), layer.sources, input_lines);
            Tile { targets: Places::at(target, layer.positions, lines), sources: (0..thirds).map(sources).collect() }
        };
        let starts_tile = |position: &usize| {
            layer.taps > 1 && !is_far && (position % layer.width / layer.dilation).is_multiple_of(OUTPUTS)
        };
        Self {
            layer,
            input_len: layer.sources * input_lines,
            output_len: layer.positions * lines,
            lines,
            channels,
            inner_lines: if is_far { 2 } else { thirds } * input_lines,
            far: (0..layer.positions).filter(|_| is_far).map(far).collect(),
            tiles: (0..layer.positions).filter(starts_tile).map(tile).collect(),
            kernel: Vec::new(),
            transposed: Vec::new(),
        }
    }

    /// Rows of the product for one sample.
    pub fn rows(&self) -> usize {
        if self.tiles.is_empty() { self.layer.positions } else { self.tiles.len() }
    }

    /// Lines of the transformed kernel, and of its gradient.
    pub fn kernel_len(&self) -> usize {
        self.points() * self.point_len()
    }

    fn points(&self) -> usize {
        // The last point has only the third tap.
        if self.tiles.is_empty() { 1 } else { POINTS - usize::from(self.layer.taps < TAPS) }
    }

    fn point_len(&self) -> usize {
        self.inner() * self.lines
    }

    /// The length of a row of the product, less its last padding.
    fn inner(&self) -> usize {
        (self.inner_lines - lines_for(self.channels)) * LANES + self.channels
    }

    /// Visits the terms of the kernel's transform: where a run of outputs starts in the plain kernel and in
    /// the transformed one, and the factor between them.
    #[inline(always)]
    fn terms(&self, mut visit: impl FnMut(usize, usize, f32)) {
        let Layer { taps, inputs, outputs, .. } = self.layer;
        let (runs, run_len) = (inputs / self.channels, lines_for(self.channels) * LANES);
        for tap in 0..taps {
            let factors = winograd::KERNEL.map(|point| point[tap % TAPS]);
            let (factors, part) =
                if self.tiles.is_empty() { (&[1.0][..], tap) } else { (&factors[..self.points()], tap / TAPS) };
            for (point, &factor) in factors.iter().enumerate() {
                for run in 0..runs {
                    let plain = tap * inputs + run * self.channels;
                    let inner = point * self.inner() + (part * runs + run) * run_len;
                    for channel in 0..self.channels {
                        visit((plain + channel) * outputs, (inner + channel) * self.lines * LANES, factor);
                    }
                }
            }
        }
    }

    /// Takes a `[tap][input][output]` kernel.
    #[inline(always)]
    pub fn set_kernel(&mut self, plain: &[f32]) {
        let mut kernel = std::mem::take(&mut self.kernel);
        let (transformed, outputs) = (floats_mut(room(&mut kernel, self.kernel_len())), self.layer.outputs);
        transformed.fill(0.0);
        self.terms(
            #[inline(always)]
            |from, to, factor| add_scaled(&mut transformed[to..to + outputs], &plain[from..], factor),
        );
        self.kernel = kernel;
    }

    /// The gradient of the plain kernel, from that of the transformed one.
    #[inline(always)]
    pub fn plain_gradient(&self, transformed: &[Line], plain: &mut [f32]) {
        plain.fill(0.0);
        self.terms(
            #[inline(always)]
            |to, from, factor| {
                add_scaled(&mut plain[to..to + self.layer.outputs], &floats(transformed)[from..], factor)
            },
        );
    }

    /// Gets the kernel ready for [`Self::input_gradient`].
    #[inline(always)]
    pub fn transpose_kernel(&mut self) {
        let (outputs, inner, point_len) = (self.layer.outputs, self.inner(), self.point_len());
        if self.transposed.is_empty() {
            self.transposed = zeros(self.points() * outputs * self.inner_lines);
        }
        let points = self.kernel.chunks(point_len).zip(self.transposed.chunks_mut(outputs * self.inner_lines));
        for (kernel, transposed) in points {
            for (line, rows) in floats(kernel).chunks(LANES * self.lines * LANES).enumerate() {
                for output in 0..outputs {
                    let column = floats_mut(&mut transposed[output * self.inner_lines + line..][..1]);
                    for (lane, value) in column.iter_mut().enumerate().take(inner - line * LANES) {
                        *value = rows[lane * self.lines * LANES + output];
                    }
                }
            }
        }
    }

    /// Writes the output of some samples to `out`, or adds it, after `finish`, which learns the line of the position.
    #[inline(always)]
    pub fn forward<S: Simd>(
        &self,
        simd: S,
        input: &[Line],
        scratch: &mut Scratch,
        (out, add): (&mut [Line], bool),
        finish: impl Fn(usize, f32x16<S>) -> f32x16<S>,
    ) {
        let samples = input.len() / self.input_len;
        let (rows, lines) = (samples * self.rows(), self.lines);
        let inputs = self.spread(simd, input, &mut scratch.inputs);
        let outputs = self.products(simd, inputs, &mut scratch.outputs, &mut scratch.prefetch);
        if self.tiles.is_empty() {
            let each_row = Places::spaced(0, 0, lines);
            return Walk { samples: rows, lines, add }.map(
                simd,
                (outputs, each_row),
                (out, each_row),
                #[inline(always)]
                |line, [value]| [finish(line, value)],
            );
        }
        for (index, tile) in self.tiles.iter().enumerate() {
            Walk { samples, lines, add }.map(
                simd,
                (outputs, self.output_points(samples, index)),
                (out, tile.targets),
                #[inline(always)]
                |line, points| {
                    let [a, b, c, d] = winograd::outputs(points);
                    [finish(line, a), finish(line, b), finish(line, c), finish(line, d)]
                },
            );
        }
    }

    /// The product for each point, from its left operand.
    #[inline(always)]
    fn products<'a, S: Simd>(
        &self,
        simd: S,
        inputs: &[Line],
        buffer: &'a mut Vec<Line>,
        prefetch: &mut Prefetch,
    ) -> &'a [Line] {
        let rows = inputs.len() / (self.points() * self.inner_lines);
        let outputs = room(buffer, self.points() * rows * self.lines);
        let points = inputs.chunks(rows * self.inner_lines).zip(self.kernel.chunks(self.point_len()));
        for ((inputs, kernel), outputs) in points.zip(outputs.chunks_mut(rows * self.lines)) {
            multiply(
                simd,
                Left::plain(inputs, self.inner_lines, self.inner()),
                kernel,
                outputs,
                self.lines,
                false,
                prefetch,
            );
        }
        outputs
    }

    /// Gets the gradient at the output of some samples ready for the two gradients that follow from it.
    #[inline(always)]
    pub fn spread_gradient<'a, S: Simd>(&self, simd: S, gradient: &'a [Line], buffer: &'a mut Vec<Line>) -> &'a [Line] {
        if self.tiles.is_empty() {
            return gradient;
        }
        let samples = gradient.len() / self.output_len;
        let points = room(buffer, self.points() * samples * self.rows() * self.lines);
        for (index, tile) in self.tiles.iter().enumerate() {
            Walk { samples, lines: self.lines, add: false }.map(
                simd,
                (gradient, tile.targets),
                (points, self.output_points(samples, index)),
                #[inline(always)]
                |_, values| winograd::outputs_transposed(values),
            );
        }
        points
    }

    /// Writes the gradient of the transformed kernel to `out`, or adds it.
    #[inline(always)]
    pub fn kernel_gradient<S: Simd>(
        &self,
        simd: S,
        input: &[Line],
        spread_gradient: &[Line],
        scratch: &mut Scratch,
        out: &mut [Line],
        add: bool,
    ) {
        let rows = input.len() / self.input_len * self.rows();
        let inputs = self.spread(simd, input, &mut scratch.inputs);
        let points = inputs.chunks(rows * self.inner_lines).zip(spread_gradient.chunks(rows * self.lines));
        for ((inputs, gradient), out) in points.zip(out.chunks_mut(self.point_len())) {
            multiply(
                simd,
                Left::transposed(inputs, self.inner_lines),
                gradient,
                out,
                self.lines,
                add,
                &mut scratch.prefetch,
            );
        }
    }

    /// Writes the gradient at the input to `out`, or adds it.
    #[inline(always)]
    pub fn input_gradient<S: Simd>(
        &self,
        simd: S,
        spread_gradient: &[Line],
        scratch: &mut Scratch,
        out: &mut [Line],
        add: bool,
    ) {
        let samples = out.len() / self.input_len;
        let (rows, outputs) = (samples * self.rows(), self.layer.outputs);
        if self.layer.taps == 1 {
            let gradient = Left::plain(spread_gradient, self.lines, outputs);
            return multiply(simd, gradient, &self.transposed, out, self.inner_lines, add, &mut scratch.prefetch);
        }
        let point_len = rows * self.inner_lines;
        let inputs = room(&mut scratch.inputs, self.points() * point_len);
        let points = spread_gradient.chunks(rows * self.lines).zip(self.transposed.chunks(outputs * self.inner_lines));
        for ((gradient, kernel), inputs) in points.zip(inputs.chunks_mut(point_len)) {
            multiply(
                simd,
                Left::plain(gradient, self.lines, outputs),
                kernel,
                inputs,
                self.inner_lines,
                false,
                &mut scratch.prefetch,
            );
        }
        if !add {
            bytemuck::fill_zeroes(out);
        }
        for (position, &sources) in self.far.iter().enumerate() {
            let walk = Walk { samples, lines: self.inner_lines / 2, add: true };
            walk.map(
                simd,
                (inputs, self.side_by_side(position)),
                (out, sources),
                #[inline(always)]
                |_, both| both,
            );
        }
        for (index, tile) in self.tiles.iter().enumerate() {
            for (third, &sources) in tile.sources.iter().enumerate() {
                Walk { samples, lines: lines_for(self.channels), add: true }.map(
                    simd,
                    (inputs, self.input_points(samples, index, third)),
                    (out, sources),
                    #[inline(always)]
                    |_, points| winograd::spread_transposed(points),
                );
            }
        }
    }

    /// The left operands of the products.
    #[inline(always)]
    fn spread<'a, S: Simd>(&self, simd: S, input: &'a [Line], buffer: &'a mut Vec<Line>) -> &'a [Line] {
        if self.layer.taps == 1 {
            return input;
        }
        let samples = input.len() / self.input_len;
        let points = room(buffer, self.points() * samples * self.rows() * self.inner_lines);
        for (position, &sources) in self.far.iter().enumerate() {
            let walk = Walk { samples, lines: self.inner_lines / 2, add: false };
            walk.map(
                simd,
                (input, sources),
                (points, self.side_by_side(position)),
                #[inline(always)]
                |_, both| both,
            );
        }
        for (index, tile) in self.tiles.iter().enumerate() {
            for (third, &sources) in tile.sources.iter().enumerate() {
                Walk { samples, lines: lines_for(self.channels), add: false }.map(
                    simd,
                    (input, sources),
                    (points, self.input_points(samples, index, third)),
                    #[inline(always)]
                    |_, values| winograd::spread(values),
                );
            }
        }
        points
    }

    /// One output's two far taps, in `[sample][position][inner line]`.
    #[inline(always)]
    fn side_by_side(&self, position: usize) -> Places<2> {
        Places::spaced(position * self.inner_lines, self.inner_lines / 2, self.rows() * self.inner_lines)
    }

    /// One tile's points for three taps, in `[point][tile][sample][inner line]`.
    #[inline(always)]
    fn input_points(&self, samples: usize, tile: usize, third: usize) -> Places<POINTS> {
        let tile_len = samples * self.inner_lines;
        Places::spaced(tile * tile_len + third * lines_for(self.channels), self.rows() * tile_len, self.inner_lines)
            .first(self.points())
    }

    /// One tile's points, in `[point][tile][sample][output line]`.
    #[inline(always)]
    fn output_points(&self, samples: usize, tile: usize) -> Places<POINTS> {
        Places::spaced(tile * samples * self.lines, self.rows() * samples * self.lines, self.lines).first(self.points())
    }
}
