//! The npy format: a header that is a Python dictionary, and then the elements. See `numpy.lib.format`.

use super::FileError;
use crate::cipher::quoted;
use std::io::Read;

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// As numpy's own.
const MAX_HEADER_BYTES: u64 = 10_000;
const ALIGNMENT: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub struct Element {
    /// `b`, `u`, `i` or `f`.
    pub kind: u8,
    pub bytes: usize,
    pub is_big_endian: bool,
}

pub struct Header {
    pub element: Element,
    pub is_by_column: bool,
    pub shape: Vec<u64>,
}

impl Element {
    pub const fn new(kind: u8, bytes: usize) -> Self {
        Self { kind, bytes, is_big_endian: false }
    }

    /// Of the whole numbers that it holds exactly.
    pub fn exact_bits(self) -> usize {
        match (self.kind, self.bytes) {
            (b'b', _) => 1,
            (b'f', bytes) => [11, 24, 53][bytes / 4],
            (_, bytes) => 8 * bytes,
        }
    }

    /// Each element's bits as a number. A float that is negative or not whole gives the largest number.
    pub fn decode(self, bytes: &[u8], numbers: &mut Vec<u64>) {
        fn each<const N: usize>(bytes: &[u8], is_big_endian: bool, numbers: &mut Vec<u64>) {
            numbers.extend(bytes.as_chunks::<N>().0.iter().map(|element| {
                let mut wide = [0; 8];
                wide[..N].copy_from_slice(element);
                if is_big_endian { u64::from_be_bytes(wide) >> (64 - 8 * N) } else { u64::from_le_bytes(wide) }
            }));
        }
        numbers.clear();
        [each::<1>, each::<2>, each::<4>, each::<8>][self.bytes.ilog2() as usize](bytes, self.is_big_endian, numbers);
        if self.kind == b'f' {
            for number in numbers {
                let real = match self.bytes {
                    2 => half::f16::from_bits(*number as u16).into(),
                    4 => f32::from_bits(*number as u32).into(),
                    _ => f64::from_bits(*number),
                };
                *number = if (real as u64) as f64 == real { real as u64 } else { u64::MAX };
            }
        }
    }
}

impl Header {
    pub fn read(file: &mut impl Read) -> Result<Self, FileError> {
        #[derive(serde::Deserialize)]
        struct Fields {
            descr: toml::Value,
            fortran_order: bool,
            shape: Vec<u64>,
        }
        let damaged = || FileError::Array("it is no npy file, or its header is cut or damaged".into());
        let (mut start, mut length, mut text) = ([0; 8], [0; 8], String::new());
        file.read_exact(&mut start).ok().filter(|()| start.starts_with(MAGIC)).ok_or_else(damaged)?;
        file.read_exact(&mut length[..if start[6] == 1 { 2 } else { 4 }]).map_err(|_| damaged())?;
        let length = u64::from_le_bytes(length);
        let read = file.take(length.min(MAX_HEADER_BYTES)).read_to_string(&mut text);
        read.ok().filter(|&read| read as u64 == length).ok_or_else(damaged)?;
        // With these changes the dictionary is an inline table of TOML.
        let table = text
            .trim()
            .replace(':', "=")
            .replace('(', "[")
            .replace(')', "]")
            .replace("True", "true")
            .replace("False", "false");
        let fields = toml::de::ValueDeserializer::parse(&table).and_then(serde::Deserialize::deserialize);
        let Fields { descr, fortran_order, shape } = fields.map_err(|_| damaged())?;
        let element = match descr.as_str().map(str::as_bytes) {
            Some(
                &[order @ (b'<' | b'>' | b'|'), kind @ (b'b' | b'u' | b'i' | b'f'), size @ (b'1' | b'2' | b'4' | b'8')],
            ) => Some(Element { kind, bytes: usize::from(size - b'0'), is_big_endian: order == b'>' }),
            _ => None,
        };
        let element = element.filter(|element| (element.kind, element.bytes) != (b'f', 1)).ok_or_else(|| {
            FileError::Array(format!(
                "its dtype is {}; save plain numbers",
                quoted(descr.as_str().unwrap_or("a record"))
            ))
        })?;
        Ok(Self { element, is_by_column: fortran_order, shape })
    }

    /// As Python shows it.
    pub fn shown_shape(&self) -> String {
        let sizes = Vec::from_iter(self.shape.iter().map(u64::to_string)).join(", ");
        format!("({sizes}{})", if self.shape.len() == 1 { "," } else { "" })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (Element { kind, bytes, is_big_endian }, shape) = (self.element, self.shown_shape());
        let (kind, byte_order) = (char::from(kind), if is_big_endian { '>' } else { '<' });
        let order = if self.is_by_column { "True" } else { "False" };
        let text = format!("{{'descr': '{byte_order}{kind}{bytes}', 'fortran_order': {order}, 'shape': {shape}, }}");
        let before = MAGIC.len() + 4;
        let padded = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before - 1;
        [MAGIC, &[1, 0], &(padded as u16 + 1).to_le_bytes(), format!("{text:padded$}\n").as_bytes()].concat()
    }
}
