//! The setting: all that says which pairs are real, which are not, and what a network sees of them.

use super::InputWords;
use crate::cipher::{Cipher, CipherError, Notation, NotationError, Truncated, quoted};
use crate::program::Program;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const DEFAULT_CIPHER: &str = "speck32/64";
const DEFAULT_ROUNDS: usize = 5;

/// What real pairs are told from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RandomClass {
    /// The second plaintext is random, and the key is the same, as Gohr has it.
    #[default]
    RandomPlaintext,
    /// A real pair with one random block XORed into both ciphertexts: Gohr's real-differences experiment.
    RealMasked,
}

/// A setting as people write it, in flags or a recipe. What is left out takes its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingRequest {
    /// A built-in name, or the whole text of a cipher file.
    pub cipher: Option<String>,
    pub rounds: Option<usize>,
    pub difference: Option<String>,
    /// Between the keys of a pair's two blocks. With one, the plaintexts' difference is zero unless it is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_difference: Option<String>,
    pub random_class: Option<RandomClass>,
    /// So many samples in a row share one key and one label.
    pub pairs_per_key: Option<usize>,
    /// A preset, or a list of expressions.
    pub inputs: Option<String>,
}

impl SettingRequest {
    /// Takes what is left out here from `base`.
    pub fn or(self, base: Self) -> Self {
        Self {
            cipher: self.cipher.or(base.cipher),
            rounds: self.rounds.or(base.rounds),
            difference: self.difference.or(base.difference),
            key_difference: self.key_difference.or(base.key_difference),
            random_class: self.random_class.or(base.random_class),
            pairs_per_key: self.pairs_per_key.or(base.pairs_per_key),
            inputs: self.inputs.or(base.inputs),
        }
    }

