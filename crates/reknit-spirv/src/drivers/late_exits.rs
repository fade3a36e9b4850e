//! Makes lanes leave a loop at the start of the next iteration, so that all its results pass
//! through phis of the header. See [`fragile_loops`](super::fragile_loops) for the reason.
//!
//! The loop gets a new header. Every edge to an entry or out of the loop leads there instead,
//! with the number of its old target.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use reknit_cfg::{Block, Cfg, Dominators, Loop, Regions};
use reknit_ir::{Args, Builder, Edge, Inst, Op, Prim, Slot, Switch, Terminator, Type, Value, ssa};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn rewrite(b: Builder, cfg: &Cfg, regions: &Regions, mut loops: Vec<Loop>) {
    // For each loop, the blocks that may have an edge to an entry or an exit.
    let mut sources = vec![Vec::new(); regions.iter().len()];
    let mut owners = SecondaryMap::<Block, Option<Loop>>::new();
    for &block in cfg.order() {
        owners[block] = regions.innermost(block);
        regions.around(block).for_each(|id| sources[id.index()].push(block));
    }
    let mut rewriter =
        Rewriter { b, regions, owners, slots: PrimaryMap::new(), passed: FxHashMap::default() };
    let mut tops = FxHashMap::default();
    // The blocks added so far with an edge to each old entry.
    let mut added = FxHashMap::<Block, Vec<Block>>::default();
    loops.sort_by_cached_key(|&id| std::cmp::Reverse(regions.around(regions.header(id)).count()));
    for id in loops {
        let first_new = rewriter.b.function.blocks.len();
        let entering = regions.entries(id).iter().flat_map(|entry| {
            cfg.predecessors(*entry).iter().chain(added.get(entry).into_iter().flatten())
        });
        let blocks: Vec<Block> = entering.chain(&sources[id.index()]).copied().collect();
        tops.insert(regions.header(id), rewriter.reroute(id, &blocks));
        for (block, data) in rewriter.b.function.blocks.iter().skip(first_new) {
            data.terminator
                .edges()
                .iter()
                .for_each(|edge| added.entry(edge.target).or_default().push(block));
            std::iter::successors(rewriter.owners[block], |&id| regions.parent(id))
                .for_each(|outer| sources[outer.index()].push(block));
        }
    }
    let blocks = &mut rewriter.b.function.blocks;
    for within in blocks.values_mut().filter_map(|block| block.within.as_mut()) {
        *within = tops.get(within).copied().unwrap_or(*within);
    }
    for (&header, &top) in &tops {
        blocks[top].within = blocks[header].within.replace(top);
    }
    rewriter.restore_ssa(&tops);
}

struct Rewriter<'a> {
    b: Builder<'a>,
    regions: &'a Regions,
    /// The innermost loop of each block, new ones included.
    owners: SecondaryMap<Block, Option<Loop>>,
    slots: PrimaryMap<Slot, Type>,
    /// The slots that take arguments by way of the new header, by position and type. All targets
    /// share them, or their number would grow with that of the edges.
    passed: FxHashMap<(usize, Type), Slot>,
}

