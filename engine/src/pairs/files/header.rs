//! Files of pairs with a header.

use super::lines::{DELIMITERS, LineError};
use crate::cipher::Notation;
use csv_core::ReadRecordResult;

/// Sets of column names that make up a pair, in the pair's order, as [`plain_name`] gives them.
const PAIR_COLUMNS: [&[&str]; 20] = [
    &["pair"],
    &["c0l", "c0r", "c1l", "c1r"],
    &["c1l", "c1r", "c2l", "c2r"],
    &["ct0l", "ct0r", "ct1l", "ct1r"],
    &["ct1l", "ct1r", "ct2l", "ct2r"],
    &["c0left", "c0right", "c1left", "c1right"],
    &["ctdata0l", "ctdata0r", "ctdata1l", "ctdata1r"],
    // Gohr's: the digit is the word, and the letter is the block.
    &["ct0a", "ct1a", "ct0b", "ct1b"],
    &["cl", "cr", "cl'", "cr'"],
    &["l0", "r0", "l1", "r1"],
    &["left0", "right0", "left1", "right1"],
    &["x", "y", "x'", "y'"],
    &["c0", "c1"],
    &["c1", "c2"],
    &["ct0", "ct1"],
    &["ct1", "ct2"],
    &["block0", "block1"],
    &["block1", "block2"],
    &["ciphertext0", "ciphertext1"],
    &["ciphertext1", "ciphertext2"],
];
/// Columns that are known not to be part of a pair. Pandas gives its index no name.
const OTHER_COLUMNS: [&str; 7] = ["", "id", "index", "score", "logit", "verdict", "note"];
/// Nor are these. The first goes before the others.
pub const LABEL_COLUMNS: [&str; 6] = ["label", "class", "target", "isreal", "real", "y"];

/// Rows under a header that tells which columns hold the pair.
pub struct Table {
    pub header: String,
    fields: Fields,
    columns: usize,
    pair: Vec<usize>,
    label: Option<usize>,
    /// Without a label: the places and names of columns that might be one.
    doubtful: Vec<(usize, String)>,
    /// Whether the pair's columns were known by name, or are just those left over.
    pub named: bool,
    text: String,
}

impl Table {
    pub fn from_header(line: &str, is_comment: bool) -> Option<Self> {
        let delimiter = DELIMITERS.into_iter().find(|&delimiter| line.contains(delimiter));
        let mut fields = Fields::new(delimiter);
        fields.split(if is_comment { line.trim_start_matches(['#', ' ']) } else { line })?;
        let names: Vec<String> = (0..fields.count).map(|column| plain_name(fields.get(column))).collect();
        // Without an `x`, a `y` is no word.
        let is_label =
            |name: &String| LABEL_COLUMNS.contains(&name.as_str()) && (name != "y" || !names.contains(&"x".into()));
        let is_other = |name: &String| OTHER_COLUMNS.contains(&name.as_str()) || is_label(name);
        let place = |wanted: &&str| {
            let mut places = (0..names.len()).filter(|&column| names[column] == *wanted);
            places.next().filter(|_| places.next().is_none())
        };
        // Beside `c0` and `c1`, a `c2` would show that these are words and not blocks.
        let stem = |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
        let is_whole =
            |set: &&&[&str]| set.len() != 2 || names.iter().filter(|name| stem(name) == stem(set[0])).count() == 2;
        let named =
            PAIR_COLUMNS.iter().filter(is_whole).find_map(|set| set.iter().map(place).collect::<Option<Vec<_>>>());
        let rest: Vec<usize> = (0..names.len()).filter(|&column| !is_other(&names[column])).collect();
        let has_other =
            names.iter().any(|name| !name.is_empty() && is_other(name)) || names[0].is_empty() && rest.len() > 1;
        let pair = named.clone().or(Some(rest).filter(|rest| has_other && !is_comment && !rest.is_empty()))?;
        let beside = || (0..names.len()).filter(|column| !pair.contains(column));
        let labels = Vec::from_iter(beside().filter(|&column| LABEL_COLUMNS.contains(&names[column].as_str())));
        let label = if let [only] = labels[..] { Some(only) } else { place(&LABEL_COLUMNS[0]) };
        let might_be = |&column: &usize| match names[column].as_str() {
            "" => column > 0,
            name => name == "verdict" || !OTHER_COLUMNS.contains(&name),
        };
        let doubtful = Vec::from_iter(beside().filter(|column| label.is_none() && might_be(column)));
        // With spaces between the columns, one column cannot hold the two blocks of a pair.
        (delimiter.is_some() || pair.len() > 1).then(|| Self {
            header: line.into(),
            fields,
            columns: names.len(),
            pair,
            label,
            doubtful: doubtful.into_iter().map(|column| (column, names[column].clone())).collect(),
            named: named.is_some(),
            text: String::new(),
        })
    }

