//! The error for a barrier that only some lanes of a workgroup may reach. It shows the branch at which
//! the lanes part, the calls that lead from there to the barrier, and why the branch's value differs.

use reknit_ir::{Group, Module, Op};
use reknit_passes::analysis::uniformity::{self, Cause, DivergentBarrier};
use reknit_syntax::Diagnostic;

/// An error for each branch at which the lanes of a workgroup may part before a barrier.
pub fn check_barriers(module: &Module) -> Vec<Diagnostic> {
    uniformity::divergent_barriers(module).into_iter().map(explain).collect()
}

fn explain(DivergentBarrier { barrier, calls, branch, causes }: DivergentBarrier) -> Diagnostic {
    let message = "some lanes of a workgroup may reach a barrier without the others";
    let mut error = Diagnostic::error(branch, message)
        .label("lanes part here, because this value differs between them")
        .also(barrier, "all lanes must reach this barrier together");
    for call in calls {
        error = error.also(call, "this call leads to the barrier");
    }
    for (span, cause) in causes {
        // In a loop, the branch may be among its own causes.
        if (span, cause) != (branch, Cause::Branch) {
            error = error.also(span, describe(cause));
        }
    }
    error.help(
        "let all lanes reach the barrier and guard only the work, or if they always agree here, \
         say so with `#[uniform]`",
    )
}

/// The label for one step of the way by which a value comes to differ between lanes.
fn describe(cause: Cause) -> String {
    match cause {
        Cause::Source(Op::Prim(prim)) if prim.group() == Group::Position => {
            format!("the difference comes from `{}()`", prim.name())
        }
        Cause::Source(Op::Prim(prim)) => {
            format!("the result of `{}` is not the same in a whole workgroup", prim.name())
        }
        Cause::Source(_) => "each lane gets a different result from this atomic".into(),
        Cause::Branch => "lanes part here too, and so compute different values".into(),
        Cause::Store => "a value that differs is stored here".into(),
        Cause::Call => "a value that differs is passed here".into(),
    }
}
