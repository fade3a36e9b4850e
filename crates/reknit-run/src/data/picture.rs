//! Texels as a file or a list has them, and their way into and out of an image's own format.
//!
//! A list, a `.npy` file and printed results have each channel's *code*: 0 to 255 for `Rgba8Unorm`. A PNG
//! has shares of its greatest number instead, so one file serves every format with fractions.

use reknit_ir::Encoding;
use reknit_ir::host::{Scalar, TexelFormat};

use crate::image::Shape;
use crate::image::texel::{self, Channel};

/// One level of an image.
pub(super) struct Picture {
    pub size: [u32; 3],
    /// How many numbers each texel has.
    pub channels: usize,
    /// The type of those, which has at most 32 bits.
    pub scalar: Scalar,
    pub bits: Vec<u32>,
}

/// The narrowest type that holds the codes of a format. For a format of floats it holds the numbers.
pub(super) fn code_type(format: TexelFormat) -> Scalar {
    match (format.row().encoding, format.row().bits[0]) {
        (Encoding::Unorm | Encoding::Uint, 8) => Scalar::U8,
        (Encoding::Unorm | Encoding::Uint, ..=16) => Scalar::U16,
        (Encoding::Unorm | Encoding::Uint, _) => Scalar::U32,
        (Encoding::Snorm | Encoding::Sint, 8) => Scalar::I8,
        (Encoding::Snorm | Encoding::Sint, 16) => Scalar::I16,
        (Encoding::Snorm | Encoding::Sint, _) => Scalar::I32,
        (Encoding::Float, 32) => Scalar::F32,
        (Encoding::Float, _) => Scalar::F16,
    }
}

fn is_integer(channel: Channel) -> bool {
    matches!(channel.encoding, Encoding::Uint | Encoding::Sint)
}

impl Picture {
    /// The codes of an image's first level.
    pub fn codes_of(shape: Shape, image: &[u8]) -> Self {
        let (scalar, channels) = (code_type(shape.format), texel::channels(shape.format));
        let mut bits = Vec::new();
        for texel in image[Shape::HEADER..shape.level_start(1)].chunks_exact(shape.texel_size()) {
            for channel in channels.clone() {
                let code = channel.read(texel);
                let is_short_float = channel.encoding == Encoding::Float && channel.width < 16;
                bits.push(if is_short_float {
                    scalar.round(channel.decode(code)) as u32
                } else {
                    code
                });
            }
        }
        Self { size: shape.size, channels: channels.len(), scalar, bits }
    }

    /// An image's first level as a PNG holds it, if one can. Two channels get a third that is zero.
    pub fn for_png(shape: Shape, image: &[u8]) -> Result<Self, String> {
        let channels = texel::channels(shape.format);
        let count = if channels.len() == 2 { 3 } else { channels.len() };
        let scalar = if shape.format.row().bits[0] == 8 { Scalar::U8 } else { Scalar::U16 };
        let greatest = scalar.mask() as f64;
        let scale = if channels.clone().all(is_integer) { 1.0 } else { greatest };
        let mut bits = Vec::new();
        for (index, texel) in
            image[Shape::HEADER..shape.level_start(1)].chunks_exact(shape.texel_size()).enumerate()
        {
            for number in &texel::read(shape.format, texel)[..count] {
                let sample = (number * scale).round();
                if !(0.0..=greatest).contains(&sample) {
                    let (at, most) = (shape.show_texel(index), greatest / scale);
                    return Err(format!(
                        "texel {at} has {}, but a PNG holds only 0 to {most}; write a .npy file instead",
                        *number as f32
                    ));
                }
                bits.push(sample as u32);
            }
        }
        Ok(Self { size: shape.size, channels: count, scalar, bits })
    }

    /// Drops the channels of a PNG that a format lacks, if they say nothing: an opaque alpha, and colours
    /// that are zero or make a grey.
    pub fn narrowed_to(self, format: TexelFormat) -> Result<Self, String> {
        let (channels, opaque) = (texel::channels(format).len(), self.scalar.mask() as u32);
        let mut bits = Vec::new();
        for texel in self.bits.chunks_exact(self.channels) {
            let (colour, alpha) = (&texel[..3], texel[3]);
            let is_grey = colour.iter().all(|&each| each == colour[0]);
            let loses_colour = !is_grey && colour.iter().skip(channels).any(|&each| each != 0);
            if loses_colour || channels < 4 && alpha != opaque {
                let what = if loses_colour { "colours" } else { "an alpha" };
                return Err(format!(
                    "the file has {what} that `{}` has no channel for",
                    format.name()
                ));
            }
            bits.extend_from_slice(&texel[..channels]);
        }
        Ok(Self { channels, bits, ..self })
    }

    /// Writes the texels to a level of an image. `are_codes` says that they are those of its format.
    pub fn store(
        &self,
        shape: Shape,
        level: u32,
        are_codes: bool,
        image: &mut [u8],
    ) -> Result<(), String> {
        let channels = texel::channels(shape.format);
        let name = shape.format.name();
        if self.channels > channels.len() {
            return Err(format!(
                "a texel has {} numbers, but one of `{name}` has {}",
                self.channels,
                channels.len()
            ));
        }
        let texels = image[shape.level_start(level)..].chunks_exact_mut(shape.texel_size());
        for (texel, given) in texels.zip(self.bits.chunks_exact(self.channels)) {
            for (index, channel) in channels.clone().enumerate() {
                let code = match given.get(index) {
                    Some(&bits) => self.code(channel, bits, are_codes).ok_or_else(|| {
                        format!(
                            "the `{}` {} does not fit `{name}`",
                            self.scalar.name(),
                            self.scalar.show(bits.into())
                        )
                    })?,
                    None => channel.encode(if index == 3 { 1.0 } else { 0.0 }),
                };
                channel.write(texel, code);
            }
        }
        Ok(())
    }

    /// The code in a channel for one of its numbers, if that fits.
    fn code(&self, channel: Channel, bits: u32, is_code: bool) -> Option<u32> {
        let scalar = self.scalar;
        let number = match scalar {
            _ if scalar.is_float() && is_integer(channel) => return None,
            _ if scalar.is_float() => scalar.to_float(bits.into()),
            _ if is_integer(channel) => scalar.to_int(bits.into()) as f64,
            _ if is_code => return (u64::from(bits) >> channel.width == 0).then_some(bits),
            // What integers of 32 bits are shares of is anyone's guess.
            Scalar::U32 | Scalar::I32 => return None,
            _ => (scalar.to_int(bits.into()) as f64 / scalar.range().1 as f64).max(-1.0),
        };
        let (least, most) = channel.range();
        let fits = (least..=most).contains(&number)
            || number.is_nan() && channel.encoding == Encoding::Float;
        fits.then(|| channel.encode(number))
    }

    /// The numbers one after another, as a slice of them has them.
    pub fn to_bytes(&self) -> Vec<u8> {
        let size = self.scalar.width() as usize / 8;
        self.bits.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect()
    }
}
