mod masks;

use crate::describe;
use crate::files::Found;
use crate::flags::{DeviceFlag, PairFlags};
use crate::host::Terminal;
use crate::output::Output;
use crate::reports::{Publisher, ReportFlags};
use crate::scorer::Opener;
use crate::tables::MemoryFlag;
use crate::terminal::note_field;
use anyhow::{Result, bail};
use engine::device::Device;
use engine::distinguisher::Subject;
use engine::explain::{FirstLayer, deciding_bits};
use engine::model::Stored;
use engine::modt::{Modt, write_masks};
use engine::pairs::Setting;
use engine::paper::{Lab, Pipeline, Proposer, beside_network};
use engine::report::{Part, Report};
use masks::MaskFlags;
use pollster::block_on;
use std::path::{Path, PathBuf};

/// Say why a model works, and build one that can be read: masked distribution tables (M-ODT) with trees on top
///
/// For a network: its first layer as formulas, the bits that it relies on, and an M-ODT model made of those.
/// With no model: an M-ODT model whose masks are searched for, or given. For an M-ODT model: its masks and a tree.
/// With --pair: the bits or masks that decided that pair.
#[derive(clap::Args)]
pub struct Explain {
    /// A network or an M-ODT model: a file, or a built-in one
    model: Option<PathBuf>,
    /// Explain the verdict on this pair, such as "c65d/2696 a6a3/7b2a". May be repeated
    #[arg(long, requires = "model", conflicts_with_all = ["show", "MaskFlags", "save"])]
    pair: Vec<String>,
    /// What to find out about a network [default: formulas,bits,modt]
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true, requires = "model")]
    show: Vec<Topic>,
    /// Save the M-ODT model, for `eval`, `classify` and the page
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Save its masks as text, the best first
    #[arg(long, value_name = "FILE")]
    save_masks: Option<PathBuf>,
    #[command(flatten)]
    reports: ReportFlags,
    /// Use small sizes
    #[arg(long)]
    quick: bool,
    /// Decides all pairs and draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    memory: MemoryFlag,
    #[command(flatten)]
    pairs: PairFlags,
    #[command(flatten)]
    masks: MaskFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Topic {
    /// The first layer as Boolean formulas
    Formulas,
    /// Attributions, by six methods
    Bits,
    /// Boosted trees on its layers, and other learners on the bare pairs
    Layers,
    /// An M-ODT model from its masks, and how often the two agree
    Modt,
}

/// An explanation on its way.
struct Explaining<'a> {
    flags: &'a Explain,
    lab: Lab<'a>,
    terminal: &'a Terminal,
    publisher: Publisher,
    model_file: Option<Output>,
    mask_file: Option<Output>,
}

impl Explain {
    pub fn run(self) -> Result<()> {
        let [model_file, mask_file] = self.reports.beside([&self.save, &self.save_masks])?;
        let (publisher, terminal) = (self.reports.publisher()?, &Terminal::new());
        let lab = Lab::new(terminal, Device::open(self.device.device)?, self.memory.bytes());
        let lab = Lab { seed: self.seed, quick: self.quick, ..lab };
        let mut work = Explaining { flags: &self, lab, terminal, publisher, model_file, mask_file };
        match &self.model {
            Some(model) => work.model(model)?,
            None => work.setting(&Setting::new(&self.pairs.request()?)?)?,
        }
        work.publisher.finish()
    }
}

