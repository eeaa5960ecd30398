use crate::flags::{DeviceFlag, PairFlags};
use crate::host::Terminal;
use crate::progress::duration;
use crate::reports::ReportFlags;
use crate::scorer::Opener;
use crate::tables::MemoryFlag;
use crate::terminal::{note_field, print};
use anyhow::{Context, Result, bail};
use engine::device::Device;
use engine::paper::{Experiment, Lab, PaperError, Takes};
use engine::report::{Form, Report};
use serde_json::json;
use std::path::PathBuf;
use std::time::Instant;

/// Compute the results of "A Deeper Look at Machine Learning-Based Cryptanalysis", and compare them with the paper's
///
/// With no ID it lists them. Each figure gets a verdict, by a tolerance that does not depend on what was found.
/// With --model or a setting, the same experiments run on those.
#[derive(clap::Args)]
pub struct Reproduce {
    /// Such as table7, or all
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Use small sizes, and make no full table
    #[arg(long)]
    quick: bool,
    /// Study this model in place of the paper's networks: anything that `eval` takes
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// The mask of the average key rank distinguisher [default for speck32/64: 0xff8f/ff8f]
    #[arg(long)]
    mask: Option<String>,
    #[command(flatten)]
    reports: ReportFlags,
    /// Decides all pairs and first weights
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    memory: MemoryFlag,
    #[command(flatten)]
    pairs: PairFlags,
}

impl Reproduce {
    pub fn run(self) -> Result<()> {
        let form = self.reports.form();
        if self.ids.is_empty() {
            return list(form);
        }
        let wants_all = self.ids.iter().any(|id| id.eq_ignore_ascii_case("all"));
        let experiments = if wants_all { Experiment::ALL.iter().collect() } else { self.named()? };
        let mut publisher = self.reports.publisher()?;

        let (terminal, setting) = (Terminal::new(), self.pairs.request()?);
        let opener = Opener { device: &self.device, memory: &self.memory, average_keys: None, prefers_cpu: false };
        let subject =
            self.model.as_ref().map(|model| opener.open(model, setting.clone())).transpose()?.map(|it| it.subject);
        let lab = Lab::new(&terminal, Device::open(self.device.device)?, self.memory.bytes());
        let lab = Lab { seed: self.seed, quick: self.quick, subject, setting, mask: self.mask.clone(), ..lab };
        if !wants_all {
            experiments.iter().try_for_each(|it| it.fits(&lab).with_context(|| format!("cannot run {}", it.id)))?;
        }

        let mut failed = Vec::new();
        for experiment in &experiments {
            let (start, outcome) = (Instant::now(), pollster::block_on(experiment.run(&lab)));
            terminal.rest();
            match outcome {
                Ok(report) => {
                    note_field(experiment.id, format_args!("took {}", duration(start.elapsed().as_secs_f64())));
                    publisher.add(report);
                    if publisher.is_unheard() {
                        break;
                    }
                }
                Err(error) if experiments.len() == 1 => {
                    return Err(error).context(format!("cannot run {}", experiment.id));
                }
                Err(error @ PaperError::Misfit(_)) if wants_all => {
                    note_field(experiment.id, format_args!("is left out: {error}"))
                }
                // The others' results are still worth having.
                Err(error) => {
                    note_field(experiment.id, format_args!("failed: {error}"));
                    failed.push(experiment.id);
                }
            }
        }
        if publisher.reports.len() > 1 {
            publisher.add(Report::summary(&publisher.reports));
        }
        publisher.finish()?;
        if !failed.is_empty() {
            bail!("{} did not run", failed.join(", "));
        }
        Ok(())
    }

    fn named(&self) -> Result<Vec<&'static Experiment>> {
        // `reproduce table 7` is one name.
        if let Some(one) = Experiment::named(&self.ids.concat()) {
            return Ok(vec![one]);
        }
        let known = || Experiment::ALL.iter().map(|it| it.id).collect::<Vec<_>>().join(", ");
        let find = |id: &String| {
            Experiment::named(id).with_context(|| format!("there is no result {id:?}; there are all, {}", known()))
        };
        self.ids.iter().map(find).collect()
    }
}

fn list(form: Form) -> Result<()> {
    let takes = |experiment: &Experiment| match experiment.takes {
        Takes::Model => "model or setting",
        Takes::Setting => "setting",
        Takes::Nothing => "",
    };
    if form == Form::Json {
        let entry =
            |it: &Experiment| json!({ "id": it.id, "section": it.section, "title": it.title, "takes": takes(it) });
        return print(json!({ "results": Experiment::ALL.iter().map(entry).collect::<Vec<_>>() }));
    }
    print(format_args!("{:13} {:8} {:17} result", "id", "section", "also takes a"))?;
    Experiment::ALL
        .iter()
        .try_for_each(|it| print(format_args!("{:13} {:8} {:17} {}", it.id, it.section, takes(it), it.title)))
}
