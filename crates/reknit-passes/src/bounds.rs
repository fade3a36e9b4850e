//! Bounds checks: a read out of range gives zero, and a write out of range is dropped.
//!
//! Each access whose indices are not known to be in range gets a branch around it. The lanes meet
//! again right after it, so the same ones run together as before.

use reknit_cfg::Cfg;
use reknit_ir::host::Dimension;
use reknit_ir::{
    Args, BlockData, Builder, Edge, ImageOp, Inst, Module, Op, Prim, Spec, Terminator, TileAccess,
    Type, TypeData, Value, Var, VarData,
};

use crate::inline::is_header;

/// Guards every index into memory, into an image or into a vector.
pub fn check_bounds(module: &mut Module) {
    for func in module.live_functions() {
        let Module { types, consts, functions, vars, overrides, .. } = module;
        let cfg = Cfg::new(&functions[func]);
        let mut b = Builder::new(types, consts, &mut functions[func]);
        for &block in cfg.order() {
            // A header's own `within` names the loop around its loop.
            // The blocks that are split off a header must name the header itself.
            let is_convergent_header = cfg.is_convergent(block) && is_header(&cfg, block);
            b.within =
                if is_convergent_header { Some(block) } else { b.function.blocks[block].within };
            b.block = block;
            for value in std::mem::take(&mut b.function.blocks[block].insts) {
                let inst = b.function[value].clone();
                b.span = inst.span;
                let in_range = match (inst.op, inst.op.var()) {
                    (Op::ExtractAt | Op::InsertAt, _) => {
                        let len = b.bits(Type::U32, b.ty(inst.args[0]).components().into());
                        below(&mut b, inst.args[inst.args.len() - 1], len)
                    }
                    (Op::Image(operation @ (ImageOp::Load | ImageOp::Store), var), _) => {
                        Some(texel_in_range(&mut b, operation, &inst.args, var, &vars[var]))
                    }
                    (Op::TileAccess(access, var), _) => {
                        let fits = tile_in_range(&mut b, access, &inst);
                        let start =
                            path_in_range(&mut b, &inst, var, &vars[var], &overrides.lengths[var]);
                        Some(start.map_or(fits, |start| b.prim(Prim::And, &[start, fits])))
                    }
                    (_, Some(var)) => {
                        path_in_range(&mut b, &inst, var, &vars[var], &overrides.lengths[var])
                    }
                    _ => None,
                };
                match in_range {
                    Some(in_range) => guard(&mut b, value, in_range),
                    None => b.function.blocks[b.block].insts.push(value),
                }
            }
        }
        b.function.sort_blocks();
    }
}

/// Whether an index is in range; `None` if it is known to be. A negative one counts as huge.
fn below(b: &mut Builder, index: Value, len: Value) -> Option<Value> {
    let index = b.convert(index, Type::U32);
    let holds = b.prim(Prim::Lt, &[index, len]);
    if b.as_int(holds) == Some(1) { None } else { Some(holds) }
}

/// Whether all indices of an access to `var` are in range; `None` if they are known to be.
/// `lengths` are those of the variable's outer levels, where overrides set them.
fn path_in_range(
    b: &mut Builder,
    inst: &Inst,
    var: Var,
    data: &VarData,
    lengths: &[Spec],
) -> Option<Value> {
    let (path, _) = inst.path();
    let mut ty = data.ty;
    let mut all = None;
    for (level, &index) in path.iter().enumerate() {
        let len = match (&b.types[ty], lengths.get(level)) {
            (_, Some(&len)) => b.inst(Op::Override(len), Type::U32, &[]),
            (TypeData::Slice(_), None) => b.inst(Op::Len(var), Type::U32, &[]),
            _ => b.bits(Type::U32, b.types.member_count(ty).into()),
        };
        if let Some(holds) = below(b, index, len) {
            all = Some(all.map_or(holds, |all| b.prim(Prim::And, &[all, holds])));
        }
        // Only a struct's members differ in type, and its index is always a constant.
        ty = b.types.member(ty, b.as_int(index).unwrap_or(0) as u32)?;
    }
    all
}

