use super::transition::{Kernel, unpack};
use super::*;
use crate::cipher::Truncated;
use crate::distinguisher::{Distinguisher, KeyAverage, Keys};
use crate::evaluation::{Evaluation, evaluate};
use crate::pairs::{Pairs, Purpose, SettingRequest, Stream};
use pollster::block_on;
use std::ops::ControlFlow;
use std::rc::Rc;

const SPECK: &str = "a = ((a >>> 3) + b) ^ k\nb = (b <<< 2) ^ a";
const SIMON: &str = "a, b = b ^ (a & (a <<< 5)) ^ (a <<< 1) ^ k, a";
/// Its next column does not depend on the sum, so it needs a shear. Its key and constants come first.
const SHEARED: &str = "a, b = (b <<< 1) + ((a ^ k ^ i) >>> 2), a ^ 5";
const CONSTANTS: &str = "a = ((b ^ 9) + ~(a >>> 3)) ^ k ^ i\nb = (b <<< 2) ^ a ^ 3";
const OTHER_FEISTEL: &str = "a, b = (b ^ k) <<< 1, a ^ (((b ^ k) <<< 1) | ((b ^ k) <<< 3))";
const TWO_ADDITIONS: &str = "a = (a + (b <<< 1)) <<< 2\nb = (b + a) ^ k\na ^= m";
const ADDED_KEY: &str = "a, b = b ^ ((a + k) <<< 1), a";
const STRUCTURED: [&str; 5] = [SPECK, SIMON, SHEARED, CONSTANTS, OTHER_FEISTEL];

fn toy(bits: usize, round: &str, rounds: usize) -> Setting {
    let (cipher, difference) = (Some(crate::cipher::tests::toy(bits, round)), Some("0x2/0".into()));
    Setting::new(&SettingRequest { cipher, difference, rounds: Some(rounds), ..SettingRequest::default() }).unwrap()
}

fn advanced(mut table: Table, rounds: usize) -> Rc<Table> {
    (0..rounds).for_each(|_| block_on(table.advance(rounds)).unwrap());
    Rc::new(table)
}

fn table(setting: &Setting, device: &Device) -> Rc<Table> {
    advanced(Table::new(setting, device, u64::MAX).unwrap(), setting.rounds())
}

/// Of each difference, as the plain distinguisher has it.
fn probabilities(table: &Rc<Table>) -> Vec<f64> {
    let bits = table.cipher.notation().bits;
    let rows: Vec<u32> =
        (0..1 << (2 * bits)).flat_map(|difference| [vec![0, 0], unpack(difference, 2, bits)].concat()).collect();
    let logits = block_on(table.distinguisher(table.rounds).unwrap().logits(&Pairs::from_rows(&rows, 4))).unwrap();
    logits.iter().map(|&logit| f64::from(logit).exp() / logits.len() as f64).collect()
}

fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= 2e-5 * expected + 1e-40,
            "{what}, at {index:x}: {found} and not {expected}"
        );
    }
}

/// The definition: every pair of blocks through each round, under each of these keys.
fn brute_force(setting: &Setting, keys: &[u32]) -> Vec<f64> {
    let (cipher, bits) = (setting.cipher(), setting.notation().bits);
    let mut table = vec![0.0; 1 << (2 * bits)];
    table[2 << bits] = 1.0;
    for round in (0..setting.rounds()).map(|round| cipher.round(round).closed) {
        let mut next = vec![0.0; table.len()];
        for &key in keys {
            let inputs = |block| [unpack(block, 2, bits), vec![key; cipher.round_key_words()]].concat();
            let images: Vec<_> =
                (0..table.len() as u32).map(|block| pack(round.evaluate(&inputs(block)), bits)).collect();
            for (x, y) in (0..table.len()).flat_map(|x| (0..table.len()).map(move |y| (x, y))) {
                next[(images[x] ^ images[y]) as usize] += table[x ^ y] / (table.len() * keys.len()) as f64;
            }
        }
        table = next;
    }
    table
}

#[test]
fn each_kind_of_round_agrees_with_a_count_of_all_pairs() {
    for round in STRUCTURED.into_iter().chain([TWO_ADDITIONS]) {
        for rounds in [1, 2, 6] {
            let (setting, counted) = (toy(6, round, rounds), round == TWO_ADDITIONS);
            let table = table(&setting, &Device::cpu());
            assert_eq!(matches!(table.transition.kernel, Kernel::Counted(_)), counted, "{round}");
            assert!(rounds == 2 || table.is_sparse() == (rounds == 1 && !counted), "{round}, {rounds} rounds");
            assert_close(&probabilities(&table), &brute_force(&setting, &[0x1b]), round);
        }
    }
}

#[test]
fn a_key_that_is_added_is_averaged_over() {
    let setting = toy(4, ADDED_KEY, 4);
    let expected = brute_force(&setting, &(0..16).collect::<Vec<_>>());
    assert_ne!(expected, brute_force(&setting, &[3]));
    assert_close(&probabilities(&table(&setting, &Device::cpu())), &expected, ADDED_KEY);
}

