//! Truncated differences: some bits are given, and the others may be anything.

use super::{Notation, NotationError, Problem, described};
use crate::program::word_mask;

/// The blocks whose bits under `mask` are those of `value`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Truncated {
    pub mask: Vec<u32>,
    pub value: Vec<u32>,
}

impl Truncated {
    pub fn fits(&self, block: &[u32]) -> bool {
        block.iter().zip(&self.mask).zip(&self.value).all(|((word, mask), value)| word & mask == *value)
    }
}

/// A star that is pasted from a PDF is often U+2217.
fn is_open(symbol: char) -> bool {
    matches!(symbol, '*' | '\u{2217}' | '?')
}

impl Notation {
    /// Three in eight of a block's bits, as the 12 of 32 in the paper: those that are most biased in `early`, each with
    /// the value that it mostly has in `late`. Both count the ones of each bit, highest first, in `total` blocks.
    pub fn most_biased(&self, early: &[u64], late: &[u64], total: u64) -> Truncated {
        let mut places: Vec<usize> = (0..early.len()).collect();
        places.sort_by_key(|&place| std::cmp::Reverse(early[place].abs_diff(total / 2)));
        let [mut mask, mut value] = [(); 2].map(|()| vec![0; self.block_words]);
        for &place in &places[..(3 * early.len()).div_ceil(8)] {
            self.set_bit(&mut mask, early.len() - 1 - place);
            if late[place] > total / 2 {
                self.set_bit(&mut value, early.len() - 1 - place);
            }
        }
        Truncated { mask, value }
    }

    /// With every bit given.
    pub fn whole(&self, value: Vec<u32>) -> Truncated {
        Truncated { mask: vec![word_mask(self.bits); value.len()], value }
    }

    pub fn is_whole(&self, truncated: &Truncated) -> bool {
        truncated.mask.iter().all(|&word| word == word_mask(self.bits))
    }

    /// For plaintexts: truncated, or whole and not zero.
    pub fn read_input(&self, text: &str) -> Result<Truncated, NotationError> {
        if text.contains(is_open) {
            self.read_truncated(text)
        } else {
            self.read_difference(text).map(|value| self.whole(value))
        }
    }

    /// A whole difference, or a `0`, `1` or `*` for each bit, highest first, spaced in any way.
    pub fn read_truncated(&self, text: &str) -> Result<Truncated, NotationError> {
        if !text.contains(is_open) {
            return Ok(self.whole(described("difference", text, self.difference(text))?));
        }
        let (mut mask, block_bits) = (vec![0; self.block_words], self.block_bits());
        let refuse = |problem| described("truncated difference", text, Err(problem));
        let is_spacing = |symbol: char| symbol.is_whitespace() || "/|,;_()[]".contains(symbol);
        let symbols: Vec<char> = text.chars().filter(|&symbol| !is_spacing(symbol)).collect();
        if let Some(&stray) = symbols.iter().find(|&&symbol| !is_open(symbol) && !matches!(symbol, '0' | '1')) {
            return refuse(Problem::Stray(stray));
        }
        if symbols.len() != block_bits {
            return refuse(Problem::Symbols { found: symbols.len(), bits: block_bits });
        }
        let mut value = mask.clone();
        for (bit, &symbol) in symbols.iter().rev().enumerate().filter(|(_, symbol)| !is_open(**symbol)) {
            self.set_bit(&mut mask, bit);
            if symbol == '1' {
                self.set_bit(&mut value, bit);
            }
        }
        Ok(Truncated { mask, value })
    }

    /// `10*****00*****00/10*****00*****10`, or as a difference where every bit is given.
    pub fn show_truncated(&self, truncated @ Truncated { mask, value }: &Truncated) -> String {
        if self.is_whole(truncated) {
            return self.show_difference(value);
        }
        let word = |(mask, value): (&u32, &u32)| -> String {
            let symbol = |bit| if mask >> bit & 1 == 0 { '*' } else { char::from(b'0' + (value >> bit & 1) as u8) };
            (0..self.bits).rev().map(symbol).collect()
        };
        let limbs: Vec<String> = mask.iter().zip(value).map(word).collect();
        limbs.chunks(self.limbs).map(<[String]>::concat).collect::<Vec<_>>().join("/")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPECK: Notation = Notation { bits: 16, block_words: 2, key_words: 4, limbs: 1 };

    #[test]
    fn spacing_and_the_kind_of_star_do_not_matter() {
        let plain = "10*****00*****00/10*****00*****10";
        let expected = Truncated { mask: vec![0xc183, 0xc183], value: vec![0x8000, 0x8002] };
        for text in
            [plain, "10 ∗ ∗ ∗ ∗ ∗00 ∗ ∗ ∗ ∗ ∗ 00 10 ∗ ∗ ∗ ∗ ∗00 ∗ ∗ ∗ ∗ ∗ 10", "(10?????00?????00, 10?????00?????10)"]
        {
            assert_eq!(SPECK.read_truncated(text).unwrap(), expected, "{text}");
        }
        assert_eq!(SPECK.show_truncated(&expected), plain);
        assert_eq!(SPECK.show_truncated(&SPECK.read_truncated("802A D4A8").unwrap()), "0x802a/d4a8");
    }

    #[test]
    fn mistakes_are_named() {
        for (text, named) in [("10**", "4 symbols"), ("8*2a/d4a8", "'8' is out of place")] {
            let message = SPECK.read_truncated(text).unwrap_err().to_string();
            assert!(message.contains(named), "{message}");
        }
    }
}
