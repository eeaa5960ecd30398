use crate::describe;
use crate::files::Found;
use crate::tables::MemoryFlag;
use crate::terminal::{field, print};
use anyhow::{Context, Result, bail};
use engine::cipher::Cipher;
use engine::model::{BuiltIn, Listing, Model, Origin, Record, Stored, sha256};
use engine::modt::Design;
use engine::training::Recipe;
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
        let found = Found::model(name)?;
        let (bytes, stored) = (&found.bytes[..], found.stored(&MemoryFlag::default())?);
        let (kind, description, mut details) = match &stored {
            Stored::Network(model) => return self.describe_network(model, bytes),
            Stored::Approximate(table) => {
                let (design, filled) = (table.design(), table.cells().count() as u64);
                let description = format!("{}; {} cells filled", describe::table(design), HumanCount(filled));
                ("table", description, json!({ "table": design, "filled": filled }))
            }
            Stored::Masked(modt) => {
                let Design { table_samples, tree_samples, seed, .. } = modt.design;
                let [counted, learnt] = [table_samples, tree_samples as u64].map(HumanCount);
                let description =
                    format!("{modt}; {counted} samples for the tables and {learnt} for the trees, seed {seed}");
                (
                    "M-ODT",
                    description,
                    json!({ "design": modt.design, "masks": modt.tables().len(), "origin": modt.origin }),
                )
            }
        };
        if self.recipe {
            bail!("only a network carries a recipe");
        }
        if self.json {
            (details["setting"], details["test"]) = (json!(stored.setting()), json!(stored.test()));
            details["sha256"] = json!(sha256(bytes));
            return print(details);
        }
        print(field("setting", stored.setting()))?;
        print(field(kind, description))?;
        print(field("test", stored.test().as_ref().map_or("none".into(), describe::result)))?;
        print(field("sha256", sha256(bytes)))
    }

    fn describe_network(&self, model: &Model, bytes: &[u8]) -> Result<()> {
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
                "sha256": sha256(bytes),
            }));
        }
        print(field("setting", &model.setting))?;
        print(field("inputs", model.setting.inputs().expressions()))?;
        for vector in model.setting.cipher().vectors() {
            print(field(if vector.is_pinned { "pinned" } else { "vector" }, &vector.source))?;
        }
        print(field("network", describe::network(architecture)))?;
        print(field("origin", &model.origin))?;
        if let Origin::Trained { stages, .. } = &model.origin {
            for (Record { plan, test, .. }, number) in stages.iter().zip(1..) {
                if stages.len() > 1 {
                    let setting = plan.setting().without_inputs();
                    print(field(&format!("stage {number}"), format_args!("{setting}: accuracy {:.4}", test.accuracy)))?;
                }
                print(field("recipe", describe::stage(plan.stage())))?;
            }
        }
        print(field("test", model.test.as_ref().map_or("none".into(), describe::result)))?;
        print(field("sha256", sha256(bytes)))
    }

    fn list(&self) -> Result<()> {
        let recipes = Recipe::BUILT_IN.map(|(name, _)| name);
        if self.json {
            let models: Vec<&str> = BuiltIn::ALL.iter().map(|model| model.name()).collect();
            let ciphers: Vec<&str> = Cipher::built_in_names().collect();
            return print(
                json!({ "models": models, "ciphers": ciphers, "recipes": recipes, "listings": Listing::built_in()? }),
            );
        }
        for built_in in BuiltIn::ALL {
            let model = Stored::from_bytes(built_in.bytes(), || 0)?;
            let accuracy = model.test().map(|test| format!(", accuracy {:.4}", test.accuracy)).unwrap_or_default();
            print(field("model", format_args!("{built_in}: {}{accuracy}", model.setting())))?;
        }
        print(field("ciphers", Vec::from_iter(Cipher::built_in_names()).join(", ")))?;
        for (name, recipe) in recipes.into_iter().filter_map(|name| Some((name, Recipe::built_in(name)?))) {
            let stages = recipe.stages(None)?;
            let last = stages.last().map(describe::stage).unwrap_or_default();
            let count = if stages.len() > 1 { format!("{} stages, the last ", stages.len()) } else { String::new() };
            print(field("recipe", format_args!("{name}: {count}{last}")))?;
        }
        Ok(())
    }
}
