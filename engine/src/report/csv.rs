//! One long table, with a row for each cell, so that tables of any shape share a file.

use super::{Cell, Part, Report, Table, plain};

pub fn render(reports: &[Report]) -> String {
    let mut csv = String::from("report,table,row,column,value\n");
    for report in reports {
        for table in report.parts.iter().filter_map(Part::as_table) {
            for (row, number) in table.rows.iter().zip(1..) {
                for (cell, column) in row.iter().zip(&table.columns) {
                    let value = value(cell);
                    csv +=
                        &format!("{},{},{number},{},{value}\n", field(&report.id), field(&table.title), field(column));
                }
            }
        }
    }
    csv
}

impl Table {
    /// By itself, in its own rows and columns.
    pub fn to_csv(&self) -> String {
        let rows = self.rows.iter().map(|row| Vec::from_iter(row.iter().map(value)));
        [Vec::from_iter(self.columns.iter().map(|name| field(name)))]
            .into_iter()
            .chain(rows)
            .map(|row| row.join(",") + "\n")
            .collect()
    }
}

fn value(cell: &Cell) -> String {
    match cell {
        Cell::Text(text) => field(text),
        Cell::Number(value, _) => value.to_string(),
    }
}

/// Quoted, and behind an apostrophe where a spreadsheet would take it for a formula.
fn field(text: &str) -> String {
    let text = plain(text);
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}
