//! The IR has no pointers, so a helper with reference parameters is lowered once for each choice of
//! the variables that they lead into. Each such copy is an *instance*.
//!
//! ```text
//! fn bump(x: &mut u32) { *x += 1; }
//! bump(&mut a[i].count);  bump(&mut a[j].count);  bump(&mut b[i]);
//! ```
//!
//! The first two calls share an instance, whose referent is `a[_].count`, and pass it the index as
//! a value. The third gets another.

use reknit_ir::Var;
use reknit_syntax::ast::ItemId;
use smallvec::SmallVec;

/// A kernel or a helper, for one choice of what its reference parameters refer to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Instance {
    pub item: ItemId,
    /// One for each reference parameter, in order.
    pub referents: Vec<Referent>,
}

/// What is known at compile time of the place that a reference parameter refers to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Referent {
    pub var: Var,
    /// The way from the variable to the place.
    pub steps: SmallVec<[Step; 2]>,
    /// Whether it is a sub-slice. The caller then passes its start and its length, after the indices.
    pub is_sub_slice: bool,
}

/// A step into an aggregate.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    /// To this field of a struct.
    Field(u32),
    /// To an element or a component, whose index the caller passes.
    Index,
}

impl Referent {
    /// All of a variable.
    pub fn whole(var: Var) -> Self {
        Self { var, steps: SmallVec::new(), is_sub_slice: false }
    }
}
