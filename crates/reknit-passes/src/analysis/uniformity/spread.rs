//! Spreads differences between lanes through one function, until nothing changes.
//!
//! It is a worklist algorithm. Each [`Event`] is something newly known to differ, and handling it
//! may add more. A difference spreads in four ways: from a value to those computed from it, from a
//! branch to the blocks that only some lanes reach, from a store into a local to the loads that
//! follow, and through a call. Nothing is ever found to agree again, so it comes to an end.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use reknit_cfg::Block;
use reknit_ir::{Func, Function, Op, Space, Span, Terminator, Value, Var};
use rustc_hash::FxHashMap;

use super::calls::{BarrierFinding, FunctionFacts, Pattern, Program, Summary, route};
use super::control::promised_exit;
use super::function_index::{FunctionIndex, Point, User};
use super::parts::PartSet;
use super::sources::{is_reduction, reads_writable_buffer, varying_parts};
use super::why::{Input, Inputs, Why};
use super::{Cause, Differences};

/// How many findings a function passes on to its callers.
const MOST_FINDINGS: usize = 20;

/// A branch at which lanes part.
#[derive(Clone)]
struct DivergentBranch {
    condition: Span,
    /// Why the condition varies.
    why: Rc<Why>,
}

/// An item of the worklist.
enum Event {
    /// These parts of a value vary.
    Varies(Value, PartSet, Rc<Why>),
    /// Only some lanes may take each edge from this node of the control graph.
    Diverges(Block, DivergentBranch),
    /// These parts of a local vary, from this point on.
    LocalVaries(Var, PartSet, Point, Rc<Why>),
    /// The call at this point has yet to be looked at, or more of its inputs vary.
    Call(Point),
}

/// A place where lanes that have parted may bring different values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Meeting {
    /// A parameter, by edges that enter its block or its loop.
    Entering(Value),
    /// A parameter of a loop's header, by back edges. Those lanes never meet the ones that enter.
    Repeating(Value),
    /// The function's result.
    Returning,
}

/// The analysis of one function for one pattern.
pub(super) struct Propagation<'a> {
    pub pattern: Pattern,
    function: &'a Function,
    function_index: Rc<FunctionIndex>,
    /// The worklist, which is a stack.
    events: Vec<Event>,
    /// For each value, the parts that are known to vary.
    varying: SecondaryMap<Value, PartSet>,
    /// For each node that only some lanes may reach, the branch that makes it so.
    divergent: SecondaryMap<Block, Option<DivergentBranch>>,
    /// See [`ControlDependence::dependents`](super::control::ControlDependence::dependents).
    skip: Vec<Block>,
    /// The parts of each local whose spread has been followed on from a point.
    followed: FxHashMap<(Var, Point), PartSet>,
    /// What the first divergent edge or return brought to each meeting.
    first_brought: FxHashMap<Meeting, Value>,
    /// For each call, the inputs that vary.
    inputs: FxHashMap<Value, Inputs>,
    /// For each call, the summary for those inputs.
    callees: FxHashMap<Value, Rc<Summary>>,
    /// The result so far.
    summary: Summary,
}

impl<'a> Propagation<'a> {
    /// Fills the worklist with the function's sources, its calls, and its inputs that vary.
    pub fn new(program: &Program<'a>, function_index: Rc<FunctionIndex>, pattern: Pattern) -> Self {
        let function = &program.module.functions[pattern.func];
        // Events are taken from the end, so the first blocks come last.
        let mut events = Vec::new();
        for &block in function_index.control.cfg.order().iter().rev() {
            for (index, &value) in function.blocks[block].insts.iter().enumerate() {
                let inst = &function[value];
                let mut parts = varying_parts(inst.op, program.level, pattern.axes);
                if program.doubts_buffers && reads_writable_buffer(program.module, inst.op) {
                    parts = PartSet::ALL;
                }
                if let Op::Call { .. } = inst.op {
                    events.push(Event::Call(Point { block, index }));
                } else if !parts.is_empty() {
                    events.push(Event::Varies(value, parts, Why::source(inst.span, inst.op)));
                }
            }
        }
        // Each part of an input goes by itself, since the caller may have another reason for each.
        for &(input, parts) in &pattern.inputs {
            let ty = match input {
                Input::Param(position) => function[function.params()[position]].ty,
                Input::Local(var) => program.module.vars[var].ty,
            };
            for part in (parts & program.layout.all(ty)).iter() {
                let parts = PartSet::one(part);
                let why = Why::input(input, part);
                events.push(match input {
                    Input::Param(position) => {
                        Event::Varies(function.params()[position], parts, why)
                    }
                    Input::Local(var) => {
                        Event::LocalVaries(var, parts, Point::start_of(Block::new(0)), why)
                    }
                });
            }
        }
        Self {
            pattern,
            function,
            skip: (0..function_index.control.node_count()).map(Block::new).collect(),
            function_index,
            events,
            varying: SecondaryMap::new(),
            divergent: SecondaryMap::new(),
            followed: FxHashMap::default(),
            first_brought: FxHashMap::default(),
            inputs: FxHashMap::default(),
            callees: FxHashMap::default(),
            summary: Summary::default(),
        }
    }

