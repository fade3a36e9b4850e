//! Satisfies WGSL's rule that a barrier stands in uniform control flow.
//!
//! reknit has checked that all lanes reach each barrier together. But a browser checks again, by a rule that
//! sees less: all that is loaded from shared memory varies, and so does a whole vector if one component does.
//!
//! ```text
//! while remaining > 0 { … barrier(); … }      // `remaining` is shared
//! ```
//!
//! This file follows that rule, erring towards "varies", and finds each test that decides a barrier but is not
//! uniform by it. Such a test is *shared*: one lane stores its outcome, and all load that with
//! `workgroupUniformLoad`, which WGSL trusts. That would change the result if the lanes did not agree, so it is
//! done only where reknit's own analysis shows that they do.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_cfg::{Block, Test};
use reknit_ir::prim::{Family, Position};
use reknit_ir::{Func, Function, ImageOp, Module, Op, Space, Span, Value};
use reknit_passes::analysis::uniformity::{Level, Uniformity};

use crate::Error;
use crate::statements::{Behaviour, Branch, Statement};

/// Marks the tests that must be shared, in the bodies of the `waiting` functions.
pub fn settle(
    module: &Module,
    callees_first: &[Func],
    waiting: &EntitySet<Func>,
    bodies: &mut SecondaryMap<Func, Vec<Statement>>,
) -> Result<(), Error> {
    if waiting.is_empty() {
        return Ok(());
    }
    let proofs = Uniformity::new(module);
    // A parameter varies if any call passes it a value that does, so the callers go first.
    let mut varying = SecondaryMap::<Func, EntitySet<Value>>::new();
    for &func in callees_first.iter().rev().filter(|&&func| waiting.contains(func)) {
        let function = &module.functions[func];
        let mut analysis = Analysis {
            module,
            func,
            function,
            proofs: &proofs,
            varying: std::mem::take(&mut varying[func]),
            in_loops: SecondaryMap::new(),
            has_changed: true,
            span: Span::default(),
        };
        while std::mem::take(&mut analysis.has_changed) {
            analysis.sequence(&mut bodies[func], State::default(), Around::default())?;
        }
        for call in function.insts() {
            let Op::Call { callee, .. } = call.op else { continue };
            for (&param, &arg) in module.functions[callee].params().iter().zip(&call.args) {
                if analysis.varying.contains(arg) {
                    varying[callee].insert(param);
                }
            }
        }
    }
    Ok(())
}

/// What varies at a point in a function, apart from its values.
#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    /// Whether only some lanes may get there.
    control: bool,
    /// Whether the structurizer's label varies.
    label: bool,
}

impl State {
    fn or(self, other: Self) -> Self {
        Self { control: self.control || other.control, label: self.label || other.label }
    }
}

/// What stands around some statements.
#[derive(Clone, Copy, Default)]
struct Around {
    /// The header of the loop that their jumps concern.
    header: Option<Block>,
    /// Whether that loop holds a barrier.
    waits: bool,
    /// The block that runs after them, if that is sure.
    next: Option<Block>,
}

/// The analysis of one function. Its statements are gone over until nothing more is found to vary.
struct Analysis<'a> {
    module: &'a Module,
    func: Func,
    function: &'a Function,
    proofs: &'a Uniformity,
    varying: EntitySet<Value>,
    /// For each loop's header, what varies at any of its jumps or at the end of its body.
    in_loops: SecondaryMap<Block, State>,
    has_changed: bool,
    /// That of the last branch of the source that has been passed.
    span: Span,
}

