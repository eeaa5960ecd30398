//! The experiments of Benamira, Gerault, Peyrin and Tan, "A Deeper Look at Machine Learning-Based Cryptanalysis"
//! (EUROCRYPT 2021). Each works on the [`Lab`]'s subject or setting, and compares with the paper where that has a figure.

mod accuracy;
mod aes;
mod batches;
mod biases;
mod carries;
mod differences;
mod first_layer;
mod good_pairs;
mod key_rank;
mod lab;
mod learners;
mod masked;
mod pipeline;
mod published;
mod sampling;
#[cfg(test)]
mod tests;
mod truncated;

pub use lab::{Host, Lab};
pub use masked::beside_network;
pub use pipeline::{Built, Pipeline, Proposer};

use crate::cipher::{CipherError, NotationError};
use crate::device::DeviceError;
use crate::modt::ModtError;
use crate::pairs::SettingError;
use crate::report::{Part, Report};
use crate::table::TableError;
use crate::trail::TrailError;
use crate::training::TrainingError;
use std::pin::Pin;

#[derive(Debug, thiserror::Error)]
pub enum PaperError {
    /// The model or the setting is not one that the experiment can work on.
    #[error("this experiment needs {0}")]
    Misfit(String),
    #[error(transparent)]
    Cipher(#[from] CipherError),
    #[error(transparent)]
    Notation(#[from] NotationError),
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(transparent)]
    Modt(#[from] ModtError),
    #[error(transparent)]
    Trail(#[from] TrailError),
    #[error(transparent)]
    Training(#[from] TrainingError),
    #[error(transparent)]
    Device(#[from] DeviceError),
}

type Parts = Result<Vec<Part>, PaperError>;

/// What an experiment can be given in place of the paper's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// Or a setting, for which a network is then found or trained.
    Model,
    Setting,
    Nothing,
}

pub struct Experiment {
    pub id: &'static str,
    /// Where it is in the paper.
    pub section: &'static str,
    pub title: &'static str,
    pub takes: Takes,
    work: for<'a> fn(&'a Lab<'a>) -> Pin<Box<dyn Future<Output = Parts> + 'a>>,
}

macro_rules! experiments {
    ($($id:literal $section:literal $takes:ident $work:path: $title:literal,)+) => {
        &[$(Experiment { id: $id, section: $section, title: $title, takes: Takes::$takes, work: |lab| Box::pin($work(lab)) }),+]
    };
}

/// Other names that the paper has for some.
const ALIASES: [(&str, &str); 6] = [
    ("table11", "table10"),
    ("experimenta", "table3"),
    ("experimentc", "table5"),
    ("figure6", "figures"),
    ("figure7", "figures"),
    ("figure8", "figures"),
];

impl Experiment {
    /// In the paper's order.
    pub const ALL: &[Self] = experiments![
        "table1" "3" Model accuracy::against_the_table: "Networks against the full table of differences",
        "table2" "3" Model accuracy::real_differences: "The real-differences experiment",
        "difference" "4" Setting differences::choice: "The best trail's difference is not the best for a network",
        "rule" "4" Setting differences::rule: "The rule for choosing an input difference",
        "xor" "4" Setting accuracy::on_the_xor_alone: "Networks that see only the difference",
        "table3" "4.1" Model good_pairs::experiment_a: "Experiment A: the differences of good pairs",
        "experiment-b" "4.1" Model good_pairs::experiment_b: "Experiment B: pairs that pass through those differences",
        "table4" "4.1" Model good_pairs::biases: "Biased bits in good and bad pairs",
        "table5" "4.1" Model truncated::at_five_rounds: "Experiment C: truncated differentials",
        "figures" "4.2" Setting carries::spread: "Figures 6 to 8: how carries spread",
        "experiment-d" "4.3" Setting truncated::experiment_d: "Experiment D: learning a truncated difference",
        "table6" "4.4" Model truncated::at_six_rounds: "Experiment C, one round further",
        "table7" "4.5" Setting key_rank::accuracy: "The average key rank distinguisher",
        "table8" "4.5" Model key_rank::agreement: "Its agreement with the network",
        "cost" "4.5" Model key_rank::cost: "What both cost",
        "biases" "4.6" Setting biases::strongest: "Linear and differential-linear biases",
        "aes" "4.7" Nothing aes::small_aes: "AES-2-2-4 and AES-2-2-8",
        "table9" "5.1" Model learners::compare: "Other learners in place of the network",
        "table14" "5.1" Model first_layer::formulas: "The first layer as Boolean formulas",
        "bits" "5.3" Model masked::attributions: "The bits that the network relies on",
        "table10" "5.4" Model masked::from_networks: "Tables 10 and 11: masked tables and trees beside the network",
        "simon" "5.5" Nothing masked::on_simon: "The same on SIMON",
        "masks" "5.6" Setting masked::without_network: "Masks with no network",
        "table12" "6" Model batches::with_networks: "Batches of pairs",
        "table13" "6" Model batches::at_seven_rounds: "Batches at seven rounds",
    ];

    /// In any letter case and with any punctuation, as in `Table 7`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        let wanted = plain(name);
        let wanted = ALIASES.iter().find(|(alias, _)| *alias == wanted).map_or(wanted.as_str(), |(_, id)| id);
        Self::ALL.iter().find(|experiment| plain(experiment.id) == wanted)
    }

    /// Whether it has a use for what the lab was given.
    pub fn fits(&self, lab: &Lab) -> Result<(), PaperError> {
        let needs = match self.takes {
            _ if lab.subject.as_ref().is_some_and(|it| it.distinguisher.width() > 1) => {
                "a model that scores single pairs"
            }
            Takes::Setting if lab.subject.is_some() => "no model: give it a cipher, rounds and a difference",
            Takes::Nothing if lab.subject.is_some() || lab.setting != Default::default() => "no model and no setting",
            _ => return Ok(()),
        };
        Err(PaperError::Misfit(needs.into()))
    }

    pub async fn run(&self, lab: &Lab<'_>) -> Result<Report, PaperError> {
        self.fits(lab)?;
        let mut parts = (self.work)(lab).await?;
        let size = if lab.quick { "A quick run, at a small size" } else { "At full size" };
        parts.push(Part::note(format!(
            "Section {} of the paper. {size}, with seed {} on {}.",
            self.section, lab.seed, lab.device
        )));
        Ok(Report { id: self.id.into(), title: self.title.into(), parts })
    }
}
