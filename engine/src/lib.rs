//! Neural differential cryptanalysis: ciphers, samples, networks, training and evaluation.
//!
//! Data flows one way: [`cipher`] -> [`pairs`] -> [`network`] or [`table`] -> [`training`] and [`evaluation`].
//! The engine touches no file, clock or terminal.

pub mod cipher;
pub mod device;
pub mod distinguisher;
pub mod evaluation;
mod lines;
pub mod model;
pub mod network;
pub mod pairs;
pub mod program;
pub mod table;
pub mod training;
