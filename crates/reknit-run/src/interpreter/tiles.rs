//! Runs the operations on tiles, and reports what Vulkan leaves undefined in them.
//!
//! In a subgroup of n lanes, the lane with the id i holds the elements i, i + n and so on, counted by rows. A tile has a
//! register for every element, of which each lane uses the first few.

use reknit_ir::{Prim, Scalar, Tile, TileAccess, TileOp, Var, eval};

use super::code::{Path, Reg, Word, position_register};
use super::lane::SubgroupState;
use super::machine::{Cursor, Machine, Outcome};
use super::races::AccessKind;
use super::registers::LaneId;

/// A row of a tile, and its start, must be aligned to this many bytes, or to its length if that is less.
const ALIGNMENT: usize = 16;

/// An operation that a whole subgroup runs together.
pub struct TileInstruction {
    pub action: TileAction,
    pub dst: Reg,
    /// The type of the result, if that is a tile.
    pub result: Option<Tile>,
    /// The arguments after any path, each with its type if it is a tile.
    pub args: Vec<(Reg, Option<Tile>)>,
}

pub enum TileAction {
    Operation(TileOp),
    /// `var` holds the bytes, and the path leads to the first element.
    Access {
        access: TileAccess,
        var: Var,
        path: Path,
    },
}

/// The elements of a tile, by rows.
fn gather(subgroup: &SubgroupState, reg: Reg, tile: Tile) -> Vec<Word> {
    let count = (tile.rows * tile.columns) as usize;
    let lane_count = subgroup.lanes.len();
    (0..count)
        .map(|index| subgroup.regs.get(reg + index / lane_count, index % lane_count))
        .collect()
}

fn scatter(subgroup: &mut SubgroupState, reg: Reg, elements: &[u64]) {
    let lane_count = subgroup.lanes.len();
    for (index, &bits) in elements.iter().enumerate() {
        subgroup.regs.set(reg + index / lane_count, index % lane_count, bits.into());
    }
}

/// `a * b + c`. Each product is rounded to the type of `c`, and they are added in order.
fn mul_add([a, b, c]: [&[u64]; 3], [left, right, sum]: [Tile; 3]) -> Vec<u64> {
    let apply = |prim, x, y| eval::component(prim, sum.scalar, x, y, 0).unwrap_or(0);
    let widen = |elements: &[u64], from: Tile| -> Vec<u64> {
        elements.iter().map(|&bits| eval::convert(from.scalar, sum.scalar, bits)).collect()
    };
    let (a, b) = (widen(a, left), widen(b, right));
    let (depth, columns) = (left.columns as usize, sum.columns as usize);
    let mut result = c.to_vec();
    for (index, total) in result.iter_mut().enumerate() {
        let (row, column) = (index / columns, index % columns);
        for k in 0..depth {
            *total = apply(
                Prim::Add,
                *total,
                apply(Prim::Mul, a[row * depth + k], b[k * columns + column]),
            );
        }
    }
    result
}

/// Whether a conversion is one that a device leaves undefined.
fn is_out_of_range(from: Scalar, to: Scalar, bits: u64) -> bool {
    let (least, most) = to.range();
    from.is_float()
        && to.is_int()
        && !(least as f64..(most + 1) as f64).contains(&from.to_float(bits).trunc())
}

