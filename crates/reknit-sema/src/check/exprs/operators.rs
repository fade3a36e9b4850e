//! The types of unary and binary operators, and of `as`.
//!
//! On numbers and vectors, and on references to those, the operators are the compiler's own. Nothing
//! converts by itself, so both operands have one type, with two exceptions. A scalar beside a vector
//! stands for each component, and the amount of a shift may be any integer.
//!
//! On any other type an operator is a call of its trait's method.

use reknit_ir::{Class, Prim, Scalar};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{
    BinaryOp, Expr, ExprId, ExprKind, FieldStyle, Item, ItemKind, Link, TypeExpr, UnaryOp,
};

use crate::built_ins::prim_of;
use crate::check::Checker;
use crate::check::traits::{KnownTrait, Predicate, TraitRef, unary_class};
use crate::types::{Ty, TyKind, Unknown};

/// An operand that has been checked.
#[derive(Clone, Copy)]
pub struct Typed<'a> {
    pub expr: &'a Expr<'a>,
    pub ty: Ty,
}

#[derive(Clone, Copy)]
enum Operation<'a> {
    Binary(BinaryOp, Typed<'a>),
    /// `place op= value`, with the value.
    Assign(BinaryOp, Typed<'a>),
    Unary(UnaryOp),
    Cast(Ty),
}

/// An operator that waits for the type of an operand.
#[derive(Clone, Copy)]
pub struct Deferred<'a> {
    expr: &'a Expr<'a>,
    first: Typed<'a>,
    operation: Operation<'a>,
    /// The unknown that stands for its result meanwhile.
    pub result: Ty,
    /// The body of the function or the closure that it is in.
    code: ExprId,
}

fn is_integer_literal(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Int { .. })
}

