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

pub use key_rank::average_key_rank;
pub use lab::Lab;
pub use masked::beside_network;
pub use pipeline::{Built, Pipeline, Proposer};
pub use published::network_accuracy;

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
    /// What it shows, in a sentence or two.
    pub about: &'static str,
    pub takes: Takes,
    work: for<'a> fn(&'a Lab<'a>) -> Pin<Box<dyn Future<Output = Parts> + 'a>>,
}

macro_rules! experiments {
    ($($id:literal $section:literal $takes:ident $work:path: $title:literal $about:literal,)+) => {
        &[$(Experiment { id: $id, section: $section, title: $title, about: $about, takes: Takes::$takes, work: |lab| Box::pin($work(lab)) }),+]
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
        "table1" "3" Model accuracy::against_the_table: "Networks against the full table of differences"
            "The table of all output differences' probabilities was long thought to be all that a pair can reveal. \
             Gohr's networks beat it in every round, so they must see more than the difference.",
        "table2" "3" Model accuracy::real_differences: "The real-differences experiment"
            "Here both classes have the same differences, so no table of differences can do better than a coin. The \
             networks still can.",
        "difference" "4" Setting differences::choice: "The best trail's difference is not the best for a network"
            "The input difference of the best trail looks like the natural choice. But a network profits from many \
             trails at once, and does far worse with that one.",
        "rule" "4" Setting differences::rule: "The rule for choosing an input difference"
            "The paper suggests the difference that has the best trail over one or two rounds fewer. This trains a \
             network for each candidate, and compares them.",
        "xor" "4" Setting accuracy::on_the_xor_alone: "Networks that see only the difference"
            "A network that is given only the XOR of the two ciphertexts can at best learn the table of differences. \
             It comes close to that, and stays below Gohr's.",
        "table3" "4.1" Model good_pairs::experiment_a: "Experiment A: the differences of good pairs"
            "The pairs that score highest are not those with the likeliest output differences. What they share shows \
             only once the last rounds are undone.",
        "experiment-b" "4.1" Model good_pairs::experiment_b: "Experiment B: pairs that pass through those differences"
            "If the network looks at differences one or two rounds before the end, then fresh pairs that pass through \
             the same ones should score as real. They do.",
        "table4" "4.1" Model good_pairs::biases: "Biased bits in good and bad pairs"
            "Before the last round, some bits of the difference are nearly fixed in the pairs that score high, and \
             not in those that score low. They outline a truncated differential.",
        "table5" "4.1" Model truncated::at_five_rounds: "Experiment C: truncated differentials"
            "Twelve biased bits make a truncated differential. The network calls nearly every pair that follows it \
             real, and those pairs are most of what it gets right.",
        "figures" "4.2" Setting carries::spread: "Figures 6 to 8: how carries spread"
            "An addition turns one active bit into a run of carries, each half as likely as the one before. This is \
             why some bits stay biased and their neighbours do not.",
        "experiment-d" "4.3" Setting truncated::experiment_d: "Experiment D: learning a truncated difference"
            "Can a network learn a truncated difference, and undo two rounds to see it? Here one is trained on pairs \
             that are made to have it.",
        "table6" "4.4" Model truncated::at_six_rounds: "Experiment C, one round further"
            "The same truncated differential, followed one round further, explains much of the six-round network too.",
        "table7" "4.5" Setting key_rank::accuracy: "The average key rank distinguisher"
            "A distinguisher with no learning in it: try every last round key, and average what a table of the round \
             before says. It matches the network at five and six rounds.",
        "table8" "4.5" Model key_rank::agreement: "Its agreement with the network"
            "Two methods with the same accuracy could still be wrong on different pairs. These two mostly give the \
             same verdict, which suggests that they use the same property.",
        "cost" "4.5" Model key_rank::cost: "What both cost"
            "The network and the average key rank distinguisher, by their operations for one pair and by the clock.",
        "biases" "4.6" Setting biases::strongest: "Linear and differential-linear biases"
            "Linear relations between the bits of the last rounds let a distinguisher guess at earlier differences \
             with no key. These are the strongest.",
        "aes" "4.7" Nothing aes::small_aes: "AES-2-2-4 and AES-2-2-8"
            "On a toy AES, whose last round key hides the whole block, the network finds no more than a table of \
             differences holds.",
        "table9" "5.1" Model learners::compare: "Other learners in place of the network"
            "Trees on the bare bits fall far short of the network. On what its convolutions compute they nearly match \
             it, so the convolutions do the real work.",
        "table14" "5.1" Model first_layer::formulas: "The first layer as Boolean formulas"
            "The first layer looks at one bit position at a time, so each of its filters can be written out in full. \
             They turn out to be short formulas in a few XORs of the ciphertext words.",
        "bits" "5.3" Model masked::attributions: "The bits that the network relies on"
            "Six methods share the network's verdicts out among its input bits. The bits that they agree on become \
             masks for the next result.",
        "table10" "5.4" Model masked::from_networks: "Tables 10 and 11: masked tables and trees beside the network"
            "The network is replaced by parts that can be read: tables that count real pairs under masks, and \
             decision trees on those. The result gives nearly the same verdicts.",
        "simon" "5.5" Nothing masked::on_simon: "The same on SIMON"
            "The same pipeline on another cipher, with no masks chosen beforehand.",
        "masks" "5.6" Setting masked::without_network: "Masks with no network"
            "The paper leaves open how to find masks with no network. Here they grow bit by bit, on the pairs that \
             the masks before them get wrong.",
        "table12" "6" Model batches::with_networks: "Batches of pairs"
            "Each pair is a little evidence, and evidence adds up. A network that reads a whole batch has to beat the \
             sum of the single pairs' log-odds to be worth having.",
        "table13" "6" Model batches::at_seven_rounds: "Batches at seven rounds"
            "At seven rounds one pair says little, and a hundred say almost everything.",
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
        let mut parts = [vec![Part::note(self.about)], (self.work)(lab).await?].concat();
        let size = if lab.quick { "A quick run, at a small size" } else { "At full size" };
        parts.push(Part::note(format!(
            "Section {} of the paper. {size}, with seed {} on {}.",
            self.section, lab.seed, lab.device
        )));
        Ok(Report { id: self.id.into(), title: self.title.into(), parts })
    }
}
