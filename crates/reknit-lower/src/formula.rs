//! Sizes that depend on overrides, such as `TILE + 1`.
//!
//! The driver works those out when it makes a pipeline, so they must stay formulas. The expression
//! is lowered like any code. If that gives one block of integer arithmetic, each instruction becomes
//! a node of the formula.

use cranelift_entity::SecondaryMap;
use reknit_ir::{Block, Consts, Formula, Function, Op, Overrides, Scalar, Span, Spec, Value};
use reknit_sema::{ConstValue, Instance, Program};
use reknit_syntax::Diagnostic;

use crate::Lowering;
use crate::function::Subject;

impl Lowering {
    /// The formula for a size as a `u32`, and the value that the expression has by default.
    pub(crate) fn evaluate_formula(
        &mut self,
        program: &Program,
        instance: Instance,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<ConstValue> {
        let func = self.lower_constant(program, instance, Subject::Formula, diagnostics)?;
        let expr = program.body_of(program.instances[instance].code)?;
        let function = &self.constants.queue.functions[func];
        let overrides = &mut self.module.overrides;
        let consts = &self.module.consts;
        let mut converter = Converter { function, consts, overrides, nodes: SecondaryMap::new() };
        let mut size = match converter.convert_function(expr.span) {
            Ok(size) => size,
            Err(span) => {
                let message = "a size that depends on an override must be integer arithmetic";
                let note =
                    "it can use operators, `as`, `min`, `max` and `select`, on integers and `bool`";
                diagnostics.push(Diagnostic::error(span, message).note(note));
                return None;
            }
        };
        let default = overrides.by_default(size);
        let (scalar, _) = overrides.specs[size];
        if scalar != Scalar::U32 {
            size = overrides.specs.push((Scalar::U32, Formula::Apply(Op::Convert, vec![size])));
        }
        Some(ConstValue::Formula { formula: size, default })
    }
}

/// Turns the instructions of a function into nodes of a formula.
struct Converter<'c> {
    function: &'c Function,
    consts: &'c Consts,
    overrides: &'c mut Overrides,
    /// The node for each instruction so far.
    nodes: SecondaryMap<Value, Option<Spec>>,
}

impl Converter<'_> {
    /// The node for the function's result, or the place of what no formula can say. `whole` is the
    /// span of the expression.
    fn convert_function(&mut self, whole: Span) -> Result<Spec, Span> {
        let block = &self.function.blocks[Block::new(0)];
        for &value in &block.insts {
            self.nodes[value] = Some(self.convert_inst(value).ok_or(self.function[value].span)?);
        }
        if self.function.blocks.len() > 1 {
            return Err(whole);
        }
        block.terminator.operand().and_then(|result| self.node(result)).ok_or(whole)
    }

    fn convert_inst(&mut self, value: Value) -> Option<Spec> {
        let scalar = self.scalar(value)?;
        let inst = &self.function[value];
        match inst.op {
            Op::Override(given) => Some(given),
            op if Formula::allows(op) => {
                let args = inst.args.iter().map(|&arg| self.node(arg)).collect::<Option<_>>()?;
                Some(self.overrides.specs.push((scalar, Formula::Apply(op, args))))
            }
            _ => None,
        }
    }

    /// The node for an operand, which is a constant or an earlier instruction.
    fn node(&mut self, value: Value) -> Option<Spec> {
        let Some(constant) = self.function.as_const(value) else { return self.nodes[value] };
        let literal = Formula::Literal(self.consts.component(constant, 0)?);
        Some(self.overrides.specs.push((self.scalar(value)?, literal)))
    }

    /// The type of a value, if it is one that a formula may have: an integer or `bool`.
    fn scalar(&self, value: Value) -> Option<Scalar> {
        let ty = self.function[value].ty;
        ty.scalar().filter(|scalar| !scalar.is_float() && ty.components() == 1)
    }
}
