//! The rules about the shape of a function: its edges, its definitions and its calls.

use cranelift_entity::SecondaryMap;
use reknit_cfg::{Cfg, Dominators};
use rustc_hash::FxHashSet;

use super::typing::{self, same};
use super::{Check, ensure};
use crate::{Block, Func, Function, Module, Op, Terminator, Type, Value};

/// What is wrong, and in which block.
type Fault = (Block, String);

/// Checks that everything that the function names exists, so that the other checks may look.
pub(super) fn handles(module: &Module, function: &Function) -> Result<(), Fault> {
    let check = |block: Block| -> Check {
        let data = function.blocks.get(block).ok_or("there is no entry block")?;
        let exists = |value: Value| function.values.get(value).ok_or("a value does not exist");
        for target in data.terminator.edges().iter().map(|edge| edge.target).chain(data.within) {
            ensure!(function.blocks.is_valid(target), "{target} does not exist");
        }
        for value in data.params.iter().copied().chain(data.terminator.uses()) {
            exists(value)?;
        }
        for &value in &data.insts {
            let inst = exists(value)?;
            inst.args.iter().try_for_each(|&arg| exists(arg).map(drop))?;
            if let Some(var) = inst.op.var() {
                ensure!(module.vars.is_valid(var), "{var} does not exist");
            }
            if let Op::Call { callee, .. } = inst.op {
                ensure!(module.functions.is_valid(callee), "{callee} does not exist");
            }
        }
        Ok(())
    };
    let mut blocks = (0..function.blocks.len().max(1)).map(Block::new);
    blocks.try_for_each(|block| check(block).map_err(|message| (block, message)))
}

/// Checks a function, given for each one checked so far whether it may run a convergent
/// operation, and says whether this one may.
pub(super) fn function(
    module: &Module,
    function: &Function,
    convergent: &SecondaryMap<Func, Option<bool>>,
) -> Result<bool, Fault> {
    let cfg = Cfg::new(function);
    let mut checker = Checker {
        module,
        function,
        convergent,
        dominators: Dominators::new(&cfg),
        cfg: &cfg,
        defined: SecondaryMap::new(),
        last_source: SecondaryMap::new(),
    };
    for step in [Checker::define, Checker::block] {
        for block in function.blocks.keys() {
            step(&mut checker, block).map_err(|message| (block, message))?;
        }
    }
    Ok(cfg.order().iter().any(|&block| cfg.is_convergent(block)))
}

struct Checker<'a> {
    module: &'a Module,
    function: &'a Function,
    convergent: &'a SecondaryMap<Func, Option<bool>>,
    cfg: &'a Cfg,
    dominators: Dominators,
    /// Each value's block, and how many of its instructions have run once the value is known.
    defined: SecondaryMap<Value, Option<(Block, usize)>>,
    last_source: SecondaryMap<Block, Option<Block>>,
}

impl Checker<'_> {
    fn define(&mut self, block: Block) -> Check {
        let data = &self.function.blocks[block];
        let params = data.params.iter().map(|&param| (param, 0));
        for (value, position) in params.chain(data.insts.iter().copied().zip(1..)) {
            let earlier = self.defined[value].replace((block, position));
            ensure!(earlier.is_none(), "a value is defined twice");
        }
        for param in data.params.iter().map(|&param| &self.function[param]) {
            ensure!(param.op == Op::Param, "a parameter is a `{:?}`", param.op);
            typing::value_type(&self.module.types, param.ty)?;
        }
        Ok(())
    }

    fn block(&mut self, block: Block) -> Check {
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
            self.inst(block, position, value).map_err(|message| {
                format!("instruction {position}, `{}`: {message}", self.function[value].op.name())
            })?;
        }
        self.terminator(block).map_err(|message| format!("the terminator: {message}"))
    }

    /// Checks a use of a value, after `position` instructions of a block.
    fn used(&self, block: Block, position: usize, value: Value) -> Check {
        let (types, inst) = (&self.module.types, &self.function[value]);
        typing::value_type(types, inst.ty)?;
        if let Op::Const(constant) = inst.op {
            return same(types, self.module.consts.ty(constant), inst.ty);
        }
        if self.cfg.is_reachable(block) {
            let (home, after) = self.defined[value].ok_or("it uses a value that is in no block")?;
            let dominates = if home == block {
                after <= position
            } else {
                self.dominators.dominates(home, block)
            };
            ensure!(dominates, "it uses a value whose definition in {home} does not dominate it");
        }
        Ok(())
    }

    fn inst(&self, block: Block, position: usize, value: Value) -> Check {
        let inst = &self.function[value];
        inst.args.iter().try_for_each(|&arg| self.used(block, position, arg))?;
        if let Op::Call { callee, convergent } = inst.op {
            let needed = self.convergent[callee].ok_or("the call is recursive")?;
            ensure!(convergent || !needed, "the callee is convergent, and the call is not");
        }
        typing::inst(self.module, self.function, inst)
    }

    fn terminator(&mut self, block: Block) -> Check {
        let (function, types) = (self.function, &self.module.types);
        let data = &function.blocks[block];
        data.terminator.uses().try_for_each(|value| self.used(block, data.insts.len(), value))?;
        for edge in data.terminator.edges() {
            let target = edge.target;
            ensure!(target != self.cfg.entry(), "an edge leads to the entry");
            let repeated = self.last_source[target].replace(block) == Some(block);
            ensure!(!repeated, "two edges lead to {target}");
            let params = function.blocks[target].params.iter().map(|&param| function[param].ty);
            typing::arguments(types, function, &edge.args, params)
                .map_err(|message| format!("the edge to {target}: {message}"))?;
        }
        let operand = data.terminator.operand().map_or(Type::UNIT, |value| function[value].ty);
        match &data.terminator {
            Terminator::Jump(_) | Terminator::Unreachable => Ok(()),
            Terminator::Branch(..) => same(types, Type::BOOL, operand),
            Terminator::Return(_) => same(types, function.result, operand),
            Terminator::Switch(switch) => {
                ensure!(!switch.edges.is_empty(), "a switch has no default");
                let mut seen = FxHashSet::default();
                for &(case, edge) in &switch.cases {
                    ensure!(seen.insert(case), "case {case} occurs twice");
                    ensure!((edge as usize) < switch.edges.len(), "case {case} has no edge");
                }
                typing::index(types, operand)
            }
        }
    }
}
