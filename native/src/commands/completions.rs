use crate::terminal::print_lines;
use clap::CommandFactory;

/// Print a script that completes commands and flags in a shell
///
/// For bash: `ndlab completions bash > ~/.local/share/bash-completion/completions/ndlab`
#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Arguments::command(), "ndlab", &mut script);
        print_lines(&script)
    }
}
