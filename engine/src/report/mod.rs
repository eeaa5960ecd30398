//! Results as data: tables, comparisons with published figures, and charts. Each form has one renderer.

mod check;
mod csv;
mod html;
mod latex;
mod picture;
mod svg;
#[cfg(test)]
mod tests;
mod text;

pub use check::{Check, Figure, Measured, Verdict};
pub use picture::round_step;

use serde::{Serialize, Serializer};
use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub id: String,
    pub title: String,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Part {
    Note { text: String },
    Table(Table),
    Comparison { title: String, checks: Vec<Check> },
    Chart(Chart),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Table {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Text(String),
    /// With the decimal places that it is shown to.
    Number(f64, usize),
}

/// Some series of numbers, each with a value for each category.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Chart {
    pub title: String,
    pub style: Style,
    /// What the categories are.
    pub axis: String,
    pub categories: Vec<String>,
    pub series: Vec<Series>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    Bars,
    /// A row of squares for each series, which are darker as the value goes from 0 to 1.
    Squares,
    /// The same, where the marks alone say enough for plain text.
    Marks,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Series {
    pub name: String,
    pub values: Vec<f64>,
    /// A character for each square.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub marks: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Text,
    Json,
    Csv,
    Latex,
    Svg,
    Html,
}

impl Form {
    /// With their names and their files' extensions.
    pub const ALL: [(Self, &str, &str); 6] = [
        (Self::Text, "text", "txt"),
        (Self::Json, "json", "json"),
        (Self::Csv, "csv", "csv"),
        (Self::Latex, "latex", "tex"),
        (Self::Svg, "svg", "svg"),
        (Self::Html, "html", "html"),
    ];

    /// By either.
    pub fn named(name: &str) -> Option<Self> {
        let is_named =
            |(_, own, extension): &(Self, &str, &str)| [own, extension].iter().any(|it| it.eq_ignore_ascii_case(name));
        Self::ALL.into_iter().find(is_named).map(|(form, ..)| form)
    }

    /// One whole document.
    pub fn render(self, reports: &[Report]) -> String {
        match self {
            Self::Text => text::render(reports),
            Self::Json => serde_json::json!({ "reports": reports }).to_string() + "\n",
            Self::Csv => csv::render(reports),
            Self::Latex => latex::render(reports),
            Self::Svg => svg::render(&picture::Picture::of_reports(reports)),
            Self::Html => html::render(reports),
        }
    }
}

impl Report {
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.parts.iter().flat_map(|part| if let Part::Comparison { checks, .. } = part { &checks[..] } else { &[] })
    }

    /// How many checks had each verdict, and which missed.
    pub fn summary(reports: &[Self]) -> Self {
        let verdicts = [Verdict::Agrees, Verdict::Miss, Verdict::Erratum, Verdict::Reduced, Verdict::NotRun];
        let row = |report: &Self| {
            let count = |verdict| report.checks().filter(|check| check.verdict == verdict).count().into();
            [report.id.as_str().into()].into_iter().chain(verdicts.map(count)).collect()
        };
        let columns = ["result"].into_iter().chain(verdicts.map(Verdict::name)).map(String::from).collect();
        let mut parts =
            vec![Part::Table(Table { title: "Verdicts".into(), columns, rows: reports.iter().map(row).collect() })];
        let named = |(id, check): (&String, &Check)| Check { name: format!("{id}: {}", check.name), ..check.clone() };
        let checks = reports.iter().flat_map(|report| report.checks().map(|check| (&report.id, check)));
        let misses: Vec<Check> = checks.filter(|(_, check)| check.verdict == Verdict::Miss).map(named).collect();
        parts.extend((!misses.is_empty()).then(|| Part::comparison("Misses", misses)));
        Self { id: "summary".into(), title: "All results".into(), parts }
    }
}

impl Part {
    pub fn note(text: impl Into<String>) -> Self {
        Self::Note { text: text.into() }
    }

    pub fn table<const N: usize>(
        title: impl Into<String>,
        columns: [&str; N],
        rows: impl IntoIterator<Item = [Cell; N]>,
    ) -> Self {
        Self::Table(Table {
            title: title.into(),
            columns: columns.map(String::from).into(),
            rows: rows.into_iter().map(Vec::from).collect(),
        })
    }

    pub fn comparison(title: impl Into<String>, checks: Vec<Check>) -> Self {
        Self::Comparison { title: title.into(), checks }
    }

    /// Its figures in rows and columns, for the forms that have nothing better. A note has none.
    fn as_table(&self) -> Option<Cow<'_, Table>> {
        match self {
            Self::Note { .. } => None,
            Self::Table(table) => Some(Cow::Borrowed(table)),
            Self::Comparison { title, checks } => Some(Cow::Owned(check::table(title, checks))),
            Self::Chart(Chart { title, axis, categories, series, .. }) => {
                let row = |(index, category): (usize, &String)| {
                    let values = series.iter().map(|series| Cell::Number(series.values[index], 3));
                    [category.as_str().into()].into_iter().chain(values).collect()
                };
                let columns = [axis].into_iter().chain(series.iter().map(|series| &series.name)).cloned().collect();
                Some(Cow::Owned(Table {
                    title: title.clone(),
                    columns,
                    rows: categories.iter().enumerate().map(row).collect(),
                }))
            }
        }
    }
}

impl Table {
    /// Whether a column is set flush right.
    fn has_numbers(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Cell::Number(..)))
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Number(value, places) => write!(f, "{value:.places$}"),
        }
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => serializer.serialize_str(text),
            Self::Number(value, _) => serializer.serialize_f64(*value),
        }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Number(count as f64, 0)
    }
}

/// Control characters mean something in every form, so they become spaces.
fn plain(text: impl ToString) -> String {
    text.to_string().replace(char::is_control, " ")
}
