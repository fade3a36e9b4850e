//! Cleans up the graph: folds branches on constants, drops what is then unreachable and the
//! parameters that are always passed one value, joins blocks in a row and skips empty ones.
//!
//! Afterwards the blocks are numbered so that only an edge that closes a cycle leads backward,
//! and `within` stands only on convergent blocks and on the headers that they name. No header is
//! skipped or joined to the block before it, so each loop stays a loop of its own.

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};
use reknit_ir::{Block, BlockData, Edge, Function, Params, Terminator, Value};

use super::context::Context;
use super::sccp::taken_edge;
use super::tables::Aliases;

/// What the caller knows of how the blocks are numbered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlockOrder {
    Unknown,
    /// They are still in the order that an earlier run gave them.
    Sorted,
}

/// Gives the number of branches folded and parameters dropped, which may leave work for other
/// passes.
pub(super) fn run(cx: &mut Context, order: BlockOrder) -> usize {
    let folded = fold_branches(cx);
    let function = &mut *cx.function;
    if function.blocks.len() == 1 {
        return folded;
    }
    // Sorting also drops the blocks that the folded branches no longer reach.
    if folded > 0 || order == BlockOrder::Unknown {
        function.sort_blocks();
    }
    let incoming = IncomingEdges::new(function);
    if incoming.has_regions {
        settle_within(function, &incoming.headers);
    }
    let dropped = drop_params(function);
    join_chains(function, &incoming);
    skip_empty(function, &incoming);
    folded + dropped
}

/// Turns each branch or switch that can go only one way into a jump, and counts them.
fn fold_branches(cx: &mut Context) -> usize {
    let mut folded = 0;
    for block in cx.function.blocks.keys() {
        // `#[uniform]` speaks of the source's branches and loops, which will not all stay.
        let data = &mut cx.function.blocks[block];
        data.uniform_branch = false;
        data.uniform_loop = false;

        let terminator = &cx.function.blocks[block].terminator;
        let Some(operand) = terminator.operand() else { continue };
        let only_edge = match terminator.edges().len() {
            0 => None,
            1 => Some(0),
            _ => cx.bits(operand).map(|bits| taken_edge(terminator, bits)),
        };
        if let Some(index) = only_edge {
            let edge = terminator.edges()[index].clone();
            cx.function.blocks[block].terminator = Terminator::Jump(edge);
            folded += 1;
        }
    }
    folded
}

/// The edges that lead to each block, in a function whose blocks are sorted.
pub(super) struct IncomingEdges {
    /// How many there are.
    pub counts: SecondaryMap<Block, u32>,
    /// The targets of the edges that lead backward.
    pub headers: EntitySet<Block>,
    /// Whether any block is within a loop's region.
    has_regions: bool,
}

impl IncomingEdges {
    pub fn new(function: &Function) -> Self {
        let mut counts = SecondaryMap::new();
        let mut has_regions = false;
        let mut headers = EntitySet::with_capacity(function.blocks.len());
        counts.resize(function.blocks.len());
        for (block, data) in &function.blocks {
            has_regions |= data.within.is_some();
            for edge in data.terminator.edges() {
                counts[edge.target] += 1;
                if edge.target <= block {
                    headers.insert(edge.target);
                }
            }
        }
        Self { counts, headers, has_regions }
    }
}

/// Brings each block's `within` up to date. A loop that has lost its back edges has one iteration,
/// so its blocks belong to the loop around it.
fn settle_within(function: &mut Function, headers: &EntitySet<Block>) {
    // A header comes before its blocks, so its own `within` has been settled when they copy it.
    for block in function.blocks.keys() {
        if let Some(former) = function.blocks[block].within
            && !headers.contains(former)
        {
            let around = if former == block { None } else { function.blocks[former].within };
            function.blocks[block].within = around;
        }
    }
    // Only convergent blocks keep the mark, and the headers that those name, directly or not.
    let mut named = EntitySet::new();
    for block in function.blocks.keys().rev() {
        let Some(header) = function.blocks[block].within else { continue };
        if named.contains(block) || function.first_convergent(block).is_some() {
            named.insert(header);
        } else {
            function.blocks[block].within = None;
        }
    }
}

