//! The fixtures were saved by Keras and PyTorch themselves: see `make.py` beside them.

use super::super::tests::raw_setting;
use super::*;
use crate::device::Device;
use crate::pairs::{Pairs, SettingRequest};
use hdf5_pure::{AttrValue, FileBuilder};
use std::collections::BTreeMap;
use std::io::Write;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("../tests/fixtures/import/{name}")).unwrap()
}

fn refusal(bytes: &[u8]) -> String {
    Model::import(bytes, raw_setting()).unwrap_err().to_string()
}

#[derive(serde::Deserialize)]
struct Expected {
    words: Vec<u32>,
    logits: BTreeMap<String, Vec<f32>>,
}

fn expected() -> Expected {
    serde_json::from_slice(&fixture("logits.json")).unwrap()
}

#[test]
fn an_import_gives_the_logits_of_the_program_that_saved_it() {
    let Expected { words, logits } = expected();
    for (name, expected) in logits {
        let bytes = fixture(&name);
        assert!(Model::could_import(&name, &bytes[..32]), "{name}");
        let model = Model::from_bytes(&Model::import(&bytes, raw_setting()).expect(&name).to_bytes()).unwrap();
        assert_eq!(model.origin, Origin::Imported { sha256: sha256(&bytes) });
        let distinguisher = Device::cpu().distinguisher(&model.network, model.setting.inputs()).unwrap();
        let found = pollster::block_on(distinguisher.logits(&Pairs::from_rows(&words, 4))).unwrap();
        assert!(expected.iter().any(|logit| (logit - expected[0]).abs() > 0.02), "{name} ignores its input");
        let is_near = |(found, expected): (&f32, &f32)| (found - expected).abs() < 1e-4 * (1.0 + expected.abs());
        assert!(found.iter().zip(&expected).all(is_near), "{name}: {found:?} against {expected:?}");
    }
}

/// Weights alone, as Keras 2 saves them. The layers' numbers fall, so that neither they nor the alphabet give the order.
fn keras_2(kinds: &str, stem: [u64; 3], variance: f32) -> Vec<u8> {
    let (mut file, mut names) = (FileBuilder::new(), Vec::new());
    let mut kernels = [&[32, 2][..], &[2, 1]].into_iter();
    for kind in kinds.split(' ') {
        names.push(format!("{kind}_{}", 20 - names.len()));
        let shapes = match kind {
            "conv1d" => vec![&stem[..]],
            "dense" => vec![kernels.next().unwrap()],
            "batch_normalization" => vec![&[2][..]; 4],
            _ => Vec::new(),
        };
        let mut group = file.create_group(&names[names.len() - 1]);
        let paths = Vec::from_iter((0..shapes.len()).map(|index| format!("array{index}:0")));
        for (path, shape) in paths.iter().zip(shapes) {
            let value = if path == "array3:0" { variance } else { 0.5 };
            group
                .create_dataset(path)
                .with_f32_data(&vec![value; shape.iter().product::<u64>() as usize])
                .with_shape(shape);
        }
        group.set_attr(
            "weight_names",
            if paths.is_empty() { AttrValue::F64Array(vec![]) } else { AttrValue::StringArray(paths) },
        );
        file.add_group(group.finish());
    }
    file.set_attr("layer_names", AttrValue::StringArray(names));
    file.finish().unwrap()
}

fn zipped(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn other_layers_and_sizes_are_refused_by_name() {
    let unit = "batch_normalization activation";
    let plain = format!("input reshape permute conv1d {unit} flatten dense {unit} dropout dense");
    assert!(Model::import(&keras_2(&plain, [1, 4, 2], 0.5), raw_setting()).is_ok());
    for (from, to, cause) in [
        ("flatten", "cropping1d flatten", "kind \"cropping1d\""),
        (unit, "activation batch_normalization", "activation where batchnormalization should be"),
        ("permute ", "", "where permute should be"),
        ("conv1d ", "", "lacks convolutions"),
    ] {
        let refusal = refusal(&keras_2(&plain.replacen(from, to, 1), [1, 4, 2], 0.5));
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(refusal(&keras_2(&plain, [1, 4, 2], f32::NAN)).contains("finite"));
    let silenced = Model::import(&keras_2(&plain, [1, 4, 2], f32::INFINITY), raw_setting()).unwrap().network;
    assert!(silenced.architecture().layout().layers.iter().all(|it| silenced.values()[it.gamma()] == [0.0; 2]));
    assert!(refusal(&keras_2(&plain, [1, 2, 2], 0.5)).contains("reads 2 words"));
    assert!(refusal(&FileBuilder::new().finish().unwrap()).contains("no layers"));
    assert!(refusal(&zipped(&[("X.npy", b"")])).contains("neither"));

    let wide = SettingRequest { cipher: Some("speck64/128".into()), inputs: Some("raw".into()), ..Default::default() };
    let misfit = Model::import(&fixture("dbitnet.keras"), Setting::new(&wide).unwrap()).unwrap_err();
    assert!(misfit.to_string().contains("about 64 bits, but the setting's input has 128"), "{misfit}");
}

#[test]
fn options_that_our_layers_lack_are_refused() {
    let bytes = fixture("gohr.keras");
    let mut archive = Archive { zip: zip::ZipArchive::new(Cursor::new(&bytes[..])).unwrap(), bytes_left: 1 << 20 };
    let (weights, config) = (archive.read("model.weights.h5").unwrap(), archive.read("config.json").unwrap());
    for (from, to, cause) in [
        ("\"relu\"", "\"gelu\"", "kind \"gelu\""),
        ("\"same\"", "\"causal\"", "padding \"causal\""),
        ("\"linear\"", "\"tanh\"", "activation \"tanh\""),
        ("\"negative_slope\": 0.0", "\"negative_slope\": 0.1", "negative_slope 0.1"),
    ] {
        let config = str::from_utf8(&config).unwrap().replace(from, to);
        let refusal = refusal(&zipped(&[("config.json", config.as_bytes()), ("model.weights.h5", &weights)]));
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_pickle_that_is_no_state_is_only_data() {
    // A call of `print`, a list that holds itself, and another network's names.
    for (pickle, cause) in [
        (&b"\x80\x02cbuiltins\nprint\nX\x02\0\0\0hi\x85R."[..], "no state_dict"),
        (b"\x80\x02]q\x00h\x00a.", "no state_dict"),
        (b"\x80\x02}X\x0b\0\0\0stem.weightK\x01s.", "has no \"stem.weight\""),
    ] {
        let refusal = refusal(&zipped(&[("archive/data.pkl", pickle)]));
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(refusal(&zipped(&[("a/data.pkl", &vec![0; Model::MAX_BYTES + 1])])).contains("limit"));
}
