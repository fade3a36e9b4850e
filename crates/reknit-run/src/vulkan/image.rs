//! Puts a kernel's images, textures and samplers on the device.
//!
//! Only the driver knows how an image lies in memory. So its texels always go through a buffer that the
//! host maps, and [`super::submit`] has the copies recorded. An image stays in the layout `GENERAL`.

use ash::vk::{self, ImageUsageFlags as Usage, MemoryPropertyFlags as Memory};
use reknit_ir::host::{BufferKind, Dimension};

use super::Device;
use super::error::{Error, failed};
use super::memory::{Buffer, allocate};
use super::owned::Owned;
use crate::image::{AddressMode, Sampler, Shape};

const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// An image or a texture on the device.
pub(super) struct Image<'d> {
    shape: Shape,
    view: Owned<'d, vk::ImageView>,
    handle: Owned<'d, vk::Image>,
    _memory: Owned<'d, vk::DeviceMemory>,
    /// It holds the bytes that the dispatch has for the image.
    pub staging: Buffer<'d>,
}

/// What an image of this shape is made from, for a binding of this kind.
pub(super) fn create_info(shape: Shape, kind: BufferKind) -> vk::ImageCreateInfo<'static> {
    let usage = if kind == BufferKind::Texture { Usage::SAMPLED } else { Usage::STORAGE };
    let (image_type, flags) = match shape.dimension {
        Dimension::D1 => (vk::ImageType::TYPE_1D, vk::ImageCreateFlags::empty()),
        Dimension::D3 => (vk::ImageType::TYPE_3D, vk::ImageCreateFlags::empty()),
        Dimension::Cube => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
        _ => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::empty()),
    };
    let (extent, layers) = extent_and_layers(shape, 0);
    vk::ImageCreateInfo::default()
        .flags(flags)
        .image_type(image_type)
        .format(vk::Format::from_raw(shape.format.vk_format() as i32))
        .extent(extent)
        .mip_levels(shape.levels)
        .array_layers(layers)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST)
}

fn extent_and_layers(shape: Shape, level: u32) -> (vk::Extent3D, u32) {
    let [width, height, third] = shape.level_size(level);
    let (depth, layers) = if shape.dimension == Dimension::D3 { (third, 1) } else { (1, third) };
    (vk::Extent3D { width, height, depth }, layers)
}

fn all_levels_and_layers() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(vk::REMAINING_MIP_LEVELS)
        .layer_count(vk::REMAINING_ARRAY_LAYERS)
}

impl<'d> Image<'d> {
    /// Makes an image that holds `bytes` once [`Self::record_upload`]'s commands have run.
    pub fn new(
        device: &'d Device,
        shape: Shape,
        kind: BufferKind,
        bytes: &[u8],
    ) -> Result<Self, Error> {
        let raw = &device.raw;
        let info = create_info(shape, kind);
        // SAFETY: the check has asked the device about this very image, and a run waits for its work.
        let handle = unsafe {
            let made = raw.create_image(&info, None);
            Owned::new(raw, "vkCreateImage", made, ash::Device::destroy_image)?
        };
        // SAFETY: the image belongs to the device.
        let requirements = unsafe { raw.get_image_memory_requirements(handle.get()) };
        let memory = allocate(device, &requirements, Memory::empty(), Memory::DEVICE_LOCAL)?;
        // SAFETY: the image is unbound, and the memory meets its requirements.
        unsafe { raw.bind_image_memory(handle.get(), memory.get(), 0) }
            .map_err(failed("vkBindImageMemory"))?;

        let view_type = match shape.dimension {
            Dimension::D1 => vk::ImageViewType::TYPE_1D,
            Dimension::D3 => vk::ImageViewType::TYPE_3D,
            Dimension::D2Array => vk::ImageViewType::TYPE_2D_ARRAY,
            Dimension::Cube => vk::ImageViewType::CUBE,
            _ => vk::ImageViewType::TYPE_2D,
        };
        let view_info = vk::ImageViewCreateInfo::default()
            .image(handle.get())
            .view_type(view_type)
            .format(info.format)
            .subresource_range(all_levels_and_layers());
        // SAFETY: the view has the image's own format and kind, and a run waits for its work.
        let view = unsafe {
            let made = raw.create_image_view(&view_info, None);
            Owned::new(raw, "vkCreateImageView", made, ash::Device::destroy_image_view)?
        };
        let staging = Buffer::staging(device, bytes.len() as u64)?;
        staging.write(bytes)?;
        Ok(Self { shape, view, handle, _memory: memory, staging })
    }

