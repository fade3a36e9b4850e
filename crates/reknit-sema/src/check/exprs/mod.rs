//! Where the checking of an expression starts, and the simplest expressions that build values.
//!
//! There are two ways in. [`Checker::value`] is for an expression whose value is used, and refuses a
//! slice. [`Checker::operand`] is for one that is only indexed, borrowed or matched, and allows that.

mod built_ins;
mod calls;
pub mod closures;
mod control;
mod iterators;
pub mod jumps;
mod messages;
pub(super) mod methods;
pub mod operators;
mod par_head;
mod paths;
mod places;
mod statements;
mod structs;
mod views;

use reknit_ir::{Class, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind, Path, TypeExpr};

use super::Checker;
use super::types::rules::Rule;
use crate::program::Meaning;
use crate::resolve::Definition;
use crate::types::{Parts, Ty, TyKind, Unknown};

impl<'a> Checker<'a, '_> {
    /// Checks an expression whose value is used, and gives its type.
    #[inline]
    pub(crate) fn value(&mut self, expr: &'a Expr<'a>) -> Ty {
        match expr.kind {
            ExprKind::Path(path) if let Some(ty) = self.plain_variable(expr, path) => ty,
            ExprKind::Path(_)
            | ExprKind::Deref(_)
            | ExprKind::Index { .. }
            | ExprKind::Field { .. } => self.place_value(expr),
            ExprKind::Binary { .. } => self.chain(expr),
            _ => self.operand(expr),
        }
    }

    /// The same, for an expression that is about to be unified with `other`. A literal that can have
    /// that type takes it at once, which saves making an unknown.
    #[inline]
    pub(crate) fn value_like(&mut self, expr: &'a Expr<'a>, other: Ty) -> Ty {
        match expr.kind {
            ExprKind::Int { suffix: None, .. } if other.is_in(Class::INT) => {
                self.record(expr, other)
            }
            ExprKind::Float { suffix: None, .. } if other.is_in(Class::FLOAT) => {
                self.record(expr, other)
            }
            _ => self.value(expr),
        }
    }

    /// Checks a path if it is what most are: a variable that is no slice, outside any closure.
    #[inline]
    fn plain_variable(&mut self, expr: &'a Expr<'a>, path: Path) -> Option<Ty> {
        let Definition::Local(local) = self.names.definitions[path.as_lone()?.id] else {
            return None;
        };
        let data = &mut self.program.locals[local];
        let is_slice =
            !data.ty.is_basic() && matches!(self.program.types[data.ty], TyKind::Slice(_));
        if is_slice || !self.body.closures.is_empty() {
            return None;
        }
        data.is_used = true;
        let ty = data.ty;
        self.program.meanings[expr.id] = Meaning::Local(local);
        Some(self.record(expr, ty))
    }

    /// Checks an expression that could be a slice, where it must not be one.
    fn place_value(&mut self, expr: &'a Expr<'a>) -> Ty {
        let ty = self.operand(expr);
        match self.kind(ty) {
            TyKind::Slice(_) => {
                let error = Diagnostic::error(expr.span, "a slice is not a value")
                    .help("take a reference to it with `&`, index it, or ask for its `.len()`");
                return self.fail(error);
            }
            TyKind::Named { .. } if self.program.is_unsized(ty) => {
                return self.has_no_size(ty, expr.span);
            }
            // It may be a slice in some instance.
            TyKind::Param(_) | TyKind::Associated { .. }
                if matches!(expr.kind, ExprKind::Deref(_)) =>
            {
                self.body.rules.push(Rule::FitsValue { ty, span: expr.span });
            }
            _ => {}
        }
        ty
    }

    /// Checks an expression that is a value or a place.
    pub(crate) fn operand(&mut self, expr: &'a Expr<'a>) -> Ty {
        let span = expr.span;
        let ty = match expr.kind {
            ExprKind::Bool(_) => Ty::BOOL,
            ExprKind::Int { suffix: Some(scalar), .. }
            | ExprKind::Float { suffix: Some(scalar), .. } => scalar.into(),
            ExprKind::Int { suffix: None, .. } => self.fresh(Unknown::Integer),
            ExprKind::Float { suffix: None, .. } => self.fresh(Unknown::Float),
            ExprKind::Path(path) => self.path(expr, path),
            ExprKind::Unary { op, operand } => self.unary(expr, op, operand),
            ExprKind::Binary { .. } => return self.chain(expr),
            ExprKind::Cast { value, ty } => self.cast(expr, value, ty),
            ExprKind::Borrow { mutable, place } => self.borrow_expr(expr, place, mutable),
            ExprKind::Deref(reference) => self.deref(reference),
            ExprKind::Field { base, name } => self.field(expr, base, name),
            ExprKind::Index { base, index } => self.index(base, index),
            ExprKind::Call { callee, args } => self.call(expr, callee, args),
            ExprKind::MethodCall { method, args } => {
                let receiver = self.operand(args[0]);
                self.method_call(expr, method, args, receiver)
            }
            ExprKind::Macro { kind, args } => self.macro_call(expr, kind, args),
            ExprKind::Let { pattern, value } | ExprKind::Matches { value, pattern } => {
                self.test(expr, pattern, value);
                Ty::BOOL
            }
            ExprKind::Try(value) => self.try_expr(expr, value),
            ExprKind::Closure(closure) => self.closure(expr, closure),
            ExprKind::Vector { size, component, args } => {
                self.vector_literal(span, size.into(), component, args)
            }
            ExprKind::Tuple(members) => {
                let members: Parts = members.iter().map(|member| self.value(member)).collect();
                let members: Parts = members.into_iter().map(|ty| self.substitute(ty)).collect();
                self.body.span = span;
                self.tuple(&members)
            }
            ExprKind::Array(elements) => self.array_literal(span, elements),
            ExprKind::Repeat { element, len } => {
                let (element, len) = (self.value(element), self.array_len(len));
                let len = self.normalize(len, span);
                self.array_value_type(span, element, len)
            }
            ExprKind::Struct(literal) => self.struct_literal(expr, literal),
            ExprKind::Text(_) => {
                let error =
                    Diagnostic::error(span, "a string can only stand in `print` and `assert`");
                self.fail(error.note("there are no strings or characters; use numbers"))
            }
            ExprKind::Range(_) => {
                self.refuse(span, "a range can only stand in a `for`, an index or a pattern")
            }
            ExprKind::Error => self.already_failed(),
            ExprKind::Block(_)
            | ExprKind::If { .. }
            | ExprKind::Match { .. }
            | ExprKind::Loop { .. }
            | ExprKind::For(_)
            | ExprKind::Assign { .. }
            | ExprKind::Break { .. }
            | ExprKind::Continue(_)
            | ExprKind::Goto(_)
            | ExprKind::Return(_) => {
                let labels = self.body.flow.jumps.labels_from_here();
                let ty = self.statement_expr(expr);
                self.body.flow.jumps.seal(labels, span, "a block whose value is used");
                return ty;
            }
        };
        self.record(expr, ty)
    }

    /// `vec4(v, 1.0)`: scalars and vectors with `size` components in all, or one scalar for each.
    fn vector_literal(
        &mut self,
        span: Span,
        size: u32,
        written: Option<&TypeExpr<'a>>,
        args: &[&'a Expr<'a>],
    ) -> Ty {
        // Unless the type of the components is written, the first argument gives it.
        let mut component = written.map(|written| {
            let ty = self.value_type(written);
            if self.require(written.span, ty, Class::ANY, "a vector") { ty } else { Ty::ERROR }
        });
        let mut count = 0;
        let mut is_right = true;
        for &arg in args {
            let found = self.value(arg);
            let found = self.reveal(found);
            let (arg_component, arg_size) = self.components(found);
            is_right &= self.require(arg.span, arg_component, Class::ANY, "a vector");
            is_right &= arg_component != Ty::ERROR;
            let wanted = self.vector(*component.get_or_insert(arg_component), arg_size);
            is_right = is_right && self.agree(arg, found, wanted);
            count += arg_size;
        }
        match component {
            _ if !is_right => Ty::ERROR,
            Some(component) if count == size || count == 1 => self.vector(component, size),
            _ => {
                let message = format!("`vec{size}` takes {size} components, or one for all");
                self.fail(Diagnostic::error(span, message).label(format!("this has {count}")))
            }
        }
    }

    fn array_literal(&mut self, span: Span, elements: &[&'a Expr<'a>]) -> Ty {
        let Some((first, rest)) = elements.split_first() else {
            return self.refuse(span, "an array must have at least one element");
        };
        let element = self.value(first);
        for other in rest {
            self.expect(other, element);
        }
        let len = self.number(elements.len() as u64);
        self.array_value_type(span, element, len)
    }

    /// The type of an array that the expression at `span` builds.
    pub(crate) fn array_value_type(&mut self, span: Span, element: Ty, len: Ty) -> Ty {
        self.body.span = span;
        let element = self.substitute(element);
        let ty = self.make(TyKind::Array { element, len });
        self.body.rules.push(Rule::FitsValue { ty, span });
        ty
    }
}
