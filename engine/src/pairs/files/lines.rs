//! Pairs from the lines of a text file: typed, saved by a spreadsheet, or written by a script.

use super::Labels;
use super::header::{LABEL_COLUMNS, Table, plain_name};
use super::pattern::{Others, Pattern};
use crate::cipher::{Notation, NotationError, Problem, quoted};

pub const MAX_LINE_BYTES: usize = 1 << 16;
/// Lines of other text that may come before the first pair.
const MAX_TITLE_LINES: usize = 20;
pub const DELIMITERS: [char; 4] = ['\t', ';', ',', '|'];
/// Headers that would also read as a pair, as [`plain_name`] gives them.
const HEX_HEADERS: [&str; 3] = ["abcd", "c0c1c2c3", "c1c2c3c4"];
/// What a spreadsheet leaves in a failed cell. These are not comments.
const FAILED_CELLS: [&str; 7] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#DIV/0!"];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LineError {
    #[error(transparent)]
    Notation(#[from] NotationError),
    #[error("{} does not fit the header, which has {columns} columns", quoted(row))]
    Columns { row: String, columns: usize },
    #[error("{} does not end as the first row does, with {}", quoted(row), ["", "a label", "a score and a label"][*after])]
    Ending { row: String, after: usize },
    #[error("{} may lack a part and end in a label; if the last number is part of the pair, pad it with zeros", quoted(.0))]
    LabelOrWord(String),
    #[error("{} is not a JSON object with the pair under \"pair\", as text or as a list of numbers", quoted(.0))]
    Json(String),
    #[error("{} is no label; write 1 or real, and 0 or random", quoted(.0))]
    Label(String),
    #[error("there is a column {}; call it label if it has each pair's true class, or else remove it", quoted(.0))]
    UnknownColumn(String),
    #[error("{} looks decimal, but bare numbers are hex; save the pairs with numpy.save, or with fmt=\"%x\"", quoted(.0))]
    Decimal(String),
    #[error("it is not text; unpack the file, or save it as UTF-8, npy or npz")]
    Binary,
    #[error("it is over {MAX_LINE_BYTES} bytes long; write one pair a line")]
    Long,
}

/// What a line held.
#[derive(Debug, PartialEq)]
pub enum Line {
    /// With whether it is labelled real.
    Pair(Vec<u32>, Option<bool>),
    /// Nothing, or a header whose columns are known.
    Empty,
    Comment,
    /// With no known names for the pair's columns.
    Header,
    /// Other text above the first pair.
    Title,
}

/// Where the pair is in a row. The top of a file settles it, so a row that lacks a word never passes for another form.
enum Form {
    Unknown,
    /// At the start, with this many fields after it: none, a label, or a score and a label as Gohr writes them.
    Leading {
        after: usize,
    },
    Table(Box<Table>),
}

pub struct LineReader {
    notation: Notation,
    labels: Labels,
    form: Form,
    titles: usize,
    started: bool,
}

impl LineReader {
    pub fn new(notation: Notation, labels: Labels) -> Self {
        Self { notation, labels, form: Form::Unknown, titles: 0, started: false }
    }

    /// Reads the next line, without its line break.
    pub fn read(&mut self, line: &str) -> Result<Line, LineError> {
        if line.len() > MAX_LINE_BYTES {
            return Err(LineError::Long);
        }
        if line.contains('\0') {
            return Err(LineError::Binary);
        }
        let content = line.trim_matches(|c| separates(c) || c == '\u{feff}');
        let is_comment = content.starts_with('#') && !FAILED_CELLS.iter().any(|cell| content.starts_with(cell));
        let words = match &mut self.form {
            _ if content.is_empty() => return Ok(Line::Empty),
            Form::Table(table) if table.header == line => return Ok(Line::Empty),
            _ if is_comment => return Ok(self.header(line, true).unwrap_or(Line::Comment)),
            _ if content.starts_with('{') => self.json(line),
            Form::Table(table) => table.pair(line, self.notation),
            &mut Form::Leading { after } => self.leading(content, after),
            Form::Unknown if is_hex_header(content) => return Ok(self.header(line, false).unwrap_or(Line::Title)),
            Form::Unknown => self.first(content),
        };
        match words {
            Ok(words) => {
                self.started = true;
                if let (Labels::Trusted, Form::Table(table)) = (self.labels, &self.form)
                    && let Some(column) = table.unknown()
                {
                    return Err(LineError::UnknownColumn(column.into()));
                }
                let label = self.label(line);
                Ok(Line::Pair(words, if self.labels == Labels::Ignored { label.unwrap_or(None) } else { label? }))
            }
            Err(error) if self.started || self.looks_like_data(content) || self.titles == MAX_TITLE_LINES => {
                let is_decimal = fields(content).all(|field| field.bytes().all(|byte| byte.is_ascii_digit()));
                Err(if is_decimal && is_too_wide(&error) { LineError::Decimal(content.into()) } else { error })
            }
            Err(_) => {
                self.titles += 1;
                Ok(self.header(line, false).unwrap_or(Line::Title))
            }
        }
    }

