//! The library's intrinsics on tiles.

use reknit_ir::host::BufferKind;
use reknit_ir::{Args, Op, Space, TileAccess, TileOp, Type, Value};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::Expr;

use super::Lowerer;
use super::places::Root;

impl<'a> Lowerer<'a, '_> {
    pub(crate) fn tile_operation(
        &mut self,
        expr: &Expr,
        operation: TileOp,
        args: &[&'a Expr<'a>],
    ) -> Value {
        let mut args: Args = args.iter().map(|arg| self.value(arg)).collect();
        let ty = self.type_of(expr);
        let ir = self.at(expr);
        let first = if operation == TileOp::Splat { ty } else { ir.ty(args[0]) };
        let operand = ir.types.tile(first).expect("the library passes a tile").operand();
        match operation {
            TileOp::Splat | TileOp::Scale | TileOp::Set => {
                let last = args.len() - 1;
                args[last] = ir.convert(args[last], operand);
            }
            TileOp::Get => {
                let element = ir.inst(Op::Tile(operation), operand, &args);
                return ir.convert(element, ty);
            }
            TileOp::Convert if ty == first => return args[0],
            TileOp::Add | TileOp::Sub | TileOp::Convert | TileOp::MulAdd | TileOp::ShareLen => {}
        }
        ir.inst(Op::Tile(operation), ty, &args)
    }

    /// The arguments are the slice, the stride, and for a store, the tile.
    pub(crate) fn tile_access(
        &mut self,
        expr: &Expr,
        access: TileAccess,
        args: &[&'a Expr<'a>],
    ) -> Value {
        let ty = self.type_of(expr);
        let slice = self.place(args[0]);
        let is_open_to_tiles = |space| match space {
            Space::Buffer(binding) => matches!(binding.kind, BufferKind::Read | BufferKind::Write),
            Space::Shared => true,
            Space::Local | Space::Push | Space::Constant(_) => false,
        };
        let var = match slice.root {
            Root::Memory(var) if is_open_to_tiles(self.shared.vars[var].space) => var,
            root => {
                let message = match root {
                    Root::Choice(_) => {
                        "a tile needs a slice of one array, but this is chosen at run time"
                    }
                    _ => "a tile is loaded from and stored to a storage buffer or shared memory",
                };
                self.fail(Diagnostic::error(expr.span, message));
                return if ty == Type::UNIT { self.unit } else { self.zero(ty) };
            }
        };
        let operands: Args = args[1..].iter().map(|arg| self.value(arg)).collect();
        self.at(expr);
        let start = slice.window.map(|window| window.start).unwrap_or_else(|| self.u32(0));
        let mut all = slice.path.clone();
        all.extend([start, operands[0], self.len(&slice)]);
        all.extend(operands.get(1).copied());
        self.ir.inst(Op::TileAccess(access, var), ty, &all)
    }
}
