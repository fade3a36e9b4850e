//! Decides where a team must meet at a barrier.
//!
//! A barrier must stand between two touches of one buffer, unless both only read or the team's
//! leader makes both. Here the lane that reads an element is not the one that wrote it:
//!
//! ```text
//! par(worker, vector) for i in 0..n { a[i] = …; }
//! par(worker, vector) for i in 0..n { b[i] = a[n - 1 - i]; }
//! ```
//!
//! It is a forward data-flow problem, over the touches since the last barrier. A touch that
//! conflicts with those gets a barrier before it. Buffers are told apart, but not their elements.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::{Block, Function, Module, Op, Value, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{Touch, TouchKind};
use super::tree::{Team, Tree};
use super::{Level, reduce};

/// Where the barriers of a kernel go.
#[derive(Default)]
pub struct Barriers {
    /// The instructions that need one before them. A divided loop is represented by the `again`
    /// instruction of its header.
    pub before: EntitySet<Value>,
    /// The loads that a subgroup's leader makes for all, so that it can write without a barrier.
    pub leader_loads: EntitySet<Value>,
}

/// Finds where the barriers must go, for the levels that the tree has.
pub fn place(module: &Module, function: &Function, tree: &Tree) -> Barriers {
    let mut barriers = Barriers::default();
    let touches = touches_by_block(module, function, tree, &mut barriers.leader_loads);
    let flow = tree.team_flow();
    // What may have been touched since the last barrier, at the start of each block.
    let mut at_start = SecondaryMap::<Block, Touched>::new();
    // The sets only grow and barriers stay, so this takes about one round for each nested loop.
    let mut is_settled = false;
    while !is_settled {
        is_settled = true;
        for &block in flow.order() {
            let mut since_barrier = at_start[block];
            for &InstTouches { inst, touched } in &touches[block].insts {
                if since_barrier.conflicts(touched) {
                    barriers.before.insert(inst);
                }
                if barriers.before.contains(inst) {
                    since_barrier = Touched::default();
                }
                since_barrier = since_barrier.union(touched);
            }
            if touches[block].ends_with_barrier {
                continue;
            }
            for &next in flow.successors(block) {
                let merged = at_start[next].union(since_barrier);
                // What goes forward is seen later in this round; what goes back needs another.
                if merged != at_start[next] && flow.rank(next) <= flow.rank(block) {
                    is_settled = false;
                }
                at_start[next] = merged;
            }
        }
    }
    barriers
}

/// Which lanes of a team may make a touch.
#[derive(Clone, Copy)]
enum Toucher {
    AnyLane,
    Leader,
}

/// Sets of buffers, with a bit for each. Past 64 they share bits, which only adds barriers.
#[derive(Clone, Copy, Default, PartialEq)]
struct Touched {
    read_by_any: u64,
    read_by_leader: u64,
    written_by_any: u64,
    written_by_leader: u64,
}

impl Touched {
    fn union(self, other: Self) -> Self {
        Self {
            read_by_any: self.read_by_any | other.read_by_any,
            read_by_leader: self.read_by_leader | other.read_by_leader,
            written_by_any: self.written_by_any | other.written_by_any,
            written_by_leader: self.written_by_leader | other.written_by_leader,
        }
    }

    /// Whether a barrier must stand between the two.
    fn conflicts(self, other: Self) -> bool {
        self.races_with(other) || other.races_with(self)
    }

    /// Whether one lane may write here what another lane touches in `other`.
    fn races_with(self, other: Self) -> bool {
        let touched_by_any = other.read_by_any | other.written_by_any;
        let touched = touched_by_any | other.read_by_leader | other.written_by_leader;
        self.written_by_any & touched != 0 || self.written_by_leader & touched_by_any != 0
    }
}

/// Numbers the buffers in the order that they are met, for their bits in [`Touched`].
#[derive(Default)]
struct BufferNumbers(FxHashMap<Var, usize>);

impl BufferNumbers {
    /// The sets that hold just this touch.
    fn touched(&mut self, touch: Touch, toucher: Toucher) -> Touched {
        let unused = self.0.len();
        let number = *self.0.entry(touch.buffer).or_insert(unused);
        let mut sets = Touched::default();
        let set = match toucher {
            Toucher::AnyLane if touch.writes() => &mut sets.written_by_any,
            Toucher::AnyLane => &mut sets.read_by_any,
            Toucher::Leader if touch.writes() => &mut sets.written_by_leader,
            Toucher::Leader => &mut sets.read_by_leader,
        };
        *set = 1 << (number % 64);
        sets
    }
}

