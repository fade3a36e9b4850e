//! What the host sees of a kernel: its parameters, with their bindings and byte layouts.

use crate::Scalar;

/// A kernel as the host calls it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    /// The name of the entry point.
    pub name: String,
    /// The lanes in a workgroup, by dimension.
    pub workgroup: [u32; 3],
    /// The reference parameters, in source order.
    pub buffers: Vec<Buffer>,
    /// The value parameters, in source order, at their offsets in the push-constant block.
    pub values: Vec<Field>,
    /// The size of the push-constant block in bytes, a multiple of 4; 0 when there is none.
    pub push_size: u32,
    /// Whether the result depends on the size of the dispatch.
    pub groups: Groups,
}

/// What a kernel asks of the number of workgroups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Groups {
    /// The number is part of its input.
    #[default]
    Given,
    /// It is made of `par` loops. Any number gives the same result, and they share the work.
    Any,
    /// It is made of `par` loops. Any number gives the same result, but no sooner than one.
    OneSuffices,
}

/// A reference parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The parameter's name.
    pub name: String,
    /// Where the host binds it.
    pub binding: Binding,
    /// What it holds.
    pub layout: Layout,
}

/// A place in a descriptor set, and the kind of buffer that goes there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// The descriptor set.
    pub set: u32,
    /// The binding in the set.
    pub index: u32,
    /// The kind of buffer.
    pub kind: BufferKind,
}

/// How a kernel uses a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BufferKind {
    /// A storage buffer that is only read.
    Read,
    /// A storage buffer that may be written.
    Write,
    /// A uniform buffer.
    Uniform,
}

/// A type with the place of each of its parts, in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// A number.
    Scalar(Scalar),
    /// Two to four numbers with no gaps.
    Vector(Scalar, u32),
    /// Elements at equal distances.
    Array {
        /// One element.
        element: Box<Layout>,
        /// The distance from one element to the next.
        stride: u32,
        /// How many there are; `None` for a slice, which fills its buffer.
        len: Option<u32>,
    },
    /// Named fields.
    Struct {
        /// The struct's name.
        name: String,
        /// The fields, in source order.
        fields: Vec<Field>,
        /// The size, with the padding at the end.
        size: u32,
    },
}

/// A field of a struct, or a value parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its distance from the start of the struct or block.
    pub offset: u32,
    /// What it holds.
    pub layout: Layout,
}

/// The inputs of one dispatch, as little-endian bytes. A run updates the buffers in place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch {
    /// The workgroups, by dimension.
    pub groups: [u32; 3],
    /// The contents of each of [`Interface::buffers`].
    pub buffers: Vec<Vec<u8>>,
    /// The push-constant block.
    pub push: Vec<u8>,
}
