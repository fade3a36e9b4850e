//! Calls of helpers, closures and built-in functions.

use reknit_ir::layout::Rules;
use reknit_ir::{Args, Atomic, Op, Operand, Prim, Space, Type, Value, Var};
use reknit_sema::{BuiltIn, Code, Instance, Meaning, Target, Ty, prim_of, prim_of_unary};
use reknit_syntax::ast::{BinaryOp, Expr, ExprKind};
use reknit_syntax::{Diagnostic, is_in_library};

use super::Lowerer;
use super::bundles::Bundle;
use super::places::{Place, Root};
use crate::version::{Origin, Shape, Version};

impl<'a> Lowerer<'a, '_> {
    /// Lowers a call, a method call, or an operator that goes through its trait. A method's receiver is the
    /// first argument.
    pub(crate) fn call(&mut self, expr: &'a Expr<'a>, args: &[&'a Expr<'a>]) -> Value {
        match self.program.meaning(expr) {
            Meaning::Call(number) => self.call_target(expr, self.target_of(number), args),
            Meaning::Construct(item) => self.construct_from(expr, Some(item), args),
            Meaning::BuiltIn(BuiltIn::Intrinsic(intrinsic)) => {
                self.call_intrinsic(expr, intrinsic, args)
            }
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
        let mut first_ty = values.first().map_or(Type::UNIT, |&first| self.ir.ty(first));
        self.at(expr);
        match prim.signature().params {
            // As in `max(0.0, v)`, the first argument may be the scalar.
            [Operand::Spread, ..] => first_ty = self.type_of(expr),
            [_, Operand::ClusterSize] => values.push(self.cluster_size(expr)),
            _ => {}
        }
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

    fn cluster_size(&mut self, call: &Expr) -> Value {
        let size = self.constant(self.program.cluster_sizes[&call.id], Ty::U32);
        if let Some(lanes) =
            self.ir.as_int(size).filter(|&lanes| lanes > 128 || lanes.count_ones() != 1)
        {
            let message = format!("a cluster has 1, 2, 4, 8, 16, 32, 64 or 128 lanes, not {lanes}");
            self.fail(Diagnostic::error(call.span, message));
        }
        size
    }

    fn call_atomic(&mut self, expr: &Expr, atomic: Atomic, args: &[&'a Expr<'a>]) -> Value {
        let place = self.place(args[0]);
        let operands: Args = args[1..].iter().map(|arg| self.value(arg)).collect();
        let ty = self.type_of(expr);
        self.at(expr);
        let var = self.variable_of(place.root);
        if !var.is_some_and(|var| self.takes_atomics(var)) {
            let message = format!(
                "`{}` needs a place in a storage buffer or in shared memory",
                atomic.name()
            );
            let mut error = Diagnostic::error(args[0].span, message).label("this is in neither");
            if let Some(var) = var {
                error = error.also(self.shared.vars[var].span, "it is a part of this");
            }
            self.fail(error);
            return self.ir.undefined(ty);
        }
        self.atomic(atomic, &place, ty, &operands)
    }

    fn atomic(&mut self, atomic: Atomic, place: &Place, ty: Type, operands: &[Value]) -> Value {
        match place.root {
            // Not every device has atomics on floats, but each can compare and exchange their bits.
            Root::Memory(var) if place.ty == Type::F32 && atomic != Atomic::Exchange => {
                let prim = match atomic {
                    Atomic::Min => Prim::Min,
                    Atomic::Max => Prim::Max,
                    _ => Prim::Add,
                };
                self.ir.atomic_loop(prim, var, &place.path, operands[0])
            }
            Root::Memory(var) => self.ir.access(Op::Atomic(atomic, var), ty, &place.path, operands),
            Root::Choice(choice) => self.for_each_choice(choice, place, ty, |this, chosen| {
                this.atomic(atomic, chosen, ty, operands)
            }),
            Root::Slot(_) | Root::Value(_) => unreachable!("the place is in memory"),
        }
    }

    /// Whether a variable is shared memory or a storage buffer.
    fn takes_atomics(&self, var: Var) -> bool {
        let space = self.shared.vars[var].space;
        space == Space::Shared || matches!(Rules::of(space), Some(Rules::Std430))
    }

    /// Where the call with this number leads in this instance.
    pub(crate) fn target_of(&self, number: u32) -> Target {
        let instances = &self.program.instances;
        instances[instances[self.instance].owner].targets[number as usize]
    }

    fn call_target(&mut self, expr: &'a Expr<'a>, target: Target, args: &[&'a Expr<'a>]) -> Value {
        let mut bundles = Vec::new();
        if let ExprKind::Call { callee, .. } = expr.kind {
            if matches!(target, Target::Instance(instance) if matches!(self.program.instances[instance].code, Code::Closure(_)))
            {
                // The call works on the closure's own captures, and not on a copy.
                let closure = self.bundle(callee);
                let captures = self.follow(closure);
                self.at(callee);
                bundles.push(self.pin(captures, false));
            } else if !matches!(callee.kind, ExprKind::Path(_)) {
                self.result(callee);
            }
        }
        match target {
            Target::Construct(item) => self.construct_from(expr, Some(item), args),
            Target::Prim(prim) => self.call_prim(expr, prim, args),
            Target::Default => {
                self.at(expr);
                self.default_of(self.ty(expr))
            }
            _ => {
                for (position, arg) in args.iter().enumerate() {
                    bundles.push(self.argument(target, position, arg));
                }
                self.at(expr);
                self.finish_call(target, bundles, args)
            }
        }
    }

    /// Evaluates the argument at a position.
    pub(crate) fn argument(
        &mut self,
        target: Target,
        position: usize,
        arg: &'a Expr<'a>,
    ) -> Bundle {
        if let (Target::Assign(_), 0) = (target, position) {
            return Bundle::Data(self.place(arg));
        }
        let ty = self.param_type(target, position, arg);
        self.evaluate_as(arg, ty)
    }

    /// The type that a target takes at a position.
    pub(crate) fn param_type(&self, target: Target, position: usize, arg: &Expr) -> Ty {
        let param = match target {
            Target::Instance(instance) => {
                self.program.instances[instance].params.get(position).copied()
            }
            _ => None,
        };
        // The compiler's own operations take values. An instance with errors may have no parameters.
        param.unwrap_or_else(|| {
            if let Target::Instance(_) = target {
                self.ty(arg)
            } else {
                self.program.types.peel(self.ty(arg))
            }
        })
    }

    /// Makes a call of a helper or an operator, whose arguments `exprs` have been evaluated.
    pub(crate) fn finish_call(
        &mut self,
        target: Target,
        mut args: Vec<Bundle>,
        exprs: &[&Expr],
    ) -> Value {
        let types: Vec<_> =
            exprs.iter().map(|expr| self.program.types.peel(self.ty(expr))).collect();
        let prim = |op| prim_of(op).expect("`&&` and `||` have no traits");
        let result = match target {
            Target::Instance(instance) => return self.call_instance(instance, args),
            Target::Compare(op) => {
                let (right, left) = (args.swap_remove(1), args.swap_remove(0));
                return self.compare(
                    if op == BinaryOp::Eq { Prim::Eq } else { Prim::Ne },
                    left,
                    right,
                    types[0],
                    exprs[1].span,
                );
            }
            Target::Unary(op) => {
                let operand = self.value_of(args.swap_remove(0), types[0]);
                self.ir.prim(prim_of_unary(op), &[operand])
            }
            Target::Operator(op) | Target::Assign(op) => {
                let [left, right] =
                    [0, 1].map(|side| self.value_of(args[side].clone(), types[side]));
                self.binary(prim(op), left, right)
            }
            Target::Default | Target::Construct(_) | Target::Prim(_) | Target::Error => {
                unreachable!("these take their arguments as they are written")
            }
        };
        self.mark_if_precise(result);
        if let (Target::Assign(_), Some(Bundle::Data(place))) = (target, args.first()) {
            self.write(place, result);
            return self.unit;
        }
        result
    }

    /// Calls an instance. For a closure, its captures come before the arguments.
    pub(crate) fn call_instance(&mut self, instance: Instance, args: Vec<Bundle>) -> Value {
        let data = &self.program.instances[instance];
        let mut values = Args::new();
        let mut shapes = Vec::new();
        for arg in args {
            if let Bundle::Data(place) = arg {
                values.extend((place.ty != Type::UNIT).then(|| self.read(&place)));
                continue;
            }
            let shape = self.shape_of(&arg);
            self.check_changes_in_par(&shape, false);
            self.disassemble(arg, &shape, &mut values);
            shapes.push(shape);
        }
        let is_library =
            self.program.body_of(data.code).is_some_and(|body| is_in_library(body.span));
        let origin = if is_library {
            Origin::Library { caller: self.func, span: self.shown_span() }
        } else {
            Origin::Helper
        };
        let callee = self.shared.function(Version { instance, shapes, origin });
        let ty = self.translate(data.result);
        self.ir.inst(Op::Call { callee, convergent: data.is_convergent }, ty, &values)
    }

    /// In a `par` loop, reports the locals from outside it that a callee gets the means to change.
    fn check_changes_in_par(&mut self, shape: &Shape, may_change: bool) {
        match shape {
            Shape::Memory(referent) if may_change => self.check_change_in_par(referent.var),
            Shape::Memory(_) | Shape::Value(_) => {}
            Shape::State(inner) => self.check_changes_in_par(inner, true),
            Shape::Reference { access, to } => self.check_changes_in_par(to, access.is_mutable),
            Shape::Group(members) => {
                for member in members {
                    self.check_changes_in_par(member, may_change);
                }
            }
        }
    }
}
