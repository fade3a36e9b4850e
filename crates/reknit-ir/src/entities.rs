//! The handles by which the parts of a module name each other. Each is an index into a table.

use cranelift_entity::{EntityRef, EntitySet, entity_impl};

/// A range of bytes in the source text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// The byte after the last.
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of a later one.
    pub fn to(self, later: Self) -> Self {
        Self { start: self.start, end: later.end }
    }

    /// Whether all of another span lies in this one.
    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// An instruction, a block parameter or a constant of one function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A variable that is assigned many times, until [`crate::ssa`] turns it into values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

/// A function of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Func(u32);
entity_impl!(Func, "f");

/// A variable in memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(u32);
entity_impl!(Var, "m");

/// A specialization constant: a scalar that is fixed when the host makes a pipeline.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spec(u32);
entity_impl!(Spec, "o");

/// A text of a module, which [`Op::Print`](crate::Op::Print) shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Message(u32);
entity_impl!(Message, "message");

/// The set of some handles. `EntitySet` cannot be collected into.
pub fn set_of<K: EntityRef>(items: impl IntoIterator<Item = K>) -> EntitySet<K> {
    let mut set = EntitySet::new();
    set.extend(items);
    set
}
