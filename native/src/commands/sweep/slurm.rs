//! Hands a sweep to Slurm as a job array. Each task runs this program again, on its own share of the jobs.

use super::Sweep;
use super::folder::Folder;
use crate::terminal::note_field;
use anyhow::{Context, Result, bail};
use engine::training::shell_word;
use std::collections::BTreeSet;
use std::path::{Path, absolute};
use std::process::{Command, Stdio};

/// In an array. Slurm's default MaxArraySize allows indices up to 1000.
pub const TASKS: usize = 1000;

pub fn submit(sweep: &Sweep, folder: &Folder, jobs: impl Iterator<Item = usize>) -> Result<()> {
    let tasks = Vec::from_iter(BTreeSet::from_iter(jobs.map(|job| job % TASKS)));
    let ranges = tasks.chunk_by(|task, next| task + 1 == *next).map(|run| format!("{}-{}", run[0], run[run.len() - 1]));
    let text = |path: &Path| -> Result<String> {
        Ok(absolute(path)?.to_str().with_context(|| format!("the path {} is not UTF-8", path.display()))?.into())
    };
    let paths = [text(&std::env::current_exe()?)?, text(&sweep.file)?, text(folder.path())?];
    // Slurm expands percent signs in the whole path of a log.
    let log = format!("--output={}/slurm-%A_%a.log", paths[2].replace('%', "%%"));
    let [program, file, results] = paths.map(|path| shell_word(&path));
    let (device, workers, memory) = (sweep.device.device, sweep.workers, sweep.memory.as_given());
    let flags = format!("--device {device} --workers {workers}{memory} --task \"$SLURM_ARRAY_TASK_ID\"");
    let output = Command::new("sbatch")
        .args(["--parsable", "--job-name=ndlab", &log])
        .arg(format!("--array={}", Vec::from_iter(ranges).join(",")))
        .args(&sweep.sbatch)
        .arg(format!("--wrap=exec {program} sweep {file} --results {results} {flags}"))
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run sbatch; --slurm is for a cluster's login node")?;
    let array = String::from_utf8_lossy(&output.stdout);
    if !output.status.success() {
        bail!("sbatch ended with {}; the logs of any tasks that ran are in {}", output.status, folder.path().display());
    }
    note_field("slurm", format_args!("array {} has {} tasks; --gather prints the table", array.trim(), tasks.len()));
    Ok(())
}
