//! Reads and writes NumPy's `.npy` files. It reads plain and structured dtypes, in either byte
//! order, and in C or Fortran order.
//!
//! Numbers are never converted, so the dtype must be the parameter's own.

mod dtype;
mod fields;
mod header;

use reknit_ir::host::Scalar;

use self::dtype::{DType, Plain};
use self::fields::RecordCell;
use self::header::Header;
pub(super) use self::header::MAGIC;
use super::shape::{self, ParamShape};

/// The bytes of a parameter that holds the array in a `.npy` file.
pub(super) fn read(shape: ParamShape, file: &[u8]) -> Result<Vec<u8>, String> {
    let (header, record_size, bytes) = open(file)?;
    let len: usize = header.shape.iter().product();
    // Where each number lies in a record. Without any data, nothing bounds a record's size.
    let mut record = Vec::new();
    if !bytes.is_empty() {
        // A header with its items is one record, whose size tells how many items there are.
        let mut whole = None;
        if shape.header.is_some() {
            fields::arrange(&header.dtype, None, 0, &mut record)?;
            whole = shape.sized(shape.elements(len * record.len())?);
            record.clear();
        }
        fields::arrange(
            &header.dtype,
            Some(whole.as_ref().unwrap_or(shape.element)),
            0,
            &mut record,
        )?;
    }

    // A row is all that lies under one index of the first dimension.
    if let [_, rest @ ..] = &header.shape[..] {
        shape.check_row(rest.iter().product::<usize>() * record.len())?;
    }

    shape.encode(shape.elements(len * record.len())?, |index, scalar| {
        let RecordCell { offset, plain: &ty } = record[index % record.len()];
        // The types must be the same but for their byte order.
        let wanted = Plain::from(scalar);
        if (ty.kind, ty.size) != (wanted.kind, wanted.size) {
            return Err(mismatch(ty, scalar, shape));
        }
        let start = position(&header, index / record.len()) * record_size + offset;
        Ok(number(ty, &bytes[start..]))
    })
}

/// The lengths, the type and the bits of an array of plain numbers, in C order.
pub(super) fn read_plain(file: &[u8]) -> Result<(Vec<usize>, Scalar, Vec<u64>), String> {
    let (header, size, bytes) = open(file)?;
    let DType::Plain(ty) = header.dtype else {
        return Err("the array has fields, and not plain numbers".into());
    };
    let is_same = |&scalar: &Scalar| {
        let own = Plain::from(scalar);
        scalar != Scalar::Bool && (own.kind, own.size) == (ty.kind, ty.size)
    };
    let scalar = reknit_ir::Scalar::ALL.into_iter().map(Scalar::from).find(is_same);
    let scalar =
        scalar.ok_or_else(|| format!("the dtype is {}, which no kernel takes", ty.name()))?;
    let bits = (0..bytes.len() / size)
        .map(|index| number(ty, &bytes[position(&header, index) * size..]))
        .collect();
    Ok((header.shape, scalar, bits))
}

/// A file's header, the size of its records, and their bytes.
fn open(file: &[u8]) -> Result<(Header, usize, &[u8]), String> {
    if !file.starts_with(MAGIC) {
        return Err("this is not a .npy file as `numpy.save` writes them".into());
    }
    let (header, bytes) = Header::read(file).ok_or("the .npy header is damaged")?;
    if header.dtype.holds_objects() {
        return Err("the array holds Python objects, not numbers".into());
    }
    let len: usize = header.shape.iter().product();
    let record_size = header.dtype.size().filter(|size| size.checked_mul(len) == Some(bytes.len()));
    let record_size = record_size.ok_or_else(|| {
        format!("{} bytes of data do not fit the shape {:?}", bytes.len(), header.shape)
    })?;
    Ok((header, record_size, bytes))
}

/// The bits of the number at the start of `bytes`.
fn number(ty: Plain, bytes: &[u8]) -> u64 {
    let digits = bytes[..ty.size].iter();
    let push = |bits, &byte| bits << 8 | u64::from(byte);
    if ty.order == '>' { digits.fold(0, push) } else { digits.rev().fold(0, push) }
}

/// A `.npy` file with an array of plain numbers.
pub(super) fn write_plain(lengths: Vec<usize>, scalar: Scalar, bytes: &[u8]) -> Vec<u8> {
    let header = Header { dtype: DType::Plain(scalar.into()), is_fortran: false, shape: lengths };
    [&header.write(), bytes].concat()
}

/// A `.npy` file with one row for each element of `bytes`: a structured array where the element
/// mixes types.
pub(super) fn write(shape: ParamShape, bytes: &[u8]) -> Vec<u8> {
    // A header with its items is one element.
    let whole = shape.sized(shape.elements_in(bytes));
    let shape = whole.as_ref().map_or(shape, ParamShape::of);
    let mut lengths = vec![shape.elements_in(bytes)];
    let dtype = match shape.scalars()[..] {
        [scalar] => {
            if shape.width > 1 {
                lengths.push(shape.width);
            }
            DType::Plain(scalar.into())
        }
        _ => DType::packed(shape.element, &mut lengths),
    };
    let mut file = Header { dtype, is_fortran: false, shape: lengths }.write();
    for (scalar, bits) in shape.decode(bytes) {
        file.extend(&bits.to_le_bytes()[..shape::size(scalar)]);
    }
    file
}

/// Where the file keeps the record that is at `index` in C order.
fn position(header: &Header, mut index: usize) -> usize {
    if !header.is_fortran {
        return index;
    }
    // The last coordinate is the lowest digit of `index`, and becomes the highest of the position.
    let mut position = 0;
    for len in header.shape.iter().rev() {
        position = position * len + index % len;
        index /= len;
    }
    position
}

/// The message for a number of the wrong type, which says what to save instead.
fn mismatch(found: Plain, wanted: Scalar, shape: ParamShape) -> String {
    let remedy = match shape.scalars()[..] {
        [_] => format!("`array.astype(numpy.{})`", Plain::from(wanted).name()),
        _ => format!(
            "an array of dtype {}",
            DType::packed(shape.header.unwrap_or(shape.element), &mut Vec::new())
        ),
    };
    format!(
        "the dtype is {}, but the kernel takes `{}`; save {remedy}",
        found.name(),
        wanted.name()
    )
}
