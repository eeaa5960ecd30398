//! The generator: Threefry-4x32-20 (Salmon, Moraes, Dror and Shaw, SC 2011), as part of a program.

use crate::program::{Binary, Builder, Runner, Value};

const ROTATIONS: [[u32; 2]; 8] = [[10, 26], [11, 21], [13, 27], [23, 5], [6, 20], [17, 11], [25, 10], [18, 20]];
const KEY_PARITY: u32 = 0x1bd1_1bda;
const ROUNDS: usize = 20;

/// The last word of the counter: what the numbers are for.
#[derive(Clone, Copy)]
pub enum Use {
    KeyAndLabel = 0,
    Plaintexts = 1,
    Order = 2,
    Weights = 3,
}

/// The generator under the key (low half of the seed, high half, purpose, 0).
pub struct Generator {
    key: [Value; 4],
}

impl Generator {
    /// Adds three inputs to the program, for [`Self::arguments`].
    pub fn new(builder: &mut Builder) -> Self {
        Self { key: [builder.input(), builder.input(), builder.input(), builder.constant(0)] }
    }

    pub fn arguments(seed: u64, purpose: u32) -> [u32; 3] {
        [seed as u32, (seed >> 32) as u32, purpose]
    }

    /// Random words of `bits` bits for one `index`, from the counters (index, index, 0, use), (index, index, 1, use)
    /// and so on. Each 32-bit output gives as many whole words as fit, lowest first.
    pub fn words(&self, builder: &mut Builder, index: [Value; 2], role: Use, count: usize, bits: usize) -> Vec<Value> {
        let mut words = Vec::new();
        for call in 0..count.div_ceil(4 * (32 / bits)) {
            let counter = [index[0], index[1], builder.constant(call as u32), builder.constant(role as u32)];
            for output in threefry(builder, counter, self.key) {
                for place in 0..32 / bits {
                    let shifted = builder.shift_right(output, (place * bits) as u32);
                    words.push(builder.mask(shifted, bits));
                }
            }
        }
        words.truncate(count);
        words
    }
}

fn threefry(builder: &mut Builder, mut x: [Value; 4], key: [Value; 4]) -> [Value; 4] {
    let parity =
        key.iter().fold(builder.constant(KEY_PARITY), |parity, &word| builder.binary(Binary::Xor, parity, word));
    let key = [key[0], key[1], key[2], key[3], parity];
    let inject = |builder: &mut Builder, x: &mut [Value; 4], number: usize| {
        for (place, word) in x.iter_mut().enumerate() {
            let tweak = if place == 3 { number as u32 } else { 0 };
            let subkey = builder.with_constant(Binary::Add, key[(number + place) % 5], tweak);
            *word = builder.binary(Binary::Add, *word, subkey);
        }
    };
    inject(builder, &mut x, 0);
    for round in 0..ROUNDS {
        let mixes = if round % 2 == 0 { [(0, 1), (2, 3)] } else { [(0, 3), (2, 1)] };
        for ((a, b), by) in mixes.into_iter().zip(ROTATIONS[round % 8]) {
            x[a] = builder.binary(Binary::Add, x[a], x[b]);
            let rotated = builder.rotate_left(x[b], by, 32);
            x[b] = builder.binary(Binary::Xor, rotated, x[a]);
        }
        if round % 4 == 3 {
            inject(builder, &mut x, round / 4 + 1);
        }
    }
    x
}

/// Words of `bits` bits, from a part of the generator that no stream uses.
pub fn random_words(seed: u64, count: usize, bits: usize) -> Vec<u32> {
    let mut builder = Builder::default();
    let index = [builder.input(), builder.constant(0)];
    let words = Generator::new(&mut builder).words(&mut builder, index, Use::Weights, 1, bits);
    let indices: Vec<u32> = (0..count as u32).collect();
    Runner::new(&builder.finish(&words), 1).run(count, &indices, &Generator::arguments(seed, 0))
}

/// Numbers from 0 up to 1, for first weights.
pub fn uniform(seed: u64, count: usize) -> Vec<f32> {
    random_words(seed, count, 24).into_iter().map(|word| word as f32 / (1 << 24) as f32).collect()
}

/// SplitMix64's output `index`, for coin flips and for further seeds. No key or plaintext is one of these.
#[inline(always)]
pub fn scramble(seed: u64, index: u64) -> u64 {
    let z = seed.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// From 0 to under 1, by the highest 24 of these bits.
#[inline(always)]
pub fn fraction(random: u64) -> f32 {
    (random >> 40) as f32 / (1 << 24) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_known_answers_of_random123_come_out() {
        let mut builder = Builder::default();
        let [counter, key] = [(); 2].map(|()| std::array::from_fn(|_| builder.input()));
        let outputs = threefry(&mut builder, counter, key);
        let program = builder.finish(&outputs);
        let pi = [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89];
        assert_eq!(program.evaluate(&[0; 8]), [0x9c6ca96a, 0xe17eae66, 0xfc10ecd4, 0x5256a7d8]);
        assert_eq!(program.evaluate(&[u32::MAX; 8]), [0x2a881696, 0x57012287, 0xf6c7446e, 0xa16a6732]);
        assert_eq!(program.evaluate(&pi), [0x59cd1dbb, 0xb8879579, 0x86b5d00c, 0xac8b6d84]);
    }

    #[test]
    fn uniform_numbers_fill_the_unit_interval() {
        let numbers = uniform(7, 10_000);
        assert!(numbers.iter().all(|number| (0.0..1.0).contains(number)));
        let sigma = (1.0 / 12.0 / numbers.len() as f32).sqrt();
        assert!((numbers.iter().sum::<f32>() / numbers.len() as f32 - 0.5).abs() < 4.0 * sigma);
        assert_eq!(uniform(7, 10), numbers[..10]);
        assert_ne!(uniform(8, 10), numbers[..10]);
    }
}
