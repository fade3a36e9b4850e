//! Unrolls the loops that the author has marked, outermost first. The copies of a loop are joined
//! in a ring, and each exit test whose outcome is known becomes a jump.
//!
//! Lanes stay the same when a loop vanishes, since those that shared an iteration share its copy.
//! They might not if a loop is left, or if a convergent operation lies on an exit path, which all
//! copies would share. Such a loop keeps its mark, for the driver.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use reknit_cfg::{Loop, LoopKind};
use reknit_ir::{Args, Block, Function, Inst, Op, Slot, Terminator, Type, Unroll, Value, ssa};
use rustc_hash::FxHashMap;

use super::analyses::Analyses;
use super::context::Context;
use super::trips::trace;

/// What unrolling may still spend.
pub(super) struct Budget {
    /// The instructions and blocks that copies may add to the function in hand.
    pub function: usize,
    /// The same for the whole module.
    pub module: usize,
    /// The steps for counting the iterations of all the module's loops.
    pub steps: usize,
}

impl Budget {
    pub const FULL: Self = Self { function: 1 << 15, module: 1 << 18, steps: 1 << 21 };
}

/// A loop that will be unrolled.
struct Job {
    blocks: Vec<Block>,
    /// For each copy, the edge that its header is known to take.
    copies: Vec<Option<usize>>,
}

/// Tells whether it unrolled a loop. The marks on the loops inside are copied with them.
pub(super) fn run(cx: &mut Context, budget: &mut Budget) -> bool {
    let wish =
        |function: &Function, b: Block| function.blocks[b].unroll.filter(|&u| u != Unroll::By(1));
    if cx.function.blocks.keys().all(|block| wish(cx.function, block).is_none()) {
        return false;
    }
    let analyses = Analyses::new(cx.function);
    let mut members = vec![Vec::new(); analyses.loops.iter().len()];
    let mut has_tail = vec![false; members.len()];
    for &block in analyses.cfg.order() {
        for id in analyses.loops.around(block) {
            members[id.index()].push(block);
        }
        let named = cx.function.blocks[block].within.into_iter();
        for id in named.flat_map(|header| analyses.loops.around(header)) {
            has_tail[id.index()] |= !analyses.loops.contains(id, block);
        }
    }
    let (mut jobs, mut owners) = (Vec::new(), SecondaryMap::<Block, Option<Loop>>::new());
    for (id, blocks) in analyses.loops.iter().zip(members) {
        let header = analyses.loops.header(id);
        if owners[header].is_some() {
            continue;
        }
        let Some(wish) = wish(cx.function, header) else { continue };
        let size: usize = blocks.iter().map(|&b| 1 + cx.function.blocks[b].insts.len()).sum();
        let is_convergent =
            blocks.iter().any(|&block| cx.function.first_convergent(block).is_some());
        let copies = match plan(cx, &analyses, id, wish, &mut budget.steps) {
            _ if has_tail[id.index()] => Err("a path out of it holds a convergent operation"),
            Ok(copies) if copies[0].is_none() && is_convergent => {
                Err("it holds a convergent operation")
            }
            Ok(copies) if size * (copies.len() - 1) > budget.function.min(budget.module) => {
                Err("the code would be too large")
            }
            copies => copies,
        };
        cx.remark(analyses.span(cx.function, id), || match &copies {
            Ok(copies) if copies[0].is_none() => format!("unrolled this loop by {}", copies.len()),
            Ok(copies) => format!("unrolled all {} iterations of this loop", copies.len() - 1),
            Err(reason) => format!("left the unrolling of this loop to the driver: {reason}"),
        });
        let Ok(copies) = copies else { continue };
        budget.function -= size * (copies.len() - 1);
        budget.module -= size * (copies.len() - 1);
        for &block in &blocks {
            owners[block] = Some(id);
        }
        cx.function.blocks[header].unroll = None;
        jobs.push(Job { blocks, copies });
    }
    if jobs.is_empty() {
        return false;
    }
    let slots = spill(cx.function, &analyses, &owners);
    for job in &jobs {
        repeat(cx.function, job);
    }
    cx.function.sort_blocks();
    ssa::construct(cx.function, cx.consts, &slots);
    cx.function.prune_params();
    true
}

