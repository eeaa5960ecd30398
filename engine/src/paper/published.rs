//! The figures of Benamira, Gerault, Peyrin and Tan, "A Deeper Look at Machine Learning-Based Cryptanalysis",
//! EUROCRYPT 2021, as they are printed. Percentages are written as shares.

use crate::evaluation::Tally;
use crate::pairs::{Setting, SettingRequest};
use crate::report::{Check, Figure, Measured};

/// How far one trained network may be from another.
pub const NETWORK_SLACK: f64 = 0.004;
pub const AES_SLACK: f64 = 0.015;
/// The paper's test sets. Where it states none, we take it to be this too.
pub const TEST_PAIRS: f64 = 1e6;

/// Rounds, with the accuracy, TPR and TNR, or with the accuracy alone.
pub type Rates = [(usize, &'static [&'static str])];

pub const TABLE_1_NETWORKS: &Rates = &[
    (5, &["0.929", "0.904", "0.954"]),
    (6, &["0.788", "0.724", "0.853"]),
    (7, &["0.616", "0.533", "0.699"]),
    (8, &["0.514", "0.519", "0.508"]),
];
pub const TABLE_1_TABLES: &Rates = &[
    (5, &["0.911", "0.877", "0.947"]),
    (6, &["0.758", "0.680", "0.837"]),
    (7, &["0.591", "0.543", "0.640"]),
    (8, &["0.512", "0.496", "0.527"]),
];
pub const TABLE_2: &Rates = &[(5, &["0.707"]), (6, &["0.606"]), (7, &["0.551"]), (8, &["0.507"])];
pub const XOR_ALONE: &Rates = &[(5, &["0.906"]), (6, &["0.754"]), (7, &["0.583"])];
pub const TABLE_7: &Rates =
    &[(5, &["0.9298", "0.9076", "0.9522"]), (6, &["0.7879", "0.7253", "0.8507"]), (7, &["0.6028", "0.5531", "0.6524"])];
pub const MASK: &str = "0xff8f/ff8f";

/// A difference, how many good pairs had it, and the share of random pairs with it that were scored real.
pub const TABLE_3: [(&str, &str, &str); 25] = [
    ("0x802a/d4a8", "116", "0.75"),
    ("0x802e/d4ac", "81", "0.76"),
    ("0x803a/d4b8", "73", "0.74"),
    ("0x8e2a/daa8", "73", "0.75"),
    ("0x822a/d6a8", "72", "0.75"),
    ("0xb82a/eca8", "67", "0.75"),
    ("0x882a/dca8", "65", "0.75"),
    ("0x801a/d498", "62", "0.75"),
    ("0xa02a/f4a8", "62", "0.75"),
    ("0xbe2a/eaa8", "62", "0.75"),
    ("0x806a/d4e8", "59", "0.74"),
    ("0x8e26/daa4", "47", "0.75"),
    ("0x8026/d4a4", "46", "0.74"),
    ("0x883a/dcb8", "45", "0.75"),
    ("0x801e/d49c", "45", "0.75"),
    ("0xa026/f4a4", "42", "0.75"),
    ("0xbe1a/ea98", "41", "0.75"),
    ("0x821a/d698", "41", "0.76"),
    ("0xbe26/eaa4", "41", "0.75"),
    ("0x83ea/d768", "40", "0.75"),
    ("0x8626/caa4", "40", "0.38"),
    ("0x886a/dce8", "40", "0.75"),
    ("0xa06a/f4e8", "40", "0.75"),
    ("0x8e1a/da98", "39", "0.75"),
    ("0x8226/cea4", "38", "0.37"),
];

/// The good set's biases and the bad set's, from bit 31 down.
pub const TABLE_4: [&str; 2] = [
    "0.476 -0.454 -0.355 -0.135 0.045 0.084 -0.009 0.487 -0.473 -0.426 -0.300 -0.050 0.006 0.019 0.500 -0.500 \
     0.476 -0.454 -0.142 -0.006 0.025 0.084 -0.009 0.487 -0.473 -0.426 0.165 0.094 -0.006 0.019 -0.500 -0.500",
    "-0.002 0.018 0.008 -0.011 0.044 0.002 0.023 -0.022 0.010 -0.002 0.013 -0.004 0.006 -0.005 0.103 0.072 \
     0.031 -0.009 -0.015 -0.007 -0.014 -0.024 0.025 0.026 0.034 -0.005 -0.018 -0.021 0.006 0.009 0.079 -0.065",
];

