//! The parts of a value that the analysis tells apart.
//!
//! Each component of a vector is a part, and so is each scalar of a struct. The elements of an
//! array share their parts, so `struct S { n: u32, at: [vec2<f32>; 9] }` has three: `n`, every
//! `at[i].x`, and every `at[i].y`. A struct that would have more than 64 has only one.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use cranelift_entity::SecondaryMap;
use reknit_ir::{Function, Inst, Module, Op, Prim, Type, TypeData, Value, Var};

/// A set of the parts of one value or variable, by their numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PartSet(u64);

impl PartSet {
    pub const NONE: Self = Self(0);
    /// Every part, whatever the type.
    pub const ALL: Self = Self(u64::MAX);

    /// The set of just this part.
    pub fn one(part: u32) -> Self {
        Self(1 << part)
    }

    /// The first `count` parts. There must be at least one.
    fn first(count: u32) -> Self {
        Self(u64::MAX >> (u64::BITS - count))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, part: u32) -> bool {
        self.0 >> part & 1 == 1
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..u64::BITS - self.0.leading_zeros()).filter(move |&part| self.contains(part))
    }
}

impl BitOr for PartSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for PartSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for PartSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// How the parts of a member relate to those that it has in the whole. Later variants say less.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// They are the same, one for one.
    Exact,
    /// One for one, but the other elements of an array have the same parts.
    Shared,
    /// Any of them may be any: the member is a vector's component at an unknown index, or lies in
    /// a struct that has one part.
    Blurred,
}

/// Where a member lies among the parts of the whole.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// The first part of the whole that the member has a share in.
    start: u32,
    /// How many it has a share in.
    count: u32,
    fit: Fit,
}

impl Window {
    /// The parts of the whole that the member has a share in.
    pub fn all(self) -> PartSet {
        PartSet(PartSet::first(self.count).0 << self.start)
    }

    /// The parts of the whole that lose their old value when the member is written.
    pub fn overwritten(self) -> PartSet {
        if self.fit == Fit::Exact { self.all() } else { PartSet::NONE }
    }

    /// The parts of the member that come from these parts of the whole.
    pub fn read(self, of_whole: PartSet) -> PartSet {
        let inside = of_whole & self.all();
        match self.fit {
            Fit::Blurred if !inside.is_empty() => PartSet::ALL,
            _ => PartSet(inside.0 >> self.start),
        }
    }

    /// The parts of the whole that these parts of the member go to.
    pub fn write(self, of_member: PartSet) -> PartSet {
        match self.fit {
            Fit::Blurred if !of_member.is_empty() => self.all(),
            _ => PartSet(of_member.0 << self.start) & self.all(),
        }
    }
}

/// How every type in a module is divided into parts.
pub(super) struct PartLayout<'a> {
    pub module: &'a Module,
    /// How many parts each type has.
    counts: SecondaryMap<Type, u32>,
    /// The first part of each field of a struct. Empty if the struct has too many to tell apart.
    field_starts: SecondaryMap<Type, Vec<u32>>,
}

