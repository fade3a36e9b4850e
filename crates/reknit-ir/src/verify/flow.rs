//! Checks the shape of a function: that each value is defined once and dominates its uses, that
//! each edge fits its target, and that calls are not recursive and say when they are convergent.

use cranelift_entity::SecondaryMap;
use reknit_cfg::{Cfg, Dominators};
use rustc_hash::FxHashSet;

use super::typing::{self, expect_type};
use super::{Check, ensure};
use crate::{Block, Func, Function, Module, Op, Terminator, Type, Value};

/// What is wrong, and in which block.
pub(super) struct BlockError {
    pub block: Block,
    pub message: String,
}

/// Checks that everything that the function names exists, so that the other checks may index with
/// it.
pub(super) fn check_handles(module: &Module, function: &Function) -> Result<(), BlockError> {
    // The entry is checked even if there are no blocks, which is how its lack is found.
    for block in (0..function.blocks.len().max(1)).map(Block::new) {
        check_block_handles(module, function, block)
            .map_err(|message| BlockError { block, message })?;
    }
    Ok(())
}

fn check_block_handles(module: &Module, function: &Function, block: Block) -> Check {
    let data = function.blocks.get(block).ok_or("there is no entry block")?;
    let look_up = |value: Value| function.values.get(value).ok_or("a value does not exist");
    for target in data.terminator.edges().iter().map(|edge| edge.target).chain(data.within) {
        ensure!(function.blocks.is_valid(target), "{target} does not exist");
    }
    for value in data.params.iter().copied().chain(data.terminator.uses()) {
        look_up(value)?;
    }
    for &value in &data.insts {
        let inst = look_up(value)?;
        for &arg in &inst.args {
            look_up(arg)?;
        }
        if let Some(var) = inst.op.var() {
            ensure!(module.vars.is_valid(var), "{var} does not exist");
        }
        if let Op::Call { callee, .. } = inst.op {
            ensure!(module.functions.is_valid(callee), "{callee} does not exist");
        }
    }
    Ok(())
}

/// Checks a function, and tells whether it may run a convergent operation. `convergent` holds that
/// answer for each function that has been checked so far.
pub(super) fn check_function(
    module: &Module,
    function: &Function,
    convergent: &SecondaryMap<Func, Option<bool>>,
) -> Result<bool, BlockError> {
    let cfg = Cfg::new(function);
    let mut checker = FunctionChecker {
        module,
        function,
        convergent,
        dominators: Dominators::new(&cfg),
        cfg: &cfg,
        defined: SecondaryMap::new(),
        last_source: SecondaryMap::new(),
    };
    // A use may stand in an earlier block than its definition, so the definitions go first.
    for block in function.blocks.keys() {
        checker.note_definitions(block).map_err(|message| BlockError { block, message })?;
    }
    for block in function.blocks.keys() {
        checker.check_block(block).map_err(|message| BlockError { block, message })?;
    }
    Ok(cfg.order().iter().any(|&block| cfg.is_convergent(block)))
}

/// A point between two instructions.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    /// How many of the block's instructions have run.
    position: usize,
}

struct FunctionChecker<'a> {
    module: &'a Module,
    function: &'a Function,
    convergent: &'a SecondaryMap<Func, Option<bool>>,
    cfg: &'a Cfg,
    dominators: Dominators,
    /// For each value, the point from which it is known.
    defined: SecondaryMap<Value, Option<Point>>,
    /// For each block, the last one that was seen to have an edge to it.
    last_source: SecondaryMap<Block, Option<Block>>,
}

