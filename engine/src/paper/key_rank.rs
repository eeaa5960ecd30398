//! The average key rank distinguisher: its accuracy, its agreement with a network, and what both cost.

use super::published::{self, NETWORK_SLACK, rate_checks, rates};
use super::{Lab, PaperError, Parts};
use crate::distinguisher::Distinguisher;
use crate::pairs::{Setting, SettingRequest};
use crate::report::{Cell, Check, Figure, Measured, Part};
use crate::table::{ApproximateTable, Approximation, Lookup};
use std::rc::Rc;

/// As many as a network is given.
const REAL_PAIRS: u64 = 10_000_000;
/// With no mask given, a block of up to so many bits is taken whole.
const WHOLE_BITS: usize = 26;

struct KeyRank {
    table: Rc<ApproximateTable>,
    distinguisher: Box<dyn Distinguisher>,
    seconds: f64,
    /// The setting's rounds, if the paper has this very table.
    published: Option<usize>,
}

/// The paper's table, for any setting: by this mask, or the paper's for its cipher, or a small block's every bit.
pub fn average_key_rank(setting: &Setting, mask: Option<&str>, seed: u64) -> Result<Approximation, PaperError> {
    let notation = setting.notation();
    let mask = match mask {
        Some(mask) => notation.read_block(mask)?,
        None if setting.cipher().reference() == "speck32/64" => notation.read_block(published::MASK)?,
        None if notation.block_bits() <= WHOLE_BITS => notation.whole(vec![0; notation.block_words]).mask,
        None => return Err(PaperError::Misfit(format!("a mask for the differences of {}", setting.cipher().name()))),
    };
    let inputs = Some(Approximation::default_inputs(setting).into());
    let setting = setting.with(SettingRequest { inputs, ..Default::default() })?;
    Ok(Approximation { setting, mask, lookup: Lookup::Averaged, pairs: REAL_PAIRS, seed })
}

impl KeyRank {
    fn new(lab: &Lab, setting: &Setting) -> Result<Self, PaperError> {
        let (design, start) = (average_key_rank(setting, lab.mask.as_deref(), lab.seed)?, lab.host.seconds());
        let published =
            published::rounds(setting).filter(|_| setting.notation().show_difference(&design.mask) == published::MASK);
        let table = Rc::new(ApproximateTable::count(design, lab.memory)?);
        Ok(Self {
            seconds: lab.host.seconds() - start,
            distinguisher: table.distinguisher(&lab.device)?,
            table,
            published,
        })
    }

    fn note(&self) -> Part {
        let Approximation { setting, mask, pairs, lookup, .. } = self.table.design();
        let fewer = if lookup.rounds(setting) < setting.rounds() { " of one round fewer" } else { "" };
        let (mask, words) = (setting.notation().show_difference(mask), setting.inputs().expressions());
        Part::note(format!(
            "A table counts {pairs} real pairs{fewer}, by the bits {mask} of {words}. A pair is called real if its \
             cell, on average over the last round's keys, is fuller than random pairs would make it."
        ))
    }
}

pub async fn accuracy(lab: &Lab<'_>) -> Parts {
    let (mut note, mut checks) = (None, Vec::new());
    for setting in lab.settings(&[5, 6, 7])? {
        let rank = KeyRank::new(lab, &setting)?;
        let printed = if rank.published.is_some() { rates(published::TABLE_7, &setting) } else { &[] };
        checks.extend(rate_checks(
            &format!("{} rounds", setting.rounds()),
            &lab.test(&*rank.distinguisher, &setting).await?,
            printed,
            0.0,
        ));
        note = Some(rank.note());
    }
    Ok(note.into_iter().chain([Part::comparison("Average key rank", checks)]).collect())
}

pub async fn agreement(lab: &Lab<'_>) -> Parts {
    let mut parts = Vec::new();
    for setting in lab.settings(&[5, 6])? {
        let (rank, subject) = (KeyRank::new(lab, &setting)?, lab.subject(&setting).await?);
        let agreement = lab.agreement(&*rank.distinguisher, &subject).await?;
        let samples = agreement.tallies[0].samples();
        let [[both_random, only_network], [only_rank, both_real]] = agreement.verdicts;
        let printed: &[&str] = match rank.published {
            Some(5) => &["0.976", "0.466", "0.510", "0.0148", "0.00953"],
            Some(6) => &["0.9498"],
            _ => &[],
        };
        let found = [
            ("the same verdict", agreement.same()),
            ("both say real", both_real),
            ("both say random", both_random),
            ("only average key rank says real", only_rank),
            ("only the model says real", only_network),
        ];
        let checks = found.into_iter().enumerate().map(|(index, (name, count))| {
            let figure = printed.get(index).map(|printed| Figure::sampled(printed, 1e5).with_slack(NETWORK_SLACK));
            Check::new(name, Measured::Share(count, samples), figure)
        });
        parts.push(Part::comparison(format!("{} rounds, beside {}", setting.rounds(), subject.name), checks.collect()));
    }
    Ok(parts)
}

pub async fn cost(lab: &Lab<'_>) -> Parts {
    let setting = lab.setting(5)?;
    if Lookup::Averaged.rounds(&setting) == setting.rounds() {
        return Err(PaperError::Misfit(
            "a last key that does not mask the whole block, or there is nothing to average".into(),
        ));
    }
    let (rank, subject) = (KeyRank::new(lab, &setting)?, lab.subject(&setting).await?);
    let (by_key, is_published) = (rank.table.key_by_key()?, rank.published == Some(5));
    let count = |name: String, count: usize, printed| {
        Check::new(name, Measured::Whole(count as u64), is_published.then(|| Figure::exact(printed)))
    };
    let mut checks = vec![
        count("average key rank: keys that change the cell".into(), by_key.keys(), "4096"),
        count("average key rank: one-round decryptions".into(), 2 * by_key.keys(), "8192"),
    ];
    let products = subject.model.as_ref().map(|model| model.network.architecture().layout().multiplications());
    checks.extend(products.map(|products| count(format!("{}: multiplications", subject.name), products, "137280")));

    let (samples, mut rows) = (lab.size(1_000_000) as usize, Vec::new());
    for (name, distinguisher, samples) in [
        (&subject.name[..], &*subject.distinguisher, samples),
        ("average key rank, key by key", &by_key, (8 * samples).div_ceil(by_key.keys()).min(samples)),
        ("average key rank, as ndlab scores it", &*rank.distinguisher, samples),
    ] {
        let pairs = lab.stream(&setting).draw_many(0, samples).pairs;
        // The first call may compile kernels.
        distinguisher.logits(&pairs.slice(0..1)).await?;
        let start = lab.host.seconds();
        distinguisher.logits(&pairs).await?;
        rows.push([name.into(), samples.into(), Cell::Number(samples as f64 / (lab.host.seconds() - start), 0)]);
    }
    Ok(vec![
        rank.note(),
        Part::comparison("Operations for one pair", checks),
        Part::table("Measured speed", ["distinguisher", "pairs", "pairs a second"], rows),
        Part::note(format!("Counting the table took {:.2} s. Average key rank always runs on the CPU.", rank.seconds)),
    ])
}
