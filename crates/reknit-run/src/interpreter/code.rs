//! The decoded form of a kernel: one list of steps for all its functions, over one file of
//! registers for each lane. Nothing recurses, so every value has registers of its own, one for
//! each scalar in it.

use std::rc::Rc;

use reknit_ir::{Atomic, Op, Prim, Scalar, Span, Type, Var};

/// The index of a register.
pub type Reg = usize;

/// The contents of a register.
#[derive(Clone, Copy, Default)]
pub struct Word {
    pub bits: u64,
    /// Present if the bits depend on a shuffle that had no source.
    pub poison: Option<Poison>,
}

impl From<u64> for Word {
    fn from(bits: u64) -> Self {
        Self { bits, poison: None }
    }
}

/// A shuffle from a lane that did not take part.
#[derive(Clone, Copy)]
pub struct Poison {
    pub step: u32,
    /// The lane that asked.
    pub lane: u16,
    /// The `lane_id()` that it asked for, unless the subgroup has no such lane.
    pub source: Option<u8>,
}

/// The position built-ins. Each has three registers at the start of the file, in this order.
pub const POSITIONS: [Prim; 10] = [
    Prim::GlobalId,
    Prim::WorkgroupId,
    Prim::LocalId,
    Prim::NumWorkgroups,
    Prim::WorkgroupSize,
    Prim::LocalIndex,
    Prim::LaneId,
    Prim::SubgroupId,
    Prim::NumSubgroups,
    Prim::SubgroupSize,
];

/// One index of a path.
pub struct Index {
    pub reg: Reg,
    pub scalar: Scalar,
    pub len: u64,
    pub stride: usize,
}

/// A part of a variable or vector: `base`, plus each index times its stride. It counts registers
/// for what a lane holds, and bytes for memory.
pub struct Path {
    /// The variable; `None` for a vector that is a value.
    pub var: Option<Var>,
    pub base: usize,
    pub indices: Vec<Index>,
}

/// A part of a variable in memory.
pub struct Place {
    pub var: Var,
    pub path: Path,
    /// The offset and size of each of its scalars, in bytes.
    pub scalars: Rc<[(usize, usize)]>,
}

/// Where an instruction stands in its function. Lanes are ordered by it.
pub struct Site {
    /// The rank of the header and the iteration count of each region around it, outermost first.
    pub regions: Vec<(u32, Reg)>,
    /// The rank of its block, and its index there.
    pub at: [u32; 2],
    /// Whether each of the regions has one entry, and so has iterations.
    pub natural: bool,
}

/// A convergent instruction.
pub struct Meeting {
    pub prim: Prim,
    /// The type of the first argument.
    pub ty: Type,
    pub to: Reg,
    pub args: [Reg; 2],
    pub site: Site,
}

/// A choice that `#[uniform]` says all lanes at the site make alike.
pub struct Claim {
    pub site: Site,
    /// Where the lane goes.
    pub target: u32,
    /// The iteration count of the loop that it leaves, if the claim is a loop's.
    pub iteration: Option<Reg>,
    /// The branch or loop that makes the claim.
    pub span: Span,
}

/// An index into [`Program::labels`].
pub type Label = usize;

pub enum Step {
    /// An operation on one component.
    Component {
        prim: Prim,
        scalar: Scalar,
        to: Reg,
        args: [Reg; 3],
    },
    Convert {
        from: Scalar,
        scalar: Scalar,
        to: Reg,
        arg: Reg,
    },
    /// An operation on whole vectors of type `t`.
    Vector {
        op: Op,
        t: Type,
        result: Type,
        to: Reg,
        args: [Reg; 2],
    },
    Move {
        to: Reg,
        from: Reg,
    },
    Copy {
        to: Reg,
        from: Reg,
        len: usize,
    },
    /// Reads registers at a path.
    Get {
        to: Reg,
        path: Path,
        len: usize,
    },
    /// Writes registers at a path.
    Set {
        from: Reg,
        path: Path,
        len: usize,
    },
    Load {
        to: Reg,
        place: Place,
    },
    Store {
        from: Reg,
        place: Place,
    },
    Atomic {
        atomic: Atomic,
        scalar: Scalar,
        to: Reg,
        args: [Reg; 2],
        place: Place,
    },
    /// Shows a message, with these registers in its holes.
    Print(reknit_ir::Message, Vec<(Scalar, Reg)>),
    Fence,
    Meet(Meeting),
    Check(Claim),
    Par(super::independence::Event),
    /// Counts an arrival at a header, from outside its region or from inside.
    Count {
        counter: Reg,
        first: bool,
    },
    Jump(Label),
    Branch(Reg, [Label; 2]),
    /// The cases, sorted, and the default.
    Switch(Reg, Vec<(u32, Label)>, Label),
    Call(Label, Site),
    Return,
    Unreachable,
}

#[derive(Default)]
pub struct Program {
    pub steps: Vec<Step>,
    /// The source of each step.
    pub spans: Vec<Span>,
    /// The step that each label stands for.
    pub labels: Vec<usize>,
    pub entry: Label,
    /// A lane's registers at the start, with the constants in place.
    pub registers: Vec<Word>,
    /// The registers that hold local variables.
    pub locals: Vec<std::ops::Range<Reg>>,
}
