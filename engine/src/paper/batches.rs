//! Verdicts on batches of pairs: from each pair's score, and by a network that reads the whole batch.

use super::published::{self, NETWORK_SLACK};
use super::{Lab, PaperError, Parts};
use crate::distinguisher::{Rule, Subject};
use crate::evaluation::Tally;
use crate::model::Model;
use crate::network::Shape;
use crate::pairs::SettingRequest;
use crate::report::{Check, Figure, Measured, Part};
use crate::training::Stage;
use std::collections::BTreeMap;

pub async fn with_networks(lab: &Lab<'_>) -> Parts {
    let mut parts = vec![Part::note(
        "A batch is all real or all random, under one key. The paper's text speaks of the median score, but only the mean \
         gives its figures. The 2D network has Gohr's block with 3 by 3 convolutions, where the paper's has nine such \
         layers, and it sees each sample once. It starts from that of one round fewer, where there is one.",
    )];
    let mut networks = BTreeMap::new();
    for setting in lab.settings(&[5, 6])? {
        let (subject, mut checks) = (lab.subject(&setting).await?, Vec::new());
        for pairs in if setting.rounds() <= 5 { &[1, 5, 10][..] } else { &[1, 5, 10, 50] } {
            checks.extend(combined(lab, &subject, *pairs, true).await?);
            if *pairs > 1 {
                let (network, tally) = whole_batch(lab, &subject, *pairs, networks.remove(pairs)).await?;
                networks.insert(pairs, network);
                let figure = figure(published::WHOLE_BATCH, &subject, *pairs).map(Figure::or_more);
                checks.push(
                    Check::new(format!("{pairs} pairs, 2D network"), Measured::accuracy(&tally), figure)
                        .reduced_if(lab.quick),
                );
            }
        }
        parts.push(Part::comparison(format!("{} rounds, {}", setting.rounds(), subject.name), checks));
    }
    Ok(parts)
}

pub async fn at_seven_rounds(lab: &Lab<'_>) -> Parts {
    let (subject, mut parts) = (lab.subject(&lab.setting(7)?).await?, Vec::new());
    for (one_key, keys) in [(true, "one key a batch, as in the paper"), (false, "a key for each pair")] {
        let mut checks = Vec::new();
        for pairs in [1, 5, 10, 50, 100] {
            checks.extend(combined(lab, &subject, pairs, one_key).await?);
        }
        parts.push(Part::comparison(
            format!("{} rounds, {}, with {keys}", subject.setting.rounds(), subject.name),
            checks,
        ));
    }
    Ok(parts)
}

fn figure(table: &[([usize; 2], &str)], subject: &Subject, pairs: usize) -> Option<Figure> {
    let (_, printed) = table
        .iter()
        .find(|(own, _)| Some(*own) == published::rounds(&subject.setting).map(|rounds| [rounds, pairs]))?;
    Some(Figure::sampled(printed, published::TEST_PAIRS / pairs as f64).with_slack(NETWORK_SLACK))
}

async fn combined(lab: &Lab<'_>, subject: &Subject, pairs: usize, one_key: bool) -> Result<Vec<Check>, PaperError> {
    let (stream, batches) = (lab.stream(&subject.setting).batched(pairs, one_key), lab.size(1_000_000) / pairs as u64);
    let watch = |tally: &Tally| lab.host.progress("testing", tally.samples(), batches);
    let tallies = Rule::tally_all(&*subject.distinguisher, &stream, batches, watch).await?;
    let check = |(rule, tally): (Rule, Tally)| {
        let figure = figure(published::MEAN_SCORE, subject, pairs).filter(|_| one_key && rule == Rule::Mean);
        let name = if pairs == 1 { "1 pair".into() } else { format!("{pairs} pairs, {}", rule.name()) };
        Check::new(name, Measured::accuracy(&tally), figure)
    };
    Ok(Rule::ALL.into_iter().zip(tallies).filter(|(rule, _)| pairs > 1 || *rule == Rule::Mean).map(check).collect())
}

async fn whole_batch(
    lab: &Lab<'_>,
    subject: &Subject,
    pairs: usize,
    start: Option<Model>,
) -> Result<(Model, Tally), PaperError> {
    let inputs = subject.setting.cipher().preset("paper").map(|_| "paper".into());
    let setting = SettingRequest { inputs, pairs_per_key: Some(pairs), ..subject.setting.request() };
    let (samples, shape) = (lab.size(lab.size(10_000_000)) / pairs as u64, Shape { pairs, ..Shape::default() });
    let stage = Stage { setting, samples, shape, batch: (2000 / pairs as u64).max(100), ..Stage::default() };
    lab.train(stage, start).await
}
