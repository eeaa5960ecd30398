//! Pairs as lines of text, with their labels or their scores. All of it is our own text, so nothing needs escaping.

use super::FileError;
use crate::cipher::Notation;
use crate::distinguisher::{is_real, score};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextStyle {
    Csv,
    /// With spaces between the columns.
    Text,
    /// That of `testdata.csv`: two blocks, a score and a label, with spaces between them and no header.
    Gohr,
    JsonLines,
}

#[derive(Clone, Copy)]
pub struct TextWriter {
    pub notation: Notation,
    pub style: TextStyle,
}

impl TextWriter {
    pub fn header(self, has_scores: bool) -> &'static str {
        match (self.style, has_scores) {
            (TextStyle::Csv, true) => "pair,score,logit,verdict\n",
            (TextStyle::Csv, false) => "pair,label\n",
            (TextStyle::Text, true) => "# c0 c1 score logit verdict\n",
            (TextStyle::Text, false) => "# c0 c1 label\n",
            _ => "",
        }
    }

    /// The logits are finite.
    pub fn lines(self, rows: &[u32], labels: &[Option<bool>], logits: Option<&[f32]>) -> Result<Vec<u8>, FileError> {
        let (notation, mut digits) = (self.notation, zmij::Buffer::new());
        let mut text = Vec::with_capacity(rows.len() * notation.digits() + 80 * labels.len());
        // Before the pair, the score, the logit, the verdict and the label, and after a verdict and a label.
        let marks = match self.style {
            TextStyle::Csv => ["", ",", ",", ",", ",", "\n", "\n"],
            TextStyle::Text | TextStyle::Gohr => ["", " ", " ", " ", " ", "\n", "\n"],
            TextStyle::JsonLines => {
                ["{\"pair\":\"", "\",\"score\":", ",\"logit\":", ",\"verdict\":\"", "\",\"label\":", "\"}\n", "}\n"]
            }
        };
        let [to_pair, to_score, to_logit, to_verdict, to_label, after_verdict, after_label] = marks.map(str::as_bytes);
        for (index, (pair, label)) in rows.chunks_exact(2 * notation.block_words).zip(labels).enumerate() {
            let logit = logits.map(|logits| logits[index]);
            put(&mut text, to_pair);
            if self.style == TextStyle::Gohr {
                write_blocks(notation, pair, &mut text);
            } else {
                notation.write_pair(pair, &mut text);
            }
            if logit.is_some() || self.style == TextStyle::Gohr {
                put(&mut text, to_score);
                text.extend(digits.format_finite(score(logit.unwrap_or(0.0))).as_bytes());
            }
            if let Some(logit) = logit.filter(|_| self.style != TextStyle::Gohr) {
                put(&mut text, to_logit);
                text.extend(digits.format_finite(logit).as_bytes());
                put(&mut text, to_verdict);
                text.extend(if is_real(logit) { &b"real"[..] } else { b"random" });
                put(&mut text, after_verdict);
            } else {
                let label = label
                    .ok_or(FileError::Unlabelled("Gohr's CSV has a label in each row, and this input lacks one"))?;
                put(&mut text, to_label);
                text.push(b'0' + u8::from(label));
                put(&mut text, after_label);
            }
        }
        Ok(text)
    }
}

/// Most marks are one byte, for which a call of `memcpy` costs too much.
#[inline(always)]
fn put(text: &mut Vec<u8>, mark: &[u8]) {
    if let &[byte] = mark { text.push(byte) } else { text.extend(mark) }
}

/// Each as one number, with leading zeros.
fn write_blocks(notation: Notation, pair: &[u32], text: &mut Vec<u8>) {
    for (index, block) in pair.chunks(notation.block_words).enumerate() {
        text.extend((index > 0).then_some(b' '));
        let (mut held, mut count) = (0, notation.block_bits().next_multiple_of(4) - notation.block_bits());
        for &limb in block {
            (held, count) = (held << notation.bits | u64::from(limb), count + notation.bits);
            while count >= 4 {
                count -= 4;
                text.push(b"0123456789abcdef"[(held >> count) as usize & 15]);
            }
        }
    }
}
