//! The front end of the reknit compiler: source text to SSA.

mod barriers;
mod check;
mod diagnostic;
mod habits;
mod lower;
mod parallel;
mod render;
mod source;
mod syntax;

pub use barriers::check_barriers;
pub use diagnostic::{Diagnostic, Severity};
pub use parallel::lower_par;
use reknit_ir::{Module, Span};
pub use render::Format;
pub use source::{Location, MAX_SOURCE_BYTES, Sources};

/// A tree no deeper than this is walked on the caller's stack.
const SHALLOW: u16 = 96;

/// The stack that a level of the tree may take, in an unoptimized build too.
const STACK_PER_LEVEL: usize = 32 << 10;

/// Compiles one file of `sources`. Adds errors and warnings to `diagnostics`, in the order of the
/// text, and gives a module if there are no errors.
pub fn compile(sources: &Sources, file: Span, diagnostics: &mut Vec<Diagnostic>) -> Option<Module> {
    let ast = syntax::parse(sources, file, diagnostics)?;
    let mut found = Vec::new();
    let mut module = Module::default();
    let mut walk = || {
        let tables = check::check(&ast, &mut module, &mut found);
        lower::lower(&ast, &tables, &mut module, &mut found);
    };
    if ast.depth <= SHALLOW {
        walk();
    } else {
        let thread =
            std::thread::Builder::new().stack_size(usize::from(ast.depth) * STACK_PER_LEVEL);
        match std::thread::scope(|scope| {
            thread.spawn_scoped(scope, walk).map(|thread| thread.join())
        }) {
            Ok(result) => result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => found.push(Diagnostic::error(
                None,
                format!("no stack for code this deeply nested: {error}"),
            )),
        }
    }
    found.sort_by_key(Diagnostic::span);
    let is_whole = !found.iter().any(Diagnostic::is_error);
    diagnostics.append(&mut found);
    is_whole.then_some(module)
}
