//! Tiles, which Vulkan calls cooperative matrices. The lanes of a subgroup hold one together, and each has a *share*
//! of its elements. Which elements those are is up to the device.

use std::fmt;

use super::{Scalar, Type};

/// Where a tile stands in `a * b + c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum TileRole {
    A,
    B,
    C,
}

impl TileRole {
    /// All three, in the order of SPIR-V's numbers for them.
    pub const ALL: [Self; 3] = [Self::A, Self::B, Self::C];

    /// The role of the type with this name, such as `TileA`.
    pub fn of_type(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| name == format!("Tile{role:?}"))
    }
}

/// The type of a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub struct Tile {
    pub role: TileRole,
    pub scalar: Scalar,
    pub rows: u32,
    pub columns: u32,
}

impl Tile {
    /// The type in which an element goes into an operation, and comes out of one. A narrow integer is widened, so
    /// that the passes for narrow types need not know of tiles.
    pub fn operand(self) -> Type {
        match self.scalar {
            Scalar::I8 | Scalar::I16 => Scalar::I32.into(),
            Scalar::U8 | Scalar::U16 => Type::U32,
            Scalar::Bool
            | Scalar::I32
            | Scalar::U32
            | Scalar::I64
            | Scalar::U64
            | Scalar::F16
            | Scalar::F32
            | Scalar::F64 => self.scalar.into(),
        }
    }

    /// How many runs of neighbouring elements it has in memory, and how long each is.
    pub fn runs(self, is_transposed: bool) -> (u32, u32) {
        if is_transposed { (self.columns, self.rows) } else { (self.rows, self.columns) }
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Tile{:?}<{}, {}, {}>", self.role, self.scalar.name(), self.rows, self.columns)
    }
}
