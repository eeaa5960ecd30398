//! `attack`, `rank`, `profile` and `neutral`.

use crate::lab::Lab;

#[test]
fn an_attack_gives_the_secret_key_or_says_that_it_failed() {
    let lab = Lab::new();
    let all = lab.run("attack --rounds 10 --trials 2 --device cpu --json -o report.html").json();
    assert!(all["success_rate"] == 1.0 && all["seconds_per_key"].as_f64().unwrap() > 0.0, "{all}");
    let keys = all["keys"].as_array().unwrap();
    assert!(keys[0]["key"] != keys[1]["key"] && keys.iter().all(|key| key["recovered_key"] == key["key"]), "{all}");
    assert!(String::from_utf8(lab.read("report.html")).unwrap().contains("Recovered 2 of 2 keys"));

    let failed = lab.run("attack --structures 1 --visits 1 --device cpu").stdout;
    assert!(failed.contains("The attack FAILED") && !failed.contains("Recovered"), "{failed}");
    lab.refuses("attack --rounds 13", "9 to 12");
    lab.refuses("attack --rounds 12 --structures 1e6 --device cpu", "number of plaintexts");
    lab.refuses("attack --neutral-sets 40 --device cpu", "neutral sets");
}

#[test]
fn a_profile_is_cached_by_what_a_model_does_and_a_cut_one_is_measured_again() {
    let lab = Lab::new();
    let profile = |model: &str| lab.run(&format!("profile {model} --samples 2 --device cpu --format csv")).stdout;
    let first = profile("speck32-6r-gohr");
    let mean = |csv: &str| csv.lines().nth(1).unwrap().split(',').nth(1).unwrap().parse::<f64>().unwrap();
    // Gohr's network has 0.7052.
    assert!(first.lines().count() == 1 + (1 << 16) && (mean(&first) - 0.705).abs() < 0.02);

    let file = std::fs::read_dir(lab.path("cache/ndlab/profiles")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[..4].copy_from_slice(&0.25f32.to_le_bytes());
    std::fs::write(&file, &bytes).unwrap();
    assert_eq!(mean(&profile("speck32-6r-gohr")), 0.25);
    assert!(mean(&profile("speck32-5r-gohr")) > 0.85);
    std::fs::write(&file, &bytes[..1000]).unwrap();
    assert!(profile("speck32-6r-gohr") == first);
}

#[test]
fn a_ranking_shows_the_right_key_and_neutral_bits_are_listed() {
    let lab = Lab::new();
    let ranked = lab.run("rank speck32-5r-gohr --pairs 8 --device cpu --json -o rank.txt").json();
    assert!(ranked["rounds"] == 7 && ranked["evaluations_per_key"] == 8.0 * 65536.0, "{ranked}");
    assert!(ranked["median_rank"].as_u64().unwrap() < 64, "{ranked}");
    assert!(String::from_utf8(lab.read("rank.txt")).unwrap().contains("none: the right key"));
    lab.refuses("rank speck32-5r --key-diff 1 --device cpu", "key");

    let neutral = lab.run("neutral --rounds 1 --diff 0x2800/0010 --to 0x0040/0000 --json").json();
    assert!((neutral["probability"].as_f64().unwrap() - 0.25).abs() < 0.01 && neutral["sets"][0]["share"] == 1.0);
    lab.refuses("neutral --rounds 23 --diff 1 --to 1", "from 1 to 22");
}
