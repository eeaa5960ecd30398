//! Keeps what is slow to compute and can always be computed again, in the user's cache folder.

use crate::output::Output;
use crate::terminal::note_field;
use anyhow::Result;
use etcetera::BaseStrategy;
use std::path::PathBuf;

fn folder() -> Result<PathBuf> {
    Ok(etcetera::choose_base_strategy()?.cache_dir().join("ndlab").join("profiles"))
}

pub fn read(name: &str) -> Option<Vec<u8>> {
    std::fs::read(folder().ok()?.join(name)).ok()
}

/// The work goes on without it.
pub fn write(name: &str, bytes: &[u8]) {
    let write = || -> Result<()> {
        std::fs::create_dir_all(folder()?)?;
        Output::new(&folder()?.join(name), true)?.write(bytes)
    };
    if let Err(error) = write() {
        note_field("note", format_args!("nothing is cached: {error:#}"));
    }
}
