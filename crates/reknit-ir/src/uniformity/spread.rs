//! Spreads differences between lanes through one function, until nothing changes.

use std::collections::BTreeMap;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use reknit_cfg::Block;
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{Facts, Finding, Input, Pattern, Program, Summary, Why, route};
use super::control::promised_exit;
use super::shape::{Shape, User};
use super::sources::{is_reduction, own_level};
use super::{Cause, Differences, Level};
use crate::{Func, Function, Op, Space, Span, Terminator, Value, Var};

/// How many findings a function passes on to its callers.
const MOST_FINDINGS: usize = 20;

/// The condition at which lanes part, and why it varies.
type Parting = (Span, Rc<Why>);

enum Event {
    Varies(Value, Rc<Why>),
    /// Only some lanes may take each edge from this node.
    Parts(Block, Parting),
    /// A local varies from this index of a block on.
    Holds(Var, Block, usize, Rc<Why>),
    /// The inputs of the call at this index of a block have changed.
    Call(Block, usize),
}

pub(super) struct Spread<'a> {
    function: &'a Function,
    shape: Rc<Shape>,
    events: Vec<Event>,
    varying: SecondaryMap<Value, Option<Rc<Why>>>,
    divergent: SecondaryMap<Block, Option<Parting>>,
    skip: Vec<Block>,
    holding: FxHashSet<(Var, Block, usize)>,
    /// What the first divergent edge passed to a parameter, from behind or from ahead; or with no
    /// parameter, what the first divergent return gave.
    passed: FxHashMap<(Option<Value>, bool), Value>,
    /// For each call, the inputs that vary and the summary for them.
    inputs: FxHashMap<Value, BTreeMap<Input, Rc<Why>>>,
    callees: FxHashMap<Value, Rc<Summary>>,
    summary: Summary,
}

impl<'a> Spread<'a> {
    pub fn new(function: &'a Function, shape: Rc<Shape>, level: Level, inputs: &[Input]) -> Self {
        let mut events = Vec::new();
        for &block in shape.control.cfg.order().iter().rev() {
            for (index, &value) in function.blocks[block].insts.iter().enumerate() {
                match function[value].op {
                    Op::Call { .. } => events.push(Event::Call(block, index)),
                    op if own_level(op) > level => {
                        events.push(Event::Varies(value, Why::source(function[value].span, op)))
                    }
                    _ => {}
                }
            }
        }
        events.extend(inputs.iter().map(|&input| match input {
            Input::Param(index) => Event::Varies(function.params()[index], Why::input(input)),
            Input::Local(var) => Event::Holds(var, Block::new(0), 0, Why::input(input)),
        }));
        let skip = (0..shape.control.node_count()).map(Block::new).collect();
        let (varying, divergent, holding, passed, inputs, callees, summary) = Default::default();
        Self {
            function,
            shape,
            events,
            varying,
            divergent,
            skip,
            holding,
            passed,
            inputs,
            callees,
            summary,
        }
    }

    /// Runs to the end, or until it needs a summary that there is not yet.
    pub fn run(&mut self, program: &Program) -> Result<(), Pattern> {
        while let Some(event) = self.events.pop() {
            match event {
                Event::Varies(value, why) => self.varies(program, value, why),
                Event::Parts(node, parting) => self.parts(program, node, parting),
                Event::Holds(var, block, from, why) => self.holds(program, var, block, from, why),
                Event::Call(block, index) => {
                    self.call(program, block, index)
                        .inspect_err(|_| self.events.push(Event::Call(block, index)))?;
                }
            }
        }
        Ok(())
    }

    fn varies(&mut self, program: &Program, value: Value, why: Rc<Why>) {
        if self.varying[value].is_some() {
            return;
        }
        self.varying[value] = Some(why.clone());
        let shape = self.shape.clone();
        let users = &shape.users[shape.users.partition_point(|user| user.0 < value)..];
        for &(_, user) in users.iter().take_while(|user| user.0 == value) {
            match user {
                User::Param(param) => self.events.push(Event::Varies(param, why.clone())),
                User::Terminator(block) => match &self.function.blocks[block] {
                    data if matches!(data.terminator, Terminator::Return(_)) => {
                        _ = self.summary.result.get_or_insert(why.clone())
                    }
                    data if data.uniform_branch => {}
                    data => self.events.push(Event::Parts(block, (data.span, why.clone()))),
                },
                User::Inst(block, index) => {
                    let user = self.function.blocks[block].insts[index];
                    if let Op::Call { .. } = self.function[user].op {
                        let positions = self.function[user]
                            .args
                            .iter()
                            .enumerate()
                            .filter(|arg| *arg.1 == value);
                        self.inputs
                            .entry(user)
                            .or_default()
                            .extend(positions.map(|arg| (Input::Param(arg.0), why.clone())));
                        self.events.push(Event::Call(block, index));
                    } else if !is_reduction(self.function[user].op) {
                        self.taint(program, block, index, &why);
                    }
                }
            }
        }
    }

    /// Notes that all which an instruction gives or writes may vary.
    fn taint(&mut self, program: &Program, block: Block, index: usize, why: &Rc<Why>) {
        let value = self.function.blocks[block].insts[index];
        let written = |var| {
            Event::Holds(var, block, index + 1, why.then(self.function[value].span, Cause::Store))
        };
        match self.function[value].op {
            Op::Store(var) if program.module.vars[var].space == Space::Local => {
                self.events.push(written(var))
            }
            Op::Call { callee, .. } => {
                self.events.extend(
                    program.facts[callee]
                        .locals
                        .iter()
                        .filter(|local| *local.1)
                        .map(|local| written(*local.0)),
                );
            }
            _ => {}
        }
        self.events.push(Event::Varies(value, why.clone()));
    }