impl Machine<'_> {
    /// `active` has the `lane_id()` of each of the subgroup's lanes that has come to the operation.
    pub fn run_tile_op(
        &mut self,
        op: &TileInstruction,
        subgroup: &mut SubgroupState,
        active: &[LaneId],
    ) -> Outcome {
        let SubgroupState { lanes, regs, .. } = &*subgroup;
        let cursor = subgroup.cursor(active[0]);
        let [width, size] = [Prim::WorkgroupSize, Prim::SubgroupSize]
            .map(|prim| regs.bits(position_register(prim), cursor.id));
        if !width.is_multiple_of(size) {
            let message = format!(
                "tiles need a workgroup whose width is a multiple of the subgroup size, {size}, but it is {width}"
            );
            return Err(self.fault(cursor, message));
        }
        if let Some(absent) = (0..lanes.len()).find(|id| !active.contains(id)) {
            let (present, absent) = (self.lane_name(cursor.lane), lanes[absent].index);
            return Err(self.fault(
                cursor,
                format!(
                    "divergent operation on a tile: {present} reaches it without lane {absent}"
                ),
            ));
        }

        // A number counts as a list of one element.
        let mut args = Vec::new();
        for &(reg, tile) in &op.args {
            let words = tile.map_or_else(
                || active.iter().map(|&id| regs.get(reg, id)).collect(),
                |tile| gather(subgroup, reg, tile),
            );
            if let Some(poison) = words.iter().find_map(|word| word.poison) {
                return Err(self.poisoned(cursor, poison, "a tile"));
            }
            let bits: Vec<u64> = words.iter().map(|word| word.bits).collect();
            args.push(if tile.is_some() {
                bits
            } else {
                vec![self.agreed(cursor, &bits, "an argument")?]
            });
        }
        let tiles: Vec<Tile> = op.args.iter().filter_map(|arg| arg.1).chain(op.result).collect();
        let tile = tiles[0];
        let count = (tile.rows * tile.columns) as usize;
        self.steps += count as u64;

        let by_element = |prim, other: &dyn Fn(usize) -> u64| -> Vec<u64> {
            let apply = |index| {
                eval::component(
                    prim,
                    tile.scalar,
                    args[0][index],
                    other(index) & tile.scalar.mask(),
                    0,
                )
            };
            (0..count).filter_map(apply).collect()
        };
        let result = match op.action {
            TileAction::Operation(TileOp::Splat) => vec![args[0][0] & tile.scalar.mask(); count],
            TileAction::Operation(TileOp::Add) => by_element(Prim::Add, &|index| args[1][index]),
            TileAction::Operation(TileOp::Sub) => by_element(Prim::Sub, &|index| args[1][index]),
            TileAction::Operation(TileOp::Scale) => by_element(Prim::Mul, &|_| args[1][0]),
            TileAction::Operation(TileOp::Convert) => {
                let (from, to) = (tile.scalar, tiles[1].scalar);
                if let Some(&bits) = args[0].iter().find(|&&bits| is_out_of_range(from, to, bits)) {
                    let message = format!(
                        "a tile's element {} is out of the range of `{}`",
                        from.show(bits),
                        to.name()
                    );
                    return Err(self.fault(cursor, message));
                }
                args[0].iter().map(|&bits| eval::convert(from, to, bits)).collect()
            }
            TileAction::Operation(TileOp::MulAdd) => {
                self.steps += count as u64 * u64::from(tiles[1].columns);
                mul_add([&args[0], &args[1], &args[2]], [tiles[0], tiles[1], tiles[2]])
            }
            TileAction::Operation(TileOp::ShareLen) => (0..lanes.len())
                .map(|id| count.saturating_sub(id).div_ceil(lanes.len()) as u64)
                .collect(),
            TileAction::Operation(TileOp::Get | TileOp::Set) => {
                unreachable!("a lane runs those by itself")
            }
            TileAction::Access { access, var, ref path } => {
                let mut starts = Vec::new();
                for &id in active {
                    starts.push(self.address(subgroup.cursor(id), regs, path)? as u64);
                }
                let start = self.agreed(cursor, &starts, "the start")? as usize;
                let offsets =
                    self.tile_offsets(cursor, tile, access, start, [args[0][0], args[1][0]])?;
                self.move_tile(subgroup, var, tile.scalar, &offsets, args.get(2))?
            }
        };
        scatter(subgroup, op.dst, &result);
        Ok(())
    }

    /// The one value that all lanes have.
    fn agreed(&self, cursor: Cursor, values: &[u64], what: &str) -> Outcome<u64> {
        let Some(other) = values.iter().position(|&value| value != values[0]) else {
            return Ok(values[0]);
        };
        let (first, other) = (self.lane_name(cursor.lane), cursor.lane + other as u32);
        Err(self.fault(cursor, format!("a subgroup must agree on {what} of an operation on a tile, but {first} and lane {other} differ")))
    }

    /// The byte at which each element lies. `len` is how many elements the slice has from `start` on.
    fn tile_offsets(
        &self,
        cursor: Cursor,
        tile: Tile,
        access: TileAccess,
        start: usize,
        [stride, len]: [u64; 2],
    ) -> Outcome<Vec<usize>> {
        let is_transposed = access == TileAccess::LoadTransposed;
        let (runs, run_len) = tile.runs(is_transposed);
        let size = tile.scalar.width() as usize / 8;
        let needed = u64::from(runs - 1) * stride + u64::from(run_len);
        let alignment = ALIGNMENT.min(run_len as usize * size);
        let stride_bytes = stride as usize * size;
        let cause = if needed > len {
            format!(
                "is out of range: with a stride of {stride} it takes {needed} elements, and the slice has {len}"
            )
        } else if !start.is_multiple_of(alignment) {
            format!("must start at a multiple of {alignment} bytes, but starts at {start}")
        } else if !stride_bytes.is_multiple_of(alignment) {
            format!(
                "needs a stride that is a multiple of {alignment} bytes, but it is {stride_bytes}"
            )
        } else if access == TileAccess::Store && runs > 1 && stride < run_len.into() {
            format!("is stored with a stride of {stride}, so its rows overlap")
        } else {
            let [down, along] =
                if is_transposed { [size, stride_bytes] } else { [stride_bytes, size] };
            let row = |row| {
                (0..tile.columns as usize).map(move |column| start + row * down + column * along)
            };
            return Ok((0..tile.rows as usize).flat_map(row).collect());
        };
        Err(self.fault(cursor, format!("the `{tile}` {cause}, in {}", self.lane_name(cursor.lane))))
    }

    /// Writes the `stored` elements, or if there are none, reads and gives them.
    fn move_tile(
        &mut self,
        subgroup: &SubgroupState,
        var: Var,
        scalar: Scalar,
        offsets: &[usize],
        stored: Option<&Vec<u64>>,
    ) -> Outcome<Vec<u64>> {
        let (storage, size) = (var.as_u32() as usize, scalar.width() as usize / 8);
        let mut loaded = Vec::new();
        for (index, &offset) in offsets.iter().enumerate() {
            // Any lane may make the access. A load takes another than a store does, so that the two need a barrier.
            let cursor =
                subgroup.cursor((index + usize::from(stored.is_none())) % subgroup.lanes.len());
            if let Some(stored) = stored {
                self.record_scalar(cursor, var, offset, size, AccessKind::Write, false)?;
                self.memory.storage[storage].write(offset, size, stored[index]);
                continue;
            }
            if self.memory.storage[storage].writable {
                self.record_scalar(cursor, var, offset, size, AccessKind::Read, true)?;
            }
            loaded.push(self.memory.storage[storage].read(offset, size));
        }
        Ok(loaded)
    }
}
