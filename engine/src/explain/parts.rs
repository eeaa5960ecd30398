//! Explanations as parts of a report.

use super::{Attributions, BANDS, Filter, FirstLayer, Method, bits_of};
use crate::distinguisher::score;
use crate::model::Model;
use crate::modt::{MaskedTable, Modt};
use crate::network::cpu::Probe;
use crate::pairs::{InputWords, Pairs, Setting};
use crate::report::{Cell, Chart, Part, Series, Style, Table};
use crate::trees::{Node, Split, Tree};

/// Rows of a ranking, masks that are drawn, and levels of the tree that are shown.
const TOP: usize = 12;
const DRAWN: usize = 6;
const TREE_DEPTH: usize = 3;
/// For one pair, there is time to draw more.
const EFFORT: usize = 16;

fn grid(title: String, bits: usize, series: impl Iterator<Item = Series>) -> Part {
    let categories = (0..bits).rev().map(|bit| bit.to_string()).collect();
    Part::Chart(Chart { title, style: Style::Marks, axis: "bit".into(), categories, series: series.collect() })
}

/// Where the words have names of their own.
fn legend(inputs: &InputWords) -> Option<Part> {
    inputs.expressions().contains('=').then(|| Part::note(format!("The input words are {}.", inputs.expressions())))
}

impl FirstLayer {
    pub fn part(model: &Model, title: &str) -> Part {
        let Some(layer) = Self::of(model) else {
            return Part::note(format!("{title}: only Gohr's network on words of up to 32 bits has formulas."));
        };
        let row = |(Filter { formula, fires, right, .. }, number): (&Filter, usize)| {
            [number.into(), Cell::Number(*fires, 3), Cell::Number(*right, 3), formula.as_str().into()]
        };
        let live = layer.filters.iter().zip(1..).filter(|(filter, _)| filter.fires > 0.0);
        let columns = ["filter", "fires on", "formula is right on", "formula"];
        Part::table(format!("{title}: {}", layer.summary()), columns, live.map(row))
    }

    fn summary(&self) -> String {
        let count = |has: fn(&Filter) -> bool| self.filters.iter().filter(|filter| has(filter)).count();
        let null = format!("{} of {} filters never fire", count(|filter| filter.fires == 0.0), self.filters.len());
        if self.preferred.is_empty() {
            return null;
        }
        let named = count(|filter| filter.fires > 0.0 && filter.needs_only_preferred);
        format!("{null}, and {named} of the others depend on {} alone", self.preferred.join(", "))
    }
}

impl Attributions {
    /// A grid for each input word, with a row for each method.
    pub fn parts(&self) -> Vec<Part> {
        let (inputs, band) = (self.inputs(), BANDS[BANDS.len() - 1]);
        let means = Method::ALL.into_iter().filter_map(|method| Some((method, self.mean(method, band)?)));
        let means: Vec<_> = means.collect();
        let Some(&(_, (pairs, _))) = means.first() else {
            return vec![Part::note("The network calls no real pair real, so there is nothing to attribute.")];
        };
        let note = format!(
            "The mean size of each bit's attribution, over {pairs} real pairs that the network calls real. \
             In each method, 9 is the largest."
        );
        let word = |(word, name): (usize, &str)| {
            let series = means.iter().map(|(method, (_, sizes))| {
                let most = sizes.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
                let own = sizes[word * inputs.bits()..][..inputs.bits()].iter();
                let values: Vec<f64> = own.map(|size| f64::from(size / most)).collect();
                let marks = values.iter().map(|value| char::from(b'0' + (9.0 * value).round() as u8)).collect();
                Series { name: method.name().into(), values, marks }
            });
            grid(format!("Bits of {name}"), inputs.bits(), series)
        };
        [Part::note(note)].into_iter().chain(legend(inputs)).chain(inputs.names().enumerate().map(word)).collect()
    }
}

fn verdict(setting: &Setting, pair: &[u32], logit: f64) -> String {
    let pair = setting.notation().show_pair(pair);
    format!("The pair {pair} has the logit {logit:.3}, which is a score of {:.4}.", score(logit as f32))
}

/// Each input bit's share of one pair's logit, quickly.
pub fn shares_of_bits(probe: &Probe, inputs: &InputWords, pair: &[u32]) -> Vec<f32> {
    Method::IntegratedGradients.attribute(probe, &bits_of(inputs, &Pairs::from_rows(pair, pair.len())), 1, 0)
}