impl Explaining<'_> {
    fn publish(&mut self, id: &str, title: &str, parts: Vec<Part>) {
        self.terminal.rest();
        self.publisher.add(Report { id: id.into(), title: title.into(), parts });
    }

    fn model(&mut self, name: &Path) -> Result<()> {
        let Explain { device, memory, pairs, pair, show, masks, .. } = self.flags;
        let stored = Found::model(name)?.stored(memory)?;
        let subject = Opener { device, memory, average_keys: None, prefers_cpu: false }
            .stored(name, &stored, pairs.request()?)?
            .subject;
        if pair.is_empty() {
            subject.setting.cipher().check_known()?;
        }
        let pairs =
            pair.iter().map(|text| subject.setting.notation().read_pair(text)).collect::<Result<Vec<_>, _>>()?;
        match stored {
            Stored::Masked(_) if !show.is_empty() || masks.are_given() || self.model_file.is_some() => {
                bail!("{} is an M-ODT model already; name a network or no model to build another", name.display())
            }
            Stored::Masked(modt) if pairs.is_empty() => self.overview(&modt),
            Stored::Masked(modt) => {
                self.save_masks(&modt)?;
                let parts = pairs.iter().flat_map(|pair| modt.deciding_masks(pair)).collect();
                self.publish("pair", "The masks that decided", parts);
                Ok(())
            }
            Stored::Network(_) if subject.distinguisher.width() == 1 => self.network(&subject, &pairs),
            _ => bail!("only networks on one pair and M-ODT models can be explained"),
        }
    }

    fn network(&mut self, subject: &Subject, pairs: &[Vec<u32>]) -> Result<()> {
        let Explain { show, masks, seed, .. } = self.flags;
        let wants = |topic| pairs.is_empty() && (show.contains(&topic) || show.is_empty() && topic != Topic::Layers);
        if !wants(Topic::Modt) && (masks.are_given() || self.model_file.is_some() || self.mask_file.is_some()) {
            bail!("no M-ODT model is built here, so its flags have no use; add modt to --show");
        }
        let pipeline = masks.pipeline(&self.lab, &subject.setting, self.lab.words_for_masks(&subject.setting))?;
        if !pairs.is_empty() {
            let probe = self.lab.probe(subject)?;
            let parts = pairs.iter().flat_map(|pair| deciding_bits(&probe, &subject.setting, pair, *seed)).collect();
            self.publish("pair", "The bits that decided", parts);
        }
        if wants(Topic::Formulas) {
            let part = FirstLayer::part(self.lab.weights_of(subject)?, &subject.name);
            self.publish("formulas", "The first layer as Boolean formulas", vec![part]);
        }
        let mut own = None;
        if wants(Topic::Bits) {
            let parts = own.insert(self.lab.attributions(subject)?).parts();
            self.publish("bits", "The bits that the network relies on", parts);
        }
        if wants(Topic::Layers) {
            let parts = block_on(self.lab.other_learners(subject))?;
            self.publish("layers", "Other learners in place of the network", parts);
        }
        if !wants(Topic::Modt) {
            return Ok(());
        }
        if masks.search {
            return self.build(&pipeline, Proposer::Search, Some(subject));
        }
        let reader = block_on(self.lab.reading(subject, pipeline.design.setting.inputs()))?;
        let own = own.filter(|own| own.inputs() == reader.setting.inputs());
        let attributions = own.map_or_else(|| self.lab.attributions(&reader), Ok)?;
        self.build(&pipeline, Proposer::Attributions(&reader.name, &attributions), Some(subject))
    }

    fn setting(&mut self, setting: &Setting) -> Result<()> {
        let masks = &self.flags.masks;
        let pipeline = masks.pipeline(&self.lab, setting, setting.inputs().clone())?;
        note_field("setting", &pipeline.design.setting);
        self.build(
            &pipeline,
            if masks.search || pipeline.given.is_empty() { Proposer::Search } else { Proposer::Nobody },
            None,
        )
    }

    fn build(&mut self, pipeline: &Pipeline, proposer: Proposer, network: Option<&Subject>) -> Result<()> {
        let built = block_on(pipeline.build(&self.lab, proposer))?;
        self.terminal.rest();
        if let Some(file) = &self.model_file {
            file.write(&built.modt.to_bytes())?;
            note_field("saved", file.path().display());
        }
        self.overview(&built.modt)?;
        let checks = match network {
            Some(network) => block_on(beside_network(&self.lab, &built, network, [&[]; 2]))?,
            None => built.checks(&[]).into(),
        };
        let result =
            Part::comparison(format!("On fresh pairs of {}", built.modt.design.setting.without_inputs()), checks);
        let caveat = built.modt.test.filter(|test| !test.significant).map(|test| Part::note(describe::result(&test)));
        self.publish("modt", "The M-ODT model", [built.timing(), result].into_iter().chain(caveat).collect());
        Ok(())
    }

    fn overview(&mut self, modt: &Modt) -> Result<()> {
        self.save_masks(modt)?;
        self.publish("masks", "What the M-ODT model looks at", modt.overview());
        Ok(())
    }

    fn save_masks(&self, modt: &Modt) -> Result<()> {
        let Some(file) = &self.mask_file else { return Ok(()) };
        let masks = modt.ranking().into_iter().map(|(table, _)| &modt.tables()[table].mask);
        file.write(write_masks(masks, modt.design.setting.inputs()).as_bytes())?;
        note_field("saved", file.path().display());
        Ok(())
    }
}
