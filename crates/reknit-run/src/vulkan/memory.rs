//! Allocates device memory, and makes buffers in it that the host may be able to map.

use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};

use super::Device;
use super::error::{Error, failed};
use super::owned::Owned;

/// What memory must be for [`Buffer::write`] and [`Buffer::read`].
pub(super) const MAPPABLE: Memory =
    Memory::from_raw(Memory::HOST_VISIBLE.as_raw() | Memory::HOST_COHERENT.as_raw());

/// A buffer with an allocation of its own.
pub(super) struct Buffer<'d> {
    pub device: &'d Device,
    handle: Owned<'d, vk::Buffer>,
    memory: Owned<'d, vk::DeviceMemory>,
    /// The size of its contents in bytes, which may be 0.
    pub len: u64,
    is_mappable: bool,
}

impl<'d> Buffer<'d> {
    /// Makes a buffer in memory as [`allocate`] chooses it.
    pub fn new(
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
        let memory = allocate(device, &requirements, needed, preferred)?;
        // SAFETY: the buffer is unbound, and the memory meets its requirements.
        unsafe { raw.bind_buffer_memory(handle.get(), memory.get(), 0) }
            .map_err(failed("vkBindBufferMemory"))?;
        Ok(Self { device, handle, memory, len, is_mappable: needed.contains(MAPPABLE) })
    }

    /// Makes a buffer that the host maps, and that the device copies from and to.
    pub fn staging(device: &'d Device, len: u64) -> Result<Self, Error> {
        Self::new(
            device,
            len,
            Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
            MAPPABLE,
            Memory::HOST_CACHED,
        )
    }

    pub fn get(&self) -> vk::Buffer {
        self.handle.get()
    }

    /// Fills it with `bytes`, and with zeros after them.
    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        let padding = (self.len as usize).checked_sub(bytes.len()).expect("the bytes fit");
        self.mapped(|memory| {
            // SAFETY: the mapping is at least `len` bytes long, and is not `bytes`.
            unsafe {
                memory.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                memory.add(bytes.len()).write_bytes(0, padding);
            }
        })
    }

    /// Fetches its first bytes.
    pub fn read(&self, bytes: &mut [u8]) -> Result<(), Error> {
        assert!(bytes.len() as u64 <= self.len);
        self.mapped(|memory| {
            // SAFETY: the mapping is at least `len` bytes long, and is not `bytes`.
            unsafe { memory.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) }
        })
    }

    /// Maps it, and gives `copy` its address.
    fn mapped(&self, copy: impl FnOnce(*mut u8)) -> Result<(), Error> {
        assert!(self.is_mappable);
        let (raw, memory) = (&self.device.raw, self.memory.get());
        // SAFETY: the memory is host-visible and coherent, and is mapped only here.
        unsafe {
            let start = raw.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty());
            copy(start.map_err(failed("vkMapMemory"))?.cast());
            raw.unmap_memory(memory);
        }
        Ok(())
    }
}

/// Allocates from memory that has the `needed` properties. Memory that has the `preferred` ones too is
/// tried first.
pub(super) fn allocate<'d>(
    device: &'d Device,
    requirements: &vk::MemoryRequirements,
    needed: Memory,
    preferred: Memory,
) -> Result<Owned<'d, vk::DeviceMemory>, Error> {
    for index in memory_types(&device.adapter.memory, requirements, needed, preferred) {
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(requirements.size)
            .memory_type_index(index);
        // SAFETY: the size fits the type's heap, and a run waits for its work.
        let memory = unsafe {
            let made = device.raw.allocate_memory(&info, None);
            Owned::new(&device.raw, "vkAllocateMemory", made, ash::Device::free_memory)
        };
        if !matches!(memory, Err(Error::OutOfMemory)) {
            return memory;
        }
    }
    Err(Error::OutOfMemory)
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
