//! Finds the loops that need no idle exit. See `drivers::fragile_loops` for the fault that it mends.

use reknit_cfg::{End, Jump, Sequence, Statement};
use spirv::Op;

use super::function::Body;
use super::grammar::Inst;
use super::module::Module;

/// Which blocks compute nothing that outlives them, scalar phis aside.
pub(super) fn quiet_blocks(module: &Module, body: &Body) -> Vec<bool> {
    let mut quiet = vec![true; body.blocks.len()];
    for (index, data) in body.blocks.iter().enumerate() {
        for inst in module.insts(data.words.clone()) {
            quiet[index] &=
                !(inst.is(Op::Store) || inst.is(Op::CopyMemory) || inst.is(Op::FunctionCall));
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
    let ty = module.type_of(value).and_then(|ty| module.definition(ty));
    ty.is_some_and(|ty| [Op::TypeBool, Op::TypeInt, Op::TypeFloat].iter().any(|&op| ty.is(op)))
}

/// Whether a loop's body may break before it has run any but quiet blocks.
pub(super) fn tests_first(body: &Sequence<Jump>, quiet: &[bool]) -> bool {
    let is_quiet =
        |s: &&Statement<Jump>| matches!(s, Statement::Run(block) if quiet[block.index()]);
    let Some(Statement::If(_, arms)) = body.statements.iter().find(|s| !is_quiet(s)) else {
        return false;
    };
    arms.iter().any(|arm| arm.end == End::Jump(Jump::Break))
}
