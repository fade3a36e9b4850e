//! The tree of `par` loops in one function. A loop's body is all that its first block dominates,
//! since only the header leaves the loop. The header and the exit count as outside it.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use reknit_cfg::{Cfg, Dominators, Loops};
use reknit_ir::{Block, Func, Function, Module, Op, Value};
use rustc_hash::FxHashMap;

use super::effects::{Effects, Summaries, used_values};
use super::{Division, Level, Levels, Mark, Parts, Reduction};

/// A loop. It has a higher number than those around it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(u32);
entity_impl!(Id, "par");

/// The lanes that run some code as one. A larger team is less than a smaller one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Team {
    Grid,
    Workgroup,
    Subgroup,
    Lane,
}

impl Team {
    /// The team that a level divides.
    pub fn of(level: Level) -> Self {
        [Self::Grid, Self::Workgroup, Self::Subgroup][level as usize]
    }
}

pub struct Node {
    pub parts: Parts,
    pub mark: Mark,
    pub parent: Option<Id>,
    /// The block that jumps to the header from outside.
    pub before: Block,
    /// Its first reduction into a local.
    pub local_reduction: Option<Reduction>,
    /// What the partial result of each reduction starts from.
    pub starts: Vec<Value>,
    /// Those of the starts that are loads from a buffer.
    pub seeds: Vec<Value>,
    /// What its body does.
    pub effects: Effects,
    pub may_be_gang: bool,
    /// Whether it was given levels. If not, it runs in sequence, as an ordinary loop.
    pub is_divided: bool,
    /// A divided loop may have none left after [`super::widen`]. One team then runs all of it.
    pub levels: Levels,
    /// The innermost divided loop around it.
    pub context: Option<Id>,
    /// The team of its body.
    pub team: Team,
}

impl Node {
    /// Whether each workgroup would run all of it, so as to know its result.
    pub fn is_repeated_by_gangs(&self) -> bool {
        self.context.is_none()
            && self.is_divided
            && !self.levels.has(Level::Gang)
            && self.local_reduction.is_some()
    }
}

pub struct Tree {
    pub nodes: PrimaryMap<Id, Node>,
    /// The values that something uses.
    pub used: EntitySet<Value>,
    cfg: Cfg,
    around: SecondaryMap<Block, Option<Id>>,
    top: Team,
}

