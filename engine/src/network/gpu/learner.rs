//! Training: the buffers of a run, and the launches of a step.

use super::backward::{PARTIALS_A_CHANNEL, backward};
use super::chip::Chip;
use super::draw::{self, Bits, FIRST_ROW};
use super::forward::{LOSS_SCALE, forward, output};
use super::memory::{Buffer, Memory, failed};
use super::norm::{INTEGERS_A_CHANNEL, Site, SiteLaunch};
use super::padded::Padded;
use super::plan::{Below, Plan};
use super::tally;
use super::update::{self, Optimiser, Source};
use crate::device::{DeviceError, Pending};
use crate::evaluation::Tally;
use crate::network::learner::Kernels;
use crate::network::{Learner, Lesson, Role, State, Step};
use cubecl::client::Graph;
use cubecl::prelude::{Client, CubeCount, CubeDim};

/// Rows of the schedule: steps that one upload covers.
const STEPS_AN_UPLOAD: usize = 1024;
/// Fewer do where soft labels make them longer than this together.
const WORDS_AN_UPLOAD: usize = 1 << 22;

pub struct GpuLearner {
    /// A step's launches, recorded. It points into the buffers, so it is dropped first.
    graph: Option<Graph>,
    client: Client,
    chip: Chip,
    lesson: Lesson,
    stream: draw::Source,
    bits: Bits,
    padded: Padded,
    plan: Plan,
    optimiser: Optimiser,
    sites: Vec<Site>,
    output_partials: usize,
    /// The input bits, and then each layer's z, followed by its result if that is kept.
    activations: Vec<Buffer>,
    /// At the results of even layers, and then of odd ones. The residual path stays in the first half.
    gradients: Buffer,
    labels: Buffer,
    state: Buffer,
    weights: Buffer,
    sums: Buffer,
    partials: Buffer,
    jobs: Buffer,
    schedule: Buffer,
    steps_an_upload: usize,
    tallies: Buffer,
}

