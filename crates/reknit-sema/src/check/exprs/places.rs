//! A *place* is a variable or a part of one, as `x`, `*r` and `a[i].count` are. This file gives the
//! types of those expressions, and decides which places may be assigned or borrowed with `&mut`.
//!
//! A field and an index follow any references by themselves, as in Rust.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{BinaryOp, Expr, ExprKind, Name, Range};

use super::operators::Typed;
use crate::check::Checker;
use crate::check::types::mismatch::INDEX;
use crate::editor::Subject;
use crate::program::{LocalKind, Meaning};
use crate::resolve::{Definition, Local};
use crate::types::{Parts, Ty, TyKind};

/// What a checked expression is a part of.
struct Whole<'a> {
    /// What is left without the fields, indices and `*`s.
    expr: &'a Expr<'a>,
    /// Whether one of those picks several components of a vector.
    has_swizzle: bool,
    /// If references are followed on the way, whether they are all `&mut`.
    through: Option<bool>,
}

impl<'a> Checker<'a, '_> {
    pub(crate) fn deref(&mut self, reference: &'a Expr<'a>) -> Ty {
        let ty = self.operand(reference);
        self.reveal(ty);
        match self.kind(ty) {
            TyKind::Reference { referent, .. } => referent,
            TyKind::Error => Ty::ERROR,
            _ if self.is_open(ty) => self.must_be_known(reference.span),
            _ => {
                let message = format!("`*` takes a reference, not {}", self.show(ty));
                self.refuse(reference.span, message)
            }
        }
    }

    /// `&place` or `&mut place`.
    pub(crate) fn borrow_expr(&mut self, expr: &Expr, place: &'a Expr<'a>, mutable: bool) -> Ty {
        let ty = self.operand(place);
        // `&mut r`, where `r` is itself a `&mut`, only lends that on.
        let lends_on = matches!(self.kind(ty), TyKind::Reference { mutable: true, .. });
        self.borrow_as(place, mutable && !lends_on && ty != Ty::ERROR);
        self.body.span = expr.span;
        self.reference(mutable, ty)
    }

    /// `base.name`, which is all of `expr`.
    pub(crate) fn field(&mut self, expr: &Expr, base: &'a Expr<'a>, name: Name) -> Ty {
        let whole = self.operand(base);
        let whole = self.reveal(whole);
        if self.offer_after_dot(whole, name) {
            return self.already_failed();
        }
        if let TyKind::Tuple(_) | TyKind::Vector { .. } = self.kind(whole) {
            self.mention(name, Subject::Component);
        }
        let text = self.ast.text(name);
        let help = match self.kind(whole) {
            TyKind::Error => return Ty::ERROR,
            _ if self.is_open(whole) => return self.must_be_known(base.span),
            TyKind::Named { item, args } => {
                let Some((index, ty)) = self.find_field(item, &self.listed(args), name) else {
                    return Ty::ERROR;
                };
                self.program.meanings[expr.id] = Meaning::Member(index);
                return ty;
            }
            TyKind::Tuple(members) => match text.parse::<u32>() {
                Ok(index) if let Some(&ty) = self.program.types[members].get(index as usize) => {
                    self.program.meanings[expr.id] = Meaning::Member(index);
                    return ty;
                }
                _ => Some(format!(
                    "its members are `.0` to `.{}`",
                    self.program.types[members].len() - 1
                )),
            },
            TyKind::Vector { component, size } => match swizzle(text, size) {
                Some(picks) => {
                    self.program.meanings[expr.id] = match text.len() {
                        1 => Meaning::Member(picks[0].into()),
                        _ => Meaning::Swizzle(picks),
                    };
                    return self.vector(component, text.len() as u32);
                }
                None => Some(format!(
                    "a swizzle has one to four of the letters `{}`",
                    &"xyzw"[..size as usize]
                )),
            },
            TyKind::Array { .. } | TyKind::Slice(_) if text.starts_with("len") => {
                Some("write `.len()`".into())
            }
            TyKind::Param(_) => {
                Some("a generic type has no fields; give it a trait with a method".into())
            }
            _ => None,
        };
        let error =
            Diagnostic::error(name.span, format!("{} has no field `{text}`", self.show(whole)));
        self.fail(error.label("unknown field").maybe_help(help))
    }

    /// `base[index]`.
    pub(crate) fn index(&mut self, base: &'a Expr<'a>, index: &'a Expr<'a>) -> Ty {
        let whole = self.operand(base);
        let whole = self.reveal(whole);
        if let ExprKind::Range(range) = index.kind {
            return self.sub_slice(Typed { expr: base, ty: whole }, index, range);
        }
        self.index_value(index);
        match self.kind(whole) {
            TyKind::Array { element, .. } | TyKind::Slice(element) => element,
            TyKind::Vector { component, .. } => component,
            // A matrix's second argument is the type of its columns.
            TyKind::Named { args, .. } if self.program.is_matrix(whole) => {
                self.program.types[args][1]
            }
            TyKind::Error => Ty::ERROR,
            _ if self.is_open(whole) => self.must_be_known(base.span),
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
                self.make(TyKind::Slice(element))
            }
            TyKind::Error => Ty::ERROR,
            _ => {
                let message =
                    format!("{} has no sub-slices; arrays and slices do", self.show(base.ty));
                self.refuse(base.expr.span, message)
            }
        }
    }

    fn whole_of(&mut self, expr: &'a Expr<'a>) -> Whole<'a> {
        let mut whole = Whole { expr, has_swizzle: false, through: None };
        while let ExprKind::Field { base, .. }
        | ExprKind::Index { base, .. }
        | ExprKind::Deref(base) = whole.expr.kind
        {
            whole.has_swizzle |= matches!(self.program.meaning(whole.expr), Meaning::Swizzle(_));
            self.follow_references(self.program.ty(base), &mut whole);
            whole.expr = base;
        }
        whole
    }

    /// Notes that the references around a type are followed.
    fn follow_references(&mut self, mut ty: Ty, whole: &mut Whole) {
        while let TyKind::Reference { mutable, referent } = self.kind(ty) {
            whole.through = Some(mutable && whole.through.unwrap_or(true));
            ty = referent;
        }
    }

    /// Whether no read-only reference is on the way to what a checked expression of type `ty` is or refers to.
    pub(crate) fn is_behind_mutable_references(&mut self, expr: &'a Expr<'a>, ty: Ty) -> bool {
        let mut whole = self.whole_of(expr);
        self.follow_references(ty, &mut whole);
        whole.through != Some(false)
    }

    /// The variable that a checked expression is a part of, unless a reference leads there.
    pub(crate) fn variable_of(&mut self, place: &'a Expr<'a>) -> Option<Local> {
        let whole = self.whole_of(place);
        match self.program.meaning(whole.expr) {
            Meaning::Local(local) if whole.through.is_none() => Some(local),
            _ => None,
        }
    }

    /// Notes that a reference is taken to a checked expression.
    pub(crate) fn borrow(&mut self, place: &'a Expr<'a>) {
        if let Some(local) = self.variable_of(place) {
            self.program.locals[local].is_borrowed = true;
        }
    }

    /// The same, where it may be a `&mut`.
    pub(crate) fn borrow_as(&mut self, place: &'a Expr<'a>, mutable: bool) {
        self.borrow(place);
        let whole = self.whole_of(place);
        // A reference to anything but a name leads to a temporary, which may be changed.
        let is_temporary = whole.through.is_none() && whole.expr.as_name().is_none();
        if mutable && !is_temporary {
            self.change_whole(place, whole, "take `&mut` of");
        }
    }

    /// Takes a `&mut` to what a checked expression of type `ty` is, or refers to.
    pub(crate) fn borrow_receiver(&mut self, receiver: &'a Expr<'a>, ty: Ty) {
        self.program.lent_mutably.insert(receiver.id);
        let mut whole = self.whole_of(receiver);
        self.follow_references(ty, &mut whole);
        match (whole.through, self.program.meaning(whole.expr)) {
            (Some(_), _) => self.change_whole(receiver, whole, "take `&mut` of"),
            // As in Rust, a method on a constant changes a copy.
            (None, Meaning::Constant(_) | Meaning::Construct(_)) => {}
            (None, _) => self.borrow_as(receiver, true),
        }
    }

    /// Requires that a checked expression is a place that may be changed. `verb` says how it is.
    #[inline]
    pub(crate) fn change(&mut self, place: &'a Expr<'a>, verb: &str) {
        let whole = self.whole_of(place);
        self.change_whole(place, whole, verb);
    }

    /// The same for the left side of an assignment, which may be a swizzle of a place.
    fn assign_to(&mut self, place: &'a Expr<'a>) {
        let mut whole = self.whole_of(place);
        if let (ExprKind::Field { base, name }, Meaning::Swizzle(picks)) =
            (place.kind, self.program.meaning(place))
        {
            let picks = &picks[..self.ast.text(name).len()];
            if (1..picks.len()).any(|position| picks[..position].contains(&picks[position])) {
                self.refuse(name.span, "cannot assign to a swizzle that names a component twice");
            }
            whole.has_swizzle = self.whole_of(base).has_swizzle;
        }
        self.change_whole(place, whole, "assign to");
    }

    fn change_whole(&mut self, place: &Expr, whole: Whole, verb: &str) {
        let may_change = match (whole.through, self.program.meaning(whole.expr)) {
            (Some(are_mutable), _) => are_mutable,
            (None, Meaning::Local(local)) => {
                self.capture(local, true);
                let data = &mut self.program.locals[local];
                data.changes += 1;
                matches!(data.kind, LocalKind::Mutable | LocalKind::Shared)
            }
            (None, _) => false,
        };
        if !may_change || whole.has_swizzle {
            self.cannot_change(place, whole, verb);
        }
    }

    #[cold]
    fn cannot_change(&mut self, place: &Expr, whole: Whole, verb: &str) {
        let cannot = |what: &str| Diagnostic::error(place.span, format!("cannot {verb} {what}"));
        let error = match self.program.meaning(whole.expr) {
            _ if whole.has_swizzle => cannot("a swizzle, or a part of one").help(
                "assign to a swizzle of the vector itself, as in `v.xz = w`, or to one component",
            ),
            // What is wrong with it has been reported.
            _ if self.root(self.program.ty(whole.expr)) == Ty::ERROR => return,
            Meaning::Local(local) => {
                let data = &self.program.locals[local];
                let name = self.ast.text(data.name);
                let error = if whole.through.is_some() {
                    cannot(&format!("this, because `{name}` is a read-only reference"))
                        .help("declare it with `&mut`")
                } else {
                    cannot(&format!("this, because `{name}` is not mutable"))
                        .help(format!("declare it `mut {name}`"))
                        .fix(reknit_syntax::Fix::Replace(data.name.span, format!("mut {name}")))
                };
                error.also(data.name.span, "declared here")
            }
            Meaning::View => cannot("this").label("the view is as read-only as its buffer"),
            Meaning::Constant(_) => cannot("a constant"),
            _ if whole.through.is_some() => {
                cannot("this").label("it is behind a read-only reference")
            }
            _ => cannot("this").label("it is a value, not a place"),
        };
        self.fail(error);
    }

    /// `place = value`, or with an operator, `place += value`.
    pub(crate) fn assign(
        &mut self,
        expr: &'a Expr<'a>,
        op: Option<BinaryOp>,
        place: &'a Expr<'a>,
        value: &'a Expr<'a>,
    ) {
        let value = Typed { expr: value, ty: self.value(value) };
        let Some(op) = op else { return self.plain_assign(place, value) };
        let place = Typed { expr: place, ty: self.value(place) };
        if place.ty != Ty::ERROR && !matches!(self.kind(place.ty), TyKind::Reference { .. }) {
            self.assign_to(place.expr);
        }
        self.compound_assign(expr, op, place, value);
    }

    fn plain_assign(&mut self, place: &'a Expr<'a>, value: Typed<'a>) {
        match place.kind {
            _ if place.is_underscore() => return,
            ExprKind::Tuple(_) | ExprKind::Array(_) | ExprKind::Struct(_) => {
                return self.destructure(place, value);
            }
            _ => {}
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
            is_initialized = before.kind == LocalKind::Deferred && !self.is_captured(local);
        }
        // `r = 1` for `*r = 1` gets one error, which says that.
        if self.agree(value.expr, value.ty, wanted) && wanted != Ty::ERROR && !is_initialized {
            self.assign_to(place);
        }
    }

    /// `(a, b) = value`, and the same for an array or a struct.
    fn destructure(&mut self, places: &'a Expr<'a>, value: Typed<'a>) {
        self.reveal(value.ty);
        self.record(places, value.ty);
        let (members, types) = match (places.kind, self.kind(value.ty)) {
            (ExprKind::Struct(literal), _) => {
                let Some((item, args)) = self.constructor(literal.path) else { return };
                let ty = self.constructed_type(item, &args);
                self.agree(value.expr, value.ty, ty);
                if literal.base.is_some() || self.names.items[item].parent.is_some() {
                    self.refuse(
                        places.span,
                        "only a struct can be assigned by its fields, and with no `..`",
                    );
                }
                self.program.meanings[places.id] = Meaning::Construct(item);
                for field in literal.fields {
                    let ty =
                        self.find_field(item, &args, field.name).map_or(Ty::ERROR, |(_, ty)| ty);
                    self.plain_assign(field.value, Typed { ty, ..value });
                }
                return;
            }
            (ExprKind::Tuple(members), TyKind::Tuple(_) | TyKind::Unit) => {
                (members, Some(self.tuple_members(value.ty)))
            }
            (ExprKind::Array(members), TyKind::Array { element, len }) => {
                let len = self.root(len);
                (
                    members,
                    self.program
                        .types
                        .length(len)
                        .map(|len| Parts::from_elem(element, len as usize)),
                )
            }
            (_, TyKind::Error) => {
                self.already_failed();
                return;
            }
            _ => (&[][..], None),
        };
        let positions = types.as_ref().and_then(|types| {
            crate::program::positions(members, |member| member.is_rest(), types.len())
        });
        let Some((positions, types)) = positions.zip(types) else {
            let message = format!("{} cannot be taken apart like this", self.show(value.ty));
            self.refuse(places.span, message);
            return;
        };
        for (position, member) in positions {
            self.plain_assign(member, Typed { ty: types[position as usize], ..value });
        }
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
