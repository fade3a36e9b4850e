//! Variables and their parts.
//!
//! A variable lives in one of three ways. One that never changes is simply an SSA value, and one
//! that does is a slot. One that is borrowed, or holds an array and so may be indexed at run time,
//! is in memory. A [`Place`] is any of those with a path of indices, and hides the difference: to
//! write `v.x` is a store if `v` is in memory, and otherwise makes a new vector.

use reknit_ir::Span;
use reknit_ir::{Args, Op, Slot, Space, Type, TypeData, Value, Var};
use reknit_sema::{Local, LocalKind, Meaning};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind};

use super::Lowerer;
use super::assigned::Assigned;
use super::bundles::Bundle;
use super::slices::Window;

/// What a place is a part of.
#[derive(Clone, Copy)]
pub(crate) enum Root {
    Memory(Var),
    /// One of several places in a variable: the [`Choice`](super::shapes::Choice) with this number.
    Choice(u32),
    Slot(Slot),
    /// Something that does not change.
    Value(Value),
}

/// A part of a variable or of a value, with its indices evaluated.
#[derive(Clone)]
pub(crate) struct Place {
    pub root: Root,
    /// The indices from the root to the part. Outside memory, only one into a vector can be unknown
    /// or out of range.
    pub path: Args,
    /// The type at the end of the path.
    pub ty: Type,
    /// The elements that it is made of, if it is a sub-slice.
    pub window: Option<Window>,
}

impl Place {
    /// All of a root.
    pub fn new(root: Root, ty: Type) -> Self {
        Self { root, path: Args::new(), ty, window: None }
    }
}

/// Where a variable is.
#[derive(Clone)]
pub(crate) struct Home {
    pub bundle: Bundle,
    /// A flag that says whether it is assigned, if that is in doubt. See [`super::assigned`].
    pub is_assigned: Option<Slot>,
}

