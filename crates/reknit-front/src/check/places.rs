//! Fields, elements and references, and whether a place may be changed.

use reknit_ir::{Class, Prim, Scalar};

use super::infer::{Open, Shape, Ty};
use super::names::Bound;
use super::{Checker, Local, LocalKind, Meaning};
use crate::Diagnostic;
use crate::syntax::ast::{Expr, Kind, Name};

const INDEX: Class = Class::only(Scalar::U32).or(Class::only(Scalar::I32));

impl Checker<'_> {
    /// The reference parameter that a checked node names, if it names one.
    pub(super) fn reference(&self, expr: Expr) -> Option<Local> {
        let (Kind::Name(_), Meaning::Local(local)) = (&self.ast[expr], self.tables.meanings[expr])
        else {
            return None;
        };
        matches!(self.tables.locals[local].kind, LocalKind::Reference { .. }).then_some(local)
    }

    pub(super) fn deref(&mut self, of: Expr) -> Ty {
        let ty = self.operand(of);
        if self.reference(of).is_some() || ty == Ty::Error {
            return ty;
        }
        let message = format!("`*` takes a reference, not {}", self.show(ty));
        self.refuse(self.ast.span(of), message)
    }

    pub(super) fn field(&mut self, expr: Expr, of: Expr, name: Name) -> Ty {
        let (whole, text) = (self.operand(of), self.ast.text(name));
        let help = match self.shape(whole) {
            Shape::Error => return Ty::Error,
            Shape::Other(ty) => {
                let Some((index, ty)) = self.find_field(ty, name) else { return Ty::Error };
                self.tables.meanings[expr] = Meaning::Member(index);
                return Ty::Known(ty);
            }
            Shape::Vector(component, n) => {
                let sets = ["xyzw", "rgba"].map(|set| &set[..n as usize]);
                let set = sets
                    .iter()
                    .find(|set| text.len() <= 4 && text.chars().all(|c| set.contains(c)));
                if let Some(set) = set {
                    let mut picks = [0; 4];
                    for (pick, c) in picks.iter_mut().zip(text.chars()) {
                        *pick = set.find(c).unwrap_or(0) as u8;
                    }
                    self.tables.meanings[expr] = match text.len() {
                        1 => Meaning::Member(picks[0].into()),
                        _ => Meaning::Swizzle(picks),
                    };
                    return self.inference.vector(component, text.len() as u32);
                }
                Some(format!("a swizzle has one to four of the letters `{}`", sets[0]))
            }
            Shape::Array(..) | Shape::Slice(_) if text.starts_with("len") => {
                Some("write `.len()`".into())
            }
            _ => None,
        };
        let error =
            Diagnostic::error(name.span, format!("{} has no field `{text}`", self.show(whole)));
        self.fail(help.into_iter().fold(error.label("unknown field"), Diagnostic::help))
    }

    fn slice(&mut self, of: Expr, range: Expr) -> Ty {
        let whole = self.operand(of);
        let mut bounds = Vec::new();
        self.ast[range].for_each_child(|bound| bounds.push(bound));
        for bound in bounds {
            let ty = self.value(bound);
            self.require(self.ast.span(bound), ty, INDEX, "an index");
        }
        match self.shape(whole) {
            _ if matches!(self.ast[range], Kind::Range { end: None, inclusive: true, .. }) => {
                self.refuse(self.ast.span(range), "`..=` needs an end")
            }
            Shape::Array(element, _) | Shape::Slice(element) => {
                self.inference.fresh(Open::Slice(element))
            }
            Shape::Error => Ty::Error,
            _ => {
                let message =
                    format!("{} has no sub-slices; arrays and slices do", self.show(whole));
                self.refuse(self.ast.span(of), message)
            }
        }
    }

    pub(super) fn index(&mut self, of: Expr, index: Expr) -> Ty {
        if let Kind::Range { .. } = self.ast[index] {
            return self.slice(of, index);
        }
        let (whole, ty) = (self.operand(of), self.value(index));
        self.require(self.ast.span(index), ty, INDEX, "an index");
        match self.shape(whole) {
            Shape::Array(element, _) | Shape::Slice(element) | Shape::Vector(element, _) => element,
            Shape::Error => Ty::Error,
            _ => {
                let message = format!("cannot index {}", self.show(whole));
                self.refuse(self.ast.span(of), message)
            }
        }
    }

    /// What a checked place is a part of, and whether the way there holds a swizzle.
    fn base(&self, mut expr: Expr) -> (Expr, bool) {
        let mut swizzles = false;
        while let Kind::Field(of, _) | Kind::Index(of, _) | Kind::Deref(of) = self.ast[expr] {
            swizzles |= matches!(self.tables.meanings[expr], Meaning::Swizzle(_));
            expr = of;
        }
        (expr, swizzles)
    }

    /// Notes that a reference is taken to a checked place.
    pub(super) fn borrow(&mut self, place: Expr, mutable: bool) {
        let (base, _) = self.base(place);
        if let (Kind::Name(_), Meaning::Local(local)) =
            (&self.ast[base], self.tables.meanings[base])
        {
            self.tables.locals[local].is_borrowed = true;
        }
        if mutable && matches!(self.ast[base], Kind::Name(_)) {
            self.change(place, "take `&mut` of");
        }
    }

    /// Requires that a checked place may be changed.
    #[inline]
    pub(super) fn change(&mut self, place: Expr, verb: &str) {
        let (base, swizzles) = self.base(place);
        if let (false, Kind::Name(_), Meaning::Local(local)) =
            (swizzles, self.ast[base], self.tables.meanings[base])
        {
            let data = &mut self.tables.locals[local];
            data.is_changed = true;
            if matches!(
                data.kind,
                LocalKind::Mutable | LocalKind::Shared | LocalKind::Reference { mutable: true }
            ) {
                return;
            }
        }
        self.cannot_change(place, verb);
    }

    #[cold]
    fn cannot_change(&mut self, place: Expr, verb: &str) {
        let span = self.ast.span(place);
        let error = match self.base(place) {
            (_, true) => Diagnostic::error(span, format!("cannot {verb} a swizzle"))
                .help("change one component at a time"),
            (base, _) => match (&self.ast[base], self.tables.meanings[base]) {
                (Kind::Name(_), Meaning::Nothing) => return,
                (Kind::Name(_), Meaning::Local(local)) => {
                    let data = &self.tables.locals[local];
                    let name = self.ast.text(data.name);
                    let (why, help) = match data.kind {
                        LocalKind::Reference { .. } => {
                            ("is a read-only reference", "declare it with `&mut`".into())
                        }
                        _ => ("is not mutable", format!("declare it `mut {name}`")),
                    };
                    Diagnostic::error(span, format!("cannot {verb} this, because `{name}` {why}"))
                        .also(data.name.span, "declared here")
                        .help(help)
                }
                (_, Meaning::Const(_)) => {
                    Diagnostic::error(span, format!("cannot {verb} a constant"))
                }
                _ => Diagnostic::error(span, format!("cannot {verb} this"))
                    .label("it is a value, not a place"),
            },
        };
        self.fail(error);
    }

    pub(super) fn assign(&mut self, prim: Option<Prim>, place: Expr, value: Expr) {
        let found = self.value(value);
        if prim.is_none()
            && matches!(self.ast[place], Kind::Name(name) if self.ast.text(name) == "_")
        {
            return;
        }
        // To be assigned whole is not to be used.
        let whole = match (&self.ast[place], prim) {
            (&Kind::Name(name), None) => self.scope.get(name),
            _ => None,
        };
        let whole = whole.and_then(|bound| match bound {
            Bound::Local(local, _) => Some((local, self.tables.locals[local].is_used)),
            Bound::Const(_) => None,
        });
        let wanted = self.value(place);
        match whole {
            _ if wanted == Ty::Error => {}
            Some((local, _)) if self.tables.locals[local].kind == LocalKind::Deferred => {}
            _ => self.change(place, "assign to"),
        }
        if let Some((local, was_used)) = whole {
            self.tables.locals[local].is_used = was_used;
        }
        let found = prim.map_or(found, |prim| self.binary(prim, (place, wanted), (value, found)));
        self.agree(value, found, wanted);
    }
}
