use super::*;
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
    fn encrypt(&self, key: &[u32], plaintext: &[u32], rounds: usize) -> Result<Vec<u32>, CipherError> {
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
    fn built_in_ciphers_agree_with_plain_rust(key: [u16; 4], block: [u16; 2], ends: [usize; 2]) {
        for (name, plain) in [("speck32/64", speck as fn(_, _, _) -> _), ("simon32/64", simon)] {
            let cipher = Cipher::built_in(name)?;
            let end = 1 + ends[0] % cipher.rounds();
            let start = ends[1] % end;
            let (round_keys, states) = plain(key, block, end);
            let (key, block) = (widened(&key), widened(&block));
            prop_assert_eq!(&cipher.states(end)?.evaluate(&[&block[..], &key].concat()), &states);
            prop_assert_eq!(cipher.round_keys(start..end)?.evaluate(&key), &round_keys[start..]);
            let states = [block, states].concat();
            let (earlier, last) = (&states[2 * start..][..2], &states[2 * end..]);
            prop_assert_eq!(cipher.encrypt(&key, &states[..2], end)?, last);
            prop_assert_eq!(cipher.decryption(start..end)?.evaluate(&[last, &key].concat()), earlier);
            let by_round_keys = cipher.decryption_by_round_keys(start..end)?;
            prop_assert_eq!(by_round_keys.evaluate(&[last, &round_keys[start..]].concat()), earlier);
        }
    }

    #[test]
    fn decryption_undoes_every_reversible_statement(bits in 4..=32_usize, words: [u32; 4]) {
        let round = "a += (b << 2) ^ (b >> 1) ^ k\nb -= (a * 3) | m\nt = a\na = ~(k - b)\nb = (i ^ t) >>> 3\nb = a + b";
        let cipher = Cipher::parse(&toy(bits, round), "toy")?;
        let words = words.map(|word| word >> (32 - bits));
        let ciphertext = cipher.encrypt(&words[2..], &words[..2], 6)?;
        prop_assert!(ciphertext.iter().all(|&word| word <= crate::program::word_mask(bits)));
        prop_assert_eq!(cipher.decryption(0..6)?.evaluate(&[&ciphertext, &words[2..]].concat()), &words[..2]);
    }

    #[test]
    fn a_damaged_file_is_read_or_refused(edits in prop::collection::vec((0..1400_usize, "[ -~\n\u{e9}]{0,2}"), 1..3)) {
        for (_, source) in BUILT_IN {
            let mut source = source.to_string();
            for (at, text) in &edits {
                let at = source.floor_char_boundary(at % source.len());
                source.replace_range(at..source.ceil_char_boundary(at + 1), text);
            }
            if let Err(error) = Cipher::parse(&source, "damaged") {
                prop_assert!(error.to_string().contains("--> damaged:"), "{}", error);
            }
        }
    }
}

#[test]
fn every_operator_means_what_it_says() {
    let round = "a, b = (((a * 3) - b + 9) | (k << 5)) & ~1, (b >> 2) ^ (a <<< 3)";
    let (a, b, k) = (0xb7_u8, 0xfa_u8, 0x0d_u8);
    let expected = [(a.wrapping_mul(3).wrapping_sub(b).wrapping_add(9) | k << 5) & !1, b >> 2 ^ a.rotate_left(3)];
    let cipher = Cipher::parse(&toy(8, round), "toy").unwrap();
    assert_eq!(cipher.encrypt(&[k.into(), 0], &[a.into(), b.into()], 1).unwrap(), expected.map(u32::from));
    assert!(matches!(cipher.decryption(0..1), Err(CipherError::Irreversible { .. })));
    assert_eq!(cipher.to_string(), "toy (from a file, with no test vector)");
}

#[test]
fn names_are_read_in_every_spelling() {
    for name in ["speck3264", "Speck32/64", "SPECK-32/64", "Speck_32_64", "speck_32_64", "speck32"] {
        assert_eq!(Cipher::built_in(name).unwrap().to_string(), "speck32/64");
    }
    for name in Cipher::built_in_names() {
        let cipher = Cipher::built_in(name).unwrap();
        assert_eq!((cipher.name(), cipher.citations().len()), (name, 1));
    }
    for name in ["speck", "speck64/128", ""] {
        assert!(Cipher::built_in(name).unwrap_err().to_string().contains("there are speck32/64, simon32/64"));
    }
}

#[test]
fn a_file_from_windows_is_the_same_cipher() {
    let source = format!("\u{feff}{}", BUILT_IN[0].1.replace('\n', " \r\n").replace("rounds:", "Rounds :"));
    assert_eq!(
        Cipher::parse(&source, "file").unwrap().encryption(22),
        Cipher::built_in("speck32").unwrap().encryption(22)
    );
}

#[test]
fn faults_point_at_their_line() {
    let (deep, long) = (format!("{}y", "(".repeat(5000)), format!("y{}", " ^ y".repeat(2000)));
    for (right, wrong, line, message) in [
        (">>> 7) + y", ">>> 8) + y", 19, "the test vector fails"),
        ("(y <<< 2) ^ x", "y <<< 2 ^ x", 9, "add brackets"),
        ("(y <<< 2) ^ x", "(y <<< 16) ^ x", 9, "from 0 to 15"),
        ("(y <<< 2) ^ x", "(y <<< 2) ^ z", 9, "`z` is not known"),
        ("(y <<< 2) ^ x", "(y <<< 2 ", 9, "expected `)`"),
        ("(y <<< 2) ^ x", "y ^ 0x10000", 9, "16-bit word"),
        ("(y <<< 2) ^ x", "y ^ 0040", 9, "hex or decimal"),
        ("(y <<< 2) ^ x", "y, x", 9, "1 names on the left, but 2"),
        ("(y <<< 2) ^ x", &deep, 9, "nest at most"),
        ("(y <<< 2) ^ x", &long, 9, "at most 1024 operations"),
        ("y = (y", "Y = (y", 9, "never read"),
        ("y = (y", "k = (y", 9, "cannot change"),
        ("rounds: 22", "rounds: 9999", 5, "from 1 to 512"),
        ("rounds: 22", "cycles: 22", 5, "unknown heading"),
        ("rounds: 22", "", 1, "no `rounds:`"),
        ("round:", "", 8, "heading missing"),
        ("block: x y", "block: x x", 3, "name of its own"),
        ("0x0040/0000", "0x0/0", 21, "zero"),
        ("inputs: deep", "inputs: best", 22, "no such preset"),
        ("speck32/64", "a\u{1b}[2J", 1, "control"),
    ] {
        let error = Cipher::parse(&BUILT_IN[0].1.replacen(right, wrong, 1), "my.cipher").unwrap_err().to_string();
        assert!(error.contains(message) && error.contains(&format!("my.cipher:{line}:")), "{error}");
        assert!(!error.contains('\u{1b}'));
    }
    let short = Cipher::parse(&BUILT_IN[1].1.replace("1, 1, 0]", "1, 1]"), "my.cipher").unwrap_err();
    assert!(short.to_string().contains("30 entries, but this runs 31 times"));
    assert_eq!(Cipher::parse(&" ".repeat(MAX_SOURCE_BYTES + 1), "big"), Err(CipherError::TooLong("big".into())));
}
