//! Reads the value of an image, a texture or a sampler.
//!
//! An image is `@FILE.png`, `@FILE.npy`, `zeros:WxH`, `iota:WxH` or `WxH:1,2,3`. A texture may be several
//! files, `@a.png,@b.png`, which are its levels.

use std::path::Path;

use reknit_ir::host::{Dimension, Opaque, Scalar, TexelFormat};

use super::picture::{Picture, code_type};
use super::{cells, npy, number, png, quote};
use crate::image::{AddressMode, Sampler, Shape, show_size, texel};

/// The bytes that `text` stands for, as [`crate::image`] lays them out.
pub(super) fn value(ty: Opaque, text: &str, directory: &Path) -> Result<Vec<u8>, String> {
    if ty == Opaque::Sampler {
        return sampler(text).map(Sampler::to_bytes);
    }
    if let Some(paths) = text.strip_prefix('@') {
        return from_files(
            ty,
            &paths.split(",@").map(|path| directory.join(path)).collect::<Vec<_>>(),
        );
    }
    let (size, numbers) = match text.split_once(':') {
        Some(("zeros" | "iota", size)) => (size, None),
        Some((size, numbers)) => (size, Some(numbers)),
        None => {
            return Err(format!(
                "{} is not @FILE.png, @FILE.npy, zeros:WxH or WxH:1,2,3",
                quote(text)
            ));
        }
    };
    let shape = Shape::new(ty, parse_size(ty, size)?, 1)?;
    let mut image = shape.zeros()?;
    if !text.starts_with("zeros:") {
        from_list(shape, numbers)?.store(shape, 0, true, &mut image)?;
    }
    Ok(image)
}

fn sampler(text: &str) -> Result<Sampler, String> {
    let wrong = || {
        format!(
            "{} is not `linear` or `nearest`, with perhaps `,clamp`, `,repeat` or `,mirror`",
            quote(text)
        )
    };
    let (filter, mode) = text.split_once(',').unwrap_or((text, "clamp"));
    let is_linear = match filter.trim() {
        "linear" => true,
        "nearest" => false,
        _ => return Err(wrong()),
    };
    let address = match mode.trim() {
        "clamp" => AddressMode::Clamp,
        "repeat" => AddressMode::Repeat,
        "mirror" => AddressMode::Mirror,
        _ => return Err(wrong()),
    };
    Ok(Sampler { is_linear, address })
}

fn dimension(ty: Opaque) -> Dimension {
    ty.texels().expect("a sampler has been dealt with").0
}

/// Reads `W`, `WxH` or `WxHxD`. For a cube, `WxH` is the size of each face.
fn parse_size(ty: Opaque, text: &str) -> Result<[u32; 3], String> {
    let lengths: Result<Vec<u32>, _> = text.split('x').map(|len| len.trim().parse()).collect();
    match (lengths.as_deref(), dimension(ty)) {
        (Ok(&[width]), Dimension::D1) => Ok([width, 1, 1]),
        (Ok(&[width, height]), Dimension::Cube) => Ok([width, height, 6]),
        (Ok(&[width, height]), _) => Ok([width, height, 1]),
        (Ok(&[width, height, depth]), _) => Ok([width, height, depth]),
        _ => Err(format!("{} is not a size such as 640x480", quote(text))),
    }
}

/// The codes that are written out, or without a list, those that count up from 0.
fn from_list(shape: Shape, list: Option<&str>) -> Result<Picture, String> {
    let scalar = code_type(shape.format);
    let texels: usize = shape.size.iter().map(|&len| len as usize).product();
    let bits: Result<Vec<u64>, String> = match list {
        Some(list) => {
            cells::check(list)?;
            cells::cells(list).map(|cell| number::parse(cell, scalar)).collect()
        }
        None => (0..texels * texel::channels(shape.format).len())
            .map(|index| number::nth(index, scalar))
            .collect(),
    };
    let bits: Vec<u32> = bits?.into_iter().map(|bits| bits as u32).collect();
    if bits.is_empty() || !bits.len().is_multiple_of(texels) {
        return Err(format!("{} numbers are not as many for each of {texels} texels", bits.len()));
    }
    Ok(Picture { size: shape.size, channels: bits.len() / texels, scalar, bits })
}

