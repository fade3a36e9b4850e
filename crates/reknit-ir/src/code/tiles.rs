//! The operations on [tiles](crate::Tile). A single element has the type [`Tile::operand`](crate::Tile::operand).

/// An operation on the values of tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TileOp {
    /// The tile with its argument in every element.
    Splat,
    /// By element.
    Add,
    /// By element.
    Sub,
    /// Each element times the second argument.
    Scale,
    /// `as`, by element. A float must be in the range of the integer that it becomes.
    Convert,
    /// The matrix product of the first two, plus the third.
    MulAdd,
    /// How many elements this lane's share has.
    ShareLen,
    /// The element at an index in this lane's share.
    Get,
    /// The tile, with the element at an index in this lane's share replaced by the third argument.
    Set,
}

impl TileOp {
    /// Every operation with its name in the text form and in the library, in the order of the discriminants.
    pub const ALL: [(Self, &str); 9] = [
        (Self::Splat, "tile_splat"),
        (Self::Add, "tile_add"),
        (Self::Sub, "tile_sub"),
        (Self::Scale, "tile_scale"),
        (Self::Convert, "tile_convert"),
        (Self::MulAdd, "tile_mul_add"),
        (Self::ShareLen, "tile_share_len"),
        (Self::Get, "tile_get"),
        (Self::Set, "tile_set"),
    ];

    /// The operation with this name.
    pub fn named(name: &str) -> Option<Self> {
        Some(Self::ALL.into_iter().find(|row| row.1 == name)?.0)
    }

    /// Whether all lanes of a subgroup must run it together. A loop over a share begins with one that is so.
    pub fn needs_subgroup(self) -> bool {
        !matches!(self, Self::Get | Self::Set)
    }
}

/// A move of a tile from or to an array in a storage buffer or in shared memory.
///
/// The path leads to the first element. After it come the distance between the starts of two rows, how many elements
/// the slice has from the first on, and for a store, the tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TileAccess {
    /// Reads by rows.
    Load,
    /// Reads by columns.
    LoadTransposed,
    /// Writes by rows.
    Store,
}

impl TileAccess {
    /// As [`TileOp::ALL`].
    pub const ALL: [(Self, &str); 3] = [
        (Self::Load, "tile_load"),
        (Self::LoadTransposed, "tile_load_transposed"),
        (Self::Store, "tile_store"),
    ];

    /// The access with this name.
    pub fn named(name: &str) -> Option<Self> {
        Some(Self::ALL.into_iter().find(|row| row.1 == name)?.0)
    }

    /// How many arguments follow the path.
    pub fn operands(self) -> usize {
        if self == Self::Store { 3 } else { 2 }
    }
}
