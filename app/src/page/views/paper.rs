//! The paper's results: a stored run of each, and runs in this browser.

use super::widgets::{Item, aside, button, live, menu, panel, primary, text, working};
use crate::page::Lab;
use crate::page::download::save;
use crate::page::library::STORED_RUN;
use crate::protocol::PaperResult;
use leptos::prelude::*;
use web_sys::{DomParser, Element, SupportedType, XmlSerializer};

pub fn paper(lab: Lab) -> AnyView {
    let Lab { library, place, .. } = lab;
    let chosen = Memo::new(move |_| {
        let (results, id) = (library.catalogue.get()?.results, place.state.read().result.clone());
        results.iter().find(|result| result.id == id || id.is_empty()).cloned()
    });
    let entry = move |PaperResult { id, section, title, .. }| {
        let own = id.clone();
        let current = move || chosen.read().as_ref().is_some_and(|chosen| chosen.id == own).then_some("true");
        let choose = move |_| {
            place.step();
            place.state.write().result = id.clone();
        };
        view! { <button aria-current=current on:click=choose><span>{section}</span> {title}</button> }
    };
    let list = live(move || {
        let entries = library.catalogue.get()?.results.into_iter().map(entry).collect_view();
        Some(view! { <nav aria-label="Results">{entries}</nav> }.into_any())
    });
    let missing = move || {
        aside(if library.catalogue.read().is_some() {
            "There is no such result. Choose one from the list."
        } else {
            "Loading…"
        })
    };
    view! {
        <div class="reader">
            {panel("contents", "Results", "Benamira, Gerault, Peyrin and Tan, “A Deeper Look at Machine Learning-Based Cryptanalysis”, by section.", list)}
            {live(move || Some(chosen.get().map_or_else(missing, |chosen| result(lab, chosen))))}
        </div>
    }
    .into_any()
}

fn result(Lab { library, place, .. }: Lab, PaperResult { id, title, fits_in_full, .. }: PaperResult) -> AnyView {
    let id = StoredValue::new(id);
    let is_full_size = move || fits_in_full && place.state.read().is_full_size;
    let own = Memo::new(move |_| library.runs.read().get(&*id.read_value()).cloned());
    let document = move || own.get().map(|(html, _)| html).or_else(|| library.stored_run.get());
    let sizes = move || {
        let full = Item { is_enabled: fits_in_full, ..Item::new("full", "Full, as in the paper") };
        (vec![Item::new("small", "Small, a tenth or less"), full], if is_full_size() { "full" } else { "small" }.into())
    };
    let action = move || match library.running.get_untracked() {
        Some(_) => library.desk.interrupt(),
        None => library.run(id.get_value(), untrack(is_full_size)),
    };
    let label = move || library.running.get().map_or("Run it here".into(), |running| format!("Stop {running}"));
    let controls = view! {
        <div class="controls run">
            {menu("Size", Box::new(sizes), Box::new(move |size| place.state.write().is_full_size = size == "full"))}
            {primary(text(label), action)}
            <p>{text(move || library.running.get().map(|_| working(library.desk.progress.get())).unwrap_or_default())}</p>
        </div>
    };
    let source = move || match own.get() {
        Some((_, seconds)) => format!("Computed in this browser just now, in {seconds:.1} s. Natively: "),
        None => "This is a stored native run, of ".into(),
    };
    let report = live(move || {
        let section = section(&document()?, &id.read_value())?;
        let charts: Vec<String> = (0..)
            .map_while(|index| section.get_elements_by_tag_name("svg").item(index))
            .filter_map(|chart| XmlSerializer::new().ok()?.serialize_to_string(&chart).ok())
            .collect();
        let count = charts.len();
        let downloads = charts.into_iter().zip(1..).map(|(chart, number)| {
            let label = if count == 1 { "Download the chart".into() } else { format!("Chart {number}") };
            button(label, move || {
                save(&format!("{}-{number}.svg", id.read_value()), gloo_file::Blob::new(&chart[..]).into())
            })
        });
        let name = move || {
            if own.read_untracked().is_some() { format!("{}.html", id.read_value()) } else { STORED_RUN.into() }
        };
        let whole = move || {
            untrack(document).into_iter().for_each(|html| save(&name(), gloo_file::Blob::new(&html[..]).into()))
        };
        let downloads: Vec<AnyView> = [button("Download the report", whole)].into_iter().chain(downloads).collect();
        Some(view! { <div class="report" inner_html=section.inner_html()></div> <div class="controls">{downloads}</div> }.into_any())
    });
    view! {
        <section class="panel result" aria-label="Result">
            <h2>{title}</h2>
            {controls}
            <p id="source" class="aside">{text(source)} <code>{format!("ndlab reproduce {}", id.read_value())}</code></p>
            {report}
        </section>
    }
    .into_any()
}

/// One result of a report, without its heading.
pub fn section(html: &str, id: &str) -> Option<Element> {
    // Parsing all of the stored run would stall the page. The engine escapes every other `<`.
    let html = html[html.find(&format!("<section id=\"{id}\">"))?..].split("</section>").next()?;
    let section =
        DomParser::new().ok()?.parse_from_string(html, SupportedType::TextHtml).ok()?.get_element_by_id(id)?;
    section.first_element_child()?.remove();
    Some(section)
}
