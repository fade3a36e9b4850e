//! The error for a barrier that only some lanes of a workgroup may reach. It shows the branch at which
//! the lanes part, the calls that lead from there to the barrier, and why the branch's value differs.

use reknit_ir::{Group, Module, Op};
use reknit_passes::analysis::uniformity::{self, Cause, DivergentBarrier};
use reknit_syntax::Diagnostic;

/// An error for each branch at which the lanes of a workgroup may part before a barrier.
pub fn check_barriers(module: &Module) -> Vec<Diagnostic> {
    uniformity::divergent_barriers(module).into_iter().map(explain).collect()
}

/// The same for WebGPU, where all that is read from a writable buffer may differ between lanes.
pub fn check_barriers_for_webgpu(module: &Module) -> Vec<Diagnostic> {
    let explain = |found: DivergentBarrier| {
        let message = "in WebGPU, no barrier may depend on what is read from a `&mut` buffer";
        let error =
            Diagnostic::error(found.branch, message).label("this condition decides a barrier");
        with_places(error, found, AT_BARRIER).help(
            "read it from a `&` buffer or a value parameter, or if the lanes always agree here, say so \
             with `#[uniform]`",
        )
    };
    uniformity::barriers_decided_by_buffers(module).into_iter().map(explain).collect()
}

/// An error for each branch at which the lanes of a subgroup may part before an operation on a tile.
pub fn check_tile_operations(module: &Module) -> Vec<Diagnostic> {
    let explain = |mut found: DivergentBarrier| {
        // The operation is in the library, where all has the span of the call.
        found.calls.retain(|&call| call != found.barrier);
        let message =
            "some lanes of a subgroup may reach an operation on a tile without the others";
        let error = Diagnostic::error(found.branch, message)
            .label("lanes part here, because this value differs between them");
        with_places(error, found, "all lanes of a subgroup must run this together").help(
            "branch on what a subgroup agrees on, such as `subgroup_id()`, or if its lanes always agree here, \
             use `subgroup_first`",
        )
    };
    uniformity::divergent_tile_operations(module).into_iter().map(explain).collect()
}

const AT_BARRIER: &str = "all lanes must reach this barrier together";

fn explain(found: DivergentBarrier) -> Diagnostic {
    let message = "some lanes of a workgroup may reach a barrier without the others";
    let error = Diagnostic::error(found.branch, message)
        .label("lanes part here, because this value differs between them");
    with_places(error, found, AT_BARRIER).help(
        "let all lanes reach the barrier and guard only the work, or if they always agree here, \
         say so with `#[uniform]`",
    )
}

/// Adds the barrier, the calls and the causes to an error at the branch.
fn with_places(error: Diagnostic, found: DivergentBarrier, at_barrier: &str) -> Diagnostic {
    let DivergentBarrier { barrier, calls, branch, causes } = found;
    let mut error = error.also(barrier, at_barrier);
    for call in calls {
        error = error.also(call, "this call leads to the barrier");
    }
    for (span, cause) in causes {
        // In a loop, the branch may be among its own causes.
        if (span, cause) != (branch, Cause::Branch) {
            error = error.also(span, describe(cause));
        }
    }
    error
}

/// The label for one step of the way by which a value comes to differ between lanes.
pub fn describe(cause: Cause) -> String {
    match cause {
        Cause::Source(Op::Prim(prim)) if prim.group() == Group::Position => {
            format!("the difference comes from `{}()`", prim.name())
        }
        Cause::Source(Op::Prim(prim)) => {
            format!("the result of `{}` is not the same in a whole workgroup", prim.name())
        }
        Cause::Source(Op::Atomic(..)) => {
            "each lane gets a different result from this atomic".into()
        }
        Cause::Source(_) => "the buffer is read here".into(),
        Cause::Branch => "lanes part here too, and so compute different values".into(),
        Cause::Store => "a value that differs is stored here".into(),
        Cause::Call => "a value that differs is passed here".into(),
    }
}
