//! Pairs from npy and npz files: a row for each, of its bits, its words or its two blocks.

use super::npy::{Header, MAGIC};
use super::{FileError, Labels, Part};
use crate::cipher::{Notation, quoted};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// Elements that are read at a time.
const PART: usize = 1 << 19;
/// In an npz file, in any letter case. The last is what numpy gives an array without a name.
const PAIR_NAMES: [&str; 3] = ["x", "pairs", "arr_0"];
const LABEL_NAMES: [&str; 5] = ["y", "labels", "label", "target", "arr_1"];
/// What `classify` adds.
const SCORE_NAMES: [&str; 2] = ["score", "logit"];

/// An array in Fortran order is read from many places at once.
pub trait Store: Read + Seek + Send {}

impl<T: Read + Seek + Send> Store for T {}

type Shared = Arc<Mutex<Box<dyn Store>>>;
/// Copies a compressed array to where it can be read in any order.
type Spool<'a> = &'a dyn Fn(&mut dyn Read) -> io::Result<Box<dyn Store>>;

struct Array {
    store: Shared,
    start: u64,
    header: Header,
    /// Kept from one part to the next.
    bytes: Vec<u8>,
    numbers: Vec<u64>,
}

fn refusal(text: impl Into<String>) -> FileError {
    FileError::Array(text.into())
}

impl Array {
    /// In this part of the store, or else in all of it.
    fn open(store: &Shared, place: Option<Range<u64>>) -> Result<Self, FileError> {
        let mut file = store.lock().unwrap_or_else(PoisonError::into_inner);
        let place = place.unwrap_or(0..file.seek(SeekFrom::End(0))?);
        file.seek(SeekFrom::Start(place.start))?;
        let (header, start) = (Header::read(&mut *file)?, file.stream_position()?);
        let needed = header.shape.iter().try_fold(header.element.bytes as u64, |all, &size| all.checked_mul(size));
        let found = place.end.saturating_sub(start);
        if needed != Some(found) {
            let (shape, fault) = (
                header.shown_shape(),
                if needed.is_some_and(|it| it < found) { "has more after it" } else { "is cut" },
            );
            return Err(refusal(format!("the array of shape {shape} {fault}: it has {found} bytes")));
        }
        Ok(Self { store: store.clone(), start, header, bytes: Vec::new(), numbers: Vec::new() })
    }

    fn whole(store: Box<dyn Store>) -> Result<Self, FileError> {
        Self::open(&Arc::new(Mutex::new(store)), None)
    }

    /// So many elements, in the file's order.
    fn read(&mut self, first: u64, count: usize) -> io::Result<&[u64]> {
        let (mut file, element) = (self.store.lock().unwrap_or_else(PoisonError::into_inner), self.header.element);
        self.bytes.resize(count * element.bytes, 0);
        file.seek(SeekFrom::Start(self.start + first * element.bytes as u64))?;
        file.read_exact(&mut self.bytes)?;
        element.decode(&self.bytes, &mut self.numbers);
        Ok(&self.numbers)
    }
}

