use crate::flags::DeviceFlag;
use crate::terminal::{field, print};
use anyhow::{Result, bail};
use engine::device::{Choice, Device};
use engine::network::check::{CASES, Errors, compare};
use engine::network::cpu::Cpu;
use engine::training::{Plan, Stage};
use serde_json::json;

/// List the devices, or check one against Burn
#[derive(clap::Args)]
pub struct Devices {
    /// Compare logits, every gradient and ten optimiser steps of the device's fast paths with Burn's autodiff
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    device: DeviceFlag,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn run(self) -> Result<()> {
        let chosen = Device::open(self.device.device)?;
        if self.check { self.check(chosen) } else { self.list() }
    }

    fn list(&self) -> Result<()> {
        let mut object = serde_json::Map::new();
        for (choice, device) in Device::list().into_iter().chain([(Choice::Auto, Device::open(Choice::Auto))]) {
            let text = device.as_ref().map_or_else(ToString::to_string, ToString::to_string);
            if !self.json {
                print(field(choice.name(), &text))?;
            }
            object.insert(choice.name().into(), json!({ "available": device.is_ok(), "description": text }));
        }
        if self.json { print(json!(object)) } else { Ok(()) }
    }

    fn check(&self, chosen: Device) -> Result<()> {
        let paths = match chosen {
            Device::Cpu(_) => Cpu::all().into_iter().map(Device::Cpu).collect(),
            _ if chosen.uses_f16() => vec![chosen.clone(), chosen.in_f32()],
            _ => vec![chosen],
        };
        let (mut checks, mut failures) = (Vec::new(), 0);
        for path in &paths {
            for (case, recipe) in CASES {
                let plan = Plan::new(Stage::parse(recipe)?)?;
                let device = path.fitted(plan.architecture(), Some(plan.stage().batch as usize));
                let errors = pollster::block_on(compare(path, recipe))?;
                let passed = errors.are_within(if path.uses_f16() { &Errors::HALF } else { &Errors::SINGLE });
                failures += usize::from(!passed);
                if !self.json {
                    let Errors { logits, gradients, steps, losses } = errors;
                    print(format_args!(
                        "{:6} logits {logits:.1e}  gradients {gradients:.1e}  steps {steps:.1e}  losses {losses:.1e}  \
                         {case}, on {device}",
                        if passed { "ok" } else { "FAILED" }
                    ))?;
                }
                checks.push(json!({ "device": device.to_string(), "case": case, "errors": errors, "passed": passed }));
            }
        }
        if self.json {
            print(json!({ "passed": failures == 0, "checks": checks }))?;
        }
        if failures > 0 {
            bail!("{failures} of {} checks differ from Burn by more than rounding explains", checks.len());
        }
        Ok(())
    }
}
