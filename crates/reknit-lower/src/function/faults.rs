//! Faults that constants alone cause: a division by zero, an index out of range, a step of zero.
//!
//! Such a fault is an error only if its code can run. With `const N: u32 = 0;` this is a right
//! program, and `-D` may give it any other `N`:
//!
//! ```text
//! if N != 0 { d[0] = d[1] / N; }
//! ```
//!
//! So lowering only notes each fault with its block. Once the functions are whole, constant
//! propagation tells which blocks can run, and so also which calls can be made.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use reknit_cfg::Cfg;
use reknit_ir::{Block, Consts, Func, Function, Op, Types};
use reknit_passes::live_blocks;
use reknit_syntax::Diagnostic;

use super::{Lowerer, Shared};

/// An error, unless no lane can get to its block.
#[derive(Clone)]
pub(crate) struct Fault {
    pub block: Block,
    pub error: Diagnostic,
}

impl Lowerer<'_, '_> {
    /// Notes a fault at the point that is being lowered.
    #[cold]
    pub(crate) fn fail_if_run(&mut self, error: Diagnostic) {
        self.faults.push(Fault { block: self.ir.block, error });
    }

    /// The function's faults, with the numbers that their blocks have in reverse postorder.
    pub(crate) fn sorted_faults(&mut self, cfg: &Cfg) -> Vec<Fault> {
        let mut faults = std::mem::take(&mut self.faults);
        faults.retain(|fault| cfg.is_reachable(fault.block));
        for fault in &mut faults {
            fault.block = Block::from_u32(cfg.rank(fault.block));
        }
        faults
    }
}

/// Adds to the errors each of the faults, by function, that can happen.
pub(crate) fn report(
    types: &mut Types,
    consts: &mut Consts,
    functions: &mut PrimaryMap<Func, Function>,
    shared: &mut Shared,
    faults: &SecondaryMap<Func, Vec<Fault>>,
) {
    if faults.values().all(Vec::is_empty) {
        return;
    }
    // A helper that nothing calls is judged as a kernel is: as if it ran.
    let mut called = EntitySet::new();
    for inst in functions.values().flat_map(|function| function.insts()) {
        if let Op::Call { callee, .. } = inst.op {
            called.insert(shared.versions[callee].instance);
        }
    }
    let mut work: Vec<Func> = functions.keys().collect();
    work.retain(|&func| !called.contains(shared.versions[func].instance));

    let mut seen = EntitySet::new();
    while let Some(func) = work.pop() {
        if !seen.insert(func) {
            continue;
        }
        let function = &mut functions[func];
        let live = live_blocks(types, consts, &shared.vars, function);
        for fault in &faults[func] {
            if live.contains(fault.block) {
                shared.errors.push(fault.error.clone());
            }
        }
        for &value in live.iter().flat_map(|block| &function.blocks[block].insts) {
            if let Op::Call { callee, .. } = function[value].op {
                work.push(callee);
            }
        }
    }
}
