//! The first layer reads one bit of each input word. So whether a filter fires is a Boolean function of those.

use super::cover::{Product, cover, products, rows_where};
use crate::model::Model;
use crate::network::Family;
use crate::pairs::{InputWords, Pairs, random_words};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// Random pairs whose bits give the rows of the truth table: all that can occur, unless the words are many.
const PAIRS: usize = 256;
/// Fewest literals first; and among those, fewest that are not the preferred words.
const PREFERRED_COST: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    /// Such as `dL & ~dV | V0`, or `0` for a filter that never fires.
    pub formula: String,
    /// The share of the rows on which it fires, and of those on which the formula is right.
    pub fires: f64,
    pub right: f64,
    /// Whether the preferred words alone decide it.
    pub needs_only_preferred: bool,
}

pub struct FirstLayer {
    pub filters: Vec<Filter>,
    /// The words that the formulas prefer: those of the cipher's preset `paper` that the input bits decide.
    pub preferred: Vec<String>,
}

impl FirstLayer {
    /// None for DBitNet, whose first layer reads two bits, and for words that are held in limbs.
    pub fn of(Model { setting, network, .. }: &Model) -> Option<Self> {
        let (inputs, notation) = (setting.inputs(), setting.notation());
        if network.architecture().shape.family != Family::Gohr || notation.limbs > 1 {
            return None;
        }
        let pairs = Pairs { len: PAIRS, words: random_words(0, 2 * notation.block_words * PAIRS, notation.bits) };
        let by_position = |words: &InputWords| {
            let columns = words.of(&pairs);
            let bits =
                |at: usize| columns.chunks(PAIRS).map(|column| column[at % PAIRS] >> (at / PAIRS) & 1 == 1).collect();
            (0..PAIRS * notation.bits).map(bits).collect::<Vec<Vec<bool>>>()
        };
        let own = by_position(inputs);
        let rows: Vec<&Vec<bool>> = BTreeSet::from_iter(&own).into_iter().collect();
        let mut variables: Vec<(String, Vec<bool>)> = Vec::new();
        if let Some(paper) =
            setting.cipher().preset("paper").and_then(|_| InputWords::new(setting.cipher(), "paper").ok())
        {
            let bits = by_position(&paper);
            for (word, name) in paper.names().enumerate() {
                let values = function_of(own.iter().zip(bits.iter().map(|bits| bits[word])));
                variables.extend(values.map(|values| (name.into(), values.into_values().collect())));
            }
        }
        let preferred: Vec<String> = variables.iter().map(|(name, _)| name.clone()).collect();
        for (word, name) in inputs.names().enumerate() {
            let values: Vec<bool> = rows.iter().map(|row| row[word]).collect();
            if variables.iter().all(|(_, known)| *known != values) {
                variables.push((if name.contains(' ') { format!("({name})") } else { name.into() }, values));
            }
        }
        let priced = variables.iter().enumerate().map(|(index, (_, values))| {
            (rows_where(values.iter().copied()), PREFERRED_COST + usize::from(index >= preferred.len()))
        });
        let products = products(&priced.collect::<Vec<_>>(), &rows_where(rows.iter().map(|_| true)));

        let (kernel, biases) = network.folded(&network.architecture().layout().layers[0]);
        let filter = |(filter, bias): (usize, &f32)| {
            let weights = kernel[filter..].iter().step_by(biases.len());
            let sum =
                |row: &[bool]| weights.clone().zip(row).map(|(weight, &bit)| weight * f32::from(bit)).sum::<f32>();
            let fires: Vec<bool> = rows.iter().map(|row| bias + sum(row) > 0.0).collect();
            let terms = cover(&products, &rows_where(fires.iter().copied()));
            let holds = |row: usize| terms.iter().any(|term| term.rows[row / 64] >> (row % 64) & 1 == 1);
            let share = |has: &dyn Fn(usize) -> bool| {
                (0..rows.len()).filter(|&row| has(row)).count() as f64 / rows.len() as f64
            };
            let named =
                |row: usize| variables[..preferred.len()].iter().map(|(_, values)| values[row]).collect::<Vec<_>>();
            Filter {
                formula: written(&terms, &variables),
                fires: share(&|row| fires[row]),
                right: share(&|row| holds(row) == fires[row]),
                needs_only_preferred: function_of((0..rows.len()).map(|row| (named(row), fires[row]))).is_some(),
            }
        };
        Some(Self { filters: biases.par_iter().enumerate().map(filter).collect(), preferred })
    }
}

/// None if a key has both values.
fn function_of<Key: Ord>(mut entries: impl Iterator<Item = (Key, bool)>) -> Option<BTreeMap<Key, bool>> {
    let mut values = BTreeMap::new();
    entries.all(|(key, value)| *values.entry(key).or_insert(value) == value).then_some(values)
}

fn written(terms: &[&Product], variables: &[(String, Vec<bool>)]) -> String {
    let literal =
        |&(variable, value): &(usize, bool)| format!("{}{}", if value { "" } else { "~" }, variables[variable].0);
    let mut terms = terms.to_vec();
    terms.sort_by_key(|term| (term.literals.len(), &term.literals));
    let terms: Vec<String> =
        terms.iter().map(|term| term.literals.iter().map(literal).collect::<Vec<_>>().join(" & ")).collect();
    match &terms[..] {
        [] => "0".into(),
        [only] if only.is_empty() => "1".into(),
        _ => terms.join(" | "),
    }
}
