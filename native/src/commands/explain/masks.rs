//! From flags to the pipeline that builds an M-ODT model.

use crate::files;
use crate::flags::count;
use anyhow::{Context, Result, bail};
use engine::modt::{PAPER_MASKS, read_masks};
use engine::pairs::{InputWords, Setting, SettingRequest};
use engine::paper::{Lab, Pipeline};
use std::path::PathBuf;

const MAX_FILE_BYTES: usize = 1 << 20;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "M-ODT model")]
pub struct MaskFlags {
    /// Masks to start from: a file, or `paper` for its 50. With no model and no --search, they are all. May be repeated
    #[arg(long, value_name = "FILE")]
    masks: Vec<PathBuf>,
    /// Search the data for masks, and take none from the network
    #[arg(long)]
    pub search: bool,
    /// The words that masks are laid over: a preset or a list [default: those that a mask file names, or the model's]
    #[arg(long, value_name = "PRESET|LIST")]
    inputs: Option<String>,
    /// The most masks to keep [default: 150]
    #[arg(long, value_name = "N", value_parser = count)]
    keep: Option<u64>,
    /// Bits of each new mask, up to 24 [default: 16 and 18 from a network, 16 in a search]
    #[arg(long, value_name = "N")]
    weight: Option<u32>,
    /// Samples that the tables count, of which half are real [default: 2e7]
    #[arg(long, value_name = "N", value_parser = count)]
    samples: Option<u64>,
    /// Other samples, that the trees learn from [default: 1e6]
    #[arg(long, value_name = "N", value_parser = count)]
    tree_samples: Option<u64>,
    /// Boosted trees [default: 200]
    #[arg(long, value_name = "N", value_parser = count)]
    trees: Option<u64>,
}

impl MaskFlags {
    pub fn are_given(&self) -> bool {
        *self != Self::default()
    }

    /// Over the words that the flags or their files name, or else over `usual`.
    pub fn pipeline(&self, lab: &Lab, setting: &Setting, usual: InputWords) -> Result<Pipeline> {
        let cipher = setting.cipher();
        let (mut words, mut given) =
            (self.inputs.as_ref().map(|list| InputWords::new(cipher, list)).transpose()?, Vec::new());
        for path in &self.masks {
            let is_preset = path.as_os_str().eq_ignore_ascii_case("paper") && !files::is_file(path);
            let text = if is_preset { PAPER_MASKS.into() } else { files::text(&files::read(path, MAX_FILE_BYTES)?)? };
            // A file that names no words is taken to come from the paper's code.
            let otherwise = words.clone().or(InputWords::new(cipher, "paper").ok()).unwrap_or(usual.clone());
            let (own, masks) =
                read_masks(&text, cipher, &otherwise).with_context(|| format!("cannot use {}", path.display()))?;
            if own != *words.get_or_insert(own.clone()) {
                bail!("the masks of {} lie over the inputs {own}, and not over {otherwise}", path.display());
            }
            given.extend(masks);
        }
        let inputs = Some(format!("[{}]", words.unwrap_or(usual).expressions()));
        let mut pipeline = Pipeline::new(lab, &setting.with(SettingRequest { inputs, ..Default::default() })?)?;
        let Pipeline { design, masks, .. } = &mut pipeline;
        design.table_samples = self.samples.unwrap_or(design.table_samples);
        for (own, flag) in
            [(&mut design.tree_samples, self.tree_samples), (&mut design.trees, self.trees), (masks, self.keep)]
        {
            *own = flag.map_or(*own, |count| count as usize);
        }
        let pipeline = Pipeline { given, weight: self.weight, ..pipeline };
        pipeline.check()?;
        Ok(pipeline)
    }
}
