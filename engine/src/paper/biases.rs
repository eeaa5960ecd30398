//! The strongest linear and differential-linear relations over a few rounds, found and then measured afresh.

use super::sampling::{Block, Sampler, Set, block, words};
use super::{Lab, PaperError, Parts};
use crate::cipher::Cipher;
use crate::evaluation::{SIGNIFICANT_SIGMAS, interval};
use crate::pairs::{Setting, random_words};
use crate::program::Runner;
use crate::report::{Cell, Part};
use crate::trail::{Ends, Kind, Search, Trail};
use rayon::prelude::*;

const LISTED: usize = 5;
const PAIRS: u64 = 1_000_000;
/// A linear relation's sign depends on the key, so it is measured under each of these apart.
const KEYS: usize = 32;

pub async fn strongest(lab: &Lab<'_>) -> Parts {
    let settings = lab.settings(&[2, 3])?;
    let mut search = Search::new(settings[0].cipher(), Kind::Linear, &|_, _| {});
    let (mut linear, mut differential, mut parts) = (Vec::new(), Vec::new(), Vec::new());
    for setting in &settings {
        let (notation, rounds) = (setting.notation(), setting.rounds());
        for trail in search.lightest(rounds, &Ends::default(), LISTED)? {
            let [input, output] = [0, rounds].map(|round| notation.show_difference(&trail.states[round]).into());
            let (expected, [mean, least, most]) =
                ((-(trail.weight() as f64)).exp2(), correlations(lab, setting.cipher(), &trail)?);
            linear.push([
                rounds.into(),
                input,
                output,
                Cell::Number(expected, 4),
                Cell::Number(mean, 4),
                format!("{least:.4} to {most:.4}").into(),
            ]);
        }
        let (rows, note) = differential_linear(lab, setting)?;
        differential.extend(rows);
        parts.push(note);
    }
    let linear_title = format!(
        "Linear: the lightest trails, and the size of their correlations under {KEYS} keys. A bias is half of that"
    );
    let input = settings[0].notation().show_truncated(settings[0].difference());
    let title = format!("Differential-linear: the strongest masks on the output difference, from {input}");
    parts.splice(
        0..0,
        [
            Part::table(
                linear_title,
                ["rounds", "input mask", "output mask", "by the trail", "measured mean", "over the keys"],
                linear,
            ),
            Part::table(title, ["rounds", "output mask", "correlation", "95% interval"], differential),
        ],
    );
    Ok(parts)
}

/// The mean, the least and the most of their sizes, over the keys.
fn correlations(lab: &Lab, cipher: &Cipher, trail: &Trail) -> Result<[f64; 3], PaperError> {
    let (notation, rounds, count) = (cipher.notation(), trail.weights.len(), lab.size(PAIRS) as usize / 4);
    let runner = Runner::new(&cipher.encryption(rounds)?, notation.block_words);
    let mut plaintexts =
        random_words(lab.seed, count * notation.block_words + KEYS * notation.key_words, notation.bits);
    let keys = plaintexts.split_off(count * notation.block_words);
    let size = |key: &[u32]| {
        let (ciphertexts, mut parities) = (runner.run(count, &plaintexts, key), vec![0; count]);
        for (column, mask) in
            plaintexts.chunks(count).zip(&trail.states[0]).chain(ciphertexts.chunks(count).zip(&trail.states[rounds]))
        {
            parities.iter_mut().zip(column).for_each(|(parity, word)| *parity ^= word & mask);
        }
        (1.0 - 2.0 * parities.iter().filter(|parity| parity.count_ones() % 2 == 1).count() as f64 / count as f64).abs()
    };
    let sizes: Vec<f64> = keys.par_chunks(notation.key_words).map(size).collect();
    Ok([
        sizes.iter().sum::<f64>() / KEYS as f64,
        sizes.iter().copied().fold(1.0, f64::min),
        sizes.iter().copied().fold(0.0, f64::max),
    ])
}

/// Among the masks of one or two bits.
fn differential_linear(lab: &Lab, setting: &Setting) -> Result<(Vec<[Cell; 4]>, Part), PaperError> {
    let (notation, rounds, pairs) = (setting.notation(), setting.rounds(), lab.size(PAIRS));
    let (sampler, input) =
        (Sampler::new(lab, setting.cipher(), rounds, 1)?, block(setting.whole_difference()?, notation));
    let [found, tried] =
        [(Set::Found, pairs / 10), (Set::Tried, pairs)].map(|(set, count)| sampler.differences(set, count, input));
    let even = |blocks: &[Block], mask: Block| {
        blocks.iter().filter(|&block| (block & mask).count_ones().is_multiple_of(2)).count() as f64
            / blocks.len() as f64
    };
    let masks: Vec<Block> =
        (0..notation.block_bits()).flat_map(|high| (0..=high).map(move |low| 1 << high | 1 << low)).collect();
    let mut sizes: Vec<(f64, Block)> =
        masks.into_par_iter().map(|mask| ((2.0 * even(&found, mask) - 1.0).abs(), mask)).collect();
    sizes.sort_by(|x, y| y.0.total_cmp(&x.0));
    let rows = sizes.iter().take(LISTED).map(|&(_, mask)| {
        let share = even(&tried, mask);
        let [low, high] = interval(share, pairs).map(|end| 2.0 * end - 1.0);
        [
            rounds.into(),
            notation.show_difference(&words(mask, notation)).into(),
            Cell::Number(2.0 * share - 1.0, 4),
            format!("[{low:.4}, {high:.4}]").into(),
        ]
    });
    let [certain, strong, seen] = [1.0, 0.5, SIGNIFICANT_SIGMAS / (found.len() as f64).sqrt()]
        .map(|least| sizes.iter().filter(|(size, _)| *size >= least).count());
    let note = format!(
        "After {rounds} rounds, of the {} masks of one or two bits, {certain} held on each of {} pairs, {strong} had a \
         correlation of at least 0.5 in size, and {seen} a significant one. Those listed were then measured on {pairs} others.",
        sizes.len(),
        found.len()
    );
    Ok((rows.collect(), Part::note(note)))
}
