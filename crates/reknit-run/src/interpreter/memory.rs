//! Buffers, push constants, shared memory and constant tables, as bytes. Every scalar that a
//! kernel can write has a [`History`], which each access is checked against.

use std::borrow::Cow;
use std::rc::Rc;

use reknit_ir::host::{BufferKind, Dispatch};
use reknit_ir::layout::{Extents, Rules};
use reknit_ir::{Const, ConstData, Kernel, Module, Scalar, Space, Span, Type, TypeData, Var};
use rustc_hash::FxHashMap;

use super::Fault;
use super::races::History;

/// The most bytes in one shared variable or constant table.
const MAX_BYTES: u64 = 1 << 26;
/// How many histories are made at a time.
const PAGE: usize = 256;

/// The contents of one variable.
#[derive(Default)]
pub struct Storage {
    pub bytes: Vec<u8>,
    pub shared: bool,
    /// Whether the kernel can write it.
    pub watched: bool,
    /// The logarithm of the size of its smallest scalar.
    grain: u32,
    pages: Vec<Vec<History>>,
}

impl Storage {
    pub fn read(&self, at: usize, size: usize) -> u64 {
        let (bytes, mut bits, mut end) = (self.bytes.as_slice(), 0, at + size);
        while end > at {
            end -= 2;
            bits = bits << 16 | (bytes[end + 1] as u64) << 8 | bytes[end] as u64;
        }
        bits
    }

    pub fn write(&mut self, at: usize, size: usize, bits: u64) {
        self.bytes[at..at + size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    /// The past of the scalar at an offset.
    pub fn history(&mut self, at: usize) -> &mut History {
        let index = at >> self.grain;
        let page = &mut self.pages.as_mut_slice()[index / PAGE];
        if page.is_empty() {
            page.resize_with(PAGE, History::default);
        }
        &mut page.as_mut_slice()[index % PAGE]
    }
}

type Scalars = Rc<[(usize, usize)]>;

/// All variables but the local ones. It holds the dispatch's buffers until it is dropped.
pub struct Memory<'m> {
    pub module: &'m Module,
    /// By the number of the variable.
    pub storage: Vec<Storage>,
    buffers: Vec<(Var, &'m mut Vec<u8>)>,
    std430: Extents,
    std140: Extents,
    scalars: FxHashMap<(Option<Rules>, Type), Scalars>,
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        for (var, bytes) in &mut self.buffers {
            std::mem::swap(*bytes, &mut self.storage[var.as_u32() as usize].bytes);
        }
    }
}

impl<'m> Memory<'m> {
    pub fn new(
        module: &'m Module,
        kernel: &Kernel,
        inputs: &'m mut Dispatch,
    ) -> Result<Self, Fault> {
        let (name, wanted, given) =
            (module.name(kernel), kernel.buffers.len(), inputs.buffers.len());
        if wanted != given {
            let message = format!("`{name}` takes {wanted} buffers, but the dispatch has {given}");
            return Err(Fault::new(message, Span::default()));
        }
        let (wanted, given) = (module.interface(kernel).push_size as usize, inputs.push.len());
        if given < wanted {
            let message =
                format!("`{name}` takes {wanted} bytes of values, but the dispatch has {given}");
            return Err(Fault::new(message, Span::default()));
        }
        let mut memory = Self {
            module,
            storage: module.vars.keys().map(|_| Storage::default()).collect(),
            buffers: Vec::new(),
            std430: Extents::new(&module.types, Rules::Std430),
            std140: Extents::new(&module.types, Rules::Std140),
            scalars: FxHashMap::default(),
        };
        if let Some(var) = kernel.push {
            memory.install(var, inputs.push.clone());
        }
        for (&var, bytes) in kernel.buffers.iter().zip(&mut inputs.buffers) {
            let data = &module.vars[var];
            let (name, wanted, given) =
                (&data.name, memory.extents(var)[data.ty].size, bytes.len());
            if (given as u64) < wanted {
                let message = format!("`{name}` takes {wanted} bytes, but its buffer has {given}");
                return Err(Fault::new(message, data.span));
            }
            memory.install(var, std::mem::take(bytes));
            memory.buffers.push((var, bytes));
        }
        Ok(memory)
    }