/// The pairs of an npz file, and their labels.
fn unzip(file: Box<dyn Store>, labels: Labels, spool: Spool) -> Result<(Array, Option<Array>), FileError> {
    let damaged = |error: zip::result::ZipError| refusal(format!("the npz file is cut or damaged ({error})"));
    let mut zip = zip::ZipArchive::new(file).map_err(damaged)?;
    if !zip.file_names().flatten().any(|name| name.ends_with(".npy")) {
        return Err(refusal("it is a zip file with no arrays; save a spreadsheet as CSV, and unpack anything else"));
    }
    let names = zip.file_names().map(|name| Ok(name?.trim_end_matches(".npy").to_owned()));
    let names: Vec<String> = names.collect::<Result<_, _>>().map_err(damaged)?;
    let places =
        |known: &[&str]| Vec::from_iter((0..names.len()).filter(|&at| known.contains(&&*names[at].to_lowercase())));
    let (pairs, labelled) = (if names.len() == 1 { vec![0] } else { places(&PAIR_NAMES) }, places(&LABEL_NAMES));
    let has_others = names.len() > 1 + places(&SCORE_NAMES).len();
    let is_split = pairs.len() != 1 || names.iter().any(|name| name == "arr_2");
    if is_split || labels == Labels::Trusted && labelled.len() != 1 && has_others {
        let names = quoted(&names.join(", "));
        return Err(refusal(format!(
            "its arrays are {names}; put the pairs in one that is called X, and any labels in Y"
        )));
    }
    let labelled = Some(labelled).filter(|found| labels != Labels::Ignored && found.len() == 1 && *found != pairs);
    let mut open = |index: usize| {
        let mut member = zip.by_index(index).map_err(damaged)?;
        let unreadable = |error| refusal(format!("the array {} cannot be read ({error})", quoted(&names[index])));
        // Reading to the end checks the checksum.
        match member.data_start().filter(|_| member.compression() == zip::CompressionMethod::Stored) {
            Some(start) => Ok(Ok(start..start + io::copy(&mut member, &mut io::sink()).map_err(unreadable)?)),
            None => spool(&mut member).map(Err).map_err(unreadable),
        }
    };
    let (pairs, labelled) = (open(pairs[0])?, labelled.map(|found| open(found[0])).transpose()?);
    let shared = Arc::new(Mutex::new(zip.into_inner()));
    let array = |member: Result<_, _>| member.map_or_else(Array::whole, |place| Array::open(&shared, Some(place)));
    Ok((array(pairs)?, labelled.map(array).transpose()?))
}

pub struct ArrayReader {
    notation: Notation,
    pairs: Array,
    labels: Option<Array>,
    /// Of each column.
    bits: usize,
    columns: usize,
    len: u64,
    done: u64,
    notes: Vec<String>,
}

impl ArrayReader {
    /// `label_file` is an npy file, which takes the place of any labels in `file`.
    pub fn new(
        mut file: Box<dyn Store>,
        label_file: Option<Box<dyn Store>>,
        notation: Notation,
        labels: Labels,
        spool: Spool,
    ) -> Result<Self, FileError> {
        let mut start = Vec::new();
        file.rewind()?;
        file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start)?;
        let own = if label_file.is_some() { Labels::Ignored } else { labels };
        let (mut pairs, own) = if start == MAGIC { (Array::whole(file)?, None) } else { unzip(file, own, spool)? };
        let labels =
            label_file.map(Array::whole).transpose().map_err(|error| refusal(format!("its labels: {error}")))?;

