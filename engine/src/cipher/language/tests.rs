use crate::cipher::tests::toy;
use crate::cipher::{Cipher, CipherError, MAX_SOURCE_BYTES};
use crate::pairs::{InputWords, random_words};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The file that "Add a cipher" starts with.
fn guide() -> &'static str {
    include_str!("../../../../docs/add-a-cipher.md").split("```text\n").nth(1).unwrap().split("```").next().unwrap()
}

fn refusal(source: &str) -> String {
    Cipher::parse(source, "my.cipher").unwrap_err().to_string()
}

/// One round of a toy on the words a, b, k and m, by both kinds of program.
fn one_round(cipher: &Cipher, words: [u64; 4]) -> [u64; 2] {
    let notation = cipher.notation();
    let limbs = notation.read_key(&format!("{:#x} {:#x}", words[0], words[1])).unwrap();
    let key = notation.read_key(&format!("{:#x} {:#x}", words[2], words[3])).unwrap();
    let found = cipher.encrypt(&key, &limbs, 1).unwrap();
    let planes = |limbs: &[u32]| -> Vec<u32> {
        limbs
            .iter()
            .flat_map(|limb| (0..notation.bits).rev().map(move |bit| (limb >> bit & 1).wrapping_neg()))
            .collect()
    };
    // With the block as the difference, the other block is zero.
    let other = cipher.encrypt(&key, &vec![0; limbs.len()], 1).unwrap();
    let inputs = planes(&[&limbs[..], &key, &limbs, &vec![0; key.len()]].concat());
    let difference = Vec::from_iter(found.iter().zip(other).map(|(first, second)| first ^ second));
    assert_eq!(cipher.sliced_difference(1).unwrap().evaluate(&inputs), planes(&difference));
    let shown = notation.show(&found);
    <[_; 2]>::try_from(Vec::from_iter(shown.split('/').map(|word| u64::from_str_radix(word, 16).unwrap()))).unwrap()
}

/// Words that make carries run far, and any others.
fn words() -> impl Strategy<Value = [u64; 4]> {
    prop::array::uniform4(prop_oneof![
        Just(0),
        Just(1),
        Just(u64::MAX),
        Just(u64::from(u32::MAX)),
        any::<u64>(),
        any::<u64>()
    ])
}

