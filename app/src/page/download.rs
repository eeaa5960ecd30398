//! Fetching a file, and handing one to the visitor.

use crate::protocol::describe;
use engine::model::Model;
use gloo_net::http::Request;
use js_sys::{Reflect, Uint8Array};
use leptos::prelude::{document, set_timeout, window};
use std::time::Duration;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    AbortController, HtmlAnchorElement, ReadableStreamDefaultReader, ReferrerPolicy, RequestCredentials, RequestMode,
    Url,
};

/// An address as the browser itself reads it, from this page.
pub fn resolve(address: &str) -> Result<Url, String> {
    Url::new_with_base(address, &window().location().href().map_err(describe)?).map_err(describe)
}

pub fn is_on_this_site(url: &Url) -> bool {
    url.origin() == window().origin()
}

/// Ask the visitor before calling this with an address on another site.
pub async fn download(url: &Url) -> Result<Vec<u8>, String> {
    // An address on this site cannot redirect to another, and no other gets cookies or learns of this page.
    let mode = if is_on_this_site(url) { RequestMode::SameOrigin } else { RequestMode::Cors };
    let transfer = AbortController::new().map_err(describe)?;
    let request = Request::get(&url.href())
        .mode(mode)
        .credentials(RequestCredentials::SameOrigin)
        .referrer_policy(ReferrerPolicy::NoReferrer)
        .abort_signal(Some(&transfer.signal()));
    let response = request.send().await.map_err(|_| {
        format!(
            "{} could not be fetched; the host is out of reach, or does not let this site read the file",
            url.href()
        )
    })?;
    if !response.ok() {
        return Err(format!("{} answered with status {}", url.href(), response.status()));
    }

    // Piece by piece, because a server need not say how much it will send.
    let reader: ReadableStreamDefaultReader = response.body().ok_or("the file is empty")?.get_reader().unchecked_into();
    let mut bytes = Vec::new();
    loop {
        let result = JsFuture::from(reader.read()).await.map_err(|_| "the download broke off")?;
        let Ok(piece) = Reflect::get(&result, &"value".into()).and_then(JsCast::dyn_into::<Uint8Array>) else {
            return Ok(bytes);
        };
        bytes.extend(piece.to_vec());
        if bytes.len() > Model::MAX_BYTES {
            transfer.abort();
            return Err(format!("the file is over the limit of {} bytes", Model::MAX_BYTES));
        }
    }
}

/// As a download of the browser's.
pub fn save(name: &str, blob: wasm_bindgen::JsValue) {
    let address = gloo_file::ObjectUrl::from(blob.unchecked_into::<web_sys::Blob>());
    let anchor: HtmlAnchorElement = document().create_element("a").expect("that is a tag").unchecked_into();
    anchor.set_href(&address);
    anchor.set_download(name);
    anchor.click();
    // Some browsers read it only after the visitor has chosen a folder.
    set_timeout(move || drop(address), Duration::from_secs(600));
}
