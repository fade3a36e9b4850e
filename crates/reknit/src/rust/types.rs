//! Byte layouts as Rust types that have no padding of their own.

use std::collections::HashMap;
use std::fmt::{Result, Write};

use super::names::spell;
use crate::host::{BufferKind, Field, Interface, Layout, Scalar};

/// The structs that kernels pass, each once for each of its layouts.
#[derive(Default)]
pub struct Structs<'a> {
    /// Each with the name that it would like, and then with its identifier.
    pub list: Vec<(String, &'a Layout)>,
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Structs<'a> {
    pub fn of(kernels: &'a [Interface]) -> Self {
        let mut all = Self::default();
        let buffers = kernels.iter().flat_map(|kernel| &kernel.buffers);
        let (uniform, storage): (Vec<_>, Vec<_>) =
            buffers.partition(|buffer| buffer.binding.kind == BufferKind::Uniform);
        for buffer in &storage {
            all.add(&buffer.layout);
        }
        for value in kernels.iter().flat_map(|kernel| &kernel.values) {
            all.add(&value.layout);
        }
        // Last, so that a struct with two layouts has its plain name in std430.
        for buffer in &uniform {
            all.add(&buffer.layout);
        }
        all
    }

    fn find(&self, name: &str, layout: &Layout) -> Option<&str> {
        let mut alike = self.by_name.get(name)?.iter().map(|&index| &self.list[index]);
        alike.find(|each| each.1 == layout).map(|each| &*each.0)
    }

    fn add(&mut self, layout: &'a Layout) {
        match layout {
            Layout::Array { element, .. } => self.add(element),
            Layout::Struct { name, fields, .. } if self.find(name, layout).is_none() => {
                for field in fields {
                    self.add(&field.layout);
                }
                let alike = self.by_name.entry(name).or_default();
                let suffix = if alike.is_empty() { "" } else { "Std140" };
                alike.push(self.list.len());
                self.list.push((format!("{name}{suffix}"), layout));
            }
            _ => {}
        }
    }

    /// The type with this layout; for a slice, that of an element. `path` leads to the structs.
    pub fn rust_type(&self, layout: &Layout, path: &str) -> String {
        match layout {
            Layout::Scalar(scalar) => number(*scalar).into(),
            Layout::Vector(scalar, len) => format!("[{}; {len}]", number(*scalar)),
            Layout::Array { element, stride, len, .. } => {
                let element = match **element {
                    // Only these can be smaller than their stride. More components fill it.
                    Layout::Scalar(of) | Layout::Vector(of, _)
                        if element.size() != Some(*stride) =>
                    {
                        format!("[{}; {}]", number(of), 8 * stride / of.width())
                    }
                    _ => self.rust_type(element, path),
                };
                len.map(|len| format!("[{element}; {len}]")).unwrap_or(element)
            }
            Layout::Struct { name, .. } => {
                format!("{path}{}", self.find(name, layout).expect("every struct was added"))
            }
            _ => unreachable!("the compiler gives no other layout"),
        }
    }

    /// Defines a struct of `size` bytes, and asserts its layout.
    pub fn define(
        &self,
        out: &mut String,
        name: &str,
        (fields, size): (&[Field], u32),
        path: &str,
    ) -> Result {
        let pads = (0..=fields.len()).map(|number| format!("_pad{number}"));
        let names = spell(&[], fields.iter().map(|field| field.name.clone()).chain(pads));
        let (names, mut pads) = (&names[..fields.len()], names[fields.len()..].iter());
        let mut pad = |out: &mut String, bytes: u32| match (bytes > 0).then(|| pads.next()) {
            Some(Some(name)) => writeln!(out, "    /// Padding.\n    pub {name}: [u8; {bytes}],"),
            _ => Ok(()),
        };
        writeln!(out, "#[repr(C)]\n#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]")?;
        writeln!(out, "#[bytemuck(crate = \"::reknit_host::bytemuck\")]\npub struct {name} {{")?;
        let mut end = 0;
        for (Field { offset, layout, .. }, member) in fields.iter().zip(names) {
            pad(out, offset - end)?;
            let ty = self.rust_type(layout, path);
            writeln!(out, "    /// At offset {offset}.\n    pub {member}: {ty},")?;
            end = offset + layout.size().expect("a field is no slice");
        }
        pad(out, size - end)?;
        writeln!(out, "}}\n\nimpl ::core::default::Default for {name} {{")?;
        writeln!(
            out,
            "    fn default() -> Self {{\n        ::reknit_host::bytemuck::Zeroable::zeroed()\n    }}\n}}"
        )?;
        writeln!(
            out,
            "\nconst _: () = {{\n    assert!(::core::mem::size_of::<{name}>() == {size});"
        )?;
        for (Field { offset, .. }, member) in fields.iter().zip(names) {
            writeln!(out, "    assert!(::core::mem::offset_of!({name}, {member}) == {offset});")?;
        }
        writeln!(out, "}};")
    }
}

/// Stable Rust has no `f16`, so that is given as its bits.
pub fn number(scalar: Scalar) -> &'static str {
    use reknit_ir::Scalar::{Bool, F16, F32, F64, I32, I64, U32, U64};
    match scalar.inner() {
        F16 => "u16",
        Bool | I32 | U32 | F32 | I64 | U64 | F64 => scalar.name(),
    }
}

/// The alignment of these fields together, in std430.
pub fn alignment(fields: &[Field]) -> u32 {
    fn of(layout: &Layout) -> u32 {
        match layout {
            Layout::Array { element, .. } => of(element),
            Layout::Struct { fields, .. } => alignment(fields),
            _ => layout.size().unwrap_or(1).next_power_of_two(),
        }
    }
    fields.iter().map(|field| of(&field.layout)).max().unwrap_or(1)
}
