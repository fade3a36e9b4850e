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

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_cfg::{Block, LoopKind, Loops};
use reknit_ir::{Func, Function, Group, Inst, Module, Op, Space, Span, Value, Var};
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
enum Course {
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
    let mut finder = Finder { module, results: SecondaryMap::new() };
    for func in module.live_functions() {
        let function = &module.functions[func];
        finder.results[func] = finder.course_of_result(function);
        if !may_have_loop(function) {
            continue;
        }
        let cfg = function.shape();
        let loops = Loops::new(&cfg);
        let mut bodies = vec![Vec::new(); loops.iter().len()];
        for &block in cfg.order() {
            if let Some(id) = loops.innermost(block) {
                bodies[id.index()].push(block);
            }
        }
        let mut outer = EntitySet::new();
        outer.extend(loops.iter().filter_map(|id| loops.parent(id)));
        for id in loops.iter() {
            if loops.kind(id) == LoopKind::Natural && !outer.contains(id) {
                found.extend(finder.judge_loop(function, &bodies[id.index()]));
            }
        }
    }
    // A helper has a function for each set of buffers that it is given.
    found.sort_unstable();
    found.dedup_by_key(|each| each.condition);
    found
}

/// In whatever order the blocks stand, every cycle has an edge that does not lead forward.
fn may_have_loop(function: &Function) -> bool {
    let mut blocks = function.blocks.iter();
    blocks.any(|(block, data)| data.terminator.edges().iter().any(|edge| edge.target <= block))
}

struct Finder<'a> {
    module: &'a Module,
    /// For each helper, the course of its result if its arguments are fixed.
    results: SecondaryMap<Func, Course>,
}

/// What some code writes.
#[derive(Default)]
struct Writes {
    vars: FxHashSet<Var>,
    /// Whether it has a barrier, a fence, or a call that may write anything.
    anything: bool,
}

impl Finder<'_> {
    /// A helper counts as changing if it has any effect, and otherwise as the most that it loads.
    fn course_of_result(&self, function: &Function) -> Course {
        let mut course = Course::Fixed;
        for inst in function.insts() {
            course = course.max(self.own_course(inst, &Writes::default()));
            if course == Course::Changing {
                break;
            }
        }
        course
    }

    /// The course of an instruction whose arguments are fixed.
    fn own_course(&self, inst: &Inst, writes: &Writes) -> Course {
        match inst.op {
            Op::Load(var) if writes.anything || writes.vars.contains(&var) => Course::Changing,
            Op::Load(var) => match self.module.vars[var].space {
                Space::Buffer(_) | Space::Shared => Course::Reloaded(inst.span),
                Space::Push | Space::Local | Space::Constant(_) => Course::Fixed,
            },
            // It is not known which variables the helper reads.
            Op::Call { .. } if writes.anything || !writes.vars.is_empty() => Course::Changing,
            Op::Call { callee, .. } => self.results[callee],
            op if op.has_effect() || op.is_convergent() => Course::Changing,
            _ => Course::Fixed,
        }
    }

    fn writes(&self, function: &Function, body: &[Block]) -> Writes {
        let mut writes = Writes::default();
        for &value in body.iter().flat_map(|&block| &function.blocks[block].insts) {
            match function[value].op {
                Op::Store(var) | Op::Atomic(_, var) => _ = writes.vars.insert(var),
                Op::Prim(prim) => {
                    writes.anything |= matches!(prim.group(), Group::Barrier | Group::Fence);
                }
                Op::Call { callee, .. } => {
                    writes.anything |= self.results[callee] == Course::Changing
                }
                _ => {}
            }
        }
        writes
    }

    /// `body` has the blocks of a loop in reverse postorder, and so the header first.
    fn judge_loop(&self, function: &Function, body: &[Block]) -> Option<SpinLoop> {
        let writes = self.writes(function, body);
        let header = &function.blocks[body[0]];
        // The first walk takes each variable of the loop to be a counter. One whose next value does
        // not turn out to change is none, as in `while v == 0 { v = flag[0]; }`.
        let as_counters = header.params.iter().map(|&param| (param, Course::Changing)).collect();
        let (_, next_values) = self.walk(function, body, &writes, as_counters);
        let (courses, _) = self.walk(function, body, &writes, next_values);

        let mut found = None;
        for &block in body {
            let data = &function.blocks[block];
            match data.terminator.operand().and_then(|condition| courses.get(&condition)) {
                Some(Course::Changing) => return None,
                Some(&Course::Reloaded(load)) => {
                    found.get_or_insert(SpinLoop { condition: data.span, load });
                }
                Some(Course::Fixed) | None => {}
            }
        }
        found
    }

    /// Goes through one iteration, from the courses of the header's parameters. Gives the course
    /// of each value in the loop, and of what the back edges pass to each of those parameters.
    fn walk(
        &self,
        function: &Function,
        body: &[Block],
        writes: &Writes,
        mut courses: Courses,
    ) -> (Courses, Courses) {
        // A value from outside the loop has no entry, and is fixed.
        let of = |courses: &Courses, value: &Value| courses.get(value).copied().unwrap_or_default();
        let mut next_values = Courses::default();
        for &block in body {
            for &value in &function.blocks[block].insts {
                let inst = &function[value];
                let of_args = inst.args.iter().map(|arg| of(&courses, arg));
                let course = of_args.fold(self.own_course(inst, writes), Course::max);
                courses.insert(value, course);
            }
            for edge in function.blocks[block].terminator.edges() {
                for (&param, arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    let passed = of(&courses, arg);
                    let table =
                        if edge.target == body[0] { &mut next_values } else { &mut courses };
                    table.insert(param, passed.max(of(table, &param)));
                }
            }
        }
        (courses, next_values)
    }
}

type Courses = FxHashMap<Value, Course>;
