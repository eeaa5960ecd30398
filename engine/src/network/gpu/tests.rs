//! These need a Vulkan device with matrix units. Lavapipe, in software, is one.

use super::draw::{self, Bits};
use super::memory::Memory;
use super::*;
use crate::cipher::Cipher;
use crate::device::Device;
use crate::evaluation::Tally;
use crate::network::check::{CASES, Errors, compare};
use crate::network::{Layer, Padding, Shape, Step};
use crate::pairs::{Data, Purpose, random_words};
use crate::training::{self, Stage};
use cubecl::__private::Runtime;
use cubecl::wgpu::{WgpuBackend, WgpuDevice, WgpuRuntime, WgslCompiler};
use pollster::block_on;

/// What WebGPU promises.
const LEAST_SHARED_BYTES: usize = 16 << 10;
/// Lavapipe is slow to compile, so tests share this one's kernels.
const TWO_BLOCKS: &str = CASES[1].1;

fn with_matrix_units() -> Gpu {
    let gpu = Gpu::vulkan().expect("these tests need a Vulkan device");
    assert!(gpu.uses_f16(), "{gpu} has no matrix units");
    gpu
}

/// The same device, with kernels that are compiled to WGSL as in a browser.
fn like_webgpu() -> Gpu {
    let gpu = with_matrix_units();
    let client = WgpuRuntime::<WgslCompiler>::client(&WgpuDevice::default().on(WgpuBackend::Vulkan));
    Gpu { client, chip: Chip { shared_bytes: LEAST_SHARED_BYTES, ..gpu.chip.in_f32() }, ..gpu }
}

fn plan(recipe: &str) -> training::Plan {
    training::Plan::new(Stage { seed: 7, ..Stage::parse(recipe).unwrap() }).unwrap()
}

fn untrained(plan: &training::Plan) -> Network {
    Network::untrained(plan.architecture().clone(), plan.stage().seed).unwrap()
}

/// A recipe's line for a made-up cipher with words of this width.
fn cipher(bits: usize) -> String {
    let head = format!("cipher: toy\nword bits: {bits}\nblock: x y\nkey: k\nrounds: 2\ndefault difference: 1/0");
    format!("setting.cipher = '''{head}\nround:\n    x = ((x >>> 4) + y) ^ k\n    y = (y <<< 3) ^ x\n'''")
}

fn assert_agrees_with_burn(gpu: &Gpu, name: &str, recipe: &str) {
    let (plan, bound) = (plan(recipe), if gpu.uses_f16() { Errors::HALF } else { Errors::SINGLE });
    assert!(gpu.inference(plan.architecture()).is_some(), "{gpu}, {name}: no kernel for inference");
    assert!(gpu.training(plan.architecture(), plan.lesson().batch).is_some(), "{gpu}, {name}: none for training");
    let errors = block_on(compare(&Device::Gpu(gpu.clone()), recipe)).unwrap();
    println!("{gpu}, {name}: {errors:?}");
    assert!(errors.are_within(&bound), "{gpu}, {name}: {errors:?}");
}

#[test]
fn matrix_units_agree_with_burn() {
    let shape = "shape = { filters = 21, kernel = 5, dilation = 2, head = [7, 33, 12] }";
    let odd = format!("{}\nbatch = 67\n{shape}", cipher(24));
    for (name, recipe) in [CASES[1], CASES[2], ("24 positions, odd widths", &odd)] {
        assert_agrees_with_burn(&with_matrix_units(), name, recipe);
    }
}

#[test]
fn dbitnet_agrees_with_burn() {
    // On 20 bits, so that lavapipe has two stages to compile and not four.
    let recipe = format!("{}\nbatch = 37\nshape = {{ family = 'dbitnet', filters = 12, head = [16] }}", cipher(5));
    for gpu in [with_matrix_units(), like_webgpu()] {
        assert_agrees_with_burn(&gpu, "DBitNet", &recipe);
    }
}

#[test]
fn shortcuts_from_the_stem_have_a_kernel_for_inference_alone() {
    let (gpu, recipe) = (like_webgpu(), "batch = 9\nshape = { shortcut = 'stem', filters = 8, depth = 3, head = [8] }");
    let (plan, pairs) = (plan(recipe), plan(recipe).stream(Purpose::Test).draw(0, 50).pairs);
    assert!(gpu.inference(plan.architecture()).is_some() && gpu.training(plan.architecture(), 9).is_none());
    let [found, expected] = [Device::Gpu(gpu), Device::cpu()].map(|device| {
        block_on(device.distinguisher(&untrained(&plan), plan.setting().inputs()).unwrap().logits(&pairs)).unwrap()
    });
    assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4), "{found:?} against {expected:?}");
}

#[test]
fn f32_agrees_with_burn() {
    let no_blocks = format!("{}\nbatch = 45\nshape = {{ filters = 16, depth = 0, head = [256] }}", cipher(32));
    for (name, recipe) in [CASES[3], ("32 positions, no blocks", &no_blocks)] {
        assert_agrees_with_burn(&with_matrix_units().in_f32(), name, recipe);
    }
}

