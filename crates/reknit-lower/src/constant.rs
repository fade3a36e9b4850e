//! Evaluates a constant expression. It is lowered like any code, to a function of its own, which a
//! small machine then runs. So a constant may have variables, loops and calls, and each operation in it
//! means what it means in a kernel.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use reknit_ir::{
    Block, Const, Consts, Edge, Func, Function, Inst, Op, Overrides, Space, Terminator, Type,
    Types, Value, Var, VarData, fold,
};
use reknit_passes::live_blocks;
use reknit_sema::{Instance, Program};
use reknit_syntax::Diagnostic;
use rustc_hash::FxHashMap;

use crate::contents::{Contents, Interner};
use crate::function::{Shared, Subject};
use crate::queue::{Queue, Tables};
use crate::version::{Origin, Version};
use crate::{Lowering, Settings};

/// How much work the constants of a program may take: an instruction is one step.
const MOST_STEPS: u64 = 3_000_000;

/// Once that limit is reported, so many more steps go into finding the errors of other constants.
const SPARE_STEPS: u64 = 300_000;

/// So many members of an array are copied in one step.
const MEMBERS_A_STEP: u64 = 8;

/// A false `assert` in a constant is an error, whatever the settings for the kernels are.
const SETTINGS: Settings = Settings { messages: true, bounds_checks: false, watched: None };

/// The functions of all constants and of what they call. None of them gets into the module.
pub(crate) struct Constants {
    pub queue: Queue,
    /// Whether any of those has an error. Then no further constant that calls a helper is run.
    has_errors: bool,
    /// The work on all constants so far, in steps.
    steps: u64,
}

impl Default for Constants {
    fn default() -> Self {
        Self { queue: Queue::new(SETTINGS), has_errors: false, steps: 0 }
    }
}

impl Lowering {
    /// The function that gives the value of an instance of a constant expression, unless that has errors.
    pub(crate) fn lower_constant(
        &mut self,
        program: &Program,
        instance: Instance,
        subject: Subject,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Func> {
        let Self { module, translations, constants, .. } = self;
        translations.declare_overrides(program, &mut module.overrides);
        let tables = &mut Tables {
            program,
            translations,
            types: &mut module.types,
            consts: &mut module.consts,
        };
        let queue = &mut constants.queue;
        queue.shared.implied = 0;
        let func =
            queue.shared.function(Version { instance, shapes: Vec::new(), origin: Origin::Helper });
        queue.lower_all(tables, subject);

        let faults = std::mem::take(&mut queue.faults[func]);
        if !faults.is_empty() {
            let live = live_blocks(
                tables.types,
                tables.consts,
                &queue.shared.vars,
                &mut queue.functions[func],
            );
            let faults = faults.into_iter().filter(|fault| live.contains(fault.block));
            queue.shared.errors.extend(faults.map(|fault| fault.error));
        }
        let has_calls =
            queue.functions[func].insts().any(|inst| matches!(inst.op, Op::Call { .. }));
        let is_right = queue.shared.errors.is_empty() && !(constants.has_errors && has_calls);
        constants.has_errors |= !is_right && has_calls;
        diagnostics.append(&mut queue.shared.errors);
        is_right.then_some(func)
    }

    pub(crate) fn evaluate_constant(
        &mut self,
        program: &Program,
        instance: Instance,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Const> {
        let is_limit_reported = self.constants.steps >= MOST_STEPS;
        let limit = if is_limit_reported { MOST_STEPS + SPARE_STEPS } else { MOST_STEPS };
        if self.constants.steps >= limit {
            return None;
        }
        let func = self.lower_constant(program, instance, Subject::Constant, diagnostics)?;
        let body = program.body_of(program.instances[instance].code)?;
        let (span, is_computed) = (body.span, program.computed_constants.contains(body.id));
        let Constants { queue, steps, .. } = &mut self.constants;
        *steps += queue.shared.implied as u64 / MEMBERS_A_STEP;
        let mut machine = Machine {
            types: &self.module.types,
            consts: &mut self.module.consts,
            functions: &queue.functions,
            vars: &queue.shared.vars,
            overrides: is_computed.then_some(&self.module.overrides),
            frame: Frame::new(&queue.functions[func]),
            callers: Vec::new(),
            memory: FxHashMap::default(),
            steps,
            limit,
        };
        let error = match machine.run() {
            Ok(constant) => return Some(constant),
            Err(Stop::At(inst)) if machine.callers.is_empty() => {
                machine.explain(inst, &queue.shared)
            }
            Err(Stop::At(inst)) => {
                machine.explain(inst, &queue.shared).also(span, "in this constant")
            }
            Err(Stop::OutOfSteps) if is_limit_reported => return None,
            Err(Stop::OutOfSteps) => {
                Diagnostic::error(span, "this constant takes too long to evaluate")
                    .note(format!("the limit is {MOST_STEPS} steps, for all constants together"))
            }
        };
        diagnostics.push(program.blame(error, instance));
        None
    }
}

/// Why the machine gave no value.
enum Stop<'f> {
    /// This instruction has no result at compile time.
    At(&'f Inst),
    OutOfSteps,
}

/// A call that is under way.
struct Frame<'f> {
    function: &'f Function,
    block: Block,
    /// The position in that block of the instruction that is next.
    next: usize,
    /// What each instruction and block parameter last came to.
    values: SecondaryMap<Value, Option<Const>>,
}

impl<'f> Frame<'f> {
    fn new(function: &'f Function) -> Self {
        Self { function, block: Block::new(0), next: 0, values: SecondaryMap::new() }
    }

