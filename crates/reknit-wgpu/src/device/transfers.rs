//! Makes buffers, textures and samplers, and moves bytes between them and the host.

use std::ops::Range;

use reknit_host::Dimension;
use wgpu::{BufferUsages, TextureUsages, TextureViewDimension};

use super::Device;
use crate::resource::Texels;
use crate::{Error, Result};

pub fn view_dimension(dimension: Dimension) -> TextureViewDimension {
    match dimension {
        Dimension::D1 => TextureViewDimension::D1,
        Dimension::D3 => TextureViewDimension::D3,
        Dimension::D2Array => TextureViewDimension::D2Array,
        Dimension::Cube => TextureViewDimension::Cube,
        _ => TextureViewDimension::D2,
    }
}

pub fn view_of(
    texture: &wgpu::Texture,
    dimension: Dimension,
    levels: Range<u32>,
) -> wgpu::TextureView {
    texture.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(view_dimension(dimension)),
        base_mip_level: levels.start,
        mip_level_count: Some(levels.end - levels.start),
        ..Default::default()
    })
}

fn extent([width, height, depth_or_array_layers]: [u32; 3]) -> wgpu::Extent3d {
    wgpu::Extent3d { width, height, depth_or_array_layers }
}

/// The first level of an image, for a copy.
fn first_level(texels: &Texels) -> Result<wgpu::TexelCopyTextureInfo<'_>> {
    let whole = texels.home.on_device()?.texture().as_image_copy();
    Ok(wgpu::TexelCopyTextureInfo { mip_level: texels.levels.start, ..whole })
}

fn rows_of(texels: &Texels, stride: u32) -> wgpu::TexelCopyBufferLayout {
    wgpu::TexelCopyBufferLayout {
        offset: 0,
        bytes_per_row: Some(stride),
        rows_per_image: Some(texels.size[1]),
    }
}

impl Device {
    pub(super) fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// A buffer that serves for any parameter, and for drawing.
    pub fn allocate(&self, size: u64) -> Result<wgpu::Buffer> {
        let for_kernels = BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::INDIRECT;
        let for_copies = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let usage = for_kernels | for_copies | BufferUsages::VERTEX | BufferUsages::INDEX;
        self.catching(wgpu::ErrorFilter::OutOfMemory, || Ok(self.buffer(size, usage)))
    }

    pub fn write(&self, buffer: &wgpu::Buffer, bytes: &[u8]) -> Result<()> {
        self.checked(|| {
            // wgpu copies whole words.
            let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
            self.queue.write_buffer(buffer, 0, words);
            if !rest.is_empty() {
                let mut last = [0; 4];
                last[..rest.len()].copy_from_slice(rest);
                self.queue.write_buffer(buffer, words.len() as u64, &last);
            }
            Ok(())
        })
    }

    pub async fn read(&self, buffer: &wgpu::Buffer, bytes: &mut [u8]) -> Result<()> {
        let size = (bytes.len() as u64).next_multiple_of(4);
        if size > 0 {
            let fetched = self.fetch(size, |encoder, staging| {
                encoder.copy_buffer_to_buffer(buffer, 0, staging, 0, size)
            });
            bytes.copy_from_slice(&fetched.await?[..bytes.len()]);
        }
        Ok(())
    }

    /// Gives the bytes that `copy` puts into a buffer that the host can map.
    async fn fetch(
        &self,
        size: u64,
        copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<wgpu::BufferView> {
        let staging = self.checked(|| {
            let staging = self.buffer(size, BufferUsages::COPY_DST | BufferUsages::MAP_READ);
            let mut encoder = self.device.create_command_encoder(&Default::default());
            copy(&mut encoder, &staging);
            self.queue.submit([encoder.finish()]);
            Ok(staging)
        })?;
        let (sender, receiver) = futures_channel::oneshot::channel();
        staging.map_async(wgpu::MapMode::Read, .., |result| _ = sender.send(result));
        // In a browser this returns at once, and the event loop calls back.
        self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(Error::new)?;
        receiver.await.map_err(Error::new)?.map_err(Error::new)?;
        staging.get_mapped_range(..).map_err(Error::new)
    }

    /// A texture that can be stored to, if the device allows that for its format.
    pub fn texture(
        &self,
        format: wgpu::TextureFormat,
        dimension: Dimension,
        size: [u32; 3],
        levels: u32,
    ) -> wgpu::Texture {
        let features = match &self.adapter {
            Some(adapter) => adapter.get_texture_format_features(format),
            None => format.guaranteed_format_features(self.device.features()),
        };
        let always =
            TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: extent(size),
            mip_level_count: levels,
            sample_count: 1,
            dimension: view_dimension(dimension).compatible_texture_dimension(),
            format,
            usage: always | features.allowed_usages & TextureUsages::STORAGE_BINDING,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    }

    pub fn write_image(&self, texels: &Texels, bytes: &[u8]) -> Result<()> {
        let rows = rows_of(texels, texels.size[0] * texels.texel_size()?);
        self.checked(|| {
            self.queue.write_texture(first_level(texels)?, bytes, rows, extent(texels.size));
            Ok(())
        })
    }

    pub async fn read_image(&self, texels: &Texels, bytes: &mut [u8]) -> Result<()> {
        let [width, height, depth] = texels.size;
        let row = width * texels.texel_size()?;
        let stride = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let level = first_level(texels)?;
        let size = u64::from(stride) * u64::from(height) * u64::from(depth);
        let fetched = self.fetch(size, |encoder, buffer| {
            let target = wgpu::TexelCopyBufferInfo { buffer, layout: rows_of(texels, stride) };
            encoder.copy_texture_to_buffer(level, target, extent(texels.size));
        });
        let fetched = fetched.await?;
        for (to, from) in bytes.chunks_mut(row as usize).zip(fetched.chunks(stride as usize)) {
            to.copy_from_slice(&from[..to.len()]);
        }
        Ok(())
    }

    pub fn sampler(
        &self,
        filter: wgpu::FilterMode,
        address: wgpu::AddressMode,
    ) -> Result<wgpu::Sampler> {
        let descriptor = wgpu::SamplerDescriptor {
            address_mode_u: address,
            address_mode_v: address,
            address_mode_w: address,
            mag_filter: filter,
            min_filter: filter,
            mipmap_filter: match filter {
                wgpu::FilterMode::Nearest => wgpu::MipmapFilterMode::Nearest,
                wgpu::FilterMode::Linear => wgpu::MipmapFilterMode::Linear,
            },
            ..Default::default()
        };
        self.checked(|| Ok(self.device.create_sampler(&descriptor)))
    }
}
