//! Words the warning about a loop that waits on a plain load.

use reknit_ir::Module;
use reknit_passes::analysis::{SpinLoop, spin_loops};
use reknit_syntax::Diagnostic;

/// A warning for each loop that only another lane could end, and that would not see it do so.
pub fn warn_of_spin_loops(module: &Module) -> Vec<Diagnostic> {
    spin_loops(module).into_iter().map(explain).collect()
}

fn explain(SpinLoop { condition, load }: SpinLoop) -> Diagnostic {
    Diagnostic::warning(condition, "this loop waits for memory that it may never read again")
        .label("nothing in the loop changes this")
        .also(load, "this plain load may run only once")
        .note("if another lane writes the place meanwhile, that is a data race")
        .help("read it with `atomic_load(&place)`, and write it with `atomic_store`")
}
