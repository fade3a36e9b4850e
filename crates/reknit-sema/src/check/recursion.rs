//! What follows from the call graph, once every body is checked. A cycle in it is an error, since a
//! GPU has no call stack. Being convergent spreads from a helper to its callers, and `#[precise]`
//! spreads the other way.

use cranelift_entity::SecondaryMap;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::ItemId;

use super::Checker;
use crate::program::Call;

/// How many of a cycle's calls an error shows.
const CALLS_SHOWN: usize = 4;

/// How far the search has come with a function.
#[derive(Clone, Copy, Default, PartialEq)]
enum Visit {
    #[default]
    NotYet,
    /// It is on the search's path, at this depth.
    OnPath(usize),
    Done,
}

/// A function on the path of the search.
struct Frame {
    function: ItemId,
    /// The position among its calls of the one that is being followed.
    call: usize,
}

impl Checker<'_, '_> {
    /// Searches the call graph depth first, with a stack of its own since a chain may be long.
    pub(super) fn follow_calls(&mut self) {
        let mut visits = SecondaryMap::<ItemId, Visit>::new();
        let mut path = Vec::new();
        for root in &self.ast.top_level {
            if visits[root.id] == Visit::NotYet {
                visits[root.id] = Visit::OnPath(0);
                path.push(Frame { function: root.id, call: 0 });
            }
            while let Some(&Frame { function: caller, call }) = path.last() {
                let Some(&call) = self.program.functions[caller].calls.get(call) else {
                    visits[caller] = Visit::Done;
                    path.pop();
                    continue;
                };
                match visits[call.callee] {
                    Visit::NotYet => {
                        // The search comes back to this call when the callee is done.
                        visits[call.callee] = Visit::OnPath(path.len());
                        path.push(Frame { function: call.callee, call: 0 });
                        continue;
                    }
                    Visit::OnPath(depth) => {
                        self.report_cycle(&path[depth..path.len() - 1], call);
                        self.program.functions[caller].is_sound = false;
                    }
                    Visit::Done => {
                        let functions = &mut self.program.functions;
                        functions[caller].is_convergent |= functions[call.callee].is_convergent;
                    }
                }
                let top = path.len() - 1;
                path[top].call += 1;
            }
        }
    }

    /// Reports a cycle that leads through the calls of some `frames`, and back by the `last`.
    fn report_cycle(&mut self, frames: &[Frame], last: Call) {
        let name = |item: ItemId| self.ast.text(self.ast.items[item].name);
        let mut error =
            Diagnostic::error(last.span, format!("`{}` is recursive", name(last.callee)))
                .label(format!("this calls `{}` again", name(last.callee)))
                .note("a GPU has no call stack")
                .help("use a loop, with an array as the stack if one is needed");
        for frame in frames.iter().take(CALLS_SHOWN) {
            let Call { callee, span } = self.program.functions[frame.function].calls[frame.call];
            error =
                error.also(span, format!("`{}` calls `{}`", name(frame.function), name(callee)));
        }
        self.diagnostics.push(error);
    }

    /// Makes every helper precise that a precise function calls, directly or not.
    pub(super) fn spread_precision(&mut self) {
        let functions = &mut self.program.functions;
        let mut work: Vec<ItemId> =
            functions.keys().filter(|&item| functions[item].is_precise).collect();
        while let Some(caller) = work.pop() {
            for Call { callee, .. } in functions[caller].calls.clone() {
                if !functions[callee].is_precise {
                    functions[callee].is_precise = true;
                    work.push(callee);
                }
            }
        }
    }
}
