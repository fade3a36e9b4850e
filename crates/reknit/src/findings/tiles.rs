//! The errors for tiles that stand where no device could have them.

use reknit_ir::host::Narrow;
use reknit_ir::{Module, Op, Space};
use reknit_syntax::Diagnostic;

use super::barriers::check_tile_operations;
use crate::Options;

pub fn check_tiles(module: &Module, options: &Options) -> Vec<Diagnostic> {
    if !module.types.iter().any(|ty| module.types.tile(ty).is_some()) {
        return Vec::new();
    }
    let mut found = check_tile_operations(module);
    for data in module.vars.values() {
        if module.types.has_tile(data.ty)
            && !matches!(data.space, Space::Local | Space::Constant(_))
        {
            let error = Diagnostic::error(data.span, "only a local variable can hold a tile");
            found.push(error.help("keep its elements in an array, with `store` and `load`"));
        }
    }
    let packed = reknit_passes::narrow::changed_by_packing(module);
    let mut beyond_target = None;
    module.visit_live(|_, inst| {
        if options.is_for_webgpu() && module.types.has_tile(inst.ty) {
            beyond_target
                .get_or_insert(Diagnostic::error(inst.span, "WebGPU has no cooperative matrices"));
        } else if options.narrow == Narrow::Packed
            && matches!(inst.op, Op::TileAccess(_, var) if packed.contains(var))
        {
            let error = Diagnostic::error(
                inst.span,
                "with `--narrow packed`, this memory cannot hold a tile's elements",
            );
            beyond_target.get_or_insert(
                error.help("leave out that option, since a device with tiles has narrow types too"),
            );
        }
    });
    found.extend(beyond_target);
    found
}
