//! What each gate allows, and what that weighs. A weight's bits may be true without need, but never false where
//! they are needed, so they are exact in a lightest trail.

use super::formula::{Formula, differs};
use super::{Kind, TrailError};
use crate::cipher::Gate;
use crate::program::Binary;
use batsat::Lit;

/// Of a gate whose right operand is its left one with the bits in another order.
pub struct Shared {
    /// For each bit of the right operand, the bit of the left one that it is.
    pub next: Vec<usize>,
    pub inverted: Vec<bool>,
}

/// For the differences or masks of the operands and the result. Gives the bits of the weight.
pub fn weigh(
    formula: &mut Formula,
    kind: Kind,
    gate: &Gate,
    words: [&[Lit]; 3],
    shared: Option<Shared>,
) -> Result<Vec<Lit>, TrailError> {
    let [left, right, result] = words;
    Ok(match (gate, kind) {
        (Gate::Binary(Binary::Add | Binary::Subtract), Kind::Differential) => differences_of_sum(formula, words),
        (Gate::Binary(Binary::Add), Kind::Linear) => masks_of_sum(formula, words),
        (Gate::Binary(Binary::Subtract), Kind::Linear) => masks_of_sum(formula, [result, right, left]),
        (Gate::Binary(Binary::And | Binary::Or), Kind::Differential) => differences_of_and(formula, words, shared),
        (Gate::Binary(Binary::And | Binary::Or), Kind::Linear) => {
            for ((&left, &right), &result) in left.iter().zip(right).zip(result) {
                [left, right].into_iter().for_each(|operand| formula.require([!operand, result]));
            }
            result.into()
        }
        (Gate::SBox(entries), _) => {
            if kind == Kind::Linear {
                right.iter().for_each(|&bit| formula.require([!bit]));
            }
            s_box(formula, kind, entries, left, result)?
        }
        (Gate::Binary(_), _) => return Err(TrailError::Gate("a multiplication")),
    })
}

/// Lipmaa and Moriai, FSE 2001.
fn differences_of_sum(formula: &mut Formula, [a, b, g]: [&[Lit]; 3]) -> Vec<Lit> {
    formula.require_parity(&[a[0], b[0], g[0]], false, &[]);
    let weigh = |bit: usize| {
        let (below, here, weight) =
            ([a[bit - 1], b[bit - 1], g[bit - 1]], [a[bit], b[bit], g[bit]], formula.variable());
        formula.require_parity(&here, false, &below);
        formula.require_parity(&here, true, &below.map(|bit| !bit));
        (0..3).for_each(|word| formula.require([!below[word], below[(word + 1) % 3], weight]));
        weight
    };
    (1..a.len()).map(weigh).collect()
}

/// Wallén, FSE 2003: from the top down, a carry's mask is the XOR of all masks above it.
fn masks_of_sum(formula: &mut Formula, [u, v, w]: [&[Lit]; 3]) -> Vec<Lit> {
    let (mut carry, mut weights) = (formula.zero, Vec::new());
    for bit in (0..w.len()).rev() {
        [u[bit], v[bit]].into_iter().for_each(|operand| formula.require_parity(&[operand, w[bit]], false, &[carry]));
        if bit > 0 {
            carry = formula.xor([carry, u[bit], v[bit], w[bit]]);
            weights.push(carry);
        }
    }
    weights
}

/// With shared bits it is the rule of Kölbl, Leander and Tiessen, CRYPTO 2015.
fn differences_of_and(formula: &mut Formula, [a, b, g]: [&[Lit]; 3], shared: Option<Shared>) -> Vec<Lit> {
    // For each bit, what makes it follow from others, so that it weighs nothing.
    let mut follows = vec![Vec::new(); g.len()];
    if let Some(Shared { next, inverted }) = shared {
        for (bit, &next) in next.iter().enumerate() {
            // Where only the outer operands differ, both results' differences are the shared bit's value.
            let doubled = formula.variable();
            let conditions = [a[bit], !b[bit], b[next]];
            conditions.into_iter().for_each(|condition| formula.require([!doubled, condition]));
            formula.require_parity(&[g[bit], g[next]], inverted[bit], &conditions.map(|condition| !condition));
            follows[next].push(doubled);
        }
        // Where every bit of a cycle differs, the XOR of its results is fixed.
        for (first, follows) in follows.iter_mut().enumerate() {
            let cycle: Vec<usize> =
                std::iter::successors(Some(first), |&bit| Some(next[bit]).filter(|&bit| bit != first)).collect();
            if cycle.iter().all(|&bit| bit >= first) {
                let (all, sum) = (formula.variable(), formula.xor(cycle.iter().map(|&bit| g[bit])));
                cycle.iter().for_each(|&bit| formula.require([!all, a[bit]]));
                let odd = cycle.iter().filter(|&&bit| !inverted[bit]).count() % 2 == 1;
                formula.require_parity(&[sum], odd, &cycle.iter().map(|&bit| !a[bit]).collect::<Vec<_>>());
                follows.push(all);
            }
        }
    }
    let weigh = |(bit, follows): (usize, Vec<Lit>)| {
        let weight = formula.variable();
        formula.require([!g[bit], a[bit], b[bit]]);
        [a[bit], b[bit]]
            .into_iter()
            .for_each(|operand| formula.require([!operand, weight].into_iter().chain(follows.clone())));
        weight
    };
    follows.into_iter().enumerate().map(weigh).collect()
}

/// From its table of differences or of correlations.
fn s_box(
    formula: &mut Formula,
    kind: Kind,
    entries: &[u32],
    input: &[Lit],
    output: &[Lit],
) -> Result<Vec<Lit>, TrailError> {
    let (size, weights) = (entries.len() as u32, formula.variables(input.len()));
    weights.windows(2).for_each(|two| formula.require([two[0], !two[1]]));
    for (a, b) in (0..size).flat_map(|a| (0..size).map(move |b| (a, b))) {
        let term = |x: u32| match kind {
            Kind::Differential => i32::from(entries[x as usize] ^ entries[(x ^ a) as usize] == b),
            Kind::Linear => 1 - 2 * ((x & a ^ entries[x as usize] & b).count_ones() % 2) as i32,
        };
        let other = differs(input, a).chain(differs(output, b));
        match (0..size).map(term).sum::<i32>().unsigned_abs() {
            0 => formula.require(other),
            count if count == size => {}
            count if count.is_power_of_two() => {
                formula.require(other.chain([weights[(size / count).ilog2() as usize - 1]]))
            }
            _ => return Err(TrailError::Gate("an S-box whose probabilities or correlations are not powers of two")),
        }
    }
    Ok(weights)
}
