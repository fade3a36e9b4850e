//! Describes a module's kernels to the host: their bindings, and the byte layout of each parameter.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::host::{Buffer, BufferKind, Field, Interface, Layout, Narrow, SharedVariable, Sizing};
use crate::layout::{Extents, Rules};
use crate::{Class, Kernel, Module, Space, Span, Type, TypeData, Types, Var};

/// The limit on the size of all kernels' [`Layout`]s together. Each occurrence of a type in them is
/// one part, and a name counts as one more for each 64 bytes.
pub const MOST_PARTS: usize = 250_000;

impl Module {
    /// What the host sees of a kernel.
    pub fn interface(&self, kernel: &Kernel) -> Interface {
        Describer::new(self).interface(kernel)
    }

    /// What the host sees of each kernel.
    ///
    /// # Errors
    /// If they would have more than [`MOST_PARTS`], the span of the parameter that passes the
    /// limit.
    pub fn interfaces(&self) -> Result<Vec<Interface>, Span> {
        let parts = count_parts(&self.types);
        let mut total = 0;
        for kernel in &self.kernels {
            for &var in kernel.buffers.iter().chain(&kernel.push) {
                total += parts[self.vars[var].ty];
                if total > MOST_PARTS {
                    return Err(self.vars[var].span);
                }
            }
        }
        let describer = Describer::new(self);
        Ok(self.kernels.iter().map(|kernel| describer.interface(kernel)).collect())
    }
}

/// The size of each type's [`Layout`], up to a little over the limit. A layout is a tree, so for
/// structs that each hold two of the one before, it is exponentially larger than their source.
fn count_parts(types: &Types) -> SecondaryMap<Type, usize> {
    let mut parts = SecondaryMap::<Type, usize>::new();
    for ty in types.iter() {
        let inner = match &types[ty] {
            TypeData::Array(element, _) | TypeData::Slice(element) => parts[*element],
            TypeData::Struct(name, fields) => {
                let fields = fields.iter().map(|(name, ty)| name.len() / 64 + parts[*ty]);
                name.len() / 64 + fields.sum::<usize>()
            }
            TypeData::Unit
            | TypeData::Scalar(_)
            | TypeData::Vector(..)
            | TypeData::Opaque(_)
            | TypeData::Tile(_) => 0,
        };
        parts[ty] = inner.min(MOST_PARTS) + 1;
    }
    parts
}

fn needs_sizing(module: &Module, var: Var) -> bool {
    module.vars[var].space == Space::Shared || !module.overrides.lengths[var].is_empty()
}

/// Makes the [`Interface`]s of a module. It holds what is worked out once for all kernels.
struct Describer<'a> {
    module: &'a Module,
    std430: Extents,
    std140: Extents,
    /// The sizes in shared memory.
    shared: Extents,
    /// Whether some variable is one that [`Sizing`] must know of.
    has_sized_variables: bool,
}

impl<'a> Describer<'a> {
    fn new(module: &'a Module) -> Self {
        let is_packed = module.narrow == Narrow::Packed;
        let widened = if is_packed { module.widened() } else { Class::default() };
        Self {
            module,
            std430: Extents::new(&module.types, Rules::Std430),
            std140: Extents::new(&module.types, Rules::Std140),
            shared: Extents::widened(&module.types, Rules::Std430, widened),
            has_sized_variables: module.vars.keys().any(|var| needs_sizing(module, var)),
        }
    }

    fn interface(&self, kernel: &Kernel) -> Interface {
        let module = self.module;
        let value_buffer = kernel.push.and_then(|var| self.buffer(var));
        let values = kernel.push.map_or(Type::UNIT, |var| module.vars[var].ty);
        let (extents, push_size) = match value_buffer {
            Some(_) => (&self.std140, 0),
            None => (&self.std430, self.push_size(values)),
        };
        let needs_sizing = self.has_sized_variables || kernel.overridden.is_some();
        Interface {
            name: module.name(kernel).into(),
            workgroup: kernel.workgroup,
            buffers: kernel.buffers.iter().filter_map(|&var| self.buffer(var)).collect(),
            values: self.fields(extents, values),
            push_size,
            value_buffer,
            wgsl_name: None,
            groups: kernel.groups,
            overrides: module.overrides.given(),
            sizing: needs_sizing.then(|| self.sizing(kernel)),
        }
    }

    /// What the host sees of a variable, if it has a binding.
    fn buffer(&self, var: Var) -> Option<Buffer> {
        let module = self.module;
        let data = &module.vars[var];
        let Space::Buffer(binding) = data.space else { return None };
        let extents = if binding.kind == BufferKind::Uniform { &self.std140 } else { &self.std430 };
        let is_packed =
            module.narrow == Narrow::Packed && module.types.holds_any(data.ty, Class::NARROW);
        let layout = self.layout(extents, data.ty);
        Some(Buffer { name: data.name.to_string(), binding, layout, is_packed })
    }

    fn layout(&self, extents: &Extents, ty: Type) -> Layout {
        let types = &self.module.types;
        let stride = extents[ty].stride as u32;
        match types[ty] {
            TypeData::Scalar(scalar) => Layout::Scalar(scalar.into()),
            TypeData::Vector(scalar, len) => Layout::Vector(scalar.into(), len),
            TypeData::Array(element, len) => {
                Layout::array(self.layout(extents, element), stride, Some(len))
            }
            TypeData::Slice(element) => Layout::array(self.layout(extents, element), stride, None),
            TypeData::Opaque(opaque) => Layout::Opaque(opaque),
            TypeData::Tile(_) => unreachable!("no parameter of a kernel holds a tile"),
            TypeData::Struct(..) | TypeData::Unit => {
                Layout::structure(types.name(ty), self.fields(extents, ty), extents[ty].size as u32)
            }
        }
    }

    /// The fields of a struct; none for any other type.
    fn fields(&self, extents: &Extents, ty: Type) -> Vec<Field> {
        let TypeData::Struct(_, fields) = &self.module.types[ty] else { return Vec::new() };
        let mut described = Vec::new();
        for ((name, field), &offset) in fields.iter().zip(&extents[ty].offsets) {
            described.push(Field::new(&**name, offset as u32, self.layout(extents, *field)));
        }
        described
    }

    /// The end of the last value parameter, rounded up to a whole word as Vulkan asks. The padding
    /// after that does not count, since devices have little room for push constants.
    fn push_size(&self, ty: Type) -> u32 {
        match self.module.types.members(ty).zip(&self.std430[ty].offsets).last() {
            Some((field, offset)) => (offset + self.std430[field].size).next_multiple_of(4) as u32,
            None => 0,
        }
    }

    /// What the host needs to work out a kernel's sizes from its overrides. Vulkan counts only the
    /// shared variables that the kernel uses, laid out std430.
    fn sizing(&self, kernel: &Kernel) -> Sizing {
        let module = self.module;
        let mut used = EntitySet::new();
        for func in module.call_order([kernel.function]) {
            let vars = module.functions[func].insts().filter_map(|inst| inst.op.var());
            used.extend(vars.filter(|&var| needs_sizing(module, var)));
        }
        let mut shared = Vec::new();
        for var in used.iter() {
            let element = &self.shared[module.element(var)];
            let is_shared = module.vars[var].space == Space::Shared;
            shared.push(SharedVariable {
                name: module.vars[var].name.clone(),
                lengths: module.overrides.lengths[var].clone(),
                element_bytes: if is_shared {
                    element.size.next_multiple_of(element.align)
                } else {
                    0
                },
            });
        }
        Sizing::new(&module.overrides, kernel.overridden, shared)
    }
}
