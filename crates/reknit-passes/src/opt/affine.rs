//! Finds the affine induction variables of each loop: the integers that change by the same amount
//! in every iteration. All of it holds in wrapping arithmetic.

use cranelift_entity::SecondaryMap;
use reknit_cfg::Loop;
use reknit_ir::{Block, Op, Prim, Value};
use smallvec::SmallVec;

use super::analyses::Analyses;
use super::context::Context;
use super::counter::{Basic, Circuit, Counter};
use super::licm::Homes;

/// How many of a loop's values are looked at. A set of them is one word.
pub(super) const MOST_NODES: usize = 32;

/// What an iteration adds: a constant, times an invariant value if there is one.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Step {
    pub factor: u64,
    pub symbol: Option<Value>,
}

/// An induction variable.
pub(super) struct Node {
    pub value: Value,
    pub step: Step,
    /// `None` if an instruction derives it from `args`.
    pub basic: Option<Basic>,
    /// The earlier nodes among the instruction's arguments.
    pub args: SmallVec<[usize; 2]>,
    /// What the instruction costs.
    pub cost: u32,
    /// Whether its first value is a constant.
    pub is_fixed: bool,
    /// Whether anything but another node or the exit test needs it.
    pub is_used: bool,
}

/// A loop's induction variables, each after those that it is derived from.
pub(super) struct Family {
    pub id: Loop,
    pub circuit: Circuit,
    pub nodes: Vec<Node>,
    /// The exit test, with the node that it compares.
    pub exit: Option<(Counter, usize)>,
}

struct Finder<'a> {
    cx: &'a Context<'a>,
    analyses: &'a Analyses,
    homes: &'a Homes,
    families: Vec<Option<Family>>,
    nodes: SecondaryMap<Value, Option<(Loop, u8)>>,
}

/// The families for which another set of variables could be cheaper.
pub(super) fn families(cx: &Context, analyses: &Analyses, homes: &Homes) -> Vec<Family> {
    let mut finder =
        Finder { cx, analyses, homes, families: Vec::new(), nodes: SecondaryMap::new() };
    finder.families = analyses.loops.iter().map(|id| finder.family(id)).collect();
    if finder.families.iter().all(Option::is_none) {
        return Vec::new();
    }
    let is_looped = |block: &&Block| analyses.loops.innermost(**block).is_some();
    let blocks = analyses.cfg.order().iter();
    for &block in blocks.clone().filter(is_looped) {
        finder.block(block);
    }
    // Outside the loops there are only further uses to find, and most families need none.
    for family in &mut finder.families {
        family.take_if(|family| !family.has_choice());
    }
    if finder.families.iter().any(Option::is_some) {
        for &block in blocks.filter(|block| !is_looped(block)) {
            finder.block(block);
        }
    }
    finder.families.into_iter().flatten().collect()
}

