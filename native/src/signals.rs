//! Lets a command finish what it is doing on Ctrl-C or SIGTERM. SIGHUP is left alone, so that `nohup` works.

use anyhow::Result;
use std::sync::{Arc, OnceLock};

/// The first of those signals, once it has come.
#[derive(Clone, Default)]
pub struct Signals(Arc<OnceLock<u8>>);

impl Signals {
    /// Call it before any other thread starts: they inherit which signals are held back.
    #[cfg(unix)]
    pub fn watch() -> Result<Self> {
        use nix::sys::signal::{SIGINT, SIGTERM, SigSet};
        use std::time::Instant;

        let (signals, first) = (SigSet::from_iter([SIGINT, SIGTERM]), Arc::new(OnceLock::new()));
        signals.thread_block()?;
        let watched = Self(first.clone());
        std::thread::spawn(move || {
            let mut since = None;
            while let Ok(signal) = signals.wait() {
                first.get_or_init(|| signal as u8);
                // One that is repeated by hand ends the process. `timeout` sends two at once.
                if since.get_or_insert_with(Instant::now).elapsed().as_secs() >= 1 {
                    std::process::exit(128 + signal as i32);
                }
            }
        });
        Ok(watched)
    }

    /// Here Ctrl-C ends the process, as a crash would.
    #[cfg(not(unix))]
    pub fn watch() -> Result<Self> {
        Ok(Self(Arc::default()))
    }

    pub fn received(&self) -> Option<u8> {
        self.0.get().copied()
    }
}

/// A signal ended a command early, and this says what became of its work.
#[derive(Debug)]
pub struct Stopped {
    pub signal: u8,
    pub message: String,
}

impl std::fmt::Display for Stopped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}
