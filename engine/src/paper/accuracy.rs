//! How accurate networks are: beside the exact table, on masked pairs, and with less to see.

use super::published::{self, NETWORK_SLACK, RATE_NAMES, rate_checks, rates};
use super::{Lab, PaperError, Parts};
use crate::device::Device;
use crate::pairs::{RandomClass, Setting, SettingRequest};
use crate::report::{Chart, Check, Measured, Part, Series, Style};
use crate::table::{Table, TableError};
use crate::training::Stage;

/// Fresh ones, for each network that the paper trained for 200 epochs on ten million.
pub const TRAINING_SAMPLES: u64 = 20_000_000;

pub async fn against_the_table(lab: &Lab<'_>) -> Parts {
    let (settings, mut networks) = (lab.settings(&[5, 6, 7, 8])?, Vec::new());
    for setting in &settings {
        let subject = lab.subject(setting).await?;
        let (name, tally) = (
            format!("{} rounds, {}", setting.rounds(), subject.name),
            lab.test(&*subject.distinguisher, setting).await?,
        );
        networks.extend(rate_checks(&name, &tally, rates(published::TABLE_1_NETWORKS, setting), NETWORK_SLACK));
    }
    let tables = table_checks(lab, &settings).await?;
    let advantages = |name: &str, checks: &[Check]| Series {
        name: name.into(),
        values: checks.iter().step_by(3).map(|check| check.ours.map_or(f64::NAN, |accuracy| accuracy - 0.5)).collect(),
        marks: String::new(),
    };
    let mut series = vec![advantages("network", &networks), advantages("exact table", &tables)];
    series.retain(|series| series.values.iter().any(|value| value.is_finite()));
    let categories = settings.iter().map(|setting| setting.rounds().to_string()).collect();
    Ok(vec![
        Part::comparison("Networks", networks),
        Part::comparison("The exact table, summed over all differences", tables),
        Part::Chart(Chart {
            title: "Accuracy above one half".into(),
            style: Style::Bars,
            axis: "rounds".into(),
            categories,
            series,
        }),
    ])
}

/// For settings with more and more rounds.
async fn table_checks(lab: &Lab<'_>, settings: &[Setting]) -> Result<Vec<Check>, PaperError> {
    let device = if lab.quick { Device::cpu() } else { lab.device.clone() };
    let (mut table, mut checks) = (Table::new(&settings[0], &device, lab.table_memory()), Vec::new());
    for setting in settings {
        while let Ok(growing) = &mut table
            && growing.rounds() < setting.rounds()
        {
            lab.host.progress("table", growing.rounds() as u64, settings[settings.len() - 1].rounds() as u64);
            if let Err(error) = growing.advance(setting.rounds()).await {
                table = Err(error);
            }
        }
        let found = match table {
            Ok(ref table) => Ok(table.survey(0, &[]).await.map(|survey| [survey.accuracy, survey.tpr, survey.tnr])?),
            Err(TableError::Memory { .. }) if lab.quick => Err("a quick run makes no full table".into()),
            Err(TableError::Memory { needed, .. }) => Err(format!("it needs {} GiB of memory", needed >> 30)),
            Err(TableError::Unsupported(_)) => Err("the cipher has no exact table".to_owned()),
            Err(error) => return Err(error.into()),
        };
        for (index, rate) in RATE_NAMES.into_iter().enumerate() {
            let name = format!("{} rounds, {rate}", setting.rounds());
            let figure = published::rate(rates(published::TABLE_1_TABLES, setting), index, 0.0);
            checks.push(match &found {
                Ok(found) => Check::new(name, Measured::Exact(found[index]), figure),
                Err(why) => Check::not_run(name, figure, why),
            });
        }
    }
    Ok(checks)
}

pub async fn real_differences(lab: &Lab<'_>) -> Parts {
    let mut checks = Vec::new();
    for setting in lab.settings(&[5, 6, 7, 8])? {
        let subject = lab.subject(&setting).await?;
        let masked =
            setting.with(SettingRequest { random_class: Some(RandomClass::RealMasked), ..Default::default() })?;
        let (name, tally) = (
            format!("{} rounds, {}", setting.rounds(), subject.name),
            lab.test(&*subject.distinguisher, &masked).await?,
        );
        checks
            .extend(rate_checks(&name, &tally, rates(published::TABLE_2, &setting), NETWORK_SLACK).into_iter().take(1));
    }
    let note = "Masking both ciphertexts with one random block keeps their difference. So whatever is above one half here \
                comes from more than the difference. Nothing is retrained.";
    Ok(vec![Part::note(note), Part::comparison("Real pairs against masked ones", checks)])
}

pub async fn on_the_xor_alone(lab: &Lab<'_>) -> Parts {
    let (mut checks, mut previous, samples) = (Vec::new(), None, lab.size(lab.size(TRAINING_SAMPLES)));
    for setting in lab.settings(&[5, 6, 7])? {
        let request = SettingRequest { inputs: Some("xor".into()), ..setting.request() };
        let (model, tally) = lab.train(Stage { setting: request, samples, ..Stage::default() }, previous).await?;
        let [accuracy, ..] = rate_checks(
            &format!("{} rounds", setting.rounds()),
            &tally,
            rates(published::XOR_ALONE, &setting),
            NETWORK_SLACK,
        );
        checks.push(accuracy.reduced_if(lab.quick));
        previous = Some(model);
    }
    let note =
        format!("Each network has one block, and learns {samples} true labels from the weights of the one before.");
    Ok(vec![Part::note(note), Part::comparison("Networks on the XOR of the ciphertexts", checks)])
}
