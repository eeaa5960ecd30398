use crate::files;
use crate::terminal::{note_field, print};
use anyhow::{Result, bail};
use serde_json::json;
use std::path::Path;

/// Encrypt or decrypt one block
#[derive(clap::Args)]
pub struct Encrypt {
    /// In hex, such as 6574/694c
    #[arg(required = true, value_name = "PLAINTEXT")]
    block: Vec<String>,
    /// A built-in cipher or a cipher file
    #[arg(long, value_name = "NAME|FILE", default_value = "speck32/64")]
    cipher: String,
    /// In hex, as the designers print it, such as 1918111009080100
    #[arg(long, value_name = "HEX", default_value = "", hide_default_value = true)]
    key: String,
    /// [default: all of them]
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,
    /// Take the block as a ciphertext, and undo the rounds
    #[arg(long)]
    decrypt: bool,
    /// Print the block after every round, and that round's key words. A file's vector may fail for this
    #[arg(long)]
    trace: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Encrypt {
    pub fn run(self) -> Result<()> {
        let cipher = files::cipher(&self.cipher, Path::new("")).or_else(|error| {
            let Some(cipher) = files::unchecked_cipher(&self.cipher).ok().filter(|_| self.trace) else {
                return Err(error);
            };
            note_field("warning", error);
            Ok(cipher)
        })?;
        let (notation, rounds) = (cipher.notation(), self.rounds.unwrap_or(cipher.rounds()));
        if self.key.is_empty() && notation.key_words > 0 {
            bail!("{} needs a --key of {} bits", cipher.name(), notation.key_bits());
        }
        let (key, given) = (notation.read_key(&self.key)?, notation.read_block(&self.block.join(" "))?);
        let with_key = |block: &[u32]| [block, &key].concat();
        let plaintext =
            if self.decrypt { cipher.decryption(rounds)?.evaluate(&with_key(&given)) } else { given.clone() };
        let states = cipher.states(rounds)?.evaluate(&with_key(&plaintext));
        let blocks = std::iter::once(&plaintext[..]).chain(states.chunks(notation.block_words));
        let blocks: Vec<String> = blocks.map(|block| notation.show(block)).collect();

        note_field("cipher", format_args!("{cipher}, {rounds} of {} rounds", cipher.rounds()));
        note_field("key", notation.show(&key));
        note_field("block", notation.show(&given));
        if self.json {
            return print(json!({
                "cipher": cipher.name(),
                "rounds": rounds,
                "key": notation.show(&key),
                "plaintext": blocks[0],
                "ciphertext": blocks[rounds],
                "states": blocks[1..],
            }));
        }
        if self.trace {
            let keys = cipher.key_states(rounds)?.evaluate(&key);
            let mut keys = keys.chunks(notation.key_words.max(1)).map(|key| format!("  key {}", notation.show(key)));
            print(format_args!("  0 {}", blocks[0]))?;
            return blocks.iter().enumerate().skip(1).try_for_each(|(round, block)| {
                let finish = if round == rounds && cipher.has_finish() { "  and the finish" } else { "" };
                print(format_args!("{round:3} {block}{}{finish}", keys.next().unwrap_or_default()))
            });
        }
        print(&blocks[if self.decrypt { 0 } else { rounds }])
    }
}
