//! What the host sees of a kernel: its parameters, with their bindings and byte layouts.

mod sizing;

pub(crate) use self::sizing::{SharedVariable, Sizing};
pub use crate::overrides::Override;
pub use crate::types::host_scalar::Scalar;
pub use crate::types::opaque::{Dimension, Opaque, TexelFormat};

/// A kernel as the host calls it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interface {
    /// The name of the entry point.
    pub name: String,
    /// The lanes in a workgroup, by dimension, with all specialization constants at their defaults.
    pub workgroup: [u32; 3],
    /// The reference parameters, in source order.
    pub buffers: Vec<Buffer>,
    /// The value parameters, in source order, at their offsets in the push-constant block or in
    /// [`Self::value_buffer`].
    pub values: Vec<Field>,
    /// The size of the push-constant block in bytes, a multiple of 4; 0 when there is none.
    pub push_size: u32,
    /// For WebGPU, which has no push constants, the uniform buffer that holds the value parameters.
    pub value_buffer: Option<Buffer>,
    /// For WebGPU, the name of the entry point in the WGSL. It is `name` wherever WGSL allows that.
    pub wgsl_name: Option<String>,
    /// How the host should choose the number of workgroups.
    pub groups: Groups,
    /// The specialization constants of its module, by id. The source calls them overrides.
    pub overrides: Vec<Override>,
    /// How its sizes follow from the overrides. It is `None` if there is nothing to work out, since
    /// the workgroup's size is fixed and the module has no shared memory, and after [`Self::new`].
    pub(crate) sizing: Option<Sizing>,
}

impl Interface {
    /// A kernel with no parameters.
    pub fn new(name: impl Into<String>, workgroup: [u32; 3]) -> Self {
        Self {
            name: name.into(),
            workgroup,
            buffers: Vec::new(),
            values: Vec::new(),
            push_size: 0,
            value_buffer: None,
            wgsl_name: None,
            groups: Groups::Given,
            overrides: Vec::new(),
            sizing: None,
        }
    }

    /// The bytes that the value parameters take, wherever they are.
    pub fn values_size(&self) -> u32 {
        self.value_buffer.as_ref().and_then(|buffer| buffer.layout.size()).unwrap_or(self.push_size)
    }
}

/// A kernel's sizes, for one choice of its overrides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sizes {
    /// The lanes in a workgroup, by dimension.
    pub workgroup: [u32; 3],
    /// The bytes of shared memory, laid out std430 as Vulkan counts them. It is `None` for an
    /// interface from [`Interface::new`], and where a module has neither shared memory nor a
    /// workgroup that overrides size.
    pub shared_bytes: Option<u64>,
}

/// Why a choice of overrides gives a kernel no size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SizeError(pub(crate) String);

impl std::fmt::Display for SizeError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SizeError {}

/// What a kernel asks of the number of workgroups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Groups {
    /// Each lane finds its work by its own id, so the host must dispatch enough to cover the data.
    #[default]
    Given,
    /// The kernel is made of `par` loops, whose iterations the compiler divides among the lanes. Any
    /// number of workgroups gives the same result, and they share the work.
    Any,
    /// The same, but its loops all run within one workgroup, so more than one is no faster.
    OneSuffices,
}

/// A reference parameter of a kernel: a buffer, or an image, a texture or a sampler.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// The parameter's name.
    pub name: String,
    /// Where the host binds it.
    pub binding: Binding,
    /// What it holds.
    pub layout: Layout,
    /// Whether it holds narrow numbers under [`Narrow::Packed`]. It must then be bound as whole words of
    /// four bytes, and a slice's length counts that padding.
    pub is_packed: bool,
}

/// How a module gets at the numbers of 8 and 16 bits in its buffers. The bytes are the same either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Narrow {
    /// By the device's own loads and stores, which are optional features.
    #[default]
    Native,
    /// As parts of 32-bit words, which every device can do.
    Packed,
}

impl Narrow {
    /// Both.
    pub const ALL: &[Self] = &[Self::Native, Self::Packed];

