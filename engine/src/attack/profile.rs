//! The wrong-key response profile: how a distinguisher's score falls off as the last round is undone with a wrong key.

use super::peeler::Peeler;
use super::{AttackError, check_size, go_on};
use crate::cipher::Cipher;
use crate::distinguisher::{LastRound, Subject, score};
use crate::host::Host;
use crate::lanes::pieces;
use crate::pairs::{Pairs, Purpose, RealPairs, Stream, scramble};
use crate::report::{Cell, Chart, Part, Report, Series, Style};
use rayon::prelude::*;

/// That one thread makes at a time.
const TASK: usize = 1 << 12;
/// Pairs whose logits tell one distinguisher from another, in the cache.
const FINGERPRINT: usize = 1 << 10;
/// Of the picture.
const BARS: usize = 128;

/// By offset, which is the XOR of the key that is tried and the right one.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Profile {
    /// For each offset. Zero and the single bits have more.
    pub pairs: usize,
    /// Of the score, from 0 to 1, on real pairs of one round more.
    pub mean: Vec<f32>,
    pub deviation: Vec<f32>,
}

impl Profile {
    pub const MAX_PAIRS: u64 = 1 << 20;

    /// From the host's cache, or else measured and kept there. Every pair is a new one, with its own key.
    pub async fn of(host: &dyn Host, subject: &Subject, pairs: u64) -> Result<Self, AttackError> {
        let peeler = Peeler::new(subject, subject.setting.rounds() + 1)?;
        let pairs = check_size("the number of pairs for each offset", pairs, 2..=Self::MAX_PAIRS)?;
        let name = format!("{:016x}-{pairs}.profile", fingerprint(subject).await?);
        if let Some(profile) = host.cached(&name).and_then(|bytes| Self::from_bytes(&bytes, pairs, peeler.keys())) {
            return Ok(profile);
        }
        let measure = async |offsets: &[u32], pairs| Self::measure(host, subject, peeler.round(), offsets, pairs).await;
        let mut profile = measure(&Vec::from_iter(0..peeler.keys() as u32), pairs).await?;
        let near = Vec::from_iter([0].into_iter().chain((0..peeler.round().bits()).map(|bit| 1 << bit)));
        let close = measure(&near, profile.near_pairs()).await?;
        for (at, offset) in near.into_iter().map(|offset| offset as usize).enumerate() {
            (profile.mean[offset], profile.deviation[offset]) = (close.mean[at], close.deviation[at]);
        }
        let numbers = profile.mean.iter().chain(&profile.deviation);
        host.cache(&name, &Vec::from_iter(numbers.flat_map(|number| number.to_le_bytes())));
        Ok(profile)
    }

    fn from_bytes(bytes: &[u8], pairs: usize, keys: usize) -> Option<Self> {
        let mut mean = Vec::from_iter(bytes.as_chunks().0.iter().map(|&number| f32::from_le_bytes(number)));
        let is_whole = bytes.len() == 8 * keys && mean.iter().all(|number| (0.0..=1.0).contains(number));
        is_whole.then(|| Self { pairs, deviation: mean.split_off(keys), mean })
    }

    /// Of these offsets alone.
    async fn measure(
        host: &dyn Host,
        subject: &Subject,
        round: &LastRound,
        offsets: &[u32],
        pairs: usize,
    ) -> Result<Self, AttackError> {
        let (setting, keys) = (&subject.setting, offsets.len() as u64);
        let difference = setting.whole_difference()?;
        let source = with_last_key(setting.cipher(), setting.rounds() + 1)?;
        let (total, mut sums) = (keys * pairs as u64, vec![[0.0; 2]; keys as usize]);
        let call = subject.distinguisher.appetite().next_multiple_of(TASK);
        for first in (0..total).step_by(call) {
            go_on(host)?;
            let tasks = Vec::from_iter(pieces(call.min((total - first).min(u32::MAX.into()) as usize), TASK));
            let undone = tasks.into_par_iter().map(|task| {
                let indices = first + task.start as u64..first + task.end as u64;
                let offsets =
                    round.keys(&Vec::from_iter(indices.clone().map(|index| offsets[(index % keys) as usize])));
                let mut columns = source.draw(indices, |_, word| difference[word]);
                columns.iter_mut().rev().zip(offsets.iter().rev()).for_each(|(key, offset)| *key ^= offset);
                round.undone(&columns)
            });
            let logits = subject.distinguisher.logits(&Pairs::joined(undone.collect::<Vec<_>>().iter())).await?;
            for (index, &logit) in (first..).zip(&logits) {
                let (score, [sum, squares]) = (f64::from(score(logit)), &mut sums[(index % keys) as usize]);
                (*sum, *squares) = (*sum + score, *squares + score * score);
            }
            host.progress(&format!("the profile of {}", subject.name), first + logits.len() as u64, total);
        }
        let count = pairs as f64;
        let variance = |[sum, squares]: &[f64; 2]| (squares - sum * sum / count).max(0.0) / (count - 1.0);
        let mean = sums.iter().map(|[sum, _]| (sum / count) as f32).collect();
        Ok(Self { pairs, mean, deviation: sums.iter().map(|sums| variance(sums).sqrt() as f32).collect() })
    }

