//! Compares a device with Burn's autodiff on the CPU: logits, every gradient, and ten optimiser steps.

use super::{Layout, Learner, Network, Role, State, Step, reference};
use crate::device::Device;
use crate::pairs::{Purpose, uniform};
use crate::training::{Plan, Stage, TrainingError};

const STEPS: u64 = 10;
/// Fills no tile evenly.
const PAIRS: usize = 1013;
/// A gradient below this share of its tensor's largest, or below its square, is none.
const ROUNDING: f32 = 5e-4;

/// Names with recipes. No batch fills a tile evenly.
pub const CASES: [(&str, &str); 5] = [
    ("default", "batch = 203"),
    (
        "Gohr's, two blocks",
        "batch = 101\nloss = 'squared-error'\nsetting.inputs = 'raw'\nshape.depth = 2\noptimiser.l2 = 1e-3",
    ),
    (
        "kernel 7, circular",
        "batch = 77\nsetting.cipher = 'simon32/64'\nshape = { filters = 16, kernel = 7, padding = 'circular', head = [80] }",
    ),
    (
        "64 filters, dilated, soft labels",
        "batch = 59\nteacher = 'table'\nfocus = 3\nshape = { filters = 64, dilation = 3, head = [128, 32] }",
    ),
    ("DBitNet", "batch = 43\nshape.family = 'dbitnet'"),
];

/// Each is the length of a difference over the length of the reference's value.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Errors {
    pub logits: f64,
    /// Of the worst tensor, at the first step.
    pub gradients: f64,
    /// Of the worst tensor's change over ten steps.
    pub steps: f64,
    /// Of the losses of those steps.
    pub losses: f64,
}

impl Errors {
    /// What f32 may differ by. A ReLU that rounds to the other side of zero moves a gradient, and Adam's
    /// first steps follow the sign alone, so the later bounds are wider.
    pub const SINGLE: Self = Self { logits: 2e-5, gradients: 2e-3, steps: 5e-2, losses: 2e-3 };
    /// The same for products of f16, where many more ReLUs tip over. A GPU test without any bounds the kernels closely.
    pub const HALF: Self = Self { logits: 5e-3, gradients: 0.2, steps: 0.4, losses: 2e-2 };

    pub fn are_within(&self, bound: &Self) -> bool {
        self.logits <= bound.logits
            && self.gradients <= bound.gradients
            && self.steps <= bound.steps
            && self.losses <= bound.losses
    }
}

/// On the network, setting and batch of a recipe, such as one of [`CASES`].
pub async fn compare(device: &Device, recipe: &str) -> Result<Errors, TrainingError> {
    let mut stage = Stage { seed: 1, ..Stage::parse(recipe)? };
    stage.samples = stage.batch * STEPS;
    // Adam blows a gradient that is all rounding up to a whole step, and long steps then tip ReLUs over. Both would
    // send two right runs apart.
    stage.rate = crate::training::Rate::Ramp { peak: 1e-4, warmup: 0.3 };
    stage.optimiser.epsilon = 1e-5;
    let plan = Plan::new(stage)?;
    let (network, burn) = (shaken(&plan)?, burn::tensor::Device::flex());
    let (lesson, layout) = (plan.lesson(), plan.architecture().layout());

    let pairs = plan.stream(Purpose::Test).draw(0, PAIRS).pairs;
    let logits = device.distinguisher(&network, &lesson.inputs)?.logits(&pairs).await?;
    let expected_logits = reference::distinguisher(&burn, &network, &lesson.inputs).logits(&pairs).await?;

    let found = Trace::of(device.learner(&lesson, State::from(&network))?, &plan, &network).await?;
    let expected = Trace::of(reference::learner(&burn, &lesson, State::from(&network)), &plan, &network).await?;
    Ok(Errors {
        logits: error(&logits, &expected_logits),
        gradients: worst_tensor(&layout, &found.gradients, &expected.gradients, &expected.gradients),
        steps: worst_tensor(&layout, &found.changes, &expected.changes, &expected.gradients),
        losses: error(&found.losses, &expected.losses),
    })
}

/// First weights, but with no gamma of one or beta of zero behind which a mistake could hide.
fn shaken(plan: &Plan) -> Result<Network, TrainingError> {
    let mut values = Network::untrained(plan.architecture().clone(), plan.stage().seed)?.values().to_vec();
    let noise = uniform(plan.stage().seed + 1, values.len());
    for tensor in plan.architecture().layout().tensors().into_iter().filter(|tensor| tensor.shape.len() == 1) {
        tensor.range.for_each(|index| values[index] += 0.6 * (noise[index] - 0.5));
    }
    Ok(Network::new(plan.architecture().clone(), values)?)
}

struct Trace {
    gradients: Vec<f32>,
    changes: Vec<f32>,
    losses: Vec<f32>,
}

