use super::cover::{cover, products, rows_where};
use super::*;
use crate::model::{BuiltIn, Model, Origin};
use crate::network::cpu::{Cpu, Probe};
use crate::network::{Architecture, Network, Shape, Shortcut};
use crate::pairs::{Purpose, Setting, SettingRequest, Stream, uniform};
use pollster::block_on;

const BITS: usize = 8;

/// Two blocks on two words of four bits, with random weights: small enough to try every set of bits.
fn small() -> Probe {
    with_shortcut(Shortcut::Block)
}

fn with_shortcut(shortcut: Shortcut) -> Probe {
    let shape = Shape { shortcut, depth: 2, filters: 19, head: vec![20, 7], ..Shape::default() };
    let architecture = Architecture { positions: 4, words: 2, shape, epsilon: 1e-3 };
    let mut values = Network::untrained(architecture.clone(), 5).unwrap().values().to_vec();
    for layer in architecture.layout().layers {
        let noise = uniform(layer.start as u64, layer.outputs);
        values[layer.beta()].iter_mut().zip(noise).for_each(|(beta, noise)| *beta = 0.4 * noise - 0.2);
        values[layer.gamma()].fill(1.7);
    }
    Cpu::detect().probe(&Network::new(architecture, values).unwrap())
}

const INPUT: [f32; BITS] = [1.0, 0.0, 0.0, 1.0, 1.0, 1.0, 0.0, 1.0];

fn logit(probe: &Probe, input: &[f32]) -> f32 {
    probe.forward(input).logits[0]
}

/// With the bits outside the set at the baseline.
fn knowing(probe: &Probe, set: usize) -> f32 {
    logit(probe, &std::array::from_fn::<_, BITS, _>(|bit| if set >> bit & 1 == 1 { INPUT[bit] } else { 0.5 }))
}

#[track_caller]
fn assert_near(found: &[f32], expected: &[f32], share: f32) {
    let size = expected.iter().fold(0.0, |most, value| value.abs().max(most));
    assert!(size > 0.01 && found.len() == expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= share * size), "{found:?} against {expected:?}");
}

#[test]
fn the_probe_scores_as_the_fast_path_does() {
    for name in ["speck32-5r", "simon32-8r"] {
        let Model { setting, network, .. } = BuiltIn::named(name).unwrap().model().unwrap();
        let pairs = Stream::new(&setting, 0, Purpose::Test).draw(0, 29).pairs;
        let expected = block_on(Cpu::detect().distinguisher(&network, setting.inputs()).logits(&pairs)).unwrap();
        assert_near(&Cpu::detect().probe(&network).forward(&bits_of(setting.inputs(), &pairs)).logits, &expected, 1e-4);
    }
}

#[test]
fn saliency_is_the_gradient() {
    for probe in [Shortcut::Block, Shortcut::Stem].map(with_shortcut) {
        let slope = |bit: usize| {
            let moved =
                |by: f32| logit(&probe, &std::array::from_fn::<_, BITS, _>(|at| INPUT[at] + by * f32::from(at == bit)));
            (moved(1e-3) - moved(-1e-3)) / 2e-3
        };
        assert_near(&Method::Saliency.attribute(&probe, &INPUT, 1, 0), &Vec::from_iter((0..BITS).map(slope)), 0.02);
    }
}

#[test]
fn four_methods_share_out_the_whole_change_from_their_baseline() {
    let probe = small();
    let corners = (0..1 << BITS)
        .map(|set: usize| logit(&probe, &std::array::from_fn::<_, BITS, _>(|bit| (set >> bit & 1) as f32)));
    let (middle, mean) = (knowing(&probe, 0), corners.sum::<f32>() / (1 << BITS) as f32);
    for (method, effort, baseline, share) in [
        (Method::DeepLift, 1, middle, 1e-4),
        (Method::Shapley, 1, middle, 1e-4),
        (Method::IntegratedGradients, 50, middle, 5e-3),
        (Method::GradientShap, 2000, mean, 0.04),
    ] {
        let sum = method.attribute(&probe, &INPUT, effort, 1).iter().sum();
        assert_near(&[sum], &[logit(&probe, &INPUT) - baseline], share);
    }
}

