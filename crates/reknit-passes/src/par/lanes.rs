//! A builder that knows where a lane stands in its teams. Each fact is computed once, at the
//! start of the kernel, if something asks for it. The lanes of a subgroup are counted and ranked,
//! since `subgroup_size()` may be more than there are.

use cranelift_entity::PrimaryMap;
use reknit_ir::{
    Block, BlockData, Builder, Kernel, Module, Op, Prim, Space, Terminator, Type, TypeData, Value,
    Var, VarData,
};
use rustc_hash::FxHashMap;

use super::tree::Team;
use super::{Level, Levels};

/// The workgroups beyond this many stay idle, so that a stride fits 32 bits.
const MOST_GANGS: u32 = 0xFFFF;

/// How many values of one reduction pass through shared memory at a time, if not all do.
const SLOTS: u32 = 32;

/// The bytes of shared memory that may go to arrays with a slot for every subgroup. Each device has
/// twice as many.
const ROOM: u32 = 8192;

/// The parts of a team.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Among {
    Gangs,
    Workers,
    VectorLanes,
    /// All the lanes of a workgroup.
    Locals,
}

impl Among {
    /// The parts that these levels stand for, coarsest first.
    pub fn of(levels: Levels) -> impl Iterator<Item = Self> {
        let within = match (levels.has(Level::Worker), levels.has(Level::Vector)) {
            (true, true) => Some(Self::Locals),
            (true, false) => Some(Self::Workers),
            (false, vector) => vector.then_some(Self::VectorLanes),
        };
        levels.has(Level::Gang).then_some(Self::Gangs).into_iter().chain(within)
    }
}

pub struct Lanes<'a> {
    pub b: Builder<'a>,
    pub vars: &'a mut PrimaryMap<Var, VarData>,
    /// The team of the code outside all loops.
    top: Team,
    /// Where the facts gather until they move to the entry.
    prologue: Block,
    known: FxHashMap<(Among, bool), Value>,
    /// The lanes of a workgroup, unless an override sets them.
    size: Option<u32>,
    /// The arrays in shared memory, by their element, length and number among their like.
    scratch: FxHashMap<(Type, u32, usize), Var>,
}

impl<'a> Lanes<'a> {
    pub fn new(module: &'a mut Module, kernel: usize, top: Team) -> Self {
        let Kernel { function: func, overridden, .. } = module.kernels[kernel];
        let size = overridden.is_none().then(|| module.kernels[kernel].lanes());
        let Module { types, consts, vars, functions, .. } = module;
        let b = Builder::new(types, consts, &mut functions[func]);
        let (prologue, (known, scratch)) = (b.function.add_block(), Default::default());
        Self { b, vars, top, prologue, known, size, scratch }
    }

    pub fn u32(&mut self, number: u32) -> Value {
        self.b.bits(Type::U32, number.into())
    }

    /// The number of this lane's part, from 0.
    pub fn index(&mut self, among: Among) -> Value {
        self.fact(among, false)
    }

    /// How many parts there are.
    pub fn count(&mut self, among: Among) -> Value {
        self.fact(among, true)
    }

    fn fact(&mut self, among: Among, is_count: bool) -> Value {
        if let Some(&value) = self.known.get(&(among, is_count)) {
            return value;
        }
        let block = std::mem::replace(&mut self.b.block, self.prologue);
        let (all, most) = (self.b.bits(Type::BOOL, 1), self.u32(MOST_GANGS));
        let value = match (among, is_count) {
            (Among::Gangs, false) => {
                // By columns, so that the first few, which a short loop keeps to, are in all rows.
                let ([x, y, z], [_, high, deep]) =
                    (self.axes(Prim::WorkgroupId), self.axes(Prim::NumWorkgroups));
                let column = self.nested(x, high, y);
                self.nested(column, deep, z)
            }
            (Among::Gangs, true) => {
                let groups = self.volume(Prim::NumWorkgroups);
                self.b.prim(Prim::Min, &[groups, most])
            }
            (Among::Workers, false) => self.b.prim(Prim::SubgroupId, &[]),
            (Among::Workers, true) => self.b.prim(Prim::NumSubgroups, &[]),
            (Among::VectorLanes, false) => self.b.prim(Prim::SubgroupRank, &[all]),
            (Among::VectorLanes, true) => self.b.prim(Prim::SubgroupCount, &[all]),
            (Among::Locals, false) => self.b.prim(Prim::LocalIndex, &[]),
            (Among::Locals, true) => match self.size {
                Some(size) => self.u32(size),
                None => self.axes::<1>(Prim::WorkgroupSize)[0],
            },
        };
        self.b.block = block;
        *self.known.entry((among, is_count)).or_insert(value)
    }

    fn axes<const N: usize>(&mut self, prim: Prim) -> [Value; N] {
        let vector = self.b.prim(prim, &[]);
        std::array::from_fn(|axis| self.b.inst(Op::Extract(axis as u32), Type::U32, &[vector]))
    }

