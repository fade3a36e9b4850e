//! A *place* is a variable or a part of one, as `x`, `*r` and `a[i].count` are. This file gives the
//! types of those expressions, and decides which places may be assigned or borrowed with `&mut`.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{BinaryOp, Expr, ExprKind, Name, Range};

use super::Checker;
use super::mismatch::INDEX;
use super::operators::Typed;
use crate::built_ins::prim_of;
use crate::program::{LocalKind, Meaning};
use crate::resolve::{Definition, Local};
use crate::types::{Ty, TyKind};

/// What a checked expression is a part of.
struct Whole<'a> {
    /// What is left without the fields, indices and `*`s.
    expr: &'a Expr<'a>,
    /// Whether one of those picks several components of a vector.
    has_swizzle: bool,
}

impl<'a> Checker<'a, '_> {
    /// The reference parameter that a checked expression names, if it names one.
    pub(super) fn as_reference(&self, expr: &Expr) -> Option<Local> {
        match self.program.meaning(expr) {
            Meaning::Local(local) if self.program.locals[local].kind.is_reference() => Some(local),
            _ => None,
        }
    }

    pub(super) fn deref(&mut self, reference: &'a Expr<'a>) -> Ty {
        let ty = self.operand(reference);
        if self.as_reference(reference).is_some() || ty == Ty::ERROR {
            return ty;
        }
        let message = format!("`*` takes a reference, not {}", self.show(ty));
        self.refuse(reference.span, message)
    }

    /// `base.name`, which is all of `expr`.
    pub(super) fn field(&mut self, expr: &Expr, base: &'a Expr<'a>, name: Name) -> Ty {
        let whole = self.operand(base);
        let text = self.ast.text(name);
        let help = match self.kind(whole) {
            TyKind::Vector { component, size } => match swizzle(text, size) {
                Some(picks) => {
                    self.program.meanings[expr.id] = match text.len() {
                        1 => Meaning::Member(picks[0].into()),
                        _ => Meaning::Swizzle(picks),
                    };
                    return self.vector(component, text.len() as u32);
                }
                None => {
                    let letters = &"xyzw"[..size as usize];
                    format!("a swizzle has one to four of the letters `{letters}`")
                }
            },
            TyKind::Array { .. } | TyKind::Slice(_) if text.starts_with("len") => {
                "write `.len()`".into()
            }
            _ => {
                let Some((index, ty)) = self.find_field(whole, name) else { return Ty::ERROR };
                self.program.meanings[expr.id] = Meaning::Member(index);
                return ty;
            }
        };
        let error = self.no_such_field(whole, name);
        self.fail(error.help(help))
    }

    /// `base[index]`.
    pub(super) fn index(&mut self, base: &'a Expr<'a>, index: &'a Expr<'a>) -> Ty {
        let whole = self.operand(base);
        if let ExprKind::Range(range) = index.kind {
            return self.sub_slice(Typed { expr: base, ty: whole }, index, range);
        }
        self.index_value(index);
        match self.kind(whole) {
            TyKind::Array { element, .. } | TyKind::Slice(element) => element,
            TyKind::Vector { component, .. } => component,
            TyKind::Error => Ty::ERROR,
            _ => {
                let message = format!("cannot index {}", self.show(whole));
                self.refuse(base.span, message)
            }
        }
    }

    fn index_value(&mut self, index: &'a Expr<'a>) {
        let ty = self.value(index);
        self.require(index.span, ty, INDEX, "an index");
    }

    /// `base[index]`, where the index is this range.
    fn sub_slice(&mut self, base: Typed, index: &Expr, range: Range<'a>) -> Ty {
        for bound in range.bounds() {
            self.index_value(bound);
        }
        if range.inclusive && range.end.is_none() {
            return self.refuse(index.span, "`..=` needs an end");
        }
        match self.kind(base.ty) {
            TyKind::Array { element, .. } | TyKind::Slice(element) => {
                self.program.types.slice(element)
            }
            TyKind::Error => Ty::ERROR,
            _ => {
                let message =
                    format!("{} has no sub-slices; arrays and slices do", self.show(base.ty));
                self.refuse(base.expr.span, message)
            }
        }
    }

    fn whole_of(&self, mut expr: &'a Expr<'a>) -> Whole<'a> {
        let mut has_swizzle = false;
        while let ExprKind::Field { base, .. }
        | ExprKind::Index { base, .. }
        | ExprKind::Deref(base) = expr.kind
        {
            has_swizzle |= matches!(self.program.meaning(expr), Meaning::Swizzle(_));
            expr = base;
        }
        Whole { expr, has_swizzle }
    }

    /// Notes that a reference is taken to a checked expression.
    pub(super) fn borrow(&mut self, place: &'a Expr<'a>, mutable: bool) {
        let whole = self.whole_of(place).expr;
        if let Meaning::Local(local) = self.program.meaning(whole) {
            self.program.locals[local].is_borrowed = true;
        }
        // A reference to anything but a name leads to a temporary, which may be changed.
        if mutable && whole.as_name().is_some() {
            self.change(place, "take `&mut` of");
        }
    }

    /// Requires that a checked expression is a place that may be changed. `verb` says how it is.
    #[inline]
    pub(super) fn change(&mut self, place: &'a Expr<'a>, verb: &str) {
        let whole = self.whole_of(place);
        if !whole.has_swizzle
            && let Meaning::Local(local) = self.program.meaning(whole.expr)
        {
            let data = &mut self.program.locals[local];
            data.is_changed = true;
            match data.kind {
                LocalKind::Mutable | LocalKind::Shared | LocalKind::Reference { mutable: true } => {
                    return;
                }
                LocalKind::Immutable
                | LocalKind::Deferred
                | LocalKind::Reference { mutable: false } => {}
            }
        }
        self.cannot_change(place, whole, verb);
    }

    #[cold]
    fn cannot_change(&mut self, place: &Expr, whole: Whole, verb: &str) {
        let cannot = |what: &str| Diagnostic::error(place.span, format!("cannot {verb} {what}"));
        let error = match self.program.meaning(whole.expr) {
            _ if whole.has_swizzle => cannot("a swizzle").help("change one component at a time"),
            // The name was not found, which has been reported.
            Meaning::Nothing if whole.expr.as_name().is_some() => return,
            Meaning::Local(local) => {
                let data = &self.program.locals[local];
                let name = self.ast.text(data.name);
                let error = if data.kind.is_reference() {
                    cannot(&format!("this, because `{name}` is a read-only reference"))
                        .help("declare it with `&mut`")
                } else {
                    cannot(&format!("this, because `{name}` is not mutable"))
                        .help(format!("declare it `mut {name}`"))
                };
                error.also(data.name.span, "declared here")
            }
            Meaning::Constant(_) => cannot("a constant"),
            _ => cannot("this").label("it is a value, not a place"),
        };
        self.fail(error);
    }

    /// `place = value`, or with an operator, `place += value`.
    pub(super) fn assign(
        &mut self,
        op: Option<BinaryOp>,
        place: &'a Expr<'a>,
        value: &'a Expr<'a>,
    ) {
        let value = Typed { expr: value, ty: self.value(value) };
        let Some((op, prim)) = op.zip(op.and_then(prim_of)) else {
            return self.plain_assign(place, value);
        };
        let place = Typed { expr: place, ty: self.value(place) };
        if place.ty != Ty::ERROR {
            self.change(place.expr, "assign to");
        }
        let result = self.binary(op, prim, place, value);
        self.agree(value.expr, result, place.ty);
    }

    fn plain_assign(&mut self, place: &'a Expr<'a>, value: Typed) {
        if place.is_underscore() {
            return;
        }
        // The variable and its state before, if all of one is assigned.
        let variable = match place.kind {
            ExprKind::Path(path)
                if let Definition::Local(local) = self.names.definitions[path.last().id] =>
            {
                Some((local, self.program.locals[local]))
            }
            _ => None,
        };
        let wanted = self.value(place);
        let mut is_initialized = false;
        if let Some((local, before)) = variable {
            // To be assigned is not to be used.
            self.program.locals[local].is_used = before.is_used;
            // That `let x;` is assigned only once depends on the paths, so lowering checks it.
            is_initialized = before.kind == LocalKind::Deferred;
        }
        if wanted != Ty::ERROR && !is_initialized {
            self.change(place, "assign to");
        }
        self.agree(value.expr, value.ty, wanted);
    }
}

/// The components that a name such as `zyx` or `rg` picks from a vector of this size.
fn swizzle(name: &str, size: u32) -> Option<[u8; 4]> {
    let pick_from = |letters: &str| {
        let mut picks = [0; 4];
        for (position, letter) in name.chars().enumerate() {
            *picks.get_mut(position)? = letters[..size as usize].find(letter)? as u8;
        }
        Some(picks)
    };
    pick_from("xyzw").or_else(|| pick_from("rgba"))
}
