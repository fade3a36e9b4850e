//! Turns slots into values: block parameters at iterated dominance frontiers, then renaming along
//! the dominator tree (Cytron et al., 1991).
//!
//! Frontiers are not stored, since they can be quadratic. As Sreedhar and Gao showed (1995), a
//! block's frontier is the targets, no deeper than it, of the join edges that leave its subtree.
//! A tree of minima finds those edges in time proportional to their number.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, packed_option::PackedOption};
use reknit_cfg::{Block, Cfg, Dominators};
use smallvec::SmallVec;

use crate::{Consts, Function, Op, Slot, Type, Value};

/// Removes every `Get` and `Set` from the reachable blocks, and gives the value that each `Get`
/// came to. A slot is undefined until it is set, and again whenever control leaves the subtree of
/// the dominator tree that holds all its uses. Parameters that nothing uses may be left.
pub fn construct(
    function: &mut Function,
    consts: &mut Consts,
    slots: &PrimaryMap<Slot, Type>,
) -> SecondaryMap<Value, PackedOption<Value>> {
    Plan::new(&function.shape(), function, slots, usize::MAX).apply(function, consts, slots)
}

/// The parameters that the blocks need.
pub struct Plan {
    /// How many arguments the edges to them take. It can be quadratic in the function's size.
    pub arguments: usize,
    dominators: Dominators,
    /// Each block's slots.
    added: SecondaryMap<Block, SmallVec<[Slot; 4]>>,
}

impl Plan {
    /// Stops once there are more than `most` arguments. Such a plan must not be applied.
    pub fn new(
        cfg: &Cfg,
        function: &Function,
        slots: &PrimaryMap<Slot, Type>,
        most: usize,
    ) -> Self {
        let (dominators, mut arguments) = (Dominators::new(cfg), 0);
        let mut uses = SecondaryMap::<Slot, Uses>::new();
        uses.resize(slots.len());
        for &block in dominators.preorder() {
            for &value in &function.blocks[block].insts {
                let op @ (Op::Get(slot) | Op::Set(slot)) = function[value].op else { continue };
                let uses = &mut uses[slot];
                uses.ends.get_or_insert((block, block)).1 = block;
                uses.is_read |= op == Op::Get(slot);
                if op == Op::Set(slot) && uses.set_in.last() != Some(&block) {
                    uses.set_in.push(block);
                }
            }
        }
        let mut added = SecondaryMap::<Block, SmallVec<[Slot; 4]>>::new();
        added.resize(cfg.block_count());
        let mut joins = JoinEdges::new(cfg, &dominators);
        let (mut work, mut found) = (Vec::new(), Vec::new());
        for (slot, uses) in uses.iter().filter(|(_, uses)| uses.is_read) {
            // The slot is dead outside the subtree that holds all its uses.
            let Some((mut top, last)) = uses.ends else { continue };
            while let (false, Some(parent)) =
                (dominators.dominates(top, last), dominators.parent(top))
            {
                top = parent;
            }
            work.extend(uses.set_in.iter().filter(|&&block| block != top));
            while let Some(block) = work.pop() {
                let known = found.len();
                joins.take(dominators.span(block), dominators.depth(block), &mut found);
                for &edge in &found[known..] {
                    let target = joins.targets[edge];
                    if dominators.dominates(top, target) && added[target].last() != Some(&slot) {
                        added[target].push(slot);
                        arguments += cfg.predecessors(target).len();
                        work.push(target);
                    }
                }
            }
            found.drain(..).for_each(|edge| joins.set(edge, dominators.depth(joins.targets[edge])));
            if arguments > most {
                break;
            }
        }
        Self { arguments, dominators, added }
    }

