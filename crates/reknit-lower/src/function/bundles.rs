//! References, closures, and tuples that hold those. The IR has no values for them, so they exist only
//! while a function is lowered, as *bundles*.
//!
//! A reference is the place that it refers to, so `*` and `&` take no code. A closure is a group of what it
//! captures. Where a bundle must pass to a callee or meet another at a join, it is split into a
//! [shape](super::shapes) and some values.

use reknit_ir::host::{Binding, BufferKind};
use reknit_ir::{Args, Inst, Op, Slot, Space, Type, TypeData, Value, VarData};
use reknit_sema::{Local, LocalKind, Meaning, Ty, TyKind};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind};

use super::Lowerer;
use super::places::{Place, Root};
use crate::version::{Access, Shape};

/// How many parts a closure may have. Closures that each capture two others have exponentially many,
/// and the functions here recurse on closures in closures.
const MOST_CAPTURED: usize = 500;

/// Where something of any type is. It is not read until that is asked for.
#[derive(Clone)]
pub(crate) enum Bundle {
    /// Something that holds no reference.
    Data(Place),
    /// The same, as a capture of a `move` closure that changes it. It must be in memory during a call.
    State(Place),
    Reference(Box<Reference>),
    /// A variable whose reference may be pointed elsewhere. Its values are in slots.
    Changing {
        shape: Shape,
        slots: Vec<Slot>,
        variable: Option<Local>,
    },
    /// The members of a tuple, or the captures of a closure.
    Group(Vec<Bundle>),
    /// What an expression gives that no lane gets to the end of.
    Never,
}

/// A reference. It never leads to another, since `&&T` can do nothing that `&T` cannot.
#[derive(Clone)]
pub(crate) struct Reference {
    pub access: Access,
    pub to: Bundle,
    /// The variable that it was taken to, if known. One that cannot change needs no memory, so the place
    /// may be just its value.
    pub variable: Option<Local>,
}

