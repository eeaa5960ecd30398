//! What each operator does to numbers, which are known as the file is read, and to words.

use super::MAX_WIDTH;
use super::scope::Scope;
use super::syntax::{Parsed, fault};
use crate::cipher::graph::{Node, Wire, Word, ZERO};
use crate::program::Binary;

#[derive(Clone, Debug)]
pub enum Term {
    /// One that was written out must fit the word that it meets. One that was computed wraps.
    Number {
        value: i128,
        wraps: bool,
    },
    Word(Word),
}

impl Term {
    pub fn written(value: i128) -> Self {
        Self::Number { value, wraps: false }
    }

    pub fn computed(value: i128) -> Self {
        Self::Number { value, wraps: true }
    }

    /// None for a number.
    pub fn wires(&self) -> &[Wire] {
        if let Self::Word(word) = self { word } else { &[] }
    }

    pub fn within<'a>(&self, what: &str, [least, most]: [i128; 2], at: &'a str) -> Parsed<'a, i128> {
        match *self {
            Self::Number { value, .. } if (least..=most).contains(&value) => Ok(value),
            Self::Number { value, .. } => fault(at, format!("{what} must be from {least} to {most}, and is {value}")),
            Self::Word(_) => fault(at, format!("{what} is made of numbers, parameters and `i`, and of no word")),
        }
    }

    /// As a word of so many bits.
    pub fn fitted(self, bits: usize, at: &str) -> Parsed<'_, Word> {
        match self {
            Self::Word(word) if word.len() == bits => Ok(word),
            Self::Word(word) => fault(
                at,
                format!(
                    "a word of {bits} bits meets one of {}; take a slice such as x[7..0], or join with ||",
                    word.len()
                ),
            ),
            Self::Number { value, wraps: false } if value.unbounded_shr(bits as u32) > 0 => {
                fault(at, format!("{value:#x} does not fit a {bits}-bit word"))
            }
            Self::Number { value, .. } => {
                Ok((0..bits as u32).rev().map(|bit| (value.unbounded_shr(bit) & 1) as Wire).collect())
            }
        }
    }

    /// The first is highest.
    pub fn joined<'a>(terms: &[Self], at: &'a str) -> Parsed<'a, Word> {
        if terms.iter().any(|term| term.wires().is_empty()) {
            return fault(at, "this needs words; a number has no width");
        }
        if terms.iter().map(|term| term.wires().len()).sum::<usize>() > MAX_WIDTH {
            return fault(at, format!("a word has at most {MAX_WIDTH} bits"));
        }
        Ok(terms.iter().flat_map(Self::wires).copied().collect())
    }
}

