//! Models: a network with its setting and history, as a file or a link.

mod built_in;
pub(crate) mod container;
mod import;
mod link;
mod listing;
mod onnx;
mod origin;
mod packed;
mod stored;

pub use built_in::BuiltIn;
pub use container::{FileError, sha256};
pub use import::ImportError;
pub use link::{Address, Control, Exercise, Link, LinkError, MAX_PAIRS, Source, State, View};
pub use listing::Listing;
pub use origin::{Origin, Parent, Record};
pub use packed::Packed;
pub use stored::{Stored, StoredError};

use crate::evaluation::Evaluation;
use crate::network::{Architecture, ArchitectureError, Network};
use crate::pairs::Setting;
use container::Format;
use serde::{Deserialize, Serialize};

/// The limit leaves room for the largest network that [`Architecture::validate`] allows.
const FORMAT: Format = Format { name: "ndlab model", version: 1, max_bytes: 80_000_000 };

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub setting: Setting,
    pub network: Network,
    pub origin: Origin,
    /// Of these very weights, on a test stream of the setting.
    pub test: Option<Evaluation>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Architecture(#[from] ArchitectureError),
    #[error(
        "the network reads {} words of {} bits, but the setting's input is {} words of {} bits",
        network[0], network[1], setting[0], setting[1]
    )]
    Misfit { network: [usize; 2], setting: [usize; 2] },
}

/// All of a model but its weights, as files and links store it.
#[derive(Serialize, Deserialize)]
struct Header {
    setting: Setting,
    architecture: Architecture,
    origin: Origin,
    test: Option<Evaluation>,
}

impl Header {
    fn with_values(self, values: Vec<f32>) -> Result<Model, ModelError> {
        let Self { setting, architecture, origin, test } = self;
        let (reads, given) = ([architecture.words, architecture.positions], setting.inputs().notation());
        let given = [given.block_words / given.limbs, given.word_bits()];
        if reads != given {
            return Err(ModelError::Misfit { network: reads, setting: given });
        }
        Ok(Model { setting, network: Network::new(architecture, values)?, origin, test })
    }
}

impl Model {
    /// No model file is longer, so a reader can stop here.
    pub const MAX_BYTES: usize = FORMAT.max_bytes;

    /// Refuses a file by its length, before it is read.
    pub fn check_length(length: u64) -> Result<(), ModelError> {
        Ok(FORMAT.check_length(length)?)
    }

    /// Whether the bytes start as a model file does, and as no text can.
    pub fn could_be(bytes: &[u8]) -> bool {
        container::could_be(bytes)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.write(&self.header(), &[("", &self.network.architecture().layout(), self.network.values())], &[])
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let (header, tensors) = FORMAT.read::<Header>(bytes)?;
        header.architecture.validate()?;
        let values = tensors.buffer("", &header.architecture.layout())?;
        header.with_values(values)
    }

    fn header(&self) -> Header {
        let Self { setting, network, origin, test } = self;
        Header {
            setting: setting.clone(),
            architecture: network.architecture().clone(),
            origin: origin.clone(),
            test: *test,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evaluation::Tally;
    use crate::network::Shape;
    use crate::pairs::SettingRequest;
    use crate::training::{Plan, Stage};

    pub(super) fn raw_setting() -> Setting {
        Setting::new(&SettingRequest { inputs: Some("raw".into()), ..SettingRequest::default() }).unwrap()
    }

    pub(super) fn small_model() -> Model {
        let setting = raw_setting();
        let shape = Shape { filters: 4, head: vec![3], ..Shape::default() };
        let network = Network::untrained(Architecture::new(shape, setting.inputs()).unwrap(), 1).unwrap();
        let plan = Plan::new(Stage { seed: i64::MAX as u64, ..Stage::default() }).unwrap();
        let test = Tally::of(&[1.0, 2.0, 3.0], &[1, 0, 1]).into();
        let origin = Origin::Trained { from: None, stages: vec![Record { plan, device: "CPU".into(), test }] };
        Model { setting, network, origin, test: Some(test) }
    }

    #[test]
    fn a_file_gives_back_the_model() {
        assert_eq!(Model::from_bytes(&small_model().to_bytes()), Ok(small_model()));
    }

    #[test]
    fn a_network_for_other_input_words_is_refused() {
        let model = small_model();
        let architecture = Architecture { words: 3, ..model.network.architecture().clone() };
        let bytes = Model { network: Network::untrained(architecture, 1).unwrap(), ..model }.to_bytes();
        assert_eq!(Model::from_bytes(&bytes), Err(ModelError::Misfit { network: [3, 16], setting: [4, 16] }));
    }

    #[test]
    fn a_header_with_an_impossible_shape_is_refused_before_it_is_laid_out() {
        let model = small_model();
        let mut header = model.header();
        header.architecture.shape.depth = usize::MAX;
        let bytes = FORMAT.write(&header, &[("", &model.network.architecture().layout(), model.network.values())], &[]);
        assert!(Model::from_bytes(&bytes).unwrap_err().to_string().starts_with("depth is"));
    }
}
