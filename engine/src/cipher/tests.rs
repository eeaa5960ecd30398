use super::*;
use crate::program::word_mask;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// SPECK-32/64 in plain Rust: the round keys, and the block after each round.
pub fn speck(key: [u16; 4], [mut x, mut y]: [u16; 2], rounds: usize) -> (Vec<u32>, Vec<u32>) {
    let (mut k, mut l, mut states) = (vec![key[3]], vec![key[2], key[1], key[0]], Vec::new());
    for i in 0..rounds {
        x = x.rotate_right(7).wrapping_add(y) ^ k[i];
        y = y.rotate_left(2) ^ x;
        states.extend([x, y]);
        l.push(k[i].wrapping_add(l[i].rotate_right(7)) ^ i as u16);
        k.push(k[i].rotate_left(2) ^ l[i + 3]);
    }
    (widened(&k[..rounds]), widened(&states))
}

/// The same for SIMON-32/64, with its constants from their shift register.
fn simon(key: [u16; 4], [mut x, mut y]: [u16; 2], rounds: usize) -> (Vec<u32>, Vec<u32>) {
    let (mut k, mut z, mut states) = (vec![key[3], key[2], key[1], key[0]], vec![1; 5], Vec::new());
    for i in 0..rounds {
        (x, y) = (y ^ (x.rotate_left(1) & x.rotate_left(8)) ^ x.rotate_left(2) ^ k[i], x);
        states.extend([x, y]);
        let t = k[i + 3].rotate_right(3) ^ k[i + 1];
        k.push(0xfffc ^ z[i] ^ k[i] ^ t ^ t.rotate_right(1));
        z.push(z[i + 4] ^ z[i + 2] ^ z[i + 1] ^ z[i]);
    }
    (widened(&k[..rounds]), widened(&states))
}

impl Cipher {
    pub(super) fn encrypt(&self, key: &[u32], plaintext: &[u32], rounds: usize) -> Result<Vec<u32>, CipherError> {
        Ok(self.encryption(rounds)?.evaluate(&[plaintext, key].concat()))
    }
}

pub fn widened(words: &[u16]) -> Vec<u32> {
    words.iter().map(|&word| word.into()).collect()
}