impl GpuLearner {
    pub fn new(client: &Client, chip: Chip, plan: Plan, lesson: &Lesson, state: &State) -> Result<Self, DeviceError> {
        let (padded, batch) = (Padded::new(chip, &lesson.architecture), lesson.batch);
        let (layout, mut memory) = (&padded.layout, Memory::new(client));
        let bits = Bits::new(chip, &lesson.inputs, &layout.layers[0]);
        let half = plan.layers.iter().map(|(forward, _)| forward.output.vectors()).max().unwrap_or(0);
        let gradients = memory.vectors(2 * half)?;

        let mut activations = vec![memory.vectors(bits.vectors(batch))?];
        let (mut sites, mut jobs, mut sums, mut partials) = (Vec::new(), Vec::new(), 0, 0);
        for (index, (layer, (forward, backward))) in layout.layers.iter().zip(&plan.layers).enumerate() {
            let copies = if Below::of(layout, index + 1, batch).kept || layer.adds_input() { 2 } else { 1 };
            activations.push(memory.vectors(copies * forward.output.vectors())?);
            let (kernel, gamma, epsilon) = (layer.start, layer.gamma().start, lesson.architecture.epsilon);
            sites.push(Site { kernel, gamma, sums, gradient: index % 2 * half, partials, epsilon });

            let single = |at: usize| Source { start: partials + at - gamma, stride: 0, parts: 1 };
            let (mean, end) = (layer.mean().start, layer.variance().end);
            jobs.extend(update::jobs(gamma..mean, Role::Affine, single(gamma), None));
            jobs.extend(update::jobs(mean..end, Role::Statistic, single(mean), None));
            partials += PARTIALS_A_CHANNEL * layer.outputs;
            let source = Source { start: partials, stride: backward.weights, parts: backward.parts() };
            jobs.extend(update::jobs(layer.kernel(), Role::Kernel, source, Some(layer)));
            partials = partials.saturating_add(backward.parts() * backward.weights);
            let source = Source { start: partials, stride: layer.outputs, parts: backward.parts() };
            jobs.extend(update::jobs(layer.bias(), Role::Affine, source, None));
            partials = partials.saturating_add(backward.parts() * layer.bias().len());
            sums += INTEGERS_A_CHANNEL * layer.outputs;
        }
        let (stride, parts) = (layout.output_kernel.len() + 1, plan.output_cubes());
        let source = |offset| Source { start: partials + offset, stride, parts };
        jobs.extend(update::jobs(layout.output_kernel.clone(), Role::Kernel, source(0), None));
        jobs.extend(update::jobs(layout.output_bias..layout.len, Role::Affine, source(stride - 1), None));

        let stream = draw::Source::of(&lesson.stream);
        let (section, arguments) = (padded.section(), draw::arguments(&lesson.stream, 0, batch).len());
        let sections: [&[f32]; update::SECTIONS] = [&state.values, &state.first, &state.second, &[]];
        let wide = sections.map(|values| padded.widen(values));
        let targets = if lesson.soft_labels { batch } else { 0 };
        let row = arguments + update::NUMBERS + targets;
        let steps_an_upload = (WORDS_AN_UPLOAD / row).clamp(1, STEPS_AN_UPLOAD);
        Ok(Self {
            graph: None,
            client: client.clone(),
            chip,
            lesson: lesson.clone(),
            optimiser: Optimiser { side: chip.side, jobs: update::job_count(&jobs), section, arguments, targets, sums },
            output_partials: partials,
            labels: memory.scalars(2 * batch)?,
            state: memory.upload(&wide.concat())?,
            weights: memory.weights(chip, &padded.pack(&wide[0]))?,
            sums: memory.upload(&vec![0i32; sums])?,
            partials: memory.scalars(partials + stride * parts)?,
            jobs: memory.upload(&jobs)?,
            schedule: memory.scalars(FIRST_ROW + steps_an_upload * row)?,
            steps_an_upload,
            tallies: memory.upload(&vec![0f32; tally::FIELDS * batch])?,
            stream,
            bits,
            padded,
            plan,
            sites,
            activations,
            gradients,
        })
    }

    /// The first step runs launch by launch, which compiles the kernels, and is then recorded.
    /// Later ones replay it: no launch differs, because the device counts the steps.
    fn next_step(&mut self) -> Result<(), DeviceError> {
        if let Some(graph) = &self.graph {
            // SAFETY: the buffers live as long as the graph, and only this thread's stream uses them.
            return unsafe { graph.replay() }.map_err(failed);
        }
        let layers = self.sites.len();
        let records = self.client.graph_prepare().is_ok();
        self.step(layers);
        if records {
            self.client.start_capture().map_err(failed)?;
            self.step(layers);
            self.graph = Some(self.client.stop_capture().map_err(failed)?);
        }
        Ok(())
    }

    /// The stem has no layer below, and does not read that site.
    fn site(&self, layer: usize) -> SiteLaunch {
        let Site { kernel, gamma, sums, gradient, partials, epsilon } = self.sites[layer];
        SiteLaunch::new(kernel, gamma, sums, gradient, partials, epsilon)
    }

    async fn sections<const COUNT: usize>(&self, wanted: [usize; COUNT]) -> Result<[Vec<f32>; COUNT], DeviceError> {
        let state = self.state.read(&self.client).await?;
        Ok(wanted.map(|section| self.padded.narrow(&state[section * self.padded.section()..])))
    }
}

// SAFETY, of each launch: the plan that bounds a kernel's accesses also sized its buffers.
impl Kernels for GpuLearner {
    fn draw(&mut self) {
        let buffers = [&self.schedule, &self.activations[0], &self.labels];
        let targets = self.lesson.soft_labels.then_some(self.optimiser.arguments + update::NUMBERS);
        self.bits.draw(&self.client, &self.stream, buffers, self.lesson.batch, targets);
    }

