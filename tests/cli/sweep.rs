//! `sweep` on one machine.

use crate::lab::Lab;
use serde_json::Value;

/// Of four jobs that take a moment each.
pub const GRID: &str =
    "ciphers = ['speck32']\nrounds = [3, 22]\nseeds = '0..1'\n[recipe]\nsamples = 1e4\nbatch = 100\ntest = 2000\n";

pub fn column(table: &Value, pointer: &str) -> Vec<Value> {
    table["jobs"].as_array().unwrap().iter().map(|job| job.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn a_sweep_gives_what_train_does_with_any_number_of_workers_and_resumes_as_it_grows() {
    let lab = Lab::new();
    lab.write("grid.toml", GRID);
    lab.run("sweep grid.toml --device cpu --task 1");
    assert_eq!(column(&lab.run("sweep grid.toml --gather --json").json(), "/done"), [false, true, false, false]);
    let table = lab.run("sweep grid.toml --device cpu --workers 3 --json").json();
    assert_eq!(column(&table, "/test/significant"), [true, true, false, false]);
    lab.run("train --rounds 3 --seed 1 --samples 1e4 --batch 100 --test 2000 --device cpu -o alone");
    assert!(
        lab.read("alone")
            == lab.read(&format!("grid.results/{}.safetensors", table["jobs"][1]["name"].as_str().unwrap()))
    );

    lab.write("sub/own.cipher", lab.run("cipher show simon32").stdout.replace("simon32/64", "own"));
    lab.write(
        "sub/grid.toml",
        format!("\u{feff}{}", GRID.replace("'speck32'", "'own.cipher', 'speck32'").replace('\n', "\r\n")),
    );
    let grown = lab.run("sweep sub/grid.toml --results grid.results --device cpu --format csv");
    assert!(
        grown.stderr.contains("8, of which 4 are to do") && grown.stdout.contains("\"own (from a file)\",3,"),
        "{}",
        grown.stdout
    );
}

#[test]
fn a_job_that_another_process_has_is_left_to_it() {
    let lab = Lab::new();
    lab.write("grid.toml", GRID);
    let name = lab.run("sweep grid.toml --gather --json").json()["jobs"][2]["name"].clone();
    let path = format!("grid.results/locks/{}", name.as_str().unwrap());
    lab.write(&path, "");
    let lock = std::fs::File::open(lab.path(&path)).unwrap();
    lock.lock().unwrap();
    assert_eq!(column(&lab.run("sweep grid.toml --device cpu --json").json(), "/done"), [true, true, false, true]);
}

#[test]
fn a_grid_of_screenings_has_a_report_for_each_variant() {
    let lab = Lab::new();
    lab.write("grid.toml", "cipher = 'speck32'\nscreen = '1s'\ndifference = 'bit 22'\nparameters.beta = [0, 2]");
    let table = lab.run("sweep grid.toml --device cpu --json").json();
    assert!(column(&table, "/rounds").iter().all(|rounds| rounds.as_u64() >= Some(1)), "{table}");
    let report = lab.read(&format!("grid.results/{}.html", table["jobs"][0]["name"].as_str().unwrap()));
    assert!(String::from_utf8(report).unwrap().contains("speck32/64 with beta = 0"));
}
