//! Line charts. Each line has its own dashes as well as its own colour.

use super::widgets::grouped;
use engine::report::round_step;
use leptos::prelude::*;

const SIZE: [f64; 2] = [420.0, 220.0];
/// Left, right, top and bottom of the area within the axes.
const FRAME: [f64; 4] = [52.0, 402.0, 10.0, 180.0];

pub struct Axis {
    pub name: &'static str,
    pub range: [f64; 2],
}

pub struct Curve {
    /// With none, it is left out of the legend.
    pub name: String,
    pub class: &'static str,
    pub points: Vec<[f64; 2]>,
}

impl Axis {
    /// The least range of round numbers that holds these.
    pub fn around(name: &'static str, values: impl Iterator<Item = f64>) -> Self {
        let [low, high] = values.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]);
        let step = round_step((high - low).max(1e-3) / 5.0);
        Self { name, range: [(low / step).floor() * step, ((high / step).ceil() * step).max(low + step)] }
    }

    fn place(&self, value: f64, [start, end]: [f64; 2]) -> f64 {
        start + (end - start) * ((value - self.range[0]) / (self.range[1] - self.range[0])).clamp(0.0, 1.0)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let ([low, high], step) = (self.range, round_step((self.range[1] - self.range[0]) / 5.5));
        let label = move |value: f64| match step {
            1e5.. if value > 0.0 => format!("{} M", (value / 1e5).round() / 10.0),
            1e3.. => grouped(value as u64),
            _ => format!("{value:.0$}", (-step.log10().floor()).max(0.0) as usize),
        };
        ((low / step - 1e-6).ceil() as i32..=(high / step + 1e-6).floor() as i32)
            .map(move |tick| f64::from(tick) * step)
            .map(move |at| (at, label(at)))
    }
}

/// `summary` stands for the picture where that cannot be seen.
pub fn plot(summary: String, [x, y]: [Axis; 2], curves: Vec<Curve>) -> AnyView {
    let [left, right, top, bottom] = FRAME;
    let (across, up) = (|value| x.place(value, [left, right]), |value| y.place(value, [bottom, top]));
    let words = |class: &'static str, transform: String, words: String| view! { <text class=class transform=transform>{words}</text> };
    let at = |x: f64, y: f64| format!("translate({x:.1} {y:.1})");
    let mut labels = vec![
        words("middle", at((left + right) / 2.0, SIZE[1] - 4.0), x.name.into()),
        words("middle", at(10.0, (top + bottom) / 2.0) + " rotate(-90)", y.name.into()),
    ];
    labels.extend(x.ticks().map(|(value, label)| words("middle", at(across(value), bottom + 16.0), label)));
    labels.extend(y.ticks().map(|(value, label)| words("end", at(left - 6.0, up(value) + 4.0), label)));
    let path = |class: &'static str, d: String| view! { <path class=class d=d></path> };
    let mut paths =
        vec![path("rule", y.ticks().map(|(value, _)| format!("M{left} {:.1}H{right}", up(value))).collect())];
    paths.extend(curves.iter().map(|Curve { class, points, .. }| {
        // The first twice, so that a lone point is a dot.
        let points = points.iter().take(1).chain(points).enumerate();
        path(
            class,
            points
                .map(|(index, &[x, y])| format!("{}{:.1} {:.1}", if index == 0 { 'M' } else { 'L' }, across(x), up(y)))
                .collect(),
        )
    }));
    let key = |Curve { name, class, .. }| {
        view! { <span><svg viewBox="0 0 28 8" aria-hidden="true">{path(class, "M2 4H26".into())}</svg> {name}</span> }
    };
    view! {
        <figure class="plot">
            <svg viewBox=format!("0 0 {} {}", SIZE[0], SIZE[1]) role="img" aria-label=summary>{paths} {labels}</svg>
            <figcaption>{curves.into_iter().filter(|curve| !curve.name.is_empty()).map(key).collect_view()}</figcaption>
        </figure>
    }
    .into_any()
}
