//! Chooses the helpers to inline. Sizes are summed from the leaves of the call graph up, and the
//! copies are then made from the kernels down, so that no instruction is copied twice.
//!
//! Each helper may add a bounded amount of code, so the result stays linear in the input.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use reknit_cfg::MAX_LOOP_DEPTH;
use reknit_ir::{Block, Func, Function, Module, Op, Terminator, set_of};

use crate::Remark;
use crate::inline::{inline_moving, take};

/// What a function takes beside its body and parameters, in instructions of SPIR-V.
const FRAME: u64 = 6;
/// How many instructions the copies of one helper may add, in the hope that they will fold.
const BUDGET: u64 = 8;
/// So many blocks, values and arguments count as at least one instruction. Empty blocks and long
/// lists add little code, but each copy of them takes time and memory.
const BULK: usize = 16;

/// A helper's share of the code, in instructions of SPIR-V.
#[derive(Clone, Copy, Default)]
struct Price {
    calls: u64,
    /// With the helpers that are inlined into it.
    size: u64,
    /// What its copies may add.
    allowed: u64,
}

impl Price {
    fn added(self) -> u64 {
        self.calls.saturating_sub(1).saturating_mul(self.size)
    }
}

/// Inlines, and leaves only the functions that are still reached, each after those that it calls.
pub(super) fn run(module: &mut Module, remarks: Option<&mut Vec<Remark>>) {
    let kernels = set_of(module.kernels.iter().map(|kernel| kernel.function));
    let mut prices = SecondaryMap::<Func, Price>::new();
    let mut callees = SecondaryMap::<Func, Vec<Func>>::new();
    let mut arguments = vec![0; module.functions.len()];
    // Those that hold a convergent instruction, and those whose calls are such.
    let (mut converges, mut convergent) = (EntitySet::new(), EntitySet::new());
    let mut order = module.visit_live(|func, inst| {
        arguments[func.index()] += inst.args.len();
        if inst.op.is_convergent() {
            converges.insert(func);
        }
        let Op::Call { callee, convergent: is_convergent } = inst.op else { return };
        callees[func].push(callee);
        prices[callee].calls += 1;
        if is_convergent {
            convergent.insert(callee);
        }
    });
    let mut depths = SecondaryMap::<Func, u32>::new();
    for &func in &order {
        let function = &module.functions[func];
        let bulk = function.blocks.len() + function.values.len() + arguments[func.index()];
        prices[func].size = size(function).max((bulk / BULK) as u64);
        let deepest = callees[func].iter().map(|&callee| depths[callee]).max().unwrap_or(0);
        depths[func] = deepest + if converges.contains(func) { nesting(function) } else { 0 };
    }
    // Lanes are defined only in so many loops of one function.
    let is_shallow = depths.values().all(|&depth| depth < MAX_LOOP_DEPTH / 2);

    let mut chosen = EntitySet::new();
    for &func in order.iter().filter(|&&func| !kernels.contains(func)) {
        let function = &module.functions[func];
        let inside = callees[func].iter().filter(|&&callee| chosen.contains(callee));
        let size = prices[func].size + inside.map(|&callee| prices[callee].size).sum::<u64>();
        let calls = prices[func].calls;
        let allowed = FRAME + function.params().len() as u64 + calls + BUDGET;
        prices[func] = Price { calls, size, allowed };
        if prices[func].added() <= allowed && (is_shallow || !convergent.contains(func)) {
            chosen.insert(func);
        }
    }
    if let Some(remarks) = remarks {
        for call in order.iter().flat_map(|&func| module.functions[func].insts()) {
            let Op::Call { callee, .. } = call.op else { continue };
            let verb = if chosen.contains(callee) { "inlined" } else { "did not inline" };
            let message = format!("{verb} `{}`", module.functions[callee].name);
            remarks.push(Remark { span: call.span, message, notes: vec![reason(prices[callee])] });
        }
    }
    // The helpers that have only one copy.
    let mut spent = EntitySet::new();
    for &func in order.iter().rev() {
        if !chosen.contains(func) || spent.contains(func) {
            let once = |&callee: &Func| chosen.contains(callee) && prices[callee].calls == 1;
            spent.extend(callees[func].iter().copied().filter(once));
        }
    }
    // How many values and blocks each function gains.
    let mut growths = SecondaryMap::<Func, [usize; 2]>::new();
    for &func in &order {
        for &callee in callees[func].iter().filter(|&&callee| chosen.contains(callee)) {
            let (function, [values, blocks]) = (&module.functions[callee], growths[callee]);
            growths[func][0] += values + function.values.len();
            growths[func][1] += blocks + function.blocks.len() + 1;
        }
    }
    order.retain(|&func| !chosen.contains(func));
    for &func in order.iter().filter(|&&func| growths[func][1] > 0) {
        module.functions[func].values.reserve(growths[func][0]);
        module.functions[func].blocks.reserve(growths[func][1]);
        inline_moving(module, func, |callee, _| chosen.contains(callee), &spent);
    }
    keep_only(module, &order);
}

/// Drops all other functions, and numbers these in their order.
fn keep_only(module: &mut Module, order: &[Func]) {
    let mut kept = PrimaryMap::new();
    let mut renamed = SecondaryMap::with_default(Func::from_u32(0));
    for &func in order {
        let mut function = take(module, func);
        for inst in function.values.values_mut() {
            if let Op::Call { callee, .. } = &mut inst.op {
                *callee = renamed[*callee];
            }
        }
        renamed[func] = kept.push(function);
    }
    module.functions = kept;
    for kernel in &mut module.kernels {
        kernel.function = renamed[kernel.function];
    }
}

fn reason(price: Price) -> String {
    let Price { calls, size, allowed } = price;
    match calls {
        1 => "this is its only call".into(),
        _ => format!(
            "{calls} copies of about {size} instructions add {}; the budget is {allowed}",
            price.added()
        ),
    }
}

fn size(function: &Function) -> u64 {
    let blocks = function.blocks.values();
    let sizes = blocks.map(|block| match block.terminator {
        Terminator::Jump(ref edge) => block.insts.len() + edge.args.len().div_ceil(2),
        _ => block.insts.len() + 2 * block.terminator.edges().len(),
    });
    sizes.sum::<usize>() as u64
}

/// At least the number of loops around any convergent operation of the function.
fn nesting(function: &Function) -> u32 {
    let around = |block: Block| {
        let chain = std::iter::successors(Some(block), |&block| function.blocks[block].within);
        chain.take(MAX_LOOP_DEPTH as usize).count() as u32
    };
    let blocks = function.blocks.keys();
    let convergent = blocks.filter(|&block| function.first_convergent(block).is_some());
    convergent.map(around).max().unwrap_or(0)
}
