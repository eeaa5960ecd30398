//! Ciphers, read from text files. One description gives encryption, decryption and the states between.

mod catalogue;
mod check;
mod graph;
mod language;
mod notation;
mod rounds;
mod step;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use language::InputList;
pub use language::Vector;
pub use notation::{Notation, NotationError, Problem, Truncated, quoted};
pub use step::{Gate, Step};
pub(crate) use step::{pack, unpack};

use crate::program::{Builder, Program, Value};
use catalogue::Member;
use graph::Node;
use rounds::Rounds;
use std::sync::Arc;

/// Of a cipher file, and of a list of input words.
pub const MAX_SOURCE_BYTES: usize = 1 << 16;
/// Of operations on bits, in a bit-sliced program.
const MAX_SLICED_COST: usize = 1 << 21;
/// Stands for the round of a cipher that is known only by its pairs.
const UNKNOWN_ROUND: &str = "unknown";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CipherError {
    #[error("there is no built-in cipher {}; there are {}", quoted(.0), Cipher::built_in_names().collect::<Vec<_>>().join(", "))]
    Unknown(String),
    #[error("{0} is longer than the limit of {MAX_SOURCE_BYTES} bytes")]
    TooLong(String),
    /// A message with the line that it is about, on several lines.
    #[error("{0}")]
    Text(String),
    #[error("{} is no list of parameters; write them as in alpha=8,beta=3", quoted(.0))]
    Parameters(String),
    #[error("rounds is {rounds}, but must be from 1 to {most} for {cipher}")]
    Rounds { cipher: String, rounds: usize, most: usize },
    #[error("{cipher} cannot be decrypted: `{word}` does not follow from a round's results; {advice}")]
    Irreversible { cipher: String, word: String, advice: String },
    #[error("there is no parameter {}; {cipher} has {known}", quoted(name))]
    NoParameter { cipher: String, name: String, known: String },
    #[error("{0} does not decrypt what it encrypts; its `inverse:` fails on some blocks")]
    WrongInverse(String),
    #[error("the last round of {0} is not like the others, so undoing it does not give the pairs of one round fewer")]
    Finished(String),
    #[error(
        "tables and trails need rounds that never ask for `last`, and whose additions, ANDs and S-boxes each work \
         on one whole word of up to 32 bits; {0} has others"
    )]
    Uneven(String),
    #[error("the key of {0} does not follow from its last round keys")]
    Schedule(String),
    #[error("{rounds} rounds of {cipher} are too large to search for differences")]
    TooLarge { cipher: String, rounds: usize },
    #[error(
        "this needs the cipher itself, and it is known only by the pairs that were read from files; name the cipher"
    )]
    Opaque,
}

/// A cipher whose test vectors have passed. Blocks and keys are lists of words, left to right as they are printed.
#[derive(Clone, Debug)]
pub struct Cipher {
    source: String,
    name: String,
    parameters: Vec<(String, i128)>,
    /// Those that differ from the file's own.
    variant: Vec<(String, i128)>,
    /// The names and widths of the block's parts.
    block: Vec<(String, usize)>,
    is_known: bool,
    rounds: Arc<Rounds>,
    vectors: Vec<Vector>,
    default_difference: Option<Vec<u32>>,
    default_inputs: String,
    /// Names, and their lists of input words.
    presets: Vec<(String, String)>,
}

impl PartialEq for Cipher {
    fn eq(&self, other: &Self) -> bool {
        self.reference() == other.reference()
    }
}

