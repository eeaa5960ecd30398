use crate::files::Stored;
use crate::terminal::{describe, field, print};
use anyhow::{Context, Result, bail};
use engine::cipher::Cipher;
use engine::model::{BuiltIn, Origin, Record, sha256};
use engine::network::Architecture;
use engine::table::{ApproximateTable, Approximation};
use engine::training::{Recipe, Stage, Teacher};
use indicatif::HumanCount;
use serde_json::json;
use std::path::{Path, PathBuf};

/// Describe a model, or list the built-in models, ciphers and recipes
#[derive(clap::Args)]
pub struct Info {
    /// A model file or a built-in model
    model: Option<PathBuf>,
    /// Print one JSON object, with the whole recipe
    #[arg(long)]
    json: bool,
    /// Print the recipe that the model carries, as a file for `train --recipe`
    #[arg(long, requires = "model", conflicts_with = "json")]
    recipe: bool,
}

impl Info {
    pub fn run(self) -> Result<()> {
        match &self.model {
            Some(model) => self.describe(model),
            None => self.list(),
        }
    }

    fn describe(&self, name: &Path) -> Result<()> {
        let (model, bytes) = match Stored::new(name, u64::MAX)? {
            (Stored::Network(model), bytes) => (model, bytes),
            (Stored::Approximate(table), bytes) => return self.describe_approximate(&table, &bytes),
        };
        if self.recipe {
            return print(Recipe::of(&model.origin).context("the model was imported, and carries no recipe")?);
        }
        let architecture = model.network.architecture();
        if self.json {
            return print(json!({
                "setting": model.setting,
                "architecture": architecture,
                "weights": model.network.values().len(),
                "origin": model.origin,
                "test": model.test,
                "sha256": sha256(&bytes),
            }));
        }
        print(field("setting", &model.setting))?;
        print(field("inputs", model.setting.inputs().expressions()))?;
        for citation in model.setting.cipher().citations() {
            print(field("vector", citation))?;
        }
        print(field("network", describe_network(architecture)))?;
        print(field("origin", &model.origin))?;
        if let Origin::Trained { stages, .. } = &model.origin {
            for (Record { plan, test, .. }, number) in stages.iter().zip(1..) {
                if stages.len() > 1 {
                    let setting = plan.setting().without_inputs();
                    print(field(&format!("stage {number}"), format_args!("{setting}: accuracy {:.4}", test.accuracy)))?;
                }
                print(field("recipe", describe_stage(plan.stage())))?;
            }
        }
        print(field("test", model.test.as_ref().map_or("none".into(), describe)))?;
        print(field("sha256", sha256(&bytes)))
    }

    fn describe_approximate(&self, table: &ApproximateTable, bytes: &[u8]) -> Result<()> {
        let (design, filled) = (table.design(), table.cells().count() as u64);
        if self.recipe {
            bail!("an approximate table carries no recipe");
        }
        if self.json {
            return print(
                json!({ "setting": design.setting, "table": design, "filled": filled, "test": table.test, "sha256": sha256(bytes) }),
            );
        }
        print(field("setting", &design.setting))?;
        print(field("table", format_args!("{}; {} cells filled", describe_table(design), HumanCount(filled))))?;
        print(field("test", table.test.as_ref().map_or("none".into(), describe)))?;
        print(field("sha256", sha256(bytes)))
    }

    fn list(&self) -> Result<()> {
        let recipes = Recipe::BUILT_IN.map(|(name, _)| name);
        if self.json {
            let models: Vec<&str> = BuiltIn::ALL.iter().map(|model| model.name()).collect();
            let ciphers: Vec<&str> = Cipher::built_in_names().collect();
            return print(json!({ "models": models, "ciphers": ciphers, "recipes": recipes }));
        }
        for built_in in BuiltIn::ALL {
            let model = built_in.model()?;
            let accuracy = model.test.map(|test| format!(", accuracy {:.4}", test.accuracy)).unwrap_or_default();
            print(field("model", format_args!("{built_in}: {}{accuracy}", model.setting)))?;
        }
        for name in Cipher::built_in_names() {
            let cipher = Cipher::built_in(name)?;
            let (rounds, presets) = (cipher.rounds(), cipher.preset_names());
            print(field("cipher", format_args!("{name}: {rounds} rounds; inputs {presets}")))?;
        }
        for (name, recipe) in recipes.into_iter().filter_map(|name| Some((name, Recipe::built_in(name)?))) {
            let stages = recipe.stages(None)?;
            let last = stages.last().map(describe_stage).unwrap_or_default();
            let count = if stages.len() > 1 { format!("{} stages, the last ", stages.len()) } else { String::new() };
            print(field("recipe", format_args!("{name}: {count}{last}")))?;
        }
        Ok(())
    }
}

pub fn describe_network(architecture: &Architecture) -> String {
    format!("{architecture}; {} weights", HumanCount(architecture.layout().len as u64))
}

pub fn describe_table(design @ Approximation { setting, mask, lookup, pairs, seed }: &Approximation) -> String {
    let (mask, words, rounds) =
        (setting.notation().show_difference(mask), setting.inputs().expressions(), lookup.rounds(setting));
    let average = if rounds < setting.rounds() { ", averaged over the next round's key" } else { "" };
    format!(
        "{} bits, {mask} of [{words}], in {} real pairs of {rounds} rounds from seed {seed}{average}",
        design.bits(),
        HumanCount(*pairs)
    )
}

pub fn describe_stage(stage: &Stage) -> String {
    let (samples, Stage { batch, teacher, seed, .. }) = (HumanCount(stage.samples), stage);
    let passes = match (stage.epochs, stage.fresh) {
        (1, _) => format!("one pass over {samples} samples"),
        (epochs, true) => format!("{epochs} epochs of {samples} fresh samples"),
        (epochs, false) => format!("{epochs} epochs over the same {samples} samples"),
    };
    let labels = match (teacher, stage.teacher_keys) {
        (Teacher::None, _) => String::new(),
        (_, 0) => format!(", taught by {teacher}"),
        (_, keys) => format!(", taught by {teacher} averaged over {keys} keys"),
    };
    format!("{passes}, batch {batch}{labels}, seed {seed}")
}
