//! The formulas of training, on single numbers. The CPU calls them, and CubeCL expands the same text for the GPU.

#[cfg(feature = "gpu")]
use cubecl::prelude::*;

#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + f32::exp(-logit))
}

#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn cross_entropy(logit: f32, label: f32) -> f32 {
    0.5 * (logit + f32::abs(logit)) - logit * label + f32::ln(1.0 + f32::exp(-f32::abs(logit)))
}

#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn cross_entropy_slope(logit: f32, label: f32) -> f32 {
    sigmoid(logit) - label
}

#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn squared_error(logit: f32, label: f32) -> f32 {
    let error = sigmoid(logit) - label;
    error * error
}

#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn squared_error_slope(logit: f32, label: f32) -> f32 {
    let score = sigmoid(logit);
    2.0 * (score - label) * score * (1.0 - score)
}

/// Of the cross-entropy once both logits, the network's and the target's, are multiplied by `focus`; over `focus`.
/// Only a verdict that is in doubt gives much of it. With a focus of 0 it is 0.
#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn focused_slope(logit: f32, target: f32, focus: f32) -> f32 {
    let wanted = f32::ln(f32::max(target, 1e-30) / f32::max(1.0 - target, 1e-30));
    sigmoid(f32::clamp(focus * logit, -30.0, 30.0)) - sigmoid(f32::clamp(focus * wanted, -30.0, 30.0))
}

#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn inverse_deviation(variance: f32, epsilon: f32) -> f32 {
    1.0 / f32::sqrt(variance + epsilon)
}

/// The batch's variance as it enters the running average.
#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn unbiased(variance: f32, rows: f32) -> f32 {
    variance * rows / (rows - 1.0)
}

/// Moves a running average by `share` of the way to `latest`.
#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn blend(average: f32, latest: f32, share: f32) -> f32 {
    average + share * (latest - average)
}

/// One step of Adam, to the new weight and its two new moments. The other arguments are [`super::Update`]'s.
#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
#[expect(clippy::too_many_arguments, reason = "plain numbers are what both the CPU and a kernel can pass")]
pub fn adam(
    weight: f32,
    gradient: f32,
    first: f32,
    second: f32,
    rate: f32,
    first_share: f32,
    second_share: f32,
    epsilon: f32,
    penalty: f32,
    shrink: f32,
) -> (f32, f32, f32) {
    let gradient = gradient + penalty * weight;
    let first = blend(first, gradient, first_share);
    let second = blend(second, gradient * gradient, second_share);
    (weight - shrink * weight - rate * first / (f32::sqrt(second) + epsilon), first, second)
}
