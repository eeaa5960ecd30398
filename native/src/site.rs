//! The page with its models, as files by their paths.

use crate::files::Found;
use crate::tables::MemoryFlag;
use anyhow::{Result, bail};
use engine::model::{Address, Link, Listing, Source, State};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(rust_embed::Embed)]
#[folder = "../dist"]
#[allow_missing = true]
struct BuiltPage;

#[derive(clap::Args)]
pub struct SiteFlags {
    /// Model files or built-in models
    #[arg(value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// A folder with the built page, in place of the one inside this binary
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
}

pub struct Site {
    folder: Option<PathBuf>,
    /// The models' files, and their list.
    added: BTreeMap<String, Vec<u8>>,
    /// For each model that was named: its name, and the fragment of its link.
    pub links: Vec<(String, String)>,
}

impl Site {
    pub fn new(SiteFlags { models, dir }: SiteFlags) -> Result<Self> {
        let mut site = Self { folder: dir, added: BTreeMap::new(), links: Vec::new() };
        match &site.folder {
            _ if site.file("index.html").is_some() => {}
            Some(folder) => bail!("{} has no index.html; --dir takes the folder of the built page", folder.display()),
            None => bail!(
                "this binary was built without the page; take a release archive or run scripts/build, or use --dir"
            ),
        }
        let mut listings = Vec::new();
        for name in &models {
            let found = Found::model(name)?;
            let source = match found.built_in {
                Some(built_in) => Source::BuiltIn(built_in),
                None => {
                    // The folder that it came from is nobody's business. Named by its hash, a file's links stay good.
                    let own = name.file_name().unwrap_or_default().to_string_lossy();
                    let listing = Listing::new(&own, &found.stored(&MemoryFlag::default())?, &found.bytes);
                    let path = format!("files/{:.16}.safetensors", listing.sha256);
                    let address = Address::new(&path, &found.bytes)?;
                    listings.push(Listing { url: Some(path.clone()), ..listing });
                    site.added.insert(path, found.bytes.into());
                    Source::Address(address)
                }
            };
            site.links.push((name.display().to_string(), Link { source, state: State::default() }.to_fragment()?));
        }
        listings.extend(Listing::built_in()?);
        site.added.insert(Listing::PATH.into(), serde_json::to_vec(&listings)?);
        Ok(site)
    }

    pub fn file(&self, path: &str) -> Option<Vec<u8>> {
        if let Some(added) = self.added.get(path) {
            return Some(added.clone());
        }
        let Some(folder) = &self.folder else { return BuiltPage::get(path).map(|file| file.data.into_owned()) };
        path.split('/').all(is_plain).then(|| std::fs::read(folder.join(path)).ok())?
    }

    /// Of all files.
    pub fn paths(&self) -> Result<Vec<String>> {
        let mut paths = match &self.folder {
            Some(folder) => below(folder, "")?,
            None => BuiltPage::iter().map(String::from).collect(),
        };
        paths.retain(|path| !self.added.contains_key(path));
        Ok(paths.into_iter().chain(self.added.keys().cloned()).collect())
    }
}

/// The page's files have such names. Nothing hidden, and nothing above its folder, has one.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

fn below(folder: &Path, prefix: &str) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        match entry.file_name().to_str().filter(|name| is_plain(name)) {
            Some(name) if entry.file_type()?.is_dir() => {
                paths.extend(below(&entry.path(), &format!("{prefix}{name}/"))?)
            }
            name => paths.extend(name.map(|name| format!("{prefix}{name}"))),
        }
    }
    Ok(paths)
}
