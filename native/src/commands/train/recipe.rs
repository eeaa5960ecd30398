//! From a recipe and the flags that override it to a course, with the models that they name.

use super::data::DataFlags;
use crate::files::{self, Found};
use crate::flags::{PairFlags, ShapeFlags, count};
use anyhow::{Context, Result, bail};
use engine::cipher::Cipher;
use engine::count::read_count;
use engine::model::{BuiltIn, Model, Parent, sha256};
use engine::pairs::{Data, SettingRequest};
use engine::training::{Course, Stage, Teacher};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Recipe")]
pub struct RecipeFlags {
    /// default, gohr, gohr-8r, finish, a TOML file, or a model, to rebuild it from the recipe that it carries
    #[arg(long, value_name = "NAME|FILE|MODEL")]
    recipe: Option<PathBuf>,
    /// Start from this model's weights, with its setting and its network
    #[arg(long, value_name = "MODEL")]
    from: Option<String>,
    /// Then add round after round until the advantage is gone, and save each round's model too
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    climb: Option<bool>,
    /// Learn this one's scores in place of the labels: averaged-table, table, a model, previous, or none
    #[arg(long, value_name = "TEACHER")]
    teacher: Option<String>,
    /// Average a teacher that was made for one round fewer over so many keys of the last round
    #[arg(long, value_name = "N", value_parser = read_count)]
    teacher_keys: Option<u64>,
    /// With a teacher: stress the pairs whose verdict is close, by a second loss on logits this many times larger
    #[arg(long, value_name = "FACTOR")]
    focus: Option<f64>,
    /// Samples in each epoch, such as 1e7
    #[arg(long, value_name = "N", value_parser = count)]
    samples: Option<u64>,
    /// Passes over the samples
    #[arg(long, value_name = "N", value_parser = count)]
    epochs: Option<u64>,
    /// Draw new samples for each epoch
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    fresh: Option<bool>,
    /// Samples in each step
    #[arg(long, value_name = "N", value_parser = count)]
    batch: Option<u64>,
    /// Samples on which to choose the best epoch; with 0, the last is kept
    #[arg(long, value_name = "N", value_parser = read_count)]
    validation: Option<u64>,
    /// Fresh samples on which the result is measured
    #[arg(long, value_name = "N", value_parser = count)]
    test: Option<u64>,
    /// Decides the samples and the first weights [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// So many training samples in a row share one key and one label
    #[arg(long, value_name = "N", value_parser = count, help_heading = "Setting")]
    pairs_per_key: Option<u64>,
    /// What the network sees: raw, xor, both, a preset of the cipher such as deep, or a list such as "x ^ x', y, y'"
    #[arg(long, value_name = "PRESET|LIST", help_heading = "Setting")]
    inputs: Option<String>,
}

