//! Where the parts of a type lie in a buffer, by the std430 and std140 rules of Vulkan.

use crate::host::BufferKind;
use crate::{Class, Space, Type, TypeData, Types};

/// A set of layout rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rules {
    /// For storage buffers and push constants.
    Std430,
    /// For uniform buffers: arrays and structs are aligned to 16 bytes.
    Std140,
}

impl Rules {
    /// The rules for a variable; `None` if the host does not see it.
    pub fn of(space: Space) -> Option<Self> {
        match space {
            Space::Buffer(binding) if binding.kind == BufferKind::Uniform => Some(Self::Std140),
            Space::Buffer(_) | Space::Push => Some(Self::Std430),
            Space::Shared | Space::Local | Space::Constant(_) => None,
        }
    }
}

/// The measures of one type, in bytes. A size too large for a `u64` is `u64::MAX`.
#[derive(Clone, Debug, Default)]
pub struct Extent {
    /// Its size; 0 for a slice, and for a struct that ends in one, the offset of that.
    pub size: u64,
    /// What its offset must be a multiple of.
    pub align: u64,
    /// The distance between the members of a vector, array or slice.
    pub stride: u64,
    /// The offsets of a struct's fields.
    pub offsets: Vec<u64>,
}

/// The measures of all of a module's types under one set of rules.
#[derive(Clone, Debug)]
pub struct Extents(Vec<Extent>);

impl std::ops::Index<Type> for Extents {
    type Output = Extent;

    fn index(&self, ty: Type) -> &Extent {
        &self.0[ty.as_u32() as usize]
    }
}

impl Extents {
    /// Measures every type. A `bool`, which no buffer holds, counts as four bytes.
    pub fn new(types: &Types, rules: Rules) -> Self {
        Self::widened(types, rules, Class::default())
    }

    /// The same, where the scalars of a class count as four bytes too.
    pub fn widened(types: &Types, rules: Rules, widened: Class) -> Self {
        let least_align = if rules == Rules::Std140 { 16 } else { 1 };
        let mut all = Self(Vec::with_capacity(types.iter().len()));
        // Each type comes after its members, so those have been measured.
        for ty in types.iter() {
            let extent = match &types[ty] {
                TypeData::Unit | TypeData::Opaque(_) | TypeData::Tile(_) => {
                    Extent { align: 1, ..Extent::default() }
                }
                TypeData::Scalar(scalar) | TypeData::Vector(scalar, _) => {
                    let is_word = widened.or(Class::BOOL).contains(*scalar);
                    let stride = if is_word { 4 } else { u64::from(scalar.width() / 8) };
                    let components = u64::from(ty.components());
                    // A vector of three is aligned as one of four.
                    let align = stride * components.next_power_of_two();
                    Extent { size: stride * components, align, stride, offsets: Vec::new() }
                }
                TypeData::Array(element, _) | TypeData::Slice(element) => {
                    let align = all[*element].align.max(least_align);
                    let stride = round_up(all[*element].size, align);
                    let size = stride.saturating_mul(types.member_count(ty).into());
                    Extent { size, align, stride, offsets: Vec::new() }
                }
                TypeData::Struct(_, fields) => {
                    let mut whole = Extent { align: least_align, ..Extent::default() };
                    for field in fields.iter().map(|&(_, field)| &all[field]) {
                        let offset = round_up(whole.size, field.align);
                        whole.offsets.push(offset);
                        whole.size = offset.saturating_add(field.size);
                        whole.align = whole.align.max(field.align);
                    }
                    if types.items(ty).is_none() {
                        whole.size = round_up(whole.size, whole.align);
                    }
                    whole
                }
            };
            all.0.push(extent);
        }
        all
    }
}

fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}
