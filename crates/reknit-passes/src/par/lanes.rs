//! The builder with which the lowering adds code. It knows where a lane stands in its teams, and
//! hands out the shared memory.
//!
//! A position such as "the number of this subgroup" is computed once, in a prologue at the start of
//! the kernel, and only if something asks for it. The lanes of a subgroup are counted and ranked by
//! subgroup operations, since `subgroup_size()` may be more than there are.

use cranelift_entity::PrimaryMap;
use reknit_ir::{
    Block, BlockData, Builder, Kernel, Module, Op, Prim, Space, Terminator, Type, TypeData, Value,
    Var, VarData,
};
use rustc_hash::FxHashMap;

use super::tree::Team;
use super::{Level, Levels};

/// The workgroups beyond this many get no iterations, so that a stride fits 32 bits.
const MOST_GANGS: u32 = 0xFFFF;

/// The length of a reduction's array in shared memory, if it cannot have a slot for every subgroup.
const SLOTS: u32 = 32;

/// The bytes of shared memory that may go to arrays with a slot for every subgroup. Each device has
/// twice as many.
const MOST_SHARED_BYTES: u32 = 8192;

/// A way to split a team into parts, among which a lane has an index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Among {
    /// The workgroups of the dispatch.
    Gangs,
    /// The subgroups of a workgroup.
    Workers,
    /// The lanes of a subgroup.
    VectorLanes,
    /// All the lanes of a workgroup, for `worker` and `vector` together.
    Locals,
}

impl Among {
    /// The splits that these levels stand for, coarsest first.
    pub fn of(levels: Levels) -> impl Iterator<Item = Self> {
        let of_dispatch = if levels.has(Level::Gang) { Some(Self::Gangs) } else { None };
        let of_workgroup = match (levels.has(Level::Worker), levels.has(Level::Vector)) {
            (true, true) => Some(Self::Locals),
            (true, false) => Some(Self::Workers),
            (false, true) => Some(Self::VectorLanes),
            (false, false) => None,
        };
        of_dispatch.into_iter().chain(of_workgroup)
    }
}

/// A number that the prologue can compute.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Query {
    Index(Among),
    Count(Among),
}

/// Identifies an array in shared memory, so that all who need such an array get the same one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SharedArray {
    element: Type,
    len: u32,
    /// Tells apart the arrays of one type and length that are needed at the same time.
    nth: usize,
}

impl SharedArray {
    /// The bytes that it takes, if a scalar takes at least four and a `vec3` as many as a `vec4`.
    fn bytes(self) -> u64 {
        let scalar = self.element.scalar().map_or(0, |scalar| scalar.width().max(32) / 8);
        u64::from(self.len) * u64::from(scalar * self.element.components().next_power_of_two())
    }
}

/// The shared memory through which the subgroups of a workgroup pass their results.
pub struct Scratch {
    /// An array for each of the results.
    pub arrays: Vec<Var>,
    /// Their length, if it may be less than the number of subgroups.
    pub slot_limit: Option<u32>,
}

/// A builder for one kernel.
pub struct Lanes<'a> {
    /// The builder for plain instructions.
    pub b: Builder<'a>,
    /// The module's variables.
    pub vars: &'a mut PrimaryMap<Var, VarData>,
    /// The team of the code outside all loops.
    top_team: Team,
    /// The block that computes the answers to queries. [`Lanes::finish`] makes it the entry.
    prologue: Block,
    /// What the prologue computes so far.
    answers: FxHashMap<Query, Value>,
    /// The lanes of a workgroup, unless an override sets them.
    workgroup_size: Option<u32>,
    /// The arrays that have been declared in shared memory.
    shared: FxHashMap<SharedArray, Var>,
}

impl<'a> Lanes<'a> {
    /// A builder for the kernel with this index.
    pub fn new(module: &'a mut Module, kernel: usize, top_team: Team) -> Self {
        let Kernel { function: func, overridden, .. } = module.kernels[kernel];
        let workgroup_size = overridden.is_none().then(|| module.kernels[kernel].lanes());
        let Module { types, consts, vars, functions, .. } = module;
        let b = Builder::new(types, consts, &mut functions[func]);
        let prologue = b.function.add_block();
        let answers = FxHashMap::default();
        Self { b, vars, top_team, prologue, answers, workgroup_size, shared: FxHashMap::default() }
    }

