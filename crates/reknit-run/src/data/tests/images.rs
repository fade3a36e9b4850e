//! Images from and to files. The PNG files here are put together from the format's specification.

use std::path::Path;

use reknit_ir::host::{Binding, Buffer, BufferKind, Interface, Layout, Opaque};

use crate::data::{Format, dispatch, export, to_text};

fn kernel(name: &str, argument: &str) -> Interface {
    let mut kernel = Interface::new("k", [1; 3]);
    let layout = Layout::Opaque(Opaque::named(name, argument).unwrap());
    kernel.buffers.push(Buffer::new("x", Binding::new(0, 0, BufferKind::WriteImage), layout));
    kernel
}

/// The codes that a value gives, where `@0`, `@1` and so on are these files.
fn read(kernel: &Interface, value: &str, files: &[&[u8]]) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    for (number, file) in files.iter().enumerate() {
        std::fs::write(folder.path().join(number.to_string()), file).unwrap();
    }
    let dispatch = dispatch(kernel, [1; 3], &[format!("x={value}")], folder.path())
        .map_err(|error| error.message)?;
    Ok(to_text(kernel, &dispatch, &[])["x = ".len()..].trim().into())
}

fn write(kernel: &Interface, value: &str, format: Format) -> Result<Vec<u8>, String> {
    let dispatch = dispatch(kernel, [1; 3], &[format!("x={value}")], Path::new("")).unwrap();
    export(kernel, &dispatch, "x", format).map_err(|error| error.message)
}

fn crc32(bytes: &[u8]) -> u32 {
    let step = |crc: u32, _| crc >> 1 ^ (0xEDB8_8320 * (crc & 1));
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step))
}

/// A file of two by two pixels. `rows` are its scanlines, and `extra` the chunks before those.
fn png(
    depth: u8,
    colour: u8,
    is_interlaced: bool,
    extra: &[(&str, &[u8])],
    rows: &[&[u8]],
) -> Vec<u8> {
    let header = [0, 0, 0, 2, 0, 0, 0, 2, depth, colour, 0, 0, is_interlaced.into()];
    // Each row has no filter, and all are one block of zlib that is not compressed.
    let plain: Vec<u8> = rows.iter().flat_map(|row| [&[0], *row].concat()).collect();
    let (low, high) = plain
        .iter()
        .fold((1, 0), |(low, high), &byte| (low + u32::from(byte), high + low + u32::from(byte)));
    let len = plain.len() as u16;
    let checksum = (((high % 65521) << 16) | (low % 65521)).to_be_bytes();
    let data =
        [&[0x78, 1, 1][..], &len.to_le_bytes(), &(!len).to_le_bytes(), &plain, &checksum].concat();

    let mut file = b"\x89PNG\r\n\x1A\n".to_vec();
    for (name, body) in
        [&[("IHDR", &header[..])], extra, &[("IDAT", &data), ("IEND", &[])]].concat()
    {
        let chunk = [name.as_bytes(), body].concat();
        file.extend(
            [&(body.len() as u32).to_be_bytes()[..], &chunk, &crc32(&chunk).to_be_bytes()].concat(),
        );
    }
    file
}

#[test]
fn every_kind_of_png_reads_as_its_plain_twin() {
    let rgba = png(
        8,
        6,
        false,
        &[],
        &[&[0, 0, 0, 255, 85, 85, 85, 255], &[170, 170, 170, 255, 255, 255, 255, 255]],
    );
    let palette: &[u8] = &[255, 255, 255, 170, 170, 170, 85, 85, 85, 0, 0, 0];
    let twins = [
        png(8, 0, false, &[], &[&[0, 85], &[170, 255]]),
        png(2, 0, false, &[], &[&[0b0001_0000], &[0b1011_0000]]),
        png(16, 0, false, &[], &[&[0, 0, 85, 85], &[170, 170, 255, 255]]),
        png(8, 4, false, &[], &[&[0, 255, 85, 255], &[170, 255, 255, 255]]),
        png(
            8,
            2,
            false,
            &[("gAMA", &[0, 0, 177, 143])],
            &[&[0, 0, 0, 85, 85, 85], &[170, 170, 170, 255, 255, 255]],
        ),
        png(4, 3, false, &[("PLTE", palette)], &[&[0x32], &[0x10]]),
        // Of Adam7's passes, the first and the sixth have a pixel each, and the last has a row.
        png(8, 0, true, &[], &[&[0], &[85], &[170, 255]]),
    ];
    let rgba8 = "0, 0, 0, 255, 85, 85, 85, 255, 170, 170, 170, 255, 255, 255, 255, 255";
    for (format, codes) in [
        ("Rgba8Unorm", rgba8),
        ("R16Unorm", "0, 21845, 43690, 65535"),
        ("R32Float", "0.0, 0.33333334, 0.6666667, 1.0"),
    ] {
        for (index, file) in twins.iter().chain([&rgba]).enumerate() {
            assert_eq!(
                read(&kernel("Image2d", format), "@0", &[file]).as_deref(),
                Ok(codes),
                "{format}, {index}"
            );
        }
    }
    let see_through = png(4, 3, false, &[("PLTE", palette), ("tRNS", &[7])], &[&[0x00], &[0x33]]);
    let codes = read(&kernel("Image2d", "Rgba8Uint"), "@0", &[&see_through]).unwrap();
    assert_eq!(codes, "255, 255, 255, 7, 255, 255, 255, 7, 0, 0, 0, 255, 0, 0, 0, 255");
}

