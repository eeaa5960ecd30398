mod folder;
mod slurm;
mod worker;

use crate::files;
use crate::flags::{DeviceFlag, count};
use crate::reports::ReportFlags;
use crate::signals::{Signals, Stopped};
use crate::tables::MemoryFlag;
use crate::terminal::note_field;
use anyhow::{Context, Result, bail};
use engine::device::Device;
use engine::report::{Form, Part, Report};
use engine::sweep::{self, Job};
use folder::Folder;
use serde_json::json;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const MAX_WORKERS: u64 = 256;

/// Train or screen over a grid of ciphers, parameters, rounds, differences and seeds, and gather one table
///
/// FILE is TOML, such as: ciphers = ["speck32/64", "my.cipher"], rounds = "5..7" and seeds = [0, 1], each on a
/// line. Every GPU takes jobs. What is done stays done, so the same command resumes, also after the grid has grown.
#[derive(clap::Args)]
pub struct Sweep {
    file: PathBuf,
    /// Where each job's model and result go [default: FILE with the ending .results]
    #[arg(long, value_name = "FOLDER")]
    results: Option<PathBuf>,
    /// Run nothing, and print the table as it stands
    #[arg(long, conflicts_with_all = ["slurm", "task"])]
    gather: bool,
    /// Submit what is not done as a Slurm job array. All after -- goes to sbatch, such as -- --gpus 1 --wait
    #[arg(long, conflicts_with = "task")]
    slurm: bool,
    /// Run only the jobs of this task of an array: job N, N + 1000 and so on, counted from 0
    #[arg(long, value_name = "N")]
    task: Option<usize>,
    /// Jobs at once on each device
    #[arg(long, value_name = "N", value_parser = count, default_value = "1")]
    workers: u64,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    memory: MemoryFlag,
    #[command(flatten)]
    reports: ReportFlags,
    #[arg(last = true, requires = "slurm", value_name = "SBATCH OPTIONS")]
    sbatch: Vec<OsString>,
}

impl Sweep {
    pub fn run(self) -> Result<()> {
        let (signals, jobs, publisher) = (Signals::watch()?, self.jobs()?, self.reports.publisher()?);
        if self.workers > MAX_WORKERS {
            bail!("--workers is {}, and the limit is {MAX_WORKERS}", self.workers);
        }
        let folder = Folder::new(self.results.clone().unwrap_or_else(|| self.file.with_extension("results")));
        let is_own = |(index, _): &(usize, &Job)| self.task.is_none_or(|task| index % slurm::TASKS == task);
        let open: Vec<(usize, &Job)> =
            jobs.iter().enumerate().filter(is_own).filter(|(_, job)| !folder.has(job)).collect();
        note_field(
            "jobs",
            format_args!("{}, of which {} are to do; results in {}", jobs.len(), open.len(), folder.path().display()),
        );
        let mut failed = 0;
        if !self.gather && !open.is_empty() {
            folder.create()?;
            if self.slurm {
                slurm::submit(&self, &folder, open.iter().map(|&(index, _)| index))?;
            } else {
                let devices = Device::open_all(self.device.device)?;
                devices.iter().for_each(|device| note_field("device", device));
                let devices = devices.iter().cycle().take(devices.len() * self.workers as usize);
                failed = worker::run_all(&open, devices, &folder, self.memory.bytes(), &signals);
            }
        }
        if let Some(signal) = signals.received() {
            return Err(anyhow::Error::msg(Stopped { signal, message: "stopped; the same command goes on".into() }));
        }
        if self.task.is_none() {
            let outcomes =
                jobs.iter().map(|job| Ok((job.clone(), folder.outcome(job)?))).collect::<Result<Vec<_>>>()?;
            let (title, table) =
                (self.file.file_name().unwrap_or_default().to_string_lossy().into(), sweep::table(&outcomes));
            let own =
                [(Form::Json, format!("{}\n", json!({ "jobs": sweep::rows(&outcomes) }))), (Form::Csv, table.to_csv())];
            publisher.finish_with(Report { id: "sweep".into(), title, parts: vec![Part::Table(table)] }, &own)?;
        }
        if failed > 0 {
            bail!("{failed} of the jobs failed");
        }
        Ok(())
    }

    /// Cipher files are looked for beside the sweep's.
    fn jobs(&self) -> Result<Vec<Job>> {
        let (text, beside) = (files::text(&files::read(&self.file, sweep::MAX_BYTES)?)?, self.file.parent());
        let cipher =
            |name: &str| files::cipher(name, beside.unwrap_or(Path::new(""))).map_err(|error| format!("{error:#}"));
        sweep::read(&text, &cipher).with_context(|| format!("cannot use {}", self.file.display()))
    }
}
