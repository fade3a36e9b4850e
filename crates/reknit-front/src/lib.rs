//! The front end of the reknit compiler: source text to SSA.

mod barriers;
mod check;
mod diagnostic;
mod habits;
mod lower;
mod parallel;
mod render;
mod source;
mod spelling;
mod spin_loops;
mod syntax;

pub use barriers::check_barriers;
pub use diagnostic::{Diagnostic, Severity};
pub use parallel::lower_par;
use reknit_ir::Module;
pub use render::Format;
pub use source::{Location, MAX_SOURCE_BYTES, Sources};
pub use syntax::files::{Files, Loader};

/// A tree no deeper than this is walked on the caller's stack.
const SHALLOW: u16 = 96;

/// The stack that a level of the tree may take, in an unoptimized build too.
const STACK_PER_LEVEL: usize = 32 << 10;

/// What the code does about faults.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Whether `print`, `assert` and the checks on sub-slices make any code.
    pub messages: bool,
    /// Whether a sub-slice is cut to fit its parent, and an index outside it is made one that
    /// [`reknit_passes::check_bounds`] catches.
    pub bounds_checks: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { messages: true, bounds_checks: false }
    }
}

/// Compiles a program. Adds errors and warnings to `diagnostics`, in the order of the text, and
/// gives a module if there are no errors.
pub fn compile_files(
    sources: &Sources,
    files: &Files,
    settings: Settings,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Module> {
    let arena = bumpalo::Bump::new();
    let mut found = Vec::new();
    let Some(ast) = syntax::parse(sources, files, &arena, &mut found) else {
        diagnostics.append(&mut found);
        return None;
    };
    let mut module = Module::default();
    let mut walk = || {
        let tables = check::check(&ast, &mut module, &mut lower::Evaluator::default(), &mut found);
        lower::lower(&ast, &tables, settings, &mut module, &mut found);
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
    let is_whole = !found.iter().any(Diagnostic::is_error);
    if is_whole {
        found.extend(spin_loops::warn_of_spin_loops(&module));
    }
    found.sort_by_key(Diagnostic::span);
    diagnostics.append(&mut found);
    is_whole.then_some(module)
}
