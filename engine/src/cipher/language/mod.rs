//! The cipher language, which docs/cipher-language.md describes. A round is read once for each value of `i`,
//! so all that depends on the round's number or on a parameter is settled here, and only wires are left.

mod constants;
mod expression;
mod file;
mod input_words;
mod operators;
mod scope;
mod sections;
mod syntax;
#[cfg(test)]
mod tests;
mod vectors;

pub use file::{essence, read};
pub use input_words::{InputList, input_list};
pub use vectors::Vector;

const MAX_ROUNDS: usize = 512;
const MAX_BLOCK_BITS: usize = 512;
const MAX_KEY_BITS: usize = 1024;
/// Of what `||` joins.
const MAX_WIDTH: usize = 2048;
const MAX_INPUT_BITS: usize = 4096;
/// Of brackets and calls together.
const MAX_NESTING: usize = 32;
const MAX_TESTS: usize = 16;
/// Over all rounds: the bytes of statements that are read, and the bits that they move and compute.
const MAX_WORK: usize = 1 << 22;
