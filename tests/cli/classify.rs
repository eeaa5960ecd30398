//! `classify`.

use crate::lab::{Lab, Outcome, Running};
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};

const CLASSIFY: &str = "classify model --device cpu";

#[test]
fn the_verdicts_on_samples_are_those_that_eval_counts() {
    let lab = Lab::with_model();
    let samples = lab.run("sample --stream test --rounds 4 -n 3e4").stdout;
    lab.write("pairs.csv", &samples);
    let scores = lab.run(&format!("{CLASSIFY} pairs.csv"));
    assert!(!scores.stderr.contains("skipped") && scores.stdout.starts_with("pair,score,logit,verdict\n"));
    let mut correct = 0.0;
    for (sample, scored) in samples.lines().zip(scores.stdout.lines()).skip(1) {
        let (pair, label) = sample.split_once(',').unwrap();
        assert!(scored.starts_with(pair));
        correct += f64::from(scored.ends_with("real") == (label == "1"));
    }
    assert_eq!(correct / 3e4, lab.run("eval model --device cpu --rounds 4 --samples 3e4 --json").number("accuracy"));
}

#[test]
fn a_line_is_answered_before_the_next_comes() {
    let lab = Lab::with_model();
    let mut running = Running(lab.start(&format!("{CLASSIFY} --json")));
    let mut answers = BufReader::new(running.0.stdout.take().unwrap()).lines();
    for (typed, pair) in [("C65D 2696 A6A3 7B2A", "c65d/2696 a6a3/7b2a"), ("(1, 2, 3, 16)", "0001/0002 0003/0010")] {
        writeln!(running.0.stdin.as_ref().unwrap(), "{typed}").unwrap();
        let answer: Value = serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap();
        let [score, logit] = ["score", "logit"].map(|field| answer[field].as_f64().unwrap());
        assert!(answer["pair"] == pair && (score - 1.0 / (1.0 + (-logit).exp())).abs() < 1e-6);
    }
}

#[test]
fn files_give_the_same_scores_however_they_were_saved() {
    let lab = Lab::with_model();
    let clean = lab.run("sample -n 20").stdout;
    let scores = |bytes: &[u8]| {
        lab.write("pairs", bytes);
        lab.run(&format!("{CLASSIFY} pairs"))
    };
    let expected = scores(clean.as_bytes()).stdout;
    for bytes in [
        clean.trim_end().into(),
        clean.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n;\r\n").replace(',', ";").to_uppercase()).into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        lab.run("sample -n 20 --json").stdout.into_bytes(),
        expected.clone().into_bytes(),
    ] {
        assert_eq!(scores(&bytes).stdout, expected);
    }
    let titled = scores(&[b"R\xe9sultats \x1b[2J\n\n", clean.as_bytes()].concat());
    assert!(
        titled.stdout == expected && titled.stderr.contains("line 1 is no pair") && !titled.stderr.contains('\x1b')
    );
}

#[test]
fn a_bad_row_ends_the_run_with_its_line_number() {
    let lab = Lab::with_model();
    lab.write("pairs", "1/2 3/4\r\n\r\n1/2 3/40000\r\n5/6 7/8\r\n");
    let outcome = Outcome::of(lab.start(&format!("{CLASSIFY} pairs")));
    assert_eq!((outcome.code, outcome.stdout.lines().count()), (Some(1), 2));
    assert!(outcome.stderr.contains("pairs, line 3") && outcome.stderr.contains("too wide"), "{}", outcome.stderr);
    lab.write("long", "0".repeat(1 << 20));
    lab.refuses(&format!("{CLASSIFY} long"), "line 1: it is over 65536 bytes");
    lab.refuses(CLASSIFY, "standard input: it holds no pairs");
    lab.refuses(&format!("{CLASSIFY} gone.csv"), "cannot read gone.csv");
}