impl<'a> Checker<'a, '_> {
    pub(crate) fn unary(&mut self, expr: &'a Expr<'a>, op: UnaryOp, operand: &'a Expr<'a>) -> Ty {
        let operand = Typed { expr: operand, ty: self.value(operand) };
        self.operate(expr, operand, Operation::Unary(op))
    }

    /// Checks a chain of binary operators such as `a + b - c`, from left to right and by a loop.
    pub(crate) fn chain(&mut self, chain: &'a Expr<'a>) -> Ty {
        let outer_links = self.links.len();
        let first = chain.split_chain(&mut self.links);
        let mut left = Typed { expr: first, ty: self.value(first) };
        while self.links.len() > outer_links
            && let Some(Link { expr, op, right }) = self.links.pop()
        {
            let ty = match prim_of(op) {
                Some(prim) => {
                    let right_ty = match right.kind {
                        // Such an amount need not fit the type that is shifted.
                        ExprKind::Int { value: 64.., .. } if op.is_shift() => self.value(right),
                        _ => self.value_like(right, left.ty),
                    };
                    self.binary(expr, op, prim, left, Typed { expr: right, ty: right_ty })
                }
                None => self.short_circuit(left, right),
            };
            left = Typed { expr, ty: self.record(expr, ty) };
        }
        left.ty
    }

    /// `&&` and `||`.
    fn short_circuit(&mut self, left: Typed, right: &'a Expr<'a>) -> Ty {
        self.agree(left.expr, left.ty, Ty::BOOL);
        // The right side may not run, so a jump in it does not make the code after it unreachable.
        let diverges = self.body.flow.diverges;
        self.expect(right, Ty::BOOL);
        self.body.flow.diverges = diverges;
        Ty::BOOL
    }

    /// The type that an operator gives, whose operation is `prim`.
    #[inline]
    pub(crate) fn binary(
        &mut self,
        expr: &'a Expr<'a>,
        op: BinaryOp,
        prim: Prim,
        left: Typed<'a>,
        right: Typed<'a>,
    ) -> Ty {
        // Most operators have the same known scalar on both sides.
        if left.ty == right.ty && left.ty.is_in(prim.signature().class) {
            return if op.is_comparison() { Ty::BOOL } else { left.ty };
        }
        self.operate(expr, left, Operation::Binary(op, right))
    }

    /// `place op= value`.
    pub(crate) fn compound_assign(
        &mut self,
        expr: &'a Expr<'a>,
        op: BinaryOp,
        place: Typed<'a>,
        value: Typed<'a>,
    ) {
        if place.ty != value.ty
            || !prim_of(op).is_some_and(|prim| place.ty.is_in(prim.signature().class))
        {
            self.operate(expr, place, Operation::Assign(op, value));
        }
    }

    /// `value as written`.
    pub(crate) fn cast(
        &mut self,
        expr: &'a Expr<'a>,
        value: &'a Expr<'a>,
        written: &TypeExpr<'a>,
    ) -> Ty {
        let value = Typed { expr: value, ty: self.value(value) };
        let to = self.value_type(written);
        // As in Rust, a bare literal takes the type that it is cast to, if it can.
        if matches!(value.expr.kind, ExprKind::Int { .. } | ExprKind::Float { .. })
            && !self.is_open(to)
        {
            self.unify(value.ty, to);
        }
        if self.operate(expr, value, Operation::Cast(to)) == Ty::ERROR { Ty::ERROR } else { to }
    }

    /// Gives the type of an operation, or if that depends on an unknown, puts it off.
    fn operate(&mut self, expr: &'a Expr<'a>, first: Typed<'a>, operation: Operation<'a>) -> Ty {
        self.meet_ready_obligations();
        let Some(awaited) = self.awaited(first, operation) else {
            return self.apply_operation(expr, first, operation);
        };
        let result = self.fresh(Unknown::Any);
        self.defer(Deferred { expr, first, operation, result, code: self.body.flow.code }, awaited);
        result
    }

    /// The unknown on which it depends what an operation is, if there is one.
    fn awaited(&mut self, first: Typed, operation: Operation) -> Option<Ty> {
        let first = self.peel(first.ty);
        let second = match operation {
            _ if self.is_open(first) => return Some(first),
            // With any other first operand it is a trait's method, whose obligation can wait.
            Operation::Binary(_, second) | Operation::Assign(_, second)
                if self.is_numeric(first) =>
            {
                self.peel(second.ty)
            }
            Operation::Cast(to) => self.root(to),
            _ => return None,
        };
        self.is_open(second).then_some(second)
    }

    /// Takes up an operator that was put off. If it is `forced`, what is still unknown counts as a number.
    pub(crate) fn resume(&mut self, deferred: Deferred<'a>, forced: bool) {
        let Deferred { expr, first, operation, result, code } = deferred;
        if let Some(awaited) = self.awaited(first, operation)
            && !forced
        {
            return self.defer(deferred, awaited);
        }
        let outer_code = std::mem::replace(&mut self.body.flow.code, code);
        let found = self.apply_operation(expr, first, operation);
        self.body.flow.code = outer_code;
        self.agree(expr, found, result);
    }

    fn apply_operation(
        &mut self,
        expr: &'a Expr<'a>,
        first: Typed<'a>,
        operation: Operation<'a>,
    ) -> Ty {
        self.body.span = expr.span;
        match operation {
            Operation::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), right) => {
                self.equality(expr, op, first, right)
            }
            Operation::Binary(op, right) if op.is_comparison() => self.ordering(op, first, right),
            Operation::Binary(op, right) => {
                self.arithmetic(expr, KnownTrait::Operator(op), op, first, right)
            }
            Operation::Assign(op, value) => {
                if let TyKind::Reference { .. } = self.kind(first.ty) {
                    let error = Diagnostic::error(
                        first.expr.span,
                        format!("`{}=` cannot change a reference", op.symbol()),
                    );
                    return self
                        .fail(error.help("write `*` before it, to change what it refers to"));
                }
                let result = self.arithmetic(expr, KnownTrait::Assign(op), op, first, value);
                if let crate::program::Meaning::Call(_) = self.program.meaning(expr) {
                    self.borrow(first.expr);
                } else {
                    self.agree(value.expr, result, first.ty);
                }
                Ty::UNIT
            }
            Operation::Unary(op) => {
                let ty = self.peel(first.ty);
                if self.may_be_number(ty) {
                    let (component, _) = self.components(ty);
                    return if self.require(first.expr.span, component, unary_class(op), op.symbol())
                    {
                        ty
                    } else {
                        Ty::ERROR
                    };
                }
                self.trait_operator(expr, KnownTrait::Unary(op), op.symbol(), &[first])
            }
            Operation::Cast(to) => self.conversion(expr, first.ty, to),
        }
    }

    fn may_be_number(&mut self, ty: Ty) -> bool {
        self.is_numeric(ty) || self.is_open(ty) || ty == Ty::ERROR
    }

    fn arithmetic(
        &mut self,
        expr: &'a Expr<'a>,
        known: KnownTrait,
        op: BinaryOp,
        left: Typed<'a>,
        right: Typed<'a>,
    ) -> Ty {
        let (left_ty, right_ty) = (self.peel(left.ty), self.peel(right.ty));
        if left_ty == Ty::ERROR || right_ty == Ty::ERROR {
            return Ty::ERROR;
        }
        // A program may also give numbers an operator that they lack, as in `impl Mul<u32> for f32`.
        let is_built_in = self.may_be_number(left_ty)
            && self.may_be_number(right_ty)
            && (self.probe(|this| this.by_component(op, left_ty, right_ty).is_some())
                || !self
                    .known_ref(known, &[left_ty, right_ty])
                    .is_some_and(|of| self.may_implement(of)));
        if !is_built_in {
            return self.trait_operator(expr, known, op.symbol(), &[left, right]);
        }
        let class = prim_of(op).map_or(Class::BOOL, |prim| prim.signature().class);
        self.on_numbers(op, class, left, right)
    }

    /// An operator on scalars or vectors whose components must be in `class`.
    fn on_numbers(&mut self, op: BinaryOp, class: Class, left: Typed, right: Typed) -> Ty {
        let (left_ty, right_ty) = (self.peel(left.ty), self.peel(right.ty));
        let Some(result) = self.by_component(op, left_ty, right_ty) else {
            return self.mismatched_operands(op, left, right);
        };
        let (left_component, right_component) =
            (self.components(left_ty).0, self.components(right_ty).0);
        if !self.require(left.expr.span, left_component, class, op.symbol()) {
            return Ty::ERROR;
        }
        if op.is_shift() {
            if !self.require(right.expr.span, right_component, class, op.symbol()) {
                return Ty::ERROR;
            }
            // Every literal fits a `u64`.
            if is_integer_literal(right.expr) {
                self.body.likely_same.push((right_component, Scalar::U64.into()));
            }
        }
        result
    }

    /// Unifies the components of two scalars or vectors as an operator needs, and gives its result.
    pub(crate) fn by_component(&mut self, op: BinaryOp, left: Ty, right: Ty) -> Option<Ty> {
        let (left_component, left_size) = self.components(left);
        let (right_component, right_size) = self.components(right);
        if left_component == Ty::ERROR || right_component == Ty::ERROR {
            return Some(Ty::ERROR);
        }
        let spreads_scalar = left_size.min(right_size) == 1 && !op.is_comparison();
        let sizes_agree = left_size == right_size || spreads_scalar;
        if !sizes_agree || !op.is_shift() && !self.unify(left_component, right_component) {
            return None;
        }
        let component = if op.is_comparison() { Ty::BOOL } else { left_component };
        Some(self.vector(component, left_size.max(right_size)))
    }

    /// `<` and its like. As in Rust they take `bool` too.
    fn ordering(&mut self, op: BinaryOp, left: Typed, right: Typed) -> Ty {
        let ty = self.peel(left.ty);
        if self.may_be_number(ty) || !self.is_opaque(ty) {
            return self.on_numbers(op, Class::ANY, left, right);
        }
        let right_ty = self.peel(right.ty);
        self.agree(right.expr, right_ty, ty);
        if !self.known_ref(KnownTrait::PartialOrd, &[ty]).is_some_and(|of| self.may_implement(of)) {
            let error = Diagnostic::error(
                left.expr.span,
                format!("`{}` cannot compare {}", op.symbol(), self.show(ty)),
            );
            let error = self.suggest_bound(error, ty, "PartialOrd");
            self.fail(error);
        }
        Ty::BOOL
    }

    /// `==` and `!=`. Two vectors are compared by component, and anything else gives one `bool`.
    pub(crate) fn equality(
        &mut self,
        expr: &'a Expr<'a>,
        op: BinaryOp,
        left: Typed<'a>,
        right: Typed<'a>,
    ) -> Ty {
        let (left_ty, right_ty) = (self.peel(left.ty), self.peel(right.ty));
        if self.may_be_number(left_ty) && self.may_be_number(right_ty)
            || right_ty == Ty::ERROR
            || left_ty == Ty::ERROR
        {
            return self.on_numbers(op, Class::ANY, left, right);
        }
        let has_other_impls = self
            .known_ref(KnownTrait::PartialEq, &[left_ty, right_ty])
            .is_some_and(|of| self.is_opaque(left_ty) || !self.impls_for(of).is_empty());
        if !has_other_impls && !self.agree(right.expr, right_ty, left_ty)
            || self.holds_only_numbers(left_ty)
        {
            return Ty::BOOL;
        }
        let operands = [Typed { ty: left_ty, ..left }, Typed { ty: right_ty, ..right }];
        self.trait_operator(expr, KnownTrait::PartialEq, op.symbol(), &operands);
        Ty::BOOL
    }

    /// Whether a type is an array or a tuple that can be compared with no `impl` at all.
    fn holds_only_numbers(&mut self, ty: Ty) -> bool {
        let whole = self.substitute(ty);
        let mut work = vec![whole];
        while let Some(part) = work.pop() {
            match self.kind(part) {
                TyKind::Array { element: inner, .. }
                | TyKind::Reference { referent: inner, .. } => work.push(inner),
                TyKind::Tuple(members) => work.extend(self.listed(members)),
                TyKind::Unit => {}
                _ if part != whole && self.is_numeric(part) => {}
                _ => return false,
            }
        }
        true
    }

    /// Makes an operator a call of its trait's method, and gives that method's result.
    fn trait_operator(
        &mut self,
        expr: &'a Expr<'a>,
        known: KnownTrait,
        symbol: &str,
        operands: &[Typed],
    ) -> Ty {
        let written: Vec<Ty> = operands.iter().map(|operand| operand.ty).collect();
        let peeled: Vec<Ty> = written.iter().map(|&ty| self.peel(ty)).collect();
        // Beyond Rust, an `impl` for values serves references to them too.
        let candidates: Vec<TraitRef> = [&written, &peeled]
            .into_iter()
            .filter_map(|args| self.known_ref(known, args))
            .collect();
        let Some(of) = candidates.iter().copied().find(|&of| self.may_implement(of)) else {
            return self.no_such_operator(
                expr,
                known,
                symbol,
                operands,
                candidates.last().copied(),
            );
        };
        let members = self.ast.items[of.item].members();
        let mut methods = members.iter().filter(|member| member.as_function().is_some());
        let method = if symbol == "!=" { methods.next_back() } else { methods.next() };
        let Some(method) = method.map(|method| method.id) else { return Ty::ERROR };
        self.oblige(Predicate::Implements(of), expr.span);
        let callee = self.make(TyKind::Function { item: method, args: of.args });
        self.note_call(expr, callee, expr.span);
        let result = self
            .signature_for(method, &self.listed(of.args))
            .map_or(Ty::ERROR, |(_, result)| result);
        self.normalize_now(result, expr.span)
    }

    #[cold]
    fn no_such_operator(
        &mut self,
        expr: &Expr,
        known: KnownTrait,
        symbol: &str,
        operands: &[Typed],
        of: Option<TraitRef>,
    ) -> Ty {
        let names: Vec<String> = operands.iter().map(|operand| self.show(operand.ty)).collect();
        let equals = if let KnownTrait::Assign(_) = known { "=" } else { "" };
        let error = Diagnostic::error(
            expr.span,
            format!("there is no `{symbol}{equals}` for {}", names.join(" and ")),
        );
        let subject = self.peel(operands[0].ty);
        let (name, own) = (known.name(), self.type_name(subject));
        let error = match (self.kind(subject), of) {
            (TyKind::Param(_) | TyKind::Associated { .. }, _) if !self.is_numeric(subject) => {
                match known {
                    KnownTrait::Operator(_) | KnownTrait::Unary(_) => self
                        .suggest_bound(error, subject, &format!("std::ops::{name}<Output = {own}>"))
                        .help("`Number`, `Integer` or `Float` gives a scalar all its operators"),
                    KnownTrait::Assign(_) => {
                        self.suggest_bound(error, subject, &format!("std::ops::{name}"))
                    }
                    _ => self.suggest_bound(error, subject, &name),
                }
            }
            (TyKind::Slice(_), _) => error.help("compare the elements in a loop"),
            (TyKind::Named { item, .. }, None) if known == KnownTrait::PartialEq => {
                error.also(self.ast.items[item].name.span, "add `#[derive(PartialEq)]` before this")
            }
            (_, Some(of)) => self.suggest_impl(error, of),
            (_, None) if known == KnownTrait::PartialEq => {
                error.help("add `#[derive(PartialEq)]` before each struct and enum in it")
            }
            (_, None) => error.help(format!("write `impl std::ops::{name} for {own} {{ … }}`")),
        };
        self.fail(error)
    }

    #[cold]
    fn mismatched_operands(&mut self, op: BinaryOp, left: Typed, right: Typed) -> Ty {
        let (left_name, right_name) = (self.show(left.ty), self.show(right.ty));
        let message =
            format!("mismatched types: `{}` on {left_name} and {right_name}", op.symbol());
        // In `2 * x` it is the literal that should change, and otherwise the right side.
        let (wrong, other) =
            if is_integer_literal(left.expr) { (left, right) } else { (right, left) };
        let (wrong_ty, other_ty) = (self.peel(wrong.ty), self.peel(other.ty));
        let error = Diagnostic::error(right.expr.span, message)
            .label(right_name)
            .also(left.expr.span, left_name)
            .maybe_help(self.conversion_advice(Some(wrong.expr), wrong_ty, other_ty));
        self.fail(error)
    }

    /// Requires that `as` can turn one type into another.
    fn conversion(&mut self, expr: &Expr, from: Ty, to: Ty) -> Ty {
        let (component, size) = self.components(from);
        let (to_component, to_size) = self.components(to);
        if to_component == Ty::ERROR || component == Ty::ERROR {
            return to;
        }
        let to_class = self.class_of(to_component);
        let to_integer = to_class.is_some_and(|class| Class::INT.includes(class));
        let is_plain = |variant: &&Item| {
            variant.fields().is_some_and(|fields| fields.style == FieldStyle::Unit)
        };
        let from_bool = component == Ty::BOOL;
        let help = match self.kind(from) {
            TyKind::Named { item, .. }
                if let ItemKind::Enum(variants) = self.ast.items[item].kind =>
            {
                if variants.iter().all(is_plain) && to_integer && to_size == 1 {
                    return to;
                }
                "an enum converts only to an integer, and only if no variant has fields".into()
            }
            TyKind::Reference { .. } => {
                "write `*` before it, for the value that it refers to".into()
            }
            _ if to_class.is_none() || !self.is_scalar(component) => {
                "`as` converts numbers, `bool` to integers, and vectors of those".into()
            }
            _ if size != to_size && size > 1 => {
                format!("write `as vec{size}<{}>`", self.type_name(to_component))
            }
            _ if size != to_size => format!("write `vec{to_size}(x)`"),
            _ if to_component == Ty::BOOL && !from_bool => "compare it, as in `x != 0`".into(),
            _ if from_bool && !to_integer && to_component != Ty::BOOL => {
                "go through an integer, as in `b as u32 as f32`".into()
            }
            _ => return to,
        };
        let message = format!("cannot convert {} to {}", self.show(from), self.show(to));
        let mut error = Diagnostic::error(expr.span, message).help(help);
        for generic in [component, to_component] {
            if !self.is_scalar(generic) {
                error = self.suggest_bound(error, generic, "Number");
            }
        }
        self.fail(error)
    }
}
