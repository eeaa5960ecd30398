mod approximate;

use crate::flags::{DeviceFlag, PairFlags};
use crate::tables::{self, MemoryFlag};
use crate::terminal::{note_field, print};
use anyhow::{Result, bail};
use approximate::ApproximateFlags;
use engine::count::read_count;
use engine::device::Device;
use engine::pairs::{RandomClass, Setting};
use engine::table::Survey;
use indicatif::HumanCount;
use serde_json::{Value, json};

const MAX_TOP: u64 = 1_000_000;

/// Compute the exact distribution of differences after some rounds, or count an approximate one
///
/// For each round it prints the accuracy of the best verdict on a pair's difference alone, and for the last one the
/// likeliest differences. Rounds count as independent. With a block of 32 bits, later rounds take 16 GiB.
/// To score pairs with the table, give `table` or `averaged-table` to `eval` or `classify`.
#[derive(clap::Args)]
pub struct Table {
    /// How many of the likeliest differences to list
    #[arg(long, value_name = "N", value_parser = read_count, default_value = "10")]
    top: u64,
    /// Give the probability of this difference, or of a truncated one such as "10*****00*****00 10*****00*****10"
    #[arg(long, value_name = "DIFFERENCE")]
    probability: Vec<String>,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    memory: MemoryFlag,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pairs: PairFlags,
    #[command(flatten)]
    approximate: ApproximateFlags,
}

/// What one round gave.
struct Round {
    survey: Survey,
    seconds: f64,
    sparse: bool,
}

/// Differences as text, with their probabilities.
type Listed = Vec<(String, f64)>;

impl Table {
    pub fn run(self) -> Result<()> {
        let setting = Setting::new(&self.pairs.request()?)?;
        if let Some(mask) = &self.approximate.mask {
            return self.approximate.run(mask, &setting, self.memory.bytes(), self.json);
        }
        if setting.random_class() != RandomClass::RandomPlaintext {
            bail!(
                "masking keeps a pair's difference, so a table of differences cannot tell masked pairs from real ones"
            );
        }
        if self.top > MAX_TOP {
            bail!("--top is {}, and the limit is {MAX_TOP}", self.top);
        }
        let notation = setting.notation();
        let asked = self.probability.iter().map(|text| notation.read_truncated(text)).collect::<Result<Vec<_>, _>>()?;
        note_field("setting", setting.without_inputs());
        let mut table = engine::table::Table::new(&setting, &Device::open(self.device.device)?, self.memory.bytes())?;
        note_field("device", table.device());
        let mut rounds = Vec::new();
        for round in 1..=setting.rounds() {
            let seconds = tables::advance(&mut table, setting.rounds())?;
            let (most, asked) = if round == setting.rounds() { (self.top.max(1), &asked[..]) } else { (1, &[][..]) };
            let survey = pollster::block_on(table.survey(most as usize, asked))?;
            rounds.push(Round { survey, seconds, sparse: table.is_sparse() });
        }

        let last = &rounds[rounds.len() - 1].survey;
        let likeliest = |survey: &Survey, most: usize| -> Listed {
            survey.likeliest.iter().take(most).map(|(words, p)| (notation.show_difference(words), *p)).collect()
        };
        let asked: Listed =
            asked.iter().map(|known| notation.show_truncated(known)).zip(last.probabilities.clone()).collect();
        let top = likeliest(last, self.top as usize);
        if self.json {
            let round = |(Round { survey, seconds, sparse }, rounds): (&Round, usize)| {
                json!({
                    "rounds": rounds, "accuracy": survey.accuracy, "tpr": survey.tpr, "tnr": survey.tnr,
                    "possible": survey.possible, "likeliest": to_json(&likeliest(survey, 1))[0],
                    "sparse": sparse, "seconds": seconds,
                })
            };
            return print(json!({
                "setting": setting, "device": table.device().to_string(),
                "accuracy": last.accuracy, "tpr": last.tpr, "tnr": last.tnr, "possible": last.possible,
                "likeliest": to_json(&top), "probabilities": to_json(&asked),
                "by_round": rounds.iter().zip(1..).map(round).collect::<Value>(),
            }));
        }
        print("rounds  accuracy      TPR      TNR       possible  likeliest")?;
        for (Round { survey, .. }, round) in rounds.iter().zip(1..) {
            let (Survey { accuracy, tpr, tnr, .. }, possible) = (survey, HumanCount(survey.possible).to_string());
            let (difference, probability) = &likeliest(survey, 1)[0];
            let power = probability.log2();
            print(format_args!(
                "{round:6}  {accuracy:8.5}  {tpr:7.5}  {tnr:7.5}  {possible:>13}  {difference}  2^{power:.2}"
            ))?;
        }
        print_list(&format!("the likeliest after round {}", setting.rounds()), &top)?;
        print_list(&format!("as asked, after round {}", setting.rounds()), &asked)
    }
}

/// The logarithm of zero is null.
fn to_json(listed: &Listed) -> Value {
    listed.iter().map(|(text, p)| json!({ "difference": text, "probability": p, "log2": p.log2() })).collect()
}

fn print_list(title: &str, listed: &Listed) -> Result<()> {
    if !listed.is_empty() {
        print(format_args!("\n{title}"))?;
    }
    listed.iter().try_for_each(|(text, probability)| match probability {
        0.0 => print(format_args!("{text}  impossible")),
        _ => print(format_args!("{text}  {probability:.5e}  2^{:.2}", probability.log2())),
    })
}
