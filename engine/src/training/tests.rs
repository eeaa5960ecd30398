use super::*;
use crate::device::Device;
use crate::distinguisher::score;
use crate::model::{Model, Origin, Parent, sha256};
use crate::pairs::Purpose;
use pollster::block_on;
use std::ops::ControlFlow;

const SMALL: &str =
    "samples = 3000\nbatch = 250\nepochs = 3\nvalidation = 2000\ntest = 20000\nsetting.rounds = 3\nseed = 1";
/// Two stages on one setting, and one on the next round, each with another kind of label.
const STAGED: &str = "samples = 2000\nbatch = 100\ntest = 2000\nsetting.rounds = 3\nshape = { filters = 8, head = [16] }\n\
    [[stage]]\n\
    [[stage]]\nteacher = 'averaged-table'\nfocus = 2\nepochs = 2\n\
    [[stage]]\nteacher = 'previous'\nteacher_keys = 5\nsetting.rounds = 4";

fn course(text: &str, start: Option<Model>) -> Result<Course, TrainingError> {
    let recipe = Recipe::parse(text)?;
    let stages = recipe.stages(start.as_ref())?;
    let start = start.map(|model| (Parent { name: "start".into(), sha256: sha256(&model.to_bytes()) }, model));
    Course::new(stages, recipe.climb, start, Vec::new())
}

fn resume(checkpoint: Checkpoint) -> Run {
    block_on(Run::new(checkpoint, &Device::cpu(), 1 << 28)).unwrap()
}

fn start_from(text: &str, model: Option<Model>) -> Run {
    resume(Checkpoint::start(course(text, model).unwrap()).unwrap())
}

fn start(text: &str) -> Run {
    start_from(text, None)
}

fn finish_stage(run: &mut Run, spell: u64) -> Option<Model> {
    while !run.is_done() {
        block_on(run.advance(spell)).unwrap();
    }
    let model = block_on(run.test(|_| ControlFlow::Continue(()))).unwrap().unwrap();
    run.next_stage(model).unwrap()
}

fn finish(mut run: Run, spell: u64) -> Model {
    std::iter::repeat_with(|| finish_stage(&mut run, spell)).flatten().next().unwrap()
}

#[test]
fn three_rounds_are_learnt_and_the_full_cipher_is_not() {
    let test = finish(start(SMALL), 100).test.unwrap();
    assert!(test.accuracy > 0.9 && test.significant && test.samples == 20_000, "{test:?}");
    let test = finish(start(&SMALL.replace("rounds = 3", "rounds = 22")), 100).test.unwrap();
    assert!(!test.significant, "{test:?}");
}

#[test]
fn a_resumed_run_ends_with_the_same_weights_on_any_number_of_threads() {
    let mut run = start(SMALL);
    for _ in 0..4 {
        block_on(run.advance(5)).unwrap();
    }
    let checkpoint = block_on(run.checkpoint()).unwrap();
    assert!(checkpoint.best.is_some() && checkpoint.done() == 17);
    assert_eq!(Checkpoint::from_bytes(&checkpoint.to_bytes()).unwrap(), checkpoint);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let resumed = pool.install(|| finish(resume(checkpoint), 1));
    assert_eq!(resumed.network, finish(start(SMALL), 100).network);
}

#[test]
fn the_epoch_with_the_lowest_validation_loss_is_kept() {
    let mut run = start("samples = 20\nbatch = 10\nepochs = 30\nvalidation = 500\ntest = 10\nsetting.rounds = 22");
    let mut epochs = Vec::new();
    while !run.is_done() {
        let loss = block_on(run.advance(2)).unwrap().validation.unwrap().cross_entropy;
        epochs.push((loss, block_on(run.checkpoint()).unwrap().state.values));
    }
    let (_, best) = epochs.iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    assert_ne!(best, &epochs[29].1);
    assert_eq!(finish(run, 1).network.values(), best);
}

#[test]
fn a_staged_run_resumes_in_any_stage_from_its_checkpoint_alone() {
    let whole = finish(start(STAGED), 100);
    let mut run = start(STAGED);
    for stage in 0..3 {
        block_on(run.advance(7)).unwrap();
        let checkpoint = block_on(run.checkpoint()).unwrap();
        assert_eq!((checkpoint.stage(), checkpoint.done()), (stage, 7));
        assert_eq!(finish(resume(Checkpoint::from_bytes(&checkpoint.to_bytes()).unwrap()), 3), whole);
        finish_stage(&mut run, 100);
    }
}

#[test]
fn a_model_that_started_from_another_is_rebuilt_from_the_recipe_that_it_carries() {
    let first = finish(start(STAGED), 100);
    let second = finish(start_from("samples = 1000\ntest = 500\nseed = 9", Some(first.clone())), 100);
    assert!(second.setting == first.setting && second.network != first.network);
    let carried = Recipe::of(&second.origin).unwrap();
    assert_eq!(carried.from, None);
    assert_eq!(finish(start(&carried.to_string()), 100), second);
}

#[test]
fn weights_that_no_recipe_gives_are_named_as_the_start() {
    let imported = Model { origin: Origin::Imported { sha256: String::new() }, ..finish(start(STAGED), 100) };
    let hash = sha256(&imported.to_bytes());
    let still = finish(start_from("samples = 500\ntest = 10\nrate.peak = 0", Some(imported.clone())), 1);
    let kernel = still.network.architecture().layout().output_kernel;
    assert_eq!(still.network.values()[kernel.clone()], imported.network.values()[kernel]);
    let carried = Recipe::of(&still.origin).unwrap();
    assert_eq!((carried.from.as_deref(), carried.from_sha256), (Some("start"), Some(hash)));
}