/// The image whose levels are in these files.
fn from_files(ty: Opaque, paths: &[impl AsRef<Path>]) -> Result<Vec<u8>, String> {
    let format =
        Shape::new(ty, [1, 1, if dimension(ty) == Dimension::Cube { 6 } else { 1 }], 1)?.format;
    let mut image = Vec::new();
    for (level, path) in (0..).zip(paths) {
        let mut add_level = || {
            let file = std::fs::read(path).map_err(|error| error.to_string())?;
            let (picture, are_codes) = from_file(dimension(ty), format, &file)?;
            if level == 0 {
                image = Shape::new(ty, picture.size, paths.len() as u32)?.zeros()?;
            }
            let shape = Shape::of(ty, &image)?;
            if picture.size != shape.level_size(level) {
                let [found, wanted] = [picture.size, shape.level_size(level)].map(show_size);
                return Err(format!(
                    "the size is {found}, but that of level {level} must be {wanted}"
                ));
            }
            picture.store(shape, level, are_codes, &mut image)
        };
        add_level().map_err(|cause| format!("{}: {cause}", path.as_ref().display()))?;
    }
    Ok(image)
}

/// The texels in a file, and whether they are the codes of a format.
fn from_file(
    dimension: Dimension,
    format: TexelFormat,
    file: &[u8],
) -> Result<(Picture, bool), String> {
    if file.starts_with(npy::MAGIC) {
        let picture = from_array(dimension, file)?;
        let are_codes = picture.scalar == code_type(format);
        return Ok((picture, are_codes));
    }
    if !file.starts_with(png::MAGIC) {
        return Err("this is neither a PNG file nor a .npy file".into());
    }
    let mut picture = png::read(file)?.narrowed_to(format)?;
    // A cube's faces stand one below another.
    if let [width, height, _] = picture.size
        && dimension == Dimension::Cube
        && u64::from(height) == 6 * u64::from(width)
    {
        picture.size = [width, width, 6];
    }
    Ok((picture, false))
}

/// The texels of an array whose axes are the layers, the rows, the texels, and perhaps the channels.
fn from_array(dimension: Dimension, file: &[u8]) -> Result<Picture, String> {
    let (mut lengths, scalar, bits) = npy::read_plain(file)?;
    let axes = dimension.coordinates() as usize;
    if lengths.len() == axes {
        lengths.push(1);
    }
    let wanted =
        ["(width, channels)", "(height, width, channels)", "(layers, height, width, channels)"]
            [axes - 1];
    let channels = match lengths.last() {
        Some(&channels @ 1..=4) if lengths.len() == axes + 1 => channels,
        _ => return Err(format!("the array's shape must be {wanted}, with one to four channels")),
    };
    if scalar.width() > 32 {
        let instead = if scalar == Scalar::F64 { "float32" } else { "uint8" };
        return Err(format!(
            "no image has 64-bit numbers; save them as in `array.astype(numpy.{instead})`"
        ));
    }
    let mut size = [1; 3];
    for (len, &found) in size.iter_mut().zip(lengths[..axes].iter().rev()) {
        *len = u32::try_from(found).unwrap_or(u32::MAX);
    }
    Ok(Picture { size, channels, scalar, bits: bits.into_iter().map(|bits| bits as u32).collect() })
}

/// A `.npy` file with the codes of an image.
pub(super) fn to_npy(shape: Shape, image: &[u8]) -> Vec<u8> {
    let picture = Picture::codes_of(shape, image);
    let axes = &shape.size[..shape.dimension.coordinates() as usize];
    let mut lengths: Vec<usize> = axes.iter().rev().map(|&len| len as usize).collect();
    if picture.channels > 1 {
        lengths.push(picture.channels);
    }
    npy::write_plain(lengths, picture.scalar, &picture.to_bytes())
}
