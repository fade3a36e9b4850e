//! Finds the loops of a foreign function that need no idle exit.
//!
//! lavapipe 22.3 loses what a loop computes before its first `break`; `drivers::fragile_loops` has
//! the details. So each rewritten loop begins with an exit that no lane takes, unless it has a real
//! exit before it has computed anything that could be lost, as a `while` loop usually does.
//!
//! A block is *quiet* if it has no store and no call, and if no other block and no phi uses any of
//! its values. Its scalar phis are exempt, since that driver keeps those apart by lane.

use reknit_cfg::{End, Jump, Sequence, Statement};
use spirv::Op;

use super::function::Body;
use super::grammar::Inst;
use super::module::Module;

/// For each block, by its number, whether it is quiet.
pub(super) fn quiet_blocks(module: &Module, body: &Body) -> Vec<bool> {
    let mut quiet = vec![true; body.blocks.len()];
    for (index, data) in body.blocks.iter().enumerate() {
        for inst in module.insts(data.words.clone()) {
            if inst.is(Op::Store) || inst.is(Op::CopyMemory) || inst.is(Op::FunctionCall) {
                quiet[index] = false;
            }
            inst.uses(|word, _| {
                let value = inst.words[word];
                let is_computed =
                    |def: Inst| !(def.is(Op::Label) || def.is(Op::Phi) && is_scalar(module, value));
                if let Some(home) = module.home(body, value)
                    && (home.index() != index || inst.is(Op::Phi))
                    && module.definition(value).is_some_and(is_computed)
                {
                    quiet[home.index()] = false;
                }
            });
        }
    }
    quiet
}

fn is_scalar(module: &Module, value: spirv::Word) -> bool {
    let ty = module.type_definition(value);
    ty.is_some_and(|ty| [Op::TypeBool, Op::TypeInt, Op::TypeFloat].iter().any(|&op| ty.is(op)))
}

/// Whether a loop's body may break before it has run any but quiet blocks.
pub(super) fn tests_first(body: &Sequence<Jump>, quiet: &[bool]) -> bool {
    let is_quiet = |statement: &Statement<Jump>| match statement {
        Statement::Run(block) => quiet[block.index()],
        _ => false,
    };
    let first_other = body.statements.iter().find(|statement| !is_quiet(statement));
    let Some(Statement::If(_, arms)) = first_other else {
        return false;
    };
    arms.iter().any(|arm| arm.end == End::Jump(Jump::Break))
}
