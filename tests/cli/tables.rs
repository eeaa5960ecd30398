//! The exact tables, on rounds and ciphers that need little memory.

use crate::lab::Lab;

/// SPECK on words of 8 bits.
pub const SMALL_SPECK: &str = "cipher: small\nword bits: 8\nblock: x y\nkey: l k\nrounds: 12\n\
    round:\n x = ((x >>> 3) + y) ^ k\n y = (y <<< 2) ^ x\n\
    schedule:\n l = ((l >>> 3) + k) ^ i\n k = (k <<< 2) ^ l\ndefault difference: 0x04/00\n";

#[test]
fn three_rounds_of_speck_have_their_known_probabilities() {
    let lab = Lab::new();
    let command =
        "table --device cpu --rounds 3 --top 2 --probability 10*****00*****00~10*****00*****10 --probability 0x1/0";
    let table = lab.run(&format!("{command} --json")).json();
    assert_eq!(table["likeliest"][0]["difference"], "0x8000/840a");
    assert_eq!((&table["likeliest"][0]["log2"], table["likeliest"].as_array().unwrap().len()), (&(-3.0).into(), 2));
    // From a sum over all trails in Python, which shares no code with the table.
    assert!((table["probabilities"][0]["probability"].as_f64().unwrap() - 0.876831).abs() < 1e-6, "{table}");
    assert_eq!(
        (&table["by_round"][2]["sparse"], &table["probabilities"][1]["probability"]),
        (&true.into(), &0.0.into())
    );
    let text = lab.run(command).stdout;
    assert!(text.contains("0x8000/840a  1.25000e-1  2^-3.00") && text.contains("0x0001/0000  impossible"), "{text}");
}

#[test]
fn eval_finds_the_accuracy_that_the_table_states_and_more_with_the_average() {
    let lab = Lab::new();
    lab.write("small", SMALL_SPECK);
    let accuracy =
        |command: &str| lab.run(&format!("{command} --cipher small --rounds 4 --device cpu --json")).number("accuracy");
    let (stated, plain, averaged) = (accuracy("table"), accuracy("eval table"), accuracy("eval averaged-table"));
    // Four sigma, at a million pairs.
    assert!((stated - plain).abs() < 0.002 && averaged > plain + 0.004, "{stated} {plain} {averaged}");
}

#[test]
fn classify_gives_the_logarithm_of_a_cell_over_chance() {
    let lab = Lab::new();
    lab.write("pairs", "1234/5678 9234/d272\n1234/5678 1234/5679\n");
    let output = lab.run("classify TABLE pairs --rounds 3 --device cpu --json").stdout;
    let rows: Vec<serde_json::Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!((rows[0]["logit"].as_f64().unwrap() - 29.0 * 2f64.ln()).abs() < 1e-4, "{output}");
    assert_eq!((&rows[1]["verdict"], &rows[1]["score"]), (&"random".into(), &0.0.into()));
}

#[test]
fn a_network_averaged_over_keys_reaches_one_round_further() {
    let lab = Lab::with_model();
    let outcome = lab.run("eval model --average-keys 64 --samples 4000 --device cpu --json");
    assert_eq!(
        (&outcome.json()["setting"]["rounds"], &outcome.json()["model_setting"]["rounds"]),
        (&4.into(), &3.into())
    );
    let plain = lab.run("eval model --rounds 4 --samples 4000 --device cpu --json").number("accuracy");
    assert!(outcome.number("accuracy") > plain + 0.1, "{} against {plain}", outcome.stdout);
}

#[test]
fn what_cannot_be_computed_is_refused() {
    let lab = Lab::new();
    lab.write("wide", SMALL_SPECK.replace("bits: 8", "bits: 24"));
    for command in ["table", "eval table", "eval averaged-table", "train --teacher averaged-table"] {
        lab.refuses(&format!("{command} --device cpu --rounds 7 --memory 0.01"), "needs 16.0 GiB of memory");
        lab.refuses(&format!("{command} --device cpu --cipher wide"), "small has no exact table");
    }
    lab.refuses("table --probability 10**", "4 symbols");
    lab.refuses("table --top 1e7", "the limit is 1000000");
    lab.refuses("table --real-differences", "masked");
    lab.refuses("eval table --average-keys 5", "for networks");
}

#[test]
fn average_key_rank_is_saved_evaluated_compared_and_used_to_classify() {
    let lab = Lab::new();
    let made = lab.run("table --mask 0xff8f/ff8f --test 1e5 -o rank --json").number("accuracy");
    // The paper has 0.9298.
    assert!((made - 0.9298).abs() < 0.004, "{made}");
    let compared = lab.run("eval rank --samples 1e5 --against speck32-5r-gohr --device cpu --json");
    assert_eq!(compared.number("accuracy"), made);
    let agreement = compared.json()["agreement"]["same"].as_f64().unwrap();
    assert!((0.96..0.99).contains(&agreement), "{agreement}");
    lab.write("pairs", "1234/5678 921e/82d0\nc65d/2696 a6a3/7b2a\n");
    let scores = lab.run("classify rank pairs").stdout;
    assert!(scores.lines().skip(1).map(|line| line.rsplit(',').next().unwrap()).eq(["real", "random"]), "{scores}");
    assert!(lab.run("info rank").stdout.contains("26 bits, 0xff8f/ff8f"));

    lab.refuses("eval rank --memory 0.1", "a mask of 26 bits needs a table of 256.0 MiB");
    lab.refuses("table --mask 0xffff/ffff --memory 4", "16.0 GiB");
    lab.refuses("share rank", "only a network fits in a link");
}
