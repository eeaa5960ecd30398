//! The models that come with ndlab. The binary holds their files; the page fetches them.

macro_rules! built_in {
    ($($name:literal),+) => {
        const NAMES: &[BuiltIn] = &[$(BuiltIn($name)),+];
        #[cfg(not(target_family = "wasm"))]
        static FILES: &[&[u8]] = &[$(include_bytes!(concat!("../../../www/models/", $name, ".safetensors"))),+];
    };
}

built_in!(
    "speck32-5r",
    "speck32-6r",
    "speck32-7r",
    "speck32-8r",
    "speck32-8r-2800",
    "speck32-9r-2800",
    "simon32-8r",
    "simon32-9r",
    "simon32-10r",
    "simon32-11r",
    "speck32-5r-gohr",
    "speck32-6r-gohr",
    "speck32-7r-gohr",
    "speck32-8r-gohr",
    "speck32-5r-modt"
);

/// The name of a built-in model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltIn(&'static str);

impl BuiltIn {
    pub const ALL: &[Self] = NAMES;
    /// That the page opens on: the network that the paper studies, and a small download.
    pub const FIRST: Self = Self("speck32-5r-gohr");

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|model| model.0.eq_ignore_ascii_case(name))
    }

    /// Every name, for a message.
    pub fn list() -> String {
        Self::ALL.iter().map(|model| model.0).collect::<Vec<_>>().join(", ")
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    /// Of its file, from the page.
    pub fn path(self) -> String {
        format!("models/{}.safetensors", self.0)
    }

    /// Those whose names have the setting's cipher and rounds.
    pub fn near(setting: &crate::pairs::Setting) -> impl Iterator<Item = Self> + use<> {
        let start = format!("{}-{}r", setting.cipher().stem(), setting.rounds());
        Self::ALL.iter().copied().filter(move |model| model.0.starts_with(&start))
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn bytes(self) -> &'static [u8] {
        FILES[Self::ALL.iter().position(|&model| model == self).expect("only `ALL` makes these")]
    }

    /// Where it is a network.
    #[cfg(not(target_family = "wasm"))]
    pub fn model(self) -> Result<super::Model, super::ModelError> {
        super::Model::from_bytes(self.bytes())
    }
}

impl std::fmt::Display for BuiltIn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Stored;
    use crate::training::{Course, Recipe};

    #[test]
    fn each_opens_with_the_rounds_in_its_name_and_a_test_result() {
        for built_in in BuiltIn::ALL {
            let stored = Stored::from_bytes(built_in.bytes(), || 0).unwrap();
            assert!(BuiltIn::near(stored.setting()).any(|near| near == *built_in), "{built_in}");
            assert!(stored.test().is_some_and(|test| test.significant), "{built_in}");
        }
    }

    #[test]
    fn each_is_small_and_a_network_s_recipe_needs_no_other_file() {
        for built_in in BuiltIn::ALL {
            assert!(
                built_in.bytes().len() < if built_in.model().is_ok() { 1_000_000 } else { 3_000_000 },
                "{built_in}"
            );
            if let Ok(model) = built_in.model() {
                let recipe = Recipe::of(&model.origin).unwrap();
                assert!(recipe.from.is_none(), "{built_in}");
                Course::new(recipe.stages(None).unwrap(), false, None, Vec::new()).unwrap();
            }
        }
    }
}
