//! Turns the IR's instructions into micro-operations, once for a whole dispatch.
//!
//! Decoding gives each value its registers, splits operations on vectors by component, and works
//! out the offsets and strides of each access, so that a running lane need not look up a type.
//! [`super::flow`] walks the blocks, and decodes their terminators.

use reknit_ir::host::Groups;
use reknit_ir::{
    Formula, Func, Function, Group, ImageOp, Inst, Kernel, Module, Op, Prim, Scalar, Space, Span,
    TileOp, Type, TypeData, Value, Var,
};
use rustc_hash::FxHashMap;

use super::Fault;
use super::code::{
    ADDRESS, ConvergentOp, Index, Label, Meeting, MicroOp, Path, Place, Program, Reg, Site,
    VectorOp, position_register,
};
use super::images::TexelPlace;
use super::memory::{Memory, flatten};
use super::tiles::{TileAction, TileInstruction};
use super::{operators, subgroup};

/// The most lanes in a workgroup; devices allow about a thousand.
const MAX_LANES: u64 = 1 << 16;
/// The most registers that the lanes of a workgroup may have in all.
const MAX_REGISTERS: u64 = 1 << 26;

/// A program while it is being built.
pub struct Decoder<'a, 'm> {
    pub module: &'m Module,
    memory: &'a mut Memory<'m>,
    pub program: Program,
    /// The most registers for one lane.
    max_registers: u64,
    /// The first register of each local variable that has been accessed so far.
    locals: FxHashMap<Var, Reg>,
    /// The functions that have been decoded.
    callees: FxHashMap<Func, Callee>,
    /// For each value of the current function, its first register, once it has been given one.
    pub value_regs: Vec<Option<Reg>>,
    /// The source of the micro-operations being added.
    pub span: Span,
}

/// How a decoded function is called: the caller copies the arguments to `params`, calls `entry`,
/// and copies the result from `result`.
#[derive(Clone)]
pub struct Callee {
    pub entry: Label,
    pub params: Vec<Reg>,
    pub result: Reg,
}

/// Decodes a kernel and the functions that it reaches. The shared variables and constant tables
/// that they access are added to `memory`.
pub fn decode<'m>(
    module: &'m Module,
    kernel: &Kernel,
    memory: &mut Memory<'m>,
) -> Result<Program, Fault> {
    let lanes = kernel.workgroup.iter().fold(1, |n: u64, &size| n.saturating_mul(size.into()));
    if !(1..=MAX_LANES).contains(&lanes) {
        let message = format!("a workgroup must have 1 to {MAX_LANES} lanes, not {lanes}");
        return Err(Fault::new(message, Span::default()));
    }
    let registers = vec![0; ADDRESS + 1];
    let reached = module.call_order([kernel.function]);
    let functions = || reached.iter().map(|&func| &module.functions[func]);
    let is_shuffle =
        |inst: &Inst| matches!(inst.op.plain(), Op::Prim(prim) if subgroup::is_shuffle(prim));
    let is_fence = |inst: &Inst| matches!(inst.op, Op::Prim(Prim::Fence | Prim::SubgroupBarrier));
    let mut decoder = Decoder {
        module,
        memory,
        program: Program {
            registers,
            is_sequential: functions().any(Function::has_par),
            may_poison: functions().flat_map(Function::insts).any(is_shuffle),
            has_fences: functions().flat_map(Function::insts).any(is_fence),
            ..Program::default()
        },
        max_registers: MAX_REGISTERS / lanes,
        locals: FxHashMap::default(),
        callees: FxHashMap::default(),
        value_regs: Vec::new(),
        span: Span::default(),
    };
    // A function comes after those that it calls, so the last entry is the kernel's.
    for &func in &reached {
        let callee = decoder.function(&module.functions[func])?;
        decoder.program.entry = callee.entry;
        decoder.callees.insert(func, callee);
    }
    // The lines that lanes print would mix.
    decoder.program.takes_turns = kernel.groups != Groups::Given && !prints(module, kernel);
    // The code of most edges is only a jump, which their branch can take itself. A cycle counts its iterations, so
    // none is made of jumps alone.
    let Program { code, labels, .. } = &mut decoder.program;
    for label in (0..labels.len()).rev() {
        while let MicroOp::Jump(next) = code[labels[label]] {
            labels[label] = labels[next];
        }
    }
    Ok(decoder.program)
}

