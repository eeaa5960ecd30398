//! Progress on stderr: a bar on a terminal, and a plain line now and then elsewhere.

use crate::terminal::{field, note};
use anyhow::Result;
use engine::distinguisher::Distinguisher;
use engine::evaluation::{Evaluation, Tally, evaluate};
use engine::pairs::Stream;
use engine::training::{Progress, Run};
use indicatif::{ProgressBar, ProgressStyle};
use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

const BAR_PERIOD: Duration = Duration::from_millis(250);
const LINE_PERIOD: Duration = Duration::from_secs(5);
/// Short enough to answer Ctrl-C at once, and long enough that waiting for a GPU costs nothing.
const SPELL: Duration = Duration::from_millis(100);

thread_local! {
    static IS_HIDDEN: Cell<bool> = const { Cell::new(false) };
}

/// Follows some work through its samples.
pub struct Meter {
    bar: ProgressBar,
    total: u64,
    /// When the first report came and how far it was, so that start-up is not in the rate.
    first: Option<(Instant, u64)>,
    shown: Instant,
}

impl Meter {
    pub fn new(total: u64) -> Self {
        // The figures fit 80 columns, and the bar takes what is left.
        let style = ProgressStyle::with_template("{msg}  {wide_bar}").expect("the template is valid");
        let bar = ProgressBar::new(total).with_style(style);
        Self { bar, total, first: None, shown: Instant::now() }
    }

    /// For work on several threads, whose bars and lines could not be told apart.
    pub fn hide_on_this_thread() {
        IS_HIDDEN.set(true);
    }

    /// Shows how far the work is, if it is time to, and says whether it was.
    pub fn update(&mut self, activity: &str, done: u64, figures: impl FnOnce() -> String) -> bool {
        let &mut (start, done_at_start) = self.first.get_or_insert((Instant::now(), done));
        let period = if self.bar.is_hidden() { LINE_PERIOD } else { BAR_PERIOD };
        if IS_HIDDEN.get() || done == done_at_start || self.shown.elapsed() < period {
            return false;
        }
        let rate = (done - done_at_start) as f64 / start.elapsed().as_secs_f64();
        let (percent, left) = (100.0 * done as f64 / self.total as f64, (self.total - done) as f64 / rate);
        let (percent, rate, left) = (percent.floor(), per_second(rate), duration(left));
        let text = field(activity, format_args!("{percent:2}%  {}  {rate}  {left} left", figures()));
        if self.bar.is_hidden() {
            note(&text);
        }
        self.bar.set_message(text);
        self.bar.set_position(done);
        self.shown = Instant::now();
        true
    }

    pub fn update_test(&mut self, tally: &Tally) {
        self.update("testing", tally.samples(), || format!("accuracy {:.4}", tally.accuracy()));
    }

    /// A line that stays, above the bar.
    pub fn note(&self, line: String) {
        self.bar.suspend(|| note(line));
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Measures a distinguisher.
pub fn test(distinguisher: &dyn Distinguisher, stream: &Stream, samples: u64) -> Result<Evaluation> {
    let mut meter = Meter::new(samples);
    let watch = |tally: &Tally| {
        meter.update_test(tally);
        ControlFlow::Continue(())
    };
    Ok(pollster::block_on(evaluate(distinguisher, stream, samples, watch))?.into())
}

/// Cuts a run into spells of about the same time, whatever the device.
pub struct Pace {
    steps: u64,
}

impl Pace {
    pub fn new() -> Self {
        Self { steps: 1 }
    }

    pub fn advance(&mut self, run: &mut Run) -> Result<Progress> {
        let (start, before) = (Instant::now(), run.done());
        let progress = pollster::block_on(run.advance(self.steps))?;
        if progress.validation.is_none() {
            let fitting = (run.done() - before) as f64 * SPELL.div_duration_f64(start.elapsed());
            self.steps = (fitting as u64).clamp(1, 4 * self.steps);
        }
        Ok(progress)
    }
}

pub fn per_second(rate: f64) -> String {
    match rate {
        1e6.. => format!("{:.2} M/s", rate / 1e6),
        1e3.. => format!("{:.1} k/s", rate / 1e3),
        _ => format!("{rate:.0}/s"),
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        seconds @ ..100 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}