    /// Does what [`construct`] does.
    pub fn apply(
        self,
        function: &mut Function,
        consts: &mut Consts,
        slots: &PrimaryMap<Slot, Type>,
    ) -> SecondaryMap<Value, PackedOption<Value>> {
        let Self { dominators, added, .. } = self;
        let mut resolved = SecondaryMap::<Value, PackedOption<Value>>::new();
        let mut current = SecondaryMap::<Slot, PackedOption<Value>>::new();
        resolved.resize(function.values.len());
        current.resize(slots.len());
        // What slots held before, each with the position in the walk at which it holds again.
        let mut undo: Vec<(usize, Slot, PackedOption<Value>)> = Vec::new();
        for (position, &block) in dominators.preorder().iter().enumerate() {
            while let Some((_, slot, old)) = undo.pop_if(|entry| entry.0 <= position) {
                current[slot] = old;
            }
            let end = dominators.span(block).end;
            for &slot in &added[block] {
                let param = function.add_param(block, slots[slot], function.blocks[block].span);
                undo.push((end, slot, std::mem::replace(&mut current[slot], param.into())));
            }
            let mut read = |function: &mut Function, held: PackedOption<Value>, slot: Slot| {
                held.expand().unwrap_or_else(|| {
                    let undefined = consts.undefined(slots[slot]);
                    function.constant(consts, undefined)
                })
            };
            let (mut insts, mut kept) = (std::mem::take(&mut function.blocks[block].insts), 0);
            for at in 0..insts.len() {
                let (value, inst) = (insts[at], &mut function.values[insts[at]]);
                inst.args.iter_mut().for_each(|arg| *arg = resolved[*arg].expand().unwrap_or(*arg));
                match inst.op {
                    Op::Get(slot) => resolved[value] = read(function, current[slot], slot).into(),
                    Op::Set(slot) => {
                        let old = std::mem::replace(&mut current[slot], inst.args[0].into());
                        undo.push((end, slot, old));
                    }
                    _ => (insts[kept], kept) = (value, kept + 1),
                }
            }
            insts.truncate(kept);
            function.blocks[block].insts = insts;
            let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
            terminator.uses_mut().for_each(|arg| *arg = resolved[*arg].expand().unwrap_or(*arg));
            for edge in terminator.edges_mut() {
                for &slot in &added[edge.target] {
                    edge.args.push(read(function, current[slot], slot));
                }
            }
            function.blocks[block].terminator = terminator;
        }
        resolved
    }
}

/// The blocks in which a slot occurs.
#[derive(Clone, Default)]
struct Uses {
    is_read: bool,
    set_in: SmallVec<[Block; 4]>,
    /// The first and the last, in the preorder of the dominator tree.
    ends: Option<(Block, Block)>,
}

/// The edges that are not in the dominator tree, sorted by their sources' preorder.
struct JoinEdges {
    targets: Vec<Block>,
    /// For each position in the preorder, the first edge from there on.
    starts: Vec<usize>,
    /// A binary tree whose leaves are the targets' depths, and whose other nodes are minima.
    least: Vec<u32>,
    stack: Vec<usize>,
}

impl JoinEdges {
    fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let count = cfg.block_count() + 1;
        let (mut targets, mut starts) = (Vec::with_capacity(count), Vec::with_capacity(count));
        starts.push(0);
        for &block in dominators.preorder() {
            let successors = cfg.successors(block).iter().copied();
            targets.extend(successors.filter(|&to| dominators.parent(to) != Some(block)));
            starts.push(targets.len());
        }
        let leaves = targets.iter().map(|&to| dominators.depth(to));
        let mut least: Vec<u32> = std::iter::repeat_n(0, targets.len()).chain(leaves).collect();
        for node in (1..targets.len()).rev() {
            least[node] = least[2 * node].min(least[2 * node + 1]);
        }
        Self { targets, starts, least, stack: Vec::new() }
    }

    fn set(&mut self, edge: usize, depth: u32) {
        let mut node = self.targets.len() + edge;
        self.least[node] = depth;
        while node > 1 {
            node /= 2;
            let least = self.least[2 * node].min(self.least[2 * node + 1]);
            if std::mem::replace(&mut self.least[node], least) == least {
                break;
            }
        }
    }

    /// Moves to `found` the edges from these positions whose targets are no deeper than `depth`.
    fn take(&mut self, sources: Range<usize>, depth: u32, found: &mut Vec<usize>) {
        let leaves = self.targets.len();
        let (mut low, mut high) =
            (self.starts[sources.start] + leaves, self.starts[sources.end] + leaves);
        while low < high {
            if low % 2 == 1 && self.least[low] <= depth {
                self.stack.push(low);
            }
            if high % 2 == 1 && self.least[high - 1] <= depth {
                self.stack.push(high - 1);
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
        while let Some(node) = self.stack.pop() {
            match node.checked_sub(leaves) {
                _ if self.least[node] > depth => {}
                None => self.stack.extend([2 * node, 2 * node + 1]),
                Some(edge) => {
                    self.set(edge, u32::MAX);
                    found.push(edge);
                }
            }
        }
    }
}