impl<'a> Scope<'a, '_> {
    pub fn apply(&mut self, operator: &'a str, left: Term, right: Term) -> Parsed<'a, Term> {
        let bits = left.wires().len().max(right.wires().len());
        self.constants.spend(bits, operator)?;
        let binary = match (operator, &left, &right) {
            ("||", ..) => return Term::joined(&[left, right], operator).map(Term::Word),
            ("@", ..) => return self.field_product(operator, left, right).map(Term::Word),
            (_, &Term::Number { value: left, .. }, &Term::Number { value: right, .. }) => {
                let value = arithmetic(operator, left, right, self.constants.bits as u32);
                let undefined = || fault(operator, format!("{left} {operator} {right} is undefined or too large"));
                return value.map_or_else(undefined, |value| Ok(Term::computed(value)));
            }
            ("<<<" | ">>>" | "<<" | ">>", ..) => return moved(operator, left.wires(), &right).map(Term::Word),
            ("^", ..) => Binary::Xor,
            ("&", ..) => Binary::And,
            ("|", ..) => Binary::Or,
            ("+", ..) => Binary::Add,
            ("-", ..) => Binary::Subtract,
            ("*", ..) => Binary::Multiply,
            _ => return fault(operator, "only numbers are divided, and not words"),
        };
        let bits = if left.wires().is_empty() { bits } else { left.wires().len() };
        let (left, right) = (left.fitted(bits, operator)?, right.fitted(bits, operator)?);
        if binary == Binary::Multiply && bits > 32 {
            return self.wide_product(operator, &left, &right).map(Term::Word);
        }
        self.push(Node::Binary(binary, left, right), operator).map(Term::Word)
    }

    /// From the products of 16 bits by 16.
    fn wide_product(&mut self, at: &'a str, left: &[Wire], right: &[Wire]) -> Parsed<'a, Word> {
        let (bits, widened) = (left.len(), |piece: &[Wire]| [&vec![ZERO; 32 - piece.len()], piece].concat());
        let mut sum = vec![ZERO; bits];
        for (first, left) in left.rchunks(16).enumerate() {
            for (by, right) in (16 * first..bits).step_by(16).zip(right.rchunks(16)) {
                let product = self.push(Node::Binary(Binary::Multiply, widened(left), widened(right)), at)?;
                let term = [vec![ZERO; bits], product, vec![ZERO; by]].concat();
                sum = self.push(Node::Binary(Binary::Add, sum, term[term.len() - bits..].into()), at)?;
            }
        }
        Ok(sum)
    }

    /// Of each element in a word. It is XORs alone, so every analysis sees that it is linear.
    fn field_product(&mut self, at: &'a str, word: Term, factor: Term) -> Parsed<'a, Word> {
        let Some(polynomial) = self.constants.field else {
            return fault(at, "`@` multiplies in the field that a `field:` heading gives");
        };
        let (degree, mut power) = (polynomial.ilog2() as usize, Term::joined(&[word], at)?);
        if !power.len().is_multiple_of(degree) {
            return fault(at, format!("the field's elements have {degree} bits, and this word has {}", power.len()));
        }
        let (factor, mut product) = (factor.within("the factor", [0, (1 << degree) - 1], at)?, vec![ZERO; power.len()]);
        for bit in 0..i128::BITS - factor.leading_zeros() {
            if bit > 0 {
                let (mut shifted, mut overflow) = (Word::new(), Word::new());
                for element in power.chunks(degree) {
                    shifted.extend(element[1..].iter().chain(&[ZERO]));
                    overflow.extend((0..degree).rev().map(|term| element[0] * (polynomial >> term & 1) as Wire));
                }
                power = self.push(Node::Binary(Binary::Xor, shifted, overflow), at)?;
            }
            if factor >> bit & 1 == 1 {
                product = self.push(Node::Binary(Binary::Xor, product, power.clone()), at)?;
            }
        }
        Ok(product)
    }
}

/// A number rotates as a word of `bits` bits.
fn arithmetic(operator: &str, left: i128, right: i128, bits: u32) -> Option<i128> {
    let shift = || u32::try_from(right).ok().filter(|&by| by < i128::BITS - 1);
    match operator {
        "^" => Some(left ^ right),
        "&" => Some(left & right),
        "|" => Some(left | right),
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div_euclid(right),
        "%" => left.checked_rem_euclid(right),
        "<<" => left.checked_mul(1 << shift()?),
        ">>" => Some(left >> shift()?),
        _ => {
            let (mask, by) = ((1 << bits) - 1, right.checked_rem_euclid(bits.into())? as u32);
            let (word, by) = (left & mask, if operator == "<<<" { by } else { bits - by });
            Some((word << by | word >> (bits - by)) & mask)
        }
    }
}

/// A rotation by a computed number goes round as often as that says.
fn moved<'a>(operator: &'a str, word: &[Wire], by: &Term) -> Parsed<'a, Word> {
    let (bits, rotates) = (word.len(), operator.len() == 3);
    let by = match *by {
        Term::Number { value, wraps: true } if rotates => value.rem_euclid(bits as i128),
        _ => by.within("a shift or rotation", [0, bits as i128 - 1], operator)?,
    } as usize;
    let fill = if rotates { word } else { &vec![ZERO; bits] };
    let parts =
        if operator.starts_with('<') { [&word[by..], &fill[..by]] } else { [&fill[bits - by..], &word[..bits - by]] };
    Ok(parts.concat())
}
