//! Matches the fields of a structured array with those of the parameter, by their names.

use reknit_ir::host::Layout;

use super::dtype::{DType, Field, Plain, count};
use crate::data::{list, quote, shape};

/// A number in a record of the file.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub offset: usize,
    pub plain: &'a Plain,
}

/// Lists the numbers of one record of `dtype`, which begins at `offset`, in the order that `layout`
/// wants them. They are at most as many as its bytes, whose number the caller has checked.
pub(super) fn arrange<'a>(
    dtype: &'a DType,
    layout: Option<&Layout>,
    offset: usize,
    cells: &mut Vec<Cell<'a>>,
) -> Result<(), String> {
    let fields = match dtype {
        DType::Plain(plain) if plain.kind == 'V' => return Ok(()),
        DType::Plain(plain) => {
            cells.push(Cell { offset, plain });
            return Ok(());
        }
        DType::Record(fields) => placed(fields, offset),
    };
    let Some(wanted) = layout.and_then(|layout| members(layout, &fields)) else {
        // The parameter has no names for them, so they are columns of a table.
        return fields.iter().try_for_each(|field| field.arrange(None, cells));
    };

    let mismatch = || {
        let found = list(fields.iter().map(|each| &*each.field.name));
        let wanted = list(wanted.iter().map(|member| member.name));
        format!("the array has the fields {found}, but the kernel takes {wanted}")
    };
    if fields.len() != wanted.len() {
        return Err(mismatch());
    }
    for member in &wanted {
        let field =
            fields.iter().find(|each| each.field.name == member.name).ok_or_else(mismatch)?;
        let start = cells.len();
        field.arrange(member.layout, cells)?;
        let (found, wanted) = (cells.len() - start, member.layout.map_or(1, shape::width));
        if found != wanted {
            let (name, found) = (quote(member.name), shape::numbers(found));
            return Err(format!("the field {name} has {found}, but the kernel takes {wanted}"));
        }
    }
    Ok(())
}

/// A field of the file, with its place in the record.
struct Placed<'a> {
    field: &'a Field,
    offset: usize,
}

/// The fields that are not padding.
fn placed(fields: &[Field], mut offset: usize) -> Vec<Placed<'_>> {
    let mut placed = Vec::new();
    for field in fields {
        if !matches!(field.dtype, DType::Plain(Plain { kind: 'V', .. })) {
            placed.push(Placed { field, offset });
        }
        offset += field.dtype.size().unwrap_or(0) * count(&field.shape).unwrap_or(0);
    }
    placed
}

impl<'a> Placed<'a> {
    /// Lists the numbers of each element of the field.
    fn arrange(&self, layout: Option<&Layout>, cells: &mut Vec<Cell<'a>>) -> Result<(), String> {
        let Field { dtype, shape, .. } = self.field;
        let (Some(size @ 1..), Some(len @ 1..)) = (dtype.size(), count(shape)) else {
            return Ok(());
        };
        let start = cells.len();
        arrange(dtype, layout, self.offset, cells)?;
        // Each further element is the one before it, moved on by its size.
        for index in start..start + (cells.len() - start) * (len - 1) {
            cells.push(Cell { offset: cells[index].offset + size, ..cells[index] });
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
fn members<'a>(layout: &'a Layout, found: &[Placed]) -> Option<Vec<Member<'a>>> {
    match layout {
        Layout::Array { element, .. } => members(element, found),
        Layout::Struct { fields, .. } => {
            let members =
                fields.iter().map(|it| Member { name: &it.name, layout: Some(&it.layout) });
            Some(members.collect())
        }
        &Layout::Vector(_, len) => {
            let is_used =
                |names: &[&str; 4]| found.iter().all(|each| names.contains(&&*each.field.name));
            let names = [["x", "y", "z", "w"], ["r", "g", "b", "a"]].into_iter().find(is_used)?;
            Some(names[..len as usize].iter().map(|&name| Member { name, layout: None }).collect())
        }
        _ => None,
    }
}
