//! The paper's results, in a browser.

use super::host::Browser;
use super::{MEMORY, Outcome};
use crate::protocol::{Catalogue, PaperResult};
use engine::cipher::Cipher;
use engine::device::Device;
use engine::model::BuiltIn;
use engine::paper::{Experiment, Lab};
use engine::report::Form;

/// At the full size these train, which takes a browser too long.
const SMALL_ONLY: &[&str] = &[
    "difference",
    "rule",
    "xor",
    "experiment-d",
    "aes",
    "table9",
    "table14",
    "bits",
    "table10",
    "simon",
    "masks",
    "table12",
];

pub fn catalogue() -> Catalogue {
    let result = |&Experiment { id, section, title, .. }: &Experiment| PaperResult {
        id: id.into(),
        section: section.into(),
        title: title.into(),
        fits_in_full: !SMALL_ONLY.contains(&id),
    };
    let ciphers = Cipher::built_in_names().map(String::from).collect();
    Catalogue { ciphers, results: Experiment::ALL.iter().map(result).collect() }
}

pub async fn reproduce(id: &str, is_full_size: bool) -> Outcome<String> {
    let (experiment, mut host) = (Experiment::named(id).ok_or("there is no such result")?, Browser::default());
    let is_used = |name: &&BuiltIn| name.name().ends_with("-gohr") || name.name() == "simon32-8r";
    for &name in BuiltIn::ALL.iter().filter(is_used) {
        host.load(name).await?;
    }
    let lab = Lab { quick: !is_full_size, ..Lab::new(&host, Device::cpu(), MEMORY) };
    Ok(Form::Html.render(&[experiment.run(&lab).await?]))
}