impl RecipeFlags {
    /// The flags apply to every stage.
    pub fn course(&self, pairs: &PairFlags, shape: &ShapeFlags, own: &DataFlags) -> Result<(Course, Option<Data>)> {
        let name = self.recipe.as_deref().unwrap_or(Path::new("default"));
        let (recipe, context) = (files::recipe(name)?, || format!("cannot use {}", name.display()));
        // What a recipe names is looked for beside it.
        let (here, beside) = (Path::new(""), name.parent().unwrap_or(name));
        let start = match (&self.from, &recipe.from) {
            (Some(from), _) => Some(named(from, None, here)?),
            (None, Some(from)) => Some(named(from, recipe.from_sha256.as_deref(), beside).with_context(context)?),
            (None, None) => None,
        };
        let mut stages = recipe.stages(start.as_ref().map(|(_, model)| model)).with_context(context)?;

        let (pairs_per_key, inputs) = (self.pairs_per_key.map(|pairs| pairs as usize), self.inputs.clone());
        let mut setting = SettingRequest { pairs_per_key, inputs, ..pairs.request()? };
        if let Some(opaque) = &own.block {
            (setting.cipher, setting.rounds) = (Some(opaque.reference().into()), Some(1));
        }
        let differ = |part: fn(&SettingRequest) -> String| {
            stages.iter().any(|stage| part(&stage.setting) != part(&stages[0].setting))
        };
        if setting.rounds.is_some() && differ(|own| format!("{:?}", own.rounds))
            || setting.difference.is_some() && differ(|own| format!("{:?}", own.difference))
        {
            bail!(
                "the stages of {} differ in what --rounds or --diff would set for all; edit the recipe",
                name.display()
            );
        }
        let (mut teachers, mut data) = (Vec::<(String, Model)>::new(), None);
        for stage in &mut stages {
            if let Some(cipher) = &mut stage.setting.cipher {
                *cipher = files::cipher(cipher, beside).with_context(context)?.reference().into();
            }
            stage.setting = setting.clone().or(std::mem::take(&mut stage.setting));
            stage.shape = shape.or(stage.shape.clone());
            if own.are_given() {
                // A default would claim that the pairs are of some cipher that they are not of.
                let (Some(cipher), Some(_)) = (&stage.setting.cipher, stage.setting.rounds) else {
                    bail!(
                        "say what the pairs are: a block's form with --block, such as 2x16, or --cipher and --rounds"
                    );
                };
                if data.is_none() {
                    data = own.read(Cipher::from_reference(cipher)?.notation())?;
                }
                data.iter().for_each(|data| stage.use_data(data));
            }
            self.apply(stage);
            let expected = stage.teacher_sha256.take();
            if let Teacher::Model(name) = &mut stage.teacher {
                let (parent, model) =
                    named(name, expected.as_deref(), if self.teacher.is_some() { here } else { beside })?;
                if teachers.iter().all(|(hash, _)| *hash != parent.sha256) {
                    teachers.push((parent.sha256.clone(), model));
                }
                (stage.teacher, stage.teacher_sha256) = (Teacher::model(parent.name), Some(parent.sha256));
            }
        }
        Ok((Course::new(stages, self.climb.unwrap_or(recipe.climb), start, teachers)?, data))
    }

    fn apply(&self, stage: &mut Stage) {
        if let Some(teacher) = &self.teacher {
            (stage.teacher, stage.teacher_keys, stage.teacher_sha256) = (teacher.clone().into(), 0, None);
        }
        stage.teacher_keys = self.teacher_keys.unwrap_or(stage.teacher_keys);
        let kept = if stage.teacher == Teacher::None && self.teacher.is_some() { 0.0 } else { stage.focus };
        stage.focus = self.focus.unwrap_or(kept);
        stage.seed = self.seed.unwrap_or(stage.seed);
        stage.samples = self.samples.unwrap_or(stage.samples);
        stage.epochs = self.epochs.unwrap_or(stage.epochs);
        stage.fresh = self.fresh.unwrap_or(stage.fresh);
        stage.batch = self.batch.unwrap_or(stage.batch);
        stage.validation = self.validation.unwrap_or(stage.validation);
        stage.test = self.test.unwrap_or(stage.test);
    }
}

/// A built-in model, or a file that is looked for from `folder`. Models get shared, so the folder is not kept.
fn named(name: &str, expected: Option<&str>, folder: &Path) -> Result<(Parent, Model)> {
    let is_built_in = !files::is_file(&folder.join(name)) && BuiltIn::named(name).is_some();
    let path = if is_built_in { name.into() } else { folder.join(name) };
    let found = Found::new(&path, Model::MAX_BYTES)?;
    let model = found.network()?;
    let parent =
        Parent { name: path.file_name().unwrap_or_default().to_string_lossy().into(), sha256: sha256(&found.bytes) };
    if let Some(expected) = expected.filter(|expected| !expected.eq_ignore_ascii_case(&parent.sha256)) {
        bail!(
            "the recipe needs the {name} with the SHA-256 {expected}, and this one has {}; \
             to use it all the same, name it with --from or --teacher",
            parent.sha256
        );
    }
    Ok((parent, model))
}