    /// Its name for `--narrow`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Packed => "packed",
        }
    }
}

impl Buffer {
    /// A buffer with these parts.
    pub fn new(name: impl Into<String>, binding: Binding, layout: Layout) -> Self {
        Self { name: name.into(), binding, layout, is_packed: false }
    }
}

/// A place in a descriptor set, and the kind of buffer that goes there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Binding {
    /// The descriptor set.
    pub set: u32,
    /// The binding in the set.
    pub index: u32,
    /// The kind of buffer.
    pub kind: BufferKind,
}

impl Binding {
    /// A binding with these parts.
    pub const fn new(set: u32, index: u32, kind: BufferKind) -> Self {
        Self { set, index, kind }
    }
}

/// How a kernel uses a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BufferKind {
    /// A storage buffer that is only read.
    Read,
    /// A storage buffer that may be written.
    Write,
    /// A uniform buffer.
    Uniform,
    /// A storage image that is only read.
    ReadImage,
    /// A storage image that may be written, and is never read.
    WriteImage,
    /// A storage image that is read, and may be written.
    ReadWriteImage,
    /// A sampled image.
    Texture,
    /// A sampler.
    Sampler,
}

impl BufferKind {
    /// Whether the kernel may change it.
    pub fn is_writable(self) -> bool {
        matches!(self, Self::Write | Self::WriteImage | Self::ReadWriteImage)
    }
}

/// A type with the place of each of its parts, in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// A number.
    Scalar(Scalar),
    /// Two to four numbers with no gaps.
    Vector(Scalar, u32),
    /// Elements at equal distances.
    #[non_exhaustive]
    Array {
        /// One element.
        element: Box<Layout>,
        /// The distance from one element to the next.
        stride: u32,
        /// How many there are; `None` for a slice, which fills its buffer.
        len: Option<u32>,
    },
    /// Named fields.
    #[non_exhaustive]
    Struct {
        /// The struct's name.
        name: String,
        /// The fields, in source order.
        fields: Vec<Field>,
        /// The size, with the padding at the end. If the last field is a slice, it is that field's offset.
        size: u32,
    },
    /// An image, a texture or a sampler, whose bytes only the driver knows.
    Opaque(Opaque),
}

impl Layout {
    /// An array, or without a length a slice.
    pub fn array(element: Self, stride: u32, len: Option<u32>) -> Self {
        Self::Array { element: element.into(), stride, len }
    }

    /// A struct.
    pub fn structure(name: impl Into<String>, fields: Vec<Field>, size: u32) -> Self {
        Self::Struct { name: name.into(), fields, size }
    }

    /// Its size in bytes; `None` for a slice, a struct that ends in one, and what is opaque.
    pub fn size(&self) -> Option<u32> {
        match *self {
            Self::Scalar(scalar) => Some(scalar.width() / 8),
            Self::Vector(scalar, len) => Some(scalar.width() / 8 * len),
            Self::Array { stride, len, .. } => len.map(|len| len.saturating_mul(stride)),
            Self::Struct { size, ref fields, .. } => match fields.last() {
                Some(Field { layout: Self::Array { len: None, .. }, .. }) => None,
                _ => Some(size),
            },
            Self::Opaque(_) => None,
        }
    }
}

/// A field of a struct, or a value parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its distance from the start of the struct or block.
    pub offset: u32,
    /// What it holds.
    pub layout: Layout,
}

impl Field {
    /// A field with these parts.
    pub fn new(name: impl Into<String>, offset: u32, layout: Layout) -> Self {
        Self { name: name.into(), offset, layout }
    }
}

/// The inputs of one dispatch, as little-endian bytes. A run updates the buffers in place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dispatch {
    /// The workgroups, by dimension.
    pub groups: [u32; 3],
    /// The contents of each of [`Interface::buffers`].
    pub buffers: Vec<Vec<u8>>,
    /// The value parameters: the push-constant block, or the contents of [`Interface::value_buffer`].
    pub push: Vec<u8>,
    /// The id and the bits of each override that does not keep its default.
    pub overrides: Vec<(u32, u64)>,
}
