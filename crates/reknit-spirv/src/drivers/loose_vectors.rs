//! Gives each component of a header's vector parameter a parameter of its own. See
//! [`fragile_loops`](super::fragile_loops) for the reason.

use reknit_cfg::{Block, Cfg};
use reknit_ir::{Args, Builder, Op, Value};

/// `vectors` are parameters of `header`.
pub(super) fn split(b: &mut Builder, cfg: &Cfg, header: Block, vectors: &[Value]) {
    let params = std::mem::take(&mut b.function.blocks[header].params);
    let is_split = |param: &Value| vectors.binary_search(param).is_ok();
    for &from in cfg.predecessors(header) {
        let mut terminator = std::mem::take(&mut b.function.blocks[from].terminator);
        b.block = from;
        for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.target == header) {
            for (param, arg) in params.iter().zip(std::mem::take(&mut edge.args)) {
                let ty = b.ty(arg);
                let component = |index| b.inst(Op::Extract(index), ty.component(), &[arg]);
                match is_split(param) {
                    true => edge.args.extend((0..ty.components()).map(component)),
                    false => edge.args.push(arg),
                }
            }
        }
        b.function.blocks[from].terminator = terminator;
    }
    for param in params {
        if !is_split(&param) {
            b.function.blocks[header].params.push(param);
            continue;
        }
        let (ty, span) = (b.ty(param), b.function[param].span);
        let parts =
            (0..ty.components()).map(|_| b.function.add_param(header, ty.component(), span));
        let parts: Args = parts.collect();
        let inst = &mut b.function.values[param];
        (inst.op, inst.args) = (Op::Construct, parts);
    }
    b.function.blocks[header].insts.splice(..0, vectors.iter().copied());
}
