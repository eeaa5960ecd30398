//! Where a run's model and checkpoint go. A checkpoint is only ever used or replaced by its own run.

use crate::files;
use crate::output::{Output, is_same_file};
use anyhow::{Context, Result, bail};
use engine::model::Model;
use engine::training::shell_word;
use engine::training::{Checkpoint, Course};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

const EXTENSION: &str = "checkpoint";

pub struct Destination {
    model: Output,
    checkpoint: Output,
}

impl Destination {
    /// Gives the checkpoint that an earlier try at the same course left, or else the start.
    pub fn for_course(course: Course, model: Option<&Path>, force: bool) -> Result<(Self, Checkpoint)> {
        let model = model.map_or_else(|| fresh_name(&course), PathBuf::from);
        let path = model.with_added_extension(EXTENSION);
        let (model, resumes) = (Output::for_model(&model, "safetensors", force)?, exists(&path));
        let destination = Self { model, checkpoint: Output::new(&path, resumes)? };
        if !resumes {
            return Ok((destination, Checkpoint::start(course)?));
        }
        let checkpoint =
            files::checkpoint(&path).context("a checkpoint is in the way; delete it, or choose another -o")?;
        if *checkpoint.course() != course {
            bail!(
                "{} is the checkpoint of a run with another setting, recipe or seed; delete it, choose another -o, \
                 or finish it with\n    ndlab train --resume {}",
                path.display(),
                shell_word(path.display())
            );
        }
        Ok((destination, checkpoint))
    }

    pub fn resuming(path: &Path, model: Option<&Path>, force: bool) -> Result<(Self, Checkpoint)> {
        let checkpoint = files::checkpoint(path)?;
        let own = Some(path.with_extension("")).filter(|_| path.extension().is_some_and(|end| end == EXTENSION));
        let model = model.map(PathBuf::from).or(own).context("name the model file with -o")?;
        if is_same_file(&model, path) {
            bail!("the model cannot take the place of its checkpoint; choose another -o");
        }
        Ok((
            Self { model: Output::for_model(&model, "safetensors", force)?, checkpoint: Output::new(path, true)? },
            checkpoint,
        ))
    }

    pub fn checkpoint_path(&self) -> PathBuf {
        self.checkpoint.path().into()
    }

    /// Writes the first checkpoint. That fails if another run has taken the name meanwhile, and keeps later ones off.
    pub fn claim(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        match self.save(checkpoint) {
            Err(error) if !self.checkpoint.replaces() && exists(self.checkpoint.path()) => {
                return Err(error.context("has another run just started here? Give each its own -o"));
            }
            outcome => outcome?,
        }
        self.checkpoint = Output::new(self.checkpoint.path(), true)?;
        Ok(())
    }

    pub fn save(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.checkpoint.write(&checkpoint.to_bytes())
    }

    /// Writes the model, and only then removes the checkpoint. Gives the model's path.
    pub fn finish(&self, model: &Model) -> Result<&Path> {
        self.model.write(&model.to_bytes())?;
        self.discard();
        Ok(self.model.path())
    }

    /// Removes the checkpoint. One that stays behind does no harm.
    pub fn discard(&self) {
        let _ = std::fs::remove_file(self.checkpoint.path());
    }

    /// Writes one round of a climb beside the model, as `MODEL-6r.safetensors` or under a new name like it.
    pub fn keep_round(&self, model: &Model) -> Result<PathBuf> {
        let mut stem = self.model.path().with_extension("").into_os_string();
        stem.push(format!("-{}r", model.setting.rounds()));
        let path = first_name(&stem, |path| !exists(path));
        Output::new(&path, false)?.write(&model.to_bytes())?;
        Ok(path)
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Such as `speck32-5r.safetensors`, or `speck32-climb.safetensors`: one that no model and no other run has.
fn fresh_name(course: &Course) -> PathBuf {
    let setting = course.plans().last().expect("a course has a stage").setting();
    let rounds = if course.climbs() { "climb".into() } else { format!("{}r", setting.rounds()) };
    let stem = format!("{}-{rounds}", setting.cipher().stem());
    first_name(stem.as_ref(), |model| {
        let path = model.with_added_extension(EXTENSION);
        !exists(model) && (!exists(&path) || files::checkpoint(&path).is_ok_and(|found| found.course() == course))
    })
}

/// Of `STEM.safetensors`, `STEM-2.safetensors` and so on, the first that is free.
fn first_name(stem: &OsStr, is_free: impl Fn(&Path) -> bool) -> PathBuf {
    let name = |number: u64| {
        let mut name = stem.to_owned();
        name.push(if number == 1 { ".safetensors".into() } else { format!("-{number}.safetensors") });
        PathBuf::from(name)
    };
    (1..).map(name).find(|name| is_free(name)).expect("the numbers never end")
}
