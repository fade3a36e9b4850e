//! What the lowering of `par` loops reports: how it divided each loop, and its errors and warnings.
//! These are plain data, which the front end puts into words.

use reknit_ir::{Func, Prim, Span, Type, Var};

use super::{Level, Levels};

/// How one loop is divided.
#[derive(Clone, Debug)]
pub struct Division {
    /// The kernel's body.
    pub kernel: Func,
    /// How many `par` loops are around it.
    pub depth: usize,
    /// The loop as it was written.
    pub mark: super::ParMark,
    /// Its levels. With none, it runs in sequence.
    pub levels: Levels,
}

impl std::fmt::Display for Division {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.levels.is_empty() {
            write!(f, "for {}", self.mark.counter)
        } else {
            write!(f, "par({}) for {}", self.levels, self.mark.counter)
        }
    }
}

/// Why workgroups would have to wait for each other.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Obstacle {
    /// The loop reduces into a local.
    LocalReduction(Span),
    /// The loop reduces a type that has no atomics on every device.
    WideReduction(Span, Type),
    /// A buffer is touched in the loop and outside it, and written on one side.
    Crossing { buffer: Var, inside: Span, outside: Span },
    /// The loop writes a buffer, and a sequential loop repeats it.
    Repeated { buffer: Var, write: Span },
    /// Code outside the loop uses the result of an atomic.
    AtomicResult(Span),
    /// Code outside the loop reads a buffer that the kernel writes.
    Read { buffer: Var, read: Span, write: Span },
    /// Another loop reduces into a local, and has an effect that must happen once.
    OtherReduction { reduction: Span, effect: Span },
}

/// An error or a warning. A `head` is the span of a loop's [`ParMark`](super::ParMark).
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Finding {
    /// A kernel with a `par` loop uses a built-in that tells lanes apart, or else shared memory.
    Forbidden { at: Span, prim: Option<Prim>, head: Span },
    /// The kernel with the loop at `head` acts on a tile.
    Tile { at: Span, head: Span },
    /// A loop asks for a level that is no finer than the `taken` one of a loop around it.
    Misplaced { head: Span, level: Level, outer: Span, taken: Level },
    /// A loop cannot have `gang`. It is an error if its levels are fixed.
    NoGang { head: Span, is_fixed: bool, obstacle: Obstacle },
    /// No level is left for the loop with this head.
    Sequential(Span),
    /// Lanes must meet in a loop with more than one entry.
    SeveralEntries { at: Span, entries: Vec<Span> },
    /// Inlining this call would make the kernel too large.
    TooLarge(Span),
}

impl Finding {
    /// Whether the program is refused.
    pub fn is_error(&self) -> bool {
        !matches!(self, Self::Sequential(_) | Self::NoGang { is_fixed: false, .. })
    }
}
