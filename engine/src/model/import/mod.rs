//! Networks from other programs' files. Those are only read as data: nothing in them is run.

mod keras;
mod pickle;
#[cfg(test)]
mod tests;
mod torch;

use super::{Header, Model, ModelError, Origin, sha256};
use crate::network::{Architecture, Family, Layer, Shape};
use crate::pairs::Setting;
use std::io::{Cursor, Read};

/// In all arrays of a file. A network within [`Architecture::validate`]'s limit has fewer.
const MAX_VALUES: usize = Model::MAX_BYTES / size_of::<f32>();

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ImportError {
    #[error("the file is neither Keras's (.h5, .weights.h5, .keras) nor PyTorch's (.pth, .pt)")]
    Unknown,
    #[error("the file is cut or damaged ({0}); copy it again")]
    Damaged(String),
    #[error("import reads Gohr's network, DBitNet and the paper's PyTorch network, and this is none of them: {0}")]
    OtherNetwork(String),
    #[error("DBitNet reads {network} bits, but the setting's input has {setting}")]
    DbitnetMisfit { network: String, setting: usize },
    #[error("its arrays have over {MAX_VALUES} numbers, which is the limit")]
    TooLarge,
    #[error(transparent)]
    Model(#[from] ModelError),
}

fn damaged(cause: impl ToString) -> ImportError {
    ImportError::Damaged(cause.to_string())
}

struct Array {
    shape: Vec<usize>,
    values: Vec<f32>,
}

/// How many more numbers a file may bring. A few bytes can describe a huge array.
struct Allowance(usize);

impl Allowance {
    fn spend(&mut self, shape: &[usize]) -> Result<usize, ImportError> {
        let len = shape.iter().try_fold(1, |len: usize, &size| len.checked_mul(size)).ok_or(ImportError::TooLarge)?;
        self.0 = self.0.checked_sub(len).ok_or(ImportError::TooLarge)?;
        Ok(len)
    }
}

/// A layer with weights: a kernel and perhaps a bias, or batch norm's gamma, beta, mean and variance.
/// Kernels are `[tap][input][output]` or `[input][output]`, and positions are flattened before channels.
struct Saved {
    name: String,
    arrays: Vec<Array>,
}

impl Saved {
    fn axes(&self) -> usize {
        self.arrays.first().map_or(0, |first| first.shape.len())
    }

    fn size(&self, axis: usize) -> usize {
        self.arrays[0].shape[axis]
    }

    fn take<const COUNT: usize>(&self, expected: [&[usize]; COUNT]) -> Result<[&[f32]; COUNT], ImportError> {
        let found = Vec::from_iter(self.arrays.iter().map(|array| &array.shape[..]));
        if found != expected {
            let name = &self.name;
            return Err(ImportError::OtherNetwork(format!("layer {name:?} has shapes {found:?}, not {expected:?}")));
        }
        Ok(std::array::from_fn(|index| &self.arrays[index].values[..]))
    }

    fn kernel_and_bias(&self, [taps, inputs, outputs]: [usize; 3]) -> Result<(&[f32], Vec<f32>), ImportError> {
        let shape = &[taps, inputs, outputs][usize::from(self.axes() == 2)..];
        if self.arrays.len() == 1 {
            return Ok((self.take([shape])?[0], vec![0.0; outputs]));
        }
        self.take([shape, &[outputs]]).map(|[kernel, bias]| (kernel, bias.into()))
    }
}

/// What a file holds. Each list is in the order in which data flows.
struct Foreign {
    convolutions: Vec<Saved>,
    dense: Vec<Saved>,
    norms: Vec<Saved>,
    shape: Shape,
    epsilon: f32,
}

impl Foreign {
    /// With all of the shape that the arrays show.
    fn new(layers: Vec<Saved>, epsilon: f32) -> Result<Self, ImportError> {
        let [mut norms, mut dense, mut convolutions] = [const { Vec::new() }; 3];
        for layer in layers {
            match layer.axes() {
                1 => norms.push(layer),
                2 => dense.push(layer),
                3 => convolutions.push(layer),
                axes => return Err(ImportError::OtherNetwork(format!("{:?} has an array of {axes} axes", layer.name))),
            }
        }
        let (Some(stem), Some(last), Some((_, hidden))) =
            (convolutions.first(), convolutions.last(), dense.split_last())
        else {
            return Err(ImportError::OtherNetwork("it lacks convolutions or dense layers".into()));
        };
        let (filters, head) = (stem.size(2), hidden.iter().map(|layer| layer.size(1)).collect());
        let shape = if (stem.size(0), stem.size(1)) == (2, 1) {
            Shape { filters, head, ..Shape::of(Family::Dbitnet) }
        } else {
            Shape { depth: convolutions.len() / 2, filters, kernel: last.size(0), head, ..Shape::default() }
        };
        Ok(Self { convolutions, dense, norms, shape, epsilon })
    }

    fn architecture(&self, setting: &Setting) -> Result<Architecture, ImportError> {
        let own = Architecture::new(self.shape.clone(), setting.inputs()).map_err(ModelError::from)?;
        let (mut architecture, flattened) = (Architecture { epsilon: self.epsilon, ..own }, self.dense[0].size(0));
        if self.shape.family == Family::Gohr {
            (architecture.words, architecture.positions) =
                (self.convolutions[0].size(1), flattened / self.shape.filters);
        } else if architecture.layout().layers.get(self.convolutions.len()).is_none_or(|it| it.inputs != flattened) {
            let reads = |&bits: &usize| {
                let other = Architecture { words: bits, positions: 1, ..architecture.clone() };
                other.validate().is_ok()
                    && other.layout().layers.get(self.convolutions.len()).is_some_and(|it| it.inputs == flattened)
            };
            let network = (1..=4096).find(reads).map_or("another number of".into(), |bits| format!("about {bits}"));
            return Err(ImportError::DbitnetMisfit { network, setting: architecture.words * architecture.positions });
        }
        architecture.validate().map_err(ModelError::from)?;
        Ok(architecture)
    }

    fn values(&self, architecture: &Architecture) -> Result<Vec<f32>, ImportError> {
        let (layout, linear) = (architecture.layout(), Vec::from_iter(self.convolutions.iter().chain(&self.dense)));
        let (found, expected) = ([linear.len() - 1, self.norms.len()], layout.layers.len());
        if found != [expected; 2] {
            let [kernels, norms] = found;
            let reason = format!("it has {kernels} hidden layers and {norms} batch norms, not {expected} of each");
            return Err(ImportError::OtherNetwork(reason));
        }
        let mut values = Vec::with_capacity(layout.len);
        for ((ours @ &Layer { taps, inputs, outputs, .. }, linear), norm) in
            layout.layers.iter().zip(&linear).zip(&self.norms)
        {
            let (kernel, bias) = linear.kernel_and_bias([taps, inputs, outputs])?;
            let [gamma, beta, mean, variance] = norm.take([&[outputs][..]; 4])?;
            // A published file has an infinite variance. Such a channel is its beta alone.
            let finite = |(&gamma, &variance)| if variance == f32::INFINITY { (0.0, 1.0) } else { (gamma, variance) };
            let (gamma, variance) = &gamma.iter().zip(variance).map(finite).collect::<(Vec<_>, Vec<_>)>();
            if ours.has_norm_last() {
                values.extend([kernel, gamma, beta, mean, variance, &bias].concat());
            } else {
                // Batch norm sees x + bias - mean, so the bias moves into the mean.
                let mean = Vec::from_iter(mean.iter().zip(bias).map(|(mean, bias)| mean - bias));
                values.extend([kernel, gamma, beta, &mean, variance].concat());
            }
        }
        let (kernel, bias) = linear[expected].kernel_and_bias([1, layout.output_kernel.len(), 1])?;
        values.extend([kernel, &bias].concat());
        // Weight decay leaves these, and many processors are very slow with them.
        values.iter_mut().filter(|value| value.is_subnormal()).for_each(|value| *value = 0.0);
        Ok(values)
    }
}

/// A zip file, of which no more is unpacked than a model may have.
struct Archive<'a> {
    zip: zip::ZipArchive<Cursor<&'a [u8]>>,
    bytes_left: u64,
}

