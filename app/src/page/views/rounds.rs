//! The difference round by round, where the key is known.

use super::bits::{self, Line};
use super::widgets::{aside, live, panel};
use crate::page::Lab;
use engine::specimen::Pattern;
use leptos::prelude::*;

pub fn rounds(Lab { classifier, .. }: Lab) -> AnyView {
    let body = live(move || {
        let notation = classifier.shown.read().as_ref()?.notation();
        let Some(trace) = classifier.study.read().as_ref()?.trace.clone() else {
            return Some(aside("This needs the pair's key. Draw a pair, or make one."));
        };
        let mut remarks = Vec::new();
        let line = |(round, (words, pattern)): (usize, (Vec<u32>, Option<Pattern>))| {
            let name = if round == 0 { "plaintexts".into() } else { format!("round {round}") };
            let mut line = Line { name, remark: notation.show(&words), words, ..Line::default() };
            if let Some(Pattern { bits, share }) = pattern {
                let verb = if bits.fits(&line.words) { "✓ follows" } else { "✗ leaves" };
                remarks.push(format!("{verb} it in round {round} ({:.0}% of real pairs follow)", 100.0 * share));
                line.struck = line
                    .words
                    .iter()
                    .zip(&bits.mask)
                    .zip(&bits.value)
                    .map(|((word, mask), value)| word & mask ^ value)
                    .collect();
                line.framed = bits.mask;
            }
            line
        };
        let grid = bits::shown(
            "Difference by round",
            "long",
            notation.bits,
            trace.rounds.into_iter().enumerate().map(line).collect(),
        );
        let legend = (!remarks.is_empty()).then(|| {
            aside(format!(
                "The framed bits are the truncated differential, and a struck one differs from it. This pair {}.",
                remarks.join("; ")
            ))
        });
        Some(vec![grid].into_iter().chain(legend).collect_view().into_any())
    });
    panel("rounds", "Round by round", "What the key reveals, and no model sees.", body)
}
