//! Images and samplers. An image's format is checked against the kernel's when a call is run.

use bytemuck::Pod;
use reknit_host::Dimension;

use crate::device::view_of;
use crate::gpu::{Backend, Gpu};
use crate::resource::{Home, Sampling, Texels};
use crate::{Error, Result};

/// Texels on a [`Gpu`]. It serves for a kernel's textures, and with one level for its storage images too.
#[derive(Debug)]
pub struct Image(pub(crate) Texels);

/// How a kernel samples a texture.
#[derive(Debug)]
pub struct Sampler(pub(crate) Sampling);

impl Image {
    /// A texture of your own, with all its levels. It needs the usages that its uses do.
    pub fn from_wgpu(texture: &wgpu::Texture, dimension: Dimension) -> Self {
        let levels = 0..texture.mip_level_count();
        Self(Texels {
            home: Home::Device(view_of(texture, dimension, levels.clone())),
            format: texture.format(),
            dimension,
            size: [texture.width(), texture.height(), texture.depth_or_array_layers()],
            levels,
        })
    }

    /// The view for your own wgpu code. The interpreter has none.
    pub fn as_wgpu(&self) -> Option<&wgpu::TextureView> {
        self.0.home.on_device().ok()
    }

    /// The width, the height, and the depth or the number of layers.
    pub fn size(&self) -> [u32; 3] {
        self.0.size
    }

    /// One mip level, as an image that shares this one's texels.
    pub fn level(&self, level: u32) -> Result<Self> {
        let count = self.0.levels.len();
        if level as usize >= count {
            return Err(Error::new(format!(
                "the image has {count} levels, so there is no level {level}"
            )));
        }
        let first = self.0.levels.start + level;
        let levels = first..first + 1;
        let home = match &self.0.home {
            Home::Device(view) => {
                Home::Device(view_of(view.texture(), self.0.dimension, levels.clone()))
            }
            Home::Host(all) => Home::Host(all.clone()),
        };
        Ok(Self(Texels { home, size: self.0.level_size(level), levels, ..self.0 }))
    }

    /// The bytes of the first level.
    fn bytes(&self) -> Result<usize> {
        let texels: usize = self.0.size.into_iter().map(|len| len as usize).product();
        Ok(texels * self.0.texel_size()? as usize)
    }
}

impl Sampler {
    /// A sampler of your own.
    pub fn from_wgpu(sampler: wgpu::Sampler) -> Self {
        Self(Home::Device(sampler))
    }
}

impl Gpu {
    /// A new image of two dimensions and one level, whose bytes are all zero.
    pub fn image(&self, format: wgpu::TextureFormat, [width, height]: [u32; 2]) -> Result<Image> {
        self.image_with(format, Dimension::D2, [width, height, 1], 1)
    }

    /// The same for any kind of image, and any number of mip levels.
    pub fn image_with(
        &self,
        format: wgpu::TextureFormat,
        dimension: Dimension,
        size: [u32; 3],
        levels: u32,
    ) -> Result<Image> {
        match &self.backend {
            Backend::Device(device) => device.checked(|| {
                Ok(Image::from_wgpu(&device.texture(format, dimension, size, levels), dimension))
            }),
            #[cfg(feature = "interpreter")]
            Backend::Interpreter(_) => {
                crate::interpreter::new_image(format, dimension, size, levels).map(Image)
            }
        }
    }

    /// Replaces the first level. The texels go by layer and row with no gaps, in values of any size: for
    /// `Rgba8Unorm`, `u8`s and `[u8; 4]`s both serve.
    pub fn write_image<T: Pod>(&self, image: &mut Image, texels: &[T]) -> Result<()> {
        let (size, given) = (image.bytes()?, size_of_val(texels));
        if size != given {
            return Err(Error::new(format!("the image has {size} bytes, but {given} are given")));
        }
        let bytes = bytemuck::cast_slice(texels);
        match &self.backend {
            Backend::Device(device) => device.write_image(&image.0, bytes),
            #[cfg(feature = "interpreter")]
            Backend::Interpreter(_) => {
                image.0.home.on_host()?[image.0.levels.start as usize]
                    .lock()
                    .copy_from_slice(bytes);
                Ok(())
            }
        }
    }

    /// The first level, once all the submitted work is done.
    #[cfg(not(target_family = "wasm"))]
    pub fn read_image<T: Pod>(&self, image: &Image) -> Result<Vec<T>> {
        pollster::block_on(self.read_image_async(image))
    }

    /// The same, for browsers.
    pub async fn read_image_async<T: Pod>(&self, image: &Image) -> Result<Vec<T>> {
        let (size, each) = (image.bytes()?, size_of::<T>());
        if !size.is_multiple_of(each) {
            return Err(Error::new(format!(
                "the image's {size} bytes are no whole number of values of {each}"
            )));
        }
        let mut texels = vec![T::zeroed(); size / each];
        let bytes = bytemuck::cast_slice_mut(&mut texels);
        match &self.backend {
            Backend::Device(device) => device.read_image(&image.0, bytes).await?,
            #[cfg(feature = "interpreter")]
            Backend::Interpreter(_) => {
                bytes.copy_from_slice(
                    &image.0.home.on_host()?[image.0.levels.start as usize].lock(),
                );
            }
        }
        Ok(texels)
    }

    /// A new sampler, which works alike along all axes and between levels.
    pub fn sampler(&self, filter: wgpu::FilterMode, address: wgpu::AddressMode) -> Result<Sampler> {
        match &self.backend {
            Backend::Device(device) => device.sampler(filter, address).map(Sampler::from_wgpu),
            #[cfg(feature = "interpreter")]
            Backend::Interpreter(_) => Ok(Sampler(Home::Host((filter, address)))),
        }
    }
}
