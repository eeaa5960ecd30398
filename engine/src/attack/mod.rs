//! Key recovery with distinguishers, after Gohr (CRYPTO 2019).
//!
//! A [`Challenge`] holds a secret key and encrypts chosen plaintexts. The code that searches is given those and their
//! ciphertexts, and never the challenge.

mod challenge;
mod guide;
mod neutral;
mod peeler;
mod profile;
mod rank;
mod recovery;
#[cfg(test)]
mod tests;
mod trials;
mod walsh;
mod whole_key;

pub use challenge::Challenge;
pub use neutral::{Differential, NeutralSet, Neutrality};
pub use peeler::Cost;
pub use profile::Profile;
pub use rank::{LastKey, Ranking, Rankings};
pub use recovery::{Attack, Guess, Plan};
pub use trials::{Trial, Trials};

use crate::cipher::{CipherError, NotationError};
use crate::device::{Device, DeviceError};
use crate::distinguisher::{LastRound, Subject};
use crate::host::Host;
use crate::model::BuiltIn;
use crate::pairs::SettingError;
use std::ops::RangeInclusive;

/// Under one key.
pub const MAX_PLAINTEXTS: u64 = 1 << 25;
const MAX_TRIALS: u64 = 1_000_000;

#[derive(Debug, thiserror::Error)]
pub enum AttackError {
    #[error(transparent)]
    Cipher(#[from] CipherError),
    #[error(transparent)]
    Notation(#[from] NotationError),
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error("the last round's key has {0} bits, and only one of 1 to {most} can be enumerated", most = LastRound::MAX_BITS)]
    KeyBits(usize),
    #[error("key recovery needs a distinguisher that reads one pair at a time, and this reads {0}")]
    Width(usize),
    #[error("there are attacks on 9 to 12 rounds of speck32/64, and not on {0}")]
    Rounds(usize),
    #[error("{what} is {value}, but must be from {} to {}", range.start(), range.end())]
    Size { what: &'static str, value: u64, range: RangeInclusive<u64> },
    #[error("only {found} of {tried} pairs follow the differential, which is too few to measure; take a likelier one")]
    Unlikely { found: usize, tried: usize },
    #[error("stopped before the first key had ended")]
    Stopped,
    #[error("the model {0} is missing")]
    Model(&'static str),
}

/// Of a built-in network that the host has.
pub fn subject(host: &dyn Host, model: BuiltIn, device: &Device) -> Result<Subject, AttackError> {
    let found = host.built_in(model).ok_or(AttackError::Model(model.name()))?;
    Ok(Subject::network(model.name(), found.into(), device)?)
}

fn check_size(what: &'static str, value: u64, range: RangeInclusive<u64>) -> Result<usize, AttackError> {
    if range.contains(&value) { Ok(value as usize) } else { Err(AttackError::Size { what, value, range }) }
}

fn go_on(host: &dyn Host) -> Result<(), AttackError> {
    if host.is_stopped() { Err(AttackError::Stopped) } else { Ok(()) }
}

/// The results of so many trials, or of those that had ended when the host stopped them.
async fn until_stopped<T>(
    count: u64,
    mut trial: impl AsyncFnMut(u64) -> Result<T, AttackError>,
) -> Result<Vec<T>, AttackError> {
    let mut ended = Vec::new();
    for number in 0..check_size("the number of trials", count, 1..=MAX_TRIALS)? {
        match trial(number as u64).await {
            Err(AttackError::Stopped) if number > 0 => break,
            result => ended.push(result?),
        }
    }
    Ok(ended)
}
