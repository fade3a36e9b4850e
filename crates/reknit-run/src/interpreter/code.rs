//! The form in which the interpreter runs a kernel: one list of micro-operations for all its
//! functions, and one file of registers for each lane.
//!
//! A register holds one scalar, and a vector, array or struct takes consecutive registers. So
//! `v2: vec2<f32> = add v0, v1` becomes two [`MicroOp::Component`]s. The language has no recursion,
//! so every value of every function has registers of its own, and a call needs no stack frame.

use std::rc::Rc;

use reknit_ir::{Atomic, Message, Op, Prim, Scalar, Span, Type, Var};

use super::images::TexelPlace;
use super::independence::ParEvent;
use super::operators::Operator;
use super::tiles::TileInstruction;
use crate::image::Sampler;

/// The index of a register.
pub type Reg = usize;

/// The target of a jump, as an index into [`Program::labels`].
pub type Label = usize;

/// A decoded kernel, with the functions that it calls.
#[derive(Default)]
pub struct Program {
    /// The micro-operations. An index into this list is called a `pc`.
    pub code: Vec<MicroOp>,
    /// For each micro-operation, the source that it came from.
    pub spans: Vec<Span>,
    /// The `pc` that each label stands for.
    pub labels: Vec<usize>,
    /// Where the kernel begins.
    pub entry: Label,
    /// The bits of a lane's registers at the start, with the constants in place.
    pub registers: Vec<u64>,
    /// The registers that hold local variables, which are zeroed for each workgroup.
    pub locals: Vec<std::ops::Range<Reg>>,
    /// Whether it has `par` loops as they are written, and so is run by one lane.
    pub is_sequential: bool,
    /// Whether it has a shuffle, which is all that makes poison.
    pub may_poison: bool,
    /// Whether it has a fence or a subgroup barrier, which order only some of a workgroup's lanes.
    pub has_fences: bool,
    /// Whether lanes take short turns once an atomic has parted them. In a divided `par` loop each strides through whole buffers,
    /// and only if its neighbours follow soon do they find their elements in the cache.
    pub takes_turns: bool,
}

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

/// The mark on a value that came from a shuffle whose source lane did not take part. Such a shuffle
/// is harmless while its result is ignored, so it is a fault only when the value reaches something
/// that shows it, such as a branch or a store.
#[derive(Clone, Copy)]
pub struct Poison {
    /// The shuffle.
    pub pc: u32,
    /// The `local_index()` of the lane that ran it.
    pub lane: u16,
    /// The `lane_id()` that it asked for, unless the subgroup has no such lane.
    pub source: Option<u8>,
}

/// The built-ins that give a lane's place in the dispatch. They stand at the start of the file in
/// this order. Each has three registers, scalars too, so that its index gives its first register.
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

/// The register after those. While an access runs, it holds the address.
pub const ADDRESS: Reg = 3 * POSITIONS.len();

/// The first of the three registers of a position built-in.
pub fn position_register(prim: Prim) -> Reg {
    3 * POSITIONS.iter().take_while(|&&other| other != prim).count()
}

/// An index into an array, slice or vector, which is checked when it is used.
pub struct Index {
    /// The register that holds the index.
    pub reg: Reg,
    /// The type of the index, which may be signed.
    pub scalar: Scalar,
    /// The number of elements.
    pub len: u64,
    /// The least bits that are out of range. Those of a negative index are so too.
    pub bound: u64,
    /// The distance from one element to the next.
    pub stride: usize,
}

/// The address of a part of a variable or vector: `base`, plus each index times its stride. It
/// counts registers for what a lane holds, and bytes for memory.
pub struct Path {
    /// The variable; `None` for a vector that is a value.
    pub var: Option<Var>,
    /// The constant part of the address, which includes the offsets of struct fields.
    pub base: usize,
    pub indices: Vec<Index>,
}

/// A part of a variable in memory.
pub struct Place {
    /// The variable that holds the bytes. For a view that is its buffer, and only the path names the view.
    pub var: Var,
    pub path: Path,
    /// Its scalars, in the order of the registers that they are loaded into.
    pub scalars: Rc<[ScalarBytes]>,
}

/// The bytes of one scalar of a [`Place`].
#[derive(Clone, Copy)]
pub struct ScalarBytes {
    /// The distance from the start of the place.
    pub offset: usize,
    pub size: usize,
}

/// Where an instruction stands in its function. Lanes run a convergent operation together only if
/// they are at one site, in the same iteration of each loop around it. The site and those counts
/// make a lane's [`Position`](super::machine::Position), by which the interpreter groups the lanes.
///
/// A block's *rank* is its number in reverse postorder. A *region* is a loop, together with the
/// blocks that lanes run on their way out of it, as before a `break`.
pub struct Site {
    /// The regions around the instruction, outermost first.
    pub regions: Vec<EnclosingRegion>,
    /// The rank of the instruction's block.
    pub block_rank: u32,
    /// The instruction's index in that block; [`Site::END_OF_BLOCK`] for the terminator.
    pub index: u32,
    /// Whether each of the regions has one entry. Only then are its iterations well defined, so a
    /// claim of `#[uniform]` elsewhere is not checked.
    pub natural: bool,
}

