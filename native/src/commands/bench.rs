use crate::describe;
use crate::flags::{DeviceFlag, PairFlags, ShapeFlags, count};
use crate::progress::{Pace, per_second};
use crate::terminal::{field, note_field, print};
use anyhow::Result;
use engine::device::Device;
use engine::network::{Network, Shape};
use engine::pairs::{Purpose, SettingRequest};
use engine::training::{Checkpoint, Plan, Run, Stage};
use rayon::prelude::*;
use serde_json::json;
use std::hint::black_box;
use std::time::{Duration, Instant};

const SPELL: Duration = Duration::from_millis(500);
const SPELLS: usize = 5;
const DRAWN: u64 = 80;
const PARTS: u64 = 1024;
/// More than any device gets through.
const ENDLESS: u64 = 1_000_000_000_000;

/// Time training and inference, with the making of the samples included
///
/// Unless told otherwise, the network is Gohr's with depth 1, on 5 rounds of speck32/64. Each figure is the median
/// of five half-second spells, after one to warm up.
#[derive(clap::Args)]
pub struct Bench {
    /// Samples in each training step
    #[arg(long, value_name = "N", value_parser = count, default_value = "5000")]
    batch: u64,
    #[command(flatten)]
    pairs: PairFlags,
    /// What the network sees of a pair
    #[arg(long, value_name = "PRESET|LIST", default_value = "raw")]
    inputs: String,
    /// Decides the samples and the weights
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    device: DeviceFlag,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    shape: ShapeFlags,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let shape = self.shape.or(Shape::default());
        let mut stage = Stage { seed: self.seed, samples: ENDLESS, batch: self.batch, shape, ..Stage::default() };
        stage.setting = SettingRequest { inputs: Some(self.inputs.clone()), ..self.pairs.request()? };
        let plan = Plan::new(stage)?;
        note_field("setting", plan.setting());
        note_field("network", describe::network(plan.architecture()));
        let device = self.device.open(plan.architecture(), Some(self.batch as usize))?;
        let (training, inference) = (training_rate(&plan, &device)?, inference_rate(&plan, &device)?);
        let drawing = drawing_rate(&plan)?;
        if self.json {
            return print(json!({
                "train_samples_per_s": training,
                "infer_samples_per_s": inference,
                "draw_samples_per_s": drawing,
                "depth": plan.architecture().shape.depth,
                "batch": self.batch,
                "device": device.to_string(),
            }));
        }
        print(field("training", format_args!("{}, batch {}", per_second(training), self.batch)))?;
        print(field("inference", per_second(inference)))?;
        print(field("samples", format_args!("{} on the CPU, with nothing else to do", per_second(drawing))))
    }
}

fn training_rate(plan: &Plan, device: &Device) -> Result<f64> {
    let start = Checkpoint::start(plan.clone().try_into()?)?;
    let (mut run, mut pace) = (pollster::block_on(Run::new(start, device, 0))?, Pace::new());
    median_rate(|| Ok(pace.advance(&mut run)?.training.samples()))
}

fn inference_rate(plan: &Plan, device: &Device) -> Result<f64> {
    let network = Network::untrained(plan.architecture().clone(), plan.stage().seed)?;
    let distinguisher = device.distinguisher(&network, plan.setting().inputs())?;
    let (stream, mut first) = (plan.stream(Purpose::Test), 0);
    median_rate(|| {
        let done = pollster::block_on(distinguisher.tally(&stream, first, distinguisher.appetite()))?.samples();
        first += done;
        Ok(done)
    })
}

/// Of pairs and their input words, in parts as small as training's.
fn drawing_rate(plan: &Plan) -> Result<f64> {
    let (stream, inputs) = (plan.stream(Purpose::Training), plan.setting().inputs());
    let draw = |part: u64| black_box(inputs.of(&stream.draw(part * DRAWN, DRAWN as usize).pairs));
    median_rate(|| Ok((0..PARTS).into_par_iter().map(draw).map(|_| DRAWN).sum()))
}

/// Samples a second. `work` does some, waits for them, and says how many.
fn median_rate(mut work: impl FnMut() -> Result<u64>) -> Result<f64> {
    // The first call may compile kernels.
    work()?;
    let mut rates = Vec::new();
    for _ in 0..=SPELLS {
        let (start, mut samples) = (Instant::now(), 0);
        while start.elapsed() < SPELL {
            samples += work()?;
        }
        rates.push(samples as f64 / start.elapsed().as_secs_f64());
    }
    let timed = &mut rates[1..];
    timed.sort_by(f64::total_cmp);
    Ok(timed[SPELLS / 2])
}
