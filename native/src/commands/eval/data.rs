//! `eval --data`: the accuracy on a file of labelled pairs.

use crate::flags::PairFlags;
use crate::pair_input::PairInput;
use crate::scorer::{Opener, Scorer, ScorerFlags, logits};
use crate::terminal::{note_field, print_result};
use anyhow::{Context, Result, bail};
use engine::evaluation::Tally;
use engine::pairs::Repeats;
use engine::pairs::files::Labels;
use indicatif::HumanCount;
use serde_json::json;

pub fn evaluate(scorer: &ScorerFlags, pairs: &PairFlags, input: PairInput, json: bool) -> Result<()> {
    let opener = Opener { prefers_cpu: input.is_small(), ..scorer.opener() };
    let Scorer { subject, own_setting, device } = opener.for_given_pairs(&scorer.model, pairs.request()?)?;
    let (distinguisher, notation, name) = (&subject.distinguisher, subject.setting.notation(), input.name.clone());
    if distinguisher.width() > 1 {
        bail!("this network reads {} pairs at once; score a file with `ndlab classify`", distinguisher.width());
    }
    let (mut tally, mut repeats) = (Tally::default(), Repeats::default());
    input.in_helpings(notation, Labels::Trusted, distinguisher.appetite(), |part| {
        let part = repeats.leave_out(notation, &part);
        if part.is_empty() {
            return Ok(());
        }
        let labels = Option::<Vec<_>>::from_iter(part.labels.iter().map(|label| label.map(u32::from)));
        let labels = labels.with_context(|| {
            format!("{name} has pairs without a label; give it a column `label`, or an array's with --labels")
        })?;
        tally += Tally::of(&logits(&subject, &part.rows)?, &labels);
        Ok(())
    })?;
    if tally.real.min(tally.random) == 0 {
        bail!("all pairs of {name} have the same label, and an accuracy needs both; `ndlab classify` scores them");
    }
    if repeats.count > 0 {
        note_field("note", format_args!("{} pairs came twice, and are left out", HumanCount(repeats.count)));
    }
    let result = tally.balanced();
    if 0.5 - result.accuracy >= result.detectable_advantage {
        note_field("note", "that is worse than chance; does the label 1 stand for a real pair?");
    }
    print_result(&result, json, json!({ "data": name, "model_setting": own_setting, "device": device.to_string() }))
}
