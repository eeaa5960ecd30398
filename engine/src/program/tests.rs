use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const INPUTS: usize = 4;

/// Operations as they come, with nothing folded, and often in the patterns that the runner fuses.
fn programs() -> impl Strategy<Value = Program> {
    use Binary::*;
    let binaries = prop::sample::select(vec![Xor, Xor, And, Or, Add, Subtract, Multiply, Divide, Below]);
    let constants = prop_oneof![Just(0), Just(1), Just(0xffff), Just(u32::MAX), any::<u32>()];
    let moves = (0..8, binaries, 0..12_usize, 0..12_usize, 1..32_u32, constants);
    prop::collection::vec(moves, 1..40).prop_map(|moves| {
        let mut ops: Vec<Op> = (0..INPUTS).map(Op::Input).collect();
        let mut outputs: Vec<Value> = (0..INPUTS).collect();
        for (kind, binary, left, right, by, constant) in moves {
            let [left, right] = [left, right].map(|back| outputs[outputs.len() - 1 - back % outputs.len()]);
            let next = ops.len();
            let rotation = [Op::ShiftLeft(left, by), Op::ShiftRight(left, 32 - by), Op::Binary(Or, next, next + 1)];
            match kind {
                0 => ops.push(Op::ShiftLeft(left, by)),
                1 => ops.push(Op::ShiftRight(left, by)),
                2 => ops.extend(rotation),
                3 => ops.extend([Op::Constant(constant), Op::Binary(And, left, next)]),
                4 => ops.push(Op::Constant(constant)),
                _ => ops.push(Op::Binary(binary, left, right)),
            }
            outputs.push(ops.len() - 1);
        }
        outputs.drain(..outputs.len() / 2);
        Program { inputs: INPUTS, ops, outputs }
    })
}

fn rebuilt(program: &Program) -> Program {
    let mut builder = Builder::default();
    let inputs = builder.inputs(program.inputs);
    let outputs = builder.inline(program, &inputs);
    builder.finish(&outputs)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_builder_keeps_a_programs_meaning(program in programs(), inputs: [u32; INPUTS]) {
        prop_assert_eq!(rebuilt(&program).evaluate(&inputs), program.evaluate(&inputs));
    }

    #[test]
    fn a_hoisted_program_gives_the_same(program in programs(), columns in 0..=INPUTS, inputs: [u32; INPUTS]) {
        let (first, second) = program.hoisted(columns);
        let shared = first.evaluate(&inputs[..columns]);
        prop_assert_eq!(second.evaluate(&[&shared, &inputs[columns..]].concat()), program.evaluate(&inputs));
    }

    #[test]
    fn the_runner_agrees_with_the_plain_evaluator(
        program in programs(),
        columns in 0..=INPUTS,
        lanes in prop::sample::select(vec![0, 1, 16, 77, 320, 350]),
        mixers: [u32; INPUTS],
    ) {
        let input = |index: usize, lane: usize| mixers[index].wrapping_mul(if index < columns { lane as u32 } else { 1 });
        let by_column: Vec<u32> = (0..columns).flat_map(|index| (0..lanes).map(move |lane| input(index, lane))).collect();
        for program in [rebuilt(&program), program] {
            let outputs = Runner::new(&program, columns).run(lanes, &by_column, &mixers[columns..]);
            for lane in 0..lanes {
                let inputs: Vec<u32> = (0..INPUTS).map(|index| input(index, lane)).collect();
                let found: Vec<u32> = outputs[lane..].iter().copied().step_by(lanes).collect();
                prop_assert_eq!(found, program.evaluate(&inputs));
            }
        }
    }

    #[test]
    fn words_of_any_width_rotate(bits in 1..=32_usize, by in 0..40_u32, word: u32) {
        let word = word & word_mask(bits);
        let mut builder = Builder::default();
        let input = builder.input();
        let rotated = builder.rotate_left(input, by, bits);
        let expected = (0..bits).map(|bit| (word >> bit & 1) << ((bit + by as usize) % bits)).sum::<u32>();
        prop_assert_eq!(builder.finish(&[rotated]).evaluate(&[word]), [expected]);
    }
}

#[test]
fn what_is_constant_repeated_or_unused_is_left_out() {
    let mut builder = Builder::default();
    let (a, b) = (builder.input(), builder.input());
    builder.binary(Binary::Multiply, a, b);
    let sums = [builder.binary(Binary::Add, a, b), builder.binary(Binary::Add, b, a)];
    let two = builder.constant(2);
    let five = builder.with_constant(Binary::Add, two, 3);
    let expected = [Op::Input(0), Op::Input(1), Op::Binary(Binary::Add, 0, 1), Op::Constant(5)];
    assert_eq!(builder.finish(&[sums[0], sums[1], five]).ops, expected);
}