impl Tree {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let (mut nodes, mut around) = (PrimaryMap::new(), SecondaryMap::<Block, Option<Id>>::new());
        for &block in dominators.preorder() {
            let Some(before) = dominators.parent(block) else { continue };
            around[block] = around[block].or(around[before]);
            let (Some(parts), Some(mark)) = (function.par_loop(block), &function.blocks[block].par)
            else {
                continue;
            };
            let folds = function.blocks[parts.exit].insts.chunks(3);
            let folded: Vec<Value> = folds.map(|fold| function[fold[1]].args[1]).collect();
            let partials = &function.blocks[block].params[2..];
            let passed = &function.blocks[before].terminator.edges()[0].args[2..];
            let starts = passed[..mark.reductions.len()].to_vec();
            let mut seeds = Vec::new();
            for (partial, &start) in partials.iter().zip(&starts) {
                if folded.contains(partial) && matches!(function[start].op, Op::Load(_)) {
                    seeds.push(start);
                }
            }
            let mut reductions = mark.reductions.iter().zip(partials);
            around[parts.body] = Some(nodes.push(Node {
                parts,
                mark: Mark::clone(mark),
                parent: around[block],
                before,
                local_reduction:
                    reductions.find(|each| !folded.contains(each.1)).map(|each| *each.0),
                starts,
                seeds,
                effects: Effects::default(),
                may_be_gang: true,
                is_divided: false,
                levels: Levels::default(),
                context: None,
                team: Team::Lane,
            }));
        }
        Self { nodes, used: used_values(function), cfg, around, top: Team::Lane }
    }

    /// The reachable blocks, in reverse postorder.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        self.cfg.order().iter().copied()
    }

    /// The blocks of the loops that hold no others.
    pub fn innermost_blocks(&self) -> impl Iterator<Item = Block> + '_ {
        let parents = reknit_ir::set_of(self.nodes.values().filter_map(|node| node.parent));
        self.blocks()
            .filter(move |&block| self.around[block].is_some_and(|id| !parents.contains(id)))
    }

    /// Finds the effects of each loop.
    pub fn summarize(&mut self, module: &Module, function: &Function, summaries: &Summaries) {
        for &block in self.cfg.order() {
            let Some(id) = self.around[block] else { continue };
            for &value in &function.blocks[block].insts {
                self.nodes[id].effects.include(
                    module,
                    summaries,
                    &function[value],
                    self.used.contains(value),
                );
            }
        }
        for id in self.nodes.keys().rev() {
            let effects = self.nodes[id].effects.clone();
            if let Some(parent) = self.nodes[id].parent {
                self.nodes[parent].effects.absorb(&effects);
            }
        }
    }

    /// Works out contexts and teams from the levels.
    pub fn settle(&mut self) {
        self.top = Team::Lane;
        for id in self.nodes.keys() {
            let context = self.dividing(self.nodes[id].parent);
            (self.nodes[id].context, self.nodes[id].team) = (context, Team::Lane);
            let needed = match self.nodes[id].levels.iter().next() {
                Some(coarsest) => Team::of(coarsest),
                None if self.nodes[id].is_divided => Team::Workgroup,
                None => Team::Lane,
            };
            let team = context.map_or(&mut self.top, |outer| &mut self.nodes[outer].team);
            *team = needed.min(*team);
        }
    }

    fn dividing(&self, id: Option<Id>) -> Option<Id> {
        id.and_then(|id| if self.nodes[id].is_divided { Some(id) } else { self.nodes[id].context })
    }

    /// The innermost divided loop around a block.
    pub fn context(&self, block: Block) -> Option<Id> {
        self.dividing(self.around[block])
    }

    /// The team that runs the body of a divided loop, or the code outside all of them.
    pub fn team(&self, context: Option<Id>) -> Team {
        context.map_or(self.top, |id| self.nodes[id].team)
    }

    /// The loops that were given levels.
    pub fn divided(&self) -> impl Iterator<Item = (Id, &Node)> {
        self.nodes.iter().filter(|(_, node)| node.is_divided)
    }

    /// The seeds of the outermost divided loops, each with the levels of its loop.
    pub fn outermost_seeds(&self) -> FxHashMap<Value, Levels> {
        let mut seeds = FxHashMap::default();
        for (_, node) in self.divided().filter(|(_, node)| node.context.is_none()) {
            seeds.extend(node.seeds.iter().map(|&seed| (seed, node.levels)));
        }
        seeds
    }

    /// The one among some divided loops after which none of them can run, itself included.
    pub fn last(&self, is_among: impl Fn(Id) -> bool) -> Option<Id> {
        let among = self.divided().filter(|&(id, _)| is_among(id));
        let (id, node) = among.max_by_key(|(_, node)| self.cfg.rank(node.before))?;
        Loops::new(&self.cfg).innermost(node.before).is_none().then_some(id)
    }

    pub fn has_repeated_work(&self) -> bool {
        self.nodes.values().any(Node::is_repeated_by_gangs)
    }

    /// The order in which one team does things. A divided loop is a single step, its header, and
    /// its body is a graph apart. No iteration of any `par` loop comes before another. The entry
    /// is one more block, which leads to the start of each graph.
    pub fn flow(&self) -> Cfg {
        let root = Block::new(self.cfg.block_count());
        let mut headers = SecondaryMap::<Block, Option<&Node>>::new();
        for node in self.nodes.values() {
            headers[node.parts.header] = Some(node);
        }
        let mut edges = vec![(root, self.cfg.entry())];
        for from in self.blocks() {
            for &to in self.cfg.successors(from) {
                edges.extend(match (headers[from], headers[to]) {
                    (Some(node), _) if to == node.parts.body && node.is_divided => Some((root, to)),
                    (_, Some(node)) if from != node.before => {
                        (!node.is_divided).then_some((from, node.parts.exit))
                    }
                    _ => Some((from, to)),
                });
            }
        }
        Cfg::from_edges(root.index() + 1, root, &edges)
    }

    /// The loops, in the order of the source.
    pub fn divisions(&self, kernel: Func) -> Vec<Division> {
        let mut children = SecondaryMap::<Id, Vec<Id>>::new();
        let mut ids: Vec<Id> = self.nodes.keys().collect();
        ids.sort_by_key(|&id| std::cmp::Reverse(self.cfg.rank(self.nodes[id].parts.header)));
        let mut work = Vec::new();
        for id in ids {
            match self.nodes[id].parent {
                Some(parent) => children[parent].push(id),
                None => work.push((id, 0)),
            }
        }
        std::iter::from_fn(|| {
            let (id, depth) = work.pop()?;
            work.extend(children[id].iter().map(|&child| (child, depth + 1)));
            let Node { mark, levels, .. } = &self.nodes[id];
            Some(Division { kernel, depth, mark: mark.clone(), levels: *levels })
        })
        .collect()
    }
}
