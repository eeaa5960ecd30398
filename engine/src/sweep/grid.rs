//! The sweep file, which is TOML.

use super::{Job, SweepError, Task};
use crate::cipher::{Cipher, quoted};
use crate::screen;
use crate::search::Difference;
use crate::training::Recipe;
use serde::Deserialize;
use std::collections::HashSet;
use toml::{Table, Value};

pub const MAX_BYTES: usize = 1 << 20;
const MAX_JOBS: usize = 10_000;

/// Each axis is one value or a list.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Grid {
    #[serde(alias = "cipher")]
    ciphers: Option<Value>,
    parameters: Table,
    rounds: Option<Value>,
    #[serde(alias = "difference")]
    differences: Option<Value>,
    #[serde(alias = "key_difference")]
    key_differences: Option<Value>,
    #[serde(alias = "seed")]
    seeds: Option<Value>,
    screen: Option<String>,
    #[serde(deserialize_with = "recipe")]
    recipe: Option<Recipe>,
    /// Each takes what it leaves out from this one.
    grid: Vec<Grid>,
}

type Read<T> = Result<T, String>;

/// A built-in one's name, or a table of keys.
fn recipe<'a, D: serde::Deserializer<'a>>(from: D) -> Result<Option<Recipe>, D::Error> {
    let recipe = match Value::deserialize(from)? {
        Value::String(name) => Recipe::built_in(&name)
            .ok_or(format!("there is no built-in recipe {}; give a file's keys under [recipe]", quoted(&name))),
        keys => keys.try_into().map_err(|error| error.to_string()),
    };
    recipe.map(Some).map_err(serde::de::Error::custom)
}

/// All jobs, each checked and each once. `cipher` finds one by its name or path.
pub fn read(text: &str, cipher: &dyn Fn(&str) -> Read<Cipher>) -> Result<Vec<Job>, SweepError> {
    let mut shared: Grid = toml::from_str(text).map_err(|error| SweepError(error.to_string().trim_end().into()))?;
    let (own, mut jobs) = (std::mem::take(&mut shared.grid), Vec::new());
    if own.is_empty() {
        shared.add_jobs(cipher, &mut jobs).map_err(SweepError)?;
    }
    for (grid, number) in own.into_iter().zip(1..) {
        grid.or(shared.clone())
            .add_jobs(cipher, &mut jobs)
            .map_err(|error| SweepError(format!("in grid {number}, {error}")))?;
    }
    let mut names = HashSet::new();
    jobs.retain(|job| names.insert(job.name()));
    Ok(jobs)
}

impl Grid {
    fn or(self, base: Self) -> Self {
        let (screens, trains) = (self.screen.is_some(), self.rounds.is_some());
        let recipe = match (self.recipe, base.recipe.filter(|_| !screens)) {
            (Some(own), Some(base)) => Some(own.or(base)),
            (own, base) => own.or(base),
        };
        Self {
            ciphers: self.ciphers.or(base.ciphers),
            parameters: base.parameters.into_iter().chain(self.parameters).collect(),
            rounds: self.rounds.or(base.rounds.filter(|_| !screens)),
            differences: self.differences.or(base.differences),
            key_differences: self.key_differences.or(base.key_differences),
            seeds: self.seeds.or(base.seeds),
            screen: self.screen.or(base.screen.filter(|_| !trains)),
            recipe,
            grid: self.grid,
        }
    }

    fn add_jobs(&self, find: &dyn Fn(&str) -> Read<Cipher>, jobs: &mut Vec<Job>) -> Read<()> {
        if !self.grid.is_empty() {
            return Err("a grid holds no further grids".into());
        }
        let ciphers = texts("ciphers", self.ciphers.as_ref().ok_or("it needs `ciphers = [...]`")?)?;
        let optional = |name, axis: &Option<Value>| -> Read<Vec<Option<String>>> {
            axis.as_ref().map_or(Ok(vec![None]), |axis| Ok(texts(name, axis)?.into_iter().map(Some).collect()))
        };
        let (blocks, keys) =
            (optional("differences", &self.differences)?, optional("key_differences", &self.key_differences)?);
        let (variants, tasks) = (self.variants()?, self.tasks()?);
        let seeds = self.seeds.as_ref().map_or(Ok(vec![0]), |seeds| numbers("seeds", seeds))?;
        let sizes = [ciphers.len(), variants.len(), tasks.len(), blocks.len(), keys.len(), seeds.len()];
        if sizes.into_iter().fold(1, usize::saturating_mul) > MAX_JOBS - jobs.len() {
            return Err(too_many());
        }
        for name in &ciphers {
            let mut own = name.split(',').filter_map(|change| Some(change.split_once('=')?.0.trim()));
            if let Some(twice) = own.find(|own| self.parameters.contains_key(*own)) {
                return Err(format!("`{twice}` is set both in {} and under `parameters`", quoted(name)));
            }
        }
        for (name, variant) in product(&ciphers, &variants) {
            let cipher = find(name)?.with_parameters(variant).map_err(|error| format!("for {name}, {error}"))?;
            for (task, (block, key)) in product(&tasks, &product(&blocks, &keys)) {
                let difference = difference(&cipher, task, block.as_deref(), key.as_deref());
                let difference = difference.map_err(|error| format!("for {name}, {error}"))?;
                let job = Job { cipher: cipher.clone(), difference, seed: seeds[0], task: task.clone() };
                // Now, and not hours later. Any difference shows whether the rest is possible.
                let any =
                    Difference::read(Some("bit 0"), None, cipher.notation()).map_err(|error| error.to_string())?;
                job.course(job.difference.as_ref().unwrap_or(&any)).map_err(|error| format!("for {job}: {error}"))?;
                jobs.extend(seeds.iter().map(|&seed| Job { seed, ..job.clone() }));
            }
        }
        Ok(())
    }

