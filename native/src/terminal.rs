//! Results go to stdout, and all else to stderr. Neither panics when its reader has gone.

use crate::describe;
use anyhow::Result;
use engine::evaluation::Evaluation;
use serde_json::Value;
use std::fmt::Display;
use std::io::{Write, stderr, stdout};

/// A line of the result.
pub fn print(line: impl Display) -> Result<()> {
    Ok(writeln!(stdout(), "{}", harmless(line))?)
}

/// Whole lines that hold nobody's text but ours, at once.
pub fn print_lines(lines: &[u8]) -> Result<()> {
    let mut stdout = stdout().lock();
    Ok(stdout.write_all(lines).and_then(|()| stdout.flush())?)
}

/// A line beside the result. Losing it is no reason to stop.
pub fn note(line: impl Display) {
    let _ = writeln!(stderr(), "{}", harmless(line));
}

/// A line of a two-column list.
pub fn field(name: &str, value: impl Display) -> String {
    format!("{name:<9} {value}")
}

pub fn note_field(name: &str, value: impl Display) {
    note(field(name, value));
}

/// Files and their names come from anyone, and must not steer the terminal.
fn harmless(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// Prints a test result, as text or as one JSON object that also has the fields of `context`.
pub fn print_result(result: &Evaluation, json: bool, mut context: Value) -> Result<()> {
    if !json {
        return print(describe::result(result));
    }
    if let (Some(context), Value::Object(result)) = (context.as_object_mut(), serde_json::to_value(result)?) {
        context.extend(result);
    }
    print(context)
}