    /// Of the line that has just given a pair: whether it is labelled real, if it has a label.
    fn label(&self, line: &str) -> Result<Option<bool>, LineError> {
        let content = line.trim_matches(separates);
        let json = content.starts_with('{').then(|| serde_json::from_str::<serde_json::Value>(line).ok()).flatten();
        let json = json.map(|row| {
            let named = |name| row.as_object()?.iter().find(|(key, label)| plain_name(key) == name && !label.is_null());
            LABEL_COLUMNS.into_iter().find_map(named).map(|(_, label)| label.to_string())
        });
        let field = match (&json, &self.form) {
            (Some(label), _) => label.as_deref(),
            (_, Form::Table(table)) => table.label(),
            (_, Form::Leading { after: 1.. }) => {
                content.split('#').next().and_then(|data| data.trim_end_matches(separates).rsplit(separates).next())
            }
            _ => None,
        };
        let field = field.map(|field| field.trim_matches(separates)).filter(|field| !field.is_empty());
        field.map(|field| label_of(field).ok_or_else(|| LineError::Label(field.into()))).transpose()
    }

    /// For rows like one that has just given a pair.
    pub fn pattern(&self, line: &str, pair: &[u32], label: Option<bool>) -> Option<Pattern> {
        let (others, header) = match &self.form {
            _ if line.contains('{') => (Others::Json, ""),
            Form::Table(table) => (Others::Columns, table.header.as_str()),
            _ => (Others::Score, ""),
        };
        // A header may come again, and its names may be hex.
        let skips_header =
            |pattern: &Pattern| pattern.read(format!("{header}\n").as_bytes(), &mut Vec::new()).is_none();
        Pattern::of(line, pair, label, others, self.notation).filter(skips_header)
    }

    /// Takes the line for the header, if it can be one.
    fn header(&mut self, line: &str, is_comment: bool) -> Option<Line> {
        if self.started || is_comment && !matches!(self.form, Form::Unknown) {
            return None;
        }
        let table = Table::from_header(line, is_comment)?;
        let kind = if table.named { Line::Empty } else { Line::Header };
        self.form = Form::Table(Box::new(table));
        Some(kind)
    }

