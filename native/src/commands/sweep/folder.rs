//! A sweep's results: for each job its model, its outcome once it is done, and a lock while it runs.

use crate::files;
use crate::output::Output;
use anyhow::{Context, Result};
use engine::sweep::{Job, MAX_BYTES, Outcome};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

pub struct Folder(PathBuf);

impl Folder {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn create(&self) -> Result<()> {
        std::fs::create_dir_all(self.0.join("locks"))
            .with_context(|| format!("cannot make the folder {}", self.0.display()))
    }

    pub fn file(&self, job: &Job, ending: &str) -> PathBuf {
        self.0.join(format!("{}.{ending}", job.name()))
    }

    pub fn has(&self, job: &Job) -> bool {
        self.file(job, "json").exists()
    }

    pub fn outcome(&self, job: &Job) -> Result<Option<Outcome>> {
        let path = self.file(job, "json");
        let read = || {
            serde_json::from_slice(&files::read(&path, MAX_BYTES)?)
                .with_context(|| format!("{} is damaged; delete it, and its job runs again", path.display()))
        };
        self.has(job).then(read).transpose()
    }

    pub fn record(&self, job: &Job, outcome: &Outcome) -> Result<()> {
        Output::new(&self.file(job, "json"), true)?.write(&serde_json::to_vec_pretty(outcome)?)
    }

    /// Keeps other processes off the job while the file is open. None if one has it, or it is done.
    pub fn claim(&self, job: &Job) -> Result<Option<File>> {
        let path = self.0.join("locks").join(job.name());
        let lock = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        // Some clusters' file systems have no locks. There, an array's tasks still share no job.
        let is_taken = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        Ok((!is_taken && !self.has(job)).then_some(lock))
    }
}
