use super::*;
use crate::evaluation::{Tally, evaluate};
use crate::pairs::{Purpose, Setting, SettingRequest, Stream};
use pollster::block_on;
use std::collections::HashMap;
use std::ops::ControlFlow;

const QUIET: Watch = &|_, _, _| ();

fn setting(rounds: usize) -> Setting {
    Setting::new(&SettingRequest { rounds: Some(rounds), inputs: Some("paper".into()), ..Default::default() }).unwrap()
}

fn read(text: &str) -> Result<Vec<Mask>, String> {
    let setting = setting(5);
    read_masks(text, setting.cipher(), setting.inputs()).map(|(_, masks)| masks).map_err(|error| error.to_string())
}

fn searched(rounds: usize, given: &[Mask], masks: usize) -> Modt {
    let design = Design { table_samples: 300_000, tree_samples: 50_000, trees: 30, ..Design::new(setting(rounds), 3) };
    let mut workshop = Workshop::new(design, QUIET).unwrap();
    workshop.add(given).unwrap();
    workshop.search(masks, 11).unwrap();
    workshop.keep(20);
    workshop.finish("a test".into()).unwrap()
}

fn tested(modt: &Modt) -> Tally {
    block_on(evaluate(modt, &modt.design.stream(Purpose::Test), 100_000, |_| ControlFlow::Continue(()))).unwrap()
}

#[test]
fn a_table_ranks_and_rates_its_cells_as_a_plain_count_does() {
    let (stream, samples) = (Stream::new(&setting(4), 1, Purpose::Training), 600_001);
    // In the second, dV = V0 ^ V1 leaves cells that no pair can have.
    let masks = read("0183/0c06/0000/0400\n8001/0003/0003/0003").unwrap();
    let drawn = stream.draw_many(0, samples);
    let words = stream.setting().inputs().of(&drawn.pairs);
    for table in MaskedTable::count(&masks, &stream, samples as u64, QUIET) {
        let levels = Reader::new(std::slice::from_ref(&table), stream.setting().inputs()).levels(
            std::slice::from_ref(&table),
            &words,
            samples,
        );
        let (mut cells, mut by_level) = (HashMap::new(), [[0u32; 2]; 64]);
        for (index, (&label, &level)) in drawn.labels.iter().zip(&levels[0]).enumerate() {
            let bits: Vec<u32> =
                words.chunks(samples).zip(&table.mask.0).map(|(word, mask)| word[index] & mask).collect();
            let (reals, own) = cells.entry(bits).or_insert((0, level));
            assert_eq!(*own, level);
            *reals += label;
            by_level[usize::from(level)][label as usize] += 1;
        }
        let mut cells: Vec<(u32, u8)> = cells.into_values().collect();
        cells.sort_unstable();
        assert!(cells.is_sorted_by_key(|(_, level)| level) && cells[0].1 < cells[cells.len() - 1].1);
        for (share, [random, real]) in table.shares.iter().zip(by_level).filter(|(_, counts)| *counts != [0; 2]) {
            assert_eq!(*share, real as f32 / (random + real) as f32);
        }
    }
}

#[test]
fn cells_that_random_pairs_fill_unevenly_are_ranked_by_their_own_odds() {
    let setting =
        setting(5).with(SettingRequest { inputs: Some("x & x', x | x'".into()), ..Default::default() }).unwrap();
    let stream = Stream::new(&setting, 0, Purpose::Training);
    let MaskedTable { shares, .. } =
        MaskedTable::count(&[Mask(vec![0x0303, 0x0f03])], &stream, 400_000, QUIET).remove(0);
    assert!(shares.windows(2).all(|two| two[0] < two[1] + 0.005) && shares[1] + 0.1 < shares[63], "{shares:?}");
}

#[test]
fn a_search_beats_poor_masks_and_finds_nothing_in_the_whole_cipher() {
    let poor = read("0000/0000/ff00/0000\n0010/0000/0000/00ff").unwrap();
    let accuracies =
        [searched(5, &poor, 0), searched(5, &poor, 32), searched(22, &[], 16)].map(|modt| tested(&modt).accuracy());
    let sigma = 0.5 / 100_000f64.sqrt();
    assert!(accuracies[0] < 0.7 && accuracies[1] > 0.89 && (accuracies[2] - 0.5).abs() < 4.0 * sigma, "{accuracies:?}");
}

