//! Gathers the jobs' outcomes.

use super::{Job, Task};
use crate::evaluation::{Evaluation, least_advantage};
use crate::report::{Cell, Table};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What a job leaves in its file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub difference: String,
    /// That were trained; or of a screening, the last with a detectable bias.
    pub rounds: usize,
    /// Of a screening, at the most rounds where a network had an advantage.
    pub test: Option<Evaluation>,
    pub device: String,
}

/// As one of so many tries. A screening has allowed for its own.
fn counts(job: &Job, test: &Evaluation, tries: usize) -> bool {
    matches!(job.task, Task::Screen { .. }) || test.accuracy - 0.5 >= least_advantage(test.samples, tries)
}

fn rounds(job: &Job, outcome: Option<&Outcome>) -> Option<usize> {
    if let Task::Train { rounds, .. } = job.task { Some(rounds) } else { outcome.map(|outcome| outcome.rounds) }
}

fn difference(job: &Job, outcome: Option<&Outcome>) -> Option<String> {
    let given = || job.difference.as_ref().map(|difference| difference.show(job.cipher.notation()));
    outcome.map(|outcome| outcome.difference.clone()).or_else(given)
}

/// A JSON object for each job.
pub fn rows(jobs: &[(Job, Option<Outcome>)]) -> Vec<Value> {
    let row = |(job, outcome): &(Job, Option<Outcome>)| {
        let (outcome, test) = (outcome.as_ref(), outcome.as_ref().and_then(|outcome| outcome.test));
        json!({
            "name": job.name(), "cipher": job.cipher.title(), "rounds": rounds(job, outcome), "seed": job.seed,
            "difference": difference(job, outcome), "done": outcome.is_some(), "device": outcome.map(|it| &it.device),
            "test": test.map(|test| Evaluation { significant: counts(job, &test, jobs.len()), ..test }),
        })
    };
    jobs.iter().map(row).collect()
}

/// A row for each job.
pub fn table(jobs: &[(Job, Option<Outcome>)]) -> Table {
    let row = |(job, outcome): &(Job, Option<Outcome>)| {
        let (outcome, blank) = (outcome.as_ref(), || Cell::from(""));
        let test = outcome.and_then(|outcome| outcome.test);
        let figure =
            |part: fn(Evaluation) -> f64, places| test.map_or_else(blank, |test| Cell::Number(part(test), places));
        let verdict = match (outcome, &job.task) {
            (None, _) => "not done",
            (_, Task::Screen { .. }) => "last biased round",
            _ if test.is_some_and(|test| counts(job, &test, jobs.len())) => "advantage",
            _ => "no advantage",
        };
        [
            job.cipher.to_string().into(),
            rounds(job, outcome).map_or_else(blank, Cell::from),
            difference(job, outcome).map_or_else(blank, Cell::from),
            job.seed.to_string().into(),
            figure(|test| test.accuracy, 4),
            figure(|test| test.interval[0], 4),
            figure(|test| test.interval[1], 4),
            figure(|test| test.tpr, 4),
            figure(|test| test.tnr, 4),
            figure(|test| test.samples as f64, 0),
            verdict.into(),
            job.name().into(),
        ]
    };
    let columns =
        ["cipher", "rounds", "difference", "seed", "accuracy", "95% from", "to", "TPR", "TNR", "n", "result", "files"];
    let done = jobs.iter().filter(|(_, outcome)| outcome.is_some()).count();
    let heading = format!("{done} of {0} jobs are done. An advantage is one that counts among {0} tries", jobs.len());
    Table {
        title: heading,
        columns: columns.map(String::from).into(),
        rows: jobs.iter().map(row).map(Vec::from).collect(),
    }
}
