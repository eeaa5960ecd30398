use super::info::describe_network;
use crate::flags::{DeviceFlag, ShapeFlags, count};
use crate::progress::{Pace, per_second};
use crate::terminal::{field, note_field, print};
use anyhow::Result;
use engine::device::Device;
use engine::network::{Network, Shape};
use engine::pairs::Purpose;
use engine::training::{Checkpoint, Plan, Run, Stage};
use serde_json::json;
use std::time::{Duration, Instant};

const SPELL: Duration = Duration::from_millis(500);
const SPELLS: usize = 5;
/// More than any device gets through.
const ENDLESS: u64 = 1_000_000_000_000;

/// Time training and inference, with the making of the samples included
///
/// The network is Gohr's, with depth 1 unless told otherwise, on 5 rounds of speck32/64. Each figure is the median
/// of five half-second spells, after one to warm up.
#[derive(clap::Args)]
pub struct Bench {
    /// Samples in each training step
    #[arg(long, value_name = "N", value_parser = count, default_value = "5000")]
    batch: u64,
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
        stage.setting.inputs = Some(self.inputs.clone());
        let plan = Plan::new(stage)?;
        note_field("setting", plan.setting());
        note_field("network", describe_network(plan.architecture()));
        let device = self.device.open(plan.architecture(), Some(self.batch as usize))?;
        let (training, inference) = (training_rate(&plan, &device)?, inference_rate(&plan, &device)?);
        if self.json {
            return print(json!({
                "train_samples_per_s": training,
                "infer_samples_per_s": inference,
                "depth": plan.architecture().shape.depth,
                "batch": self.batch,
                "device": device.to_string(),
            }));
        }
        print(field("training", format_args!("{}, batch {}", per_second(training), self.batch)))?;
        print(field("inference", per_second(inference)))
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
