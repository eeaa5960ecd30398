//! The open model, and what it makes of pairs.

use super::rivals::Rivals;
use super::{MEMORY, Outcome, report, seconds, with_file};
use crate::protocol::{Card, Measurement, Study};
use engine::device::Device;
use engine::distinguisher::{Rule, Subject, finite};
use engine::evaluation::{Tally, evaluate};
use engine::model::{Address, Listing, MAX_PAIRS, Model, Origin, Packed, Stored};
use engine::pairs::files::{ArrayReader, Labels, Part, Store, TextReader, TextStyle, TextWriter, holds_arrays};
use engine::pairs::{Pairs, Purpose, Setting, SettingRequest, Stream};
use engine::scores::Summary;
use engine::specimen::{Microscope, Specimen};
use gloo_file::Blob;
use gloo_file::futures::{read_as_bytes, read_as_text};
use std::io::{self, BufReader, Cursor, Read};
use std::ops::ControlFlow;
use std::rc::Rc;
use wasm_bindgen::{JsCast, JsValue};

/// A measurement ends after so many pairs, or so many seconds.
const MEASURED_PAIRS: u64 = 1_000_000;
const MEASURED_SECONDS: f64 = 3.0;
/// Of a file of pairs: about four million.
const MAX_FILE_BYTES: u64 = 100_000_000;

pub struct OpenModel {
    pub stored: Stored,
    pub subject: Subject,
    pub microscope: Microscope,
    pub rivals: Rivals,
    device: String,
}

fn blob(attachment: JsValue) -> Blob {
    attachment.unchecked_into::<web_sys::Blob>().into()
}

pub async fn file(attachment: JsValue, address: Option<Address>, packed: Option<Packed>) -> Outcome<Vec<u8>> {
    let file = match packed {
        Some(packed) => packed.unpack()?.to_bytes(),
        None => read_as_bytes(&blob(attachment)).await?,
    };
    address.map_or(Ok(()), |address| address.verify(&file))?;
    Ok(file)
}

/// A compressed array.
fn unpacked(stream: &mut dyn Read) -> io::Result<Box<dyn Store>> {
    let mut bytes = Vec::new();
    if stream.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("unpacked, it is over the page's limit of {MAX_FILE_BYTES} bytes")));
    }
    Ok(Box::new(Cursor::new(bytes)))
}