type Copies = Result<Vec<Option<usize>>, &'static str>;

fn plan(
    cx: &mut Context,
    analyses: &Analyses,
    id: Loop,
    wish: Unroll,
    steps: &mut usize,
) -> Copies {
    if analyses.loops.kind(id) != LoopKind::Natural {
        return Err("it has several entries");
    }
    match (trace(cx, analyses, id, steps), wish) {
        (None, Unroll::Fully) if *steps == 0 => Err("the module has too many iterations to count"),
        (None, Unroll::Fully) => Err("the number of its iterations is not a small constant"),
        (None, Unroll::By(count)) => Ok(vec![None; count.max(1) as usize]),
        (Some(edges), Unroll::By(count)) if edges.len() - 1 > count as usize => {
            let is_even = (edges.len() - 1).is_multiple_of(count as usize);
            let later = edges[1..count.max(1) as usize].iter().map(|&edge| is_even.then_some(edge));
            Ok([None].into_iter().chain(later).collect())
        }
        (Some(edges), _) => Ok(edges.into_iter().map(Some).collect()),
    }
}

/// Passes through slots the values that are defined in one of the loops and used outside it.
fn spill(
    function: &mut Function,
    analyses: &Analyses,
    owners: &SecondaryMap<Block, Option<Loop>>,
) -> PrimaryMap<Slot, Type> {
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    let (mut slots, mut slot_of) = (PrimaryMap::new(), FxHashMap::default());
    for &block in analyses.cfg.order() {
        let mut data = std::mem::take(&mut function.blocks[block]);
        let mut gets = Vec::new();
        let mut fetch = |function: &mut Function, arg: Value| {
            let Some(home) = homes[arg].filter(|&home| owners[home] != owners[block]) else {
                return arg;
            };
            let (ty, span) = (function[arg].ty, function[arg].span);
            let slot = *slot_of.entry(arg).or_insert_with(|| {
                let (op, args) = (Op::Set(slots.next_key()), Args::from_elem(arg, 1));
                let set = function.values.push(Inst { op, ty: Type::UNIT, args, span });
                function.blocks[home].insts.push(set);
                slots.push(ty)
            });
            let get = function.values.push(Inst { op: Op::Get(slot), ty, args: Args::new(), span });
            gets.push(get);
            get
        };
        data.rename_uses(function, &mut fetch);
        if owners[block].is_some() {
            for &value in data.params.iter().chain(&data.insts) {
                homes[value] = Some(block);
            }
        }
        data.insts.splice(..0, gets);
        function.blocks[block] = data;
    }
    slots
}

fn repeat(function: &mut Function, job: &Job) {
    let (header, count, first) = (job.blocks[0], job.copies.len(), function.blocks.len());
    let positions: FxHashMap<Block, usize> = job.blocks.iter().copied().zip(0..).collect();
    let originals: Vec<_> =
        job.blocks.iter().map(|&block| function.blocks[block].clone()).collect();
    let place = |copy: usize, block: Block| match positions.get(&block) {
        Some(position) if copy > 0 => Block::new(first + (copy - 1) * job.blocks.len() + position),
        _ => block,
    };
    for (copy, &known) in job.copies.iter().enumerate() {
        // The blocks are in reverse postorder, so each value is met before its uses.
        let mut values = FxHashMap::default();
        for (&block, mut data) in job.blocks.iter().zip(originals.iter().cloned()) {
            // The first copy keeps the values of the original.
            if copy > 0 {
                for value in data.params.iter_mut().chain(&mut data.insts) {
                    let new = function.values.push(function[*value].clone());
                    values.insert(std::mem::replace(value, new), new);
                }
            }
            data.rename_uses(function, |_, arg| values.get(&arg).copied().unwrap_or(arg));
            if block == header
                && let Some(edge) = known
            {
                data.terminator = Terminator::Jump(data.terminator.edges()[edge].clone());
            }
            for edge in data.terminator.edges_mut() {
                let next = if edge.target == header { (copy + 1) % count } else { copy };
                edge.target = place(next, edge.target);
            }
            data.within = data.within.map(|named| place(copy, named));
            let at = if copy > 0 { function.add_block() } else { block };
            function.blocks[at] = data;
        }
    }
}
