//! Seeded streams of labelled pairs. Generator, key schedule, cipher and class are one program, for every device.
//! Streams are a stored format: a model's seed must give the same samples in every release.

use super::data::Rows;
use super::threefry::{Generator, Use};
use super::{Data, Pairs, RandomClass, Samples, Setting};
use crate::lanes::pieces;
use crate::program::{Binary, Builder, Program, Runner, Value, word_mask};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;

/// Samples that one task draws.
const PART: usize = 4096;

/// Streams of one seed with different purposes share no samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Training = 0,
    Validation = 1,
    Test = 2,
    /// For pairs that leave the program. A model may be trained on them or tested, so nothing else draws them.
    Export = 3,
}

/// A fixed set, seen as `[batches][batch]`.
#[derive(Clone, Copy, Debug)]
struct FixedSet {
    batches: u32,
    batch: u32,
}

/// So many pairs in a row share a label, and perhaps a key.
#[derive(Clone, Copy, Debug)]
struct Sharing {
    group: u32,
    one_key: bool,
}

/// Sample `i` is a pure function of setting, seed, purpose and `i`.
#[derive(Clone, Debug)]
pub struct Stream {
    setting: Setting,
    seed: u64,
    purpose: Purpose,
    sharing: Sharing,
    /// Pairs in a sample.
    width: usize,
    fixed: Option<FixedSet>,
    code: Arc<(Program, Runner)>,
    /// In place of those that the program makes.
    given: Option<Arc<Rows>>,
}

impl Stream {
    /// Only training shares keys. A verdict on one pair is right as often either way, but an accuracy's
    /// interval holds only for independent samples.
    pub fn new(setting: &Setting, seed: u64, purpose: Purpose) -> Self {
        let group = if purpose == Purpose::Training { setting.pairs_per_key() as u32 } else { 1 };
        let sharing = Sharing { group, one_key: true };
        let code = compile(setting, sharing, None);
        Self { setting: setting.clone(), seed, purpose, sharing, width: 1, fixed: None, code, given: None }
    }

    /// For a distinguisher that reads so many pairs at once. They share a key if the setting's pairs do.
    pub fn of_width(setting: &Setting, seed: u64, purpose: Purpose, width: usize) -> Self {
        let stream = Self::new(setting, seed, purpose);
        if width > 1 { stream.batched(width, setting.pairs_per_key() > 1) } else { stream }
    }

    /// With that part of the data which has its purpose, over and over. For a stream of single pairs.
    pub fn given(self, data: &Data) -> Self {
        assert!(self.width == 1 && self.fixed.is_none());
        Self { given: Some(data.part(self.purpose)), ..self }
    }

    /// Whether its samples are data, which [`Self::program`] does not make.
    pub fn is_given(&self) -> bool {
        self.given.is_some()
    }

    /// With the setting's pairs per key, whatever the purpose.
    pub fn grouped(self) -> Self {
        let pairs = self.setting.pairs_per_key();
        Self { width: 1, ..self.batched(pairs, true) }
    }

    /// Each sample is so many pairs with one label. Their plaintexts are independent. For a stream that does not repeat.
    pub fn batched(self, pairs: usize, one_key: bool) -> Self {
        assert!((1..=Setting::MAX_PAIRS_PER_KEY).contains(&pairs) && self.fixed.is_none());
        let sharing = Sharing { group: pairs as u32, one_key };
        Self { sharing, width: pairs, code: compile(&self.setting, sharing, None), ..self }
    }

    /// Pairs in a sample.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The first `batches * batch` samples over and over, in another order each time.
    /// The product is below 2^32, and a draw lies within one batch.
    pub fn repeating(self, batches: u32, batch: u32) -> Self {
        assert!(batches <= 1 << 31 && batches.checked_mul(batch).is_some_and(|samples| samples > 0));
        let fixed = Some(FixedSet { batches, batch });
        Self { fixed, code: compile(&self.setting, self.sharing, fixed), ..self }
    }

    pub fn setting(&self) -> &Setting {
        &self.setting
    }

    /// Input 0 is the lane, below 2^31, and the others are [`Self::arguments`]. The outputs are the
    /// label and the words of pair `first + lane`. The program does not depend on the seed.
    pub fn program(&self) -> &Program {
        &self.code.0
    }