    /// Runs to the end, or until it needs the summary of a pattern that has none yet.
    pub fn run(&mut self, program: &Program) -> Result<(), Pattern> {
        while let Some(event) = self.events.pop() {
            match event {
                Event::Varies(value, parts, why) => {
                    if program.watched == Some((self.pattern.func, value)) && !parts.is_empty() {
                        program.why_watched_varies.get_or_init(|| why.clone());
                    }
                    self.value_varies(program, value, parts, &why);
                }
                Event::Diverges(node, branch) => self.diverges(program, node, &branch),
                Event::LocalVaries(var, parts, from, why) => {
                    self.local_varies(program, var, parts, from, &why);
                }
                Event::Call(point) => {
                    if let Err(missing) = self.call(program, point) {
                        // The next run tries it again, when the summary is there.
                        self.events.push(Event::Call(point));
                        return Err(missing);
                    }
                }
            }
        }
        Ok(())
    }

    /// The instruction at a point.
    fn value_at(&self, point: Point) -> Value {
        self.function.blocks[point.block].insts[point.index]
    }

    /// Passes the parts of a value that were not yet known to vary on to its users.
    fn value_varies(&mut self, program: &Program, value: Value, parts: PartSet, why: &Rc<Why>) {
        let all = program.layout.all(self.function[value].ty);
        let new = (parts & all).without(self.varying[value]);
        if new.is_empty() {
            return;
        }
        self.varying[value] |= new;
        for user in self.function_index.clone().users(value) {
            match user {
                User::Param(param) => self.events.push(Event::Varies(param, new, why.clone())),
                User::Inst(point, position) => self.arg_varies(program, point, position, new, why),
                User::Terminator(block) => {
                    let data = &self.function.blocks[block];
                    if let Terminator::Return(_) = data.terminator {
                        self.summary.result.add(new, why);
                    } else if !data.uniform_branch {
                        let branch = DivergentBranch { condition: data.span, why: why.clone() };
                        self.events.push(Event::Diverges(block, branch));
                    }
                }
            }
        }
    }

    /// Handles parts that vary in the argument at `position` of an instruction.
    fn arg_varies(
        &mut self,
        program: &Program,
        point: Point,
        position: usize,
        parts: PartSet,
        why: &Rc<Why>,
    ) {
        let value = self.value_at(point);
        let inst = &self.function[value];
        match inst.op {
            Op::Call { .. } => self.input_varies(point, Input::Param(position), parts, why),
            Op::Store(var) => {
                // With an index that varies, lanes write different places, whatever they store.
                let is_index = position < inst.path().0.len();
                let stored = if is_index { PartSet::ALL } else { parts };
                let written = program.layout.window(self.function, var, inst).write(stored);
                self.written(program, point, var, written, why);
            }
            // Its result does not differ because its arguments do.
            op if is_reduction(op) => {}
            _ => {
                let affected = program.layout.affected(self.function, inst, position, parts);
                self.events.push(Event::Varies(value, affected, why.clone()));
            }
        }
    }

    /// Notes that parts of a call's input vary, and has the call looked at again.
    fn input_varies(&mut self, call: Point, input: Input, parts: PartSet, why: &Rc<Why>) {
        let inputs = self.inputs.entry(self.value_at(call)).or_default();
        inputs.entry(input).or_default().add(parts, why);
        self.events.push(Event::Call(call));
    }

    /// Notes that an instruction leaves parts of a variable different between lanes. That matters
    /// only for a local: all lanes that load one place of other memory find the same.
    fn written(
        &mut self,
        program: &Program,
        point: Point,
        var: Var,
        parts: PartSet,
        why: &Rc<Why>,
    ) {
        if program.module.vars[var].space == Space::Local {
            let why = why.then(self.function[self.value_at(point)].span, Cause::Store);
            self.events.push(Event::LocalVaries(var, parts, point.next(), why));
        }
    }