    /// Each is a list such as `alpha=7,beta=2`.
    fn variants(&self) -> Read<Vec<String>> {
        let mut variants = vec![Vec::new()];
        for (name, axis) in &self.parameters {
            let values = numbers(name, axis)?;
            if variants.len() * values.len() > MAX_JOBS {
                return Err(too_many());
            }
            let longer = |(variant, value): (&Vec<String>, _)| [&variant[..], &[format!("{name}={value}")]].concat();
            variants = product(&variants, &values).into_iter().map(longer).collect();
        }
        Ok(variants.into_iter().map(|variant| variant.join(",")).collect())
    }

    fn tasks(&self) -> Read<Vec<Task>> {
        match (&self.rounds, &self.screen) {
            (None, Some(time)) if self.recipe.is_none() => Ok(vec![Task::Screen { seconds: screen::seconds(time)? }]),
            (None, Some(_)) => Err("a screening chooses its own training, so it takes no recipe".into()),
            (Some(rounds), None) => {
                let recipe = self.recipe.clone().unwrap_or_default();
                let stages = recipe.stages(None).map_err(|error| error.to_string())?;
                let has_axes = stages.iter().any(|stage| stage.setting.names_pairs() || stage.seed != 0);
                if recipe.from.is_some() || recipe.climb || has_axes {
                    return Err(
                        "the grid gives the cipher, rounds, differences and seed, so the recipe has none of those, \
                                and no `from` or `climb`"
                            .into(),
                    );
                }
                let task = |rounds| Task::Train { rounds: rounds as usize, stages: stages.clone() };
                Ok(numbers("rounds", rounds)?.into_iter().map(task).collect())
            }
            _ => {
                Err("it needs either `rounds = [...]` and perhaps a recipe, or a time such as `screen = \"5m\"`".into())
            }
        }
    }
}

/// None for a search, which a screening does unless it is told otherwise.
fn difference(cipher: &Cipher, task: &Task, block: Option<&str>, key: Option<&str>) -> Read<Option<Difference>> {
    let notation = cipher.notation();
    let usual = cipher.default_difference().filter(|_| matches!(task, Task::Train { .. }));
    match (block, key) {
        (Some(block), None) if block.eq_ignore_ascii_case("search") => Ok(None),
        (Some(block), _) if block.eq_ignore_ascii_case("search") => Err("a search takes no `key_differences`".into()),
        (None, None) => Ok(usual.map(|words| Difference([words, &vec![0; notation.key_words]].concat()))),
        _ => Difference::read(block, key, notation).map(Some).map_err(|error| error.to_string()),
    }
}

fn too_many() -> String {
    format!("it has over {MAX_JOBS} jobs")
}

fn product<'a, A, B>(first: &'a [A], second: &'a [B]) -> Vec<(&'a A, &'a B)> {
    first.iter().flat_map(|first| second.iter().map(move |second| (first, second))).collect()
}

fn values<'a>(name: &str, axis: &'a Value) -> Read<&'a [Value]> {
    let values = axis.as_array().map_or(std::slice::from_ref(axis), Vec::as_slice);
    if values.is_empty() { Err(format!("`{name}` is an empty list")) } else { Ok(values) }
}

/// A difference as TOML's own number or list could be one block, several blocks or a block's words, so it is refused.
fn texts(name: &str, axis: &Value) -> Read<Vec<String>> {
    let text =
        |value: &Value| value.as_str().map(|text| text.trim().into()).ok_or(format!("put each of `{name}` in quotes"));
    values(name, axis)?.iter().map(text).collect()
}

/// Each is a number, or a range such as `"5..8"` with both its ends.
fn numbers(name: &str, axis: &Value) -> Read<Vec<u64>> {
    let mut numbers = Vec::new();
    for value in values(name, axis)? {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        let (first, last) = text.split_once("..").or(text.split_once('-')).unwrap_or((&text, &text));
        let range =
            first.trim().parse::<u64>().ok().zip(last.trim().parse().ok()).filter(|(first, last)| first <= last);
        let wrong = || format!("`{name}` has {}; write a whole number, or a range such as \"5..8\"", quoted(&text));
        let (first, last) = range.ok_or_else(wrong)?;
        if last - first >= (MAX_JOBS - numbers.len()) as u64 {
            return Err(too_many());
        }
        numbers.extend(first..=last);
    }
    Ok(numbers)
}
