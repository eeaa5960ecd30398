//! Results and models, in a line or two of text.

use engine::evaluation::Evaluation;
use engine::network::Architecture;
use engine::table::Approximation;
use engine::training::{Stage, Teacher};
use indicatif::HumanCount;

pub fn result(result: &Evaluation) -> String {
    let Evaluation { accuracy, tpr, tnr, samples, interval: [low, high], detectable_advantage, .. } = *result;
    // Enough places to tell the ends of the interval apart.
    let places = if samples >= 100_000_000 { 5 } else { 4 };
    let figures = format!(
        "accuracy {accuracy:.places$} (95% interval {low:.places$} to {high:.places$}), TPR {tpr:.places$}, \
         TNR {tnr:.places$}, n = {}",
        HumanCount(samples)
    );
    if result.significant {
        return figures;
    }
    format!(
        "{figures}\nno significant advantage: the smallest that this test could have seen is \
         {detectable_advantage:.places$} above 0.5"
    )
}

pub fn network(architecture: &Architecture) -> String {
    format!("{architecture}; {} weights", HumanCount(architecture.layout().len as u64))
}

pub fn table(design @ Approximation { setting, mask, lookup, pairs, seed }: &Approximation) -> String {
    let (mask, words, rounds) =
        (setting.notation().show_difference(mask), setting.inputs().expressions(), lookup.rounds(setting));
    let average = if rounds < setting.rounds() { ", averaged over the next round's key" } else { "" };
    format!(
        "{} bits, {mask} of [{words}], in {} real pairs of {rounds} rounds from seed {seed}{average}",
        design.bits(),
        HumanCount(*pairs)
    )
}

pub fn stage(stage: &Stage) -> String {
    let (samples, Stage { batch, teacher, seed, .. }) = (HumanCount(stage.samples), stage);
    let passes = match (stage.epochs, stage.fresh) {
        (epochs, _) if stage.data_sha256.is_some() => format!("{epochs} x {samples} samples from files"),
        (1, _) => format!("one pass over {samples} samples"),
        (epochs, true) => format!("{epochs} epochs of {samples} fresh samples"),
        (epochs, false) => format!("{epochs} epochs over the same {samples} samples"),
    };
    let labels = match (teacher, stage.teacher_keys) {
        (Teacher::None, _) => String::new(),
        (_, 0) => format!(", taught by {teacher}"),
        (_, keys) => format!(", taught by {teacher} averaged over {keys} keys"),
    };
    format!("{passes}, batch {batch}{labels}, seed {seed}")
}
