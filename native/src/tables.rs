//! Computes exact tables, within the memory that is free.

use crate::progress::duration;
use crate::terminal::note_field;
use anyhow::Result;
use engine::table::Table;
use std::time::Instant;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

const GIB: f64 = (1 << 30) as f64;

#[derive(clap::Args, Default)]
pub struct MemoryFlag {
    /// The most memory that an exact table may take [default: what is free]
    #[arg(long, value_name = "GIB", value_parser = gibibytes)]
    memory: Option<u64>,
}

impl MemoryFlag {
    /// To add to another command line.
    pub fn as_given(&self) -> String {
        self.memory.map(|bytes| format!(" --memory {}", bytes as f64 / GIB)).unwrap_or_default()
    }

    pub fn bytes(&self) -> u64 {
        self.memory.or_else(free).unwrap_or(u64::MAX)
    }
}

fn gibibytes(text: &str) -> Result<u64, String> {
    let size = text.parse::<f64>().ok().filter(|&size| size > 0.0);
    size.map(|size| (size * GIB) as u64).ok_or("write a number of GiB above 0, such as 8 or 0.5".into())
}

/// Within the limit of a container or a batch job, if there is one.
fn free() -> Option<u64> {
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
    // A group's own count of free memory takes cached files for used.
    let group = system.process(own).and_then(|own| own.cgroup_limits());
    Some(system.available_memory().min(group.map_or(u64::MAX, |group| group.total_memory.saturating_sub(group.rss))))
}

/// Adds a round on the way to `target`, and gives the seconds that it took.
pub fn advance(table: &mut Table, target: usize) -> Result<f64> {
    let start = Instant::now();
    pollster::block_on(table.advance(target))?;
    note_round(table.rounds(), target, start);
    Ok(start.elapsed().as_secs_f64())
}

/// Tells of a round that took long enough to notice.
pub fn note_round(done: usize, total: usize, start: Instant) {
    let seconds = start.elapsed().as_secs_f64();
    if seconds >= 1.0 {
        note_field("table", format_args!("round {done} of {total} took {}", duration(seconds)));
    }
}
