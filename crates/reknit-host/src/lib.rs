#![doc = include_str!("../README.md")]
#![no_std]

use core::ffi::CStr;

pub use bytemuck;
#[cfg(feature = "macro")]
pub use reknit_macros::include_kernels;

/// What a kernel's compute pipeline is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// The SPIR-V module, which all kernels of a file share.
    pub words: &'static [u32],
    /// The name of the entry point.
    pub name: &'static str,
    /// The same, as Vulkan takes it.
    pub c_name: &'static CStr,
    /// The lanes in a workgroup, by dimension, with the overrides at their defaults.
    pub workgroup: [u32; 3],
    /// Its buffers, in source order.
    pub bindings: &'static [Binding],
    /// The size of its `Values` if those are push constants, and otherwise 0.
    pub push_size: u32,
    /// For WebGPU, which has no push constants, the uniform buffer that holds its `Values`.
    pub value_binding: Option<Binding>,
    /// The name of the entry point in `WGSL`. It is `name` wherever WGSL allows that.
    pub wgsl_name: &'static str,
}

/// Where a buffer is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Binding {
    /// The parameter's name.
    pub name: &'static str,
    /// The descriptor set, or in wgpu the bind group.
    pub set: u32,
    /// The binding in the set.
    pub index: u32,
    /// The kind of buffer.
    pub kind: BufferKind,
    /// Whether it must be bound as whole words of four bytes, because of `narrow = "packed"`.
    pub is_packed: bool,
    /// What it is, if it is an image or a texture.
    pub image: Option<Image>,
}

/// The type of an image or of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Image {
    /// The kind of view that is bound.
    pub dimension: Dimension,
    /// An image's format as wgpu names it, such as `Rgba8Unorm`. For a texture it is `f32`, `u32` or `i32`.
    pub texel: &'static str,
    /// An image's `VkFormat`; 0 for a texture, which may have any.
    pub vk_format: u32,
}

/// The shape of an image or of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Dimension {
    D1,
    D2,
    D3,
    D2Array,
    Cube,
}

/// The first fields of a struct that ends in a slice. In its buffer, the items follow with no gap.
pub trait Header: bytemuck::Pod {
    /// An element of the slice.
    type Item: bytemuck::Pod;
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

/// A specialization constant. Vulkan takes a `bool` in four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Override<T> {
    /// Its `constantID`. In decimal, it is also its key among wgpu's pipeline constants.
    pub id: u32,
    /// Its value unless the host sets it.
    pub default: T,
}

// Generated code calls the constructors, and may be kept under version control. So they never
// change: a new field gets a method of its own.

impl Kernel {
    #[doc(hidden)]
    pub const fn new(
        words: &'static [u32],
        c_name: &'static CStr,
        workgroup: [u32; 3],
        bindings: &'static [Binding],
        push_size: u32,
    ) -> Self {
        let Ok(name) = c_name.to_str() else { panic!("a kernel's name is UTF-8") };
        Self {
            words,
            name,
            c_name,
            workgroup,
            bindings,
            push_size,
            value_binding: None,
            wgsl_name: name,
        }
    }

    #[doc(hidden)]
    pub const fn for_webgpu(self, wgsl_name: &'static str, value_binding: Option<Binding>) -> Self {
        Self { wgsl_name, value_binding, ..self }
    }
}

impl Binding {
    #[doc(hidden)]
    pub const fn new(name: &'static str, set: u32, index: u32, kind: BufferKind) -> Self {
        Self { name, set, index, kind, is_packed: false, image: None }
    }

    #[doc(hidden)]
    pub const fn packed(self) -> Self {
        Self { is_packed: true, ..self }
    }

    #[doc(hidden)]
    pub const fn with_image(
        self,
        dimension: Dimension,
        texel: &'static str,
        vk_format: u32,
    ) -> Self {
        Self { image: Some(Image { dimension, texel, vk_format }), ..self }
    }
}

impl<T> Override<T> {
    #[doc(hidden)]
    pub const fn new(id: u32, default: T) -> Self {
        Self { id, default }
    }
}
