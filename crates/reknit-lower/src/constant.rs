//! Evaluates a constant expression. It is lowered like any code, to a function of its own, which a
//! small machine then runs. So a constant may have variables and loops, and each operation in it
//! means what it means in a kernel.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use reknit_ir::{
    Block, Builder, Const, Consts, Edge, Function, Inst, Module, Op, Space, Terminator, Types,
    Value, Var, VarData, fold,
};
use reknit_passes::live_blocks;
use reknit_sema::Program;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::Expr;

use crate::contents::{Contents, Interner};
use crate::function::{Lowerer, Shared, Subject};
use crate::{Lowering, Settings};

/// How much work the constants of a program may take: an instruction is one step.
const MOST_STEPS: u64 = 3_000_000;

/// Once that limit is reported, so many more steps go into finding the errors of other constants.
const SPARE_STEPS: u64 = 300_000;

/// So many members of an array are copied in one step.
const MEMBERS_A_STEP: u64 = 8;

/// A false `assert` in a constant is an error, whatever the settings for the kernels are.
const SETTINGS: Settings = Settings { messages: true, bounds_checks: false };

impl Lowering {
    /// A function that gives the value of an expression, unless that has errors.
    pub(crate) fn lower_alone<'a>(
        &mut self,
        program: &Program<'a>,
        expr: &'a Expr<'a>,
        subject: Subject<'a>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<(Function, Shared)> {
        let Module { types, consts, .. } = &mut self.module;
        let mut shared = Shared::new(SETTINGS);
        let mut function =
            Function::new("", self.translations.ty(program, types, program.ty(expr)));
        let ir = Builder::new(types, consts, &mut function);
        let mut lowerer = Lowerer::new(program, &mut self.translations, &mut shared, ir, subject);
        let result = lowerer.value(expr);
        lowerer.ir.end(Terminator::Return(Some(result)));
        lowerer.construct_ssa(&lowerer.ir.function.bare_cfg());

        let faults = lowerer.faults;
        if !faults.is_empty() {
            let live = live_blocks(types, consts, &shared.vars, &mut function);
            let faults = faults.into_iter().filter(|fault| live.contains(fault.block));
            shared.errors.extend(faults.map(|fault| fault.error));
        }
        let is_right = shared.errors.is_empty();
        diagnostics.append(&mut shared.errors);
        is_right.then_some((function, shared))
    }

    pub(crate) fn evaluate_constant<'a>(
        &mut self,
        program: &Program<'a>,
        expr: &'a Expr<'a>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Const> {
        let is_limit_reported = self.steps >= MOST_STEPS;
        let limit = if is_limit_reported { MOST_STEPS + SPARE_STEPS } else { MOST_STEPS };
        if self.steps >= limit {
            return None;
        }
        let (function, shared) = self.lower_alone(program, expr, Subject::Constant, diagnostics)?;
        self.steps += shared.implied as u64 / MEMBERS_A_STEP;
        let mut machine = Machine {
            types: &self.module.types,
            consts: &mut self.module.consts,
            function: &function,
            vars: &shared.vars,
            values: SecondaryMap::new(),
            memory: SecondaryMap::new(),
            steps: &mut self.steps,
            limit,
        };
        let error = match machine.run() {
            Ok(constant) => return Some(constant),
            Err(Stop::At(inst)) => machine.explain(inst, &shared),
            Err(Stop::OutOfSteps) if is_limit_reported => return None,
            Err(Stop::OutOfSteps) => {
                Diagnostic::error(expr.span, "this constant takes too long to evaluate")
                    .note(format!("the limit is {MOST_STEPS} steps, for all constants together"))
            }
        };
        diagnostics.push(error);
        None
    }
}

/// Why the machine gave no value.
enum Stop<'f> {
    /// This instruction has no result at compile time.
    At(&'f Inst),
    OutOfSteps,
}

/// Runs a function on constants, as one lane.
struct Machine<'f> {
    types: &'f Types,
    consts: &'f mut Consts,
    function: &'f Function,
    vars: &'f PrimaryMap<Var, VarData>,
    /// What each instruction and block parameter last came to.
    values: SecondaryMap<Value, Option<Const>>,
    /// What each variable holds, once it has been touched.
    memory: SecondaryMap<Var, Option<Contents>>,
    /// The steps of all constants so far. The machine stops when they reach `limit`.
    steps: &'f mut u64,
    limit: u64,
}

