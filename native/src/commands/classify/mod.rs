mod batches;

use crate::flags::{BatchFlags, PairFlags};
use crate::pair_input::PairInput;
use crate::pair_output::OutputFlags;
use crate::scorer::{Opener, ScorerFlags};
use anyhow::Result;
use batches::Batches;
use engine::distinguisher::Subject;
use engine::pairs::Pairs;
use std::path::PathBuf;

/// Score pairs: 1 is surely real, 0 is surely random
///
/// It reads one pair a line, such as `c65d/2696 a6a3/7b2a`, as four words or two blocks. A header, a label column
/// and comments are fine, so the output of `ndlab sample` is too. It also reads npy and npz files of bits or words.
/// It prints CSV, a row for each pair or batch.
#[derive(clap::Args)]
pub struct Classify {
    #[command(flatten)]
    scorer: ScorerFlags,
    /// The pairs; - is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// An npy file with the labels of an array of pairs, for an output that holds labels
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    batches: BatchFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    pairs: PairFlags,
}

impl Classify {
    pub fn run(self) -> Result<()> {
        let input = PairInput::open(&self.file, self.labels.as_deref())?;
        let opener = Opener { prefers_cpu: input.is_small(), ..self.scorer.opener() };
        let Subject { distinguisher, setting, .. } =
            opener.for_given_pairs(&self.scorer.model, self.pairs.request()?)?.subject;
        let (notation, name) = (setting.notation(), input.name.clone());
        let width = 2 * notation.block_words;
        if let Some(size) = self.batches.size(&*distinguisher)? {
            let mut batches =
                Batches::new(&*distinguisher, size, self.batches.rule(), self.output.is_json_on_stdout()?);
            input.in_helpings(notation, self.output.labels(), distinguisher.appetite(), |part| {
                batches.take(&part.rows, width)
            })?;
            return batches.finish(&name, width);
        }
        let mut output = self.output.open(notation, true, None)?;
        input.in_helpings(notation, self.output.labels(), distinguisher.appetite(), |part| {
            output.push(&part, Some(&pollster::block_on(distinguisher.logits(&Pairs::from_rows(&part.rows, width)))?))
        })?;
        output.finish()
    }
}