impl Site {
    /// An index that comes after all the instructions of a block.
    pub const END_OF_BLOCK: u32 = u32::MAX;
}

/// One of the regions around a [`Site`].
pub struct EnclosingRegion {
    pub header_rank: u32,
    /// The register that counts the region's iterations.
    pub counter: Reg,
}

/// An operation at which a lane stops, and waits for the others.
pub enum Meeting {
    /// A barrier of the workgroup.
    Barrier,
    Subgroup(ConvergentOp),
    Tile(Box<TileInstruction>),
}

/// A subgroup operation, or the barrier of a subgroup.
pub struct ConvergentOp {
    pub prim: Prim,
    /// The type of the first argument.
    pub ty: Type,
    pub dst: Reg,
    /// The value, and the argument that selects a shuffle's source lane or gives the size of a cluster.
    pub args: [Reg; 2],
}

/// The claim of `#[uniform]` that all lanes at a site take the same edge. Each edge that the claim
/// covers has one of these, and they share their site.
pub struct UniformClaim {
    pub site: Site,
    /// Tells the block that this edge leads to from the others; `u32::MAX` for a return.
    pub target: u32,
    /// If the claim is about a loop, the register that counts its iterations, since all lanes
    /// must also leave in the same iteration.
    pub iteration: Option<Reg>,
    /// The branch or loop that makes the claim.
    pub span: Span,
}

/// The operands of a [`MicroOp::Vector`].
pub struct VectorOp {
    pub op: Op,
    pub arg_ty: Type,
    pub result_ty: Type,
    pub dst: Reg,
    pub args: [Reg; 2],
}

/// One operation of one lane. `dst` and `src` are the first registers of the result and the source.
// A tag of its own is quicker to dispatch on than one that is hidden in a field.
#[repr(u8)]
pub enum MicroOp {
    /// A common case of [`Self::Component`], in a kernel where no value can be poisoned.
    Operator { apply: Operator, dst: Reg, args: [Reg; 2] },
    /// An operation on one component. It ignores the `args` beyond those that it takes.
    Component { prim: Prim, scalar: Scalar, dst: Reg, args: [Reg; 3] },
    /// The conversion of one component.
    Convert { from: Scalar, to: Scalar, dst: Reg, src: Reg },
    /// An operation that needs whole vectors, such as a dot product.
    Vector(VectorOp),
    /// Copies one register.
    Move { dst: Reg, src: Reg },
    /// Copies several registers.
    Copy { dst: Reg, src: Reg, len: usize },
    /// Reads the registers at a path.
    Get { dst: Reg, path: Path, len: usize },
    /// Writes the registers at a path.
    Set { src: Reg, path: Path, len: usize },
    /// Reads memory.
    Load { dst: Reg, place: Place },
    /// Writes memory.
    Store { src: Reg, place: Place },
    /// An atomic operation. `args` are its first and last operands, which differ only for a
    /// compare-exchange.
    Atomic { atomic: Atomic, scalar: Scalar, dst: Reg, args: [Reg; 2], place: Place },
    /// Reads a texel.
    LoadTexel { dst: Reg, place: TexelPlace },
    /// Writes a texel.
    StoreTexel { src: Reg, place: TexelPlace },
    /// Samples a texture.
    Sample { dst: Reg, place: TexelPlace, sampler: Sampler },
    /// Shows a message, with these registers in its holes.
    Print(Message, Vec<(Scalar, Reg)>),
    /// Orders the lane's accesses to memory; see [`super::order`].
    Fence,
    /// Stops the lane until the workgroup's scheduler runs the operation.
    Wait(Meeting, Site),
    /// Compares the edge that the lane takes with the one that other lanes took.
    CheckUniform(UniformClaim),
    /// Tells the check of independence where the lane is in a `par` loop.
    Par(ParEvent),
    /// Does all that most edges need, at the cost of one micro-operation: counts the iteration that the edge begins,
    /// copies scalars, and goes to a label.
    Edge { count: Option<Count>, moves: Box<[Move]>, target: Label },
    /// Goes to a label.
    Jump(Label),
    /// Goes to one of two labels.
    Branch { condition: Reg, if_true: Label, if_false: Label },
    /// Goes to the label for a value. The cases are sorted by their values.
    Switch { selector: Reg, cases: Vec<SwitchCase>, default: Label },
    /// Calls a function, whose arguments have been copied to its parameters.
    Call { entry: Label, site: Site },
    /// Goes back to the caller, or in the kernel itself, ends the lane.
    Return,
    /// Stops with a fault.
    Unreachable,
}

/// The beginning of an iteration of a region.
#[derive(Clone, Copy)]
pub struct Count {
    pub counter: Reg,
    /// The first one, which is entered from outside, is number 0.
    pub is_first: bool,
}

/// The copy of one register.
pub struct Move {
    pub dst: Reg,
    pub src: Reg,
}

/// One case of a [`MicroOp::Switch`].
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SwitchCase {
    pub value: u32,
    pub target: Label,
}
