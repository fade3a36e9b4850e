//! Unrolls the loops that the author has marked, outermost first.
//!
//! The copies of a loop are joined in a ring: the back edges of each lead to the header of the
//! next. Each exit test whose outcome is known becomes a jump. If the last copy is known to leave,
//! that opens the ring, and no loop is left.
//!
//! When a loop vanishes, the same lanes still run each convergent operation together, since those
//! that shared an iteration share its copy. That might not hold if a loop remains, or if a
//! convergent operation lies on an exit path, which all copies would share. Such a loop keeps its
//! mark, for the driver.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use reknit_cfg::{Loop, LoopKind};
use reknit_ir::{Args, Block, Function, Inst, Op, Slot, Terminator, Type, Unroll, Value, ssa};
use rustc_hash::FxHashMap;

use super::analyses::Analyses;
use super::context::Context;
use super::trips::trace;

/// For [`Unroll::IfShort`], the most iterations, and the most that the copies may add.
const SHORT_TRIPS: usize = 16;
const SHORT_GROWTH: usize = 512;

/// What unrolling may still spend.
pub(super) struct Budget {
    /// The instructions and blocks that copies may add to the current function.
    pub function: usize,
    /// The same for the whole module.
    pub module: usize,
    /// The steps for counting the iterations of all the module's loops.
    pub steps: usize,
}

impl Budget {
    pub const FULL: Self = Self { function: 1 << 15, module: 1 << 18, steps: 1 << 21 };
}

/// The blocks of a loop.
#[derive(Clone, Default)]
struct LoopBody {
    /// They are in reverse postorder, so the header comes first.
    blocks: Vec<Block>,
    /// Whether a block outside the loop is `within` it, or within a loop inside it.
    has_convergent_exit_path: bool,
}

/// For each copy of a loop, the index of the edge that its header is known to take. The first is
/// known only if all are, and no loop will remain.
type Copies = Vec<Option<usize>>;

/// A loop that will be unrolled.
struct Unrolling {
    /// As in [`LoopBody`].
    blocks: Vec<Block>,
    copies: Copies,
}

/// For each block, the loop around it that will be unrolled. No two such loops are nested.
type Owners = SecondaryMap<Block, Option<Loop>>;

/// Tells whether it unrolled a loop. The marks on the loops inside are copied with them, and wait
/// for the next run.
pub(super) fn run(cx: &mut Context, budget: &mut Budget) -> bool {
    if cx.function.blocks.keys().all(|block| request(cx.function, block).is_none()) {
        return false;
    }
    let analyses = Analyses::new(cx.function);
    let mut unrollings = Vec::new();
    let mut owners = Owners::new();
    for (id, body) in analyses.loops.iter().zip(loop_bodies(cx.function, &analyses)) {
        let header = analyses.loops.header(id);
        if owners[header].is_some() {
            continue;
        }
        let Some(request) = request(cx.function, header) else { continue };
        let decision = decide(cx, &analyses, id, &body, request, budget);
        if request == Unroll::IfShort && decision.is_err() {
            continue;
        }
        cx.remark(analyses.span(cx.function, id), || match &decision {
            Ok(copies) if copies[0].is_none() => format!("unrolled this loop by {}", copies.len()),
            Ok(copies) => format!("unrolled all {} iterations of this loop", copies.len() - 1),
            Err(reason) => format!("left the unrolling of this loop to the driver: {reason}"),
        });
        let Ok(copies) = decision else { continue };
        for &block in &body.blocks {
            owners[block] = Some(id);
        }
        cx.function.blocks[header].unroll = None;
        unrollings.push(Unrolling { blocks: body.blocks, copies });
    }
    if unrollings.is_empty() {
        return false;
    }

    let slots = spill(cx.function, &analyses, &owners);
    for unrolling in &unrollings {
        make_copies(cx.function, unrolling);
    }
    cx.function.sort_blocks();
    ssa::construct(cx.function, cx.consts, &slots);
    cx.function.prune_params();
    true
}

/// How the author wants the loop with this header unrolled, unless that is not at all.
fn request(function: &Function, header: Block) -> Option<Unroll> {
    function.blocks[header].unroll.filter(|&unroll| unroll != Unroll::By(1))
}

/// The body of each loop, by the loop's number.
fn loop_bodies(function: &Function, analyses: &Analyses) -> Vec<LoopBody> {
    let loops = &analyses.loops;
    let mut bodies = vec![LoopBody::default(); loops.iter().len()];
    for &block in analyses.cfg.order() {
        for id in loops.around(block) {
            bodies[id.index()].blocks.push(block);
        }
        if let Some(header) = function.blocks[block].within {
            for id in loops.around(header) {
                bodies[id.index()].has_convergent_exit_path |= !loops.contains(id, block);
            }
        }
    }
    bodies
}

