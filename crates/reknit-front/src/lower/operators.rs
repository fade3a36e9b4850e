//! Binary operators, and the assignments that apply them.

use reknit_ir::{Args, Edge, Group, Op, Prim, Scalar, Terminator, Type, Value};

use super::Lowerer;
use super::places::Root;
use crate::Diagnostic;
use crate::check::{LocalKind, Meaning};
use crate::syntax::ast::{Expr, Kind, Operator};

/// How many nodes the right side of `&&` or `||` may have and still be evaluated regardless.
const MOST_SPECULATED: u32 = 24;

impl Lowerer<'_> {
    /// In a precise function, makes arithmetic that has just been added precise.
    pub(super) fn as_written(&mut self, value: Value) -> Value {
        use Prim::{Add, Cross, Div, Dot, Fma, Mix, Mul, Rem, Scale, Sub};
        if !self.is_precise {
            return value;
        }
        let inst = &mut self.b.function.values[value];
        if let Op::Prim(prim @ (Add | Sub | Mul | Div | Rem | Scale | Dot | Fma | Cross | Mix)) =
            inst.op
            && inst.ty.scalar().is_some_and(Scalar::is_float)
        {
            inst.op = Op::Precise(prim);
        }
        value
    }

    /// As in Rust, the value is evaluated before the place.
    #[inline(never)]
    pub(super) fn assign(
        &mut self,
        expr: Expr,
        prim: Option<Prim>,
        target: Expr,
        source: Expr,
    ) -> Value {
        if self.update(expr) {
            return self.unit;
        }
        let value = self.operand(prim, source);
        let Some(Root::Slot(slot)) = self.plain_variable(target) else {
            return self.assign_place(expr, prim, target, value);
        };
        self.at(expr);
        let value = prim.map_or(value, |prim| {
            let old = self.get(slot);
            let new = self.binary(prim, old, value);
            self.as_written(new)
        });
        self.set(slot, value);
        self.unit
    }

    #[inline(never)]
    fn assign_place(
        &mut self,
        expr: Expr,
        prim: Option<Prim>,
        target: Expr,
        mut value: Value,
    ) -> Value {
        let place = match (self.ast[target], self.tables.meanings[target]) {
            // It is `_`.
            (Kind::Name(_), Meaning::Nothing) => return self.unit,
            _ if prim.is_some() => self.place(target),
            _ => self.assigned_place(target),
        };
        if let Some(prim) = prim {
            self.at(target);
            let old = self.read(&place);
            self.at(expr);
            value = self.binary(prim, old, value);
            self.as_written(value);
        }
        self.at(expr);
        self.write(&place, value);
        self.unit
    }

    /// The right operand of an operator.
    #[inline(always)]
    fn operand(&mut self, prim: Option<Prim>, expr: Expr) -> Value {
        if matches!(prim, Some(Prim::Div | Prim::Rem)) {
            self.divisor(expr)
        } else {
            self.value(expr)
        }
    }

    #[inline(never)]
    fn divisor(&mut self, expr: Expr) -> Value {
        let (value, is_constant) = self.maybe_constant(expr);
        let ty = self.b.ty(value);
        if let (true, Some(constant)) = (is_constant, self.b.function.as_const(value))
            && ty.scalar().is_some_and(Scalar::is_int)
            && (0..ty.components()).any(|index| self.b.consts.component(constant, index) == Some(0))
        {
            self.fail_if_run(
                Diagnostic::error(self.ast.span(expr), "division by zero")
                    .label("this divisor is a constant zero"),
            );
        }
        value
    }

    #[inline(never)]
    pub(super) fn chain(&mut self, expr: Expr) -> Value {
        let outer = self.links.len();
        let first = self.ast.chain(expr, &mut self.links);
        let mut left = self.value(first);
        while self.links.len() > outer
            && let Some((node, operator, right)) = self.links.pop()
        {
            let Operator::Prim(prim) = operator else {
                left = self.short_circuit(node, operator == Operator::AndAlso, left, right);
                continue;
            };
            let value = self.operand(Some(prim), right);
            self.at(node);
            left = match self.b.ty(left).scalar() {
                Some(_) => self.binary(prim, left, value),
                None => self.compare_arrays(prim, [left, value], self.ast.span(right)),
            };
            self.as_written(left);
        }
        left
    }

    #[inline(always)]
    pub(super) fn binary(&mut self, prim: Prim, left: Value, right: Value) -> Value {
        let ty = self.b.ty(left);
        if ty == self.b.ty(right) && ty.component() != Type::BOOL {
            return self.b.binary(prim, left, right);
        }
        self.mixed(prim, left, right)
    }

    #[inline(never)]
    fn mixed(&mut self, prim: Prim, mut left: Value, mut right: Value) -> Value {
        let (a, b) = (self.b.ty(left), self.b.ty(right));
        if a.components() != b.components()
            && prim == Prim::Mul
            && a.scalar().is_some_and(Scalar::is_float)
        {
            return self.b.prim(
                Prim::Scale,
                &if a.components() > 1 { [left, right] } else { [right, left] },
            );
        }
        if a.scalar() == Some(Scalar::Bool)
            && matches!(prim, Prim::Lt | Prim::Le | Prim::Gt | Prim::Ge)
        {
            [left, right] = [left, right].map(|side| self.b.convert(side, a.with(Scalar::U32)));
        } else if a != b
            && let Some(scalar) = a.scalar()
        {
            right = self.b.convert(right, b.with(scalar));
            (left, right) =
                (self.b.spread(left, b.components()), self.b.spread(right, a.components()));
        }
        self.b.prim(prim, &[left, right])
    }

    /// The result is a value either way, so that a condition makes one branch and no shared arms.
    #[inline(never)]
    fn short_circuit(&mut self, node: Expr, is_and: bool, left: Value, right: Expr) -> Value {
        if self.is_harmless(right, &mut { MOST_SPECULATED }) {
            let faults = self.faults.len();
            let right = self.value(right);
            // By the source, the right side does not run where the left one decides.
            if self.b.as_int(left) == Some((!is_and).into()) {
                self.faults.truncate(faults);
            }
            return self.at(node).prim(if is_and { Prim::And } else { Prim::Or }, &[left, right]);
        }
        let [second, join] = [(); 2].map(|()| self.b.function.add_block());
        let result = self.b.function.add_param(join, Type::BOOL, self.ast.span(node));
        let skip = Edge {
            target: join,
            args: Args::from_slice(&[self.b.bits(Type::BOOL, (!is_and).into())]),
        };
        let edges = if is_and { [second.into(), skip] } else { [skip, second.into()] };
        self.at(node).end(Terminator::Branch(left, edges));
        self.b.move_to(second);
        let right = self.value(right);
        self.b.jump(join, &[right]);
        self.b.move_to(join);
        result
    }

    /// Whether a node is short, has no effect, and cannot go wrong or race.
    fn is_harmless(&self, expr: Expr, budget: &mut u32) -> bool {
        let Some(rest) = budget.checked_sub(1) else { return false };
        *budget = rest;
        let (kind, meaning) = (&self.ast[expr], self.tables.meanings[expr]);
        let mut harmless = match (kind, meaning) {
            (Kind::Name(_), Meaning::Local(local)) => !matches!(
                self.tables.locals[local].kind,
                LocalKind::Reference { .. } | LocalKind::Shared
            ),
            (Kind::Method((_, args)), Meaning::Len) => {
                return matches!(self.ast[args[0]], Kind::Name(_));
            }
            (_, Meaning::Prim(prim)) => matches!(prim.group(), Group::Maths | Group::Position),
            (
                Kind::Bool(_)
                | Kind::Int(..)
                | Kind::Float(..)
                | Kind::Name(_)
                | Kind::Associated(..),
                _,
            ) => true,
            (Kind::Binary(..) | Kind::Cast(..), _) => self.is_formula || !self.fears_poison(expr),
            (Kind::Unary(..) | Kind::Field(..), _) => true,
            (Kind::Vector(..) | Kind::VectorType(..), _) => true,
            _ => false,
        };
        kind.for_each_child(|child| harmless = harmless && self.is_harmless(child, budget));
        harmless
    }

    /// Whether a node converts a float to an integer, or divides integers by anything but a positive
    /// constant. In `v >= 0.0 && sqrt(v) as u32 > 1`, the conversion would be undefined behaviour
    /// on a device if it ran for a negative `v`.
    fn fears_poison(&self, expr: Expr) -> bool {
        let scalar_of = |expr: Expr| self.tables.types[expr].scalar();
        if !scalar_of(expr).is_some_and(Scalar::is_int) {
            return false;
        }
        match self.ast[expr] {
            Kind::Cast(of, _) => scalar_of(of).is_some_and(Scalar::is_float),
            Kind::Binary(Operator::Prim(Prim::Div | Prim::Rem), _, divisor) => {
                !self.is_positive_constant(divisor)
            }
            _ => false,
        }
    }

    /// Whether a node is a literal, or the name of a constant, that is an integer above zero.
    fn is_positive_constant(&self, expr: Expr) -> bool {
        let ty = self.tables.types[expr];
        match (&self.ast[expr], self.tables.meanings[expr], ty.scalar()) {
            (&Kind::Int(number, _), ..) => number > 0,
            (_, Meaning::Const(constant), Some(scalar)) if ty.components() == 1 => {
                self.b.consts.component(constant, 0).is_some_and(|bits| scalar.to_int(bits) > 0)
            }
            _ => false,
        }
    }
}
