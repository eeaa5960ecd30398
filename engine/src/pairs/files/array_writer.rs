//! Pairs, labels and scores as npy and npz files. A header starts with the number of rows, so the elements wait
//! in files of their own until the last has come.

use super::npy::{Element, Header};
use super::{FileError, Part};
use crate::cipher::Notation;
use crate::distinguisher::score;
use std::io::{self, Read, Seek, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// The pairs, with a byte for each bit, as Gohr's code has them.
    Bits,
    /// The pairs, in the narrowest type that holds a word.
    Words,
    Labels,
    Scores,
    Logits,
}

impl Column {
    /// In an npz file.
    fn name(self) -> &'static str {
        ["X.npy", "X.npy", "Y.npy", "score.npy", "logit.npy"][self as usize]
    }

    /// And how many make a row, if the array has two axes.
    fn element(self, notation: Notation) -> (Element, Option<usize>) {
        let word_bytes = notation.word_bits().div_ceil(8).next_power_of_two();
        match self {
            Self::Bits => (Element::new(b'u', 1), Some(2 * notation.block_bits())),
            Self::Words => (Element::new(b'u', word_bytes), Some(2 * notation.block_words / notation.limbs)),
            Self::Labels => (Element::new(b'u', 1), None),
            Self::Scores | Self::Logits => (Element::new(b'f', 4), None),
        }
    }
}

pub struct ArrayWriter<S> {
    notation: Notation,
    spools: Vec<(Column, S)>,
    rows: u64,
}

impl<S: Read + Write + Seek> ArrayWriter<S> {
    /// With an empty file for each array.
    pub fn new(notation: Notation, spools: Vec<(Column, S)>) -> Self {
        Self { notation, spools, rows: 0 }
    }

    /// Pairs without labels get no array of them.
    pub fn push(&mut self, Part { rows, labels, .. }: &Part, logits: &[f32]) -> Result<(), FileError> {
        let bits = self.notation.bits;
        if self.rows == 0 && labels.first() == Some(&None) {
            self.spools.retain(|(column, _)| *column != Column::Labels);
        }
        for (column, spool) in &mut self.spools {
            let bytes: Vec<u8> = match column {
                Column::Bits => {
                    let mut bytes = vec![0; rows.len() * bits];
                    for (bytes, limb) in bytes.chunks_exact_mut(bits).zip(rows) {
                        bytes
                            .iter_mut()
                            .rev()
                            .zip(0..)
                            .for_each(|(byte, bit): (_, u32)| *byte = (limb >> bit & 1) as u8);
                    }
                    bytes
                }
                Column::Words => {
                    let words = self.notation.words_of(rows);
                    let size = column.element(self.notation).0.bytes;
                    words.flat_map(|word| word.to_le_bytes().into_iter().take(size)).collect()
                }
                Column::Labels => Option::from_iter(labels.iter().map(|label| label.map(u8::from)))
                    .ok_or(FileError::Unlabelled("the input has rows with a label and rows without"))?,
                Column::Scores => logits.iter().flat_map(|&logit| score(logit).to_le_bytes()).collect(),
                Column::Logits => logits.iter().flat_map(|logit| logit.to_le_bytes()).collect(),
            };
            spool.write_all(&bytes)?;
        }
        self.rows += labels.len() as u64;
        Ok(())
    }

    /// Of the array at this place in the list.
    pub fn write_npy(&mut self, index: usize, file: &mut impl Write) -> io::Result<()> {
        let (column, spool) = &mut self.spools[index];
        let (element, width) = column.element(self.notation);
        let shape = [self.rows].into_iter().chain(width.map(|width| width as u64)).collect();
        file.write_all(&Header { element, is_by_column: false, shape }.to_bytes())?;
        spool.rewind()?;
        io::copy(spool, file).map(drop)
    }

    pub fn write_npz(&mut self, file: impl Write + Seek) -> io::Result<()> {
        let options = zip::write::SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Stored);
        let mut zip = zip::ZipWriter::new(io::BufWriter::with_capacity(1 << 20, file));
        for index in 0..self.spools.len() {
            zip.start_file(self.spools[index].0.name(), options.large_file(true))?;
            self.write_npy(index, &mut zip)?;
        }
        zip.finish()?.flush()
    }
}
