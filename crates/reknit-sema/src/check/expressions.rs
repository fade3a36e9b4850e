//! Where the checking of an expression starts, and the expressions that build values: literals,
//! vectors, arrays and structs.
//!
//! A reference is no value, and has no type of its own: the name of a parameter `x: &T` has the type
//! `T`. So there are two ways in. [`Checker::value`] refuses a reference or a slice, and
//! [`Checker::operand`], for what is indexed or has a field taken, allows them.

use reknit_ir::{Class, Span};
use reknit_syntax::ast::{Expr, ExprKind, Name, Path, StructLiteral};
use reknit_syntax::{Diagnostic, MOST_SUGGESTIONS, suggest};

use super::Checker;
use crate::program::{LocalKind, Meaning};
use crate::resolve::Definition;
use crate::types::{Ty, TyKind, Unknown};

/// How many of the fields that a struct's value lacks are listed.
const MISSING_SHOWN: usize = 8;

impl<'a> Checker<'a, '_> {
    /// Checks an expression whose value is used, and gives its type.
    #[inline]
    pub(super) fn value(&mut self, expr: &'a Expr<'a>) -> Ty {
        match expr.kind {
            ExprKind::Path(path) if let Some(ty) = self.plain_variable(expr, path) => ty,
            ExprKind::Path(_) | ExprKind::Deref(_) | ExprKind::Index { .. } => {
                self.place_value(expr)
            }
            ExprKind::Binary { .. } => self.chain(expr),
            _ => self.operand(expr),
        }
    }

    /// The same, for an expression that is about to be unified with `other`. A literal that can have
    /// that type takes it at once, which saves making an unknown.
    #[inline]
    pub(super) fn value_like(&mut self, expr: &'a Expr<'a>, other: Ty) -> Ty {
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

    /// Checks a path if it is what most are: a variable that is neither a reference nor shared.
    #[inline]
    fn plain_variable(&mut self, expr: &Expr, path: Path) -> Option<Ty> {
        let Definition::Local(local) = self.names.definitions[path.last().id] else { return None };
        let data = &mut self.program.locals[local];
        if matches!(data.kind, LocalKind::Reference { .. } | LocalKind::Shared) {
            return None;
        }
        data.is_used = true;
        let ty = data.ty;
        self.program.meanings[expr.id] = Meaning::Local(local);
        Some(self.record(expr, ty))
    }

    /// Checks an expression that could be a reference or a slice, where it must be neither.
    fn place_value(&mut self, expr: &'a Expr<'a>) -> Ty {
        let ty = self.operand(expr);
        if let TyKind::Slice(_) = self.kind(ty) {
            let error = Diagnostic::error(expr.span, "a slice is not a value")
                .note("references are not stored or returned")
                .help("index it, ask for its `.len()`, or pass it to a function");
            return self.fail(error);
        }
        if let Some(reference) = self.as_reference(expr) {
            let name = self.ast.text(self.program.locals[reference].name);
            let error = Diagnostic::error(expr.span, format!("`{name}` is a reference"));
            return self.fail(error.help(format!("write `*{name}`")));
        }
        ty
    }

    /// Checks an expression that is a value, or a reference that is followed without a `*`.
    pub(super) fn operand(&mut self, expr: &'a Expr<'a>) -> Ty {
        let span = expr.span;
        let ty = match expr.kind {
            ExprKind::Bool(_) => Ty::BOOL,
            ExprKind::Int { suffix: Some(scalar), .. }
            | ExprKind::Float { suffix: Some(scalar), .. } => scalar.into(),
            ExprKind::Int { suffix: None, .. } => self.fresh(Unknown::Integer),
            ExprKind::Float { suffix: None, .. } => self.fresh(Unknown::Float),
            ExprKind::Path(path) => self.path(expr, path),
            ExprKind::Unary { op, operand } => self.unary(op, operand),
            ExprKind::Binary { .. } => return self.chain(expr),
            ExprKind::Cast { value, ty } => self.cast(span, value, ty),
            ExprKind::Deref(reference) => self.deref(reference),
            ExprKind::Field { base, name } => self.field(expr, base, name),
            ExprKind::Index { base, index } => self.index(base, index),
            ExprKind::Call { callee, args } => self.call(expr, callee, args),
            ExprKind::MethodCall { name, args } => self.method_call(expr, name, args),
            ExprKind::Vector { size, component, args } => {
                self.vector_literal(span, size.into(), component, args)
            }
            ExprKind::Array(elements) => self.array_literal(span, elements),
            ExprKind::Repeat { element, len } => match (self.value(element), self.array_len(len)) {
                (element, Some(len)) => self.array_value_type(span, element, len),
                (_, None) => Ty::ERROR,
            },
            ExprKind::Struct(literal) => self.struct_literal(literal),
            ExprKind::Borrow { place, .. } => {
                self.operand(place);
                let note =
                    "only a reference parameter takes one; references are not stored or returned";
                self.fail(Diagnostic::error(span, "a reference cannot stand here").note(note))
            }
            ExprKind::Text(_) => {
                self.refuse(span, "a string can only stand in `print` and `assert`")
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
                let labels = self.body.jumps.labels_from_here();
                let ty = self.statement_expr(expr);
                self.body.jumps.seal(labels, span, "a block whose value is used");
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
        written: Option<&Path>,
        args: &[&'a Expr<'a>],
    ) -> Ty {
        // Unless the type of the components is written, the first argument gives it.
        let mut component =
            written.map(|path| self.scalar_type(path.last()).map_or(Ty::ERROR, Ty::from));
        let mut count = 0;
        let mut is_right = true;
        for &arg in args {
            let found = self.value(arg);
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
        self.array_value_type(span, element, elements.len() as u32)
    }

    fn struct_literal(&mut self, literal: &StructLiteral<'a>) -> Ty {
        self.distinct(literal.fields.iter().map(|field| field.name), "given");
        let name = literal.path.last().name;
        let ty = self.named_type(literal.path.last());
        for field in literal.fields {
            let wanted = self.find_field(ty, field.name).map_or(Ty::ERROR, |(_, ty)| ty);
            self.expect(field.value, wanted);
        }
        if let Some(base) = literal.base {
            self.expect(base, ty);
        }
        let item = match self.kind(ty) {
            TyKind::Struct(item) => item,
            TyKind::Error => return ty,
            _ => return self.refuse(name.span, "this is not a struct"),
        };

        // With as many fields as it needs, one that is missing was misspelt, which has been reported.
        let fields = self.program.types.fields(item);
        if literal.base.is_none() && literal.fields.len() < fields.len() {
            let mut is_given = vec![false; fields.len()];
            for field in literal.fields {
                if let Some(index) = self.program.types.field_index(item, field.name.symbol) {
                    is_given[index as usize] = true;
                }
            }
            let missing = fields.iter().zip(is_given).filter(|(_, is_given)| !is_given);
            let missing: Vec<_> =
                missing.take(MISSING_SHOWN).map(|(field, _)| format!("`{}`", field.name)).collect();
            let message = format!("this `{}` lacks {}", self.ast.text(name), missing.join(", "));
            self.refuse(name.span, message);
        }
        ty
    }

    /// The index and the type of a struct's field. It is an error if the type has no such field.
    pub(super) fn find_field(&mut self, ty: Ty, name: Name) -> Option<(u32, Ty)> {
        let whole = self.kind(ty);
        let types = &self.program.types;
        let fields = match whole {
            TyKind::Error => return None,
            TyKind::Struct(item) => match types.field_index(item, name.symbol) {
                Some(index) => return Some((index, types.fields(item)[index as usize].ty)),
                None if self.diagnostics.len() < MOST_SUGGESTIONS => types.fields(item),
                None => &[],
            },
            _ => &[],
        };
        let others: Vec<&str> = fields.iter().map(|field| field.name).collect();
        let error = self.no_such_field(ty, name);
        self.fail(suggest(error, self.ast.text(name), others.into_iter()));
        None
    }

    pub(super) fn no_such_field(&mut self, ty: Ty, name: Name) -> Diagnostic {
        let message = format!("{} has no field `{}`", self.show(ty), self.ast.text(name));
        Diagnostic::error(name.span, message).label("unknown field")
    }
}
