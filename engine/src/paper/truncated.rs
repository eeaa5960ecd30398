//! Truncated differentials, derived from the bits' biases, and how much of a network they explain.

use super::published::{self, NETWORK_SLACK, claim, rate_checks};
use super::sampling::{Sampler, Scored, Set, block, fits, ones};
use super::{Lab, PaperError, Parts};
use crate::cipher::Truncated;
use crate::device::Device;
use crate::pairs::{Setting, SettingRequest};
use crate::report::{Check, Figure, Measured, Part};
use crate::table::{Table, TableError};
use crate::training::Stage;

const PAIRS: u64 = 1_000_000;
const SPARSE_MEMORY: u64 = 2 << 30;

/// The bits that are most biased after `mask_round`, each with the value that it mostly has after `round`.
fn derive(lab: &Lab, setting: &Setting, mask_round: usize, round: usize) -> Result<Truncated, PaperError> {
    let notation = setting.notation();
    let input = block(setting.whole_difference()?, notation);
    let count = |round| {
        Ok::<_, PaperError>(ones(
            &Sampler::new(lab, setting.cipher(), round, 1)?.differences(Set::Found, PAIRS, input),
            notation,
        ))
    };
    Ok(notation.most_biased(&count(mask_round)?, &count(round)?, PAIRS))
}

/// Two rounds before the end; but the paper keeps its 5-round mask for 6 rounds.
fn mask_round(setting: &Setting) -> Result<usize, PaperError> {
    let rounds = if published::rounds(setting) == Some(6) { 5 } else { setting.rounds() };
    if rounds < 3 { Err(PaperError::Misfit("at least 3 rounds".into())) } else { Ok(rounds - 2) }
}

/// The sum over all trails, which is what the paper's solver gives. It is left out where it needs a full table.
async fn by_the_table(
    lab: &Lab<'_>,
    setting: &Setting,
    round: usize,
    pattern: &Truncated,
    figure: Option<Figure>,
) -> Result<Option<Check>, PaperError> {
    let name = format!("round {round}: its probability over all trails");
    // A table is of ciphertexts, and the pattern of a state within.
    if setting.cipher().has_finish() {
        return Ok(None);
    }
    let sum = async {
        let mut table = Table::new(setting, &Device::cpu(), lab.table_memory().min(SPARSE_MEMORY))?;
        while table.rounds() < round {
            table.advance(round).await?;
        }
        table.survey(0, std::slice::from_ref(pattern)).await
    };
    match sum.await {
        Ok(survey) => Ok(Some(Check::new(name, Measured::Exact(survey.probabilities[0]), figure))),
        Err(TableError::Memory { .. } | TableError::Unsupported(_)) => {
            Ok(figure.map(|_| Check::not_run(name, figure, "it needs 2 GiB, and a run at full size")))
        }
        Err(error) => Err(error.into()),
    }
}

pub async fn at_five_rounds(lab: &Lab<'_>) -> Parts {
    experiment_c(lab, &lab.setting(5)?).await
}

pub async fn at_six_rounds(lab: &Lab<'_>) -> Parts {
    experiment_c(lab, &lab.setting(6)?).await
}

async fn experiment_c(lab: &Lab<'_>, setting: &Setting) -> Parts {
    let (notation, rounds, mask_round) = (setting.notation(), setting.rounds(), mask_round(setting)?);
    let subject = lab.subject(setting).await?;
    let scored = Scored::new(lab, &subject, Set::Tried, lab.size(PAIRS)).await?;
    let (mut derived, mut checks) = (Vec::new(), Vec::new());
    for undone in [2, 1] {
        let (round, name) = (rounds - undone, format!("round {}", rounds - undone));
        let pattern = derive(lab, setting, mask_round, round)?;
        let (shown, fits) = (notation.show_truncated(&pattern), fits(&pattern, notation));
        let printed = published::EXPERIMENT_C
            .iter()
            .find(|(own, ..)| Some(*own) == published::rounds(setting).map(|rounds| [rounds, round]));
        let following = scored.differences(undone).iter().filter(|&&block| fits(block)).count() as u64;
        derived.push(Check::new(
            format!("{name}: share that follows {shown}"),
            Measured::Share(following, scored.logits.len() as u64),
            None,
        ));
        let solved = published::SOLVED.iter().find(|(own, _)| published::rounds(setting) == Some(5) && *own == round);
        derived.extend(
            by_the_table(lab, setting, round, &pattern, solved.map(|(_, printed)| Figure::exact(printed))).await?,
        );
        derived.extend(
            printed.map(|(_, own, _)| claim(format!("{name}: it is the paper's (1 if so)"), *own == shown, true)),
        );
        checks.extend(scored.filtered(&name, undone, fits, printed.map(|(_, _, kept)| *kept), 0.0));
    }
    let note = format!(
        "Each truncated difference has the 3 in 8 bits that are most biased after round {mask_round}, with the \
         values that they mostly have at its own round. Those come from {PAIRS} real pairs, and all figures from others."
    );
    Ok(vec![
        Part::note(note),
        Part::comparison("Truncated differences", derived),
        Part::comparison(
            format!("Real pairs that follow them, as {} scores them after {rounds} rounds", subject.name),
            checks,
        ),
    ])
}

pub async fn experiment_d(lab: &Lab<'_>) -> Parts {
    let setting = lab.setting(5)?;
    let round = mask_round(&setting)?;
    let pattern = setting.notation().show_truncated(&derive(lab, &setting, round, round)?);
    let (rounds, samples) = (setting.rounds() - round, lab.size(lab.size(10_000_000)));
    let request = SettingRequest {
        rounds: Some(rounds),
        difference: Some(pattern.clone()),
        inputs: Some("raw".into()),
        ..setting.request()
    };
    let (_, tally) = lab.train(Stage { setting: request, samples, ..Stage::default() }, None).await?;
    let printed: &[&str] = if published::rounds(&setting) == Some(5) { &["0.9657", "0.9995", "0.9319"] } else { &[] };
    let checks = rate_checks("a new network", &tally, printed, NETWORK_SLACK);
    let checks = checks.map(|check| check.reduced_if(lab.quick));
    let note = format!(
        "Plaintexts that differ by {pattern} are told from random ones after {rounds} rounds. The network has one block, sees \
         the raw ciphertexts, and learns {samples} true labels."
    );
    Ok(vec![Part::note(note), Part::comparison("A network for the truncated difference", checks.into())])
}
