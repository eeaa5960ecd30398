//! The `ndlab` binary: flags, files and progress around the engine.

mod cache;
mod commands;
mod describe;
mod files;
mod flags;
mod host;
mod output;
mod pair_input;
mod pair_output;
mod progress;
mod reports;
mod scorer;
mod signals;
mod site;
mod tables;
mod terminal;

use clap::Parser;
use std::io::ErrorKind;
use std::process::ExitCode;

/// A lab for neural differential cryptanalysis.
///
/// Start with `ndlab train`, or try a built-in model: `ndlab sample | ndlab classify speck32-5r`.
/// For a cipher of your own, there are `ndlab cipher` and `ndlab screen`.
#[derive(Parser)]
#[command(version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    // With no desktop, Mesa's layer for choosing a GPU prints an "error" whenever Vulkan is asked for its devices.
    if ["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"].iter().all(|name| std::env::var_os(name).is_none()) {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    let Err(error) = Arguments::parse().command.run() else { return ExitCode::SUCCESS };
    // Whoever reads our output has seen enough.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if let Some(stopped) = error.downcast_ref::<signals::Stopped>() {
        terminal::note(stopped);
        // As a shell reports a process that the signal killed.
        return ExitCode::from(128 + stopped.signal);
    }
    terminal::note(format_args!("error: {error:#}"));
    ExitCode::FAILURE
}
