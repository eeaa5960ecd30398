//! One HTML file, which runs no script and fetches nothing.

use super::picture::Picture;
use super::svg::{self, escaped};
use super::{Cell, Part, Report, Table, Verdict};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>ndlab report</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1b2230; background: #fff; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 3rem; border-bottom: 1px solid #d5d8de }
nav a { margin-right: 1em; display: inline-block }
figure { margin: 1.5rem 0; overflow-x: auto }
figcaption { font-weight: 600 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .7rem; text-align: left; border-bottom: 1px solid #e8eaee }
svg { max-width: 100%; height: auto }
.number { text-align: right }
.miss { color: #b3261e; font-weight: 700 }
</style>
"#;

pub fn render(reports: &[Report]) -> String {
    let mut html = String::from(HEAD);
    if reports.len() > 1 {
        let links: String =
            reports.iter().map(|report| format!("<a href=\"#{0}\">{0}</a>\n", escaped(&report.id))).collect();
        html += &format!("<nav>\n{links}</nav>\n");
    }
    let figure = |title: &str, body: String| {
        format!("<figure tabindex=\"0\">\n<figcaption>{}</figcaption>\n{body}</figure>\n", escaped(title))
    };
    for Report { id, title, parts } in reports {
        html += &format!("<section id=\"{}\">\n<h2>{}</h2>\n", escaped(id), escaped(title));
        for part in parts {
            html += &match part {
                Part::Note { text } => format!("<p>{}</p>\n", escaped(text)),
                Part::Chart(chart) => figure(&chart.title, svg::render(&Picture::of_chart(chart))),
                _ => part.as_table().map(|it| figure(&it.title, table(&it))).unwrap_or_default(),
            };
        }
        html += "</section>\n";
    }
    html + "</html>\n"
}

fn table(table: &Table) -> String {
    let class = |column| if table.has_numbers(column) { " class=\"number\"" } else { "" };
    let classes: Vec<&str> = (0..table.columns.len()).map(class).collect();
    let header: String =
        table.columns.iter().zip(&classes).map(|(name, class)| format!("<th{class}>{}</th>", escaped(name))).collect();
    let cell = |(cell, class): (&Cell, &&str)| {
        let class = if *cell == Verdict::Miss.name().into() { " class=\"miss\"" } else { class };
        format!("<td{class}>{}</td>", escaped(cell))
    };
    let rows: String = table
        .rows
        .iter()
        .map(|row| format!("<tr>{}</tr>\n", row.iter().zip(&classes).map(cell).collect::<String>()))
        .collect();
    format!("<table>\n<tr>{header}</tr>\n{rows}</table>\n")
}