    /// A constant `u32`.
    pub fn u32(&mut self, number: u32) -> Value {
        self.b.bits(Type::U32, number.into())
    }

    /// The number of this lane's part, from 0.
    pub fn index(&mut self, among: Among) -> Value {
        self.answer(Query::Index(among))
    }

    /// How many parts there are.
    pub fn count(&mut self, among: Among) -> Value {
        self.answer(Query::Count(among))
    }

    /// Whether this workgroup is among those that share the `gang` loops.
    fn gang_has_work(&mut self) -> Value {
        let (gang, most_gangs) = (self.index(Among::Gangs), self.u32(MOST_GANGS));
        self.b.prim(Prim::Lt, &[gang, most_gangs])
    }

    /// The value of a query. The first call adds the code for it to the prologue.
    fn answer(&mut self, query: Query) -> Value {
        if let Some(&value) = self.answers.get(&query) {
            return value;
        }
        let current_block = std::mem::replace(&mut self.b.block, self.prologue);
        let every_lane = self.b.bits(Type::BOOL, 1);
        let most_gangs = self.u32(MOST_GANGS);
        let value = match query {
            Query::Index(Among::Gangs) => {
                // A short loop keeps only the first few workgroups busy. With z counting fastest
                // and x slowest, those are spread over all rows of the dispatch.
                let [x, y, z] = self.axes(Prim::WorkgroupId);
                let [_, height, depth] = self.axes(Prim::NumWorkgroups);
                let column = self.flat_index(x, height, y);
                self.flat_index(column, depth, z)
            }
            Query::Count(Among::Gangs) => {
                let groups = self.volume(Prim::NumWorkgroups);
                self.b.prim(Prim::Min, &[groups, most_gangs])
            }
            Query::Index(Among::Workers) => self.b.prim(Prim::SubgroupId, &[]),
            Query::Count(Among::Workers) => self.b.prim(Prim::NumSubgroups, &[]),
            Query::Index(Among::VectorLanes) => self.b.prim(Prim::SubgroupRank, &[every_lane]),
            Query::Count(Among::VectorLanes) => self.b.prim(Prim::SubgroupCount, &[every_lane]),
            Query::Index(Among::Locals) => self.b.prim(Prim::LocalIndex, &[]),
            Query::Count(Among::Locals) => match self.workgroup_size {
                Some(size) => self.u32(size),
                None => self.axes::<1>(Prim::WorkgroupSize)[0],
            },
        };
        self.b.block = current_block;
        self.answers.insert(query, value);
        value
    }

    /// The first `N` components of a built-in that gives a `vec3`.
    fn axes<const N: usize>(&mut self, prim: Prim) -> [Value; N] {
        let vector = self.b.prim(prim, &[]);
        std::array::from_fn(|axis| self.b.inst(Op::Extract(axis as u32), Type::U32, &[vector]))
    }

    /// The product of the three components of a built-in.
    fn volume(&mut self, prim: Prim) -> Value {
        let [x, y, z] = self.axes(prim);
        let area = self.b.prim(Prim::Mul, &[x, y]);
        self.b.prim(Prim::Mul, &[area, z])
    }

    /// `outer * size + inner`.
    pub fn flat_index(&mut self, outer: Value, size: Value, inner: Value) -> Value {
        let start = self.b.prim(Prim::Mul, &[outer, size]);
        self.b.prim(Prim::Add, &[start, inner])
    }

    /// Whether this lane is in the first part at each of the levels; `None` if there are none.
    pub fn is_first(&mut self, levels: impl IntoIterator<Item = Level>) -> Option<Value> {
        let indices: Vec<Value> =
            Among::of(levels.into_iter().collect()).map(|among| self.index(among)).collect();
        // All indices are zero if no bit is set in any of them.
        let all_bits = indices.into_iter().reduce(|a, b| self.b.prim(Prim::Or, &[a, b]))?;
        let zero = self.u32(0);
        Some(self.b.prim(Prim::Eq, &[all_bits, zero]))
    }

    /// Whether this lane leads its team.
    pub fn leads(&mut self, team: Team) -> Value {
        let levels = Level::ALL.into_iter().filter(|&level| Team::of(level) >= team);
        self.is_first(levels).unwrap_or_else(|| self.b.bits(Type::BOOL, 1))
    }

