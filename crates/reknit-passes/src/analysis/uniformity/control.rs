//! Control dependence: which blocks only some lanes reach after they part at a branch, and where
//! they are together again.
//!
//! Plain post-dominance would say that in `loop { if c { barrier(); break; } }` all lanes reach the
//! barrier, though they do so in different iterations. So the graph gets one more node for each
//! region, its *latch*, which takes the back edges and leads to the header and to every exit.

use cranelift_entity::EntitySet;
use reknit_cfg::{Block, Cfg, Dominators, Loop, LoopKind, Regions};
use reknit_ir::Function;

/// The post-dominators of a function's graph with latches. The nodes of that graph are the blocks,
/// then a latch for each region, and last one exit for the whole function.
pub(super) struct ControlDependence {
    /// The function's own graph.
    pub cfg: Cfg,
    pub regions: Regions,
    /// The graph with latches, reversed.
    reversed: Cfg,
    post_dominators: Dominators,
}

impl ControlDependence {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let regions = Regions::new(&cfg);
        let reversed = LatchGraph::reversed(function, &cfg, &regions);
        Self { post_dominators: Dominators::new(&reversed), cfg, regions, reversed }
    }

    /// How many nodes the graph with latches has.
    pub fn node_count(&self) -> usize {
        self.reversed.block_count()
    }

    /// Adds to `found` the nodes that are control dependent on `node`: if lanes part there, only
    /// some of them may reach these. They lie on the paths in the tree of post-dominators from each
    /// successor up to, but not including, the node where all lanes meet again.
    ///
    /// No node is found twice, which keeps the time over all calls nearly linear. For that, `skip`
    /// is a union-find forest: it begins as the identity, and leads from each node that has been
    /// found to its nearest ancestor that has not.
    pub fn dependents(&self, node: Block, skip: &mut [Block], found: &mut Vec<Block>) {
        let tree = &self.post_dominators;
        let Some(meeting) = tree.parent(node) else { return };
        for &successor in self.reversed.predecessors(node) {
            let mut next = first_not_found(skip, successor);
            while let Some(parent) = tree.parent(next)
                && tree.depth(next) > tree.depth(meeting)
            {
                found.push(next);
                skip[next.index()] = parent;
                next = first_not_found(skip, next);
            }
        }
    }
}

/// The blocks whose branches decide whether any of the `targets` runs, directly or through other branches.
pub fn deciding_branches(function: &Function, targets: Vec<Block>) -> EntitySet<Block> {
    let control = ControlDependence::new(function);
    let tree = &control.post_dominators;
    // For each node, those that it is directly control dependent on. The walk is that for dominance
    // frontiers in Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001).
    let mut deciders = vec![Vec::new(); control.node_count()];
    for &node in control.reversed.order() {
        for &successor in control.reversed.predecessors(node) {
            let mut next = Some(successor);
            while let Some(dependent) = next
                && next != tree.parent(node)
                && deciders[dependent.index()].last() != Some(&node)
            {
                deciders[dependent.index()].push(node);
                next = tree.parent(dependent);
            }
        }
    }
    let mut found = EntitySet::new();
    let mut work = targets;
    while let Some(node) = work.pop() {
        for &decider in &deciders[node.index()] {
            if found.insert(decider) {
                work.push(decider);
            }
        }
    }
    found
}

/// Follows `skip` from a node to one that leads to itself, and halves the path on the way.
fn first_not_found(skip: &mut [Block], mut node: Block) -> Block {
    while skip[node.index()] != node {
        skip[node.index()] = skip[skip[node.index()].index()];
        node = skip[node.index()];
    }
    node
}

/// Builds the graph with latches.
struct LatchGraph<'a> {
    function: &'a Function,
    regions: &'a Regions,
    block_count: usize,
    /// Each edge as its target and then its source.
    reversed_edges: Vec<(Block, Block)>,
    /// For each region, whether some edge leaves it.
    has_exit: Vec<bool>,
}

impl<'a> LatchGraph<'a> {
    /// The graph with all its edges reversed, and entered at the exit.
    fn reversed(function: &'a Function, cfg: &Cfg, regions: &'a Regions) -> Cfg {
        let mut graph = Self {
            function,
            regions,
            block_count: cfg.block_count(),
            reversed_edges: Vec::new(),
            has_exit: vec![false; regions.iter().len()],
        };
        let exit = graph.exit();
        for id in regions.iter() {
            if graph.is_natural(id) {
                graph.connect(graph.latch(id), regions.header(id));
            }
        }
        for &from in cfg.order() {
            if cfg.successors(from).is_empty() {
                graph.add_edge(from, None);
            }
            for &to in cfg.successors(from) {
                graph.add_edge(from, Some(to));
            }
        }
        // Post-dominance needs a path from every node to the exit, even from an endless loop.
        for id in regions.iter() {
            if !graph.has_exit[id.index()] {
                let from = if graph.is_natural(id) { graph.latch(id) } else { regions.header(id) };
                graph.connect(from, exit);
            }
        }
        Cfg::from_edges(exit.index() + 1, exit, &graph.reversed_edges)
    }

    fn latch(&self, id: Loop) -> Block {
        Block::new(self.block_count + id.index())
    }

    fn exit(&self) -> Block {
        Block::new(self.block_count + self.regions.iter().len())
    }

    /// Only a natural loop has iterations, so only its latch gets any edges.
    fn is_natural(&self, id: Loop) -> bool {
        self.regions.kind(id) == LoopKind::Natural
    }

    fn connect(&mut self, from: Block, to: Block) {
        self.reversed_edges.push((to, from));
    }

    /// Adds what stands for one edge of the function. With no target, it leaves the function.
    fn add_edge(&mut self, from: Block, to: Option<Block>) {
        let regions = self.regions;
        let target = match to {
            None => self.exit(),
            Some(to) => match regions.entered_at(to) {
                Some(id) if self.is_natural(id) && regions.contains(id, from) => self.latch(id),
                _ => to,
            },
        };
        // By the author's word, lanes decide together to leave a uniform loop. So such an edge
        // starts at that loop's latch, and does not count as an exit of the loops inside it.
        let promised = to.and_then(|to| promised_exit(self.function, regions, from, to));
        self.connect(promised.map_or(from, |id| self.latch(id)), target);

        let left =
            regions.around(from).take_while(|&id| to.is_none_or(|to| !regions.contains(id, to)));
        for id in left {
            if promised.is_none_or(|uniform| regions.contains(id, regions.header(uniform))) {
                self.has_exit[id.index()] = true;
                if self.is_natural(id) {
                    self.connect(self.latch(id), target);
                }
            }
        }
    }
}

/// The outermost loop with `#[uniform]` that an edge leaves for good.
pub(super) fn promised_exit(
    function: &Function,
    regions: &Regions,
    from: Block,
    to: Block,
) -> Option<Loop> {
    let cycles = regions.loops();
    let left = cycles.around(from).take_while(|&id| !cycles.contains(id, to));
    left.filter(|&id| {
        cycles.kind(id) == LoopKind::Natural && function.blocks[cycles.header(id)].uniform_loop
    })
    .last()
}
