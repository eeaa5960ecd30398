use crate::files::{self, Found};
use crate::output::{Output, check_apart};
use crate::tables::MemoryFlag;
use crate::terminal::{note_field, print};
use anyhow::{Result, bail};
use engine::model::Stored;
use serde_json::json;
use std::path::PathBuf;

/// Write a network as ONNX, for Python and other programs
///
/// Its input `bits` is uint8, with a row for each pair and a column for each bit, as Gohr's code has them. Its outputs
/// are `score` and `logit`.
#[derive(clap::Args)]
pub struct Export {
    /// A model file, or a built-in model
    model: PathBuf,
    /// The file to write [default: the model's name, with .onnx]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Export {
    pub fn run(self) -> Result<()> {
        let Stored::Network(model) = Found::model(&self.model)?.stored(&MemoryFlag::default())? else {
            bail!("{} is not a network, and only those go to ONNX", self.model.display());
        };
        let path = self
            .output
            .unwrap_or_else(|| PathBuf::from(self.model.file_stem().unwrap_or_default()).with_added_extension("onnx"));
        check_apart(&self.model, &path)?;
        let output = Output::for_model(&path, "onnx", self.force)?;
        files::note_model(&self.model);
        note_field("setting", &model.setting);
        output.write(&model.to_onnx())?;
        if self.json {
            print(json!({ "file": path.to_string_lossy(), "setting": model.setting }))
        } else {
            print(path.display())
        }
    }
}