impl Finder<'_> {
    fn is_invariant(&self, id: Loop, value: Value) -> bool {
        !self.analyses.loops.contains(id, self.homes[value])
    }

    fn family(&mut self, id: Loop) -> Option<Family> {
        let (cx, mut nodes) = (self.cx, Vec::new());
        let circuit = Circuit::new(cx.function, self.analyses, id)?;
        let params = 0..cx.function.blocks[circuit.header].params.len();
        for basic in params.filter_map(|index| circuit.basic(cx, index)) {
            if !self.is_invariant(id, basic.step) || nodes.len() == MOST_NODES / 2 {
                continue;
            }
            let known = cx.bits(basic.step);
            let size = known.unwrap_or(1);
            let factor = if basic.descends { size.wrapping_neg() } else { size };
            let symbol = known.is_none().then_some(basic.step);
            self.nodes[basic.param] = Some((id, nodes.len() as u8));
            nodes.push(Node {
                value: basic.param,
                step: Step { factor: factor & basic.scalar.mask(), symbol },
                basic: Some(basic),
                args: SmallVec::new(),
                cost: 0,
                is_fixed: cx.bits(basic.start).is_some(),
                is_used: false,
            });
        }
        let counter =
            Counter::new(cx, self.analyses, id).filter(|c| self.is_invariant(id, c.bound));
        let exit = counter.and_then(|c| Some((c, self.nodes[c.variable.param]?.1.into())));
        (!nodes.is_empty()).then_some(Family { id, circuit, nodes, exit })
    }

    fn block(&mut self, block: Block) {
        let (function, id) = (&*self.cx.function, self.analyses.loops.innermost(block));
        for &value in &function.blocks[block].insts {
            let args = &function[value].args;
            if args.iter().all(|&arg| self.nodes[arg].is_none()) {
                continue;
            }
            let is_inner = id.is_some_and(|id| self.adopt(id, block, value));
            for &arg in args {
                if !is_inner || self.nodes[arg].map(|node| node.0) != id {
                    self.mark(arg);
                }
            }
        }
        let terminator = &function.blocks[block].terminator;
        if let Some(operand) = terminator.operand() {
            self.mark(operand);
        }
        for edge in terminator.edges() {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                // A variable's own increment is paid for with the variable.
                if self.nodes[param].map(|node| node.0) != self.nodes[arg].map(|node| node.0) {
                    self.mark(arg);
                }
            }
        }
    }

    /// Tells whether an instruction is one of the loop's nodes, or its exit test.
    fn adopt(&mut self, id: Loop, block: Block, value: Value) -> bool {
        let Some(mut family) = self.families[id.index()].take() else { return false };
        if let Some(node) = self.derive(&family, block, value) {
            self.nodes[value] = Some((id, family.nodes.len() as u8));
            family.nodes.push(node);
        }
        let is_test = family.exit.is_some_and(|(counter, _)| counter.test == value);
        self.families[id.index()] = Some(family);
        is_test || self.nodes[value].is_some()
    }

    fn mark(&mut self, value: Value) {
        if let Some((id, index)) = self.nodes[value]
            && let Some(family) = &mut self.families[id.index()]
        {
            family.nodes[usize::from(index)].is_used = true;
        }
    }

    fn derive(&self, family: &Family, block: Block, value: Value) -> Option<Node> {
        let (cx, inst) = (self.cx, &self.cx.function[value]);
        let scalar = inst.ty.scalar().filter(|s| s.is_int() && family.nodes.len() < MOST_NODES)?;
        let (mut args, mut is_fixed) = (SmallVec::new(), true);
        let mut steps = SmallVec::<[Option<Step>; 4]>::new();
        for &arg in &inst.args {
            let index =
                self.nodes[arg].filter(|node| node.0 == family.id).map(|n| usize::from(n.1));
            if index.is_none() && !self.is_invariant(family.id, arg) {
                return None;
            }
            is_fixed &= index.map_or(cx.bits(arg).is_some(), |index| family.nodes[index].is_fixed);
            steps.push(index.map(|index| family.nodes[index].step));
            args.extend(index);
        }
        let times = |step: Step, by: u64| Step { factor: step.factor.wrapping_mul(by), ..step };
        let step = match (inst.op, &steps[..]) {
            (Op::Prim(Prim::Add), &[Some(a), None] | &[None, Some(a)]) => a,
            (Op::Prim(Prim::Sub), &[Some(a), None]) => a,
            (Op::Prim(Prim::Sub), &[None, Some(a)]) | (Op::Prim(Prim::Neg), &[Some(a)]) => {
                times(a, u64::MAX)
            }
            (Op::Prim(Prim::Add), &[Some(a), Some(b)]) if a.symbol == b.symbol => {
                Step { factor: a.factor.wrapping_add(b.factor), ..a }
            }
            (Op::Prim(Prim::Shl), &[Some(a), None]) => {
                times(a, 1 << (cx.bits(inst.args[1])? % u64::from(scalar.width())))
            }
            (Op::Prim(Prim::Mul), &[Some(a), None] | &[None, Some(a)]) => {
                let by = inst.args[usize::from(steps[0].is_some())];
                match cx.bits(by) {
                    Some(bits) => times(a, bits),
                    None => a.symbol.is_none().then_some(Step { symbol: Some(by), ..a })?,
                }
            }
            (Op::Convert, &[Some(a)])
                if cx.function[inst.args[0]].ty.scalar()?.width() == scalar.width() =>
            {
                a
            }
            _ => return None,
        };
        let step = Step { factor: step.factor & scalar.mask(), ..step };
        let cost = if inst.op == Op::Convert { 0 } else { cx.cost(inst) };
        // What not every iteration runs is taken to run in half of them.
        let is_rare = !self.analyses.dominators.dominates(block, family.circuit.latch);
        let cost = if is_rare { cost.div_ceil(2) } else { cost };
        Some(Node { value, step, basic: None, args, cost, is_fixed, is_used: false })
    }
}
