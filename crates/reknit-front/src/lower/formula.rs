//! A size that depends on overrides: it is lowered like any code, which must then be a formula.

use cranelift_entity::SecondaryMap;
use reknit_ir::{Block, Const, Formula, Module, Op, Scalar, Spec, Value};

use crate::Diagnostic;
use crate::check::SoFar;
use crate::syntax::ast::Expr;

/// The size as a `u32`, and the value that the expression has by default.
pub(super) fn formula(mut program: SoFar, expr: Expr) -> Option<(Spec, Const)> {
    let (function, _) = super::constant::alone(&mut program, expr, true)?;
    let SoFar { module: Module { consts, overrides, .. }, diagnostics, ast, .. } = program;
    let (specs, mut known) = (&mut overrides.specs, SecondaryMap::<Value, Option<Spec>>::new());
    let scalar = |value: Value| {
        let ty = function[value].ty;
        ty.scalar().filter(|scalar| !scalar.is_float() && ty.components() == 1)
    };
    let mut convert = |value: Value| -> Option<Spec> {
        let mut spec = |value: Value| match function.as_const(value) {
            Some(constant) => {
                Some(specs.push((scalar(value)?, Formula::Literal(consts.component(constant, 0)?))))
            }
            None => known[value],
        };
        let (inst, scalar) = (&function[value], scalar(value)?);
        known[value] = match inst.op {
            Op::Override(given) => Some(given),
            op if Formula::allows(op) && known[value].is_none() => {
                let args = inst.args.iter().map(|&arg| spec(arg)).collect::<Option<_>>()?;
                Some(specs.push((scalar, Formula::Apply(op, args))))
            }
            _ => spec(value),
        };
        known[value]
    };
    let block = &function.blocks[Block::new(0)];
    let wrong = block
        .insts
        .iter()
        .find(|&&value| convert(value).is_none())
        .map(|&value| function[value].span);
    let is_arithmetic = wrong.is_none() && function.blocks.len() == 1;
    let result = if is_arithmetic { block.terminator.operand() } else { None };
    let Some(mut size) = result.and_then(convert) else {
        let error = Diagnostic::error(
            wrong.unwrap_or(ast.span(expr)),
            "a size that depends on an override must be integer arithmetic",
        );
        diagnostics.push(
            error.note(
                "it can use operators, `as`, `min`, `max` and `select`, on integers and `bool`",
            ),
        );
        return None;
    };
    let default = consts.splat(function.result, overrides.by_default(size));
    if overrides.specs[size].0 != Scalar::U32 {
        size = overrides.specs.push((Scalar::U32, Formula::Apply(Op::Convert, vec![size])));
    }
    Some((size, default))
}
