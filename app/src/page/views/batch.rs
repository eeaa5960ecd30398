//! More pairs under one key, and how sure they make the model.

use super::plot::{Axis, Curve, plot};
use super::widgets::{aside, live, panel, text};
use crate::page::Lab;
use engine::distinguisher::{is_real, score};
use engine::model::MAX_PAIRS;
use leptos::prelude::*;

pub fn batch(Lab { classifier, place, .. }: Lab) -> AnyView {
    // It follows the thumb at once, and the link when that is let go.
    let pairs = RwSignal::new(1);
    Effect::new(move || pairs.set(place.state.read().pairs));
    let evidence = Memo::new(move |_| {
        classifier.study.read().as_ref().map(|study| study.evidence.clone()).filter(|sums| sums.len() == MAX_PAIRS)
    });
    let verdict = move || {
        let (pairs, Some(sums)) = (pairs.get(), evidence.get()) else { return String::new() };
        let (logit, noun) = (sums[pairs - 1], if pairs == 1 { "pair" } else { "pairs" });
        format!("{pairs} {noun}: {}, score {:.4}", if is_real(logit) { "real" } else { "random" }, score(logit))
    };
    let chart = move || {
        let (pairs, sums) = (pairs.get(), evidence.get()?);
        let points: Vec<[f64; 2]> = sums.iter().zip(1..).map(|(&sum, count)| [count.into(), sum.into()]).collect();
        let ends = [0.0, MAX_PAIRS as f64];
        let axes = [
            Axis { name: "pairs", range: ends },
            Axis::around("summed logit", points.iter().map(|point| point[1]).chain([0.0])),
        ];
        let class = if is_real(sums[pairs - 1]) { "real" } else { "random" };
        let curves = [
            ("guide", ends.map(|end| [end, 0.0]).into()),
            ("ahead", points.clone()),
            (class, points[..pairs].into()),
            ("dot", vec![points[pairs - 1]]),
        ];
        let summary = format!(
            "The summed logit goes from {:.1} with one pair to {:.1} with {MAX_PAIRS}",
            sums[0],
            sums[MAX_PAIRS - 1]
        );
        Some(plot(summary, axes, curves.map(|(class, points)| Curve { name: String::new(), class, points }).into()))
    };
    let (has_key, read) =
        (Memo::new(move |_| evidence.read().is_some()), |event| event_target_value(&event).parse().unwrap_or(1));
    let body = live(move || {
        if !has_key.get() {
            return Some(aside("This needs the pair's key. Draw a pair, or make one."));
        }
        let slider = view! {
            <div class="controls slider">
                <input type="range" aria-label="Pairs under one key" min="1" max=MAX_PAIRS.to_string()
                    prop:value=Signal::derive(move || pairs.get().to_string())
                    on:input=move |event| pairs.set(read(event))
                    on:change=move |event| place.state.write().pairs = read(event) />
                <output>{text(verdict)}</output>
            </div>
            {live(chart)}
        };
        Some(slider.into_any())
    });
    panel("batch", "More pairs", "Of the same class, under the same key.", body)
}
