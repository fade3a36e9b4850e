//! Holds the buffers, push constants, shared memory and constant tables of a dispatch as bytes.
//! Local variables are not here, since they live in each lane's registers.
//!
//! Every scalar that a kernel can write has a [brief](Briefs) or a [`History`], which each access is checked against.

use std::borrow::Cow;
use std::rc::Rc;

use reknit_ir::host::{Dispatch, Opaque};
use reknit_ir::layout::{Extents, Rules};
use reknit_ir::{Const, ConstData, Kernel, Module, Scalar, Space, Span, Type, TypeData, Var};
use rustc_hash::FxHashMap;

use super::Fault;
use super::briefs::Briefs;
use super::code::ScalarBytes;
use super::races::History;
use super::registers::{LaneId, Row};
use super::table::Paged;
use crate::bits;
use crate::image::{self, Sampler, Shape};

/// The most bytes in one shared variable or constant table.
const MAX_BYTES: u64 = 1 << 26;

/// The contents of one variable.
#[derive(Default)]
pub struct Storage {
    pub bytes: Vec<u8>,
    /// Whether it is a workgroup's shared memory.
    pub shared: bool,
    /// Whether the kernel can write it. Only then does it have histories.
    pub writable: bool,
    /// Whether lanes may race to write the same value.
    pub has_same_value_races: bool,
    /// There is one history for every `1 << history_shift` bytes, so no two scalars share one.
    history_shift: u32,
    has_views: bool,
    /// The records of accesses, by [`Self::scalar_index`]. Shared memory is small and busy, and has no briefs.
    pub briefs: Briefs,
    pub histories: Paged<History>,
}

impl Storage {
    /// The bits of a little-endian scalar.
    #[inline]
    pub fn read(&self, offset: usize, size: usize) -> u64 {
        bits::read(&self.bytes[offset..offset + size])
    }

    #[inline]
    pub fn write(&mut self, offset: usize, size: usize, bits: u64) {
        bits::write(&mut self.bytes[offset..offset + size], bits);
    }

    /// Reads a scalar for each of some lanes, from its address into its cell of `values`.
    pub fn gather(&self, ids: &[LaneId], addresses: &Row, scalar: ScalarBytes, values: &Row) {
        let (bytes, values) = (&self.bytes[..], &values[..addresses.len()]);
        for &id in ids {
            let offset = addresses[id].get() as usize + scalar.offset;
            values[id].set(bits::read(&bytes[offset..offset + scalar.size]));
        }
    }

    /// The opposite of [`Self::gather`].
    pub fn scatter(&mut self, ids: &[LaneId], addresses: &Row, scalar: ScalarBytes, values: &Row) {
        let (bytes, values) = (&mut self.bytes[..], &values[..addresses.len()]);
        for &id in ids {
            let offset = addresses[id].get() as usize + scalar.offset;
            bits::write(&mut bytes[offset..offset + scalar.size], values[id].get());
        }
    }

    /// In a buffer with views, the bytes that share one history.
    pub fn part_size(&self) -> Option<usize> {
        self.has_views.then_some(1 << self.history_shift)
    }

    /// The number of the scalar at an offset.
    pub fn scalar_index(&self, offset: usize) -> usize {
        offset >> self.history_shift
    }
}

/// All variables but the local ones. It holds the dispatch's buffers until it is dropped.
pub struct Memory<'m> {
    pub module: &'m Module,
    /// The contents of each variable, by its number.
    pub storage: Vec<Storage>,
    buffers: Vec<LentBuffer<'m>>,
    /// The layout of each type everywhere but in uniform buffers.
    std430: Extents,
    /// The layout of each type in uniform buffers.
    std140: Extents,
    /// The results of [`Self::scalars`] so far.
    scalars: FxHashMap<(Option<Rules>, Type), Rc<[ScalarBytes]>>,
}

/// A buffer of the dispatch.
struct LentBuffer<'m> {
    var: Var,
    /// The vector that its bytes were taken from.
    home: &'m mut Vec<u8>,
    /// How many those were, before any padding.
    len: usize,
}

