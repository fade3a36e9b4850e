//! The tree of `par` loops in one function, with all that the other steps need to know of each.
//!
//! Only its header leaves a `par` loop, so the body is all that the body's first block dominates.
//! The header and the exit count as outside the loop. [`reknit_ir::par`] shows these blocks.
//!
//! A loop that is given levels is *divided*; any other runs in sequence, as an ordinary loop. The
//! *context* of some code is the innermost divided loop around it, or `None` outside all of them.
//! All code with one context is run by one [`Team`].

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use reknit_cfg::{Cfg, Dominators, Loops};
use reknit_ir::{Block, Func, Function, Module, Op, Value};
use rustc_hash::FxHashMap;

use super::effects::{Effects, Summaries, native_atomic_for, used_values};
use super::{Division, Level, Levels, LoopParts, ParMark, Reduction};

/// Where the partial results begin among a header's parameters, after `index` and `more`.
pub const FIRST_PARTIAL: usize = 2;

/// Names a `par` loop. A loop has a higher number than those around it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LoopId(u32);
entity_impl!(LoopId, "par");

/// The lanes that run some code as one. A larger team compares as less than a smaller one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Team {
    /// All lanes of the dispatch.
    Grid,
    Workgroup,
    Subgroup,
    /// A single lane, as in the body of an innermost loop.
    Lane,
}

impl Team {
    /// The team that a level divides.
    pub fn of(level: Level) -> Self {
        match level {
            Level::Gang => Self::Grid,
            Level::Worker => Self::Workgroup,
            Level::Vector => Self::Subgroup,
        }
    }
}

/// The three instructions by which a loop's exit folds a partial result into a buffer.
#[derive(Clone, Copy)]
pub struct BufferFold {
    /// `old = load $buffer[…]`
    pub load: Value,
    /// `new = op old, partial`
    pub update: Value,
    /// `store $buffer[…], new`
    pub store: Value,
}

impl BufferFold {
    /// The folds that the instructions of an exit consist of.
    pub fn all_in(exit: &[Value]) -> impl Iterator<Item = Self> {
        exit.chunks(3).map(|insts| Self { load: insts[0], update: insts[1], store: insts[2] })
    }
}

/// One `par` loop.
pub struct ParLoop {
    /// Its blocks, and the instructions that count its iterations.
    pub parts: LoopParts,
    /// What the author wrote.
    pub mark: ParMark,
    /// The `par` loop directly around it, whether that is divided or not.
    pub parent: Option<LoopId>,
    /// The block that jumps to the header from outside.
    pub preheader: Block,
    /// Its first reduction into a local.
    pub local_reduction: Option<Reduction>,
    /// Whether a device has an atomic instruction for each of its reductions.
    pub has_atomic_reductions: bool,
    /// What the partial result of each reduction starts from.
    pub starts: Vec<Value>,
    /// Those of the starts that are loads from a buffer.
    pub seeds: Vec<Value>,
    /// What its body does, inner loops included. [`Tree::summarize`] fills it in.
    pub effects: Effects,
    /// True until [`super::gang`] finds an obstacle.
    pub may_be_gang: bool,
    /// Whether it was given levels.
    pub is_divided: bool,
    /// Its levels. A divided loop may have none left after [`super::widen`]. One team then runs
    /// all of it.
    pub levels: Levels,
    /// The innermost divided loop around it.
    pub context: Option<LoopId>,
    /// The team of its body.
    pub team: Team,
}

impl ParLoop {
    /// Reads a loop's reductions from the function. The loop has no levels yet.
    fn new(
        function: &Function,
        parts: LoopParts,
        mark: &ParMark,
        preheader: Block,
        parent: Option<LoopId>,
    ) -> Self {
        let partials = &function.blocks[parts.header].params[FIRST_PARTIAL..];
        let passed = &function.blocks[preheader].terminator.edges()[0].args[FIRST_PARTIAL..];
        let starts = passed[..mark.reductions.len()].to_vec();

        // The exit folds these partial results into buffers. The others go into locals.
        let folds = BufferFold::all_in(&function.blocks[parts.exit].insts);
        let into_buffers: Vec<Value> = folds.map(|fold| function[fold.update].args[1]).collect();
        let mut local_reduction = None;
        let mut seeds = Vec::new();
        for ((&reduction, partial), &start) in mark.reductions.iter().zip(partials).zip(&starts) {
            if !into_buffers.contains(partial) {
                local_reduction.get_or_insert(reduction);
            } else if matches!(function[start].op, Op::Load(_)) {
                seeds.push(start);
            }
        }
        let has_atomic_reductions =
            mark.reductions.iter().zip(&starts).all(|(reduction, &start)| {
                native_atomic_for(reduction.prim, function[start].ty).is_some()
            });
        Self {
            parts,
            has_atomic_reductions,
            mark: mark.clone(),
            parent,
            preheader,
            local_reduction,
            starts,
            seeds,
            effects: Effects::default(),
            may_be_gang: true,
            is_divided: false,
            levels: Levels::default(),
            context: None,
            team: Team::Lane,
        }
    }

