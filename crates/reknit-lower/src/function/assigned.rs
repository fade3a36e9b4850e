//! Definite assignment: a variable must be assigned before it is read, and one without `mut` only once.
//!
//! This needs no analysis of its own. A variable that is in doubt gets a `bool` slot beside it, which
//! is cleared where the variable is declared and set where it is assigned. After SSA construction,
//! the constants that can flow into that flag at a use tell what the paths to there have done:
//!
//! ```text
//! let x;  if c { x = 1; }  use(x);      // the flag is a phi of false and true
//! ```

use cranelift_entity::EntitySet;
use reknit_cfg::Cfg;
use reknit_ir::ssa::Renamed;
use reknit_ir::{Block, Inst, Op, Prim, Slot, Span, Type, Value};
use reknit_sema::Local;
use reknit_syntax::Diagnostic;

use super::Lowerer;

/// What must hold of a variable at some point.
#[derive(Clone, Copy)]
pub(crate) enum Assigned {
    /// It is read here.
    OnEveryPath,
    /// It is assigned here, and has no `mut`.
    OnNoPath,
}

/// A point at which a variable's flag is to be checked.
pub(crate) struct Demand {
    local: Local,
    block: Block,
    /// The flag's value there.
    flag: Value,
    wanted: Assigned,
    span: Span,
}

impl Lowerer<'_, '_> {
    pub(crate) fn new_flag(&mut self, is_assigned: bool) -> Slot {
        let flag = self.slots.add(Type::BOOL);
        self.set_flag(flag, is_assigned);
        self.flags.push(flag);
        flag
    }

    /// Lets no demand fail for the lanes that pass this point, which go on after an `unreachable!`.
    pub(crate) fn excuse_all(&mut self) {
        if !self.flags.is_empty() && self.afford(self.flags.len()) {
            // This is neither of the two constants, and the optimizer removes it.
            let args = [self.ir.bits(Type::BOOL, 0)].into_iter().collect();
            let neither = self.ir.function.values.push(Inst {
                op: Op::Prim(Prim::Not),
                ty: Type::BOOL,
                args,
                span: self.ir.span,
            });
            self.ir.function.blocks[self.ir.block].insts.push(neither);
            for flag in self.flags.clone() {
                self.set(flag, neither);
            }
        }
    }

    pub(crate) fn set_flag(&mut self, flag: Slot, is_assigned: bool) {
        let value = self.ir.bits(Type::BOOL, is_assigned.into());
        self.set(flag, value);
    }

    /// Notes what must hold of a variable at this point, where it is named at `span`.
    pub(crate) fn demand(&mut self, local: Local, flag: Slot, wanted: Assigned, span: Span) {
        let flag = self.get(flag);
        self.demands.push(Demand { local, block: self.ir.block, flag, wanted, span });
    }

    /// Reports the first demand on each variable that is not met. `renamed` gives the SSA value that
    /// each read of a slot has become.
    pub(crate) fn check_demands(&mut self, cfg: &Cfg, renamed: &Renamed) {
        if self.demands.is_empty() {
            return;
        }
        // The flag is undefined on a path that a `goto` takes past the declaration.
        let clear = [self.ir.bits(Type::BOOL, 0), self.ir.undefined(Type::BOOL)];
        let set = [self.ir.bits(Type::BOOL, 1)];
        let may_be_clear = self.reached_by(&clear);
        let may_be_set = self.reached_by(&set);

        let mut reported = EntitySet::new();
        for demand in std::mem::take(&mut self.demands) {
            let flag = renamed.get(demand.flag);
            let is_broken = match demand.wanted {
                Assigned::OnEveryPath => may_be_clear.contains(flag),
                Assigned::OnNoPath => may_be_set.contains(flag),
            };
            if is_broken && cfg.is_reachable(demand.block) && reported.insert(demand.local) {
                self.report_demand(&demand, may_be_set.contains(flag));
            }
        }
    }

    /// Some values, and all the block parameters that they can be passed on to.
    fn reached_by(&self, values: &[Value]) -> EntitySet<Value> {
        let mut reached = EntitySet::new();
        reached.extend(values.iter().copied());
        self.ir.function.propagate(&mut reached, |param, arg| (arg, param));
        reached
    }

    fn report_demand(&mut self, demand: &Demand, may_be_assigned: bool) {
        let declared = self.program.locals[demand.local].name;
        let name = self.program.ast.text(declared);
        let error = |problem: &str| Diagnostic::error(demand.span, format!("`{name}` {problem}"));
        let error = match demand.wanted {
            Assigned::OnEveryPath if may_be_assigned => error("is used, but may be unassigned")
                .label("some path gets here without assigning it"),
            Assigned::OnEveryPath => {
                error("is used, but is unassigned").label("no path assigns it before this")
            }
            Assigned::OnNoPath => error("is not mutable, and may be assigned twice")
                .help(format!("declare it `mut {name}`")),
        };
        self.fail(error.also(declared.span, "declared here"));
    }
}
