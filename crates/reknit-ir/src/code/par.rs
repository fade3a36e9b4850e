//! The form that a `par` loop has in the IR, until a pass divides its iterations among lanes.
//!
//! It is an ordinary loop of a fixed shape, with a [`ParMark`] on its header. As it is written, it
//! runs its iterations in sequence:
//!
//! ```text
//!     jump header(0, any, start, …)
//! header(index, more, partial, …) par $i reduce(add, …):
//!     again = lt index, last
//!     next = add index, 1
//!     …                          // the counter of the source, unless that is `index`
//!     branch more, body, exit
//! latch:                         // the body's only way out
//!     jump header(next, again, partial', …)
//! exit:                          // nothing but this, for each reduction into a buffer
//!     old = load $buffer[…]
//!     new = add old, partial
//!     store $buffer[…], new
//!     jump after                 // which begins with the reductions into locals
//! ```
//!
//! Bounds checks put branches around the exit's loads and stores, which makes it several blocks.
//!
//! The loop counts to a last index, since a count of iterations may not fit the index's type. So
//! `more` carries the test from one iteration to the next, and starts as `any`: whether the range
//! holds anything at all.
//!
//! A partial result starts from its operation's [identity](Reduction::identity), or from the value
//! of its place. For a place in a buffer that is a load, called a *seed*.

use std::fmt;

use crate::{Block, Function, Op, Prim, Scalar, Span, Terminator, Value};

/// A way to divide iterations. A coarser level is less than a finer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Among workgroups.
    Gang,
    /// Among the subgroups of a workgroup.
    Worker,
    /// Among the lanes of a subgroup.
    Vector,
}

impl Level {
    /// The levels, outermost first.
    pub const ALL: [Self; 3] = [Self::Gang, Self::Worker, Self::Vector];

    /// The name in source.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gang => "gang",
            Self::Worker => "worker",
            Self::Vector => "vector",
        }
    }

    /// The level with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|level| level.name() == name)
    }
}

/// A set of levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levels(u8);

impl Levels {
    /// Whether the level is in the set.
    pub fn has(self, level: Level) -> bool {
        self.0 & (1 << level as u8) != 0
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The levels, outermost first.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Level> {
        Level::ALL.into_iter().filter(move |&level| self.has(level))
    }
}

impl FromIterator<Level> for Levels {
    fn from_iter<I: IntoIterator<Item = Level>>(levels: I) -> Self {
        Self(levels.into_iter().fold(0, |set, level| set | (1 << level as u8)))
    }
}

impl fmt::Display for Levels {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.iter().map(Level::name).collect::<Vec<_>>().join(", "))
    }
}

/// One place of a `reduce` clause.
#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    /// One of [`Reduction::OPERATORS`].
    pub prim: Prim,
    /// The place in the clause.
    pub span: Span,
}

impl Reduction {
    /// The operations, with their spellings in source.
    pub const OPERATORS: [(Prim, &str); 7] = [
        (Prim::Add, "+"),
        (Prim::Mul, "*"),
        (Prim::Min, "min"),
        (Prim::Max, "max"),
        (Prim::And, "&"),
        (Prim::Or, "|"),
        (Prim::Xor, "^"),
    ];

    /// How source spells an operation, if it can reduce.
    pub fn spelling(prim: Prim) -> Option<&'static str> {
        let (_, spelling) = Self::OPERATORS.into_iter().find(|&(operator, _)| operator == prim)?;
        Some(spelling)
    }

    /// The bits of the value that leaves any other as it is. For `min` and `max` of floats there is
    /// none, since Vulkan lets a driver assume that no value is infinite. Those start from the
    /// value of their place instead, which does no harm however often it is folded in.
    pub fn identity(self, scalar: Scalar) -> Option<u64> {
        let (least, greatest) = scalar.range();
        Some(match self.prim {
            Prim::Mul => scalar.number(1),
            Prim::Min | Prim::Max if scalar.is_float() => return None,
            Prim::Min => scalar.wrap(greatest),
            Prim::Max => scalar.wrap(least),
            Prim::And => scalar.mask(),
            // Adding `0.0` would turn `-0.0` into `0.0`.
            Prim::Add if scalar.is_float() => scalar.round(-0.0),
            _ => 0,
        })
    }
}

