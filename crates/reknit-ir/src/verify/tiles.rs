//! Checks the types of the operations on tiles.

use super::Check;
use crate::{Function, Inst, Module, Tile, TileAccess, TileOp, TileRole, Type};

fn tile(module: &Module, ty: Type) -> Check<Tile> {
    module.types.tile(ty).ok_or_else(|| format!("`{}` is no tile", module.types.name(ty)))
}

/// The types that an operation must take and give, to judge by those that it has.
pub fn signature(
    module: &Module,
    function: &Function,
    operation: TileOp,
    inst: &Inst,
) -> Check<(Vec<Type>, Type)> {
    let arg = |index: usize| inst.args.get(index).map_or(Type::UNIT, |&arg| function[arg].ty);
    let first = if operation == TileOp::Splat { inst.ty } else { arg(0) };
    let shape = tile(module, first)?;
    Ok(match operation {
        TileOp::Splat => (vec![shape.operand()], first),
        TileOp::Add | TileOp::Sub => (vec![first, first], first),
        TileOp::Scale => (vec![first, shape.operand()], first),
        TileOp::ShareLen => (vec![first], Type::U32),
        TileOp::Get => (vec![first, Type::U32], shape.operand()),
        TileOp::Set => (vec![first, Type::U32, shape.operand()], first),
        TileOp::Convert => {
            if (Tile { scalar: shape.scalar, ..tile(module, inst.ty)? }) != shape {
                return Err("it changes the shape or the role".into());
            }
            (vec![first], inst.ty)
        }
        TileOp::MulAdd => {
            let (a, b, c) = (shape, tile(module, arg(1))?, tile(module, arg(2))?);
            if [a.role, b.role, c.role] != TileRole::ALL
                || [a.rows, a.columns, b.columns] != [c.rows, b.rows, c.columns]
            {
                return Err("the tiles do not fit each other".into());
            }
            (vec![first, arg(1), arg(2)], arg(2))
        }
    })
}

/// The same for the arguments after the path of an access, which leads to an `element`.
pub fn access_signature(
    module: &Module,
    function: &Function,
    access: TileAccess,
    inst: &Inst,
    element: Type,
) -> Check<(Vec<Type>, Type)> {
    let ty = function.moved_tile(inst);
    if Type::from(tile(module, ty)?.scalar) != element {
        return Err("the path does not lead to an element of the tile's type".into());
    }
    Ok(match access {
        TileAccess::Load | TileAccess::LoadTransposed => (vec![Type::U32; 2], ty),
        TileAccess::Store => (vec![Type::U32, Type::U32, ty], Type::UNIT),
    })
}