    fn volume(&mut self, prim: Prim) -> Value {
        let [x, y, z] = self.axes(prim);
        let area = self.b.prim(Prim::Mul, &[x, y]);
        self.b.prim(Prim::Mul, &[area, z])
    }

    /// `outer * size + inner`.
    pub fn nested(&mut self, outer: Value, size: Value, inner: Value) -> Value {
        let start = self.b.prim(Prim::Mul, &[outer, size]);
        self.b.prim(Prim::Add, &[start, inner])
    }

    /// Whether this lane is in the first part at each of the levels; `None` if there are none.
    pub fn is_first(&mut self, levels: impl IntoIterator<Item = Level>) -> Option<Value> {
        let indices: Vec<Value> =
            Among::of(levels.into_iter().collect()).map(|among| self.index(among)).collect();
        let (any, zero) =
            (indices.into_iter().reduce(|a, b| self.b.prim(Prim::Or, &[a, b]))?, self.u32(0));
        Some(self.b.prim(Prim::Eq, &[any, zero]))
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
        let [yes, join] = [(); 2].map(|()| self.b.function.add_block());
        let skip = reknit_ir::Edge { target: join, args: otherwise.into() };
        self.b.end(Terminator::Branch(holds, [yes.into(), skip]));
        self.b.move_to(yes);
        let results = then(self);
        self.b.jump(join, &results);
        self.b.move_to(join);
        self.params(join, otherwise)
    }

    /// Gives a block parameters with the types of these values.
    pub fn params(&mut self, block: Block, like: &[Value]) -> Vec<Value> {
        like.iter()
            .map(|&value| self.b.function.add_param(block, self.b.ty(value), self.b.span))
            .collect()
    }

    /// The team meets. It is a subgroup only if [`super::widen`] has not run.
    pub fn barrier(&mut self, team: Team) {
        let barrier = if team == Team::Subgroup { Prim::SubgroupBarrier } else { Prim::Barrier };
        self.b.prim(barrier, &[]);
    }

    /// An array in shared memory for each type, and their length if it may be less than the
    /// number of subgroups. Other loops get the same arrays.
    pub fn scratch(&mut self, types: &[Type]) -> (Vec<Var>, Option<u32>) {
        let keys = |len: u32| {
            let nth = |index| types[..index].iter().filter(|&&ty| ty == types[index]).count();
            (0..types.len()).map(move |index| (types[index], len, nth(index)))
        };
        let bytes = |(ty, len, _): (Type, u32, usize)| {
            let scalar = ty.scalar().map_or(0, |scalar| scalar.width().max(32) / 8);
            u64::from(len) * u64::from(scalar * ty.components().next_power_of_two())
        };
        // A subgroup may be a single lane.
        let whole = self.size.filter(|&size| {
            let new = keys(size).filter(|key| !self.scratch.contains_key(key));
            new.chain(self.scratch.keys().copied()).map(bytes).sum::<u64>() <= ROOM.into()
        });
        let arrays = keys(whole.unwrap_or(SLOTS)).map(|key| self.shared(key));
        (arrays.collect(), whole.is_none().then_some(SLOTS))
    }

    /// An array of one element in shared memory, which no reduction uses.
    pub fn mailbox(&mut self, ty: Type) -> Var {
        self.shared((ty, 1, usize::MAX))
    }

    fn shared(&mut self, key @ (ty, len, _): (Type, u32, usize)) -> Var {
        *self.scratch.entry(key).or_insert_with(|| {
            let (name, ty) = ("partials".into(), self.b.types.intern(TypeData::Array(ty, len)));
            self.vars.push(VarData { name, ty, space: Space::Shared, span: self.b.span })
        })
    }

    /// Goes on at the start of a block's code, and gives what the block held. It keeps its
    /// parameters and its label.
    pub fn reopen(&mut self, block: Block) -> BlockData {
        let data = &mut self.b.function.blocks[block];
        let (insts, terminator) =
            (std::mem::take(&mut data.insts), std::mem::take(&mut data.terminator));
        self.b.block = block;
        BlockData { insts, terminator, span: data.span, ..BlockData::default() }
    }

    /// Begins the kernel with the facts, and ends at once the lanes that no loop has work for.
    pub fn finish(mut self) {
        let (entry, [start, idle]) = (Block::new(0), [(); 2].map(|()| self.b.function.add_block()));
        self.b.function.blocks[start] = std::mem::take(&mut self.b.function.blocks[entry]);
        self.b.function.blocks[idle].terminator = Terminator::Return(None);
        self.b.block = self.prologue;
        let top = self.top;
        let has_work = self.is_first(Level::ALL.into_iter().filter(|&level| Team::of(level) < top));
        let has_work = has_work.unwrap_or_else(|| {
            let (gang, most) = (self.index(Among::Gangs), self.u32(MOST_GANGS));
            self.b.prim(Prim::Lt, &[gang, most])
        });
        self.b.branch(has_work, start, idle);
        self.b.function.blocks[entry] = std::mem::take(&mut self.b.function.blocks[self.prologue]);
    }
}
