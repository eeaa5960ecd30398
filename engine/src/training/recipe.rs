//! How to train, as a TOML file gives it.

use super::{Plan, Stage, TrainingError};
use crate::model::{Model, Origin};
use crate::network::{Family, Shape};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

const DEFAULT: &str = include_str!("../../recipes/default.toml");
/// The default peak would undo what trained weights know.
const TRAINED_START: &str = "rate.peak = 0.001";
const MAX_STAGES: usize = 1024;

/// Stages, each of which starts from the weights of the one before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The model whose weights the first stage starts from.
    pub from: Option<String>,
    /// Of that model's file.
    pub from_sha256: Option<String>,
    /// Whether the last stage runs again and again, with one round more, until the advantage is gone.
    #[serde(default)]
    pub climb: bool,
    /// What all stages have, unless they say otherwise.
    #[serde(flatten)]
    shared: Table,
    #[serde(default, rename = "stage", skip_serializing_if = "Vec::is_empty")]
    stages: Vec<Table>,
}

impl Recipe {
    /// No recipe file is longer, so a reader can stop here.
    pub const MAX_BYTES: usize = 1 << 20;

    /// Names, with their files.
    pub const BUILT_IN: [(&str, &str); 4] = [
        ("default", ""),
        ("gohr", include_str!("../../recipes/gohr.toml")),
        ("gohr-8r", include_str!("../../recipes/gohr-8r.toml")),
        ("finish", include_str!("../../recipes/finish.toml")),
    ];

    pub fn built_in(name: &str) -> Option<Self> {
        let (_, text) = Self::BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(Self::parse(text).expect("the built-in recipes are tested"))
    }

    pub fn parse(text: &str) -> Result<Self, TrainingError> {
        if text.len() > Self::MAX_BYTES {
            return Err(refusal(format!("it has {} bytes, and the limit is {}", text.len(), Self::MAX_BYTES)));
        }
        let recipe: Self = toml::from_str(text).map_err(refusal)?;
        if recipe.stages.len() > MAX_STAGES {
            return Err(refusal(format!("it has {} stages, and the limit is {MAX_STAGES}", recipe.stages.len())));
        }
        Ok(recipe)
    }

    /// The recipe that a model carries: every stage that its weights went through. None for an imported model.
    pub fn of(origin: &Origin) -> Option<Self> {
        let (from, records) = match origin {
            Origin::Trained { from, stages } => (from.clone(), stages),
            Origin::Rounded { original, .. } => return Self::of(original),
            Origin::Imported { .. } => return None,
        };
        let mut stages: Vec<Table> = records.iter().map(|record| whole(&record.plan)).collect();
        let shared = take_shared(&mut stages);
        stages.retain(|_| records.len() > 1);
        let (from, from_sha256) = from.map(|parent| (parent.name, parent.sha256)).unzip();
        Some(Self { from, from_sha256, climb: false, shared, stages })
    }

    /// Takes what it leaves out from `base`.
    pub fn or(self, mut base: Self) -> Self {
        overlay(&mut base.shared, self.shared);
        Self {
            from: self.from.or(base.from),
            from_sha256: self.from_sha256.or(base.from_sha256),
            climb: self.climb || base.climb,
            shared: base.shared,
            stages: if self.stages.is_empty() { base.stages } else { self.stages },
        }
    }

    /// What the file leaves out is as in the default recipe, but a `start` gives the setting and the shape, and
    /// lowers the rate.
    pub fn stages(&self, start: Option<&Model>) -> Result<Vec<Stage>, TrainingError> {
        let mut shared: Table = DEFAULT.parse().map_err(refusal)?;
        if let Some(start) = start {
            overlay(&mut shared, TRAINED_START.parse().map_err(refusal)?);
            shared.insert("setting".into(), value(&start.setting));
            shared.insert("shape".into(), value(&start.network.architecture().shape));
        }
        if self.shared.get("shape").and_then(|shape| shape.get("family")) == Some(&value(&Family::Dbitnet))
            && start.is_none()
        {
            shared.insert("shape".into(), value(&Shape::of(Family::Dbitnet)));
        }
        overlay(&mut shared, self.shared.clone());
        if self.stages.is_empty() {
            return Ok(vec![shared.try_into().map_err(refusal)?]);
        }
        let stage = |(index, own): (usize, &Table)| {
            let mut table = shared.clone();
            overlay(&mut table, own.clone());
            table.try_into().map_err(|error| refusal(format!("in stage {}, {error}", index + 1)))
        };
        self.stages.iter().enumerate().map(stage).collect()
    }
}