impl Rewriter<'_> {
    fn is_in(&self, id: Loop, block: Block) -> bool {
        std::iter::successors(self.owners[block], |&id| self.regions.parent(id))
            .any(|owner| owner == id)
    }

    fn start(&mut self, owner: Option<Loop>) -> Block {
        self.b.block = self.b.function.add_block();
        self.owners[self.b.block] = owner;
        self.b.block
    }

    /// The slots for a block's parameters.
    fn slots_of(&mut self, block: Block) -> Vec<Slot> {
        let types = self.b.function.blocks[block].params.iter().map(|&param| self.b.ty(param));
        let slot =
            |key: (usize, Type)| *self.passed.entry(key).or_insert_with(|| self.slots.push(key.1));
        types.enumerate().map(slot).collect()
    }

    /// Mentions a slot in a header, so that it keeps its value from one iteration to the next.
    fn keep(&mut self, slot: Slot, top: Block) {
        self.b.block = top;
        self.b.inst(Op::Get(slot), self.slots[slot], &[]);
    }

    /// Gives a loop its new header.
    fn reroute(&mut self, id: Loop, sources: &[Block]) -> Block {
        let top = self.start(Some(id));
        let state = self.b.function.add_param(top, Type::U32, self.b.span);
        let mut targets = self.regions.entries(id).to_vec();
        let entries = targets.len();
        let mut numbers: FxHashMap<Block, usize> = targets.iter().copied().zip(0..).collect();
        let mut done = FxHashSet::default();
        for &from in sources.iter().filter(|&&from| done.insert(from)) {
            let mut terminator = std::mem::take(&mut self.b.function.blocks[from].terminator);
            for edge in terminator.edges_mut() {
                let leaves = self.is_in(id, from) && !self.is_in(id, edge.target);
                if !leaves && numbers.get(&edge.target).is_none_or(|&number| number >= entries) {
                    continue;
                }
                let number = *numbers.entry(edge.target).or_insert(targets.len());
                targets.extend((number == targets.len()).then_some(edge.target));
                let step = self.start(self.owners[from]);
                let Edge { target, args } = std::mem::replace(edge, step.into());
                for (slot, arg) in self.slots_of(target).into_iter().zip(args) {
                    self.b.inst(Op::Set(slot), Type::UNIT, &[arg]);
                }
                let number = self.b.bits(Type::U32, number as u64);
                self.b.jump(top, &[number]);
            }
            self.b.function.blocks[from].terminator = terminator;
        }
        let stay = self.dispatch(state, 0, &targets[..entries], Some(id));
        let leave = self.dispatch(state, entries, &targets[entries..], self.regions.parent(id));
        let mut slots: Vec<Slot> = self.passed.drain().map(|each| each.1).collect();
        slots.sort_unstable();
        slots.into_iter().for_each(|slot| self.keep(slot, top));
        self.b.block = top;
        let count = self.b.bits(Type::U32, entries as u64);
        let stays = self.b.prim(Prim::Lt, &[state, count]);
        self.b.branch(stays, stay, leave);
        top
    }

    /// A block that goes to the target with the state's number; the first has the number `first`.
    fn dispatch(
        &mut self,
        state: Value,
        first: usize,
        targets: &[Block],
        owner: Option<Loop>,
    ) -> Block {
        let block = self.start(owner);
        let edge = |&target: &Block| {
            let slots = self.slots_of(target).into_iter();
            let args = slots.map(|slot| self.b.inst(Op::Get(slot), self.slots[slot], &[]));
            Edge { target, args: args.collect() }
        };
        let mut edges: Vec<Edge> = targets.iter().map(edge).collect();
        let cases = (1..edges.len()).map(|index| ((first + index) as u32, index as u32)).collect();
        self.b.end(match edges.len() {
            1 => Terminator::Jump(edges.remove(0)),
            _ => Terminator::Switch(Switch { selector: state, cases, edges }.into()),
        });
        block
    }

    /// Sends each value that no longer dominates a use there through a slot.
    fn restore_ssa(mut self, tops: &FxHashMap<Block, Block>) {
        let function = &mut *self.b.function;
        let dominators = Dominators::new(&Cfg::new(function));
        let mut homes = SecondaryMap::<Value, Option<Block>>::new();
        for (block, data) in function.blocks.iter() {
            data.params.iter().chain(&data.insts).for_each(|&value| homes[value] = Some(block));
        }
        let mut kept = FxHashMap::<Value, Slot>::default();
        let (first_slot, mut sets) = (self.slots.len() as u32, Vec::new());
        for &block in dominators.preorder() {
            let mut data = std::mem::take(&mut function.blocks[block]);
            let mut gets = Vec::new();
            let mut mend = |values: &mut PrimaryMap<Value, Inst>, value: Value| {
                let Some(home) = homes[value].filter(|&home| !dominators.dominates(home, block))
                else {
                    return value;
                };
                let Inst { ty, span, .. } = values[value];
                let slot = *kept.entry(value).or_insert_with(|| {
                    let op = Op::Set(self.slots.push(ty));
                    sets.push((
                        home,
                        values.push(Inst {
                            op,
                            ty: Type::UNIT,
                            args: Args::from_slice(&[value]),
                            span,
                        }),
                    ));
                    Slot::from_u32(self.slots.len() as u32 - 1)
                });
                *gets.push_mut(values.push(Inst { op: Op::Get(slot), ty, args: Args::new(), span }))
            };
            for &inst in &data.insts {
                let args = function.values[inst].args.clone();
                function.values[inst].args =
                    args.into_iter().map(|arg| mend(&mut function.values, arg)).collect();
            }
            let (operand, edges) = data.terminator.parts_mut();
            for arg in operand.into_iter().chain(edges.iter_mut().flat_map(|edge| &mut edge.args)) {
                *arg = mend(&mut function.values, *arg);
            }
            data.insts.splice(..0, gets);
            function.blocks[block] = data;
        }
        for (slot, (home, set)) in (first_slot..).map(Slot::from_u32).zip(sets) {
            self.b.function.blocks[home].insts.push(set);
            let top = self.owners[home].and_then(|id| tops.get(&self.regions.header(id)));
            top.into_iter().for_each(|&top| self.keep(slot, top));
        }
        let function = &mut *self.b.function;
        ssa::construct(function, self.b.consts, &self.slots);
        function.sort_blocks();
        function.prune_params();
    }
}
