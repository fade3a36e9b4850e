//! Turns instructions into steps: gives values their registers, splits operations on vectors by
//! component, and works out offsets and strides. [`super::flow`] does the same for branches.

use reknit_ir::{
    Formula, Func, Function, Group, Inst, Kernel, Module, Op, Prim, Scalar, Space, Span, Type,
    TypeData, Value, Var,
};
use rustc_hash::FxHashMap;

use super::Fault;
use super::code::{Index, Label, Meeting, POSITIONS, Path, Place, Program, Reg, Site, Step, Word};
use super::memory::{Memory, flatten};

/// The most lanes in a workgroup; devices allow about a thousand.
const MAX_LANES: u64 = 1 << 16;
/// The most registers that the lanes of a workgroup may have in all.
const MAX_REGISTERS: u64 = 1 << 26;

pub struct Decoder<'a, 'm> {
    pub module: &'m Module,
    memory: &'a mut Memory<'m>,
    pub program: Program,
    /// The most registers for one lane.
    budget: u64,
    locals: FxHashMap<Var, Reg>,
    pub callees: FxHashMap<Func, Callee>,
    /// The first register of each value of the function at hand that has been met.
    pub values: Vec<Option<Reg>>,
    /// The source of the steps being added.
    pub span: Span,
}

/// How a decoded function is called.
#[derive(Clone)]
pub struct Callee {
    pub entry: Label,
    pub params: Vec<Reg>,
    pub result: Reg,
}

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
    let registers = vec![Word::default(); 3 * POSITIONS.len()];
    let program = Program { registers, ..Program::default() };
    let (locals, callees, values, span) = Default::default();
    let budget = MAX_REGISTERS / lanes;
    let mut decoder = Decoder { module, memory, program, budget, locals, callees, values, span };
    for func in module.call_order([kernel.function]) {
        let callee = decoder.function(&module.functions[func])?;
        decoder.program.entry = callee.entry;
        decoder.callees.insert(func, callee);
    }
    Ok(decoder.program)
}

impl Decoder<'_, '_> {
    pub fn push(&mut self, step: Step) {
        self.program.steps.push(step);
        self.program.spans.push(self.span);
    }

    /// How many registers a value of the type takes.
    pub fn size(&self, ty: Type) -> usize {
        self.module.types.scalar_count(ty) as usize
    }

    pub fn allocate(&mut self, ty: Type) -> Result<Reg, Fault> {
        let first = self.program.registers.len();
        if self.module.types.scalar_count(ty).saturating_add(first as u64) > self.budget {
            let message = format!(
                "the values of a workgroup's lanes take more than the interpreter's limit of \
                 {MAX_REGISTERS} scalars"
            );
            return Err(Fault::new(message, self.span));
        }
        self.program.registers.resize(first + self.size(ty), Word::default());
        Ok(first)
    }

    pub fn reg(&mut self, function: &Function, value: Value) -> Result<Reg, Fault> {
        if let Some(reg) = self.values[value.as_u32() as usize] {
            return Ok(reg);
        }
        let reg = self.allocate(function[value].ty)?;
        if let Some(constant) = function.as_const(value) {
            let words = self.program.registers[reg..].iter_mut();
            for (word, bits) in words.zip(flatten(self.module, constant)) {
                word.bits = bits;
            }
        }
        self.values[value.as_u32() as usize] = Some(reg);
        Ok(reg)
    }

    pub fn copy(&mut self, to: Reg, from: Reg, ty: Type) {
        match self.size(ty) {
            0 => {}
            1 => self.push(Step::Move { to, from }),
            len => self.push(Step::Copy { to, from, len }),
        }
    }

    /// How many registers lie before a member.
    fn offset(&self, ty: Type, member: u32) -> usize {
        let types = &self.module.types;
        match types[ty] {
            TypeData::Struct(..) => {
                types.members(ty).take(member as usize).map(|field| self.size(field)).sum()
            }
            _ => types.member(ty, 0).map_or(0, |element| self.size(element) * member as usize),
        }
    }