impl FunctionChecker<'_> {
    /// Notes where the values of a block are defined, and checks its parameters.
    fn note_definitions(&mut self, block: Block) -> Check {
        let data = &self.function.blocks[block];
        let params = data.params.iter().map(|&param| (param, 0));
        for (value, position) in params.chain(data.insts.iter().copied().zip(1..)) {
            let earlier = self.defined[value].replace(Point { block, position });
            ensure!(earlier.is_none(), "a value is defined twice");
        }
        for param in data.params.iter().map(|&param| &self.function[param]) {
            ensure!(param.op == Op::Param, "a parameter is a `{:?}`", param.op);
            typing::check_value_type(&self.module.types, param.ty)?;
        }
        Ok(())
    }

    fn check_block(&mut self, block: Block) -> Check {
        let data = &self.function.blocks[block];
        if let Some(header) = data.within
            && self.cfg.is_reachable(block)
        {
            let dominates = self.dominators.dominates(header, block);
            ensure!(dominates, "it is within {header}, which does not dominate it");
        }
        let has_form = data.par.is_none() || self.function.par_loop(block).is_some();
        ensure!(has_form, "it is marked `par`, but its loop has another form");
        for (position, &value) in data.insts.iter().enumerate() {
            self.check_inst(value, Point { block, position }).map_err(|message| {
                format!("instruction {position}, `{}`: {message}", self.function[value].op.name())
            })?;
        }
        self.check_terminator(block).map_err(|message| format!("the terminator: {message}"))
    }

    /// Checks that a value may be used at a point.
    fn check_use(&self, value: Value, at: Point) -> Check {
        let types = &self.module.types;
        let inst = &self.function[value];
        typing::check_value_type(types, inst.ty)?;
        if let Op::Const(constant) = inst.op {
            return expect_type(types, self.module.consts.ty(constant), inst.ty);
        }
        // Dominance means nothing in an unreachable block.
        if self.cfg.is_reachable(at.block) {
            let definition = self.defined[value].ok_or("it uses a value that is in no block")?;
            let home = definition.block;
            let dominates = if home == at.block {
                definition.position <= at.position
            } else {
                self.dominators.dominates(home, at.block)
            };
            ensure!(dominates, "it uses a value whose definition in {home} does not dominate it");
        }
        Ok(())
    }

    fn check_inst(&self, value: Value, at: Point) -> Check {
        let inst = &self.function[value];
        for &arg in &inst.args {
            self.check_use(arg, at)?;
        }
        if let Op::Call { callee, convergent } = inst.op {
            let needed = self.convergent[callee].ok_or("the call is recursive")?;
            ensure!(convergent || !needed, "the callee is convergent, and the call is not");
        }
        typing::check_inst(self.module, self.function, inst)
    }

    fn check_terminator(&mut self, block: Block) -> Check {
        let function = self.function;
        let types = &self.module.types;
        let data = &function.blocks[block];
        for value in data.terminator.uses() {
            self.check_use(value, Point { block, position: data.insts.len() })?;
        }
        for edge in data.terminator.edges() {
            let target = edge.target;
            ensure!(target != self.cfg.entry(), "an edge leads to the entry");
            let repeated = self.last_source[target].replace(block) == Some(block);
            ensure!(!repeated, "two edges lead to {target}");
            let params = function.blocks[target].params.iter().map(|&param| function[param].ty);
            typing::check_arguments(types, function, &edge.args, params)
                .map_err(|message| format!("the edge to {target}: {message}"))?;
        }
        let operand = data.terminator.operand().map_or(Type::UNIT, |value| function[value].ty);
        match &data.terminator {
            Terminator::Jump(_) | Terminator::Unreachable => Ok(()),
            Terminator::Branch(..) => expect_type(types, Type::BOOL, operand),
            Terminator::Return(_) => expect_type(types, function.result, operand),
            Terminator::Switch(switch) => {
                ensure!(!switch.edges.is_empty(), "a switch has no default");
                let mut seen = FxHashSet::default();
                for &(case, edge) in &switch.cases {
                    ensure!(seen.insert(case), "case {case} occurs twice");
                    ensure!((edge as usize) < switch.edges.len(), "case {case} has no edge");
                }
                typing::check_index_type(types, operand)
            }
        }
    }
}
