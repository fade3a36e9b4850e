//! What the output of `include_kernels!` is made of. Only that macro's code uses it, so it is not a stable API.

use std::num::NonZero;

use bytemuck::Pod;
use reknit_host::{Header, Kernel};

use crate::resource::Resource;
use crate::{Buffer, HeaderBuffer, Image, Sampler};

/// One file of kernels.
#[derive(Debug)]
pub struct Program {
    #[cfg(target_family = "wasm")]
    pub(crate) wgsl: Option<&'static str>,
    pub(crate) features: wgpu::Features,
    /// How many overrides it has. Their ids count from 0.
    pub(crate) overrides: u32,
    #[cfg(feature = "interpreter")]
    pub(crate) source: Source,
}

impl Program {
    /// Keeps only what this build can use, so that the linker drops the rest.
    #[allow(unused_variables)]
    pub const fn new(
        wgsl: Option<&'static str>,
        features: wgpu::Features,
        overrides: u32,
        source: Source,
    ) -> Self {
        Self {
            #[cfg(target_family = "wasm")]
            wgsl,
            features,
            overrides,
            #[cfg(feature = "interpreter")]
            source,
        }
    }
}

/// What the interpreter compiles a program from. The options are those that can change a result.
#[derive(Debug)]
pub struct Source {
    /// Each file's name and bytes. The root comes first.
    pub files: &'static [(&'static str, &'static [u8])],
    pub defines: &'static [(&'static str, &'static str)],
    /// Empty for all the kernels.
    pub entry: &'static str,
    pub target: &'static str,
    pub narrow: &'static str,
    pub bounds_checks: bool,
}

/// One kernel of a program. It is a `static`, so its address stands for the kernel.
#[derive(Debug)]
pub struct Entry {
    pub program: &'static Program,
    pub kernel: Kernel,
    pub groups: Groups,
}

/// What a kernel asks of the number of workgroups, as in its reflection.
#[derive(Clone, Copy, Debug)]
pub enum Groups {
    Any,
    OneSuffices,
    Given,
}

/// The argument for a reference parameter.
#[derive(Clone, Debug)]
pub struct Argument(pub(crate) Resource);

impl Argument {
    pub fn slice<T: Pod>(buffer: &Buffer<T>) -> Self {
        // A kernel takes a slice's length from the bound size, which wgpu wants in whole words.
        let size = buffer.size().next_multiple_of(4);
        let least = NonZero::new((size_of::<T>() as u64).next_multiple_of(4));
        Self(Resource::Buffer {
            memory: buffer.memory.clone(),
            size,
            is_empty: buffer.is_empty(),
            least,
        })
    }

    pub fn value<T: Pod>(buffer: &Buffer<T>) -> Self {
        // WGSL counts the padding after a `vec3`. A buffer of the user's own may end before it.
        let padded = (size_of::<T>() as u64).next_multiple_of(16);
        let size = buffer.as_wgpu().map_or(padded, |whole| padded.min(whole.size()));
        Self(Resource::Buffer {
            memory: buffer.memory.clone(),
            size,
            is_empty: buffer.is_empty(),
            least: None,
        })
    }

    pub fn with_header<H: Header>(buffer: &HeaderBuffer<H>) -> Self {
        let size = buffer.size().next_multiple_of(4);
        Self(Resource::Buffer {
            memory: buffer.memory.clone(),
            size,
            is_empty: !buffer.has_items(),
            least: None,
        })
    }

    pub fn image(image: &Image) -> Self {
        Self(Resource::Image(Box::new(image.0.clone())))
    }

    pub fn sampler(sampler: &Sampler) -> Self {
        Self(Resource::Sampler(sampler.0.clone()))
    }
}
