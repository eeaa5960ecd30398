//! `cipher`, `encrypt` and `sample`.

use crate::lab::{Lab, Outcome};
use std::io::{BufRead, BufReader};

const KEY: &str = "--key 1918~1110~0908~0100";

#[test]
fn the_published_vectors_come_out_and_go_back() {
    let lab = Lab::new();
    for (cipher, plaintext, ciphertext) in
        [("Speck_32_64", "6574/694c", "a868/42f2"), ("simon3264", "6565/6877", "c69b/e9bb")]
    {
        let encrypt = |rest: &str| lab.run(&format!("encrypt --cipher {cipher} {KEY} {rest}")).stdout;
        assert_eq!(encrypt(&plaintext.replace('/', " ")).trim(), ciphertext);
        assert_eq!(encrypt(&format!("--decrypt {ciphertext}")).trim(), plaintext);
        let after_five = encrypt(&format!("--rounds 5 {plaintext}"));
        assert!(encrypt(&format!("--trace {plaintext}")).contains(&format!("  5 {}  key ", after_five.trim())));
    }
    assert_eq!(lab.run("encrypt --key 0x1918111009080100 6574694c --json").json()["ciphertext"], "a868/42f2");
    lab.refuses(&format!("encrypt {KEY} 16574/694c"), "too wide");
    lab.refuses(&format!("encrypt {KEY} --rounds 0 --decrypt 0"), "from 1 to 22");
}

#[test]
fn a_cipher_file_is_tested_each_time_or_says_that_it_is_not() {
    let lab = Lab::new();
    let speck = lab.run("cipher show speck32").stdout;
    lab.write("slip.cipher", speck.replacen("alpha = 7", "alpha = 8", 1));
    lab.refuses("sample --cipher slip.cipher", "slip.cipher:7");
    let traced = lab.run(&format!("encrypt --cipher slip.cipher {KEY} --trace 6574/694c"));
    assert!(traced.stdout.lines().count() == 23 && traced.stderr.contains("vector fails"));
    let bare = format!("{}{}", &speck[..speck.find("test:").unwrap()], &speck[speck.find("word bits:").unwrap()..]);
    lab.write("new.cipher", bare.replace('\n', "\r\n"));
    let outcome = lab.run(&format!("encrypt --cipher new.cipher {KEY} 6574/694c"));
    assert!(outcome.stdout == "a868/42f2\n" && outcome.stderr.contains("no test vector"));
    lab.refuses("sample --cipher new.cipher", "no default difference");

    lab.run("cipher check new.cipher --pin");
    lab.run("cipher check new.cipher,beta=3 --pin");
    let pinned = String::from_utf8(lab.read("new.cipher")).unwrap();
    assert_eq!((pinned.matches("pinned:").count(), pinned.matches('\n').count()), (2, pinned.matches("\r\n").count()));
    assert_eq!(lab.run("cipher check new.cipher --pin --json").json()["vectors"][0]["is_pinned"], true);
    assert_eq!(lab.read("new.cipher"), pinned.as_bytes());
    lab.write("new.cipher", pinned.replace("+ y", "- y"));
    lab.refuses("cipher check new.cipher", "pin a new one");
    lab.refuses("cipher check speck32 --pin", "only a file");
}

#[test]
fn wide_words_and_permutations_without_a_key_work_from_end_to_end() {
    let lab = Lab::new();
    let key = "--key 0f0e0d0c0b0a0908~0706050403020100";
    let outcome = lab.run(&format!("encrypt --cipher speck128/128 {key} 6c61766975716520 7469206564616d20"));
    assert_eq!(outcome.stdout, "a65d985179783265/7860fedf5c570d18\n");
    for (setting, network) in
        [("--cipher speck96 --key-diff bit~100", "gohr"), ("--cipher gimli", "gohr"), ("--cipher katan", "dbitnet")]
    {
        let rest = "--rounds 2 --samples 4000 --batch 40 --test 1000 --device cpu -o model --force --json";
        assert!(lab.run(&format!("train {setting} --network {network} {rest}")).number("accuracy") > 0.95, "{setting}");
        lab.write("pairs", lab.run(&format!("sample {setting} --rounds 2 -n 50")).stdout);
        let (pairs, scores) =
            (String::from_utf8(lab.read("pairs")).unwrap(), lab.run("classify model pairs --device cpu").stdout);
        let agrees = |(pair, score): &(&str, &str)| {
            pair.ends_with(",1") == score.ends_with("real") && score.starts_with(&pair[..pair.len() - 2])
        };
        assert!(pairs.lines().zip(scores.lines()).skip(1).filter(agrees).count() >= 45, "{scores}");
    }
    lab.refuses("sample --cipher gimli --key-diff 1", "no key");
    lab.refuses("table --key-diff 1 --rounds 1", "related keys");
    lab.refuses("trail --cipher present --rounds 1", "one whole word");
}

#[test]
fn samples_follow_from_the_seed_and_real_ones_have_the_difference() {
    let lab = Lab::new();
    // One round of SPECK takes 0x0040/0000 to 0x8000/8000, whatever the key.
    let many = lab.run("sample --rounds 1 -n 140000").stdout;
    assert_eq!(many.lines().count(), 140_001);
    for line in many.lines().skip(1) {
        let fields: Vec<u32> = line.split(['/', ' ', ',']).map(|hex| u32::from_str_radix(hex, 16).unwrap()).collect();
        assert_eq!([fields[0] ^ fields[2], fields[1] ^ fields[3]] == [0x8000; 2], fields[4] == 1, "{line}");
    }
    // Such a real pair has 32 random bits, so a few come twice by chance.
    assert!(many.lines().collect::<std::collections::HashSet<_>>().len() > 139_990);
    assert!(many.starts_with(&lab.run("sample --rounds 1").stdout));
    for other in ["--seed 1", "--stream training", "--stream validation", "--stream test"] {
        assert!(!many.starts_with(&lab.run(&format!("sample --rounds 1 {other}")).stdout));
    }
}

#[test]
fn a_closed_pipe_is_success() {
    let lab = Lab::new();
    let mut child = lab.start("sample -n 1e15");
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "pair,label");
    let outcome = Outcome::of(child);
    assert!(outcome.code == Some(0) && !outcome.stderr.contains("error"), "{}", outcome.stderr);
}
