//! Undoing a linear layer that is not written in steps, such as a matrix, by elimination over GF(2).

use super::{Node, Wire, Word};
use crate::program::Binary;

/// Beyond these, the file has to give its inverse.
const MAX_WIRES: usize = 1 << 14;
const MAX_EQUATIONS: usize = 512;

/// Some wires, as bits, whose XOR is meant.
type Sum = Vec<u64>;

fn add(sum: &mut Sum, other: &Sum) {
    sum.iter_mut().zip(other).for_each(|(own, other)| *own ^= other);
}

fn has(sum: &Sum, wire: usize) -> bool {
    sum[wire / 64] >> (wire % 64) & 1 == 1
}

/// The unknown wires that the XORs among these nodes decide, each with the known wires whose XOR it is.
pub fn decided(nodes: &[(&Node, Word)], known: &[Option<Wire>]) -> Vec<(Wire, Word)> {
    if known.len() > MAX_WIRES {
        return Vec::new();
    }
    let single = |wire: usize| {
        Vec::from_iter((0..known.len().div_ceil(64)).map(|word| u64::from(word == wire / 64) << (wire % 64)))
    };
    let unknown = |sum: &Sum, wire: &usize| has(sum, *wire) && known[*wire].is_none();
    // Each equation is a sum that is zero, with an unknown wire that no other has.
    let (mut sums, mut equations) = (Vec::from_iter((0..known.len()).map(single)), Vec::<(usize, Sum)>::new());
    for (node, result) in nodes {
        let Node::Binary(Binary::Xor, left, right) = node else { continue };
        for ((&wire, &left), &right) in result.iter().zip(left).zip(right) {
            let mut sum = sums[left as usize].clone();
            add(&mut sum, &sums[right as usize]);
            if known[wire as usize].is_none() {
                sums[wire as usize] = sum;
                continue;
            }
            add(&mut sum, &sums[wire as usize]);
            for (pivot, other) in &equations {
                if has(&sum, *pivot) {
                    add(&mut sum, other);
                }
            }
            if let Some(pivot) =
                (0..wire as usize).find(|wire| unknown(&sum, wire)).filter(|_| equations.len() < MAX_EQUATIONS)
            {
                equations.iter_mut().filter(|(_, other)| has(other, pivot)).for_each(|(_, other)| add(other, &sum));
                equations.push((pivot, sum));
            }
        }
    }
    let solved = equations.into_iter().filter_map(|(pivot, sum)| {
        let others = (0..known.len()).filter(|&wire| wire != pivot && has(&sum, wire));
        Some((pivot as Wire, others.map(|wire| known[wire]).collect::<Option<_>>()?))
    });
    solved.collect()
}
