use super::lines::{Line, LineReader};
use super::npy::{Element, Header};
use super::*;
use crate::cipher::Notation;
use crate::pairs::random_words;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::io::{BufReader, Cursor};

const SPECK: Notation = Notation { bits: 16, block_words: 2, key_words: 4, limbs: 1 };

fn whole(parts: impl Iterator<Item = Result<Part, FileError>>) -> Result<Part, String> {
    let mut all = Part::default();
    for part in parts {
        all.append(part.map_err(|error| error.to_string())?);
    }
    Ok(all)
}

/// A few bytes at a time, so that lines and their breaks are cut.
fn read_text(text: &[u8], notation: Notation, labels: Labels) -> Result<Part, String> {
    whole(TextReader::new(BufReader::with_capacity(7, text), notation, labels))
}

/// The pairs, and the number of titles.
fn read(text: &str) -> Result<(Vec<String>, usize), String> {
    let Part { rows, notes, .. } = read_text(text.as_bytes(), SPECK, Labels::Ignored)?;
    Ok((
        rows.chunks(4).map(|pair| SPECK.show_pair(pair)).collect(),
        notes.iter().filter(|it| it.starts_with("line")).count(),
    ))
}

fn read_arrays(bytes: Vec<u8>, notation: Notation) -> Result<Part, String> {
    let reader = ArrayReader::new(Box::new(Cursor::new(bytes)), None, notation, Labels::Trusted, &|_| unreachable!());
    whole(reader.map_err(|error| error.to_string())?)
}

fn npy(element: Element, shape: &[u64], elements: &[u8]) -> Vec<u8> {
    [&Header { element, is_by_column: false, shape: shape.into() }.to_bytes(), elements].concat()
}

#[test]
fn files_are_read_as_people_save_them() {
    for (text, titles) in [
        ("c65d/2696 a6a3/7b2a\n\n# a comment\n0001 0678 921e 0001 # another", 0),
        ("pair,label\nc65d/2696 a6a3/7b2a,0\npair,label\n0001/0678 921e/0001,1\n,", 0),
        ("Run of 2024-03-01;;\n;;\n\"Label\";\"Pair\";\n0;\"c65d/2696 a6a3/7b2a\";\n1;1/678 921e/1;", 1),
        ("pair,note\n\"(0xc65d, 0x2696, 0xa6a3, 0x7b2a)\",\"a, b\"\n1 678 921e 1", 0),
        ("c65d2696 a6a37b2a 1.5e-09 0\n10678 921e0001 1 1", 0),
        ("c65d\t2696\ta6a3\t7b2a\t0\n1\t678\t921e\t1\t1", 0),
        ("\"c65d\",\"2696\",\"a6a3\",\"7b2a\",,\n\"1\",\"678\",\"921e\",\"1\",,", 0),
        (",ct0a,ct0b,ct1a,ct1b\n0,c65d,a6a3,2696,7b2a\n1,1,921e,678,1", 0),
        ("# C1 C0\na6a37b2a   c65d2696\n921e0001 10678", 0),
        ("id,c0,c1,c2,c3\n7,c65d,2696,a6a3,7b2a\n8,1,678,921e,1", 1),
        (",0,1,2,3\n0,c65d,2696,a6a3,7b2a\n1,1,678,921e,1", 1),
        ("0,1,2,3,4\nc65d,2696,a6a3,7b2a,0\n1,678,921e,1,1", 1),
        ("ct0_l,ct1_l,ct0_r,ct1_r\nc65d,a6a3,2696,7b2a\n1,921e,678,1", 0),
        ("{\"pair\": [50781, 9878, 42659, 31530]}\n{\"pair\":[1,1656,37406,1]}", 0),
        (
            "5.078100000000000000e+04 9.878000000000000000e+03 4.265900000000000000e+04 3.153000000000000000e+04\n\
             1.000000000000000000e+00 1.656000000000000000e+03 3.740600000000000000e+04 1.000000000000000000e+00",
            0,
        ),
        ("0,1,2,3\nc65d,2696,a6a3,7b2a\n1,678,921e,1", 1),
        ("Pairs of SPECK with difference 0x0040/0000\nc65d2696 a6a37b2a 0.0\n10678 921e0001 1.0e+00", 1),
        ("pair label\nc65d/2696 a6a3/7b2a random\n1/678 921e/1 real", 1),
        ("{\"pair\": \"c65d/2696 a6a3/7b2a\", \"label\": 0}\n{\"pair\":\"1/678 921e/1\"}", 0),
    ] {
        let pairs = vec!["c65d/2696 a6a3/7b2a".into(), "0001/0678 921e/0001".into()];
        assert_eq!(read(text), Ok((pairs, titles)), "{text}");
    }
}

