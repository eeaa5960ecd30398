//! Work that follows the visitor's changes, however fast they come.

use futures::channel::mpsc;
use futures::{Stream, StreamExt};
use leptos::prelude::*;
use leptos::task::spawn_local;

/// Does the work on each value of `source`, but skips those that a later one has overtaken. Gives whether it is behind.
pub fn follow<T: 'static>(source: impl Fn() -> Option<T> + 'static, work: impl AsyncFn(T) + 'static) -> RwSignal<bool> {
    let ((changes, mut changed), is_busy) = (mpsc::unbounded(), RwSignal::new(false));
    Effect::new(move || {
        if let Some(value) = source() {
            is_busy.set(true);
            let _ = changes.unbounded_send(value);
        }
    });
    spawn_local(async move {
        while let Some(mut latest) = changed.next().await {
            while let Ok(later) = changed.try_recv() {
                latest = later;
            }
            work(latest).await;
            is_busy.set(changed.size_hint().0 > 0);
        }
    });
    is_busy
}
