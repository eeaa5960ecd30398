//! The fast path for large text files. A row that the general reader has read gives a pattern: the marks between its
//! fields, and what each field is. Rows that fit it are read in one pass over their bytes.

use super::lines::{is_score, label_of};
use crate::cipher::Notation;

/// The value of each hex digit, and above those the two other kinds of byte.
const KINDS: [u8; 256] = {
    let (mut kinds, mut byte) = ([MARK; 256], 0u8);
    while byte < 128 {
        kinds[byte as usize] = match (byte as char).to_digit(16) {
            Some(value) => value as u8,
            None if byte.is_ascii_alphabetic() || matches!(byte, b'.' | b'+' | b'-' | b'_') => OTHER_OF_FIELD,
            None => MARK,
        };
        byte += 1;
    }
    kinds
};
const OTHER_OF_FIELD: u8 = 16;
const MARK: u8 = 17;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Field {
    /// A word or a block, which starts at this place in the pair.
    Hex(usize),
    Label,
    Score,
    Any,
}

/// What a row has beside its pair and its label.
#[derive(Clone, Copy, PartialEq)]
pub enum Others {
    /// A score, if anything.
    Score,
    Columns,
    Json,
}

pub struct Pattern {
    /// Each field with the bytes before it.
    fields: Vec<(Vec<u8>, Field)>,
    end: Vec<u8>,
    notation: Notation,
    /// Of each hex field.
    limbs: usize,
    least_digits: usize,
}

fn field_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| KINDS[usize::from(byte)] != MARK).count()
}

/// The value of the digits at the start, and their number.
#[inline(always)]
fn hex(bytes: &[u8]) -> (u64, usize) {
    let digits = bytes.iter().map(|&byte| KINDS[usize::from(byte)]).take_while(|&kind| kind < 16);
    digits.fold((0, 0), |(value, count), digit| (value << 4 | u64::from(digit), count + 1))
}

impl Pattern {
    /// None where the row leaves any doubt about what a field is.
    pub fn of(line: &str, pair: &[u32], label: Option<bool>, others: Others, notation: Notation) -> Option<Self> {
        // Brackets make numbers decimal, and a comment may hold anything.
        if line.contains(['(', '[', '#']) {
            return None;
        }
        let (mut fields, mut texts, mut before, mut rest) = (Vec::new(), Vec::new(), Vec::new(), line.as_bytes());
        while !rest.is_empty() {
            let length = field_length(rest);
            let text = rest.split_off(..length.max(1))?;
            let is_key = rest.strip_prefix(b"\"").is_some_and(|rest| rest.trim_ascii_start().starts_with(b":"));
            if length == 0 || others == Others::Json && (is_key || text == b"null") {
                before.extend(text);
            } else {
                let digits = text.strip_prefix(b"0x").unwrap_or(text);
                before.extend(&text[..text.len() - digits.len()]);
                fields.push((
                    std::mem::take(&mut before),
                    if others == Others::Score { Field::Score } else { Field::Any },
                ));
                texts.push(str::from_utf8(digits).ok()?);
            }
        }
        let only = |fields: &[(Vec<u8>, Field)], fits: &dyn Fn(&str) -> bool| {
            let mut places = (0..texts.len()).filter(|&at| !matches!(fields[at].1, Field::Hex(_)) && fits(texts[at]));
            places.next().filter(|_| places.next().is_none())
        };
        let cut = |limbs: usize| {
            let mut fields = fields.clone();
            for (index, part) in pair.chunks(limbs).enumerate() {
                let value = notation.join(part);
                let place = only(&fields, &|text| hex(text.as_bytes()) == (value, text.len()) && !text.is_empty())?;
                fields[place].1 = Field::Hex(index * limbs);
            }
            Some((fields, limbs))
        };
        let sizes = [notation.limbs, notation.block_words].into_iter().filter(|limbs| limbs * notation.bits <= 64);
        let (mut fields, limbs) = sizes.into_iter().find_map(cut)?;
        if label.is_some() {
            let place = only(&fields, &|text| label_of(text) == label)?;
            fields[place].1 = Field::Label;
        }
        // Two short blocks could be one block, which is for the general reader to say.
        let least_digits = if limbs > notation.limbs { notation.digits() + 1 } else { 1 };
        Some(Self { fields, end: before, notation, limbs, least_digits })
    }

    /// Appends the pair at the start of the bytes, and gives its label and the length of its line. A line break must
    /// follow. Where the line does not fit, nothing changes.
    #[inline]
    pub fn read(&self, bytes: &[u8], rows: &mut Vec<u32>) -> Option<(Option<bool>, usize)> {
        let start = rows.len();
        rows.resize(start + 2 * self.notation.block_words, 0);
        let found = self.read_into(bytes, &mut rows[start..]);
        if found.is_none() {
            rows.truncate(start);
        }
        found
    }

    #[inline(always)]
    fn read_into(&self, bytes: &[u8], pair: &mut [u32]) -> Option<(Option<bool>, usize)> {
        // These are too short for a call of `memcmp` to pay.
        let skip = |rest: &mut &[u8], marks: &[u8]| {
            rest.split_off(..marks.len())?.iter().zip(marks).all(|(found, mark)| found == mark).then_some(())
        };
        let (mut rest, mut label, bits) = (bytes, None, self.notation.bits);
        for (before, field) in &self.fields {
            skip(&mut rest, before)?;
            if let &Field::Hex(place) = field {
                let (value, digits) = hex(rest);
                let overflow = self.notation.split(value, &mut pair[place..place + self.limbs]);
                if overflow != 0 || digits < self.least_digits || digits > (self.limbs * bits).div_ceil(4) {
                    return None;
                }
                rest = &rest[digits..];
                continue;
            }
            match (field, rest.split_off(..field_length(rest))?) {
                (_, []) => return None,
                (Field::Label, &[digit @ (b'0' | b'1')]) => label = Some(digit == b'1'),
                (Field::Label, text) => label = Some(label_of(str::from_utf8(text).ok()?)?),
                (Field::Score, text) => is_score(str::from_utf8(text).ok()?).then_some(())?,
                _ => {}
            }
        }
        skip(&mut rest, &self.end)?;
        matches!(rest, [b'\r' | b'\n', ..]).then_some((label, bytes.len() - rest.len()))
    }
}