pub fn toy(bits: usize, round: &str) -> String {
    format!(
        "cipher: toy\nword bits: {bits}\nblock: a b\nkey: k m\nrounds: 6\nschedule: k, m = m + i, k\nround:\n{round}\n"
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn built_in_ciphers_agree_with_plain_rust(key: [u16; 4], block: [u16; 2], end: usize) {
        for (name, plain) in [("speck32/64", speck as fn(_, _, _) -> _), ("simon32/64", simon)] {
            let cipher = Cipher::built_in(name)?;
            let end = 1 + end % cipher.rounds();
            let (round_keys, states) = plain(key, block, end);
            let (key, block) = (widened(&key), widened(&block));
            prop_assert_eq!(&cipher.states(end)?.evaluate(&[&block[..], &key].concat()), &states);
            let states = [block, states].concat();
            let (earlier, last) = (&states[2 * end - 2..][..2], &states[2 * end..]);
            prop_assert_eq!(cipher.encrypt(&key, &states[..2], end)?, last);
            prop_assert_eq!(cipher.decryption(end)?.evaluate(&[last, &key].concat()), &states[..2]);
            prop_assert_eq!(cipher.last_round_undone(end)?.evaluate(&[last, &round_keys[end - 1..]].concat()), earlier);
        }
    }

    #[test]
    fn decryption_undoes_every_reversible_statement(bits in 4..=32_usize, words: [u32; 4]) {
        let round = "a += (b << 2) ^ (b >> 1) ^ k\nb -= (a * 3) | m\nt = a\na = ~(k - b)\nb = (i ^ t) >>> 3\nb = a + b";
        let cipher = Cipher::parse(&toy(bits, round), "toy")?;
        let words = words.map(|word| word >> (32 - bits));
        let ciphertext = cipher.encrypt(&words[2..], &words[..2], 6)?;
        prop_assert!(ciphertext.iter().all(|&word| word <= word_mask(bits)));
        prop_assert_eq!(cipher.decryption(6)?.evaluate(&[&ciphertext, &words[2..]].concat()), &words[..2]);
    }

}

#[test]
fn every_operator_means_what_it_says() {
    let round = "a, b = (((a * 3) - b + 9) | (k << 5)) & ~1, (b >> 2) ^ (a <<< 3)";
    let (a, b, k) = (0xb7_u8, 0xfa_u8, 0x0d_u8);
    let expected = [(a.wrapping_mul(3).wrapping_sub(b).wrapping_add(9) | k << 5) & !1, b >> 2 ^ a.rotate_left(3)];
    let cipher = Cipher::parse(&toy(8, round), "toy").unwrap();
    assert_eq!(cipher.encrypt(&[k.into(), 0], &[a.into(), b.into()], 1).unwrap(), expected.map(u32::from));
    assert!(matches!(cipher.decryption(1), Err(CipherError::Irreversible { .. })));
    assert_eq!(cipher.to_string(), "toy (from a file, with no test vector)");
}

#[test]
fn names_are_read_in_every_spelling() {
    for name in ["speck3264", "Speck32/64", "SPECK-32/64", "Speck_32_64", "speck_32_64", "speck32"] {
        assert_eq!(Cipher::built_in(name).unwrap().to_string(), "speck32/64");
    }
    for (name, meant) in
        [("speck64", "speck64/128"), ("PRESENT", "present-80"), ("skinny", "skinny64/192"), ("tea", "tea")]
    {
        assert_eq!(Cipher::built_in(name).unwrap().name(), meant);
    }
    for name in ["speck", "speck64/64", ""] {
        assert!(Cipher::built_in(name).unwrap_err().to_string().contains("there are speck32/64, speck48/72"));
    }
}

#[test]
fn the_whole_catalogue_has_its_vectors_and_decrypts() {
    for name in Cipher::built_in_names() {
        let cipher = Cipher::built_in(name).unwrap();
        let note = if name.starts_with("aes") { " (no published test vector)" } else { "" };
        assert_eq!((cipher.to_string(), cipher.reference()), (format!("{name}{note}"), name));
        assert!(!format!("{:?}", cipher.check().unwrap()).contains("warning"), "{name}");
        assert!(cipher.default_difference().is_some(), "{name}");
    }
}

/// Small-scale AES in plain Rust, with its S-box from the field's inverse and an affine map.
fn aes(bits: u32, mut key: [u32; 4], mut state: [u32; 4], rounds: usize) -> Vec<u32> {
    let (polynomial, turns, constant) =
        if bits == 4 { (0x13, &[0, 2, 3][..], 6) } else { (0x11b, &[0, 1, 2, 3, 4][..], 0x63) };
    let double = |x: u32| (x << 1) ^ ((x >> (bits - 1)) * polynomial);
    let product = |x: u32, y: u32| (0..bits).rev().fold(0, |sum, bit| double(sum) ^ (x * (y >> bit & 1)));
    let s = |x: u32| {
        let inverse = (0..1 << bits).find(|&y| product(x, y) == 1).unwrap_or(0);
        turns
            .iter()
            .fold(constant, |sum, turn| sum ^ (inverse << turn | inverse >> (bits - turn)) & word_mask(bits as usize))
    };
    let add = |state: [u32; 4], key: [u32; 4]| [0, 1, 2, 3].map(|index| state[index] ^ key[index]);
    let mut power = 1;
    for round in 1..=rounds {
        let [a, d, c, b] = add(state, key).map(s);
        let mixed = |x, y| product(x, 3) ^ product(y, 2);
        state = if round < rounds { [mixed(a, b), mixed(b, a), mixed(c, d), mixed(d, c)] } else { [a, b, c, d] };
        let [first, second] = [key[0] ^ s(key[3]) ^ power, key[1] ^ s(key[2])];
        (key, power) = ([first, second, key[2] ^ first, key[3] ^ second], double(power));
    }
    add(state, key).into()
}

#[test]
fn small_scale_aes_agrees_with_plain_rust_and_decrypts() {
    for (name, bits) in [("aes-2-2-4", 4), ("aes-2-2-8", 8)] {
        let (cipher, words) = (Cipher::built_in(name).unwrap(), crate::pairs::random_words(0, 8 * 40, bits));
        for (words, rounds) in words.as_chunks::<4>().0.chunks(2).zip((1..=10).cycle()) {
            let ciphertext = cipher.encrypt(&words[0], &words[1], rounds).unwrap();
            assert_eq!(ciphertext, aes(bits as u32, words[0], words[1], rounds), "{name}, {rounds} rounds");
            assert_eq!(cipher.decryption(rounds).unwrap().evaluate(&[&ciphertext[..], &words[0]].concat()), words[1]);
        }
    }
    // From an implementation in Python that shares nothing with these two. No vector is published.
    assert_eq!(aes(4, [2, 0xb, 7, 0xe], [6, 0xb, 0xc, 1], 10), [5, 1, 5, 0xf]);
}

#[test]
fn an_s_box_of_any_width_gives_each_of_its_entries() {
    for bits in 1..=8 {
        let entries = crate::pairs::random_words(1, 1 << bits, bits);
        let cipher = Cipher::parse(&toy(bits, &format!("a = S[b]\nconstants: S = {entries:?}")), "toy").unwrap();
        assert!((0..).zip(&entries).all(|(b, &entry)| cipher.encrypt(&[0, 0], &[0, b], 1).unwrap() == [entry, b]));
    }
}
