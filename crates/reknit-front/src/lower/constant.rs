//! Evaluates a constant expression: it is lowered like any code, and the result is run.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use reknit_ir::{
    Block, Builder, Const, Consts, Function, Inst, Module, Op, Space, Spec, Terminator, Types,
    Value, Var, VarData, fold,
};
use reknit_passes::live_blocks;

use super::contents::{Contents, Interner};
use super::{Lowerer, Shared};
use crate::Diagnostic;
use crate::check::{Evaluate, SoFar};
use crate::syntax::ast::Expr;

/// How much work the constants of a program may take: an instruction is one step.
const MOST_STEPS: u64 = 3_000_000;

/// Once that limit is reported, so much more goes into finding the errors of other constants.
const SPARE_STEPS: u64 = 300_000;

/// So many members of an array are copied in one step.
const MEMBERS_A_STEP: u64 = 8;

/// Evaluates the constants of one program for the checker.
#[derive(Default)]
pub struct Evaluator {
    /// The work on all constants so far.
    steps: u64,
}

impl Evaluate for Evaluator {
    fn constant(&mut self, program: SoFar, expr: Expr) -> Option<Const> {
        constant(program, &mut self.steps, expr)
    }

    fn formula(&mut self, program: SoFar, expr: Expr) -> Option<(Spec, Const)> {
        super::formula::formula(program, expr)
    }
}

/// A function that gives the value of an expression, unless that has errors.
pub(super) fn alone(
    program: &mut SoFar,
    expr: Expr,
    is_formula: bool,
) -> Option<(Function, Shared)> {
    let SoFar { ast, tables, module: Module { types, consts, .. }, diagnostics } = program;
    let (mut shared, mut function) = (Shared::default(), Function::new("", tables.types[expr]));
    let mut lowerer =
        Lowerer::new(ast, tables, &mut shared, Builder::new(types, consts, &mut function), None);
    lowerer.is_formula = is_formula;
    let result = lowerer.value(expr);
    lowerer.b.end(Terminator::Return(Some(result)));
    lowerer.leave_slots(&lowerer.b.function.shape());
    let faults = lowerer.faults;
    if !faults.is_empty() {
        let live = live_blocks(types, consts, &shared.vars, &mut function);
        let faults = faults.into_iter().filter(|fault| live.contains(fault.block));
        shared.errors.extend(faults.map(|fault| fault.error));
    }
    let has_errors = shared.errors.iter().any(Diagnostic::is_error);
    diagnostics.append(&mut shared.errors);
    (!has_errors).then_some((function, shared))
}

fn constant(mut program: SoFar, steps: &mut u64, expr: Expr) -> Option<Const> {
    let limit = if *steps < MOST_STEPS { MOST_STEPS } else { MOST_STEPS + SPARE_STEPS };
    if *steps >= limit {
        return None;
    }
    let (function, shared) = alone(&mut program, expr, false)?;
    let SoFar { ast, module, diagnostics, .. } = program;
    *steps += shared.implied as u64 / MEMBERS_A_STEP;
    let Module { types, consts, .. } = module;
    let (values, memory) = Default::default();
    let mut machine = Machine {
        types,
        consts,
        function: &function,
        vars: &shared.vars,
        values,
        memory,
        steps,
        limit,
    };
    let error = match machine.run() {
        Ok(constant) => return Some(constant),
        Err(Some(inst)) if matches!(inst.op, Op::Prim(_) | Op::Atomic(..)) => {
            Diagnostic::error(inst.span, "this is not a constant")
                .label("it has a value only when a kernel runs")
        }
        Err(Some(&Inst { op: Op::Print(message), span, ref args, .. })) => {
            let show = |&arg: &Value| {
                let bits =
                    machine.get(arg).and_then(|constant| machine.consts.component(constant, 0));
                function[arg]
                    .ty
                    .scalar()
                    .zip(bits)
                    .map(|(scalar, bits)| scalar.show(bits))
                    .unwrap_or_default()
            };
            Diagnostic::error(
                span,
                shared.messages[message].fill(args.iter().map(show), str::to_owned),
            )
            .label("while a constant is evaluated")
        }
        Err(Some(inst)) => {
            Diagnostic::error(inst.span, "an index is out of range in this constant")
        }
        Err(None) if limit > MOST_STEPS => return None,
        Err(None) => Diagnostic::error(ast.span(expr), "this constant takes too long to evaluate")
            .note(format!("the limit is {MOST_STEPS} steps, for all constants together")),
    };
    diagnostics.push(error);
    None
}

