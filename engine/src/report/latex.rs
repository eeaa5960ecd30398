//! A LaTeX document, whose tables and pictures can each be pasted into another.

use super::picture::{Anchor, Colour, FONT_SIZE, Picture, Shape};
use super::{Part, Report, Table, plain};

const HEAD: &str = r"\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[landscape,margin=15mm]{geometry}
\usepackage{booktabs,longtable,tikz}
\setlength{\parindent}{0pt}
\begin{document}
\small
";
/// A picture that is wider, in points, is scaled down to this.
const WIDEST: f64 = 700.0;

pub fn render(reports: &[Report]) -> String {
    let mut latex = String::from(HEAD);
    for Report { title, parts, .. } in reports {
        latex += &format!("\n\\section*{{{}}}\n", escaped(title));
        for part in parts {
            latex += &match part {
                Part::Note { text } => format!("\n{}\n", escaped(text)),
                Part::Chart(chart) => heading(&chart.title) + &picture(&Picture::of_chart(chart)),
                _ => part.as_table().map(|it| heading(&it.title) + &table(&it)).unwrap_or_default(),
            };
        }
    }
    latex + "\n\\end{document}\n"
}

fn heading(title: &str) -> String {
    format!("\n\\subsubsection*{{{}}}\n", escaped(title))
}

fn table(table: &Table) -> String {
    let sides: String =
        (0..table.columns.len()).map(|column| if table.has_numbers(column) { 'r' } else { 'l' }).collect();
    // The braces keep a row's first character from being read as an argument of the line break before it.
    let line = |cells: Vec<String>| format!("{{}}{} \\\\\n", cells.join(" & "));
    let header = line(table.columns.iter().map(escaped).collect());
    let rows: String = table.rows.iter().map(|row| line(row.iter().map(escaped).collect())).collect();
    format!(
        "\\begin{{longtable}}[l]{{{sides}}}\n\\toprule\n{header}\\midrule\n\\endhead\n{rows}\\bottomrule\n\\end{{longtable}}\n"
    )
}

fn picture(picture: &Picture) -> String {
    let scale = (WIDEST / picture.size[0]).min(1.0);
    let font = format!("\\fontsize{{{0:.1}}}{{{0:.1}}}\\selectfont\\ttfamily", FONT_SIZE * scale);
    let mut tikz = format!("\\begin{{tikzpicture}}[x={scale:.3}pt,y=-{scale:.3}pt,inner sep=0,font={font}]\n");
    let rgb = |[red, green, blue]: Colour| format!("{{rgb,255:red,{red};green,{green};blue,{blue}}}");
    for shape in &picture.shapes {
        tikz += &match *shape {
            Shape::Rectangle { at: [x, y], size: [width, height], colour } => {
                format!("\\fill[fill={}] ({x:.1},{y:.1}) rectangle ++({width:.1},{height:.1});\n", rgb(colour))
            }
            Shape::Words { at: [x, y], anchor, ref text, colour } => {
                let anchor = match anchor {
                    Anchor::Start => "west",
                    Anchor::Middle => "center",
                    Anchor::End => "east",
                };
                format!("\\node[anchor={anchor},text={}] at ({x:.1},{y:.1}) {{{}}};\n", rgb(colour), escaped(text))
            }
        };
    }
    tikz + "\\end{tikzpicture}\n"
}

/// A character that the font lacks would stop LaTeX, so it is shown by its number.
fn escaped(text: impl ToString) -> String {
    let escape = |character: char| match character {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{character}"),
        '\\' => "\\textbackslash{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '~' => "\\textasciitilde{}".into(),
        // Twice in a row, these would merge.
        '-' | '<' | '>' | '`' | '\'' => format!("{character}{{}}"),
        ' '..='~' | 'À'..='ÿ' => character.into(),
        _ => format!("[U+{:04X}]", u32::from(character)),
    };
    plain(text).chars().map(escape).collect()
}
