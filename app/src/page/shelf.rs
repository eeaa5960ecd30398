//! The visitor's own models, which the browser keeps in IndexedDB by their SHA-256.

use crate::protocol::parse;
use engine::model::Listing;
use rexie::{ObjectStore, Rexie, Transaction, TransactionMode};
use std::error::Error;
use wasm_bindgen::JsValue;

/// Each model has its file in the first, and its listing as JSON in the second.
const STORES: [&str; 2] = ["files", "listings"];

type Outcome<T> = Result<T, Box<dyn Error>>;

async fn begin(mode: TransactionMode) -> Outcome<Transaction> {
    let builder = STORES
        .iter()
        .fold(Rexie::builder("ndlab").version(1), |all, name| all.add_object_store(ObjectStore::new(name)));
    Ok(builder.build().await?.transaction(&STORES, mode)?)
}

async fn commit(transaction: Transaction) -> Outcome<()> {
    if transaction.done().await?.is_committed() { Ok(()) } else { Err("its storage is full or turned off".into()) }
}

pub async fn keep(listing: &Listing, file: &JsValue) -> Outcome<()> {
    let (transaction, key) = (begin(TransactionMode::ReadWrite).await?, JsValue::from(&listing.sha256));
    for (store, value) in STORES.into_iter().zip([file, &serde_json::to_string(listing)?.into()]) {
        transaction.store(store)?.put(value, Some(&key)).await?;
    }
    commit(transaction).await
}

pub async fn forget(sha256: &str) -> Outcome<()> {
    let transaction = begin(TransactionMode::ReadWrite).await?;
    for store in STORES {
        transaction.store(store)?.delete(sha256.into()).await?;
    }
    commit(transaction).await
}

pub async fn listings() -> Outcome<Vec<Listing>> {
    let all = begin(TransactionMode::ReadOnly).await?.store(STORES[1])?.get_all(None, None).await?;
    let mut listings =
        all.iter().map(|json| parse(&json.as_string().unwrap_or_default())).collect::<Result<Vec<Listing>, _>>()?;
    listings.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(listings)
}

/// Its name and its file.
pub async fn get(sha256: &str) -> Outcome<(String, JsValue)> {
    let name = listings().await?.into_iter().find(|listing| listing.sha256 == sha256).map(|listing| listing.name);
    let file = begin(TransactionMode::ReadOnly).await?.store(STORES[0])?.get(sha256.into()).await?;
    Ok(name
        .zip(file)
        .ok_or("its model is kept in another browser, or was removed; ask for a link from “Copy a link to this”")?)
}
