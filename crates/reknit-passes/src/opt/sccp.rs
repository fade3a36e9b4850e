//! Sparse conditional constant propagation (Wegman and Zadeck, 1991). Every value is taken to be
//! constant, and every block unreachable, until something shows otherwise.
//!
//! A block is visited once, after its dominators. A constant can only turn out to vary, and so
//! then does all that was computed from it; only those uses are recorded.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, packed_option::PackedOption};
use reknit_ir::{
    Block, Const, Consts, Func, Function, Inst, Op, Params, Prim, Terminator, Type, Types, Value,
    Var, VarData,
};

use super::context::Context;
use super::facts::Facts;
use super::tables::{Aliases, Chains};

/// What relies on a value being constant.
#[derive(Clone, Copy)]
enum User {
    Value(Value),
    Branch(Block),
}

struct Solver {
    known: SecondaryMap<Value, PackedOption<Const>>,
    users: Chains<User>,
    reached: EntitySet<Block>,
    unvisited: Vec<Block>,
    varying: Vec<User>,
}

/// How many instructions may lie between a branch and the constants that could decide it.
const REACH: u32 = 3;

/// Whether a branch might be decided, or a loop counted for `unroll`. Otherwise `gvn` finds
/// nearly all the same constants.
pub(super) fn may_pay(function: &Function) -> bool {
    let (mut seeded, params) = (EntitySet::new(), Params::new(function));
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
    let (facts, func) = (&Facts::default(), Func::from_u32(0));
    Solver::solve(&mut Context { types, consts, vars, facts, func, function, remarks: None })
        .reached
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

/// The edge that a terminator takes when its operand has these bits.
pub(super) fn taken(terminator: &Terminator, bits: u64) -> usize {
    match terminator {
        Terminator::Branch(..) => usize::from(bits == 0),
        Terminator::Switch(switch) => {
            let case = switch.cases.iter().find(|case| u64::from(case.0) == bits);
            case.map_or(0, |case| case.1 as usize)
        }
        _ => 0,
    }
}

impl Solver {
    fn solve(cx: &mut Context) -> Self {
        let entry = Block::new(0);
        let mut solver = Self {
            known: SecondaryMap::new(),
            users: Chains::new(cx.function),
            reached: EntitySet::with_capacity(cx.function.blocks.len()),
            unvisited: vec![entry],
            varying: Vec::new(),
        };
        solver.known.resize(cx.function.values.len());
        solver.reached.insert(entry);
        while let Some(block) = solver.unvisited.pop() {
            solver.visit(cx, block);
            while let Some(user) = solver.varying.pop() {
                match user {
                    User::Branch(block) => solver.take(cx.function, block, None),
                    // Its other argument may still decide it.
                    User::Value(value)
                        if solver.known[value].is_some() && solver.decide(cx, value) => {}
                    User::Value(value) => {
                        solver.known[value] = None.into();
                        solver.varying.extend(std::iter::from_fn(|| solver.users.pop(value)));
                    }
                }
            }
        }
        solver
    }

    /// Gives `false & x` and `true | x` their values, whatever `x` is. Tells whether it did.
    fn decide(&mut self, cx: &Context, value: Value) -> bool {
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
                self.users.push(arg, User::Value(value));
                return true;
            }
        }
        false
    }

    fn constant(&self, function: &Function, value: Value) -> Option<Const> {
        function.as_const(value).or(self.known[value].expand())
    }

    fn visit(&mut self, cx: &mut Context, block: Block) {
        for position in 0..cx.function.blocks[block].insts.len() {
            let value = cx.function.blocks[block].insts[position];
            if self.decide(cx, value) {
                continue;
            }
            if let Some(constant) = cx.evaluate(value, |function, arg| self.constant(function, arg))
            {
                self.known[value] = constant.into();
                let args = cx.function[value].args.iter();
                for &arg in args {
                    self.users.push(arg, User::Value(value));
                }
            }
        }
        let terminator = &cx.function.blocks[block].terminator;
        let only = terminator.operand().and_then(|operand| {
            let constant = self.constant(cx.function, operand)?;
            self.users.push(operand, User::Branch(block));
            Some(taken(terminator, cx.consts.component(constant, 0)?))
        });
        self.take(cx.function, block, only);
    }

    /// Follows one of a block's edges, or all of them.
    fn take(&mut self, function: &Function, block: Block, only: Option<usize>) {
        let edges = function.blocks[block].terminator.edges().iter().enumerate();
        for (_, edge) in edges.filter(|&(index, _)| only.is_none_or(|only| only == index)) {
            let is_first = self.reached.insert(edge.target);
            if is_first {
                self.unvisited.push(edge.target);
            }
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                let passed = self.constant(function, arg);
                if is_first {
                    self.known[param] = passed.into();
                }
                match self.known[param].expand() {
                    None => {}
                    known if known == passed => self.users.push(arg, User::Value(param)),
                    _ => self.varying.push(User::Value(param)),
                }
            }
        }
    }
}
