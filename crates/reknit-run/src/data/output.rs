//! Writes a kernel's results as text, as JSON, or as the contents of a data file. Every number is
//! written so that it reads back as the same value.

use std::borrow::Cow;
use std::path::Path;

use reknit_ir::host::{Buffer, Dispatch, Interface, Layout, Scalar};

use super::picture::Picture;
use super::shape::ParamShape;
use super::{Error, images, list, npy, png, quote};
use crate::image::Shape;

/// The kinds of data file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A NumPy array.
    Npy,
    /// The buffer's own bytes, padding included.
    Raw,
    /// A JSON list of numbers.
    Json,
    /// One element a line, with commas between its numbers.
    Csv,
    /// One element a line, with spaces between its numbers.
    Text,
    /// A PNG file, for an image. A buffer is written as text.
    Png,
}

/// A result as numbers. Those of an image are the codes of its texels.
pub(super) struct Numbers<'a> {
    pub layout: Cow<'a, Layout>,
    pub bytes: Cow<'a, [u8]>,
}

impl<'a> Numbers<'a> {
    pub fn of(buffer: &'a Buffer, bytes: &'a [u8]) -> Self {
        let Some(shape) = image_shape(buffer, bytes) else {
            return Self { layout: Cow::Borrowed(&buffer.layout), bytes: bytes.into() };
        };
        let picture = Picture::codes_of(shape, bytes);
        let (scalar, channels) = (picture.scalar, picture.channels as u32);
        let texel =
            if channels == 1 { Layout::Scalar(scalar) } else { Layout::Vector(scalar, channels) };
        let layout = Layout::array(texel, channels * scalar.width() / 8, None);
        Self { layout: Cow::Owned(layout), bytes: picture.to_bytes().into() }
    }

    pub fn shape(&self) -> ParamShape<'_> {
        ParamShape::of(&self.layout)
    }

    /// All of them, each written by `show`, with commas between them.
    fn list(&self, show: fn(Scalar, u64) -> String) -> String {
        join(self.shape().decode(&self.bytes), show, ", ")
    }
}

/// The shape of a result that is an image.
pub(super) fn image_shape(buffer: &Buffer, bytes: &[u8]) -> Option<Shape> {
    let Layout::Opaque(ty) = buffer.layout else { return None };
    Some(Shape::of(ty, bytes).expect("a dispatch that has run has whole images"))
}

impl Format {
    /// The format that the extension stands for: `.npy`, `.bin`, `.json`, `.csv`, `.png`, or else text.
    pub fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npy") => Self::Npy,
            Some("bin") => Self::Raw,
            Some("json") => Self::Json,
            Some("csv") => Self::Csv,
            Some("png") => Self::Png,
            _ => Self::Text,
        }
    }
}

/// One line, `name = 1, 2, 3`, for each `&mut` buffer whose name is not in `except`.
pub fn to_text(interface: &Interface, dispatch: &Dispatch, except: &[&str]) -> String {
    let mut text = String::new();
    for (buffer, bytes) in results(interface, dispatch) {
        if except.contains(&&*buffer.name) {
            continue;
        }
        let numbers = Numbers::of(buffer, bytes).list(Scalar::show);
        // An empty list would not read back as a value.
        let value = if numbers.is_empty() { "zeros:0" } else { &numbers };
        text += &format!("{} = {value}\n", buffer.name);
    }
    text
}

/// One line, `{"name": [1, 2, 3]}`, with each `&mut` buffer. JSON has no numbers for `"NaN"`,
/// `"Infinity"` and `"-Infinity"`, so those are strings.
pub fn to_json(interface: &Interface, dispatch: &Dispatch) -> String {
    let member = |(buffer, bytes): (&Buffer, &[u8])| {
        let numbers = Numbers::of(buffer, bytes).list(json_number);
        format!("{}: [{numbers}]", json_string(&buffer.name))
    };
    format!("{{{}}}\n", results(interface, dispatch).map(member).collect::<Vec<_>>().join(", "))
}

/// The contents of a file that holds the `&mut` buffer `name`.
pub fn export(
    interface: &Interface,
    dispatch: &Dispatch,
    name: &str,
    format: Format,
) -> Result<Vec<u8>, Error> {
    let (buffer, bytes) = result(interface, dispatch, name)?;
    let numbers = Numbers::of(buffer, bytes);
    let lines = |separator| {
        let line = |row: Vec<_>| join(row.into_iter(), Scalar::show, separator) + "\n";
        numbers.shape().rows(&numbers.bytes).map(line).collect::<String>().into()
    };
    Ok(match (format, image_shape(buffer, bytes)) {
        (Format::Png, Some(shape)) => {
            let picture =
                Picture::for_png(shape, bytes).map_err(|cause| format!("`{name}`: {cause}"))?;
            png::write(&picture)?
        }
        (Format::Npy, Some(shape)) => images::to_npy(shape, bytes),
        (Format::Npy, None) => npy::write(numbers.shape(), bytes),
        (Format::Raw, Some(_)) => bytes[Shape::HEADER..].into(),
        (Format::Raw, None) => bytes.into(),
        (Format::Json, _) => format!("[{}]\n", numbers.list(json_number)).into(),
        (Format::Csv, _) => lines(","),
        (Format::Text | Format::Png, _) => lines(" "),
    })
}

/// Refuses a name that is no `&mut` buffer of any of these kernels, of which there is at least one.
pub fn check_result_name(kernels: &[&Interface], name: &str) -> Result<(), Error> {
    let buffers = kernels.iter().flat_map(|kernel| &kernel.buffers);
    let results = buffers.filter(|buffer| buffer.binding.kind.is_writable());
    let mut names: Vec<&str> = Vec::new();
    for buffer in results {
        if !names.contains(&&*buffer.name) {
            names.push(&buffer.name);
        }
    }
    if names.contains(&name) {
        return Ok(());
    }
    let kernel = &kernels[kernels.len() - 1].name;
    Err(format!("`{kernel}` has no `&mut` buffer {}; it has {}", quote(name), list(names)).into())
}

/// The `&mut` buffer `name`, and its contents.
pub(super) fn result<'a>(
    interface: &'a Interface,
    dispatch: &'a Dispatch,
    name: &str,
) -> Result<(&'a Buffer, &'a [u8]), String> {
    check_result_name(&[interface], name).map_err(|error| error.message)?;
    let found = results(interface, dispatch).find(|(buffer, _)| buffer.name == name);
    Ok(found.expect("the name has been checked"))
}

/// Each `&mut` buffer, and its contents.
fn results<'a>(
    interface: &'a Interface,
    dispatch: &'a Dispatch,
) -> impl Iterator<Item = (&'a Buffer, &'a [u8])> {
    let all = interface.buffers.iter().zip(dispatch.buffers.iter().map(Vec::as_slice));
    all.filter(|(buffer, _)| buffer.binding.kind.is_writable())
}

/// Some numbers, each written by `show`, with `separator` between them.
fn join(
    numbers: impl Iterator<Item = (Scalar, u64)>,
    show: fn(Scalar, u64) -> String,
    separator: &str,
) -> String {
    let mut text = String::new();
    for (scalar, bits) in numbers {
        if !text.is_empty() {
            text += separator;
        }
        text += &show(scalar, bits);
    }
    text
}

fn json_number(scalar: Scalar, bits: u64) -> String {
    let text = scalar.show(bits);
    match &*text {
        "NaN" => json_string("NaN"),
        "inf" => json_string("Infinity"),
        "-inf" => json_string("-Infinity"),
        _ => text,
    }
}

fn json_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
