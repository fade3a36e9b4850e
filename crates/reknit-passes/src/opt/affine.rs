//! Finds the affine induction variables of each loop: the integers that change by the same amount
//! in every iteration.
//!
//! ```text
//! for i in 0..n { out[i * width + 3] = 0; }
//! ```
//!
//! Here `i` is a *basic* variable, a parameter of the header that steps by 1. `i * width` and
//! `i * width + 3` are *derived* from it, and step by `width`. Together they are the loop's
//! [`Family`]. `induction_cost` chooses which of them to keep in registers, and `induction`
//! rewrites the loop. All of it holds in wrapping arithmetic.

use cranelift_entity::SecondaryMap;
use reknit_cfg::Loop;
use reknit_ir::{Block, Inst, Op, Prim, Scalar, Value};
use smallvec::SmallVec;

use super::analyses::Analyses;
use super::context::Context;
use super::counter::{BasicVariable, Counter, SimpleLoop};
use super::licm::LoopHomes;

/// How many variables a family may have, so that a set of them is one word. At most half are basic.
pub(super) const MOST_VARIABLES: usize = 32;

/// An amount that is the same throughout a loop: a constant, perhaps times an invariant value.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Amount {
    /// The bits of the constant.
    pub factor: u64,
    /// The invariant value.
    pub symbol: Option<Value>,
}

impl Amount {
    fn times(self, bits: u64) -> Self {
        Self { factor: self.factor.wrapping_mul(bits), ..self }
    }

    fn negated(self) -> Self {
        Self { factor: self.factor.wrapping_neg(), ..self }
    }

    /// The same amount, cut to the width of a type.
    fn wrapped(self, scalar: Scalar) -> Self {
        Self { factor: self.factor & scalar.mask(), ..self }
    }
}

/// An induction variable.
pub(super) struct Variable {
    pub value: Value,
    /// What each iteration adds to it.
    pub step: Amount,
    /// `None` if an instruction derives it from `args`.
    pub basic: Option<BasicVariable>,
    /// The indices of the earlier variables among the instruction's arguments.
    pub args: SmallVec<[usize; 2]>,
    /// What the instruction costs.
    pub cost: u32,
    /// Whether its first value is a constant.
    pub has_constant_start: bool,
    /// Whether anything but another variable of the family, or the exit test, needs it.
    pub is_used: bool,
}

/// The test by which a loop's header ends it.
#[derive(Clone, Copy)]
pub(super) struct ExitTest {
    pub counter: Counter,
    /// The index of the variable that it compares with an invariant bound.
    pub variable: usize,
}

/// The induction variables of one loop.
pub(super) struct Family {
    pub id: Loop,
    pub simple_loop: SimpleLoop,
    /// The basic variables, and then the others, each after those that it is derived from.
    pub variables: Vec<Variable>,
    pub exit: Option<ExitTest>,
}

/// Where to find a value that is an induction variable.
#[derive(Clone, Copy)]
struct Membership {
    /// The loop of its family.
    id: Loop,
    /// Its index among that family's variables.
    index: u8,
}

/// Finds the families of all loops in one walk over the function.
struct FamilyFinder<'a> {
    cx: &'a Context<'a>,
    analyses: &'a Analyses,
    homes: &'a LoopHomes,
    /// By the number of the loop.
    families: Vec<Option<Family>>,
    memberships: SecondaryMap<Value, Option<Membership>>,
}

