//! Matches the fields of a structured array with those of the parameter, by their names.
//!
//! A file may hold the fields of `struct P { id: u32, at: vec3<f32> }` in any order, and with any
//! padding. [`arrange`] works out once where each number of a `P` lies in a record of the file, and
//! that list then serves for every record.

use reknit_ir::host::Layout;

use super::dtype::{DType, Field, Plain, count};
use crate::data::{list, quote, shape};

/// A number in a record of the file.
#[derive(Clone, Copy)]
pub(super) struct RecordCell<'a> {
    /// Its distance in bytes from the start of the record.
    pub offset: usize,
    pub plain: &'a Plain,
}

/// Appends to `cells` the numbers of one record of `dtype`, which begins at `offset`. They come in
/// the order that `layout` wants, or without a layout, in the file's order.
///
/// The caller has checked the record's size against the file's, so a header cannot make this list
/// much longer than the file.
pub(super) fn arrange<'a>(
    dtype: &'a DType,
    layout: Option<&Layout>,
    offset: usize,
    cells: &mut Vec<RecordCell<'a>>,
) -> Result<(), String> {
    let fields = match dtype {
        DType::Plain(plain) if plain.kind == 'V' => return Ok(()),
        DType::Plain(plain) => {
            cells.push(RecordCell { offset, plain });
            return Ok(());
        }
        DType::Record(fields) => place_fields(fields, offset),
    };
    let Some(wanted) = layout.and_then(|layout| members(layout, &fields)) else {
        // The parameter has no names for them, so they are columns of a table.
        for field in &fields {
            field.arrange(None, cells)?;
        }
        return Ok(());
    };

    let mismatch = || {
        let found = list(fields.iter().map(|placed| &*placed.field.name));
        let wanted = list(wanted.iter().map(|member| member.name));
        format!("the array has the fields {found}, but the kernel takes {wanted}")
    };
    if fields.len() != wanted.len() {
        return Err(mismatch());
    }
    for member in &wanted {
        let field =
            fields.iter().find(|placed| placed.field.name == member.name).ok_or_else(mismatch)?;
        let start = cells.len();
        field.arrange(member.layout, cells)?;
        let found = cells.len() - start;
        let wanted = member.layout.map_or(1, shape::width);
        if found != wanted {
            let (name, found) = (quote(member.name), shape::numbers(found));
            return Err(format!("the field {name} has {found}, but the kernel takes {wanted}"));
        }
    }
    Ok(())
}

/// A field of the file, with its place in the record.
struct PlacedField<'a> {
    field: &'a Field,
    offset: usize,
}

/// Gives each field of a record that begins at `offset` its own offset, and leaves out the padding.
fn place_fields(fields: &[Field], mut offset: usize) -> Vec<PlacedField<'_>> {
    let mut placed = Vec::new();
    for field in fields {
        if !matches!(field.dtype, DType::Plain(Plain { kind: 'V', .. })) {
            placed.push(PlacedField { field, offset });
        }
        offset += field.dtype.size().unwrap_or(0) * count(&field.shape).unwrap_or(0);
    }
    placed
}

impl<'a> PlacedField<'a> {
    /// Lists the numbers of each element of the field.
    fn arrange(
        &self,
        layout: Option<&Layout>,
        cells: &mut Vec<RecordCell<'a>>,
    ) -> Result<(), String> {
        let Field { dtype, shape, .. } = self.field;
        let (Some(size @ 1..), Some(len @ 1..)) = (dtype.size(), count(shape)) else {
            return Ok(());
        };
        let start = cells.len();
        arrange(dtype, layout, self.offset, cells)?;
        // Each further element is the one before it, moved on by its size.
        for index in start..start + (cells.len() - start) * (len - 1) {
            cells.push(RecordCell { offset: cells[index].offset + size, ..cells[index] });
        }
        Ok(())
    }
}

/// A field of a struct, or a component of a vector, which has no layout of its own.
struct Member<'a> {
    name: &'a str,
    layout: Option<&'a Layout>,
}

/// The named members of a layout, or of its elements. A vector's components count as named only if
/// the file uses their names.
fn members<'a>(layout: &'a Layout, found: &[PlacedField]) -> Option<Vec<Member<'a>>> {
    match layout {
        Layout::Array { element, .. } => members(element, found),
        Layout::Struct { fields, .. } => {
            let members = fields
                .iter()
                .map(|field| Member { name: &field.name, layout: Some(&field.layout) });
            Some(members.collect())
        }
        &Layout::Vector(_, len) => {
            let is_used =
                |names: &[&str; 4]| found.iter().all(|placed| names.contains(&&*placed.field.name));
            let names = [["x", "y", "z", "w"], ["r", "g", "b", "a"]].into_iter().find(is_used)?;
            Some(names[..len as usize].iter().map(|&name| Member { name, layout: None }).collect())
        }
        _ => None,
    }
}
