//! From the last two round keys to the whole key: peel one more round, try every key of the round before, run the key
//! schedule backwards, and check against the pairs.

use super::AttackError;
use super::challenge::on_blocks;
use super::recovery::{Attack, Guess};
use crate::pairs::Pairs;
use crate::program::{Builder, Runner};
use rayon::prelude::*;

/// Guesses at the second key from the end that are followed, and at the third for each.
const SECONDS: usize = 8;
const THIRDS: usize = 32;

impl Attack<'_> {
    /// Only a key that encrypts every plaintext to its ciphertext.
    pub async fn whole_key(
        &self,
        plaintexts: &[Pairs],
        ciphertexts: &[Pairs],
        guess: &Guess,
    ) -> Result<Option<Vec<u32>>, AttackError> {
        let (cipher, rounds) = (self.cipher(), self.plan.rounds);
        let (encryption, backwards) = (cipher.encryption(rounds)?, cipher.key_from_round_keys(rounds)?);
        // From the four round keys, the earliest first, and a plaintext to its ciphertext.
        let mut builder = Builder::default();
        let (round_keys, block) = (builder.inputs(backwards.inputs), builder.inputs(cipher.notation().block_words));
        let key = builder.inline(&backwards, &round_keys);
        let ciphertext = builder.inline(&encryption, &[block, key].concat());
        let trial = Runner::new(&builder.finish(&ciphertext), 1);

        let every = Vec::from_iter(0..self.guides[0].peeler.keys() as u32);
        let [plaintext, ciphertext] = [plaintexts, ciphertexts].map(|all| all[0].row(0)[..ciphertext.len()].to_vec());
        let completed = |later: [u32; 3]| {
            let found = trial.run(every.len(), &every, &[&later[..], &plaintext].concat());
            let fits = |&&at: &&u32| found[at as usize..].iter().step_by(every.len()).eq(&ciphertext);
            let mut keys = every.iter().filter(fits).map(|&first| backwards.evaluate(&[&[first], &later[..]].concat()));
            keys.find(|key| plaintexts.iter().zip(ciphertexts).all(|(p, c)| on_blocks(&encryption, p, key) == *c))
        };

        let deeper = self.deepened(ciphertexts, std::slice::from_ref(guess), &[]).await?.swap_remove(0);
        for Guess { structure, keys, .. } in self.verified(ciphertexts, deeper).await?.iter().take(SECONDS) {
            let pairs = self.peeled(ciphertexts, *structure, &keys[..2]);
            let thirds = self.guides[2].rivals(self.host, &pairs, keys[2]).await?.into_par_iter().take(THIRDS);
            if let Some(key) =
                thirds.by_exponential_blocks().find_map_first(|third| completed([third.0, keys[1], keys[0]]))
            {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }
}