    fn parts(&mut self, program: &Program, node: Block, parting: Parting) {
        let (function, shape) = (self.function, self.shape.clone());
        let why = parting.1.then(parting.0, Cause::Branch);
        let mut found = Vec::new();
        shape.control.dependents(node, &mut self.skip, &mut found);
        for block in found {
            self.divergent[block] = Some(parting.clone());
            self.events.push(Event::Parts(block, parting.clone()));
            if let Some(data) = function.blocks.get(block) {
                self.events
                    .extend(data.params.iter().map(|&param| Event::Varies(param, why.clone())));
                (0..data.insts.len()).for_each(|index| self.taint(program, block, index, &why));
            }
        }
        let Some(data) = function.blocks.get(node) else { return };
        if let Terminator::Return(Some(value)) = data.terminator
            && *self.passed.entry((None, false)).or_insert(value) != value
        {
            self.summary.result.get_or_insert(why.clone());
        }
        let regions = &shape.control.regions;
        for edge in data.terminator.edges() {
            if self.divergent[node].is_none()
                && promised_exit(function, regions, node, edge.target).is_some()
            {
                continue;
            }
            let is_back = regions
                .entered_at(edge.target)
                .is_some_and(|id| regions.entries(id).len() == 1 && regions.contains(id, node));
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                if *self.passed.entry((Some(param), is_back)).or_insert(arg) != arg {
                    self.events.push(Event::Varies(param, why.clone()));
                }
            }
        }
    }

    fn holds(&mut self, program: &Program, var: Var, block: Block, from: usize, why: Rc<Why>) {
        let data = &self.function.blocks[block];
        for index in from..=data.insts.len() {
            let value = data.insts.get(index).copied();
            let op = value.map(|value| self.function[value].op);
            if (index == from || op.and_then(Op::var) == Some(var))
                && !self.holding.insert((var, block, index))
            {
                return;
            }
            match value.zip(op) {
                Some((value, Op::Load(read))) if read == var => {
                    self.events.push(Event::Varies(value, why.clone()))
                }
                Some((value, Op::Store(written)))
                    if written == var && self.function[value].path().0.is_empty() =>
                {
                    return;
                }
                Some((value, Op::Call { callee, .. }))
                    if program.facts[callee].locals.contains_key(&var) =>
                {
                    self.inputs.entry(value).or_default().insert(Input::Local(var), why.clone());
                    return self.events.push(Event::Call(block, index));
                }
                _ => {}
            }
        }
        if let Terminator::Return(_) = data.terminator {
            self.summary.locals.entry(var).or_insert(why.clone());
        }
        self.events.extend(
            data.terminator
                .edges()
                .iter()
                .map(|edge| Event::Holds(var, edge.target, 0, why.clone())),
        );
    }

    fn call(&mut self, program: &Program, block: Block, index: usize) -> Result<(), Pattern> {
        let value = self.function.blocks[block].insts[index];
        let (Op::Call { callee, .. }, span) = (self.function[value].op, self.function[value].span)
        else {
            return Ok(());
        };
        let inputs = self.inputs.entry(value).or_default();
        let summary = program.summary((callee, inputs.keys().copied().collect()))?;
        self.events.extend(
            summary.result.iter().map(|why| Event::Varies(value, why.at_call(span, inputs))),
        );
        let shared = summary
            .locals
            .iter()
            .filter(|local| program.facts[callee].locals.contains_key(local.0));
        self.events.extend(
            shared
                .map(|(&var, why)| Event::Holds(var, block, index + 1, why.at_call(span, inputs))),
        );
        self.callees.insert(value, summary);
        Ok(())
    }

    pub fn finish(
        mut self,
        facts: &SecondaryMap<Func, Facts>,
        differences: &mut Differences,
    ) -> Summary {
        differences
            .values
            .extend(self.varying.iter().filter(|each| each.1.is_some()).map(|each| each.0));
        let findings = &mut self.summary.findings;
        for &block in self.shape.control.cfg.order() {
            let data = &self.function.blocks[block];
            differences.blocks.extend(self.divergent[block].as_ref().map(|_| block));
            let varies =
                data.terminator.operand().is_some_and(|operand| self.varying[operand].is_some());
            differences.branches.extend(
                (varies && !data.uniform_branch && data.terminator.edges().len() > 1)
                    .then_some(block),
            );
            for (value, inst) in data.insts.iter().map(|value| (value, &self.function[*value])) {
                let own = self.divergent[block].clone().and_then(|(branch, why)| {
                    Some(Finding { route: route(facts, inst.op, inst.span)?, branch, why })
                });
                let inner = self
                    .callees
                    .get(value)
                    .filter(|_| own.is_none())
                    .into_iter()
                    .flat_map(|callee| &callee.findings);
                let inner = inner.map(|finding| Finding {
                    why: finding.why.at_call(inst.span, &self.inputs[value]),
                    ..finding.clone()
                });
                for finding in own.into_iter().chain(inner) {
                    if findings.len() < MOST_FINDINGS
                        && findings.iter().all(|other| other.branch != finding.branch)
                    {
                        findings.push(finding);
                    }
                }
            }
        }
        self.summary
    }
}
