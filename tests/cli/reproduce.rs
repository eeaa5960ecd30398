//! The paper's results.

use crate::lab::Lab;
use serde_json::Value;

/// docs/paper.md gives their causes.
const KNOWN_MISSES: [&str; 4] = [
    "table1: 7 rounds, speck32-7r-gohr, TNR",
    "table1: 8 rounds, speck32-8r-gohr, TPR",
    "table1: 8 rounds, speck32-8r-gohr, TNR",
    "table5: round 3: its probability over all trails",
];

/// Each check's report, name and verdict.
fn checks(reports: &Value) -> Vec<[&str; 3]> {
    let mut found = Vec::new();
    for report in reports["reports"].as_array().unwrap().iter().filter(|report| report["id"] != "summary") {
        let checks = report["parts"].as_array().unwrap().iter().filter_map(|part| part["checks"].as_array()).flatten();
        found.extend(
            checks.map(|check| [&report["id"], &check["name"], &check["verdict"]].map(|text| text.as_str().unwrap())),
        );
    }
    found
}

#[test]
fn a_quick_run_of_all_agrees_with_the_paper_in_every_form() {
    let lab = Lab::new();
    let reports =
        lab.run("reproduce all --quick --device cpu --json -o r.html -o r.svg -o r.tex -o r.csv -o r.txt").json();
    let checks = checks(&reports);
    let with = |verdict| {
        checks
            .iter()
            .filter(|check| check[2] == verdict)
            .map(|&[id, name, _]| format!("{id}: {name}"))
            .collect::<Vec<_>>()
    };
    let unknown: Vec<_> = with("miss").into_iter().filter(|miss| !KNOWN_MISSES.contains(&miss.as_str())).collect();
    assert_eq!(unknown, [""; 0]);
    assert!(with("agrees").len() > 100, "{:?}", with("agrees"));
    assert_eq!((with("erratum").len(), with("not-run").len()), (2, 13));

    let listed = lab.run("reproduce --json").json();
    for (result, report) in listed["results"].as_array().unwrap().iter().zip(reports["reports"].as_array().unwrap()) {
        assert_eq!(result["id"], report["id"]);
    }
    for file in ["r.html", "r.svg", "r.tex", "r.csv", "r.txt"] {
        assert!(String::from_utf8(lab.read(file)).unwrap().contains("0x802a/d4a8"), "{file}");
    }
}

#[test]
fn a_wrong_model_misses() {
    let lab = Lab::with_model();
    let reports = lab.run("reproduce table 1 --quick --model model --rounds 5 --device cpu --json").json();
    assert_eq!(checks(&reports)[0], ["table1", "5 rounds, model, accuracy", "miss"]);
}

#[test]
fn what_does_not_fit_is_refused() {
    let lab = Lab::with_model();
    lab.write("kept.html", "mine");
    lab.refuses("reproduce table99", "there are all, table1");
    lab.refuses("reproduce table2 table7 --model model", "cannot run table7: this experiment needs no model");
    lab.refuses("reproduce aes --rounds 4", "no model and no setting");
    lab.refuses("reproduce table5 --model model --rounds 2", "at least 3 rounds");
    lab.refuses("reproduce table3 --quick --model speck32-9r-2800", "above 0.9");
    lab.refuses("reproduce table2 --model model --real-differences", "not masked ones");
    lab.refuses("reproduce table7 --cipher simon32", "needs a mask");
    lab.refuses("reproduce table7 --mask 0xffff/ffff --memory 2", "a mask of 32 bits needs a table of 16.0 GiB");
    lab.refuses("reproduce table2 -o report.pdf", "no ending that names a form");
    lab.refuses("reproduce table2 -o kept.html", "--force");
}