#[test]
fn a_block_of_16_bits_has_the_same_table_by_counting() {
    let setting = toy(8, SPECK, 3);
    let transition = Transition::counted(setting.cipher()).unwrap();
    let counted = advanced(Table::with_transition(&setting, transition, &Device::cpu(), u64::MAX).unwrap(), 3);
    assert_close(&probabilities(&table(&setting, &Device::cpu())), &probabilities(&counted), SPECK);
}

#[test]
fn full_rounds_agree_with_sparse_ones_on_each_instruction_set() {
    // 14 bits are the fewest whose half rows have several blocks.
    for (round, cpu) in [SPECK, SIMON, SHEARED].into_iter().zip(Cpu::all().into_iter().cycle()) {
        let (setting, device) = (toy(if round == SPECK { 14 } else { 11 }, round, 3), Device::Cpu(cpu));
        let sparse = table(&setting, &device);
        let mut full = Table::new(&setting, &device, u64::MAX).unwrap();
        if let Cells::Sparse(start) = &full.cells {
            full.cells = full.filled_in(start, 0).unwrap();
        }
        let [sparse, full] =
            [sparse, advanced(full, 3)].map(|table| (table.is_sparse(), block_on(table.survey(1 << 20, &[])).unwrap()));
        assert_eq!((sparse.0, full.0), (true, false));
        assert!(sparse.1.possible > 20 && sparse.1.likeliest == full.1.likeliest, "{round}");
    }
}

#[test]
fn a_survey_sums_and_ranks_the_cells() {
    let table = table(&toy(6, SPECK, 4), &Device::cpu());
    let (cells, known) =
        (brute_force(&toy(6, SPECK, 4), &[0]), Truncated { mask: vec![0x21, 0x06], value: vec![0x20, 0x02] });
    let survey = block_on(table.survey(30, &[known])).unwrap();
    let sum = |chosen: &dyn Fn(usize, f64) -> bool| {
        cells.iter().enumerate().filter(|&(d, &p)| chosen(d, p)).map(|(_, p)| p).sum::<f64>()
    };
    let share = |chosen: fn(f64) -> bool| cells.iter().filter(|&&p| chosen(p)).count() as f64 / 4096.0;
    let (tpr, tnr) = (sum(&|_, p| p > 1.0 / 4096.0), share(|p| p <= 1.0 / 4096.0));
    let expected = [(tpr + tnr) / 2.0, tpr, tnr, 4096.0 * share(|p| p > 0.0), sum(&|d, _| d & 0x846 == 0x802)];
    assert_close(
        &[survey.accuracy, survey.tpr, survey.tnr, survey.possible as f64, survey.probabilities[0]],
        &expected,
        "sums",
    );

    let mut ranked = cells.clone();
    ranked.sort_by(|x, y| y.total_cmp(x));
    let listed: Vec<f64> = survey.likeliest.iter().map(|(words, _)| cells[pack(words.clone(), 6) as usize]).collect();
    assert_close(&listed, &ranked[..30], "the likeliest");
    assert_close(&survey.likeliest.iter().map(|&(_, p)| p).collect::<Vec<_>>(), &listed, "their probabilities");
}

fn ratios(distinguisher: &dyn Distinguisher, setting: &Setting, count: usize) -> Vec<f64> {
    let pairs = Stream::new(setting, 1, Purpose::Test).draw(0, count).pairs;
    block_on(distinguisher.logits(&pairs)).unwrap().iter().map(|&logit| f64::from(logit).exp()).collect()
}

#[test]
fn the_averaged_table_is_the_mean_over_every_last_key() {
    let toys = STRUCTURED.into_iter().flat_map(|round| [(toy(6, round, 4), 300), (toy(11, round, 5), 60)]);
    let speck = Setting::new(&SettingRequest { rounds: Some(4), ..SettingRequest::default() }).unwrap();
    for (setting, count) in toys.chain([(speck, 40)]) {
        let (cipher, rounds) = (setting.cipher(), setting.rounds());
        let table = advanced(Table::new(&setting, &Device::cpu(), u64::MAX).unwrap(), rounds - 1);
        let plain =
            KeyAverage::new(table.distinguisher(rounds - 1).unwrap().into(), cipher, rounds, Keys::UpTo(1 << 16))
                .unwrap();
        let expected = ratios(&plain, &setting, count);
        assert!(expected.iter().any(|&ratio| ratio > 1.0));
        assert_close(
            &ratios(table.distinguisher(rounds).unwrap().as_ref(), &setting, count),
            &expected,
            cipher.reference(),
        );
    }
}

#[test]
fn only_a_key_that_masks_the_sum_alone_takes_the_short_way() {
    let short = |round| {
        Transition::of(toy(6, round, 1).cipher()).is_ok_and(|it| carries::Carries::new(&it, &it.entry).is_some())
    };
    assert_eq!(STRUCTURED.map(short), [true, false, false, true, false]);
}

