//! One layer of the backward pass.

use super::fragment::{Factors, Sums};
use super::norm::{self, GRADIENTS, Norm, Site, Totals};
use super::plan::BackwardPlan;
use super::product::{convolve, correlate, deliver, deliver_gradient};
use super::tile::{self, fetch, lookup, narrow, relu, spot};
use crate::network::{Form, rules};
use cubecl::prelude::*;

/// A layer's partials start with four for each channel, in the order of the flat buffer: the gradients
/// of gamma and beta, the mean and the variance. Each cube's part of the kernel's gradient follows,
/// and then of the bias's.
pub const PARTIALS_A_CHANNEL: usize = 4;

/// Each channel's scale, shift, slope and offset. The gradient at z is `g * scale + z * slope + offset`.
/// The first cube also writes out the channels' partials. Needs a barrier.
#[cube]
fn slopes(
    state: &[f32],
    sums: &[Atomic<i32>],
    partials: &mut [f32],
    site: &Site,
    #[comptime] norm: Norm,
) -> Shared<[f32]> {
    let (channels, rows) = (norm.channels, norm.rows as f32);
    let mut table = Shared::<[f32]>::new_aligned_slice(4 * channels, 32usize);
    for channel in range_stepped(UNIT_POS as usize, channels, CUBE_DIM as usize) {
        let at_beta = norm::mean(sums, site, channel, GRADIENTS, norm);
        let weighted = norm::mean(sums, site, channel, GRADIENTS + 1, norm);
        let own = norm::statistics(state, sums, site, channel, norm);
        let at_gamma = (weighted - own.mean * at_beta) * own.inverse_deviation;
        let slope = -(own.scale * at_gamma * own.inverse_deviation);
        table[channel] = own.scale;
        table[channel + channels] = own.shift;
        table[channel + 2 * channels] = slope;
        table[channel + 3 * channels] = -(own.scale * at_beta + slope * own.mean);
        if CUBE_POS_X + CUBE_POS_Y == 0 {
            let at = site.partials + channel;
            partials[at] = at_gamma * rows;
            partials[at + channels] = at_beta * rows;
            partials[at + 2 * channels] = own.mean;
            partials[at + 3 * channels] = rules::unbiased(own.variance, rows);
        }
    }
    table
}

/// The gradient at z for a vector of channels, from that at batch norm's result.
#[cube]
fn pull_back<N: Size>(
    gradient: Vector<f32, N>,
    z: Vector<f32, N>,
    slopes: &[f32],
    channel: usize,
    #[comptime] plan: BackwardPlan,
) -> Vector<f32, N> {
    let (channels, chip) = (plan.norm.channels, plan.input.tile.chip);
    let slope = lookup::<N>(slopes, channel + 2 * channels, chip);
    let offset = lookup::<N>(slopes, channel + 3 * channels, chip);
    fma(gradient, lookup::<N>(slopes, channel, chip), fma(z, slope, offset))
}

