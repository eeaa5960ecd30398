//! One layer of the forward pass in training, and the output that follows the last one.

use super::fragment::Sums;
use super::norm::{self, GRADIENTS, MOMENTS, Norm, Site, Totals};
use super::plan::ForwardPlan;
use super::product::{convolve, deliver, hold};
use super::tally::record;
use super::tile::{self, Window, fetch, narrow, relu, spot};
use crate::network::{Form, Loss, rules};
use cubecl::prelude::*;

/// Gradients are those of the batch's summed loss, times this. A sample's own gradient can then be from
/// 10^-6 to 1000 within f16's normal range, whatever the batch; beyond that it is clipped.
pub const LOSS_SCALE: f32 = 64.0;

/// Finishes the layer below, convolves it to `z`, and sums the moments of z. Where a layer adds its input, the ReLU's
/// own result is stored after z.
#[cube(launch_unchecked)]
pub fn forward<E: Float, N: Size>(
    below: &mut [Vector<E, N>],
    skipped: &[Vector<E, N>],
    z: &mut [Vector<E, N>],
    weights: &[Vector<E, N>],
    state: &[f32],
    sums: &mut [Atomic<i32>],
    below_site: &Site,
    site: &Site,
    #[comptime] plan: ForwardPlan,
    #[define(E)] _number: ElemType,
) {
    let (input, output, chip) = (plan.input, plan.output, plan.input.tile.chip);
    let mut next = Array::<Vector<E, N>>::new(input.tile.trips());
    let mut next_skipped = Array::<Vector<E, N>>::new(input.tile.trips());
    fetch::<E, N>(&*below, 0usize, CUBE_POS_X as usize, 0usize, &mut next, input);
    if plan.below.adds {
        fetch::<E, N>(skipped, input.vectors(), CUBE_POS_X as usize, 0usize, &mut next_skipped, input);
    }
    let held = hold::<E, N>(weights, site.kernel, plan.convolution);
    let mut inputs = tile::allocate::<E, N>(input.tile.vectors());
    let mut outputs = tile::allocate::<E, N>(output.tile.vectors());
    tile::clear_margins::<E, N>(&mut inputs, input.tile);
    let table = norm::table(state, &*sums, below_site, plan.below.norm, chip);
    let mut moments = Totals::<N>::new();
    sync_cube();

    for index in range_stepped(CUBE_POS_X as usize, input.tiles(), plan.cubes()) {
        let mut products = Sums::<N>::zeros(plan.convolution.patch.fragments(), chip);
        for slab in 0..input.slabs() {
            #[unroll]
            for trip in 0..input.tile.trips() {
                let spot = spot(index, slab, trip, input);
                let mut value = next[trip];
                if plan.below.is_layer() {
                    let z = Vector::<f32, N>::cast_from(value);
                    let mut result = norm::normalise::<N>(z, &table, slab, input.tile, plan.below.norm);
                    if plan.below.rectifies {
                        result = relu::<N>(result);
                    }
                    if plan.below.adds {
                        result += Vector::<f32, N>::cast_from(next_skipped[trip]);
                    }
                    value = narrow::<E, N>(result, chip);
                    if plan.below.kept && spot.live {
                        below[spot.at + input.vectors()] = value;
                    }
                }
                if spot.held {
                    tile::put::<E, N>(&mut inputs, spot.row, value, input.tile);
                }
            }
            let (later, later_slab) = (index + (slab + 1) / input.slabs() * plan.cubes(), (slab + 1) % input.slabs());
            fetch::<E, N>(&*below, 0usize, later, later_slab, &mut next, input);
            if plan.below.adds {
                fetch::<E, N>(skipped, input.vectors(), later, later_slab, &mut next_skipped, input);
            }
            sync_cube();
            let start = site.kernel + slab * (input.tile.channels * output.channels);
            convolve::<E, N>(&inputs, &held, weights, start, &mut products, plan.convolution);
            if input.slabs() > 1 {
                sync_cube();
            }
        }
        deliver::<E, N>(&products, &mut outputs, plan.convolution);
        sync_cube();
        #[unroll]
        for trip in 0..output.tile.trips() {
            let spot = spot(index, 0usize, trip, output);
            if spot.live {
                let mut sum = tile::get::<E, N>(&outputs, spot.row, output.tile);
                if comptime![plan.form != Form::NormFirst] {
                    let bias = site.gamma + 4 * output.channels + tile::chunk(output.tile) * chip.width();
                    sum = relu::<N>(sum + tile::lookup::<N>(state, bias, chip));
                }
                if comptime![plan.form == Form::NormLastWithInput] {
                    z[spot.at + output.vectors()] = narrow::<E, N>(sum, chip);
                    let own = Vector::<f32, N>::cast_from(below[spot.at]);
                    sum += norm::normalise::<N>(own, &table, 0usize, output.tile, plan.below.norm);
                }
                let value = narrow::<E, N>(sum, chip);
                z[spot.at] = value;
                moments.add(Vector::cast_from(value), Vector::cast_from(value));
            }
        }
    }
    let mut scratch = norm::scratch(output.tile);
    moments.publish(&mut scratch, sums, site, 0usize, MOMENTS, output.tile, plan.norm);
}

