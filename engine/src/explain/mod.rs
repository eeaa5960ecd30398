//! What a network has learnt: its first layer as formulas, the bits that decide its verdicts, and masks made of those.

mod attribution;
mod cover;
mod formulas;
mod masks;
mod parts;
#[cfg(test)]
mod tests;

pub use attribution::{Method, bits_of};
pub use formulas::{Filter, FirstLayer};
pub use masks::{Attributions, BANDS};
pub use parts::{deciding_bits, shares_of_bits};
