//! Definite assignment. A variable that might be read unassigned has a `bool` slot beside it;
//! SSA construction then shows which values that flag can have at each use.

use cranelift_entity::EntitySet;
use reknit_ir::{Op, Slot, Span, Type, Value};

use super::Lowerer;
use crate::Diagnostic;
use crate::check::Local;

/// A point where a variable must be assigned on every path, or on none.
pub(super) struct Demand {
    local: Local,
    flag: Value,
    is_assigned: bool,
    span: Span,
}

impl Lowerer<'_> {
    pub(super) fn set_flag(&mut self, flag: Slot, is_assigned: bool) {
        let value = self.b.bits(Type::BOOL, is_assigned.into());
        self.b.inst(Op::Set(flag), Type::UNIT, &[value]);
    }

    pub(super) fn demand(&mut self, local: Local, flag: Slot, is_assigned: bool, span: Span) {
        let flag = self.b.inst(Op::Get(flag), Type::BOOL, &[]);
        self.demands.push(Demand { local, flag, is_assigned, span });
    }

    /// `resolve` gives the value of a `Get`, if it is reachable.
    pub(super) fn check_demands(&mut self, resolve: impl Fn(Value) -> Option<Value>) {
        if self.demands.is_empty() {
            return;
        }
        let mut flows: Vec<_> =
            self.b.function.param_sources().into_iter().map(|(param, arg)| (arg, param)).collect();
        flows.sort_unstable();
        let reach = |mut work: Vec<Value>| {
            let mut reached = EntitySet::new();
            while let Some(value) = work.pop() {
                if reached.insert(value) {
                    let rest = &flows[flows.partition_point(|flow| flow.0 < value)..];
                    work.extend(rest.iter().take_while(|flow| flow.0 == value).map(|flow| flow.1));
                }
            }
            reached
        };
        let unassigned = reach(vec![self.b.bits(Type::BOOL, 0), self.b.undefined(Type::BOOL)]);
        let assigned = reach(vec![self.b.bits(Type::BOOL, 1)]);
        let mut reported = EntitySet::new();
        for demand in std::mem::take(&mut self.demands) {
            let Some(flag) = resolve(demand.flag) else { continue };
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