    pub fn arguments(&self, first: u64) -> Vec<u32> {
        let mut arguments = Generator::arguments(self.seed, self.purpose as u32).to_vec();
        let mut push = |values: &[u64]| arguments.extend(values.iter().map(|&value| value as u32));
        match self.fixed {
            None => {
                let size = u64::from(self.sharing.group);
                let group = first / size;
                push(&[first, first >> 32, group, group >> 32, first % size]);
            }
            Some(FixedSet { batches, batch }) => {
                let (step, batches) = (first / u64::from(batch), u64::from(batches));
                push(&[step / batches, step % batches, first % u64::from(batch)]);
            }
        }
        arguments
    }

    /// On the calling thread.
    pub fn draw(&self, first: u64, count: usize) -> Samples {
        if let Some(rows) = &self.given {
            return rows.draw(self.seed, first, count);
        }
        assert!(self.fixed.is_none_or(|set| first % u64::from(set.batch) + count as u64 <= u64::from(set.batch)));
        let (len, first) = (count * self.width, first * self.width as u64);
        let mut labels = self.code.1.run(len, &(0..len as u32).collect::<Vec<_>>(), &self.arguments(first));
        let words = labels.split_off(len);
        if self.width > 1 {
            labels = labels.into_iter().step_by(self.width).collect();
        }
        Samples { labels, pairs: Pairs { len, words } }
    }

    /// For a stream that repeats: which samples of the set these steps' batches hold.
    pub fn places_in_set(&self, steps: Range<u64>) -> Vec<u32> {
        let (set, mut builder) = (self.fixed.expect("the stream repeats"), Builder::default());
        let lane = builder.input();
        let generator = Generator::new(&mut builder);
        let index = fixed_index(&mut builder, &generator, lane, set);
        let (runner, lanes) = (Runner::new(&builder.finish(&[index]), 1), (0..set.batch).collect::<Vec<_>>());
        steps.flat_map(|step| runner.run(lanes.len(), &lanes, &self.arguments(step * u64::from(set.batch)))).collect()
    }

    /// On all threads, from a stream that does not repeat.
    pub fn draw_many(&self, first: u64, count: usize) -> Samples {
        let parts: Vec<_> = pieces(count, PART.div_ceil(self.width)).collect();
        let parts: Vec<Samples> =
            parts.into_par_iter().map(|part| self.draw(first + part.start as u64, part.len())).collect();
        let count = count * self.width;
        let mut words = vec![0; count * (self.program().outputs.len() - 1)];
        words.par_chunks_mut(count.max(1)).enumerate().for_each(|(word, mut column)| {
            for Pairs { len, words } in parts.iter().map(|part| &part.pairs) {
                column.split_off_mut(..*len).expect("the parts add up").copy_from_slice(&words[word * len..][..*len]);
            }
        });
        let labels: Vec<&[u32]> = parts.iter().map(|part| &part.labels[..]).collect();
        Samples { labels: labels.concat(), pairs: Pairs { len: count, words } }
    }
}

fn compile(
    setting: &Setting,
    Sharing { group: size, one_key }: Sharing,
    fixed: Option<FixedSet>,
) -> Arc<(Program, Runner)> {
    let mut builder = Builder::default();
    let lane = builder.input();
    let generator = Generator::new(&mut builder);
    let (index, group) = match fixed {
        None => fresh_index(&mut builder, lane, size),
        Some(set) => {
            let (index, zero) = (fixed_index(&mut builder, &generator, lane, set), builder.constant(0));
            ([index, zero], [builder.with_constant(Binary::Divide, index, size), zero])
        }
    };
    let outputs = sample(&mut builder, &generator, setting, index, [if one_key { group } else { index }, group]);
    let program = builder.finish(&outputs);
    let runner = Runner::new(&program, 1);
    Arc::new((program, runner))
}

/// The lane's sample, and its group of `size` under one key: 64 bits each, low half first.
fn fresh_index(builder: &mut Builder, lane: Value, size: u32) -> ([Value; 2], [Value; 2]) {
    let [first, first_group] = [(); 2].map(|()| [builder.input(), builder.input()]);
    let place_in_group = builder.input();
    let index = add_wide(builder, first, lane);
    if size == 1 {
        return (index, index);
    }
    let place = builder.binary(Binary::Add, place_in_group, lane);
    let groups = builder.with_constant(Binary::Divide, place, size);
    (index, add_wide(builder, first_group, groups))
}

