//! Maps between a parameter's bytes and the flat list of numbers that a user writes or reads.
//!
//! The list has the numbers in source order, without padding. A `[vec3<f32>]` with two elements is
//! six numbers, at the byte offsets 0, 4, 8, 16, 20 and 24. Text, CSV, JSON and `.npy` all go
//! through [`ParamShape::encode`] and [`ParamShape::decode`]; only raw bytes do not.

use reknit_ir::host::{Field, Layout, Scalar};

use crate::bits;

/// Vulkan states a buffer's range in 32 bits.
const MAX_BYTES: usize = u32::MAX as usize;

/// A parameter seen as a sequence of elements. Anything but an array or a slice is one element, but
/// for a struct that ends in a slice: its elements are that slice's, and the other fields are a *header*.
#[derive(Clone, Copy)]
pub(super) struct ParamShape<'a> {
    pub element: &'a Layout,
    /// How many bytes an element takes, padding included.
    pub stride: usize,
    /// How many numbers an element has.
    pub width: usize,
    /// How many elements there are; `None` for a slice.
    pub len: Option<usize>,
    /// The struct that ends in the slice, if there is one. As a layout it has only the header's numbers.
    pub header: Option<&'a Layout>,
    /// The bytes before the first element.
    pub header_size: usize,
}

impl<'a> ParamShape<'a> {
    pub fn of(layout: &'a Layout) -> Self {
        if let Layout::Struct { fields, size, .. } = layout
            && let (Some(items), None) = (fields.last(), layout.size())
        {
            return Self {
                header: Some(layout),
                header_size: *size as usize,
                ..Self::of(&items.layout)
            };
        }
        let (element, stride, len) = match layout {
            Layout::Array { element, stride, len, .. } => (&**element, *stride, *len),
            _ => (layout, layout.size().unwrap_or(0), Some(1)),
        };
        let len = len.map(|len| len as usize);
        Self {
            element,
            stride: stride as usize,
            width: width(element),
            len,
            header: None,
            header_size: 0,
        }
    }

    /// The struct that ends in the slice, with an array of so many elements in the slice's place.
    pub fn sized(&self, elements: usize) -> Option<Layout> {
        let Layout::Struct { name, fields, .. } = self.header? else { return None };
        let mut fields = fields.clone();
        let Field { layout: items, .. } = fields.last_mut()?;
        *items = Layout::array(self.element.clone(), self.stride as u32, Some(elements as u32));
        Some(Layout::structure(name, fields, (self.header_size + elements * self.stride) as u32))
    }

    /// Refuses a number of bytes that the parameter cannot have.
    pub fn check_size(&self, bytes: usize) -> Result<(), String> {
        let Self { header_size, stride, len, .. } = *self;
        let Some(size) = bytes.checked_sub(header_size) else {
            return Err(format!(
                "expected at least the {header_size} bytes of the header, found {bytes}"
            ));
        };
        if !size.is_multiple_of(stride) {
            return Err(format!(
                "{size} bytes are not whole elements of {stride} bytes, padding included"
            ));
        }
        match len.map(|len| len * stride) {
            Some(size) if size != bytes => Err(format!("expected {size} bytes, found {bytes}")),
            _ => Ok(()),
        }
    }

    /// How many whole elements some bytes hold.
    pub fn elements_in(&self, bytes: &[u8]) -> usize {
        bytes.len().saturating_sub(self.header_size) / self.stride.max(1)
    }

    /// How many elements `count` numbers make. It is an error if they do not fit the parameter.
    pub fn elements(&self, count: usize) -> Result<usize, String> {
        if let Some(header) = self.header.map(width) {
            let rest = count.checked_sub(header).filter(|rest| rest.is_multiple_of(self.width));
            let wanted = || {
                format!(
                    "the header has {} and an item has {}, but found {count}",
                    numbers(header),
                    self.width
                )
            };
            return Ok(rest.ok_or_else(wanted)? / self.width);
        }
        match self.len {
            Some(len) if len * self.width == count => Ok(len),
            Some(len) => Err(format!("expected {}, found {count}", numbers(len * self.width))),
            None if count.is_multiple_of(self.width) => Ok(count / self.width.max(1)),
            None => Err(format!("an element has {}, but found {count}", numbers(self.width))),
        }
    }

    /// Checks the length of a `row` in a file. A row may hold several whole elements, or an even
    /// share of one, as for a matrix. But rows of four are not `vec3`s, even where the total divides
    /// by three.
    pub fn check_row(&self, row: usize) -> Result<(), String> {
        if row > 1
            && self.header.is_none()
            && !row.is_multiple_of(self.width)
            && !self.width.is_multiple_of(row)
        {
            return Err(format!("a row has {row} numbers, but an element has {}", self.width));
        }
        Ok(())
    }

