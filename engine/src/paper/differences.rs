//! The choice of input difference: the best trails, and what networks make of their inputs.

use super::accuracy::TRAINING_SAMPLES;
use super::published::{self, NETWORK_SLACK, claim, rate_checks};
use super::{Lab, PaperError, Parts};
use crate::evaluation::{Evaluation, Tally};
use crate::pairs::{Setting, SettingRequest};
use crate::report::{Cell, Check, Figure, Measured, Part};
use crate::trail::{Ends, Kind, Search};
use crate::training::Stage;

/// Of the lightest trails' inputs for each number of rounds.
const CANDIDATES: usize = 4;
/// Enough to rank differences, whose accuracies lie far apart.
const RANKING_SAMPLES: u64 = 1_000_000;

/// Of the lightest trail between ends that may be given as text. None where no trail joins them.
pub fn weight(
    search: &mut Search,
    setting: &Setting,
    rounds: usize,
    ends: [Option<&str>; 2],
) -> Result<Option<u64>, PaperError> {
    let [input, output] = ends.map(|end| end.map(|text| setting.notation().read_truncated(text)).transpose());
    Ok(search.best(rounds, &Ends { input: input?, output: output? })?.map(|trail| trail.weight() as u64))
}

/// Gohr's network, on the raw ciphertexts.
async fn trained(lab: &Lab<'_>, setting: &Setting, difference: &str, samples: u64) -> Result<Tally, PaperError> {
    let setting =
        SettingRequest { difference: Some(difference.into()), inputs: Some("raw".into()), ..setting.request() };
    Ok(lab.train(Stage { setting, samples, ..Stage::default() }, None).await?.1)
}

pub async fn choice(lab: &Lab<'_>) -> Parts {
    let setting = lab.setting(5)?;
    let (rounds, notation, is_published) =
        (setting.rounds(), setting.notation(), published::rounds(&setting) == Some(5));
    let (own, mut search) =
        (notation.show_truncated(setting.difference()), Search::new(setting.cipher(), Kind::Differential, &|_, _| {}));
    let best = search.best(rounds, &Ends::default())?.expect("some difference has a trail");
    let rival = if is_published { "0x2800/0010".into() } else { notation.show_difference(&best.states[0]) };
    let mut searches = vec![(rounds, [None, None], "9"), (rounds, [Some(&own[..]), None], "13")];
    if is_published {
        searches.extend([
            (5, [Some(&rival[..]), Some("0x850a/9520")], "9"),
            (5, [Some(&own[..]), Some("0x802a/d4a8")], "13"),
        ]);
    }
    let mut trails = Vec::new();
    for (rounds, ends, printed) in searches {
        let [input, output] = ends.map(|end| end.unwrap_or("any"));
        let found =
            weight(&mut search, &setting, rounds, ends)?.map_or(Measured::Exact(f64::INFINITY), Measured::Whole);
        trails.push(Check::new(format!("{input} to {output}"), found, is_published.then(|| Figure::exact(printed))));
    }
    for fewer in rounds.saturating_sub(2).max(1)..rounds {
        let holds = weight(&mut search, &setting, fewer, [Some(&own), None])?
            == weight(&mut search, &setting, fewer, [None; 2])?;
        let check = claim(format!("{own} has a lightest trail of {fewer} rounds"), holds, is_published);
        trails.push(if fewer == 4 { check.erratum("its best weighs 7, and 0x2800/0010's 5") } else { check });
    }

    let samples = lab.size(lab.size(TRAINING_SAMPLES));
    let tally = trained(lab, &setting, &rival, samples).await?;
    let [accuracy, ..] = rate_checks(
        &format!("{rival}, a new network"),
        &tally,
        if is_published { &["0.7585"] } else { &[] },
        NETWORK_SLACK,
    );
    let subject = lab.subject(&setting).await?;
    let [usual, ..] =
        rate_checks(&format!("{own}, {}", subject.name), &lab.test(&*subject.distinguisher, &setting).await?, &[], 0.0);
    Ok(vec![
        Part::comparison(
            format!(
                "Weights of the best trails of {rounds} rounds; a probability is 2^-weight, and a claim that holds is 1"
            ),
            trails,
        ),
        Part::comparison(format!("Networks at {rounds} rounds"), vec![accuracy.reduced_if(lab.quick), usual]),
        Part::note(format!(
            "The new network has one block, sees the raw ciphertexts, and learns {samples} true labels."
        )),
    ])
}

pub async fn rule(lab: &Lab<'_>) -> Parts {
    let setting = lab.setting(5)?;
    let (rounds, notation, samples) = (setting.rounds(), setting.notation(), lab.size(RANKING_SAMPLES));
    if rounds < 3 {
        return Err(PaperError::Misfit("at least 3 rounds".into()));
    }
    let mut search = Search::new(setting.cipher(), Kind::Differential, &|_, _| {});
    let (mut candidates, mut least) = (vec![notation.show_truncated(setting.difference())], Vec::new());
    for rounds in rounds - 2..=rounds {
        let trails = search.lightest(rounds, &Ends::default(), CANDIDATES)?;
        least.push(trails[0].weight() as u64);
        for input in trails.iter().map(|trail| notation.show_difference(&trail.states[0])) {
            if !candidates.contains(&input) {
                candidates.push(input);
            }
        }
    }
    let mut ranked = Vec::new();
    for difference in candidates {
        let weights = [2, 1, 0].map(|fewer| weight(&mut search, &setting, rounds - fewer, [Some(&difference), None]));
        let weights: Vec<u64> =
            weights.into_iter().map(|weight| Ok(weight?.unwrap_or_default())).collect::<Result<_, PaperError>>()?;
        ranked.push((Evaluation::from(trained(lab, &setting, &difference, samples).await?), difference, weights));
    }
    ranked.sort_by(|x, y| y.0.accuracy.total_cmp(&x.0.accuracy));

    let is_best = |weights: &[u64]| weights[0] == least[0] || weights[1] == least[1];
    let chosen = ranked.iter().filter(|(_, _, weights)| is_best(weights)).map(|(result, ..)| result.accuracy);
    let (high, low) = (chosen.clone().fold(0.0, f64::max), chosen.fold(1.0, f64::min));
    let text = format!("the best network's difference has a lightest trail of {} or {} rounds", rounds - 2, rounds - 1);
    let check = claim(text, is_best(&ranked[0].2), published::rounds(&setting) == Some(5));
    let rows = ranked.iter().map(|(Evaluation { accuracy, interval: [low, high], .. }, difference, weights)| {
        let [x, y, z] = [0, 1, 2].map(|index| (weights[index] as usize).into());
        [difference.as_str().into(), x, y, z, Cell::Number(*accuracy, 4), format!("{low:.4} to {high:.4}").into()]
    });
    let [x, y, z] = [2, 1, 0].map(|fewer| format!("weight, {} rounds", rounds - fewer));
    Ok(vec![
        Part::table(
            format!("Inputs of the lightest trails, by a network's accuracy at {rounds} rounds"),
            ["difference", &x, &y, &z, "accuracy", "95% interval"],
            rows,
        ),
        Part::comparison("The rule, which is 1 where it holds", vec![check]),
        Part::note(format!(
            "The differences that the rule allows give from {low:.3} to {high:.3}. There are up to {CANDIDATES} for each number \
             of rounds, and the setting's own. Each network has one block, sees the raw ciphertexts, and learns {samples} true labels."
        )),
    ])
}
