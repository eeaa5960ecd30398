//! What the page and a worker say to each other. A worker speaks first, and then answers each request once.
//! A message is JSON, and may have a file or an array attached.

use engine::cipher::Notation;
use engine::evaluation::Evaluation;
use engine::model::{Address, Exercise, Listing, Packed};
use engine::modt::Contribution;
use engine::pairs::SettingRequest;
use engine::specimen::{Specimen, Trace};
use js_sys::Array;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasm_bindgen::{JsCast, JsValue};

/// Each takes all that the one before it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// Networks on the CPU, and nothing more, so that the first verdict comes soon.
    Cpu,
    /// Also [`Request::Train`], [`Request::Measure`] and [`Request::ScoreFile`], all on WebGPU.
    WebGpu,
    /// Also [`Request::Lab`] and every kind of model, on the CPU.
    Lab,
}

impl Program {
    /// Of its binary.
    pub fn name(self) -> &'static str {
        ["cpu-worker", "webgpu-worker", "lab-worker"][self as usize]
    }
}

/// Each says what it gives. All but the first work on the model that is open.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The attached file, or the packed model. A [`Card`], with the file attached.
    Open {
        name: String,
        address: Option<Address>,
        packed: Option<Packed>,
    },
    /// A [`Specimen`].
    Draw {
        number: u64,
        is_real: bool,
    },
    /// A [`Specimen`].
    Make {
        key: Vec<u32>,
        plaintext: Vec<u32>,
        is_real: bool,
    },
    /// A [`Specimen`] in which this bit of an input word is the other way, if one is found.
    Toggle {
        specimen: Specimen,
        word: usize,
        bit: usize,
    },
    /// A [`Study`].
    Study(Specimen),
    /// A [`Measurement`].
    Measure,
    /// The attached one. An [`engine::scores::Summary`], with the scores attached as a CSV file.
    ScoreFile,
    Train(Training),
    Lab(Job),
}

/// These need no open model.
#[derive(Serialize, Deserialize)]
pub enum Training {
    /// A [`Preview`].
    Preview(Exercise),
    /// On so many workers. The device's name.
    Start(Exercise, usize),
    /// For a moment. A [`Spell`].
    Advance,
    /// Tests the model. Its file's name, with the file attached.
    Finish,
    /// Makes this worker a helper in a team of so many.
    Join(Exercise, usize),
    /// At the attached weights, from this sample on. A tally, with the gradients attached.
    Gradients(u64),
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// For this pair, each input bit's share of the logit. None but for a network.
    Attribute(Vec<u32>),
    /// This pair's logit by average key rank. The first call counts the table.
    KeyRank(Vec<u32>),
    /// This pair's [`Masks`], if there is an M-ODT model for the setting.
    Masks(Vec<u32>),
    /// Builds such a model.
    SearchMasks,
    /// The network for a link, and what rounding it cost.
    Pack,
    /// A [`Catalogue`]. This and those below need no open model.
    Catalogue,
    /// The attached file of Keras or PyTorch, with a cipher's name or text. A tested model's file, attached.
    Import(SettingRequest),
    /// An HTML document.
    Reproduce { id: String, is_full_size: bool },
    /// No report, and a built-in cipher's file.
    Source(String),
    /// An HTML report on a cipher's file, and that file with any vector that was pinned.
    Check { source: String, pins: bool },
    /// An HTML report, and the name of the attached model if there is one. With no difference it searches.
    Screen { source: String, difference: String, seconds: u32 },
    /// An HTML report, and whether it is the last. A seed starts a ranking, and none takes it further.
    Rank(Option<u32>),
    /// The same, and always the last.
    Attack { rounds: usize, seed: u32 },
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Ready,
    /// Any number of these may come before an answer.
    Progress(Progress),
    /// As JSON.
    Answer(String),
    /// The worker is as it was.
    Refused(String),
    /// A worker's last words, which may come at any time.
    Failed(String),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub activity: String,
    /// From 0 to 1.
    pub share: f64,
}

/// What the page knows of a model.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub listing: Listing,
    pub origin: String,
    /// Of the model that this one is the rounded copy of.
    pub original_test: Option<Evaluation>,
    pub notation: Notation,
    pub inputs: Vec<String>,
    pub has_own_cipher: bool,
    /// Not so where its pairs came from files.
    pub knows_cipher: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Study {
    pub logit: f32,
    pub device: String,
    pub inputs: Vec<u32>,
    pub trace: Option<Trace>,
    /// Where it is traced: the summed logit of this pair, and of one, two and more others of its class and key.
    pub evidence: Vec<f32>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub result: Evaluation,
    pub pairs_per_second: f64,
    pub device: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Masks {
    pub logit: f32,
    pub model: String,
    /// That its masks lie over, with the pair's values.
    pub words: Vec<(String, u32)>,
    /// The largest first.
    pub contributions: Vec<Contribution>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    /// With every default filled in.
    pub exercise: Exercise,
    pub presets: Vec<String>,
    pub command: String,
    pub published: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Spell {
    pub samples: u64,
    pub total: u64,
    /// Of its own batches.
    pub loss: f64,
    pub accuracy: f64,
    pub samples_per_second: f64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Catalogue {
    pub ciphers: Vec<String>,
    pub results: Vec<PaperResult>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PaperResult {
    pub id: String,
    pub section: String,
    pub title: String,
    /// Whether a browser can run it at the paper's size, and not only at a small one.
    pub fits_in_full: bool,
}

pub fn encode(message: &impl Serialize, attachment: &JsValue) -> JsValue {
    Array::of2(&serde_json::to_string(message).expect("messages are plain data").into(), attachment).into()
}

pub fn decode<Message: DeserializeOwned>(data: &JsValue) -> Result<(Message, JsValue), String> {
    let parts = Array::from(data);
    Ok((parse(&parts.get(0).as_string().unwrap_or_default())?, parts.get(1)))
}

pub fn parse<Message: DeserializeOwned>(json: &str) -> Result<Message, String> {
    let mismatch = |error| format!("the page and its worker are of different releases ({error}); reload the page");
    serde_json::from_str(json).map_err(mismatch)
}

/// The message of something that the browser threw.
pub fn describe(thrown: JsValue) -> String {
    thrown.dyn_ref::<js_sys::Error>().map_or_else(|| format!("{thrown:?}"), |error| error.message().into())
}
