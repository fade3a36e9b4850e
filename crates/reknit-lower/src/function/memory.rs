//! Variables in memory, and moving values to and from them.
//!
//! In SPIR-V the types in a buffer have a layout, and so differ from those of values. The emitter
//! therefore moves an aggregate member by member. For a long array that would be a great deal of
//! code, so here such an array is moved by a loop, through a temporary in local memory.

use reknit_ir::{Func, Op, Prim, Space, Span, Type, TypeData, Value, Var, VarData};
use reknit_sema::Instance;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::Name;

use super::Lowerer;
use super::places::{Place, Root};

/// An array with more numbers than this is *long*, and is moved, filled or compared by a loop.
pub(crate) const MOST_UNROLLED: u32 = 64;

/// About how many operands it takes to move or compare one member in straight code.
const OPERANDS_A_MEMBER: usize = 4;

/// What tells a local or a shared variable from all others.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Declaration {
    span: Span,
    ty: Type,
    /// How many variables of its type the function has made at that span before. A tuple with references
    /// in it has one for each member.
    nth: u32,
    /// Two instances of one helper may be under way at once, as through a closure.
    instance: Instance,
    /// A function of the library has its own for each call, so that they can leave memory once it is inlined.
    library_call: Option<Func>,
}

impl Lowerer<'_, '_> {
    /// All of a variable in memory.
    pub(crate) fn memory(&self, var: Var) -> Place {
        Place::new(Root::Memory(var), self.shared.vars[var].ty)
    }

    /// The memory for the variable that is declared with this name.
    pub(crate) fn variable(&mut self, name: Name, ty: Type, space: Space) -> Place {
        self.variable_at(name.span, self.program.ast.text(name), ty, space)
    }

    /// Local memory for the expression that is being lowered.
    fn temporary(&mut self, ty: Type) -> Place {
        self.variable_at(self.ir.span, "temporary", ty, Space::Local)
    }

    fn variable_at(&mut self, span: Span, name: &str, ty: Type, space: Space) -> Place {
        let count = self.declared_at.entry((span, ty)).or_default();
        let mut key = Declaration { span, ty, nth: 0, instance: self.instance, library_call: None };
        let mut shown = span;
        if space == Space::Local {
            key.nth = *count;
            *count += 1;
        }
        if let crate::version::Origin::Library { span: call, .. } = self.origin {
            shown = call;
            key.library_call = (space == Space::Local).then_some(self.func);
        }
        let vars = &mut self.shared.vars;
        let var = *self
            .shared
            .declared
            .entry(key)
            .or_insert_with(|| vars.push(VarData::new(name, ty, space, shown)));
        self.memory(var)
    }

    /// Reports a change to a local from outside the `par` loop around this point. The checker finds most,
    /// but cannot tell where a reference in a variable leads, or what a closure changes.
    pub(crate) fn check_change_in_par(&mut self, var: Var) {
        let data = &self.shared.vars[var];
        if let Some(par_loop) = self.par_loop
            && data.space == Space::Local
            && !par_loop.iter().any(|inside| inside.contains(data.span))
        {
            let error = Diagnostic::error(
                self.ir.span,
                format!("a `par` loop cannot change `{}`", data.name),
            )
            .also(data.span, "declared outside the loop, and each lane has its own copy")
            .help("name it in the loop's `reduce(…)`, declare it in the body, or use a buffer");
            self.shared.par_errors.push(self.program.blame(error, self.instance));
        }
    }

    /// The place itself if it is in memory, and else a copy that is. `mutable` says whether the
    /// result will be written.
    pub(crate) fn in_memory(&mut self, place: Place, mutable: bool) -> Place {
        if let Some(var) = self.variable_of(place.root) {
            if matches!(place.root, Root::Choice(_))
                || !mutable
                || !matches!(self.shared.vars[var].space, Space::Constant(_))
            {
                return place;
            }
            // This is a part of a value that was put in a table in order to be indexed. The table
            // serves every use of that value, so the write goes to a copy.
            let table = self.read(&self.memory(var));
            let copy = self.temporary(self.ir.ty(table));
            self.write(&copy, table);
            return Place { root: copy.root, ..place };
        }
        let value = self.read(&place);
        if !mutable && let Some(constant) = self.ir.function.as_const(value) {
            let space = Space::Constant(constant);
            let data = VarData::new("table", place.ty, space, self.shown_span());
            let var =
                *self.shared.tables.entry(constant).or_insert_with(|| self.shared.vars.push(data));
            return self.memory(var);
        }
        let copy = self.temporary(place.ty);
        self.write(&copy, value);
        copy
    }