/// The families for which another set of variables could be cheaper.
pub(super) fn families(cx: &Context, analyses: &Analyses, homes: &LoopHomes) -> Vec<Family> {
    let mut finder = FamilyFinder {
        cx,
        analyses,
        homes,
        families: Vec::new(),
        memberships: SecondaryMap::new(),
    };
    finder.families = analyses.loops.iter().map(|id| finder.start_family(id)).collect();
    if finder.families.iter().all(Option::is_none) {
        return Vec::new();
    }
    for block in analyses.blocks_in_loops() {
        finder.visit(block);
    }
    // Outside the loops there are only further uses to find, and most families need none.
    for family in &mut finder.families {
        family.take_if(|family| !family.has_choice());
    }
    if finder.families.iter().any(Option::is_some) {
        for &block in analyses.cfg.order() {
            if analyses.loops.innermost(block).is_none() {
                finder.visit(block);
            }
        }
    }
    finder.families.into_iter().flatten().collect()
}

impl FamilyFinder<'_> {
    fn is_invariant(&self, id: Loop, value: Value) -> bool {
        !self.analyses.loops.contains(id, self.homes[value])
    }

    /// The loop whose family a value belongs to.
    fn loop_of(&self, value: Value) -> Option<Loop> {
        self.memberships[value].map(|membership| membership.id)
    }

    /// The family of a loop with only its basic variables, if it has any.
    fn start_family(&mut self, id: Loop) -> Option<Family> {
        let cx = self.cx;
        let simple_loop = SimpleLoop::new(cx.function, self.analyses, id)?;
        let mut variables = Vec::new();
        for position in 0..cx.function.blocks[simple_loop.header].params.len() {
            let Some(basic) = simple_loop.basic(cx, position) else { continue };
            if !self.is_invariant(id, basic.step) || variables.len() == MOST_VARIABLES / 2 {
                continue;
            }
            let size = match cx.bits(basic.step) {
                Some(factor) => Amount { factor, symbol: None },
                None => Amount { factor: 1, symbol: Some(basic.step) },
            };
            let step = if basic.descends { size.negated() } else { size };
            self.memberships[basic.param] = Some(Membership { id, index: variables.len() as u8 });
            variables.push(Variable {
                value: basic.param,
                step: step.wrapped(basic.scalar),
                basic: Some(basic),
                args: SmallVec::new(),
                cost: 0,
                has_constant_start: cx.bits(basic.start).is_some(),
                is_used: false,
            });
        }
        if variables.is_empty() {
            return None;
        }
        Some(Family { id, simple_loop, variables, exit: self.exit_test(id) })
    }

    fn exit_test(&self, id: Loop) -> Option<ExitTest> {
        let counter = Counter::new(self.cx, self.analyses, id)?;
        let variable = self.memberships[counter.variable.param]?.index.into();
        self.is_invariant(id, counter.bound).then_some(ExitTest { counter, variable })
    }

    /// Adds a block's derived variables to the family of its loop, and notes its other uses of
    /// variables.
    fn visit(&mut self, block: Block) {
        let function = &*self.cx.function;
        let innermost = self.analyses.loops.innermost(block);
        for &value in &function.blocks[block].insts {
            let args = &function[value].args;
            if args.iter().all(|&arg| self.memberships[arg].is_none()) {
                continue;
            }
            let is_adopted = match innermost {
                Some(id) => self.adopt(id, block, value),
                None => false,
            };
            for &arg in args {
                // To a variable of an outer loop, one of an inner loop is a use like any other.
                if !is_adopted || self.loop_of(arg) != innermost {
                    self.mark_used(arg);
                }
            }
        }
        let terminator = &function.blocks[block].terminator;
        if let Some(operand) = terminator.operand() {
            self.mark_used(operand);
        }
        for edge in terminator.edges() {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                // A variable's own increment is paid for with the variable.
                if self.loop_of(param) != self.loop_of(arg) {
                    self.mark_used(arg);
                }
            }
        }
    }

    /// Adds an instruction to a loop's family if it is a derived variable. Tells whether it is one,
    /// or else the loop's exit test.
    fn adopt(&mut self, id: Loop, block: Block, value: Value) -> bool {
        let Some(mut family) = self.families[id.index()].take() else { return false };
        if let Some(variable) = self.derive(&family, block, value) {
            self.memberships[value] = Some(Membership { id, index: family.variables.len() as u8 });
            family.variables.push(variable);
        }
        let is_test = family.exit.is_some_and(|exit| exit.counter.test == value);
        self.families[id.index()] = Some(family);
        is_test || self.memberships[value].is_some()
    }

    fn mark_used(&mut self, value: Value) {
        if let Some(Membership { id, index }) = self.memberships[value]
            && let Some(family) = &mut self.families[id.index()]
        {
            family.variables[usize::from(index)].is_used = true;
        }
    }

    /// The variable that an instruction in `block` derives from the family's others, if it does.
    fn derive(&self, family: &Family, block: Block, value: Value) -> Option<Variable> {
        let cx = self.cx;
        let inst = &cx.function[value];
        let scalar = inst.ty.scalar()?;
        if !scalar.is_int() || family.variables.len() >= MOST_VARIABLES {
            return None;
        }

        // Each argument must be a variable of the family, or else invariant.
        let mut args = SmallVec::new();
        let mut arg_steps = SmallVec::<[Option<Amount>; 4]>::new();
        let mut has_constant_start = true;
        for &arg in &inst.args {
            match self.memberships[arg] {
                Some(Membership { id, index }) if id == family.id => {
                    let variable = &family.variables[usize::from(index)];
                    has_constant_start &= variable.has_constant_start;
                    arg_steps.push(Some(variable.step));
                    args.push(usize::from(index));
                }
                _ if self.is_invariant(family.id, arg) => {
                    has_constant_start &= cx.bits(arg).is_some();
                    arg_steps.push(None);
                }
                _ => return None,
            }
        }
        let step = derived_step(cx, inst, scalar, &arg_steps)?.wrapped(scalar);

        let mut cost = if inst.op == Op::Convert { 0 } else { cx.cost(inst) };
        // What not every iteration runs is taken to run in half of them.
        if !self.analyses.dominators.dominates(block, family.simple_loop.latch) {
            cost = cost.div_ceil(2);
        }
        Some(Variable { value, step, basic: None, args, cost, has_constant_start, is_used: false })
    }
}

