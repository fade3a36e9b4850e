//! Variables in memory, and moving values to and from them.

use reknit_ir::{Edge, Op, Prim, Space, Span, Terminator, Type, TypeData, Value, Var, VarData};

use super::Lowerer;
use super::places::{Place, Root};

/// A buffer's types differ from those of values in SPIR-V, so a value is moved member by member.
/// An array with more numbers than this is moved by a loop.
pub(super) const MOST_UNROLLED: u32 = 64;

impl Lowerer<'_> {
    pub(super) fn memory(&self, var: Var) -> Place {
        Place::new(Root::Memory(var), self.shared.vars[var].ty)
    }

    /// The variable that is declared at `span`.
    pub(super) fn variable(&mut self, name: &str, ty: Type, space: Space, span: Span) -> Place {
        let (vars, declared) = (&mut self.shared.vars, &mut self.shared.declared);
        let var = *declared
            .entry((span, ty))
            .or_insert_with(|| vars.push(VarData { name: name.into(), ty, space, span }));
        self.memory(var)
    }

    fn temporary(&mut self, ty: Type) -> Place {
        self.variable("temporary", ty, Space::Local, self.b.span)
    }

    /// The place itself if it is in memory, else a copy that is.
    pub(super) fn in_memory(&mut self, place: Place, mutable: bool) -> Place {
        if let Root::Memory(var) = place.root {
            if !mutable || !matches!(self.shared.vars[var].space, Space::Constant(_)) {
                return place;
            }
            // A part of a value that was put in a table in order to be indexed.
            let table = self.read(&self.memory(var));
            let copy = self.temporary(self.b.ty(table));
            self.write(&copy, table);
            return Place { root: copy.root, ..place };
        }
        let value = self.read(&place);
        if !mutable && let Some(constant) = self.b.function.as_const(value) {
            let data = VarData {
                name: "table".into(),
                ty: place.ty,
                space: Space::Constant(constant),
                span: self.b.span,
            };
            let var =
                *self.shared.tables.entry(constant).or_insert_with(|| self.shared.vars.push(data));
            return self.memory(var);
        }
        let copy = self.temporary(place.ty);
        self.write(&copy, value);
        copy
    }

    fn needs_loop(&self, var: Var, ty: Type) -> bool {
        !matches!(self.shared.vars[var].space, Space::Local | Space::Constant(_))
            && self.is_long(ty)
    }

    pub(super) fn is_long(&self, ty: Type) -> bool {
        self.b.types.has_array(ty) && self.b.types.scalar_count(ty) > MOST_UNROLLED.into()
    }

    pub(super) fn load(&mut self, var: Var, place: &Place) -> Value {
        if !self.needs_loop(var, place.ty) {
            return self.b.inst(Op::Load(var), place.ty, &place.path);
        }
        let copy = self.temporary(place.ty);
        self.copy(place, &copy);
        self.read(&copy)
    }

    pub(super) fn store(&mut self, var: Var, place: &Place, value: Value) {
        if self.needs_loop(var, place.ty) {
            let copy = self.in_memory(Place::new(Root::Value(value), place.ty), false);
            self.copy(&copy, place);
        } else {
            self.b.access(Op::Store(var), Type::UNIT, &place.path, &[value]);
        }
    }

    fn copy(&mut self, from: &Place, to: &Place) {
        if self.is_long(from.ty) {
            return self.for_each_member(from, to, Self::copy);
        }
        let value = self.read(from);
        self.write(to, value);
    }

    /// Visits the members of two places of one type in step; those of a long array, by a loop.
    pub(super) fn for_each_member(
        &mut self,
        a: &Place,
        b: &Place,
        visit: impl Fn(&mut Self, &Place, &Place),
    ) {
        let member = |this: &mut Self, index: Value| {
            let (mut a, mut b) = (a.clone(), b.clone());
            this.step(&mut a, index);
            this.step(&mut b, index);
            visit(this, &a, &b);
        };
        let count = self.b.types.member_count(a.ty);
        if matches!(self.b.types[a.ty], TypeData::Array(..)) && self.is_long(a.ty) {
            self.times(count, member);
        } else if self.afford(4 * count as usize) {
            for position in 0..count {
                let index = self.u32(position);
                member(self, index);
            }
        }
    }

    /// An array with one value in all elements, made by a loop.
    pub(super) fn fill(&mut self, ty: Type, value: Value) -> Value {
        let array = self.temporary(ty);
        self.times(self.b.types.member_count(ty), |this, index| {
            let mut element = array.clone();
            this.step(&mut element, index);
            this.write(&element, value);
        });
        self.read(&array)
    }

    fn times(&mut self, count: u32, body: impl FnOnce(&mut Self, Value)) {
        let [header, inside, done] = [(); 3].map(|()| self.b.function.add_block());
        let [zero, one, count] = [0, 1, count].map(|number| self.u32(number));
        let index = self.b.function.add_param(header, Type::U32, self.b.span);
        self.b.jump(header, &[zero]);
        self.b.move_to(header);
        let more = self.b.prim(Prim::Lt, &[index, count]);
        self.b.end(Terminator::Branch(more, [inside, done].map(Edge::from)));
        self.b.move_to(inside);
        body(self, index);
        let next = self.b.prim(Prim::Add, &[index, one]);
        self.b.jump(header, &[next]);
        self.b.move_to(done);
    }
}
