//! What the real pairs with the highest scores, the good set, have in common, and what those with the lowest have.

use super::published::{self, NETWORK_SLACK};
use super::sampling::{Block, Sampler, Scored, Set, bit_names, block, by_frequency, ones, words};
use super::{Lab, PaperError, Parts};
use crate::distinguisher::Subject;
use crate::distinguisher::{is_real, score};
use crate::report::{Cell, Chart, Check, Figure, Measured, Part, Series, Style};
use std::collections::HashSet;

/// The paper says 100,000, but its counts fit this.
const PAIRS: u64 = 1_000_000;
/// Of the commonest differences: those that are listed, and those that are studied.
const LISTED: usize = 25;
const STUDIED: usize = 1000;
const PAIRS_A_DIFFERENCE: u64 = 10_000;

fn is_good(logit: f32) -> bool {
    score(logit) > 0.9
}

fn is_bad(logit: f32) -> bool {
    score(logit) < 0.1
}

/// The subject, its scores of real pairs, whether the paper has figures for it, and a note on the two sets.
async fn sets(lab: &Lab<'_>) -> Result<(Subject, Scored, bool, Part), PaperError> {
    let setting = lab.setting(5)?;
    let subject = lab.subject(&setting).await?;
    let scored = Scored::new(lab, &subject, Set::Found, lab.size(PAIRS)).await?;
    let [good, bad] = [is_good, is_bad].map(|is_in| scored.logits.iter().filter(|&&logit| is_in(logit)).count());
    if good == 0 {
        return Err(PaperError::Misfit(format!(
            "a model that scores some real pairs above 0.9, and {} scores none so",
            subject.name
        )));
    }
    let note = format!(
        "Of {} real pairs after {} rounds, {} scores {good} above 0.9, the good set, and {bad} below 0.1, the bad set.",
        scored.logits.len(),
        setting.rounds(),
        subject.name
    );
    Ok((subject, scored, published::rounds(&setting) == Some(5), Part::note(note)))
}

/// These are such small shares of all pairs that the slack is taken of the count, or nothing could miss.
fn count_figure(printed: &str) -> Figure {
    Figure::sampled(printed, PAIRS as f64).with_slack(NETWORK_SLACK * printed.parse().unwrap_or(0.0))
}

fn commonest(counted: &[(Block, u64)], most: usize) -> Vec<Block> {
    counted.iter().take(most).map(|&(block, _)| block).collect()
}

/// For each difference: of random pairs with it, encrypted through so many more rounds, how many are scored real.
async fn scored_real(
    lab: &Lab<'_>,
    subject: &Subject,
    differences: &[Block],
    rounds: usize,
    each: u64,
) -> Result<Vec<u64>, PaperError> {
    let logits =
        Sampler::new(lab, subject.setting.cipher(), rounds, 0)?.logits(lab, subject, differences, each).await?;
    Ok(logits
        .chunks(each as usize)
        .map(|logits| logits.iter().filter(|&&logit| is_real(logit)).count() as u64)
        .collect())
}

