//! Blocks, keys, pairs and differences, as people write them and in one canonical form.
//! Words run left to right, and bit 0 is the lowest bit of the last word.

mod truncated;

pub use truncated::Truncated;

use crate::program::word_mask;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("cannot read {} as a {what}: {problem}", quoted(text))]
pub struct NotationError {
    pub what: &'static str,
    pub text: String,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("{0:?} is out of place")]
    Stray(char),
    #[error("its brackets do not match")]
    Brackets,
    #[error("{} is not a hex number", quoted(.0))]
    NotHex(String),
    #[error("bare numbers in brackets are decimal, and {} looks like hex; put 0x before it", quoted(.0))]
    NotDecimal(String),
    #[error("{} could be hex or decimal; put 0x before hex, or brackets around decimal words", quoted(.0))]
    AmbiguousBase(String),
    #[error("{} is too wide: as {} it needs more than {bits} bits", quoted(number), if *decimal { "decimal" } else { "hex" })]
    TooWide { number: String, decimal: bool, bits: usize },
    #[error("expected {words} words of {bits} bits, as in {example}")]
    Count { words: usize, bits: usize, example: String },
    #[error("it could be one block or two short ones; write both blocks in full, as in {0}")]
    HalfPair(String),
    #[error("it is zero, so both plaintexts would be the same; set at least one bit")]
    Zero,
    #[error("this cipher has no key")]
    NoKey,
    #[error("a bit position is a decimal number from 0 to {0}")]
    Position(usize),
    #[error("it is truncated; give 0 or 1 for each star")]
    Truncated,
    #[error("it has {found} symbols; write a 0, 1 or * for each of the {bits} bits")]
    Symbols { found: usize, bits: usize },
}

/// Someone's text for a message: in quotes, with control characters escaped, and cut if it is long.
pub fn quoted(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(80)];
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}

/// The sizes of a cipher's words, blocks and keys. A word of more than 32 bits is held in equal limbs, the highest
/// first. Only people and networks see it whole: `bits`, `block_words` and `key_words` count limbs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Notation {
    pub bits: usize,
    pub block_words: usize,
    pub key_words: usize,
    /// In a word.
    pub limbs: usize,
}

/// A number in the text.
#[derive(Clone, Copy)]
struct Number<'a> {
    text: &'a str,
    in_brackets: bool,
    /// Whether a slash or dash ties it to the number before, and to the one after.
    tied: [bool; 2],
}

impl Notation {
    /// From the bits in a word, a block and a key.
    pub fn new(word: usize, block: usize, key: usize) -> Self {
        let bits = (1..=32).rfind(|&bits| word.is_multiple_of(bits)).unwrap_or(1);
        Self { bits, block_words: block / bits, key_words: key / bits, limbs: word / bits }
    }

    pub fn word_bits(&self) -> usize {
        self.limbs * self.bits
    }

    pub fn block_bits(&self) -> usize {
        self.block_words * self.bits
    }

    pub fn key_bits(&self) -> usize {
        self.key_words * self.bits
    }

    /// In which a block is this one's key.
    fn of_key(&self) -> Self {
        Self { block_words: self.key_words, ..*self }
    }

    /// Of up to 64 bits, from its limbs.
    #[inline(always)]
    pub fn join(&self, limbs: &[u32]) -> u64 {
        limbs.iter().fold(0, |number, &limb| number << self.bits | u64::from(limb))
    }

    /// Fills the limbs, and gives what did not fit.
    #[inline(always)]
    pub fn split(&self, mut number: u64, limbs: &mut [u32]) -> u64 {
        for limb in limbs.iter_mut().rev() {
            (*limb, number) = (number as u32 & word_mask(self.bits), number >> self.bits);
        }
        number
    }

    pub fn words_of(self, limbs: &[u32]) -> impl Iterator<Item = u64> {
        limbs.chunks(self.limbs).map(move |word| self.join(word))
    }

    /// Hex digits in a word.
    pub fn digits(&self) -> usize {
        self.word_bits().div_ceil(4)
    }

    /// `c65d/2696`, for a block or a key.
    pub fn show(&self, words: &[u32]) -> String {
        let mut text = Vec::new();
        self.write(words, &mut text);
        text.into_iter().map(char::from).collect()
    }

    /// `0x0040/0000`
    pub fn show_difference(&self, words: &[u32]) -> String {
        format!("0x{}", self.show(words))
    }

    /// `c65d/2696 a6a3/7b2a`
    pub fn show_pair(&self, words: &[u32]) -> String {
        format!("{} {}", self.show(&words[..self.block_words]), self.show(&words[self.block_words..]))
    }

    /// Appends what [`Self::show_pair`] gives.
    #[inline]
    pub fn write_pair(&self, words: &[u32], text: &mut Vec<u8>) {
        self.write(&words[..self.block_words], text);
        text.push(b' ');
        self.write(&words[self.block_words..], text);
    }

    #[inline]
    fn write(&self, mut words: &[u32], text: &mut Vec<u8>) {
        while let Some(limbs) = words.split_off(..self.limbs) {
            let word = self.join(limbs);
            text.extend((0..self.digits()).rev().map(|place| b"0123456789abcdef"[(word >> (4 * place)) as usize & 15]));
            if !words.is_empty() {
                text.push(b'/');
            }
        }
    }