/// Gives the copies to make of a loop, and takes their size from the budget. Or else it gives the
/// reason, for a remark, why the loop must stay as it is.
fn decide(
    cx: &mut Context,
    analyses: &Analyses,
    id: Loop,
    body: &LoopBody,
    request: Unroll,
    budget: &mut Budget,
) -> Result<Copies, &'static str> {
    let copies = plan_copies(cx, analyses, id, request, &mut budget.steps);
    if body.has_convergent_exit_path {
        return Err("a path out of it holds a convergent operation");
    }
    let copies = copies?;
    let loop_remains = copies[0].is_none();
    let is_convergent = |&block: &Block| cx.function.first_convergent(block).is_some();
    if loop_remains && body.blocks.iter().any(is_convergent) {
        return Err("it holds a convergent operation");
    }
    let size: usize = body.blocks.iter().map(|&b| 1 + cx.function.blocks[b].insts.len()).sum();
    let growth = size * (copies.len() - 1);
    let is_short = copies.len() <= SHORT_TRIPS + 1 && growth <= SHORT_GROWTH;
    if growth > budget.function.min(budget.module) || request == Unroll::IfShort && !is_short {
        return Err("the code would be too large");
    }
    budget.function -= growth;
    budget.module -= growth;
    Ok(copies)
}

/// The copies that a request asks for, given what is known of the loop's iterations.
fn plan_copies(
    cx: &mut Context,
    analyses: &Analyses,
    id: Loop,
    request: Unroll,
    steps: &mut usize,
) -> Result<Copies, &'static str> {
    if analyses.loops.kind(id) != LoopKind::Natural {
        return Err("it has several entries");
    }
    let Some(edges) = trace(cx, analyses, id, steps) else {
        return match request {
            Unroll::Fully if *steps == 0 => Err("the module has too many iterations to count"),
            Unroll::Fully | Unroll::IfShort => {
                Err("the number of its iterations is not a small constant")
            }
            Unroll::By(count) => Ok(vec![None; count.max(1) as usize]),
        };
    };
    // The header runs once more than the body, to leave the loop.
    let trips = edges.len() - 1;
    match request {
        Unroll::By(count) if trips > count as usize => {
            let mut copies = vec![None; count.max(1) as usize];
            // If the copies divide the iterations evenly, only the first one's test can fail.
            if trips.is_multiple_of(count as usize) {
                for (copy, &edge) in copies.iter_mut().zip(&edges).skip(1) {
                    *copy = Some(edge);
                }
            }
            Ok(copies)
        }
        _ => Ok(edges.into_iter().map(Some).collect()),
    }
}

/// Passes through slots the values that are defined in one of the loops and used outside it. Each
/// copy will define such a value anew, and SSA construction then finds the one that reaches a use.
fn spill(function: &mut Function, analyses: &Analyses, owners: &Owners) -> PrimaryMap<Slot, Type> {
    // The block that defines each value, for those in the loops.
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    let mut slots = PrimaryMap::new();
    let mut slot_of = FxHashMap::default();
    for &block in analyses.cfg.order() {
        let mut data = std::mem::take(&mut function.blocks[block]);
        let mut gets = Vec::new();
        data.rename_uses(function, |function, arg| {
            let home = match homes[arg] {
                Some(home) if owners[home] != owners[block] => home,
                _ => return arg,
            };
            let Inst { ty, span, .. } = function[arg];
            let slot = *slot_of.entry(arg).or_insert_with(|| {
                let slot = slots.push(ty);
                let args = Args::from_elem(arg, 1);
                let set = Inst { op: Op::Set(slot), ty: Type::UNIT, args, span };
                function.blocks[home].insts.push(function.values.push(set));
                slot
            });
            let get = function.values.push(Inst { op: Op::Get(slot), ty, args: Args::new(), span });
            gets.push(get);
            get
        });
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

/// Makes the ring of copies. The first keeps the blocks and values of the original.
fn make_copies(function: &mut Function, Unrolling { blocks, copies }: &Unrolling) {
    let header = blocks[0];
    let first_new = function.blocks.len();
    let positions: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let originals: Vec<_> = blocks.iter().map(|&block| function.blocks[block].clone()).collect();
    // The number that a block has in a copy. A block outside the loop is the same for all copies.
    let in_copy = |copy: usize, block: Block| match positions.get(&block) {
        Some(position) if copy > 0 => Block::new(first_new + (copy - 1) * blocks.len() + position),
        _ => block,
    };
    for (copy, &known_edge) in copies.iter().enumerate() {
        // The blocks are in reverse postorder, so each value is met before its uses.
        let mut new_values = FxHashMap::default();
        for (&block, mut data) in blocks.iter().zip(originals.iter().cloned()) {
            if copy > 0 {
                for value in data.params.iter_mut().chain(&mut data.insts) {
                    let new = function.values.push(function[*value].clone());
                    new_values.insert(*value, new);
                    *value = new;
                }
            }
            data.rename_uses(function, |_, arg| new_values.get(&arg).copied().unwrap_or(arg));
            if block == header
                && let Some(edge) = known_edge
            {
                data.terminator = Terminator::Jump(data.terminator.edges()[edge].clone());
            }
            for edge in data.terminator.edges_mut() {
                let next = if edge.target == header { (copy + 1) % copies.len() } else { copy };
                edge.target = in_copy(next, edge.target);
            }
            data.within = data.within.map(|named| in_copy(copy, named));
            let destination = if copy > 0 { function.add_block() } else { block };
            function.blocks[destination] = data;
        }
    }
}