/// Whether a kernel prints anything but a failure.
pub fn prints(module: &Module, kernel: &Kernel) -> bool {
    let reached = module.call_order([kernel.function]);
    let mut insts = reached.iter().flat_map(|&func| module.functions[func].insts());
    insts.any(|inst| matches!(inst.op, Op::Print(message) if !module.messages[message].is_failure))
}

impl Decoder<'_, '_> {
    pub fn push(&mut self, op: MicroOp) {
        self.program.code.push(op);
        self.program.spans.push(self.span);
    }

    /// How many registers a value of the type takes.
    fn size(&self, ty: Type) -> usize {
        self.module.types.scalar_count(ty) as usize
    }

    /// Adds registers for a value of the type, and gives the first.
    pub fn allocate(&mut self, ty: Type) -> Result<Reg, Fault> {
        let first = self.program.registers.len();
        if self.module.types.scalar_count(ty).saturating_add(first as u64) > self.max_registers {
            let message = format!(
                "the values of a workgroup's lanes take more than the interpreter's limit of \
                 {MAX_REGISTERS} scalars"
            );
            return Err(Fault::new(message, self.span));
        }
        self.program.registers.resize(first + self.size(ty), 0);
        Ok(first)
    }

    /// The first register of a value, which is allocated on first use. A constant needs no code,
    /// since its bits go into the registers that every lane starts with.
    pub fn reg(&mut self, function: &Function, value: Value) -> Result<Reg, Fault> {
        if let Some(reg) = self.value_regs[value.as_u32() as usize] {
            return Ok(reg);
        }
        let reg = self.allocate(function[value].ty)?;
        if let Some(constant) = function.as_const(value) {
            let words = self.program.registers[reg..].iter_mut();
            for (word, bits) in words.zip(flatten(self.module, constant)) {
                *word = bits;
            }
        }
        self.value_regs[value.as_u32() as usize] = Some(reg);
        Ok(reg)
    }

    /// Adds the code that copies a value of the type.
    pub fn copy(&mut self, dst: Reg, src: Reg, ty: Type) {
        match self.size(ty) {
            0 => {}
            1 => self.push(MicroOp::Move { dst, src }),
            len => self.push(MicroOp::Copy { dst, src, len }),
        }
    }

    /// Adds an operation on one component.
    fn component(&mut self, prim: Prim, scalar: Scalar, dst: Reg, args: [Reg; 3]) {
        self.push(match operators::specialized(prim, scalar) {
            Some(apply) if !self.program.may_poison => {
                MicroOp::Operator { apply, dst, args: [args[0], args[1]] }
            }
            _ => MicroOp::Component { prim, scalar, dst, args },
        });
    }

    /// The registers that hold an instruction's result already, if it is a built-in or a part of another value. In
    /// SSA form that value cannot change between the instruction and a use of its result.
    fn existing(&mut self, function: &Function, inst: &Inst) -> Result<Option<Reg>, Fault> {
        Ok(match inst.op {
            Op::Prim(prim) if prim.group() == Group::Position => Some(position_register(prim)),
            Op::Extract(member) => {
                let whole = inst.args[0];
                Some(self.reg(function, whole)? + self.offset(function[whole].ty, member))
            }
            _ => None,
        })
    }

    /// How many registers of a value of the type lie before one of its members.
    fn offset(&self, ty: Type, member: u32) -> usize {
        let types = &self.module.types;
        match types[ty] {
            TypeData::Struct(..) => {
                types.members(ty).take(member as usize).map(|field| self.size(field)).sum()
            }
            _ => types.member(ty, 0).map_or(0, |element| self.size(element) * member as usize),
        }
    }

