//! Loop-invariant code motion: what every iteration computes alike is computed once, before the
//! outermost loop that it does not depend on.
//!
//! Only blocks that each full iteration runs are looked at, so no rare path becomes dearer. A load
//! that could be out of range moves only from where the first iteration is sure to run it.

use cranelift_entity::SecondaryMap;
use reknit_cfg::Loop;
use reknit_ir::{Block, Inst, Op, Value};

use super::analyses::{Analyses, Writes};
use super::context::Context;
use super::counter::Counter;

/// The block that defines each value, as far as loops are concerned: a value that is defined
/// outside all loops may count as defined in the entry.
pub(super) type LoopHomes = SecondaryMap<Value, Block>;

/// A loop that instructions can be moved out of, since it has a preheader.
#[derive(Clone, Copy)]
struct HoistableLoop {
    preheader: Block,
    /// The last block that dominates all the latches. Each full iteration runs its dominators.
    latch_dominator: Block,
    /// A block after the header that the first iteration is sure to run.
    sure_to_run: Option<Block>,
    /// How many instructions have left the loop, for the remark.
    moved: usize,
}

impl HoistableLoop {
    fn new(cx: &Context, analyses: &Analyses, id: Loop) -> Option<Self> {
        let preheader = analyses.preheader(id)?;
        let mut latches = analyses.latches(id);
        let mut latch_dominator = latches.next()?;
        for latch in latches {
            while !analyses.dominators.dominates(latch_dominator, latch) {
                latch_dominator = analyses.dominators.parent(latch_dominator)?;
            }
        }
        let sure_to_run = match Counter::new(cx, analyses, id) {
            Some(Counter { trips: Some(1..), body, .. }) => Some(body),
            _ => None,
        };
        Some(Self { preheader, latch_dominator, sure_to_run, moved: 0 })
    }
}

/// Gives where the values are defined afterwards, which the next passes need too.
pub(super) fn run(cx: &mut Context, analyses: &Analyses, writes: &Writes) -> LoopHomes {
    let mut hoistable: Vec<Option<HoistableLoop>> =
        analyses.loops.iter().map(|id| HoistableLoop::new(cx, analyses, id)).collect();
    let mut homes = LoopHomes::new();
    homes.resize(cx.function.values.len());
    // In reverse postorder, an instruction's arguments have all moved before it is looked at.
    for block in analyses.blocks_in_loops() {
        for &param in &cx.function.blocks[block].params {
            homes[param] = block;
        }
        let mut insts = std::mem::take(&mut cx.function.blocks[block].insts);
        insts.retain(|&value| {
            let inst = &cx.function[value];
            // It leaves one loop at a time, for as long as it can.
            let mut home = block;
            while let Some(id) = analyses.loops.innermost(home)
                && let Some(left) = &mut hoistable[id.index()]
                && inst.args.iter().all(|&arg| !analyses.loops.contains(id, homes[arg]))
                && analyses.dominators.dominates(home, left.latch_dominator)
            {
                // What the first iteration would run anyway need not be safe to speculate.
                let is_sure = home == analyses.loops.header(id) || Some(home) == left.sure_to_run;
                if !(cx.can_speculate(inst) || is_sure && is_steady(cx, writes, id, inst)) {
                    break;
                }
                left.moved += 1;
                home = left.preheader;
            }
            homes[value] = home;
            if home != block {
                cx.function.blocks[home].insts.push(value);
            }
            home == block
        });
        cx.function.blocks[block].insts = insts;
    }
    for (id, hoistable) in analyses.loops.iter().zip(hoistable) {
        if let Some(HoistableLoop { moved: moved @ 1.., .. }) = hoistable {
            let noun = if moved == 1 { "instruction" } else { "instructions" };
            let span = analyses.span(cx.function, id);
            cx.remark(span, || format!("moved {moved} invariant {noun} out of this loop"));
        }
    }
    homes
}

/// Whether the same arguments give the same value throughout the loop.
fn is_steady(cx: &Context, writes: &Writes, id: Loop, inst: &Inst) -> bool {
    cx.is_pure(inst.op) || matches!(inst.op, Op::Load(var) if !writes.may_change(cx, id, var))
}
