use super::*;

const SPECK: Notation = Notation { bits: 16, block_words: 2, key_words: 4, limbs: 1 };

/// The pairs, and the number of titles.
fn read(text: &str) -> Result<(Vec<String>, usize), ReadError> {
    let (mut reader, mut pairs, mut titles) = (PairReader::new(SPECK), Vec::new(), 0);
    for line in text.lines() {
        match reader.read(line)? {
            Line::Pair(words) => pairs.push(SPECK.show_pair(&words)),
            Line::Title => titles += 1,
            Line::Empty | Line::Comment => {}
        }
    }
    Ok((pairs, titles))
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
        ("{\"words\": [1, 2, 3, 4]}", "JSON"),
        (&"some prose\n".repeat(30), "cannot read"),
    ] {
        let error = read(text).expect_err(text).to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
