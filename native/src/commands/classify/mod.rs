mod batches;

use crate::flags::{BatchFlags, PairFlags};
use crate::output::check_apart;
use crate::pair_input::PairInput;
use crate::pair_output::OutputFlags;
use crate::scorer::{Opener, ScorerFlags, logits};
use anyhow::{Result, bail};
use batches::Batches;
use engine::pairs::files::Labels;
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
        if self.labels.is_some() && self.output.labels() == Labels::Ignored {
            bail!("only npz and gohr outputs hold labels; for an accuracy, use `ndlab eval --data`");
        }
        if let Some(output) = &self.output.output {
            [&self.file].into_iter().chain(&self.labels).try_for_each(|input| check_apart(input, output))?;
        }
        let input = PairInput::open(&self.file, self.labels.as_deref())?;
        let opener = Opener { prefers_cpu: input.is_small(), ..self.scorer.opener() };
        let subject = opener.for_given_pairs(&self.scorer.model, self.pairs.request()?)?.subject;
        let (notation, name) = (subject.setting.notation(), input.name.clone());
        let (labels, helping) = (self.output.labels(), subject.distinguisher.appetite());
        let mut output = self.output.open(notation, true, None)?;
        if let Some(size) = self.batches.size(&*subject.distinguisher)? {
            let mut batches = Batches::new(&subject, size, self.batches.rule(), &mut output)?;
            input.in_helpings(notation, labels, helping, |part| batches.take(&part.rows))?;
            batches.finish(&name)?;
        } else {
            input.in_helpings(notation, labels, helping, |part| {
                output.push(&part, Some(&logits(&subject, &part.rows)?))
            })?;
        }
        output.finish()
    }
}