/// The mark on the header of a loop whose iterations are independent.
#[derive(Clone, Debug)]
pub struct ParMark {
    /// The name of the counter.
    pub counter: Box<str>,
    /// The levels that the author chose, if any.
    pub fixed: Levels,
    /// One for each of the header's partial results, in their order.
    pub reductions: Vec<Reduction>,
    /// From `par` to the end of the range.
    pub span: Span,
}

/// The parts of a marked loop, by their names in [the module's example](self).
#[derive(Clone, Copy, Debug)]
pub struct LoopParts {
    /// The block with the mark.
    pub header: Block,
    /// The first block of an iteration's work.
    pub body: Block,
    /// The block that follows the last iteration.
    pub exit: Block,
    /// Whether another iteration follows this one.
    pub again: Value,
    /// The index of the next iteration.
    pub next: Value,
    /// The counter as the source sees it.
    pub counter: Value,
}

impl Function {
    /// The parts of the loop with this header, if it is marked and has the form.
    pub fn par_loop(&self, header: Block) -> Option<LoopParts> {
        let data = &self.blocks[header];
        let reductions = &data.par.as_ref()?.reductions;
        let [index, more, ref partials @ ..] = data.params[..] else { return None };
        let [again, next, ref counter_insts @ ..] = data.insts[..] else { return None };
        let Terminator::Branch(condition, [body, exit]) = &data.terminator else { return None };

        // An exit that bounds checks have split into several blocks is taken on trust.
        let exit_block = &self.blocks[exit.target];
        let is_guarded = matches!(exit_block.terminator, Terminator::Branch(..));
        let is_fold = |insts: &[Value]| self.is_fold_into_buffer(insts, reductions, partials);
        let has_form = *condition == more
            && self.is_prim_with_arg(again, Prim::Lt, 0, index)
            && self.is_prim_with_arg(next, Prim::Add, 0, index)
            && partials.len() >= reductions.len()
            && (is_guarded || exit_block.insts.chunks(3).all(is_fold));
        if !has_form {
            return None;
        }
        let counter = counter_insts.last().copied().unwrap_or(index);
        Some(LoopParts { header, body: body.target, exit: exit.target, again, next, counter })
    }

    /// Whether `value` is an operation `prim` that has `arg` at this position among its arguments.
    fn is_prim_with_arg(&self, value: Value, prim: Prim, position: usize, arg: Value) -> bool {
        self[value].op == Op::Prim(prim) && self[value].args.get(position) == Some(&arg)
    }

    /// Whether these are the load, the operation and the store that fold a partial result into
    /// memory.
    fn is_fold_into_buffer(
        &self,
        insts: &[Value],
        reductions: &[Reduction],
        partials: &[Value],
    ) -> bool {
        let [old, new, store] = *insts else { return false };
        let is_folded_in = |(reduction, &partial): (&Reduction, &Value)| {
            self.is_prim_with_arg(new, reduction.prim, 1, partial)
        };
        matches!(self[old].op, Op::Load(_))
            && matches!(self[store].op, Op::Store(_))
            && self[store].args.last() == Some(&new)
            && reductions.iter().zip(partials).any(is_folded_in)
    }

    /// The last block of a marked loop's exit, after any guards that bounds checks have added.
    pub fn end_of_par_loop(&self, parts: &LoopParts) -> Block {
        let mut block = parts.exit;
        while let Terminator::Branch(_, [_guarded, rest]) = &self.blocks[block].terminator {
            block = rest.target;
        }
        block
    }

    /// Whether it holds a marked loop.
    pub fn has_par(&self) -> bool {
        self.blocks.values().any(|block| block.par.is_some())
    }
}
