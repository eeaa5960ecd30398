//! A whole file of pairs with their scores: a histogram, a ROC curve, and rows to save.

use crate::cipher::Notation;
use crate::distinguisher::{is_real, score};
use crate::evaluation::{Evaluation, Tally};
use crate::pairs::{Line, PairReader, Pairs, ReadError};
use serde::{Deserialize, Serialize};

const BINS: usize = 20;
/// Points of the curve are at least so far apart.
const STEP: f64 = 0.004;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ListError {
    #[error("line {0}: {1}")]
    Line(usize, ReadError),
    #[error("it holds no pairs; write one a line, such as {0}")]
    Empty(String),
}

pub struct PairList {
    notation: Notation,
    pub pairs: Pairs,
    labels: Vec<Option<bool>>,
    /// Comments, and lines of other text above the first pair.
    skipped: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub pairs: usize,
    pub skipped: usize,
    pub called_real: usize,
    /// By score, from 0 to 1: of pairs labelled random, labelled real, and with no label.
    pub histograms: [Vec<usize>; 3],
    /// Where both labels occur.
    pub labelled: Option<Labelled>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Labelled {
    pub result: Evaluation,
    /// The false and the true positive rate, as the threshold falls.
    pub curve: Vec<[f64; 2]>,
    pub area: f64,
}

impl PairList {
    pub fn read(text: &str, notation: Notation) -> Result<Self, ListError> {
        let (mut reader, mut rows, mut labels, mut skipped) = (PairReader::new(notation), Vec::new(), Vec::new(), 0);
        for (line, number) in text.lines().flat_map(|line| line.split('\r')).zip(1..) {
            match reader.read(line).map_err(|error| ListError::Line(number, error))? {
                Line::Pair(words) => {
                    rows.extend(words);
                    labels.push(reader.label(line).map_err(|error| ListError::Line(number, error))?);
                }
                Line::Comment | Line::Title => skipped += 1,
                Line::Empty => {}
            }
        }
        if labels.is_empty() {
            return Err(ListError::Empty(notation.show_pair(&vec![0; 2 * notation.block_words])));
        }
        Ok(Self { notation, pairs: Pairs::from_rows(&rows, 2 * notation.block_words), labels, skipped })
    }

    pub fn summary(&self, logits: &[f32]) -> Summary {
        let mut histograms = [(); 3].map(|()| vec![0; BINS]);
        for (&logit, label) in logits.iter().zip(&self.labels) {
            histograms[label.map_or(2, usize::from)][((score(logit) * BINS as f32) as usize).min(BINS - 1)] += 1;
        }
        let known = logits.iter().zip(&self.labels).filter_map(|(&logit, &label)| Some((logit, u32::from(label?))));
        let called_real = logits.iter().filter(|&&logit| is_real(logit)).count();
        Summary {
            pairs: logits.len(),
            skipped: self.skipped,
            called_real,
            histograms,
            labelled: labelled(known.collect()),
        }
    }

    /// With the columns of `ndlab classify`.
    pub fn to_csv(&self, logits: &[f32]) -> String {
        let mut csv = String::from("pair,score,logit,verdict\n");
        for (index, &logit) in logits.iter().enumerate() {
            self.notation.write_pair(&self.pairs.row(index), &mut csv);
            csv += &format!(",{:?},{logit:?},{}\n", score(logit), if is_real(logit) { "real" } else { "random" });
        }
        csv
    }
}

fn labelled(mut known: Vec<(f32, u32)>) -> Option<Labelled> {
    known.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let (logits, labels): (Vec<f32>, Vec<u32>) = known.iter().copied().unzip();
    let tally = Some(Tally::of(&logits, &labels)).filter(|tally| tally.real > 0 && tally.random > 0)?;
    let (mut curve, mut at, mut area) = (vec![[0.0; 2]], [0.0; 2], 0.0);
    for tied in known.chunk_by(|a, b| a.0 == b.0) {
        let reals = tied.iter().map(|&(_, label)| f64::from(label)).sum::<f64>();
        let [across, up] = [(tied.len() as f64 - reals) / tally.random as f64, reals / tally.real as f64];
        area += across * (at[1] + up / 2.0);
        at = [at[0] + across, at[1] + up];
        let last = curve[curve.len() - 1];
        curve.extend((at[0] + at[1] - last[0] - last[1] >= STEP).then_some(at));
    }
    curve.push([1.0; 2]);
    Some(Labelled { result: tally.into(), curve, area })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTATION: Notation = Notation { bits: 16, block_words: 2, key_words: 4, limbs: 1 };

    #[test]
    fn labels_are_read_in_each_form_and_the_area_counts_ties_by_half() {
        let rows = |row: fn(&str) -> String| ["1", "Real", "0.0", "false", "1"].map(row).join("\r\n");
        for text in [
            format!("My pairs\n{}", rows(|label| format!("0001/0002 0003/0004 {label} # note"))),
            format!("# mine\r{}", rows(|label| format!("00010002 00030004 0.5 {label}"))),
            format!("# mine\nLabel;Pair\n{}", rows(|label| format!("{label};0001/0002 0003/0004"))),
            format!("#\n{}", rows(|label| format!(r#"{{"pair":"0001/0002 0003/0004","label":"{label}"}}"#)))
                .replace(r#""1""#, "1"),
        ] {
            let summary = PairList::read(&text, NOTATION).unwrap().summary(&[3.0, 1.0, 1.0, -2.0, -1.0]);
            let Labelled { result, area, .. } = summary.labelled.unwrap();
            assert_eq!((summary.called_real, summary.skipped, result.accuracy), (3, 1, 0.6), "{text}");
            assert!((area - 4.5 / 6.0).abs() < 1e-12, "{area}");
            assert_eq!(summary.histograms.map(|bins| (bins.iter().sum(), bins[19])), [(2, 0), (3, 1), (0, 0)]);
        }
    }

    #[test]
    fn a_file_without_labels_has_no_curve_and_a_bad_line_is_named() {
        let list = PairList::read("0001/0002 0003/0004\n", NOTATION).unwrap();
        assert_eq!(list.summary(&[0.0]).labelled, None);
        assert_eq!(list.to_csv(&[0.0]), "pair,score,logit,verdict\n0001/0002 0003/0004,0.5,0.0,random\n");
        for (text, cause) in
            [("pair,label\n0001/0002 0003/0004,maybe", "line 2: \"maybe\" is no label"), ("\n", "no pairs")]
        {
            assert!(PairList::read(text, NOTATION).err().unwrap().to_string().contains(cause));
        }
    }
}