/// The step of an instruction's result, which has the type `scalar`. `arg_steps` has the step of
/// each argument, or `None` for one that is invariant.
fn derived_step(
    cx: &Context,
    inst: &Inst,
    scalar: Scalar,
    arg_steps: &[Option<Amount>],
) -> Option<Amount> {
    let product = |step: Amount, invariant: Value| match cx.bits(invariant) {
        Some(bits) => Some(step.times(bits)),
        None if step.symbol.is_none() => Some(Amount { symbol: Some(invariant), ..step }),
        // An amount has room for only one symbol.
        None => None,
    };
    Some(match (inst.op, arg_steps) {
        (Op::Prim(Prim::Add), &[Some(step), None] | &[None, Some(step)]) => step,
        (Op::Prim(Prim::Add), &[Some(a), Some(b)]) if a.symbol == b.symbol => {
            Amount { factor: a.factor.wrapping_add(b.factor), ..a }
        }
        (Op::Prim(Prim::Sub), &[Some(step), None]) => step,
        (Op::Prim(Prim::Sub), &[None, Some(step)]) => step.negated(),
        (Op::Prim(Prim::Neg), &[Some(step)]) => step.negated(),
        (Op::Prim(Prim::Shl), &[Some(step), None]) => {
            step.times(1 << (cx.bits(inst.args[1])? % u64::from(scalar.width())))
        }
        (Op::Prim(Prim::Mul), &[Some(step), None]) => product(step, inst.args[1])?,
        (Op::Prim(Prim::Mul), &[None, Some(step)]) => product(step, inst.args[0])?,
        // Between integers of one width, a conversion keeps the bits.
        (Op::Convert, &[Some(step)])
            if cx.function[inst.args[0]].ty.scalar()?.width() == scalar.width() =>
        {
            step
        }
        _ => return None,
    })
}
