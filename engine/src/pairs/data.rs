//! Pairs that came from someone's own implementation: balanced, shuffled, and split for training, validation and test.

use super::repeats::fingerprint;
use super::{Pairs, Purpose, Samples, random_words, scramble};
use crate::cipher::Notation;
use crate::model::sha256;
use rayon::prelude::*;
use std::sync::Arc;

/// Of each class. With fewer, the tenth that is held out says nothing.
const MIN_PAIRS: usize = 100;
/// Each is above any count of samples, and so steps through all of them.
const PRIMES: [u64; 5] = [4_294_967_311, 4_294_967_357, 4_294_967_371, 4_294_967_377, 4_294_967_387];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DataError {
    #[error(
        "there are {real} different real pairs and {random} random ones; training needs at least {MIN_PAIRS} of each"
    )]
    TooFew { real: usize, random: usize },
    #[error(
        "no {class} block has any of the bits {bits}, and a network would learn just that; are the blocks smaller \
         than was said, or the numbers decimal?"
    )]
    Unused { class: &'static str, bits: String },
}

/// Pairs one after another, random and real in turn.
#[derive(Debug)]
pub(super) struct Rows {
    width: usize,
    words: Vec<u32>,
}

impl Rows {
    fn len(&self) -> u64 {
        (self.words.len() / self.width) as u64
    }

    /// All of them over and over, in another order each time.
    pub fn draw(&self, seed: u64, first: u64, count: usize) -> Samples {
        let (len, mut labels, mut rows) = (self.len(), Vec::new(), Vec::with_capacity(count * self.width));
        for index in first..first + count as u64 {
            let (pass, place) = (index / len, index % len);
            let row = (PRIMES[pass as usize % PRIMES.len()] % len * place + scramble(seed, pass) % len) % len;
            labels.push(row as u32 % 2);
            rows.extend(&self.words[row as usize * self.width..][..self.width]);
        }
        Samples { labels, pairs: Pairs::from_rows(&rows, self.width) }
    }
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Data {
    /// By purpose.
    parts: [Arc<Rows>; 3],
    sha256: String,
    /// Pairs that were left out, as they came twice.
    pub repeated: usize,
    /// And as their class was the larger.
    pub surplus: usize,
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        self.sha256 == other.sha256
    }
}

impl Data {
    /// In both classes together.
    pub const MAX_WORDS: usize = 1 << 29;

    /// From the words of pairs that lie one after another. Without random pairs, uniform bits take their place.
    /// A pair's own bits decide its part, with its row's number only where blocks are small enough to repeat.
    pub fn new(notation: Notation, real: Vec<u32>, mut random: Vec<u32>) -> Result<Self, DataError> {
        let (width, is_made) = (2 * notation.block_words, random.is_empty());
        if is_made {
            random = random_words(0, real.len(), notation.bits);
        }
        let classes = [&random, &real].map(|words| shuffled(words, notation));
        let [randoms, reals] = classes.each_ref().map(Vec::len);
        let each = reals.min(randoms);
        if each < MIN_PAIRS {
            return Err(DataError::TooFew { real: reals, random: randoms });
        }
        for (class, words) in [("real", &real), ("random", &random)] {
            let mut unused = notation.whole(vec![0; notation.block_words]).mask;
            words.iter().zip((0..notation.block_words).cycle()).for_each(|(word, place)| unused[place] &= !word);
            if unused.iter().any(|&word| word != 0) {
                return Err(DataError::Unused { class, bits: notation.show_difference(&unused) });
            }
        }
        let part = |tenths: usize, count: usize| {
            let [random, real] = classes.each_ref().map(|class| &class[class.len() / 10 * tenths..][..count]);
            let words = random.iter().zip(real).flat_map(|(random, real)| random.iter().chain(*real));
            Arc::new(Rows { width, words: words.copied().collect() })
        };
        let parts = [part(2, each / 10 * 8), part(1, each / 10), part(0, each / 10)];
        let hashes = parts.each_ref().map(|part| sha256(bytemuck::cast_slice(&part.words)));
        let own = usize::from(!is_made);
        Ok(Self {
            sha256: sha256(hashes.concat().as_bytes()),
            parts,
            repeated: real.len() / width - reals + own * (random.len() / width - randoms),
            surplus: reals - each + own * (randoms - each),
        })
    }

    /// Of the samples, whatever files they came in.
    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    pub fn samples(&self, purpose: Purpose) -> u64 {
        self.parts[purpose as usize].len()
    }

    pub(super) fn part(&self, purpose: Purpose) -> Arc<Rows> {
        self.parts[purpose as usize].clone()
    }
}

/// In the order of their hashes, and each once, whichever of its blocks comes first.
fn shuffled(words: &[u32], notation: Notation) -> Vec<&[u32]> {
    let pairs = words.par_chunks(2 * notation.block_words).enumerate();
    let mut hashed: Vec<(u64, &[u32])> = pairs.map(|(row, pair)| (fingerprint(notation, row, pair), pair)).collect();
    hashed.par_sort_unstable();
    hashed.dedup_by_key(|(hash, _)| *hash);
    hashed.into_iter().map(|(_, pair)| pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    fn samples(data: &Data, purpose: Purpose, pass: u64) -> Vec<(Vec<u32>, u32)> {
        let count = data.samples(purpose);
        let Samples { labels, pairs } = data.part(purpose).draw(3, pass * count, count as usize);
        (0..pairs.len).map(|index| (pairs.row(index), labels[index])).collect()
    }

    #[test]
    fn the_parts_are_balanced_and_share_no_pair_even_of_a_file_that_repeats_itself() {
        let (notation, real, random) =
            (Notation::new(16, 32, 0), random_words(1, 4 * 300, 16), random_words(2, 4 * 900, 16));
        let swapped: Vec<u32> = real.chunks(4).flat_map(|pair| [pair[2], pair[3], pair[0], pair[1]]).collect();
        let data = Data::new(notation, [&real[..], &swapped, &real].concat(), random).unwrap();
        assert_eq!((data.repeated, data.surplus), (600, 600));
        let parts = [Purpose::Training, Purpose::Validation, Purpose::Test].map(|purpose| samples(&data, purpose, 0));
        for part in &parts {
            assert_eq!(2 * part.iter().filter(|(_, label)| *label == 1).count(), part.len());
            let is_real = |pair: &[u32]| real.chunks(4).chain(swapped.chunks(4)).any(|own| own == pair);
            assert!(part.iter().all(|(pair, label)| is_real(pair) == (*label == 1)));
        }
        assert_eq!((parts[0].len(), HashSet::<_>::from_iter(parts.concat()).len()), (480, 600));

        let again = samples(&data, Purpose::Training, 1);
        assert!(again != parts[0] && HashSet::<_>::from_iter(&again) == HashSet::from_iter(&parts[0]));
        assert_eq!(
            Data::new(notation, real[..4 * 99].into(), Vec::new()),
            Err(DataError::TooFew { real: 99, random: 99 })
        );
    }
}
