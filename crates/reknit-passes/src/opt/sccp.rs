//! Sparse conditional constant propagation (Wegman and Zadeck, 1991). Every value is taken to be
//! constant, and every block unreachable, until something shows otherwise.
//!
//! A block is visited once, after its dominators, and its instructions are folded with what is
//! known by then. Later, a parameter that was taken for a constant may be passed another value. It
//! then varies, and so does all that was computed from it. For that, each constant has a list of
//! what relies on it. A value that varies never becomes a constant again, so it needs no list.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, packed_option::PackedOption};
use reknit_ir::{
    Block, Const, Consts, Func, Function, Inst, Op, Params, Prim, Terminator, Type, Types, Value,
    Var, VarData,
};

use super::context::Context;
use super::facts::ModuleFacts;
use super::tables::{Aliases, ValueLists};

/// What relies on a value being constant.
#[derive(Clone, Copy)]
enum Dependent {
    /// A value that was found to be constant too.
    Value(Value),
    /// The branch of this block, of which only one edge was followed.
    Branch(Block),
}

struct Solver {
    /// The constant that each visited value is taken to be, or none if it varies.
    known: SecondaryMap<Value, PackedOption<Const>>,
    dependents: ValueLists<Dependent>,
    /// The blocks that a followed edge leads to.
    reached: EntitySet<Block>,
    /// Those of them that have yet to be visited.
    unvisited: Vec<Block>,
    /// What relied on a value that has turned out to vary, and has yet to be corrected.
    outdated: Vec<Dependent>,
}

/// How many instructions may lie between a branch and the constants that could decide it.
const REACH: u32 = 3;

/// Whether a branch might be decided, or a loop counted for `unroll`. Otherwise `gvn` finds
/// nearly all the same constants.
pub(super) fn may_pay(function: &Function) -> bool {
    // The parameters that some edge passes a constant, perhaps through other parameters.
    let mut seeded = EntitySet::new();
    let params = Params::new(function);
    for edge in function.blocks.values().flat_map(|data| data.terminator.edges()) {
        for (param, arg) in params.bind(edge) {
            if function.as_const(arg).is_some() || seeded.contains(arg) {
                seeded.insert(param);
            }
        }
    }
    function.blocks.values().any(|data| {
        let test = match data.terminator {
            Terminator::Return(_) => None,
            _ => data.terminator.operand(),
        };
        data.unroll.is_some() || test.is_some_and(|test| is_seeded(function, &seeded, test, REACH))
    })
}

/// Whether a value comes from constants, and from parameters that are passed one.
fn is_seeded(function: &Function, params: &EntitySet<Value>, value: Value, reach: u32) -> bool {
    let Inst { op, args, .. } = &function[value];
    match op {
        Op::Const(_) => true,
        Op::Param => params.contains(value),
        _ => {
            reach > 0
                && (1..=3).contains(&args.len())
                && args.iter().all(|&arg| is_seeded(function, params, arg, reach - 1))
        }
    }
}

/// The blocks of a function that no constant condition keeps from running.
pub fn live_blocks(
    types: &mut Types,
    consts: &mut Consts,
    vars: &PrimaryMap<Var, VarData>,
    function: &mut Function,
) -> EntitySet<Block> {
    // With no facts about the module, it does not matter which of its functions this is.
    let facts = &ModuleFacts::default();
    let func = Func::from_u32(0);
    let mut cx = Context { types, consts, vars, facts, func, function, remarks: None };
    Solver::solve(&mut cx).reached
}

/// Puts constants in the place of values. The branches on them are left for `simplify_cfg`.
pub(super) fn run(cx: &mut Context) {
    let solver = Solver::solve(cx);
    let mut aliases = Aliases::default();
    for (value, constant) in solver.known.iter() {
        if let Some(known) = constant.expand() {
            aliases.set(value, cx.constant(known));
        }
    }
    if aliases.apply(cx.function) {
        for block in cx.function.blocks.values_mut() {
            block.insts.retain(|&value| !aliases.contains(value));
        }
    }
}