    pub fn read_block(&self, text: &str) -> Result<Vec<u32>, NotationError> {
        described("block", text, self.read(text, self.block_words, 1))
    }

    pub fn read_key(&self, text: &str) -> Result<Vec<u32>, NotationError> {
        let words = match self.key_words {
            0 if text.trim().is_empty() => Ok(Vec::new()),
            0 => Err(Problem::NoKey),
            words => self.read(text, words, 1),
        };
        described("key", text, words)
    }

    /// The first block's words, and then the second's.
    pub fn read_pair(&self, text: &str) -> Result<Vec<u32>, NotationError> {
        described("pair", text, self.read(text, self.block_words, 2))
    }

    /// As a block, or as `bit 22` or `diff_pos = 22`. People write differences in decimal too, so hex must show.
    pub fn read_difference(&self, text: &str) -> Result<Vec<u32>, NotationError> {
        let nonzero =
            |words: Vec<u32>| if words.iter().all(|&word| word == 0) { Err(Problem::Zero) } else { Ok(words) };
        described("difference", text, self.difference(text).and_then(nonzero))
    }

    /// As a difference of blocks, but it may be zero, as it is where none is given.
    pub fn read_key_difference(&self, text: Option<&str>) -> Result<Vec<u32>, NotationError> {
        let Some(text) = text else { return Ok(vec![0; self.key_words]) };
        let words = if self.key_words == 0 { Err(Problem::NoKey) } else { self.of_key().difference(text) };
        described("key difference", text, words)
    }

    fn difference(&self, text: &str) -> Result<Vec<u32>, Problem> {
        let lower = text.trim().to_ascii_lowercase();
        let block_bits = self.block_bits();
        let mut words = vec![0; self.block_words];
        if let Some(position) = lower.strip_prefix("diff_pos").or(lower.strip_prefix("bit")) {
            let position = position.trim_start_matches([' ', '=', ':']).parse().ok().filter(|&bit| bit < block_bits);
            self.set_bit(&mut words, position.ok_or(Problem::Position(block_bits - 1))?);
            return Ok(words);
        }
        if text.contains(['*', '\u{2217}']) {
            return Err(Problem::Truncated);
        }
        let numbers = split(text)?;
        if self.read_bits(&numbers, &mut words) {
            return Ok(words);
        }
        // A list of nibbles, as PRESENT's differences are written.
        if 4 * numbers.len() == block_bits && numbers.len() * self.limbs != words.len() && numbers[0].in_brackets {
            for (place, number) in numbers.iter().rev().enumerate() {
                let mut nibble = [0];
                number.read_into(4, &mut nibble)?;
                (0..4)
                    .filter(|bit| nibble[0] >> bit & 1 == 1)
                    .for_each(|bit| self.set_bit(&mut words, 4 * place + bit));
            }
            return Ok(words);
        }
        match numbers.iter().find(|number| !number.in_brackets && number.depends_on_base()) {
            Some(number) if !numbers.iter().any(Number::shows_hex_unprefixed) => {
                Err(Problem::AmbiguousBase(number.text.into()))
            }
            _ => self.read(text, self.block_words, 1),
        }
    }

    /// Reads `blocks` blocks of `size` words: word by word, block by block, bit by bit, or in equal full-width parts.
    fn read(&self, text: &str, size: usize, blocks: usize) -> Result<Vec<u32>, Problem> {
        let numbers = split(text)?;
        let mut words = vec![0; size * blocks];
        if self.read_bits(&numbers, &mut words) {
            return Ok(words);
        }
        let example = || vec![self.show(&vec![0; size]); blocks].join(" ");
        let (in_block, in_all) = (size / self.limbs, words.len() / self.limbs);
        let miscounted = || Problem::Count { words: in_all, bits: self.word_bits(), example: example() };
        let groups = || numbers.chunk_by(|_, next| next.tied[0]);
        if numbers.len() == in_all && groups().all(|group| [1, in_block, in_all].contains(&group.len())) {
            for (number, word) in numbers.iter().zip(words.chunks_mut(self.limbs)) {
                number.read_into(self.bits, word)?;
            }
        } else if groups().count() == blocks && groups().all(|group| [1, in_block].contains(&group.len())) {
            for (group, block) in groups().zip(words.chunks_mut(size)) {
                for (number, part) in group.iter().zip(block.chunks_mut(size / group.len())) {
                    number.read_into(self.bits, part)?;
                }
            }
            let short = |number: &Number| number.digits().len() <= self.digits() || number.is_decimal();
            // Beside a block in words, one short number is a block that lacks the others.
            if numbers.len() > blocks && groups().any(|group| group.len() < in_block && short(&group[0])) {
                return Err(miscounted());
            }
            let only_last_words =
                words.chunks(size).flat_map(|block| &block[..size - self.limbs]).all(|&word| word == 0);
            if blocks == 2
                && numbers.len() == 2
                && numbers.iter().all(short)
                && only_last_words
                && words.iter().any(|&word| word != 0)
            {
                return Err(Problem::HalfPair(example()));
            }
        } else {
            let each = words.len().checked_div(numbers.len()).filter(|each| each * numbers.len() == words.len());
            let full = |each: &usize| numbers.iter().all(|number| 4 * number.digits().len() == each * self.bits);
            for (number, part) in numbers.iter().zip(words.chunks_mut(each.filter(full).ok_or_else(miscounted)?)) {
                number.read_into(self.bits, part)?;
            }
        }
        Ok(words)
    }

