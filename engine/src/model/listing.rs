//! What a list says of a model, so that its file need not be fetched to choose it.

use super::{Stored, sha256};
use crate::evaluation::Evaluation;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub name: String,
    pub setting: String,
    /// Its kind and size, in words.
    pub kind: String,
    pub test: Option<Evaluation>,
    pub bytes: usize,
    pub sha256: String,
    /// From the page. A built-in model needs none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

impl Listing {
    /// Where a site lists its models, from the page.
    pub const PATH: &str = "models/index.json";

    pub fn new(name: &str, model: &Stored, file: &[u8]) -> Self {
        let (inputs, kind) = (
            model.setting().inputs(),
            match model {
                Stored::Network(model) => {
                    let shape = &model.network.architecture().shape;
                    format!("network of depth {}, {} filters", shape.depth, shape.filters)
                }
                Stored::Approximate(table) => format!("approximate table of {} bits", table.design().bits()),
                Stored::Masked(modt) => format!("M-ODT of {} masks, {} trees", modt.tables().len(), modt.design.trees),
            },
        );
        Self {
            name: name.into(),
            setting: model.setting().without_inputs(),
            kind: format!("{kind}, inputs {inputs}"),
            test: model.test(),
            bytes: file.len(),
            sha256: sha256(file),
            url: None,
        }
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn built_in() -> Result<Vec<Self>, super::StoredError> {
        let listing =
            |name: &super::BuiltIn| Ok(Self::new(name.name(), &Stored::from_bytes(name.bytes(), || 0)?, name.bytes()));
        super::BuiltIn::ALL.iter().map(listing).collect()
    }
}
