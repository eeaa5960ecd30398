mod state;

use super::serve::DEFAULT_PORT;
use crate::files::Found;
use crate::tables::MemoryFlag;
use crate::terminal::{note_field, print};
use anyhow::{Result, bail};
use engine::device::Device;
use engine::model::{Address, Link, Packed, Source, Stored};
use indicatif::HumanCount;
use serde_json::json;
use state::StateFlags;
use std::path::PathBuf;

/// Print a link that opens a model in the page
///
/// The link holds a built-in model's name, or with --url an address and the file's SHA-256, or else the whole model.
/// Nothing is uploaded.
#[derive(clap::Args)]
pub struct Share {
    /// A model file or a built-in model
    model: PathBuf,
    /// Where the page is [default: where `ndlab serve` puts it]
    #[arg(long, value_name = "ADDRESS")]
    page: Option<String>,
    /// Where you will put the model file: a full address, or one relative to the page
    #[arg(long, value_name = "ADDRESS")]
    url: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: StateFlags,
}

impl Share {
    pub fn run(self) -> Result<()> {
        let found = Found::model(&self.model)?;
        let (model, Found { built_in, bytes, .. }) = (found.stored(&MemoryFlag::default())?, found);
        let page = self.page.clone().unwrap_or(format!("http://127.0.0.1:{DEFAULT_PORT}/"));
        let on_the_web = ["http://", "https://"].iter().any(|scheme| page.to_ascii_lowercase().starts_with(scheme));
        if !on_the_web || page.contains(|c: char| c == '#' || c.is_whitespace()) {
            bail!("the page's address is {page:?}, but must start with http:// or https://, and have no # or space");
        }
        let state = self.state.read(model.setting().notation())?;
        let (source, holds) = match (&self.url, built_in) {
            (Some(url), _) => (Source::Address(Address::new(url, &bytes)?), "the file's address and SHA-256"),
            (None, Some(built_in)) => (Source::BuiltIn(built_in), "the built-in model's name"),
            (None, None) => {
                let Stored::Network(network) = &model else { bail!("only a network fits in a link; add --url") };
                (Source::Whole(Packed::of(network)?), "the whole model, with its kernels rounded to 8 bits")
            }
        };
        let link = format!("{page}#{}", Link { source: source.clone(), state }.to_fragment()?);
        note_field("link", format_args!("{} characters, holding {holds}", HumanCount(link.len() as u64)));
        if let (Source::Whole(packed), Stored::Network(network)) = (&source, &model) {
            note_field("rounding", pollster::block_on(packed.cost(network, &Device::cpu()))?);
        }
        if !model.setting().cipher().is_built_in() {
            note_field("note", "the model holds the text of its cipher file, so whoever has the link can read that");
        }
        if self.page.is_none() {
            note_field("note", "it opens where `ndlab serve` runs; for a page on the web, add --page");
        }
        if self.json { print(json!({ "link": link })) } else { print(link) }
    }
}
