//! What follows from the call graph: which blocks are convergent, and which functions fall under
//! maximal reconvergence.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{ExecutionMode, Op, Word};

use super::function::Body;
use super::grammar::Inst;
use super::module::Module;

type Edges = FxHashMap<Word, Vec<Word>>;

pub(super) fn mark(module: &Module, bodies: &mut [Body]) {
    let (mut callees, mut callers) = (Edges::default(), Edges::default());
    let mut convergent = Vec::new();
    for body in &*bodies {
        // An imported function may hold anything.
        let mut is_convergent = body.blocks.is_empty();
        for inst in module.insts(body.words.clone()) {
            is_convergent |= inst.is_convergent();
            if inst.is(Op::FunctionCall) {
                callees.entry(body.id).or_default().push(inst.words[3]);
                callers.entry(inst.words[3]).or_default().push(body.id);
            }
        }
        if is_convergent {
            convergent.push(body.id);
        }
    }
    let convergent = closure(convergent, &callers);
    let asks = |inst: &Inst| {
        inst.is(Op::ExecutionMode)
            && inst.words[2] == ExecutionMode::MaximallyReconvergesKHR as Word
    };
    let maximal = module.globals().filter(asks).map(|inst| inst.words[1]).collect();
    let maximal = closure(maximal, &callees);
    let counts = |inst: &Inst| {
        inst.is_convergent() || inst.is(Op::FunctionCall) && convergent.contains(&inst.words[3])
    };
    for body in bodies {
        body.is_maximal = maximal.contains(&body.id);
        if convergent.contains(&body.id) {
            for block in &mut body.blocks {
                block.convergent = module.insts(block.words.clone()).find(counts).map(|i| i.offset);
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
