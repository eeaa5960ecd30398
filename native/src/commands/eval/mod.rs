mod batches;
mod data;

use crate::describe;
use crate::flags::{BatchFlags, PairFlags, count};
use crate::pair_input::PairInput;
use crate::progress::{self, Meter};
use crate::scorer::{Opener, Scorer, ScorerFlags};
use crate::terminal::{field, print, print_result};
use anyhow::{Result, bail};
use engine::evaluation::{Agreement, Evaluation, interval};
use engine::pairs::{Purpose, Stream};
use serde_json::json;
use std::path::PathBuf;

/// Measure a model or an exact table on fresh pairs, of its own setting or of another
#[derive(clap::Args)]
pub struct Eval {
    #[command(flatten)]
    scorer: ScorerFlags,
    /// Score the same pairs with this model too, and say how often the two agree
    #[arg(long, value_name = "MODEL")]
    against: Option<PathBuf>,
    /// How many pairs, or with --pairs how many batches [default: a million pairs, and at least 1000 batches]
    #[arg(long, value_name = "N", value_parser = count)]
    samples: Option<u64>,
    #[command(flatten)]
    batches: BatchFlags,
    /// Decides the pairs. No seed gives pairs that a model was trained on
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Measure it on this file's labelled pairs. Each class counts half
    #[arg(long, value_name = "FILE", conflicts_with_all = ["against", "samples", "size", "seed"])]
    data: Option<PathBuf>,
    /// An npy file with the labels of an array of pairs
    #[arg(long, value_name = "FILE", requires = "data")]
    labels: Option<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pairs: PairFlags,
}

impl Eval {
    pub fn run(self) -> Result<()> {
        if let Some(path) = &self.data {
            return data::evaluate(
                &self.scorer,
                &self.pairs,
                PairInput::open(path, self.labels.as_deref())?,
                self.json,
            );
        }
        let Scorer { subject, own_setting, device } =
            self.scorer.opener().open(&self.scorer.model, self.pairs.request()?)?;
        let (distinguisher, setting) = (&*subject.distinguisher, &subject.setting);
        let mut context = json!({ "setting": setting, "model_setting": own_setting, "device": device.to_string() });
        if let Some(pairs) = self.batches.size(distinguisher)? {
            return self.in_batches(&subject, pairs, context);
        }
        let (stream, samples) = (Stream::new(setting, self.seed, Purpose::Test), self.samples.unwrap_or(1_000_000));
        let Some(against) = &self.against else {
            return print_result(&progress::test(distinguisher, &stream, samples)?, self.json, context);
        };

        let other = Opener { average_keys: None, ..self.scorer.opener() }.beside(against, setting)?;
        if other.distinguisher.width() > 1 {
            bail!("{} scores batches; name it first, and the other model with --against", against.display());
        }
        let mut meter = Meter::new(samples);
        let agreement = Agreement::of([distinguisher, &*other.distinguisher], &stream, samples, move |tally| {
            meter.update_test(tally)
        });
        let agreement = pollster::block_on(agreement)?;
        let (share, [first, second]) = (|count| count as f64 / samples as f64, agreement.tallies.map(Evaluation::from));
        let (same, [[both_random, only_second], [only_first, both_real]]) =
            (share(agreement.same()), agreement.verdicts.map(|row| row.map(share)));
        let [low, high] = interval(same, samples);
        if self.json {
            context["against"] = json!(second);
            context["agreement"] = json!({
                "same": same, "interval": [low, high], "both_real": both_real, "both_random": both_random,
                "only_first_real": only_first, "only_second_real": only_second,
            });
            return print_result(&first, true, context);
        }
        print(field("first", describe::result(&first)))?;
        print(field("second", describe::result(&second)))?;
        print(field("agreement", format_args!("{same:.4} (95% interval {low:.4} to {high:.4})")))?;
        print(field(
            "real by",
            format_args!(
                "both {both_real:.4}, only the first {only_first:.4}, only the second {only_second:.4}, neither {both_random:.4}"
            ),
        ))
    }
}