    /// Whether a type is or holds an array, and has more than [`MOST_UNROLLED`] numbers.
    pub(crate) fn is_long(&self, ty: Type) -> bool {
        self.ir.types.has_array(ty) && self.ir.types.scalar_count(ty) > MOST_UNROLLED.into()
    }

    /// Whether a value of a type is moved to and from a variable by a loop.
    fn needs_loop(&self, var: Var, ty: Type) -> bool {
        !matches!(self.shared.vars[var].space, Space::Local | Space::Constant(_))
            && self.is_long(ty)
    }

    /// Reads a place that is a part of `var`.
    pub(crate) fn load(&mut self, var: Var, place: &Place) -> Value {
        if !self.needs_loop(var, place.ty) {
            return self.ir.inst(Op::Load(var), place.ty, &place.path);
        }
        let copy = self.temporary(place.ty);
        self.copy(place, &copy);
        self.read(&copy)
    }

    /// Writes a place that is a part of `var`.
    pub(crate) fn store(&mut self, var: Var, place: &Place, value: Value) {
        self.check_change_in_par(var);
        if self.needs_loop(var, place.ty) {
            let copy = self.in_memory(Place::new(Root::Value(value), place.ty), false);
            self.copy(&copy, place);
        } else {
            self.ir.access(Op::Store(var), Type::UNIT, &place.path, &[value]);
        }
    }

    /// Copies one place to another, in parts that are not long.
    fn copy(&mut self, from: &Place, to: &Place) {
        if self.is_long(from.ty) {
            return self.for_each_member(from, to, Self::copy);
        }
        let value = self.read(from);
        self.write(to, value);
    }

    /// Visits the members of two places of one type in step. For a long array it makes a loop, and
    /// `visit` adds that loop's body.
    pub(crate) fn for_each_member(
        &mut self,
        a: &Place,
        b: &Place,
        visit: impl Fn(&mut Self, &Place, &Place),
    ) {
        let visit_member = |this: &mut Self, index: Value| {
            let (mut a, mut b) = (a.clone(), b.clone());
            this.step(&mut a, index);
            this.step(&mut b, index);
            visit(this, &a, &b);
        };
        let count = self.ir.types.member_count(a.ty);
        if matches!(self.ir.types[a.ty], TypeData::Array(..)) && self.is_long(a.ty) {
            let count = self.u32(count);
            self.counted_loop(count, visit_member);
        } else if self.afford(OPERANDS_A_MEMBER * count as usize) {
            for position in 0..count {
                let index = self.u32(position);
                visit_member(self, index);
            }
        }
    }

    /// An array with one value in all elements, made by a loop.
    pub(crate) fn fill(&mut self, ty: Type, value: Value) -> Value {
        let array = self.temporary(ty);
        let len = self.len(&array);
        self.counted_loop(len, |this, index| {
            let mut element = array.clone();
            this.step(&mut element, index);
            this.write(&element, value);
        });
        self.read(&array)
    }

    /// Adds `for index in 0..count`, with the code that `body` adds.
    pub(crate) fn counted_loop(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let header = self.new_block();
        let inside = self.new_block();
        let done = self.new_block();
        let [zero, one] = [0, 1].map(|number| self.u32(number));
        let index = self.ir.function.add_param(header, Type::U32, self.ir.span);
        self.ir.jump(header, &[zero]);

        self.ir.move_to(header);
        let goes_on = self.ir.prim(Prim::Lt, &[index, count]);
        self.ir.branch(goes_on, inside, done);

        self.ir.move_to(inside);
        body(self, index);
        let next = self.ir.prim(Prim::Add, &[index, one]);
        self.ir.jump(header, &[next]);
        self.ir.move_to(done);
    }
}
