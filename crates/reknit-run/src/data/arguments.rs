//! From `NAME=VALUE` arguments to the bytes of a dispatch.

use std::collections::HashMap;
use std::path::Path;

use reknit_ir::host::Scalar;
use reknit_ir::host::{Dispatch, Interface, Layout, Override};

use super::shape::{self, Shape};
use super::{Error, Format, cells, list, npy, number, quote, text};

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
    let kernel = &interface.name;
    let buffers = interface.buffers.iter().map(|buffer| &*buffer.name);
    let names: Vec<_> = buffers.chain(interface.values.iter().map(|value| &*value.name)).collect();

    let (mut given, mut overrides) = (HashMap::new(), Vec::<(u32, u64)>::new());
    for argument in arguments.iter().map(AsRef::as_ref) {
        let Some((name, value)) = argument.split_once('=') else {
            let argument = quote(argument);
            return Err(format!("{argument} is not NAME=VALUE; a value holds no spaces").into());
        };
        let is_it = |each: &&Override| each.name == name || name.parse() == Ok(each.id);
        // A parameter hides an override of the same name.
        if !names.contains(&name)
            && let Some(found) = interface.overrides.iter().find(is_it)
        {
            if overrides.iter().any(|set| set.0 == found.id) {
                return Err(format!("`{}` is given twice", found.name).into());
            }
            overrides.push((
                found.id,
                scalar(found, value.trim()).map_err(|cause| format!("`{name}`: {cause}"))?,
            ));
            continue;
        }
        if !names.contains(&name) {
            let all = names.into_iter().chain(interface.overrides.iter().map(|each| &*each.name));
            let (name, names) = (quote(name), list(all.collect::<Vec<_>>()));
            return Err(format!("`{kernel}` has no parameter {name}; it has {names}").into());
        }
        if given.insert(name, value).is_some() {
            return Err(format!("`{name}` is given twice").into());
        }
    }
    let missing: Vec<_> = names.into_iter().filter(|name| !given.contains_key(name)).collect();
    if let Some(first) = missing.first() {
        let sized = interface.buffers.iter().any(|buffer| buffer.name == *first);
        let example = format!("`{first}={}`", if sized { "zeros:N" } else { "1" });
        return Err(format!("`{kernel}` needs {}, as in {example}", list(missing)).into());
    }

    let read = |name: &str, layout| value(name, layout, given[name], directory);
    let buffers = interface.buffers.iter().map(|buffer| read(&buffer.name, &buffer.layout));
    let buffers = buffers.collect::<Result<_, _>>()?;
    let mut push = vec![0; interface.push_size as usize];
    for field in &interface.values {
        let bytes = read(&field.name, &field.layout)?;
        push[field.offset as usize..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(Dispatch { groups, buffers, push, overrides })
}

fn scalar(of: &Override, text: &str) -> Result<u64, String> {
    match (of.scalar, text) {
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
    let (shape, text) = (Shape::of(layout), text.trim());
    let count = |text: &str| {
        let count = text.replace('_', "").parse::<usize>();
        count.map_err(|_| format!("{} is not a number of elements", quote(text)))
    };
    let bytes = if let Some(path) = text.strip_prefix('@') {
        let path = directory.join(path);
        file(shape, name, &path).map_err(|cause| format!("{}: {cause}", path.display()))
    } else if let Some(elements) = text.strip_prefix("zeros:") {
        count(elements).and_then(|elements| shape.zeros(elements))
    } else if let Some(elements) = text.strip_prefix("iota:") {
        count(elements).and_then(|elements| shape.encode(elements, number::nth))
    } else {
        inline(name, layout, text)
    };
    bytes.map_err(|cause| format!("`{name}`: {cause}"))
}

fn inline(name: &str, layout: &Layout, text: &str) -> Result<Vec<u8>, String> {
    cells::check(text)?;
    let (shape, numbers) = (Shape::of(layout), Vec::from_iter(cells::cells(text)));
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

fn file(shape: Shape, name: &str, path: &Path) -> Result<Vec<u8>, String> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    match Format::of(path) {
        Format::Raw if !bytes.len().is_multiple_of(shape.stride) => {
            let (size, stride) = (bytes.len(), shape.stride);
            Err(format!("{size} bytes are not whole elements of {stride} bytes, padding included"))
        }
        Format::Raw => match shape.len.map(|len| len * shape.stride) {
            Some(size) if size != bytes.len() => {
                Err(format!("expected {size} bytes, found {}", bytes.len()))
            }
            _ => Ok(bytes),
        },
        format if format == Format::Npy || bytes.starts_with(npy::MAGIC) => {
            npy::read(shape, &bytes)
        }
        _ => text::read(shape, name, &bytes),
    }
}
