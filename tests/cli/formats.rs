//! Pairs and scores in each format. `tests/python` does the same with numpy's own files.

use crate::lab::{Lab, Outcome};
use std::io::Write;

#[test]
fn pairs_score_the_same_from_every_format() {
    let lab = Lab::with_model();
    let expected = lab.run("eval model --device cpu --rounds 4 --samples 9001 --json");
    lab.run("sample --stream test --rounds 4 -n 9001 -o plain");
    let scores = lab.run("classify model plain").stdout;
    for (name, flags) in [
        ("a.CSV", ""),
        ("a.txt", ""),
        ("a.jsonl", ""),
        ("testdata.csv", " --format gohr"),
        ("a.npz", ""),
        ("b.npz", " --words"),
        ("X.npy", " --labels Y.npy"),
    ] {
        lab.run(&format!("sample --stream test --rounds 4 -n 9001 -o {name}{flags}"));
        assert!(lab.run(&format!("classify model {name}")).stdout == scores, "{name}");
        let labels = if name == "X.npy" { flags } else { "" };
        let found = lab.run(&format!("eval model --json --data {name}{labels}"));
        assert_eq!(["tpr", "tnr"].map(|it| found.number(it)), ["tpr", "tnr"].map(|it| expected.number(it)), "{name}");
    }

    let piped = lab.start("classify model");
    piped.stdin.as_ref().unwrap().write_all(&lab.read("b.npz")).unwrap();
    assert!(Outcome::of(piped).stdout == scores);

    let train = "train --device cpu --block 2x16 --epochs 1 --data";
    lab.run(&format!("{train} plain -o first"));
    lab.run(&format!("{train} X.npy --labels Y.npy -o second"));
    assert!(lab.read("first") == lab.read("second"));
}

#[test]
fn copies_of_a_pair_count_once_in_an_accuracy() {
    let lab = Lab::with_model();
    let pairs = lab.run("sample --rounds 4 -n 40").stdout;
    lab.write("once", &pairs);
    lab.write("often", pairs.repeat(100));
    let [once, often] = ["once", "often"].map(|name| lab.run(&format!("eval model --data {name}")));
    assert!(often.stdout == once.stdout && often.stderr.contains("3,960 pairs came twice"), "{}", often.stderr);
}

#[test]
fn verdicts_on_batches_go_to_a_file_as_they_are_printed() {
    let lab = Lab::with_model();
    lab.run("sample -n 7 -o pairs");
    for (name, flag) in [("a.csv", ""), ("a.jsonl", " --json")] {
        lab.run(&format!("classify model pairs --pairs 3 -o {name}"));
        assert_eq!(lab.read(name), lab.run(&format!("classify model pairs --pairs 3{flag}")).stdout.as_bytes());
    }
}

#[test]
fn gohrs_csv_keeps_the_labels_and_gets_the_scores() {
    let lab = Lab::with_model();
    lab.write("pairs", "10678 921e0001 0.3 1\nc65d2696 a6a37b2a 1e-9 0\n");
    let csv = lab.run("classify model pairs").stdout;
    let scores = Vec::from_iter(csv.lines().skip(1).map(|row| row.split(',').nth(1).unwrap()));
    let expected = format!("00010678 921e0001 {} 1\nc65d2696 a6a37b2a {} 0\n", scores[0], scores[1]);
    assert_eq!(lab.run("classify model pairs --format gohr").stdout, expected);
}

#[test]
fn what_a_format_cannot_hold_is_refused_and_leaves_no_file() {
    let lab = Lab::with_model();
    lab.write("bare", "0001/0002 0003/0004\n");
    lab.write("cut", "0001/0002 0003/0004\n0001/0002 0003\n");
    lab.run("sample -o X.npy --labels Y.npy");
    lab.run("sample -n 11 -o more.npy --labels long.npy");
    for (arguments, cause) in [
        ("sample -o new.npy", "--labels Y.npy"),
        ("sample --format npz", "-o"),
        ("sample -o new.csv --words", "npy and npz"),
        ("classify model bare -o X.npy", "--force"),
        ("classify model bare --format gohr", "lacks one"),
        ("classify model cut -o new.npz", "line 2"),
        ("classify model bare --pairs 2 -o new.npz", "batches"),
        ("sample -o new.csv.gz", ".gz names no format"),
        ("classify model Y.npy", "shape (10,)"),
        ("eval model --data X.npy", "--labels"),
        ("eval model --data X.npy --labels long.npy", "10 pairs, but its labels have the shape (11,)"),
        ("eval model --data bare --labels Y.npy", "it is text"),
        ("classify model X.npy --labels Y.npy", "ndlab eval --data"),
        ("classify model bare -o ./bare --force", "is the input"),
        ("export model -o model --force", "is the input"),
        ("export model -o new.h5", "not .h5"),
        ("train -o new.onnx", "ndlab export"),
        ("sample -o -", "is none"),
        ("export speck32-5r-modt", "not a network"),
    ] {
        lab.refuses(arguments, cause);
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let lab = Lab::new();
    lab.write("script", lab.run("completions bash").stdout);
    let ask = "source ./script; COMP_WORDS=(ndlab classify --form); COMP_CWORD=2; _ndlab ndlab --form classify; echo $COMPREPLY";
    let output = std::process::Command::new("bash").args(["-c", ask]).current_dir(lab.path("")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--format\n");
}
