//! Chooses the helpers to inline. Sizes are summed from the leaves of the call graph up, and the
//! copies are then made from the kernels down, so that no instruction is copied twice.
//!
//! A helper is inlined at all its calls or at none. It is chosen if its copies add little more code
//! than the function and the calls take, so one with a single call costs nothing. Each helper may
//! add a bounded amount of code, so the result stays linear in the input.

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
    /// How many calls of it there are.
    calls: u64,
    /// The size of one copy, with the helpers that are inlined into it.
    size: u64,
    /// What its copies may add.
    allowed: u64,
}

impl Price {
    /// What inlining adds. The first copy only takes the place of the function.
    fn added(self) -> u64 {
        self.calls.saturating_sub(1).saturating_mul(self.size)
    }
}

/// The functions that the kernels reach, and their calls.
#[derive(Default)]
struct CallGraph {
    /// The functions, each after those that it calls.
    order: Vec<Func>,
    /// For each function, the callee of each of its calls.
    callees: SecondaryMap<Func, Vec<Func>>,
    /// For each function, how many calls of it there are.
    call_counts: SecondaryMap<Func, u64>,
    /// For each function, how many arguments its instructions have in all.
    argument_counts: Vec<usize>,
    /// The functions that hold a convergent instruction.
    holds_convergent: EntitySet<Func>,
    /// The functions whose calls are convergent instructions.
    has_convergent_calls: EntitySet<Func>,
}

impl CallGraph {
    fn new(module: &Module) -> Self {
        let argument_counts = vec![0; module.functions.len()];
        let mut graph = Self { argument_counts, ..Self::default() };
        graph.order = module.visit_live(|func, inst| {
            graph.argument_counts[func.index()] += inst.args.len();
            if inst.op.is_convergent() {
                graph.holds_convergent.insert(func);
            }
            if let Op::Call { callee, convergent } = inst.op {
                graph.callees[func].push(callee);
                graph.call_counts[callee] += 1;
                if convergent {
                    graph.has_convergent_calls.insert(callee);
                }
            }
        });
        graph
    }

    /// The callees of those calls in a function that will be inlined.
    fn inlined_into(&self, func: Func, chosen: &EntitySet<Func>) -> impl Iterator<Item = Func> {
        self.callees[func].iter().copied().filter(|&callee| chosen.contains(callee))
    }
}

/// Inlines, and leaves only the functions that are still reached, each after those that it calls.
pub(super) fn run(module: &mut Module, remarks: Option<&mut Vec<Remark>>) {
    let graph = CallGraph::new(module);
    let (chosen, prices) = choose(module, &graph);
    if let Some(remarks) = remarks {
        for call in graph.order.iter().flat_map(|&func| module.functions[func].insts()) {
            let Op::Call { callee, .. } = call.op else { continue };
            let verb = if chosen.contains(callee) { "inlined" } else { "did not inline" };
            let message = format!("{verb} `{}`", module.functions[callee].name);
            remarks.push(Remark { span: call.span, message, notes: vec![reason(prices[callee])] });
        }
    }

    let movable = with_one_copy(&graph, &chosen);
    let growths = growths(module, &graph, &chosen);
    let mut remaining = graph.order;
    remaining.retain(|&func| !chosen.contains(func));
    for &func in &remaining {
        let Growth { values, blocks } = growths[func];
        if blocks > 0 {
            module.functions[func].values.reserve(values);
            module.functions[func].blocks.reserve(blocks);
            inline_moving(module, func, |callee, _| chosen.contains(callee), &movable);
        }
    }
    keep_only(module, &remaining);
}