impl Archive<'_> {
    fn read(&mut self, name: &str) -> Result<Vec<u8>, ImportError> {
        let (member, mut bytes) =
            (self.zip.by_name(name).map_err(|error| damaged(format!("{name}: {error}")))?, Vec::new());
        member.take(self.bytes_left + 1).read_to_end(&mut bytes).map_err(damaged)?;
        self.bytes_left = self.bytes_left.checked_sub(bytes.len() as u64).ok_or(ImportError::TooLarge)?;
        Ok(bytes)
    }
}

impl Model {
    /// Whether a file of this name and start is one for [`Self::import`]. An npz file is a zip file too.
    pub fn could_import(name: &str, start: &[u8]) -> bool {
        let is_zip = start.starts_with(b"PK\x03\x04")
            && [".keras", ".pth", ".pt"].iter().any(|end| name.to_ascii_lowercase().ends_with(end));
        is_zip || start.starts_with(keras::MAGIC) || torch::is_legacy(start)
    }

    /// Such a file does not record its setting. The published networks read the `raw` input words.
    pub fn import(bytes: &[u8], setting: Setting) -> Result<Self, ImportError> {
        Self::check_length(bytes.len() as u64)?;
        let foreign = if bytes.starts_with(keras::MAGIC) {
            keras::read(bytes.into(), None)?
        } else if torch::is_legacy(bytes) {
            torch::read_legacy(bytes)?
        } else if bytes.starts_with(b"PK") {
            let zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
            let folder = zip.file_names().flatten().find_map(|name| name.strip_suffix("data.pkl").map(String::from));
            let mut archive = Archive { zip, bytes_left: Self::MAX_BYTES as u64 };
            match folder {
                Some(folder) => torch::read_zipped(&mut archive, &folder)?,
                None if archive.zip.index_for_name("config.json").is_none() => return Err(ImportError::Unknown),
                None => keras::read(archive.read("model.weights.h5")?, Some(archive.read("config.json")?))?,
            }
        } else {
            return Err(ImportError::Unknown);
        };
        let architecture = foreign.architecture(&setting)?;
        let (values, origin) = (foreign.values(&architecture)?, Origin::Imported { sha256: sha256(bytes) });
        Ok(Header { setting, architecture, origin, test: None }.with_values(values)?)
    }
}
