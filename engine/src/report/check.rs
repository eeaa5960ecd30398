//! One of our figures beside a published one, and the verdict.

use super::{Cell, Table};
use crate::evaluation::{SIGNIFICANT_SIGMAS, Tally, interval};
use serde::Serialize;

/// What we found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measured {
    /// So many of so many trials.
    Share(u64, u64),
    /// The same, less one half.
    Bias(u64, u64),
    /// The same, as a count in the last number of trials.
    Count(u64, u64, u64),
    /// A probability with no sampling error.
    Exact(f64),
    Whole(u64),
}

impl Measured {
    pub fn accuracy(tally: &Tally) -> Self {
        Self::Share(tally.real_correct + tally.random_correct, tally.samples())
    }
}

/// What was published.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    value: f64,
    /// Decimal places that it was printed to.
    places: usize,
    /// Behind it. Infinite where it has no sampling error.
    trials: f64,
    /// For the difference between one trained network and another.
    slack: f64,
    /// It says only that the value is no lower.
    is_floor: bool,
}

impl Figure {
    /// As it was printed, as a share and not a percentage.
    pub fn sampled(printed: &str, trials: f64) -> Self {
        let places = printed.split_once('.').map_or(0, |(_, digits)| digits.len());
        Self {
            value: printed.parse().expect("published figures are numbers"),
            places,
            trials,
            slack: 0.0,
            is_floor: false,
        }
    }

    pub fn exact(printed: &str) -> Self {
        Self::sampled(printed, f64::INFINITY)
    }

    pub fn with_slack(self, slack: f64) -> Self {
        Self { slack, ..self }
    }

    pub fn or_more(self) -> Self {
        Self { is_floor: true, ..self }
    }

    /// Four sigma of both sides' sampling, half the last printed digit, and the slack. What we found plays no part.
    fn tolerance(&self, ours: Measured) -> f64 {
        let (share, scale, trials) = match ours {
            Measured::Whole(_) => return 0.0,
            Measured::Exact(_) => (self.value, 1.0, f64::INFINITY),
            Measured::Share(_, trials) => (self.value, 1.0, trials as f64),
            Measured::Bias(_, trials) => (self.value + 0.5, 1.0, trials as f64),
            Measured::Count(_, trials, of) => (self.value / of as f64, of as f64, trials as f64),
        };
        // A share of 0 or 1 is as uncertain as one that is a single trial away.
        let spread = 1.0 / trials.max(1.0) + 1.0 / self.trials;
        let variance = (share * (1.0 - share)).max(spread) * spread;
        SIGNIFICANT_SIGMAS * scale * variance.sqrt() + 0.5 / 10f64.powi(self.places as i32) + self.slack
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Agrees,
    Miss,
    /// It differs where the publication is known to be wrong.
    Erratum,
    /// The run was smaller than the published one, in a way that changes the figure.
    Reduced,
    NotRun,
    /// Nothing was published to compare it with.
    Unpublished,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Agrees => "agrees",
            Self::Miss => "MISS",
            Self::Erratum => "erratum",
            Self::Reduced => "reduced run",
            Self::NotRun => "not run",
            Self::Unpublished => "",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    pub name: String,
    pub ours: Option<f64>,
    /// Wilson's, at 95%.
    pub interval: Option<[f64; 2]>,
    pub samples: Option<u64>,
    pub published: Option<f64>,
    pub tolerance: Option<f64>,
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub remark: String,
    /// Of our figure, and of the published one.
    #[serde(skip)]
    pub(super) places: [usize; 2],
}

impl Check {
    pub fn new(name: impl Into<String>, ours: Measured, published: Option<Figure>) -> Self {
        let sampled = |hits: u64, trials: u64, scale: f64, offset: f64| {
            let share = hits as f64 / trials as f64;
            (
                share * scale - offset,
                (trials > 0).then(|| interval(share, trials).map(|end| end * scale - offset)),
                Some(trials),
            )
        };
        let ((value, interval, samples), places) = match ours {
            Measured::Share(hits, trials) => (sampled(hits, trials, 1.0, 0.0), 4),
            Measured::Bias(hits, trials) => (sampled(hits, trials, 1.0, 0.5), 3),
            Measured::Count(hits, trials, of) => (sampled(hits, trials, of as f64, 0.0), 0),
            Measured::Exact(value) => ((value, None, None), 4),
            Measured::Whole(value) => ((value as f64, None, None), 0),
        };
        let verdict = match published {
            None => Verdict::Unpublished,
            Some(figure) if (value - figure.value).abs() <= figure.tolerance(ours) => Verdict::Agrees,
            Some(figure) if figure.is_floor && value > figure.value => Verdict::Agrees,
            Some(_) => Verdict::Miss,
        };
        Self {
            ours: Some(value).filter(|value| value.is_finite()),
            interval,
            samples,
            tolerance: published.map(|figure| figure.tolerance(ours)),
            verdict,
            places: [places, published.map_or(0, |figure| figure.places)],
            ..Self::not_run(
                name,
                published,
                if published.is_some_and(|figure| figure.is_floor) { "at least" } else { "" },
            )
        }
    }

    pub fn not_run(name: impl Into<String>, published: Option<Figure>, why: &str) -> Self {
        Self {
            name: name.into(),
            ours: None,
            interval: None,
            samples: None,
            published: published.map(|figure| figure.value),
            tolerance: None,
            verdict: Verdict::NotRun,
            remark: why.into(),
            places: [0, published.map_or(0, |figure| figure.places)],
        }
    }

    /// Says what is wrong with the publication here. That excuses a miss.
    pub fn erratum(self, remark: &str) -> Self {
        match self.verdict {
            Verdict::Miss => Self { verdict: Verdict::Erratum, remark: remark.into(), ..self },
            _ => self,
        }
    }

    /// Gives no verdict where the run was too small for one.
    pub fn reduced_if(self, reduced: bool) -> Self {
        if reduced && self.tolerance.is_some() {
            Self { verdict: Verdict::Reduced, tolerance: None, ..self }
        } else {
            self
        }
    }
}

/// Without the columns that would be empty.
pub(super) fn table(title: &str, checks: &[Check]) -> Table {
    let columns = ["figure", "ours", "95% interval", "n", "published", "tolerance", "verdict", "remark"];
    let row = |check: &Check| {
        let [places, printed] = check.places;
        let number = |value: Option<f64>, places| value.map_or("".into(), |value| Cell::Number(value, places));
        [
            check.name.as_str().into(),
            number(check.ours, places),
            check.interval.map(|[low, high]| format!("{low:.places$} to {high:.places$}")).unwrap_or_default().into(),
            number(check.samples.map(|samples| samples as f64), 0),
            number(check.published, printed),
            number(check.tolerance, places),
            check.verdict.name().into(),
            check.remark.as_str().into(),
        ]
    };
    let rows: Vec<[Cell; 8]> = checks.iter().map(row).collect();
    let used: Vec<usize> =
        (0..columns.len()).filter(|&column| rows.iter().any(|row| row[column] != "".into())).collect();
    Table {
        title: title.into(),
        columns: used.iter().map(|&column| columns[column].into()).collect(),
        rows: rows.iter().map(|row| used.iter().map(|&column| row[column].clone()).collect()).collect(),
    }
}