/// Pieces of the language, in any order.
fn soup() -> impl Strategy<Value = String> {
    let pieces = "a b k i t last S P f( permute( ( ) [ ] .. , = ^= <<< >> || + - * / % @ & ~ if == not return ; \n 0 1 3 7 64 0xff \
                  0x7fffffffffffffffffffffffffffffff";
    prop::collection::vec(prop::sample::select(Vec::from_iter(pieces.split(' '))), 0..9)
        .prop_map(|pieces| pieces.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn words_of_any_width_compute_as_integers_do(bits in 2..=64_u32, words in words(), by in 0..64_u32) {
        let (mask, by) = (u64::MAX >> (64 - bits), by % bits);
        let [a, b, k, m] = words.map(|word| word & mask);
        let turned = (a << by | a.unbounded_shr(bits - by)) & mask;
        let round = format!("a, b = ((a <<< {by}) + b) ^ (k & ~m), (b * k - a) | (m >> {by})");
        let cipher = Cipher::parse(&toy(bits as usize, &round), "toy")?;
        let expected = [turned.wrapping_add(b) ^ (k & !m), b.wrapping_mul(k).wrapping_sub(a) | m >> by];
        prop_assert_eq!(one_round(&cipher, [a, b, k, m]), expected.map(|word| word & mask));
    }

    #[test]
    fn an_s_box_works_on_each_group_and_on_each_column(size in 1..=8_usize, groups in 1..=8_usize, words in words()) {
        let (bits, entries) = (size * groups, random_words(words[2], 1 << size, size));
        let words = words.map(|word| word >> (64 - bits));
        let rows = Vec::from_iter((0..size).rev().map(|row| format!("b[{}..{}]", (row + 1) * groups - 1, row * groups)));
        let round = format!("a = S[a]; b = S[{}]\nconstants: S = {entries:?}", rows.join(", "));
        let place = |group: usize, bit: usize| [group * size + bit, bit * groups + group];
        let expected = [0, 1].map(|word| {
            (0..groups).fold(0, |result, group| {
                let index: u64 = (0..size).map(|bit| (words[word] >> place(group, bit)[word] & 1) << bit).sum();
                (0..size).fold(result, |result, bit| result | u64::from(entries[index as usize] >> bit & 1) << place(group, bit)[word])
            })
        });
        prop_assert_eq!(one_round(&Cipher::parse(&toy(bits, &round), "toy")?, words), expected);
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_at_a_line(
        name in prop::sample::select(vec!["speck32", "simon48/72", "present", "skinny64/128", "xtea", "lea", "aes-2-2-4"]),
        edits in prop::collection::vec((any::<usize>(), "[ -~\n\u{e9}]{0,2}"), 1..3),
    ) {
        let mut source = Cipher::built_in(name)?.source().to_string();
        for (at, text) in &edits {
            let at = source.floor_char_boundary(at % source.len());
            source.replace_range(at..source.ceil_char_boundary(at + 1), text);
        }
        if let Err(error) = Cipher::parse(&source, "damaged") {
            prop_assert!(error.to_string().contains("--> damaged:"), "{}", error);
        }
    }

    #[test]
    fn any_statement_is_refused_at_a_line_or_decrypts_if_it_claims_to(soups in prop::collection::vec(soup(), 20)) {
        let rest = "constants:\nS = [3, 0, 1, 2]\nP = [1, 0]\nfield: 0x13\nfunction f(x): return x <<< 1";
        for soup in soups {
            match Cipher::parse(&toy(8, &format!("a ^= b {soup}\n{rest}")), "soup").and_then(|cipher| cipher.check()) {
                Ok(_) | Err(CipherError::Irreversible { .. }) => {}
                Err(error) => prop_assert!(error.to_string().contains("--> soup:"), "{}", error),
            }
        }
    }
}

#[test]
fn the_guides_cipher_is_speck_however_it_is_saved() {
    let windows =
        format!("\u{feff}{}", guide().replace('\n', " \r\n").replace("rounds:", "Rounds :").replace("    ", "\t"));
    for source in [guide(), &windows] {
        let cipher = Cipher::parse(source, "file").unwrap();
        assert_eq!(cipher.to_string(), "myspeck (from a file)");
        assert_eq!(
            cipher.encrypt(&[1, 2, 3, 4], &[5, 6], 9),
            Cipher::built_in("speck32").unwrap().encrypt(&[1, 2, 3, 4], &[5, 6], 9)
        );
    }
}

#[test]
fn faults_point_at_their_line() {
    let (right, deep) = ("(y <<< beta) ^ x", format!("{}y", "(".repeat(5000)));
    for (right, wrong, at, message) in [
        ("alpha = 7", "alpha = 8", "ciphertext", "the test vector fails"),
        (right, "y <<< 2 ^ x", right, "add brackets"),
        (right, "(y <<< 16) ^ x", right, "from 0 to 15"),
        (right, "(y <<< x) ^ x", right, "of no word"),
        (right, "(y <<< 2) ^ z", right, "`z` is not known"),
        (right, "(y <<< 2 ", right, "expected `)`"),
        (right, "y ^ 0x10000", right, "16-bit word"),
        (right, "y ^ 0040", right, "hex or decimal"),
        (right, "y ^ x[7..0]", right, "16 bits meets one of 8"),
        (right, "y[0..7] || x[7..0]", right, "[7..0]"),
        (right, "y[16]", right, "from 0 to 15"),
        (right, "y ^ (1 / (i - 3))", right, "1 / 0 is undefined"),
        (right, "y >> 16 - beta", right, "add brackets"),
        (right, "(y <<< beta) \u{2295} x", right, "typeset symbol"),
        (right, "(y <<< beta) ^ x // mix", right, "starts with #"),
        ("beta = 2", "beta = 2, gamma = 1", "parameters:", "nothing reads `gamma`"),
        (right, "y\nconstants: S = [6 5 C A]", "", "as in 0xC"),
        (right, "y\nfield: 0x1b", "", "highest term"),
        (right, "y, x", right, "1 names on the left, but 2"),
        (right, "y @ 2", right, "a `field:` heading"),
        (right, "S[y]\nconstants: S = [0, 1, 2]", right, "3 entries, but an S-box"),
        (right, "S[y]\nconstants: S = [0, 1, 2, 4]", right, "4 is too large"),
        (right, "y ^ R[i]\nconstants: R = [0, 1, 2]", right, "reads entry 3"),
        (right, "permute(y, P)\nconstants: P = [0, 1, 1, 2]", right, "it has 1 twice"),
        (right, "y\nconstants: P = [0, 1", "", "no `]`"),
        (right, "f(y)\nfunction f(x): x ^ 1", "", "must end with `return`"),
        (right, &deep, right, "nest at most"),
        ("y = (y", "Y = (y", right, "never read"),
        ("y = (y", "k = (y", right, "cannot change"),
        ("rounds: 22", "rounds: 9999", "rounds:", "from 1 to 512"),
        ("rounds: 22", "cycles: 22", "rounds:", "unknown heading"),
        ("rounds: 22", "", "cipher:", "no `rounds:`"),
        ("block: x y", "block: x x", "block:", "name of its own"),
        ("block: x y", "block: x(13) y", "block:", "must divide"),
        ("block: x y", "block: x(512) y", "block:", "at most 512 bits"),
        ("word bits: 16", "word bits: 65", "word bits:", "from 1 to 64"),
        ("myspeck", "a\u{1b}[2J", "cipher:", "control"),
    ] {
        let line =
            guide().lines().position(|line| !at.is_empty() && line.contains(at)).map(|line| format!("{}:", line + 1));
        let error = refusal(&guide().replacen(right, wrong, 1));
        assert!(
            error.contains(message) && error.contains(&format!("my.cipher:{}", line.unwrap_or_default())),
            "{error}"
        );
        assert!(!error.contains('\u{1b}'));
    }
}

#[test]
fn no_file_takes_long_or_grows_without_bounds() {
    let doubling: String = (1..30).map(|n| format!("function f{n}(x): return f{0}(x) + f{0}(x)\n", n - 1)).collect();
    let numbers = doubling.replace("(x): return f", "(x): return x + f");
    for (round, cause) in [
        ("a = f(a)\nfunction f(x): return f(x)".into(), "nest at most"),
        (format!("a = f29(a)\nfunction f0(x): return x\n{doubling}"), "too large"),
        (format!("a ^= f29(1)\nfunction f0(x): return x\n{numbers}"), "too large"),
        (format!("t = a\n{}a = t[0]", "t = t || t\n".repeat(40)), "at most 2048 bits"),
        ("a = a * b\n".repeat(5000), "too large"),
        ("a ^= 1 << 126 << 126".into(), "too large"),
    ] {
        let error = refusal(&toy(32, &round));
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(Cipher::parse(&" ".repeat(MAX_SOURCE_BYTES + 1), "big"), Err(CipherError::TooLong("big".into())));
}

#[test]
fn whitening_and_a_different_last_round_hold_at_any_number_of_rounds() {
    let cipher =
        Cipher::parse(&toy(8, "a += b\na, b = b, a if not last\nstart: a ^= k\nfinish: b ^= k + i"), "toy").unwrap();
    // The key words are (1, 2), then (2, 1), then (2, 2).
    assert_eq!(cipher.encrypt(&[1, 2], &[4, 7], 1).unwrap(), [12, 7 ^ 3]);
    assert_eq!(cipher.encrypt(&[1, 2], &[4, 7], 2).unwrap(), [19, 12 ^ 4]);
    cipher.check().unwrap();
    assert!(matches!(cipher.last_round_undone(2), Err(CipherError::Finished(_))));
    assert!(matches!(cipher.check_steps(), Err(CipherError::Uneven(_))));
}

#[test]
fn an_inverse_is_derived_bit_by_bit_and_through_matrices_or_else_written_and_checked() {
    for round in ["a ^= a >> 3", "a = (a << 5) | (a >> 11)", "a[7..0], b[15..8] = b[15..8], a[7..0] + k[7..0]"] {
        Cipher::parse(&toy(16, round), "toy").unwrap().check().unwrap();
    }
    let matrix = "a, b = S[a ^ k], b + a\na, b = (a @ 2) ^ (b @ 3) ^ m, (a @ 3) ^ (b @ 2)\na ^= (a <<< 5) ^ (a <<< 7)";
    let with_s_box =
        |entries: &str| Cipher::parse(&toy(16, &format!("{matrix}\nfield: 0x11b\nconstants: S = {entries}")), "toy");
    with_s_box("[2, 0, 3, 1]").unwrap().check().unwrap();
    assert!(with_s_box("[2, 0, 3, 3]").unwrap().check().unwrap_err().to_string().contains("0x3 twice"));
    let error = Cipher::parse(&toy(8, "b *= 3"), "toy").unwrap().check().unwrap_err().to_string();
    assert!(error.contains("`b` does not follow"), "{error}");
    Cipher::parse(&toy(8, "b *= 3\ninverse: b *= 171"), "toy").unwrap().check().unwrap();
    assert!(refusal(&toy(8, "b *= 3\ninverse: b *= 171 if i != 4")).contains("where i is 4"));
}

#[test]
fn a_variant_has_no_vector_until_one_is_pinned_and_the_original_still_guards_it() {
    let speck = Cipher::built_in("speck32").unwrap();
    assert_eq!(Cipher::from_reference("speck32,alpha=7").unwrap(), speck);
    let variant = Cipher::from_reference("speck32, beta=2, alpha=0x8").unwrap();
    assert_eq!(variant.to_string(), "speck32/64 with alpha = 8 (no published test vector)");
    assert_eq!(Cipher::from_reference(variant.reference()), speck.with_parameters("alpha=8"));
    assert!(Cipher::from_reference("speck32,gamma=1").unwrap_err().to_string().contains("has n, m, alpha, beta"));

    let own = Cipher::parse(guide(), "file").unwrap().with_parameters("alpha=8").unwrap();
    assert!(refusal(&own.source().replace("+ y", "- y")).contains("the test vector fails"));
    let pinned = format!("{}{}", own.source(), own.pin().unwrap().unwrap());
    let cipher = Cipher::parse(&pinned, "file").unwrap();
    assert_eq!((cipher.to_string().contains("pinned vector and no published one"), cipher.pin()), (true, Ok(None)));
    assert!(refusal(&pinned.replace("+ y", "+ y + (alpha - 7)")).contains("pin a new one"));
}

#[test]
fn a_key_that_is_partly_unused_is_pointed_out() {
    let cipher = Cipher::parse(&toy(8, "a ^= k & 0x0f; a, b = b, a"), "toy").unwrap();
    assert!(format!("{:?}", cipher.check().unwrap()).contains("8 of the key's 16 bits change nothing"));
}

#[test]
fn wide_and_uneven_words_become_input_words() {
    let words = |cipher: &str, list: &str, pair: &[u32]| {
        let inputs = InputWords::new(&Cipher::built_in(cipher).unwrap(), list).unwrap();
        (inputs.names().collect::<Vec<_>>().join(", "), inputs.program().evaluate(pair))
    };
    assert_eq!(words("katan", "raw", &[1, 2, 3, 4]).1, [1, 2, 3, 4]);
    assert_eq!(words("katan", "xor", &[1, 2, 4, 8]).1, [5, 10]);
    assert_eq!(
        words("speck128", "d = x + y'", &[0, u32::MAX, 0, 0, 0, 0, 0, 1]),
        ("d[63..32], d[31..0]".into(), vec![1, 0])
    );
}