#[test]
fn occlusion_and_sampled_shapley_values_are_the_exact_ones() {
    let (probe, all) = (small(), (1 << BITS) - 1);
    let game: Vec<f32> = (0..=all).map(|set| knowing(&probe, set)).collect();
    let lost: Vec<f32> = (0..BITS).map(|bit| game[all] - game[all ^ 1 << bit]).collect();
    assert_near(&Method::Occlusion.attribute(&probe, &INPUT, 1, 0), &lost, 1e-4);

    let factorial = |n: usize| (1..=n).product::<usize>() as f32;
    let exact = |bit: usize| {
        let weight = |size: usize| factorial(size) * factorial(BITS - 1 - size) / factorial(BITS);
        let others = (0..=all).filter(|set| set >> bit & 1 == 0);
        others.map(|set| weight(set.count_ones() as usize) * (game[set | 1 << bit] - game[set])).sum()
    };
    assert_near(&Method::Shapley.attribute(&probe, &INPUT, 1000, 2), &Vec::from_iter((0..BITS).map(exact)), 0.02);
}

#[test]
fn masks_take_the_bits_that_a_network_reads() {
    let Model { setting, network, .. } = BuiltIn::named("speck32-5r-gohr").unwrap().model().unwrap();
    let (mut values, stem) = (network.values().to_vec(), network.architecture().layout().layers[0]);
    // Blind to the last word, and so biased that it calls every pair real.
    values[stem.kernel()][3 * stem.outputs..].fill(0.0);
    *values.last_mut().unwrap() += 100.0;
    let probe = Cpu::detect().probe(&Network::new(network.architecture().clone(), values).unwrap());
    let masks = Attributions::of(&probe, &setting, 20, 0, &|_, _, _| ()).masks(&[16, 18], 40);
    assert_eq!(masks.len(), 40);
    assert!(masks.iter().all(|mask| mask.0[3] == 0 && [16, 18].contains(&mask.weight())), "{masks:?}");
}

#[test]
fn filters_are_written_in_the_paper_s_words() {
    // Weights of x, y, x' and y', and the bias.
    let filters = [
        ([0.0, 0.0, 0.0, 0.0, -1.0], "0"),
        ([1.0, 0.0, 0.0, 0.0, 1.0], "1"),
        ([1.0, 0.0, -1.0, 0.0, -0.5], "dL & x"),
        ([0.0, 0.0, -1.0, -1.0, 0.5], "~V1 & ~x'"),
        ([1.0, 0.0, 1.0, 0.0, -0.5], "dL | x"),
    ];
    let setting = Setting::new(&SettingRequest { inputs: Some("raw".into()), ..Default::default() }).unwrap();
    let architecture =
        Architecture::new(Shape { filters: filters.len(), ..Shape::default() }, setting.inputs()).unwrap();
    let (mut values, stem) =
        (Network::untrained(architecture.clone(), 0).unwrap().values().to_vec(), architecture.layout().layers[0]);
    for (filter, (weights, _)) in filters.iter().enumerate() {
        (0..4).for_each(|word| values[word * filters.len() + filter] = weights[word]);
        values[stem.beta()][filter] = weights[4];
    }
    let (network, origin) = (Network::new(architecture, values).unwrap(), Origin::Imported { sha256: String::new() });
    let found = FirstLayer::of(&Model { setting, network, origin, test: None }).unwrap();
    assert_eq!(found.preferred, ["dL", "dV", "V0", "V1"]);
    assert_eq!(
        Vec::from_iter(found.filters.iter().map(|filter| &filter.formula[..])),
        filters.map(|(_, formula)| formula)
    );
    assert_eq!(Vec::from_iter(found.filters.iter().map(|filter| filter.fires)), [0.0, 1.0, 0.25, 0.25, 0.75]);
}

#[test]
fn every_function_of_three_bits_gets_a_shortest_sum() {
    let variables: Vec<_> = (0..3).map(|bit| (rows_where((0..8).map(|row| row >> bit & 1 == 1)), 1)).collect();
    let products = products(&variables, &vec![0xff]);
    // The fewest literals for each set of rows, by adding one product after another.
    let mut fewest = [usize::MAX / 2; 256];
    fewest[0] = 0;
    for rows in 0..256 {
        for product in &products {
            let more = rows | product.rows[0] as usize;
            fewest[more] = fewest[more].min(fewest[rows] + product.literals.len());
        }
    }
    assert_eq!(products.len(), 27);
    for rows in 0..256 {
        let terms = cover(&products, &vec![rows]);
        assert_eq!(terms.iter().fold(0, |all, term| all | term.rows[0]), rows);
        assert_eq!(terms.iter().map(|term| term.literals.len()).sum::<usize>(), fewest[rows as usize]);
    }
}