    /// For offset 0 and for each single bit, which say most.
    fn near_pairs(&self) -> usize {
        (self.pairs * self.mean.len() / 64).max(self.pairs).max(1 << 13)
    }

    /// Of the mean of one offset.
    pub fn standard_error(&self) -> f64 {
        let squares: f64 = self.deviation.iter().map(|&deviation| f64::from(deviation).powi(2)).sum();
        (squares / (self.mean.len() * self.pairs) as f64).sqrt()
    }

    pub fn overall(&self) -> f64 {
        average(&self.mean)
    }

    pub fn to_csv(&self) -> String {
        let row = |(offset, (mean, deviation))| format!("{offset},{mean},{deviation}\n");
        let rows = self.mean.iter().zip(&self.deviation).enumerate().map(row);
        ["offset,mean,deviation\n".into()].into_iter().chain(rows).collect::<Vec<String>>().concat()
    }

    pub fn report(&self, subject: &Subject) -> Report {
        let (keys, overall) = (self.mean.len(), self.overall());
        let (bits, group) = (keys.ilog2() as usize, keys.div_ceil(BARS));
        let note = format!(
            "Real pairs of {} rounds, with the last undone by the right key XOR an offset: {} pairs for each of {keys} \
             offsets, which leaves a standard error of {:.4}, and {} for 0 and for each single bit. The mean score is \
             {:.4} at offset 0, and {overall:.4} over all.",
            subject.setting.rounds() + 1,
            self.pairs,
            self.standard_error(),
            self.near_pairs(),
            self.mean[0]
        );
        let bars = |title: String, axis: &str, categories: Vec<String>, means: Vec<f64>| {
            let values = means.into_iter().map(|mean| mean - overall).collect();
            let series = vec![Series { name: "mean score, less the overall one".into(), values, marks: String::new() }];
            Part::Chart(Chart { title, style: Style::Bars, axis: axis.into(), categories, series })
        };
        let by_offset = bars(
            format!("The response by offset, in groups of {group}"),
            "first offset",
            (0..keys).step_by(group).map(|offset| format!("{offset:#x}")).collect(),
            self.mean.chunks(group).map(average).collect(),
        );
        let by_bit = bars(
            "The response with one wrong bit".into(),
            "bit",
            (0..bits).map(|bit| bit.to_string()).collect(),
            (0..bits).map(|bit| self.mean[1 << bit].into()).collect(),
        );
        let by_weight = (0..=bits).map(|weight| {
            let means = self.mean.iter().enumerate().filter(|(offset, _)| offset.count_ones() as usize == weight);
            let means = Vec::from_iter(means.map(|(_, &mean)| mean));
            [weight.into(), means.len().into(), Cell::Number(average(&means), 4)]
        });
        let by_weight = Part::table("By the number of wrong bits", ["wrong bits", "offsets", "mean score"], by_weight);
        let title = format!("The wrong-key response of {}", subject.name);
        Report { id: "profile".into(), title, parts: vec![Part::note(note), by_weight, by_bit, by_offset] }
    }
}

fn average(numbers: &[f32]) -> f64 {
    numbers.iter().copied().map(f64::from).sum::<f64>() / numbers.len() as f64
}

/// Each pair is followed by the key of its last round.
fn with_last_key(cipher: &Cipher, rounds: usize) -> Result<RealPairs, AttackError> {
    let (last_key, same) = (cipher.round_keys(rounds - 1..rounds)?, vec![0; cipher.notation().key_words]);
    Ok(RealPairs::related(cipher, rounds, &same, (0, Purpose::Validation), |builder, pairs, key| {
        [pairs[rounds].clone(), builder.inline(&last_key, key)].concat()
    })?)
}

/// Of the setting and of what the distinguisher does, whatever its kind and its name.
async fn fingerprint(Subject { setting, distinguisher, .. }: &Subject) -> Result<u64, AttackError> {
    let logits = distinguisher.logits(&Stream::new(setting, 0, Purpose::Validation).draw(0, FINGERPRINT).pairs).await?;
    let text = format!("{setting}{}", setting.cipher().essence());
    let words = logits.iter().map(|logit| logit.to_bits()).chain(text.bytes().map(u32::from));
    Ok(words.fold(0, |hash, word| scramble(hash, word.into())))
}
