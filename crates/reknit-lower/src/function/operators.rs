//! Binary operators, and the assignments that apply them.
//!
//! An operation of the IR takes two operands of one type. Where the source mixes a scalar with a
//! vector, or shifts by another type of integer, the conversions are made explicit here.
//!
//! `&&` and `||` branch around their right side. If that side is short and harmless it is evaluated
//! regardless, so that a condition such as `i < n && x > 0.0` makes one branch and not two.

use reknit_ir::{Args, Edge, Group, Op, Prim, Scalar, Terminator, Type, Value};
use reknit_sema::{BuiltIn, ConstValue, LocalKind, Meaning, prim_of};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{BinaryOp, Expr, ExprKind, Link};

use super::bundles::Bundle;
use super::places::Root;
use super::{Lowerer, Subject};

/// How many nodes the right side of `&&` or `||` may have and still be evaluated regardless.
pub(crate) const MOST_SPECULATED: u32 = 24;

impl<'a> Lowerer<'a, '_> {
    /// In a precise function, marks float arithmetic that has just been added as precise.
    pub(crate) fn mark_if_precise(&mut self, value: Value) {
        use Prim::{Add, Cross, Div, Dot, Fma, Mix, Mul, Rem, Scale, Sub};
        if !self.is_precise {
            return;
        }
        let inst = &mut self.ir.function.values[value];
        if let Op::Prim(prim @ (Add | Sub | Mul | Div | Rem | Scale | Dot | Fma | Cross | Mix)) =
            inst.op
            && inst.ty.scalar().is_some_and(Scalar::is_float)
        {
            inst.op = Op::Precise(prim);
        }
    }

    /// `target = source` or `target op= source`. As in Rust, the source is evaluated first.
    pub(crate) fn assign(
        &mut self,
        expr: &'a Expr<'a>,
        op: Option<BinaryOp>,
        target: &'a Expr<'a>,
        source: &'a Expr<'a>,
    ) {
        if let Some(&update) = self.program.reductions.updates.get(&expr.id) {
            return self.update_reduction(expr, update);
        }
        let prim = op.and_then(prim_of);
        if op.is_some() && matches!(self.program.meaning(target), Meaning::Swizzle(_)) {
            return self.update_swizzle(expr, prim, target, source);
        }
        if let Meaning::Call(_) = self.program.meaning(expr) {
            self.call(expr, &[target, source]);
            return;
        } else if prim.is_none() && self.is_indirect(source) {
            let value = self.evaluate_as(source, self.ty(source));
            return self.assign_to(expr, target, value);
        }
        let mut value = self.right_operand(prim, source);
        // Most assignments are to a whole variable, which needs no place to be built.
        if let Some(Root::Slot(slot)) = self.plain_variable(target) {
            self.at(expr);
            if let Some(prim) = prim {
                let old = self.get(slot);
                value = self.binary(prim, old, value);
                self.mark_if_precise(value);
            }
            return self.set(slot, value);
        }
        let Some(prim) = prim else {
            return self.assign_to(expr, target, Bundle::Data(self.whole(value)));
        };
        let place = self.place(target);
        self.at(target);
        let old = self.read(&place);
        self.at(expr);
        value = self.binary(prim, old, value);
        self.mark_if_precise(value);
        self.write(&place, value);
    }

    #[inline]
    pub(crate) fn right_operand(&mut self, prim: Option<Prim>, expr: &'a Expr<'a>) -> Value {
        match prim {
            Some(Prim::Div | Prim::Rem) => self.divisor(expr),
            _ => self.value(expr),
        }
    }

    /// Lowers a divisor, and notes a fault if it is a constant integer with a zero in it.
    fn divisor(&mut self, expr: &'a Expr<'a>) -> Value {
        let (value, is_constant) = self.maybe_constant(expr);
        let ty = self.ir.ty(value);
        if is_constant
            && let Some(constant) = self.ir.function.as_const(value)
            && ty.scalar().is_some_and(Scalar::is_int)
            && (0..ty.components())
                .any(|index| self.ir.consts.component(constant, index) == Some(0))
        {
            let error = Diagnostic::error(expr.span, "division by zero");
            self.fail_if_run(error.label("this divisor is a constant zero"));
        }
        value
    }

    /// Lowers a chain of binary operators such as `a + b - c`, from left to right and by a loop.
    pub(crate) fn chain(&mut self, chain: &'a Expr<'a>) -> Value {
        let outer_links = self.links.len();
        let first = chain.split_chain(&mut self.links);
        let mut left = match self.links.last() {
            Some(&link) if !self.is_on_numbers(link, first) => {
                self.links.pop();
                let first = self.argument(self.target_for(link), 0, first);
                self.other_link(first, link)
            }
            _ => self.value(first),
        };
        while self.links.len() > outer_links
            && let Some(link) = self.links.pop()
        {
            let Some(prim) = prim_of(link.op) else {
                left = self.short_circuit(left, link);
                continue;
            };
            let ExprKind::Binary { left: operand, .. } = link.expr.kind else {
                unreachable!("a link is a binary operator")
            };
            if !self.is_on_numbers(link, operand) {
                let ty = self.param_type(self.target_for(link), 0, operand);
                self.at(operand);
                let first = self.conform(Bundle::Data(self.whole(left)), ty);
                left = self.other_link(first, link);
                continue;
            }
            let right = self.right_operand(Some(prim), link.right);
            self.at(link.expr);
            left = self.binary(prim, left, right);
            self.mark_if_precise(left);
        }
        left
    }

    /// Whether an operator with this left operand is the compiler's own, on scalars or vectors.
    #[inline]
    fn is_on_numbers(&self, link: Link, left: &Expr) -> bool {
        match (link.op, self.program.meaning(link.expr)) {
            (_, Meaning::Call(_)) => false,
            (BinaryOp::Eq | BinaryOp::Ne, _) => {
                self.program.types.peel(self.ty(left)).scalar().is_some()
            }
            _ => true,
        }
    }

    /// What any other operator comes to. Arrays and tuples of numbers are compared with no trait.
    fn target_for(&self, link: Link) -> reknit_sema::Target {
        match self.program.meaning(link.expr) {
            Meaning::Call(number) => self.target_of(number),
            _ => reknit_sema::Target::Compare(link.op),
        }
    }

    /// Lowers such an operator, whose left operand has been evaluated.
    fn other_link(&mut self, left: Bundle, link: Link<'a>) -> Value {
        let ExprKind::Binary { left: operand, .. } = link.expr.kind else {
            unreachable!("a link is a binary operator")
        };
        let target = self.target_for(link);
        let right = self.argument(target, 1, link.right);
        self.at(link.expr);
        self.finish_call(target, vec![left, right], &[operand, link.right])
    }

    /// Applies an operator to scalars or vectors.
    #[inline]
    pub(crate) fn binary(&mut self, prim: Prim, left: Value, right: Value) -> Value {
        let ty = self.ir.ty(left);
        if ty == self.ir.ty(right) && ty.component() != Type::BOOL {
            return self.ir.binary(prim, left, right);
        }
        self.binary_with_conversions(prim, left, right)
    }

    fn binary_with_conversions(&mut self, prim: Prim, mut left: Value, mut right: Value) -> Value {
        let (left_ty, right_ty) = (self.ir.ty(left), self.ir.ty(right));
        let scalar = left_ty.scalar().expect("an operand is a scalar or a vector");
        // SPIR-V has an instruction for a vector of floats times a scalar.
        if prim == Prim::Mul && scalar.is_float() && left_ty.components() != right_ty.components() {
            let vector_first = if left_ty.components() > 1 { [left, right] } else { [right, left] };
            return self.ir.prim(Prim::Scale, &vector_first);
        }
        if scalar == Scalar::Bool && matches!(prim, Prim::Lt | Prim::Le | Prim::Gt | Prim::Ge) {
            // It has none to put truth values in order.
            left = self.ir.convert(left, left_ty.with(Scalar::U32));
            right = self.ir.convert(right, left_ty.with(Scalar::U32));
        } else if left_ty != right_ty {
            right = self.ir.convert(right, right_ty.with(scalar));
            left = self.ir.splat(left, right_ty.components());
            right = self.ir.splat(right, left_ty.components());
        }
        self.ir.prim(prim, &[left, right])
    }

    /// `left && …` or `left || …`. Even with a branch the result is one value, so that an `if` on it
    /// has a single way into each arm.
    fn short_circuit(&mut self, left: Value, Link { expr, op, right }: Link<'a>) -> Value {
        let is_and = op == BinaryOp::AndAlso;
        // The value of the left side that decides the result, and is the result.
        let deciding = !is_and;
        let mut budget = MOST_SPECULATED;
        if self.is_harmless(right, &mut budget) {
            let faults_before = self.faults.len();
            let right = self.value(right);
            // By the source, the right side does not run where the left one decides.
            if self.ir.as_int(left) == Some(deciding.into()) {
                self.faults.truncate(faults_before);
            }
            return self.at(expr).prim(if is_and { Prim::And } else { Prim::Or }, &[left, right]);
        }
        let right_block = self.new_block();
        let join = self.new_block();
        let result = self.ir.function.add_param(join, Type::BOOL, expr.span);
        let decided = self.ir.bits(Type::BOOL, deciding.into());
        let skip = Edge { target: join, args: Args::from_slice(&[decided]) };
        let edges = if is_and { [right_block.into(), skip] } else { [skip, right_block.into()] };
        self.at(expr).end(Terminator::Branch(left, edges));
        self.ir.move_to(right_block);
        let right = self.value(right);
        self.ir.jump(join, &[right]);
        self.ir.move_to(join);
        result
    }

    /// Whether an expression has no effect, cannot go wrong or race, and has no more nodes than the
    /// budget, from which they are taken.
    pub(crate) fn is_harmless(&self, expr: &Expr, budget: &mut u32) -> bool {
        // The type of a cast is a node too.
        let nodes = if matches!(expr.kind, ExprKind::Cast { .. }) { 2 } else { 1 };
        let Some(rest) = budget.checked_sub(nodes) else { return false };
        *budget = rest;
        let mut is_harmless = match (expr.kind, self.program.meaning(expr)) {
            // Memory that other lanes can write must not be read where the source does not read it.
            (_, Meaning::Local(local)) => {
                self.program.locals[local].kind != LocalKind::Shared
                    && !self.is_indirect_local(local)
            }
            (_, Meaning::Call(_)) => false,
            // The name in a call of a built-in function.
            (
                ExprKind::Path(_),
                Meaning::Nothing | Meaning::NumberConstant(..) | Meaning::Construct(_),
            ) => {
                *budget += u32::from(self.program.meaning(expr) == Meaning::Nothing);
                true
            }
            (ExprKind::MethodCall { args, .. }, Meaning::Len) => {
                return args[0].as_name().is_some();
            }
            (_, Meaning::BuiltIn(BuiltIn::Prim(prim))) => {
                matches!(prim.group(), Group::Maths | Group::Position)
            }
            (_, Meaning::Constant(_) | Meaning::Override(_) | Meaning::FromBits) => true,
            (ExprKind::Bool(_) | ExprKind::Int { .. } | ExprKind::Float { .. }, _) => true,
            (ExprKind::Unary { .. } | ExprKind::Field { .. } | ExprKind::Vector { .. }, _) => true,
            (ExprKind::Binary { .. } | ExprKind::Cast { .. }, _) => {
                matches!(self.subject, Subject::Formula) || !self.fears_poison(expr)
            }
            _ => false,
        };
        expr.kind
            .for_each_child(|child| is_harmless = is_harmless && self.is_harmless(child, budget));
        is_harmless
    }

    /// Whether an expression converts a float to an integer, or divides integers by anything but a
    /// positive constant. In `v >= 0.0 && sqrt(v) as u32 > 1`, the conversion would be undefined
    /// behaviour on a device if it ran for a negative `v`.
    fn fears_poison(&self, expr: &Expr) -> bool {
        if !self.ty(expr).scalar().is_some_and(Scalar::is_int) {
            return false;
        }
        match expr.kind {
            ExprKind::Cast { value, .. } => self.ty(value).scalar().is_some_and(Scalar::is_float),
            ExprKind::Binary { op: BinaryOp::Div | BinaryOp::Rem, right, .. } => {
                !self.is_positive_constant(right)
            }
            _ => false,
        }
    }

    /// Whether an expression is a literal, or the name of a constant, that is an integer above zero.
    fn is_positive_constant(&self, expr: &Expr) -> bool {
        match (expr.kind, self.program.meaning(expr)) {
            (ExprKind::Int { value, .. }, _) => value > 0,
            (_, Meaning::Constant(constant))
                if let ConstValue::Scalar(bits) = self.constant_value(constant) =>
            {
                self.ty(expr).scalar().is_some_and(|scalar| scalar.to_int(bits) > 0)
            }
            _ => false,
        }
    }
}
