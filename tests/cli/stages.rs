//! Recipes with several stages, first weights and teachers.

use crate::lab::Lab;
use crate::tables::SMALL_SPECK;

const SHORT: &str = "train --device cpu --samples 4000 --batch 200 --test 2000";

#[test]
fn a_model_is_rebuilt_by_its_own_recipe_and_by_that_as_a_file() {
    let lab = Lab::with_model();
    lab.run(&format!("{SHORT} --from model --rounds 4 --teacher averaged-table --focus 2 -o next"));
    lab.run("train --device cpu --recipe next -o again");
    lab.write("next.toml", lab.run("info next --recipe").stdout);
    lab.run("train --device cpu --recipe next.toml -o from-file");
    assert!(lab.read("again") == lab.read("next") && lab.read("from-file") == lab.read("next"));
    let info = lab.run("info next").stdout;
    assert!(info.contains("stage 2   speck32/64, 4 rounds") && info.contains("taught by averaged-table"), "{info}");
}

#[test]
fn a_teacher_is_found_beside_the_recipe_and_stored_without_its_folder() {
    let lab = Lab::with_model();
    lab.write("private/teacher", lab.read("model"));
    lab.write("private/recipe", "teacher = 'teacher'\nteacher_keys = 8\nsetting.rounds = 4\nshape.filters = 16");
    lab.run(&format!("{SHORT} --recipe private/recipe -o private/student"));
    lab.run(&format!("{SHORT} --teacher private/teacher --teacher-keys 8 --rounds 4 --filters 16 -o student"));
    assert!(lab.read("student") == lab.read("private/student"));
    assert!(!lab.run("info student --json").stdout.contains("private"));

    lab.refuses("train --recipe student", "no model file teacher");
    lab.write("teacher", lab.read("student"));
    lab.refuses("train --recipe student", "SHA-256");
}

#[test]
fn a_climb_keeps_each_round_and_replaces_no_file() {
    let lab = Lab::new();
    lab.write("small", SMALL_SPECK);
    lab.write("small-climb-2r.safetensors", "mine");
    let outcome = lab.run(&format!("{SHORT} --cipher small --rounds 2 --teacher averaged-table --climb --json"));
    let last = outcome.json()["setting"]["rounds"].as_u64().unwrap();
    assert!((3..12).contains(&last) && outcome.json()["significant"] == true, "{}", outcome.stdout);
    assert!(outcome.stderr.contains("no significant advantage"), "{}", outcome.stderr);
    assert!(lab.read("small-climb.safetensors") == lab.read(&format!("small-climb-{last}r.safetensors")));
    assert_eq!(lab.read("small-climb-2r.safetensors"), b"mine");
    assert_eq!(lab.files().len() as u64, 3 + last - 1, "{:?}", lab.files());
}

#[test]
fn gohrs_route_and_the_finishing_run_work_at_a_small_size() {
    let lab = Lab::new();
    let route = lab.run(&format!("{SHORT} --recipe gohr-8r --epochs 1 -o eight"));
    assert!(route.stderr.contains("stage 1   speck32/64, 5 rounds, difference 0x8000/840a"), "{}", route.stderr);
    assert!(route.stderr.contains("stage 4   speck32/64, 8 rounds, difference 0x0040/0000"), "{}", route.stderr);
    assert!(lab.run(&format!("{SHORT} --recipe finish --from speck32-5r-gohr --json")).number("accuracy") > 0.88);
}

#[test]
fn what_does_not_fit_is_refused() {
    let lab = Lab::with_model();
    lab.refuses("train --from model --depth 2", "weights carry over only to the same network");
    lab.refuses("train --from nothing", "no model file nothing");
    lab.refuses("train --teacher model", "made for 3 rounds");
    lab.refuses("train --recipe gohr-8r --rounds 7", "stages of gohr-8r differ");
}