/// Whether all of a tile lies in its slice. The last run ends at `(runs - 1) * stride + run_len`, but that could wrap.
fn tile_in_range(b: &mut Builder, access: TileAccess, inst: &Inst) -> Value {
    let (_, &[stride, len, ..]) = inst.path() else {
        unreachable!("an access has a stride and a length")
    };
    let tile = b.types.tile(b.function.moved_tile(inst)).expect("the verifier asks for a tile");
    let (runs, run_len) = tile.runs(access == TileAccess::LoadTransposed);
    let has_one_run = b.binary_with(Prim::Ge, len, run_len.into());
    if runs == 1 {
        return has_one_run;
    }
    let spare = b.binary_with(Prim::Sub, len, run_len.into());
    let greatest_stride = b.binary_with(Prim::Div, spare, (runs - 1).into());
    let has_all = b.prim(Prim::Le, &[stride, greatest_stride]);
    b.prim(Prim::And, &[has_one_run, has_all])
}

/// Whether an image has the texel that a load or a store with these arguments names.
fn texel_in_range(
    b: &mut Builder,
    operation: ImageOp,
    args: &[Value],
    var: Var,
    data: &VarData,
) -> Value {
    let at = args[0];
    let size = b.inst(Op::Image(ImageOp::Size, var), b.ty(at), &[]);
    let mut limits = b.components(size);
    let mut all = b.bits(Type::BOOL, 1);
    if let (ImageOp::Load, &[_, level]) = (operation, args) {
        let levels = b.inst(Op::Image(ImageOp::Levels, var), Type::U32, &[]);
        all = b.binary(Prim::Lt, level, levels);
        // Each level is half as large as the one before it, but has as many layers.
        let is_array = matches!(
            b.types[data.ty],
            TypeData::Opaque(opaque) if matches!(opaque.texels(), Some((Dimension::D2Array, _)))
        );
        for limit in limits.iter_mut().take(if is_array { 2 } else { 3 }) {
            let halved = b.binary(Prim::Shr, *limit, level);
            *limit = b.binary_with(Prim::Max, halved, 1);
        }
    }
    for (coordinate, limit) in b.components(at).into_iter().zip(limits) {
        let holds = b.binary(Prim::Lt, coordinate, limit);
        all = b.binary(Prim::And, all, holds);
    }
    all
}

/// Ends the current block with a branch that runs an instruction only if `in_range` holds, and
/// goes on in the block where the two sides meet. A copy of the instruction does the work. `value`
/// itself becomes a parameter of that block, so that its uses need not change.
fn guard(b: &mut Builder, value: Value, in_range: Value) {
    let inst = b.function[value].clone();
    // A store has no result to pass on.
    let result =
        |value| if inst.ty == Type::UNIT { Args::new() } else { Args::from_elem(value, 1) };
    let data = &mut b.function.blocks[b.block];
    let rest = BlockData {
        params: result(value),
        terminator: std::mem::take(&mut data.terminator),
        span: data.span,
        uniform_branch: std::mem::take(&mut data.uniform_branch),
        ..BlockData::default()
    };
    let inside = b.function.add_block();
    let rest = b.function.blocks.push(rest);
    let zero = b.consts.zero(inst.ty);
    let otherwise = match inst.op {
        _ if inst.ty == Type::UNIT => Args::new(),
        // A write to a component that is out of range leaves the vector as it was.
        Op::InsertAt => result(inst.args[0]),
        _ => result(b.constant(zero)),
    };
    b.end(Terminator::Branch(in_range, [inside.into(), Edge { target: rest, args: otherwise }]));
    b.block = inside;
    let done = b.inst(inst.op, inst.ty, &inst.args);
    b.jump(rest, &result(done));
    b.function.values[value] = Inst { op: Op::Param, args: Args::new(), ..inst };
    b.move_to(rest);
}
