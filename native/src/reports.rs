//! Where reports go, and what the experiments behind them need of this machine.

use crate::cache;
use crate::output::Output;
use crate::progress::Meter;
use crate::signals::Signals;
use crate::terminal::{note_field, print_lines};
use anyhow::{Context, Result, bail};
use engine::host::Host;
use engine::model::{BuiltIn, Model};
use engine::report::{Form, Report};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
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

/// For a command whose output is its reports.
#[derive(clap::Args)]
pub struct ReportFlags {
    /// Also write a file, in the form that its name says: .html, .svg, .tex, .csv, .json or .txt. May be repeated
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    pub form: FormFlags,
}

impl ReportFlags {
    pub fn publisher(&self) -> Result<Publisher> {
        Publisher::new(self.form.form(), &self.output, self.force)
    }

    /// For another file that the command writes.
    pub fn beside(&self, path: &Path) -> Result<Output> {
        if self.output.iter().any(|report| report == path) {
            bail!("{} is named for two outputs", path.display());
        }
        Output::new(path, self.force)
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
        let text = (self.form == Form::Text).then(|| self.form.render(std::slice::from_ref(&report)));
        self.reports.push(report);
        text.map_or(Ok(()), |text| print_lines(text.as_bytes()))
    }

    pub fn finish(self) -> Result<()> {
        self.finish_as(|form, reports| form.render(reports))
    }

    /// With one report, which has documents of its own for some forms.
    pub fn finish_with(mut self, report: Report, own: &[(Form, String)]) -> Result<()> {
        // The files are written even where nobody reads on.
        let printed = self.add(report);
        self.finish_as(|form, reports| {
            own.iter().find(|(own, _)| *own == form).map_or_else(|| form.render(reports), |(_, text)| text.clone())
        })?;
        printed
    }

    fn finish_as(self, render: impl Fn(Form, &[Report]) -> String) -> Result<()> {
        for (form, file) in self.files.iter().filter(|_| !self.reports.is_empty()) {
            file.write(render(*form, &self.reports).as_bytes())?;
            note_field("saved", file.path().display());
        }
        if self.form == Form::Text { Ok(()) } else { print_lines(render(self.form, &self.reports).as_bytes()) }
    }
}

pub struct Terminal {
    start: Instant,
    meter: RefCell<Option<Following>>,
    signals: Signals,
    is_quiet: bool,
}

struct Following {
    meter: Meter,
    /// The activity and its total.
    work: (String, u64),
    done: u64,
}

impl Terminal {
    pub fn new() -> Self {
        Self::until(&Signals::default())
    }

    /// For work that ends early on a signal.
    pub fn until(signals: &Signals) -> Self {
        Self { start: Instant::now(), meter: RefCell::default(), signals: signals.clone(), is_quiet: false }
    }

    /// With progress, and no notes.
    pub fn quiet(self) -> Self {
        Self { is_quiet: true, ..self }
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

    fn note(&self, topic: &str, text: &str) {
        if !self.is_quiet {
            self.rest();
            note_field(topic, text);
        }
    }

    fn cached(&self, name: &str) -> Option<Vec<u8>> {
        cache::read(name)
    }

    fn cache(&self, name: &str, bytes: &[u8]) {
        cache::write(name, bytes);
    }

    fn is_stopped(&self) -> bool {
        self.signals.received().is_some()
    }
}
