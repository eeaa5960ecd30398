//! `eval --pairs`, and `eval` of a network that reads whole batches.

use super::Eval;
use crate::describe;
use crate::progress::{self, Meter};
use crate::scorer::Opener;
use crate::terminal::{field, note_field, print, print_result};
use anyhow::{Result, bail};
use engine::distinguisher::{Distinguisher, Rule, Subject};
use engine::evaluation::Evaluation;
use engine::model::BuiltIn;
use engine::pairs::{Purpose, Setting, Stream};
use serde_json::{Value, json};
use std::path::PathBuf;

impl Eval {
    /// With a key for each pair and with one a batch, and always beside the summed log-odds of single pairs.
    pub(super) fn in_batches(&self, subject: &Subject, pairs: usize, mut context: Value) -> Result<()> {
        let (distinguisher, setting, rule) = (&*subject.distinguisher, &subject.setting, self.batches.rule());
        let is_whole = distinguisher.width() > 1;
        let other = self.against.clone().or_else(|| is_whole.then(|| built_in_for(setting)).flatten());
        let other = other
            .map(|name| Opener { average_keys: None, ..self.scorer.opener() }.beside(&name, setting))
            .transpose()?;
        match &other {
            Some(other) if other.distinguisher.width() > 1 => bail!("--against needs a model that scores single pairs"),
            None if is_whole => note_field("note", "to see what the same pairs give one by one, add --against MODEL"),
            _ => {}
        }
        let batches = self.samples.unwrap_or((1_000_000 / pairs as u64).max(1000));
        let mut lines = Vec::new();
        context["pairs"] = json!(pairs);
        for (one_key, keys) in [(false, "a key for each pair"), (true, "one key a batch")] {
            let stream = Stream::new(setting, self.seed, Purpose::Test).batched(pairs, one_key);
            let mut results = Vec::new();
            if is_whole {
                results.push(("network", "network".into(), progress::test(distinguisher, &stream, batches)?));
            } else {
                let all = by_rule(distinguisher, &stream, batches)?;
                let shown = [rule].into_iter().chain((rule != Rule::Sum).then_some(Rule::Sum));
                results.extend(shown.map(|rule| (rule.name(), rule.name().into(), all[rule as usize])));
            }
            if let Some(other) = &other {
                let sum = by_rule(&*other.distinguisher, &stream, batches)?[Rule::Sum as usize];
                results.push(("against", format!("sum of {}", other.name), sum));
            }
            let mut object = json!(results[0].2);
            results[1..].iter().for_each(|(key, _, result)| object[key] = json!(result));
            context[if one_key { "one_key" } else { "own_keys" }] = object;
            lines.push(format!("batches of {pairs} pairs, with {keys}"));
            lines.extend(results.iter().map(|(_, name, result)| field(name, describe::result(result))));
        }
        if !self.json {
            return lines.iter().try_for_each(print);
        }
        // A network's headline is on what it was made for.
        let headline = &context[if is_whole && setting.pairs_per_key() > 1 { "one_key" } else { "own_keys" }];
        print_result(&serde_json::from_value(headline.clone())?, true, context)
    }
}

fn built_in_for(setting: &Setting) -> Option<PathBuf> {
    let fits = |name: &BuiltIn| name.model().is_ok_and(|model| model.setting.has_pairs_of(setting));
    BuiltIn::near(setting).find(fits).map(|name| name.name().into())
}

fn by_rule(single: &dyn Distinguisher, stream: &Stream, batches: u64) -> Result<[Evaluation; 3]> {
    let mut meter = Meter::new(batches);
    let tallies = pollster::block_on(Rule::tally_all(single, stream, batches, |tally| meter.update_test(tally)))?;
    Ok(tallies.map(Evaluation::from))
}
