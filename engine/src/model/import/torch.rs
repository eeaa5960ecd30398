//! The network of Benamira, Gerault, Peyrin and Tan, from a PyTorch checkpoint. It is not Gohr's: every block adds the
//! stem's result, batch norm has another epsilon, and channels are flattened before positions.

use super::pickle::{Id, Object, Pickle};
use super::{Allowance, Archive, Array, Foreign, ImportError, MAX_VALUES, Saved, damaged};
use crate::cipher::quoted;
use crate::network::Shortcut;
use std::collections::HashMap;

const EPSILON: f32 = 0.01;
/// In a file from before PyTorch 1.6, the first pickle holds this number.
const MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
/// The layers' names, without their numbers.
const LAYERS: [&str; 5] = ["conv", "BN", "layers_conv.", "layers_batch.", "fc"];
const ARRAYS: [&str; 4] = ["weight", "bias", "running_mean", "running_var"];
/// In the state of the deepest network, with room to spare.
const MAX_ENTRIES: usize = 4000;

/// The magic number follows the protocol's, and from protocol 4 on a frame's length.
pub fn is_legacy(start: &[u8]) -> bool {
    start.first() == Some(&0x80) && [2, 11].iter().any(|&at| start.get(at..).is_some_and(|it| it.starts_with(MAGIC)))
}

/// Three pickles that describe the writer, the object, the storages' keys, and then each storage after its length.
pub fn read_legacy(mut bytes: &[u8]) -> Result<Foreign, ImportError> {
    (0..3).try_for_each(|_| Pickle::read(&mut bytes).map(drop))?;
    let (pickle, keys) = (Pickle::read(&mut bytes)?, Pickle::read(&mut bytes)?);
    let kinds: HashMap<_, _> = (0..pickle.objects.len()).filter_map(|id| storage(&pickle, id)).collect();
    let take = |&key: &Id| {
        let key = keys.text(key)?;
        let len = usize::try_from(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?)).ok()?;
        Some((key, bytes.split_off(..len.checked_mul(element_bytes(kinds.get(key)?)?)?)?))
    };
    let storages: Option<HashMap<_, _>> = keys.list(keys.root).and_then(|keys| keys.iter().map(take).collect());
    network(&pickle, &storages.ok_or_else(|| damaged("its arrays are not all there"))?)
}

pub fn read_zipped(archive: &mut Archive, folder: &str) -> Result<Foreign, ImportError> {
    let bytes = archive.read(&format!("{folder}data.pkl"))?;
    let (pickle, mut storages) = (Pickle::read(&mut &bytes[..])?, HashMap::new());
    for (key, _) in (0..pickle.objects.len()).filter_map(|id| storage(&pickle, id)) {
        if !storages.contains_key(key) {
            storages.insert(key, archive.read(&format!("{folder}data/{key}"))?);
        }
    }
    network(&pickle, &storages.iter().map(|(&key, bytes)| (key, &bytes[..])).collect())
}

/// Its key, and the name of its type.
fn storage<'a>(pickle: &Pickle<'a>, id: Id) -> Option<(&'a str, &'a str)> {
    let Object::Persistent(fields) = pickle.objects[id] else { return None };
    let &[_, kind, key, ..] = pickle.list(fields)? else { return None };
    pickle.text(key).zip(pickle.text(kind))
}

fn element_bytes(kind: &str) -> Option<usize> {
    match kind.strip_suffix("Storage")? {
        "Byte" | "Char" | "Bool" => Some(1),
        "Half" | "BFloat16" | "Short" => Some(2),
        "Float" | "Int" => Some(4),
        "Double" | "Long" => Some(8),
        _ => None,
    }
}

/// Of a dictionary, those with text for a key.
fn entries<'a>(pickle: &Pickle<'a>, id: Id) -> Vec<(&'a str, Id)> {
    let Object::Built { items, .. } = &pickle.objects[id] else { return Vec::new() };
    items.as_chunks().0.iter().take(MAX_ENTRIES).filter_map(|&[key, value]| Some((pickle.text(key)?, value))).collect()
}

struct Tensor<'a> {
    kind: &'a str,
    bytes: &'a [u8],
    offset: usize,
    /// Reversed, as Keras orders a kernel's axes.
    shape: Vec<usize>,
    strides: Vec<usize>,
}