impl<'a> Lowerer<'a, '_> {
    /// A value as a place, so that its parts can be read.
    pub(crate) fn whole(&self, value: Value) -> Place {
        Place::new(Root::Value(value), self.ir.ty(value))
    }

    /// Whether a `goto` could pass this point by. Every path runs the entry block.
    pub(crate) fn may_skip(&self) -> bool {
        self.has_goto && self.ir.block.index() > 0
    }

    pub(crate) fn set_home(&mut self, local: Local, home: Home) {
        let number = self.program.locals[local].number as usize;
        let homes = &mut self.shared.homes;
        if number >= homes.len() {
            homes.resize(number + 1, Home { bundle: Bundle::Never, is_assigned: None });
        }
        homes[number] = home;
    }

    #[inline]
    fn home(&self, local: Local) -> &Home {
        &self.shared.homes[self.program.locals[local].number as usize]
    }

    #[inline]
    pub(crate) fn is_indirect_local(&self, local: Local) -> bool {
        let ty = self.concrete(self.program.locals[local].ty);
        !ty.is_basic() && self.program.types.is_indirect(ty)
    }

    /// Declares a variable. `may_skip` says that a `goto` could pass this point by.
    pub(crate) fn declare(&mut self, local: Local, value: Option<Value>, may_skip: bool) {
        // A reference that is assigned later gets its home then.
        let mut bundle = Bundle::Never;
        if value.is_some() || !self.is_indirect_local(local) {
            let ty = self.translate(self.concrete(self.program.locals[local].ty));
            // Lanes may get past an `unreachable!` without assigning it.
            let first = value.or_else(|| self.has_unreachable.then(|| self.zero(ty)));
            bundle = Bundle::Data(self.allocate(local, ty, first, may_skip || value.is_none()));
        }
        let is_assigned = (may_skip || value.is_none()).then(|| self.new_flag(value.is_some()));
        self.set_home(local, Home { bundle, is_assigned });
    }

    /// The same for a variable of any type, whose value has been copied.
    pub(crate) fn declare_bundle(&mut self, local: Local, value: Bundle, may_skip: bool) {
        let bundle = if self.is_indirect_local(local) {
            self.settle_in(local, value, may_skip)
        } else {
            let ty = self.concrete(self.program.locals[local].ty);
            let value = self.value_of(value, ty);
            return self.declare(local, Some(value), may_skip);
        };
        let is_assigned = may_skip.then(|| self.new_flag(true));
        self.set_home(local, Home { bundle, is_assigned });
    }

    /// The value of type `ty` that a bundle is or refers to. An item of a `for` may be a group even so.
    pub(crate) fn value_of(&mut self, bundle: Bundle, ty: reknit_sema::Ty) -> Value {
        match self.follow(bundle) {
            Bundle::Group(members) => {
                let types = self.program.member_types(ty, 0);
                let values: Args = members
                    .into_iter()
                    .zip(types)
                    .map(|(member, &ty)| self.value_of(member, ty))
                    .collect();
                self.construct(ty, None, &values)
            }
            other => {
                let place = self.place_of(other, ty);
                self.read(&place)
            }
        }
    }

    /// The home for a variable, or for a part of one, with its first value.
    #[inline]
    pub(crate) fn allocate(
        &mut self,
        local: Local,
        ty: Type,
        value: Option<Value>,
        may_skip: bool,
    ) -> Place {
        let data = &self.program.locals[local];
        let has_array = self.ir.types.has_array(ty);
        let place = match value {
            _ if ty == Type::UNIT => self.whole(self.unit),
            // A constant serves everywhere. Another value does only where its definition dominates.
            Some(value)
                if data.kind == LocalKind::Immutable
                    && (self.ir.function.as_const(value).is_some() || !has_array && !may_skip) =>
            {
                self.whole(value)
            }
            _ if has_array || data.is_borrowed => self.variable(data.name, ty, Space::Local),
            _ => Place::new(Root::Slot(self.slots.add(ty)), ty),
        };
        if let Some(value) = value {
            self.write(&place, value);
        }
        place
    }

    /// The root of what most names are: a variable that is outside memory and surely assigned.
    #[inline]
    pub(crate) fn plain_variable(&mut self, expr: &Expr) -> Option<Root> {
        let Meaning::Local(local) = self.program.meaning(expr) else { return None };
        let Home {
            bundle: Bundle::Data(Place { root: root @ (Root::Slot(_) | Root::Value(_)), .. }),
            is_assigned: None,
        } = *self.home(local)
        else {
            return None;
        };
        self.mentions += 1;
        Some(root)
    }

    /// Notes that a variable is read at `span`.
    fn mention(&mut self, local: Local, span: Span) {
        self.mentions += 1;
        if let Some(flag) = self.home(local).is_assigned {
            self.demand(local, flag, Assigned::OnEveryPath, span);
        }
    }

    /// Where a variable is that is named at `span`.
    pub(crate) fn variable_bundle(&mut self, local: Local, span: Span) -> Bundle {
        self.mention(local, span);
        self.home(local).bundle.clone()
    }

    /// Assigns a value, which has been copied, to what stands on the left of `=`.
    pub(crate) fn assign_to(&mut self, assignment: &Expr, target: &'a Expr<'a>, value: Bundle) {
        let ty = self.ty(target);
        let members = match (target.kind, self.program.meaning(target)) {
            _ if target.is_underscore() => return,
            (ExprKind::Tuple(members) | ExprKind::Array(members), _) => {
                let count = match self.program.types[ty] {
                    reknit_sema::TyKind::Array { len, .. } => {
                        self.program.types.length(len).unwrap_or(0) as usize
                    }
                    _ => self.program.member_types(ty, 0).len(),
                };
                reknit_sema::positions(members, |member| member.is_rest(), count)
                    .unwrap_or_default()
            }
            (ExprKind::Struct(literal), Meaning::Construct(item)) => {
                let index =
                    |name: reknit_syntax::ast::Name| self.program.field_index(item, name.symbol);
                literal
                    .fields
                    .iter()
                    .filter_map(|field| Some((index(field.name)?, field.value)))
                    .collect()
            }
            (_, Meaning::Swizzle(_)) => {
                let value = self.value_of(value, ty);
                let components = self.picked_components(target);
                self.at(assignment);
                return self.write_components(&components, value);
            }
            _ => return self.assign_whole(assignment, target, value),
        };
        for (index, member) in members {
            let part = self.member_of(value.clone(), ty, 0, index);
            self.assign_to(assignment, member, part);
        }
    }

    fn assign_whole(&mut self, assignment: &Expr, target: &'a Expr<'a>, value: Bundle) {
        let value = self.conform(value, self.ty(target));
        let Meaning::Local(local) = self.program.meaning(target) else {
            let target = self.bundle(target);
            self.at(assignment);
            return self.assign_bundle(target, value);
        };
        self.mentions += 1;
        let Home { bundle, is_assigned } = self.home(local).clone();
        if let Some(flag) = is_assigned {
            if self.program.locals[local].kind == LocalKind::Deferred {
                self.demand(local, flag, Assigned::OnNoPath, target.span);
            }
            self.set_flag(flag, true);
        }
        self.at(assignment);
        if let Bundle::Never = bundle {
            let bundle = self.settle_in(local, value, true);
            self.set_home(local, Home { bundle, is_assigned });
        } else {
            self.assign_bundle(bundle, value);
        }
    }

    /// Any expression as a place, after following its references. One that is not a part of a variable is
    /// evaluated.
    pub(crate) fn place(&mut self, expr: &'a Expr<'a>) -> Place {
        match (expr.kind, self.program.meaning(expr)) {
            (_, Meaning::Local(local)) => {
                self.mention(local, expr.span);
                match &self.home(local).bundle {
                    Bundle::Data(place) => place.clone(),
                    Bundle::Reference(reference) if let Bundle::Data(place) = &reference.to => {
                        place.clone()
                    }
                    other => self.place_of(other.clone(), self.ty(expr)),
                }
            }
            // A reference is its place, so `*` has no code.
            (ExprKind::Deref(inner), _) => self.place(inner),
            (ExprKind::Field { base, .. }, Meaning::Member(member)) if !self.is_group(base) => {
                let mut place = self.place(base);
                self.step_to_member(&mut place, self.program.types.peel(self.ty(base)), 0, member);
                place
            }
            (ExprKind::Index { base, index }, _) => match index.kind {
                ExprKind::Range(range) => self.sub_slice(expr, base, range),
                _ => self.element(base, index),
            },
            (kind, meaning)
                if self.is_indirect(expr)
                    || matches!((kind, meaning), (ExprKind::Field { .. }, Meaning::Member(_))) =>
            {
                let bundle = self.bundle(expr);
                self.place_of(bundle, self.ty(expr))
            }
            _ => {
                let value = self.value(expr);
                self.whole(value)
            }
        }
    }

    /// `base[index]`.
    fn element(&mut self, base: &'a Expr<'a>, index_expr: &'a Expr<'a>) -> Place {
        let mut place = self.place(base);
        let (mut index, is_constant) = self.maybe_constant(index_expr);
        if is_constant && let Some(number) = self.ir.as_int(index) {
            let len = self.written_len(base, &place);
            if number < 0 || len.is_some_and(|len| number >= len.into()) {
                let error =
                    Diagnostic::error(index_expr.span, format!("index {number} is out of range"));
                self.fail_if_run(match len {
                    Some(len) => error.label(format!("the length is {len}")),
                    None => error,
                });
                // If the program compiles, this never runs. But naga would refuse the index even so.
                index = self.u32(0);
            }
        }
        self.at(index_expr);
        if let Some(window) = place.window.take() {
            index = self.index_in(window, index);
        }
        // SPIR-V can take an element of an array value only by a constant index.
        let is_array = matches!(self.ir.types[place.ty], TypeData::Array(..));
        if is_array && self.known_member(place.ty, index).is_none() {
            self.at(base);
            place = self.in_memory(place, false);
        }
        self.step(&mut place, index);
        place
    }

    /// Narrows a place to one of its members.
    pub(crate) fn step(&mut self, place: &mut Place, index: Value) {
        place.ty = self.member_type(place.ty, index);
        place.path.push(index);
        if Some(place.ty) == self.translations.filler {
            *place = self.whole(self.unit);
        }
    }

    pub(crate) fn member_type(&self, whole: Type, index: Value) -> Type {
        // The index of a field is always known, and all elements have the type of the first.
        let member = self.known_member(whole, index).unwrap_or(0);
        self.ir.types.member(whole, member).expect("only what has members is indexed")
    }

    /// The index as a number, if it is a constant and the type has such a member.
    pub(crate) fn known_member(&self, ty: Type, index: Value) -> Option<u32> {
        let member = u32::try_from(self.ir.as_int(index)?).ok()?;
        (member < self.ir.types.member_count(ty)).then_some(member)
    }

    pub(crate) fn read(&mut self, place: &Place) -> Value {
        let mut value = match place.root {
            Root::Memory(var) => return self.load(var, place),
            Root::Choice(choice) => {
                return self.for_each_choice(choice, place, place.ty, Self::read);
            }
            Root::Slot(slot) => self.get(slot),
            Root::Value(value) => value,
        };
        for &index in &place.path {
            value = self.extract(value, index);
        }
        value
    }

    pub(crate) fn write(&mut self, place: &Place, value: Value) {
        match place.root {
            Root::Memory(var) => self.store(var, place, value),
            Root::Choice(choice) => {
                self.for_each_choice(choice, place, Type::UNIT, |this, chosen| {
                    this.write(chosen, value);
                    value
                });
            }
            Root::Slot(slot) if place.path.is_empty() => self.set(slot, value),
            Root::Slot(slot) => {
                let old = self.get(slot);
                let new = self.insert(old, &place.path, value);
                self.set(slot, new);
            }
            // This is a declaration's own value, or a write to a variable of type `()`.
            Root::Value(_) => {}
        }
    }

    fn extract(&mut self, whole: Value, index: Value) -> Value {
        let ty = self.member_type(self.ir.ty(whole), index);
        match self.known_member(self.ir.ty(whole), index) {
            Some(member) => self.ir.inst(Op::Extract(member), ty, &[whole]),
            None => self.ir.inst(Op::ExtractAt, ty, &[whole, index]),
        }
    }

    /// A copy of `whole` that has `part` at the end of a path.
    fn insert(&mut self, whole: Value, path: &[Value], part: Value) -> Value {
        let (index, rest) = (path[0], &path[1..]);
        let mut member = part;
        if !rest.is_empty() {
            let old = self.extract(whole, index);
            member = self.insert(old, rest, part);
        }
        let ty = self.ir.ty(whole);
        match self.known_member(ty, index) {
            Some(position) => self.ir.inst(Op::Insert(position), ty, &[whole, member]),
            None => self.ir.inst(Op::InsertAt, ty, &[whole, member, index]),
        }
    }
}