    fn forward(&mut self, layer: usize) {
        let (plan, below) = (self.plan.layers[layer].0, layer.saturating_sub(1));
        // Where nothing is added, a buffer that this launch does not use takes the place.
        let skipped = self.padded.layout.layers[below].skip.map_or(&self.gradients, |from| &self.activations[from + 1]);
        unsafe {
            forward::launch_unchecked(
                &self.client,
                CubeCount::new_1d(plan.cubes() as u32),
                self.chip.cube(),
                self.chip.width(),
                self.activations[layer].arg(),
                skipped.arg(),
                self.activations[layer + 1].arg(),
                self.weights.arg(),
                self.state.arg(),
                self.sums.arg(),
                self.site(below),
                self.site(layer),
                plan,
                self.chip.number(),
            );
        }
    }

    fn output(&mut self) {
        let layers = self.sites.len();
        unsafe {
            output::launch_unchecked(
                &self.client,
                CubeCount::new_1d(self.plan.output_cubes() as u32),
                self.chip.cube(),
                self.chip.width(),
                self.activations[layers].arg(),
                self.labels.arg(),
                self.state.arg(),
                self.sums.arg(),
                self.gradients.arg(),
                self.partials.arg(),
                self.tallies.arg(),
                self.site(layers - 1),
                self.padded.layout.output_kernel.start,
                self.output_partials,
                self.lesson.focus,
                self.plan.top,
                self.lesson.loss,
                self.chip.number(),
            );
        }
    }

    fn backward(&mut self, layer: usize) {
        let plan = self.plan.layers[layer].1;
        unsafe {
            backward::launch_unchecked(
                &self.client,
                CubeCount::new_2d(plan.parts() as u32, plan.input.slabs() as u32),
                self.chip.cube(),
                self.chip.width(),
                self.activations[layer].arg(),
                self.activations[layer + 1].arg(),
                self.weights.arg(),
                self.state.arg(),
                self.sums.arg(),
                self.gradients.arg(),
                self.partials.arg(),
                self.site(layer.saturating_sub(1)),
                self.site(layer),
                self.padded.section(),
                plan,
                self.chip.number(),
            );
        }
    }

    fn update(&mut self) {
        unsafe {
            update::update::launch_unchecked(
                &self.client,
                self.optimiser.cubes(),
                CubeDim::new_1d(update::UNITS as u32),
                self.jobs.arg(),
                self.partials.arg(),
                self.state.arg(),
                self.weights.arg(),
                self.sums.arg(),
                self.schedule.arg(),
                1.0 / (LOSS_SCALE * self.lesson.batch as f32),
                self.optimiser,
                self.chip.number(),
            );
        }
    }
}

impl Learner for GpuLearner {
    fn learn(&mut self, steps: &[Step]) -> Result<(), DeviceError> {
        for steps in steps.chunks(self.steps_an_upload) {
            let mut schedule = draw::schedule([]);
            for Step { first, targets, update } in steps {
                schedule.extend(
                    draw::arguments(&self.lesson.stream, *first, self.lesson.batch)
                        .into_iter()
                        .chain(update::numbers(update)),
                );
                schedule.extend(bytemuck::cast_slice(&targets[..self.optimiser.targets]));
            }
            self.schedule.write(&self.client, &schedule);
            steps.iter().try_for_each(|_| self.next_step())?;
        }
        self.client.flush().map_err(failed)
    }

    fn take_tally(&mut self) -> Pending<'_, Tally> {
        Box::pin(async {
            let tallies = self.tallies.read(&self.client).await?;
            self.tallies.write(&self.client, &vec![0f32; tallies.len()]);
            Ok(tally::add_up(&tallies))
        })
    }

    fn state(&mut self) -> Pending<'_, State> {
        Box::pin(async {
            let [values, first, second] = self.sections([0, update::FIRST_MOMENTS, update::SECOND_MOMENTS]).await?;
            Ok(State { values, first, second })
        })
    }

    fn gradients(&mut self) -> Pending<'_, Vec<f32>> {
        Box::pin(async { self.sections([update::LAST_GRADIENTS]).await.map(|[gradients]| gradients) })
    }
}
