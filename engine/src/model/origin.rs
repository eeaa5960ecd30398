//! Where a model's weights came from.

use crate::evaluation::Evaluation;
use crate::training::Plan;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Trained {
        /// What the first stage started from, unless that was random weights.
        from: Option<Parent>,
        /// All that the weights went through, in this run and in those that it started from.
        stages: Vec<Record>,
    },
    /// From another program's file, which had this hash.
    Imported { sha256: String },
    /// Rounded to fit in a link.
    Rounded { original: Box<Origin>, original_test: Option<Evaluation> },
}

/// A model that training started from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    /// A built-in name, or a file's name without its folder.
    pub name: String,
    pub sha256: String,
}

/// A stage that was run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub plan: Plan,
    pub device: String,
    pub test: Evaluation,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Trained { from, stages } => {
                f.write_str("trained")?;
                if let Some(Parent { name, .. }) = from {
                    write!(f, " from {name}")?;
                }
                if stages.len() > 1 {
                    write!(f, " in {} stages, the last", stages.len())?;
                }
                stages
                    .last()
                    .map_or(Ok(()), |last| write!(f, " with seed {} on {}", last.plan.stage().seed, last.device))
            }
            Self::Imported { sha256 } => write!(f, "imported from a file with SHA-256 {sha256}"),
            Self::Rounded { original, .. } => write!(f, "{original}, then rounded to fit in a link"),
        }
    }
}