    /// Decodes one instruction. `site` tells where it stands, which only a call or a convergent
    /// operation needs.
    pub fn inst(
        &mut self,
        function: &Function,
        value: Value,
        site: impl FnOnce() -> Site,
    ) -> Result<(), Fault> {
        let inst = &function[value];
        self.span = inst.span;
        let ty = inst.ty;
        if let Some(reg) = self.existing(function, inst)? {
            self.value_regs[value.as_u32() as usize] = Some(reg);
            return Ok(());
        }
        let dst = self.reg(function, value)?;
        let regs = inst.args.iter().map(|&arg| self.reg(function, arg));
        let regs = regs.collect::<Result<Vec<Reg>, Fault>>()?;
        let types: Vec<Type> = inst.args.iter().map(|&arg| function[arg].ty).collect();
        let arg_ty = types.first().copied().unwrap_or(Type::UNIT);
        let scalar = arg_ty.scalar().unwrap_or(Scalar::U32);
        // A missing argument repeats the first, so that a lane can always read three.
        let [a, b, c] = [0, 1, 2].map(|i| regs.get(i).or(regs.first()).copied().unwrap_or(0));
        let components = 0..ty.components() as usize;
        match inst.op.plain() {
            Op::Print(message) => {
                let scalars = types.iter().filter_map(|ty| ty.scalar());
                self.push(MicroOp::Print(message, scalars.zip(regs).collect()));
            }
            // The module has been specialized, so every override is a literal.
            Op::Override(spec)
                if let Formula::Literal(bits) = self.module.overrides.specs[spec].1 =>
            {
                self.program.registers[dst] = bits;
            }
            Op::Prim(Prim::Fence) => self.push(MicroOp::Fence),
            Op::Prim(Prim::Barrier) => self.push(MicroOp::Wait(Meeting::Barrier, site())),
            Op::Prim(prim) if inst.op.is_convergent() => {
                let op = ConvergentOp { prim, ty: arg_ty, dst, args: [a, b] };
                self.push(MicroOp::Wait(Meeting::Subgroup(op), site()));
            }
            Op::Tile(TileOp::Get) => {
                let tile = self.module.types.tile(arg_ty).expect("the verifier asks for a tile");
                self.push(MicroOp::Get { dst, path: self.in_share(a, arg_ty, b), len: 1 });
                if tile.operand() != tile.scalar.into() {
                    let to = ty.scalar().unwrap_or(tile.scalar);
                    self.push(MicroOp::Convert { from: tile.scalar, to, dst, src: dst });
                }
            }
            // Its element has been widened from the tile's own type, so only the bits of a sign may be too many.
            Op::Tile(TileOp::Set) => {
                let tile = self.module.types.tile(arg_ty).expect("the verifier asks for a tile");
                let (from, element) =
                    (types[2].scalar().unwrap_or(tile.scalar), self.allocate(types[2])?);
                self.push(MicroOp::Convert { from, to: tile.scalar, dst: element, src: c });
                self.copy(dst, a, ty);
                self.push(MicroOp::Set { src: element, path: self.in_share(dst, ty, b), len: 1 });
            }
            Op::Tile(operation) => {
                self.tile_op(function, inst, TileAction::Operation(operation), dst, site())?
            }
            Op::TileAccess(access, var) => {
                self.memory.allocate(var)?;
                let path =
                    self.path(function, Some(var), 0, self.module.vars[var].ty, inst.path().0)?;
                let action = TileAction::Access { access, var: self.module.owner(var), path };
                self.tile_op(function, inst, action, dst, site())?;
            }
            Op::Prim(Prim::Scale) => {
                for i in components {
                    self.component(Prim::Mul, scalar, dst + i, [a + i, b, b]);
                }
            }
            op @ Op::Prim(prim) if !prim.acts_by_component() => self
                .push(MicroOp::Vector(VectorOp { op, arg_ty, result_ty: ty, dst, args: [a, b] })),
            op @ (Op::FromBits | Op::Bitcast | Op::Uniform) => self
                .push(MicroOp::Vector(VectorOp { op, arg_ty, result_ty: ty, dst, args: [a, a] })),
            Op::Prim(prim) => {
                for i in components {
                    self.component(prim, scalar, dst + i, [a + i, b + i, c + i]);
                }
            }
            Op::Convert => {
                let to = ty.scalar().unwrap_or(scalar);
                for i in components {
                    self.push(MicroOp::Convert { from: scalar, to, dst: dst + i, src: a + i });
                }
            }
            Op::Construct => {
                let mut next = dst;
                for (&src, &part) in regs.iter().zip(&types) {
                    self.copy(next, src, part);
                    next += self.size(part);
                }
            }
            Op::Extract(_) => unreachable!("its result exists already"),
            Op::Insert(member) => {
                self.copy(dst, a, ty);
                self.copy(dst + self.offset(arg_ty, member), b, types[1]);
            }
            Op::ExtractAt => {
                let path = self.path(function, None, a, arg_ty, &inst.args[1..])?;
                self.push(MicroOp::Get { dst, path, len: self.size(ty) });
            }
            Op::InsertAt => {
                self.copy(dst, a, ty);
                let path = self.path(function, None, dst, arg_ty, &inst.args[2..])?;
                self.push(MicroOp::Set { src: b, path, len: self.size(types[1]) });
            }
            Op::Swizzle(picks) => {
                for i in components {
                    self.push(MicroOp::Move { dst: dst + i, src: a + picks[i] as usize });
                }
            }
            Op::Load(var) | Op::Store(var) | Op::Atomic(_, var) => {
                let (indices, _) = inst.path();
                self.access(function, inst, var, dst, &regs[indices.len()..])?;
            }
            // The buffers are known already, so a length is a constant.
            Op::Len(var) => self.program.registers[dst] = self.memory.len(var),
            Op::Image(operation, var) => {
                let shape = self.memory.shape(var);
                let place = |level| TexelPlace { var, shape, at: a, level };
                match operation {
                    ImageOp::Size => {
                        for i in components {
                            self.program.registers[dst + i] = shape.size[i].into();
                        }
                    }
                    ImageOp::Levels => self.program.registers[dst] = shape.levels.into(),
                    ImageOp::Load => {
                        self.push(MicroOp::LoadTexel { dst, place: place(regs.get(1).copied()) })
                    }
                    ImageOp::Store => self.push(MicroOp::StoreTexel { src: b, place: place(None) }),
                }
            }
            Op::Sample { texture, sampler } => {
                let place = TexelPlace {
                    var: texture,
                    shape: self.memory.shape(texture),
                    at: a,
                    level: Some(b),
                };
                self.push(MicroOp::Sample { dst, place, sampler: self.memory.sampler(sampler) });
            }
            Op::Call { callee, .. } => {
                let Callee { entry, params, result } = self.callees[&callee].clone();
                for i in 0..regs.len() {
                    self.copy(params[i], regs[i], types[i]);
                }
                self.push(MicroOp::Call { entry, site: site() });
                self.copy(dst, result, ty);
            }
            Op::Const(_)
            | Op::Param
            | Op::Precise(_)
            | Op::Override(_)
            | Op::Get(_)
            | Op::Set(_) => {
                return Err(Fault::new("the function is not in SSA form", inst.span));
            }
        }
        Ok(())
    }

