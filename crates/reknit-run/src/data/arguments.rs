//! Turns `NAME=VALUE` arguments into the bytes of a dispatch.
//!
//! A value is a number, a list such as `1,2,3`, `zeros:N`, `iota:N`, or `@FILE`. The command line
//! and the `// run:` and `// expect:` comments of a test all write values in this way.

use std::collections::HashMap;
use std::path::Path;

use reknit_ir::host::Scalar;
use reknit_ir::host::{Dispatch, Interface, Layout, Opaque, Override};

use super::shape::{self, ParamShape};
use super::{Buffers, Error, Format, cells, images, list, npy, number, quote, text};

/// Reads `X[,Y[,Z]]`, the number of workgroups.
pub fn parse_groups(text: &str) -> Result<[u32; 3], Error> {
    let wrong = || format!("{} is not X, X,Y or X,Y,Z with whole numbers", quote(text));
    let mut groups = [1; 3];
    for (axis, count) in text.split(',').enumerate() {
        *groups.get_mut(axis).ok_or_else(wrong)? = count.trim().parse().map_err(|_| wrong())?;
    }
    Ok(groups)
}

/// Builds a dispatch from one `NAME=VALUE` for each parameter, and for any overrides, which
/// may also go by their ids. A relative `@FILE` is looked up in `directory`.
pub fn dispatch(
    interface: &Interface,
    groups: [u32; 3],
    arguments: &[impl AsRef<str>],
    directory: &Path,
) -> Result<Dispatch, Error> {
    dispatch_after(&Buffers::default(), interface, groups, arguments, directory)
}

/// The same after other dispatches. A buffer that is left out, or whose value is a name, is one of theirs.
pub(super) fn dispatch_after(
    earlier: &Buffers,
    interface: &Interface,
    groups: [u32; 3],
    arguments: &[impl AsRef<str>],
    directory: &Path,
) -> Result<Dispatch, Error> {
    let Assignments { parameters, overrides } = Assignments::parse(interface, arguments, earlier)?;
    let read = |name: &str, layout| value(name, layout, parameters[name], directory);
    let mut buffers = Vec::new();
    for buffer in &interface.buffers {
        let text = parameters.get(&*buffer.name).copied().unwrap_or(&buffer.name);
        buffers.push(match earlier.contents_for(buffer, text) {
            Some(bytes) => bytes?,
            None => read(&buffer.name, &buffer.layout)?,
        });
    }
    let mut push = vec![0; interface.values_size() as usize];
    for field in &interface.values {
        let bytes = read(&field.name, &field.layout)?;
        push[field.offset as usize..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(Dispatch { groups, buffers, push, overrides })
}

/// The arguments, matched with the parameters and overrides that they name.
struct Assignments<'a> {
    /// The text of the value of every parameter, by its name.
    parameters: HashMap<&'a str, &'a str>,
    /// The id and the bits of each override that is set, as in [`Dispatch::overrides`].
    overrides: Vec<(u32, u64)>,
}

impl<'a> Assignments<'a> {
    /// Refuses a name that is unknown or given twice, and a parameter that is left out.
    fn parse(
        interface: &Interface,
        arguments: &'a [impl AsRef<str>],
        earlier: &Buffers,
    ) -> Result<Self, String> {
        let kernel = &interface.name;
        let mut names: Vec<&str> = interface.buffers.iter().map(|buffer| &*buffer.name).collect();
        names.extend(interface.values.iter().map(|value| &*value.name));

        let mut parameters = HashMap::new();
        let mut overrides: Vec<(u32, u64)> = Vec::new();
        for argument in arguments.iter().map(AsRef::as_ref) {
            let Some((name, text)) = argument.split_once('=') else {
                let argument = quote(argument);
                return Err(format!("{argument} is not NAME=VALUE; a value holds no spaces"));
            };
            // A parameter hides an override of the same name.
            if names.contains(&name) {
                if parameters.insert(name, text).is_some() {
                    return Err(format!("`{name}` is given twice"));
                }
            } else if let Some(found) = find_override(interface, name) {
                if overrides.iter().any(|&(id, _)| id == found.id) {
                    return Err(format!("`{}` is given twice", found.name));
                }
                let bits = override_bits(found.scalar, text.trim());
                overrides.push((found.id, bits.map_err(|cause| format!("`{name}`: {cause}"))?));
            } else {
                names.extend(interface.overrides.iter().map(|constant| &*constant.name));
                let (name, names) = (quote(name), list(names));
                return Err(format!("`{kernel}` has no parameter {name}; it has {names}"));
            }
        }

        let is_inherited = |name: &str| {
            earlier.position(name).is_some()
                && interface.buffers.iter().any(|buffer| buffer.name == name)
        };
        let missing: Vec<_> = names
            .into_iter()
            .filter(|name| !parameters.contains_key(name) && !is_inherited(name))
            .collect();
        if let Some(first) = missing.first() {
            let example = match interface
                .buffers
                .iter()
                .find(|buffer| buffer.name == *first)
                .map(|buffer| &buffer.layout)
            {
                Some(Layout::Opaque(Opaque::Sampler)) => "linear",
                Some(Layout::Opaque(_)) => "zeros:WxH",
                Some(_) => "zeros:N",
                None => "1",
            };
            let example = format!("`{first}={example}`");
            return Err(format!("`{kernel}` needs {}, as in {example}", list(missing)));
        }
        Ok(Self { parameters, overrides })
    }
}

/// The override that has `name` as its name or as its id.
fn find_override<'a>(interface: &'a Interface, name: &str) -> Option<&'a Override> {
    interface.overrides.iter().find(|found| found.name == name || name.parse() == Ok(found.id))
}

