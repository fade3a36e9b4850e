//! Images, textures and samplers. A kernel cannot see their bytes, so SPIR-V calls their types *opaque*.

use super::host_scalar::Scalar as HostScalar;
use super::{Scalar, Type};

/// What a parameter is, if it is no buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Opaque {
    /// A storage image.
    Image(Dimension, TexelFormat),
    /// A sampled image, whose channels are read as `f32`, `u32` or `i32`.
    Texture(Dimension, HostScalar),
    /// A sampler.
    Sampler,
}

/// The shape of an image or of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Dimension {
    D1,
    D2,
    D3,
    D2Array,
    Cube,
}

impl Dimension {
    const ALL: [Self; 5] = [Self::D1, Self::D2, Self::D3, Self::D2Array, Self::Cube];

    /// How the name of its type ends, as in `Image2dArray`.
    pub fn name(self) -> &'static str {
        match self {
            Self::D1 => "1d",
            Self::D2 => "2d",
            Self::D3 => "3d",
            Self::D2Array => "2dArray",
            Self::Cube => "Cube",
        }
    }

    /// How many coordinates give a place in it. An array's layer is the last, and a cube takes a direction.
    #[doc(hidden)]
    pub fn coordinates(self) -> u32 {
        match self {
            Self::D1 => 1,
            Self::D2 => 2,
            Self::D3 | Self::D2Array | Self::Cube => 3,
        }
    }

    /// The type of its size. That of a cube is the size of a face.
    #[doc(hidden)]
    pub fn size_type(self) -> Type {
        Type::of(Scalar::U32, if self == Self::Cube { 2 } else { self.coordinates() })
    }
}

impl Opaque {
    /// The type that is written `name<argument>`, or with an empty argument, `name`.
    #[doc(hidden)]
    pub fn named(name: &str, argument: &str) -> Option<Self> {
        let dimension = |prefix: &str| {
            Dimension::ALL.into_iter().find(|each| name.strip_prefix(prefix) == Some(each.name()))
        };
        if let Some(dimension) = dimension("Image").filter(|&each| each != Dimension::Cube) {
            return Some(Self::Image(
                dimension,
                TexelFormat::all().find(|format| format.name() == argument)?,
            ));
        }
        if let Some(dimension) = dimension("Texture") {
            let channel = [Scalar::F32, Scalar::U32, Scalar::I32]
                .into_iter()
                .find(|each| each.name() == argument)?;
            return Some(Self::Texture(dimension, channel.into()));
        }
        (name == "Sampler" && argument.is_empty()).then_some(Self::Sampler)
    }

    /// The shape of an image or a texture, and the type of the `vec4` that a kernel sees a texel as.
    #[doc(hidden)]
    pub fn texels(self) -> Option<(Dimension, Type)> {
        match self {
            Self::Image(dimension, format) => {
                Some((dimension, Type::of(format.row().encoding.scalar(), 4)))
            }
            Self::Texture(dimension, channel) => Some((dimension, Type::of(channel.inner(), 4))),
            Self::Sampler => None,
        }
    }
}

/// It prints as it is written in source.
impl std::fmt::Display for Opaque {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Image(dimension, format) => {
                write!(f, "Image{}<{}>", dimension.name(), format.name())
            }
            Self::Texture(dimension, channel) => {
                write!(f, "Texture{}<{}>", dimension.name(), channel.name())
            }
            Self::Sampler => f.write_str("Sampler"),
        }
    }
}

/// How a storage image holds its texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TexelFormat(&'static FormatRow);

impl TexelFormat {
    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        FORMATS.iter().map(Self)
    }

    /// Its name in source, which is also that of wgpu's `TextureFormat`.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Its `VkFormat`.
    pub fn vk_format(self) -> u32 {
        self.0.vulkan
    }

    /// All that the compiler knows of it. This is not a stable API.
    #[doc(hidden)]
    pub fn row(self) -> &'static FormatRow {
        self.0
    }
}

