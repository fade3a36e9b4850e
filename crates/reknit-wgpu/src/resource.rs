//! What buffers, images and samplers are made of, without their Rust types. Each lives either on a device or, for
//! the interpreter, on the host. A clone is a second handle to the same memory.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use reknit_host::Dimension;

use crate::Error;

/// A resource, in the form that one kind of `Gpu` has.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "interpreter"), allow(dead_code))]
pub enum Home<OnDevice, OnHost> {
    Device(OnDevice),
    Host(OnHost),
}

impl<OnDevice, OnHost> Home<OnDevice, OnHost> {
    pub fn on_device(&self) -> Result<&OnDevice, Error> {
        match self {
            Self::Device(resource) => Ok(resource),
            Self::Host(_) => Err(Error::new("a device cannot use what the interpreter has made")),
        }
    }

    #[cfg(feature = "interpreter")]
    pub fn on_host(&self) -> Result<&OnHost, Error> {
        match self {
            Self::Host(resource) => Ok(resource),
            Self::Device(_) => Err(Error::new("the interpreter cannot use what a device has made")),
        }
    }
}

/// Memory of the interpreter.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "interpreter"), allow(dead_code))]
pub struct Bytes(pub Arc<Mutex<Vec<u8>>>);

#[cfg(feature = "interpreter")]
impl Bytes {
    pub fn zeros(len: usize) -> Self {
        Self(Arc::new(Mutex::new(vec![0; len])))
    }

    pub fn lock(&self) -> std::sync::MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

/// The memory of a buffer.
pub type Memory = Home<wgpu::Buffer, Bytes>;

/// Some of the levels of an image.
#[derive(Clone, Debug)]
pub struct Texels {
    /// On the host, each level of the whole image has its own bytes.
    pub home: Home<wgpu::TextureView, Vec<Bytes>>,
    pub format: wgpu::TextureFormat,
    pub dimension: Dimension,
    /// The size of the first of `levels`.
    pub size: [u32; 3],
    pub levels: Range<u32>,
}

impl Texels {
    /// The name of the format, which is the same in wgpu and in kernels.
    pub fn format_name(&self) -> String {
        format!("{:?}", self.format)
    }

    /// The size of the level that comes so many after the first. Layers do not shrink.
    pub fn level_size(&self, after: u32) -> [u32; 3] {
        let [width, height, depth] = self.size.map(|len| (len >> after).max(1));
        [width, height, if self.dimension == Dimension::D3 { depth } else { self.size[2] }]
    }

    /// The bytes of one texel.
    pub fn texel_size(&self) -> Result<u32, Error> {
        match self.format.block_copy_size(None) {
            Some(size) if !self.format.is_compressed() => Ok(size),
            _ => Err(Error::new(format!("the texels of `{:?}` have no plain bytes", self.format))),
        }
    }
}

/// How a sampler works.
pub type Sampling = Home<wgpu::Sampler, (wgpu::FilterMode, wgpu::AddressMode)>;

/// What a kernel gets for a reference parameter.
#[derive(Clone, Debug)]
pub enum Resource {
    /// The first `size` bytes of a buffer. `is_empty` says that it lacks the one element that wgpu demands.
    /// `least` is a size that every argument for the parameter has, if one is known.
    Buffer {
        memory: Memory,
        size: u64,
        is_empty: bool,
        least: Option<std::num::NonZero<u64>>,
    },
    Image(Box<Texels>),
    Sampler(Sampling),
}