impl Cipher {
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        Member::all().map(|member| member.name)
    }

    /// In any letter case and with any punctuation: `SPECK-32/64`, `speck_32_64`, `speck3264`, or just `speck32`.
    pub fn built_in(name: &str) -> Result<Self, CipherError> {
        let member = Member::named(name).ok_or_else(|| CipherError::Unknown(name.into()))?;
        Self::parse(&member.source(), member.name)
    }

    /// Reads a cipher file and runs its test vectors. `origin` names it in messages.
    pub fn parse(source: &str, origin: &str) -> Result<Self, CipherError> {
        Self::read(source, origin, true)
    }

    /// The same as if it had no vectors, to find out why one fails.
    pub fn parse_unchecked(source: &str, origin: &str) -> Result<Self, CipherError> {
        Self::read(source, origin, false)
    }

    fn read(source: &str, origin: &str, runs_vectors: bool) -> Result<Self, CipherError> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(CipherError::TooLong(origin.into()));
        }
        language::read(source, origin, runs_vectors)
    }

    /// From a cipher file's text, which has several lines, or from a built-in name such as `speck32/64,alpha=8`.
    pub fn from_reference(reference: &str) -> Result<Self, CipherError> {
        if reference.trim().contains(['\n', '\r']) {
            return Self::parse(reference, "cipher");
        }
        let (name, parameters) = reference.split_once(',').unwrap_or((reference, ""));
        Self::built_in(name)?.with_parameters(parameters)
    }

    /// One whose rounds are not known, to give its pairs a form.
    pub fn opaque(words: usize, bits: usize) -> Result<Self, CipherError> {
        let block = match words {
            2 => "x y".into(),
            _ => format!("x({})", words.saturating_mul(bits)),
        };
        let rest = format!("rounds: 1\nround: {UNKNOWN_ROUND}\ndefault difference: 1\n");
        Self::parse(&format!("cipher: data\nword bits: {bits}\nblock: {block}\n{rest}"), "the block")
    }

    /// With other values for some parameters, such as `alpha=8,beta=3`.
    pub fn with_parameters(self, parameters: &str) -> Result<Self, CipherError> {
        if parameters.trim().is_empty() {
            return Ok(self);
        }
        if parameters.contains(['\n', '\r', '#']) {
            return Err(CipherError::Parameters(parameters.into()));
        }
        let known = Vec::from_iter(self.parameters.iter().map(|(name, _)| name.as_str()));
        let mut names = parameters.split(',').filter_map(|change| Some(change.split_once('=')?.0.trim()));
        if let Some(name) = names.find(|name| !known.contains(name)) {
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            return Err(CipherError::NoParameter { cipher: self.name.clone(), name: name.into(), known });
        }
        let varied = |parameters: &str| Self::parse(&format!("{}\nvariant: {parameters}\n", self.source), &self.name);
        let mut changes = varied(parameters)?.parameters;
        changes.retain(|parameter| !self.parameters.contains(parameter));
        // However it was spelt, a variant has one text.
        if changes.is_empty() { Ok(self) } else { varied(&assignments(&changes)) }
    }

    /// What [`Self::from_reference`] needs to make this cipher again, anywhere.
    pub fn reference(&self) -> &str {
        if self.is_built_in() { &self.name } else { &self.source }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// What tells it from other ciphers: a built-in name, or its file without comments, spacing and vectors.
    pub fn essence(&self) -> String {
        if self.is_built_in() { self.name.clone() } else { language::essence(&self.source) }
    }

    pub fn is_built_in(&self) -> bool {
        self.built_in_source().is_some_and(|source| {
            source.trim().lines().map(str::trim_end).eq(self.source.trim().lines().map(str::trim_end))
        })
    }

    fn built_in_source(&self) -> Option<String> {
        Member::all().find(|member| member.name == self.name).map(Member::source)
    }

    /// Refuses a cipher that is known only by its pairs.
    pub fn check_known(&self) -> Result<(), CipherError> {
        if self.is_known { Ok(()) } else { Err(CipherError::Opaque) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// With the parameters that make it a variant.
    pub fn title(&self) -> String {
        if self.variant.is_empty() {
            self.name.clone()
        } else {
            format!("{} with {}", self.name, assignments(&self.variant))
        }
    }

    /// Such as `speck32`: how the names of its models start.
    pub fn stem(&self) -> String {
        let stem: String = self.name.chars().take_while(|&c| c != '/').filter(char::is_ascii_alphanumeric).collect();
        if stem.is_empty() { "cipher".into() } else { stem }
    }

    /// Of the full cipher.
    pub fn rounds(&self) -> usize {
        self.rounds.count()
    }

    /// The sizes of words, blocks and keys, and how to read and write them.
    pub fn notation(&self) -> Notation {
        self.rounds.notation
    }

    /// Those for these parameters.
    pub fn vectors(&self) -> &[Vector] {
        &self.vectors
    }

    pub fn default_difference(&self) -> Option<&[u32]> {
        self.default_difference.as_deref()
    }

    /// The name of a preset.
    pub fn default_inputs(&self) -> &str {
        &self.default_inputs
    }

    /// The name of each preset, and its list of input words.
    pub fn presets(&self) -> &[(String, String)] {
        &self.presets
    }

    pub(crate) fn preset(&self, name: &str) -> Option<&str> {
        self.presets.iter().find(|(preset, _)| preset.eq_ignore_ascii_case(name)).map(|(_, words)| words.as_str())
    }

    /// For a message.
    pub fn preset_names(&self) -> String {
        self.presets.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
    }

    pub fn check_rounds(&self, rounds: usize) -> Result<(), CipherError> {
        if !(1..=self.rounds()).contains(&rounds) {
            return Err(CipherError::Rounds { cipher: self.name.clone(), rounds, most: self.rounds() });
        }
        Ok(())
    }

    /// From a block and the key to the block after `rounds`.
    pub fn encryption(&self, rounds: usize) -> Result<Program, CipherError> {
        self.check_rounds(rounds).map(|()| self.rounds.encryption(rounds))
    }

    /// From a block and the key to the block after each of the first `rounds`. The last has the finish too.
    pub fn states(&self, rounds: usize) -> Result<Program, CipherError> {
        self.check_known()?;
        self.check_rounds(rounds).map(|()| self.rounds.states(0..rounds))
    }

    /// From the key to the key words in each of the first `rounds`.
    pub fn key_states(&self, rounds: usize) -> Result<Program, CipherError> {
        self.check_rounds(rounds).map(|()| self.rounds.key_states(rounds))
    }

    /// From the key to the keys of these rounds, counted from 0. A round's key is the key words that it reads.
    pub fn round_keys(&self, rounds: std::ops::Range<usize>) -> Result<Program, CipherError> {
        self.check_rounds(rounds.end).map(|()| self.rounds.round_keys(rounds).program(self.notation().bits))
    }

    /// The schedule backwards: from the keys of the last few of `rounds`, which are as long as the key, to the key.
    pub fn key_from_round_keys(&self, rounds: usize) -> Result<Program, CipherError> {
        self.check_rounds(rounds)?;
        let (Notation { key_words, bits, .. }, each) = (self.notation(), self.round_key_words());
        let count = key_words.checked_div(each).filter(|count| count * each == key_words && *count <= rounds);
        let backwards = count.and_then(|count| self.rounds.round_keys(rounds - count..rounds).inverse().ok());
        backwards.map(|graph| graph.program(bits)).ok_or_else(|| CipherError::Schedule(self.name.clone()))
    }

    /// From the ciphertext of `rounds` and the key to the plaintext.
    pub fn decryption(&self, rounds: usize) -> Result<Program, CipherError> {
        self.check_known()?;
        self.check_rounds(rounds)?;
        self.rounds.decryption(rounds).map_err(|bit| self.irreversible(bit))
    }

    /// From the ciphertext of `rounds` and the last one's key to the ciphertext of one round fewer.
    pub fn last_round_undone(&self, rounds: usize) -> Result<Program, CipherError> {
        self.check_known()?;
        self.check_rounds(rounds)?;
        if self.rounds.each.iter().any(|round| round.finish.is_some() || round.forward.1.is_some()) {
            return Err(CipherError::Finished(self.name.clone()));
        }
        let undoing = self.rounds.undoing(rounds - 1).map_err(|bit| self.irreversible(bit))?;
        Ok(with_key_words(&undoing, self.notation(), &self.rounds.round_key()))
    }

    /// Bit-sliced: from each bit of a block, a key, and a difference in both, to each bit of the ciphertexts'
    /// difference. All have their highest bit first.
    pub(crate) fn sliced_difference(&self, rounds: usize) -> Result<Program, CipherError> {
        self.check_known()?;
        self.check_rounds(rounds)?;
        let graph = self.rounds.difference(rounds);
        if graph.nodes().iter().map(Node::cost).sum::<usize>() > MAX_SLICED_COST {
            return Err(CipherError::TooLarge { cipher: self.name.clone(), rounds });
        }
        Ok(graph.sliced())
    }

    /// `bit` is counted from the block's highest.
    fn irreversible(&self, bit: usize) -> CipherError {
        let word = self.block.iter().flat_map(|(name, bits)| std::iter::repeat_n(name, *bits)).nth(bit);
        let advice = match self.rounds.repeated_entry() {
            Some(entry) => format!("is it meant that an S-box has {entry:#x} twice?"),
            None => "if the round can be undone, write how under `inverse:`".into(),
        };
        CipherError::Irreversible { cipher: self.name.clone(), word: word.cloned().unwrap_or_default(), advice }
    }

    /// Of the key that one round reads.
    pub fn round_key_words(&self) -> usize {
        self.rounds.round_key().len()
    }

    pub(crate) fn input_list(&self, text: &str) -> Result<InputList, CipherError> {
        if text.len() > MAX_SOURCE_BYTES {
            return Err(CipherError::TooLong("the list of input words".into()));
        }
        language::input_list(&self.source, text)
    }
}

/// `alpha = 8, beta = 3`
fn assignments(parameters: &[(String, i128)]) -> String {
    parameters.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
}

/// A program on a block, the key and perhaps more, of whose key only these words stay inputs. The others are zero.
fn with_key_words(program: &Program, notation: Notation, words: &[usize]) -> Program {
    let mut builder = Builder::default();
    let block = builder.inputs(notation.block_words);
    let mut key: Vec<Value> = vec![builder.constant(0); notation.key_words];
    words.iter().for_each(|&word| key[word] = builder.input());
    let more = builder.inputs(program.inputs - block.len() - key.len());
    let outputs = builder.inline(program, &[block, key, more].concat());
    builder.finish(&outputs)
}

/// The name, and what a reader of results must know about a cipher that is not ours or not checked.
impl std::fmt::Display for Cipher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let added = self.built_in_source().and_then(|source| self.source.strip_prefix(&source));
        let is_ours = self.is_built_in()
            || added.is_some_and(|added| added.lines().all(|line| line.is_empty() || line.starts_with("variant:")));
        let is_published = self.vectors.iter().any(|vector| !vector.is_pinned);
        let note = match (is_ours, is_published, self.vectors.is_empty()) {
            (true, true, _) => "",
            (true, false, _) => " (no published test vector)",
            (false, true, _) => " (from a file)",
            (false, false, true) => " (from a file, with no test vector)",
            (false, false, false) => " (from a file, with a pinned vector and no published one)",
        };
        write!(f, "{}{note}", self.title())
    }
}