#[test]
fn a_file_gives_the_same_logits_and_contributions_add_up_to_them() {
    let modt = searched(5, &[], 8);
    let (bytes, pairs) = (modt.to_bytes(), modt.design.stream(Purpose::Test).draw(0, 20_000).pairs);
    let (again, logits) = (Modt::from_bytes(&bytes).unwrap(), block_on(modt.logits(&pairs)).unwrap());
    assert_eq!((block_on(again.logits(&pairs)).unwrap(), again.to_bytes()), (logits.clone(), bytes));
    for index in [0, 1, 19_999] {
        let sum: f64 = modt.contributions(&pairs.row(index)).iter().map(|it| it.logit).sum();
        assert!((modt.forest().base() + sum - f64::from(logits[index])).abs() < 1e-4);
    }
}

#[test]
fn a_file_whose_parts_do_not_fit_is_refused() {
    type Change = fn(&mut Modt);
    let changes: [(Change, &str); 6] = [
        (|modt| modt.forest.0[0].splits.iter_mut().for_each(|split| split.leaf = 0), "trees"),
        (|modt| modt.tables[0].levels.truncate(7), "levels"),
        (|modt| modt.tables[0].levels[0] = 64, "levels"),
        (|modt| modt.tables[0].mask.0[0] = 0xffff_ffff, "must be 4 words"),
        (|modt| modt.forest.0[0].splits[0].feature = 2, "trees"),
        (|modt| modt.forest.0[0].splits[1].leaf = 9, "trees"),
    ];
    let bytes = searched(5, &[], 2).to_bytes();
    for (change, cause) in changes {
        let mut modt = Modt::from_bytes(&bytes).unwrap();
        change(&mut modt);
        assert!(Modt::from_bytes(&modt.to_bytes()).err().unwrap().to_string().contains(cause), "{cause}");
    }
}

#[test]
fn masks_are_read_as_people_write_them() {
    let expected = vec![Mask(vec![0x0f04, 0x3c18, 0x1e0c, 0]), Mask(vec![0x7830, 0x6030, 0, 9])];
    for text in [
        &write_masks(&expected, setting(5).inputs())[..],
        "My 2 masks\r\n\r\ndL,dV,V0,V1\r\n0F04,3C18,1E0C,0000,\r\n,,,\r\n\"7830\",\"6030\",\"0000\",\"0009\"\r\n",
        "```\nnote;V1;v0;DV;dL\nbest;0000;1e0c;3c18;0f04\n;0009;0000;6030;7830\n```",
        "0x0f04 0x3c18 0x1e0c 0  # best\r0x7830\t0x6030\t0x0\t0x9",
        "[3844, 30768]\n[15384, 24624]\n[7692, 0]\n[0, 9]\n",
        "(3844, 15384, 7692, 0)\n[30768, 24624, 0, 9]",
        "[3844, 15384] [7692, 0]\n[30768, 24624], [0, 9]",
    ] {
        assert_eq!(read(text), Ok(expected.clone()), "{text}");
    }
    assert_eq!(read("bit 17\nbit 0"), Ok(vec![Mask(vec![0, 0, 2, 0]), Mask(vec![0, 0, 0, 1])]));
    let paper = read(PAPER_MASKS).unwrap();
    let weights = || paper.iter().map(Mask::weight);
    assert_eq!((paper.len(), weights().min(), weights().max()), (50, Some(6), Some(24)));
}

#[test]
fn a_bad_mask_is_refused_with_its_line() {
    for (text, cause) in [
        ("# nothing", "no masks"),
        ("0f04/3c18/1e0c/1e0g", "line 1"),
        ("0f04/3c18/1e0c/1e0c\n\nsome words", "line 3"),
        ("0f04/3c18", "line 1: \"0f04/3c18\" is no mask over the inputs paper"),
        ("dL,dV,V0,V1\n0f04,3c18,,1e0c", "line 2"),
        ("dL,dV,V0,V1\n0f04", "line 2"),
        ("ffff/ffff/0000/0000", "has 32 bits set"),
        ("3844 1538 7692 10", "hex or decimal"),
        ("[1, 2]\n[3, 4]", "2 lists start here"),
        ("[1, 2]\n[3, 4]\n[5]\n[6, 7]", "line 3: its list has 1 entries"),
        (&"[1, 2, 3, 4]\n".repeat(4), "a row or a column"),
        ("[1, 0]\n[3, 0]\n[5, 0]\n[6, 0]", "in column 2"),
        ("# inputs: nonsense\n1/1/1/1", "line 1"),
        ("# inputs: x, y\n0f04/3c1g\n0f04/3c18", "line 2"),
        ("1/1/1/1\n# inputs: raw\n1/1/1/1", "line 2: it names the inputs raw"),
        (&"1/1/1/1\n".repeat(2000), "the limit is 1024"),
    ] {
        assert!(read(text).unwrap_err().contains(cause), "{text}: {:?}", read(text));
    }
}
