use super::*;
use crate::device::Device;
use crate::distinguisher::Distinguisher;
use crate::pairs::{SettingRequest, Stream};
use pollster::block_on;
use std::collections::BTreeMap;
use std::rc::Rc;

fn design(inputs: &str, mask: &[u32], lookup: Lookup) -> Approximation {
    let setting = Setting::new(&SettingRequest { inputs: Some(inputs.into()), ..SettingRequest::default() }).unwrap();
    Approximation { setting, mask: mask.into(), lookup, pairs: 30_000, seed: 4 }
}

fn logits(distinguisher: &dyn Distinguisher, setting: &Setting) -> Vec<f32> {
    block_on(distinguisher.logits(&Stream::new(setting, 0, Purpose::Test).draw(0, 200).pairs)).unwrap()
}

#[test]
fn cells_count_the_masked_words_of_real_pairs() {
    let design = design("table", &[0x8003, 0x0180], Lookup::Plain);
    let real = RealPairs::new(design.setting.cipher(), 5, (4, Purpose::Training), |_, pairs| pairs[5].clone()).unwrap();
    let pairs = crate::pairs::Pairs { len: 30_000, words: real.draw(0..30_000, |_, word| [0x40, 0][word]) };
    let mut expected = BTreeMap::new();
    for pair in (0..pairs.len).map(|index| pairs.row(index)) {
        let (dl, dv) = (pair[0] ^ pair[2], pair[0] ^ pair[1] ^ pair[2] ^ pair[3]);
        *expected.entry(dl & 3 | dl >> 15 << 2 | (dv >> 7 & 3) << 3).or_insert(0) += 1;
    }
    let stream = Stream::new(&design.setting, 4, Purpose::Training).draw(0, 100);
    assert!((0..100).all(|index| (stream.pairs.row(index) == pairs.row(index)) == (stream.labels[index] == 1)));
    assert_eq!(ApproximateTable::count(design, 1 << 20).unwrap().cells().collect::<BTreeMap<_, _>>(), expected);
}

#[test]
fn the_fast_average_is_the_mean_over_the_keys_that_matter() {
    for (mask, keys) in [([0xff8f, 0x0f83], 1 << 12), ([0xc1f3, 0xc183], 1 << 15), ([0x0180, 0x0180], 2)] {
        let table = Rc::new(ApproximateTable::count(design("table", &mask, Lookup::Averaged), u64::MAX).unwrap());
        let (fast, plain) = (table.by_rows(Device::cpu().host()).unwrap(), table.key_by_key().unwrap());
        assert_eq!(plain.keys(), keys);
        let [fast, plain] = [&fast as &dyn Distinguisher, &plain].map(|it| logits(it, &table.design.setting));
        assert!(fast.iter().zip(&plain).all(|(fast, plain)| (fast - plain).abs() < 1e-4), "{fast:?} {plain:?}");
        assert!(fast.iter().any(|&logit| logit > 0.0) && fast.iter().any(|&logit| logit < 0.0));
    }
}

#[test]
fn words_that_are_more_than_the_difference_go_key_by_key() {
    let table =
        Rc::new(ApproximateTable::count(design("x ^ x', x ^ y", &[0xf, 0xf], Lookup::Averaged), u64::MAX).unwrap());
    assert!(table.by_rows(Device::cpu().host()).is_none());
}

#[test]
fn a_file_gives_back_the_table() {
    let table = ApproximateTable::count(design("table", &[0xc183, 0xc183], Lookup::Averaged), u64::MAX).unwrap();
    let read = ApproximateTable::from_bytes(&table.to_bytes(), u64::MAX).unwrap();
    assert!(read.design == table.design && read.cells().eq(table.cells()) && table.cells().count() > 50);
}

#[test]
fn masks_that_do_not_fit_are_refused() {
    for (inputs, mask, named) in [
        ("table", &[0xffff, 0xfffe][..], "31 bits needs a table of 8.0 GiB, and there is room for 1.0 GiB"),
        ("raw", &[0xffff; 4], "64 bits needs a table of 7e19 bytes"),
        ("table", &[0, 0], "at least one bit"),
        ("raw", &[1, 1], "a word for each"),
    ] {
        let message = ApproximateTable::count(design(inputs, mask, Lookup::Plain), 1 << 30).err().unwrap().to_string();
        assert!(message.contains(named), "{message}");
    }
}

#[test]
fn a_sparse_table_has_the_cells_of_the_dense_one() {
    let setting =
        Setting::new(&crate::pairs::SettingRequest { inputs: Some("table".into()), ..Default::default() }).unwrap();
    let design =
        Approximation { setting, mask: vec![0xf38f, 0xc18f], lookup: Lookup::Averaged, pairs: 100_003, seed: 2 };
    let [sparse, dense] = [ApproximateTable::count_sparsely(design.clone()), ApproximateTable::count(design, u64::MAX)]
        .map(|table| Vec::from_iter(table.unwrap().cells()));
    assert_eq!(sparse, dense);
    assert_eq!(sparse.iter().map(|(_, count)| count).sum::<u32>(), 100_003);
}
