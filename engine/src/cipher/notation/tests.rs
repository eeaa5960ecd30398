use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SPECK: Notation = Notation { bits: 16, block_words: 2, key_words: 4, limbs: 1 };

fn difference(text: &str) -> String {
    SPECK.read_difference(text).map_or_else(|error| error.to_string(), |words| SPECK.show_difference(&words))
}

fn pair(text: &str) -> String {
    SPECK.read_pair(text).map_or_else(|error| error.to_string(), |words| SPECK.show_pair(&words))
}

#[test]
fn differences_are_read_as_the_field_writes_them() {
    let gohr = "0x0040/0000|(0x0040,0)|(0x0040, 0x0000)|[0x40, 0]|[0x0040, 0]|0x400000|0x00400000|0x0040-0x0|40/0\
        |(64, 0)|0040 0000|00400000|0X40 / 0|0x40,0|diff_pos = 22|bit 22|[0,0,4,0,0,0,0,0]|(0x0040/0000)\
        |0000 0000 01000000\u{a0}00000000 00000000";
    gohr.split('|').for_each(|text| assert_eq!(difference(text), "0x0040/0000", "{text}"));
    for (text, canonical) in [
        ("0x40", "0x0000/0040"),
        ("(0, 0x40)", "0x0000/0040"),
        ("0x2800/0010", "0x2800/0010"),
        ("0x850A/9520", "0x850a/9520"),
        ("[0x2800/10]", "0x2800/0010"),
        ("(16, 8192)", "0x0010/2000"),
        ("(4194304)", "0x0040/0000"),
    ] {
        assert_eq!(difference(text), canonical, "{text}");
    }
}

#[test]
fn bad_differences_are_refused_by_cause() {
    for (text, cause) in [
        ("0x10000/0000", "too wide"),
        ("(65536, 0)", "too wide"),
        ("0x100000000", "too wide"),
        ("0x0000/0000", "zero"),
        ("0", "zero"),
        ("64", "hex or decimal"),
        ("96,0", "hex or decimal"),
        ("8000 8000", "hex or decimal"),
        ("(0040, 0000)", "looks like hex"),
        ("(850a, 9520)", "looks like hex"),
        ("diff_pos = 42", "0 to 31"),
        ("10\u{2217}\u{2217}", "truncated"),
        ("[20,21,22,14,15,23]", "expected 2 words"),
        ("", "expected 2 words"),
        ("0x40/0/0", "expected 2 words"),
        ("0x40/", "out of place"),
        ("(,64)", "out of place"),
        ("(64, -1)", "out of place"),
        ("(64, 0", "brackets"),
        ("0x", "not a hex number"),
        ("0x4g/0", "not a hex number"),
    ] {
        assert!(difference(text).contains(cause), "{text}: {}", difference(text));
    }
}

#[test]
fn pairs_are_words_blocks_or_bits() {
    let forms = "c65d/2696 a6a3/7b2a|C65D 2696 A6A3 7B2A|c65d2696 a6a37b2a|0xc65d2696,0xa6a37b2a|c65d2696a6a37b2a\
        |0xc65d/2696; 0xa6a3/7b2a|c65d/2696/a6a3/7b2a|((0xc65d, 0x2696), (0xa6a3, 0x7b2a))|[50781, 9878, 42659, 31530]\
        |[50781  9878 42659 31530]|c65d/2696\ta6a37b2a\
        |1100011001011101 0010011010010110 1010011010100011 0111101100101010";
    forms.split('|').for_each(|text| assert_eq!(pair(text), "c65d/2696 a6a3/7b2a", "{text}"));
    assert_eq!(pair("12345 6"), "0001/2345 0000/0006");
    assert_eq!(pair("1234 5678 9 10"), "1234/5678 0009/0010");
    for (text, cause) in [
        ("c65d/2696", "expected 4 words"),
        ("c65d2696", "expected 4 words"),
        ("c65d 2696", "one block or two"),
        ("(50781, 9878)", "one block or two"),
        ("c65d 2696 a6a3", "expected 4 words"),
        ("c65d/2696 a6a3", "expected 4 words"),
        ("2696 a6a3/7b2a", "expected 4 words"),
        ("c65d2696 a6a37b2a 0 1", "too wide"),
        ("50781,9878,42659,31530", "too wide"),
    ] {
        assert!(pair(text).contains(cause), "{text}: {}", pair(text));
    }
}

#[test]
fn keys_and_blocks_are_hex() {
    for text in ["1918 1110 0908 0100", "0x1918111009080100", "19181110 09080100", "(0x1918,0x1110,0x908,256)"] {
        assert_eq!(SPECK.show(&SPECK.read_key(text).unwrap()), "1918/1110/0908/0100", "{text}");
    }
    assert_eq!(SPECK.read_block("6565 6877"), Ok(vec![0x6565, 0x6877]));
    assert!(SPECK.read_key("1918 1110").is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_canonical_form_reads_back(bits in 1..=32_usize, block_words in 1..5_usize, words: [u32; 8]) {
        let notation = Notation { bits, block_words, key_words: 1, limbs: 1 };
        let pair: Vec<u32> = words[..2 * block_words].iter().map(|word| word >> (32 - bits)).collect();
        prop_assert_eq!(&notation.read_pair(&notation.show_pair(&pair))?, &pair);
        let block = &pair[..block_words];
        prop_assume!(block.iter().any(|&word| word != 0));
        prop_assert_eq!(notation.read_difference(&notation.show_difference(block))?, block);
    }
}

#[test]
fn a_wide_word_is_read_and_shown_whole() {
    let notation = Notation::new(48, 96, 96);
    for text in ["0x000000000080/800000000000", "(0x80, 0x800000000000)", "[128, 140737488355328]", "0x80800000000000"]
    {
        assert_eq!(notation.read_difference(text).unwrap(), [0, 0x80, 0x80_0000, 0], "{text}");
    }
    let pair = "0123456789ab/cdef01234567 89abcdef0123/456789abcdef";
    for text in [pair.into(), pair.replace('/', ""), pair.replace('/', ", 0x")] {
        assert_eq!(notation.show_pair(&notation.read_pair(&text).unwrap()), pair);
    }
    assert!(notation.read_block("1000000000000/0").unwrap_err().to_string().contains("48 bits"));
}