impl<'f> Machine<'f> {
    fn run(&mut self) -> Result<Const, Stop<'f>> {
        let function = self.function;
        let mut block = &function.blocks[Block::new(0)];
        loop {
            // The terminator is a step too, so that an empty loop ends.
            *self.steps += 1 + block.insts.len() as u64;
            for &value in &block.insts {
                let inst = &function[value];
                self.values[value] = Some(self.execute(inst).ok_or(Stop::At(inst))?);
                self.check_steps()?;
            }
            self.check_steps()?;
            let operand = block.terminator.operand().and_then(|operand| self.get(operand));
            let Some(edge) = self.edge_taken(&block.terminator, operand) else {
                return Ok(operand.expect("a constant's function returns a value"));
            };
            // All arguments are read before any parameter is set, since they may be the same values.
            let args: Vec<_> = edge.args.iter().map(|&arg| self.get(arg)).collect();
            block = &function.blocks[edge.target];
            for (&param, arg) in block.params.iter().zip(args) {
                self.values[param] = arg;
            }
        }
    }

    fn check_steps(&self) -> Result<(), Stop<'f>> {
        if *self.steps < self.limit { Ok(()) } else { Err(Stop::OutOfSteps) }
    }

    /// Where a terminator leads, given the value of its operand. `None` for a return.
    fn edge_taken(&self, terminator: &'f Terminator, operand: Option<Const>) -> Option<&'f Edge> {
        let bits = operand.and_then(|operand| self.consts.component(operand, 0));
        match terminator {
            Terminator::Jump(edge) => Some(edge),
            Terminator::Branch(_, [yes, no]) => Some(if bits == Some(0) { no } else { yes }),
            Terminator::Switch(switch) => {
                let case = switch.cases.iter().find(|&&(value, _)| Some(value.into()) == bits);
                // The first edge is the default.
                Some(&switch.edges[case.map_or(0, |&(_, edge)| edge as usize)])
            }
            Terminator::Return(_) | Terminator::Unreachable => None,
        }
    }

    fn get(&self, value: Value) -> Option<Const> {
        self.function.as_const(value).or(self.values[value])
    }

    /// The result of an instruction, if it has one at compile time.
    fn execute(&mut self, inst: &Inst) -> Option<Const> {
        let args: Vec<Const> = inst.args.iter().map(|&arg| self.get(arg)).collect::<Option<_>>()?;
        if let Op::Load(var) | Op::Store(var) = inst.op {
            let (path, _) = inst.path();
            let (path, stored) = args.split_at(path.len());
            return self.access(var, path, stored.first().copied());
        }
        // To change one member of a value is to copy all of it.
        if let Op::Insert(_) = inst.op {
            *self.steps += u64::from(self.types.member_count(inst.ty)) / MEMBERS_A_STEP;
        }
        fold(self.types, self.consts, inst.op, inst.ty, &args)
    }

    /// Reads a part of a variable, or with a value, writes it. `None` if an index is out of range.
    fn access(&mut self, var: Var, path: &[Const], stored: Option<Const>) -> Option<Const> {
        let contents = self.memory[var].get_or_insert_with(|| match self.vars[var].space {
            Space::Constant(table) => Contents::Whole(table),
            _ => Contents::Whole(self.consts.zero(self.vars[var].ty)),
        });
        let mut indices = Vec::new();
        for &index in path {
            indices.push(self.consts.component(index, 0)? as u32);
        }
        let mut interner = Interner { types: self.types, consts: self.consts, members_moved: 0 };
        let result = match stored {
            Some(value) => contents.write(&mut interner, &indices, value).map(|()| value),
            None => contents.read(&mut interner, &indices),
        };
        *self.steps += interner.members_moved / MEMBERS_A_STEP;
        result
    }

    /// The error for an instruction at which the machine has stopped.
    fn explain(&self, inst: &Inst, shared: &Shared) -> Diagnostic {
        match inst.op {
            Op::Prim(_) | Op::Atomic(..) => Diagnostic::error(inst.span, "this is not a constant")
                .label("it has a value only when a kernel runs"),
            Op::Print(message) => {
                let values = inst.args.iter().map(|&arg| self.show(arg).unwrap_or_default());
                let text = shared.messages[message].fill(values, str::to_owned);
                Diagnostic::error(inst.span, text).label("while a constant is evaluated")
            }
            _ => Diagnostic::error(inst.span, "an index is out of range in this constant"),
        }
    }

    /// The text for a value that is a scalar.
    fn show(&self, value: Value) -> Option<String> {
        let bits = self.consts.component(self.get(value)?, 0)?;
        Some(self.function[value].ty.scalar()?.show(bits))
    }
}
