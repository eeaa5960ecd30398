//! Builds an M-ODT model in steps: masks are added or searched for, the best are kept, and trees are grown on them.

use super::search::Mistakes;
use super::table::{PART, Reader};
use super::{Design, Mask, MaskedTable, Modt, ModtError, Watch};
use crate::distinguisher::score;
use crate::lanes::pieces;
use crate::pairs::{Purpose, Samples, Stream, fraction, scramble};
use crate::trees::{Forest, Grower, Growth};
use rayon::prelude::*;

/// Trees that rank the masks, or that take in those of one turn of the search. Few, with a high rate.
const SKETCH: Growth = Growth { rate: 0.45, ..Growth::BOOSTING };
const RANKING_TREES: usize = 30;
const TREES_A_TURN: usize = 14;
const MASKS_A_TURN: usize = 16;
const MASKS_A_CHAIN: usize = 4;
/// A turn draws so many samples at a time, or as many as the trees have, until it has kept a third of that number.
const DRAW: usize = 800_000;
const DRAWS_A_TURN: usize = 8;

pub struct Workshop<'a> {
    design: Design,
    watch: Watch<'a>,
    tables: Vec<MaskedTable>,
    /// Of the trees' samples: input words in parts, labels, and each table's levels.
    words: Vec<Vec<u32>>,
    labels: Vec<u32>,
    columns: Vec<Vec<u8>>,
}

impl<'a> Workshop<'a> {
    pub fn new(design: Design, watch: Watch<'a>) -> Result<Self, ModtError> {
        design.check()?;
        // After those that the tables count.
        let samples = design.stream(Purpose::Training).draw_many(design.table_samples, design.tree_samples);
        let parts = pieces(samples.pairs.len, 8 * PART).collect::<Vec<_>>().into_par_iter();
        let words = parts.map(|part| design.setting.inputs().of(&samples.pairs.slice(part))).collect();
        Ok(Self { design, watch, tables: Vec::new(), words, labels: samples.labels, columns: Vec::new() })
    }

    pub fn masks(&self) -> usize {
        self.tables.len()
    }

    /// Counts a table for each mask that is new.
    pub fn add(&mut self, masks: &[Mask]) -> Result<(), ModtError> {
        let (inputs, mut all) = (self.design.setting.inputs(), Vec::from_iter(self.tables.iter().map(|it| &it.mask)));
        for mask in masks {
            all.extend((!all.contains(&mask)).then_some(mask));
        }
        Design::check_masks(&all, inputs)?;
        let new: Vec<Mask> = all[self.masks()..].iter().copied().cloned().collect();
        let stream = self.design.stream(Purpose::Training);
        let tables = MaskedTable::count(&new, &stream, self.design.table_samples, self.watch);
        self.columns.par_extend(tables.par_chunks(1).map(|table| {
            let reader = Reader::new(table, inputs);
            self.words
                .iter()
                .flat_map(|part| reader.levels(table, part, part.len() / inputs.count()).remove(0))
                .collect()
        }));
        self.tables.extend(tables);
        Ok(())
    }

    /// Adds up to so many masks of `weight` bits, each for what the others miss.
    pub fn search(&mut self, masks: usize, weight: u32) -> Result<(), ModtError> {
        let (mut forest, mut logits) = (Forest::default(), vec![0.0; self.labels.len()]);
        let (stream, watch) =
            (self.design.stream(Purpose::Validation), std::mem::replace(&mut self.watch, &|_, _, _| ()));
        for (turn, batch) in pieces(masks, MASKS_A_TURN).enumerate() {
            watch("searching", batch.start as u64, masks as u64);
            if self.masks() > 0 {
                let grower = Grower::new(SKETCH, &self.columns, &self.labels, &mut logits, turn as u64);
                forest.0.extend(grower.forest(TREES_A_TURN, |_| ()).0);
            }
            let mistakes = self.mistakes(&forest, &stream, turn);
            let seeds: Vec<u64> = batch.map(|index| scramble(self.design.seed, index as u64)).collect();
            let chains = seeds.par_chunks(MASKS_A_CHAIN).map(|seeds| mistakes.masks(weight, seeds.iter().copied()));
            self.add(&chains.collect::<Vec<_>>().concat())?;
        }
        self.watch = watch;
        Ok(())
    }

    fn mistakes(&self, forest: &Forest, stream: &Stream, turn: usize) -> Mistakes {
        let (inputs, wave) = (self.design.setting.inputs(), self.labels.len().min(DRAW));
        let (tables, reader, mut all) = (&self.tables, Reader::new(&self.tables, inputs), Mistakes::new(inputs));
        for draw in 0..DRAWS_A_TURN {
            let parts = pieces(wave, 8 * PART).collect::<Vec<_>>().into_par_iter().map(|part| {
                let first = (turn * DRAWS_A_TURN + draw) as u64 * wave as u64 + part.start as u64;
                let Samples { labels, pairs } = stream.draw(first, part.len());
                let (words, mut kept) = (inputs.of(&pairs), Mistakes::new(inputs));
                let mut logits = forest.logits(&reader.levels(tables, &words, part.len()));
                logits.resize(part.len(), 0.0);
                for (index, (logit, label)) in logits.into_iter().zip(labels).enumerate() {
                    if fraction(scramble(first, index as u64)) < (score(logit) - label as f32).abs() {
                        kept.push(words.chunks(part.len()).map(|column| column[index]), label);
                    }
                }
                kept
            });
            parts.collect::<Vec<_>>().into_iter().for_each(|part| all.append(part));
            if 3 * all.len() >= wave {
                break;
            }
        }
        all
    }

    /// Keeps the masks whose splits gain most in some quick trees.
    pub fn keep(&mut self, masks: usize) {
        // A mask that only repeats a better one shows that once the worst are gone.
        while self.masks() > masks {
            let gains = self.grow("ranking", SKETCH, RANKING_TREES).gains(self.masks());
            let mut ranked: Vec<_> = gains.into_iter().zip(self.tables.drain(..).zip(self.columns.drain(..))).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            ranked.truncate(masks.max(ranked.len() / 2));
            (self.tables, self.columns) = ranked.into_iter().map(|(_, both)| both).unzip();
        }
    }

    fn grow(&self, activity: &str, growth: Growth, trees: usize) -> Forest {
        let mut logits = vec![0.0; self.labels.len()];
        let grower = Grower::new(growth, &self.columns, &self.labels, &mut logits, self.design.seed);
        grower.forest(trees, |done| (self.watch)(activity, done, trees as u64))
    }

    /// `origin` says where the masks came from.
    pub fn finish(self, origin: String) -> Result<Modt, ModtError> {
        if self.tables.is_empty() {
            return Err(ModtError::NoMasks);
        }
        let forest = self.grow("boosting", Growth::BOOSTING, self.design.trees);
        Ok(Modt::new(self.design, origin, self.tables, forest))
    }
}
