use super::*;
use crate::cipher::tests::{speck, toy};
use std::collections::BTreeSet;

fn setting(json: &str) -> Setting {
    serde_json::from_str(json).unwrap()
}

fn rows(samples: &Samples) -> Vec<(u32, Vec<u32>)> {
    samples.labels.iter().enumerate().map(|(index, &label)| (label, samples.pairs.row(index))).collect()
}

/// A toy whose ciphertexts start with the key's first word.
fn key_showing(rest: &str) -> Setting {
    let cipher = serde_json::to_string(&toy(32, "a, b = k, b ^ m")).unwrap();
    setting(&format!(r#"{{"cipher": {cipher}, "rounds": 1, "difference": "0/5"{rest}}}"#))
}

#[test]
fn streams_never_change() {
    let shown = |stream: &Stream, first| {
        let (label, pair) = rows(&stream.draw(first, 1)).remove(0);
        format!("{} {label}", stream.setting().notation().show_pair(&pair))
    };
    let stream = |json, seed, purpose| Stream::new(&setting(json), seed, purpose);
    let found = [
        shown(&stream("{}", 0, Purpose::Training), 0),
        shown(&stream("{}", 0, Purpose::Validation), 1),
        shown(&stream(r#"{"cipher": "simon32", "rounds": 9}"#, 5 << 40, Purpose::Test), 3 << 35),
        shown(&stream(r#"{"random_class": "real-masked", "pairs_per_key": 7}"#, 1, Purpose::Test).grouped(), 100),
        shown(&stream("{}", 2, Purpose::Training).repeating(100, 50), 12_345),
    ];
    let pinned = [
        "29ba/32e9 fba6/7d76 0",
        "7c74/f42c a2aa/edf5 1",
        "281c/191a 53bd/6ce6 0",
        "0e05/de9e 919c/40e0 1",
        "e94a/1fa9 b71c/648d 1",
    ];
    assert_eq!(found, pinned);
}

#[test]
fn a_sample_does_not_depend_on_how_it_is_drawn() {
    for json in ["{}", r#"{"pairs_per_key": 3}"#] {
        let stream = Stream::new(&setting(json), 9, Purpose::Training);
        // Across the carry into the high half of the index, and of the group.
        for first in [0, (1 << 32) - 150, (3 << 32) - 150] {
            for (lane, (label, pair)) in rows(&stream.draw(first, 300)).into_iter().enumerate() {
                let alone = stream.program().evaluate(&[vec![0], stream.arguments(first + lane as u64)].concat());
                assert_eq!(alone, [vec![label], pair].concat());
            }
        }
    }
}

#[test]
fn seeds_and_purposes_share_a_program_and_no_samples() {
    let streams = [
        (0, Purpose::Training),
        (0, Purpose::Validation),
        (0, Purpose::Test),
        (1, Purpose::Test),
        (1 << 32, Purpose::Test),
    ]
    .map(|(seed, purpose)| Stream::new(&setting("{}"), seed, purpose));
    assert!(streams.iter().all(|stream| stream.program() == streams[0].program()));
    assert_eq!(streams.iter().flat_map(|stream| rows(&stream.draw(0, 200))).collect::<BTreeSet<_>>().len(), 1000);
}

#[test]
fn a_real_pair_is_speck_on_the_generators_key_and_plaintext() {
    // With the identity for a cipher, and then its key words, a stream shows what it feeds the cipher.
    let through = |round: &str| {
        let cipher = format!("cipher: probe\nword bits: 16\nblock: x y\nkey: a b c d\nrounds: 1\nround: {round}");
        let request = SettingRequest { cipher: Some(cipher), difference: Some("0x40/0".into()), ..Default::default() };
        rows(&Stream::new(&Setting::new(&request).unwrap(), 3, Purpose::Test).draw(0, 50))
    };
    let (plaintexts, high, low) = (through("x = x"), through("x, y = a, b"), through("x, y = c, d"));
    let samples = rows(&Stream::new(&setting("{}"), 3, Purpose::Test).draw(0, 50));
    for (index, (label, pair)) in samples.into_iter().enumerate() {
        let [p, high, low] = [&plaintexts, &high, &low].map(|rows| &rows[index].1);
        let key = [high[0], high[1], low[0], low[1]].map(|word| word as u16);
        let encrypted = |block: &[u32]| speck(key, [block[0] as u16, block[1] as u16], 5).1.split_off(8);
        assert_eq!(pair, [encrypted(&p[..2]), encrypted(&p[2..])].concat());
        assert_eq!(label == 1, [p[0] ^ p[2], p[1] ^ p[3]] == [0x40, 0]);
    }
}

#[test]
fn labels_and_bits_are_fair() {
    let count = 20_000;
    let samples = Stream::new(&setting("{}"), 4, Purpose::Training).draw(0, count);
    let fair = |values: &[u32], bit: usize| {
        let ones = values.iter().filter(|&value| value >> bit & 1 == 1).count();
        (ones as f64 - count as f64 / 2.0).abs() < 4.5 * 0.5 * (count as f64).sqrt()
    };
    assert!(fair(&samples.labels, 0));
    assert!(samples.pairs.words.chunks(count).all(|column| (0..16).all(|bit| fair(column, bit))));
}

#[test]
fn masking_keeps_the_difference_and_hides_the_rest() {
    let [plain, masked] = ["", r#", "random_class": "real-masked""#]
        .map(|class| rows(&Stream::new(&key_showing(class), 0, Purpose::Test).draw(0, 100)));
    for ((label, plain), (_, masked)) in plain.into_iter().zip(masked) {
        assert_eq!([masked[0] ^ masked[2], masked[1] ^ masked[3]], [0, 5]);
        assert_eq!([masked[0] == plain[0], masked[1] == plain[1]], [label == 1; 2]);
    }
}

#[test]
fn a_group_has_one_key_and_one_label() {
    let stream = Stream::new(&key_showing(r#", "pairs_per_key": 5"#), 0, Purpose::Test);
    assert_eq!(stream.draw(0, 500), Stream::new(&key_showing(""), 0, Purpose::Test).draw(0, 500));
    let samples = rows(&stream.grouped().draw(0, 500));
    assert!(
        samples
            .chunks(5)
            .all(|group| group.iter().all(|(label, pair)| (*label, pair[0]) == (group[0].0, group[0].1[0])))
    );
    let distinct = |word: usize| samples.iter().map(|(_, pair)| pair[word]).collect::<BTreeSet<_>>().len();
    assert_eq!((distinct(0), distinct(1)), (100, 500));
}

#[test]
fn each_pass_over_a_fixed_set_is_the_same_samples_in_new_batches() {
    for json in ["{}", r#"{"pairs_per_key": 4}"#] {
        let stream = Stream::new(&setting(json), 6, Purpose::Training);
        let set: BTreeSet<_> = rows(&stream.draw(0, 7 * 30)).into_iter().collect();
        let stream = stream.repeating(7, 30);
        let batches: Vec<BTreeSet<_>> =
            (0..21).map(|step| rows(&stream.draw(30 * step, 30)).into_iter().collect()).collect();
        assert!(batches.chunks(7).all(|pass| pass.iter().flatten().cloned().collect::<BTreeSet<_>>() == set));
        assert_eq!(batches.iter().collect::<BTreeSet<_>>().len(), 21);
        assert_eq!(stream.draw(251, 9).pairs, stream.draw(240, 30).pairs.slice(11..20));
    }
}

#[test]
fn presets_are_the_published_words() {
    let [l0, r0, l1, r1] = [0xc65d_u16, 0x2696, 0xa6a3, 0x7b2a];
    let check = |json: &str, expected: &[u16]| {
        let pairs = Pairs::from_rows(&[l0, r0, l1, r1].map(u32::from), 4);
        assert_eq!(setting(json).inputs().of(&pairs), crate::cipher::tests::widened(expected), "{json}");
    };
    let paper = [l0 ^ l1, l0 ^ r0 ^ l1 ^ r1, l0 ^ r0, l1 ^ r1];
    let earlier = [paper[1], paper[2], paper[3]].map(|word| word.rotate_right(2));
    let t = |l: u16, r: u16| (r.rotate_left(8) & r.rotate_left(1)) ^ r.rotate_left(2) ^ l;
    check(r#"{"inputs": "raw"}"#, &[l0, r0, l1, r1]);
    check(r#"{"inputs": "XOR"}"#, &[l0 ^ l1, r0 ^ r1]);
    check(r#"{"inputs": "paper"}"#, &paper);
    let extended = [&paper[..], &earlier, &[r0 ^ r1]].concat();
    check(r#"{"inputs": "extended"}"#, &extended);
    check(r#"{"inputs": "paper", "cipher": "simon32"}"#, &[r0 ^ r1, l0 ^ l1, t(l0, r0) ^ t(l1, r1)]);
    check(r#"{"inputs": "[ctdata0l^ctdata1l, ctdata1r, Cl' ^ Cr']"}"#, &[l0 ^ l1, r1, l1 ^ r1]);
    assert_eq!(setting(r#"{"inputs": "d = x^x',  y  ^ d"}"#).inputs().names().collect::<Vec<_>>(), ["d", "y ^ d"]);
}

#[test]
fn a_stored_setting_spells_everything_out() {
    let paper = setting(r#"{"cipher": "SPECK-32/64", "difference": "(64, 0)", "inputs": "paper"}"#);
    let stored = concat!(
        r#"{"cipher":"speck32/64","rounds":5,"difference":"0x0040/0000","random_class":"random-plaintext","#,
        r#""pairs_per_key":1,"inputs":"[dL = x ^ x', dV = x ^ y ^ x' ^ y', V0 = x ^ y, V1 = x' ^ y']"}"#
    );
    assert_eq!(serde_json::to_string(&paper).unwrap(), stored);
    assert_eq!(paper.to_string(), "speck32/64, 5 rounds, difference 0x0040/0000, real against random, inputs paper");
    for original in [paper, key_showing(r#", "pairs_per_key": 5, "inputs": "a + 1""#)] {
        assert_eq!(setting(&serde_json::to_string(&original).unwrap()), original);
    }
}

#[test]
fn bad_settings_are_refused_when_they_are_read() {
    for (json, cause) in [
        (r#"{"rounds": 0}"#, "from 1 to 22"),
        (r#"{"rounds": 23}"#, "from 1 to 22"),
        (r#"{"difference": "0"}"#, "zero"),
        (r#"{"pairs_per_key": 0}"#, "pairs per key"),
        (r#"{"cipher": "des"}"#, "no built-in cipher"),
        (r#"{"inputs": "best"}"#, "raw, xor, paper, extended"),
        (r#"{"inputs": "x ^ z"}"#, "`z` is not known"),
        (r#"{"inputs": "y = x"}"#, "taken"),
        (r#"{"round": 5}"#, "unknown field"),
    ] {
        let error = serde_json::from_str::<Setting>(json).unwrap_err().to_string();
        assert!(error.contains(cause), "{json}: {error}");
    }
}

#[test]
fn a_truncated_difference_keeps_its_given_bits_and_draws_the_others() {
    let truncated = setting(r#"{"rounds": 1, "difference": "*000 0000 0000 0000 0000 0000 0000 0000"}"#);
    let samples = Stream::new(&truncated, 0, Purpose::Test).draw(0, 400);
    let real = (0..400).filter(|&index| samples.labels[index] == 1).map(|index| samples.pairs.row(index));
    let same: Vec<bool> =
        real.inspect(|pair| assert_eq!(pair[0] ^ pair[1], pair[2] ^ pair[3])).map(|pair| pair[0] == pair[2]).collect();
    assert!(
        (same.iter().filter(|&&same| same).count() as f64 - same.len() as f64 / 2.0).abs()
            < 2.0 * (same.len() as f64).sqrt()
    );
    assert_eq!(Setting::new(&truncated.request()).unwrap(), truncated);
    assert!(truncated.whole_difference().is_err());
}

#[test]
fn a_batch_has_one_label_and_one_key_only_if_asked() {
    let (setting, pairs) = (Setting::new(&SettingRequest { rounds: Some(1), ..Default::default() }).unwrap(), 5);
    let single = Stream::new(&setting, 9, Purpose::Test);
    let [own, shared] = [false, true].map(|one_key| single.clone().batched(pairs, one_key).draw_many(3, 2000));
    assert_eq!((&own.labels, own.pairs.len), (&shared.labels, 2000 * pairs));
    // A single sample has the same first plaintext, so after one round the left words differ by the round keys.
    let alone = single.draw(3 * pairs as u64, own.pairs.len).pairs;
    assert_eq!(own.pairs.words[..alone.len], alone.words[..alone.len]);
    for (batch, &label) in own.labels.iter().enumerate() {
        for samples in [&own, &shared] {
            let rows = (0..pairs).map(|pair| samples.pairs.row(batch * pairs + pair));
            assert_eq!(
                rows.filter(|row| [row[0] ^ row[2], row[1] ^ row[3]] == [0x8000; 2]).count(),
                pairs * label as usize
            );
        }
    }
    let grouped = setting.with(SettingRequest { pairs_per_key: Some(pairs), ..Default::default() }).unwrap();
    assert_eq!(Stream::new(&grouped, 9, Purpose::Test).grouped().draw(3 * pairs as u64, alone.len).pairs, shared.pairs);
}