    pub fn descriptor(&self) -> vk::DescriptorImageInfo {
        vk::DescriptorImageInfo::default().image_view(self.view.get()).image_layout(LAYOUT)
    }

    /// Where each level lies in the staging buffer.
    fn levels(&self) -> Vec<vk::BufferImageCopy> {
        let copy = |level| {
            let (extent, layers) = extent_and_layers(self.shape, level);
            let part = vk::ImageSubresourceLayers::default()
                .aspect_mask(vk::ImageAspectFlags::COLOR)
                .mip_level(level)
                .layer_count(layers);
            vk::BufferImageCopy::default()
                .buffer_offset(self.shape.level_start(level) as u64)
                .image_subresource(part)
                .image_extent(extent)
        };
        (0..self.shape.levels).map(copy).collect()
    }

    /// Records the commands that give the image its layout and its texels.
    ///
    /// # Safety
    /// `commands` is being recorded by this thread, and the image outlives its work.
    pub unsafe fn record_upload(&self, raw: &ash::Device, commands: vk::CommandBuffer) {
        let transition = vk::ImageMemoryBarrier::default()
            .image(self.handle.get())
            .new_layout(LAYOUT)
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .subresource_range(all_levels_and_layers());
        let (before, after) =
            (vk::PipelineStageFlags::TOP_OF_PIPE, vk::PipelineStageFlags::TRANSFER);
        // SAFETY: promised by the caller. The staging buffer holds every level.
        unsafe {
            raw.cmd_pipeline_barrier(
                commands,
                before,
                after,
                Default::default(),
                &[],
                &[],
                &[transition],
            );
            raw.cmd_copy_buffer_to_image(
                commands,
                self.staging.get(),
                self.handle.get(),
                LAYOUT,
                &self.levels(),
            );
        }
    }

    /// Records the copy of its texels back to the staging buffer.
    ///
    /// # Safety
    /// As for [`Self::record_upload`].
    pub unsafe fn record_download(&self, raw: &ash::Device, commands: vk::CommandBuffer) {
        // SAFETY: promised by the caller. The staging buffer holds every level.
        unsafe {
            raw.cmd_copy_image_to_buffer(
                commands,
                self.handle.get(),
                LAYOUT,
                self.staging.get(),
                &self.levels(),
            )
        }
    }
}

pub(super) fn new_sampler(
    device: &Device,
    sampler: Sampler,
) -> Result<Owned<'_, vk::Sampler>, Error> {
    let (filter, between_levels) = match sampler.is_linear {
        true => (vk::Filter::LINEAR, vk::SamplerMipmapMode::LINEAR),
        false => (vk::Filter::NEAREST, vk::SamplerMipmapMode::NEAREST),
    };
    let mode = match sampler.address {
        AddressMode::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        AddressMode::Repeat => vk::SamplerAddressMode::REPEAT,
        AddressMode::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
    };
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .mipmap_mode(between_levels)
        .address_mode_u(mode)
        .address_mode_v(mode)
        .address_mode_w(mode)
        .max_lod(vk::LOD_CLAMP_NONE);
    // SAFETY: these settings need no feature, and a run waits for its work.
    unsafe {
        let made = device.raw.create_sampler(&info, None);
        Owned::new(&device.raw, "vkCreateSampler", made, ash::Device::destroy_sampler)
    }
}
