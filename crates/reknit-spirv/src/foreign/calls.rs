//! Finds two properties that pass along the call graph.
//!
//! Convergence passes from callees up to their callers: a call counts as a convergent instruction
//! if its callee may reach one. Maximal reconvergence passes down: its stricter rules hold in each
//! function that can be reached from an entry point that asks for it.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{ExecutionMode, Op, Word};

use super::function::Body;
use super::grammar::Inst;
use super::module::Module;

/// For the id of each function, those of its callees, or of its callers.
type Edges = FxHashMap<Word, Vec<Word>>;

/// Sets `is_maximal` in each function, and `convergent` in each block.
pub(super) fn mark(module: &Module, bodies: &mut [Body]) {
    let mut callees = Edges::default();
    let mut callers = Edges::default();
    let mut convergent = Vec::new();
    for body in &*bodies {
        // An imported function may hold anything.
        let mut is_convergent = body.blocks.is_empty();
        for inst in module.insts(body.words.clone()) {
            is_convergent |= inst.is_convergent();
            if inst.is(Op::FunctionCall) {
                let callee = inst.words[3];
                callees.entry(body.id).or_default().push(callee);
                callers.entry(callee).or_default().push(body.id);
            }
        }
        if is_convergent {
            convergent.push(body.id);
        }
    }
    let convergent = closure(convergent, &callers);
    let asks_for_maximal = |inst: &Inst| {
        inst.is(Op::ExecutionMode)
            && inst.words[2] == ExecutionMode::MaximallyReconvergesKHR as Word
    };
    let maximal = module.globals().filter(asks_for_maximal).map(|inst| inst.words[1]).collect();
    let maximal = closure(maximal, &callees);
    let is_convergent = |inst: &Inst| {
        inst.is_convergent() || inst.is(Op::FunctionCall) && convergent.contains(&inst.words[3])
    };
    for body in bodies {
        body.is_maximal = maximal.contains(&body.id);
        if convergent.contains(&body.id) {
            for block in &mut body.blocks {
                let first = module.insts(block.words.clone()).find(is_convergent);
                block.convergent = first.map(|inst| inst.offset);
            }
        }
    }
}

/// The functions in `work`, and all that edges lead to from them.
fn closure(mut work: Vec<Word>, edges: &Edges) -> FxHashSet<Word> {
    let mut found = FxHashSet::default();
    while let Some(function) = work.pop() {
        if found.insert(function) {
            work.extend(edges.get(&function).into_iter().flatten());
        }
    }
    found
}