    /// Handles a node whose edges only some lanes may take.
    fn diverges(&mut self, program: &Program, node: Block, branch: &DivergentBranch) {
        let why = branch.why.then(branch.condition, Cause::Branch);
        let mut dependents = Vec::new();
        self.function_index.control.dependents(node, &mut self.skip, &mut dependents);
        for dependent in dependents {
            self.divergent[dependent] = Some(branch.clone());
            self.events.push(Event::Diverges(dependent, branch.clone()));
            // The control graph has further nodes, for latches and for the exit.
            if self.function.blocks.is_valid(dependent) {
                self.block_diverges(program, dependent, &why);
            }
        }
        if self.function.blocks.is_valid(node) {
            self.edges_diverge(program, node, &why);
        }
    }

    /// All that a divergent block makes or writes varies: a lane that skips the block, or leaves
    /// its loop sooner, has an older value or none. What the block only passes on does not.
    fn block_diverges(&mut self, program: &Program, block: Block, why: &Rc<Why>) {
        let function = self.function;
        let layout = &program.layout;
        for &param in &function.blocks[block].params {
            let merged = self.function_index.origins.merged(layout, function, param);
            self.events.push(Event::Varies(param, merged, why.clone()));
        }
        for (index, &value) in function.blocks[block].insts.iter().enumerate() {
            let point = Point { block, index };
            let inst = &function[value];
            match inst.op {
                Op::Store(var) => {
                    let parts = layout.window(function, var, inst).all();
                    self.written(program, point, var, parts, why);
                }
                Op::Call { callee, .. } => {
                    for (&var, &parts) in &program.facts[callee].locals {
                        self.written(program, point, var, parts, why);
                    }
                }
                _ => {}
            }
            if !layout.is_copy(function, inst) {
                self.events.push(Event::Varies(value, PartSet::ALL, why.clone()));
            }
        }
    }