impl Trace {
    async fn of(mut learner: Box<dyn Learner>, plan: &Plan, start: &Network) -> Result<Self, TrainingError> {
        let (mut gradients, mut losses) = (Vec::new(), Vec::new());
        // Any numbers will do for a teacher's scores.
        let batch = plan.stage().batch as usize;
        let targets = uniform(0, STEPS as usize * batch);
        for spell in [0..1, 1..4, 4..STEPS] {
            let step = |done| Step { targets: &targets[done as usize * batch..][..batch], ..plan.step(done) };
            learner.learn(&spell.clone().map(step).collect::<Vec<_>>())?;
            let tally = learner.take_tally().await?;
            losses.extend([tally.cross_entropy as f32, tally.squared_error as f32]);
            if spell.start == 0 {
                gradients = learner.gradients().await?;
            }
        }
        let changes =
            learner.state().await?.values.iter().zip(start.values()).map(|(end, start)| end - start).collect();
        Ok(Self { gradients, changes, losses })
    }
}

/// Batch norm cancels a shift that no ReLU cuts, so its gradient is rounding alone, and Adam follows that. Those are left out.
fn worst_tensor(layout: &Layout, found: &[f32], expected: &[f32], gradients: &[f32]) -> f64 {
    let errors = layout.tensors().into_iter().map(|tensor| {
        let largest = gradients[tensor.range.clone()].iter().fold(0.0, |most, value| value.abs().max(most));
        let least = (ROUNDING * largest).max(ROUNDING * ROUNDING);
        let kept = tensor.range.filter(|&at| tensor.role != Role::Affine || gradients[at].abs() > least);
        let (found, expected): (Vec<_>, Vec<_>) = kept.map(|at| (found[at], expected[at])).unzip();
        error(&found, &expected)
    });
    errors.fold(0.0, f64::max)
}

/// Infinite where the lengths differ or a value is not a number.
fn error(found: &[f32], expected: &[f32]) -> f64 {
    let difference: f64 = found.iter().zip(expected).map(|(&a, &b)| f64::from(a - b).powi(2)).sum();
    let size: f64 = expected.iter().map(|&value| f64::from(value).powi(2)).sum();
    let error = (difference / size.max(f64::MIN_POSITIVE)).sqrt();
    if found.len() == expected.len() && !error.is_nan() { error } else { f64::INFINITY }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::cpu::Cpu;

    /// Widths that fill no line or tile, a kernel that reaches past both ends, no blocks, and passes of several groups.
    const ODD_CASES: [(&str, &str); 15] = [
        ("shortcuts from the stem", "batch = 25\nshape = { shortcut = 'stem', filters = 9, depth = 3, head = [9] }"),
        ("the same, unchained", "batch = 25\nshape = { shortcut = 'stem', filters = 9, kernel = 5, depth = 3 }"),
        ("words of 48 bits", "batch = 21\nsetting = { cipher = 'speck96/96', inputs = 'raw' }\nshape.filters = 8"),
        ("48 words", "batch = 13\nsetting = { cipher = 'chacha', rounds = 2 }\nshape = { filters = 8, head = [8] }"),
        (
            "DBitNet on 96 bits, with odd widths",
            "batch = 27\nsetting.cipher = 'simon48/96'\nshape = { family = 'dbitnet', filters = 5, head = [9] }",
        ),
        ("Heaviside stem", "batch = 47\nsetting.inputs = 'raw'\nshape = { stem = 'heaviside', filters = 20 }"),
        (
            "five pairs",
            "batch = 19\nsetting.inputs = 'paper'\nshape = { pairs = 5, filters = 12, depth = 2, head = [9] }",
        ),
        ("two pairs, circular", "batch = 33\nshape = { pairs = 2, filters = 17, padding = 'circular', head = [9] }"),
        ("three lines, three blocks", "batch = 29\nsetting.inputs = 'extended'\nshape = { filters = 40, depth = 3 }"),
        (
            "words of 11 bits",
            "batch = 53\n[setting]\ndifference = '0x40/0'\ncipher = '''cipher: toy\nword bits: 11\nblock: x y\nkey: k\n\
             rounds: 5\nround:\nx = ((x >>> 3) + y) ^ k\ny = (y <<< 2) ^ x\n'''",
        ),
        (
            "17 input words",
            "batch = 23\nsetting.inputs = \"x, y, x', y', x, y, x', y', x, y, x', y', x, y, x', y', x + y\"",
        ),
        ("odd widths", "batch = 37\nshape = { filters = 21, kernel = 5, depth = 2, head = [7, 33, 5] }"),
        ("long reach", "batch = 45\nshape = { filters = 8, kernel = 9, dilation = 5, padding = 'circular' }"),
        ("no blocks", "batch = 31\nshape = { filters = 48, depth = 0 }"),
        ("one tap, many shards", "batch = 1001\nshape = { filters = 4, kernel = 1, head = [16] }"),
    ];

    #[test]
    fn the_cpu_agrees_with_burn_at_every_instruction_set() {
        for cpu in Cpu::all() {
            for (name, recipe) in CASES.into_iter().chain(ODD_CASES) {
                let errors = pollster::block_on(compare(&Device::Cpu(cpu), recipe)).unwrap();
                println!("{cpu}, {name}: {errors:?}");
                assert!(errors.are_within(&Errors::SINGLE), "{cpu}, {name}: {errors:?}");
            }
        }
    }

    #[test]
    fn a_wrong_or_missing_value_is_an_error() {
        assert_eq!(error(&[3.0, 5.0], &[3.0, 4.0]), 0.2);
        assert_eq!([error(&[f32::NAN], &[1.0]), error(&[1.0], &[1.0, 2.0])], [f64::INFINITY; 2]);
    }
}
