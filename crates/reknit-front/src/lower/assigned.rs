//! Definite assignment. A variable that might be read unassigned has a `bool` slot beside it;
//! SSA construction then shows which values that flag can have at each use.

use cranelift_entity::EntitySet;
use reknit_cfg::Cfg;
use reknit_ir::ssa::Renamed;
use reknit_ir::{Block, Slot, Span, Type, Value};

use super::Lowerer;
use crate::Diagnostic;
use crate::check::Local;

/// A point where a variable must be assigned on every path, or on none.
pub(super) struct Demand {
    local: Local,
    block: Block,
    flag: Value,
    is_assigned: bool,
    span: Span,
}

impl Lowerer<'_> {
    pub(super) fn set_flag(&mut self, flag: Slot, is_assigned: bool) {
        let value = self.b.bits(Type::BOOL, is_assigned.into());
        self.set(flag, value);
    }

    pub(super) fn demand(&mut self, local: Local, flag: Slot, is_assigned: bool, span: Span) {
        let (block, flag) = (self.b.block, self.get(flag));
        self.demands.push(Demand { local, block, flag, is_assigned, span });
    }

    pub(super) fn check_demands(&mut self, cfg: &Cfg, renamed: &Renamed) {
        if self.demands.is_empty() {
            return;
        }
        let clear = [self.b.bits(Type::BOOL, 0), self.b.undefined(Type::BOOL)];
        let set = [self.b.bits(Type::BOOL, 1)];
        let [unassigned, assigned] = [&clear[..], &set].map(|seeds| {
            let mut reached = EntitySet::new();
            reached.extend(seeds.iter().copied());
            self.b.function.spread(&mut reached, |param, arg| (arg, param));
            reached
        });
        let mut reported = EntitySet::new();
        let demands = std::mem::take(&mut self.demands);
        for demand in demands.iter().filter(|demand| cfg.is_reachable(demand.block)) {
            let flag = renamed.get(demand.flag);
            let (wrong, right) = if demand.is_assigned {
                (&unassigned, &assigned)
            } else {
                (&assigned, &unassigned)
            };
            if !wrong.contains(flag) || !reported.insert(demand.local) {
                continue;
            }
            let declared = self.tables.locals[demand.local].name;
            let name = self.ast.text(declared);
            let error = match (demand.is_assigned, right.contains(flag)) {
                (true, true) => Diagnostic::error(
                    demand.span,
                    format!("`{name}` is used, but may be unassigned"),
                )
                .label("some path gets here without assigning it"),
                (true, false) => {
                    Diagnostic::error(demand.span, format!("`{name}` is used, but is unassigned"))
                        .label("no path assigns it before this")
                }
                (false, _) => Diagnostic::error(
                    demand.span,
                    format!("`{name}` is not mutable, and may be assigned twice"),
                )
                .help(format!("declare it `mut {name}`")),
            };
            self.fail(error.also(declared.span, "declared here"));
        }
    }
}
