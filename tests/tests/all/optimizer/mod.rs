//! The optimizer as a whole: a program must compute the same before and after it.

mod generate;

use generate::{LANES, WORDS};
use reknit_ir::{Builder, Module, Op, Prim, Type, Value};
use reknit_tests::{Program, Runner};

/// The seeds of the random programs. `REKNIT_SEEDS=FIRST..END` tries others.
fn seeds() -> std::ops::Range<u64> {
    let Ok(text) = std::env::var("REKNIT_SEEDS") else { return 0..120 };
    let (first, end) = text.split_once("..").expect("write REKNIT_SEEDS=FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Makes each instruction that has lost its guard give a wrong value where the guard was needed,
/// since the interpreter and software drivers would give the right one.
fn punish_false_claims(module: &mut Module) {
    for function in module.functions.values_mut() {
        let mut b = Builder::new(&mut module.types, &mut module.consts, function);
        for block in b.function.blocks.keys() {
            b.block = block;
            for value in std::mem::take(&mut b.function.blocks[block].insts) {
                if b.function.unguarded.remove(value) {
                    let inst = b.function[value].clone();
                    let right = b.inst(inst.op, inst.ty, &inst.args);
                    let (wrong, holds) = (b.prim(Prim::Not, &[right]), claim(&mut b, value));
                    let inst = &mut b.function.values[value];
                    (inst.op, inst.args) =
                        (Op::Prim(Prim::Select), [wrong, right, holds][..].into());
                }
                b.function.blocks[block].insts.push(value);
            }
        }
    }
}

fn claim(b: &mut Builder, value: Value) -> Value {
    let inst = b.function[value].clone();
    let (first, last) = (inst.args[0], inst.args[inst.args.len() - 1]);
    let (scalar, ty) = (inst.ty.scalar().unwrap(), b.ty(last));
    let zero = b.bits(ty, 0);
    let (natural, other) = match inst.op {
        Op::Prim(Prim::Div) => (last, b.prim(Prim::Gt, &[last, zero])),
        Op::Prim(Prim::Rem) => (first, b.prim(Prim::Gt, &[last, zero])),
        Op::Prim(_) => {
            let width = b.bits(ty, scalar.width().into());
            (last, b.prim(Prim::Lt, &[last, width]))
        }
        _ => {
            assert_eq!(ty, Type::F32);
            let limit = b.bits(ty, ((scalar.range().1 + 1) as f32).to_bits().into());
            (last, b.prim(Prim::Lt, &[last, limit]))
        }
    };
    let is_natural = b.prim(Prim::Ge, &[natural, zero]);
    b.prim(Prim::And, &[is_natural, other])
}

fn results(program: &Program, seed: u64, runner: Runner) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut word = |_| [rng.u32(..), rng.u32(..40), !rng.u32(..3), 0, 1 << 31][rng.usize(..5)];
    let data: Vec<u32> = (0..LANES * WORDS).map(&mut word).collect();
    let launch = program.launch("k", &[1]).buffer(&data).buffer(&[0, 1, 2, 3].map(&mut word));
    launch.value(word(0)).run(runner).get(0)
}

#[test]
fn random_programs_compute_the_same_when_optimized() {
    let mut remarks = Vec::new();
    for seed in seeds() {
        let source = generate::program(seed);
        let mut program = Program::new(&source);
        let run =
            |program: &Program| [0, 1].map(|i| results(program, seed + i, Runner::Interpreter(4)));
        let expected = run(&program);
        let mut made = Vec::new();
        reknit_passes::optimize(&mut program.module, Default::default(), Some(&mut made));
        remarks.extend(
            made.into_iter().flat_map(|remark| remark.notes.into_iter().chain([remark.message])),
        );
        punish_false_claims(&mut program.module);
        assert!(run(&program) == expected, "seed {seed}:\n{source}\n{}", program.module);
    }
    let deeds = ["inlined", "did not inline", "registers", "unrolled all", "unrolled this loop by"];
    let more = ["invariant", "a `select`", "chose", "the exit test", "no guard"];
    for deed in deeds.into_iter().chain(more) {
        assert!(remarks.iter().any(|remark| remark.contains(deed)), "no program had `{deed}`");
    }
}

#[test]
fn optimized_random_programs_compute_the_same_on_the_device() {
    let runner = Runner::Interpreter(reknit_tests::device().info().subgroup_size);
    for seed in seeds().step_by(15) {
        let source = generate::program(seed);
        let program = Program::new(&source);
        let expected = results(&program, seed, runner);
        assert_eq!(results(&program, seed, Runner::Device), expected, "seed {seed}:\n{source}");
    }
}