#[test]
fn wgsl_agrees_with_burn_in_webgpus_shared_memory() {
    for (name, recipe) in [CASES[0], CASES[2]] {
        assert_agrees_with_burn(&like_webgpu(), name, recipe);
    }
}

/// Most of f16's error in a gradient comes from the few ReLUs that it tips over, and that could hide a
/// mistake. With beta far from zero, none tips. Only kernels are compared: beta's gradient then vanishes.
#[test]
fn f16_gradients_are_close_where_no_relu_tips_over() {
    let plan = plan(TWO_BLOCKS);
    let (mut state, layout) = (State::from(&untrained(&plan)), plan.architecture().layout());
    for layer in &layout.layers {
        state.values[layer.gamma()].fill(0.2);
        layer.beta().for_each(|at| state.values[at] = if at % 3 == 0 { -1.0 } else { 1.0 });
    }
    let gradients = |mut learner: Box<dyn Learner>| {
        learner.learn(&[plan.step(0)]).unwrap();
        block_on(learner.gradients()).unwrap()
    };
    let found = gradients(with_matrix_units().learner(&plan.lesson(), state.clone()).unwrap());
    let expected = gradients(reference::learner(&burn::tensor::Device::flex(), &plan.lesson(), state));
    for kernel in layout.layers.iter().map(Layer::kernel) {
        let squares = kernel.map(|at| ((found[at] - expected[at]).powi(2), expected[at].powi(2)));
        let (error, size) = squares.fold((0.0, 0.0), |sum, square| (sum.0 + square.0, sum.1 + square.1));
        assert!((error / size).sqrt() < 0.01, "{error} of {size}");
    }
}

#[test]
fn samples_are_the_cpus() {
    const SAMPLES: usize = 131;
    let gpu = like_webgpu();
    let shared_keys = "setting = { cipher = 'simon32/64', pairs_per_key = 3, random_class = 'real-masked' }";
    let wide = "setting = { cipher = 'speck96/96', rounds = 3, key_difference = 'bit 70', inputs = 'raw' }";
    let (fixed, given) = ("batch = 131\nepochs = 9\nfresh = false", "# from files");
    for (recipe, first) in [("", (1 << 32) - 50), (shared_keys, 1 << 40), (fixed, 131 << 17), (wide, 0), (given, 500)] {
        let Lesson { architecture, inputs, mut stream, .. } = plan(recipe).lesson();
        if recipe == given {
            stream = stream
                .given(&Data::new(plan(recipe).setting().notation(), random_words(1, 2000, 16), Vec::new()).unwrap());
        }
        let (stem, mut memory) = (architecture.layout_in(gpu.chip.side).layers[0], Memory::new(&gpu.client));
        let bits = Bits::new(gpu.chip, &inputs, &stem);
        let schedule = memory.upload(&draw::schedule(draw::arguments(&stream, first, SAMPLES))).unwrap();
        let (input, labels) =
            (memory.scalars(4 * bits.vectors(SAMPLES)).unwrap(), memory.scalars(2 * SAMPLES).unwrap());
        bits.draw(&gpu.client, &draw::Source::of(&stream), [&schedule, &input, &labels], SAMPLES, None);

        let expected = stream.draw(first, SAMPLES);
        let twice = expected.labels.repeat(2).into_iter().map(|label| label as f32);
        assert!(block_on(labels.read::<f32>(&gpu.client)).unwrap().into_iter().eq(twice));
        let mut words = vec![0; inputs.count() * SAMPLES];
        for (row, bits) in block_on(input.read::<f32>(&gpu.client)).unwrap().chunks(stem.inputs).enumerate() {
            for (limbs, &bit) in words.chunks_mut(SAMPLES * inputs.notation().limbs).zip(bits) {
                let word = &mut limbs[row % stem.positions / inputs.bits() * SAMPLES + row / stem.positions];
                *word = *word << 1 | bit as u32;
            }
        }
        assert_eq!(words, inputs.of(&expected.pairs));
    }
}

#[test]
fn a_tally_counts_the_logits_of_the_streams_samples() {
    let (plan, gpu) = (plan(TWO_BLOCKS), with_matrix_units());
    let distinguisher = gpu.distinguisher(&untrained(&plan), plan.setting().inputs()).unwrap();
    let stream = plan.stream(Purpose::Test);
    for count in [0, 1, distinguisher.appetite() + 77] {
        let samples = stream.draw(1000, count);
        let expected = Tally::of(&block_on(distinguisher.logits(&samples.pairs)).unwrap(), &samples.labels);
        let found = block_on(distinguisher.tally(&stream, 1000, count)).unwrap();
        assert_eq!(
            Tally { cross_entropy: expected.cross_entropy, squared_error: expected.squared_error, ..found },
            expected
        );
        assert!((found.cross_entropy - expected.cross_entropy).abs() <= 1e-5 * expected.cross_entropy);
        assert!((found.squared_error - expected.squared_error).abs() <= 1e-5 * expected.squared_error);
    }
}