fn add_wide(builder: &mut Builder, [low, high]: [Value; 2], addend: Value) -> [Value; 2] {
    let sum = builder.binary(Binary::Add, low, addend);
    let carry = builder.binary(Binary::Below, sum, low);
    [sum, builder.binary(Binary::Add, high, carry)]
}

/// In a pass, column `t` of step `s` reads row `(s + hash(pass, t)) mod batches`. So each pass visits every
/// sample once, and makes new batches of them.
fn fixed_index(builder: &mut Builder, generator: &Generator, lane: Value, set: FixedSet) -> Value {
    let [pass, step, first_column] = [(); 3].map(|()| builder.input());
    let column = builder.binary(Binary::Add, first_column, lane);
    // 31 bits, so that adding the step cannot wrap.
    let hash = generator.words(builder, [column, pass], Use::Order, 1, 31)[0];
    let sum = builder.binary(Binary::Add, hash, step);
    let turns = builder.with_constant(Binary::Divide, sum, set.batches);
    let whole = builder.with_constant(Binary::Multiply, turns, set.batches);
    let row = builder.binary(Binary::Subtract, sum, whole);
    let start = builder.with_constant(Binary::Multiply, row, set.batch);
    builder.binary(Binary::Add, start, column)
}

/// The label and the pair's words. The groups are the key's and the label's.
fn sample(
    builder: &mut Builder,
    generator: &Generator,
    setting: &Setting,
    index: [Value; 2],
    groups: [[Value; 2]; 2],
) -> Vec<Value> {
    let notation = setting.notation();
    let [key, label] =
        groups.map(|group| generator.words(builder, group, Use::KeyAndLabel, notation.key_words + 1, notation.bits));
    let (key, label) = (&key[..notation.key_words], builder.mask(label[notation.key_words], 1));
    let blocks = generator.words(builder, index, Use::Plaintexts, 2 * notation.block_words, notation.bits);
    [vec![label], pair(builder, setting, key, label, &blocks)].concat()
}

/// From a key, a label, the first plaintext and a block of noise to the pair, as a stream makes it.
pub(crate) fn pair_program(setting: &Setting) -> Program {
    let (notation, mut builder) = (setting.notation(), Builder::default());
    let (key, label, blocks) =
        (builder.inputs(notation.key_words), builder.input(), builder.inputs(2 * notation.block_words));
    let outputs = pair(&mut builder, setting, &key, label, &blocks);
    builder.finish(&outputs)
}

fn pair(builder: &mut Builder, setting: &Setting, key: &[Value], label: Value, blocks: &[Value]) -> Vec<Value> {
    let (notation, is_random) = (setting.notation(), builder.with_constant(Binary::Xor, label, 1));
    let (first, noise) = blocks.split_at(notation.block_words);
    // In real samples it is zero but for the difference's open bits. In the others it makes the second plaintext
    // uniform, or masks both ciphertexts.
    let noise = noise.iter().zip(&setting.difference().mask).map(|(&word, given)| {
        let open = builder.with_constant(Binary::And, word, !given & word_mask(notation.bits));
        let word = builder.only_if(is_random, word);
        builder.binary(Binary::Or, word, open)
    });
    let noise: Vec<Value> = noise.collect();
    let xor = |builder: &mut Builder, left: &[Value], right: &[Value]| -> Vec<Value> {
        left.iter().zip(right).map(|(&left, &right)| builder.binary(Binary::Xor, left, right)).collect()
    };
    let mut second = builder.flipped(first, &setting.difference().value);
    if setting.random_class() == RandomClass::RandomPlaintext {
        second = xor(builder, &second, &noise);
    }
    let mut outputs = Vec::new();
    let related = builder.flipped(key, setting.key_difference());
    for (plaintext, key) in [(first, key), (&second, &related)] {
        let ciphertext = builder.inline(setting.encryption(), &[plaintext, key].concat());
        outputs.extend(match setting.random_class() {
            RandomClass::RandomPlaintext => ciphertext,
            RandomClass::RealMasked => xor(builder, &ciphertext, &noise),
        });
    }
    outputs
}