pub async fn experiment_a(lab: &Lab<'_>) -> Parts {
    let (subject, scored, is_published, note) = sets(lab).await?;
    let (notation, counted, each) =
        (subject.setting.notation(), by_frequency(scored.chosen(0, is_good)), lab.size(PAIRS_A_DIFFERENCE));
    let real = scored_real(lab, &subject, &commonest(&counted, LISTED), 0, each).await?;
    let rows = counted.iter().zip(real).map(|(&(block, count), real)| {
        [
            notation.show_difference(&words(block, notation)).into(),
            (count as usize).into(),
            Cell::Number(real as f64 / each as f64, 3),
        ]
    });
    let title = format!("The good set's commonest differences, and how {each} random pairs with each are scored");
    let mut parts = vec![note, Part::table(title, ["difference", "good pairs", "scored real"], rows)];

    if is_published {
        let listed = published::TABLE_3.iter().map(|(text, ..)| Ok(block(&notation.read_difference(text)?, notation)));
        let listed: Vec<Block> = listed.collect::<Result<_, PaperError>>()?;
        let real = scored_real(lab, &subject, &listed, 0, each).await?;
        let checks =
            published::TABLE_3.iter().zip(listed).zip(real).flat_map(|((&(text, count, share), listed), real)| {
                let found = counted.iter().find(|(block, _)| *block == listed).map_or(0, |&(_, count)| count);
                let share = Figure::sampled(share, PAIRS_A_DIFFERENCE as f64).with_slack(NETWORK_SLACK);
                [
                    Check::new(
                        format!("{text}: good pairs"),
                        Measured::Count(found, scored.logits.len() as u64, PAIRS),
                        Some(count_figure(count)),
                    ),
                    Check::new(format!("{text}: scored real"), Measured::Share(real, each), Some(share)),
                ]
            });
        parts.push(Part::comparison("The paper's 25 differences, with counts in a million pairs", checks.collect()));
    }

    let (mut checks, each) = (Vec::new(), each / 10);
    for undone in 0..=2 {
        let studied = commonest(&by_frequency(scored.chosen(undone, is_good)), STUDIED);
        let real = scored_real(lab, &subject, &studied, undone, each).await?;
        let name = format!("round {}: scored real, on average", subject.setting.rounds() - undone);
        // The paper has "about 75%" for the last round, and "99% or 100%" for almost all of the others.
        let figure =
            (is_published && undone > 0).then(|| Figure::sampled("0.99", 1e7).with_slack(NETWORK_SLACK).or_more());
        checks.push(
            Check::new(name, Measured::Share(real.iter().sum(), each * studied.len() as u64), figure)
                .reduced_if(lab.quick),
        );
    }
    let title = format!(
        "{each} random pairs with each of the {STUDIED} commonest differences at a round, encrypted on to the end"
    );
    parts.push(Part::comparison(title, checks));
    Ok(parts)
}

pub async fn experiment_b(lab: &Lab<'_>) -> Parts {
    let (subject, found, is_published, note) = sets(lab).await?;
    let (tried, mut checks) = (Scored::new(lab, &subject, Set::Tried, lab.size(PAIRS)).await?, Vec::new());
    for (undone, distinct, kept) in published::EXPERIMENT_B {
        let (name, pairs) = (format!("round {}", subject.setting.rounds() - undone), found.logits.len() as u64);
        let differences: HashSet<Block> = found.chosen(undone, is_good).into_iter().collect();
        let figure = is_published.then(|| count_figure(distinct));
        checks.push(Check::new(
            format!("{name}: differences in the good set"),
            Measured::Count(differences.len() as u64, pairs, pairs),
            figure,
        ));
        checks.extend(tried.filtered(
            &name,
            undone,
            |block| differences.contains(&block),
            is_published.then_some(kept),
            NETWORK_SLACK,
        ));
    }
    let checks = checks.into_iter().map(|check| check.reduced_if(lab.quick)).collect();
    Ok(vec![
        note,
        Part::comparison("Fresh real pairs, kept where a good pair had their difference at that round", checks),
    ])
}

pub async fn biases(lab: &Lab<'_>) -> Parts {
    let (subject, scored, is_published, note) = sets(lab).await?;
    let (notation, mut parts) = (subject.setting.notation(), vec![note]);
    for undone in [2, 1] {
        let round = subject.setting.rounds() - undone;
        let (mut series, mut checks) = (Vec::new(), Vec::new());
        for ((name, is_in), printed) in
            [("good", is_good as fn(f32) -> bool), ("bad", is_bad)].into_iter().zip(published::TABLE_4)
        {
            let studied = commonest(&by_frequency(scored.chosen(undone, is_in)), STUDIED);
            let (ones, count) = (ones(&studied, notation), studied.len() as u64);
            if count > 0 {
                let values = ones.iter().map(|&ones| ones as f64 / count as f64 - 0.5).collect();
                series.push(Series { name: format!("{name} set"), values, marks: String::new() });
            }
            checks.extend(bit_names(notation).into_iter().zip(ones).zip(printed.split_whitespace()).map(
                |((bit, ones), printed)| {
                    let figure = Figure::sampled(printed, STUDIED as f64).with_slack(NETWORK_SLACK);
                    Check::new(format!("{name} set, bit {bit}"), Measured::Bias(ones, count), Some(figure))
                        .reduced_if(lab.quick)
                },
            ));
        }
        let title = format!("Bias towards 1 in the {STUDIED} commonest differences after round {round}");
        parts.push(Part::Chart(Chart {
            title,
            style: Style::Bars,
            axis: "bit".into(),
            categories: bit_names(notation),
            series,
        }));
        if is_published && undone == 1 {
            parts.push(Part::note("The paper says that its table is of round 3, but its signs are those of round 4."));
            parts.push(Part::comparison("After round 4", checks));
        }
    }
    Ok(parts)
}
