//! The search for trails.

use crate::lab::Lab;

#[test]
fn five_rounds_of_speck_have_the_papers_best_trails() {
    let lab = Lab::new();
    let (free, fixed) = (lab.run("trail --json").json(), lab.run("trail --diff (0x40,0) --json").json());
    assert_eq!((&free["weight"], &fixed["weight"], &fixed["input"]), (&9.into(), &13.into(), &"0x0040/0000".into()));
    assert!(lab.run("trail --linear --rounds 3").stdout.ends_with("correlation 2^-1\n"));
    lab.refuses("trail --rounds 1 --diff 0x0040/0000 --to 0x0040/0000", "no trail of 1 rounds");
    lab.refuses("trail --rounds 23", "from 1 to 22");
}
