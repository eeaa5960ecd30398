use super::histogram::{Row, Rows, pack};
use super::*;
use crate::evaluation::Tally;
use crate::pairs::random_words;

/// Six features that matter, in a rule with a tenth of its labels flipped, and others that do not.
fn data(seed: u64, features: u64, rows: usize) -> (Vec<Vec<u8>>, Vec<u32>) {
    let column = |feature| random_words(seed * 100 + feature, rows, 6).into_iter().map(|level| level as u8).collect();
    let columns: Vec<Vec<u8>> = (0..features).map(column).collect();
    let label = |(row, noise): (usize, u32)| {
        let at = |feature: usize| columns[feature][row];
        u32::from((at(0) + at(1) + at(2) > 95 || at(3) > 50 && at(4) < at(5)) ^ (noise < 6554))
    };
    let labels = random_words(seed * 100 + 99, rows, 16).into_iter().enumerate().map(label).collect();
    (columns, labels)
}

fn grown(growth: Growth, trees: usize, (columns, labels): &(Vec<Vec<u8>>, Vec<u32>)) -> (Forest, Vec<f32>) {
    let mut logits = vec![0.0; labels.len()];
    (Grower::new(growth, columns, labels, &mut logits, 1).forest(trees, |_| ()), logits)
}

/// The mean value where only the features in the set are known, by a walk from the root.
fn expected(tree: &Tree, node: Node, row: &[u8], known: u64) -> f64 {
    match node {
        Node::Leaf(leaf) => tree.values[leaf].into(),
        Node::Split(index) => {
            let (Split { feature, threshold, .. }, children) = (tree.splits[index], tree.children(index));
            if known >> feature & 1 == 1 {
                return expected(tree, children[usize::from(row[usize::from(feature)] > threshold)], row, known);
            }
            let sums = children.map(|child| expected(tree, child, row, known) * tree.cover(child));
            (sums[0] + sums[1]) / tree.cover(node)
        }
    }
}

fn row(columns: &[Vec<u8>], index: usize) -> Vec<u8> {
    columns.iter().map(|column| column[index]).collect()
}

#[test]
fn both_methods_learn_a_rule_and_score_as_a_walk_does() {
    let (training, (columns, labels)) = (data(1, 37, 30_011), data(2, 37, 20_003));
    for (growth, least) in [(Growth::BOOSTING, 0.86), (Growth::forest(60), 0.82)] {
        let (forest, while_growing) = grown(growth, 60, &training);
        assert!(forest.is_sound(37) && !forest.is_sound(5));
        assert_eq!(forest.logits(&training.0), while_growing);
        let logits = forest.logits(&columns);
        let accuracy = Tally::of(&logits, &labels).accuracy();
        assert!((least..0.91).contains(&accuracy), "{growth:?}: {accuracy}");
        for index in (0..labels.len()).step_by(211) {
            let walk = |tree: &Tree| expected(tree, tree.root(), &row(&columns, index), u64::MAX);
            assert!((forest.0.iter().map(walk).sum::<f64>() - f64::from(logits[index])).abs() < 1e-4);
        }
        let gains = forest.gains(37);
        assert!(gains[..6].iter().all(|used| gains[6..].iter().all(|idle| used > idle)), "{gains:?}");
    }
}

#[test]
fn the_best_cut_is_the_best_of_all_that_a_plain_count_finds() {
    let (columns, labels) = data(3, 70, 20_000);
    let slope = |index: usize| 1 - 2 * labels[index] as i32;
    let chosen: Vec<usize> = (0..labels.len()).filter(|index| index % 3 != 1).collect();
    let rows: Vec<Row> = chosen.iter().map(|&index| Row { index: index as u32, sums: pack(slope(index), 1) }).collect();
    let cut = Rows::new(&columns).histogram(&rows).best_cut(|_| true, [1.0, 5.0]).unwrap();
    let worth = |keeps: &dyn Fn(usize) -> bool| {
        let slopes: Vec<i32> = chosen.iter().filter(|&&index| keeps(index)).map(|&index| slope(index)).collect();
        f64::from(slopes.iter().sum::<i32>()).powi(2) / (slopes.len() as f64 + 5.0)
    };
    let gain = |(feature, threshold): (usize, usize)| {
        let is_high = |index: usize| usize::from(columns[feature][index]) > threshold;
        worth(&is_high) + worth(&|index| !is_high(index)) - worth(&|_| true)
    };
    let cuts = (0..70).flat_map(|feature| (0..LEVELS).map(move |threshold| (feature, threshold)));
    let (best, most) = cuts.map(|cut| (cut, gain(cut))).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    assert_eq!((cut.feature, cut.threshold), best);
    assert!((f64::from(cut.gain) / most - 1.0).abs() < 1e-5);
}

#[test]
fn the_trees_do_not_depend_on_the_threads() {
    let training = data(4, 8, 40_000);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| grown(Growth::BOOSTING, 5, &training))
    });
    assert_eq!(one, three);
}

#[test]
fn shapley_values_are_those_of_the_definition() {
    const FEATURES: usize = 7;
    let training = data(5, FEATURES as u64, 5000);
    let (forest, logits) = grown(Growth::BOOSTING, 4, &training);
    let factorial = |n: usize| (1..=n).product::<usize>() as f64;
    for (index, &logit) in logits.iter().enumerate().take(5) {
        let row = row(&training.0, index);
        let game = |known| forest.0.iter().map(|tree| expected(tree, tree.root(), &row, known)).sum::<f64>();
        let found = forest.shapley_values(&row);
        for (feature, found) in found.iter().enumerate() {
            let terms = (0..1u64 << FEATURES).filter(|set| set >> feature & 1 == 0).map(|set| {
                let size = set.count_ones() as usize;
                factorial(size) * factorial(FEATURES - 1 - size) * (game(set | 1 << feature) - game(set))
            });
            assert!((terms.sum::<f64>() / factorial(FEATURES) - found).abs() < 1e-9);
        }
        assert!((forest.base() + found.iter().sum::<f64>() - f64::from(logit)).abs() < 1e-5);
    }
}

#[test]
fn quantiles_keep_the_order_and_give_the_zeros_one_level() {
    let values: Vec<f32> = (-5000..630).map(|value| value.max(0) as f32).collect();
    let quantiles = Quantiles::of(values.clone());
    let mut levels: Vec<u8> = values.iter().map(|&value| quantiles.level(value)).collect();
    assert!(levels.is_sorted());
    levels.dedup();
    assert_eq!((levels.len(), quantiles.level(1e9)), (LEVELS, 63));
}