#[test]
fn what_is_written_reads_back() {
    for (name, format, value, formats) in [
        ("Image2d", "Rgba8Unorm", "iota:3x2", &[Format::Png, Format::Npy][..]),
        ("Image2d", "Bgra8Unorm", "iota:3x2", &[Format::Png, Format::Npy]),
        ("Image2d", "Rg16Uint", "2x1:1,65535,300,0", &[Format::Png, Format::Npy]),
        ("Image1d", "R16Unorm", "3:1,65535,300", &[Format::Png]),
        ("Image2d", "Rgb10a2Unorm", "1x1:1,1023,500,2", &[Format::Png, Format::Npy]),
        ("Image3d", "Rg8Snorm", "1x2x2:-128,127,0,-1,1,2,3,4", &[Format::Npy]),
        ("Image2dArray", "Rg11b10Ufloat", "1x1x2:0.5,2,1024,0,1,3", &[Format::Npy]),
        ("Image2d", "R32Float", "2x1:-0.1,inf", &[Format::Npy]),
    ] {
        let kernel = kernel(name, format);
        for &file_format in formats {
            let file = write(&kernel, value, file_format).unwrap();
            assert_eq!(
                read(&kernel, "@0", &[&file]),
                read(&kernel, value, &[]),
                "{format}, {file_format:?}"
            );
        }
    }
}

#[test]
fn what_does_not_fit_is_an_error_that_says_so() {
    let colours = write(&kernel("Image2d", "Rgba8Unorm"), "iota:2x2", Format::Png).unwrap();
    let deep = write(&kernel("Image2d", "R16Uint"), "1x1:300", Format::Png).unwrap();
    let floats = write(&kernel("Image2d", "R32Float"), "2x1:0.5,2", Format::Npy).unwrap();
    let files: [&[u8]; 5] =
        [&colours, &deep, &floats, &colours[..colours.len() - 20], b"\xFF\xD8\xFF"];
    for (name, argument, value, message) in [
        ("Image2d", "R8Unorm", "@0", "has colours that `R8Unorm` has no channel for"),
        ("Image2d", "R8Uint", "@1", "the `u16` 300 does not fit `R8Uint`"),
        ("Image2d", "R8Unorm", "@2", "the `f32` 2.0 does not fit `R8Unorm`"),
        (
            "Image3d",
            "R32Float",
            "@2",
            "the array's shape must be (layers, height, width, channels)",
        ),
        ("Image1d", "Rgba8Unorm", "@0", "the size is 2x2, but `Image1d<Rgba8Unorm>` has one row"),
        ("TextureCube", "f32", "@0", "has six square faces"),
        ("Texture2d", "f32", "@0,@0", "the size is 2x2, but that of level 1 must be 1x1"),
        ("Texture2d", "f32", "@0,@1,@1", "there are 3 levels"),
        ("Image2d", "Rgba8Unorm", "@3", "the PNG file is damaged"),
        ("Image2d", "Rgba8Unorm", "@4", "neither a PNG file nor a .npy file"),
        ("Image2d", "R8Uint", "zeros:16", "`16` is not a size such as 640x480"),
        ("Image2d", "R8Uint", "zeros:4x0", "has at least one texel"),
        ("Image2d", "R8Uint", "zeros:99999x99999", "smaller than 4 GiB"),
        ("Image2d", "R8Uint", "2x2:1,2,3", "3 numbers are not as many for each of 4 texels"),
        ("Image2d", "R8Uint", "1x1:1,2", "a texel has 2 numbers, but one of `R8Uint` has 1"),
        ("Sampler", "", "cubic", "is not `linear` or `nearest`"),
    ] {
        let error = read(&kernel(name, argument), value, &files).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
    let error = write(&kernel("Image2d", "R32Float"), "2x1:0.5,2", Format::Png).unwrap_err();
    assert_eq!(
        error,
        "`x`: texel [1, 0] has 2, but a PNG holds only 0 to 1; write a .npy file instead"
    );
}

#[test]
fn a_header_and_its_items_read_back_from_every_kind_of_file() {
    use reknit_ir::host::{Field, Scalar};
    let items = Layout::array(Layout::Vector(Scalar::F32, 3), 16, None);
    let fields =
        vec![Field::new("count", 0, Layout::Scalar(Scalar::U32)), Field::new("items", 16, items)];
    let mut kernel = Interface::new("k", [1; 3]);
    kernel.buffers.push(Buffer::new(
        "x",
        Binding::new(0, 0, BufferKind::Write),
        Layout::structure("List", fields, 16),
    ));
    let folder = tempfile::tempdir().unwrap();
    for value in ["2, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0", "7"] {
        for name in ["x.npy", "x.bin", "x.json", "x.csv", "x.txt"] {
            let path = folder.path().join(name);
            std::fs::write(&path, write(&kernel, value, Format::of(&path)).unwrap()).unwrap();
            assert_eq!(
                read(&kernel, &format!("@{}", path.display()), &[]).as_deref(),
                Ok(value),
                "{name}"
            );
        }
    }
    assert_eq!(
        read(&kernel, "1,2", &[]).unwrap_err(),
        "`x`: the header has 1 number and an item has 3, but found 2"
    );
}