/// From the last layer's z to logits and losses, and back to the gradient at that layer's result.
/// Each cube leaves its part of the gradient of the output's kernel and bias, which start at `start`.
#[cube(launch_unchecked)]
pub fn output<E: Float, N: Size>(
    z: &[Vector<E, N>],
    labels: &[f32],
    state: &[f32],
    sums: &mut [Atomic<i32>],
    gradients: &mut [Vector<E, N>],
    partials: &mut [f32],
    tallies: &mut [f32],
    site: &Site,
    start: usize,
    partials_start: usize,
    focus: f32,
    #[comptime] top: Window,
    #[comptime] loss: Loss,
    #[define(E)] _number: ElemType,
) {
    let (tile, chip) = (top.tile, top.tile.chip);
    let norm = comptime![Norm { channels: top.channels, rows: top.batch }];
    let table = norm::table(state, &*sums, site, norm, chip);
    let mut scratch = norm::scratch(tile);
    let kernel = tile::lookup::<N>(state, start + tile::chunk(tile) * chip.width(), chip);
    let mut own = Array::<Vector<E, N>>::new(1usize);
    let mut totals = Totals::<N>::new();
    let mut kernel_gradient = Vector::<f32, N>::new(0.0f32);
    let mut bias_gradient = 0.0f32;

    for index in range_stepped(CUBE_POS_X as usize, top.tiles(), CUBE_COUNT_X as usize) {
        let spot = spot(index, 0usize, 0usize, top);
        fetch::<E, N>(z, 0usize, index, 0usize, &mut own, top);
        sync_cube();
        let z = Vector::<f32, N>::cast_from(own[0usize]);
        let normalised = norm::normalise::<N>(z, &table, 0usize, tile, norm);
        scratch[UNIT_POS as usize] = tile::total::<N>(relu::<N>(normalised) * kernel, chip);
        sync_cube();
        if spot.live {
            let sample = index * tile.samples + spot.row;
            let mut logit = state[start + top.channels];
            for chunk in 0..tile.chunks() {
                logit += scratch[spot.row * tile.chunks() + chunk];
            }
            let target = labels[top.batch + sample];
            if tile::chunk(tile) == 0 {
                record(tallies, sample, logit, labels[sample], top.batch);
            }
            let slope = if comptime![loss == Loss::CrossEntropy] {
                rules::cross_entropy_slope(logit, target)
            } else {
                rules::squared_error_slope(logit, target)
            };
            let slope = (slope + rules::focused_slope(logit, target, focus)) * LOSS_SCALE;
            let gradient = narrow::<E, N>(kernel * Vector::new(slope), chip);
            gradients[site.gradient + spot.at] = gradient;
            totals.add(norm::gate::<N>(Vector::cast_from(gradient), normalised), z);
            kernel_gradient += relu::<N>(normalised) * Vector::new(slope);
            bias_gradient += slope;
        }
    }
    totals.publish(&mut scratch, sums, site, 0usize, GRADIENTS, tile, norm);
    let part = partials_start + CUBE_POS_X as usize * (top.channels + 1);
    norm::gather::<N>(&mut scratch, kernel_gradient, tile);
    for channel in range_stepped(UNIT_POS as usize, top.channels, chip.units) {
        partials[part + channel] = norm::column(&scratch, channel, tile);
    }
    norm::gather::<N>(&mut scratch, Vector::new(bias_gradient), tile);
    if UNIT_POS == 0 {
        partials[part + top.channels] = norm::column(&scratch, 0usize, tile);
    }
}