impl Drop for Memory<'_> {
    /// Gives the buffers back to the dispatch, after a fault too.
    fn drop(&mut self) {
        for LentBuffer { var, home, len } in &mut self.buffers {
            std::mem::swap(*home, &mut self.storage[var.as_u32() as usize].bytes);
            home.truncate(*len);
        }
    }
}

impl<'m> Memory<'m> {
    /// Takes over the inputs of a dispatch, if they fit the kernel's parameters.
    pub fn new(
        module: &'m Module,
        kernel: &Kernel,
        inputs: &'m mut Dispatch,
    ) -> Result<Self, Fault> {
        let name = module.name(kernel);
        let (wanted, given) = (kernel.buffers.len(), inputs.buffers.len());
        if wanted != given {
            let message = format!("`{name}` takes {wanted} buffers, but the dispatch has {given}");
            return Err(Fault::new(message, Span::default()));
        }
        let interface = module.interface(kernel);
        let (wanted, given) = (interface.values_size() as usize, inputs.push.len());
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
        for ((&var, bytes), buffer) in
            kernel.buffers.iter().zip(&mut inputs.buffers).zip(&interface.buffers)
        {
            let data = &module.vars[var];
            let name = &data.name;
            let (wanted, given) = (memory.extents(var)[data.ty].size, bytes.len());
            if (given as u64) < wanted {
                let message = format!("`{name}` takes {wanted} bytes, but its buffer has {given}");
                return Err(Fault::new(message, data.span));
            }
            if let TypeData::Opaque(ty) = module.types[data.ty] {
                image::check(ty, bytes)
                    .map_err(|cause| Fault::new(format!("`{name}`: {cause}"), data.span))?;
            }
            if buffer.is_packed {
                bytes.resize(given.next_multiple_of(4), 0);
            }
            memory.install(var, std::mem::take(bytes));
            memory.buffers.push(LentBuffer { var, home: bytes, len: given });
        }
        Ok(memory)
    }

    /// Makes `bytes` the contents of a variable.
    fn install(&mut self, var: Var, bytes: Vec<u8>) {
        let data = &self.module.vars[var];
        let shared = data.space == Space::Shared;
        let writable = shared || data.is_writable_buffer();
        let types = &self.module.types;
        let views = self
            .module
            .vars
            .values()
            .filter(|view| writable && !shared && view.viewed == Some(var));
        let has_views = views.clone().next().is_some();
        let is_held =
            |scalar: &Scalar| views.clone().chain([data]).any(|each| types.holds(each.ty, *scalar));
        let sizes = Scalar::ALL
            .into_iter()
            .filter(is_held)
            .map(|scalar| self.std430[scalar.into()].size as usize);
        let least_size = match types[data.ty] {
            TypeData::Opaque(Opaque::Image(_, format)) => image::texel::size(format),
            _ => sizes.min().unwrap_or(4),
        };
        let history_shift = least_size.ilog2();
        let has_same_value_races = data.has_same_value_races;
        self.storage[var.as_u32() as usize] = Storage {
            bytes,
            shared,
            writable,
            has_same_value_races,
            history_shift,
            has_views,
            ..Storage::default()
        };
    }

