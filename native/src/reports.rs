//! Where reports go.

use crate::output::Output;
use crate::terminal::{note_field, print_lines};
use anyhow::{Context, Result, bail};
use engine::report::{Form, Report};
use std::path::PathBuf;

fn form(name: &str) -> Result<Form, String> {
    Form::named(name).ok_or_else(|| format!("write one of {}", Form::ALL.map(|(_, name, _)| name).join(", ")))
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
    /// What to print: text, json, csv, latex, svg or html
    #[arg(long, value_parser = form, default_value = "text")]
    format: Form,
    /// Print one JSON object
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl ReportFlags {
    pub fn form(&self) -> Form {
        if self.json { Form::Json } else { self.format }
    }

    /// Each file's name says its form.
    pub fn publisher(&self) -> Result<Publisher> {
        let files = self.output.iter().map(|path| {
            let unknown = || {
                format!("{} has no ending that names a form: .html, .svg, .tex, .csv, .json or .txt", path.display())
            };
            let form = path.extension().and_then(|ending| Form::named(ending.to_str()?)).with_context(unknown)?;
            Ok((form, Output::new(path, self.force)?))
        });
        Ok(Publisher { form: self.form(), files: files.collect::<Result<_>>()?, reports: Vec::new(), printed: Ok(()) })
    }

    /// For the other files that the command writes.
    pub fn beside<const N: usize>(&self, paths: [&Option<PathBuf>; N]) -> Result<[Option<Output>; N]> {
        let (mut taken, mut outputs) = (Vec::from_iter(&self.output), [const { None }; N]);
        for (path, output) in paths.into_iter().zip(&mut outputs) {
            let Some(path) = path else { continue };
            if taken.contains(&path) {
                bail!("{} is named for two outputs", path.display());
            }
            taken.push(path);
            *output = Some(Output::new(path, self.force)?);
        }
        Ok(outputs)
    }
}

/// Text is printed as it comes. Every other form is one document, at the end.
pub struct Publisher {
    form: Form,
    files: Vec<(Form, Output)>,
    pub reports: Vec<Report>,
    /// A failure waits for the end, so that files are written even where nobody reads on.
    printed: Result<()>,
}

impl Publisher {
    pub fn add(&mut self, report: Report) {
        if self.form == Form::Text && self.printed.is_ok() {
            self.printed = print_lines(self.form.render(std::slice::from_ref(&report)).as_bytes());
        }
        self.reports.push(report);
    }

    /// Whether more reports would reach nobody.
    pub fn is_unheard(&self) -> bool {
        self.printed.is_err() && self.files.is_empty()
    }

    pub fn finish(self) -> Result<()> {
        self.finish_as(|form, reports| form.render(reports))
    }

    /// With one report, which has documents of its own for some forms.
    pub fn finish_with(mut self, report: Report, own: &[(Form, String)]) -> Result<()> {
        self.add(report);
        self.finish_as(|form, reports| {
            own.iter().find(|(own, _)| *own == form).map_or_else(|| form.render(reports), |(_, text)| text.clone())
        })
    }

    fn finish_as(self, render: impl Fn(Form, &[Report]) -> String) -> Result<()> {
        for (form, file) in self.files.iter().filter(|_| !self.reports.is_empty()) {
            file.write(render(*form, &self.reports).as_bytes())?;
            note_field("saved", file.path().display());
        }
        if self.form == Form::Text { self.printed } else { print_lines(render(self.form, &self.reports).as_bytes()) }
    }
}