/// From the gradient at a layer's result and its sums: this cube's part of the kernel's gradient, and the
/// gradient at the result below with its sums. The transposed weights start at `transposed`.
#[cube(launch_unchecked)]
pub fn backward<E: Float, N: Size>(
    below: &[Vector<E, N>],
    z: &[Vector<E, N>],
    weights: &[Vector<E, N>],
    state: &[f32],
    sums: &mut [Atomic<i32>],
    gradients: &mut [Vector<E, N>],
    partials: &mut [f32],
    below_site: &Site,
    site: &Site,
    transposed: usize,
    #[comptime] plan: BackwardPlan,
    #[define(E)] _number: ElemType,
) {
    let (input, output, chip) = (plan.input, plan.output, plan.input.tile.chip);
    let (part, slab) = (CUBE_POS_X as usize, CUBE_POS_Y as usize);
    let first_input = slab * input.tile.channels;
    let mut next_gradient = Array::<Vector<E, N>>::new(output.tile.trips());
    let mut next_z = Array::<Vector<E, N>>::new(output.tile.trips());
    let mut next_input = Array::<Vector<E, N>>::new(input.tile.trips());
    let mut below_z = Array::<Vector<E, N>>::new(input.tile.trips());
    let mut residual = Array::<Vector<E, N>>::new(input.tile.trips());
    fetch::<E, N>(&*gradients, site.gradient, part, 0usize, &mut next_gradient, output);
    fetch::<E, N>(z, 0usize, part, 0usize, &mut next_z, output);
    fetch::<E, N>(below, plan.input_start(), part, slab, &mut next_input, input);
    let mut at_z = tile::allocate::<E, N>(output.tile.vectors());
    let mut inputs = tile::allocate::<E, N>(input.tile.vectors());
    let mut at_inputs = tile::allocate::<E, N>(input.tile.vectors());
    tile::clear_margins::<E, N>(&mut at_z, output.tile);
    tile::clear_margins::<E, N>(&mut inputs, input.tile);
    let table = slopes(state, &*sums, partials, site, plan.norm);
    let below_table = norm::table(state, &*sums, below_site, plan.below.norm, chip);
    let mut at_kernel = Sums::<N>::zeros(plan.correlation.patch.fragments(), chip);
    let mut totals = Totals::<N>::new();
    let mut at_bias = Vector::<f32, N>::new(0.0f32);
    sync_cube();

    for index in range_stepped(part, input.tiles(), plan.parts()) {
        #[unroll]
        for trip in 0..output.tile.trips() {
            let spot = spot(index, 0usize, trip, output);
            let (channel, own) = (tile::chunk(output.tile) * chip.width(), Vector::<f32, N>::cast_from(next_z[trip]));
            let mut gradient = Vector::<f32, N>::cast_from(next_gradient[trip]);
            if comptime![plan.form == Form::NormFirst] {
                gradient = norm::gate::<N>(gradient, norm::normalise::<N>(own, &table, 0usize, output.tile, plan.norm));
            }
            let mut value = pull_back::<N>(gradient, own, &table, channel, plan);
            if spot.live {
                if comptime![plan.form == Form::NormLast] {
                    value = norm::gate::<N>(value, own);
                }
                if comptime![plan.form == Form::NormLastWithInput] {
                    value = norm::gate::<N>(value, Vector::cast_from(z[spot.at + output.vectors()]));
                }
                if comptime![plan.form != Form::NormFirst] {
                    at_bias += value;
                }
                tile::put::<E, N>(&mut at_z, spot.row, narrow::<E, N>(value, chip), output.tile);
            } else if spot.held {
                tile::put::<E, N>(&mut at_z, spot.row, Vector::cast_from(0.0f32), output.tile);
            }
        }
        #[unroll]
        for trip in 0..input.tile.trips() {
            // Beyond the batch an input may be anything finite, since its gradient is zero.
            let spot = spot(index, slab, trip, input);
            let mut value = next_input[trip];
            if plan.below.is_layer() && !plan.below.kept {
                below_z[trip] = value;
                let z = Vector::<f32, N>::cast_from(value);
                let mut result = norm::normalise::<N>(z, &below_table, slab, input.tile, plan.below.norm);
                if plan.below.rectifies {
                    result = relu::<N>(result);
                }
                value = narrow::<E, N>(result, chip);
            }
            if spot.held {
                tile::put::<E, N>(&mut inputs, spot.row, value, input.tile);
            }
        }
        if plan.below.kept {
            fetch::<E, N>(below, 0usize, index, slab, &mut below_z, input);
        }
        if plan.below.is_added {
            fetch::<E, N>(&*gradients, below_site.gradient, index, slab, &mut residual, input);
        }
        let later = index + plan.parts();
        fetch::<E, N>(&*gradients, site.gradient, later, 0usize, &mut next_gradient, output);
        fetch::<E, N>(z, 0usize, later, 0usize, &mut next_z, output);
        fetch::<E, N>(below, plan.input_start(), later, slab, &mut next_input, input);
        sync_cube();

        correlate::<E, N>(&inputs, &at_z, &mut at_kernel, plan.correlation);
        if plan.below.is_layer() {
            let mut products = Sums::<N>::zeros(plan.convolution.patch.fragments(), chip);
            let start = transposed + site.kernel + first_input * chip.side;
            convolve::<E, N>(&at_z, &Factors::new(), weights, start, &mut products, plan.convolution);
            deliver::<E, N>(&products, &mut at_inputs, plan.convolution);
        }
        sync_cube();

        if plan.below.is_layer() {
            #[unroll]
            for trip in 0..input.tile.trips() {
                let spot = spot(index, slab, trip, input);
                if spot.live {
                    let mut sum = tile::get::<E, N>(&at_inputs, spot.row, input.tile);
                    if plan.below.is_added {
                        sum += Vector::<f32, N>::cast_from(residual[trip]);
                    }
                    if comptime![plan.form == Form::NormLastWithInput] {
                        let above = Vector::<f32, N>::cast_from(gradients[site.gradient + spot.at]);
                        let channel = first_input + tile::chunk(input.tile) * chip.width();
                        sum += pull_back::<N>(above, Vector::cast_from(z[spot.at]), &table, channel, plan);
                    }
                    let gradient = narrow::<E, N>(sum, chip);
                    gradients[below_site.gradient + spot.at] = gradient;
                    let z = Vector::<f32, N>::cast_from(below_z[trip]);
                    let mut gated = Vector::<f32, N>::cast_from(gradient);
                    if plan.below.rectifies {
                        let normalised = norm::normalise::<N>(z, &below_table, slab, input.tile, plan.below.norm);
                        gated = norm::gate::<N>(gated, normalised);
                    }
                    totals.add(gated, z);
                }
            }
        }
    }
    let start = site.partials + PARTIALS_A_CHANNEL * output.channels + part * plan.weights;
    deliver_gradient::<N>(&at_kernel, partials, start + first_input * output.channels, plan.correlation);
    let mut scratch = norm::scratch(input.tile);
    if comptime![plan.form != Form::NormFirst] {
        norm::gather::<N>(&mut scratch, at_bias, output.tile);
        if slab == 0 {
            let start = site.partials + plan.bias_partials() + part * output.channels;
            for channel in range_stepped(UNIT_POS as usize, output.channels, chip.units) {
                partials[start + channel] = norm::column(&scratch, channel, output.tile);
            }
        }
    }
    if plan.below.is_layer() {
        totals.publish(&mut scratch, sums, below_site, first_input, GRADIENTS, input.tile, plan.below.norm);
    } else if ABSOLUTE_POS == 0 {
        // CubeCL declares a buffer that is never written as read-only, and WGSL allows that of no atomics.
        sums[0].fetch_add(0);
    }
}