    /// The path to an element of a lane's share of the tile at `base`.
    fn in_share(&self, base: Reg, tile: Type, index: Reg) -> Path {
        let len = self.size(tile) as u64;
        Path {
            var: None,
            base,
            indices: vec![Index { reg: index, scalar: Scalar::U32, len, bound: len, stride: 1 }],
        }
    }

    fn tile_op(
        &mut self,
        function: &Function,
        inst: &Inst,
        action: TileAction,
        dst: Reg,
        site: Site,
    ) -> Result<(), Fault> {
        let types = &self.module.types;
        let operands = if inst.op.var().is_some() { inst.path().1 } else { &inst.args };
        let mut args = Vec::new();
        for &operand in operands {
            args.push((self.reg(function, operand)?, types.tile(function[operand].ty)));
        }
        let op = TileInstruction { action, dst, result: types.tile(inst.ty), args };
        self.push(MicroOp::Wait(Meeting::Tile(op.into()), site));
        Ok(())
    }

    /// Decodes a load, a store or an atomic operation. `operands` are the registers of the
    /// arguments that follow the path.
    fn access(
        &mut self,
        function: &Function,
        inst: &Inst,
        var: Var,
        dst: Reg,
        operands: &[Reg],
    ) -> Result<(), Fault> {
        let (indices, values) = inst.path();
        let var_ty = self.module.vars[var].ty;
        let accessed_ty = values.first().map_or(inst.ty, |&value| function[value].ty);
        let args = [operands.first(), operands.last()].map(|reg| reg.copied().unwrap_or(0));
        let src = args[0];
        // No other lane sees a local variable, so it lives in registers and has no history.
        if self.module.vars[var].space == Space::Local {
            let base = self.local(var)?;
            let path = self.path(function, Some(var), base, var_ty, indices)?;
            let len = self.size(accessed_ty);
            self.push(match inst.op {
                Op::Load(_) => MicroOp::Get { dst, path, len },
                Op::Store(_) => MicroOp::Set { src, path, len },
                _ => return Err(Fault::new("an atomic operation on a local variable", inst.span)),
            });
            return Ok(());
        }
        self.memory.allocate(var)?;
        let path = self.path(function, Some(var), 0, var_ty, indices)?;
        let place = Place {
            var: self.module.owner(var),
            path,
            scalars: self.memory.scalars(var, accessed_ty),
        };
        // What has a fixed place and cannot be written, as a value parameter, is a constant of this dispatch.
        let storage = &self.memory.storage[place.var.as_u32() as usize];
        if !storage.writable && place.path.indices.is_empty() && matches!(inst.op, Op::Load(_)) {
            for (word, scalar) in self.program.registers[dst..].iter_mut().zip(&*place.scalars) {
                *word = storage.read(place.path.base + scalar.offset, scalar.size);
            }
            return Ok(());
        }
        self.push(match (inst.op, accessed_ty.scalar()) {
            (Op::Atomic(atomic, _), Some(scalar)) => {
                MicroOp::Atomic { atomic, scalar, dst, args, place }
            }
            (Op::Load(_), _) => MicroOp::Load { dst, place },
            _ => MicroOp::Store { src, place },
        });
        Ok(())
    }

