//! Training on pairs from files.

use crate::lab::Lab;

const TRAIN: &str = "train --device cpu --epochs 2 --json --force -o model";

/// With `all.csv`, and its two classes without labels in `real` and `random`.
fn with_pairs(rounds: usize) -> Lab {
    let lab = Lab::new();
    let all = lab.run(&format!("sample --rounds {rounds} -n 10000")).stdout;
    for (name, label) in [("real", ",1"), ("random", ",0")] {
        lab.write(name, Vec::from_iter(all.lines().filter_map(|line| line.strip_suffix(label))).join("\r\n"));
    }
    lab.write("all.csv", all);
    lab
}

#[test]
fn pairs_in_any_arrangement_train_a_model_that_scores_the_ciphers_own() {
    let lab = with_pairs(3);
    let outcome = lab.run(&format!("{TRAIN} --block 2x16 --data all.csv"));
    assert!(outcome.number("accuracy") > 0.97 && (900.0..=1000.0).contains(&outcome.number("samples")));
    let model = lab.read("model");
    lab.run(&format!("{TRAIN} --block 2x16 --data real --data real --random random"));
    assert!(lab.read("model") == model);
    lab.run("train --device cpu --recipe model --data all.csv -o again");
    assert!(lab.read("again") == model);
    assert!(lab.run(&format!("{TRAIN} --block 2x16 --data real")).number("accuracy") > 0.97);

    assert!(lab.run("eval model --cipher speck32 --rounds 3 --samples 2000 --json").number("accuracy") > 0.97);
    assert_eq!(lab.run("classify model all.csv").stdout.lines().count(), 10_001);
    lab.refuses("eval model", "known only by the pairs");
    lab.refuses("train --recipe model", "with --data");
}

#[test]
fn neither_copies_nor_a_larger_class_pass_for_an_advantage() {
    let lab = with_pairs(22);
    let outcome =
        lab.run(&format!("{TRAIN} --cipher speck32 --rounds 22 --data all.csv --data real --data real --data all.csv"));
    assert_eq!(outcome.json()["significant"], false, "{}", outcome.stdout);
    assert!(outcome.stderr.contains("came twice"));
}

#[test]
fn what_is_unclear_is_refused() {
    let lab = with_pairs(3);
    lab.write("odd.csv", "pair,truth\n0001/0002 0003/0004,1\n");
    for (name, header) in [("two", "class,target"), ("same", "label,label"), ("bare", "id,"), ("judged", "id,verdict")]
    {
        lab.write(name, format!("pair,{header}\n0001/0002 0003/0004,1,0\n"));
        lab.refuses(&format!("train --block 2x16 --data {name}"), "call it label");
    }
    for text in ["{\"pair\":\"0001/0002 0003/0004\",\"Class\":1}\n", "id,a,b,c,d,y\n7,0001,0002,0003,0004,1\n"] {
        lab.write("labelled", text);
        lab.refuses("train --block 2x16 --data real --random labelled", "labelled real");
    }
    lab.write("few", "0001/0002 0003/0004\n");
    lab.write("mixed.csv", "pair,label\n0001/0002 0003/0004,1\n0001/0002 0003/0005,\n");
    for (arguments, cause) in [
        ("--data all.csv", "say what the pairs are"),
        ("--block 2x16 --data few", "at least 100"),
        ("--block 2x16 --data mixed.csv", "rows without"),
        ("--block 2x16 --data real --random all.csv", "labelled real"),
        ("--block 2x8 --data all.csv", "line 2"),
        ("--block 2x32 --data real", "smaller than was said"),
        ("--block 2x16 --data odd.csv", "call it label"),
        ("--block 2x65 --data all.csv", "up to 64 bits"),
    ] {
        lab.refuses(&format!("train {arguments}"), cause);
    }
}
