//! One stage of a recipe: a setting, a network, and how to train it on that.

use super::{Optimiser, Rate, Recipe, TrainingError};
use crate::network::{Loss, Shape};
use crate::pairs::{Data, Purpose, SettingRequest};
use crate::table::Lookup;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

/// Over pairs from files, unless more are asked for.
const MAX_PASSES: u64 = 10;
/// In each of those, where the batch can shrink so far.
const LEAST_STEPS: u64 = 50;
const LEAST_BATCH: u64 = 16;

/// A stored stage has every field, so that it keeps its meaning when the defaults change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    /// A [`super::Plan`] takes this out and validates it, and the result is stored.
    #[serde(default, skip_serializing)]
    pub setting: SettingRequest,
    pub seed: u64,
    /// Where the stage's pairs are not those that its first weights were made for: whether the output layer starts
    /// at zero. Old verdicts can be worse than chance on new pairs, and unlearning them then destroys the layers below.
    pub clear_output: bool,
    /// In each epoch, rounded up to whole batches.
    #[serde(deserialize_with = "count")]
    pub samples: u64,
    #[serde(deserialize_with = "count")]
    pub epochs: u64,
    /// New samples in each epoch, in place of the same set in a new order.
    pub fresh: bool,
    #[serde(deserialize_with = "count")]
    pub batch: u64,
    pub loss: Loss,
    pub teacher: Teacher,
    /// Keys of the last round over which a model for one round fewer is averaged. With 0 it is used as it is.
    #[serde(deserialize_with = "count")]
    pub teacher_keys: u64,
    /// Of the file of a [`Teacher::Model`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teacher_sha256: Option<String>,
    /// Of the pairs from files that take the place of the cipher's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data_sha256: Option<String>,
    /// With a teacher: adds the cross-entropy of both logits times this, which stresses close verdicts. 0 is none.
    pub focus: f64,
    /// Samples on which each epoch's weights are tried; those with the lowest loss are kept. With 0, the last are.
    #[serde(deserialize_with = "count")]
    pub validation: u64,
    /// Samples on which the result is measured.
    #[serde(deserialize_with = "count")]
    pub test: u64,
    pub shape: Shape,
    pub optimiser: Optimiser,
    pub rate: Rate,
}

impl Stage {
    /// The last stage of a recipe.
    pub fn parse(text: &str) -> Result<Self, TrainingError> {
        Ok(Recipe::parse(text)?.stages(None)?.pop().expect("a recipe has a stage"))
    }

    /// All of its samples, in place of the cipher's.
    pub fn use_data(&mut self, data: &Data) {
        let [samples, validation, test] =
            [Purpose::Training, Purpose::Validation, Purpose::Test].map(|purpose| data.samples(purpose));
        // Fewer samples get more passes, of which validation keeps the best.
        if self.epochs == 1 {
            self.epochs = (self.samples / samples).clamp(1, MAX_PASSES);
        }
        self.batch = self.batch.min((samples / LEAST_STEPS).max(LEAST_BATCH));
        (self.samples, self.validation, self.test) = (samples, validation, test);
        self.data_sha256 = Some(data.sha256().into());
    }
}

impl Default for Stage {
    fn default() -> Self {
        Self::parse("").expect("the built-in recipes are tested")
    }
}

/// Whose scores the network learns to give.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Teacher {
    /// The true labels.
    None,
    Table(Lookup),
    /// The model that the stage starts from.
    Previous,
    /// A built-in model or a file, by name.
    Model(String),
}

impl Teacher {
    /// A file keeps its meaning even where its name is one of the other teachers'.
    pub fn model(name: String) -> Self {
        match Self::from(name.clone()) {
            model @ Self::Model(_) => model,
            _ => Self::Model(format!("./{name}")),
        }
    }
}

impl From<String> for Teacher {
    fn from(name: String) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "none" => Self::None,
            "previous" => Self::Previous,
            _ => Lookup::named(&name).map_or(Self::Model(name), Self::Table),
        }
    }
}

impl From<Teacher> for String {
    fn from(teacher: Teacher) -> Self {
        teacher.to_string()
    }
}

impl std::fmt::Display for Teacher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Table(lookup) => f.write_str(lookup.name()),
            Self::Previous => f.write_str("previous"),
            Self::Model(name) => f.write_str(name),
        }
    }
}

/// A whole number, which may be written as `1e7`.
fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let value = f64::deserialize(deserializer)?;
    if value.fract() != 0.0 || value < 0.0 {
        return Err(D::Error::custom(format!("{value} is not a count; write a whole number such as 5000 or 1e7")));
    }
    Ok(value as u64)
}
