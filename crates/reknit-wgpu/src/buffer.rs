//! Buffers, which know the type of what they hold.

use std::marker::PhantomData;

use bytemuck::Pod;
use reknit_host::Header;

use crate::gpu::{Backend, Gpu};
use crate::resource::{Home, Memory};
use crate::{Error, Result};

/// Values of one type on a [`Gpu`]. It serves for a kernel's `&[T]`, and its first element for a `&T`.
#[derive(Debug)]
pub struct Buffer<T> {
    pub(crate) memory: Memory,
    len: usize,
    element: PhantomData<T>,
}

/// A struct that ends in a slice, on a [`Gpu`].
#[derive(Debug)]
pub struct HeaderBuffer<H> {
    pub(crate) memory: Memory,
    len: usize,
    header: PhantomData<H>,
}

impl<T: Pod> Buffer<T> {
    /// The first `len` elements of a buffer of your own. It needs the usages that its uses do: `STORAGE` or
    /// `UNIFORM` for a kernel, `COPY_SRC` to be read, and `COPY_DST` to be written.
    pub fn from_wgpu(buffer: wgpu::Buffer, len: usize) -> Result<Self> {
        let (needed, size) = (bytes_of::<T>(len).next_multiple_of(4), buffer.size());
        if needed > size {
            return Err(Error::new(format!(
                "{len} elements take {needed} bytes, but the buffer has {size}"
            )));
        }
        Ok(Self { memory: Home::Device(buffer), len, element: PhantomData })
    }

    /// The buffer for your own wgpu code, such as a draw from its vertices. The interpreter has none.
    pub fn as_wgpu(&self) -> Option<&wgpu::Buffer> {
        self.memory.on_device().ok()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn size(&self) -> u64 {
        bytes_of::<T>(self.len)
    }
}

impl<H: Header> HeaderBuffer<H> {
    pub(crate) fn has_items(&self) -> bool {
        self.len > 0
    }

    pub(crate) fn size(&self) -> u64 {
        bytes_of::<H>(1) + bytes_of::<H::Item>(self.len)
    }
}

/// Too large a size stays too large for any device, and can still be rounded up.
fn bytes_of<T>(len: usize) -> u64 {
    (size_of::<T>() as u64).saturating_mul(len as u64).min(1 << 63)
}

impl Gpu {
    /// A new buffer with these elements.
    pub fn upload<T: Pod>(&self, elements: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.zeros(elements.len())?;
        self.write(&mut buffer, elements)?;
        Ok(buffer)
    }

    /// A new buffer of `len` elements, whose bytes are all zero.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer { memory: self.allocate(bytes_of::<T>(len))?, len, element: PhantomData })
    }

    /// Replaces all the elements. Work that was submitted before still sees the old ones.
    pub fn write<T: Pod>(&self, buffer: &mut Buffer<T>, elements: &[T]) -> Result<()> {
        let (len, given) = (buffer.len, elements.len());
        if len != given {
            return Err(Error::new(format!(
                "the buffer has {len} elements, but {given} are given"
            )));
        }
        self.write_bytes(&buffer.memory, bytemuck::cast_slice(elements))
    }

    /// The elements, once all the submitted work is done.
    #[cfg(not(target_family = "wasm"))]
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        pollster::block_on(self.read_async(buffer))
    }

    /// The same, for browsers. Elsewhere wgpu has no event loop, so this waits as `read` does.
    pub async fn read_async<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut elements = vec![T::zeroed(); buffer.len];
        self.read_bytes(&buffer.memory, bytemuck::cast_slice_mut(&mut elements)).await?;
        Ok(elements)
    }

    /// A new buffer for a struct that ends in a slice.
    pub fn upload_with_header<H: Header>(
        &self,
        header: H,
        items: &[H::Item],
    ) -> Result<HeaderBuffer<H>> {
        let bytes = [bytemuck::bytes_of(&header), bytemuck::cast_slice(items)].concat();
        let memory = self.upload(&bytes)?.memory;
        Ok(HeaderBuffer { memory, len: items.len(), header: PhantomData })
    }

    /// The struct's first fields and its items, once all the submitted work is done.
    #[cfg(not(target_family = "wasm"))]
    pub fn read_with_header<H: Header>(
        &self,
        buffer: &HeaderBuffer<H>,
    ) -> Result<(H, Vec<H::Item>)> {
        pollster::block_on(self.read_with_header_async(buffer))
    }

    /// The same, for browsers.
    pub async fn read_with_header_async<H: Header>(
        &self,
        buffer: &HeaderBuffer<H>,
    ) -> Result<(H, Vec<H::Item>)> {
        let mut bytes = vec![0; buffer.size() as usize];
        self.read_bytes(&buffer.memory, &mut bytes).await?;
        let (header, items) = bytes.split_at(size_of::<H>());
        let items = items.chunks_exact(size_of::<H::Item>()).map(bytemuck::pod_read_unaligned);
        Ok((bytemuck::pod_read_unaligned(header), items.collect()))
    }

    fn allocate(&self, size: u64) -> Result<Memory> {
        // A value is bound with the padding that WGSL may count after it, as after a `vec3`.
        let padded = size.max(1).next_multiple_of(16);
        let most = self.limits.max_buffer_size;
        if padded > most {
            return Err(Error::new(format!(
                "a buffer of {size} bytes is over the limit `max_buffer_size` of {most}"
            )));
        }
        match &self.backend {
            Backend::Device(device) => device.allocate(padded).map(Home::Device),
            #[cfg(feature = "interpreter")]
            Backend::Interpreter(_) => {
                Ok(Home::Host(crate::resource::Bytes::zeros(padded as usize)))
            }
        }
    }

    fn write_bytes(&self, memory: &Memory, bytes: &[u8]) -> Result<()> {
        match &self.backend {
            Backend::Device(device) => device.write(memory.on_device()?, bytes),
            #[cfg(feature = "interpreter")]
            Backend::Interpreter(_) => {
                memory.on_host()?.lock()[..bytes.len()].copy_from_slice(bytes);
                Ok(())
            }
        }
    }

    async fn read_bytes(&self, memory: &Memory, bytes: &mut [u8]) -> Result<()> {
        match &self.backend {
            Backend::Device(device) => device.read(memory.on_device()?, bytes).await,
            #[cfg(feature = "interpreter")]
            Backend::Interpreter(_) => {
                bytes.copy_from_slice(&memory.on_host()?.lock()[..bytes.len()]);
                Ok(())
            }
        }
    }
}