#[test]
fn a_doubtful_row_is_refused_and_never_skipped() {
    for (text, cause) in [
        ("c65g/2696 a6a3/7b2a\n1/2 3/4", "not a hex number"),
        ("xc65d2696 a6a37b2a\n1/2 3/4", "not a hex number"),
        ("pair,label\nc65d/2696,1", "expected 4 words"),
        ("c0l,c0r,c1l,c1r\nnot known,2696,a6a3,7b2a", "expected 4 words"),
        (",a6a37b2a,0\n,921e0001,1", "end in a label"),
        ("c65d 2696 a6a3 1", "end in a label"),
        ("1/2 3/4\n#N/A", "expected 4 words"),
        ("1/2 3/4\nTotal", "expected 4 words"),
        ("c65d 2696 a6a3 7b2a 1\nc65d 2696 a6a3 1", "expected 4 words"),
        ("c65d 2696 a6a3 7b2a 1\nc65d 2696 a6a3 7b2a", "does not end"),
        ("c65d 2696 a6a3 7b2a\n1 c65d 2696 a6a3 1", "expected 4 words"),
        ("c0l,c0r,c1l,c1r,label\nc65d,2696,a6a3,1", "does not fit"),
        ("c0l,c0r,c1l,c1r\nc65d,,a6a3,1", "does not fit"),
        ("c0l,c0r,c1l,c1r\n0,c65d,2696,a6a3,1", "does not fit"),
        ("pair,note\n1/2 3/4,\"open", "does not fit"),
        ("c65d,,2696,a6a3,7b2a", "out of place"),
        ("c65d,1.00E+10,a6a3,7b2a", "out of place"),
        ("50781 9878 42659 31530", "looks decimal"),
        ("50781,9878,42659,31530,1", "looks decimal"),
        (",c0l,c0r,c1l,c1r\n0,50781,9878,42659,31530", "looks decimal"),
        ("\x1f\x08\0\0", "not text"),
        ("{\"words\": [1, 2, 3, 4]}", "JSON"),
        (&"some prose\n".repeat(30), "cannot read"),
    ] {
        let error = read(text).expect_err(text);
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn labels_are_read_in_each_form() {
    let rows = |row: fn(&str) -> String| ["1", "Real", "0.0", "false", "1"].map(row).join("\r\n");
    for text in [
        format!("My pairs\n{}", rows(|label| format!("0001/0002 0003/0004 {label} # note"))),
        format!("# mine\r{}", rows(|label| format!("00010002 00030004 0.5 {label}"))),
        format!("# mine\nLabel;Pair\n{}", rows(|label| format!("{label};0011/0002 0003/0004"))),
        format!("#\n{}", rows(|label| format!(r#"{{"pair":"0011/0002 0003/0004","label":"{label}"}}"#)))
            .replace(r#""1""#, "1"),
    ] {
        let Part { labels, notes, .. } = read_text(text.as_bytes(), SPECK, Labels::Read).unwrap();
        assert_eq!((labels, notes.len()), ([true, true, false, false, true].map(Some).into(), 1), "{text}");
    }
    for (text, cause) in
        [("pair,label\r\n\r\n0001/0002 0003/0004,maybe", "line 3: \"maybe\" is no label"), ("\n", "no pairs")]
    {
        assert!(read_text(text.as_bytes(), SPECK, Labels::Read).unwrap_err().contains(cause));
    }
}

/// Headers, with a row that gives a pattern.
const FORMS: [(&str, &str); 7] = [
    ("", "c65d/2696 a6a3/7b2a"),
    ("", "0xc65d, 0x2696, 0xA6A3, 0x2a, 1"),
    ("", "c65d2696 6a37b2a 1.5e-09 0"),
    ("c0,c1", "c65d2696,a6a37b2a"),
    (",ct0a,ct0b,ct1a,ct1b,Label", "17,c65d,a6a3,2696,7b2a,real"),
    ("pair;score;verdict", "\"c65d/2696 a6a3/7b2a\";0.25;random"),
    ("", r#"{"pair": "c65d/2696 a6a3/7b2a", "label": 1}"#),
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_row_that_fits_a_pattern_reads_as_the_general_reader_has_it(
        (header, row) in prop::sample::select(&FORMS),
        slips in prop::collection::vec((0..64_usize, 0..4_usize, "[01a-gx.,;/ \"#(+-]{0,3}"), 1..3),
    ) {
        let mut reader = LineReader::new(SPECK, Labels::Read);
        reader.read(header)?;
        let Line::Pair(words, label) = reader.read(row)? else { panic!("{row}") };
        let (pattern, mut line) = (reader.pattern(row, &words, label).expect(row), row.to_owned());
        assert!(pattern.read(format!("{row}\n").as_bytes(), &mut Vec::new()).is_some());
        for (at, length, slip) in slips {
            let at = at % line.len();
            line.replace_range(at..line.len().min(at + length), &slip);
        }
        let mut fast = Vec::new();
        if let Some((label, _)) = pattern.read(format!("{line}\n").as_bytes(), &mut fast) {
            // The pattern also takes a label that JSON would not, such as `+1`.
            match reader.read(&line) {
                Err(LineError::Json(_)) => {}
                general => prop_assert_eq!(general, Ok(Line::Pair(fast, label)), "{}", line),
            }
        }
    }
}

#[test]
fn what_is_written_reads_back_at_every_size() {
    for (word, words) in [(16, 2), (4, 4), (1, 32), (11, 2), (24, 2), (32, 4), (48, 2), (64, 2), (32, 16)] {
        let notation = Notation::new(word, word * words, 0);
        let labels = Vec::from_iter((0..99).map(|index| Some(index % 3 == 0)));
        let part =
            Part { rows: random_words(1, 99 * 2 * notation.block_words, notation.bits), labels, notes: Vec::new() };
        let logits = Vec::from_iter((0..99).map(|index| index as f32 - 49.5));
        for style in [TextStyle::Csv, TextStyle::Text, TextStyle::Gohr, TextStyle::JsonLines] {
            for logits in [None, Some(&logits[..])] {
                let writer = TextWriter { notation, style };
                let lines = writer.lines(&part.rows, &part.labels, logits).unwrap();
                let read =
                    read_text(&[writer.header(logits.is_some()).as_bytes(), &lines].concat(), notation, Labels::Read);
                let has_labels = logits.is_none() || style == TextStyle::Gohr;
                let labels = if has_labels { part.labels.clone() } else { vec![None; 99] };
                assert_eq!(read, Ok(Part { labels, ..part.clone() }), "{word} bits, {style:?}");
            }
        }
        for pairs in [Column::Bits, Column::Words] {
            let spools = [pairs, Column::Labels, Column::Scores].map(|column| (column, Cursor::new(Vec::new())));
            let (mut writer, mut file) = (ArrayWriter::new(notation, spools.into()), Cursor::new(Vec::new()));
            writer.push(&part, &logits).unwrap();
            writer.write_npz(&mut file).unwrap();
            assert_eq!(read_arrays(file.into_inner(), notation), Ok(part.clone()), "{word} bits, {pairs:?}");
        }
    }
}

#[test]
fn an_array_that_is_not_these_pairs_is_refused_with_the_cause() {
    let [bytes, wide] = [1, 4].map(|size| Element::new(b'u', size));
    for (file, cause) in [
        (npy(bytes, &[1, 128], &[0; 128]), "shape (1, 128), but these pairs need (n, 64)"),
        (npy(bytes, &[1, 4, 16], &[0; 64]), "shape (1, 4, 16)"),
        (npy(bytes, &[1, 4], &[0; 4]), "hold 8 bits"),
        (npy(bytes, &[2, 64], &[0; 127]), "is cut"),
        (npy(bytes, &[1, 64], &[0; 65]), "has more after it"),
        (npy(bytes, &[1 << 62, 64], &[]), "is cut"),
        (npy(bytes, &[0, 64], &[]), "no pairs"),
        (npy(bytes, &[2, 64], &[&[0; 67][..], &[2; 61]].concat()), "in pair 1, counted from 0, number 3 is not 0 or 1"),
        (npy(wide, &[1, 2], &[1, 2, 0, 0, 3, 4, 0, 0]), "may be one block's words"),
        (npy(wide, &[1, 4], &[1; 16]), "up to 16 bits"),
        (npy(Element::new(b'f', 4), &[1, 4], &0.5f32.to_le_bytes().repeat(4)), "whole number"),
        (npy(Element::new(b'O', 8), &[1], &[0; 8]), "dtype is \"<O8\""),
    ] {
        let error = read_arrays(file, SPECK).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
