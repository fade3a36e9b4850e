//! How a [`Dispatch`](reknit_ir::host::Dispatch) holds images, textures and samplers among its buffers.
//!
//! An image's bytes begin with four `u32`s: its width, its height, its depth or its number of layers, and
//! its number of levels. The texels follow with no gaps, by level, layer and row. A texture has the format
//! with four channels of 32 bits. A sampler is two bytes, its filter and its address mode.

pub(crate) mod texel;

use reknit_ir::host::{Dimension, Opaque, Scalar, TexelFormat};

/// The size and the format of an image or a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// What kind of image it is.
    pub dimension: Dimension,
    /// How its texels are stored.
    pub format: TexelFormat,
    /// The size of its first level. It is 1 along the axes that it lacks, and a cube has six layers.
    pub size: [u32; 3],
    /// How many levels it has.
    pub levels: u32,
}

impl Shape {
    /// The bytes before the first texel.
    pub const HEADER: usize = 16;

    /// The shape of an image or a texture of this type, or why there can be none.
    pub fn new(ty: Opaque, size: [u32; 3], levels: u32) -> Result<Self, String> {
        let (dimension, format) = match ty {
            Opaque::Image(dimension, format) => (dimension, format),
            Opaque::Texture(dimension, channel) => (dimension, texture_format(channel)),
            _ => return Err(format!("`{ty}` is no image")),
        };
        let [width, height, depth] = size;
        let needed = match dimension {
            _ if size.contains(&0) => Some("at least one texel"),
            Dimension::D1 if [height, depth] != [1, 1] => Some("one row"),
            Dimension::D2 if depth != 1 => Some("one layer"),
            Dimension::Cube if width != height || depth != 6 => Some("six square faces"),
            _ => None,
        };
        if let Some(needed) = needed {
            return Err(format!("the size is {}, but `{ty}` has {needed}", show_size(size)));
        }
        let longest = width.max(height).max(if dimension == Dimension::D3 { depth } else { 1 });
        let most = if matches!(ty, Opaque::Image(..)) { 1 } else { longest.ilog2() + 1 };
        if !(1..=most).contains(&levels) {
            return Err(format!(
                "there are {levels} levels, but `{ty}` of {} has at most {most}",
                show_size(size)
            ));
        }
        let bytes = size
            .into_iter()
            .fold(texel::size(format) as u64, |all, len| all.saturating_mul(len.into()));
        if bytes > u32::MAX.into() {
            return Err("an image must be smaller than 4 GiB".into());
        }
        Ok(Self { dimension, format, size, levels })
    }

    /// The shape that the bytes of a dispatch give an image, if they are whole.
    pub fn of(ty: Opaque, bytes: &[u8]) -> Result<Self, String> {
        let (&[width, height, depth, levels], _) =
            bytes.as_chunks().0.split_first_chunk().ok_or("the image has no size")?;
        let shape = Self::new(
            ty,
            [width, height, depth].map(u32::from_le_bytes),
            u32::from_le_bytes(levels),
        )?;
        let (wanted, given) = (shape.level_start(shape.levels), bytes.len());
        if wanted != given {
            return Err(format!("an image of its size takes {wanted} bytes, but it has {given}"));
        }
        Ok(shape)
    }

    /// The bytes of such an image, whose texels are all zeros.
    pub fn zeros(self) -> Result<Vec<u8>, String> {
        let len = self.level_start(self.levels);
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(len).map_err(|_| format!("no memory for {len} bytes"))?;
        bytes.extend(self.size.into_iter().chain([self.levels]).flat_map(u32::to_le_bytes));
        bytes.resize(len, 0);
        Ok(bytes)
    }

    /// The size of a level. Each is half as large as the one before it, but has as many layers.
    pub fn level_size(self, level: u32) -> [u32; 3] {
        let mut size = self.size.map(|len| (len >> level).max(1));
        if self.dimension != Dimension::D3 {
            size[2] = self.size[2];
        }
        size
    }

