use crate::describe;
use crate::flags::{DeviceFlag, PairFlags, count};
use crate::output::{Output, check_apart};
use crate::terminal::{note_field, print_result};
use crate::{files, progress};
use anyhow::{Context, Result};
use engine::model::Model;
use engine::pairs::{Purpose, Setting, SettingRequest, Stream};
use serde_json::json;
use std::path::PathBuf;

/// Turn a Keras or PyTorch file into a model file, and measure it
///
/// It reads Gohr's network and DBitNet from Keras 2 and 3, and the PyTorch checkpoints of Benamira et al. Such a file
/// does not record its setting, so give it: --rounds always, and --cipher and --diff unless they are speck32/64 and 0x0040/0000.
#[derive(clap::Args)]
#[command(mut_arg("rounds", |rounds| rounds.required(true)))]
pub struct Import {
    /// An .h5, .keras or .pth file
    file: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Replace the model file if it exists
    #[arg(long)]
    force: bool,
    /// Fresh pairs on which it is measured
    #[arg(long, value_name = "N", value_parser = count, default_value = "1e6")]
    test: u64,
    /// Decides those pairs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    device: DeviceFlag,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pairs: PairFlags,
    /// What the network sees of a pair
    #[arg(long, value_name = "PRESET|LIST", default_value = "raw", help_heading = "Setting")]
    inputs: String,
}

impl Import {
    pub fn run(self) -> Result<()> {
        let setting = Setting::new(&SettingRequest { inputs: Some(self.inputs), ..self.pairs.request()? })?;
        check_apart(&self.file, &self.output)?;
        let output = Output::for_model(&self.output, "safetensors", self.force)?;
        let mut model = Model::import(&files::read(&self.file, Model::MAX_BYTES)?, setting.clone())
            .with_context(|| format!("cannot import {}", self.file.display()))?;
        note_field("setting", &setting);
        note_field("network", describe::network(model.network.architecture()));
        let device = self.device.open(model.network.architecture(), None)?;
        let distinguisher = device.distinguisher(&model.network, setting.inputs())?;
        let stream = Stream::new(&setting, self.seed, Purpose::Test);
        let result = progress::test(distinguisher.as_ref(), &stream, self.test)?;
        model.test = Some(result);
        output.write(&model.to_bytes())?;
        note_field("saved", self.output.display());
        if !result.significant {
            note_field(
                "note",
                "it does no better than chance here; are these the setting and the --inputs that it was trained on? \
                 A small advantage needs a large --test",
            );
        }
        let context =
            json!({ "model": self.output.to_string_lossy(), "setting": setting, "device": device.to_string() });
        print_result(&result, self.json, context)
    }
}