    /// Whether each workgroup would run all of it, so as to know the local that it reduces into.
    pub fn is_repeated_by_gangs(&self) -> bool {
        self.context.is_none()
            && self.is_divided
            && !self.levels.has(Level::Gang)
            && self.local_reduction.is_some()
    }
}

/// The `par` loops of a function. It describes the function as it was before any rewriting.
pub struct Tree {
    /// The loops, each after those around it.
    pub loops: PrimaryMap<LoopId, ParLoop>,
    /// The values that something uses.
    pub used: EntitySet<Value>,
    cfg: Cfg,
    /// For each block, the innermost `par` loop whose body holds it.
    around: SecondaryMap<Block, Option<LoopId>>,
    /// The team of the code outside all divided loops.
    top_team: Team,
}

impl Tree {
    /// Finds the loops. None is divided yet.
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let mut loops = PrimaryMap::new();
        let mut around = SecondaryMap::<Block, Option<LoopId>>::new();
        for &block in dominators.preorder() {
            let Some(dominator) = dominators.parent(block) else { continue };
            // The first block of a body was given its loop when the header was visited.
            around[block] = around[block].or(around[dominator]);
            if let Some(parts) = function.par_loop(block)
                && let Some(mark) = &function.blocks[block].par
            {
                let par_loop = ParLoop::new(function, parts, mark, dominator, around[block]);
                around[parts.body] = Some(loops.push(par_loop));
            }
        }
        Self { loops, used: used_values(function), cfg, around, top_team: Team::Lane }
    }

    /// The reachable blocks, in reverse postorder.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        self.cfg.order().iter().copied()
    }

    /// The blocks of the loops that hold no others.
    pub fn innermost_blocks(&self) -> impl Iterator<Item = Block> + '_ {
        let parents = reknit_ir::set_of(self.loops.values().filter_map(|par_loop| par_loop.parent));
        self.blocks()
            .filter(move |&block| self.around[block].is_some_and(|id| !parents.contains(id)))
    }

    /// Finds the effects of each loop.
    pub fn summarize(&mut self, module: &Module, function: &Function, summaries: &Summaries) {
        for &block in self.cfg.order() {
            let Some(id) = self.around[block] else { continue };
            for &value in &function.blocks[block].insts {
                let is_used = self.used.contains(value);
                self.loops[id].effects.include(module, summaries, &function[value], is_used);
            }
        }
        // Inner loops come first, so that their effects reach all the loops around them.
        for id in self.loops.keys().rev() {
            if let Some(parent) = self.loops[id].parent {
                let effects = self.loops[id].effects.clone();
                self.loops[parent].effects.absorb(&effects);
            }
        }
    }

    /// Works out contexts and teams from the levels. The team of a context is the smallest that
    /// has the lanes for every divided loop directly in it.
    pub fn update_teams(&mut self) {
        self.top_team = Team::Lane;
        for id in self.loops.keys() {
            let context = self.nearest_divided(self.loops[id].parent);
            let par_loop = &mut self.loops[id];
            par_loop.context = context;
            // The loops inside it come later, and enlarge this.
            par_loop.team = Team::Lane;
            let needed = match par_loop.levels.iter().next() {
                Some(coarsest) => Team::of(coarsest),
                // It gave `worker` to the loops inside it, which need the whole workgroup.
                None if par_loop.is_divided => Team::Workgroup,
                None => Team::Lane,
            };
            let team = match context {
                Some(outer) => &mut self.loops[outer].team,
                None => &mut self.top_team,
            };
            *team = needed.min(*team);
        }
    }

    /// This loop if it is divided, or else the innermost divided one around it.
    fn nearest_divided(&self, id: Option<LoopId>) -> Option<LoopId> {
        let par_loop = &self.loops[id?];
        if par_loop.is_divided { id } else { par_loop.context }
    }

    /// The innermost divided loop around a block.
    pub fn context(&self, block: Block) -> Option<LoopId> {
        self.nearest_divided(self.around[block])
    }

    /// The team that runs the body of a divided loop, or the code outside all of them.
    pub fn team(&self, context: Option<LoopId>) -> Team {
        context.map_or(self.top_team, |id| self.loops[id].team)
    }

    /// The loops that were given levels.
    pub fn divided(&self) -> impl Iterator<Item = (LoopId, &ParLoop)> {
        self.loops.iter().filter(|(_, par_loop)| par_loop.is_divided)
    }

    /// The divided loops that lie in no other divided loop.
    pub fn outermost(&self) -> impl Iterator<Item = &ParLoop> {
        self.loops.values().filter(|par_loop| par_loop.is_divided && par_loop.context.is_none())
    }

    /// The seeds of the outermost divided loops, each with the levels of its loop.
    pub fn outermost_seeds(&self) -> FxHashMap<Value, Levels> {
        let mut seeds = FxHashMap::default();
        for par_loop in self.outermost() {
            seeds.extend(par_loop.seeds.iter().map(|&seed| (seed, par_loop.levels)));
        }
        seeds
    }

    /// Of the divided loops that `is_chosen` picks, one after which none of them can run. That is
    /// the last in reverse postorder, unless some loop around it may start it or the others again.
    pub fn last_to_run(&self, is_chosen: impl Fn(LoopId) -> bool) -> Option<LoopId> {
        let chosen = self.divided().filter(|&(id, _)| is_chosen(id));
        let (id, last) = chosen.max_by_key(|(_, par_loop)| self.cfg.rank(par_loop.preheader))?;
        let is_repeated = Loops::new(&self.cfg).innermost(last.preheader).is_some();
        if is_repeated { None } else { Some(id) }
    }

    /// Whether there is a loop that every workgroup runs in full.
    pub fn has_repeated_work(&self) -> bool {
        self.loops.values().any(ParLoop::is_repeated_by_gangs)
    }

    /// The graph of the order in which one team does things.
    ///
    /// A divided loop is a single step in it, its header, and the loop's body is a separate graph.
    /// No iteration of any `par` loop comes before another, so their back edges are left out. The
    /// entry is an extra block, which leads to the start of each graph.
    pub fn team_flow(&self) -> Cfg {
        let root = Block::new(self.cfg.block_count());
        let mut loop_at = SecondaryMap::<Block, Option<&ParLoop>>::new();
        for par_loop in self.loops.values() {
            loop_at[par_loop.parts.header] = Some(par_loop);
        }
        let mut edges = vec![(root, self.cfg.entry())];
        for from in self.blocks() {
            for &to in self.cfg.successors(from) {
                if let Some(entered) = loop_at[from]
                    && entered.is_divided
                    && to == entered.parts.body
                {
                    edges.push((root, to));
                } else if let Some(repeated) = loop_at[to]
                    && from != repeated.preheader
                {
                    // A back edge. The body of a sequential loop still comes before its exit.
                    if !repeated.is_divided {
                        edges.push((from, repeated.parts.exit));
                    }
                } else {
                    edges.push((from, to));
                }
            }
        }
        Cfg::from_edges(root.index() + 1, root, &edges)
    }

    /// How each loop is divided, in the order of the source.
    pub fn divisions(&self, kernel: Func) -> Vec<Division> {
        // Siblings go on the stack from the last to the first, so that the first comes off first.
        let mut ids: Vec<LoopId> = self.loops.keys().collect();
        ids.sort_by_key(|&id| std::cmp::Reverse(self.cfg.rank(self.loops[id].parts.header)));
        let mut children = SecondaryMap::<LoopId, Vec<LoopId>>::new();
        let mut stack = Vec::new();
        for id in ids {
            match self.loops[id].parent {
                Some(parent) => children[parent].push(id),
                None => stack.push((id, 0)),
            }
        }
        let mut divisions = Vec::new();
        while let Some((id, depth)) = stack.pop() {
            stack.extend(children[id].iter().map(|&child| (child, depth + 1)));
            let ParLoop { mark, levels, .. } = &self.loops[id];
            divisions.push(Division { kernel, depth, mark: mark.clone(), levels: *levels });
        }
        divisions
    }
}