/// The state after these calls of `learn`, with nothing read between them.
fn learn(plan: &training::Plan, state: State, calls: &[&[Step]]) -> State {
    let mut learner = with_matrix_units().learner(&plan.lesson(), state).unwrap();
    calls.iter().for_each(|steps| learner.learn(steps).unwrap());
    block_on(learner.state()).unwrap()
}

#[test]
fn runs_are_identical_however_they_are_cut() {
    let plan = plan(TWO_BLOCKS);
    let (start, steps) = (State::from(&untrained(&plan)), [0, 1, 2, 3, 4, 5].map(|done| plan.step(done)));
    let whole = learn(&plan, start.clone(), &[&steps]);
    assert!(whole != start);
    assert!(whole == learn(&plan, start.clone(), &[&steps[..2], &steps[2..3], &[], &steps[3..]]));
    assert!(whole == learn(&plan, learn(&plan, start, &[&steps[..3]]), &[&steps[3..]]));
}

#[test]
fn numbers_beyond_f16_stay_finite() {
    let plan = plan(TWO_BLOCKS);
    let (mut state, layout) = (State::from(&untrained(&plan)), plan.architecture().layout());
    state.values[layout.output_kernel].iter_mut().for_each(|weight| *weight *= 1e5);
    state.values[layout.layers[1].gamma()].fill(1e5);
    let State { values, first, second } = learn(&plan, state, &[&[plan.step(0), plan.step(1)]]);
    assert!([values, first, second].concat().iter().all(|value| value.is_finite()));
}

#[test]
fn a_shape_that_the_kernels_lack_goes_to_burn_or_the_cpu() {
    let plan = plan("shape = { filters = 4, dilation = 17, padding = 'circular', head = [4] }");
    let (named, network, inputs) = (with_matrix_units(), untrained(&plan), plan.setting().inputs());
    let automatic = Device::Gpu(Gpu { named: false, ..named.clone() });
    assert!(matches!(automatic.fitted(plan.architecture(), Some(100)), Device::Cpu(_)));
    let through_burn = Device::Gpu(named).fitted(plan.architecture(), None);
    assert!(through_burn.to_string().contains("through Burn"), "{through_burn}");

    let pairs = plan.stream(Purpose::Test).draw(0, 9).pairs;
    let logits = |device: &Device| block_on(device.distinguisher(&network, inputs).unwrap().logits(&pairs)).unwrap();
    let (found, expected) = (logits(&through_burn), logits(&automatic));
    assert!((0..pairs.len).all(|i| (found[i] - expected[i]).abs() < 1e-4), "{found:?} against {expected:?}");
}

#[test]
fn a_batch_beyond_the_devices_memory_is_refused() {
    let plan = plan("");
    let lesson = Lesson { batch: 1 << 24, ..plan.lesson() };
    let refusal = with_matrix_units().learner(&lesson, State::from(&untrained(&plan))).err().unwrap();
    assert!(refusal.to_string().contains("smaller batch"), "{refusal}");
}

#[test]
fn the_catalogue_has_kernels_on_an_h100() {
    let chip = Chip { side: 16, lanes: 32, units: 256, shared_bytes: 227 << 10, cubes: 264 };
    let mut lacking = Vec::new();
    for (cipher, family) in Cipher::built_in_names().flat_map(|cipher| [(cipher, "gohr"), (cipher, "dbitnet")]) {
        let layout = plan(&format!("setting.cipher = '{cipher}'\nshape.family = '{family}'"))
            .architecture()
            .layout_in(chip.side);
        if Inference::new(chip, &layout).is_none() || Plan::new(chip, &layout, 5000).is_none() {
            lacking.push((cipher, family));
        }
    }
    assert_eq!(lacking, [("gimli", "dbitnet"), ("chacha", "dbitnet")]);
}

/// The table in `docs/gpu.md`.
#[test]
fn common_shapes_have_kernels_on_common_cards() {
    let matrix_units = |lanes, kib: usize| Chip { side: 16, lanes, units: 256, shared_bytes: kib << 10, cubes: 256 };
    let plain = |kib| matrix_units(32, kib).in_f32();
    let cards = [(matrix_units(32, 48), 4096), (matrix_units(64, 64), 4096), (plain(32), 2048), (plain(16), 1536)];
    for (chip, most) in cards {
        let sizes = [16, 24, 32, 64].into_iter().flat_map(|positions| [16, 32, 64].map(|filters| (positions, filters)));
        for (positions, filters) in sizes.filter(|(positions, filters)| positions * filters <= most) {
            for (words, kernel, head) in
                [(4, 3, vec![64, 64]), (3, 5, vec![80, 80]), (16, 3, vec![160, 96, 64]), (16, 7, vec![256, 128])]
            {
                let shape = Shape {
                    depth: 2,
                    filters,
                    kernel,
                    dilation: 1,
                    padding: Padding::Circular,
                    head,
                    ..Shape::default()
                };
                let architecture = Architecture { positions, words, shape, epsilon: 1e-3 };
                let layout = architecture.layout_in(chip.side);
                assert!(Inference::new(chip, &layout).is_some(), "{architecture:?} on {chip:?}");
                assert!(Plan::new(chip, &layout, 5000).is_some(), "{architecture:?} on {chip:?}");
            }
        }
    }
}
