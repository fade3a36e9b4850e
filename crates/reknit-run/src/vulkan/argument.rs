//! A kernel's reference parameter on the device: a buffer, an image or a sampler.
//!
//! On a device that shares the host's memory, the host maps the very buffer that the kernel uses.
//! On any other, the host maps a second buffer, the *staging* buffer, and [`super::submit`] has the
//! copies between the two recorded.

use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};
use reknit_ir::host::{self, Binding, BufferKind, Layout, Opaque};

use super::image::{Image, new_sampler};
use super::memory::{Buffer, MAPPABLE};
use super::owned::Owned;
use super::{Device, Error, Feature};
use crate::image::{Sampler, Shape};

pub(super) struct Argument<'d> {
    pub binding: Binding,
    resource: Resource<'d>,
}

enum Resource<'d> {
    Buffer {
        /// What the kernel sees.
        buffer: Buffer<'d>,
        /// What the host sees, where that is not `buffer`.
        staging: Option<Buffer<'d>>,
    },
    Image(Image<'d>),
    Sampler(Owned<'d, vk::Sampler>),
}

/// What a descriptor set is told of an argument.
pub(super) enum Descriptor {
    Buffer(vk::DescriptorBufferInfo),
    Image(vk::DescriptorImageInfo),
}

impl<'d> Argument<'d> {
    /// Makes a resource that holds `bytes` once [`Self::record_upload`]'s commands have run.
    pub fn new(device: &'d Device, parameter: &host::Buffer, bytes: &[u8]) -> Result<Self, Error> {
        let binding = parameter.binding;
        let resource = match parameter.layout {
            Layout::Opaque(Opaque::Sampler) => {
                Resource::Sampler(new_sampler(device, Sampler::of(bytes).map_err(Error::Input)?)?)
            }
            Layout::Opaque(ty) => {
                let shape = Shape::of(ty, bytes).map_err(Error::Input)?;
                Resource::Image(Image::new(device, shape, binding.kind, bytes)?)
            }
            _ => new_buffer(device, parameter, bytes)?,
        };
        Ok(Self { binding, resource })
    }

    /// Fetches the contents, after the dispatch and its copies have finished.
    pub fn read(&self, bytes: &mut [u8]) -> Result<(), Error> {
        match &self.resource {
            Resource::Buffer { buffer, staging } => staging.as_ref().unwrap_or(buffer).read(bytes),
            Resource::Image(image) => image.staging.read(bytes),
            Resource::Sampler(_) => Ok(()),
        }
    }

    /// What to bind. For a buffer it is such that `OpArrayLength` gives the slice's length.
    ///
    /// Vulkan forbids an empty range. A null descriptor has length 0 by definition. Without that
    /// feature, one byte is less than any element but a byte; [`super::check`] refuses that case.
    pub fn descriptor(&self) -> Descriptor {
        let info = vk::DescriptorBufferInfo::default();
        match &self.resource {
            Resource::Buffer { buffer, .. }
                if buffer.len == 0 && buffer.device.info().has(Feature::NullDescriptor) =>
            {
                Descriptor::Buffer(info.range(vk::WHOLE_SIZE))
            }
            Resource::Buffer { buffer, .. } => {
                Descriptor::Buffer(info.buffer(buffer.get()).range(buffer.len.max(1)))
            }
            Resource::Image(image) => Descriptor::Image(image.descriptor()),
            Resource::Sampler(sampler) => {
                Descriptor::Image(vk::DescriptorImageInfo::default().sampler(sampler.get()))
            }
        }
    }

    /// Records the copy from its staging buffer, if it has one.
    ///
    /// # Safety
    /// `commands` is being recorded by this thread, and the argument outlives its work.
    pub unsafe fn record_upload(&self, raw: &ash::Device, commands: vk::CommandBuffer) {
        // SAFETY: promised by the caller. The two buffers have one length, which is not 0.
        unsafe {
            match &self.resource {
                Resource::Buffer { buffer, staging: Some(staging) } => {
                    raw.cmd_copy_buffer(commands, staging.get(), buffer.get(), &[all_of(buffer)]);
                }
                Resource::Image(image) => image.record_upload(raw, commands),
                Resource::Buffer { staging: None, .. } | Resource::Sampler(_) => {}
            }
        }
    }

    /// Records the copy back to its staging buffer, if it has one.
    ///
    /// # Safety
    /// As for [`Self::record_upload`].
    pub unsafe fn record_download(&self, raw: &ash::Device, commands: vk::CommandBuffer) {
        // SAFETY: promised by the caller. The two buffers have one length, which is not 0.
        unsafe {
            match &self.resource {
                Resource::Buffer { buffer, staging: Some(staging) } => {
                    raw.cmd_copy_buffer(commands, buffer.get(), staging.get(), &[all_of(buffer)]);
                }
                Resource::Image(image) => image.record_download(raw, commands),
                Resource::Buffer { staging: None, .. } | Resource::Sampler(_) => {}
            }
        }
    }
}

fn all_of(buffer: &Buffer) -> vk::BufferCopy {
    vk::BufferCopy::default().size(buffer.len)
}

fn new_buffer<'d>(
    device: &'d Device,
    parameter: &host::Buffer,
    bytes: &[u8],
) -> Result<Resource<'d>, Error> {
    let len = bytes.len().next_multiple_of(if parameter.is_packed { 4 } else { 1 }) as u64;
    let usage = match parameter.binding.kind {
        BufferKind::Uniform => Usage::UNIFORM_BUFFER,
        _ => Usage::STORAGE_BUFFER,
    };
    let (buffer, staging) = if device.staged && len > 0 {
        let usage = usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        (
            Buffer::new(device, len, usage, Memory::empty(), Memory::DEVICE_LOCAL)?,
            Some(Buffer::staging(device, len)?),
        )
    } else {
        (Buffer::new(device, len, usage, MAPPABLE, Memory::DEVICE_LOCAL)?, None)
    };
    staging.as_ref().unwrap_or(&buffer).write(bytes)?;
    Ok(Resource::Buffer { buffer, staging })
}