struct Machine<'a> {
    types: &'a Types,
    consts: &'a mut Consts,
    function: &'a Function,
    vars: &'a PrimaryMap<Var, VarData>,
    values: SecondaryMap<Value, Option<Const>>,
    memory: SecondaryMap<Var, Option<Contents>>,
    steps: &'a mut u64,
    limit: u64,
}

impl<'a> Machine<'a> {
    /// The result; or the instruction that has none, or nothing if the steps ran out.
    fn run(&mut self) -> Result<Const, Option<&'a Inst>> {
        let function = self.function;
        let mut block = &function.blocks[Block::new(0)];
        while *self.steps < self.limit {
            *self.steps += 1 + block.insts.len() as u64;
            for &value in &block.insts {
                self.values[value] = Some(self.execute(&function[value]).ok_or(&function[value])?);
                if *self.steps >= self.limit {
                    return Err(None);
                }
            }
            if *self.steps >= self.limit {
                break;
            }
            let operand = block.terminator.operand().and_then(|operand| self.get(operand));
            let bits = operand.and_then(|operand| self.consts.component(operand, 0));
            let edge = match &block.terminator {
                Terminator::Jump(edge) => edge,
                Terminator::Branch(_, edges) => &edges[usize::from(bits == Some(0))],
                Terminator::Switch(switch) => {
                    let case = switch.cases.iter().find(|case| Some(case.0.into()) == bits);
                    &switch.edges[case.map_or(0, |case| case.1 as usize)]
                }
                Terminator::Return(_) | Terminator::Unreachable => return operand.ok_or(None),
            };
            let args: Vec<_> = edge.args.iter().map(|&arg| self.get(arg)).collect();
            block = &function.blocks[edge.target];
            for (&param, arg) in block.params.iter().zip(args) {
                self.values[param] = arg;
            }
        }
        Err(None)
    }

    fn get(&self, value: Value) -> Option<Const> {
        self.function.as_const(value).or(self.values[value])
    }

    fn execute(&mut self, inst: &Inst) -> Option<Const> {
        let args: Vec<Const> = inst.args.iter().map(|&arg| self.get(arg)).collect::<Option<_>>()?;
        let (Op::Load(var) | Op::Store(var)) = inst.op else {
            if let Op::Insert(_) = inst.op {
                *self.steps += u64::from(self.types.member_count(inst.ty)) / MEMBERS_A_STEP;
            }
            return fold(self.types, self.consts, inst.op, inst.ty, &args);
        };
        let contents = self.memory[var].get_or_insert_with(|| match self.vars[var].space {
            Space::Constant(table) => Contents::Whole(table),
            _ => Contents::Whole(self.consts.zero(self.vars[var].ty)),
        });
        let (path, stored) = args.split_at(inst.path().0.len());
        let path: Vec<u32> = path
            .iter()
            .map(|&index| Some(self.consts.component(index, 0)? as u32))
            .collect::<Option<_>>()?;
        let mut interner = Interner { types: self.types, consts: self.consts, members_moved: 0 };
        let result = match stored {
            &[value] => contents.write(&mut interner, &path, value).map(|()| value),
            _ => contents.read(&mut interner, &path),
        };
        *self.steps += interner.members_moved / MEMBERS_A_STEP;
        result
    }
}
