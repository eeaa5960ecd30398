//! A file of pairs: its histogram, its ROC curve and its scores.

use super::plot::{Axis, Curve, plot};
use super::widgets::{accuracy, aside, button, facts, file_button, grouped, live, panel, working};
use crate::page::Lab;
use crate::page::bulk::Scored;
use crate::page::download::save;
use engine::scores::{Labelled, Summary};
use leptos::prelude::*;
use leptos::task::spawn_local;

pub fn file(lab: Lab) -> AnyView {
    let bulk = lab.bulk;
    let buttons = live(move || {
        let download =
            move || bulk.scored.get_untracked().into_iter().for_each(|scored| save("scores.csv", scored.csv));
        let download = bulk.scored.read().is_some().then(|| button("Download the scores", download));
        bulk.file.read().is_some().then(|| {
            download.into_iter().chain([button("Close", move || bulk.file.set(None))]).collect_view().into_any()
        })
    });
    let body = view! {
        <div class="controls">{file_button("Open a file of pairs", Box::new(move |file| spawn_local(lab.take_file(file, false))))} {buttons}</div>
        {live(move || if bulk.is_scoring.get() { Some(aside(working(bulk.scoring.progress()))) } else { bulk.scored.get().map(result) })}
    };
    panel("file", "A file of pairs", "Or drop it on the page.", body)
}

fn result(Scored { name, summary, .. }: Scored) -> AnyView {
    let Summary { pairs, notes, called_real, histograms, labelled } = summary;
    let [pairs, called_real] = [pairs, called_real].map(|count| grouped(count as u64));
    let mut rows = vec![("File", name), ("Pairs", format!("{pairs}, of which {called_real} are called real"))];
    rows.extend((!notes.is_empty()).then(|| ("Notes", notes.join("\n"))));
    rows.extend(labelled.as_ref().map(|labelled| ("Accuracy", accuracy(&labelled.result))));

    let counts = Axis::around("pairs", histograms.iter().flatten().map(|&count| count as f64).chain([0.0, 5.0]));
    let outline = |(bins, (name, class)): (&Vec<usize>, (&str, &'static str))| {
        let step =
            |(bin, &count): (usize, &usize)| [bin, bin + 1].map(|edge| [edge as f64 / bins.len() as f64, count as f64]);
        let points = bins.iter().enumerate().flat_map(step).collect();
        bins.iter().any(|&count| count > 0).then(|| Curve { name: name.into(), class, points })
    };
    let classes = [("labelled random", "random dashed"), ("labelled real", "real"), ("with no label", "plain")];
    let unit = |name| Axis { name, range: [0.0, 1.0] };
    let outlines = histograms.iter().zip(classes).filter_map(outline).collect();
    let curve = match labelled {
        Some(Labelled { curve, area, .. }) => {
            let name = format!("ROC curve, area {area:.4}");
            let chance = Curve { name: "chance".into(), class: "guide", points: vec![[0.0; 2], [1.0; 2]] };
            plot(
                name.clone(),
                [unit("false positive rate"), unit("true positive rate")],
                vec![Curve { name, class: "real", points: curve }, chance],
            )
        }
        None => aside("A ROC curve needs labels of both classes: 1 or 0 after each pair, or in a column named label."),
    };
    let histogram = plot("Histogram of the scores".into(), [unit("score"), counts], outlines);
    view! { {facts(rows)} <div class="halves">{histogram} {curve}</div> }.into_any()
}
