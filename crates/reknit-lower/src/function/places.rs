//! Variables and their parts.
//!
//! A variable lives in one of three ways. One that never changes is simply an SSA value, and one
//! that does is a slot. One that is borrowed, or holds an array and so may be indexed at run time,
//! is in memory. A [`Place`] is any of those with a path of indices, and hides the difference: to
//! write `v.x` is a store if `v` is in memory, and otherwise makes a new vector.

use reknit_ir::{Args, Op, Slot, Space, Type, TypeData, Value, Var};
use reknit_sema::{Local, LocalKind, Meaning};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind};

use super::Lowerer;
use super::assigned::Assigned;
use super::slices::Window;

/// What a place is a part of.
#[derive(Clone, Copy)]
pub(crate) enum Root {
    Memory(Var),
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
    pub place: Place,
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
        if number >= self.homes.len() {
            self.homes.resize(number + 1, None);
        }
        self.homes[number] = Some(home);
    }

    #[inline]
    fn home(&self, local: Local) -> &Home {
        let home = self.homes[self.program.locals[local].number as usize].as_ref();
        home.expect("a variable is declared before it is named")
    }

    /// Declares a variable. `may_skip` says that a `goto` could pass this point by.
    pub(crate) fn declare(&mut self, local: Local, value: Option<Value>, may_skip: bool) {
        let data = &self.program.locals[local];
        let ty = self.translate(data.ty);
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
        let mut is_assigned = None;
        if may_skip || value.is_none() {
            let flag = self.slots.add(Type::BOOL);
            self.set_flag(flag, value.is_some());
            is_assigned = Some(flag);
        }
        self.set_home(local, Home { place, is_assigned });
    }

    /// The root of what most names are: a variable that is outside memory and surely assigned.
    #[inline]
    pub(crate) fn plain_variable(&mut self, expr: &Expr) -> Option<Root> {
        let Meaning::Local(local) = self.program.meaning(expr) else { return None };
        let home = self.home(local);
        let root = home.place.root;
        if home.is_assigned.is_some() || matches!(root, Root::Memory(_)) {
            return None;
        }
        self.mentions += 1;
        Some(root)
    }

    /// The place on the left of `=`. A whole variable is assigned from here on.
    pub(crate) fn assigned_place(&mut self, expr: &'a Expr<'a>) -> Place {
        let Meaning::Local(local) = self.program.meaning(expr) else { return self.place(expr) };
        self.mentions += 1;
        let Home { place, is_assigned } = self.home(local).clone();
        if let Some(flag) = is_assigned {
            if self.program.locals[local].kind == LocalKind::Deferred {
                self.demand(local, flag, Assigned::OnNoPath, expr.span);
            }
            self.set_flag(flag, true);
        }
        place
    }

    /// Any expression as a place. One that is not a part of a variable is evaluated.
    pub(crate) fn place(&mut self, expr: &'a Expr<'a>) -> Place {
        match (expr.kind, self.program.meaning(expr)) {
            (_, Meaning::Local(local)) => {
                self.mentions += 1;
                let Home { place, is_assigned } = self.home(local).clone();
                if let Some(flag) = is_assigned {
                    self.demand(local, flag, Assigned::OnEveryPath, expr.span);
                }
                place
            }
            // A reference is its place, so neither `*` nor `&` has any code.
            (ExprKind::Deref(inner) | ExprKind::Borrow { place: inner, .. }, _) => {
                self.place(inner)
            }
            (ExprKind::Field { base, .. }, Meaning::Member(member)) => {
                let mut place = self.place(base);
                let index = self.u32(member);
                self.step(&mut place, index);
                place
            }
            (ExprKind::Index { base, index }, _) => match index.kind {
                ExprKind::Range(range) => self.sub_slice(expr, base, range),
                _ => self.element(base, index),
            },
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
    }

    fn member_type(&self, whole: Type, index: Value) -> Type {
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
