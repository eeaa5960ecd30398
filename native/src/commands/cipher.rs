use crate::files;
use crate::output::Output;
use crate::terminal::{field, note_field, print};
use anyhow::{Result, bail};
use engine::cipher::{Cipher as Design, MAX_SOURCE_BYTES};
use engine::report::Form;
use serde_json::json;
use std::path::Path;

/// List the built-in ciphers, print one's file, or check your own
#[derive(clap::Args)]
pub struct Cipher {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// The built-in ciphers, with their sizes
    List,
    /// Print a cipher's file, to start your own from it
    Show {
        #[arg(value_name = "NAME")]
        cipher: String,
    },
    /// Run a cipher's test vectors, and test that decryption undoes encryption
    Check {
        /// Perhaps with other parameters, as in my.cipher,alpha=8
        #[arg(value_name = "NAME|FILE")]
        cipher: String,
        /// Where the file has no vector, add one from what it computes now, so that a later slip shows
        #[arg(long)]
        pin: bool,
    },
}

impl Cipher {
    pub fn run(self) -> Result<()> {
        match &self.action {
            None | Some(Action::List) => self.list(),
            Some(Action::Show { cipher }) => {
                let cipher = files::cipher(cipher, Path::new(""))?;
                let lines = cipher.source().replace('\t', "    ").lines().collect::<Vec<_>>().join("\n");
                if self.json { print(json!({ "source": cipher.source() })) } else { print(lines) }
            }
            Some(Action::Check { cipher, pin }) => self.check(cipher, *pin),
        }
    }

    fn list(&self) -> Result<()> {
        let ciphers = Design::built_in_names().map(Design::built_in).collect::<Result<Vec<_>, _>>()?;
        if self.json {
            return print(json!({ "ciphers": Vec::from_iter(ciphers.iter().map(describe)) }));
        }
        print(format_args!("{:13} {:>5} {:>4} {:>4} {:>6}  inputs", "cipher", "block", "key", "word", "rounds"))?;
        ciphers.iter().try_for_each(|cipher| {
            let (name, sizes, rounds, presets) =
                (cipher.name(), cipher.notation(), cipher.rounds(), cipher.preset_names());
            let (block, key, word) = (sizes.block_bits(), sizes.key_bits(), sizes.word_bits());
            print(format_args!("{name:13} {block:5} {key:4} {word:4} {rounds:6}  {presets}"))
        })
    }

    fn check(&self, name: &str, pins: bool) -> Result<()> {
        let mut cipher = files::cipher(name, Path::new(""))?;
        let mut report = cipher.check()?;
        if pins {
            pin(name, &cipher)?;
            cipher = files::cipher(name, Path::new(""))?;
            report = cipher.check()?;
        }
        if self.json {
            let mut object = describe(&cipher);
            object["report"] = json!(report);
            return print(object);
        }
        print(Form::Text.render(&[report]).trim_end())?;
        if cipher.vectors().is_empty() && !cipher.is_built_in() {
            print(field("next", "add a published vector under `test:`, or record one with --pin"))?;
        }
        Ok(())
    }
}

fn describe(cipher: &Design) -> serde_json::Value {
    let sizes = cipher.notation();
    json!({
        "name": cipher.title(), "block_bits": sizes.block_bits(), "key_bits": sizes.key_bits(),
        "word_bits": sizes.word_bits(), "rounds": cipher.rounds(), "vectors": cipher.vectors(),
    })
}

fn pin(name: &str, cipher: &Design) -> Result<()> {
    let (path, _) = files::cipher_file(name, Path::new(""));
    if !path.is_file() {
        bail!("only a file takes a vector; make one with `ndlab cipher show {} > my.cipher`", cipher.name());
    }
    let Some(lines) = cipher.pin()? else {
        note_field("note", "it has a vector for these parameters, so none is added");
        return Ok(());
    };
    let text = files::text(&files::read(&path, MAX_SOURCE_BYTES)?)?;
    let lines = if text.ends_with(['\n', '\r']) { lines } else { format!("\n{lines}") };
    let text = format!("{text}{}", if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines });
    if text.contains(char::REPLACEMENT_CHARACTER) {
        bail!("{} is not UTF-8, so writing it again would damage it; save it as UTF-8 first", path.display());
    }
    // A file at one of the limits stays as it is.
    Design::parse(&text, &path.to_string_lossy())?;
    Output::new(&path, true)?.write(text.as_bytes())?;
    note_field("pinned", format_args!("a vector in {}", path.display()));
    Ok(())
}
