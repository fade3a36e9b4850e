//! Puts a kernel's buffers into device memory, and reads the results back.
//!
//! On a device that shares the host's memory, the host maps the very buffer that the kernel uses.
//! On any other, the host maps a second buffer, the *staging* buffer, and [`super::submit`] records
//! the copies between the two.

use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};
use reknit_ir::host::{Binding, BufferKind};

use super::error::{Error, failed};
use super::owned::Owned;
use super::{Device, Feature};

/// One reference parameter on the device.
pub(super) struct Argument<'d> {
    pub binding: Binding,
    /// What the kernel sees.
    buffer: Buffer<'d>,
    /// What the host sees, where that is not `buffer`.
    staging: Option<Buffer<'d>>,
    /// The size of the contents in bytes, which may be 0.
    len: u64,
}

/// The two buffers of a staged argument, and the range to copy between them.
pub(super) struct StagedCopy {
    pub host: vk::Buffer,
    pub device: vk::Buffer,
    pub range: vk::BufferCopy,
}

impl<'d> Argument<'d> {
    /// Makes a buffer that holds `bytes` once the copy in [`Self::staged`] has run.
    pub fn new(device: &'d Device, binding: Binding, bytes: &[u8]) -> Result<Self, Error> {
        let len = bytes.len() as u64;
        let transfer = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let usage = match binding.kind {
            BufferKind::Uniform => Usage::UNIFORM_BUFFER,
            _ => Usage::STORAGE_BUFFER,
        };
        let mappable = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
        let (buffer, staging) = if device.staged && len > 0 {
            (
                Buffer::new(device, len, usage | transfer, Memory::empty(), Memory::DEVICE_LOCAL)?,
                Some(Buffer::new(device, len, transfer, mappable, Memory::HOST_CACHED)?),
            )
        } else {
            (Buffer::new(device, len, usage, mappable, Memory::DEVICE_LOCAL)?, None)
        };
        let argument = Self { binding, buffer, staging, len };
        argument.mapped(|memory| {
            // SAFETY: the mapping is at least `len` bytes long, and is not `bytes`.
            unsafe { memory.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
        })?;
        Ok(argument)
    }

    /// Fetches the contents, after the dispatch and its copies have finished.
    pub fn read(&self, bytes: &mut [u8]) -> Result<(), Error> {
        assert_eq!(bytes.len() as u64, self.len);
        self.mapped(|memory| {
            // SAFETY: the mapping is at least `len` bytes long, and is not `bytes`.
            unsafe { memory.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) }
        })
    }

    /// What to copy before and after the dispatch, if the argument has a staging buffer.
    pub fn staged(&self) -> Option<StagedCopy> {
        Some(StagedCopy {
            host: self.staging.as_ref()?.handle.get(),
            device: self.buffer.handle.get(),
            range: vk::BufferCopy::default().size(self.len),
        })
    }

    /// What to bind, so that `OpArrayLength` gives the slice's length.
    ///
    /// Vulkan forbids an empty range. A null descriptor has length 0 by definition. Without that
    /// feature, one byte is less than any element.
    pub fn descriptor(&self) -> vk::DescriptorBufferInfo {
        let info = vk::DescriptorBufferInfo::default();
        if self.len == 0 && self.buffer.device.info().has(Feature::NullDescriptor) {
            info.range(vk::WHOLE_SIZE)
        } else {
            info.buffer(self.buffer.handle.get()).range(self.len.max(1))
        }
    }

    /// Maps the buffer that the host sees, and gives `copy` its address.
    fn mapped(&self, copy: impl FnOnce(*mut u8)) -> Result<(), Error> {
        let buffer = self.staging.as_ref().unwrap_or(&self.buffer);
        let raw = &buffer.device.raw;
        let memory = buffer.memory.get();
        // SAFETY: this buffer's memory is host-visible and coherent, and is mapped only here.
        unsafe {
            let start = raw.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty());
            copy(start.map_err(failed("vkMapMemory"))?.cast());
            raw.unmap_memory(memory);
        }
        Ok(())
    }
}

/// A buffer with an allocation of its own.
struct Buffer<'d> {
    device: &'d Device,
    handle: Owned<'d, vk::Buffer>,
    memory: Owned<'d, vk::DeviceMemory>,
}

impl<'d> Buffer<'d> {
    /// Allocates from memory that has the `needed` properties. Memory that has the `preferred` ones
    /// too is tried first.
    fn new(
        device: &'d Device,
        len: u64,
        usage: Usage,
        needed: Memory,
        preferred: Memory,
    ) -> Result<Self, Error> {
        let raw = &device.raw;
        let info = vk::BufferCreateInfo::default().size(len.max(1)).usage(usage);
        // SAFETY: the size is above 0 and within the device's limits, and a run waits for its work.
        let handle = unsafe {
            let made = raw.create_buffer(&info, None);
            Owned::new(raw, "vkCreateBuffer", made, ash::Device::destroy_buffer)?
        };
        // SAFETY: the buffer belongs to the device.
        let requirements = unsafe { raw.get_buffer_memory_requirements(handle.get()) };

        for index in memory_types(&device.adapter.memory, &requirements, needed, preferred) {
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(requirements.size)
                .memory_type_index(index);
            // SAFETY: the size fits the type's heap, and a run waits for its work.
            let memory = match unsafe {
                let made = raw.allocate_memory(&info, None);
                Owned::new(raw, "vkAllocateMemory", made, ash::Device::free_memory)
            } {
                Err(Error::OutOfMemory) => continue,
                result => result?,
            };
            // SAFETY: the buffer is unbound, and the memory meets its requirements.
            unsafe { raw.bind_buffer_memory(handle.get(), memory.get(), 0) }
                .map_err(failed("vkBindBufferMemory"))?;
            return Ok(Self { device, handle, memory });
        }
        Err(Error::OutOfMemory)
    }
}

/// The indices of the memory types that meet the requirements and have the `needed` properties.
/// Those with the `preferred` properties come first.
fn memory_types(
    properties: &vk::PhysicalDeviceMemoryProperties,
    requirements: &vk::MemoryRequirements,
    needed: Memory,
    preferred: Memory,
) -> Vec<u32> {
    // Other properties belong to features that are not enabled.
    let plain =
        Memory::DEVICE_LOCAL | Memory::HOST_VISIBLE | Memory::HOST_COHERENT | Memory::HOST_CACHED;
    let types = properties.memory_types_as_slice();
    let mut usable = Vec::new();
    for (index, ty) in (0..).zip(types) {
        if requirements.memory_type_bits & (1 << index) != 0
            && ty.property_flags.contains(needed)
            && plain.contains(ty.property_flags)
            && requirements.size <= properties.memory_heaps[ty.heap_index as usize].size
        {
            usable.push(index);
        }
    }
    usable.sort_by_key(|&index| !types[index as usize].property_flags.contains(preferred));
    usable
}
