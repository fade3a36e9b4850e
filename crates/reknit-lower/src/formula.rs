//! Sizes that depend on overrides, such as `TILE + 1`.
//!
//! The driver works those out when it makes a pipeline, so they must stay formulas. The expression
//! is lowered like any code. If that gives one block of integer arithmetic, each instruction becomes
//! a node of the formula. A helper or a `const` that it names must be such a block too.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use reknit_ir::{
    Block, Class, Consts, Formula, Func, Function, Op, Overrides, Scalar, Span, Spec, Type, Value,
};
use reknit_sema::{ConstValue, Instance, Program};
use reknit_syntax::Diagnostic;
use rustc_hash::FxHashMap;

use crate::Lowering;
use crate::function::Subject;

/// How deep the calls in a size may nest.
const DEEPEST: u32 = 200;

/// How many calls a size may make in all.
const MOST_CALLS: usize = 100_000;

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
        let mut converter = Converter {
            functions: &self.constants.queue.functions,
            consts: &self.module.consts,
            overrides: &mut self.module.overrides,
            known: &mut self.formulas,
            calls: FxHashMap::default(),
        };
        let mut size = match converter.convert_function(func, &[], expr.span, DEEPEST) {
            Ok(size) => size,
            Err(span) => {
                let message = "a size that depends on an override must be integer arithmetic";
                let note = "it can use operators, `as`, `min`, `max` and `select`, on `bool` and on integers of 32 or 64 bits";
                diagnostics.push(Diagnostic::error(span, message).note(note));
                return None;
            }
        };
        let default = converter.overrides.by_default(size);
        let (scalar, _) = converter.overrides.specs[size];
        if scalar != Scalar::U32 {
            size = converter.add(Scalar::U32, Formula::Apply(Op::Convert, vec![size]));
        }
        Some(ConstValue::Formula { formula: size, default })
    }
}

/// Turns the instructions of functions into nodes of a formula.
struct Converter<'c> {
    functions: &'c PrimaryMap<Func, Function>,
    consts: &'c Consts,
    overrides: &'c mut Overrides,
    known: &'c mut FxHashMap<(Scalar, Formula), Spec>,
    /// The result of each call so far.
    calls: FxHashMap<(Func, Vec<Spec>), Spec>,
}

/// The node for each parameter of a function, and for each of its instructions so far.
type Nodes = SecondaryMap<Value, Option<Spec>>;

impl Converter<'_> {
    /// The node for a function's result, or the place of what no formula can say. `whole` is the span of
    /// the call, and `depth` says how many further ones may nest in it.
    fn convert_function(
        &mut self,
        func: Func,
        args: &[Spec],
        whole: Span,
        depth: u32,
    ) -> Result<Spec, Span> {
        let function = &self.functions[func];
        let block = &function.blocks[Block::new(0)];
        let mut nodes = Nodes::new();
        for (&param, &arg) in block.params.iter().zip(args) {
            nodes[param] = Some(arg);
        }
        for &value in &block.insts {
            nodes[value] = Some(
                self.convert_inst(function, &nodes, value, depth).ok_or(function[value].span)?,
            );
        }
        if function.blocks.len() > 1 {
            return Err(whole);
        }
        block
            .terminator
            .operand()
            .and_then(|result| self.node(function, &nodes, result))
            .ok_or(whole)
    }

    fn convert_inst(
        &mut self,
        function: &Function,
        nodes: &Nodes,
        value: Value,
        depth: u32,
    ) -> Option<Spec> {
        let inst = &function[value];
        let scalar = formula_type(inst.ty)?;
        let args: Vec<Spec> =
            inst.args.iter().map(|&arg| self.node(function, nodes, arg)).collect::<Option<_>>()?;
        match inst.op {
            Op::Override(given) => Some(given),
            Op::Call { callee, .. } if self.calls.len() < MOST_CALLS => {
                let call = (callee, args);
                if let Some(&result) = self.calls.get(&call) {
                    return Some(result);
                }
                let result = self
                    .convert_function(callee, &call.1, inst.span, depth.checked_sub(1)?)
                    .ok()?;
                self.calls.insert(call, result);
                Some(result)
            }
            op if Formula::allows(op) => Some(self.add(scalar, Formula::Apply(op, args))),
            _ => None,
        }
    }

    /// The node for an operand, which is a constant, a parameter or an earlier instruction.
    fn node(&mut self, function: &Function, nodes: &Nodes, value: Value) -> Option<Spec> {
        let Some(constant) = function.as_const(value) else { return nodes[value] };
        let literal = Formula::Literal(self.consts.component(constant, 0)?);
        Some(self.add(formula_type(function[value].ty)?, literal))
    }

    fn add(&mut self, scalar: Scalar, formula: Formula) -> Spec {
        *self
            .known
            .entry((scalar, formula))
            .or_insert_with_key(|node| self.overrides.specs.push(node.clone()))
    }
}

/// The scalar that a type is, if a formula may have it: `bool`, or an integer that is not narrow.
fn formula_type(ty: Type) -> Option<Scalar> {
    ty.scalar()
        .filter(|&scalar| Class::ATOMIC.or(Class::BOOL).contains(scalar) && ty.components() == 1)
}
