//! The limit on how deeply source may nest, and a stack that is large enough for it.
//!
//! The stages after the parser walk the syntax tree by recursion. So that no input can overflow the
//! stack, the parser refuses a tree past the limit, and a deep one is walked on a thread of its own.

use std::thread;

use reknit_ir::Span;

use crate::Diagnostic;

/// How deep the tree may be. An `if` or a loop takes two levels, since it holds a block.
pub const MAX_NESTING: u16 = 2048;

/// A tree no deeper than this is walked on the caller's stack, which may have as little as 2 MiB.
pub const SHALLOW: u16 = 96;

/// The bytes of stack that one level of the tree may take, in an unoptimized build too.
const STACK_PER_LEVEL: usize = 32 << 10;

/// The error for source that passes [`MAX_NESTING`] at `span`.
#[cold]
pub fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(span, "this is nested too deeply")
        .note(format!("the limit is {MAX_NESTING} levels"))
        .help("give inner parts names with `let`, or move them to a function")
}

/// Calls `walk` on a stack that has room for recursion over a tree of this depth.
///
/// # Errors
/// If the system refuses a thread with such a stack.
pub fn with_stack_for<T: Send>(
    depth: u16,
    walk: impl FnOnce() -> T + Send,
) -> Result<T, Box<Diagnostic>> {
    if depth <= SHALLOW {
        return Ok(walk());
    }
    let builder = thread::Builder::new().stack_size(usize::from(depth) * STACK_PER_LEVEL);
    thread::scope(|scope| match builder.spawn_scoped(scope, walk) {
        Ok(thread) => Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
        Err(cause) => {
            let message = format!("no stack for code this deeply nested: {cause}");
            Err(Diagnostic::error(None, message).into())
        }
    })
}
