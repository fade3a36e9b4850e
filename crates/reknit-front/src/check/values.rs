//! Expressions: the dispatch on their kind, literals, and vectors, arrays and structs.

use reknit_ir::{Class, Scalar, Span, Type, TypeData};

use super::infer::{Open, Shape, Ty};
use super::names::MOST_SUGGESTIONS;
use super::{Checker, Meaning};
use crate::Diagnostic;
use crate::spelling::suggest;
use crate::syntax::ast::{Expr, Fields, Kind, Name};

impl Checker<'_> {
    /// Checks a node whose value is used.
    #[inline]
    pub(super) fn value(&mut self, expr: Expr) -> Ty {
        match self.ast[expr] {
            Kind::Name(name) if let Some(ty) = self.own_variable(expr, name) => {
                self.record(expr, ty)
            }
            Kind::Name(_) | Kind::Deref(_) | Kind::Index(..) => self.value_in_place(expr),
            Kind::Binary(..) => self.chain(expr),
            _ => self.operand(expr),
        }
    }

    /// The same, for a node that is about to be unified with `other`. A literal that can takes
    /// that type at once, which saves an unknown.
    #[inline]
    pub(super) fn value_like(&mut self, expr: Expr, other: Ty) -> Ty {
        let class = match self.ast[expr] {
            Kind::Int(_, None) => Class::INT,
            Kind::Float(_, _, None) => Class::FLOAT,
            _ => return self.value(expr),
        };
        if other.is_in(class) { self.record(expr, other) } else { self.operand(expr) }
    }

    fn value_in_place(&mut self, expr: Expr) -> Ty {
        let ty = self.operand(expr);
        let span = self.ast.span(expr);
        let is_reference = self.reference(expr).is_some();
        match self.ast[expr] {
            _ if matches!(self.shape(ty), Shape::Slice(_)) => {
                let error = Diagnostic::error(span, "a slice is not a value")
                    .note("references are not stored or returned");
                self.fail(error.help("index it, ask for its `.len()`, or pass it to a function"))
            }
            Kind::Name(name) if is_reference => {
                let name = self.ast.text(name);
                self.fail(
                    Diagnostic::error(span, format!("`{name}` is a reference"))
                        .help(format!("write `*{name}`")),
                )
            }
            _ => ty,
        }
    }

    /// Checks a node that is a value, or a reference that is followed without a `*`.
    pub(super) fn operand(&mut self, expr: Expr) -> Ty {
        let span = self.ast.span(expr);
        let literal = |this: &mut Self, suffix: Option<Scalar>, open| match suffix {
            Some(scalar) => Ty::Known(scalar.into()),
            None => this.inference.fresh(open),
        };
        let ty = match self.ast[expr] {
            Kind::Bool(_) => Ty::BOOL,
            Kind::Int(_, suffix) => literal(self, suffix, Open::Int),
            Kind::Float(_, _, suffix) => literal(self, suffix, Open::Float),
            Kind::Name(name) => self.name(expr, name),
            Kind::Associated(&[ty, name], arg) => self.associated(expr, ty, name, arg),
            Kind::Unary(prim, of) => self.unary(prim, of),
            Kind::Binary(..) => return self.chain(expr),
            Kind::Cast(value, ty) => self.cast(span, value, ty),
            Kind::Deref(of) => self.deref(of),
            Kind::Field(of, &name) => self.field(expr, of, name),
            Kind::Index(of, index) => self.index(of, index),
            Kind::Call(&(name, args)) => self.call(expr, name, args),
            Kind::Method(&(name, args)) => self.method(expr, name, args),
            Kind::Vector(n, &(scalar, args)) => self.vector(span, n, scalar, args),
            Kind::Array(elements) => self.array(span, elements),
            Kind::Repeat(element, len) => match (self.value(element), self.array_len(len)) {
                (element, Some(len)) => self.array_of(element, len, span),
                _ => Ty::Error,
            },
            Kind::Struct((name, fields)) => self.struct_literal(*name, fields),
            Kind::Borrow { of, .. } => {
                self.operand(of);
                let error = Diagnostic::error(span, "a reference cannot stand here");
                self.fail(error.note(
                    "only a reference parameter takes one; references are not stored or returned",
                ))
            }
            Kind::Text(_) => self.refuse(span, "a string can only stand in `print` and `assert`"),
            Kind::Range { .. } => {
                self.refuse(span, "a range can only stand in a `for`, an index or a pattern")
            }
            _ => {
                let labels = self.body.jumps.mark();
                let ty = self.statement(expr);
                self.body.jumps.seal(labels, span, "a block whose value is used");
                return ty;
            }
        };
        self.record(expr, ty)
    }

    /// `u32::MAX` and `f32::from_bits(x)`.
    fn associated(&mut self, expr: Expr, ty: Name, name: Name, arg: Option<Expr>) -> Ty {
        let Some(scalar) = self.scalar_type(ty) else { return Ty::Error };
        let text = self.ast.text(name);
        let infinity = || scalar.round(f64::INFINITY);
        let sign = 1 << (scalar.width() - 1);
        let bits = match (text, arg) {
            ("from_bits", Some(arg)) if scalar.is_float() => {
                self.expect(arg, Ty::Known(scalar.unsigned().into()));
                return Ty::Known(scalar.into());
            }
            ("MIN", None) if scalar.is_int() => scalar.wrap(scalar.range().0),
            ("MAX", None) if scalar.is_int() => scalar.wrap(scalar.range().1),
            ("MIN", None) if scalar.is_float() => (infinity() - 1) | sign,
            ("MAX", None) if scalar.is_float() => infinity() - 1,
            ("INFINITY", None) if scalar.is_float() => infinity(),
            ("NEG_INFINITY", None) if scalar.is_float() => infinity() | sign,
            ("NAN", None) if scalar.is_float() => scalar.round(f64::NAN),
            ("EPSILON", None) if scalar.is_float() => {
                scalar.round(scalar.to_float(scalar.round(1.0) + 1) - 1.0)
            }
            _ => {
                let error =
                    Diagnostic::error(name.span, format!("`{}` has no `{text}`", scalar.name()));
                return self.fail(error.note(
                    "numbers have `MIN` and `MAX`; floats also `INFINITY`, `NEG_INFINITY`, `NAN`, `EPSILON` and `from_bits(x)`",
                ));
            }
        };
        self.tables.meanings[expr] = Meaning::Const(self.module.consts.splat(scalar.into(), bits));
        Ty::Known(scalar.into())
    }

    fn vector(&mut self, span: Span, n: u32, scalar: Option<Name>, args: &[Expr]) -> Ty {
        let named =
            |name| self.scalar_type(name).map_or(Ty::Error, |scalar| Ty::Known(scalar.into()));
        let mut component = scalar.map(named);
        let (mut count, mut is_whole) = (0, true);
        for &arg in args {
            let found = self.value(arg);
            let (part, parts) = self.components(found);
            is_whole &=
                self.require(self.ast.span(arg), part, Class::ANY, "a vector") && part != Ty::Error;
            let wanted = self.inference.vector(*component.get_or_insert(part), parts);
            is_whole = is_whole && self.agree(arg, found, wanted);
            count += parts;
        }
        match component {
            _ if !is_whole => Ty::Error,
            Some(component) if count == n || count == 1 => self.inference.vector(component, n),
            _ => {
                let error = Diagnostic::error(
                    span,
                    format!("`vec{n}` takes {n} components, or one for all"),
                );
                self.fail(error.label(format!("this has {count}")))
            }
        }
    }

    fn array(&mut self, span: Span, elements: &[Expr]) -> Ty {
        let Some((&first, rest)) = elements.split_first() else {
            return self.refuse(span, "an array must have at least one element");
        };
        let element = self.value(first);
        for &other in rest {
            self.expect(other, element);
        }
        self.array_of(element, elements.len() as u32, span)
    }

    fn struct_literal(&mut self, name: Name, &Fields { given, base }: &Fields) -> Ty {
        self.distinct(given.iter().map(|field| field.0), "given");
        let ty = self.named_type(name).unwrap_or(Type::UNIT);
        let mut missing = vec![true; self.module.types.member_count(ty) as usize];
        for &(field, value) in given {
            let found = if ty == Type::UNIT { None } else { self.find_field(ty, field) };
            if let Some((index, _)) = found {
                missing[index as usize] = false;
            }
            self.expect(value, found.map_or(Ty::Error, |(_, ty)| Ty::Known(ty)));
        }
        if let Some(base) = base {
            self.expect(base, if ty == Type::UNIT { Ty::Error } else { Ty::Known(ty) });
            missing.clear();
        }
        let TypeData::Struct(_, fields) = &self.module.types[ty] else {
            return if ty == Type::UNIT {
                Ty::Error
            } else {
                self.refuse(name.span, "this is not a struct")
            };
        };
        let missing = fields.iter().zip(missing).filter(|field| field.1).take(8);
        let missing: Vec<String> = missing.map(|(field, _)| format!("`{}`", field.0)).collect();
        if !missing.is_empty() && given.len() < fields.len() {
            self.refuse(
                name.span,
                format!("this `{}` lacks {}", self.ast.text(name), missing.join(", ")),
            );
        }
        Ty::Known(ty)
    }

    /// A field's index and type. Reports it if there is none.
    pub(super) fn find_field(&mut self, ty: Type, name: Name) -> Option<(u32, Type)> {
        if let Some(&index) = self.tables.fields.get(&(ty, name.symbol)) {
            return Some((index, self.module.types.member(ty, index)?));
        }
        let text = self.ast.text(name);
        let fields = match &self.module.types[ty] {
            TypeData::Struct(_, fields) if self.diagnostics.len() < MOST_SUGGESTIONS => &fields[..],
            _ => &[],
        };
        let error = Diagnostic::error(
            name.span,
            format!("`{}` has no field `{text}`", self.module.types.name(ty)),
        );
        self.fail(suggest(
            error.label("unknown field"),
            text,
            fields.iter().map(|field| &*field.0),
        ));
        None
    }
}
