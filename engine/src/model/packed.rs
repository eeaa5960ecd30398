//! A whole model as text for a link: base64url of a zlib stream, whose checksum shows a cut or a change.
//!
//! The stream holds the header as one line of JSON, then little-endian f32 values, then signed bytes. Going through
//! the tensors in order, a kernel adds a step for each output to the floats, and its weights, as multiples of
//! their output's step, to the bytes. Any other tensor adds its values to the floats, exactly.

use super::{Header, LinkError, Model, ModelError, Origin};
use crate::device::Device;
use crate::evaluation::Agreement;
use crate::network::{Layout, Role, Tensor};
use crate::pairs::{Purpose, Stream};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};

/// Of the inflated stream. A network this large would not fit [`super::Link::MAX_LENGTH`].
const MAX_BYTES: usize = 2_000_000;
/// The largest weight of each output becomes this many steps.
const LEVELS: f32 = 127.0;
/// Spent on each version, to measure the rounding.
const COST_MULTIPLICATIONS: u64 = 15_000_000_000;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Packed(pub(super) String);

impl Packed {
    /// Rounds the kernels. The test result moves into the origin, because it is not that of the rounded weights.
    pub fn of(model: &Model) -> Result<Self, LinkError> {
        let mut header = model.header();
        if !matches!(header.origin, Origin::Rounded { .. }) {
            header.origin = Origin::Rounded { original: Box::new(header.origin), original_test: header.test };
        }
        header.test = None;
        let (mut floats, mut multiples) = (Vec::new(), Vec::new());
        for tensor in header.architecture.layout().tensors() {
            let values = &model.network.values()[tensor.range.clone()];
            let Some(outputs) = rounded_outputs(&tensor) else {
                floats.extend(values);
                continue;
            };
            let mut steps = vec![f32::MIN_POSITIVE; outputs];
            for (index, weight) in values.iter().enumerate() {
                steps[index % outputs] = steps[index % outputs].max(weight.abs() / LEVELS);
            }
            multiples.extend(values.iter().zip(steps.iter().cycle()).map(|(w, step)| (w / step).round() as i8 as u8));
            floats.extend(steps);
        }
        let mut stream = serde_json::to_vec(&header).expect("a header is plain data");
        stream.push(b'\n');
        stream.extend(floats.into_iter().flat_map(f32::to_le_bytes).chain(multiples));
        if stream.len() > MAX_BYTES {
            return Err(LinkError::TooLarge(MAX_BYTES));
        }
        Ok(Self::from_stream(&stream))
    }

    /// What the rounding did to the model that was packed, in a sentence.
    pub async fn cost(&self, original: &Model, device: &Device) -> Result<String, LinkError> {
        let (rounded, setting) = (self.unpack()?, &original.setting);
        if setting.cipher().check_known().is_err() {
            return Ok("What rounding costs is not measured, since the model's pairs came from files.".into());
        }
        let [before, after] = [original, &rounded].map(|model| device.distinguisher(&model.network, setting.inputs()));
        let (before, after) = (before?, after?);
        let samples = COST_MULTIPLICATIONS / original.network.architecture().layout().multiplications() as u64;
        let (stream, samples) =
            (Stream::of_width(setting, 0, Purpose::Test, before.width()), samples.clamp(1000, 100_000) / 1000 * 1000);
        let agreement = Agreement::of([&*before, &*after], &stream, samples, |_| ()).await?;
        let ([before, after], changed) = (agreement.tallies.map(|tally| tally.accuracy()), samples - agreement.same());
        Ok(format!(
            "On {samples} test samples, rounding changes {changed} verdicts, and the accuracy from {before:.4} to {after:.4}."
        ))
    }

    fn from_stream(stream: &[u8]) -> Self {
        Self(URL_SAFE_NO_PAD.encode(miniz_oxide::deflate::compress_to_vec_zlib(stream, 9)))
    }

    pub fn unpack(&self) -> Result<Model, LinkError> {
        let damaged = || LinkError::Damaged("the model in it fails its checksum".into());
        let deflated = URL_SAFE_NO_PAD.decode(&self.0).map_err(|_| damaged())?;
        let stream = decompress_to_vec_zlib_with_limit(&deflated, MAX_BYTES).map_err(|error| match error.status {
            TINFLStatus::HasMoreOutput => LinkError::TooLarge(MAX_BYTES),
            _ => damaged(),
        })?;
        let mut parts = stream.splitn(2, |&byte| byte == b'\n');
        let header: Header = serde_json::from_slice(parts.next().unwrap_or_default())
            .map_err(|error| LinkError::Damaged(format!("its model's header is not valid ({error})")))?;
        header.architecture.validate().map_err(ModelError::from)?;
        let values = read_values(parts.next().unwrap_or_default(), &header.architecture.layout())
            .ok_or_else(|| LinkError::Damaged("its model's weights do not fit the architecture".into()))?;
        Ok(header.with_values(values)?)
    }
}

/// The outputs of a kernel; none for a tensor that is kept exactly.
fn rounded_outputs(tensor: &Tensor) -> Option<usize> {
    tensor.shape.last().copied().filter(|_| tensor.role == Role::Kernel)
}