    fn install(&mut self, var: Var, bytes: Vec<u8>) {
        let data = &self.module.vars[var];
        let shared = data.space == Space::Shared;
        let watched =
            shared || matches!(data.space, Space::Buffer(b) if b.kind == BufferKind::Write);
        let grain = if self.module.types.holds(data.ty, Scalar::F16) { 1 } else { 2 };
        let count = if watched { (bytes.len() >> grain).div_ceil(PAGE) } else { 0 };
        let pages = std::iter::repeat_with(Vec::new).take(count).collect();
        self.storage[var.as_u32() as usize] = Storage { bytes, shared, watched, grain, pages };
    }

    /// Makes room for a variable that the host does not supply.
    pub fn provide(&mut self, var: Var) -> Result<(), Fault> {
        let (data, index) = (&self.module.vars[var], var.as_u32() as usize);
        if Rules::of(data.space).is_some() || !self.storage[index].bytes.is_empty() {
            return Ok(());
        }
        let size = self.std430[data.ty].size;
        if size > MAX_BYTES {
            let name = &data.name;
            let message = format!("`{name}` is over the interpreter's limit of {MAX_BYTES} bytes");
            return Err(Fault::new(message, data.span));
        }
        self.install(var, vec![0; size as usize]);
        if let Space::Constant(table) = data.space {
            for (&(at, size), bits) in
                self.scalars(var, data.ty).iter().zip(flatten(self.module, table))
            {
                self.storage[index].write(at, size, bits);
            }
        }
        Ok(())
    }

    pub fn extents(&self, var: Var) -> &Extents {
        match Rules::of(self.module.vars[var].space) {
            Some(Rules::Std140) => &self.std140,
            _ => &self.std430,
        }
    }

    /// The number of elements in a slice.
    pub fn len(&self, var: Var) -> u64 {
        let stride = self.extents(var)[self.module.vars[var].ty].stride;
        (self.storage[var.as_u32() as usize].bytes.len() as u64).checked_div(stride).unwrap_or(0)
    }

    /// The offset and size of each scalar in a part of `var` that has type `ty`.
    pub fn scalars(&mut self, var: Var, ty: Type) -> Scalars {
        let key = (Rules::of(self.module.vars[var].space), ty);
        if let Some(known) = self.scalars.get(&key) {
            return known.clone();
        }
        let (types, extents) = (&self.module.types, self.extents(var));
        let (mut scalars, mut work) = (Vec::new(), vec![(0, ty)]);
        while let Some((at, ty)) = work.pop() {
            let extent = &extents[ty];
            if let TypeData::Scalar(_) = types[ty] {
                scalars.push((at as usize, extent.size as usize));
            }
            work.extend((0..types.member_count(ty)).rev().filter_map(|i| {
                let offset = extent.offsets.get(i as usize).copied();
                Some((at + offset.unwrap_or(extent.stride * u64::from(i)), types.member(ty, i)?))
            }));
        }
        self.scalars.entry(key).or_insert(scalars.into()).clone()
    }

    /// The scalar at an offset as source would name it, such as `bodies[3].position.x`.
    pub fn name(&self, var: Var, at: usize) -> String {
        let (types, data) = (&self.module.types, &self.module.vars[var]);
        let (mut name, mut ty, mut at) = (data.name.to_string(), data.ty, at as u64);
        loop {
            let extent = &self.extents(var)[ty];
            let index = match extent.offsets.iter().rposition(|&offset| offset <= at) {
                Some(field) => field as u64,
                None => at / extent.stride.max(1),
            };
            let Some(member) = types.member(ty, index as u32) else { return name };
            name += &match &types[ty] {
                TypeData::Struct(_, fields) => Cow::from(format!(".{}", fields[index as usize].0)),
                TypeData::Vector(..) => [".x", ".y", ".z", ".w"][index as usize].into(),
                _ => format!("[{index}]").into(),
            };
            at -= extent.offsets.get(index as usize).copied().unwrap_or(index * extent.stride);
            ty = member;
        }
    }
}

/// The bits of each scalar in a constant; zeros where it is undefined.
pub fn flatten(module: &Module, constant: Const) -> Vec<u64> {
    let (mut scalars, mut work) = (Vec::new(), vec![constant]);
    while let Some(constant) = work.pop() {
        match &module.consts[constant] {
            ConstData::Bits(bits) => scalars.push(*bits),
            ConstData::Members(members) => work.extend(members.iter().rev()),
            ConstData::Zero | ConstData::Undefined => {
                let count = module.types.scalar_count(module.consts.ty(constant));
                scalars.resize(scalars.len() + count as usize, 0);
            }
        }
    }
    scalars
}
