//! How a `par` loop stands in the IR. As it is written, it runs its iterations in sequence:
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
//! It counts to a last index, since a count of iterations may not fit the index's type. A partial
//! result starts from its operation's [identity](Reduction::identity), or from the value of its
//! place. For a place in a buffer that is a load, called a *seed*.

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
        ["gang", "worker", "vector"][self as usize]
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
        self.0 >> level as u8 & 1 != 0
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
        Self(levels.into_iter().fold(0, |set, level| set | 1 << level as u8))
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
        Self::OPERATORS.into_iter().find(|row| row.0 == prim).map(|row| row.1)
    }

    /// The bits of the value that leaves any other as it is. For `min` and `max` of floats there is none, since
    /// Vulkan lets a driver assume that no value is infinite. Those start from the value of their
    /// place instead, which does no harm however often it is folded in.
    pub fn identity(self, scalar: Scalar) -> Option<u64> {
        Some(match (self.prim, scalar.is_float()) {
            (Prim::Mul, _) => scalar.number(1),
            (Prim::Min | Prim::Max, true) => return None,
            (Prim::Min, _) => scalar.wrap(scalar.range().1),
            (Prim::Max, _) => scalar.wrap(scalar.range().0),
            (Prim::And, _) => scalar.mask(),
            (Prim::Add, true) => scalar.round(-0.0),
            _ => 0,
        })
    }
}

/// The mark on the header of a loop whose iterations are independent.
#[derive(Clone, Debug)]
pub struct Mark {
    /// The name of the counter.
    pub counter: Box<str>,
    /// The levels that the author chose, if any.
    pub fixed: Levels,
    /// One for each of the header's partial results, in their order.
    pub reductions: Vec<Reduction>,
    /// From `par` to the end of the range.
    pub span: Span,
}

/// The parts of a marked loop.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Parts {
    pub header: Block,
    pub body: Block,
    pub exit: Block,
    pub again: Value,
    pub next: Value,
    pub counter: Value,
}

impl Function {
    /// The parts of the loop with this header, if it is marked and has the form.
    pub fn par_loop(&self, header: Block) -> Option<Parts> {
        let data = &self.blocks[header];
        let reductions = &data.par.as_ref()?.reductions;
        let (&[index, more, ref partials @ ..], &[again, next, ref rest @ ..]) =
            (&data.params[..], &data.insts[..])
        else {
            return None;
        };
        let Terminator::Branch(condition, [body, exit]) = &data.terminator else { return None };
        let is = |value: Value, prim, position: usize, arg| {
            self[value].op == Op::Prim(prim) && self[value].args.get(position) == Some(&arg)
        };
        let is_fold = |fold: &[Value]| {
            matches!(*fold, [old, new, store] if matches!(self[old].op, Op::Load(_))
                && matches!(self[store].op, Op::Store(_))
                && self[store].args.last() == Some(&new)
                && reductions.iter().zip(partials).any(|(r, &partial)| is(new, r.prim, 1, partial)))
        };
        let is_guarded = matches!(self.blocks[exit.target].terminator, Terminator::Branch(..));
        let has_form = *condition == more
            && is(again, Prim::Lt, 0, index)
            && is(next, Prim::Add, 0, index)
            && partials.len() >= reductions.len()
            && (is_guarded || self.blocks[exit.target].insts.chunks(3).all(is_fold));
        let (body, exit, counter) = (body.target, exit.target, *rest.last().unwrap_or(&index));
        has_form.then_some(Parts { header, body, exit, again, next, counter })
    }

    /// The last block of a marked loop's exit, after any guards that bounds checks have added.
    pub fn end_of_par_loop(&self, parts: &Parts) -> Block {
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
