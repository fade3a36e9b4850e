//! Writes Rust types that have the same byte layouts as a kernel's parameters.
//!
//! A host casts these types to bytes with bytemuck, which allows no hidden padding. So every gap in
//! a struct becomes a field, such as `_pad0: [u8; 12]`, and a `vec3<f32>` in an array, where its
//! stride is 16, becomes `[f32; 4]`.

use std::collections::HashMap;
use std::fmt::{Result, Write};

use super::names::spell;
use crate::host::{BufferKind, Field, Interface, Layout, Scalar};

/// The structs that kernels pass. One that is used in a uniform buffer and elsewhere too may have
/// two layouts, and is then here twice.
#[derive(Default)]
pub struct Structs<'a> {
    /// Each struct comes after those that it holds.
    pub list: Vec<RustStruct<'a>>,
    /// For each name in the source, the indices in `list` of its layouts.
    by_name: HashMap<&'a str, Vec<usize>>,
}

/// One layout of one struct.
pub struct RustStruct<'a> {
    /// Its name in Rust. At first this is the name that it should have if that is free, and the
    /// generator replaces it once it knows all the names in the scope.
    pub rust_name: String,
    pub layout: &'a Layout,
}

impl<'a> Structs<'a> {
    /// Finds the structs in the parameters of these kernels.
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
        // Last, so that a struct with two layouts has its plain name in std430. For WebGPU, the values have
        // std140 too.
        for buffer in &uniform {
            all.add(&buffer.layout);
        }
        all
    }

    /// The Rust name of the struct that has this layout, and this name in the source.
    fn find(&self, name: &str, layout: &Layout) -> Option<&str> {
        let mut same_name = self.by_name.get(name)?.iter().map(|&index| &self.list[index]);
        same_name.find(|found| found.layout == layout).map(|found| &*found.rust_name)
    }

    /// Adds the structs in a layout that are not in the list yet.
    fn add(&mut self, layout: &'a Layout) {
        match layout {
            Layout::Array { element, .. } => self.add(element),
            Layout::Struct { name, fields, .. } if self.find(name, layout).is_none() => {
                for field in fields {
                    self.add(&field.layout);
                }
                let same_name = self.by_name.entry(name).or_default();
                let suffix = if same_name.is_empty() { "" } else { "Std140" };
                same_name.push(self.list.len());
                self.list.push(RustStruct { rust_name: format!("{name}{suffix}"), layout });
            }
            _ => {}
        }
    }

    /// The Rust type with this layout, or for a slice, that of an element. `path`, such as
    /// `super::`, leads from where the type is used to where the structs are defined.
    pub fn rust_type(&self, layout: &Layout, path: &str) -> String {
        match layout {
            Layout::Scalar(scalar) => scalar_type(*scalar).into(),
            Layout::Vector(scalar, len) => format!("[{}; {len}]", scalar_type(*scalar)),
            Layout::Array { element, stride, len, .. } => {
                let element = match **element {
                    // Only these can be smaller than their stride. More components fill it.
                    Layout::Scalar(scalar) | Layout::Vector(scalar, _)
                        if element.size() != Some(*stride) =>
                    {
                        format!("[{}; {}]", scalar_type(scalar), 8 * stride / scalar.width())
                    }
                    _ => self.rust_type(element, path),
                };
                match len {
                    Some(len) => format!("[{element}; {len}]"),
                    None => element,
                }
            }
            Layout::Struct { name, .. } => {
                format!("{path}{}", self.find(name, layout).expect("every struct was added"))
            }
            _ => unreachable!("the compiler gives no other layout"),
        }
    }

    /// Defines a struct with all the fields but the last, which is a slice.
    pub fn define_header(
        &self,
        out: &mut String,
        name: &str,
        fields: &[Field],
        size: u32,
    ) -> Result {
        let (items, header) = fields.split_last().expect("it ends in a slice");
        self.define(out, name, header, size, "")?;
        writeln!(out, "\nimpl ::reknit_host::Header for {name} {{")?;
        writeln!(out, "    type Item = {};\n}}", self.rust_type(&items.layout, ""))
    }

    /// Defines a struct of `size` bytes with its `Default`, and asserts its layout. `path` is as
    /// for [`Self::rust_type`].
    pub fn define(
        &self,
        out: &mut String,
        name: &str,
        fields: &[Field],
        size: u32,
        path: &str,
    ) -> Result {
        // There may be a gap before each field, and one at the end. The fields are named first, so
        // that one which is called `_pad0` keeps its name.
        let pads = (0..=fields.len()).map(|number| format!("_pad{number}"));
        let names = spell(&[], fields.iter().map(|field| field.name.clone()).chain(pads));
        let (members, pads) = names.split_at(fields.len());
        let mut pads = pads.iter();
        let mut pad = |out: &mut String, bytes: u32| {
            if bytes == 0 {
                return Ok(());
            }
            let name = pads.next().expect("there is a name for every gap");
            writeln!(out, "    /// Padding.\n    pub {name}: [u8; {bytes}],")
        };

        // A header ends where its items begin, which may be before Rust would end it.
        let packing = match size
            % fields.iter().map(|field| widest_scalar(&field.layout)).max().unwrap_or(1)
        {
            0 => String::new(),
            _ => format!(", packed({})", 1 << size.trailing_zeros()),
        };
        writeln!(
            out,
            "#[repr(C{packing})]\n#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]"
        )?;
        writeln!(out, "#[bytemuck(crate = \"::reknit_host::bytemuck\")]\npub struct {name} {{")?;
        let mut end = 0;
        for (Field { offset, layout, .. }, member) in fields.iter().zip(members) {
            pad(out, offset - end)?;
            let ty = self.rust_type(layout, path);
            writeln!(out, "    /// At offset {offset}.\n    pub {member}: {ty},")?;
            end = offset + layout.size().expect("a field is no slice");
        }
        pad(out, size - end)?;
        writeln!(out, "}}\n")?;

        writeln!(out, "impl ::core::default::Default for {name} {{")?;
        writeln!(out, "    fn default() -> Self {{")?;
        writeln!(out, "        ::reknit_host::bytemuck::Zeroable::zeroed()")?;
        writeln!(out, "    }}\n}}\n")?;

        writeln!(out, "const _: () = {{")?;
        writeln!(out, "    assert!(::core::mem::size_of::<{name}>() == {size});")?;
        for (Field { offset, .. }, member) in fields.iter().zip(members) {
            writeln!(out, "    assert!(::core::mem::offset_of!({name}, {member}) == {offset});")?;
        }
        writeln!(out, "}};")
    }
}