/// Gives the helpers to inline, and the price of each helper.
fn choose(module: &Module, graph: &CallGraph) -> (EntitySet<Func>, SecondaryMap<Func, Price>) {
    let kernels = set_of(module.kernels.iter().map(|kernel| kernel.function));
    let may_inline_convergent = is_shallow(module, graph);
    let mut chosen = EntitySet::new();
    let mut prices = SecondaryMap::<Func, Price>::new();
    for &func in &graph.order {
        let function = &module.functions[func];
        let calls = graph.call_counts[func];
        let arguments = graph.argument_counts[func.index()];
        let bulk = function.blocks.len() + function.values.len() + arguments;
        let own_size = size(function).max((bulk / BULK) as u64);
        if kernels.contains(func) {
            prices[func] = Price { calls, size: own_size, allowed: 0 };
            continue;
        }
        let inlined: u64 =
            graph.inlined_into(func, &chosen).map(|callee| prices[callee].size).sum();
        // The function's frame, its parameters and its calls all go away.
        let allowed = FRAME + function.params().len() as u64 + calls + BUDGET;
        prices[func] = Price { calls, size: own_size + inlined, allowed };
        let is_safe = may_inline_convergent || !graph.has_convergent_calls.contains(func);
        if is_safe && prices[func].added() <= allowed {
            chosen.insert(func);
        }
    }
    (chosen, prices)
}

/// Whether, with all helpers inlined, every convergent operation would stay well within
/// [`MAX_LOOP_DEPTH`] loops. Deeper ones are flattened, and no lanes are defined in those.
fn is_shallow(module: &Module, graph: &CallGraph) -> bool {
    let mut depths = SecondaryMap::<Func, u32>::new();
    for &func in &graph.order {
        depths[func] = graph.callees[func].iter().map(|&callee| depths[callee]).max().unwrap_or(0);
        if graph.holds_convergent.contains(func) {
            depths[func] += nesting(&module.functions[func]);
        }
    }
    depths.values().all(|&depth| depth < MAX_LOOP_DEPTH / 2)
}

/// The chosen helpers of which only one copy is made, so that they can be moved instead. Such a
/// helper has one call, in a function that is not copied itself.
fn with_one_copy(graph: &CallGraph, chosen: &EntitySet<Func>) -> EntitySet<Func> {
    let mut found = EntitySet::new();
    for &func in graph.order.iter().rev() {
        if !chosen.contains(func) || found.contains(func) {
            let inlined = graph.inlined_into(func, chosen);
            found.extend(inlined.filter(|&callee| graph.call_counts[callee] == 1));
        }
    }
    found
}

/// What a function gains by inlining, so that it can make room for all of it at once.
#[derive(Clone, Copy, Default)]
struct Growth {
    values: usize,
    blocks: usize,
}

fn growths(
    module: &Module,
    graph: &CallGraph,
    chosen: &EntitySet<Func>,
) -> SecondaryMap<Func, Growth> {
    let mut growths = SecondaryMap::<Func, Growth>::new();
    for &func in &graph.order {
        for callee in graph.inlined_into(func, chosen) {
            let function = &module.functions[callee];
            let Growth { values, blocks } = growths[callee];
            growths[func].values += values + function.values.len();
            // One more block takes the code after the call.
            growths[func].blocks += blocks + function.blocks.len() + 1;
        }
    }
    growths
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

/// The note for a remark on a call of a helper with this price.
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

/// Roughly how many instructions of SPIR-V a function's body takes.
fn size(function: &Function) -> u64 {
    let blocks = function.blocks.values();
    let sizes = blocks.map(|block| match block.terminator {
        Terminator::Jump(ref edge) => block.insts.len() + edge.args.len().div_ceil(2),
        _ => block.insts.len() + 2 * block.terminator.edges().len(),
    });
    sizes.sum::<usize>() as u64
}

/// An upper bound on the number of loops around any convergent operation of the function.
fn nesting(function: &Function) -> u32 {
    let around = |block: Block| {
        let chain = std::iter::successors(Some(block), |&block| function.blocks[block].within);
        chain.take(MAX_LOOP_DEPTH as usize).count() as u32
    };
    let blocks = function.blocks.keys();
    let convergent = blocks.filter(|&block| function.first_convergent(block).is_some());
    convergent.map(around).max().unwrap_or(0)
}
