//! Calls of helpers and of built-in functions.

use reknit_ir::{Args, Atomic, Op, Prim, Space, Type, TypeData, Value};

use super::Lowerer;
use super::instance::{Instance, Referent, Step};
use super::places::Root;
use crate::Diagnostic;
use crate::check::{LocalKind, Meaning};
use crate::syntax::ast::{Expr, Item};

impl Lowerer<'_> {
    pub(super) fn call(&mut self, expr: Expr, meaning: Meaning, args: &[Expr]) -> Value {
        match meaning {
            Meaning::Function(item) => self.call_helper(expr, item, args),
            Meaning::Prim(prim) => self.call_prim(expr, prim, args),
            Meaning::Atomic(atomic) => self.call_atomic(expr, atomic, args),
            Meaning::Message => self.message(expr, args),
            _ => {
                let place = self.place(args[0]);
                self.at(expr);
                self.len(&place)
            }
        }
    }

    fn call_prim(&mut self, expr: Expr, prim: Prim, args: &[Expr]) -> Value {
        let mut values: Args = args.iter().map(|&arg| self.value(arg)).collect();
        let t = values.first().map_or(Type::UNIT, |&first| self.b.ty(first));
        self.at(expr);
        for (value, param) in values.iter_mut().zip(prim.signature().params) {
            let (found, wanted) = (self.b.ty(*value), param.at(t));
            if found != wanted
                && let Some(scalar) = wanted.scalar()
            {
                let converted = self.b.convert(*value, found.with(scalar));
                *value = self.b.spread(converted, wanted.components());
            }
        }
        let value = self.b.prim(prim, &values);
        self.as_written(value)
    }

    fn call_atomic(&mut self, expr: Expr, atomic: Atomic, args: &[Expr]) -> Value {
        let (place, ty) = (self.place(args[0]), self.tables.types[expr]);
        let operands: Args = args[1..].iter().map(|&arg| self.value(arg)).collect();
        let var = match place.root {
            Root::Memory(var) => Some(var),
            _ => None,
        };
        let is_shared = |space| {
            matches!(reknit_ir::layout::Rules::of(space), Some(reknit_ir::layout::Rules::Std430))
                || space == Space::Shared
        };
        match var {
            Some(var) if is_shared(self.shared.vars[var].space) => match place.ty {
                Type::F32 => self.at(expr).atomic_loop(Prim::Add, var, &place.path, operands[0]),
                _ => self.at(expr).access(Op::Atomic(atomic, var), ty, &place.path, &operands),
            },
            _ => {
                let message = format!(
                    "`{}` needs a place in a storage buffer or in shared memory",
                    atomic.name()
                );
                let error =
                    Diagnostic::error(self.ast.span(args[0]), message).label("this is in neither");
                let declared = var.map(|var| self.shared.vars[var].span);
                self.fail(
                    declared
                        .into_iter()
                        .fold(error, |error, span| error.also(span, "it is a part of this")),
                );
                self.b.undefined(ty)
            }
        }
    }

    fn call_helper(&mut self, expr: Expr, item: Item, args: &[Expr]) -> Value {
        let info = &self.tables.functions[item];
        let (mut values, mut referents) = (Args::new(), Vec::new());
        for (&arg, &param) in args.iter().zip(&info.params) {
            let LocalKind::Reference { mutable } = self.tables.locals[param].kind else {
                values.push(self.value(arg));
                continue;
            };
            let place = self.place(arg);
            self.at(arg);
            let place = self.in_memory(place, mutable);
            let Root::Memory(var) = place.root else { continue };
            // The fields on the way become a part of the instance, and the indices are passed.
            let mut so_far = self.memory(var);
            let mut referent = Referent::whole(var);
            for &index in &place.path {
                let is_struct = matches!(self.b.types[so_far.ty], TypeData::Struct(..));
                match self.known_member(so_far.ty, index) {
                    Some(field) if is_struct => referent.steps.push(Step::Field(field)),
                    _ => {
                        referent.steps.push(Step::Index);
                        values.push(self.b.convert(index, Type::U32));
                    }
                }
                self.step(&mut so_far, index);
            }
            if let Some(window) = place.window {
                referent.is_sub_slice = true;
                values.extend([window.start, window.len]);
            }
            referents.push(referent);
        }
        let call = Op::Call {
            callee: self.shared.function(Instance { item, referents }),
            convergent: info.is_convergent,
        };
        let ty = self.tables.types[expr];
        self.at(expr).inst(call, ty, &values)
    }
}
