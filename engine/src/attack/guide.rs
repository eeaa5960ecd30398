//! The Bayesian key search. The profile says how alike the scores of two keys are. So for every key, the scores so far
//! have a likelihood of being the slopes of a peak there, and the likeliest keys are tried next.

use super::peeler::{Cost, Peeler};
use super::{AttackError, Profile, walsh};
use crate::distinguisher::Subject;
use crate::host::Host;
use crate::lanes::{Line, add_scaled, floats, padded};
use crate::pairs::{Pairs, scramble};
use rayon::prelude::*;
use std::cell::Cell;
use std::collections::BTreeSet;

/// In a profile, at first and at most. Few will do, since its noise is then taken out.
const PROFILE_PAIRS: [usize; 2] = [1 << 18, 1 << 24];
/// A Walsh coefficient of the profile below so many standard errors is noise.
const LEAST_SIGMAS: f64 = 3.5;
/// The share of a score's variance that the profile does not explain.
const NOISE: f32 = 0.1;
/// Of the peak that is looked for, in standard deviations of a random key's score.
const HEIGHT: f32 = 4.5;
/// Of Gauss and Seidel's iteration.
const SWEEPS: usize = 8;
/// Random keys at the start of a search, and keys in each later step.
const FIRST: usize = 32;
const STEP: usize = 16;
/// A step takes its keys from so many of the likeliest, and no two that are more alike than this.
const CANDIDATES: usize = 384;
const ALIKE: f32 = 0.55;
/// The keys most like one, that a climb looks at besides those a bit away.
const NEIGHBOURS: usize = 64;

/// A key's number, and its score.
pub type Scored = (u32, f32);

pub fn best_first(scored: &mut [Scored]) {
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
}

/// The profile without its noise.
pub struct Likeness {
    /// Of the correlation, and of its square.
    spectra: [Vec<Line>; 2],
    /// The correlation of two keys' scores, by their offset.
    by_offset: Vec<f32>,
}

impl Likeness {
    /// The profile's few Walsh coefficients that stand out give the wide slopes. The many others, which make its
    /// peak, are taken as if each wrong bit cost its own share of the response, whatever the other bits.
    pub fn new(profile: &Profile) -> Self {
        let (keys, overall) = (profile.mean.len(), profile.overall() as f32);
        let above = Vec::from_iter(profile.mean.iter().map(|mean| mean - overall));
        let mut spectrum = vec![above[0].max(f32::EPSILON) * keys as f32];
        for bit in 0..keys.ilog2() {
            let kept = (above[1 << bit] / above[0].max(f32::EPSILON)).clamp(0.0, 1.0);
            spectrum = [1.0 + kept, 1.0 - kept]
                .iter()
                .flat_map(|part| spectrum.iter().map(move |it| it * part / 2.0))
                .collect();
        }
        let least = (LEAST_SIGMAS * profile.standard_error() * (keys as f64).sqrt()) as f32;
        for (value, measured) in spectrum.iter_mut().zip(walsh::transform(&above)) {
            *value = if measured > least { measured } else { *value };
        }
        let total: f32 = spectrum.iter().sum();
        spectrum.iter_mut().for_each(|value| *value /= total);
        let by_offset = walsh::transform(&spectrum);
        let squares = walsh::transform(&Vec::from_iter(by_offset.iter().map(|it| it * it / keys as f32)));
        Self { spectra: [padded(&spectrum), padded(&squares)], by_offset }
    }

    pub fn of(&self, key: u32, other: u32) -> f32 {
        self.by_offset[(key ^ other) as usize]
    }

    /// For every key, its log likelihood but for a factor: with `y` the scores less their mean, `K` their correlations
    /// and `r` theirs with this key, `r K^-1 (y - r height / 2)`. In the second term `K` counts as its squares' row sums.
    pub fn likelihoods(&self, tried: &[Scored]) -> Vec<Line> {
        let first = &tried[..tried.len().min(FIRST)];
        let mean = first.iter().map(|(_, score)| score).sum::<f32>() / first.len() as f32;
        let variance = first.iter().map(|(_, score)| (score - mean).powi(2)).sum::<f32>() / first.len() as f32;
        let mut rows = Vec::with_capacity(tried.len().pow(2));
        tried.iter().for_each(|a| rows.extend(tried.iter().map(|b| self.of(a.0, b.0))));
        let mut weights = Vec::from_iter(tried.iter().map(|&(key, _)| (key, 0.0)));
        let mut unexplained = Vec::from_iter(tried.iter().map(|(_, score)| score - mean));
        for (at, row) in (0..SWEEPS).flat_map(|_| rows.chunks(tried.len()).enumerate()) {
            let change = (unexplained[at] - NOISE * weights[at].1) / (1.0 + NOISE);
            weights[at].1 += change;
            add_scaled(&mut unexplained, row, -change);
        }
        let seen = tried
            .iter()
            .zip(rows.chunks(tried.len()))
            .map(|(&(key, _), row)| (key, -HEIGHT * variance.sqrt() / 2.0 / row.iter().map(|it| it * it).sum::<f32>()));
        walsh::convolutions([(&weights, &self.spectra[0]), (&Vec::from_iter(seen), &self.spectra[1])])
    }

