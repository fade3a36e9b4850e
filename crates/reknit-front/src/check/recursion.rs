//! Walks the call graph: recursion is an error, and convergence spreads to callers.

use cranelift_entity::SecondaryMap;

use super::Checker;
use crate::Diagnostic;
use crate::syntax::ast::Item;

#[derive(Clone, Copy, Default, PartialEq)]
enum Visit {
    #[default]
    NotYet,
    /// At this depth of the path.
    Open(usize),
    Done,
}

/// How many of a cycle's calls an error shows.
const CALLS_SHOWN: usize = 4;

impl Checker<'_> {
    pub(super) fn follow_calls(&mut self) {
        let mut visits = SecondaryMap::<Item, Visit>::new();
        // Each function on the path, with the call that it is at.
        let mut path: Vec<(Item, usize)> = Vec::new();
        for root in self.ast.items.keys() {
            if visits[root] == Visit::NotYet {
                visits[root] = Visit::Open(0);
                path.push((root, 0));
            }
            while let Some(&(caller, call)) = path.last() {
                let functions = &mut self.tables.functions;
                let Some(&(callee, span)) = functions[caller].calls.get(call) else {
                    visits[caller] = Visit::Done;
                    path.pop();
                    continue;
                };
                match visits[callee] {
                    Visit::NotYet => {
                        visits[callee] = Visit::Open(path.len());
                        path.push((callee, 0));
                        continue;
                    }
                    Visit::Open(depth) => {
                        let name = |item: Item| self.ast.text(self.ast.items[item].name);
                        let mut error =
                            Diagnostic::error(span, format!("`{}` is recursive", name(callee)))
                                .label(format!("this calls `{}` again", name(callee)))
                                .note("a GPU has no call stack")
                                .help("use a loop, with an array as the stack if one is needed");
                        for &(item, call) in path[depth..path.len() - 1].iter().take(CALLS_SHOWN) {
                            let (next, span) = functions[item].calls[call];
                            error = error
                                .also(span, format!("`{}` calls `{}`", name(item), name(next)));
                        }
                        self.diagnostics.push(error);
                        functions[caller].is_sound = false;
                    }
                    Visit::Done => {
                        functions[caller].is_convergent |= functions[callee].is_convergent
                    }
                }
                let last = path.len() - 1;
                path[last].1 += 1;
            }
        }
    }
}
