//! The ndlab page and its workers: four wasm programs from one crate.
//!
//! The `page` feature builds the interface, which computes nothing. It asks [`worker`]s by the [`protocol`], each
//! through a [`remote`].

#[cfg(feature = "page")]
pub mod page;
pub mod protocol;
pub mod remote;
pub mod worker;
