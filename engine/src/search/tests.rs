use super::few_shot::ridge;
use super::*;
use crate::host::Ticking;
use crate::pairs::{Purpose, Setting, SettingRequest, Stream};

fn host() -> Ticking {
    Ticking::new(1.0)
}

#[test]
fn sliced_biases_are_those_of_a_streams_real_pairs() {
    const SAMPLES: usize = 1 << 13;
    for (name, rounds, block, key) in [
        ("speck32", 4, "0x0040/0000", None),
        ("speck96", 3, "bit 55", Some("bit 60")),
        ("present", 3, "0xd000000", Some("bit 3")),
        ("katan", 40, "0", Some("bit 50")),
        ("hight", 5, "bit 47", None),
        ("skinny", 3, "bit 9", None),
        ("gimli", 4, "bit 31", None),
    ] {
        let (cipher, difference, key_difference) =
            (Cipher::built_in(name).unwrap(), Some(block.into()), key.map(String::from));
        let request = SettingRequest {
            cipher: Some(name.into()),
            rounds: Some(rounds),
            difference,
            key_difference,
            ..Default::default()
        };
        let samples = Stream::new(&Setting::new(&request).unwrap(), 0, Purpose::Test).draw(0, 2 * SAMPLES);
        let (notation, real) = (cipher.notation(), samples.labels.iter().zip(0..).filter(|(label, _)| **label == 1));
        let real = Vec::from_iter(real.map(|(_, index)| samples.pairs.row(index)));
        let circuit = Circuit::new(&cipher, rounds, key.is_some()).unwrap();
        let biases = circuit.trial(1, SAMPLES).biases(&Difference::read(Some(block), key, notation).unwrap());
        assert!(bias::score(&biases) > 0.05 && biases.len() == notation.block_bits(), "{name}");
        for (place, bias) in biases.into_iter().enumerate() {
            let (word, bit) = (place / notation.bits, notation.bits - 1 - place % notation.bits);
            let ones =
                real.iter().filter(|pair| (pair[word] ^ pair[notation.block_words + word]) >> bit & 1 == 1).count();
            let error = (ones as f64 / real.len() as f64 - 0.5 - bias).abs();
            assert!(error < 5.0 * (0.5 / SAMPLES as f64).sqrt(), "{name}, place {place}: {error}");
        }
    }
}

#[test]
fn the_evolution_finds_the_published_differences() {
    for (name, published) in [("speck32", "0x0040/0000"), ("speck64", "0x00000080/80000000")] {
        let (cipher, host) = (Cipher::built_in(name).unwrap(), host());
        let (best, _) =
            Search { generations: 10, samples: 2000, ..Search::new(&host, &cipher) }.by_evolution().unwrap();
        assert_eq!(best[0].show(cipher.notation()), published);
    }
}

#[test]
fn related_keys_reach_further_and_the_profile_ends_where_the_bias_does() {
    let (cipher, host) = (Cipher::built_in("speck32").unwrap(), host());
    let reach = |related_keys| {
        let search = Search { generations: 10, samples: 2000, related_keys, ..Search::new(&host, &cipher) };
        let profiles = search.profiles(&search.by_evolution().unwrap().0[..1], 1, 1 << 14).unwrap();
        let reach = profiles.each[0].reach(profiles.detectable);
        assert_eq!(profiles.each[0].biases.len(), reach + 2);
        reach
    };
    assert!(reach(false) == 6 && reach(true) >= 8);
}

#[test]
fn even_a_small_few_shot_search_gains_on_its_start() {
    let (cipher, host) = (Cipher::built_in("speck32").unwrap(), host());
    let (search, sizes) =
        (Search::new(&host, &cipher), FewShot { samples: 500_000, climbs: 2, flips: 400, rounds: None });
    let (best, _) = pollster::block_on(search.by_few_shot(sizes, &Device::cpu())).unwrap();
    let profiles = search.profiles(&[best[0].clone(), search.random(2).remove(1)], 1, 1 << 14).unwrap();
    let [found, start] = [0, 1].map(|index| profiles.each[index].weighted_score());
    assert!(found > 1.5 * start, "{found} from {start}");
}

#[test]
fn ridge_regression_finds_an_exact_fit() {
    let rows = crate::pairs::uniform(0, 3 * 4000);
    let weights = ridge(rows.chunks(3).map(|row| (row, 2.0 * row[0] - row[2])), 3);
    assert!(
        weights.iter().zip([2.0, 0.0, -1.0]).all(|(found, expected)| (found - expected).abs() < 1e-3),
        "{weights:?}"
    );
}
