//! Instructions. Each one is a value, of type `()` if it gives none.
//!
//! There are no pointers. An access to memory names a variable, and takes a *path* of indices
//! into it as its first arguments: each is an `i32` or `u32`, and a constant where it picks a
//! struct's field. So no pointer can reach a block parameter or a call.

use smallvec::SmallVec;

use crate::{
    Atomic, Const, Func, Group, Message, Prim, Slot, Span, Spec, TileAccess, TileOp, Type, Value,
    Var,
};

/// The arguments of an instruction or an edge.
pub type Args = SmallVec<[Value; 4]>;

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant. It stands in no block, and may be used anywhere.
    Const(Const),
    /// A parameter of a block.
    Param,
    /// An operator or built-in function, with the language's results for all arguments.
    Prim(Prim),
    /// Float arithmetic that must be neither fused with other arithmetic nor reordered.
    Precise(Prim),
    /// The value of an override, or of arithmetic on overrides.
    Override(Spec),
    /// Shows a message, with the arguments in its holes.
    Print(Message),
    /// `as`, by component, to the instruction's type.
    Convert,
    /// The float with the bits of an unsigned integer.
    FromBits,
    /// The scalar or vector with the bits of another of the same size. The first component has the low bits.
    Bitcast,
    /// Its argument, on which all the lanes of a workgroup that get here agree. It carries that fact
    /// past the optimizer, which does not look through it.
    Uniform,
    /// A vector, array or struct from its members. A vector may be made of smaller vectors.
    Construct,
    /// A member of a vector, array or struct.
    Extract(u32),
    /// The first argument, with one member replaced by the second.
    Insert(u32),
    /// The component of a vector at the index in the second argument.
    ExtractAt,
    /// The vector, with the component at the third argument replaced by the second.
    InsertAt,
    /// A vector of the chosen components of another.
    Swizzle([u8; 4]),
    /// Reads memory at the path.
    Load(Var),
    /// Writes the last argument to memory at the path.
    Store(Var),
    /// Acts on memory at the path, with the last [`Atomic::operands`] arguments. Only a load
    /// and the two exchanges may act on an `f32`.
    Atomic(Atomic, Var),
    /// The number of elements in the slice that a buffer is or ends in.
    Len(Var),
    /// Acts on an image or a texture.
    Image(ImageOp, Var),
    /// The filtered value of a texture at `f32` coordinates and at an `f32` level.
    Sample {
        /// The texture.
        texture: Var,
        /// The sampler.
        sampler: Var,
    },
    /// Acts on tiles.
    Tile(TileOp),
    /// Reads or writes a tile in memory.
    TileAccess(TileAccess, Var),
    /// Calls a function.
    Call {
        /// The function.
        callee: Func,
        /// Whether it may run a convergent operation.
        convergent: bool,
    },
    /// Reads a slot. It is not valid IR, and must be removed by [`crate::ssa::construct`].
    Get(Slot),
    /// Writes its argument to a slot. It must be removed in the same way.
    Set(Slot),
}

/// An operation on an image or a texture. Its coordinates and its level are `u32`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOp {
    /// The size of its first level.
    Size,
    /// How many levels a texture has.
    Levels,
    /// The texel at some coordinates, and for a texture, in a level.
    Load,
    /// Writes the second argument to the texel at the first.
    Store,
}

impl ImageOp {
    /// Every operation with its name in the text form, in the order of the discriminants.
    pub const ALL: [(Self, &str); 4] = [
        (Self::Size, "image_size"),
        (Self::Levels, "image_levels"),
        (Self::Load, "image_load"),
        (Self::Store, "image_store"),
    ];

    /// The operation with this name.
    pub fn named(name: &str) -> Option<Self> {
        let (operation, _) = Self::ALL.into_iter().find(|&(_, spelling)| spelling == name)?;
        Some(operation)
    }
}

impl Op {
    /// Whether the effect depends on which lanes run it together. Nothing may move, merge or
    /// duplicate such an instruction.
    pub fn is_convergent(self) -> bool {
        match self {
            Self::Prim(prim) => matches!(prim.group(), Group::Barrier | Group::Subgroup),
            Self::Call { convergent, .. } => convergent,
            Self::Tile(operation) => operation.needs_subgroup(),
            Self::TileAccess(..) => true,
            _ => false,
        }
    }

    /// Whether it must run even if nothing uses its value.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Prim(prim) => matches!(prim.group(), Group::Fence | Group::Barrier),
            Self::Store(_) | Self::Atomic(..) | Self::Call { .. } | Self::Set(_) => true,
            Self::Print(_)
            | Self::Image(ImageOp::Store, _)
            | Self::TileAccess(TileAccess::Store, _) => true,
            _ => false,
        }
    }

    /// The operation that gives the same value, without [`Op::Precise`].
    pub fn plain(self) -> Self {
        if let Self::Precise(prim) = self { Self::Prim(prim) } else { self }
    }

    /// The variable that it names. Of a sample's two, that is the texture.
    pub fn var(self) -> Option<Var> {
        match self {
            Self::Load(var) | Self::Store(var) | Self::Atomic(_, var) | Self::Len(var) => Some(var),
            Self::Image(_, var) | Self::TileAccess(_, var) | Self::Sample { texture: var, .. } => {
                Some(var)
            }
            _ => None,
        }
    }
}

/// The definition of a value.
#[derive(Clone, Debug)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of the value.
    pub ty: Type,
    /// What it takes.
    pub args: Args,
    /// The source that it came from.
    pub span: Span,
}

impl Inst {
    /// The arguments of an access to memory: the path, and the values that follow it.
    pub fn path(&self) -> (&[Value], &[Value]) {
        let operands = match self.op {
            Op::Store(_) => 1,
            Op::TileAccess(access, _) => access.operands(),
            Op::Atomic(atomic, _) => atomic.operands(),
            Op::Image(..) | Op::Sample { .. } => self.args.len(),
            _ => 0,
        };
        self.args.split_at(self.args.len().saturating_sub(operands))
    }
}
