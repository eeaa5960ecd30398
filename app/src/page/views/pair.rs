//! The pair, its difference, and the words that the model reads.

use super::bits::{self, Rows};
use super::widgets::{button, field, panel, text, unless_hidden};
use crate::page::Lab;
use engine::model::Control;
use leptos::prelude::*;

/// Bits that are named in words.
const NAMED: usize = 4;

pub fn pair(lab: Lab) -> AnyView {
    let classifier = lab.classifier;
    let words = Memo::new(move |_| {
        classifier.shown.read().as_ref().map(|shown| shown.specimen.pair.clone()).unwrap_or_default()
    });
    let notation = Memo::new(move |_| classifier.shown.read().as_ref().map(|shown| shown.notation()));
    // Changes only with the shape, so that a flipped bit keeps its button and the focus.
    let rows = Memo::new(move |_| {
        notation.get().map(|it| Rows { names: word_names(it.block_words, &["C", "C′"]), bits: it.bits })
    });
    let difference_rows =
        Memo::new(move |_| notation.get().map(|it| Rows { names: word_names(it.block_words, &["Δ"]), bits: it.bits }));
    let half = move || words.read_untracked().len() / 2;
    let difference = Memo::new(move |_| {
        words.with(|words| words.iter().zip(&words[half()..]).map(|(first, second)| first ^ second).collect())
    });
    let flip = move |blocks: usize| Callback::new(move |(word, bit)| classifier.flip(blocks * half() + word, bit));
    let problem = RwSignal::new(String::new());
    let body = view! {
        <div class="controls">
            {unless_hidden(lab, Control::Entry, move |lab| entry(lab, problem))}
            {button("Draw a real pair", move || classifier.draw(true))}
            {button("Draw a random pair", move || classifier.draw(false))}
        </div>
        {unless_hidden(lab, Control::Entry, move |lab| maker(lab, problem))}
        <p id="pair-problem" class="field-problem" aria-live="polite">{text(move || problem.get())}</p>
        {bits::flippable(["Bits of the pair", ""], rows, (words, Signal::default()), flip(0))}
        <h3>"Difference" <span class="aside">"C ⊕ C′"</span></h3>
        {bits::flippable(["Difference", "derived"], difference_rows, (difference, Signal::default()), flip(1))}
    };
    panel("pair", "Ciphertext pair", "Flip a bit: click it, or use arrows and Space.", body)
}

fn entry(Lab { classifier, .. }: Lab, problem: RwSignal<String>) -> AnyView {
    let typed = RwSignal::new(String::new());
    // Any new pair, a typed one too, is echoed in the canonical form.
    Effect::new(move || {
        let [pair, _] = classifier.shown.read().as_ref().map(|shown| shown.texts()).unwrap_or_default();
        typed.set(pair);
        problem.set(String::new());
    });
    let enter = move |event| {
        problem
            .set(classifier.enter(&event_target_value(&event)).err().map(|error| error.to_string()).unwrap_or_default())
    };
    view! {
        <input
            type="text"
            aria-label="Pair"
            aria-describedby="pair-problem"
            aria-invalid=move || (!problem.read().is_empty()).to_string()
            autocomplete="off"
            autocapitalize="off"
            spellcheck="false"
            prop:value=typed
            on:change=enter
        />
    }
    .into_any()
}

fn maker(Lab { classifier, .. }: Lab, problem: RwSignal<String>) -> AnyView {
    let [key, plaintext] = [(); 2].map(|()| RwSignal::new(String::new()));
    Effect::new(move || {
        let (shown, study) = (classifier.shown.read_untracked(), classifier.study.read());
        if let (Some(shown), Some(trace)) = (&*shown, study.as_ref().and_then(|study| study.trace.as_ref())) {
            let [_, own] = shown.texts();
            key.set(own);
            plaintext.set(shown.notation().show(&trace.plaintext));
        }
    });
    let make = move |is_real| {
        let made = classifier.make(&key.get_untracked(), &plaintext.get_untracked(), is_real);
        problem.set(made.err().map(|error| error.to_string()).unwrap_or_default());
    };
    view! {
        <details>
            <summary>"Make one from a key and a plaintext"</summary>
            <div class="controls">
                {field("Key", key.into(), Box::new(move |text| key.set(text)))}
                {field("Plaintext", plaintext.into(), Box::new(move |text| plaintext.set(text)))}
                {button("Make a real pair", move || make(true))}
                {button("Make a random pair", move || make(false))}
            </div>
        </details>
    }
    .into_any()
}

pub fn inputs(Lab { classifier, rivals, place, .. }: Lab) -> AnyView {
    let rows = Memo::new(move |_| {
        classifier
            .shown
            .read()
            .as_ref()
            .map(|shown| Rows { names: shown.model.card.inputs.clone(), bits: shown.notation().bits })
    });
    let words =
        Memo::new(move |_| classifier.study.read().as_ref().map(|study| study.inputs.clone()).unwrap_or_default());
    let shares = move || rivals.shares.get().filter(|_| place.shows(Control::Reasons)).unwrap_or_default();
    let weights = Memo::new(move |_| {
        let shares = shares();
        let most = shares.iter().fold(f32::MIN_POSITIVE, |most, share| share.abs().max(most));
        shares.iter().map(|share| share / most).collect()
    });
    let legend = move || {
        let (Rows { names, bits }, mut rest) = (rows.get()?, Vec::from_iter(shares().into_iter().enumerate()));
        let mut largest = || {
            let (index, share) =
                rest.swap_remove((0..rest.len()).max_by(|&a, &b| rest[a].1.abs().total_cmp(&rest[b].1.abs()))?);
            Some(format!("{} bit {} ({share:+.2})", names.get(index / bits)?, bits - 1 - index % bits))
        };
        let named = (0..NAMED).map(|_| largest()).collect::<Option<Vec<_>>>()?.join(", ");
        Some(format!(
            "A bar above a bit speaks for real, and one below for random, by integrated gradients. The largest shares of the logit: {named}."
        ))
    };
    let toggle = Callback::new(move |(word, bit)| classifier.toggle(word, bit));
    let body = view! {
        {bits::flippable(["Input words", "derived weighed"], rows, (words, weights.into()), toggle)}
        <p class="aside">{text(move || legend().unwrap_or_default())}</p>
    };
    panel("inputs", "Input words", "All that the model sees. These flip too.", body)
}

fn word_names(count: usize, blocks: &[&str]) -> Vec<String> {
    let words: Vec<String> = match count {
        2 => vec!["left".into(), "right".into()],
        count => (0..count).map(|index| index.to_string()).collect(),
    };
    blocks.iter().flat_map(|block| words.iter().map(move |word| format!("{block} {word}"))).collect()
}
