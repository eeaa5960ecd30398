//! Pairs from the user's own implementation, in place of the cipher's.

use crate::pair_input::PairInput;
use crate::terminal::note_field;
use anyhow::{Result, bail};
use engine::cipher::{Cipher, Notation};
use engine::pairs::files::{Labels, Part};
use engine::pairs::{Data, Purpose};
use indicatif::HumanCount;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Your own pairs")]
pub struct DataFlags {
    /// Learn from this file's pairs, and test on a tenth that is held out. Rows without a label are real. May be repeated
    #[arg(long, value_name = "FILE", conflicts_with_all = ["samples", "validation", "test", "climb"])]
    data: Vec<PathBuf>,
    /// An npy file with the labels of an array of pairs: one for each --data, in their order
    #[arg(long, value_name = "FILE", requires = "data")]
    labels: Vec<PathBuf>,
    /// The pairs of the other class [default: those labelled 0, or else uniform bits]. May be repeated
    #[arg(long, value_name = "FILE", requires = "data")]
    random: Vec<PathBuf>,
    /// A block's words and their bits, such as 2x16, where no --cipher describes it
    #[arg(long, value_name = "WORDSxBITS", value_parser = block, requires = "data",
          conflicts_with_all = ["PairFlags", "resume"])]
    pub block: Option<Cipher>,
}

fn block(text: &str) -> Result<Cipher, String> {
    let sizes = text.split_once(['x', 'X']).and_then(|(words, bits)| words.parse().ok().zip(bits.parse().ok()));
    let cipher = sizes.and_then(|(words, bits)| Cipher::opaque(words, bits).ok());
    cipher.ok_or("write it as 2x16, with up to 64 bits in a word and 512 in all".into())
}

impl DataFlags {
    pub fn are_given(&self) -> bool {
        !self.data.is_empty()
    }

    /// Says what it read.
    pub fn read(&self, notation: Notation) -> Result<Option<Data>> {
        if !self.are_given() {
            return Ok(None);
        }
        let mut classes = [Vec::new(), Vec::new()];
        if ![0, self.data.len()].contains(&self.labels.len()) {
            bail!("give --labels once for each --data");
        }
        for (index, path) in self.data.iter().chain(&self.random).enumerate() {
            let input = PairInput::open(path, self.labels.get(index).map(PathBuf::as_path))?;
            read_into(&mut classes, input, notation, index < self.data.len())?;
        }
        let [random, real] = classes;
        let [reals, randoms] =
            [&real, &random].map(|words| HumanCount((words.len() / (2 * notation.block_words)) as u64));
        let others = if random.is_empty() { "uniform bits".into() } else { format!("{randoms} random ones") };
        note_field("data", format_args!("{reals} real pairs, against {others}"));
        let data = Data::new(notation, real, random)?;
        for (count, reason) in [(data.repeated, "came twice"), (data.surplus, "would make one class the larger")] {
            if count > 0 {
                note_field("note", format_args!("{} pairs {reason}, and are left out", HumanCount(count as u64)));
            }
        }
        let [validation, test] = [Purpose::Validation, Purpose::Test].map(|purpose| HumanCount(data.samples(purpose)));
        note_field("held out", format_args!("{validation} to choose the best epoch, and {test} for the result"));
        Ok(Some(data))
    }
}

/// Adds to the random pairs and the real ones. `is_real` says what a file without labels holds.
fn read_into(classes: &mut [Vec<u32>; 2], input: PairInput, notation: Notation, is_real: bool) -> Result<()> {
    let (name, mut is_labelled) = (input.name.clone(), None);
    input.in_helpings(notation, Labels::Trusted, 1, |Part { rows, labels, .. }| {
        for (pair, label) in rows.chunks(2 * notation.block_words).zip(labels) {
            if *is_labelled.get_or_insert(label.is_some()) != label.is_some() {
                bail!("{name} has rows with a label and rows without, such as {}", notation.show_pair(pair));
            }
            if label == Some(true) && !is_real {
                bail!("{name} has pairs that are labelled real; give it with --data, and not with --random");
            }
            classes[usize::from(label.unwrap_or(is_real))].extend(pair);
        }
        if classes.iter().map(Vec::len).sum::<usize>() > Data::MAX_WORDS {
            bail!("the files have over {} pairs, which is the limit", Data::MAX_WORDS / (2 * notation.block_words));
        }
        Ok(())
    })
}
