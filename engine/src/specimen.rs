//! One pair under study and, where its key is known, what became of its difference on the way.

use crate::cipher::{CipherError, Truncated};
use crate::pairs::{Pairs, Purpose, RealPairs, Setting, pair_program, random_words};
use crate::program::{Binary, Program, Runner};
use serde::{Deserialize, Serialize};

/// Real pairs from which the truncated differential is derived.
const SAMPLE: usize = 1 << 13;
/// Its bits are those of the last round in which so many real pairs follow it. It is marked while at least so many do.
const USUAL: f64 = 0.75;
const RARE: f64 = 0.05;
/// Of a pair in which any two bits are tried. Beyond that there are too many.
const MAX_TOGGLED_BITS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Specimen {
    /// The first block's words, and then the second's.
    pub pair: Vec<u32>,
    pub key: Option<Vec<u32>>,
}

/// Bits of a round's difference that real pairs mostly have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    pub bits: Truncated,
    /// Of real pairs that have them all.
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// Whether the plaintexts have the setting's difference.
    pub is_real: bool,
    /// The first.
    pub plaintext: Vec<u32>,
    /// The difference before the first round and after each, with that round's pattern.
    pub rounds: Vec<(Vec<u32>, Option<Pattern>)>,
}

/// Makes and traces the specimens of a setting.
pub struct Microscope {
    setting: Setting,
    /// From a key, a label, a plaintext and a block of noise to a pair.
    maker: Runner,
    /// None where the cipher is known only by its pairs.
    states: Option<Program>,
    /// None where a round cannot be undone.
    decryption: Option<Program>,
    patterns: Vec<Option<Pattern>>,
}

impl Microscope {
    pub fn new(setting: &Setting) -> Result<Self, CipherError> {
        let (cipher, rounds, maker) = (setting.cipher(), setting.rounds(), pair_program(setting));
        Ok(Self {
            setting: setting.clone(),
            maker: Runner::new(&maker, maker.inputs),
            states: cipher.states(rounds).ok(),
            decryption: cipher.decryption(rounds).ok(),
            patterns: patterns(setting)?,
        })
    }

    /// The same number gives the same key and plaintext.
    pub fn draw(&self, number: u64, is_real: bool) -> Result<Specimen, CipherError> {
        let notation = self.setting.notation();
        if self.states.is_none() && !is_real {
            return Ok(Specimen { pair: random_words(number, 2 * notation.block_words, notation.bits), key: None });
        }
        let words = random_words(number, notation.key_words + notation.block_words, notation.bits);
        self.make(&words[..notation.key_words], &words[notation.key_words..], is_real)
    }

    /// What the other plaintext needs of chance comes from the first.
    pub fn make(&self, key: &[u32], plaintext: &[u32], is_real: bool) -> Result<Specimen, CipherError> {
        self.setting.cipher().check_known()?;
        let noise = random_words(!seed_of(plaintext), plaintext.len(), self.setting.notation().bits);
        let pair = self.maker.run(1, &[key, &[is_real.into()], plaintext, &noise].concat(), &[]);
        Ok(Specimen { pair, key: Some(key.into()) })
    }

    pub fn trace(&self, Specimen { pair, key }: &Specimen) -> Option<Trace> {
        let (key, decryption, words) = (key.as_ref()?, self.decryption.as_ref()?, pair.len() / 2);
        let related: Vec<u32> = key.iter().zip(self.setting.key_difference()).map(|(word, by)| word ^ by).collect();
        let states = self.states.as_ref()?;
        let [first, second] = [(&pair[..words], key), (&pair[words..], &related)].map(|(block, key)| {
            let plaintext = decryption.evaluate(&[block, key].concat());
            [&plaintext[..], &states.evaluate(&[&plaintext[..], key].concat())].concat()
        });
        let differences: Vec<u32> = first.iter().zip(second).map(|(first, second)| first ^ second).collect();
        let rounds = differences.chunks(words).enumerate();
        Some(Trace {
            is_real: self.setting.difference().fits(&differences[..words]),
            plaintext: first[..words].into(),
            rounds: rounds
                .map(|(round, difference)| (difference.into(), self.patterns.get(round).cloned().flatten()))
                .collect(),
        })
    }

    /// Flips a bit of an input word, by one or two bits of the pair: those that change the fewest input bits.
    pub fn toggle(&self, pair: &[u32], word: usize, bit: usize) -> Option<Vec<u32>> {
        let (inputs, width) = (self.setting.inputs(), self.setting.notation().bits);
        let flipped = |places: &[usize]| {
            let mut pair = pair.to_vec();
            places.iter().for_each(|place| pair[place / width] ^= 1 << (place % width));
            pair
        };
        let places = 0..pair.len() * width;
        let paired = if places.len() <= MAX_TOGGLED_BITS { places.clone() } else { 0..0 };
        let twos = paired.flat_map(|first| (0..first).map(move |second| flipped(&[first, second])));
        let rows: Vec<u32> =
            [flipped(&[])].into_iter().chain(places.map(|only| flipped(&[only]))).chain(twos).flatten().collect();
        let candidates = Pairs::from_rows(&rows, pair.len());
        let words = inputs.of(&candidates);
        let changes = |index: usize| words.chunks(candidates.len).map(move |column| column[index] ^ column[0]);
        let toggling =
            (0..candidates.len).filter(|&index| changes(index).nth(word).is_some_and(|change| change >> bit & 1 == 1));
        toggling
            .min_by_key(|&index| changes(index).map(u32::count_ones).sum::<u32>())
            .map(|index| candidates.row(index))
    }