    /// Whether it says anything of which pairs are real.
    pub fn names_pairs(&self) -> bool {
        self.cipher.is_some() || self.rounds.is_some() || self.difference.is_some() || self.key_difference.is_some()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SettingError {
    #[error(transparent)]
    Cipher(#[from] CipherError),
    #[error(transparent)]
    Notation(#[from] NotationError),
    #[error("{0} has no default difference, so one must be given")]
    NoDifference(String),
    #[error("this needs a whole input difference; give 0 or 1 for each star")]
    Truncated,
    #[error("this needs both blocks of a pair under one key, and the setting has related keys")]
    RelatedKeys,
    #[error("the model reads {} words of {} bits, but {cipher} has {} of {}", reads[0], reads[1], given[0], given[1])]
    OtherBlocks { reads: [usize; 2], cipher: String, given: [usize; 2] },
    #[error("pairs per key is {0}, but must be from 1 to {most}", most = Setting::MAX_PAIRS_PER_KEY)]
    PairsPerKey(usize),
    #[error("there are no inputs called {}; give one of {known}, or a list of expressions", quoted(name))]
    UnknownPreset { name: String, known: String },
}

/// Cipher, rounds, difference, random class, key sharing and input words, validated. Cheap to clone.
/// It is stored as its [`Self::request`].
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SettingRequest", into = "SettingRequest")]
pub struct Setting(Arc<Parts>);

#[derive(PartialEq)]
struct Parts {
    cipher: Cipher,
    rounds: usize,
    encryption: Program,
    difference: Truncated,
    key_difference: Vec<u32>,
    random_class: RandomClass,
    pairs_per_key: usize,
    inputs: InputWords,
}

impl Setting {
    /// Also the most in a batch.
    pub const MAX_PAIRS_PER_KEY: usize = 1 << 20;

    pub fn new(request: &SettingRequest) -> Result<Self, SettingError> {
        let cipher = Cipher::from_reference(request.cipher.as_deref().unwrap_or(DEFAULT_CIPHER))?;
        let rounds = request.rounds.unwrap_or(DEFAULT_ROUNDS.min(cipher.rounds()));
        let encryption = cipher.encryption(rounds)?;
        let notation = cipher.notation();
        let key_difference = notation.read_key_difference(request.key_difference.as_deref())?;
        let is_related = key_difference.iter().any(|&word| word != 0);
        let difference = match &request.difference {
            text if is_related => notation.read_truncated(text.as_deref().unwrap_or("0"))?,
            Some(text) => notation.read_input(text)?,
            None => notation.whole(
                cipher.default_difference().ok_or_else(|| SettingError::NoDifference(cipher.name().into()))?.into(),
            ),
        };
        let pairs_per_key = request.pairs_per_key.unwrap_or(1);
        if !(1..=Self::MAX_PAIRS_PER_KEY).contains(&pairs_per_key) {
            return Err(SettingError::PairsPerKey(pairs_per_key));
        }
        let inputs = InputWords::new(&cipher, request.inputs.as_deref().unwrap_or(cipher.default_inputs()))?;
        let random_class = request.random_class.unwrap_or_default();
        if random_class == RandomClass::RealMasked && !notation.is_whole(&difference) {
            return Err(SettingError::Truncated);
        }
        Ok(Self(Arc::new(Parts {
            cipher,
            rounds,
            encryption,
            difference,
            key_difference,
            random_class,
            pairs_per_key,
            inputs,
        })))
    }

    /// Whether a model for this setting can read the other's pairs.
    pub fn check_same_blocks(&self, other: &Self) -> Result<(), SettingError> {
        let [reads, given] = [self, other].map(Self::notation).map(|it| [it.block_words / it.limbs, it.word_bits()]);
        if reads == given {
            Ok(())
        } else {
            Err(SettingError::OtherBlocks { reads, cipher: other.cipher().to_string(), given })
        }
    }

    /// The request that gives this setting, with nothing left to defaults or presets.
    pub fn request(&self) -> SettingRequest {
        SettingRequest {
            cipher: Some(self.cipher().reference().into()),
            rounds: Some(self.rounds()),
            difference: Some(self.notation().show_truncated(self.difference())),
            key_difference: self.has_related_keys().then(|| self.notation().show_difference(self.key_difference())),
            random_class: Some(self.random_class()),
            pairs_per_key: Some(self.pairs_per_key()),
            // In brackets, so that a lone word is never taken for a preset.
            inputs: Some(format!("[{}]", self.inputs().expressions())),
        }
    }

    pub fn cipher(&self) -> &Cipher {
        &self.0.cipher
    }

    /// Reads and writes the cipher's pairs, blocks, keys and differences.
    pub fn notation(&self) -> Notation {
        self.cipher().notation()
    }

    pub fn rounds(&self) -> usize {
        self.0.rounds
    }

    /// From a plaintext and the key to the ciphertext.
    pub fn encryption(&self) -> &Program {
        &self.0.encryption
    }

    /// The XOR of a real pair's plaintexts. Any bits that it leaves open are random.
    pub fn difference(&self) -> &Truncated {
        &self.0.difference
    }

    /// The XOR of the keys of a pair's two blocks.
    pub fn key_difference(&self) -> &[u32] {
        &self.0.key_difference
    }

    pub fn has_related_keys(&self) -> bool {
        self.key_difference().iter().any(|&word| word != 0)
    }

    /// Refuses related keys.
    pub fn check_one_key(&self) -> Result<(), SettingError> {
        if self.has_related_keys() { Err(SettingError::RelatedKeys) } else { Ok(()) }
    }

    /// For work that follows every bit of it through the rounds, under one key.
    pub fn whole_difference(&self) -> Result<&[u32], SettingError> {
        self.check_one_key()?;
        self.plaintext_difference()
    }

    /// The same, where the keys may differ.
    pub fn plaintext_difference(&self) -> Result<&[u32], SettingError> {
        self.cipher().check_known()?;
        self.notation()
            .is_whole(self.difference())
            .then_some(&self.difference().value[..])
            .ok_or(SettingError::Truncated)
    }

    /// Whether the other has the same real pairs and the same other class, but perhaps for its rounds.
    pub fn starts_like(&self, other: &Self) -> bool {
        (self.cipher(), self.difference(), self.key_difference(), self.random_class())
            == (other.cipher(), other.difference(), other.key_difference(), other.random_class())
    }

    pub fn has_pairs_of(&self, other: &Self) -> bool {
        self.starts_like(other) && self.rounds() == other.rounds()
    }

    /// The same but for these changes.
    pub fn with(&self, changes: SettingRequest) -> Result<Self, SettingError> {
        let mut own = self.request();
        // Those of a cipher that is known only by its pairs mean nothing for another.
        if self.cipher().check_known().is_err() && changes.cipher.is_some() {
            (own.rounds, own.difference) = (None, None);
        }
        Self::new(&changes.or(own))
    }

    pub fn random_class(&self) -> RandomClass {
        self.0.random_class
    }

    pub fn pairs_per_key(&self) -> usize {
        self.0.pairs_per_key
    }

    pub fn inputs(&self) -> &InputWords {
        &self.0.inputs
    }

    /// As it is shown, but for what only a network has.
    pub fn without_inputs(&self) -> String {
        let (rounds, notation) = (self.rounds(), self.notation());
        if self.cipher().check_known().is_err() {
            return format!("pairs from files, with blocks of {} bits", notation.block_bits());
        }
        let mut difference = notation.show_truncated(self.difference());
        if self.has_related_keys() {
            difference += &format!(", key difference {}", notation.show_difference(self.key_difference()));
        }
        let plural = if rounds == 1 { "" } else { "s" };
        let other = match self.random_class() {
            RandomClass::RandomPlaintext => "random",
            RandomClass::RealMasked => "masked",
        };
        let shared =
            if self.pairs_per_key() > 1 { format!(", {} pairs a key", self.pairs_per_key()) } else { String::new() };
        format!("{}, {rounds} round{plural}, difference {difference}, real against {other}{shared}", self.cipher())
    }
}

impl TryFrom<SettingRequest> for Setting {
    type Error = SettingError;

    fn try_from(request: SettingRequest) -> Result<Self, SettingError> {
        Self::new(&request)
    }
}

impl From<Setting> for SettingRequest {
    fn from(setting: Setting) -> Self {
        setting.request()
    }
}

/// `speck32/64, 5 rounds, difference 0x0040/0000, real against random, inputs raw`
impl std::fmt::Display for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, inputs {}", self.without_inputs(), self.inputs())
    }
}

impl std::fmt::Debug for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Setting({self})")
    }
}
