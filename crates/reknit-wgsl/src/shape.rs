//! Gives a function with barriers a graph that needs no `return` and no `continue` where lanes have parted.
//!
//! To WGSL, the lanes never meet again after an `if` that some of them jump out of. So it refuses this,
//! though all lanes reach the barrier in each iteration:
//!
//! ```text
//! loop { barrier(); if varying { continue; } work(); }
//! ```
//!
//! If all the back edges of a loop lead through one block, that block is an ordinary join, and the
//! structurizer writes `if !varying { work(); }`. One block for all returns does the same for those.

use cranelift_entity::EntitySet;
use reknit_cfg::{Block, Cfg, Graph, LoopKind, Regions};
use reknit_ir::{Args, Edge, Func, Function, Module, Terminator, Type};
use reknit_passes::analysis::uniformity::may_wait;

/// `waiting` are the functions that may run a barrier, and `func` is one of them.
pub fn normalize(module: &mut Module, func: Func, waiting: &EntitySet<Func>) {
    let function = &mut module.functions[func];
    let cfg = Cfg::new(function);
    let regions = Regions::new(&cfg);
    for header in waiting_loops(function, &regions, waiting).iter() {
        let id = regions.entered_at(header).expect("it is a header");
        let mut latches = cfg.predecessors(header).to_vec();
        latches.retain(|&from| regions.contains(id, from));
        if latches.len() > 1 && regions.kind(id) == LoopKind::Natural {
            join_back_edges(function, header, &latches);
        }
    }

    let mut ends = cfg.order().to_vec();
    ends.retain(|&block| cfg.successors(block).is_empty());
    if let [.., _, last] = ends[..] {
        let (exit, span) = (function.add_block(), function.blocks[last].span);
        let has_result = function.result != Type::UNIT;
        let result = has_result.then(|| function.add_param(exit, function.result, span));
        function.blocks[exit].terminator = Terminator::Return(result);
        for block in ends {
            let mut args = Args::from_iter(function.blocks[block].terminator.operand());
            if has_result && args.is_empty() {
                let undefined = module.consts.undefined(function.result);
                args.push(function.constant(&module.consts, undefined));
            }
            function.blocks[block].terminator = Terminator::Jump(Edge { target: exit, args });
        }
    }
}

/// Whether a block may run a barrier.
pub fn waits(function: &Function, block: Block, waiting: &EntitySet<Func>) -> bool {
    function.blocks[block].insts.iter().any(|&value| may_wait(function[value].op, waiting))
}

/// The headers of the loops that hold a barrier.
fn waiting_loops(
    function: &Function,
    regions: &Regions,
    waiting: &EntitySet<Func>,
) -> EntitySet<Block> {
    let mut headers = EntitySet::new();
    for block in function.blocks.keys().filter(|&block| waits(function, block, waiting)) {
        headers.extend(regions.around(block).map(|id| regions.header(id)));
    }
    headers
}

fn join_back_edges(function: &mut Function, header: Block, latches: &[Block]) {
    let join = function.add_block();
    let mut args = Args::new();
    for param in function.blocks[header].params.clone() {
        args.push(function.add_param(join, function[param].ty, function[param].span));
    }
    function.blocks[join].span = function.blocks[header].span;
    function.blocks[join].terminator = Terminator::Jump(Edge { target: header, args });
    for &latch in latches {
        for edge in function.blocks[latch].terminator.edges_mut() {
            if edge.target == header {
                edge.target = join;
            }
        }
    }
}

/// A function's graph, in which no block of a loop with a barrier may stand in `continuing`. The edges to
/// such a block would be `continue`s again.
pub struct WithoutLatches<'a> {
    function: &'a Function,
    waiting_loops: EntitySet<Block>,
}

impl<'a> WithoutLatches<'a> {
    pub fn new(function: &'a Function, waiting: &EntitySet<Func>) -> Self {
        let regions = Regions::new(&Cfg::new(function));
        Self { function, waiting_loops: waiting_loops(function, &regions, waiting) }
    }
}

impl Graph for WithoutLatches<'_> {
    fn block_count(&self) -> usize {
        self.function.block_count()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.function.successors(block)
    }

    fn is_convergent(&self, block: Block) -> bool {
        self.function.is_convergent(block)
    }

    fn within(&self, block: Block) -> Option<Block> {
        self.function.within(block)
    }

    fn fits_latch(&self, block: Block) -> bool {
        !self.successors(block).any(|header| self.waiting_loops.contains(header))
    }
}