    /// Makes room for a shared variable or a constant table, unless that has been done. It does
    /// nothing for a variable that the host supplies.
    pub fn allocate(&mut self, var: Var) -> Result<(), Fault> {
        let data = &self.module.vars[var];
        let index = var.as_u32() as usize;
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
            let scalars = self.scalars(var, data.ty);
            for (scalar, bits) in scalars.iter().zip(flatten(self.module, table)) {
                self.storage[index].write(scalar.offset, scalar.size, bits);
            }
        }
        Ok(())
    }

    /// The layout that types have inside a variable.
    pub fn extents(&self, var: Var) -> &Extents {
        match Rules::of(self.module.vars[var].space) {
            Some(Rules::Std140) => &self.std140,
            _ => &self.std430,
        }
    }

    fn bytes(&self, var: Var) -> &[u8] {
        &self.storage[self.module.owner(var).as_u32() as usize].bytes
    }

    /// The number of elements in the slice that a buffer is or ends in.
    pub fn len(&self, var: Var) -> u64 {
        let (ty, extents) = (self.module.vars[var].ty, self.extents(var));
        let stride = self.module.types.items(ty).map_or(0, |items| extents[items].stride);
        (self.bytes(var).len() as u64)
            .saturating_sub(extents[ty].size)
            .checked_div(stride)
            .unwrap_or(0)
    }

    /// The shape of an image or a texture of the kernel.
    pub fn shape(&self, var: Var) -> Shape {
        let TypeData::Opaque(ty) = self.module.types[self.module.vars[var].ty] else {
            unreachable!("it is an image")
        };
        Shape::of(ty, self.bytes(var)).expect("the inputs have been checked")
    }

    pub fn sampler(&self, var: Var) -> Sampler {
        Sampler::of(self.bytes(var)).expect("the inputs have been checked")
    }

    /// The offset and size of each scalar in a part of `var` that has type `ty`.
    pub fn scalars(&mut self, var: Var, ty: Type) -> Rc<[ScalarBytes]> {
        let key = (Rules::of(self.module.vars[var].space), ty);
        if let Some(known) = self.scalars.get(&key) {
            return known.clone();
        }
        let types = &self.module.types;
        let extents = self.extents(var);
        let mut scalars = Vec::new();
        let mut stack = vec![(0, ty)];
        while let Some((start, ty)) = stack.pop() {
            let extent = &extents[ty];
            if let TypeData::Scalar(_) = types[ty] {
                scalars.push(ScalarBytes { offset: start as usize, size: extent.size as usize });
            }
            // The last member is pushed first, so that the scalars come out in order.
            for index in (0..types.member_count(ty)).rev() {
                let Some(member) = types.member(ty, index) else { continue };
                // A struct lists the offsets of its fields. Other members lie a stride apart.
                let field_offset = extent.offsets.get(index as usize).copied();
                let offset = field_offset.unwrap_or(extent.stride * u64::from(index));
                stack.push((start + offset, member));
            }
        }
        self.scalars.entry(key).or_insert(scalars.into()).clone()
    }

    /// The scalar at an offset as source would name it, such as `bodies[3].position.x`.
    pub fn name(&self, var: Var, offset: usize) -> String {
        let types = &self.module.types;
        let data = &self.module.vars[var];
        let mut name = data.name.to_string();
        let mut ty = data.ty;
        if let TypeData::Opaque(_) = types[ty] {
            let shape = self.shape(var);
            return name + &shape.show_texel((offset - Shape::HEADER) / shape.texel_size());
        }
        let mut offset = offset as u64;
        // Each round goes into the member that holds the offset, until the type is a scalar.
        loop {
            let extent = &self.extents(var)[ty];
            let index = match extent.offsets.iter().rposition(|&start| start <= offset) {
                Some(field) => field as u64,
                None => offset / extent.stride.max(1),
            };
            let Some(member) = types.member(ty, index as u32) else { return name };
            name += &match &types[ty] {
                TypeData::Struct(_, fields) => Cow::from(format!(".{}", fields[index as usize].0)),
                // A view can reach the padding after a vector too.
                TypeData::Vector(_, len) if index >= u64::from(*len) => return name,
                TypeData::Vector(..) => [".x", ".y", ".z", ".w"][index as usize].into(),
                _ => format!("[{index}]").into(),
            };
            offset -= extent.offsets.get(index as usize).copied().unwrap_or(index * extent.stride);
            ty = member;
        }
    }
}

/// The bits of each scalar in a constant; zeros where it is undefined.
pub fn flatten(module: &Module, constant: Const) -> Vec<u64> {
    let mut scalars = Vec::new();
    let mut stack = vec![constant];
    while let Some(constant) = stack.pop() {
        match &module.consts[constant] {
            ConstData::Bits(bits) => scalars.push(*bits),
            ConstData::Members(members) => stack.extend(members.iter().rev()),
            ConstData::Zero | ConstData::Undefined => {
                let count = module.types.scalar_count(module.consts.ty(constant));
                scalars.resize(scalars.len() + count as usize, 0);
            }
        }
    }
    scalars
}