/// The index of the edge that a terminator takes when its operand has these bits.
pub(super) fn taken_edge(terminator: &Terminator, bits: u64) -> usize {
    match terminator {
        Terminator::Branch(..) if bits == 0 => 1,
        Terminator::Switch(switch) => {
            let case = switch.cases.iter().find(|&&(value, _)| u64::from(value) == bits);
            case.map_or(0, |&(_, edge)| edge as usize)
        }
        _ => 0,
    }
}

impl Solver {
    fn solve(cx: &mut Context) -> Self {
        let entry = Block::new(0);
        let mut solver = Self {
            known: SecondaryMap::new(),
            dependents: ValueLists::new(cx.function),
            reached: EntitySet::with_capacity(cx.function.blocks.len()),
            unvisited: vec![entry],
            outdated: Vec::new(),
        };
        solver.known.resize(cx.function.values.len());
        solver.reached.insert(entry);
        while let Some(block) = solver.unvisited.pop() {
            solver.visit(cx, block);
            while let Some(dependent) = solver.outdated.pop() {
                match dependent {
                    Dependent::Branch(block) => solver.follow_edges(cx.function, block, None),
                    Dependent::Value(value) => solver.retract(cx, value),
                }
            }
        }
        solver
    }

    /// Takes back that a value is constant, since something that it relied on varies.
    fn retract(&mut self, cx: &Context, value: Value) {
        // Its other argument may still decide it.
        if self.known[value].is_some() && self.short_circuit(cx, value) {
            return;
        }
        self.known[value] = None.into();
        while let Some(dependent) = self.dependents.pop(value) {
            self.outdated.push(dependent);
        }
    }

    /// Gives `false & x` and `true | x` their values, whatever `x` is. Tells whether it did.
    fn short_circuit(&mut self, cx: &Context, value: Value) -> bool {
        let inst = &cx.function[value];
        let deciding_bits = match (inst.op, inst.ty) {
            (Op::Prim(Prim::And), Type::BOOL) => 0,
            (Op::Prim(Prim::Or), Type::BOOL) => 1,
            _ => return false,
        };
        for &arg in &inst.args {
            if let Some(constant) = self.constant(cx.function, arg)
                && cx.consts.component(constant, 0) == Some(deciding_bits)
            {
                self.known[value] = constant.into();
                self.dependents.push(arg, Dependent::Value(value));
                return true;
            }
        }
        false
    }

    /// The constant that a value is, or is taken to be so far.
    fn constant(&self, function: &Function, value: Value) -> Option<Const> {
        function.as_const(value).or(self.known[value].expand())
    }

    /// Folds the instructions of a block that has just been reached, and goes on from its end.
    fn visit(&mut self, cx: &mut Context, block: Block) {
        for position in 0..cx.function.blocks[block].insts.len() {
            let value = cx.function.blocks[block].insts[position];
            if self.short_circuit(cx, value) {
                continue;
            }
            if let Some(constant) = cx.evaluate(value, |function, arg| self.constant(function, arg))
            {
                self.known[value] = constant.into();
                for &arg in &cx.function[value].args {
                    self.dependents.push(arg, Dependent::Value(value));
                }
            }
        }
        let terminator = &cx.function.blocks[block].terminator;
        let mut only = None;
        if let Some(operand) = terminator.operand()
            && let Some(constant) = self.constant(cx.function, operand)
        {
            self.dependents.push(operand, Dependent::Branch(block));
            only = cx.consts.component(constant, 0).map(|bits| taken_edge(terminator, bits));
        }
        self.follow_edges(cx.function, block, only);
    }

    /// Follows the edge of a block that has the index `only`, or else all of them.
    fn follow_edges(&mut self, function: &Function, block: Block, only: Option<usize>) {
        for (index, edge) in function.blocks[block].terminator.edges().iter().enumerate() {
            if only.is_some_and(|only| only != index) {
                continue;
            }
            let is_first = self.reached.insert(edge.target);
            if is_first {
                self.unvisited.push(edge.target);
            }
            // The first edge to a block sets its parameters. Each later one must agree with it.
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                let passed = self.constant(function, arg);
                if is_first {
                    self.known[param] = passed.into();
                }
                match self.known[param].expand() {
                    None => {}
                    known if known == passed => self.dependents.push(arg, Dependent::Value(param)),
                    _ => self.outdated.push(Dependent::Value(param)),
                }
            }
        }
    }
}