    /// The bytes of this many elements, all zero.
    pub fn zeros(&self, elements: usize) -> Result<Vec<u8>, String> {
        if let Some(len) = self.len.filter(|&len| len != elements) {
            return Err(format!("the number of elements must be {len}, but is {elements}"));
        }
        let size =
            elements.checked_mul(self.stride).and_then(|size| size.checked_add(self.header_size));
        let size = size.filter(|&size| size <= MAX_BYTES);
        let size = size.ok_or("a buffer must be smaller than 4 GiB")?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).map_err(|_| format!("no memory for {size} bytes"))?;
        bytes.resize(size, 0);
        Ok(bytes)
    }

    /// The bytes of this many elements. `number` is called once for each number, in order, with its
    /// index and its type, and gives its bits.
    pub fn encode(
        &self,
        elements: usize,
        mut number: impl FnMut(usize, Scalar) -> Result<u64, String>,
    ) -> Result<Vec<u8>, String> {
        let mut bytes = self.zeros(elements)?;
        let (header, items) = bytes.split_at_mut(self.header_size);
        let parts =
            [(header, self.header, self.header_size), (items, Some(self.element), self.stride)];
        let mut index = 0;
        for (part, layout, stride) in parts {
            let slots = layout.map(slots).unwrap_or_default();
            for element in part.chunks_mut(stride.max(1)) {
                for &Slot { offset, size, scalar } in &slots {
                    bits::write(&mut element[offset..][..size], number(index, scalar)?);
                    index += 1;
                }
            }
        }
        Ok(bytes)
    }

    /// The type and the bits of each number, for the header and for each whole element in `bytes`.
    pub fn rows(self, bytes: &'a [u8]) -> impl Iterator<Item = Vec<(Scalar, u64)>> {
        let row = move |slots: &[Slot], start: usize| {
            let number =
                |slot: &Slot| (slot.scalar, bits::read(&bytes[start + slot.offset..][..slot.size]));
            slots.iter().map(number).collect()
        };
        let header = self.header.map(|header| row(&slots(header), 0));
        let element_slots = slots(self.element);
        let elements = (0..self.elements_in(bytes))
            .map(move |index| row(&element_slots, self.header_size + index * self.stride));
        header.into_iter().chain(elements)
    }

    /// The same as one list.
    pub fn decode(self, bytes: &'a [u8]) -> impl Iterator<Item = (Scalar, u64)> {
        self.rows(bytes).flatten()
    }

    /// The types of its numbers, each once.
    pub fn scalars(&self) -> Vec<Scalar> {
        reknit_ir::Scalar::ALL
            .into_iter()
            .map(Scalar::from)
            .filter(|&scalar| holds(self.header.unwrap_or(self.element), scalar))
            .collect()
    }
}

/// How many bytes a number takes.
pub(super) fn size(scalar: Scalar) -> usize {
    scalar.width() as usize / 8
}

/// How source would name the number at `index` of `layout`, as in `[3].position.y`.
pub(super) fn path(layout: &Layout, mut index: usize) -> String {
    match layout {
        Layout::Scalar(_) => String::new(),
        Layout::Vector(..) => [".x", ".y", ".z", ".w"][index].into(),
        Layout::Array { element, .. } => {
            let width = width(element);
            format!("[{}]{}", index / width, path(element, index % width))
        }
        Layout::Struct { fields, .. } => {
            for field in fields {
                match index.checked_sub(width(&field.layout)) {
                    Some(rest) if field.layout.size().is_some() => index = rest,
                    _ => return format!(".{}{}", field.name, path(&field.layout, index)),
                }
            }
            unreachable!("the index is below the struct's width")
        }
        _ => unreachable!("{UNKNOWN_LAYOUT}"),
    }
}

/// `Layout` is non-exhaustive, so each match on it needs an arm that panics with this.
pub(super) const UNKNOWN_LAYOUT: &str = "the compiler gives no other layout";

/// `1 number`, `2 numbers` and so on.
pub(super) fn numbers(count: usize) -> String {
    format!("{count} number{}", if count == 1 { "" } else { "s" })
}

/// How many numbers a value of this layout has. A slice counts as having none.
pub(super) fn width(layout: &Layout) -> usize {
    match layout {
        Layout::Scalar(_) => 1,
        Layout::Vector(_, len) => *len as usize,
        Layout::Array { element, len, .. } => width(element) * len.unwrap_or(0) as usize,
        Layout::Struct { fields, .. } => fields.iter().map(|field| width(&field.layout)).sum(),
        _ => unreachable!("{UNKNOWN_LAYOUT}"),
    }
}

/// Whether any number in the layout has the wanted type.
fn holds(layout: &Layout, wanted: Scalar) -> bool {
    match layout {
        Layout::Scalar(scalar) | Layout::Vector(scalar, _) => *scalar == wanted,
        Layout::Array { element, .. } => holds(element, wanted),
        Layout::Struct { fields, .. } => fields.iter().any(|field| holds(&field.layout, wanted)),
        _ => unreachable!("{UNKNOWN_LAYOUT}"),
    }
}

/// Where one number lies.
#[derive(Clone, Copy)]
struct Slot {
    offset: usize,
    size: usize,
    scalar: Scalar,
}

/// Those of all the numbers of a layout, in source order.
fn slots(layout: &Layout) -> Vec<Slot> {
    let mut all = Vec::new();
    add_slots(layout, 0, &mut all);
    all
}

fn add_slots(layout: &Layout, base: usize, all: &mut Vec<Slot>) {
    match layout {
        &Layout::Scalar(scalar) => all.push(Slot { offset: base, size: size(scalar), scalar }),
        &Layout::Vector(scalar, len) => {
            for i in 0..len as usize {
                all.push(Slot { offset: base + i * size(scalar), size: size(scalar), scalar });
            }
        }
        Layout::Array { element, stride, len, .. } => {
            for i in 0..len.unwrap_or(0) as usize {
                add_slots(element, base + i * *stride as usize, all);
            }
        }
        Layout::Struct { fields, .. } => {
            for field in fields {
                add_slots(&field.layout, base + field.offset as usize, all);
            }
        }
        _ => unreachable!("{UNKNOWN_LAYOUT}"),
    }
}