impl<'a> Lowerer<'a, '_> {
    /// Whether an expression's type is a reference or a closure, or a tuple that holds one.
    #[inline]
    pub(crate) fn is_indirect(&self, expr: &Expr) -> bool {
        let ty = self.ty(expr);
        !ty.is_basic() && self.program.types.is_indirect(ty)
    }

    /// Where an expression of any type is.
    pub(crate) fn bundle(&mut self, expr: &'a Expr<'a>) -> Bundle {
        let ty = self.ty(expr);
        match (expr.kind, self.program.meaning(expr)) {
            (ExprKind::Field { base, .. }, Meaning::Member(index)) if self.is_group(base) => {
                let whole = self.bundle(base);
                self.member_of(whole, self.ty(base), 0, index)
            }
            _ if !self.program.types.is_indirect(ty) => Bundle::Data(self.place(expr)),
            (_, Meaning::Local(local)) => self.variable_bundle(local, expr.span),
            (ExprKind::Borrow { place, .. }, _) => {
                let inner = self.bundle(place);
                self.at(expr);
                let mut reference = self.conform(inner, ty);
                if let Bundle::Reference(reference) = &mut reference {
                    reference.variable = self.variable_in(place).or(reference.variable);
                }
                reference
            }
            (ExprKind::Deref(reference), _) => {
                let reference = self.bundle(reference);
                self.conform(reference, ty)
            }
            (ExprKind::Tuple(members), _) => {
                let types = self.program.member_types(ty, 0);
                Bundle::Group(
                    members
                        .iter()
                        .zip(types)
                        .map(|(member, &ty)| self.evaluate_as(member, ty))
                        .collect(),
                )
            }
            (ExprKind::Closure(_), _) => self.closure(expr),
            (ExprKind::MethodCall { args, .. }, Meaning::View) => {
                let view = self.view(expr, args[0]);
                self.conform(view, ty)
            }
            _ => {
                let handle = self.control(expr);
                self.handles.remove(&handle).unwrap_or(Bundle::Never)
            }
        }
    }

    /// Whether an expression is a tuple that holds a reference, or refers to one.
    pub(crate) fn is_group(&self, expr: &Expr) -> bool {
        let types = &self.program.types;
        self.is_indirect(expr) && types.is_indirect(types.peel(self.ty(expr)))
    }

    /// The variable that a place is a part of, unless a reference leads there.
    fn variable_in(&self, mut place: &Expr) -> Option<Local> {
        while let ExprKind::Field { base, .. } | ExprKind::Index { base, .. } = place.kind {
            place = base;
        }
        let Meaning::Local(local) = self.program.meaning(place) else { return None };
        (!self.is_indirect(place)).then_some(local)
    }

    /// Evaluates an expression for a parameter or a variable of type `ty`.
    pub(crate) fn evaluate_as(&mut self, expr: &'a Expr<'a>, ty: Ty) -> Bundle {
        if !self.program.types.is_indirect(ty) {
            let value = self.value(expr);
            return Bundle::Data(self.whole(value));
        }
        let bundle = self.bundle(expr);
        self.at(expr);
        let bundle = self.conform(bundle, ty);
        self.snapshot(bundle)
    }

    /// The reference or the referent, whichever a type asks for. This does all that Rust does by itself:
    /// it borrows a method's receiver, follows references, and turns an array's into a slice's.
    pub(crate) fn conform(&mut self, bundle: Bundle, ty: Ty) -> Bundle {
        let (inner, variable) = match self.resolve(bundle) {
            Bundle::Reference(reference) => (reference.to, reference.variable),
            Bundle::Never => return Bundle::Never,
            other => (other, None),
        };
        let TyKind::Reference { mutable, .. } = self.program.types[ty] else { return inner };
        let is_slice = matches!(self.program.types[self.program.types.peel(ty)], TyKind::Slice(_));
        let to = self.pin(inner, mutable);
        Bundle::Reference(Box::new(Reference {
            access: Access { is_mutable: mutable, is_slice },
            to,
            variable,
        }))
    }

    /// The reference that a changing variable holds at this point. Any other bundle stays as it is.
    fn resolve(&mut self, bundle: Bundle) -> Bundle {
        let Bundle::Changing { shape, slots, variable } = bundle else { return bundle };
        let values: Args = slots.into_iter().map(|slot| self.get(slot)).collect();
        let mut values = values.into_iter();
        let mut bundle = self.assemble(&shape, &mut |_, _| {
            values.next().expect("a shape has a slot for each value")
        });
        if let Bundle::Reference(reference) = &mut bundle {
            reference.variable = variable;
        }
        bundle
    }

    /// What a bundle refers to, or itself if it is no reference.
    pub(crate) fn follow(&mut self, bundle: Bundle) -> Bundle {
        match self.resolve(bundle) {
            Bundle::Reference(reference) => reference.to,
            other => other,
        }
    }

    /// The place that a bundle is or refers to, which holds no reference. `ty` is the bundle's type.
    pub(crate) fn place_of(&mut self, bundle: Bundle, ty: Ty) -> Place {
        if let Bundle::Data(place) | Bundle::State(place) = self.follow(bundle) {
            return place;
        }
        // No lane gets here, or an error has been reported, so any place of the type will do.
        let mut ty = self.translate(self.program.types.peel(ty));
        if let TypeData::Slice(element) = self.ir.types[ty] {
            ty = self.ir.types.intern(TypeData::Array(element, 1));
        }
        if self.ir.types.is_unsized(ty) {
            // Only a buffer can have this type. The error keeps the module from being used.
            self.fail_if_run(Diagnostic::error(self.ir.span, "this reference leads nowhere"));
            let space = Space::Buffer(Binding::new(0, 0, BufferKind::Write));
            let var = self.shared.vars.push(VarData::new("nowhere", ty, space, self.ir.span));
            return self.memory(var);
        }
        let zero = self.zero(ty);
        self.in_memory(self.whole(zero), true)
    }

    /// Makes a bundle fit to be referred to: it goes to memory, or if it can only be read, may stay a value.
    pub(crate) fn pin(&mut self, bundle: Bundle, mutable: bool) -> Bundle {
        match self.resolve(bundle) {
            Bundle::Data(place) if place.ty == Type::UNIT => Bundle::Data(self.whole(self.unit)),
            Bundle::Data(place) => {
                let cannot_change = self
                    .variable_of(place.root)
                    .is_none_or(|var| matches!(self.shared.vars[var].space, Space::Constant(_)));
                if cannot_change && !mutable && !self.ir.types.has_array(place.ty) {
                    let value = self.read(&place);
                    return Bundle::Data(self.whole(value));
                }
                Bundle::Data(self.in_memory(place, mutable))
            }
            Bundle::State(place) => Bundle::State(self.in_memory(place, true)),
            Bundle::Group(members) => {
                Bundle::Group(members.into_iter().map(|member| self.pin(member, mutable)).collect())
            }
            other => other,
        }
    }

    /// A copy of what a bundle is now. What its references refer to is not copied.
    pub(crate) fn snapshot(&mut self, bundle: Bundle) -> Bundle {
        let copy = |this: &mut Self, place: Place| {
            let value = this.read(&place);
            this.whole(value)
        };
        match self.resolve(bundle) {
            Bundle::Data(place) => Bundle::Data(copy(self, place)),
            Bundle::State(place) => Bundle::State(copy(self, place)),
            Bundle::Group(members) => {
                Bundle::Group(members.into_iter().map(|member| self.snapshot(member)).collect())
            }
            other => other,
        }
    }

    /// A member of a tuple, a struct, an array or a variant, which a bundle of type `ty` is or refers to.
    pub(crate) fn member_of(&mut self, whole: Bundle, ty: Ty, variant: u32, index: u32) -> Bundle {
        match self.follow(whole) {
            Bundle::Group(mut members) => members.swap_remove(index as usize),
            Bundle::Data(mut place) | Bundle::State(mut place) => {
                self.step_to_member(&mut place, self.program.types.peel(ty), variant, index);
                Bundle::Data(place)
            }
            _ => Bundle::Never,
        }
    }

    /// Gives a variable's parts their homes. `may_skip` says that a `goto` could pass this point by.
    pub(crate) fn settle_in(&mut self, local: Local, value: Bundle, may_skip: bool) -> Bundle {
        let data = &self.program.locals[local];
        let may_change = may_skip || data.changes > 0 || data.kind == LocalKind::Deferred;
        match value {
            Bundle::Data(place) => {
                let value = self.read(&place);
                Bundle::Data(self.allocate(local, place.ty, Some(value), may_skip))
            }
            Bundle::State(place) => {
                let (value, state) =
                    (self.read(&place), self.variable(data.name, place.ty, Space::Local));
                self.write(&state, value);
                Bundle::State(state)
            }
            Bundle::Group(members) => Bundle::Group(
                members.into_iter().map(|member| self.settle_in(local, member, may_skip)).collect(),
            ),
            Bundle::Reference(ref reference) if may_change => {
                // A later assignment, even one further down in a loop, may lead anywhere in the same variable.
                let (shape, variable) = (self.widest_shape(&value), reference.variable);
                let mut values = Args::new();
                self.disassemble(value, &shape, &mut values);
                let slots = values
                    .iter()
                    .map(|&value| self.slots.add(self.ir.ty(value)))
                    .collect::<Vec<_>>();
                for (&slot, value) in slots.iter().zip(values) {
                    self.set(slot, value);
                }
                Bundle::Changing { shape, slots, variable }
            }
            other => other,
        }
    }

    /// Puts a value, which has been copied, where `target` is.
    pub(crate) fn assign_bundle(&mut self, target: Bundle, value: Bundle) {
        match (target, value) {
            (Bundle::Never, _) | (_, Bundle::Never) => {}
            (
                Bundle::Data(target) | Bundle::State(target),
                Bundle::Data(value) | Bundle::State(value),
            ) => {
                let value = self.read(&value);
                self.write(&target, value);
            }
            (Bundle::Group(targets), Bundle::Group(values)) => {
                for (target, value) in targets.into_iter().zip(values) {
                    self.assign_bundle(target, value);
                }
            }
            (Bundle::Changing { shape, slots, variable }, value) => {
                let own = self.shape_of(&value);
                let variables = [variable, value.variable()];
                if self
                    .merged_shape(&shape, &own, variables)
                    .is_some_and(|merged| self.require_same(&merged, &shape))
                {
                    let mut values = Args::new();
                    self.disassemble(value, &shape, &mut values);
                    for (slot, value) in slots.into_iter().zip(values) {
                        self.set(slot, value);
                    }
                }
            }
            _ => self.cannot_redirect(),
        }
    }

    pub(crate) fn cannot_redirect(&mut self) {
        let error = Diagnostic::error(
            self.ir.span,
            "a reference can be pointed elsewhere only by assigning to its own variable",
        )
        .note("that cannot be done through another reference, or from a closure")
        .help("change an index instead");
        self.fail(error);
    }

    /// Lets a bundle pass through the code for blocks, branches and loops, which deals in values. The
    /// *handle* is a value that stands in no block.
    pub(crate) fn handle(&mut self, bundle: Bundle) -> Value {
        let inst = Inst { op: Op::Param, ty: Type::UNIT, args: Args::new(), span: self.ir.span };
        let handle = self.ir.function.values.push(inst);
        self.handles.insert(handle, bundle);
        handle
    }

    /// The value of an expression, or if it has none in the IR, a handle.
    #[inline]
    pub(crate) fn result(&mut self, expr: &'a Expr<'a>) -> Value {
        if !self.is_indirect(expr) {
            return self.value(expr);
        }
        let bundle = self.evaluate_as(expr, self.ty(expr));
        self.handle(bundle)
    }

    /// The captures of a closure that is being made.
    fn closure(&mut self, expr: &Expr) -> Bundle {
        let info = &self.program.closures[&expr.id];
        let mut captures = Vec::new();
        self.at(expr);
        for capture in &info.captures {
            let data = &self.program.locals[capture.local];
            let home = self.variable_bundle(capture.local, expr.span);
            // There is no need to copy what is in memory and never changes.
            let stays = data.kind == LocalKind::Shared
                || data.kind == LocalKind::Immutable
                    && matches!(home, Bundle::Data(Place { root: Root::Memory(_), .. }));
            captures.push(match home {
                Bundle::Changing { .. } if capture.is_changed => {
                    self.cannot_redirect();
                    self.snapshot(home)
                }
                Bundle::Changing { .. } | Bundle::Reference(_) | Bundle::Never => {
                    self.snapshot(home)
                }
                _ if info.syntax.is_move
                    && !stays
                    && self.program.lengths.contains_key(&capture.local) =>
                {
                    let error = Diagnostic::error(
                        expr.span,
                        "`move` cannot copy an array that an override sizes",
                    );
                    self.fail(error.also(data.name.span, "this one").help("remove `move`"));
                    return Bundle::Never;
                }
                _ if info.syntax.is_move && !stays => {
                    let copy = self.snapshot(home);
                    if capture.is_changed { copy.into_state() } else { copy }
                }
                _ => {
                    let access = Access { is_mutable: capture.is_changed, is_slice: false };
                    Bundle::Reference(Box::new(Reference {
                        access,
                        to: self.pin(home, capture.is_changed),
                        variable: None,
                    }))
                }
            });
        }
        let closure = Bundle::Group(captures);
        if closure.part_count() > MOST_CAPTURED {
            let note = format!("the limit is {MOST_CAPTURED}, with those of the closures in it");
            self.fail(
                Diagnostic::error(expr.span, "this closure has too many captures").note(note),
            );
            return Bundle::Never;
        }
        closure
    }
}

impl Bundle {
    /// How many places and groups it is made of.
    fn part_count(&self) -> usize {
        match self {
            Self::Reference(reference) => reference.to.part_count(),
            Self::Group(members) => 1 + members.iter().map(Self::part_count).sum::<usize>(),
            Self::Data(_) | Self::State(_) | Self::Changing { .. } | Self::Never => 1,
        }
    }

    /// See [`Reference::variable`].
    pub fn variable(&self) -> Option<Local> {
        if let Self::Reference(reference) = self { reference.variable } else { None }
    }

    fn into_state(self) -> Self {
        match self {
            Self::Data(place) if place.ty != Type::UNIT => Self::State(place),
            Self::Group(members) => {
                Self::Group(members.into_iter().map(Self::into_state).collect())
            }
            other => other,
        }
    }
}