impl<'a> PartLayout<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut counts = SecondaryMap::with_default(1);
        let mut field_starts = SecondaryMap::new();
        for ty in module.types.iter() {
            match &module.types[ty] {
                TypeData::Unit | TypeData::Scalar(_) | TypeData::Opaque(_) | TypeData::Tile(_) => {}
                TypeData::Vector(_, components) => counts[ty] = *components,
                TypeData::Array(element, _) | TypeData::Slice(element) => {
                    counts[ty] = counts[*element];
                }
                TypeData::Struct(_, fields) => {
                    let mut starts = Vec::new();
                    let mut count = 0;
                    for (_, field) in fields {
                        starts.push(count);
                        count += counts[*field];
                    }
                    if (1..=u64::BITS).contains(&count) {
                        counts[ty] = count;
                        field_starts[ty] = starts;
                    }
                }
            }
        }
        Self { module, counts, field_starts }
    }

    /// All the parts of a type.
    pub fn all(&self, ty: Type) -> PartSet {
        PartSet::first(self.counts[ty])
    }

    /// The window of a direct member. Only a struct's index is sure to be known.
    pub fn member(&self, ty: Type, index: Option<u32>) -> Window {
        let whole = |fit| Window { start: 0, count: self.counts[ty], fit };
        match (&self.module.types[ty], index) {
            (TypeData::Array(..) | TypeData::Slice(_), _) => whole(Fit::Shared),
            (&TypeData::Vector(_, components), Some(index)) if index < components => {
                Window { start: index, count: 1, fit: Fit::Exact }
            }
            (TypeData::Struct(_, fields), Some(index)) if !self.field_starts[ty].is_empty() => {
                let (_, field) = fields[index as usize];
                let start = self.field_starts[ty][index as usize];
                Window { start, count: self.counts[field], fit: Fit::Exact }
            }
            _ => whole(Fit::Blurred),
        }
    }

    /// The window, in its variable, of what a load or a store touches.
    pub fn window(&self, function: &Function, var: Var, access: &Inst) -> Window {
        let mut ty = self.module.vars[var].ty;
        let mut window = Window { start: 0, count: self.counts[ty], fit: Fit::Exact };
        let (path, _) = access.path();
        for &index in path {
            let index = self.known_index(function, index);
            let inner = self.member(ty, index);
            let fit = window.fit.max(inner.fit);
            window = Window { start: window.start + inner.start, count: inner.count, fit };
            // Once the window is blurred, further indices cannot narrow it.
            match self.module.types.member(ty, index.unwrap_or(0)) {
                Some(member) if fit != Fit::Blurred => ty = member,
                _ => break,
            }
        }
        window
    }

    /// The number that an index is, if it is a constant.
    fn known_index(&self, function: &Function, index: Value) -> Option<u32> {
        let bits = self.module.consts.component(function.as_const(index)?, 0)?;
        Some(bits as u32)
    }

    /// Whether each part of an instruction's result is simply a part of one of its arguments.
    pub fn is_copy(&self, function: &Function, inst: &Inst) -> bool {
        let whole = match inst.op {
            Op::Swizzle(_) => return true,
            Op::Extract(_) => function[inst.args[0]].ty,
            Op::Insert(_) | Op::Construct => inst.ty,
            _ => return false,
        };
        self.member(whole, Some(0)).fit == Fit::Exact
    }

    /// The parts of an instruction's result that depend on these parts of the argument at
    /// `position`.
    pub fn affected(
        &self,
        function: &Function,
        inst: &Inst,
        position: usize,
        parts: PartSet,
    ) -> PartSet {
        let argument_type = function[inst.args[position]].ty;
        let affected = match inst.op.plain() {
            Op::Extract(index) => self.member(argument_type, Some(index)).read(parts),
            Op::Insert(index) if position == 0 => {
                parts.without(self.member(inst.ty, Some(index)).overwritten())
            }
            Op::Insert(index) => self.member(inst.ty, Some(index)).write(parts),
            Op::InsertAt if position == 0 => parts,
            // A vector may be made of smaller vectors.
            Op::Construct if inst.ty.scalar().is_some() => {
                let earlier = inst.args[..position].iter();
                let offset: u32 = earlier.map(|&arg| function[arg].ty.components()).sum();
                PartSet(parts.0 << offset)
            }
            Op::Construct => self.member(inst.ty, Some(position as u32)).write(parts),
            Op::Swizzle(picks) => {
                let mut picked = PartSet::NONE;
                for (component, pick) in (0..).zip(picks) {
                    if parts.contains(pick.into()) {
                        picked |= PartSet::one(component);
                    }
                }
                picked
            }
            op if acts_by_component(op) && argument_type.components() == inst.ty.components() => {
                parts
            }
            _ => PartSet::ALL,
        };
        affected & self.all(inst.ty)
    }
}

/// Whether each component of the result depends only on the same component of an argument, if that
/// argument is a vector of the same size.
fn acts_by_component(op: Op) -> bool {
    match op {
        Op::Prim(prim) => prim.acts_by_component() || prim == Prim::Scale,
        Op::Convert | Op::FromBits => true,
        _ => false,
    }
}
