use super::challenge::{FreeRound, paired};
use super::guide::Likeness;
use super::peeler::Peeler;
use super::*;
use crate::cipher::Cipher;
use crate::device::{Device, Pending};
use crate::distinguisher::{Distinguisher, Subject};
use crate::host::Ticking;
use crate::lanes::{floats, padded};
use crate::model::BuiltIn;
use crate::pairs::{Pairs, Setting, SettingRequest, random_words, uniform};
use pollster::block_on;
use std::collections::BTreeSet;
use std::rc::Rc;

fn speck() -> Cipher {
    Cipher::built_in("speck32").unwrap()
}

fn network(name: &str) -> Subject {
    Subject::network(name, BuiltIn::named(name).unwrap().model().unwrap().into(), &Device::cpu()).unwrap()
}

/// The fewer bits a pair's blocks differ in, the more it likes them.
struct Sparse;

impl Distinguisher for Sparse {
    fn logits<'a>(&'a self, pairs: &'a Pairs) -> Pending<'a, Vec<f32>> {
        let word = |column: usize, at: usize| pairs.words[column * pairs.len + at];
        let weight = |at| (word(0, at) ^ word(2, at)).count_ones() + (word(1, at) ^ word(3, at)).count_ones();
        let logits = (0..pairs.len).map(|at| (12.0 - weight(at) as f32) / 2.0).collect();
        Box::pin(async { Ok(logits) })
    }
}

fn sparse(cipher: &str, rounds: usize) -> Subject {
    let request = SettingRequest { cipher: Some(cipher.into()), rounds: Some(rounds), ..Default::default() };
    Subject {
        name: "sparse".into(),
        setting: Setting::new(&request).unwrap(),
        distinguisher: Rc::new(Sparse),
        model: None,
    }
}

#[test]
fn transforms_and_convolutions_are_the_plain_sums() {
    for len in [2, 8, 16, 256] {
        let (values, sign) =
            (uniform(1, len), |a: usize, b: usize| if (a & b).count_ones() % 2 == 1 { -1.0 } else { 1.0 });
        let kernel = walsh::transform(&values);
        let terms = [(1, 0.5), (len as u32 - 1, -2.0)];
        let convolved = walsh::convolutions([(&terms[..1], &padded(&values)), (&terms[1..], &padded(&values))]);
        for at in 0..len {
            assert!((kernel[at] - (0..len).map(|other| sign(at, other) * values[other]).sum::<f32>()).abs() < 1e-3);
            let expected: f32 = terms.iter().map(|&(place, value)| value * kernel[at ^ place as usize]).sum();
            assert!((floats(&convolved)[at] - expected).abs() < 1e-3);
        }
    }
}

#[test]
fn the_slopes_of_a_peak_point_at_it() {
    let slope = |offset: u32| 0.7f32.powi(offset.count_ones() as i32);
    let mean = (0..1 << 12).map(|offset| 0.4 + 0.2 * slope(offset)).collect();
    let likeness = Likeness::new(&Profile { pairs: 1 << 20, mean, deviation: vec![0.1; 1 << 12] });
    assert!(likeness.of(5, 5) > 0.999 && (likeness.of(5, 4) - 0.65).abs() < 0.05);
    let tried = Vec::from_iter(random_words(1, 96, 12).into_iter().map(|key| (key, slope(key ^ 0xa5c))));
    let likelihoods = likeness.likelihoods(&tried);
    let better = floats(&likelihoods).iter().filter(|&&other| other > floats(&likelihoods)[0xa5c]).count();
    assert!(better < 16 && tried.iter().all(|&(key, _)| key != 0xa5c), "{better}");
}

#[test]
fn the_key_schedule_runs_backwards() {
    for (name, rounds) in [("speck32", 11), ("speck32", 4), ("simon32", 16), ("speck64/96", 9), ("speck128/256", 7)] {
        let cipher = Cipher::built_in(name).unwrap();
        let key = random_words(2, cipher.notation().key_words, cipher.notation().bits);
        let all = cipher.round_keys(0..rounds).unwrap().evaluate(&key);
        assert_eq!(cipher.key_from_round_keys(rounds).unwrap().evaluate(&all[all.len() - key.len()..]), key, "{name}");
    }
    assert!(speck().key_from_round_keys(3).is_err());
}

