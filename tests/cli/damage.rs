//! Files that were cut or altered, and disks that are full.
#![cfg(unix)]

use crate::lab::{Lab, QUICK, fixture};
use engine::pairs::scramble;

/// In KiB of address space, and seconds of the processor. Threads take much of the first.
const CAPS: &str = "export RAYON_NUM_THREADS=2; ulimit -v 1500000; ulimit -t 20";
/// A write fails beyond the first 512 bytes of a file.
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 1";
const DAMAGES: u64 = 24;

/// A third are cut. The others have a few bytes changed, most of them near one end, where formats keep their tables.
fn damaged(file: &[u8], number: u64) -> Vec<u8> {
    let (mut bytes, len) = (file.to_vec(), file.len());
    let random = |index: u64, below: usize| scramble(number, index) as usize % below;
    if number.is_multiple_of(3) {
        return bytes[..random(0, len)].into();
    }
    for index in 0..=number % 4 {
        let from_end = random(index, len.min([150, 3000, len][random(10 + index, 3)]));
        let place = if number.is_multiple_of(2) { from_end } else { len - 1 - from_end };
        bytes[place] = [0, 0xff, b'9', random(20 + index, 256) as u8][random(30 + index, 4)];
    }
    bytes
}

#[test]
fn every_reader_survives_with_a_result_or_a_message() {
    let lab = Lab::with_model();
    for flags in ["pairs.csv", "pairs.jsonl", "pairs.npz", "X.npy --labels Y.npy"] {
        lab.run(&format!("sample -n 30 -o {flags}"));
    }
    let (import, stored) =
        ("import file --rounds 5 --test 10 --device cpu --force -o out", |name| fixture(&format!("formats/1/{name}")));
    let mut cases = vec![
        (lab.read("Y.npy"), "eval model --data X.npy --labels file"),
        (stored("run.checkpoint"), "train --resume file --device cpu --force -o out"),
        (stored("toy.cipher"), "cipher check file"),
        (stored("masks.txt"), "explain --masks file --quick --samples 100 --tree-samples 100 --trees 1"),
        (stored("recipe.toml"), "train --recipe file --device cpu --samples 100 --epochs 1 --test 10 --force -o out"),
        (stored("sweep.toml"), "sweep file --gather"),
    ];
    cases
        .extend(["pairs.csv", "pairs.jsonl", "pairs.npz", "X.npy"].map(|name| (lab.read(name), "classify model file")));
    cases.extend(
        ["network", "modt", "table"].map(|name| (fixture(&format!("formats/1/{name}.safetensors")), "info file")),
    );
    let foreign = ["gohr.h5", "gohr.keras", "gohr.weights.h5", "paper.pth", "paper-legacy.pth"];
    cases.extend(foreign.map(|name| (fixture(&format!("import/{name}")), import)));
    for (file, command) in cases {
        lab.write("file", &file);
        let (whole, mut refusals) = (lab.run_after(CAPS, command), 0);
        assert_eq!(whole.code, Some(0), "{command}: {}", whole.stderr);
        for number in 0..DAMAGES {
            lab.write("file", damaged(&file, number));
            let outcome = lab.run_after(CAPS, command);
            let is_refused = outcome.code == Some(1) && outcome.stderr.contains("error: ");
            assert!(is_refused || outcome.code == Some(0), "{command}, damage {number}: {}", outcome.stderr);
            refusals += u64::from(is_refused);
        }
        assert!(refusals > DAMAGES / 6, "{command}: {refusals}");
    }
}

#[test]
fn a_full_disk_loses_nothing_that_was_there() {
    let lab = Lab::with_model();
    lab.write("run.checkpoint", fixture("formats/1/run.checkpoint"));
    lab.write("net", fixture("import/gohr.keras"));
    lab.write("mine.cipher", [fixture("formats/1/toy.cipher"), b"\n# A note.".repeat(60)].concat());
    lab.run("sample -n 100 -o pairs");
    let contents = || Vec::from_iter(lab.files().into_iter().map(|name| (lab.read(&name), name)));
    let before = contents();
    for command in [
        &format!("{QUICK} --force -o model"),
        "train --device cpu --resume run.checkpoint --force -o model",
        "import net --rounds 5 --test 10 --device cpu --force -o model",
        "export speck32-5r --force -o model",
        "classify model pairs --force -o net",
        "classify model pairs --format npz --force -o net",
        "sample -n 100 --seed 1 --force -o pairs",
        "cipher check mine.cipher,alpha=2 --pin",
    ] {
        let outcome = lab.run_after(FULL_DISK, command);
        assert!(outcome.code == Some(1) && outcome.stderr.contains("cannot write"), "{command}: {}", outcome.stderr);
        assert!(contents() == before, "{command}");
    }
}