/// What is touched in one step, which no barrier can split.
#[derive(Clone, Copy)]
struct InstTouches {
    /// The instruction before which a barrier would go.
    inst: Value,
    touched: Touched,
}

/// What a block does.
#[derive(Clone, Default)]
struct BlockTouches {
    /// Its touches, in order.
    insts: Vec<InstTouches>,
    /// Whether the team meets at its end anyway, to combine the results of a loop.
    ends_with_barrier: bool,
}

/// What each block of [`Tree::team_flow`] touches. It also chooses the `leader_loads`, since that
/// choice decides who makes a touch.
fn touches_by_block(
    module: &Module,
    function: &Function,
    tree: &Tree,
    leader_loads: &mut EntitySet<Value>,
) -> SecondaryMap<Block, BlockTouches> {
    let mut numbers = BufferNumbers::default();
    let mut by_block = SecondaryMap::<Block, BlockTouches>::new();

    // A divided loop is one step, in its header.
    let mut exits = EntitySet::new();
    for (id, par_loop) in tree.divided() {
        let mut touched = Touched::default();
        // Nothing else touches what a `gang` loop writes, and it touches nothing that other code
        // writes. Otherwise it would have lost that level.
        if !par_loop.levels.has(Level::Gang) {
            for &touch in &par_loop.effects.touches {
                touched = touched.union(numbers.touched(touch, Toucher::AnyLane));
            }
        }
        by_block[par_loop.parts.header] = BlockTouches {
            insts: vec![InstTouches { inst: par_loop.parts.again, touched }],
            ends_with_barrier: reduce::uses_shared_memory(tree, id),
        };
        exits.insert(par_loop.parts.exit);
    }

    let accesses = team_accesses(module, function, tree);
    // The buffers that the team of each context writes itself, and not in a loop further in.
    let writes = accesses.iter().filter(|access| access.touch.writes());
    let written: FxHashSet<_> =
        writes.map(|access| (tree.context(access.block), access.touch.buffer)).collect();
    for TeamAccess { block, value, touch } in accesses {
        let inst = &function[value];
        let context = tree.context(block);
        let is_in_exit = exits.contains(block);
        // Stores, atomics and the folds of an exit are the leader's. A plain load is every lane's,
        // unless the leader of a subgroup also writes the buffer, and can pass the value on.
        let is_plain_load = touch.kind == TouchKind::Read
            && matches!(inst.op, Op::Load(_) | Op::Image(..))
            && !is_in_exit;
        let toucher = if !is_plain_load {
            Toucher::Leader
        } else if tree.team(context) == Team::Subgroup
            && inst.ty.scalar().is_some()
            && written.contains(&(context, touch.buffer))
        {
            leader_loads.insert(value);
            Toucher::Leader
        } else {
            Toucher::AnyLane
        };
        let touched = numbers.touched(touch, toucher);
        match by_block[block].insts.last_mut() {
            // The leader does all of an exit's folds at once.
            Some(folds) if is_in_exit => folds.touched = folds.touched.union(touched),
            _ => by_block[block].insts.push(InstTouches { inst: value, touched }),
        }
    }
    by_block
}

/// An instruction that touches a buffer, in code that a team of several lanes runs.
struct TeamAccess {
    block: Block,
    value: Value,
    touch: Touch,
}

/// All such instructions, but for the seeds and folds of `gang` loops, which become atomic.
fn team_accesses(module: &Module, function: &Function, tree: &Tree) -> Vec<TeamAccess> {
    let mut gang_exits = EntitySet::new();
    for (_, par_loop) in tree.divided() {
        if par_loop.levels.has(Level::Gang) {
            gang_exits.insert(par_loop.parts.exit);
        }
    }
    let mut gang_seeds = tree.outermost_seeds();
    gang_seeds.retain(|_, levels| levels.has(Level::Gang));

    let mut accesses = Vec::new();
    for block in tree.blocks() {
        if tree.team(tree.context(block)) == Team::Lane || gang_exits.contains(block) {
            continue;
        }
        for &value in &function.blocks[block].insts {
            if !gang_seeds.contains_key(&value)
                && let Some(touch) = Touch::of(module, &function[value], true)
            {
                accesses.push(TeamAccess { block, value, touch });
            }
        }
    }
    accesses
}
