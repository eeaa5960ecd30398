//! `import`. The engine's tests compare its logits with those of Keras and PyTorch.

use crate::lab::{Lab, fixture};

#[test]
fn imported_weights_are_measured_on_the_setting_given_and_can_be_trained_further() {
    let lab = Lab::new();
    for name in ["gohr.keras", "dbitnet.keras", "paper-legacy.pth"] {
        lab.write("net", fixture(&format!("import/{name}")));
        let import = "import net --device cpu --rounds 3 --test 5000 --force";
        let imported = lab.run(&format!("{import} -o model --json"));
        assert!(imported.stderr.contains("no better than chance"), "its weights are random");
        assert_eq!(lab.run("info model --json").json()["test"]["accuracy"], imported.json()["accuracy"]);
        assert_eq!(lab.run("eval model --device cpu --samples 5000 --json").number("tpr"), imported.number("tpr"));
        lab.refuses(&format!("{import} --inputs xor -o misfit"), "but the setting's input");
        let trained = lab.run("train --device cpu --from model --samples 3e4 --batch 100 --test 2000 --json");
        assert!(trained.number("accuracy") > 0.7, "{name}: {}", trained.stdout);
    }
}

#[test]
fn a_short_run_from_trained_weights_keeps_what_they_know() {
    let trained = Lab::new().run("train --device cpu --from speck32-7r-gohr --samples 5e4 --test 1e5 --json");
    assert!(trained.number("accuracy") > 0.605, "{}", trained.stdout);
}

#[test]
fn import_needs_another_programs_file_its_rounds_and_a_free_name() {
    let lab = Lab::with_model();
    lab.refuses("import model -o new", "--rounds");
    lab.refuses("import model --rounds 5 -o new", "neither Keras's");
    lab.refuses("import gone.h5 --rounds 5 -o new", "cannot read gone.h5");
    lab.refuses("import gone.h5 --rounds 5 -o model", "--force");
    lab.write("net", fixture("import/gohr.h5"));
    lab.refuses("import net --rounds 5 -o net --force", "is the input");
    lab.refuses("classify net", "ndlab import");
}
