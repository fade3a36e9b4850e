//! The IR has no pointers, so an instance with reference parameters is lowered once for each choice of
//! the variables that they lead into. Each such copy is a *version*.
//!
//! ```text
//! fn bump(x: &mut u32) { *x += 1; }
//! bump(&mut a[i].count);  bump(&mut a[j].count);  bump(&mut b[i]);
//! ```
//!
//! The first two calls share a version, whose referent is `a[_].count`, and pass it the index as a
//! value. The third gets another. A closure is passed as the references and the values that it captures.

use reknit_ir::{Func, Span, Type, Var};
use reknit_sema::Instance;
use smallvec::SmallVec;

/// An instance, for one choice of what its references refer to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Version {
    pub instance: Instance,
    /// One for each parameter that holds a reference or a closure, in order. For a closure, that of its
    /// captures comes first.
    pub shapes: Vec<Shape>,
    pub origin: Origin,
}

/// What else keeps a version apart from the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// Nothing.
    Helper,
    /// It is the entry point at this position.
    Kernel(usize),
    /// A function of the library has a version for each call. So the optimizer always inlines it, and its
    /// instructions can have the `span` of the program's own call.
    Library { caller: Func, span: Span },
}

/// The part of a [bundle](crate::function::bundles) that is known at compile time. The rest is a list of
/// values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    /// One value, or none if the type is `()`.
    Value(Type),
    /// A place in memory.
    Memory(Referent),
    /// What a `move` closure has captured and changes.
    State(Box<Shape>),
    Reference {
        access: Access,
        to: Box<Shape>,
    },
    Group(Vec<Shape>),
}

/// What the type of a reference says.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub is_mutable: bool,
    pub is_slice: bool,
}

/// What is known at compile time of a place in memory.
///
/// Its values are the number of the route if there are several, the indices of each route, and for a
/// sub-slice its start and its length.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Referent {
    pub var: Var,
    /// The ways from the variable that may lead to the place. `if c { &p.x } else { &p.y }` has two.
    pub routes: SmallVec<[Route; 1]>,
    pub is_sub_slice: bool,
}

pub(crate) type Route = SmallVec<[Step; 2]>;

/// A step into an aggregate.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    /// To this field of a struct.
    Field(u32),
    /// To an element or a component, whose index is a value.
    Index,
}

impl Shape {
    /// A reference to all of a variable.
    pub fn whole(var: Var, access: Access) -> Self {
        let referent = Referent { var, routes: [Route::new()].into(), is_sub_slice: false };
        Self::Reference { access, to: Box::new(Self::Memory(referent)) }
    }
}
