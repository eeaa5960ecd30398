//! Files of masks: ours, with a mask a line, and the paper's authors', with a list for each word.

use super::mask::notation;
use super::{MAX_MASKS, Mask, ModtError};
use crate::cipher::{Cipher, quoted};
use crate::pairs::InputWords;

/// The paper's 50, as a file.
pub const PAPER_MASKS: &str = include_str!("../../masks/paper.txt");
const INPUTS: &str = "inputs:";

/// With the input words, so that the file cannot be laid over others by mistake.
pub fn write_masks<'a>(masks: impl IntoIterator<Item = &'a Mask>, inputs: &InputWords) -> String {
    let lines: String = masks.into_iter().map(|mask| mask.show(inputs) + "\n").collect();
    format!("# {INPUTS} {}\n{lines}", inputs.expressions())
}

/// Gives the words that the file names, or else `otherwise`, and the masks over them.
pub fn read_masks(text: &str, cipher: &Cipher, otherwise: &InputWords) -> Result<(InputWords, Vec<Mask>), ModtError> {
    let at = |line: usize| move |problem: String| ModtError::Line { line, problem };
    let (mut inputs, mut rows, mut header) = (otherwise.clone(), Vec::new(), None);
    for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let (row, comment) = line.split_once('#').unwrap_or((line, ""));
        let comment = comment.trim_start();
        if let Some((_, list)) = comment.split_at_checked(INPUTS.len()).filter(|it| it.0.eq_ignore_ascii_case(INPUTS)) {
            let list = list.trim_end_matches(is_filler);
            let named = InputWords::new(cipher, list).map_err(|error| at(number)(error.to_string()))?;
            if named != inputs && !rows.is_empty() {
                return Err(at(number)(format!("it names the inputs {named}, but the masks above lie over {inputs}")));
            }
            inputs = named;
        }
        let row = row.replace('"', " ");
        if rows.is_empty() && is_title(&row, &inputs) {
            header = named_columns(&row, &inputs).or(header);
        } else if row.contains(char::is_alphanumeric) {
            let ordered =
                header.as_ref().filter(|_| !row.contains(['[', '(', '/'])).map(|places| in_order(&row, places));
            rows.push((number, ordered.unwrap_or_else(|| row.trim_matches(is_filler).into())));
        }
        if rows.len() > MAX_MASKS {
            return Err(ModtError::TooManyMasks(text.lines().count()));
        }
    }
    let masks = match columns(&rows, &inputs)? {
        Some(masks) => masks,
        None => rows.iter().map(|(number, row)| mask(row, &inputs).map_err(at(*number))).collect::<Result<_, _>>()?,
    };
    if masks.is_empty() { Err(ModtError::NoMasks) } else { Ok((inputs, masks)) }
}

fn is_filler(c: char) -> bool {
    c.is_whitespace() || ",;".contains(c)
}

fn fields(row: &str) -> Vec<&str> {
    const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
    if row.contains(DELIMITERS) {
        row.split(DELIMITERS).map(str::trim).collect()
    } else {
        row.split_whitespace().collect()
    }
}

/// Each input word's column, if the row names them all.
fn named_columns(row: &str, inputs: &InputWords) -> Option<Vec<usize>> {
    inputs.names().map(|name| fields(row).iter().position(|field| field.eq_ignore_ascii_case(name))).collect()
}

/// A field that is missing leaves two commas in a row, which no notation takes.
fn in_order(row: &str, places: &[usize]) -> String {
    let fields = fields(row);
    places.iter().map(|&place| fields.get(place).copied().unwrap_or_default()).collect::<Vec<_>>().join(",")
}

/// Words that are no numbers may stand above the masks. A row with one mistyped digit is still a row.
fn is_title(row: &str, inputs: &InputWords) -> bool {
    let fields: Vec<&str> = row.split(|c: char| !c.is_alphanumeric()).filter(|field| !field.is_empty()).collect();
    let is_word = |field: &&&str| {
        let digits = field.trim_start_matches("0x").trim_start_matches("0X");
        let slips = usize::from(digits.len() >= notation(inputs).digits().max(3));
        digits.chars().filter(|c| !c.is_ascii_hexdigit()).count() > slips
    };
    named_columns(row, inputs).is_some()
        || 2 * fields.iter().filter(is_word).count() >= fields.len() && mask(row, inputs).is_err()
}

fn mask(row: &str, inputs: &InputWords) -> Result<Mask, String> {
    let words = notation(inputs).read_difference(row);
    let mask =
        Mask(words.map_err(|error| format!("{} is no mask over the inputs {inputs}: {}", quoted(row), error.problem))?);
    mask.check(inputs).map(|()| mask).map_err(|error| error.to_string())
}

/// Where each line is one list in square brackets, and there is a line for each word, a mask is a column.
fn columns(rows: &[(usize, String)], inputs: &InputWords) -> Result<Option<Vec<Mask>>, ModtError> {
    let entries = |row: &'_ str| {
        let list = row.strip_prefix('[')?.strip_suffix(']').filter(|list| !list.contains(['[', '(']))?;
        Some(list.split(is_filler).filter(|entry| !entry.is_empty()).map(String::from).collect::<Vec<_>>())
    };
    let Some(lists) = rows.iter().map(|(_, row)| entries(row)).collect::<Option<Vec<_>>>() else { return Ok(None) };
    let words = inputs.count();
    let refuse = |row: usize, problem: String| Err(ModtError::Line { line: rows[row].0, problem });
    if lists.len() != words {
        if lists.iter().all(|list| list.len() == words) {
            return Ok(None);
        }
        let lines = lists.len();
        return refuse(
            0,
            format!("{lines} lists start here, but the inputs {inputs} are {words} words, and each needs one"),
        );
    }
    let masks = lists[0].len();
    if let Some(row) = lists.iter().position(|list| list.len() != masks) {
        return refuse(row, format!("its list has {} entries, and the first has {masks}", lists[row].len()));
    }
    if masks == words && words > 1 {
        return refuse(0, "a mask could be a row or a column; write one a line, in round brackets".into());
    }
    if masks > MAX_MASKS {
        return Err(ModtError::TooManyMasks(masks));
    }
    let column = |index: usize| {
        let row = format!("[{}]", lists.iter().map(|list| list[index].as_str()).collect::<Vec<_>>().join(", "));
        let problem =
            |problem| ModtError::Line { line: rows[0].0, problem: format!("in column {}, {problem}", index + 1) };
        mask(&row, inputs).map_err(problem)
    };
    (0..masks).map(column).collect::<Result<_, _>>().map(Some)
}