    /// Other pairs of one class under one key.
    pub fn companions(&self, key: &[u32], is_real: bool, count: usize) -> Pairs {
        let notation = self.setting.notation();
        let shared = key.iter().copied().chain([is_real.into()]).flat_map(|word| vec![word; count]);
        let columns: Vec<u32> =
            shared.chain(random_words(seed_of(key), 2 * notation.block_words * count, notation.bits)).collect();
        Pairs { len: count, words: self.maker.run(count, &columns, &[]) }
    }
}

fn seed_of(words: &[u32]) -> u64 {
    words.iter().fold(0, |seed, &word| crate::pairs::scramble(seed, word.into()))
}

/// By round, from round 0.
fn patterns(setting: &Setting) -> Result<Vec<Option<Pattern>>, CipherError> {
    let (notation, Ok(input)) = (setting.notation(), setting.whole_difference()) else { return Ok(Vec::new()) };
    let real = RealPairs::new(setting.cipher(), setting.rounds(), (0, Purpose::Validation), |builder, pairs| {
        let words = pairs.iter().flat_map(|pair| pair.iter().zip(&pair[pair.len() / 2..]));
        words.map(|(&first, &second)| builder.binary(Binary::Xor, first, second)).collect()
    })?;
    let columns = real.draw(0..SAMPLE as u64, |_, word| input[word]);
    let rounds: Vec<&[u32]> = columns.chunks(notation.block_words * SAMPLE).collect();
    let ones = |round: usize| -> Vec<u64> {
        let count = |column: &[u32], bit: usize| column.iter().map(|word| word >> bit & 1).sum::<u32>().into();
        rounds[round]
            .chunks(SAMPLE)
            .flat_map(|column| (0..notation.bits).rev().map(move |bit| count(column, bit)))
            .collect()
    };
    let pattern = |mask_round: usize, round: usize| {
        let (bits, mut misses) =
            (notation.most_biased(&ones(mask_round), &ones(round), SAMPLE as u64), vec![0; SAMPLE]);
        for ((column, mask), value) in rounds[round].chunks(SAMPLE).zip(&bits.mask).zip(&bits.value) {
            misses.iter_mut().zip(column).for_each(|(miss, word)| *miss |= word & mask ^ value);
        }
        Pattern { bits, share: misses.iter().filter(|&&miss| miss == 0).count() as f64 / SAMPLE as f64 }
    };
    let Some(first) = (1..rounds.len()).take_while(|&round| pattern(round, round).share >= USUAL).last() else {
        return Ok(Vec::new());
    };
    let marked = (first..rounds.len()).map(|round| pattern(first, round)).take_while(|pattern| pattern.share >= RARE);
    Ok(std::iter::repeat_n(None, first).chain(marked.map(Some)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pairs::SettingRequest;

    fn microscope(rounds: usize) -> Microscope {
        Microscope::new(&Setting::new(&SettingRequest { rounds: Some(rounds), ..Default::default() }).unwrap()).unwrap()
    }

    #[test]
    fn a_pair_is_made_from_the_test_vector_and_traced_back_to_it() {
        let (microscope, key, plaintext) = (microscope(22), [0x1918, 0x1110, 0x0908, 0x0100], [0x6574, 0x694c]);
        for is_real in [true, false] {
            let specimen = microscope.make(&key, &plaintext, is_real).unwrap();
            let (pair, trace) = (&specimen.pair, microscope.trace(&specimen).unwrap());
            assert_eq!(
                (&pair[..2], &trace.plaintext[..], trace.is_real),
                (&[0xa868, 0x42f2][..], &plaintext[..], is_real)
            );
            assert_eq!(
                (trace.rounds[1].0 == [0x8000; 2], &trace.rounds[22].0),
                (is_real, &vec![pair[0] ^ pair[2], pair[1] ^ pair[3]])
            );

            let others = microscope.companions(&key, is_real, 3);
            let traces = [0, 1, 2]
                .map(|row| microscope.trace(&Specimen { pair: others.row(row), key: Some(key.into()) }).unwrap());
            assert!(traces.iter().all(|trace| trace.is_real == is_real) && traces[0].plaintext != traces[1].plaintext);
        }
    }

    #[test]
    fn an_input_bit_is_toggled_alone_where_that_can_be_done() {
        let inputs = Some("x ^ x', x + y', y & 0".into());
        let setting = Setting::new(&SettingRequest { inputs, ..Default::default() }).unwrap();
        let (microscope, pair) = (Microscope::new(&setting).unwrap(), [0x00ff, 2, 3, 0x0001]);
        let words = |pair: &[u32]| setting.inputs().program().evaluate(pair);
        assert_eq!(words(&microscope.toggle(&pair, 0, 4).unwrap()), [0x00ec, 0x0100, 0]);
        assert_eq!(words(&microscope.toggle(&pair, 1, 9).unwrap()), [0x00fc, 0x0300, 0]);
        assert_eq!(microscope.toggle(&pair, 2, 0), None);
    }

    #[test]
    fn the_patterns_are_the_paper_s_truncated_differentials() {
        let found = microscope(7).patterns.into_iter().map(|pattern| pattern.map(|it| (it.bits.mask, it.bits.value)));
        let published =
            [[0x8000, 0x8002], [0x8102, 0x8100], [0x8002, 0xc080]].map(|value| Some((vec![0xc183; 2], value.into())));
        assert_eq!(Vec::from_iter(found), [[None, None, None], published].concat());
    }
}
