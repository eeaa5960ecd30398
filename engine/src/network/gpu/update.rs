//! The optimiser: one launch adds up every partial gradient and updates every tensor.

use super::draw::{NEXT_ROW, THIS_ROW};
use super::product::packed;
use crate::network::{Layer, Role, Update, rules};
use cubecl::prelude::*;
use std::ops::Range;

/// A cube updates this many neighbouring values, and this many units share the partials of each.
const VALUES: usize = 32;
const SHARES: usize = 4;
pub const UNITS: usize = VALUES * SHARES;

/// The state buffer holds these one after another, each in the layout of the flat buffer.
pub const SECTIONS: usize = 4;
pub const FIRST_MOMENTS: usize = 1;
pub const SECOND_MOMENTS: usize = 2;
pub const LAST_GRADIENTS: usize = 3;

/// A step's numbers as they end its row of the schedule.
pub const NUMBERS: usize = 7;

pub fn numbers(update: &Update) -> [u32; NUMBERS] {
    let Update { rate, first_share, second_share, epsilon, penalty, shrink, statistic_share } = *update;
    [rate, first_share, second_share, epsilon, penalty, shrink, statistic_share].map(f32::to_bits)
}

/// Where a tensor's gradient lies: the sum of `parts` partials, `stride` apart.
pub struct Source {
    pub start: usize,
    pub stride: usize,
    pub parts: usize,
}

const JOB: usize = 10;

/// The cubes' jobs for a tensor. A layer's kernel is also packed for the next step's products.
pub fn jobs(range: Range<usize>, role: Role, source: Source, packs: Option<&Layer>) -> impl Iterator<Item = u32> {
    let (taps, inputs, outputs) = packs.map_or((0, 0, 0), |layer| (layer.taps, layer.inputs, layer.outputs));
    (0..range.len()).step_by(VALUES).flat_map(move |first| {
        let Source { start, stride, parts } = source;
        let job: [usize; JOB] =
            [range.start, range.len(), first, start, stride, parts, role as usize, taps, inputs, outputs];
        job.map(|number| number as u32)
    })
}

pub fn job_count(jobs: &[u32]) -> usize {
    jobs.len() / JOB
}

/// Where a kernel's `index`-th weight lies for the forward pass, and where for the backward pass, which
/// convolves with the taps in reverse and each of them transposed.
#[cube]
pub fn places(index: usize, taps: usize, inputs: usize, outputs: usize, #[comptime] side: usize) -> (usize, usize) {
    let (row, output) = (index / outputs, index % outputs);
    let backward_row = (taps - 1 - row / inputs) * outputs + output;
    (packed(row, output, outputs, side), packed(backward_row, row % inputs, inputs, side))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Optimiser {
    pub side: usize,
    pub jobs: usize,
    /// Values in a section of the state, and in each half of the packed weights.
    pub section: usize,
    /// The stream's, with which a row of the schedule starts.
    pub arguments: usize,
    /// That follow the numbers in a row: a batch of them, or none.
    pub targets: usize,
    /// Integers in batch norm's sums.
    pub sums: usize,
}

impl Optimiser {
    /// At least one for each job.
    pub fn cubes(self) -> CubeCount {
        let rows = self.jobs.div_ceil(super::MAX_CUBES);
        CubeCount::new_2d(self.jobs.div_ceil(rows) as u32, rows as u32)
    }
}

/// `unscale` turns a summed, scaled gradient into that of the mean loss. Also readies the next step.
#[cube(launch_unchecked)]
pub fn update<E: Float>(
    jobs: &[u32],
    partials: &[f32],
    state: &mut [f32],
    weights: &mut [E],
    sums: &mut [i32],
    schedule: &mut [u32],
    unscale: f32,
    #[comptime] plan: Optimiser,
    #[define(E)] _number: ElemType,
) {
    let row = schedule[THIS_ROW] as usize + plan.arguments;
    if ABSOLUTE_POS == 0 {
        schedule[NEXT_ROW] = (row + NUMBERS + plan.targets) as u32;
    }
    for at in range_stepped(ABSOLUTE_POS, plan.sums, CUBE_COUNT * UNITS) {
        sums[at] = 0;
    }
    let mut numbers = Array::<f32>::new(NUMBERS);
    #[unroll]
    for i in 0..NUMBERS {
        numbers[i] = f32::reinterpret(schedule[row + i]);
    }
    let mut shares = Shared::<[f32]>::new_slice(UNITS);
    let (column, share) = (UNIT_POS as usize % VALUES, UNIT_POS as usize / VALUES);

    let field = min(CUBE_POS, plan.jobs - 1) * JOB;
    let (start, index) = (jobs[field] as usize, jobs[field + 2] as usize + column);
    let live = CUBE_POS < plan.jobs && index < jobs[field + 1] as usize;
    let mut sum = 0.0f32;
    if live {
        let (source, stride) = (jobs[field + 3] as usize + index, jobs[field + 4] as usize);
        for part in range_stepped(share, jobs[field + 5] as usize, SHARES) {
            sum += partials[source + part * stride];
        }
    }
    shares[UNIT_POS as usize] = sum;
    sync_cube();
    if live && share == 0 {
        #[unroll]
        for other in 1..SHARES {
            sum += shares[column + other * VALUES];
        }
        let (at, role) = (start + index, jobs[field + 6]);
        if role == Role::Statistic as u32 {
            state[at] = rules::blend(state[at], sum, numbers[6usize]);
        } else {
            sum *= unscale;
            let decays = select(role == Role::Kernel as u32, 1.0f32, 0.0f32);
            let (value, first, second) = rules::adam(
                state[at],
                sum,
                state[at + FIRST_MOMENTS * plan.section],
                state[at + SECOND_MOMENTS * plan.section],
                numbers[0usize],
                numbers[1usize],
                numbers[2usize],
                numbers[3usize],
                numbers[4usize] * decays,
                numbers[5usize] * decays,
            );
            state[at] = value;
            state[at + FIRST_MOMENTS * plan.section] = first;
            state[at + SECOND_MOMENTS * plan.section] = second;
            let taps = jobs[field + 7] as usize;
            if taps > 0 {
                let (inputs, outputs) = (jobs[field + 8] as usize, jobs[field + 9] as usize);
                let (forward, backward) = places(index, taps, inputs, outputs, plan.side);
                weights[start + forward] = E::cast_from(value);
                weights[start + backward + plan.section] = E::cast_from(value);
            }
        }
        state[at + LAST_GRADIENTS * plan.section] = sum;
    }
}
