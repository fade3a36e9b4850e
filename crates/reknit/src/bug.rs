//! Turns a panic in the compiler into an error that asks for a report.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use reknit_syntax::Diagnostic;

/// The help text of every error that is the compiler's own fault.
pub const REPORT: &str = concat!(
    "this is a bug in reknit ",
    env!("CARGO_PKG_VERSION"),
    "; please report it with this message, the source file and the options"
);

/// Does the work, and gives an error if it panics.
///
/// Unwinding is safe here because, after a panic, the caller reads only the sources and the
/// diagnostics. Those only grow, so they are never left half changed.
pub fn catch_bugs<T>(work: impl FnOnce() -> T) -> Result<T, Box<Diagnostic>> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| Box::new(bug(&*panic)))
}

/// The error for a panic with this payload.
pub fn bug(panic: &dyn Any) -> Diagnostic {
    let text = match panic.downcast_ref::<String>() {
        Some(formatted) => formatted,
        None => panic.downcast_ref::<&str>().copied().unwrap_or("no cause is given"),
    };
    Diagnostic::error(None, format!("internal error: {text}")).help(REPORT)
}
