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

/// The block that defines each value. What no loop defines may count as defined in the entry.
pub(super) type Homes = SecondaryMap<Value, Block>;

/// A loop that has a preheader.
#[derive(Clone, Copy)]
struct Site {
    preheader: Block,
    /// The last block that dominates all the latches.
    spine: Block,
    /// A block after the header that the first iteration is sure to run.
    sure: Option<Block>,
    moved: usize,
}

pub(super) fn run(cx: &mut Context, analyses: &Analyses, writes: &Writes) -> Homes {
    let site = |id: Loop| {
        let (preheader, mut latches) = (analyses.preheader(id)?, analyses.latches(id));
        let mut spine = latches.next()?;
        for latch in latches {
            while !analyses.dominators.dominates(spine, latch) {
                spine = analyses.dominators.parent(spine)?;
            }
        }
        let counter = Counter::new(cx, analyses, id).filter(|counter| counter.trips > Some(0));
        Some(Site { preheader, spine, sure: counter.map(|counter| counter.body), moved: 0 })
    };
    let mut sites: Vec<Option<Site>> = analyses.loops.iter().map(site).collect();
    let mut homes = Homes::new();
    homes.resize(cx.function.values.len());
    for &block in analyses.cfg.order().iter().filter(|&&b| analyses.loops.innermost(b).is_some()) {
        for &param in &cx.function.blocks[block].params {
            homes[param] = block;
        }
        let mut insts = std::mem::take(&mut cx.function.blocks[block].insts);
        insts.retain(|&value| {
            let (inst, mut home) = (&cx.function[value], block);
            while let Some(id) = analyses.loops.innermost(home)
                && let Some(site) = &mut sites[id.index()]
                && inst.args.iter().all(|&arg| !analyses.loops.contains(id, homes[arg]))
                && analyses.dominators.dominates(home, site.spine)
            {
                let is_sure = home == analyses.loops.header(id) || Some(home) == site.sure;
                if !(cx.can_speculate(inst) || is_sure && is_steady(cx, writes, id, inst)) {
                    break;
                }
                site.moved += 1;
                home = site.preheader;
            }
            homes[value] = home;
            if home != block {
                cx.function.blocks[home].insts.push(value);
            }
            home == block
        });
        cx.function.blocks[block].insts = insts;
    }
    for (id, site) in analyses.loops.iter().zip(sites) {
        if let Some(Site { moved: moved @ 1.., .. }) = site {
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
