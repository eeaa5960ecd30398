//! A distinguisher with what reports need to know of it.

use super::Distinguisher;
use crate::device::{Device, DeviceError};
use crate::model::Model;
use crate::pairs::Setting;
use std::rc::Rc;

#[derive(Clone)]
pub struct Subject {
    pub name: String,
    /// Of the pairs that it is tried on.
    pub setting: Setting,
    pub distinguisher: Rc<dyn Distinguisher>,
    /// Where it is a network, and nothing more.
    pub model: Option<Rc<Model>>,
}

impl Subject {
    pub fn network(name: &str, model: Rc<Model>, device: &Device) -> Result<Self, DeviceError> {
        let distinguisher = device.distinguisher(&model.network, model.setting.inputs())?.into();
        Ok(Self { name: name.into(), setting: model.setting.clone(), distinguisher, model: Some(model) })
    }
}