impl Analysis<'_> {
    /// Gives the state after some statements.
    fn sequence(
        &mut self,
        statements: &mut [Statement],
        mut state: State,
        around: Around,
    ) -> Result<State, Error> {
        for index in 0..statements.len() {
            let next = first_block(&statements[index + 1..], around.next);
            state = match &mut statements[index] {
                Statement::Run { block, labels, .. } => self.block(*block, labels.len(), state),
                Statement::Branch(branch) => {
                    self.branch(branch, state, Around { next, ..around })?
                }
                Statement::Loop { header, body, latch } => {
                    let waits = Behaviour::of(body).waits;
                    let inside = Around { header: Some(*header), waits, next: Some(*header) };
                    let start = state.or(self.in_loops[*header]);
                    let end = self.sequence(body, start, inside)?.or(start);
                    let end = self.sequence(latch, end, inside)?;
                    self.reaches_loop(inside, end);
                    State { label: self.in_loops[*header].label, ..state }
                }
                // It holds no barrier, so all in it may as well vary.
                Statement::Once(body) => {
                    self.sequence(body, State { control: true, label: true }, Around::default())?;
                    State { label: true, ..state }
                }
                Statement::Jump(_) => {
                    self.reaches_loop(around, state);
                    state
                }
                Statement::Return(_) => state,
            };
        }
        Ok(state)
    }

    /// Notes that lanes in this state leave a loop, or begin its next iteration.
    fn reaches_loop(&mut self, around: Around, state: State) {
        if let Some(header) = around.header {
            let known = &mut self.in_loops[header];
            self.has_changed |= known.or(state) != *known;
            *known = known.or(state);
        }
    }

    fn varies(&mut self, value: Value) {
        self.has_changed |= self.varying.insert(value);
    }

    /// Gives the state after a block that sets the label for so many of its targets.
    fn block(&mut self, block: Block, labels: usize, mut state: State) -> State {
        let data = &self.function.blocks[block];
        for &value in data.params.iter().chain(&data.insts) {
            let inst = &self.function[value];
            let has_varying_arg = inst.args.iter().any(|&arg| self.varying.contains(arg));
            if state.control || has_varying_arg || self.is_source(inst.op) {
                self.varies(value);
            }
        }
        for edge in data.terminator.edges() {
            for (&param, &arg) in self.function.blocks[edge.target].params.iter().zip(&edge.args) {
                if state.control || self.varying.contains(arg) {
                    self.varies(param);
                }
            }
        }
        if data.terminator.edges().len() > 1 {
            self.span = data.span;
        }
        if labels > 0 {
            state.label = state.control || labels > 1 && self.condition_varies(block);
        }
        state
    }

    fn condition_varies(&self, block: Block) -> bool {
        let condition = self.function.blocks[block].terminator.operand();
        condition.is_some_and(|condition| self.varying.contains(condition))
    }

    /// Whether an operation's result varies even if its arguments do not.
    fn is_source(&self, op: Op) -> bool {
        use Position::{NumSubgroups, NumWorkgroups, SubgroupSize, WorkgroupId, WorkgroupSize};
        match op {
            Op::Prim(prim) => match prim.family() {
                Family::Position(position) => !matches!(
                    position,
                    WorkgroupId | NumWorkgroups | WorkgroupSize | NumSubgroups | SubgroupSize
                ),
                Family::Subgroup(_) => true,
                Family::Operator(_) | Family::Maths(_) | Family::Fence(_) | Family::Barrier(_) => {
                    false
                }
            },
            Op::Load(var) | Op::Image(ImageOp::Load, var) => {
                let data = &self.module.vars[var];
                data.is_writable_buffer() || matches!(data.space, Space::Shared | Space::Local)
            }
            Op::Atomic(..) | Op::Call { .. } => true,
            _ => false,
        }
    }

    /// Gives the state after a branch, and has its test shared if need be.
    fn branch(
        &mut self,
        branch: &mut Branch,
        state: State,
        around: Around,
    ) -> Result<State, Error> {
        let mut test_varies = match branch.tests[0] {
            Test::Takes(block, _) => self.condition_varies(block),
            Test::Label(_) => state.label,
        };
        let decides_barrier = branch.arms.iter().any(|arm| {
            let Behaviour { waits, breaks, continues, .. } = Behaviour::of(arm);
            waits || around.waits && (breaks || continues)
        });
        if test_varies && decides_barrier {
            if !self.is_agreed_on(branch, around.next) {
                return Err(Error::Unproven(self.span));
            }
            branch.is_shared = true;
            test_varies = false;
        }
        let inside = State { control: state.control || test_varies, ..state };
        let mut label = false;
        for arm in &mut branch.arms {
            label |= self.sequence(arm, inside, around)?.label;
        }
        Ok(State { label, ..state })
    }

    /// Whether the lanes, which are all at a branch, are sure to take the same arm. `next` follows it.
    fn is_agreed_on(&self, branch: &Branch, next: Option<Block>) -> bool {
        if let Test::Takes(block, _) = branch.tests[0]
            && self.proofs.branch(self.func, block) == Level::Workgroup
            && self.proofs.control(self.func, block) == Level::Workgroup
        {
            return true;
        }
        // If only one arm leads to a block that all lanes reach together, then all take that arm or none does.
        let falling = branch.arms.iter().filter(|arm| Behaviour::of(arm).falls).count();
        let is_taken_together = |arm: &&Vec<Statement>| {
            let first = first_block(arm, if falling == 1 { next } else { None });
            first.is_some_and(|block| self.proofs.control(self.func, block) == Level::Workgroup)
        };
        branch.arms.iter().filter(is_taken_together).count() + 1 >= branch.arms.len()
    }
}

/// The block with which some statements surely begin. `next` follows them.
fn first_block(statements: &[Statement], next: Option<Block>) -> Option<Block> {
    match statements.first() {
        None => next,
        Some(Statement::Run { block, .. }) => Some(*block),
        Some(Statement::Loop { body, .. } | Statement::Once(body)) => first_block(body, None),
        Some(Statement::Branch(_) | Statement::Jump(_) | Statement::Return(_)) => None,
    }
}
