//! Global value numbering over the dominator tree (Briggs, Cooper and Simpson, 1997): an
//! instruction is dropped if one that dominates it computes the same.
//!
//! The same walk simplifies each instruction and forwards loads, so that each of the three feeds
//! the others. Convergent operations are not pure, and never get a number.

use std::collections::hash_map::Entry;

use reknit_ir::{Args, Block, Function, Inst, Op, Prim, Space, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use super::analyses::{Analyses, Writes};
use super::context::Context;
use super::load_forwarding::{Memory, Redundant};
use super::tables::Aliases;

pub(super) fn run(cx: &mut Context, analyses: &Analyses, writes: &Writes) {
    let mut numbering = Numbering {
        analyses,
        start_of_work: start_of_work(cx.function, analyses),
        available: FxHashMap::default(),
        decided: FxHashMap::default(),
        aliases: Aliases::default(),
        memory: Memory::new(analyses, writes),
    };
    numbering.available.reserve(cx.function.values.len() / 2);
    for &block in analyses.dominators.preorder() {
        numbering.visit_block(cx, block);
    }
}

/// What a pure instruction computes.
#[derive(PartialEq, Eq, Hash)]
struct Expression {
    op: Op,
    ty: Type,
    args: Args,
}

/// Something that is known in all blocks that `since` dominates.
#[derive(Clone, Copy)]
struct Scoped<T> {
    fact: T,
    since: Block,
}

/// What becomes of an instruction.
enum Fate {
    Stays,
    /// Another value stands for it.
    Replaced(Value),
    /// It is a store that changes nothing.
    Dropped,
    /// It moves to the end of this earlier block, where it serves the rest of the function.
    MovesTo(Block),
}

/// The state of the walk. The walk is in preorder, so an entry that does not dominate the current
/// block will dominate no later one. It can be overwritten, and nothing has to be removed from the
/// tables when the walk leaves a subtree.
struct Numbering<'a> {
    analyses: &'a Analyses,
    /// Where inputs are read, unless they are needed before.
    start_of_work: Block,
    /// The last value that computes each expression.
    available: FxHashMap<Expression, Scoped<Value>>,
    /// The conditions whose outcome is known, because a branch on them led here.
    decided: FxHashMap<Value, Scoped<bool>>,
    /// The instructions that have been removed, with the values that stand for them.
    aliases: Aliases,
    memory: Memory<'a>,
}

impl Numbering<'_> {
    fn visit_block(&mut self, cx: &mut Context, block: Block) {
        self.memory.enter(block);
        // If one edge of a branch is the only way here, the outcome of that branch is known.
        if let &[from] = self.analyses.cfg.predecessors(block)
            && let Terminator::Branch(condition, [yes, _]) = &cx.function.blocks[from].terminator
        {
            self.decided.insert(*condition, Scoped { fact: yes.target == block, since: block });
        }

        let mut insts = std::mem::take(&mut cx.function.blocks[block].insts);
        insts.retain(|&value| {
            for arg in &mut cx.function.values[value].args {
                *arg = self.aliases.resolve(*arg);
            }
            match self.fate(cx, block, value) {
                Fate::Stays => return true,
                Fate::Replaced(other) => self.aliases.set(value, other),
                Fate::Dropped => {}
                Fate::MovesTo(home) => cx.function.blocks[home].insts.push(value),
            }
            false
        });
        cx.function.blocks[block].insts = insts;
        self.visit_terminator(cx, block);
    }

    /// Simplifies an instruction whose arguments are up to date, and decides whether it is needed.
    fn fate(&mut self, cx: &mut Context, block: Block, value: Value) -> Fate {
        if let Some(simpler) = cx.simplify(value) {
            return Fate::Replaced(simpler);
        }
        let inst = &cx.function[value];
        if !cx.is_pure(inst.op) {
            return match self.memory.visit(cx, block, value) {
                Some(Redundant::Store) => Fate::Dropped,
                Some(Redundant::Load(known)) => Fate::Replaced(known),
                None => Fate::Stays,
            };
        }

        let expression =
            Expression { op: inst.op, ty: inst.ty, args: Args::from_slice(&inst.args) };
        let is_input =
            is_input(cx, inst) && self.analyses.dominators.dominates(self.start_of_work, block);
        let home = if is_input { self.start_of_work } else { block };
        let this = Scoped { fact: value, since: home };
        match self.available.entry(expression) {
            Entry::Occupied(earlier)
                if self.analyses.dominators.dominates(earlier.get().since, block) =>
            {
                return Fate::Replaced(earlier.get().fact);
            }
            other => _ = other.insert_entry(this),
        }
        if home == block { Fate::Stays } else { Fate::MovesTo(home) }
    }

    /// Brings a terminator's uses up to date. A condition whose outcome is known becomes a
    /// constant, and `simplify_cfg` later removes that branch.
    fn visit_terminator(&mut self, cx: &mut Context, block: Block) {
        let mut terminator = std::mem::take(&mut cx.function.blocks[block].terminator);
        terminator.map_uses(|arg| self.aliases.resolve(arg));
        if let Terminator::Branch(condition, edges) = &mut terminator {
            // A branch on `!c` becomes one on `c`, so that the two share what is known.
            if let Some((Prim::Not, &[opposite])) = cx.prim(*condition) {
                *condition = opposite;
                edges.swap(0, 1);
            }
            if let Some(outcome) = self.decided.get(condition)
                && self.analyses.dominators.dominates(outcome.since, block)
            {
                *condition = cx.splat(Type::BOOL, outcome.fact.into());
            }
        }
        cx.function.blocks[block].terminator = terminator;
    }
}

/// The entry block, or the one after it if the entry lets some lanes return at once, as `if i >= n { return; }` does.
fn start_of_work(function: &Function, analyses: &Analyses) -> Block {
    let entry = analyses.cfg.entry();
    let only_returns = |block: Block| {
        let data = &function.blocks[block];
        data.insts.is_empty() && matches!(data.terminator, Terminator::Return(_))
    };
    if let Terminator::Branch(_, [yes, no]) = &function.blocks[entry].terminator {
        for (leaves, stays) in [(yes.target, no.target), (no.target, yes.target)] {
            if only_returns(leaves) && analyses.cfg.predecessors(stays) == [entry] {
                return stays;
            }
        }
    }
    entry
}

/// Whether it reads a position, a length or a value parameter, or a component of one. Those are
/// read once, at the start.
fn is_input(cx: &Context, inst: &Inst) -> bool {
    let whole = if let Op::Extract(_) = inst.op { &cx.function[inst.args[0]] } else { inst };
    match whole.op {
        Op::Prim(_) | Op::Len(_) | Op::Override(_) => whole.args.is_empty() && cx.is_pure(whole.op),
        Op::Load(var) => cx.vars[var].space == Space::Push && cx.can_speculate(whole),
        _ => false,
    }
}
