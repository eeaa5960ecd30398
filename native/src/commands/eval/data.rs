//! `eval --data`: the accuracy on a file of labelled pairs.

use crate::flags::PairFlags;
use crate::pair_input::PairInput;
use crate::scorer::{Opener, Scorer, ScorerFlags, logits};
use crate::terminal::print_result;
use anyhow::{Context, Result, bail};
use engine::evaluation::Tally;
use engine::pairs::files::Labels;
use serde_json::json;

pub fn evaluate(scorer: &ScorerFlags, pairs: &PairFlags, input: PairInput, json: bool) -> Result<()> {
    let opener = Opener { prefers_cpu: input.is_small(), ..scorer.opener() };
    let Scorer { subject, own_setting, device } = opener.for_given_pairs(&scorer.model, pairs.request()?)?;
    let (distinguisher, notation, name) = (&subject.distinguisher, subject.setting.notation(), input.name.clone());
    if distinguisher.width() > 1 {
        bail!("this network reads {} pairs at once; score a file with `ndlab classify`", distinguisher.width());
    }
    let mut tally = Tally::default();
    input.in_helpings(notation, Labels::Trusted, distinguisher.appetite(), |part| {
        let labels = Option::<Vec<_>>::from_iter(part.labels.iter().map(|label| label.map(u32::from)));
        let labels =
            labels.with_context(|| format!("{name} has pairs without a label; an npy file's go in --labels"))?;
        tally += Tally::of(&logits(&subject, &part.rows)?, &labels);
        Ok(())
    })?;
    if tally.real.min(tally.random) == 0 {
        bail!("all pairs of {name} have the same label, and an accuracy needs both; `ndlab classify` scores them");
    }
    print_result(
        &tally.balanced(),
        json,
        json!({ "data": name, "model_setting": own_setting, "device": device.to_string() }),
    )
}
