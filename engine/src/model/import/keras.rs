//! Gohr's network and DBitNet from the HDF5 files of Keras 2 and 3. Layers' numbers differ from file to file, so
//! they go by order.

use super::{Allowance, Array, Foreign, ImportError, MAX_VALUES, Saved, damaged};
use crate::network::Family;
use hdf5_pure::{File, Group};
use serde_json::Value;

pub const MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";
const DEFAULT_EPSILON: f32 = 1e-3;
/// Above what the deepest network has.
const MAX_LAYERS: usize = 1000;
const MAX_ARRAYS: usize = 4;

/// Layers' kinds, as [`kind`] gives them.
const CONVOLUTION: &str = "conv1d";
const DENSE: &str = "dense";
const NORM: &str = "batchnormalization";
const RELU: &str = "activation";
/// These change no logit.
const IDLE: [&str; 4] = ["input", "inputlayer", "dropout", "sigmoid"];
/// With these, DBitNet's code turns bits into a column of -1 and 1.
const SCALING: [&str; 10] = [
    "tfmathsubtract",
    "tfmathtruediv",
    "tfoplambda",
    "subtract",
    "truedivide",
    "rescaling",
    "lambda",
    "reshape",
    "expanddims",
    "tfexpanddims",
];

impl From<hdf5_pure::Error> for ImportError {
    fn from(error: hdf5_pure::Error) -> Self {
        damaged(error)
    }
}

/// `config` describes the layers. A file of weights alone has none, and a whole Keras 2 model has it inside.
pub fn read(bytes: Vec<u8>, config: Option<Vec<u8>>) -> Result<Foreign, ImportError> {
    let file = File::from_bytes(bytes)?;
    let config = config.or(file.root().attrs()?.get("model_config").and_then(|text| Some(text.as_str()?.into())));
    let config: Option<Value> = config.map(|config| serde_json::from_slice(&config)).transpose().map_err(damaged)?;
    let (layers, has_order) = read_layers(&file)?;
    let kinds = Vec::from_iter(layers.iter().map(|layer| {
        [None, Some(NORM), Some(DENSE), Some(CONVOLUTION)]
            .get(layer.axes())
            .copied()
            .flatten()
            .map_or(kind(&layer.name), String::from)
    }));
    let mut foreign =
        Foreign::new(layers.into_iter().filter(|layer| !layer.arrays.is_empty()).collect(), DEFAULT_EPSILON)?;
    match config.as_ref().and_then(|config| config["config"]["layers"].as_array()) {
        Some(layers) => {
            check_kinds(&foreign, layers.iter().map(described_kind).collect(), true)?;
            take_options(&mut foreign, layers)?;
        }
        None => check_kinds(&foreign, kinds, has_order)?,
    }
    Ok(foreign)
}

/// And whether they are in order. Keras 3 keeps only that among the layers of one kind.
fn read_layers(file: &File) -> Result<(Vec<Saved>, bool), ImportError> {
    // Keras 2's `save` puts the weights in this group, and `save_weights` at the root.
    let root = file.group("model_weights").unwrap_or_else(|_| file.root());
    let listed = names(&root, "layer_names")?;
    let has_order = listed.is_some();
    let (root, layer_names) = match listed {
        Some(listed) => (root, listed),
        None => {
            let root = file
                .group("layers")
                .map_err(|_| ImportError::OtherNetwork("it has no layers, as Keras would have saved them".into()))?;
            let numbered = in_order(root.groups()?);
            (root, numbered)
        }
    };
    if layer_names.len() > MAX_LAYERS {
        return Err(ImportError::OtherNetwork(format!("it has {} layers", layer_names.len())));
    }
    let (mut layers, mut allowance) = (Vec::new(), Allowance(MAX_VALUES));
    for name in layer_names {
        let group = if has_order { root.group(&name)? } else { root.group(&name)?.group("vars")? };
        let paths =
            if has_order { names(&group, "weight_names")?.unwrap_or_default() } else { in_order(group.datasets()?) };
        if paths.len() > MAX_ARRAYS {
            return Err(ImportError::OtherNetwork(format!("layer {name:?} has {} arrays", paths.len())));
        }
        let mut arrays = Vec::new();
        for path in paths {
            let dataset = group.dataset(&path)?;
            let shape = Vec::from_iter(dataset.shape()?.into_iter().map(|size| size.try_into().unwrap_or(usize::MAX)));
            let (len, values) = (allowance.spend(&shape)?, dataset.read_f32()?);
            arrays.push((values.len() == len).then_some(Array { shape, values }).ok_or_else(|| damaged(path))?);
        }
        layers.push(Saved { name, arrays });
    }
    Ok((layers, has_order))
}

