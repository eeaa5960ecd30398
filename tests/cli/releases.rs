//! What was stored in each format version still opens, and means the same. Never rewrite these fixtures.

use crate::lab::{Lab, fixture};
use engine::model::{Link, Source};
use serde_json::Value;

const VERSIONS: [u32; 1] = [1];

#[test]
fn files_and_links_of_every_format_version_open() {
    for version in VERSIONS {
        let (lab, stored) = (Lab::new(), |name: &str| fixture(&format!("formats/{version}/{name}")));
        let expected: Value = serde_json::from_slice(&stored("expected.json")).unwrap();
        let text = |name: &str| expected[name].as_str().unwrap();
        lab.write("pairs", text("pairs"));
        for name in ["network.safetensors", "modt.safetensors", "table.safetensors", "run.checkpoint", "toy.cipher"] {
            lab.write(name, stored(name));
        }

        let links = String::from_utf8(stored("links.txt")).unwrap();
        for (fragment, meaning) in links.lines().zip(expected["links"].as_array().unwrap()) {
            let Link { source, state } = Link::from_fragment(fragment).unwrap();
            let source = match source {
                Source::BuiltIn(model) => model.name().into(),
                Source::Address(address) => {
                    address.verify(&stored("network.safetensors")).unwrap();
                    address.url().into()
                }
                Source::Whole(packed) => {
                    lab.write("link.safetensors", packed.unpack().unwrap().to_bytes());
                    "whole".into()
                }
                Source::Kept(sha256) => sha256,
            };
            assert_eq!(&serde_json::json!([source, state.view.label(), state.pair, state.exercise.rounds]), meaning);
        }
        lab.run("train --device cpu --resume run.checkpoint -o resumed.safetensors");

        for (name, logits) in expected["logits"].as_object().unwrap() {
            let rows = lab.run(&format!("classify {name}.safetensors pairs --json")).stdout;
            assert_eq!(rows.lines().count(), logits.as_array().unwrap().len());
            for (row, logit) in rows.lines().zip(logits.as_array().unwrap()) {
                let found = serde_json::from_str::<Value>(row).unwrap()["logit"].as_f64().unwrap();
                // A link has the network with its weights rounded.
                let tolerance = if name == "link" { 0.1 } else { 0.01 };
                assert!((found - logit.as_f64().unwrap()).abs() < tolerance, "{name}: {found}, not {logit}");
            }
        }
        let ciphertext = lab.run("encrypt --cipher toy.cipher --key 0123/4567 89ab/cdef --json").json();
        assert_eq!(ciphertext["ciphertext"], text("ciphertext"));
    }
}
