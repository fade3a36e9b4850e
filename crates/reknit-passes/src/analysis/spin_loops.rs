//! Finds the loops that wait for memory to change, but read it with a plain load:
//!
//! ```text
//! while flag[0] == 0 {}
//! ```
//!
//! Only another lane can end such a loop, and its write would be a data race. So the optimizer, or
//! the driver, may take the load out of the loop, which then never ends.
//!
//! A loop is reported if a branch in it tests such a load, and no branch in it tests anything that
//! could make one iteration differ from the next: a counter, an atomic, or memory that the loop
//! writes or synchronises. Only innermost loops are looked at, which keeps the time linear.

use cranelift_entity::SecondaryMap;
use reknit_cfg::{Block, LoopKind, Loops};
use reknit_ir::{
    Func, Function, Group, ImageOp, Inst, Module, Op, Space, Span, Value, Var, set_of,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// A loop that waits on a plain load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SpinLoop {
    /// The condition that the load decides.
    pub condition: Span,
    /// The load.
    pub load: Span,
}

/// How a value behaves from one iteration to the next. A later variant outweighs an earlier one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Variance {
    /// It stays the same.
    #[default]
    Fixed,
    /// It stays the same, unless another lane changes what this load reads.
    Reloaded(Span),
    /// It may change.
    Changing,
}

/// Finds such loops in all functions that the kernels reach, in the order of the source.
pub fn spin_loops(module: &Module) -> Vec<SpinLoop> {
    let mut found = Vec::new();
    let mut finder = SpinLoopFinder { module, results: SecondaryMap::new() };
    for func in module.live_functions() {
        let function = &module.functions[func];
        finder.results[func] = finder.variance_of_result(function);
        if may_have_loop(function) {
            for body in innermost_loops(function) {
                found.extend(finder.judge_loop(function, &body));
            }
        }
    }
    // A helper has a function for each set of buffers that it is given.
    found.sort_unstable();
    found.dedup_by_key(|spin_loop| spin_loop.condition);
    found
}

/// The blocks of each natural loop that holds no other, in reverse postorder.
fn innermost_loops(function: &Function) -> Vec<Vec<Block>> {
    let cfg = function.bare_cfg();
    let loops = Loops::new(&cfg);
    let mut bodies = vec![Vec::new(); loops.iter().len()];
    for &block in cfg.order() {
        if let Some(id) = loops.innermost(block) {
            bodies[id.index()].push(block);
        }
    }
    let parents = set_of(loops.iter().filter_map(|id| loops.parent(id)));
    let is_wanted = |id| loops.kind(id) == LoopKind::Natural && !parents.contains(id);
    loops.iter().zip(bodies).filter(|&(id, _)| is_wanted(id)).map(|(_, body)| body).collect()
}

/// A quick test that saves building the graph. In whatever order the blocks stand, every cycle has
/// an edge that does not lead forward.
fn may_have_loop(function: &Function) -> bool {
    let mut blocks = function.blocks.iter();
    blocks.any(|(block, data)| data.terminator.edges().iter().any(|edge| edge.target <= block))
}

/// Judges the functions one by one, callees first.
struct SpinLoopFinder<'a> {
    module: &'a Module,
    /// For each helper, the variance of its result if its arguments are fixed.
    results: SecondaryMap<Func, Variance>,
}

/// What some code writes.
#[derive(Default)]
struct Written {
    /// The variables of its stores and atomics.
    vars: FxHashSet<Var>,
    /// Whether it has a barrier, a fence, or a call that may write anything.
    anything: bool,
}

