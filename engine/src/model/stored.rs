//! All that a model's file can hold.

use super::{Model, ModelError};
use crate::device::{Device, DeviceError};
use crate::distinguisher::Subject;
use crate::evaluation::Evaluation;
use crate::modt::{Modt, ModtError};
use crate::pairs::Setting;
use crate::table::{ApproximateTable, TableError};
use std::rc::Rc;

/// Cheap to clone.
#[derive(Clone)]
pub enum Stored {
    Network(Rc<Model>),
    Approximate(Rc<ApproximateTable>),
    Masked(Rc<Modt>),
}

#[derive(Debug, thiserror::Error)]
pub enum StoredError {
    #[error(transparent)]
    Network(#[from] ModelError),
    #[error(transparent)]
    Approximate(#[from] TableError),
    #[error(transparent)]
    Masked(#[from] ModtError),
    #[error(transparent)]
    Device(#[from] DeviceError),
}

impl Stored {
    /// No such file is longer, so a reader can stop here.
    pub const MAX_BYTES: usize = ApproximateTable::MAX_BYTES;

    /// `memory` says how many bytes an approximate table may take, and is asked only for one.
    pub fn from_bytes(bytes: &[u8], memory: impl FnOnce() -> u64) -> Result<Self, StoredError> {
        Ok(if ApproximateTable::could_be(bytes) {
            Self::Approximate(ApproximateTable::from_bytes(bytes, memory())?.into())
        } else if Modt::FORMAT.is_named_in(bytes) {
            Self::Masked(Modt::from_bytes(bytes)?.into())
        } else {
            Self::Network(Model::from_bytes(bytes)?.into())
        })
    }

    pub fn setting(&self) -> &Setting {
        match self {
            Self::Network(model) => &model.setting,
            Self::Approximate(table) => &table.design().setting,
            Self::Masked(modt) => &modt.design.setting,
        }
    }

    pub fn test(&self) -> Option<Evaluation> {
        match self {
            Self::Network(model) => model.test,
            Self::Approximate(table) => table.test,
            Self::Masked(modt) => modt.test,
        }
    }

    /// On its own setting. Only a network uses a GPU.
    pub fn subject(&self, name: &str, device: &Device) -> Result<Subject, StoredError> {
        let distinguisher = match self {
            Self::Network(model) => return Ok(Subject::network(name, model.clone(), device)?),
            Self::Approximate(table) => table.distinguisher(device)?.into(),
            Self::Masked(modt) => modt.clone() as Rc<_>,
        };
        Ok(Subject { name: name.into(), setting: self.setting().clone(), distinguisher, model: None })
    }
}
