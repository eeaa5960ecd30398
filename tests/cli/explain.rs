//! Explanations, M-ODT models and batches.

use crate::lab::{Lab, Outcome};
use serde_json::Value;

const SMALL: &str = "--quick --samples 2e5 --tree-samples 2e4 --trees 20 --keep 8 --weight 12 --device cpu";

fn ids(reports: &Value) -> Vec<&str> {
    reports["reports"].as_array().unwrap().iter().map(|report| report["id"].as_str().unwrap()).collect()
}

fn figure(reports: &Value, name: &str) -> f64 {
    let parts = reports["reports"].as_array().unwrap().iter().flat_map(|report| report["parts"].as_array().unwrap());
    let mut checks = parts.filter_map(|part| part["checks"].as_array()).flatten();
    checks.find(|check| check["name"] == name).unwrap()["ours"].as_f64().unwrap()
}

fn logits(lines: &str) -> Vec<f64> {
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["logit"].as_f64().unwrap()).collect()
}

#[test]
fn a_network_is_explained_and_its_modt_model_is_used_like_any_other() {
    let lab = Lab::with_model();
    let reports = lab.run(&format!("explain model {SMALL} --save modt --save-masks masks -o r.html --json")).json();
    assert_eq!(ids(&reports), ["formulas", "bits", "masks", "modt"]);
    assert!(figure(&reports, "the same verdict") > 0.95);
    assert_eq!(lab.run("eval modt --samples 1e5 --json").number("accuracy"), figure(&reports, "M-ODT, accuracy"));
    assert_eq!(lab.run("info modt --json").json()["masks"], 8);
    assert!(String::from_utf8(lab.read("r.html")).unwrap().contains("The top of the first tree"));

    lab.write("pair", "1234/5678 921e/82d0");
    let logit = logits(&lab.run("classify modt pair --json").stdout)[0];
    for (model, logit) in
        [("modt", logit), ("model", logits(&lab.run("classify model pair --json --device cpu").stdout)[0])]
    {
        let local = lab.run(&format!("explain {model} --pair 1234/5678~921e/82d0 --device cpu")).stdout;
        assert!(local.contains(&format!("the logit {logit:.3}")), "{local}");
    }

    // The saved masks name their words, and give a model as good.
    let again = lab.run(&format!("explain --rounds 3 --masks masks {SMALL} --json")).json();
    assert!((figure(&again, "M-ODT, accuracy") - figure(&reports, "M-ODT, accuracy")).abs() < 0.005);
}

#[test]
fn masks_are_found_with_no_network_or_taken_from_the_paper() {
    let lab = Lab::new();
    for how in ["--inputs paper", "--masks PAPER"] {
        let accuracy = figure(&lab.run(&format!("explain {how} {SMALL} --json")).json(), "M-ODT, accuracy");
        assert!(accuracy > 0.86, "{how}: {accuracy}");
    }
}

#[test]
fn files_are_written_even_where_nobody_reads_on() {
    let lab = Lab::with_model();
    let mut child = lab.start(&format!("explain model {SMALL} --save modt -o r.html"));
    drop(child.stdout.take());
    assert_eq!(Outcome::of(child).code, Some(0));
    assert_eq!(lab.files(), ["model", "modt", "r.html"]);
}

#[test]
fn what_cannot_be_explained_is_refused_before_any_work() {
    let lab = Lab::with_model();
    lab.write("masks", "0f04/3c18/1e0c/1e0c\n0f04/3c18/1e0c");
    lab.refuses("explain model --masks masks", "cannot use masks: line 2");
    lab.refuses("explain --masks paper --inputs raw", "lie over the inputs paper");
    lab.refuses("explain model --weight 25", "weight is 25");
    lab.refuses("explain --weight 24", "use fewer masks or lighter ones");
    lab.refuses("explain model --show bits --save modt", "add modt to --show");
    lab.refuses("explain model --save model", "--force");
    lab.refuses("explain --save new --save-masks new", "two outputs");
    lab.refuses("explain speck32-5r-modt --search", "an M-ODT model already");
    lab.refuses("explain model --pair 12", "as a pair");
    lab.refuses("train --from speck32-5r-modt", "an ndlab model is needed here");
}

#[test]
fn batches_are_measured_with_both_kinds_of_keys_and_beside_the_sum() {
    let result = Lab::new().run("eval speck32-7r --pairs 16 --combine median --samples 2e4 --device cpu --json").json();
    assert_eq!((&result["accuracy"], &result["samples"]), (&result["own_keys"]["accuracy"], &20_000.into()));
    for keys in ["own_keys", "one_key"] {
        let [median, sum] = [&result[keys], &result[keys]["sum"]].map(|it| it["accuracy"].as_f64().unwrap());
        assert!(0.7 < median && median < 0.85 && 0.87 < sum && sum < 0.92, "{keys}: {median}, {sum}");
    }
}

#[test]
fn classify_sums_each_batch_and_the_short_last_one_too() {
    let lab = Lab::with_model();
    lab.write("pairs", lab.run("sample --rounds 3 --samples 8").stdout);
    let [single, batches] =
        ["", " --pairs 3"].map(|flag| lab.run(&format!("classify model pairs --json{flag}")).stdout);
    let sums = logits(&single).chunks(3).map(|batch| batch.iter().sum()).collect::<Vec<f64>>();
    assert!(batches.lines().last().unwrap().starts_with(r#"{"batch":3,"pairs":2,"#), "{batches}");
    assert!(logits(&batches).iter().zip(sums).all(|(found, sum)| (found - sum).abs() < 1e-3), "{batches}");
}

#[test]
fn a_network_on_whole_batches_is_trained_and_used() {
    let lab = Lab::new();
    let small = "--pairs 4 --filters 8 --samples 1e4 --batch 100 --test 5000 --device cpu";
    assert!(lab.run(&format!("train {small} -o grid --json")).number("accuracy") > 0.9);
    let result = lab.run("eval grid --samples 5000 --device cpu --json").json();
    assert!(result["own_keys"]["against"]["accuracy"].as_f64() > result["accuracy"].as_f64());

    lab.write("pairs", lab.run("sample --samples 8").stdout);
    assert_eq!(logits(&lab.run("classify grid pairs --json --device cpu").stdout).len(), 2);
    lab.write("few", lab.run("sample --samples 3").stdout);
    lab.refuses("classify grid few --device cpu", "ends with 3 pairs");
    lab.refuses("eval grid --pairs 5", "reads 4 pairs at once");
    lab.refuses("eval speck32-5r --against grid", "scores batches");
    lab.refuses("explain grid", "on one pair");
    lab.refuses("reproduce table2 --model grid", "single pairs");
    lab.refuses("train --teacher grid", "scores batches");
    lab.refuses("train --pairs 4 --kernel 5", "kernel 3");
    lab.refuses("train --pairs 4 --epochs 2", "fresh samples");
}
