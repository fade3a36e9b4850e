//! Reads and writes PNG files. Their numbers are taken as they are, with no regard to gamma or sRGB.

use std::io::Cursor;

use png::{BitDepth, ColorType, Transformations};
use reknit_ir::host::Scalar;

use super::picture::Picture;

/// How every PNG file starts.
pub(super) const MAGIC: &[u8] = b"\x89PNG\r\n\x1A\n";

/// The most texels in a file, which is what the largest texture has.
const MOST_TEXELS: u64 = 1 << 28;

/// The texels of a file, with four channels whatever its own kind is.
pub(super) fn read(file: &[u8]) -> Result<Picture, String> {
    let damaged = |error: png::DecodingError| format!("the PNG file is damaged: {error}");
    let mut decoder = png::Decoder::new(Cursor::new(file));
    // This looks up a palette, and widens what has fewer than eight bits.
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(damaged)?;
    let (width, height) = reader.info().size();
    let mut bytes = match reader.output_buffer_size() {
        Some(len) if u64::from(width) * u64::from(height) <= MOST_TEXELS => vec![0; len],
        _ => return Err(format!("an image of {width}x{height} is too large")),
    };
    let frame = reader.next_frame(&mut bytes).map_err(damaged)?;

    let scalar = if frame.bit_depth == BitDepth::Sixteen { Scalar::U16 } else { Scalar::U8 };
    let sample_size = scalar.width() as usize / 8;
    let mut bits = Vec::new();
    for pixel in bytes[..frame.buffer_size()].chunks_exact(frame.color_type.samples() * sample_size)
    {
        let sample = |index: usize| {
            pixel[index * sample_size..][..sample_size]
                .iter()
                .fold(0, |all, &byte| all << 8 | u32::from(byte))
        };
        let opaque = scalar.mask() as u32;
        bits.extend(match frame.color_type {
            ColorType::Grayscale => [sample(0), sample(0), sample(0), opaque],
            ColorType::GrayscaleAlpha => [sample(0), sample(0), sample(0), sample(1)],
            ColorType::Rgba => [0, 1, 2, 3].map(sample),
            ColorType::Rgb | ColorType::Indexed => [sample(0), sample(1), sample(2), opaque],
        });
    }
    Ok(Picture { size: [frame.width, frame.height, 1], channels: 4, scalar, bits })
}

/// A file with these texels, which are `u8`s or `u16`s with one, three or four channels. Layers stand one
/// below another.
pub(super) fn write(picture: &Picture) -> Result<Vec<u8>, String> {
    let [width, height, layers] = picture.size;
    let sample_size = picture.scalar.width() as usize / 8;
    let mut bytes = Vec::new();
    for bits in &picture.bits {
        bytes.extend_from_slice(&bits.to_be_bytes()[4 - sample_size..]);
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height * layers);
    encoder.set_depth(if sample_size == 2 { BitDepth::Sixteen } else { BitDepth::Eight });
    encoder.set_color(match picture.channels {
        1 => ColorType::Grayscale,
        3 => ColorType::Rgb,
        _ => ColorType::Rgba,
    });
    let failed = |error: png::EncodingError| error.to_string();
    let mut writer = encoder.write_header().map_err(failed)?;
    writer.write_image_data(&bytes).map_err(failed)?;
    writer.finish().map_err(failed)?;
    Ok(file)
}
