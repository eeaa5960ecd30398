use super::*;
use crate::device::Device;
use crate::distinguisher::Subject;
use crate::host::Ticking;
use crate::model::BuiltIn;
use crate::pairs::{Setting, SettingRequest};
use crate::report::Verdict;
use pollster::block_on;

/// With a built-in model, which is said to be for 5 rounds.
fn lab(model: &str) -> Lab<'static> {
    let lab = Lab { quick: true, ..Lab::new(Box::leak(Box::<Ticking>::default()), Device::cpu(), 1 << 30) };
    let subject = lab.network(model, &BuiltIn::named(model).unwrap().model().unwrap()).unwrap();
    Lab { subject: Some(Subject { setting: Setting::new(&SettingRequest::default()).unwrap(), ..subject }), ..lab }
}

fn verdicts(id: &str, lab: &Lab) -> Vec<Verdict> {
    block_on(Experiment::named(id).unwrap().run(lab)).unwrap().checks().map(|check| check.verdict).collect()
}

#[test]
fn a_wrong_model_misses_where_the_right_one_agrees() {
    for id in ["table1", "table2", "table8"] {
        let [right, wrong] = ["speck32-5r-gohr", "speck32-6r-gohr"].map(|model| verdicts(id, &lab(model)));
        assert!(right.contains(&Verdict::Agrees) && !right.contains(&Verdict::Miss), "{id}: {right:?}");
        assert!(wrong.contains(&Verdict::Miss), "{id}: {wrong:?}");
    }
}

#[test]
fn another_setting_is_measured_and_compared_with_nothing() {
    let setting = SettingRequest { cipher: Some("simon32".into()), rounds: Some(8), ..Default::default() };
    let lab = Lab { subject: None, setting, mask: Some("0xc0ff/00ff".into()), ..lab("speck32-5r") };
    for id in ["table2", "table3", "experiment-b", "table5", "table7", "table8"] {
        let verdicts = verdicts(id, &lab);
        assert!(
            !verdicts.is_empty() && verdicts.iter().all(|&verdict| verdict == Verdict::Unpublished),
            "{id}: {verdicts:?}"
        );
    }
}

#[test]
fn experiments_are_found_as_the_paper_names_them() {
    for (name, id) in
        [("Table 7", "table7"), ("Experiment_A", "table3"), ("experiment b", "experiment-b"), ("figure7", "figures")]
    {
        assert_eq!(Experiment::named(name).unwrap().id, id);
    }
    assert!(Experiment::named("table").is_none());
}
