//! Neural differential cryptanalysis: tell a reduced-round cipher's output pairs from random ones.
//!
//! ```
//! use ndlab_engine::Classifier;
//!
//! let model = Classifier::built_in("speck32-5r")?;
//! let task = model.task();
//! assert!(model.logits(&task.read_pair("1234/5678 921e/82d0")?)?[0] > 0.0);
//!
//! let result = model.evaluate(&task, 20_000, 1)?;
//! assert!(result.accuracy > 0.92 && result.significant);
//! # Ok::<(), ndlab_engine::Error>(())
//! ```
//!
//! The crate touches no file, clock or terminal, and builds for wasm32. What is documented here is its interface.
//! The modules that are hidden serve the `ndlab` binary and its page, and change with them.

#[doc(hidden)]
pub mod attack;
#[doc(hidden)]
pub mod cipher;
#[doc(hidden)]
pub mod count;
#[doc(hidden)]
pub mod device;
#[doc(hidden)]
pub mod distinguisher;
#[doc(hidden)]
pub mod evaluation;
#[doc(hidden)]
pub mod explain;
#[doc(hidden)]
pub mod host;
mod lanes;
mod library;
mod linear;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod modt;
#[doc(hidden)]
pub mod network;
#[doc(hidden)]
pub mod pairs;
#[doc(hidden)]
pub mod paper;
#[doc(hidden)]
pub mod program;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod scores;
#[doc(hidden)]
pub mod screen;
#[doc(hidden)]
pub mod search;
#[doc(hidden)]
pub mod specimen;
#[doc(hidden)]
pub mod sweep;
#[doc(hidden)]
pub mod table;
#[doc(hidden)]
pub mod trail;
#[doc(hidden)]
pub mod training;
#[doc(hidden)]
pub mod trees;

pub use evaluation::Evaluation;
pub use library::{Classifier, Error, Task};
