use crate::flags::{PairFlags, count};
use crate::pair_output::OutputFlags;
use crate::terminal::note_field;
use anyhow::Result;
use engine::pairs::files::Part;
use engine::pairs::{Purpose, Samples, Setting, SettingRequest, Stream};
use std::path::PathBuf;

/// Words that are held at once.
const PART_WORDS: usize = 1 << 18;

/// Write labelled pairs, as text or as arrays: 1 is real, 0 is random
///
/// With no options they are of 5 rounds of speck32/64, with the difference 0x0040/0000. A seed always gives the same
/// pairs, so a file for testing needs another --seed than the one for training.
#[derive(clap::Args)]
pub struct Sample {
    /// How many pairs
    #[arg(short = 'n', long, value_name = "N", value_parser = count, default_value = "10")]
    samples: u64,
    /// Decides the pairs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Give the pairs that `train` or `eval` draws from that seed [default: pairs that neither draws]
    #[arg(long, value_enum)]
    stream: Option<StreamFlag>,
    #[command(flatten)]
    output: OutputFlags,
    /// The npy file for the labels, where the pairs go to one
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    pairs: PairFlags,
    /// So many samples in a row share one key and one label
    #[arg(long, value_name = "N", value_parser = count, help_heading = "Setting")]
    pairs_per_key: Option<u64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StreamFlag {
    Training,
    Validation,
    Test,
}

impl Sample {
    pub fn run(self) -> Result<()> {
        let pairs_per_key = self.pairs_per_key.map(|pairs| pairs as usize);
        let setting =
            Setting::new(&SettingRequest { pairs_per_key, inputs: Some("raw".into()), ..self.pairs.request()? })?;
        let purpose = match self.stream {
            None => Purpose::Export,
            Some(StreamFlag::Training) => Purpose::Training,
            Some(StreamFlag::Validation) => Purpose::Validation,
            Some(StreamFlag::Test) => Purpose::Test,
        };
        let mut output = self.output.open(setting.notation(), false, self.labels.as_deref())?;
        note_field("setting", &setting);
        let (stream, size) =
            (Stream::new(&setting, self.seed, purpose).grouped(), PART_WORDS / setting.notation().block_words);
        for first in (0..self.samples).step_by(size) {
            let Samples { labels, pairs } = stream.draw_many(first, (self.samples - first).min(size as u64) as usize);
            let labels = labels.iter().map(|&label| Some(label == 1)).collect();
            output.push(&Part { rows: pairs.to_rows(), labels, notes: Vec::new() }, None)?;
        }
        output.finish()
    }
}
