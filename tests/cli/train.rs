//! `train`, `eval` and `info`.

use crate::lab::{Lab, QUICK};
use serde_json::json;

/// Would take days, so a refusal that comes at all came before the work.
const ENDLESS: &str = "train --device cpu --samples 1e12";

#[test]
fn a_trained_model_carries_the_result_that_eval_repeats() {
    let lab = Lab::new();
    let trained = lab.run(&format!("{QUICK} --json --seed 7 --diff (64,0) --cipher SPECK-32/64"));
    assert!(trained.stderr.contains("speck32/64, 3 rounds, difference 0x0040/0000") && trained.stderr.contains("CPU"));
    assert_eq!(lab.files(), ["speck32-3r.safetensors"]);
    let (accuracy, result) = (trained.number("accuracy"), trained.json());
    assert!(accuracy > 0.95 && trained.number("tpr") > 0.9 && trained.number("tnr") > 0.9);
    assert!(result["interval"][0].as_f64() < Some(accuracy) && result["interval"][1].as_f64() >= Some(accuracy));

    let again = lab.run("eval speck32-3r.safetensors --device cpu --samples 5e3 --seed 7 --json").json();
    let stored = &lab.run("info speck32-3r.safetensors --json").json()["test"];
    for field in ["accuracy", "tpr", "tnr", "samples", "interval"] {
        assert_eq!([&again[field], &stored[field]], [&result[field]; 2]);
    }
    assert!(lab.run("info speck32-3r.safetensors").stdout.contains("trained with seed 7"));
}

#[test]
fn the_full_cipher_shows_no_advantage() {
    let lab = Lab::new();
    for (name, flags) in [("alone", ""), ("grouped", " --pairs-per-key 5000")] {
        let stdout =
            lab.run(&format!("train --device cpu --rounds 22 --samples 5e3 --test 4e4 -o {name}{flags}")).stdout;
        assert!(stdout.contains("no significant advantage") && stdout.contains("0.0100 above 0.5"), "{stdout}");
    }
}

#[test]
fn flags_override_the_recipe_and_reach_the_model() {
    let lab = Lab::new();
    lab.write(
        "work/recipe.toml",
        "epochs = 2\nbatch = 50\nshape.depth = 3\n[setting]\ncipher = 'own.cipher'\nrounds = 9",
    );
    lab.write("work/own.cipher", lab.run("cipher show simon32").stdout.replace("simon32/64", "own"));
    let outcome = lab.run(
        "train --device cpu --recipe work/recipe.toml --samples 2^8 --test 100 --validation 100 --fresh --rounds 4 \
         --depth 2 --filters 8 --kernel 5 --dilation 2 --padding circular --head 16,8 --inputs d=x^x',~y \
         --real-differences --pairs-per-key 2 -o model",
    );
    assert!(outcome.stderr.contains("epoch 2/2 validation loss"), "{}", outcome.stderr);
    std::fs::remove_dir_all(lab.path("work")).unwrap();
    let info = lab.run("info model --json").json();
    let shape = json!({"depth": 2, "filters": 8, "kernel": 5, "dilation": 2, "padding": "circular", "head": [16, 8]});
    assert_eq!(info["architecture"]["shape"], shape);
    let recipe = &info["origin"]["trained"]["stages"][0]["plan"]["recipe"];
    assert_eq!(json!(["samples", "epochs", "batch", "fresh"].map(|field| &recipe[field])), json!([256, 2, 50, true]));
    let setting =
        "own (from a file), 4 rounds, difference 0x0000/0040, real against masked, 2 pairs a key, inputs [d=x^x', y]";
    assert!(lab.run("eval model --device cpu --samples 100").stderr.contains(setting));
}

#[test]
fn another_setting_is_said_aloud() {
    let lab = Lab::with_model();
    assert!(!lab.run("eval model --device cpu --samples 100 --rounds 3").stderr.contains("another setting"));
    for flags in ["--rounds 22", "--real-differences", "--cipher simon32/64", "--diff 0x8000/0"] {
        let outcome = lab.run(&format!("eval model --device cpu --samples 2000 --json {flags}"));
        assert!(outcome.stderr.contains("made for another setting: speck32/64, 3 rounds"), "{flags}");
        assert!(outcome.number("accuracy") < 0.9, "{flags}");
    }
}

#[test]
fn no_file_is_replaced_unasked() {
    let lab = Lab::new();
    lab.write("speck32-3r.safetensors", "mine");
    lab.refuses(&format!("{ENDLESS} -o speck32-3r.safetensors"), "--force");
    lab.run(QUICK);
    assert_eq!(lab.read("speck32-3r.safetensors"), b"mine");
    lab.run(&format!("{QUICK} -o speck32-3r.safetensors --force"));
    assert_eq!(lab.files(), ["speck32-3r-2.safetensors", "speck32-3r.safetensors"]);
    assert_eq!(lab.read("speck32-3r.safetensors"), lab.read("speck32-3r-2.safetensors"));
}

#[test]
fn refusals_come_before_the_work() {
    let lab = Lab::new();
    lab.write("folder/file", "");
    lab.write("slip.toml", "epoch = 3");
    for (flags, cause) in [
        ("--diff 0x10000/0000", "too wide"),
        ("--diff 0x0000/0000", "zero"),
        ("--diff 64", "hex or decimal"),
        ("--cipher speck40/80", "no built-in cipher"),
        ("--rounds 23", "from 1 to 22"),
        ("--inputs best", "raw, xor, paper, extended"),
        ("--kernel 4", "odd"),
        ("--epochs 0", "at least 1"),
        ("--batch 5.000", "whole number"),
        ("--recipe fast", "default, gohr"),
        ("--recipe slip.toml", "unknown field `epoch`"),
        ("-o nowhere/model", "no folder nowhere"),
        ("-o folder/file/model", "cannot write"),
        ("-o folder --force", "not a regular file"),
        ("-o new/", "not the name of a file"),
        ("--resume slip.toml", "cannot be used with"),
    ] {
        lab.refuses(&format!("{ENDLESS} {flags}"), cause);
    }
}

#[test]
fn a_cut_or_altered_model_is_refused_by_every_command() {
    let lab = Lab::with_model();
    let mut bytes = lab.read("model");
    lab.write("cut", &bytes[..bytes.len() - 1]);
    *bytes.last_mut().unwrap() ^= 1;
    lab.write("altered", bytes);
    for command in ["eval", "classify", "info", "share"] {
        for (model, cause) in [("cut", "cut short"), ("altered", "was altered"), ("gone", "speck32-5r")] {
            lab.refuses(&format!("{command} {model}"), cause);
        }
    }
}
