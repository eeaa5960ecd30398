//! One file for each command.

mod attack;
mod bench;
mod cipher;
mod classify;
mod completions;
mod devices;
mod encrypt;
mod eval;
mod explain;
mod export;
mod export_site;
mod import;
mod info;
mod reproduce;
mod sample;
mod screen;
mod search;
mod serve;
mod share;
mod sweep;
mod table;
mod trail;
mod train;

#[derive(clap::Subcommand)]
pub enum Command {
    Train(Box<train::Train>),
    Eval(eval::Eval),
    Classify(classify::Classify),
    Explain(Box<explain::Explain>),
    Cipher(cipher::Cipher),
    Search(search::Search),
    Screen(screen::Screen),
    Sweep(sweep::Sweep),
    Attack(attack::Attack),
    Rank(attack::Rank),
    Profile(attack::Profile),
    Neutral(attack::Neutral),
    Table(table::Table),
    Trail(trail::Trail),
    Reproduce(reproduce::Reproduce),
    Encrypt(encrypt::Encrypt),
    Sample(sample::Sample),
    Info(info::Info),
    Import(import::Import),
    Export(export::Export),
    Share(share::Share),
    Serve(serve::Serve),
    ExportSite(export_site::ExportSite),
    Devices(devices::Devices),
    Bench(bench::Bench),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Train(command) => command.run(),
            Self::Eval(command) => command.run(),
            Self::Classify(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Cipher(command) => command.run(),
            Self::Search(command) => command.run(),
            Self::Screen(command) => command.run(),
            Self::Sweep(command) => command.run(),
            Self::Attack(command) => command.run(),
            Self::Rank(command) => command.run(),
            Self::Profile(command) => command.run(),
            Self::Neutral(command) => command.run(),
            Self::Table(command) => command.run(),
            Self::Trail(command) => command.run(),
            Self::Reproduce(command) => command.run(),
            Self::Encrypt(command) => command.run(),
            Self::Sample(command) => command.run(),
            Self::Info(command) => command.run(),
            Self::Import(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Share(command) => command.run(),
            Self::Serve(command) => command.run(),
            Self::ExportSite(command) => command.run(),
            Self::Devices(command) => command.run(),
            Self::Bench(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}