    /// Where a level begins among the bytes.
    pub fn level_start(self, level: u32) -> usize {
        let texels = (0..level).map(|each| {
            self.level_size(each).into_iter().map(|len| len as usize).product::<usize>()
        });
        Self::HEADER + texels.sum::<usize>() * self.texel_size()
    }

    /// The bytes of a texel.
    pub fn texel_size(self) -> usize {
        texel::size(self.format)
    }

    /// Where a texel begins among the bytes. Its coordinates must be in range.
    pub(crate) fn offset(self, level: u32, at: [u32; 3]) -> usize {
        let [width, height, _] = self.level_size(level).map(|len| len as usize);
        let [x, y, z] = at.map(|coordinate| coordinate as usize);
        self.level_start(level) + ((z * height + y) * width + x) * self.texel_size()
    }

    /// The texel of the first level that has this number, as in `[3, 1]`.
    pub(crate) fn show_texel(self, number: usize) -> String {
        let [width, height, _] = self.size.map(|len| len as usize);
        let at = [number % width, number / width % height, number / width / height];
        format!("{:?}", &at[..self.dimension.coordinates() as usize])
    }
}

/// Texels of some format as those of a texture, which has four channels of 32 bits. It is an error if the
/// texture's channels are of another kind.
pub fn as_texture(format: TexelFormat, texels: &[u8], channel: Scalar) -> Result<Vec<u8>, String> {
    if format.row().encoding.scalar() != channel.inner() {
        return Err(format!("`{}` cannot be read as `{}`", format.name(), channel.name()));
    }
    let mut widened = Vec::new();
    for bytes in texels.chunks_exact(texel::size(format)) {
        let channels = texel::channels(texture_format(channel));
        for (to, number) in channels.zip(texel::read(format, bytes)) {
            widened.extend(to.encode(number).to_le_bytes());
        }
    }
    Ok(widened)
}

fn texture_format(channel: Scalar) -> TexelFormat {
    let name = match channel {
        Scalar::U32 => "Rgba32Uint",
        Scalar::I32 => "Rgba32Sint",
        _ => "Rgba32Float",
    };
    TexelFormat::all().find(|format| format.name() == name).expect("the table has these")
}

/// A size as it is written, such as `4x3`.
pub(crate) fn show_size([width, height, depth]: [u32; 3]) -> String {
    if depth == 1 { format!("{width}x{height}") } else { format!("{width}x{height}x{depth}") }
}

/// The settings of a sampler, which are the same along all axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sampler {
    /// Whether it blends neighbouring texels and levels. If not, it takes the nearest.
    pub is_linear: bool,
    /// What lies beyond the edges.
    pub address: AddressMode,
}

/// What a sampler finds beyond the edges of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    /// The texel at the edge.
    Clamp,
    /// The texture again.
    Repeat,
    /// The texture again, every second time as in a mirror.
    Mirror,
}

impl Sampler {
    /// The sampler that the bytes of a dispatch stand for.
    pub fn of(bytes: &[u8]) -> Result<Self, String> {
        let &[filter @ 0..2, mode @ 0..3] = bytes else {
            return Err("these bytes are no sampler".into());
        };
        let modes = [AddressMode::Clamp, AddressMode::Repeat, AddressMode::Mirror];
        Ok(Self { is_linear: filter == 1, address: modes[usize::from(mode)] })
    }

    /// A sampler with these settings.
    pub fn new(is_linear: bool, address: AddressMode) -> Self {
        Self { is_linear, address }
    }

    /// The bytes that a dispatch has for it.
    pub fn to_bytes(self) -> Vec<u8> {
        vec![self.is_linear.into(), self.address as u8]
    }
}

/// Checks that the bytes of a dispatch are a whole image, texture or sampler.
pub(crate) fn check(ty: Opaque, bytes: &[u8]) -> Result<(), String> {
    if ty == Opaque::Sampler {
        Sampler::of(bytes).map(drop)
    } else {
        Shape::of(ty, bytes).map(drop)
    }
}
