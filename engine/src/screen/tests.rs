use super::*;
use crate::cipher::tests::toy;
use crate::host::Ticking;

fn screened(cipher: Cipher, difference: &str) -> Findings {
    let (host, difference) = (Ticking::new(0.01), Difference::read(Some(difference), None, cipher.notation()));
    let screen = Screen { difference: Some(difference.unwrap()), ..Screen::new(&host, Device::cpu(), cipher, 4.0) };
    pollster::block_on(screen.run()).unwrap()
}

#[test]
fn speck_has_a_bias_in_its_first_rounds_and_its_controls_are_at_chance() {
    let findings = screened(Cipher::built_in("speck32").unwrap(), "0x0040/0000");
    let json = findings.to_json();
    assert!(
        (6..=8).contains(&findings.last_significant_round()) && findings.last_network().unwrap().rounds >= 5,
        "{json}"
    );
    assert!(findings.rounds[0].table.unwrap().accuracy > 0.8, "{json}");
    let controls =
        Vec::from_iter(json["controls"].as_array().unwrap().iter().map(|it| it["result"]["significant"].as_bool()));
    assert_eq!(controls, [Some(false); 2]);
    // More tries ask for more than one test does.
    let first = &findings.rounds[0].network;
    assert!(json["rounds"][0]["network"]["detectable_advantage"].as_f64().unwrap() > 1.05 * first.detectable_advantage);
}

#[test]
fn a_cipher_that_never_mixes_is_broken_in_full_and_one_good_round_shows_nothing() {
    let broken = screened(Cipher::parse(&toy(16, "a, b = b ^ k, a <<< 1"), "toy").unwrap(), "1");
    assert!(format!("{:?}", broken.report()).contains("ALL 6 rounds"), "{}", broken.to_json());

    let whole = toy(16, &"a = ((a >>> 7) + b) ^ k; b = (b <<< 2) ^ a\n".repeat(20));
    let sound = screened(Cipher::parse(&whole, "toy").unwrap(), "1");
    assert!(format!("{:?}", sound.report()).contains("No bias is detectable"), "{}", sound.to_json());
}

#[test]
fn times_are_read_with_their_units() {
    assert_eq!(
        ["90s", "10m", "10 min", "1.5H", "2 hours"].map(|text| seconds(text).unwrap()),
        [90.0, 600.0, 600.0, 5400.0, 7200.0]
    );
    assert!(["10", "10ms", "0s", "-1m", "200h", "m", "1h30m"].into_iter().all(|text| seconds(text).is_err()));
}