/// As a file.
impl std::fmt::Display for Recipe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(toml::to_string(self).map_err(|_| std::fmt::Error)?.trim_end())
    }
}

fn refusal(error: impl std::fmt::Display) -> TrainingError {
    TrainingError::Recipe(error.to_string().trim_end().into())
}

fn value(data: &impl Serialize) -> Value {
    Value::try_from(data).expect("validated numbers fit TOML")
}

fn whole(plan: &Plan) -> Table {
    let mut table = Table::try_from(plan.stage()).expect("validated numbers fit TOML");
    table.insert("setting".into(), value(plan.setting()));
    table
}

fn overlay(base: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (base.get_mut(&key), change) {
            // Another schedule has other fields, so it starts from nothing.
            (Some(Value::Table(base)), Value::Table(changes))
                if changes.get("schedule").is_none_or(|schedule| base.get("schedule") == Some(schedule)) =>
            {
                overlay(base, changes);
            }
            (_, change) => drop(base.insert(key, change)),
        }
    }
}

/// Takes out what all tables have alike.
fn take_shared(tables: &mut [Table]) -> Table {
    let mut shared = Table::new();
    for (key, first) in tables.first().cloned().unwrap_or_default() {
        if tables.iter().all(|table| table.get(&key) == Some(&first)) {
            tables.iter_mut().for_each(|table| drop(table.remove(&key)));
            shared.insert(key, first);
        } else if key == "setting" {
            let mut settings: Vec<Table> = tables.iter().filter_map(|table| table[&key].as_table().cloned()).collect();
            shared.insert(key.clone(), take_shared(&mut settings).into());
            tables.iter_mut().zip(settings).for_each(|(table, own)| table[&key] = own.into());
        }
    }
    shared
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::training::Rate;

    #[test]
    fn a_file_changes_only_what_it_names() {
        let stage =
            Stage::parse("samples = 2e6\n[shape]\nkernel = 7\n[rate]\npeak = 1e-3\n[setting]\nrounds = 6").unwrap();
        let mut expected = Stage { samples: 2_000_000, ..Stage::default() };
        expected.shape.kernel = 7;
        expected.setting.rounds = Some(6);
        if let Rate::Ramp { peak, .. } = &mut expected.rate {
            *peak = 1e-3;
        }
        assert_eq!(stage, expected);
    }

    #[test]
    fn a_stage_changes_what_is_shared_and_not_the_stage_before() {
        let text = "batch = 100\nsetting.rounds = 4\n[[stage]]\nbatch = 200\n[[stage]]\nsetting.rounds = 6";
        let stages = Recipe::parse(text).unwrap().stages(None).unwrap();
        let found: Vec<_> = stages.iter().map(|stage| (stage.batch, stage.setting.rounds)).collect();
        assert_eq!(found, [(200, Some(4)), (100, Some(6))]);
    }

    #[test]
    fn built_in_recipes_survive_being_stored() {
        for (name, _) in Recipe::BUILT_IN {
            for stage in Recipe::built_in(name).unwrap().stages(None).unwrap() {
                let plan = Plan::new(stage).unwrap();
                assert_eq!(serde_json::from_str::<Plan>(&serde_json::to_string(&plan).unwrap()).unwrap(), plan);
            }
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, named) in [
            ("sample = 5", "sample"),
            ("batch = 2.5", "batch"),
            ("[shape]\ndeph = 2", "deph"),
            ("[rate]\nschedule = \"cycle\"", "high"),
            ("\nloss = squared", "line 2"),
            ("[[stage]]\n[[stage]]\nclimb = true", "in stage 2, unknown field `climb`"),
        ] {
            let message = Stage::parse(text).unwrap_err().to_string();
            assert!(message.contains(named), "{message}");
        }
    }
}
