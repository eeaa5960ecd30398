//! One experiment in key recovery, on a worker of its own.

use super::desk::Desk;
use crate::protocol::{Job, Program, Request};
use leptos::prelude::*;
use leptos::task::spawn_local;

#[derive(Clone, Copy)]
pub struct Attacker {
    /// As it was typed.
    pub seed: RwSignal<String>,
    /// Each is empty where there is none. The report is an HTML document.
    pub problem: RwSignal<String>,
    pub report: RwSignal<String>,
    pub is_running: RwSignal<bool>,
    pub desk: Desk,
}

impl Attacker {
    pub fn new() -> Self {
        let [seed, problem, report] = ["0", "", ""].map(|text| RwSignal::new(text.to_owned()));
        Self { seed, problem, report, is_running: RwSignal::new(false), desk: Desk::new(Program::Lab) }
    }

    pub fn stop(self) {
        self.desk.interrupt();
        self.is_running.set(false);
    }

    /// With the job for the seed. A ranking goes on until it has had every pair.
    pub fn start(self, job: impl FnOnce(u32) -> Job) {
        let Ok(seed) = self.seed.read_untracked().trim().parse() else {
            return self.problem.set(format!("A challenge is a whole number from 0 to {}.", u32::MAX));
        };
        let mut job = job(seed);
        self.problem.set(String::new());
        self.report.set(String::new());
        self.is_running.set(true);
        let work = async move {
            loop {
                match self.desk.ask::<(String, bool)>(None, Request::Lab(job)).await {
                    Ok((report, is_last)) => {
                        self.report.set(report);
                        if is_last {
                            break;
                        }
                    }
                    Err(trouble) => break self.problem.set(trouble.to_string()),
                }
                job = Job::Rank(None);
            }
            self.is_running.set(false);
        };
        spawn_local(async move {
            self.desk.until_interrupted(work).await;
        });
    }
}