    /// The first register of a local variable, which is allocated on first use.
    fn local(&mut self, var: Var) -> Result<Reg, Fault> {
        if let Some(&first) = self.locals.get(&var) {
            return Ok(first);
        }
        let ty = self.module.vars[var].ty;
        let first = self.allocate(ty)?;
        self.locals.insert(var, first);
        self.program.locals.push(first..first + self.size(ty));
        Ok(first)
    }

    /// The path of `indices` into something of type `ty` that starts at `base`.
    fn path(
        &mut self,
        function: &Function,
        var: Option<Var>,
        base: usize,
        mut ty: Type,
        indices: &[Value],
    ) -> Result<Path, Fault> {
        let types = &self.module.types;
        let in_memory = var.filter(|&var| self.module.vars[var].space != Space::Local);
        let mut path = Path { var, base, indices: Vec::new() };
        for &index in indices {
            let reg = self.reg(function, index)?;
            // The index of a field is a constant, so its register holds it already. For any other
            // type this number does not matter, since all the members have one type.
            let member = self.program.registers[reg] as u32;
            // With a byte layout the path counts bytes, and without one it counts registers.
            let extent = in_memory.map(|var| &self.memory.extents(var)[ty]);
            if let TypeData::Struct(..) = types[ty] {
                path.base += match extent {
                    Some(extent) => extent.offsets[member as usize] as usize,
                    None => self.offset(ty, member),
                };
            } else {
                let len = match (&types[ty], var) {
                    (TypeData::Slice(_), Some(var)) => self.memory.len(var),
                    _ => types.member_count(ty).into(),
                };
                let stride = match extent {
                    Some(extent) => extent.stride as usize,
                    None => self.offset(ty, 1),
                };
                let scalar = function[index].ty.scalar().unwrap_or(Scalar::U32);
                let bound = i128::from(len).min(scalar.range().1 + 1) as u64;
                path.indices.push(Index { reg, scalar, len, bound, stride });
            }
            ty = types.member(ty, member).unwrap_or(Type::UNIT);
        }
        Ok(path)
    }
}