async fn test(Subject { setting, distinguisher, .. }: &Subject) -> Outcome<Tally> {
    setting.cipher().check_known()?;
    let (stream, start) = (Stream::new(setting, 1, Purpose::Test), seconds());
    let watch = |_: &Tally| {
        if seconds() - start < MEASURED_SECONDS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    Ok(evaluate(&**distinguisher, &stream, MEASURED_PAIRS, watch).await?)
}

pub async fn import(attachment: JsValue, setting: &SettingRequest) -> Outcome {
    let model = Model::import(&read_as_bytes(&blob(attachment)).await?, Setting::new(setting)?)?;
    let test = Some(test(&Subject::network("", model.clone().into(), &Device::cpu())?).await?.into());
    Ok(with_file(&(), &Model { test, ..model }.to_bytes()[..]))
}

impl OpenModel {
    pub fn of_network(name: &str, file: &[u8], device: &Device) -> Outcome<(Self, Card)> {
        let model = Rc::new(Model::from_bytes(file)?);
        Self::new(Stored::Network(model.clone()), Subject::network(name, model, device)?, file, device)
    }

    pub fn of_any(name: &str, file: &[u8], device: &Device) -> Outcome<(Self, Card)> {
        let stored = Stored::from_bytes(file, || MEMORY)?;
        let subject = stored.subject(name, device)?;
        Self::new(stored, subject, file, device)
    }

    fn new(stored: Stored, subject: Subject, file: &[u8], device: &Device) -> Outcome<(Self, Card)> {
        if subject.distinguisher.width() > 1 {
            return Err("this network reads a whole batch at once; use it with `ndlab classify`".into());
        }
        let (origin, original_test) = match &stored {
            Stored::Network(model) => match &model.origin {
                Origin::Rounded { original_test, .. } => (model.origin.to_string(), *original_test),
                origin => (origin.to_string(), None),
            },
            Stored::Approximate(table) => (format!("counted with seed {}", table.design().seed), None),
            Stored::Masked(modt) => (modt.to_string(), None),
        };
        let setting = &subject.setting;
        let card = Card {
            listing: Listing::new(&subject.name, &stored, file),
            origin,
            original_test,
            notation: setting.notation(),
            inputs: setting.inputs().names().map(String::from).collect(),
            has_own_cipher: !setting.cipher().is_built_in(),
            knows_cipher: setting.cipher().check_known().is_ok(),
        };
        let device =
            subject.model.as_ref().map_or(device.clone(), |model| device.fitted(model.network.architecture(), None));
        let (microscope, device) = (Microscope::new(setting)?, device.to_string());
        Ok((Self { stored, subject, microscope, rivals: Rivals::default(), device }, card))
    }

    pub async fn study(&self, specimen: &Specimen) -> Outcome<Study> {
        let (trace, mut rows) = (self.microscope.trace(specimen), specimen.pair.clone());
        if let (Some(trace), Some(key)) = (&trace, &specimen.key) {
            let others = self.microscope.companions(key, trace.is_real, MAX_PAIRS - 1);
            rows.extend((0..others.len).flat_map(|other| others.row(other)));
        }
        let pairs = Pairs::from_rows(&rows, specimen.pair.len());
        let logits = finite(self.subject.distinguisher.logits(&pairs).await?)?;
        let evidence = (1..=logits.len()).map(|count| Rule::Sum.combine(&logits[..count])).collect();
        let inputs = self.subject.setting.inputs().of(&pairs.slice(0..1));
        Ok(Study { logit: logits[0], device: self.device.clone(), inputs, trace, evidence })
    }

    pub async fn measure(&self) -> Outcome<Measurement> {
        let start = seconds();
        let tally = test(&self.subject).await?;
        let pairs_per_second = tally.samples() as f64 / (seconds() - start).max(1e-3);
        Ok(Measurement { result: tally.into(), pairs_per_second, device: self.device.clone() })
    }

    pub async fn score_file(&self, attachment: JsValue) -> Outcome {
        let (file, distinguisher) = (blob(attachment), &*self.subject.distinguisher);
        if file.size() > MAX_FILE_BYTES {
            return Err(format!(
                "it is over the page's limit of {MAX_FILE_BYTES} bytes; `ndlab classify` takes any length"
            )
            .into());
        }
        report("reading", 0, 1);
        let (notation, mut all) = (self.subject.setting.notation(), Part::default());
        let parts: Box<dyn Iterator<Item = _>> = if holds_arrays(&read_as_bytes(&file.slice(0, 8)).await?) {
            let store = Box::new(Cursor::new(read_as_bytes(&file).await?));
            Box::new(ArrayReader::new(store, None, notation, Labels::Read, &unpacked)?)
        } else {
            let text = BufReader::new(Cursor::new(read_as_text(&file).await?));
            Box::new(TextReader::new(text, notation, Labels::Read))
        };
        for part in parts {
            all.append(part?);
        }
        let (pairs, mut logits) = (Pairs::from_rows(&all.rows, 2 * notation.block_words), Vec::new());
        while logits.len() < pairs.len {
            report("scoring", logits.len() as u64, pairs.len as u64);
            let part = logits.len()..pairs.len.min(logits.len() + distinguisher.appetite());
            logits.extend(finite(distinguisher.logits(&pairs.slice(part)).await?)?);
        }
        let writer = TextWriter { notation, style: TextStyle::Csv };
        let csv = [writer.header(true).as_bytes(), &writer.lines(&all.rows, &all.labels, Some(&logits))?].concat();
        Ok(with_file(&Summary::new(&logits, &all.labels, all.notes), &csv[..]))
    }

    pub async fn pack(&self) -> Outcome<(Packed, String)> {
        let model = self
            .subject
            .model
            .as_ref()
            .ok_or("only a network fits in a link; put this model's file on a host, and use `ndlab share --url`")?;
        let packed = Packed::of(model)?;
        let cost = packed.cost(model, &Device::cpu()).await?;
        Ok((packed, cost))
    }
}