    /// Builds code for the lanes where a condition holds. All meet again after it, and the others
    /// have `otherwise` in place of its results.
    pub fn when(
        &mut self,
        holds: Value,
        otherwise: &[Value],
        then: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let yes = self.b.function.add_block();
        let join = self.b.function.add_block();
        let skip = reknit_ir::Edge { target: join, args: otherwise.into() };
        self.b.end(Terminator::Branch(holds, [yes.into(), skip]));
        self.b.move_to(yes);
        let results = then(self);
        self.b.jump(join, &results);
        self.b.move_to(join);
        self.add_params(join, otherwise)
    }

    /// Gives a block parameters with the types of these values.
    pub fn add_params(&mut self, block: Block, values: &[Value]) -> Vec<Value> {
        values
            .iter()
            .map(|&value| self.b.function.add_param(block, self.b.ty(value), self.b.span))
            .collect()
    }

    /// Adds a barrier for a team. The team is a subgroup only if [`super::widen`] has not run.
    pub fn barrier(&mut self, team: Team) {
        let barrier = if team == Team::Subgroup { Prim::SubgroupBarrier } else { Prim::Barrier };
        self.b.prim(barrier, &[]);
    }

    /// An array in shared memory for each of these types. Other loops get the same arrays.
    pub fn scratch(&mut self, types: &[Type]) -> Scratch {
        let arrays_of_len = |len: u32| {
            types.iter().enumerate().map(move |(index, &element)| {
                let nth = types[..index].iter().filter(|&&earlier| earlier == element).count();
                SharedArray { element, len, nth }
            })
        };
        let fits = |len: u32| {
            let new = arrays_of_len(len).filter(|array| !self.shared.contains_key(array));
            let all = new.chain(self.shared.keys().copied());
            all.map(SharedArray::bytes).sum::<u64>() <= MOST_SHARED_BYTES.into()
        };
        // A subgroup may be a single lane, so a slot for every subgroup is one for every lane.
        let (len, slot_limit) = match self.workgroup_size {
            Some(size) if fits(size) => (size, None),
            _ => (SLOTS, Some(SLOTS)),
        };
        let arrays = arrays_of_len(len).map(|array| self.declare(array)).collect();
        Scratch { arrays, slot_limit }
    }

    /// An array of one element in shared memory, which no reduction uses.
    pub fn mailbox(&mut self, ty: Type) -> Var {
        self.declare(SharedArray { element: ty, len: 1, nth: usize::MAX })
    }

    /// The variable for an array, which is declared when it is first needed.
    fn declare(&mut self, array: SharedArray) -> Var {
        *self.shared.entry(array).or_insert_with(|| {
            let ty = self.b.types.intern(TypeData::Array(array.element, array.len));
            self.vars.push(VarData::new("partials", ty, Space::Shared, self.b.span))
        })
    }

    /// Takes the instructions and the terminator out of a block, gives them, and goes on building
    /// in that block. It keeps its parameters and its label.
    pub fn reopen(&mut self, block: Block) -> BlockData {
        let data = &mut self.b.function.blocks[block];
        let insts = std::mem::take(&mut data.insts);
        let terminator = std::mem::take(&mut data.terminator);
        self.b.block = block;
        BlockData { insts, terminator, span: data.span, ..BlockData::default() }
    }

    /// Puts the prologue at the start of the kernel. The lanes that no loop has work for return
    /// right after it.
    pub fn finish(mut self) {
        // The entry is always block 0, so the old entry's code moves out to make room.
        let entry = Block::new(0);
        let start = self.b.function.add_block();
        self.b.function.blocks[start] = std::mem::take(&mut self.b.function.blocks[entry]);
        self.b.block = self.prologue;
        // The workgroups beyond `MOST_GANGS` have no work. At the levels that no loop divides, only the first part has any.
        let top_team = self.top_team;
        let undivided = Level::ALL.into_iter().filter(|&level| Team::of(level) < top_team);
        let has_work = match top_team {
            Team::Grid => Some(self.gang_has_work()),
            _ => self.is_first(undivided),
        };
        if let Some(has_work) = has_work {
            let idle = self.b.function.add_block();
            self.b.function.blocks[idle].terminator = Terminator::Return(None);
            self.b.branch(has_work, start, idle);
        } else {
            self.b.jump(start, &[]);
        }
        self.b.function.blocks[entry] = std::mem::take(&mut self.b.function.blocks[self.prologue]);
    }
}
