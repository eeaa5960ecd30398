//! Pictures of how a round's outputs stray from the best trail.

use super::differences::weight;
use super::published::{self, claim};
use super::sampling::{Block, Sampler, Set, bit_names, block, by_frequency, ones, words};
use super::{Lab, Parts};
use crate::report::{Chart, Check, Figure, Measured, Part, Series, Style};
use crate::trail::{Ends, Kind, Search};

const PAIRS: u64 = 1_000_000;
/// Of one round's outputs.
const LISTED: usize = 8;

pub async fn spread(lab: &Lab<'_>) -> Parts {
    let setting = lab.setting(4)?;
    let (notation, rounds, is_published) =
        (setting.notation(), setting.rounds(), published::rounds(&setting) == Some(4));
    if setting.cipher().has_finish() {
        return Err(super::PaperError::Misfit("a cipher whose last round is like the others".into()));
    }
    let (sampler, pairs) = (Sampler::new(lab, setting.cipher(), 1, 1)?, lab.size(PAIRS));
    let mut search = Search::new(setting.cipher(), Kind::Differential, &|_, _| {});
    let trail = search
        .best(rounds, &Ends { input: Some(setting.difference().clone()), output: None })?
        .expect("each difference has a trail");
    let states: Vec<Block> = trail.states.iter().map(|state| block(state, notation)).collect();
    let show = |block: Block| notation.show_difference(&words(block, notation));
    let series = |name: String, block: Block, values| Series {
        name,
        values,
        marks: format!("{block:0width$b}", width = notation.block_bits()),
    };
    let chart = |title: String, series| {
        Part::Chart(Chart { title, style: Style::Squares, axis: "bit".into(), categories: bit_names(notation), series })
    };

    let branching = trail.weights.iter().position(|&weight| weight > 0).unwrap_or(0);
    let outputs = by_frequency(sampler.differences(Set::Found, pairs, states[branching]));
    let output = |&(block, count): &(Block, u64)| {
        let (share, changed) = (count as f64 / pairs as f64, ones(&[block ^ states[branching + 1]], notation));
        series(
            format!("{} {share:.3}", show(block)),
            block,
            changed.iter().map(|&changed| changed as f64 * share).collect(),
        )
    };
    let title = format!(
        "The likeliest outputs of round {} from {}, with their probabilities. Bits that leave the trail are shaded by that",
        branching + 1,
        show(states[branching])
    );
    let mut parts = vec![chart(title, outputs.iter().take(LISTED).map(output).collect())];

    let round = |round: usize| {
        let strays: Vec<Block> = sampler
            .differences(Set::Found, pairs, states[round - 1])
            .iter()
            .map(|block| block ^ states[round])
            .collect();
        let shares = ones(&strays, notation).iter().map(|&count| count as f64 / pairs as f64).collect();
        series(format!("round {round} {}", show(states[round])), states[round], shares)
    };
    let title =
        "The best trail. Each bit is shaded by the probability that it differs from it, where the round before did not";
    parts.push(chart(title.into(), (1..=rounds).map(round).collect()));

    if is_published {
        let halving = outputs.iter().zip(["0.500", "0.250", "0.125"]).map(|(&(block, count), printed)| {
            Check::new(
                format!("round 2 gives {}", show(block)),
                Measured::Share(count, pairs),
                Some(Figure::exact(printed)),
            )
        });
        let mut checks: Vec<Check> = halving.collect();
        for (round, printed) in [(1, "0x8000/8000"), (2, "0x8100/8102"), (3, "0x8000/820a"), (4, "0x850a/9520")] {
            let mut from_start = |output| weight(&mut search, &setting, round, [Some("0x0040/0000"), output]);
            let check = claim(
                format!("a best trail of {round} ends in {printed} (1 if so)"),
                from_start(Some(printed))? == from_start(None)?,
                true,
            );
            checks.push(if round == 3 { check.erratum("a misprint for 0x8000/840a") } else { check });
        }
        parts.push(Part::comparison("Each carry halves the probability", checks));
    }
    Ok(parts)
}
