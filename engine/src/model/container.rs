//! The file that holds a model, a checkpoint or an approximate table: safetensors, with one entry of JSON in its metadata.
//!
//! That entry names the format and its version, and gives the SHA-256 of the whole file as it is with
//! the hash's own 64 digits set to `0`. So no byte can change unnoticed.

use crate::network::Layout;
use safetensors::tensor::{Dtype, SafeTensorError, SafeTensors, TensorView};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// One entry only, because the library writes several in an order that differs from run to run.
const METADATA_KEY: &str = "ndlab";
const FILE_PREFIX: &str = "files.";
const BLANK_HASH: &str = "0000000000000000000000000000000000000000000000000000000000000000";
/// A safetensors file opens with the length of its table, which is JSON.
const TABLE_START: usize = 8;

/// A kind of file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Format {
    /// Stored in the file, and shown in messages.
    pub name: &'static str,
    /// The version that is written, and the newest that is read.
    pub version: u32,
    pub max_bytes: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FileError {
    #[error("the file has {found} bytes, and the limit for an {format} is {limit}")]
    TooLarge { format: &'static str, found: u64, limit: usize },
    #[error("the file is not an {0}; those are safetensors files that ndlab wrote")]
    Foreign(&'static str),
    #[error("the file is an {found}, but an {expected} is needed here")]
    OtherFormat { expected: &'static str, found: String },
    #[error("the file has format version {found}, and this release reads up to {known}; update ndlab")]
    Newer { found: u32, known: u32 },
    #[error("the file is cut short or has bytes added: its length, {0} bytes, is not what it states; copy it again")]
    Cut(usize),
    #[error("the file was altered or damaged: {0}; copy it again")]
    Altered(String),
    #[error("the file's header is not valid: {0}")]
    Header(String),
    #[error("the file lacks the f32 tensor {name} of shape {shape:?}, which its header calls for")]
    Tensor { name: String, shape: Vec<usize> },
}

#[derive(Serialize, Deserialize)]
struct Envelope<Header> {
    format: String,
    version: u32,
    sha256: String,
    header: Header,
}

/// In lower-case hex, as `sha256sum` prints it.
pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// The high half of the table's length is zero.
pub fn could_be(bytes: &[u8]) -> bool {
    bytes.get(TABLE_START - 4..=TABLE_START) == Some(b"\0\0\0\0{")
}

impl Format {
    /// Each buffer is a flat one in its layout, and comes with the prefix for its tensors' names.
    /// Whole files go in as tensors of bytes. The same arguments give the same bytes.
    pub fn write(
        &self,
        header: &impl Serialize,
        buffers: &[(&str, &Layout, &[f32])],
        files: &[(&str, Vec<u8>)],
    ) -> Vec<u8> {
        let mut tensors = Vec::new();
        for (prefix, layout, values) in buffers {
            for tensor in layout.tensors() {
                let data: Vec<u8> = values[tensor.range].iter().flat_map(|value| value.to_le_bytes()).collect();
                tensors.push((format!("{prefix}{}", tensor.name), tensor.shape, data));
            }
        }
        let views = tensors.iter().map(|(name, shape, data)| {
            (name.clone(), TensorView::new(Dtype::F32, shape.clone(), data).expect("a layout's shapes fit its ranges"))
        });
        let views = views.chain(files.iter().map(|(name, bytes)| {
            (
                format!("{FILE_PREFIX}{name}"),
                TensorView::new(Dtype::U8, vec![bytes.len()], bytes).expect("the shape is the length"),
            )
        }));
        let envelope = Envelope { format: self.name.into(), version: self.version, sha256: BLANK_HASH.into(), header };
        let json = serde_json::to_string(&envelope).expect("a header is plain data");
        let mut bytes = safetensors::serialize(views, Some([(METADATA_KEY.to_owned(), json)].into()))
            .expect("the tensors were checked, and the table is small");
        let hash = sha256(&bytes);
        let start = find(&bytes, BLANK_HASH).expect("the blank hash was just written");
        bytes[start..start + hash.len()].copy_from_slice(hash.as_bytes());
        bytes
    }

    /// For a caller that knows a file's length before it reads the file.
    pub fn check_length(&self, length: u64) -> Result<(), FileError> {
        if length > self.max_bytes as u64 {
            return Err(FileError::TooLarge { format: self.name, found: length, limit: self.max_bytes });
        }
        Ok(())
    }

    /// Whether the file's metadata names this format. Nothing else is checked.
    pub fn is_named_in(&self, bytes: &[u8]) -> bool {
        let json = SafeTensors::read_metadata(bytes)
            .ok()
            .and_then(|(_, table)| table.metadata().as_ref()?.get(METADATA_KEY).cloned());
        json.and_then(|json| serde_json::from_str::<Envelope<IgnoredAny>>(&json).ok())
            .is_some_and(|it| it.format == self.name)
    }

    /// Checks the format, the version and the hash, and gives the header with the tensors.
    pub fn read<'a, Header: DeserializeOwned>(&self, bytes: &'a [u8]) -> Result<(Header, Tensors<'a>), FileError> {
        self.check_length(bytes.len() as u64)?;
        if bytes.get(TABLE_START).is_some_and(|&byte| byte != b'{') {
            return Err(FileError::Foreign(self.name));
        }
        let refusal = |error| match error {
            SafeTensorError::HeaderTooSmall
            | SafeTensorError::InvalidHeaderLength
            | SafeTensorError::MetadataIncompleteBuffer => FileError::Cut(bytes.len()),
            other => FileError::Altered(other.to_string()),
        };
        let (_, table) = SafeTensors::read_metadata(bytes).map_err(refusal)?;
        let json = table.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let json = json.ok_or(FileError::Foreign(self.name))?;
        let Envelope { format, version, sha256, header: IgnoredAny } =
            serde_json::from_str(json).map_err(|error| FileError::Altered(error.to_string()))?;
        if !has_hash(bytes, &sha256) {
            return Err(FileError::Altered("its SHA-256 is not the one that it states".into()));
        }
        if format != self.name {
            return Err(FileError::OtherFormat { expected: self.name, found: format });
        }
        if version > self.version {
            return Err(FileError::Newer { found: version, known: self.version });
        }
        let envelope: Envelope<Header> =
            serde_json::from_str(json).map_err(|error| FileError::Header(error.to_string()))?;
        Ok((envelope.header, Tensors(SafeTensors::deserialize(bytes).map_err(refusal)?)))
    }
}

fn find(bytes: &[u8], hash: &str) -> Option<usize> {
    bytes.windows(BLANK_HASH.len()).position(|window| window == hash.as_bytes())
}

fn has_hash(bytes: &[u8], hash: &str) -> bool {
    find(bytes, hash).is_some_and(|start| {
        let (before, after) = (&bytes[..start], &bytes[start + hash.len()..]);
        let digest = Sha256::new_with_prefix(before).chain_update(BLANK_HASH).chain_update(after).finalize();
        format!("{digest:x}") == hash
    })
}

/// The tensors of a file that has passed its checks.
pub(crate) struct Tensors<'a>(SafeTensors<'a>);

impl<'a> Tensors<'a> {
    pub fn file(&self, name: &str) -> Result<&'a [u8], FileError> {
        let tensor = self.0.tensor(&format!("{FILE_PREFIX}{name}"));
        tensor.map(|view| view.data()).map_err(|_| FileError::Header(format!("it lacks the model {name:?}")))
    }

    /// The flat buffer that was written under this prefix. Validate an architecture before taking its layout.
    pub fn buffer(&self, prefix: &str, layout: &Layout) -> Result<Vec<f32>, FileError> {
        let mut values = Vec::new();
        for tensor in layout.tensors() {
            let name = format!("{prefix}{}", tensor.name);
            match self.0.tensor(&name) {
                Ok(view) if view.dtype() == Dtype::F32 && view.shape() == tensor.shape => {
                    values.extend(view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
                }
                _ => return Err(FileError::Tensor { name, shape: tensor.shape }),
            }
        }
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::{Architecture, Shape};

    const FORMAT: Format = Format { name: "ndlab trial", version: 2, max_bytes: 10_000 };

    fn layout(filters: usize) -> Layout {
        let shape = Shape { depth: 0, filters, head: vec![2], ..Shape::default() };
        Architecture { positions: 2, words: 1, shape, epsilon: 1e-3 }.layout()
    }

    fn ramp(start: f32) -> Vec<f32> {
        (0..layout(2).len).map(|index| start + index as f32).collect()
    }

    fn file(format: Format) -> Vec<u8> {
        format.write(&("text", u64::MAX), &[("", &layout(2), &ramp(0.5)), ("moment.", &layout(2), &ramp(-100.0))], &[])
    }

    fn refusal(bytes: &[u8]) -> FileError {
        FORMAT.read::<(String, u64)>(bytes).err().expect("the file should be refused")
    }

    #[test]
    fn what_is_written_is_read_and_the_bytes_repeat() {
        let bytes = file(FORMAT);
        assert_eq!(bytes, file(FORMAT));
        let (header, tensors) = FORMAT.read::<(String, u64)>(&bytes).unwrap();
        assert_eq!(header, ("text".into(), u64::MAX));
        assert_eq!(tensors.buffer("", &layout(2)), Ok(ramp(0.5)));
        assert_eq!(tensors.buffer("moment.", &layout(2)), Ok(ramp(-100.0)));
        assert!(matches!(tensors.buffer("", &layout(3)), Err(FileError::Tensor { .. })));
        assert!(matches!(tensors.buffer("other.", &layout(2)), Err(FileError::Tensor { .. })));
    }

    #[test]
    fn every_cut_and_every_changed_byte_is_refused() {
        let bytes = file(FORMAT);
        for index in 0..bytes.len() {
            assert_eq!(refusal(&bytes[..index]), FileError::Cut(index));
            let mut altered = bytes.clone();
            altered[index] ^= 1;
            let error = refusal(&altered);
            assert!(matches!(error, FileError::Altered(_) | FileError::Cut(_) | FileError::Foreign(_)), "{error}");
        }
    }

    #[test]
    fn other_files_are_told_apart() {
        assert!(FORMAT.read::<(String, u64)>(&file(Format { version: 1, ..FORMAT })).is_ok());
        assert_eq!(refusal(&file(Format { version: 3, ..FORMAT })), FileError::Newer { found: 3, known: 2 });
        assert!(matches!(refusal(&file(Format { name: "ndlab other", ..FORMAT })), FileError::OtherFormat { .. }));
        assert!(matches!(refusal(&FORMAT.write(&7, &[("", &layout(2), &ramp(0.0))], &[])), FileError::Header(_)));
        assert_eq!(refusal(b"<!doctype html>"), FileError::Foreign(FORMAT.name));
        assert_eq!(refusal(b"\x02\0\0\0\0\0\0\0{}"), FileError::Foreign(FORMAT.name));
        assert!(matches!(refusal(&[0; 10_001]), FileError::TooLarge { .. }));
    }
}