#[test]
fn a_guess_scores_what_plain_decryption_gives() {
    let (subject, pairs) = (network("speck32-5r-gohr"), paired(random_words(3, 2 * 7, 16), &[0x40, 0]));
    let undone = |block: &[u32], key: u32| {
        let y = ((block[0] ^ block[1]) as u16).rotate_right(2);
        [((block[0] ^ key) as u16).wrapping_sub(y).rotate_left(7).into(), y.into()]
    };
    let (mut peeler, keys) = (Peeler::new(&subject, 6).unwrap(), [0x1234, 0xfedc]);
    peeler.trust = 0.75;
    let scores = block_on(peeler.scores(&Ticking::default(), &keys.map(|key| (&pairs, key)))).unwrap();
    for (key, score) in keys.into_iter().zip(scores) {
        let blocks = (0..7).flat_map(|at| pairs.row(at)).collect::<Vec<_>>();
        let before = Pairs::from_rows(&Vec::from_iter(blocks.chunks(2).flat_map(|block| undone(block, key))), 4);
        let logits = block_on(subject.distinguisher.logits(&before)).unwrap();
        assert!((score - logits.iter().map(|logit| (0.75 * logit.exp() + 0.25).log2()).sum::<f32>()).abs() < 1e-3);
    }
    assert_eq!(peeler.cost.get().evaluations, 14);
}

#[test]
fn a_round_is_free_only_where_the_key_comes_last() {
    assert!(FreeRound::new(&speck(), 11, &[0x211, 0xa04]).is_some());
    let keyed_first = Cipher::parse(&crate::cipher::tests::toy(16, "a, b = b, (a ^ k) + b"), "toy").unwrap();
    assert!(FreeRound::new(&keyed_first, 4, &[1, 0]).is_none());
}

#[test]
fn neutral_bits_are_the_published_ones_and_their_structures_follow_the_differential() {
    let differential = Differential { cipher: speck(), rounds: 2, from: vec![0x211, 0xa04], to: vec![0x40, 0] };
    let Neutrality { probability, sets, .. } = differential.neutrality(0).unwrap();
    assert!((probability.log2() + 6.0).abs() < 0.1);
    // Gohr's best five, and one set.
    let best = BTreeSet::from_iter(sets[..6].iter().map(|set| &set.bits[..]));
    assert_eq!(best, [&[20][..], &[21], &[22], &[14], &[15], &[9, 16]].into());
    assert!(sets[3].share == 1.0 && sets[4].share < 0.99);
    let (challenge, mut following) = (Challenge::new(&speck(), 2, 0, 0).unwrap(), BTreeSet::new());
    for block in random_words(4, 2 * 400, 16).chunks(2) {
        let after = challenge.encrypt(&differential.structure(block, &sets[..4]));
        following.insert((0..16).map(|at| after.row(at)).filter(|it| (it[0] ^ it[2], it[1]) == (0x40, it[3])).count());
    }
    assert_eq!(following, [0, 16].into());
    let large = differential.structure(&[1, 2], &sets[..13]);
    let blocks = (0..large.len).map(|at| large.row(at)).flat_map(|row| [(row[0], row[1]), (row[2], row[3])]);
    assert_eq!(BTreeSet::from_iter(blocks).len(), 1 << 14);
}

#[test]
fn any_distinguisher_has_a_profile_and_ranks_keys() {
    let (host, subject) = (Ticking::default(), sparse("speck32/64", 3));
    let profile = block_on(Profile::of(&host, &subject, 4)).unwrap();
    assert!(f64::from(profile.mean[0]) > profile.overall() + 0.1 && profile.mean[0] > profile.mean[1 << 4]);

    let run = |subject: &Subject, is_guided| {
        let last_key = block_on(LastKey::new(&host, subject, 64, is_guided)).unwrap();
        block_on(last_key.trials(&host, 0, 4)).unwrap().to_json()
    };
    // The differences of SPECK's blocks do not show the highest bit of its last key, and a tie counts against.
    let all = run(&sparse("speck32/64", 2), false);
    assert!(all["rounds"] == 4 && all["success_rate"] == 0.0 && all["median_rank"].as_u64().unwrap() % 2 == 0, "{all}");
    assert!(all["median_rank"].as_u64().unwrap() < 1000, "{all}");
    assert!(run(&network("simon32-8r"), true)["success_rate"].as_f64().unwrap() >= 0.5);
    assert!(matches!(Peeler::new(&sparse("speck48/72", 3), 4), Err(AttackError::KeyBits(24))));
}

#[test]
fn a_key_is_given_only_if_it_fits_every_pair() {
    let host = Ticking::default();
    let attack = block_on(Attack::new(&host, &Device::cpu(), Plan::new(9).unwrap())).unwrap();
    let (challenge, plaintexts) = (Challenge::new(&speck(), 9, 5, 0).unwrap(), attack.plaintexts(5, 0));
    let mut ciphertexts = Vec::from_iter(plaintexts.iter().map(|structure| challenge.encrypt(structure)));
    let guess = block_on(attack.last_keys(&ciphertexts)).unwrap().0.unwrap();
    let whole = |ciphertexts: &[Pairs]| block_on(attack.whole_key(&plaintexts, ciphertexts, &guess)).unwrap();
    assert_eq!(whole(&ciphertexts).as_deref(), Some(challenge.key()));
    ciphertexts[(guess.structure + 1) % 4].words[200] ^= 1;
    assert_eq!(whole(&ciphertexts), None);
}
