//! Variables and their parts. A variable is an SSA value unless it holds an array or is borrowed.

use reknit_ir::{Args, Op, Slot, Space, Type, TypeData, Value, Var};

use super::Lowerer;
use super::slices::Window;
use crate::Diagnostic;
use crate::check::{Local, LocalKind, Meaning};
use crate::syntax::ast::{Expr, Kind};

#[derive(Clone, Copy)]
pub(super) enum Root {
    Memory(Var),
    Slot(Slot),
    /// Something that does not change.
    Value(Value),
}

#[derive(Clone)]
pub(super) struct Place {
    pub root: Root,
    /// Outside memory, only an index into a vector can be unknown or out of range.
    pub path: Args,
    /// The type at the end of the path.
    pub ty: Type,
    /// The elements that it is made of, if it is a sub-slice.
    pub window: Option<Window>,
}

impl Place {
    pub fn new(root: Root, ty: Type) -> Self {
        Self { root, path: Args::new(), ty, window: None }
    }
}

pub(super) struct Home {
    pub place: Place,
    /// Whether it is assigned, if that is in doubt.
    flag: Option<Slot>,
}

impl Lowerer<'_> {
    pub(super) fn whole(&self, value: Value) -> Place {
        Place::new(Root::Value(value), self.b.ty(value))
    }

    /// Whether a `goto` could pass this point by. Every path runs the entry block.
    pub(super) fn may_skip(&self) -> bool {
        self.b.block.index() > 0 && !self.labels.is_empty()
    }

    /// Gives a variable its place. `in_doubt` says that it may be used before it is assigned.
    pub(super) fn settle(&mut self, local: Local, place: Place, in_doubt: bool) -> Option<Slot> {
        let flag = in_doubt.then(|| self.slots.add(Type::BOOL));
        let number = self.tables.locals[local].number as usize;
        self.homes.resize_with(self.homes.len().max(number + 1), || None);
        self.homes[number] = Some(Home { place, flag });
        flag
    }

    /// Where a variable is, once its declaration has been lowered.
    #[inline]
    pub(super) fn home(&self, local: Local) -> Option<&Home> {
        self.homes.get(self.tables.locals[local].number as usize)?.as_ref()
    }

    /// The place and the flag of a variable that is named.
    fn mention(&mut self, local: Local) -> (Place, Option<Slot>) {
        self.mentions += 1;
        let home = self.home(local).expect("a variable is declared before it is named");
        (home.place.clone(), home.flag)
    }

    /// Declares a variable. `may_skip` says that a `goto` could pass this point by.
    pub(super) fn declare(&mut self, local: Local, value: Option<Value>, may_skip: bool) {
        let data = &self.tables.locals[local];
        let (ty, is_fixed) = (data.ty, data.kind == LocalKind::Immutable);
        let has_array = self.b.types.has_array(ty);
        let place = match value {
            _ if ty == Type::UNIT => self.whole(self.unit),
            Some(value)
                if is_fixed
                    && (self.b.function.as_const(value).is_some() || !has_array && !may_skip) =>
            {
                self.whole(value)
            }
            _ if has_array || data.is_borrowed => {
                self.variable(self.ast.text(data.name), ty, Space::Local, data.name.span)
            }
            _ => Place::new(Root::Slot(self.slots.add(ty)), ty),
        };
        if let Some(value) = value {
            self.write(&place, value);
        }
        if let Some(flag) = self.settle(local, place, may_skip || value.is_none()) {
            self.set_flag(flag, value.is_some());
        }
    }

    /// What most names are: a variable that is outside memory and surely assigned.
    #[inline]
    pub(super) fn plain_variable(&mut self, expr: Expr) -> Option<Root> {
        let Meaning::Local(local) = self.tables.meanings[expr] else { return None };
        match *self.home(local)? {
            Home {
                place: Place { root: root @ (Root::Slot(_) | Root::Value(_)), .. },
                flag: None,
            } => {
                self.mentions += 1;
                Some(root)
            }
            _ => None,
        }
    }

    /// The place that is assigned whole or in part.
    pub(super) fn assigned_place(&mut self, expr: Expr) -> Place {
        let (Kind::Name(name), Meaning::Local(local)) =
            (&self.ast[expr], self.tables.meanings[expr])
        else {
            return self.place(expr);
        };
        let (place, flag) = self.mention(local);
        if let Some(flag) = flag {
            if self.tables.locals[local].kind == LocalKind::Deferred {
                self.demand(local, flag, false, name.span);
            }
            self.set_flag(flag, true);
        }
        place
    }

    /// Any node as a place; one that is not a part of a variable is evaluated.
    pub(super) fn place(&mut self, expr: Expr) -> Place {
        match (&self.ast[expr], self.tables.meanings[expr]) {
            (Kind::Name(name), Meaning::Local(local)) => {
                let (place, flag) = self.mention(local);
                if let Some(flag) = flag {
                    self.demand(local, flag, true, name.span);
                }
                place
            }
            (&Kind::Deref(of) | &Kind::Borrow { of, .. }, _) => self.place(of),
            (&Kind::Field(of, _), Meaning::Member(member)) => {
                let (mut place, index) = (self.place(of), self.u32(member));
                self.step(&mut place, index);
                place
            }
            (&Kind::Index(of, range), _)
                if let Kind::Range { start, end, inclusive } = self.ast[range] =>
            {
                self.slice(expr, of, [start, end], inclusive)
            }
            (&Kind::Index(of, index), _) => self.element(of, index),
            _ => {
                let value = self.value(expr);
                self.whole(value)
            }
        }
    }

    fn element(&mut self, of: Expr, index_expr: Expr) -> Place {
        let mut place = self.place(of);
        let (mut index, is_constant) = self.maybe_constant(index_expr);
        let len = self.written_len(of, &place);
        if let Some(number) = self
            .b
            .as_int(index)
            .filter(|&i| is_constant && (i < 0 || len.is_some_and(|len| i >= len.into())))
        {
            let error = Diagnostic::error(
                self.ast.span(index_expr),
                format!("index {number} is out of range"),
            );
            let label = len.map(|len| format!("the length is {len}"));
            self.fail_if_run(label.into_iter().fold(error, Diagnostic::label));
            // If the program compiles, this never runs. But naga would refuse the index even so.
            index = self.u32(0);
        }
        self.at(index_expr);
        let index = place.window.take().map_or(index, |window| self.index_in(window, index));
        if matches!(self.b.types[place.ty], TypeData::Array(..))
            && self.known_member(place.ty, index).is_none()
        {
            self.at(of);
            place = self.in_memory(place, false);
        }
        self.step(&mut place, index);
        place
    }

    pub(super) fn step(&mut self, place: &mut Place, index: Value) {
        let member = self.known_member(place.ty, index).unwrap_or(0);
        place.ty = self.b.types.member(place.ty, member).unwrap_or(Type::UNIT);
        place.path.push(index);
    }

    /// The index as a number, if it is a constant in range.
    pub(super) fn known_member(&self, ty: Type, index: Value) -> Option<u32> {
        u32::try_from(self.b.as_int(index)?)
            .ok()
            .filter(|&member| member < self.b.types.member_count(ty))
    }

    fn extract(&mut self, whole: Value, index: Value) -> Value {
        let member = self.known_member(self.b.ty(whole), index);
        let ty = self.b.types.member(self.b.ty(whole), member.unwrap_or(0)).unwrap_or(Type::UNIT);
        match member {
            Some(member) => self.b.inst(Op::Extract(member), ty, &[whole]),
            None => self.b.inst(Op::ExtractAt, ty, &[whole, index]),
        }
    }

    pub(super) fn read(&mut self, place: &Place) -> Value {
        let whole = match place.root {
            Root::Memory(var) => return self.load(var, place),
            Root::Slot(slot) => self.get(slot),
            Root::Value(value) => value,
        };
        place.path.iter().fold(whole, |whole, &index| self.extract(whole, index))
    }

    pub(super) fn write(&mut self, place: &Place, value: Value) {
        match place.root {
            Root::Memory(var) => self.store(var, place, value),
            Root::Slot(slot) => {
                let value = match &place.path[..] {
                    [] => value,
                    path => {
                        let whole = self.get(slot);
                        self.insert(whole, path, value)
                    }
                };
                self.set(slot, value);
            }
            Root::Value(_) => {}
        }
    }

    fn insert(&mut self, whole: Value, path: &[Value], mut value: Value) -> Value {
        if path.len() > 1 {
            let part = self.extract(whole, path[0]);
            value = self.insert(part, &path[1..], value);
        }
        let ty = self.b.ty(whole);
        match self.known_member(ty, path[0]) {
            Some(member) => self.b.inst(Op::Insert(member), ty, &[whole, value]),
            None => self.b.inst(Op::InsertAt, ty, &[whole, value, path[0]]),
        }
    }
}
