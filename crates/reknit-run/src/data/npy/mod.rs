//! NumPy's `.npy` files: plain and structured dtypes, either byte order, C or Fortran order.
//!
//! Numbers are never converted, so the dtype must be the parameter's own.

mod dtype;
mod fields;
mod header;

use reknit_ir::host::Scalar;

use self::dtype::{DType, Plain};
use self::fields::Cell;
use self::header::Header;
pub(super) use self::header::MAGIC;
use super::shape::{self, Shape};

/// The bytes of the array in a `.npy` file.
pub(super) fn read(shape: Shape, file: &[u8]) -> Result<Vec<u8>, String> {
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
    let mut record = Vec::new();
    if !bytes.is_empty() {
        fields::arrange(&header.dtype, Some(shape.element), 0, &mut record)?;
    }

    if let [_, rest @ ..] = &header.shape[..] {
        shape.check_row(rest.iter().product::<usize>() * record.len())?;
    }

    shape.encode(shape.elements(len * record.len())?, |index, scalar| {
        let Cell { offset, plain: &ty } = record[index % record.len()];
        if (Plain { order: '<', ..ty }) != scalar.into() {
            return Err(mismatch(ty, scalar, shape));
        }
        let start = position(&header, index / record.len()) * record_size + offset;
        let digits = bytes[start..][..ty.size].iter();
        let push = |bits, &byte| bits << 8 | u64::from(byte);
        Ok(if ty.order == '>' { digits.fold(0, push) } else { digits.rev().fold(0, push) })
    })
}

/// A `.npy` file with one row for each element of `bytes`: a structured array where the element
/// mixes types.
pub(super) fn write(shape: Shape, bytes: &[u8]) -> Vec<u8> {
    let mut lengths = vec![bytes.len() / shape.stride.max(1)];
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
    header.shape.iter().rfold(0, |position, len| {
        let coordinate = index % len;
        index /= len;
        position * len + coordinate
    })
}

fn mismatch(found: Plain, wanted: Scalar, shape: Shape) -> String {
    let remedy = match shape.scalars()[..] {
        [_] => format!("`array.astype(numpy.{})`", Plain::from(wanted).name()),
        _ => format!("an array of dtype {}", DType::packed(shape.element, &mut Vec::new())),
    };
    format!(
        "the dtype is {}, but the kernel takes `{}`; save {remedy}",
        found.name(),
        wanted.name()
    )
}