    fn next_keys(&self, tried: &[Scored]) -> Vec<u32> {
        let (likelihoods, mut keys) = (self.likelihoods(tried), Vec::new());
        for (key, _) in highest(&floats(&likelihoods)[..self.by_offset.len()], CANDIDATES) {
            if keys.len() < STEP
                && keys.iter().all(|&old| self.of(key, old) < ALIKE)
                && tried.iter().all(|old| old.0 != key)
            {
                keys.push(key);
            }
        }
        keys
    }
}

/// So many, with their places, the highest first.
fn highest(values: &[f32], count: usize) -> Vec<Scored> {
    // The maxima of many groups give a bound that few values pass.
    let mut maxima = values[..values.len().min(count.next_power_of_two() * 4)].to_vec();
    for group in values.chunks(maxima.len()) {
        maxima.iter_mut().zip(group).for_each(|(most, &value)| *most = if value > *most { value } else { *most });
    }
    let last = count.min(maxima.len()) - 1;
    let bound = *maxima.select_nth_unstable_by(last, |a, b| b.total_cmp(a)).1;
    let mut passing = Vec::from_iter((0..).zip(values.iter().copied()).filter(|&(_, value)| value >= bound));
    best_first(&mut passing);
    passing.truncate(count);
    passing
}

pub struct Guide {
    pub peeler: Peeler,
    likeness: Likeness,
    /// Random keys so far.
    drawn: Cell<u64>,
}

impl Guide {
    pub async fn new(host: &dyn Host, subject: &Subject, peeler: Peeler) -> Result<Self, AttackError> {
        let [few, most] = PROFILE_PAIRS.map(|all| ((all / peeler.keys()) as u64).clamp(2, Profile::MAX_PAIRS));
        let mut profile = Profile::of(host, subject, few).await?;
        // A weak distinguisher needs more, for its peak to stand above an offset's standard error.
        let lack = (profile.standard_error() / (f64::from(profile.mean[0]) - profile.overall())).powi(2);
        if lack > 1.0 {
            let pairs = ((2.0 * lack * few as f64) as u64).min(most).next_power_of_two();
            profile = Profile::of(host, subject, pairs).await?;
        }
        Ok(Self { likeness: Likeness::new(&profile), peeler, drawn: Cell::new(0) })
    }

    /// So that a trial does not depend on those before it.
    pub fn restart(&self) -> Cost {
        self.drawn.set(0);
        self.peeler.cost.take()
    }

    /// The best keys around this one, the best first. They are on the top of its slope.
    pub async fn rivals(&self, host: &dyn Host, pairs: &Pairs, key: u32) -> Result<Vec<Scored>, AttackError> {
        let alike = highest(&self.likeness.by_offset, NEIGHBOURS).into_iter().map(|(offset, _)| offset);
        let offsets = Vec::from_iter(alike.chain([0]).chain((0..self.peeler.round().bits()).map(|bit| 1 << bit)));
        let (mut scored, mut seen, mut centre) = (Vec::<Scored>::new(), BTreeSet::new(), key);
        loop {
            let fresh = offsets.iter().map(|offset| centre ^ offset).filter(|&key| seen.insert(key));
            let guesses = Vec::from_iter(fresh.map(|key| (pairs, key)));
            scored.extend(guesses.iter().map(|guess| guess.1).zip(self.peeler.scores(host, &guesses).await?));
            best_first(&mut scored);
            if std::mem::replace(&mut centre, scored[0].0) == scored[0].0 {
                return Ok(scored);
            }
        }
    }

    /// How many searches at once fill a call to the distinguisher.
    pub fn wave(&self, pairs: usize) -> usize {
        self.peeler.appetite() / (STEP * pairs)
    }

    /// Searches each list of pairs, from random keys and the `hints`. Gives the keys that each tried, the best first.
    pub async fn search(
        &self,
        host: &dyn Host,
        lists: &[&Pairs],
        hints: &[u32],
        steps: usize,
    ) -> Result<Vec<Vec<Scored>>, AttackError> {
        let random = || (scramble(0, self.drawn.replace(self.drawn.get() + 1)) % self.peeler.keys() as u64) as u32;
        let first = |_| std::iter::repeat_with(random).take(FIRST).chain(hints.iter().copied()).collect();
        let mut next: Vec<Vec<u32>> = lists.iter().map(first).collect();
        let (mut tried, likeness) = (vec![Vec::new(); lists.len()], &self.likeness);
        for step in 0..=steps {
            if step > 0 {
                next = tried.par_iter().map(|tried: &Vec<Scored>| likeness.next_keys(tried)).collect();
            }
            let guesses = lists.iter().zip(&next).flat_map(|(&pairs, keys)| keys.iter().map(move |&key| (pairs, key)));
            let mut scores = self.peeler.scores(host, &Vec::from_iter(guesses)).await?.into_iter();
            for (tried, keys) in tried.iter_mut().zip(&next) {
                tried.extend(keys.iter().copied().zip(&mut scores));
            }
        }
        tried.iter_mut().for_each(|tried| best_first(tried));
        Ok(tried)
    }
}