    /// Where lanes meet again, what they bring varies unless it is the same by every way there.
    fn edges_diverge(&mut self, program: &Program, block: Block, why: &Rc<Why>) {
        let function = self.function;
        let function_index = self.function_index.clone();
        let terminator = &function.blocks[block].terminator;
        if let Terminator::Return(Some(value)) = *terminator {
            let differing = self.bring(program, Meeting::Returning, value);
            self.summary.result.add(differing, why);
        }
        let regions = &function_index.control.regions;
        for edge in terminator.edges() {
            // By the author's word, all lanes leave a `#[uniform]` loop by this edge or none does.
            let is_promised = promised_exit(function, regions, block, edge.target).is_some();
            if is_promised && self.divergent[block].is_none() {
                continue;
            }
            let is_back_edge = regions
                .entered_at(edge.target)
                .is_some_and(|id| regions.entries(id).len() == 1 && regions.contains(id, block));
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                let meeting =
                    if is_back_edge { Meeting::Repeating(param) } else { Meeting::Entering(param) };
                let differing = self.bring(program, meeting, arg);
                self.events.push(Event::Varies(param, differing, why.clone()));
            }
        }
    }

    /// Gives the parts in which a value differs from the first that was brought to a meeting.
    fn bring(&mut self, program: &Program, meeting: Meeting, value: Value) -> PartSet {
        let first = *self.first_brought.entry(meeting).or_insert(value);
        self.function_index.origins.differing(&program.layout, self.function, first, value)
    }

    /// Follows varying parts of a local from a point to the end of its block, and on to the next
    /// blocks, as far as no store replaces them.
    fn local_varies(
        &mut self,
        program: &Program,
        var: Var,
        parts: PartSet,
        from: Point,
        why: &Rc<Why>,
    ) {
        let function = self.function;
        let data = &function.blocks[from.block];
        let mut parts = self.not_yet_followed(var, from, parts);
        for (index, &value) in data.insts.iter().enumerate().skip(from.index) {
            let point = Point { block: from.block, index };
            let inst = &function[value];
            // Each store may start a walk of its own. So that they do not take quadratic time, a
            // walk drops the parts that another has taken past the same access.
            if point != from && inst.op.var() == Some(var) {
                parts = self.not_yet_followed(var, point, parts);
            }
            if parts.is_empty() {
                return;
            }
            match inst.op {
                Op::Load(read) if read == var => {
                    let loaded = program.layout.window(function, var, inst).read(parts);
                    self.events.push(Event::Varies(value, loaded, why.clone()));
                }
                // If the store's own value varies, that is another event.
                Op::Store(written) if written == var => {
                    parts = parts.without(program.layout.window(function, var, inst).overwritten());
                }
                // The callee's summary tells what still varies afterwards.
                Op::Call { callee, .. } if program.facts[callee].locals.contains_key(&var) => {
                    return self.input_varies(point, Input::Local(var), parts, why);
                }
                _ => {}
            }
        }
        if parts.is_empty() {
            return;
        }
        if let Terminator::Return(_) = data.terminator {
            self.summary.locals.entry(var).or_default().add(parts, why);
        }
        for edge in data.terminator.edges() {
            let start = Point::start_of(edge.target);
            self.events.push(Event::LocalVaries(var, parts, start, why.clone()));
        }
    }

    /// Those of a local's parts that no walk has taken past a point before.
    fn not_yet_followed(&mut self, var: Var, point: Point, parts: PartSet) -> PartSet {
        let followed = self.followed.entry((var, point)).or_default();
        let new = parts.without(*followed);
        *followed |= new;
        new
    }

    /// Takes what varies after a call from the callee's summary for the inputs that vary so far.
    fn call(&mut self, program: &Program, point: Point) -> Result<(), Pattern> {
        let value = self.value_at(point);
        let inst = &self.function[value];
        let Op::Call { callee, .. } = inst.op else { unreachable!("only a call has this event") };
        let inputs = self.inputs.entry(value).or_default();
        let summary = program.summary(Pattern {
            func: callee,
            axes: self.pattern.axes,
            inputs: inputs.iter().map(|(&input, variation)| (input, variation.parts())).collect(),
        })?;
        for (parts, why) in &summary.result.reasons {
            self.events.push(Event::Varies(value, *parts, why.at_call(inst.span, inputs)));
        }
        for (&var, variation) in &summary.locals {
            // The callee's own locals end with it.
            if program.facts[callee].locals.contains_key(&var) {
                for (parts, why) in &variation.reasons {
                    let why = why.at_call(inst.span, inputs);
                    self.events.push(Event::LocalVaries(var, *parts, point.next(), why));
                }
            }
        }
        self.callees.insert(value, summary);
        Ok(())
    }

    /// Adds what differs to that of the function's other patterns, and gives the summary.
    pub fn finish(
        mut self,
        level: super::Level,
        facts: &SecondaryMap<Func, FunctionFacts>,
        differences: &mut Differences,
    ) -> Summary {
        for (value, parts) in self.varying.iter() {
            if !parts.is_empty() {
                differences.values.insert(value);
            }
        }
        for &block in self.function_index.clone().control.cfg.order() {
            let data = &self.function.blocks[block];
            if self.divergent[block].is_some() {
                differences.blocks.insert(block);
            }
            let varies = data.terminator.operand().is_some_and(|it| !self.varying[it].is_empty());
            if varies && !data.uniform_branch && data.terminator.edges().len() > 1 {
                differences.branches.insert(block);
            }
            for &value in &data.insts {
                self.find_barriers(level, facts, block, value);
            }
        }
        self.summary
    }

    /// Adds a finding if an instruction leads to a barrier from a divergent block, and otherwise
    /// those inside its callee.
    fn find_barriers(
        &mut self,
        level: super::Level,
        facts: &SecondaryMap<Func, FunctionFacts>,
        block: Block,
        value: Value,
    ) {
        let inst = &self.function[value];
        if let Some(DivergentBranch { condition, why }) = &self.divergent[block]
            && let Some(route) = route(level, facts, inst.op, inst.span)
        {
            self.add_finding(BarrierFinding { route, branch: *condition, why: why.clone() });
        } else if let Some(callee) = self.callees.get(&value).cloned() {
            for finding in &callee.findings {
                let why = finding.why.at_call(inst.span, &self.inputs[&value]);
                self.add_finding(BarrierFinding { why, ..finding.clone() });
            }
        }
    }

    /// Keeps one finding for each branch.
    fn add_finding(&mut self, finding: BarrierFinding) {
        let findings = &mut self.summary.findings;
        let is_new = findings.iter().all(|other| other.branch != finding.branch);
        if is_new && findings.len() < MOST_FINDINGS {
            findings.push(finding);
        }
    }
}
