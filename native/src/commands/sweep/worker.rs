//! Runs a sweep's jobs on this machine: each worker has a device, and takes the next job when it is free.

use super::folder::Folder;
use crate::commands::screen::save;
use crate::commands::train::{Destination, all_stages};
use crate::host::Terminal;
use crate::output::Output;
use crate::progress::Meter;
use crate::signals::Signals;
use crate::terminal::note_field;
use anyhow::Result;
use engine::device::Device;
use engine::host::Host;
use engine::report::Form;
use engine::screen::Screen;
use engine::sweep::{Job, Outcome, Task};
use engine::training::Run;
use pollster::block_on;
use std::sync::Mutex;

struct Worker<'a> {
    device: &'a Device,
    folder: &'a Folder,
    memory: u64,
    terminal: Terminal,
}

/// Gives how many failed. The others' results are still worth having.
pub fn run_all<'a>(
    jobs: &[(usize, &Job)],
    devices: impl Iterator<Item = &'a Device>,
    folder: &Folder,
    memory: u64,
    signals: &Signals,
) -> usize {
    let (queue, devices) = (Mutex::new(jobs.iter()), Vec::from_iter(devices));
    let next = || queue.lock().ok()?.next().filter(|_| signals.received().is_none());
    let work = |device| {
        if devices.len() > 1 {
            Meter::hide_on_this_thread();
        }
        let worker = Worker {
            device,
            folder,
            memory: memory / devices.len() as u64,
            terminal: Terminal::until(signals).quiet(),
        };
        let fails = |&(index, job): &(usize, &Job)| {
            let (name, result) = (format!("job {index}"), worker.take(index, job));
            worker.terminal.rest();
            result.inspect_err(|error| note_field(&name, format_args!("failed: {error:#}"))).is_err()
        };
        std::iter::from_fn(next).filter(|job| fails(job)).count()
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(devices.iter().map(|&device| scope.spawn(move || work(device))));
        threads.into_iter().map(|thread| thread.join().unwrap_or(1)).sum()
    })
}

impl Worker<'_> {
    fn take(&self, index: usize, job: &Job) -> Result<()> {
        let name = format!("job {index}");
        let Some(_lock) = self.folder.claim(job)? else {
            note_field(&name, "another process has it");
            return Ok(());
        };
        note_field(&name, job);
        let outcome = match job.task {
            Task::Train { .. } => self.train(job)?,
            Task::Screen { seconds } => self.screen(job, seconds)?,
        };
        // A search or a screening that was cut short would pass for a whole one.
        outcome.filter(|_| !self.terminal.is_stopped()).map_or(Ok(()), |outcome| self.folder.record(job, &outcome))
    }

    /// None if it was stopped.
    fn train(&self, job: &Job) -> Result<Option<Outcome>> {
        let difference = job.difference(&self.terminal)?;
        let Some(course) = job.course(&difference)?.filter(|_| !self.terminal.is_stopped()) else { return Ok(None) };
        self.terminal.rest();
        let (mut destination, start) =
            Destination::for_course(course, Some(&self.folder.file(job, "safetensors")), true)?;
        let mut run = block_on(Run::new(start.clone(), self.device, self.memory))?;
        destination.claim(&start)?;
        let Some(model) = all_stages(&mut run, false, &destination, &|| self.terminal.is_stopped())? else {
            return Ok(None);
        };
        destination.finish(&model)?;
        let (difference, rounds) = (difference.show(job.cipher.notation()), model.setting.rounds());
        Ok(Some(Outcome { difference, rounds, test: model.test, device: run.device() }))
    }

    fn screen(&self, job: &Job, seconds: f64) -> Result<Option<Outcome>> {
        let screen = Screen::new(&self.terminal, self.device.clone(), job.cipher.clone(), seconds);
        let findings = block_on(Screen { difference: job.difference.clone(), seed: job.seed, ..screen }.run())?;
        if findings.was_stopped {
            return Ok(None);
        }
        Output::new(&self.folder.file(job, "html"), true)?.write(Form::Html.render(&[findings.report()]).as_bytes())?;
        save(&findings, &Output::new(&self.folder.file(job, "safetensors"), true)?)?;
        let rounds = findings.last_significant_round();
        Ok(Some(Outcome {
            difference: findings.profiles.each[0].difference.show(job.cipher.notation()),
            rounds,
            test: findings.rounds.iter().find(|round| round.rounds == rounds).map(|round| round.network),
            device: findings.device,
        }))
    }
}
