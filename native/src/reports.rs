//! Where reports go, and what the experiments behind them need of this machine.

use crate::output::Output;
use crate::progress::Meter;
use crate::terminal::{note_field, print_lines};
use anyhow::{Context, Result};
use engine::model::{BuiltIn, Model};
use engine::paper::Host;
use engine::report::{Form, Report};
use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Instant;

#[derive(clap::Args)]
pub struct FormFlags {
    /// What to print: text, json, csv, latex, svg or html
    #[arg(long, value_parser = form, default_value = "text")]
    format: Form,
    /// Print one JSON object
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

fn form(name: &str) -> Result<Form, String> {
    Form::named(name).ok_or_else(|| format!("write one of {}", Form::ALL.map(|(_, name, _)| name).join(", ")))
}

impl FormFlags {
    pub fn form(&self) -> Form {
        if self.json { Form::Json } else { self.format }
    }
}

/// Text is printed as it comes. Every other form is one document, at the end.
pub struct Publisher {
    form: Form,
    files: Vec<(Form, Output)>,
    pub reports: Vec<Report>,
}

impl Publisher {
    /// Each file's name says its form.
    pub fn new(form: Form, files: &[PathBuf], replaces: bool) -> Result<Self> {
        let files = files.iter().map(|path| {
            let unknown = || {
                format!("{} has no ending that names a form: .html, .svg, .tex, .csv, .json or .txt", path.display())
            };
            let form = path.extension().and_then(|ending| Form::named(ending.to_str()?)).with_context(unknown)?;
            Ok((form, Output::new(path, replaces)?))
        });
        Ok(Self { form, files: files.collect::<Result<_>>()?, reports: Vec::new() })
    }

    pub fn add(&mut self, report: Report) -> Result<()> {
        if self.form == Form::Text {
            print_lines(self.form.render(std::slice::from_ref(&report)).as_bytes())?;
        }
        self.reports.push(report);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        for (form, file) in self.files.iter().filter(|_| !self.reports.is_empty()) {
            file.write(form.render(&self.reports).as_bytes())?;
            note_field("saved", file.path().display());
        }
        if self.form == Form::Text { Ok(()) } else { print_lines(self.form.render(&self.reports).as_bytes()) }
    }
}

pub struct Terminal {
    start: Instant,
    meter: RefCell<Option<Following>>,
}

struct Following {
    meter: Meter,
    /// The activity and its total.
    work: (String, u64),
    done: u64,
}

impl Terminal {
    pub fn new() -> Self {
        Self { start: Instant::now(), meter: RefCell::default() }
    }

    /// Takes the bar away, before something is printed.
    pub fn rest(&self) {
        self.meter.take();
    }
}

impl Host for Terminal {
    fn seconds(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    fn progress(&self, activity: &str, done: u64, total: u64) {
        let (mut current, work) = (self.meter.borrow_mut(), (activity.to_owned(), total));
        current.take_if(|current| current.work != work || current.done > done);
        let current = current.get_or_insert_with(|| Following { meter: Meter::new(total), work, done });
        current.meter.update(activity, done, String::new);
        current.done = done;
    }

    fn built_in(&self, model: BuiltIn) -> Option<Model> {
        model.model().ok()
    }
}