impl<'a> Tensor<'a> {
    fn of(pickle: &Pickle<'a>, id: Id, storages: &HashMap<&str, &'a [u8]>) -> Option<Self> {
        let Object::Built { call: Some([function, arguments]), .. } = pickle.objects[id] else { return None };
        let &[data, offset, shape, strides, ..] = pickle.list(arguments)? else { return None };
        let ((key, kind), [shape, strides]) = (
            storage(pickle, data)?,
            [shape, strides].map(|list| {
                pickle
                    .list(list)
                    .filter(|axes| axes.len() <= 4)?
                    .iter()
                    .rev()
                    .map(|&id| pickle.size(id))
                    .collect::<Option<Vec<_>>>()
            }),
        );
        let tensor =
            Self { kind, bytes: storages.get(key)?, offset: pickle.size(offset)?, shape: shape?, strides: strides? };
        (pickle.text(function)? == "_rebuild_tensor_v2" && tensor.shape.len() == tensor.strides.len()).then_some(tensor)
    }

    fn value(&self, mut index: usize) -> Option<f32> {
        let mut place = self.offset;
        for (size, stride) in self.shape.iter().zip(&self.strides).rev() {
            (place, index) = (place.checked_add((index % size).checked_mul(*stride)?)?, index / size);
        }
        let bytes = self.bytes.chunks_exact(element_bytes(self.kind)?).nth(place)?;
        match self.kind {
            "FloatStorage" => Some(f32::from_le_bytes(bytes.try_into().ok()?)),
            "DoubleStorage" => Some(f64::from_le_bytes(bytes.try_into().ok()?) as f32),
            "HalfStorage" => Some(half::f16::from_le_bytes(bytes.try_into().ok()?).into()),
            _ => None,
        }
    }
}

fn network<'a>(pickle: &Pickle<'a>, storages: &HashMap<&str, &'a [u8]>) -> Result<Foreign, ImportError> {
    let top = entries(pickle, pickle.root);
    let inner = top.iter().find(|(key, _)| ["state_dict", "model_state_dict", "model"].contains(key));
    let state = inner.map_or(top.clone(), |&(_, state)| entries(pickle, state));
    if state.is_empty() {
        return Err(ImportError::OtherNetwork("it has no state_dict; save one, and not the module itself".into()));
    }
    let (mut layers, mut allowance) = (Vec::<Saved>::new(), Allowance(MAX_VALUES));
    for (key, id) in state.into_iter().filter(|(key, _)| !key.ends_with(".num_batches_tracked")) {
        // `DataParallel` adds the prefix.
        let (name, array) = key.trim_start_matches("module.").rsplit_once('.').unwrap_or_default();
        if layers.last().is_none_or(|last| last.name != name) {
            layers.push(Saved { name: name.into(), arrays: Vec::new() });
        }
        let (kind, last) = (name.trim_end_matches(|c: char| c.is_ascii_digit()), layers.len() - 1);
        if !LAYERS.contains(&kind) || ARRAYS.get(layers[last].arrays.len()) != Some(&array) {
            return Err(ImportError::OtherNetwork(format!("the paper's code has no {}", quoted(key))));
        }
        let unreadable = || damaged(format!("{} is no array of real numbers", quoted(key)));
        let tensor = Tensor::of(pickle, id, storages).ok_or_else(unreadable)?;
        let values: Option<_> = (0..allowance.spend(&tensor.shape)?).map(|index| tensor.value(index)).collect();
        layers[last].arrays.push(Array { values: values.ok_or_else(unreadable)?, shape: tensor.shape });
    }
    let mut foreign = Foreign::new(layers, EPSILON)?;
    foreign.shape.shortcut = Shortcut::Stem;
    positions_first(&mut foreign.dense[0].arrays[0], foreign.shape.filters);
    Ok(foreign)
}

/// Reorders the inputs of the first dense layer.
fn positions_first(kernel: &mut Array, channels: usize) {
    let (positions, outputs) = (kernel.shape[0].checked_div(channels).unwrap_or(0), kernel.shape[1]);
    if positions * channels == kernel.shape[0] && outputs > 0 {
        let row =
            |index: usize| &kernel.values[(index % channels * positions + index / channels) * outputs..][..outputs];
        kernel.values = (0..kernel.shape[0]).flat_map(row).copied().collect();
    }
}