/// The Rust type of a scalar. Stable Rust has no `f16`, so that is given as its bits.
pub fn scalar_type(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::F16 => "u16",
        // A released program may have a struct or a kernel of these names, which would hide the plain ones.
        Scalar::I8 => "::core::primitive::i8",
        Scalar::I16 => "::core::primitive::i16",
        _ => scalar.name(),
    }
}

/// The alignment of these fields together, in std430.
pub fn alignment(fields: &[Field]) -> u32 {
    fields.iter().map(|field| layout_alignment(&field.layout)).max().unwrap_or(1)
}

/// The bytes of the widest number in a layout, to which Rust aligns it.
fn widest_scalar(layout: &Layout) -> u32 {
    match layout {
        Layout::Scalar(scalar) | Layout::Vector(scalar, _) => scalar.width() / 8,
        Layout::Array { element, .. } => widest_scalar(element),
        Layout::Struct { fields, .. } => {
            fields.iter().map(|field| widest_scalar(&field.layout)).max().unwrap_or(1)
        }
        _ => 1,
    }
}

fn layout_alignment(layout: &Layout) -> u32 {
    match layout {
        Layout::Array { element, .. } => layout_alignment(element),
        Layout::Struct { fields, .. } => alignment(fields),
        // A scalar or a vector is aligned to its size, and a `vec3` like a `vec4`.
        _ => layout.size().unwrap_or(1).next_power_of_two(),
    }
}
