//! A substitution-permutation network: there a network learns the difference, and nothing more.

use super::published::{AES_SLACK, claim, rate_checks};
use super::sampling::{Block, Sampler, words};
use super::{Lab, PaperError, Parts};
use crate::distinguisher::Subject;
use crate::distinguisher::score;
use crate::evaluation::Evaluation;
use crate::pairs::{Setting, SettingRequest};
use crate::report::{Cell, Chart, Part, Series, Style};
use crate::table::{ApproximateTable, Approximation, Lookup};
use crate::training::Stage;
use std::rc::Rc;

const ROUNDS: usize = 3;
/// For the network and for the table. The network gets as many random ones.
const REAL_PAIRS: u64 = 1 << 15;
const EPOCHS: u64 = 100;
const PAIRS_A_DIFFERENCE: u64 = 100;
const BASKETS: usize = 10;

pub async fn small_aes(lab: &Lab<'_>) -> Parts {
    let request = |cipher: &str, inputs: &str| SettingRequest {
        cipher: Some(cipher.into()),
        rounds: Some(ROUNDS),
        inputs: Some(inputs.into()),
        ..Default::default()
    };
    let epochs = lab.size(EPOCHS);
    let stage = |cipher| Stage {
        setting: request(cipher, "raw"),
        samples: 2 * REAL_PAIRS,
        epochs,
        validation: 10_000,
        ..Stage::default()
    };
    let (model, tally) = lab.train(stage("aes-2-2-4"), None).await?;
    let [network, ..] = rate_checks("AES-2-2-4, network", &tally, &["0.610"], AES_SLACK);

    let setting = Setting::new(&request("aes-2-2-4", "xor"))?;
    let design = Approximation {
        setting: setting.clone(),
        mask: vec![0xf; 4],
        lookup: Lookup::Plain,
        pairs: REAL_PAIRS,
        seed: lab.seed,
    };
    let table = Rc::new(ApproximateTable::count(design, lab.memory)?).distinguisher(&lab.device)?;
    let [table, ..] =
        rate_checks("AES-2-2-4, approximate table", &lab.test(&*table, &setting).await?, &["0.623"], AES_SLACK);

    let (_, tally) = lab.train(stage("aes-2-2-8"), None).await?;
    let [wider, ..] = rate_checks("AES-2-2-8, network", &tally, &[], 0.0);
    let nothing =
        claim("AES-2-2-8: that is no significant advantage (1 if so)", !Evaluation::from(tally).significant, true);
    let note = format!(
        "{ROUNDS} rounds from the difference (1, 0, 0, 1), with {REAL_PAIRS} real pairs. Each network has one block, sees the \
         raw ciphertexts, and is the best on validation pairs of {epochs} passes over those and as many random pairs."
    );
    let parts =
        [Part::note(note), Part::comparison("Accuracies", vec![network.reduced_if(lab.quick), table, wider, nothing])];
    Ok(parts.into_iter().chain(clusters(lab, &lab.network("", &model)?).await?).collect())
}

/// The scores of random pairs with each difference.
async fn clusters(lab: &Lab<'_>, subject: &Subject) -> Result<[Part; 2], PaperError> {
    let (notation, each) = (subject.setting.notation(), lab.size(PAIRS_A_DIFFERENCE));
    let differences: Vec<Block> = (1..1 << 16).collect();
    let logits = Sampler::new(lab, subject.setting.cipher(), 0, 0)?.logits(lab, subject, &differences, each).await?;
    let scores: Vec<f64> = logits.into_iter().map(|logit| score(logit).into()).collect();
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let variance = |values: &[f64]| {
        let centre = mean(values);
        values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len() - 1) as f64
    };
    let mut clusters: Vec<(f64, Block, &[f64])> =
        scores.chunks(each as usize).zip(differences).map(|(own, block)| (mean(own), block, own)).collect();
    let (within, all) =
        (mean(&clusters.iter().map(|(_, _, own)| variance(own)).collect::<Vec<_>>()), variance(&scores));
    let rows = [
        ("standard deviation of all scores", all.sqrt()),
        ("the same among pairs with one difference", within.sqrt()),
        ("share of the variance that the difference explains", 1.0 - within / all),
    ];
    clusters.sort_by(|x, y| x.0.total_cmp(&y.0));
    let series = [1, 25, 50, 75, 99].map(|percentile| {
        let ((_, block, own), mut values) = (clusters[clusters.len() * percentile / 100], vec![0.0; BASKETS]);
        own.iter().for_each(|score| values[((score * BASKETS as f64) as usize).min(BASKETS - 1)] += 1.0 / each as f64);
        Series {
            name: format!("{} ({percentile}%)", notation.show_difference(&words(block, notation))),
            values,
            marks: String::new(),
        }
    });
    let title = "Shares of scores for five differences, at these percentiles of the mean score".into();
    let categories = (0..BASKETS).map(|basket| format!("{:.1}", basket as f64 / BASKETS as f64)).collect();
    Ok([
        Part::table(
            format!("AES-2-2-4: scores of {each} random pairs with each difference"),
            ["figure", "value"],
            rows.map(|(name, value)| [name.into(), Cell::Number(value, 4)]),
        ),
        Part::Chart(Chart { title, style: Style::Bars, axis: "score, from".into(), categories, series: series.into() }),
    ])
}
