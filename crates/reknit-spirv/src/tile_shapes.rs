//! The cooperative matrices that a module uses, in the terms in which a device lists those that it has.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use reknit_ir::{Scalar, ScalarKind, Tile, TileRole};
use spirv::Op;

/// The sizes and types of a product of an `m` by `k` and a `k` by `n` tile. For a tile that is in no product, what it
/// does not settle is `None`, and any entry of the device's list that agrees in the rest will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TileShape {
    /// `m`, `n` and `k`.
    pub sizes: [Option<u32>; 3],
    /// The elements of the tiles A, B and C.
    pub scalars: [Option<Scalar>; 3],
}

impl TileShape {
    fn of(tiles: &[Tile]) -> Self {
        let mut shape = Self { sizes: [None; 3], scalars: [None; 3] };
        for tile in tiles {
            let (rows, columns) = match tile.role {
                TileRole::A => (0, 2),
                TileRole::B => (2, 1),
                TileRole::C => (0, 1),
            };
            (shape.sizes[rows], shape.sizes[columns]) = (Some(tile.rows), Some(tile.columns));
            shape.scalars[tile.role as usize] = Some(tile.scalar);
        }
        shape
    }

    /// Whether a device that has another shape has this one.
    pub fn is_met_by(&self, offered: &Self) -> bool {
        fn agree<T: PartialEq>(wanted: &[Option<T>], offered: &[Option<T>]) -> bool {
            wanted
                .iter()
                .zip(offered)
                .all(|(wanted, offered)| wanted.is_none() || wanted == offered)
        }
        agree(&self.sizes, &offered.sizes) && agree(&self.scalars, &offered.scalars)
    }
}

impl fmt::Display for TileShape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [m, n, k] = self.sizes.map(|size| size.map_or("_".into(), |size| size.to_string()));
        let [a, b, c] = self.scalars.map(|scalar| scalar.map_or("_", Scalar::name));
        write!(f, "{m}×{n}×{k} of {a} * {b} + {c}")
    }
}

/// Collects the shapes from the instructions of a module.
#[derive(Default)]
pub(crate) struct ShapeReader {
    scalars: HashMap<u32, Scalar>,
    types: HashMap<u32, Tile>,
    /// The type of each value that is a tile.
    values: HashMap<u32, Tile>,
    products: BTreeSet<TileShape>,
}

impl ShapeReader {
    /// `constants` has the value of each scalar constant so far.
    pub fn read(&mut self, op: Op, operands: &[u32], constants: &HashMap<u32, u32>) -> Option<()> {
        match (op, operands) {
            (Op::TypeFloat, &[id, width, ..]) => {
                _ = self.scalars.insert(id, Scalar::with(ScalarKind::Float, width)?)
            }
            (Op::TypeInt, &[id, width, sign]) => {
                let kind = if sign == 0 { ScalarKind::Unsigned } else { ScalarKind::Signed };
                self.scalars.insert(id, Scalar::with(kind, width)?);
            }
            (Op::TypeCooperativeMatrixKHR, &[id, scalar, _, rows, columns, role]) => {
                let role = *TileRole::ALL.get(*constants.get(&role)? as usize)?;
                let (rows, columns) = (*constants.get(&rows)?, *constants.get(&columns)?);
                self.types
                    .insert(id, Tile { role, scalar: *self.scalars.get(&scalar)?, rows, columns });
            }
            // Only an instruction that defines a value has a type as its first operand.
            (_, &[ty, id, ..]) if !self.types.is_empty() => {
                self.values.insert(id, *self.types.get(&ty)?);
                if let (Op::CooperativeMatrixMulAddKHR, &[_, _, a, b, ..]) = (op, operands) {
                    self.products.insert(TileShape::of(&[
                        *self.values.get(&a)?,
                        *self.values.get(&b)?,
                        self.values[&id],
                    ]));
                }
            }
            _ => {}
        }
        Some(())
    }

    pub fn finish(self) -> BTreeSet<TileShape> {
        let alone = self.types.values().map(|&tile| TileShape::of(&[tile]));
        let in_no_product =
            alone.filter(|shape| !self.products.iter().any(|product| shape.is_met_by(product)));
        in_no_product.chain(self.products.iter().copied()).collect()
    }
}
