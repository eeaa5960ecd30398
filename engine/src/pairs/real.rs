//! Real pairs alone, each with a key and an input difference of its own, and with all that happens between.

use super::Purpose;
use super::threefry::{Generator, Use};
use crate::cipher::{Cipher, CipherError};
use crate::program::{Binary, Builder, Runner, Value};

/// Pair `i` has the key and the first plaintext of a stream's sample `i`, with the same seed and purpose.
pub struct RealPairs {
    runner: Runner,
    arguments: [u32; 3],
    block_words: usize,
}

impl RealPairs {
    /// `outputs` is given the words of the pair before the first round and after each, and says what to compute.
    pub fn new(
        cipher: &Cipher,
        rounds: usize,
        source: (u64, Purpose),
        outputs: impl FnOnce(&mut Builder, &[Vec<Value>]) -> Vec<Value>,
    ) -> Result<Self, CipherError> {
        Self::related(cipher, rounds, &vec![0; cipher.notation().key_words], source, |builder, pairs, _| {
            outputs(builder, pairs)
        })
    }

    /// The same, with this difference between the keys of a pair's blocks. `outputs` is given the first key too.
    pub fn related(
        cipher: &Cipher,
        rounds: usize,
        key_difference: &[u32],
        (seed, purpose): (u64, Purpose),
        outputs: impl FnOnce(&mut Builder, &[Vec<Value>], &[Value]) -> Vec<Value>,
    ) -> Result<Self, CipherError> {
        let (notation, mut builder) = (cipher.notation(), Builder::default());
        let (index, difference) = ([builder.input(), builder.input()], builder.inputs(notation.block_words));
        let generator = Generator::new(&mut builder);
        let key = generator.words(&mut builder, index, Use::KeyAndLabel, notation.key_words, notation.bits);
        let first = generator.words(&mut builder, index, Use::Plaintexts, notation.block_words, notation.bits);
        let second =
            first.iter().zip(difference).map(|(&word, change)| builder.binary(Binary::Xor, word, change)).collect();
        let mut blocks = [first, second];
        if rounds > 0 {
            let states = cipher.states(rounds)?;
            for (block, key) in blocks.iter_mut().zip([key.clone(), builder.flipped(&key, key_difference)]) {
                block.extend(builder.inline(&states, &[&block[..], &key].concat()));
            }
        }
        let [first, second] = blocks.each_ref().map(|states| states.chunks(notation.block_words));
        let pairs: Vec<Vec<Value>> = first.zip(second).map(|(first, second)| [first, second].concat()).collect();
        let outputs = outputs(&mut builder, &pairs, &key);
        let runner = Runner::new(&builder.finish(&outputs), 2 + notation.block_words);
        Ok(Self { runner, arguments: Generator::arguments(seed, purpose as u32), block_words: notation.block_words })
    }

    /// The outputs by column, on the calling thread. `difference` gives a word of a pair's, by pair and word.
    pub fn draw(&self, pairs: std::ops::Range<u64>, difference: impl Fn(u64, usize) -> u32) -> Vec<u32> {
        let mut columns: Vec<u32> = pairs.clone().map(|pair| pair as u32).collect();
        let count = columns.len();
        columns.extend(pairs.clone().map(|pair| (pair >> 32) as u32));
        (0..self.block_words).for_each(|word| columns.extend(pairs.clone().map(|pair| difference(pair, word))));
        self.runner.run(count, &columns, &self.arguments)
    }
}