        let (all, shape) = (2 * notation.block_bits(), pairs.header.shown_shape());
        let (word, block) = (notation.word_bits(), notation.block_bits());
        let bits_of =
            |columns: u64| [1, word, block].into_iter().find(|bits| (all / bits) as u64 == columns && *bits <= 64);
        let mut notes = Vec::new();
        let (len, bits) = match pairs.header.shape[..] {
            [len, columns] if bits_of(columns).is_some() => {
                if len == (all / word) as u64 {
                    notes.push(format!("the shape {shape} could have a pair in each column; each row is read as one"));
                }
                (len, bits_of(columns))
            }
            // As `np.array([c0l, c0r, c1l, c1r])` has them.
            [words, len] if words == (all / word) as u64 => {
                pairs.header.is_by_column ^= true;
                (len, Some(word))
            }
            _ => (0, None),
        };
        let bits = bits.ok_or_else(|| {
            refusal(format!(
                "the array has the shape {shape}, but these pairs need (n, {all}) for bits or (n, {}) for words",
                all / word
            ))
        })?;
        let held = pairs.header.element.exact_bits();
        if held < bits {
            return Err(refusal(format!("its numbers hold {held} bits, but a column of the shape {shape} has {bits}")));
        }
        if len == 0 {
            return Err(refusal("the array holds no pairs"));
        }
        let labels = labels.or(own);
        if let Some(header) =
            labels.as_ref().map(|it| &it.header).filter(|it| it.shape != [len] && it.shape != [len, 1])
        {
            return Err(refusal(format!("it has {len} pairs, but its labels have the shape {}", header.shown_shape())));
        }
        Ok(Self { notation, pairs, labels, bits, columns: all / bits, len, done: 0, notes })
    }

    fn read(&mut self, first: u64, count: usize) -> Result<Part, FileError> {
        let Self { notation: Notation { bits: limb_bits, block_words, .. }, bits, columns, len, .. } = *self;
        let width = 2 * block_words;
        let check = |numbers: &[u64], place: &dyn Fn(usize) -> (usize, usize)| {
            first_above(numbers, bits).map_or(Ok(()), |index| {
                let (row, column) = place(index);
                let wanted = if bits == 1 { "0 or 1".into() } else { format!("a whole number of up to {bits} bits") };
                Err(refusal(format!("in pair {}, counted from 0, number {column} is not {wanted}", first + row as u64)))
            })
        };
        let split = |number, limbs: &mut [u32]| _ = self.notation.split(number, limbs);
        let (mut rows, limbs) = (vec![0; count * width], bits / limb_bits);
        if self.pairs.header.is_by_column {
            let mut limb = vec![0; count];
            for column in 0..columns {
                let numbers = self.pairs.read(column as u64 * len + first, count)?;
                check(numbers, &|row| (row, column))?;
                if limbs > 0 {
                    rows.chunks_mut(width)
                        .zip(numbers)
                        .for_each(|(row, &number)| split(number, &mut row[column * limbs..][..limbs]));
                    continue;
                }
                limb.iter_mut().zip(numbers).for_each(|(limb, &bit)| *limb = *limb << 1 | bit as u32);
                if (column + 1).is_multiple_of(limb_bits) {
                    rows.chunks_mut(width)
                        .zip(&mut limb)
                        .for_each(|(row, limb)| row[column / limb_bits] = std::mem::take(limb));
                }
            }
        } else {
            let numbers = self.pairs.read(first * columns as u64, count * columns)?;
            check(numbers, &|index| (index / columns, index % columns))?;
            if limbs > 0 {
                rows.chunks_mut(limbs).zip(numbers).for_each(|(limbs, &number)| split(number, limbs));
            } else {
                let packed =
                    numbers.chunks(limb_bits).map(|bits| bits.iter().fold(0, |limb, &bit| limb << 1 | bit as u32));
                rows.iter_mut().zip(packed).for_each(|(limb, packed)| *limb = packed);
            }
        }
        let has_last_words_alone = || {
            let blocks = || rows.chunks(block_words).map(|block| block.split_at(block_words - self.notation.limbs));
            let is_zero = |limbs: &[u32]| limbs.iter().all(|&limb| limb == 0);
            blocks().all(|(others, _)| is_zero(others)) && !blocks().all(|(_, last)| is_zero(last))
        };
        if first == 0 && bits > self.notation.word_bits() && has_last_words_alone() {
            return Err(refusal(
                "its two columns are too narrow for blocks, and may be one block's words; put both blocks in each row",
            ));
        }
        Ok(Part { rows, labels: self.read_labels(first, count)?, notes: std::mem::take(&mut self.notes) })
    }

    fn read_labels(&mut self, first: u64, count: usize) -> Result<Vec<Option<bool>>, FileError> {
        let Some(array) = &mut self.labels else { return Ok(vec![None; count]) };
        let numbers = array.read(first, count)?;
        match first_above(numbers, 1) {
            Some(index) => {
                Err(refusal(format!("of its labels, number {}, counted from 0, is not 0 or 1", first + index as u64)))
            }
            None => Ok(numbers.iter().map(|&label| Some(label == 1)).collect()),
        }
    }
}

/// The first number that does not fit so many bits. A signed one of just that width may be negative.
fn first_above(numbers: &[u64], bits: usize) -> Option<usize> {
    let is_above = |number: u64| number.checked_shr(bits as u32).is_some_and(|high| high != 0);
    is_above(numbers.iter().fold(0, |all, number| all | number)).then(|| numbers.iter().position(|&it| is_above(it)))?
}

impl Iterator for ArrayReader {
    type Item = Result<Part, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        let (first, count) = (self.done, (self.len - self.done).min((PART / self.columns.max(64)) as u64));
        self.done += count;
        (count > 0).then(|| self.read(first, count as usize))
    }
}