    /// Goes to the start of a block, with these values for its parameters.
    fn enter(&mut self, block: Block, args: Vec<Option<Const>>) {
        (self.block, self.next) = (block, 0);
        for (&param, arg) in self.function.blocks[block].params.iter().zip(args) {
            self.values[param] = arg;
        }
    }
}

/// Runs a function on constants, as one lane.
struct Machine<'f> {
    types: &'f Types,
    consts: &'f mut Consts,
    functions: &'f PrimaryMap<Func, Function>,
    vars: &'f PrimaryMap<Var, VarData>,
    /// The overrides, if the constant may read their defaults.
    overrides: Option<&'f Overrides>,
    frame: Frame<'f>,
    callers: Vec<Frame<'f>>,
    /// What each variable holds, once it has been touched.
    memory: FxHashMap<Var, Contents>,
    /// The steps of all constants so far. The machine stops when they reach `limit`.
    steps: &'f mut u64,
    limit: u64,
}

impl<'f> Machine<'f> {
    fn run(&mut self) -> Result<Const, Stop<'f>> {
        loop {
            // The terminator is a step too, so that an empty loop ends.
            *self.steps += 1;
            self.check_steps()?;
            let function = self.frame.function;
            let block = &function.blocks[self.frame.block];
            if let Some(&value) = block.insts.get(self.frame.next) {
                self.step(value, &function[value])?;
                continue;
            }
            let operand = block.terminator.operand().and_then(|operand| self.get(operand));
            if let Some(edge) = self.edge_taken(&block.terminator, operand) {
                // All arguments are read before any parameter is set, since they may be the same values.
                let args = edge.args.iter().map(|&arg| self.get(arg)).collect();
                self.frame.enter(edge.target, args);
                continue;
            }
            let result = operand.unwrap_or_else(|| self.consts.undefined(Type::UNIT));
            let Some(caller) = self.callers.pop() else { return Ok(result) };
            self.frame = caller;
            let call = self.frame.function.blocks[self.frame.block].insts[self.frame.next - 1];
            self.frame.values[call] = Some(result);
        }
    }

    /// Runs one instruction, or begins its call.
    fn step(&mut self, value: Value, inst: &'f Inst) -> Result<(), Stop<'f>> {
        self.frame.next += 1;
        if let Op::Call { callee, .. } = inst.op {
            let mut frame = Frame::new(&self.functions[callee]);
            *self.steps += frame.function.values.len() as u64 / (8 * MEMBERS_A_STEP);
            frame.enter(Block::new(0), inst.args.iter().map(|&arg| self.get(arg)).collect());
            self.callers.push(std::mem::replace(&mut self.frame, frame));
        } else {
            self.frame.values[value] = Some(self.execute(inst).ok_or(Stop::At(inst))?);
        }
        Ok(())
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
        self.frame.function.as_const(value).or(self.frame.values[value])
    }

    /// The result of an instruction, if it has one at compile time.
    fn execute(&mut self, inst: &Inst) -> Option<Const> {
        let args: Vec<Const> = inst.args.iter().map(|&arg| self.get(arg)).collect::<Option<_>>()?;
        if let Op::Load(var) | Op::Store(var) = inst.op
            && self.vars[var].space != Space::Shared
        {
            let (path, _) = inst.path();
            let (path, stored) = args.split_at(path.len());
            return self.access(var, path, stored.first().copied());
        }
        if let Op::Override(spec) = inst.op {
            return Some(self.consts.splat(inst.ty, self.overrides?.by_default(spec)));
        }
        // To change one member of a value is to copy all of it.
        if let Op::Insert(_) = inst.op {
            *self.steps += u64::from(self.types.member_count(inst.ty)) / MEMBERS_A_STEP;
        }
        fold(self.types, self.consts, inst.op, inst.ty, &args)
    }

    /// Reads a part of a variable, or with a value, writes it. `None` if an index is out of range.
    fn access(&mut self, var: Var, path: &[Const], stored: Option<Const>) -> Option<Const> {
        let contents = self.memory.entry(var).or_insert_with(|| match self.vars[var].space {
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
            Op::Print(message) => {
                let values = inst.args.iter().map(|&arg| self.show(arg).unwrap_or_default());
                let text = shared.messages[message].fill(values, str::to_owned);
                Diagnostic::error(inst.span, text).label("while a constant is evaluated")
            }
            op if matches!(op, Op::Prim(_) | Op::Override(_) | Op::Tile(_))
                || op.var().is_some_and(|var| self.vars[var].space == Space::Shared) =>
            {
                Diagnostic::error(inst.span, "this is not a constant")
                    .label("it has a value only when a kernel runs")
            }
            _ => Diagnostic::error(inst.span, "an index is out of range in this constant"),
        }
    }

    /// The text for a value that is a scalar.
    fn show(&self, value: Value) -> Option<String> {
        let bits = self.consts.component(self.get(value)?, 0)?;
        Some(self.frame.function[value].ty.scalar()?.show(bits))
    }
}