/// What the bits of a channel stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// An unsigned integer, whose range is spread over that from 0 to 1.
    Unorm,
    /// A signed integer, whose range is spread over that from -1 to 1.
    Snorm,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A float. One of 10 or 11 bits is an `f16` without its sign and its lowest bits.
    Float,
}

impl Encoding {
    /// The type that a kernel sees a channel as.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Unorm | Self::Snorm | Self::Float => Scalar::F32,
            Self::Uint => Scalar::U32,
            Self::Sint => Scalar::I32,
        }
    }
}

/// A row of the table of formats.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct FormatRow {
    name: &'static str,
    /// That of all its channels.
    pub encoding: Encoding,
    /// The width of each channel, from a texel's lowest bits on.
    pub bits: &'static [u32],
    /// Its `ImageFormat` in SPIR-V, which is 0 where that has no name for it.
    pub spirv: u32,
    vulkan: u32,
}

macro_rules! formats {
    ($($name:ident $encoding:ident $bits:tt $spirv:literal $vulkan:literal;)+) => {
        &[$(FormatRow {
            name: stringify!($name),
            encoding: Encoding::$encoding,
            bits: &$bits,
            spirv: $spirv,
            vulkan: $vulkan,
        },)+]
    };
}

/// WGSL's formats, with their numbers in SPIR-V and in Vulkan.
static FORMATS: &[FormatRow] = formats! {
    R8Unorm        Unorm [8]              15   9;
    R8Snorm        Snorm [8]              20  10;
    R8Uint         Uint  [8]              39  13;
    R8Sint         Sint  [8]              29  14;
    Rg8Unorm       Unorm [8, 8]           13  16;
    Rg8Snorm       Snorm [8, 8]           18  17;
    Rg8Uint        Uint  [8, 8]           37  20;
    Rg8Sint        Sint  [8, 8]           27  21;
    Rgba8Unorm     Unorm [8, 8, 8, 8]      4  37;
    Rgba8Snorm     Snorm [8, 8, 8, 8]      5  38;
    Rgba8Uint      Uint  [8, 8, 8, 8]     32  41;
    Rgba8Sint      Sint  [8, 8, 8, 8]     23  42;
    Bgra8Unorm     Unorm [8, 8, 8, 8]      0  44;
    Rgb10a2Unorm   Unorm [10, 10, 10, 2]  11  64;
    Rgb10a2Uint    Uint  [10, 10, 10, 2]  34  68;
    R16Unorm       Unorm [16]             14  70;
    R16Snorm       Snorm [16]             19  71;
    R16Uint        Uint  [16]             38  74;
    R16Sint        Sint  [16]             28  75;
    R16Float       Float [16]              9  76;
    Rg16Unorm      Unorm [16, 16]         12  77;
    Rg16Snorm      Snorm [16, 16]         17  78;
    Rg16Uint       Uint  [16, 16]         36  81;
    Rg16Sint       Sint  [16, 16]         26  82;
    Rg16Float      Float [16, 16]          7  83;
    Rgba16Unorm    Unorm [16, 16, 16, 16] 10  91;
    Rgba16Snorm    Snorm [16, 16, 16, 16] 16  92;
    Rgba16Uint     Uint  [16, 16, 16, 16] 31  95;
    Rgba16Sint     Sint  [16, 16, 16, 16] 22  96;
    Rgba16Float    Float [16, 16, 16, 16]  2  97;
    R32Uint        Uint  [32]             33  98;
    R32Sint        Sint  [32]             24  99;
    R32Float       Float [32]              3 100;
    Rg32Uint       Uint  [32, 32]         35 101;
    Rg32Sint       Sint  [32, 32]         25 102;
    Rg32Float      Float [32, 32]          6 103;
    Rgba32Uint     Uint  [32, 32, 32, 32] 30 107;
    Rgba32Sint     Sint  [32, 32, 32, 32] 21 108;
    Rgba32Float    Float [32, 32, 32, 32]  1 109;
    Rg11b10Ufloat  Float [11, 11, 10]      8 122;
};