/// Reads the value of an override, which unlike a parameter may be a `bool`.
fn override_bits(scalar: Scalar, text: &str) -> Result<u64, String> {
    match (scalar, text) {
        (Scalar::Bool, "true" | "1") => Ok(1),
        (Scalar::Bool, "false" | "0") => Ok(0),
        (Scalar::Bool, _) => Err(format!("{} is neither true nor false", quote(text))),
        (scalar, _) => number::parse(text, scalar),
    }
}

/// The bytes that `text` stands for, as the value of the parameter `name`.
pub(super) fn value(
    name: &str,
    layout: &Layout,
    text: &str,
    directory: &Path,
) -> Result<Vec<u8>, String> {
    let text = text.trim();
    if let Layout::Opaque(ty) = *layout {
        return images::value(ty, text, directory).map_err(|cause| format!("`{name}`: {cause}"));
    }
    let shape = ParamShape::of(layout);
    let count = |text: &str| {
        let count = text.replace('_', "").parse::<usize>();
        count.map_err(|_| format!("{} is not a number of elements", quote(text)))
    };
    let bytes = if let Some(path) = text.strip_prefix('@') {
        let path = directory.join(path);
        read_file(shape, name, &path).map_err(|cause| format!("{}: {cause}", path.display()))
    } else if let Some(elements) = text.strip_prefix("zeros:") {
        count(elements).and_then(|elements| shape.zeros(elements))
    } else if let Some(elements) = text.strip_prefix("iota:") {
        count(elements).and_then(|elements| shape.encode(elements, number::nth))
    } else {
        read_list(name, layout, text)
    };
    bytes.map_err(|cause| format!("`{name}`: {cause}"))
}

/// The bytes of a number or a list that is written out in the argument itself.
fn read_list(name: &str, layout: &Layout, text: &str) -> Result<Vec<u8>, String> {
    cells::check(text)?;
    let shape = ParamShape::of(layout);
    let numbers: Vec<&str> = cells::cells(text).collect();
    if numbers.first().is_none_or(|first| cells::is_word(first)) {
        let text = quote(text);
        return Err(format!(
            "{text} is not a number, a list such as 1,2,3, zeros:N, iota:N or @FILE"
        ));
    }
    shape.encode(shape.elements(numbers.len())?, |index, scalar| {
        number::parse(numbers[index], scalar).map_err(|cause| match layout {
            Layout::Scalar(_) => cause,
            _ => format!("at {name}{}, {cause}", shape::path(layout, index)),
        })
    })
}

/// The bytes of a data file. Its extension gives its format, but anything other than a raw file is
/// also read as NumPy's if it starts like that.
fn read_file(shape: ParamShape, name: &str, path: &Path) -> Result<Vec<u8>, String> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    match Format::of(path) {
        Format::Raw => shape.check_size(bytes.len()).map(|()| bytes),
        format if format == Format::Npy || bytes.starts_with(npy::MAGIC) => {
            npy::read(shape, &bytes)
        }
        _ => text::read(shape, name, &bytes),
    }
}
