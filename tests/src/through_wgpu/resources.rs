//! Makes a kernel's buffers, images and samplers with wgpu, and reads the results back.

use reknit_ir::host::{Buffer, BufferKind, Dimension, Layout, Opaque, Scalar, TexelFormat};
use reknit_run::image::{AddressMode, Sampler, Shape};
use wgpu::util::{BufferInitDescriptor, DeviceExt, TextureDataOrder};
use wgpu::{
    BindingType, BufferUsages as Usage, StorageTextureAccess as Access, TextureUsages,
    TextureViewDimension,
};

pub enum Resource {
    Buffer(wgpu::Buffer),
    Image { view: wgpu::TextureView, shape: Shape },
    Sampler(wgpu::Sampler),
}

/// wgpu's format of the same name.
fn format(format: TexelFormat) -> wgpu::TextureFormat {
    macro_rules! by_name {
        ($($name:ident)+) => {
            match format.name() {
                $(stringify!($name) => wgpu::TextureFormat::$name,)+
                other => panic!("wgpu has no {other}"),
            }
        };
    }
    by_name!(
        R8Unorm R8Snorm R8Uint R8Sint Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint Rgba8Unorm Rgba8Snorm Rgba8Uint Rgba8Sint
        Bgra8Unorm Rgb10a2Unorm Rgb10a2Uint R16Unorm R16Snorm R16Uint R16Sint R16Float Rg16Unorm Rg16Snorm Rg16Uint
        Rg16Sint Rg16Float Rgba16Unorm Rgba16Snorm Rgba16Uint Rgba16Sint Rgba16Float R32Uint R32Sint R32Float
        Rg32Uint Rg32Sint Rg32Float Rgba32Uint Rgba32Sint Rgba32Float Rg11b10Ufloat
    )
}

fn view_dimension(dimension: Dimension) -> TextureViewDimension {
    match dimension {
        Dimension::D1 => TextureViewDimension::D1,
        Dimension::D3 => TextureViewDimension::D3,
        Dimension::D2Array => TextureViewDimension::D2Array,
        Dimension::Cube => TextureViewDimension::Cube,
        _ => TextureViewDimension::D2,
    }
}

pub fn binding_type(parameter: &Buffer) -> BindingType {
    let kind = parameter.binding.kind;
    let buffer = |ty| BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    match parameter.layout {
        Layout::Opaque(Opaque::Image(dimension, texels)) => BindingType::StorageTexture {
            access: match kind {
                BufferKind::ReadImage => Access::ReadOnly,
                BufferKind::WriteImage => Access::WriteOnly,
                _ => Access::ReadWrite,
            },
            format: format(texels),
            view_dimension: view_dimension(dimension),
        },
        Layout::Opaque(Opaque::Texture(dimension, channel)) => BindingType::Texture {
            sample_type: match channel {
                Scalar::U32 => wgpu::TextureSampleType::Uint,
                Scalar::I32 => wgpu::TextureSampleType::Sint,
                _ => wgpu::TextureSampleType::Float { filterable: true },
            },
            view_dimension: view_dimension(dimension),
            multisampled: false,
        },
        Layout::Opaque(_) => BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        _ if kind == BufferKind::Uniform => buffer(wgpu::BufferBindingType::Uniform),
        _ => buffer(wgpu::BufferBindingType::Storage { read_only: kind == BufferKind::Read }),
    }
}

