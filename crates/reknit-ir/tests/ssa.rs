//! Slots become values that hold, on every path, what plain variables would.

use fastrand::Rng;
use reknit_ir::ssa::{Plan, Slots};
use reknit_ir::{Block, Builder, Consts, Function, Op, Prim, Type, Types, Value};

const SLOTS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Step {
    Store(usize, u64),
    Copy { to: usize, from: usize },
    Show(usize),
}

/// Each block's steps and targets. The entry sets every slot.
type Program = Vec<(Vec<Step>, Vec<usize>)>;

fn random(rng: &mut Rng) -> Program {
    let count = rng.usize(2..14);
    let step = |rng: &mut Rng| match rng.u8(0..3) {
        0 => Step::Store(rng.usize(..SLOTS), rng.u64(..1 << 32)),
        1 => Step::Copy { to: rng.usize(..SLOTS), from: rng.usize(..SLOTS) },
        _ => Step::Show(rng.usize(..SLOTS)),
    };
    let mut program =
        vec![((0..SLOTS).map(|slot| Step::Store(slot, slot as u64)).collect(), vec![1])];
    for _ in 1..count {
        let steps = (0..rng.usize(..4)).map(|_| step(rng)).collect();
        let mut targets = vec![rng.usize(1..count), rng.usize(1..count)];
        targets.dedup();
        program.push((steps, targets));
    }
    program
}

/// A `Show` becomes a `select`. The blocks are filled a step at a time, in a random order.
fn lower(program: &Program, consts: &mut Consts, rng: &mut Rng) -> Function {
    let (mut types, mut function) = (Types::default(), Function::new("f", Type::UNIT));
    for _ in 1..program.len() {
        function.add_block();
    }
    let condition = function.add_param(Block::new(0), Type::BOOL, Default::default());
    let mut slots = Slots::default();
    let names = [(); SLOTS].map(|()| slots.add(Type::U32));
    let mut turns: Vec<_> =
        program.iter().enumerate().flat_map(|(at, block)| vec![at; block.0.len()]).collect();
    rng.shuffle(&mut turns);
    let mut done = vec![0; program.len()];
    let mut b = Builder::new(&mut types, consts, &mut function);
    for at in turns {
        b.move_to(Block::new(at));
        match program[at].0[done[at]] {
            Step::Store(slot, bits) => slots.set(b.block, names[slot], b.bits(Type::U32, bits)),
            Step::Copy { to, from } => {
                let value = slots.get(b.function, b.block, names[from]);
                slots.set(b.block, names[to], value);
            }
            Step::Show(slot) => {
                let value = slots.get(b.function, b.block, names[slot]);
                // With a parameter among its arguments, it is not folded.
                b.inst(Op::Prim(Prim::Select), Type::U32, &[value, value, condition]);
            }
        }
        done[at] += 1;
    }
    for (at, (_, targets)) in program.iter().enumerate() {
        b.move_to(Block::new(at));
        match targets[..] {
            [yes, no] => b.branch(condition, Block::new(yes), Block::new(no)),
            _ => b.jump(Block::new(targets[0]), &[]),
        }
    }
    Plan::new(&function.bare_cfg(), &slots, usize::MAX).apply(&mut function, consts);
    function
}

#[test]
fn every_read_sees_the_last_write_on_its_path() {
    let (mut rng, mut seen) = (Rng::with_seed(1), 0);
    for _ in 0..2000 {
        let (program, mut consts) = (random(&mut rng), Consts::default());
        let function = lower(&program, &mut consts, &mut rng);
        let (mut variables, mut params) = ([0; SLOTS], vec![None; function.values.len()]);
        let mut at = 0;
        for _ in 0..60 {
            let bits = |value: Value| match function.as_const(value) {
                Some(constant) => consts.component(constant, 0),
                None => params[value.as_u32() as usize],
            };
            let mut expected = Vec::new();
            for &step in &program[at].0 {
                match step {
                    Step::Store(slot, bits) => variables[slot] = bits,
                    Step::Copy { to, from } => variables[to] = variables[from],
                    Step::Show(slot) => expected.push(Some(variables[slot])),
                }
            }
            let block = &function.blocks[Block::new(at)];
            let shown: Vec<_> = block.insts.iter().map(|&v| bits(function[v].args[0])).collect();
            assert_eq!(shown, expected, "block {at} of {program:?}");
            seen += shown.len();

            let edge = rng.choice(block.terminator.edges()).unwrap();
            let args: Vec<_> = edge.args.iter().map(|&arg| bits(arg)).collect();
            assert_eq!(args.len(), function.blocks[edge.target].params.len());
            for (param, arg) in function.blocks[edge.target].params.iter().zip(args) {
                params[param.as_u32() as usize] = arg;
            }
            at = edge.target.index();
        }
    }
    assert!(seen > 10_000);
}

#[test]
fn a_parameter_is_added_only_if_a_read_leads_to_it() {
    let (mut rng, mut added) = (Rng::with_seed(2), 0);
    let count =
        |function: &Function| function.blocks.values().map(|b| b.params.len()).sum::<usize>();
    for _ in 0..2000 {
        let mut program = random(&mut rng);
        // A copy is a read, even if nothing shows it.
        for (steps, _) in &mut program {
            steps.retain(|step| !matches!(step, Step::Copy { .. }));
        }
        let mut function = lower(&program, &mut Consts::default(), &mut rng);
        function.sort_blocks();
        let before = count(&function);
        function.prune_params();
        assert_eq!(count(&function), before, "{program:?}");
        added += before - 1;
    }
    assert!(added > 1000);
}
