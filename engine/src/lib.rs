//! Neural differential cryptanalysis: ciphers, samples, networks, training and evaluation.
//!
//! Data flows one way: [`cipher`] -> [`pairs`] -> [`network`], [`table`] or [`modt`] -> [`training`],
//! [`evaluation`], [`explain`] and [`attack`] -> [`report`]. [`search`] finds input differences.
//! [`screen`] and [`paper`] use them all.
//! The engine touches no file, clock or terminal.

pub mod attack;
pub mod cipher;
pub mod device;
pub mod distinguisher;
pub mod evaluation;
pub mod explain;
pub mod host;
mod linear;
mod lines;
pub mod model;
pub mod modt;
pub mod network;
pub mod pairs;
pub mod paper;
pub mod program;
pub mod report;
pub mod scores;
pub mod screen;
pub mod search;
pub mod specimen;
pub mod sweep;
pub mod table;
pub mod trail;
pub mod training;
pub mod trees;
