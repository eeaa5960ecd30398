//! What can be checked of a cipher without a second implementation, and pinning a vector.

use super::{Cipher, CipherError, assignments};
use crate::pairs::random_words;
use crate::program::{Builder, Runner};
use crate::report::{Part, Report};

/// Blocks on which it is tried whether a bit matters.
const TRIALS: usize = 64;

impl Cipher {
    /// Decrypts what it encrypts, and reports that with what loading has shown.
    pub fn check(&self) -> Result<Report, CipherError> {
        let mut ends = vec![1, self.rounds().div_ceil(2), self.rounds()];
        ends.dedup();
        for &rounds in &ends {
            let (notation, mut builder) = (self.notation(), Builder::default());
            let (block, key) = (builder.inputs(notation.block_words), builder.inputs(notation.key_words));
            let there = builder.inline(&self.encryption(rounds)?, &[block, key.clone()].concat());
            let back = builder.inline(&self.decryption(rounds)?, &[there, key].concat());
            if !self.rounds.changes_nothing(&builder.finish(&back)) {
                return Err(CipherError::WrongInverse(self.name.clone()));
            }
        }
        let notation = self.notation();
        let (block, key, word) = (notation.block_bits(), notation.key_bits(), notation.word_bits());
        let mut rows = vec![
            ("sizes", format!("block of {block} bits, key of {key}, in words of {word}")),
            ("rounds", self.rounds().to_string()),
        ];
        rows.extend((!self.parameters.is_empty()).then(|| ("parameters", assignments(&self.parameters))));
        for vector in &self.vectors {
            rows.push((
                if vector.is_pinned { "pinned vector" } else { "test vector" },
                format!("passes: {}", vector.source),
            ));
        }
        if self.vectors.is_empty() {
            rows.push(("test vector", "none, so nothing shows that this is the cipher that was meant".into()));
        }
        let ends: Vec<String> = ends.iter().map(usize::to_string).collect();
        let how = if self.rounds.each[0].backward.is_some() { "as written" } else { "derived" };
        rows.push(("decryption", format!("{how}; undoes encryption of random blocks after round {}", ends.join(", "))));
        match self.idle_key_bits()? {
            0 => {}
            idle => {
                rows.push(("warning", format!("{idle} of the key's {key} bits change nothing; is the schedule whole?")))
            }
        }
        let table = Part::table(
            "What was checked",
            ["what", "result"],
            rows.into_iter().map(|(what, result)| [what.into(), result.into()]),
        );
        Ok(Report { id: "check".into(), title: self.to_string(), parts: vec![table] })
    }

    fn idle_key_bits(&self) -> Result<usize, CipherError> {
        let (notation, encryption) = (self.notation(), self.encryption(self.rounds())?);
        let runner = Runner::new(&encryption, encryption.inputs);
        let columns = random_words(0, encryption.inputs * TRIALS, notation.bits);
        let unchanged = runner.run(TRIALS, &columns, &[]);
        let is_idle = |bit: &usize| {
            let (mut columns, word) = (columns.clone(), notation.block_words + bit / notation.bits);
            columns[word * TRIALS..][..TRIALS].iter_mut().for_each(|key| *key ^= 1 << (bit % notation.bits));
            runner.run(TRIALS, &columns, &[]) == unchanged
        };
        Ok((0..notation.key_bits()).filter(is_idle).count())
    }

    /// Lines to add to the file, which hold it to what it computes now. None where it has a vector.
    pub fn pin(&self) -> Result<Option<String>, CipherError> {
        let notation = self.notation();
        let words = random_words(0, notation.block_words + notation.key_words, notation.bits);
        let (plaintext, key) = words.split_at(notation.block_words);
        let ciphertext = self.encryption(self.rounds())?.evaluate(&words);
        let mut lines = String::from("\npinned: computed from this file, to catch later slips\n");
        // All of them, so that the vector outlives a change of their defaults.
        if !self.parameters.is_empty() {
            lines += &format!("    {}\n", assignments(&self.parameters));
        }
        for (name, words) in [("key", key), ("plaintext", plaintext), ("ciphertext", &ciphertext)] {
            if !words.is_empty() {
                lines += &format!("    {name} = {}\n", notation.show(words));
            }
        }
        Ok(self.vectors.is_empty().then_some(lines))
    }
}