fn read_values(bytes: &[u8], layout: &Layout) -> Option<Vec<f32>> {
    let tensors = layout.tensors();
    let floats_in = |tensor: &Tensor| rounded_outputs(tensor).unwrap_or(tensor.range.len());
    let (floats, mut multiples) = bytes.split_at_checked(4 * tensors.iter().map(floats_in).sum::<usize>())?;
    let mut floats = floats.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
    let mut values = Vec::new();
    for tensor in &tensors {
        let own: Vec<f32> = floats.by_ref().take(floats_in(tensor)).collect();
        if rounded_outputs(tensor).is_some() {
            let multiples = multiples.split_off(..tensor.range.len())?;
            values.extend(multiples.iter().zip(own.iter().cycle()).map(|(&count, step)| f32::from(count as i8) * step));
        } else {
            values.extend(own);
        }
    }
    multiples.is_empty().then_some(values)
}

#[cfg(test)]
mod tests {
    use super::super::tests::small_model;
    use super::*;
    use crate::network::{Architecture, Network, Shape};

    #[test]
    fn kernels_are_within_half_a_step_and_the_rest_is_exact() {
        let model = small_model();
        let rounded = Packed::of(&model).unwrap().unpack().unwrap();
        for tensor in model.network.architecture().layout().tensors() {
            let [before, after] = [&model, &rounded].map(|model| &model.network.values()[tensor.range.clone()]);
            let largest = before.iter().fold(0.0, |largest, weight| weight.abs().max(largest));
            let allowed = if tensor.role == Role::Kernel { 0.501 * largest / LEVELS } else { 0.0 };
            assert!(before.iter().zip(after).all(|(a, b)| (a - b).abs() <= allowed), "{}", tensor.name);
        }
    }

    /// Written from the description above with Python's zlib. People keep links, so this must always open.
    #[test]
    fn a_stored_link_of_version_1_opens() {
        let text = "\
            eNpNUEtOwzAQNX-JFWeYdaBOabvIAug5qiqy4mlj1bUt2xGFqqJH4SgchWPwaYFxghCWnzzz5o3n2WsIGKMycyjWUClXo4cCgsNq\
            cd3vjQaQgbeNkQGKYQZSzWbo0VRIIr7ifMB7nFZSCSPtsqy0CKT9TS-dFspEXEVSOKF8KB36coEPUOQZKOOamNST1RQ2GQhf1Spi\
            FRuPyY-zQUVlDUnyUQb31icf1Bhq4VqFRBdrKHgGM6Uj-q68QG9Qt6FUWqQr2sQJKdunwiN6S5ZqFBKKST6l4eiC0knIrzjPibBe\
            zZVJU9ofQJnCjhQ6xWrprI8dT476w1H6Fdj89QpdRgwRCtNoneh_2Tlj7JaxLYHd0SZsE24Ye6bzhfBKYOOufjHev71_fO72X9_s\
            4PDo-OT07OkHPRyNGQ";
        let model = Packed(text.into()).unpack().unwrap();
        let dense: Vec<f32> = (-8..8).map(|count| 0.25 * count as f32).collect();
        let expected = [&[-1.5, 1.0, 2.0, 3.0, 4.0], &dense[..], &[5.0, 6.0, 7.0, 8.0, 254.0, 9.0]].concat();
        assert_eq!((model.network.values(), model.setting.rounds()), (&expected[..], 5));
    }

    #[test]
    fn a_rounded_model_says_so_once_and_claims_no_test_result() {
        let model = small_model();
        let origin = Origin::Rounded { original: Box::new(model.origin.clone()), original_test: model.test };
        let once = Packed::of(&model).unwrap().unpack().unwrap();
        let twice = Packed::of(&once).unwrap().unpack().unwrap();
        for rounded in [once, twice] {
            assert_eq!((&rounded.origin, rounded.test, &rounded.setting), (&origin, None, &model.setting));
        }
    }

    #[test]
    fn no_changed_character_gives_another_model() {
        let packed = Packed::of(&small_model()).unwrap();
        let model = packed.unpack().unwrap();
        for index in 0..packed.0.len() {
            let mut text = packed.0.clone();
            text.replace_range(index..=index, if &text[index..=index] == "A" { "B" } else { "A" });
            // Deflate has a few bits of padding, which mean nothing.
            match Packed(text).unpack() {
                Ok(other) => assert_eq!(other, model),
                Err(error) => assert!(matches!(error, LinkError::Damaged(_)), "{error}"),
            }
        }
    }

    #[test]
    fn sizes_are_limited_both_ways() {
        assert_eq!(Packed::from_stream(&vec![0; MAX_BYTES + 1]).unpack(), Err(LinkError::TooLarge(MAX_BYTES)));
        let model = small_model();
        let shape = Shape { head: vec![4096], ..Shape::default() };
        let network = Network::untrained(Architecture::new(shape, model.setting.inputs()).unwrap(), 1).unwrap();
        assert_eq!(Packed::of(&Model { network, ..model }), Err(LinkError::TooLarge(MAX_BYTES)));
    }

    #[test]
    fn a_sound_stream_with_too_few_weights_is_refused() {
        let mut stream = serde_json::to_vec(&small_model().header()).unwrap();
        stream.extend(b"\n1234");
        assert!(Packed::from_stream(&stream).unpack().unwrap_err().to_string().contains("do not fit"));
    }
}