impl Resource {
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        parameter: &Buffer,
        contents: &[u8],
    ) -> Self {
        match parameter.layout {
            Layout::Opaque(Opaque::Sampler) => {
                Self::Sampler(new_sampler(device, Sampler::of(contents).unwrap()))
            }
            Layout::Opaque(ty) => {
                let shape = Shape::of(ty, contents).unwrap();
                let [width, height, depth_or_array_layers] = shape.size;
                let dimension = view_dimension(shape.dimension);
                let is_texture = parameter.binding.kind == BufferKind::Texture;
                let usage = if is_texture {
                    TextureUsages::TEXTURE_BINDING
                } else {
                    TextureUsages::STORAGE_BINDING
                };
                let descriptor = wgpu::TextureDescriptor {
                    label: None,
                    size: wgpu::Extent3d { width, height, depth_or_array_layers },
                    mip_level_count: shape.levels,
                    sample_count: 1,
                    dimension: dimension.compatible_texture_dimension(),
                    format: format(shape.format),
                    usage: usage | TextureUsages::COPY_SRC,
                    view_formats: &[],
                    texture_binding_view_dimension: None,
                };
                let texels = &contents[Shape::HEADER..];
                let texture = device.create_texture_with_data(
                    queue,
                    &descriptor,
                    TextureDataOrder::MipMajor,
                    texels,
                );
                let view = wgpu::TextureViewDescriptor {
                    dimension: Some(dimension),
                    ..Default::default()
                };
                Self::Image { view: texture.create_view(&view), shape }
            }
            // wgpu pads the contents to whole words.
            _ => {
                // It also counts the padding after a `vec3`.
                let mut contents = contents.to_vec();
                if let Layout::Vector(_, 3) = parameter.layout {
                    contents.resize(contents.len().next_power_of_two(), 0);
                }
                let contents = &contents;
                let usage = Usage::STORAGE | Usage::UNIFORM | Usage::MAP_READ;
                Self::Buffer(device.create_buffer_init(&BufferInitDescriptor {
                    label: None,
                    contents,
                    usage,
                }))
            }
        }
    }

    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        match self {
            Self::Buffer(buffer) => buffer.as_entire_binding(),
            Self::Image { view, .. } => wgpu::BindingResource::TextureView(view),
            Self::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
        }
    }

    /// Fetches what a kernel may have written.
    pub fn read(&self, device: &wgpu::Device, queue: &wgpu::Queue, bytes: &mut [u8]) {
        let fetch = |buffer: &wgpu::Buffer| {
            buffer.map_async(wgpu::MapMode::Read, .., Result::unwrap);
            device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
            buffer.get_mapped_range(..).unwrap().to_vec()
        };
        match self {
            Self::Buffer(buffer) => bytes.copy_from_slice(&fetch(buffer)[..bytes.len()]),
            Self::Image { view, shape } => {
                // wgpu copies rows to multiples of 256 bytes.
                let [width, height, depth] = shape.size;
                let row = width as usize * shape.texel_size();
                let stride = row.next_multiple_of(256) as u32;
                let buffer = device.create_buffer(&wgpu::BufferDescriptor {
                    label: None,
                    size: (stride * height * depth).into(),
                    usage: Usage::COPY_DST | Usage::MAP_READ,
                    mapped_at_creation: false,
                });
                let layout = wgpu::TexelCopyBufferLayout {
                    offset: 0,
                    bytes_per_row: Some(stride),
                    rows_per_image: Some(height),
                };
                let (texture, mut encoder) =
                    (view.texture(), device.create_command_encoder(&Default::default()));
                let target = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
                encoder.copy_texture_to_buffer(texture.as_image_copy(), target, texture.size());
                queue.submit([encoder.finish()]);
                for (to, from) in bytes[Shape::HEADER..]
                    .chunks_mut(row)
                    .zip(fetch(&buffer).chunks(stride as usize))
                {
                    to.copy_from_slice(&from[..row]);
                }
            }
            Self::Sampler(_) => {}
        }
    }
}

fn new_sampler(device: &wgpu::Device, sampler: Sampler) -> wgpu::Sampler {
    let mode = match sampler.address {
        AddressMode::Clamp => wgpu::AddressMode::ClampToEdge,
        AddressMode::Repeat => wgpu::AddressMode::Repeat,
        AddressMode::Mirror => wgpu::AddressMode::MirrorRepeat,
    };
    let (filter, mipmap_filter) = match sampler.is_linear {
        true => (wgpu::FilterMode::Linear, wgpu::MipmapFilterMode::Linear),
        false => (wgpu::FilterMode::Nearest, wgpu::MipmapFilterMode::Nearest),
    };
    device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: mode,
        address_mode_v: mode,
        address_mode_w: mode,
        mag_filter: filter,
        min_filter: filter,
        mipmap_filter,
        ..Default::default()
    })
}
