//! Runs that are stopped or killed, and go on.
#![cfg(unix)]

use crate::lab::{Lab, Outcome, Running};
use engine::training::Checkpoint;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::io::{BufRead, BufReader};
use std::process::Child;
use std::time::Duration;

/// Prints more than a pipe holds, so it cannot end before a test reads its stderr.
const RUN: &str = "train --device cpu --rounds 4 --samples 40 --batch 20 --epochs 1500 --fresh --validation 50 \
                   --test 1000 --filters 8 --head 8";
const ENDLESS: &str = "train --device cpu --samples 1e12";

/// Waits until the checkpoint has at least so many steps.
fn wait_for(lab: &Lab, child: &mut Child, checkpoint: &str, steps: u64) -> u64 {
    loop {
        if let Ok(bytes) = std::fs::read(lab.path(checkpoint)) {
            // Whenever it is there, it is whole.
            let done = Checkpoint::from_bytes(&bytes).unwrap().done();
            if done >= steps {
                return done;
            }
        }
        assert_eq!(child.try_wait().unwrap(), None, "the run ended by itself");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Starts [`RUN`], and waits for its first epoch.
fn under_way(lab: &Lab, flags: &str) -> Child {
    let mut child = lab.start(&format!("{RUN}{flags}"));
    let mut lines = BufReader::with_capacity(1, child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("validation loss")));
    child
}

fn stopped(lab: &Lab, flags: &str, signal: Signal) -> Outcome {
    let child = under_way(lab, flags);
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    let outcome = Outcome::of(child);
    assert_eq!(outcome.code, Some(128 + signal as i32), "{}", outcome.stderr);
    outcome
}

#[test]
fn a_stopped_run_resumes_to_the_same_model() {
    let lab = Lab::new();
    lab.run(&format!("{RUN} -o whole"));

    let outcome = stopped(&lab, "", Signal::SIGINT);
    assert!(outcome.stderr.contains("ndlab train --resume speck32-4r.safetensors.checkpoint"));
    assert!(lab.run(RUN).stderr.contains("resuming"));

    let outcome = stopped(&lab, " -o my~model", Signal::SIGTERM);
    assert!(outcome.stderr.contains("--resume 'my model.checkpoint'"));
    lab.run("train --device cpu --resume my~model.checkpoint");

    assert_eq!(lab.files(), ["my model", "speck32-4r.safetensors", "whole"]);
    assert!(lab.read("my model") == lab.read("whole") && lab.read("speck32-4r.safetensors") == lab.read("whole"));
}

#[test]
fn a_run_that_is_killed_again_and_again_gives_the_same_model() {
    let (lab, mut steps) = (Lab::new(), Vec::new());
    lab.run(&format!("{RUN} -o whole"));
    for turn in 0..24 {
        // Early, while it starts; or soon after a signal, while it writes its checkpoint.
        let child = if turn % 3 == 0 { lab.start(&format!("{RUN} -o model")) } else { under_way(&lab, " -o model") };
        if turn % 3 > 0 {
            kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
        }
        std::thread::sleep(Duration::from_micros(30 * turn * turn));
        drop(Running(child));
        steps.extend(std::fs::read(lab.path("model.checkpoint")).map(|it| Checkpoint::from_bytes(&it).unwrap().done()));
        // Much further, and the pipe would no longer keep it from ending.
        if steps.last() > Some(&400) {
            break;
        }
    }
    assert!(steps.is_sorted() && !steps.is_empty(), "{steps:?}");
    lab.run(&format!("{RUN} -o model"));
    assert!(lab.read("model") == lab.read("whole"));
}

#[test]
fn a_crash_leaves_a_checkpoint_that_the_same_command_takes_up() {
    let (lab, checkpoint) = (Lab::new(), "speck32-5r.safetensors.checkpoint");
    let mut first = Running(lab.start(ENDLESS));
    let done = wait_for(&lab, &mut first.0, checkpoint, 1);
    drop(first);
    let mut second = lab.start(ENDLESS);
    wait_for(&lab, &mut second, checkpoint, done + 1);
    second.kill().unwrap();
    assert!(Outcome::of(second).stderr.contains(&format!("resuming  {checkpoint} at step {done} of")));
}

#[test]
fn another_runs_checkpoint_is_neither_used_nor_replaced() {
    let (lab, checkpoint) = (Lab::new(), "speck32-4r.safetensors.checkpoint");
    stopped(&lab, "", Signal::SIGINT);
    let before = lab.read(checkpoint);
    lab.refuses(&format!("{RUN} --seed 1 --force -o speck32-4r.safetensors"), "another setting, recipe or seed");
    lab.refuses(&format!("train --resume {checkpoint} -o {checkpoint} --force"), "place of its checkpoint");
    lab.refuses(&format!("eval {checkpoint}"), "is an ndlab checkpoint");
    lab.run("train --device cpu --rounds 4 --samples 1000 --test 100");
    assert_eq!(lab.files(), ["speck32-4r-2.safetensors", checkpoint]);
    assert!(lab.read(checkpoint) == before);
}

#[test]
fn a_file_that_appears_meanwhile_stays_and_so_does_the_run() {
    let lab = Lab::new();
    let child = under_way(&lab, " -o model");
    lab.write("model", "mine");
    let outcome = Outcome::of(child);
    assert!(outcome.code == Some(1) && outcome.stderr.contains("kept in model.checkpoint"), "{}", outcome.stderr);
    let saved = lab.run("train --device cpu --resume model.checkpoint -o other");
    assert!(saved.stderr.contains("step 3000 of 3000") && lab.read("model") == b"mine");
}
