//! Calls of helpers and of built-in functions.

use reknit_ir::layout::Rules;
use reknit_ir::{Args, Atomic, Op, Prim, Space, Type, TypeData, Value, Var};
use reknit_sema::{BuiltIn, LocalKind, Meaning};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ItemId};

use super::Lowerer;
use super::places::{Place, Root};
use crate::instance::{Instance, Referent, Step};

impl<'a> Lowerer<'a, '_> {
    /// Lowers a call or a method call. A method's receiver is the first argument.
    pub(crate) fn call(&mut self, expr: &Expr, args: &[&'a Expr<'a>]) -> Value {
        match self.program.meaning(expr) {
            Meaning::Helper(helper) => self.call_helper(expr, helper, args),
            Meaning::BuiltIn(BuiltIn::Prim(prim)) => self.call_prim(expr, prim, args),
            Meaning::BuiltIn(BuiltIn::Atomic(atomic)) => self.call_atomic(expr, atomic, args),
            Meaning::BuiltIn(BuiltIn::Print) => {
                self.print(expr, args);
                self.unit
            }
            Meaning::BuiltIn(BuiltIn::Assert) => {
                self.assert(expr, args);
                self.unit
            }
            Meaning::FromBits => self.apply(expr, Op::FromBits, args),
            Meaning::Len => {
                let place = self.place(args[0]);
                self.at(expr);
                self.len(&place)
            }
            other => unreachable!("a call cannot mean {other:?}"),
        }
    }

    fn call_prim(&mut self, expr: &Expr, prim: Prim, args: &[&'a Expr<'a>]) -> Value {
        let mut values: Args = args.iter().map(|arg| self.value(arg)).collect();
        let first_ty = values.first().map_or(Type::UNIT, |&first| self.ir.ty(first));
        self.at(expr);
        // The source may give one scalar for all components, and an amount of any integer type.
        for (value, param) in values.iter_mut().zip(prim.signature().params) {
            let (found, wanted) = (self.ir.ty(*value), param.at(first_ty));
            if found != wanted
                && let Some(scalar) = wanted.scalar()
            {
                let converted = self.ir.convert(*value, found.with(scalar));
                *value = self.ir.splat(converted, wanted.components());
            }
        }
        let result = self.ir.prim(prim, &values);
        self.mark_if_precise(result);
        result
    }

    fn call_atomic(&mut self, expr: &Expr, atomic: Atomic, args: &[&'a Expr<'a>]) -> Value {
        let place = self.place(args[0]);
        let operands: Args = args[1..].iter().map(|arg| self.value(arg)).collect();
        let ty = self.type_of(expr);
        match place.root {
            // Not every device can add floats atomically, but each can compare and exchange.
            Root::Memory(var) if self.takes_atomics(var) && place.ty == Type::F32 => {
                self.at(expr).atomic_loop(Prim::Add, var, &place.path, operands[0])
            }
            Root::Memory(var) if self.takes_atomics(var) => {
                self.at(expr).access(Op::Atomic(atomic, var), ty, &place.path, &operands)
            }
            root => {
                let message = format!(
                    "`{}` needs a place in a storage buffer or in shared memory",
                    atomic.name()
                );
                let mut error =
                    Diagnostic::error(args[0].span, message).label("this is in neither");
                if let Root::Memory(var) = root {
                    error = error.also(self.shared.vars[var].span, "it is a part of this");
                }
                self.fail(error);
                self.ir.undefined(ty)
            }
        }
    }

    /// Whether a variable is shared memory or a storage buffer.
    fn takes_atomics(&self, var: Var) -> bool {
        let space = self.shared.vars[var].space;
        space == Space::Shared || matches!(Rules::of(space), Some(Rules::Std430))
    }

    fn call_helper(&mut self, expr: &Expr, helper: ItemId, args: &[&'a Expr<'a>]) -> Value {
        let info = &self.program.functions[helper];
        let mut values = Args::new();
        let mut referents = Vec::new();
        for (arg, &param) in args.iter().zip(&info.params) {
            if let LocalKind::Reference { mutable } = self.program.locals[param].kind {
                let place = self.place(arg);
                self.at(arg);
                let place = self.in_memory(place, mutable);
                referents.push(self.pass_reference(&place, &mut values));
            } else {
                values.push(self.value(arg));
            }
        }
        let callee = self.shared.function(Instance { item: helper, referents });
        let ty = self.type_of(expr);
        self.at(expr).inst(Op::Call { callee, convergent: info.is_convergent }, ty, &values)
    }

    /// Splits a place in memory in two. Its variable and the fields on the way become a part of the
    /// callee's instance, and its indices are added to the `values` that are passed.
    fn pass_reference(&mut self, place: &Place, values: &mut Args) -> Referent {
        let Root::Memory(var) = place.root else { unreachable!("the place was put in memory") };
        let mut referent = Referent::whole(var);
        let mut so_far = self.memory(var);
        for &index in &place.path {
            let is_struct = matches!(self.ir.types[so_far.ty], TypeData::Struct(..));
            match self.known_member(so_far.ty, index) {
                Some(field) if is_struct => referent.steps.push(Step::Field(field)),
                _ => {
                    referent.steps.push(Step::Index);
                    values.push(self.ir.convert(index, Type::U32));
                }
            }
            self.step(&mut so_far, index);
        }
        if let Some(window) = place.window {
            referent.is_sub_slice = true;
            values.extend([window.start, window.len]);
        }
        referent
    }
}
