//! Words as rows of bits, highest bit first.

use super::widgets::{live, text};
use leptos::ev::KeyboardEvent;
use leptos::html::Button;
use leptos::prelude::*;

/// What a grid's cells depend on, apart from the words' values.
#[derive(Clone, PartialEq)]
pub struct Rows {
    pub names: Vec<String>,
    pub bits: usize,
}

/// A row, and a bit counted from the lowest.
type Cell = (usize, usize);

/// A row to read.
#[derive(Clone, Default, PartialEq)]
pub struct Line {
    pub name: String,
    pub words: Vec<u32>,
    /// The bits that have a frame, and those of them that are struck through.
    pub framed: Vec<u32>,
    pub struck: Vec<u32>,
    /// After the row.
    pub remark: String,
}

pub fn shown(label: &'static str, class: &'static str, bits: usize, lines: Vec<Line>) -> AnyView {
    let words = lines.first().map_or(1, |line| line.words.len());
    let row = |Line { name, words, framed, struck, remark }| {
        let cell = |index: usize| {
            let has =
                |words: &[u32]| words.get(index / bits).is_some_and(|word| word >> (bits - 1 - index % bits) & 1 == 1);
            let classes = [(has(&words), " set"), (has(&framed), " framed"), (has(&struck), " struck")];
            let class = classes.iter().filter(|(has, _)| *has).fold(String::from("bit"), |all, (_, class)| all + class);
            view! { <span class=class>{if has(&words) { "1" } else { "0" }}</span> }
        };
        let cells =
            view! { <span class="bits" aria-hidden="true">{(0..words.len() * bits).map(cell).collect_view()}</span> };
        word(name, cells.into_any(), remark.into_any())
    };
    grid(label, class, words * bits, lines.into_iter().map(row).collect())
}

fn hex(word: u32, bits: usize) -> String {
    format!("{word:00$x}", bits.div_ceil(4))
}

/// A grid whose bits flip. It is one stop for the Tab key, and the arrow keys move within it.
/// A bit may have a weight from -1 to 1, which is a bar below it or above it.
pub fn flippable(
    [label, class]: [&'static str; 2],
    rows: Memo<Option<Rows>>,
    (words, weights): (Memo<Vec<u32>>, Signal<Vec<f32>>),
    flip: Callback<Cell>,
) -> AnyView {
    // For a moment after a change of model, the cells may be those of another shape than the words.
    let value = move |row: usize| words.read().get(row).copied().unwrap_or_default();
    live(move || {
        let Rows { names, bits } = rows.get()?;
        let (last_row, highest) = (names.len() - 1, bits - 1);
        let current = RwSignal::new((0, highest));
        let buttons = StoredValue::new(Vec::from_iter((0..names.len() * bits).map(|_| NodeRef::<Button>::new())));
        let button = move |(row, bit): Cell| buttons.read_value()[row * bits + bit];
        let steer = move |event: KeyboardEvent, (row, bit): Cell| {
            let target = match event.key().as_str() {
                "ArrowLeft" => (row, highest.min(bit + 1)),
                "ArrowRight" => (row, bit.saturating_sub(1)),
                "ArrowUp" => (row.saturating_sub(1), bit),
                "ArrowDown" => (last_row.min(row + 1), bit),
                "Home" => (row, highest),
                "End" => (row, 0),
                _ => return,
            };
            event.prevent_default();
            if let Some(button) = button(target).get_untracked() {
                let _ = button.focus();
            }
        };
        let cell = |cell @ (row, bit): Cell| {
            let is_set = move || value(row) >> bit & 1 == 1;
            view! {
                <button
                    class=move || if is_set() { "bit set" } else { "bit" }
                    style=move || format!("--weight: {:.2}", weights.read().get(row * bits + highest - bit).unwrap_or(&0.0))
                    node_ref=button(cell)
                    aria-label=format!("{}, bit {bit}", names[row])
                    aria-pressed=move || is_set().to_string()
                    tabindex=move || if current.get() == cell { "0" } else { "-1" }
                    on:click=move |_| flip.run(cell)
                    on:focus=move |_| current.set(cell)
                    on:keydown=move |event| steer(event, cell)
                >
                    {text(move || u8::from(is_set()).to_string())}
                </button>
            }
        };
        let line = |row: usize| {
            let cells =
                view! { <span class="bits">{(0..bits).rev().map(|bit| cell((row, bit))).collect_view()}</span> };
            word(names[row].clone(), cells.into_any(), text(move || hex(value(row), bits)))
        };
        Some(grid(label, class, bits, (0..names.len()).map(line).collect()))
    })
}

fn word(name: String, cells: AnyView, remark: AnyView) -> AnyView {
    view! { <div class="word"><span class="name">{name}</span> {cells} <span class="hex">{remark}</span></div> }
        .into_any()
}

fn grid(label: &'static str, class: &'static str, bits: usize, rows: Vec<AnyView>) -> AnyView {
    view! {
        <div class=format!("grid {class}") role="group" aria-label=label style=format!("--bits: {bits}")>
            <div class="word ruler" aria-hidden="true">
                <span class="bits">{(0..bits).rev().map(|bit| view! { <span>{bit.to_string()}</span> }).collect_view()}</span>
            </div>
            {rows}
        </div>
    }
    .into_any()
}
