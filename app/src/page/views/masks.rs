//! The masks that decided the M-ODT model's verdict.

use super::bits::{self, Line};
use super::widgets::{live, panel};
use crate::page::Lab;
use engine::modt::Contribution;
use leptos::prelude::*;

const SHOWN: usize = 4;

pub fn masks(lab: Lab) -> AnyView {
    live(move || {
        let (masks, bits) = (lab.rivals.masks.get()?.ok()??, lab.classifier.shown.read().as_ref()?.notation().bits);
        let mask = |Contribution { table, mask, share, logit }: &Contribution| {
            let words = masks.words.iter().zip(&mask.0).filter(|(_, under)| masks.words.len() <= SHOWN || **under != 0);
            let line = |((name, word), &under): (&(String, u32), &u32)| Line {
                name: name.clone(),
                words: vec![word & under],
                framed: vec![under],
                ..Line::default()
            };
            let class = if *logit > 0.0 { "real" } else { "random" };
            view! {
                <li>
                    <p>
                        <strong class=class>{format!("{logit:+.2}")}</strong>
                        {format!(" mask {} ({:.0}% real)", table + 1, 100.0 * share)}
                    </p>
                    {bits::shown("The pair's bits under the mask", "masked", bits, words.map(line).collect())}
                </li>
            }
        };
        let body = view! { <ol>{masks.contributions.iter().take(SHOWN).map(mask).collect_view()}</ol> };
        Some(panel("masks", "Masks that decided", "What each adds to the M-ODT's logit, and what it says alone.", body))
    })
}