/// The bits that decided one pair.
pub fn deciding_bits(probe: &Probe, setting: &Setting, pair: &[u32], seed: u64) -> Vec<Part> {
    let (inputs, names) = (setting.inputs(), Vec::from_iter(setting.inputs().names()));
    let input = bits_of(inputs, &Pairs::from_rows(pair, pair.len()));
    let values = Method::ALL.map(|method| method.attribute(probe, &input, EFFORT, seed));
    let (mut bits, shapley) = (Vec::from_iter(0..input.len()), &values[Method::Shapley as usize]);
    bits.sort_by(|&a, &b| shapley[b].abs().total_cmp(&shapley[a].abs()));
    let row = |&bit: &usize| {
        let place = [names[bit / inputs.bits()].into(), (inputs.bits() - 1 - bit % inputs.bits()).into()];
        let numbers = values.iter().map(|values| Cell::Number(values[bit].into(), 3));
        place.into_iter().chain([(input[bit] as usize).into()]).chain(numbers).collect()
    };
    let columns = ["word", "bit", "value"].into_iter().chain(Method::ALL.map(Method::name)).map(String::from).collect();
    let title = "The bits with the largest Shapley values. But for saliency, each is a share of the logit".into();
    let table = Part::Table(Table { title, columns, rows: bits.iter().take(TOP).map(row).collect() });
    let logit = probe.forward(&input).logits[0];
    [Part::note(verdict(setting, pair, logit.into())), table].into_iter().chain(legend(inputs)).collect()
}

impl Modt {
    /// The masks by rank, and the top of the first tree.
    pub fn overview(&self) -> Vec<Part> {
        let (inputs, ranking) = (self.design.setting.inputs(), self.ranking());
        let row = |&(table, share): &(usize, f64)| {
            let mask = &self.tables()[table].mask;
            [(table + 1).into(), (mask.weight() as usize).into(), Cell::Number(share, 4), mask.describe(inputs).into()]
        };
        let drawn = ranking.iter().take(DRAWN).map(|&(table, _)| {
            let words = inputs.names().zip(&self.tables()[table].mask.0).filter(|(_, word)| **word != 0);
            let series = words.map(|(name, word)| {
                let bits = || (0..inputs.bits()).rev().map(|bit| word >> bit & 1);
                let marks = bits().map(|bit| if bit == 1 { '1' } else { '.' }).collect();
                Series { name: name.into(), values: bits().map(f64::from).collect(), marks }
            });
            grid(format!("Mask {}", table + 1), inputs.bits(), series)
        });
        let title = format!("The best of {} masks, by their share of the trees' gain", ranking.len());
        let best = Part::table(title, ["mask", "weight", "share", "bits"], ranking.iter().take(TOP).map(row));
        let (first, mut nodes) = (&self.forest().0[0], Vec::new());
        self.describe_node(first, first.root(), &[], &mut nodes);
        let columns = ["answers so far", "share of pairs", "mean logit", "next question"];
        let tree = Part::table("The top of the first tree", columns, nodes);
        legend(inputs).into_iter().chain([best]).chain(drawn).chain([tree]).collect()
    }

    fn describe_node(&self, tree: &Tree, node: Node, answers: &[&str], rows: &mut Vec<[Cell; 4]>) {
        let split =
            if let Node::Split(split) = node { Some(split).filter(|_| answers.len() < TREE_DEPTH) } else { None };
        let question = split.map(|split| {
            let Split { feature, threshold, .. } = tree.splits[split];
            let MaskedTable { shares, .. } = &self.tables()[usize::from(feature)];
            format!("under mask {}, is P(real) above {:.3}?", feature + 1, shares[usize::from(threshold)])
        });
        let (share, mean) = (tree.cover(node) / tree.cover(tree.root()), tree.mean(node));
        rows.push([
            answers.join(", ").into(),
            Cell::Number(share, 4),
            Cell::Number(mean, 3),
            question.unwrap_or_default().into(),
        ]);
        for (child, answer) in split.into_iter().flat_map(|split| tree.children(split)).zip(["no", "yes"]) {
            self.describe_node(tree, child, &[answers, &[answer]].concat(), rows);
        }
    }

    /// The masks that decided one pair.
    pub fn deciding_masks(&self, pair: &[u32]) -> Vec<Part> {
        let (setting, all, base) = (&self.design.setting, self.contributions(pair), self.forest().base());
        let (top, rest) = all.split_at(TOP.min(all.len()));
        let sum = |part: &[crate::modt::Contribution]| part.iter().fold(0.0, |sum, it| sum + it.logit);
        let rows = top.iter().map(|it| {
            let (number, bits) = ((it.table + 1).to_string(), it.mask.describe(setting.inputs()));
            [number.into(), Cell::Number(it.logit, 3), Cell::Number(it.share.into(), 3), bits.into()]
        });
        let others = [(format!("the other {}", rest.len()), sum(rest)), ("the mean of all pairs".into(), base)];
        let rows = rows.chain(others.map(|(name, logit)| [name.into(), Cell::Number(logit, 3), "".into(), "".into()]));
        let columns = ["mask", "adds", "P(real) by it alone", "bits"];
        let table = Part::table("What each mask adds to the logit, as its Shapley value", columns, rows);
        [Part::note(verdict(setting, pair, base + sum(&all))), table]
            .into_iter()
            .chain(legend(setting.inputs()))
            .collect()
    }
}
