//! All of a link but its model. Texts stay texts, because only a setting can read them.

use super::LinkError;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The most pairs under one key that the page adds up.
pub const MAX_PAIRS: usize = 64;

macro_rules! names {
    ($(#[$doc:meta])* $kind:ident $what:literal: $($variant:ident $name:literal $label:literal,)+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $kind {
            $($variant),+
        }

        impl $kind {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// In a link.
            pub fn name(self) -> &'static str {
                [$($name),+][self as usize]
            }

            /// On the page.
            pub fn label(self) -> &'static str {
                [$($label),+][self as usize]
            }
        }

        impl std::str::FromStr for $kind {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|known| known.name().eq_ignore_ascii_case(text.trim()));
                found.copied().ok_or_else(|| format!("there is no {} {text:.40?}; there are {}", $what, [$($name),+].join(", ")))
            }
        }
    };
}

names! {
    View "view":
    Classify "classify" "Classify",
    Train "train" "Train",
    Screen "screen" "Your cipher",
    Attack "attack" "Key recovery",
    Paper "paper" "The paper",
    Models "models" "Models",
}

names! {
    /// What a lecturer can hide.
    Control "control":
    Tabs "tabs" "The other views",
    Share "share" "Sharing",
    Model "model" "Choosing a model",
    Entry "entry" "Typing a pair or a key",
    Truth "truth" "The true class, and the rounds",
    Others "others" "The other two verdicts",
    Reasons "reasons" "Bits and masks that decided",
    Batch "batch" "More pairs",
    File "file" "Files of pairs",
    Device "device" "Choosing a device",
    Settings "settings" "Changing what is trained",
}

/// What to train. Each is as it was typed, and empty for the default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exercise {
    pub cipher: String,
    pub rounds: String,
    pub difference: String,
    pub inputs: String,
    pub depth: String,
    pub samples: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub view: View,
    pub pair: String,
    pub key: String,
    /// Under one key.
    pub pairs: usize,
    pub exercise: Exercise,
    /// Of the paper, by its ID.
    pub result: String,
    pub is_full_size: bool,
    pub hidden: Vec<Control>,
}

impl Default for State {
    fn default() -> Self {
        let ([pair, key, result], exercise) = Default::default();
        Self { view: View::Classify, pair, key, pairs: 1, exercise, result, is_full_size: false, hidden: Vec::new() }
    }
}

impl State {
    fn texts(&mut self) -> [(&'static str, &mut String); 9] {
        let Self {
            pair, key, result, exercise: Exercise { cipher, rounds, difference, inputs, depth, samples }, ..
        } = self;
        [
            ("pair", pair),
            ("key", key),
            ("cipher", cipher),
            ("rounds", rounds),
            ("diff", difference),
            ("inputs", inputs),
            ("depth", depth),
            ("samples", samples),
            ("result", result),
        ]
    }

    /// Those that are not the default.
    pub(super) fn fields(&self) -> Vec<(&'static str, String)> {
        let unless = |is_default: bool, text: &str| if is_default { String::new() } else { text.into() };
        let mut fields = vec![("view", unless(self.view == View::Classify, self.view.name()))];
        fields.extend(self.clone().texts().map(|(name, text)| (name, std::mem::take(text))));
        fields.extend([
            ("pairs", unless(self.pairs == 1, &self.pairs.to_string())),
            ("size", unless(!self.is_full_size, "full")),
            ("hide", self.hidden.iter().map(|control| control.name()).collect::<Vec<_>>().join(",")),
        ]);
        fields.retain(|(_, text)| !text.is_empty());
        fields
    }

    /// Takes out those that it knows.
    pub(super) fn from_fields(fields: &mut BTreeMap<String, String>) -> Result<Self, LinkError> {
        let mut state = Self::default();
        for (name, text) in state.texts() {
            *text = fields.remove(name).unwrap_or_default();
        }
        let mut read = || -> Result<(), String> {
            state.view = fields.remove("view").map_or(Ok(state.view), |view| view.parse())?;
            let pairs = fields.remove("pairs").map_or(Some(1), |pairs| pairs.parse().ok());
            state.pairs = pairs
                .filter(|pairs| (1..=MAX_PAIRS).contains(pairs))
                .ok_or(format!("pairs is not from 1 to {MAX_PAIRS}"))?;
            state.is_full_size = match fields.remove("size").as_deref() {
                None | Some("small") => false,
                Some("full") => true,
                Some(_) => return Err("size is neither small nor full".into()),
            };
            let hidden = fields.remove("hide").unwrap_or_default();
            state.hidden = hidden.split_terminator(',').map(str::parse).collect::<Result<_, _>>()?;
            Ok(())
        };
        read().map_err(LinkError::Damaged)?;
        Ok(state)
    }
}