    /// Decodes one instruction; `site` tells where it stands.
    pub fn inst(
        &mut self,
        function: &Function,
        value: Value,
        site: impl FnOnce() -> Site,
    ) -> Result<(), Fault> {
        let inst = &function[value];
        self.span = inst.span;
        let (to, ty) = (self.reg(function, value)?, inst.ty);
        let regs = inst.args.iter().map(|&arg| self.reg(function, arg));
        let regs = regs.collect::<Result<Vec<Reg>, Fault>>()?;
        let types: Vec<Type> = inst.args.iter().map(|&arg| function[arg].ty).collect();
        let t = types.first().copied().unwrap_or(Type::UNIT);
        let scalar = t.scalar().unwrap_or(Scalar::U32);
        // An argument that is not there repeats the first, so that no step need count them.
        let [a, b, c] = [0, 1, 2].map(|i| regs.get(i).or(regs.first()).copied().unwrap_or(0));
        let components = 0..ty.components() as usize;
        match inst.op.plain() {
            Op::Print(message) => {
                let scalars = types.iter().filter_map(|ty| ty.scalar());
                self.push(Step::Print(message, scalars.zip(regs).collect()));
            }
            Op::Override(spec)
                if let Formula::Literal(bits) = self.module.overrides.specs[spec].1 =>
            {
                self.program.registers[to].bits = bits;
            }
            Op::Prim(Prim::Fence) => self.push(Step::Fence),
            Op::Prim(prim) if inst.op.is_convergent() => {
                self.push(Step::Meet(Meeting { prim, ty: t, to, args: [a, b], site: site() }));
            }
            Op::Prim(prim) if prim.group() == Group::Position => {
                self.copy(to, 3 * POSITIONS.iter().take_while(|&&p| p != prim).count(), ty);
            }
            Op::Prim(Prim::Scale) => {
                for i in components {
                    let args = [a + i, b, b];
                    self.push(Step::Component { prim: Prim::Mul, scalar, to: to + i, args });
                }
            }
            op @ Op::Prim(prim) if !prim.acts_by_component() => {
                self.push(Step::Vector { op, t, result: ty, to, args: [a, b] })
            }
            op @ Op::FromBits => self.push(Step::Vector { op, t, result: ty, to, args: [a, a] }),
            Op::Prim(prim) => {
                for i in components {
                    let args = [a + i, b + i, c + i];
                    self.push(Step::Component { prim, scalar, to: to + i, args });
                }
            }
            Op::Convert => {
                for i in components {
                    let (from, scalar) = (scalar, ty.scalar().unwrap_or(scalar));
                    self.push(Step::Convert { from, scalar, to: to + i, arg: a + i });
                }
            }
            Op::Construct => {
                let mut next = to;
                for (&from, &part) in regs.iter().zip(&types) {
                    self.copy(next, from, part);
                    next += self.size(part);
                }
            }
            Op::Extract(member) => self.copy(to, a + self.offset(t, member), ty),
            Op::Insert(member) => {
                self.copy(to, a, ty);
                self.copy(to + self.offset(t, member), b, types[1]);
            }
            Op::ExtractAt => {
                let path = self.path(function, None, a, t, &inst.args[1..])?;
                self.push(Step::Get { to, path, len: self.size(ty) });
            }
            Op::InsertAt => {
                self.copy(to, a, ty);
                let path = self.path(function, None, to, t, &inst.args[2..])?;
                self.push(Step::Set { from: b, path, len: self.size(types[1]) });
            }
            Op::Swizzle(picks) => {
                for i in components {
                    self.push(Step::Move { to: to + i, from: a + picks[i] as usize });
                }
            }
            Op::Load(var) | Op::Store(var) | Op::Atomic(_, var) => {
                self.access(function, inst, var, to, &regs[inst.path().0.len()..])?;
            }
            Op::Len(var) => self.program.registers[to].bits = self.memory.len(var),
            Op::Call { callee, .. } => {
                let Callee { entry, params, result } = self.callees[&callee].clone();
                for i in 0..regs.len() {
                    self.copy(params[i], regs[i], types[i]);
                }
                self.push(Step::Call(entry, site()));
                self.copy(to, result, ty);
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

    fn access(
        &mut self,
        function: &Function,
        inst: &Inst,
        var: Var,
        to: Reg,
        operands: &[Reg],
    ) -> Result<(), Fault> {
        let (indices, values) = inst.path();
        let ty = values.first().map_or(inst.ty, |&value| function[value].ty);
        let args = [operands.first(), operands.last()].map(|reg| reg.copied().unwrap_or(0));
        let (whole, from) = (self.module.vars[var].ty, args[0]);
        if self.module.vars[var].space == Space::Local {
            if !self.locals.contains_key(&var) {
                let first = self.allocate(whole)?;
                self.locals.insert(var, first);
                self.program.locals.push(first..first + self.size(whole));
            }
            let path = self.path(function, Some(var), self.locals[&var], whole, indices)?;
            let len = self.size(ty);
            self.push(match inst.op {
                Op::Load(_) => Step::Get { to, path, len },
                Op::Store(_) => Step::Set { from, path, len },
                _ => return Err(Fault::new("an atomic operation on a local variable", inst.span)),
            });
            return Ok(());
        }
        self.memory.provide(var)?;
        let path = self.path(function, Some(var), 0, whole, indices)?;
        let place = Place { var, path, scalars: self.memory.scalars(var, ty) };
        self.push(match (inst.op, ty.scalar()) {
            (Op::Atomic(atomic, _), Some(scalar)) => {
                Step::Atomic { atomic, scalar, to, args, place }
            }
            (Op::Load(_), _) => Step::Load { to, place },
            _ => Step::Store { from, place },
        });
        Ok(())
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
            let field = self.program.registers[reg].bits as u32;
            let extent = in_memory.map(|var| &self.memory.extents(var)[ty]);
            if let TypeData::Struct(..) = types[ty] {
                let bytes = extent.map(|extent| extent.offsets[field as usize] as usize);
                path.base += bytes.unwrap_or_else(|| self.offset(ty, field));
            } else {
                let len = match (&types[ty], var) {
                    (TypeData::Slice(_), Some(var)) => self.memory.len(var),
                    _ => types.member_count(ty).into(),
                };
                let stride = extent.map_or(self.offset(ty, 1), |extent| extent.stride as usize);
                let scalar = function[index].ty.scalar().unwrap_or(Scalar::U32);
                path.indices.push(Index { reg, scalar, len, stride });
            }
            ty = types.member(ty, field).unwrap_or(Type::UNIT);
        }
        Ok(path)
    }
}
