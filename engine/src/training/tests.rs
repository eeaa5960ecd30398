use super::*;
use crate::training::Recipe;
use pollster::block_on;

const SMALL: &str = "samples = 3000\nbatch = 250\nepochs = 3\nvalidation = 2000\ntest = 20000\nsetting.rounds = 3";

fn start(recipe: &str) -> Run {
    let plan = Plan::new(Recipe::parse(recipe).unwrap(), 1).unwrap();
    Run::new(Checkpoint::start(plan).unwrap(), &Device::cpu()).unwrap()
}

fn finish(mut run: Run, spell: u64) -> Model {
    while !run.is_done() {
        block_on(run.advance(spell)).unwrap();
    }
    block_on(run.finish(|_| ControlFlow::Continue(()))).unwrap().unwrap()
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
    let resumed = pool.install(|| finish(Run::new(checkpoint, &Device::cpu()).unwrap(), 1));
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