#[test]
fn the_output_layer_is_cleared_only_for_other_pairs() {
    let model = finish(start(STAGED), 100);
    let below = model.network.architecture().layout().output_kernel.start;
    for (text, cleared) in
        [("", false), ("setting.rounds = 5", true), ("setting.rounds = 5\nclear_output = false", false)]
    {
        let values = Checkpoint::start(course(text, Some(model.clone())).unwrap()).unwrap().state.values;
        assert_eq!(values[..below], model.network.values()[..below]);
        assert_eq!(values[below..].iter().all(|&weight| weight == 0.0), cleared, "{text}");
    }
}

#[test]
fn no_stage_sees_the_samples_of_another() {
    let course = course(STAGED, None).unwrap();
    let [first, second] = [0, 1].map(|stage| course.plan(stage).unwrap().stream(Purpose::Training).draw(0, 50));
    assert!((0..50).all(|index| first.pairs.row(index) != second.pairs.row(index)));
}

#[test]
fn a_climb_ends_with_the_last_round_that_has_an_advantage() {
    let mut run = start("climb = true\nsamples = 6000\nbatch = 100\ntest = 4000\nsetting.rounds = 3");
    let model = std::iter::repeat_with(|| finish_stage(&mut run, 100)).flatten().next().unwrap();
    assert!(model.test.unwrap().significant && model.setting.rounds() > 3);
    assert_eq!(run.plan().setting().rounds(), model.setting.rounds() + 1);
    let hopeless = finish(start("climb = true\nsamples = 500\ntest = 4000\nsetting.rounds = 20"), 100);
    assert!(!hopeless.test.unwrap().significant && hopeless.setting.rounds() == 20);
}

#[test]
fn each_sample_gets_the_score_that_its_teacher_gives_it() {
    let teacher = finish(start(STAGED), 100);
    let scorer = Device::cpu().distinguisher(&teacher.network, teacher.setting.inputs()).unwrap();
    for fresh in [true, false] {
        let text = format!("teacher = 'previous'\nsamples = 9000\nbatch = 3000\nepochs = 3\nfresh = {fresh}");
        let plan = course(&text, Some(teacher.clone())).unwrap().plan(0).unwrap();
        let mut teaching = teaching::Teaching::new(&plan, Some(&teacher), None, &Device::cpu(), 0).unwrap().unwrap();
        for done in [1, 2, 7] {
            let pairs = plan.lesson().stream.draw(plan.step(done).first, 3000).pairs;
            let expected = block_on(scorer.logits(&pairs)).unwrap().into_iter().map(score);
            let found = block_on(teaching.targets(&plan, done..done + 1)).unwrap();
            assert!(
                found.len() == 3000
                    && found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6)
            );
        }
    }
}

#[test]
fn a_student_learns_from_its_teacher_and_not_from_the_labels() {
    let mut contrary = finish(start(SMALL), 100);
    let (architecture, mut values) = (contrary.network.architecture().clone(), contrary.network.values().to_vec());
    values[architecture.layout().output_kernel.start..].iter_mut().for_each(|weight| *weight = -*weight);
    contrary.network = crate::network::Network::new(architecture, values).unwrap();
    let stage = Stage {
        teacher: Teacher::model("contrary".into()),
        teacher_sha256: Some("1".into()),
        ..Stage::parse(SMALL).unwrap()
    };
    let course =
        Course::new(vec![Stage { validation: 0, ..stage }], false, None, vec![("1".into(), contrary)]).unwrap();
    let checkpoint = Checkpoint::from_bytes(&Checkpoint::start(course).unwrap().to_bytes()).unwrap();
    assert!(finish(resume(checkpoint), 100).test.unwrap().accuracy < 0.1);
}

#[test]
fn stages_and_teachers_that_do_not_fit_are_refused_at_the_start() {
    for (text, named) in [
        ("[[stage]]\n[[stage]]\nshape.depth = 2", "in stage 2, weights carry over only to the same network"),
        ("teacher = 'previous'", "no such model"),
        ("[[stage]]\n[[stage]]\nteacher = 'previous'\nsetting.rounds = 6", "teacher_keys = 1000"),
        ("[[stage]]\n[[stage]]\nteacher = 'previous'\nsetting.difference = '0x1/0'", "another setting"),
        ("climb = true\n[[stage]]\n[[stage]]\nteacher = 'previous'", "in stage 3"),
        ("teacher = 'table'\nteacher_keys = 5", "must be 0"),
        ("teacher = 'table'\nsetting.random_class = 'real-masked'", "masked"),
        ("focus = 2", "needs a teacher"),
    ] {
        let message = course(text, None).unwrap_err().to_string();
        assert!(message.contains(named), "{message}");
    }
    let late = course("[[stage]]\n[[stage]]\nteacher = 'table'\nsetting.rounds = 7", None).unwrap();
    let refusal = block_on(Run::new(Checkpoint::start(late).unwrap(), &Device::cpu(), 1 << 20)).err().unwrap();
    assert!(refusal.to_string().contains("16.0 GiB"), "{refusal}");
}
