//! Decides where a team must meet: between two touches of one buffer, unless both only read or
//! the leader makes both. It is a forward data-flow problem, over the touches since the last
//! barrier. Buffers are told apart, but not their elements.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::{Block, Function, Module, Op, Value, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{Kind, Touch};
use super::tree::{Team, Tree};
use super::{Level, reduce};

#[derive(Default)]
pub struct Barriers {
    /// The instructions that need one before them. For a loop it is the `again` of its header.
    pub before: EntitySet<Value>,
    /// The loads that a subgroup's leader makes for all, so that it can write without a barrier.
    pub leader_loads: EntitySet<Value>,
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
    fn with(self, other: Self) -> Self {
        Self {
            read_by_any: self.read_by_any | other.read_by_any,
            read_by_leader: self.read_by_leader | other.read_by_leader,
            written_by_any: self.written_by_any | other.written_by_any,
            written_by_leader: self.written_by_leader | other.written_by_leader,
        }
    }

    fn conflicts(self, other: Self) -> bool {
        self.writes_under(other) || other.writes_under(self)
    }

    /// Whether one lane may write here what another lane touches in `other`.
    fn writes_under(self, other: Self) -> bool {
        let touched_by_any = other.read_by_any | other.written_by_any;
        let touched = touched_by_any | other.read_by_leader | other.written_by_leader;
        self.written_by_any & touched != 0 || self.written_by_leader & touched_by_any != 0
    }
}

/// What a block does.
#[derive(Clone, Default)]
struct Steps {
    touches: Vec<(Value, Touched)>,
    /// Whether the team meets at its end anyway.
    meets: bool,
}

pub fn place(module: &Module, function: &Function, tree: &Tree) -> Barriers {
    let mut barriers = Barriers::default();
    let steps = steps(module, function, tree, &mut barriers.leader_loads);
    let (flow, mut pending) = (tree.flow(), SecondaryMap::<Block, Touched>::new());
    // The sets only grow and barriers stay, so this takes about one round for each nested loop.
    let mut is_settled = false;
    while !is_settled {
        is_settled = true;
        for &block in flow.order() {
            let mut since = pending[block];
            for &(value, touched) in &steps[block].touches {
                if since.conflicts(touched) {
                    barriers.before.insert(value);
                }
                since = if barriers.before.contains(value) { touched } else { since.with(touched) };
            }
            if steps[block].meets {
                continue;
            }
            for &next in flow.successors(block) {
                let all = pending[next].with(since);
                // What goes forward is seen later in this round; what goes back needs another.
                if all != pending[next] && flow.rank(next) <= flow.rank(block) {
                    is_settled = false;
                }
                pending[next] = all;
            }
        }
    }
    barriers
}

/// What each block touches. A divided loop stands for one touch, in its header.
fn steps(
    module: &Module,
    function: &Function,
    tree: &Tree,
    leader_loads: &mut EntitySet<Value>,
) -> SecondaryMap<Block, Steps> {
    let mut bits = FxHashMap::<Var, usize>::default();
    let mut touched = |touch: &Touch, by_leader: bool| {
        let next_bit = bits.len();
        let mut sets = Touched::default();
        let set = match (touch.writes(), by_leader) {
            (false, false) => &mut sets.read_by_any,
            (false, true) => &mut sets.read_by_leader,
            (true, false) => &mut sets.written_by_any,
            (true, true) => &mut sets.written_by_leader,
        };
        *set = 1 << (*bits.entry(touch.buffer).or_insert(next_bit) % 64);
        sets
    };
    let (mut steps, mut exits) = (SecondaryMap::<Block, Steps>::new(), SecondaryMap::new());
    for (id, node) in tree.divided() {
        // Nothing else touches what a `gang` loop writes, and it touches nothing that else is written.
        let is_gang = node.levels.has(Level::Gang);
        let mut all = Touched::default();
        if !is_gang {
            for touch in &node.effects.touches {
                all = all.with(touched(touch, false));
            }
        }
        let touches = vec![(node.parts.again, all)];
        steps[node.parts.header] = Steps { touches, meets: reduce::uses_shared_memory(tree, id) };
        exits[node.parts.exit] = Some(is_gang);
    }

    let beside = tree.blocks().filter(|&block| {
        tree.team(tree.context(block)) != Team::Lane && exits[block] != Some(true)
    });
    // The seeds of a `gang` loop become atomic, like the folds that they belong to.
    let mut gang_seeds = tree.outermost_seeds();
    gang_seeds.retain(|_, levels| levels.has(Level::Gang));
    let touches = beside.flat_map(|block| {
        let insts = function.blocks[block].insts.iter().filter(|v| !gang_seeds.contains_key(v));
        insts.filter_map(move |&value| {
            Some((block, value, Touch::of(module, &function[value], true)?))
        })
    });
    let touches: Vec<_> = touches.collect();
    let writes = touches.iter().filter(|each| each.2.writes());
    let written: FxHashSet<_> =
        writes.map(|&(block, _, touch)| (tree.context(block), touch.buffer)).collect();
    for (block, value, touch) in touches {
        let (inst, context) = (&function[value], tree.context(block));
        let is_load =
            touch.kind == Kind::Read && matches!(inst.op, Op::Load(_)) && exits[block].is_none();
        let is_passed_on = is_load
            && tree.team(context) == Team::Subgroup
            && inst.ty.scalar().is_some()
            && written.contains(&(context, touch.buffer));
        if is_passed_on {
            leader_loads.insert(value);
        }
        let sets = touched(&touch, !is_load || is_passed_on);
        // The leader does all of an exit's folds at once.
        match steps[block].touches.last_mut() {
            Some((_, folds)) if exits[block].is_some() => *folds = folds.with(sets),
            _ => steps[block].touches.push((value, sets)),
        }
    }
    steps
}
