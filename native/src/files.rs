//! Reads what a flag names: a file where there is one, and otherwise something built in.

use crate::tables::MemoryFlag;
use crate::terminal::note_field;
use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use engine::cipher::{Cipher, MAX_SOURCE_BYTES};
use engine::model::{BuiltIn, Model, Stored};
use engine::training::{Checkpoint, Recipe};
use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Pipes count, as in `<(command)`.
pub fn is_file(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_dir())
}

pub fn open(path: &Path) -> Result<File> {
    if path.is_dir() {
        bail!("cannot read {}: it is a folder", path.display());
    }
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}

/// As UTF-8 with no byte-order mark, from UTF-8 or marked UTF-16.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let (file, mut bytes) = (open(path)?, Vec::new());
    let length = file.metadata()?.len();
    if length <= limit as u64 {
        file.take(limit as u64 + 1)
            .read_to_end(&mut bytes)
            .with_context(|| format!("cannot read {}", path.display()))?;
    }
    if length.max(bytes.len() as u64) > limit as u64 {
        bail!("{} is longer than the limit for such a file, which is {limit} bytes", path.display());
    }
    Ok(bytes)
}

pub fn text(bytes: &[u8]) -> Result<String> {
    let mut text = Vec::new();
    decoded(bytes).read_to_end(&mut text)?;
    Ok(String::from_utf8_lossy(&text).into())
}

/// A model's file, or a built-in model's.
pub struct Found<'a> {
    name: &'a Path,
    pub built_in: Option<BuiltIn>,
    pub bytes: Cow<'static, [u8]>,
}

impl<'a> Found<'a> {
    /// Of any kind.
    pub fn model(name: &'a Path) -> Result<Self> {
        Self::new(name, Stored::MAX_BYTES)
    }

    pub fn new(name: &'a Path, limit: usize) -> Result<Self> {
        if is_file(name) {
            let bytes = read(name, limit)?;
            if Model::could_import(&name.to_string_lossy(), &bytes) {
                bail!("{} is a file of Keras or PyTorch; `ndlab import` turns it into a model", name.display());
            }
            return Ok(Self { name, built_in: None, bytes: bytes.into() });
        }
        let Some(built_in) = name.to_str().and_then(BuiltIn::named) else {
            bail!("there is no model file {}, and the built-in models are {}", name.display(), BuiltIn::list());
        };
        Ok(Self { name, built_in: Some(built_in), bytes: built_in.bytes().into() })
    }

    pub fn network(&self) -> Result<Model> {
        Model::from_bytes(&self.bytes).with_context(|| format!("cannot use {}", self.name.display()))
    }

    pub fn stored(&self, memory: &MemoryFlag) -> Result<Stored> {
        Stored::from_bytes(&self.bytes, || memory.bytes())
            .with_context(|| format!("cannot use {}", self.name.display()))
    }
}

/// Says which model was loaded.
pub fn note_model(name: &Path) {
    note_field("model", format_args!("{}{}", name.display(), if is_file(name) { "" } else { " (built in)" }));
}

pub fn checkpoint(path: &Path) -> Result<Checkpoint> {
    Checkpoint::from_bytes(&read(path, Checkpoint::MAX_BYTES)?)
        .with_context(|| format!("cannot use {}", path.display()))
}

/// Where the file would be, and the parameters that follow its name.
pub fn cipher_file<'a>(name: &'a str, folder: &Path) -> (PathBuf, &'a str) {
    let cuts = name.rmatch_indices(',').map(|(at, _)| (folder.join(&name[..at]), &name[at + 1..]));
    let whole = (folder.join(name), "");
    [whole.clone()].into_iter().chain(cuts).find(|(path, _)| is_file(path)).unwrap_or(whole)
}

/// A file is looked for from `folder`.
pub fn cipher(name: &str, folder: &Path) -> Result<Cipher> {
    let (path, parameters) = cipher_file(name, folder);
    if is_file(&path) {
        let cipher = Cipher::parse(&text(&read(&path, MAX_SOURCE_BYTES)?)?, &path.to_string_lossy())?;
        return Ok(cipher.with_parameters(parameters)?);
    }
    Cipher::from_reference(name).map_err(|error| match error {
        engine::cipher::CipherError::Unknown(_) => anyhow::anyhow!("{error}; nor is there a file of that name"),
        error => error.into(),
    })
}

/// A file whose vector fails, as if it had none.
pub fn unchecked_cipher(name: &str) -> Result<Cipher> {
    Ok(Cipher::parse_unchecked(&text(&read(Path::new(name), MAX_SOURCE_BYTES)?)?, name)?)
}

/// A recipe, or the one that a model carries.
pub fn recipe(name: &Path) -> Result<Recipe> {
    if !is_file(name) && name.to_str().and_then(BuiltIn::named).is_none() {
        let names = Recipe::BUILT_IN.map(|(name, _)| name).join(", ");
        return name.to_str().and_then(Recipe::built_in).with_context(|| {
            format!(
                "there is no recipe file {}; the built-in recipes are {names}, and a model's name gives its own",
                name.display()
            )
        });
    }
    let found = Found::new(name, Model::MAX_BYTES)?;
    if !Model::could_be(&found.bytes) {
        return Recipe::parse(&text(&found.bytes)?).with_context(|| format!("cannot use {}", name.display()));
    }
    let model = found.network()?;
    Recipe::of(&model.origin).with_context(|| format!("{} was imported, and carries no recipe", name.display()))
}