    /// In the row that was read last.
    pub fn label(&self) -> Option<&str> {
        self.label.filter(|&column| column < self.fields.count).map(|column| self.fields.get(column))
    }

    /// The name of a column that might be the label, and that the last row has filled.
    pub fn unknown(&self) -> Option<&str> {
        let is_filled = |column: usize| column < self.fields.count && !self.fields.get(column).trim().is_empty();
        self.doubtful.iter().find(|(column, _)| is_filled(*column)).map(|(_, name)| name.as_str())
    }

    pub fn pair(&mut self, line: &str, notation: Notation) -> Result<Vec<u32>, LineError> {
        let misfit = || LineError::Columns { row: line.into(), columns: self.columns };
        let fields = &mut self.fields;
        fields.split(line).ok_or_else(misfit)?;
        let filled = |column: usize| column < fields.count && !fields.get(column).trim().is_empty();
        if (self.columns..fields.count).any(filled) || !self.pair.iter().copied().all(filled) {
            return Err(misfit());
        }
        // A short row may lack any of its fields, unless the pair's come first.
        if fields.count < self.columns && (fields.count > self.pair.len() || self.pair.len() > 1) {
            return Err(misfit());
        }
        self.text.clear();
        for &column in &self.pair {
            self.text.extend([if self.text.is_empty() { "" } else { " " }, fields.get(column)]);
        }
        Ok(notation.read_pair(&self.text)?)
    }
}

/// Lower case, with only letters, digits and primes.
pub fn plain_name(name: &str) -> String {
    name.chars().filter(|&c| c.is_alphanumeric() || c == '\'').flat_map(char::to_lowercase).collect()
}

/// The fields of one line of CSV, or of one with spaces between them.
struct Fields {
    csv: Option<csv_core::Reader>,
    text: Vec<u8>,
    ends: Vec<usize>,
    count: usize,
}

impl Fields {
    fn new(delimiter: Option<char>) -> Self {
        let csv = delimiter.map(|delimiter| csv_core::ReaderBuilder::new().delimiter(delimiter as u8).build());
        Self { csv, text: Vec::new(), ends: Vec::new(), count: 0 }
    }

    /// Gives none where a quote is left open.
    fn split(&mut self, line: &str) -> Option<()> {
        self.text.resize(line.len() + 1, 0);
        self.ends.resize(line.len() + 2, 0);
        let Some(csv) = &mut self.csv else {
            let (mut end, mut count) = (0, 0);
            for field in line.split_whitespace().map(|field| field.trim_matches('"')) {
                self.text[end..][..field.len()].copy_from_slice(field.as_bytes());
                end += field.len();
                self.ends[count] = end;
                count += 1;
            }
            self.count = count;
            return (count > 0).then_some(());
        };
        let (_, _, written, ended) = csv.read_record(line.as_bytes(), &mut self.text, &mut self.ends);
        let (result, _, _, last) = csv.read_record(b"\n", &mut self.text[written..], &mut self.ends[ended..]);
        self.count = ended + last;
        if result != ReadRecordResult::Record {
            csv.reset();
            return None;
        }
        Some(())
    }

    fn get(&self, column: usize) -> &str {
        let start = column.checked_sub(1).map_or(0, |before| self.ends[before]);
        str::from_utf8(&self.text[start..self.ends[column]]).unwrap_or_default()
    }
}
