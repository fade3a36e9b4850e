//! Cleans up the graph: folds branches on constants, drops what is then unreachable and the
//! parameters that are always passed one value, joins blocks in a row and skips empty ones.
//!
//! Afterwards the blocks are numbered so that only an edge that closes a cycle leads backward,
//! and `within` stands only on convergent blocks and on the headers that they name. No header is
//! skipped or joined to the block before it, so each loop stays a loop of its own.

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};

use super::context::Context;
use super::propagate::taken;
use super::tables::Aliases;
use crate::block::Params;
use crate::{Block, Function, Terminator, Value};

/// Gives the number of branches folded and parameters dropped, which may leave work for other
/// passes. `is_sorted` says that the blocks are still in the order that an earlier run gave them.
pub(super) fn run(cx: &mut Context, is_sorted: bool) -> usize {
    let mut folded = 0;
    for block in cx.function.blocks.keys() {
        // These claims speak of the source's branches and loops, which will not all stay.
        let data = &mut cx.function.blocks[block];
        (data.uniform_branch, data.uniform_loop) = (false, false);
        let terminator = &cx.function.blocks[block].terminator;
        let Some(operand) = terminator.operand() else { continue };
        let only = match terminator.edges().len() {
            0 => None,
            1 => Some(0),
            _ => cx.bits(operand).map(|bits| taken(terminator, bits)),
        };
        if let Some(index) = only {
            let edge = terminator.edges()[index].clone();
            cx.function.blocks[block].terminator = Terminator::Jump(edge);
            folded += 1;
        }
    }
    let function = &mut *cx.function;
    if function.blocks.len() == 1 {
        return folded;
    }
    if folded > 0 || !is_sorted {
        function.sort_blocks();
    }
    let arrivals = Arrivals::new(function);
    if arrivals.has_regions {
        settle_within(function, &arrivals.headers);
    }
    let dropped = drop_params(function);
    join_rows(function, &arrivals);
    skip_empty(function, &arrivals);
    folded + dropped
}

/// What leads to each block.
pub(super) struct Arrivals {
    /// How many edges.
    pub counts: SecondaryMap<Block, u32>,
    /// The targets of the edges that lead backward.
    pub headers: EntitySet<Block>,
    /// Whether any block is within a loop's region.
    has_regions: bool,
}

impl Arrivals {
    pub fn new(function: &Function) -> Self {
        let (mut counts, mut has_regions) = (SecondaryMap::new(), false);
        let mut headers = EntitySet::with_capacity(function.blocks.len());
        counts.resize(function.blocks.len());
        for (block, data) in function.blocks.iter() {
            has_regions |= data.within.is_some();
            for edge in data.terminator.edges() {
                counts[edge.target] += 1;
                headers.extend((edge.target <= block).then_some(edge.target));
            }
        }
        Self { counts, headers, has_regions }
    }
}

/// A loop that has lost its way back has one iteration, so its blocks belong to the loop around it.
fn settle_within(function: &mut Function, headers: &EntitySet<Block>) {
    for block in function.blocks.keys() {
        if let Some(named) = function.blocks[block].within.filter(|&b| !headers.contains(b)) {
            function.blocks[block].within =
                function.blocks[named].within.filter(|_| named != block);
        }
    }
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

fn drop_params(function: &mut Function) -> usize {
    let params = Params::new(function);
    // What each parameter has been passed so far; itself, once that is more than one value.
    let mut passed = vec![PackedOption::<Value>::default(); params.values.len()];
    let (mut aliases, mut dropped) = (Aliases::default(), 0);
    for backward in [true, false] {
        for (block, data) in function.blocks.iter() {
            let own = data.params.iter().zip(&passed[params.start(block)..]);
            for (&param, passed) in own.filter(|_| !backward) {
                if let Some(only) = passed.expand().filter(|&only| only != param) {
                    aliases.set(param, only);
                    dropped += 1;
                }
            }
            let edges = data.terminator.edges().iter();
            for edge in edges.filter(|edge| (edge.target <= block) == backward) {
                let passed = &mut passed[params.start(edge.target)..];
                for ((param, arg), passed) in params.bind(edge).zip(passed) {
                    let arg = aliases.resolve(arg);
                    if arg != param {
                        let agrees = passed.expand().is_none_or(|old| aliases.resolve(old) == arg);
                        *passed = if agrees { arg } else { param }.into();
                    }
                }
            }
        }
    }
    if aliases.apply(function) {
        function.retain_params(|param| !aliases.contains(param));
    }
    dropped
}

/// Moves a block to the end of the only one that leads to it, unless they differ in the loop that
/// their convergent operations belong to. Its parameters must have been replaced.
pub(super) fn join(function: &mut Function, first: Block, second: Block) -> bool {
    let [upper, lower] = [first, second].map(|block| function.blocks[block].within);
    let adopts = || upper.is_none() && lower != Some(first);
    if upper != lower && !(adopts() && function.first_convergent(first).is_none()) {
        return false;
    }
    let mut rest = std::mem::take(&mut function.blocks[second]);
    let data = &mut function.blocks[first];
    data.insts.append(&mut rest.insts);
    (data.terminator, data.span) = (rest.terminator, rest.span);
    data.within = lower;
    true
}

fn join_rows(function: &mut Function, Arrivals { counts, .. }: &Arrivals) {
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
fn skip_empty(function: &mut Function, Arrivals { counts, headers, .. }: &Arrivals) {
    let mut last_source = SecondaryMap::<Block, PackedOption<Block>>::new();
    last_source.resize(function.blocks.len());
    for block in function.blocks.keys() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        terminator.edges().iter().for_each(|edge| last_source[edge.target] = block.into());
        for edge in terminator.edges_mut().iter_mut().filter(|edge| counts[edge.target] == 1) {
            let empty = &mut function.blocks[edge.target];
            if let Terminator::Jump(next) = &empty.terminator
                && empty.insts.is_empty()
                && empty.params.is_empty()
                && !headers.contains(next.target)
                && std::mem::replace(&mut last_source[next.target], block.into()) != block.into()
            {
                *edge = next.clone();
                *empty = Default::default();
            }
        }
        function.blocks[block].terminator = terminator;
    }
}