/// Of the pairs that a filter kept, out of 100,000: how many, the share that was scored real, and that as a share of all.
pub type Kept = [&'static str; 3];

/// By rounds undone: how many differences the good pairs have, and the pairs that have one of them.
pub const EXPERIMENT_B: [(usize, &str, Kept); 2] =
    [(2, "1669", ["89969", "0.9786", "0.8804"]), (1, "128039", ["74077", "0.9998", "0.7406"])];

/// Tables 5 and 6, by the network's rounds and the round of the truncated difference.
pub const EXPERIMENT_C: [([usize; 2], &str, Kept); 4] = [
    ([5, 3], TD3, ["87741", "0.99277", "0.8711"]),
    ([5, 4], TD4, ["50063", "0.99996", "0.5006"]),
    ([6, 4], TD4, ["49902", "0.9941", "0.496"]),
    ([6, 5], "10*****00*****10/11*****01*****00", ["6884", "0.99927", "0.0688"]),
];
/// By round, the probabilities of these two, from a solver.
pub const SOLVED: [(usize, &str); 2] = [(3, "0.8786"), (4, "0.4987")];
const TD3: &str = "10*****00*****00/10*****00*****10";
const TD4: &str = "10*****10*****10/10*****10*****00";

/// Boosted trees on the raw bits, the tower's outputs and the first dense layer's, each with the spread of its runs.
pub const TABLE_9: [(&str, f64); 3] = [("0.7634", 0.0262), ("0.9149", 0.0009), ("0.9236", 0.0007)];
/// With the TPR and the TNR changed back, as the authors' logs have them.
pub const TABLE_10: &Rates = &[(5, &["0.923", "0.891", "0.955"]), (6, &["0.779", "0.706", "0.852"])];
/// Verdicts that are the network's, and those that are right too.
pub const TABLE_11: &Rates = &[(5, &["0.975", "0.913"]), (6, &["0.931", "0.753"])];
/// As in those two.
pub const SIMON: [&[&str]; 2] = [&["0.822"], &["0.924"]];

/// Tables 12 and 13, by rounds and pairs.
pub const MEAN_SCORE: &[([usize; 2], &str)] = &[
    ([5, 1], "0.929"),
    ([5, 5], "0.998"),
    ([5, 10], "1.000"),
    ([6, 1], "0.786"),
    ([6, 5], "0.9541"),
    ([6, 10], "0.990"),
    ([6, 50], "1.000"),
    ([7, 1], "0.612"),
    ([7, 5], "0.735"),
    ([7, 10], "0.808"),
    ([7, 50], "0.967"),
    ([7, 100], "0.997"),
];
pub const WHOLE_BATCH: &[([usize; 2], &str)] =
    &[([5, 5], "0.994"), ([5, 10], "1.000"), ([6, 5], "0.9327"), ([6, 10], "0.977"), ([6, 50], "1.000")];

/// A setting's rounds, if it has the paper's cipher and difference.
pub fn rounds(setting: &Setting) -> Option<usize> {
    let own = SettingRequest {
        cipher: Some("speck32/64".into()),
        difference: Some("0x0040/0000".into()),
        ..Default::default()
    };
    Setting::new(&own).is_ok_and(|own| own.starts_like(setting)).then_some(setting.rounds())
}

/// Of the paper's network for these pairs.
pub fn network_accuracy(setting: &Setting) -> Option<f64> {
    let simon = SettingRequest { cipher: Some("simon32/64".into()), rounds: Some(8), ..Default::default() };
    let is_simon = Setting::new(&simon).is_ok_and(|simon| simon.has_pairs_of(setting));
    if is_simon { Some(0.834) } else { rates(TABLE_1_NETWORKS, setting).first()?.parse().ok() }
}

/// Empty where the paper has none for the setting.
pub fn rates(table: &Rates, setting: &Setting) -> &'static [&'static str] {
    table.iter().find(|(own, _)| Some(*own) == rounds(setting)).map_or(&[], |(_, rates)| rates)
}

pub const RATE_NAMES: [&str; 3] = ["accuracy", "TPR", "TNR"];

/// The accuracy, TPR or TNR among some printed ones. Each class is half the test set.
pub fn rate(printed: &[&str], index: usize, slack: f64) -> Option<Figure> {
    let pairs = if index == 0 { TEST_PAIRS } else { TEST_PAIRS / 2.0 };
    printed.get(index).map(|printed| Figure::sampled(printed, pairs).with_slack(slack))
}

/// What the paper's M-ODT reached on its 100,000 test pairs, and another may pass.
pub fn floor(printed: Option<&&str>) -> Option<Figure> {
    printed.map(|printed| Figure::sampled(printed, 1e5).or_more())
}

/// A tally's accuracy, TPR and TNR beside the printed ones.
pub fn rate_checks(name: &str, tally: &Tally, printed: &[&str], slack: f64) -> [Check; 3] {
    let Tally { real, real_correct, random, random_correct, .. } = *tally;
    let ours = [(real_correct + random_correct, real + random), (real_correct, real), (random_correct, random)];
    [0, 1, 2].map(|index| {
        Check::new(
            format!("{name}, {}", RATE_NAMES[index]),
            Measured::Share(ours[index].0, ours[index].1),
            rate(printed, index, slack),
        )
    })
}

/// A claim, which is 1 where it holds.
pub fn claim(text: impl Into<String>, holds: bool, is_published: bool) -> Check {
    Check::new(text, Measured::Whole(holds.into()), is_published.then(|| Figure::exact("1")))
}