/// What the edges so far pass to a parameter, apart from the parameter itself.
#[derive(Clone, Copy)]
enum Passed {
    Nothing,
    Only(Value),
    Several,
}

/// Replaces each parameter that is always passed one value with that value, and counts them.
fn drop_params(function: &mut Function) -> usize {
    let params = Params::new(function);
    let mut passed = vec![Passed::Nothing; params.values.len()];
    let mut aliases = Aliases::default();
    let note = |edge: &Edge, passed: &mut [Passed], aliases: &mut Aliases| {
        let slots = &mut passed[params.start(edge.target)..];
        for ((param, arg), slot) in params.bind(edge).zip(slots) {
            let arg = aliases.resolve(arg);
            *slot = match *slot {
                // A loop that hands a parameter back unchanged gives it no new value.
                _ if arg == param => continue,
                Passed::Nothing => Passed::Only(arg),
                Passed::Only(old) if aliases.resolve(old) == arg => Passed::Only(arg),
                Passed::Only(_) | Passed::Several => Passed::Several,
            };
        }
    };

    // The edges that lead backward come first. Then, in the order of the blocks, every edge into a
    // block has been seen by the time that the block is reached.
    for (block, data) in &function.blocks {
        for edge in data.terminator.edges().iter().filter(|edge| edge.target <= block) {
            note(edge, &mut passed, &mut aliases);
        }
    }
    // A parameter is replaced before its block's edges are read, so a chain goes in one sweep.
    let mut dropped = 0;
    for (block, data) in &function.blocks {
        for (&param, &given) in data.params.iter().zip(&passed[params.start(block)..]) {
            if let Passed::Only(value) = given {
                aliases.set(param, value);
                dropped += 1;
            }
        }
        for edge in data.terminator.edges().iter().filter(|edge| edge.target > block) {
            note(edge, &mut passed, &mut aliases);
        }
    }
    if aliases.apply(function) {
        function.retain_params(|param| !aliases.contains(param));
    }
    dropped
}

/// Moves a block to the end of the only one that leads to it, unless they differ in the loop that
/// their convergent operations belong to. Tells whether it did. The block's parameters must have
/// been replaced.
pub(super) fn join(function: &mut Function, first: Block, second: Block) -> bool {
    let upper = function.blocks[first].within;
    let lower = function.blocks[second].within;
    // If the first has no `within` and nothing convergent, it may take on that of the second,
    // unless it would then name itself.
    let can_adopt =
        || upper.is_none() && lower != Some(first) && function.first_convergent(first).is_none();
    if upper != lower && !can_adopt() {
        return false;
    }
    let mut rest = std::mem::take(&mut function.blocks[second]);
    let data = &mut function.blocks[first];
    data.insts.append(&mut rest.insts);
    data.terminator = rest.terminator;
    data.span = rest.span;
    data.within = lower;
    true
}

/// Joins each block with the one that it jumps to, for as long as nothing else leads there.
fn join_chains(function: &mut Function, IncomingEdges { counts, .. }: &IncomingEdges) {
    for block in function.blocks.keys() {
        while let Terminator::Jump(edge) = &function.blocks[block].terminator
            && counts[edge.target] == 1
            && edge.args.is_empty()
            && join(function, block, edge.target)
        {}
    }
}

/// Leads each edge past an empty block that nothing else leads to. An empty block before a loop
/// stays, to take what is moved out of the loop.
fn skip_empty(function: &mut Function, IncomingEdges { counts, headers, .. }: &IncomingEdges) {
    // The last block that was found to lead to each. No block may lead to another by two edges.
    let mut last_source = SecondaryMap::<Block, PackedOption<Block>>::new();
    last_source.resize(function.blocks.len());
    for block in function.blocks.keys() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        for edge in terminator.edges() {
            last_source[edge.target] = block.into();
        }
        for edge in terminator.edges_mut() {
            let between = &mut function.blocks[edge.target];
            let Terminator::Jump(next) = &between.terminator else { continue };
            let is_empty = between.insts.is_empty() && between.params.is_empty();
            if is_empty
                && counts[edge.target] == 1
                && !headers.contains(next.target)
                && last_source[next.target] != block.into()
            {
                last_source[next.target] = block.into();
                *edge = next.clone();
                *between = BlockData::default();
            }
        }
        function.blocks[block].terminator = terminator;
    }
}
