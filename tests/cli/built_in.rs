//! The models that come with the binary.

use crate::lab::Lab;

/// The best published accuracies, or for Gohr's shape nearly his, or the paper's M-ODT's.
const LEAST: [(&str, f64); 15] = [
    ("speck32-5r", 0.929),
    ("speck32-6r", 0.788),
    ("speck32-7r", 0.617),
    ("speck32-8r", 0.514),
    ("speck32-8r-2800", 0.528),
    ("speck32-9r-2800", 0.502),
    ("simon32-8r", 0.834),
    ("simon32-9r", 0.661),
    ("simon32-10r", 0.567),
    ("simon32-11r", 0.519),
    ("speck32-5r-gohr", 0.926),
    ("speck32-6r-gohr", 0.785),
    ("speck32-7r-gohr", 0.612),
    ("speck32-8r-gohr", 0.511),
    ("speck32-5r-modt", 0.923),
];

#[test]
fn built_in_models_score_as_their_files_say_on_another_seed() {
    let lab = Lab::new();
    assert_eq!(lab.run("info --json").json()["models"], serde_json::json!(LEAST.map(|(name, _)| name)));
    for (name, least) in LEAST {
        let stated = lab.run(&format!("info {name} --json")).json()["test"]["accuracy"].as_f64().unwrap();
        let outcome = lab.run(&format!("eval {name} --seed 77 --device cpu --json"));
        let (accuracy, samples) = (outcome.number("accuracy"), outcome.number("samples"));
        assert!(stated >= least, "{name}: {stated}");
        assert!((accuracy - stated).abs() < 4.0 * 0.5 / samples.sqrt(), "{name}: {accuracy} against {stated}");
    }
}