impl SpinLoopFinder<'_> {
    /// A helper's result counts as changing if the helper has any effect or convergent operation.
    /// Otherwise it is reloaded if any of its loads is, and else fixed.
    fn variance_of_result(&self, function: &Function) -> Variance {
        let mut variance = Variance::Fixed;
        for inst in function.insts() {
            variance = variance.max(self.own_variance(inst, &Written::default()));
            if variance == Variance::Changing {
                break;
            }
        }
        variance
    }

    /// The variance of an instruction whose arguments are fixed.
    fn own_variance(&self, inst: &Inst, writes: &Written) -> Variance {
        match inst.op {
            Op::Load(var) | Op::Image(ImageOp::Load, var)
                if writes.anything || writes.vars.contains(&self.module.owner(var)) =>
            {
                Variance::Changing
            }
            Op::Load(var) => match self.module.vars[var].space {
                Space::Buffer(_) | Space::Shared => Variance::Reloaded(inst.span),
                Space::Push | Space::Local | Space::Constant(_) => Variance::Fixed,
            },
            // It is not known which variables the helper reads.
            Op::Call { .. } if writes.anything || !writes.vars.is_empty() => Variance::Changing,
            Op::Call { callee, .. } => self.results[callee],
            op if op.has_effect() || op.is_convergent() => Variance::Changing,
            _ => Variance::Fixed,
        }
    }

    /// What the blocks of a loop write.
    fn writes(&self, function: &Function, body: &[Block]) -> Written {
        let mut writes = Written::default();
        for &value in body.iter().flat_map(|&block| &function.blocks[block].insts) {
            match function[value].op {
                Op::Store(var)
                | Op::Atomic(_, var)
                | Op::TileAccess(reknit_ir::TileAccess::Store, var)
                | Op::Image(ImageOp::Store, var) => {
                    writes.vars.insert(self.module.owner(var));
                }
                Op::Prim(prim) => {
                    writes.anything |= matches!(prim.group(), Group::Barrier | Group::Fence);
                }
                Op::Call { callee, .. } => {
                    writes.anything |= self.results[callee] == Variance::Changing
                }
                _ => {}
            }
        }
        writes
    }

    /// Tells whether a loop waits on a plain load. `body` has its blocks in reverse postorder, and
    /// so the header first.
    fn judge_loop(&self, function: &Function, body: &[Block]) -> Option<SpinLoop> {
        let writes = self.writes(function, body);
        // Most loops have no such load at all.
        let mut insts = body.iter().flat_map(|&block| &function.blocks[block].insts);
        if !insts.any(|&value| {
            matches!(self.own_variance(&function[value], &writes), Variance::Reloaded(_))
        }) {
            return None;
        }
        let header = &function.blocks[body[0]];
        // The first walk takes each variable of the loop to be a counter. One whose next value does
        // not turn out to change is none, as in `while v == 0 { v = flag[0]; }`.
        let as_counters = header.params.iter().map(|&param| (param, Variance::Changing)).collect();
        let first = self.walk(function, body, &writes, as_counters);
        let variances = self.walk(function, body, &writes, first.next_params).values;

        let mut found = None;
        for &block in body {
            let data = &function.blocks[block];
            match data.terminator.operand().and_then(|condition| variances.get(&condition)) {
                Some(Variance::Changing) => return None,
                Some(&Variance::Reloaded(load)) => {
                    found.get_or_insert(SpinLoop { condition: data.span, load });
                }
                Some(Variance::Fixed) | None => {}
            }
        }
        found
    }

    /// Goes through one iteration, from the variances of the header's parameters.
    fn walk(
        &self,
        function: &Function,
        body: &[Block],
        writes: &Written,
        mut variances: Variances,
    ) -> Iteration {
        // A value from outside the loop has no entry, and is fixed.
        let of = |variances: &Variances, value: &Value| {
            variances.get(value).copied().unwrap_or_default()
        };
        let mut next_params = Variances::default();
        for &block in body {
            for &value in &function.blocks[block].insts {
                let inst = &function[value];
                let of_args = inst.args.iter().map(|arg| of(&variances, arg));
                let variance = of_args.fold(self.own_variance(inst, writes), Variance::max);
                variances.insert(value, variance);
            }
            for edge in function.blocks[block].terminator.edges() {
                for (&param, arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    let passed = of(&variances, arg);
                    let table =
                        if edge.target == body[0] { &mut next_params } else { &mut variances };
                    table.insert(param, passed.max(of(table, &param)));
                }
            }
        }
        Iteration { values: variances, next_params }
    }
}

type Variances = FxHashMap<Value, Variance>;

/// What a walk through one iteration of a loop finds.
struct Iteration {
    /// The variance of each value in the loop.
    values: Variances,
    /// The variance of what the back edges pass to each of the header's parameters.
    next_params: Variances,
}