    /// Fills `words` if the text is exactly their bits, highest first and spaced in any way.
    fn read_bits(&self, numbers: &[Number], words: &mut [u32]) -> bool {
        let symbols = || numbers.iter().flat_map(|number| number.text.bytes());
        let binary = numbers.iter().map(|number| number.text.len()).sum::<usize>() == words.len() * self.bits
            && symbols().all(|symbol| symbol == b'0' || symbol == b'1');
        if binary {
            symbols()
                .rev()
                .enumerate()
                .filter(|&(_, symbol)| symbol == b'1')
                .for_each(|(bit, _)| self.set_bit(words, bit));
        }
        binary
    }

    fn set_bit(&self, words: &mut [u32], bit: usize) {
        words[words.len() - 1 - bit / self.bits] |= 1 << (bit % self.bits);
    }
}

fn described<T>(what: &'static str, text: &str, result: Result<T, Problem>) -> Result<T, NotationError> {
    result.map_err(|problem| NotationError { what, text: text.into(), problem })
}

/// The numbers between spaces, commas, semicolons, brackets, slashes and dashes.
fn split(text: &str) -> Result<Vec<Number<'_>>, Problem> {
    let mut numbers: Vec<Number> = Vec::with_capacity(8);
    let (mut closers, mut rest) = (Vec::new(), text);
    // The last mark, if no number has followed it. Two marks in a row mean that a number is missing.
    let mut mark = Some(',');
    while let Some(next) = rest.chars().next() {
        let length = rest.bytes().take_while(u8::is_ascii_alphanumeric).count();
        match next {
            _ if length > 0 => {
                let tied = matches!(mark.take(), Some('/' | '-'));
                numbers.last_mut().into_iter().for_each(|last| last.tied[1] = tied);
                numbers.push(Number { text: &rest[..length], in_brackets: !closers.is_empty(), tied: [tied, false] });
            }
            '(' | '[' => closers.push(if next == '(' { ')' } else { ']' }),
            ')' | ']' if closers.pop() == Some(next) => {}
            ')' | ']' => return Err(Problem::Brackets),
            // After a space, a dash is a minus sign.
            '-' if text[..text.len() - rest.len()].ends_with(char::is_whitespace) => return Err(Problem::Stray(next)),
            '/' | '-' | ',' | ';' if mark.is_none() => mark = Some(next),
            _ if next.is_whitespace() => {}
            _ => return Err(Problem::Stray(next)),
        }
        rest = &rest[length.max(next.len_utf8())..];
    }
    match mark {
        Some(mark @ ('/' | '-')) => Err(Problem::Stray(mark)),
        _ if !closers.is_empty() => Err(Problem::Brackets),
        _ => Ok(numbers),
    }
}

impl Number<'_> {
    fn digits(&self) -> &str {
        self.text.strip_prefix("0x").or(self.text.strip_prefix("0X")).unwrap_or(self.text)
    }

    fn is_bare(&self) -> bool {
        self.digits().len() == self.text.len() && self.tied == [false; 2]
    }

    fn is_decimal(&self) -> bool {
        self.in_brackets && self.is_bare()
    }

    fn depends_on_base(&self) -> bool {
        self.is_bare() && self.text.trim_start_matches('0').len() > 1
    }

    /// Whether it has a letter, or leading zeros, which nobody gives a decimal number.
    fn shows_hex_unprefixed(&self) -> bool {
        let padded = self.text.len() > 1 && self.text.starts_with('0');
        self.is_bare() && (padded || self.text.bytes().any(|digit| !digit.is_ascii_digit()))
    }

    /// Writes the value over zeroed words of `bits` bits.
    fn read_into(&self, bits: usize, words: &mut [u32]) -> Result<(), Problem> {
        let decimal = self.is_decimal();
        let radix = if decimal { 10 } else { 16 };
        let malformed =
            || if decimal { Problem::NotDecimal(self.text.into()) } else { Problem::NotHex(self.text.into()) };
        if self.digits().is_empty() || decimal && self.depends_on_base() && self.shows_hex_unprefixed() {
            return Err(malformed());
        }
        let mut overflow = 0;
        for digit in self.digits().bytes() {
            let mut carry = u64::from(char::from(digit).to_digit(radix).ok_or_else(malformed)?);
            for word in words.iter_mut().rev() {
                carry += u64::from(*word) * u64::from(radix);
                (*word, carry) = ((carry & ((1 << bits) - 1)) as u32, carry >> bits);
            }
            overflow |= carry;
        }
        if overflow != 0 {
            return Err(Problem::TooWide { number: self.text.into(), decimal, bits: bits * words.len() });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
