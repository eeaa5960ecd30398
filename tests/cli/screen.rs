//! `search` and `screen`.

use crate::lab::Lab;

#[test]
fn the_search_finds_gohrs_difference_and_shows_another_beside_it() {
    let found = Lab::new().run("search --steps 5 --top 1 --diff 0x0211/0a04 --json").json();
    let names = [0, 1].map(|index| found["differences"][index]["difference"].as_str().unwrap());
    assert_eq!((names, &found["differences"][0]["last_biased_round"]), (["0x0040/0000", "0x0211/0a04"], &6.into()));
}

#[test]
fn a_screening_leaves_a_report_and_a_model_that_holds_up() {
    let lab = Lab::new();
    let found = lab
        .run("screen speck32,alpha=8 --diff bit~23 --time 2s --device cpu --json -o report.html --save model")
        .json();
    assert!(found["last_significant_round"].as_u64().unwrap() >= 5 && found["full_rounds"] == 22, "{found}");
    assert!(String::from_utf8(lab.read("report.html")).unwrap().contains("with alpha = 8 (no published test vector)"));
    assert_eq!(lab.run("eval model --samples 2e5 --seed 9 --json").json()["significant"], true);
    lab.refuses("screen speck32 --time 10", "write it as 90s");
    lab.refuses("screen speck32 --inputs best", "no inputs called");
    lab.refuses("screen speck32 -o report.html", "exists");
    lab.refuses("screen gimli --related-keys", "no key");
}
