//! M-ODT models beside the networks whose masks they use, and with no network at all.

use super::pipeline::{Built, Pipeline, Proposer};
use super::published::{self, floor, rates};
use super::{Lab, PaperError, Parts};
use crate::distinguisher::Subject;
use crate::modt::{PAPER_MASKS, read_masks};
use crate::pairs::{InputWords, Setting, SettingRequest};
use crate::report::{Check, Measured, Part};

/// The subject, or its student, on the words that masks are laid over.
async fn reader(lab: &Lab<'_>, subject: &Subject) -> Result<Subject, PaperError> {
    let own = lab.subject.as_ref().map(|own| lab.words_for_masks(&own.setting));
    let words = own.or(InputWords::new(subject.setting.cipher(), "paper").ok());
    lab.reading(subject, words.as_ref().unwrap_or(subject.setting.inputs())).await
}

pub async fn attributions(lab: &Lab<'_>) -> Parts {
    let network = reader(lab, &lab.subject(&lab.setting(5)?).await?).await?;
    let note = Part::note(format!("Of {}, on {}.", network.name, network.setting));
    Ok([note].into_iter().chain(lab.attributions(&network)?.parts()).collect())
}

/// The accuracy, TPR and TNR; then the share of verdicts that are the network's, and of those that are right too.
pub async fn beside_network(
    lab: &Lab<'_>,
    built: &Built,
    network: &Subject,
    printed: [&[&str]; 2],
) -> Result<Vec<Check>, PaperError> {
    let agreement = lab.agreement(&built.modt, network).await?;
    let (samples, [_, own]) = (built.tally.samples(), agreement.tallies);
    let [accuracy, tpr, tnr] = built.checks(printed[0]);
    let checks = [
        accuracy,
        tpr,
        tnr,
        Check::new(format!("{}, accuracy", network.name), Measured::accuracy(&own), None),
        Check::new("the same verdict", Measured::Share(agreement.same(), samples), floor(printed[1].first())),
        Check::new("the same, and right", Measured::Share(agreement.both_right, samples), floor(printed[1].get(1))),
    ];
    Ok(checks.map(|check| check.reduced_if(lab.quick)).into())
}

pub async fn from_networks(lab: &Lab<'_>) -> Parts {
    let (mut parts, mut overview) = (Vec::new(), None);
    for setting in lab.settings(&[5, 6])? {
        let subject = lab.subject(&setting).await?;
        let network = reader(lab, &subject).await?;
        let (attributions, alone) = (lab.attributions(&network)?, Pipeline::new(lab, &network.setting)?);
        let words = network.setting.inputs();
        let given = read_masks(PAPER_MASKS, setting.cipher(), words).ok();
        let given = given.filter(|(own, _)| own == words && published::rounds(&setting).is_some());
        let with = given.map(|(_, given)| Pipeline { masks: alone.masks.max(given.len()), given, ..alone.clone() });
        let printed = [published::TABLE_10, published::TABLE_11].map(|table| rates(table, &setting));
        let runs = with.map(|with| (with, printed, "with the paper's 50 masks")).into_iter();
        for (pipeline, printed, how) in runs.chain([(alone, [&[][..]; 2], "with the network's masks alone")]) {
            let built = pipeline.build(lab, Proposer::Attributions(&network.name, &attributions)).await?;
            let checks = beside_network(lab, &built, &subject, printed).await?;
            parts.push(Part::comparison(format!("{} rounds, {how}", setting.rounds()), checks));
            overview.get_or_insert_with(|| [vec![built.timing()], built.modt.overview()].concat());
        }
    }
    let note = "Table 10 prints each TPR in the place of the TNR, and the reverse. They are changed back here. \
                What follows describes the first model.";
    Ok([parts, vec![Part::note(note)], overview.unwrap_or_default()].concat())
}

pub async fn on_simon(lab: &Lab<'_>) -> Parts {
    let request = SettingRequest { cipher: Some("simon32/64".into()), rounds: Some(8), ..Default::default() };
    let network = reader(lab, &lab.subject(&Setting::new(&request)?).await?).await?;
    let proposer = Proposer::Attributions(&network.name, &lab.attributions(&network)?);
    let built = Pipeline::new(lab, &network.setting)?.build(lab, proposer).await?;
    let checks = beside_network(lab, &built, &network, published::SIMON).await?;
    Ok([vec![Part::comparison(network.setting.to_string(), checks), built.timing()], built.modt.overview()].concat())
}

pub async fn without_network(lab: &Lab<'_>) -> Parts {
    let (mut checks, mut overview) = (Vec::new(), None);
    for setting in lab.settings(&[5, 6])? {
        let paper = setting.with(SettingRequest { inputs: Some("paper".into()), ..Default::default() }).ok();
        for setting in paper.filter(|paper| *paper != setting).into_iter().chain([setting]) {
            let Built { modt, tally, .. } = &Pipeline::new(lab, &setting)?.build(lab, Proposer::Search).await?;
            let name = format!("{} rounds, inputs {}", setting.rounds(), setting.inputs());
            let ours = Measured::accuracy(tally);
            checks.push(
                Check::new(name, ours, floor(rates(published::TABLE_10, &setting).first())).reduced_if(lab.quick),
            );
            overview.get_or_insert_with(|| modt.overview());
        }
    }
    let note = "The published figures are those of the paper's masks, from a network. What follows the table describes the first model.";
    Ok([vec![Part::note(note), Part::comparison("Accuracy", checks)], overview.unwrap_or_default()].concat())
}
