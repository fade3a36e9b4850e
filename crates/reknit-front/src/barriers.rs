//! Words the findings of the uniformity analysis.

use reknit_ir::{Group, Module, Op};
use reknit_passes::analysis::uniformity::{self, Cause, DivergentBarrier};

use crate::Diagnostic;

/// An error for each branch at which the lanes of a workgroup may part before a barrier.
pub fn check_barriers(module: &Module) -> Vec<Diagnostic> {
    uniformity::divergent_barriers(module).into_iter().map(explain).collect()
}

fn explain(DivergentBarrier { barrier, calls, branch, causes }: DivergentBarrier) -> Diagnostic {
    let error = Diagnostic::error(
        branch,
        "some lanes of a workgroup may reach a barrier without the others",
    )
    .label("lanes part here, because this value differs between them")
    .also(barrier, "all lanes must reach this barrier together");
    let error = calls
        .into_iter()
        .fold(error, |error, call| error.also(call, "this call leads to the barrier"));
    let error = causes.into_iter().filter(|cause| *cause != (branch, Cause::Branch)).fold(
        error,
        |error, (span, cause)| {
            error.also(
                span,
                match cause {
                    Cause::Source(Op::Prim(prim)) if prim.group() == Group::Position => {
                        format!("the difference comes from `{}()`", prim.name())
                    }
                    Cause::Source(Op::Prim(prim)) => format!(
                        "the result of `{}` is not the same in a whole workgroup",
                        prim.name()
                    ),
                    Cause::Source(_) => "each lane gets a different result from this atomic".into(),
                    Cause::Branch => "lanes part here too, and so compute different values".into(),
                    Cause::Store => "a value that differs is stored here".into(),
                    Cause::Call => "a value that differs is passed here".into(),
                },
            )
        },
    );
    error.help("let all lanes reach the barrier and guard only the work, or if they always agree here, say so with `#[uniform]`")
}
