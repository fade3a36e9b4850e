//! The errors and warnings that come from dividing `par` loops among the lanes: levels in the wrong
//! order, and what keeps a loop from being shared by several workgroups, which is the level `gang`.

use reknit_ir::{Module, Var};
use reknit_passes::Workarounds;
use reknit_passes::par::{self, Division, Finding, Obstacle};
use reknit_syntax::Diagnostic;

/// Lowers the `par` loops of a module, and tells how each was divided. It adds errors and warnings
/// to `diagnostics`; after an error, the module must not be run.
pub fn lower_par(
    module: &mut Module,
    workarounds: Workarounds,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Division> {
    let mut findings = Vec::new();
    let divisions = par::lower(module, workarounds, &mut findings);
    let mut found: Vec<_> = findings.into_iter().map(|finding| explain(module, finding)).collect();
    // A helper's loop is judged once for each call.
    found.sort_by(|a, b| {
        (a.span(), a.severity(), a.message()).cmp(&(b.span(), b.severity(), b.message()))
    });
    found.dedup_by(|a, b| (a.span(), a.message()) == (b.span(), b.message()));
    diagnostics.append(&mut found);
    divisions
}

fn explain(module: &Module, finding: Finding) -> Diagnostic {
    match finding {
        Finding::Forbidden { at, prim, head } => {
            let what = prim.map_or("`shared` memory".into(), |prim| format!("`{}`", prim.name()));
            Diagnostic::error(at, format!("a kernel with a `par` loop cannot use {what}"))
                .also(head, "the kernel holds this loop")
                .note("its result is that of one thread, however many lanes run it")
        }
        Finding::Tile { at, head } => {
            Diagnostic::error(at, "a kernel with a `par` loop cannot use tiles")
                .also(head, "the kernel holds this loop")
                .note("its result is that of one thread, and a tile needs a whole subgroup")
        }
        Finding::Misplaced { head, level, outer, taken } => {
            let (level, taken) = (level.name(), taken.name());
            let message = if level == taken {
                format!("the level `{level}` is used twice in one nest")
            } else {
                format!("a `{level}` loop cannot stand inside a `{taken}` loop")
            };
            Diagnostic::error(head, message)
                .label(format!("this asks for `{level}`"))
                .also(outer, format!("this loop around it has `{taken}`"))
                .note("from the outside in, the levels are `gang`, `worker` and `vector`")
        }
        Finding::NoGang { head, is_fixed, obstacle } => {
            // It is an error only if the author asked for `gang`.
            let start = |why: String| {
                if is_fixed {
                    Diagnostic::error(head, format!("this loop cannot be `gang`: {why}"))
                } else {
                    Diagnostic::warning(head, format!("this loop does without `gang`: {why}"))
                        .label("one workgroup runs all its iterations")
                }
            };
            explain_obstacle(module, obstacle, start).note("workgroups cannot wait for each other")
        }
        Finding::Sequential(head) => {
            Diagnostic::warning(head, "no level is left for this `par` loop, so it is sequential")
                .help("remove `par`, or merge the loop with one around it or inside it")
        }
        Finding::SeveralEntries { at, entries } => {
            let message = "the lanes of `par` loops must meet in a loop with more than one entry";
            let mut error = Diagnostic::error(at, message).label("they meet here");
            for entry in entries {
                error = error.also(entry, "the loop is entered here");
            }
            error.help("give the loop one entry")
        }
        Finding::TooLarge(call) => Diagnostic::error(
            call,
            "this kernel is too large once its helpers are inlined",
        )
        .note(
            "a helper is inlined if it holds a `par` loop, or touches a `&mut` buffer beside one",
        ),
    }
}

/// `start` begins the diagnostic, given the reason in a few words.
fn explain_obstacle(
    module: &Module,
    obstacle: Obstacle,
    start: impl Fn(String) -> Diagnostic,
) -> Diagnostic {
    const SPLIT: &str = "split the work into two kernels, or write `par(worker, vector)`";
    let name = |buffer: Var| &module.vars[buffer].name;
    match obstacle {
        Obstacle::LocalReduction(place) => start("it reduces into a local".into())
            .also(place, "each workgroup has its own copy of this")
            .help(
                "reduce into a buffer, as in `reduce(+: total[0])`, or write `par(worker, vector)`",
            ),
        Obstacle::WideReduction(place, ty) => {
            start(format!("it reduces `{}`", module.types.name(ty)))
                .also(place, "this cannot be updated atomically")
                .help("a `gang` reduction takes a 32-bit integer or `f32`")
        }
        Obstacle::Crossing { buffer, inside, outside } => start(format!(
            "`{}` is written on one side of it and touched on the other",
            name(buffer)
        ))
        .also(inside, "in the loop")
        .also(outside, "outside it")
        .help(SPLIT),
        Obstacle::Repeated { buffer, write } => {
            start(format!("a sequential loop repeats it, and may carry data in `{}`", name(buffer)))
                .also(write, "this is written each time")
                .help("repeat the dispatch instead, or put the sequential loop inside this one")
        }
        Obstacle::AtomicResult(atomic) => {
            start("code outside it uses the result of an atomic".into())
                .also(atomic, "one lane runs this, and other workgroups cannot learn the result")
                .help(SPLIT)
        }
        Obstacle::Read { buffer, read, write } => {
            start(format!("code outside it reads `{}`, which the kernel writes", name(buffer)))
                .also(read, "every workgroup would read this")
                .also(write, "written here")
                .help(SPLIT)
        }
        Obstacle::OtherReduction { reduction, effect } => {
            start("another loop reduces into a local".into())
                .also(reduction, "every workgroup would have to compute this")
                .also(effect, "but this must happen once")
                .help(SPLIT)
        }
    }
}
