//! For a terminal.

use super::{Chart, Part, Report, Style, Table, plain};

const WIDTH: usize = 110;
/// From the least value that each stands for.
const SHADES: [(f64, char); 4] = [(0.5, '█'), (0.25, '▓'), (0.125, '▒'), (0.03, '░')];

pub fn render(reports: &[Report]) -> String {
    let mut lines = Vec::new();
    for Report { id, title, parts } in reports {
        let heading = plain(format!("{id}: {title}"));
        lines.extend([heading.clone(), "=".repeat(heading.chars().count())]);
        for part in parts {
            lines.push(String::new());
            lines.extend(match part {
                Part::Note { text } => wrapped(text),
                Part::Chart(chart) if chart.style != Style::Bars => squares(chart),
                _ => part.as_table().map(|it| table(&it)).unwrap_or_default(),
            });
        }
        lines.push(String::new());
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

pub(super) fn wrapped(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in plain(text).split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines
}

pub(super) fn table(table: &Table) -> Vec<String> {
    let header: Vec<String> = table.columns.iter().map(plain).collect();
    let rows: Vec<Vec<String>> =
        [header].into_iter().chain(table.rows.iter().map(|row| row.iter().map(plain).collect())).collect();
    let layout = |column: usize| {
        (rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0), table.has_numbers(column))
    };
    let layout: Vec<(usize, bool)> = (0..table.columns.len()).map(layout).collect();
    let cell = |(text, &(width, right)): (&String, &(usize, bool))| {
        if right { format!("  {text:>width$}") } else { format!("  {text:width$}") }
    };
    let line = |row: &Vec<String>| row.iter().zip(&layout).map(cell).collect::<String>().trim_end().to_owned();
    wrapped(&table.title).into_iter().chain(rows.iter().map(line)).collect()
}

fn squares(chart: &Chart) -> Vec<String> {
    let width = chart.series.iter().map(|series| series.name.chars().count()).max().unwrap_or(0);
    let shade = |&value: &f64| SHADES.iter().find(|&&(least, _)| value >= 0.9 * least).map_or(' ', |&(_, shade)| shade);
    let (mut lines, is_shaded) = (wrapped(&chart.title), chart.style == Style::Squares);
    for series in &chart.series {
        let shades: String = series.values.iter().map(shade).collect();
        lines.push(format!("  {:width$}  {}", plain(&series.name), plain(&series.marks)));
        lines.extend(is_shaded.then(|| format!("  {:width$}  {shades}", "")));
    }
    let legend = SHADES.map(|(least, shade)| format!("{shade} from about {least}")).join(", ");
    lines.extend(is_shaded.then(|| format!("  {legend}")));
    lines
}
