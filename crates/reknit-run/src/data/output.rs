//! Writes a kernel's results as text, as JSON, or as the contents of a data file. Every number is
//! written so that it reads back as the same value.

use std::path::Path;

use reknit_ir::host::{Buffer, BufferKind, Dispatch, Interface, Scalar};

use super::shape::ParamShape;
use super::{Error, list, npy, quote};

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
}

impl Format {
    /// The format that the extension stands for: `.npy`, `.bin`, `.json`, `.csv`, or else text.
    pub fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npy") => Self::Npy,
            Some("bin") => Self::Raw,
            Some("json") => Self::Json,
            Some("csv") => Self::Csv,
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
        let numbers = join(ParamShape::of(&buffer.layout), bytes, Scalar::show, ", ");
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
        let numbers = join(ParamShape::of(&buffer.layout), bytes, json_number, ", ");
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
    let shape = ParamShape::of(&buffer.layout);
    let lines = |separator| {
        let line = |element| join(shape, element, Scalar::show, separator) + "\n";
        bytes.chunks_exact(shape.stride.max(1)).map(line).collect::<String>().into()
    };
    Ok(match format {
        Format::Npy => npy::write(shape, bytes),
        Format::Raw => bytes.into(),
        Format::Json => format!("[{}]\n", join(shape, bytes, json_number, ", ")).into(),
        Format::Csv => lines(","),
        Format::Text => lines(" "),
    })
}

/// The `&mut` buffer `name`, and its contents.
pub(super) fn result<'a>(
    interface: &'a Interface,
    dispatch: &'a Dispatch,
    name: &str,
) -> Result<(&'a Buffer, &'a [u8]), String> {
    results(interface, dispatch).find(|(buffer, _)| buffer.name == name).ok_or_else(|| {
        let names = list(results(interface, dispatch).map(|(buffer, _)| &*buffer.name));
        format!("`{}` has no `&mut` buffer {}; it has {names}", interface.name, quote(name))
    })
}

/// Each `&mut` buffer, and its contents.
fn results<'a>(
    interface: &'a Interface,
    dispatch: &'a Dispatch,
) -> impl Iterator<Item = (&'a Buffer, &'a [u8])> {
    let all = interface.buffers.iter().zip(dispatch.buffers.iter().map(Vec::as_slice));
    all.filter(|(buffer, _)| buffer.binding.kind == BufferKind::Write)
}

/// The numbers in `bytes`, each written by `show`, with `separator` between them.
fn join(
    shape: ParamShape,
    bytes: &[u8],
    show: fn(Scalar, u64) -> String,
    separator: &str,
) -> String {
    let mut text = String::new();
    for (scalar, bits) in shape.decode(bytes) {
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