    /// A first row with a slip in it must not pass for a title.
    fn looks_like_data(&self, content: &str) -> bool {
        let is_word = |part: &&str| {
            let digits = part.trim_start_matches("0x");
            digits.len() >= self.notation.digits().max(3) && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        let words = parts(content).filter(is_word).count();
        content.starts_with(|first: char| first.is_ascii_digit() || "([{#".contains(first))
            || content.split(DELIMITERS).any(|field| parts(field).next().is_some_and(|first| is_word(&first)))
            || words >= 2 && 2 * words >= parts(content).count()
            || words >= 1 && parts(content).all(|part| part.contains(|c: char| c.is_ascii_digit()))
    }

    /// Reads the first row of a file with no header, and settles the form of the others.
    fn first(&mut self, content: &str) -> Result<Vec<u32>, LineError> {
        let with = |after| self.leading(content, after).map(|words| (words, after));
        // The reason why a row is no bare pair is the one to give, unless a label would leave just the right count.
        let (words, after) = with(0).or_else(|bare| {
            with(1).or_else(|labelled| with(2).map_err(|_| if is_too_wide(&labelled) { labelled } else { bare }))
        })?;
        if after == 0
            && let Some((rest, "0" | "1")) = content.rsplit_once(separates)
            && parts(rest).all(|part| part.len() >= self.notation.digits().max(2))
        {
            return Err(LineError::LabelOrWord(content.into()));
        }
        self.form = Form::Leading { after };
        Ok(words)
    }

    fn leading(&self, content: &str, after: usize) -> Result<Vec<u32>, LineError> {
        let mut pair = content.split_once('#').map_or(content, |(data, _)| data.trim_end_matches(separates));
        for fits in [is_label, is_score].iter().take(after) {
            let split = pair.rsplit_once(separates).filter(|(_, field)| fits(field));
            let (rest, _) = split.ok_or_else(|| LineError::Ending { row: content.into(), after })?;
            pair = rest.trim_end_matches(separates);
        }
        if let Some(numbers) = Option::<Vec<_>>::from_iter(fields(pair).map(numpy_integer)) {
            return Ok(self.notation.read_pair(&format!("{numbers:?}"))?);
        }
        if pair.bytes().any(|byte| byte == b'"' || byte == b'|') {
            return Ok(self.notation.read_pair(&pair.replace('"', "").replace('|', ","))?);
        }
        Ok(self.notation.read_pair(pair)?)
    }

    fn json(&self, line: &str) -> Result<Vec<u32>, LineError> {
        #[derive(serde::Deserialize)]
        struct Row {
            pair: Pair,
        }
        #[derive(serde::Deserialize)]
        #[serde(untagged)]
        enum Pair {
            Text(String),
            Numbers(Vec<u64>),
        }
        let row: Row = serde_json::from_str(line).map_err(|_| LineError::Json(line.into()))?;
        Ok(self.notation.read_pair(&match row.pair {
            Pair::Text(text) => text,
            Pair::Numbers(numbers) => format!("{numbers:?}"),
        })?)
    }
}

fn separates(c: char) -> bool {
    c.is_whitespace() || c == '"' || DELIMITERS.contains(&c)
}

fn fields(text: &str) -> impl Iterator<Item = &str> {
    text.split(separates).filter(|field| !field.is_empty())
}

/// Pandas numbers the columns that have no names.
fn is_hex_header(content: &str) -> bool {
    let is_numbered = parts(content).zip(0..).all(|(part, column): (_, usize)| part == column.to_string());
    (is_numbered || HEX_HEADERS.contains(&&*plain_name(content))) && content.contains(DELIMITERS)
}

/// As `numpy.savetxt` writes it by default, if a float held it exactly. A spreadsheet's `1.20E+04` may have been hex.
fn numpy_integer(field: &str) -> Option<u64> {
    let is_numpys = field.split_once("e+").is_some_and(|(digits, _)| digits.len() == "1.000000000000000000".len());
    let number = Some(field).filter(|_| is_numpys)?.parse::<f64>().ok()?;
    (number.fract() == 0.0 && (0.0..2f64.powi(53)).contains(&number)).then_some(number as u64)
}

fn is_too_wide(error: &LineError) -> bool {
    matches!(error, LineError::Notation(NotationError { problem: Problem::TooWide { decimal: false, .. }, .. }))
}

/// The runs of letters and digits.
fn parts(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty())
}

pub fn label_of(field: &str) -> Option<bool> {
    let named =
        ["0", "1", "random", "real", "false", "true"].iter().position(|label| field.eq_ignore_ascii_case(label));
    let number = || field.parse::<f64>().ok().filter(|label| field.contains(['.', '+']) && [0.0, 1.0].contains(label));
    named.map(|place| place % 2 == 1).or_else(|| Some(number()? == 1.0))
}

fn is_label(field: &str) -> bool {
    label_of(field).is_some()
}

pub fn is_score(field: &str) -> bool {
    field.parse::<f64>().is_ok_and(|score| (0.0..=1.0).contains(&score))
}
