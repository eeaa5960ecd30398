//! One masked output distribution table: how likely a pair is to be real, given its bits under a mask.

use super::{Mask, Watch};
use crate::lanes::pieces;
use crate::pairs::{InputWords, Samples, Stream};
use crate::program::{Builder, Runner};
use crate::trees::LEVELS;
use rayon::prelude::*;

/// Samples that one task draws, and those that are drawn before they are counted.
pub(super) const PART: usize = 1 << 12;
const WAVE: usize = 1 << 19;
/// Cells that are counted at one time, at 8 bytes each.
const CELLS_AT_ONCE: usize = 1 << 26;
/// Ratios that differ only in so many low bits of their f32 share a level.
const IGNORED_BITS: u32 = 15;

#[derive(Clone, Debug, PartialEq)]
pub struct MaskedTable {
    pub mask: Mask,
    /// For each cell. A higher level is likelier to be real.
    pub levels: Vec<u8>,
    /// For each level, the share of real pairs among those that were counted in it.
    pub shares: Vec<f32>,
}

impl MaskedTable {
    /// From the first samples of a stream.
    pub fn count(masks: &[Mask], stream: &Stream, samples: u64, watch: Watch) -> Vec<Self> {
        let (mut tables, mut rest) = (Vec::new(), masks);
        while !rest.is_empty() {
            let mut cells = 0;
            let fitting = rest.iter().take_while(|mask| (cells += mask.cells(), cells <= CELLS_AT_ONCE).1).count();
            let group = rest.split_off(..fitting).expect("they were counted in it");
            let counts = count_cells(group, stream, samples, watch);
            tables.par_extend(group.par_iter().zip(counts).map(|(mask, counts)| Self::of_counts(mask, &counts)));
        }
        tables
    }

    /// Each cell has its random pairs and its real ones.
    fn of_counts(mask: &Mask, counts: &[[u32; 2]]) -> Self {
        let even = even_count(counts);
        let expected = |&[random, real]: &[u32; 2]| [even.unwrap_or(random as f32), real as f32];
        let key = |[random, real]: [f32; 2]| (((real + 0.5) / (random + 0.5)).to_bits() >> IGNORED_BITS) as usize;
        // Levels are quantiles. A cell weighs by the pairs of both classes, so that few levels go to sure verdicts.
        let weight = |[random, real]: [f32; 2]| f64::from((random * real).sqrt());
        let mut weights = vec![0.0; 1 << (31 - IGNORED_BITS)];
        counts.iter().map(expected).for_each(|cell| weights[key(cell)] += weight(cell));
        let (total, mut below) = (weights.iter().sum::<f64>().max(1e-9), 0.0);
        let level = |weight: &f64| {
            below += weight;
            // Level 0 is for what no real pair had.
            ((below - weight / 2.0) / total * (LEVELS - 1) as f64).ceil().min((LEVELS - 1) as f64) as u8
        };
        let level_of_key: Vec<u8> = weights.iter().map(level).collect();
        let levels: Vec<u8> = counts.iter().map(|cell| level_of_key[key(expected(cell))]).collect();
        let mut sums = [[0; 2]; LEVELS];
        for (&level, [random, real]) in levels.iter().zip(counts) {
            let [all, reals] = &mut sums[usize::from(level)];
            (*all, *reals) = (*all + random + real, *reals + real);
        }
        let mut share = 0.0;
        let shares = sums.map(|[all, reals]| {
            // A level that no pair has reads as the one below.
            share = if all > 0 { reals as f32 / all as f32 } else { share };
            share
        });
        Self { mask: mask.clone(), levels, shares: shares.into() }
    }
}

/// The mean count of random pairs, if they fill all cells evenly, or all that can occur. That is then exact, and less
/// noisy than each cell's own. Words that depend on each other can fill them unevenly.
fn even_count(counts: &[[u32; 2]]) -> Option<f32> {
    let moment = |power| counts.iter().map(|&[random, _]| f64::from(random).powi(power)).sum::<f64>();
    let (sum, squares, possible) = (moment(1), moment(2), counts.iter().filter(|&&cell| cell != [0; 2]).count());
    [counts.len(), possible].into_iter().find_map(|cells| {
        let (cells, mean) = (cells as f64, sum / cells as f64);
        let (chi_squared, variance) = (squares / mean - sum, cells * (2.0 + 1.0 / mean));
        ((chi_squared - cells).abs() < 6.0 * variance.sqrt()).then_some(mean as f32)
    })
}

fn count_cells(masks: &[Mask], stream: &Stream, samples: u64, watch: Watch) -> Vec<Vec<[u32; 2]>> {
    let inputs = stream.setting().inputs();
    // The label is a word before the others, and so the lowest bit of the place.
    let places = |mask: &Mask| cells_of(&[[&[1], &mask.0[..]].concat()], 1 + inputs.count());
    let mut counters: Vec<_> = masks.iter().map(|mask| (places(mask), vec![[0; 2]; mask.cells()])).collect();
    for wave in pieces(samples as usize, WAVE) {
        watch("counting", wave.start as u64, samples);
        let draw = |part: std::ops::Range<usize>| {
            let Samples { labels, pairs } = stream.draw((wave.start + part.start) as u64, part.len());
            [labels, inputs.of(&pairs)].concat()
        };
        let parts: Vec<_> = pieces(wave.len(), PART).collect::<Vec<_>>().into_par_iter().map(draw).collect();
        counters.par_iter_mut().for_each(|(places, counts)| {
            let counts = counts.as_flattened_mut();
            for part in &parts {
                let places = places.run(part.len() / (1 + inputs.count()), part, &[]);
                places.into_iter().for_each(|place| counts[place as usize] += 1);
            }
        });
    }
    counters.into_iter().map(|(_, counts)| counts).collect()
}

/// From words to their cell under each mask.
fn cells_of(masks: &[Vec<u32>], words: usize) -> Runner {
    let mut builder = Builder::default();
    let inputs = builder.inputs(words);
    let cells: Vec<_> = masks.iter().map(|mask| builder.extract(&inputs, mask)).collect();
    Runner::new(&builder.finish(&cells), words)
}

/// Looks pairs up in tables.
pub(super) struct Reader(Vec<Runner>);

impl Reader {
    pub fn new(tables: &[MaskedTable], inputs: &InputWords) -> Self {
        Self(tables.iter().map(|table| cells_of(std::slice::from_ref(&table.mask.0), inputs.count())).collect())
    }

    /// For each table, the level of each of `len` pairs, whose input words lie by column.
    pub fn levels(&self, tables: &[MaskedTable], words: &[u32], len: usize) -> Vec<Vec<u8>> {
        let column = |(cells, table): (&Runner, &MaskedTable)| {
            cells.run(len, words, &[]).into_iter().map(|cell| table.levels[cell as usize]).collect()
        };
        self.0.iter().zip(tables).map(column).collect()
    }
}
