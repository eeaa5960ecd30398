use super::*;
use crate::cipher::tests::toy;

const BITS: usize = 4;
const SIZE: usize = 1 << (2 * BITS);

fn best(cipher: &Cipher, kind: Kind, rounds: usize, input: Option<&str>, output: Option<&str>) -> Option<Trail> {
    let [input, output] = [input, output].map(|end| end.map(|text| cipher.notation().read_truncated(text).unwrap()));
    Search::new(cipher, kind, &|_, _| {}).best(rounds, &Ends { input, output }).unwrap()
}

/// The weight of each step from one state to another, by trying every block. Infinite where there is none.
fn steps(cipher: &Cipher, kind: Kind) -> Vec<Vec<f64>> {
    let round = cipher.round(0).closed;
    let image = |x: usize| round.evaluate(&[(x >> BITS) as u32, (x % (1 << BITS)) as u32, 5]);
    let images: Vec<usize> = (0..SIZE).map(image).map(|words| (words[0] << BITS | words[1]) as usize).collect();
    let term = |a: usize, b: usize, x: usize| match kind {
        Kind::Differential => f64::from(images[x] ^ images[x ^ a] == b),
        Kind::Linear => 1.0 - 2.0 * f64::from((x & a ^ images[x] & b).count_ones() % 2),
    };
    let weight = |a, b| -((0..SIZE).map(|x| term(a, b, x)).sum::<f64>().abs() / SIZE as f64).log2();
    (0..SIZE).map(|a| (0..SIZE).map(|b| weight(a, b)).collect()).collect()
}

#[test]
fn trails_are_as_light_as_any_that_trying_all_finds() {
    let s_box = "a, b = S[a ^ k] ^ (b <<< 1), a\nconstants: S = [6, 11, 5, 4, 2, 14, 7, 10, 9, 13, 15, 12, 3, 1, 0, 8]";
    let both = [Kind::Differential, Kind::Linear];
    for (round, kinds) in [
        ("a = ((a >>> 3) + b) ^ k\nb = (b <<< 1) ^ a", &both[..]),
        ("a = (b - (a >>> 1)) ^ k\nb = (b <<< 2) ^ a", &both),
        (s_box, &both),
        ("a, b = b ^ (a & (a <<< 1)) ^ (a <<< 2) ^ k, a", &both[..1]),
        ("a, b = b ^ ((a ^ 1) | (a <<< 2)) ^ (a <<< 1) ^ k, a", &both[..1]),
    ] {
        let cipher = Cipher::parse(&toy(BITS, round), "toy").unwrap();
        for &kind in kinds {
            let steps = steps(&cipher, kind);
            for start in [None, Some(0x10), Some(0xf0), Some(0xa5)] {
                let mut least: Vec<f64> = (0..SIZE)
                    .map(|x| if start.map_or(x > 0, |start| x == start) { 0.0 } else { f64::INFINITY })
                    .collect();
                for rounds in 1..=4 {
                    least = (0..SIZE)
                        .map(|b| (0..SIZE).map(|a| least[a] + steps[a][b]).fold(f64::INFINITY, f64::min))
                        .collect();
                    let input = start.map(|start| format!("{start:#04x}"));
                    let trail = best(&cipher, kind, rounds, input.as_deref(), None).unwrap();
                    let states: Vec<usize> =
                        trail.states.iter().map(|words| (words[0] << BITS | words[1]) as usize).collect();
                    let true_weights: Vec<f64> = states.windows(2).map(|two| steps[two[0]][two[1]]).collect();
                    let expected = least.iter().copied().fold(f64::INFINITY, f64::min);
                    assert!(trail.weights.iter().map(|&w| w as f64).eq(true_weights), "{round}: {kind:?} {trail:x?}");
                    assert_eq!(trail.weight() as f64, expected, "{round}: {kind:?} from {start:x?}");
                }
            }
        }
    }
}

#[test]
fn an_and_of_two_words_has_the_weights_that_trying_all_finds() {
    let cipher = Cipher::parse(&toy(BITS, "a = (a & b) ^ k"), "toy").unwrap();
    for kind in [Kind::Differential, Kind::Linear] {
        let steps = steps(&cipher, kind);
        for (from, to) in (1..SIZE).step_by(7).flat_map(|from| (0..SIZE).step_by(5).map(move |to| (from, to))) {
            let trail = best(&cipher, kind, 1, Some(&format!("{from:#04x}")), Some(&format!("{to:#04x}")));
            assert_eq!(
                trail.map_or(f64::INFINITY, |trail| trail.weight() as f64),
                steps[from][to],
                "{kind:?} {from:x} {to:x}"
            );
        }
    }
}

#[test]
fn speck_and_simon_have_their_known_best_weights() {
    for (name, weights) in [("speck32", [0, 1, 3, 5, 9]), ("simon32", [0, 2, 4, 6, 8])] {
        let cipher = Cipher::built_in(name).unwrap();
        let mut search = Search::new(&cipher, Kind::Differential, &|_, _| {});
        assert_eq!(
            [1, 2, 3, 4, 5].map(|rounds| search.best(rounds, &Ends::default()).unwrap().unwrap().weight()),
            weights
        );
    }
}

#[test]
fn ends_are_kept_and_those_that_no_trail_joins_give_none() {
    let speck = Cipher::built_in("speck32").unwrap();
    let trail = |output| best(&speck, Kind::Differential, 2, Some("0x0040/0000"), Some(output));
    assert_eq!(trail("0x8300/8302").unwrap().weights, [0, 2]);
    assert_eq!(trail("*****1********** ****************").unwrap().weight(), 3);
    assert_eq!(trail("0x8000/8000"), None);
}

#[test]
fn a_trail_goes_through_the_finish() {
    let trail =
        best(&Cipher::built_in("aes-2-2-4").unwrap(), Kind::Differential, 1, Some("(1, 0, 0, 0)"), None).unwrap();
    assert_eq!((trail.weight(), &trail.states[1][1..]), (2, &[0, 0, 0][..]));
}

#[test]
fn gates_that_cannot_be_weighed_are_refused() {
    for cipher in [Cipher::parse(&toy(8, "a = (a * b) ^ k"), "toy"), Cipher::built_in("aes-2-2-8")] {
        let cipher = cipher.unwrap();
        let refusal = Search::new(&cipher, Kind::Linear, &|_, _| {}).best(1, &Ends::default()).unwrap_err();
        assert!(refusal.to_string().contains("cannot weigh"));
    }
}