fn names(group: &Group, attribute: &str) -> Result<Option<Vec<String>>, ImportError> {
    // An empty list is stored as an array of floats.
    Ok(group.attrs()?.get(attribute).map(|names| names.as_strings().unwrap_or_default().to_vec()))
}

/// Among names that differ only in a last number, the shorter has the lower one.
fn in_order(mut names: Vec<String>) -> Vec<String> {
    names.sort_by_key(|name| (name.len(), name.clone()));
    names
}

/// Of a class, or of a layer that has its default name.
fn kind(name: &str) -> String {
    let plain = name.trim_end_matches(|c: char| c.is_ascii_digit()).replace(['_', '.'], "").to_lowercase();
    if plain == "relu" { RELU.into() } else { plain }
}

fn described_kind(layer: &Value) -> String {
    match (layer["class_name"].as_str().unwrap_or_default(), layer["config"]["activation"].as_str()) {
        ("Activation", Some(function)) => kind(function),
        (class, _) => kind(class),
    }
}

/// Layers without weights count too: circular padding, for one, shows only in those.
fn check_kinds(foreign: &Foreign, mut found: Vec<String>, has_order: bool) -> Result<(), ImportError> {
    let (shape, [convolution, dense]) = (&foreign.shape, [CONVOLUTION, DENSE].map(|kind| [kind, NORM, RELU]));
    let is_dbitnet = shape.family == Family::Dbitnet;
    let tower = if is_dbitnet {
        [CONVOLUTION, NORM, CONVOLUTION, "add", NORM].repeat(foreign.convolutions.len() / 2)
    } else {
        let blocks = [&convolution[..], &convolution, &["add"]].concat().repeat(shape.depth);
        [&["reshape", "permute"][..], &convolution, &blocks].concat()
    };
    let mut expected = [&tower[..], &["flatten"], &dense.repeat(shape.head.len()), &[DENSE]].concat();
    found.retain(|kind| !(IDLE.contains(&kind.as_str()) || is_dbitnet && SCALING.contains(&kind.as_str())));
    if let Some(stray) = found.iter().find(|kind| !expected.contains(&kind.as_str())) {
        return Err(ImportError::OtherNetwork(format!("it has a layer of the kind {stray:?}")));
    }
    if !has_order {
        found.sort();
        expected.sort();
    }
    let reason = match found.iter().zip(&expected).find(|(found, expected)| found != expected) {
        Some((found, expected)) => format!("it has {found} where {expected} should be"),
        None if found.len() != expected.len() => format!("it has {} layers, not {}", found.len(), expected.len()),
        None => return Ok(()),
    };
    Err(ImportError::OtherNetwork(reason))
}

/// Takes the dilation and batch norm's epsilon from the description, and refuses options that our layers lack.
fn take_options(foreign: &mut Foreign, layers: &[Value]) -> Result<(), ImportError> {
    let of = |kind| layers.iter().filter(move |layer| described_kind(layer) == kind).map(|layer| &layer["config"]);
    let is_gohrs = foreign.shape.family == Family::Gohr;
    let agree = |layer: &Value, option: &str, expected: &Value| match &layer[option] {
        found if found == expected || found.is_null() => Ok(()),
        found => {
            Err(ImportError::OtherNetwork(format!("layer {} has {option} {found}, not {expected}", layer["name"])))
        }
    };
    let last = |kind, option: &str| of(kind).next_back().map_or(Value::Null, |layer| layer[option].clone());
    let (epsilon, dilation) = (last(NORM, "epsilon"), last(CONVOLUTION, "dilation_rate"));
    of(NORM).try_for_each(|layer| agree(layer, "epsilon", &epsilon))?;
    of(RELU).try_for_each(|layer| {
        agree(layer, "negative_slope", &0.0.into()).and(agree(layer, "max_value", &Value::Null))
    })?;
    of(DENSE).rev().skip(1).try_for_each(|layer| agree(layer, "activation", &"linear".into()))?;
    for (index, layer) in of(CONVOLUTION).enumerate() {
        agree(layer, "activation", &if is_gohrs { "linear" } else { "relu" }.into())?;
        if is_gohrs && index > 0 {
            agree(layer, "padding", &"same".into()).and(agree(layer, "dilation_rate", &dilation))?;
        } else if index % 2 == 1 {
            agree(layer, "padding", &"causal".into())?;
        }
    }
    foreign.epsilon = epsilon.as_f64().map_or(DEFAULT_EPSILON, |epsilon| epsilon as f32);
    if is_gohrs {
        foreign.shape.dilation = dilation[0].as_u64().unwrap_or(1) as usize;
    }
    Ok(())
}