#[test]
fn where_the_key_masks_the_whole_block_the_average_is_the_plain_table() {
    let setting = toy(4, TWO_ADDITIONS, 3);
    assert_eq!([&setting, &toy(4, SPECK, 3)].map(|setting| Lookup::Averaged.rounds(setting)), [3, 2]);
    let [fewer, all] =
        [2, 3].map(|rounds| table(&toy(4, TWO_ADDITIONS, rounds), &Device::cpu()).distinguisher(3).unwrap());
    assert_close(&ratios(fewer.as_ref(), &setting, 200), &ratios(all.as_ref(), &setting, 200), TWO_ADDITIONS);
}

#[test]
fn real_pairs_of_simon_fall_where_its_table_says() {
    let request = SettingRequest { cipher: Some("simon32/64".into()), rounds: Some(5), ..SettingRequest::default() };
    let (setting, samples) = (Setting::new(&request).unwrap(), 400_000);
    let table = table(&setting, &Device::cpu());
    let (likeliest, probability) = block_on(table.survey(1, &[])).unwrap().likeliest.remove(0);
    let stream = Stream::new(&setting, 0, Purpose::Test);
    let pairs = stream.draw_many(0, samples).pairs;
    let hits = (0..samples)
        .map(|index| pairs.row(index))
        .filter(|pair| [pair[0] ^ pair[2], pair[1] ^ pair[3]] == likeliest[..]);
    let expected = probability * samples as f64 / 2.0;
    assert!((hits.count() as f64 - expected).abs() < 4.0 * expected.sqrt());
    let tally =
        block_on(evaluate(table.distinguisher(5).unwrap().as_ref(), &stream, 50_000, |_| ControlFlow::Continue(())));
    assert!(Evaluation::from(tally.unwrap()).accuracy > 0.999);
}

#[test]
fn other_ciphers_and_too_little_memory_are_refused() {
    let refusal = |setting: Setting, memory| {
        let table = Table::new(&setting, &Device::cpu(), memory);
        table.and_then(|table| block_on(table.check_room(setting.rounds()))).unwrap_err().to_string()
    };
    let cubic = "a, b = b ^ (a & (a <<< 1) & (a <<< 4)) ^ k, a";
    for (bits, round) in [(16, TWO_ADDITIONS), (16, ADDED_KEY), (16, cubic), (17, SPECK)] {
        assert!(refusal(toy(bits, round, 2), 0).contains("no exact table"), "{round}");
    }
    let message = refusal(Setting::new(&SettingRequest::default()).unwrap(), 8 << 20);
    assert!(message.contains("5 rounds needs 16.0 GiB of memory, and there is room for 8.0 MiB"), "{message}");
}

/// It needs a Vulkan device. Lavapipe, in software, is one.
#[cfg(feature = "native")]
#[test]
fn a_gpu_agrees_with_the_cpu() {
    let gpu = Device::open(crate::device::Choice::Vulkan).unwrap();
    for (bits, round) in [(8, SPECK), (8, SIMON), (8, SHEARED), (12, SPECK)] {
        let [found, expected] = [&gpu, &Device::cpu()].map(|device| table(&toy(bits, round, 5), device));
        assert!(matches!(found.cells, Cells::Gpu(_)), "{round}");
        let known = [Truncated { mask: vec![0x81, 0x13], value: vec![0x80, 0x02] }];
        let [found_sums, expected_sums] = [&found, &expected].map(|table| {
            let survey = block_on(table.survey(500, &known)).unwrap();
            let sums = [survey.tpr, survey.tnr, survey.possible as f64, survey.probabilities[0]];
            sums.into_iter().chain(survey.likeliest.iter().map(|&(_, probability)| probability)).collect::<Vec<_>>()
        });
        assert_close(&found_sums, &expected_sums, round);
        for rounds in [5, 6] {
            let ratios = |table: &Rc<Table>| {
                ratios(table.distinguisher(rounds).unwrap().as_ref(), &toy(bits, round, rounds), 3000)
            };
            assert_close(&ratios(&found), &ratios(&expected), round);
        }
    }
}

#[test]
fn a_finish_is_part_of_the_table() {
    let request = SettingRequest { cipher: Some("aes-2-2-4".into()), rounds: Some(2), ..SettingRequest::default() };
    let setting = Setting::new(&request).unwrap();
    let table = table(&setting, &Device::cpu());
    assert_eq!(Lookup::Averaged.rounds(&setting), 2);
    let stream = Stream::new(&setting, 0, Purpose::Test);
    let tally = block_on(table.distinguisher(2).unwrap().tally(&stream, 0, 100_000)).unwrap();
    let survey = block_on(table.survey(1, &[])).unwrap();
    assert!((tally.accuracy() - survey.accuracy).abs() < 4.0 * 0.5 / 100_000f64.sqrt() && survey.accuracy > 0.9);
    // With no MixColumns in the last round, two of the four words have no difference.
    assert_eq!(survey.likeliest[0].0[1..3], [0, 0]);
}
