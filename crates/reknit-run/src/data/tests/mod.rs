//! Tests through the module's public functions, on a kernel with one buffer, `x`.

mod comments;
mod files;
mod images;
mod values;

use std::path::Path;

use reknit_ir::host::Scalar;
use reknit_ir::host::{Binding, Buffer, BufferKind, Dispatch, Field, Interface, Layout};

use super::*;

fn slice(element: Layout, stride: u32) -> Layout {
    Layout::array(element, stride, None)
}

fn numbers(scalar: Scalar) -> Layout {
    slice(Layout::Scalar(scalar), scalar.width() / 8)
}

fn field(name: &str, offset: u32, layout: Layout) -> Field {
    Field::new(name, offset, layout)
}

/// A slice of `struct P { id: u32, at: vec3<f32> }`, which has padding inside and at the end.
fn particles() -> Layout {
    let id = field("id", 0, Layout::Scalar(Scalar::U32));
    let fields = vec![id, field("at", 16, Layout::Vector(Scalar::F32, 3))];
    slice(Layout::structure("P", fields, 32), 32)
}

fn kernel(layout: Layout) -> Interface {
    let mut interface = Interface::new("k", [1; 3]);
    interface.buffers.push(Buffer::new("x", Binding::new(0, 0, BufferKind::Write), layout));
    interface
}

fn given(interface: &Interface, arguments: &[&str]) -> Result<Dispatch, Error> {
    dispatch(interface, [1; 3], arguments, Path::new(""))
}

/// How `x=value` prints, or the error.
fn echo(layout: Layout, value: &str) -> String {
    let interface = kernel(layout);
    match given(&interface, &[&format!("x={value}")]) {
        Ok(dispatch) => to_text(&interface, &dispatch, &[]).trim_end().into(),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn says(message: impl ToString, part: &str) {
    let message = message.to_string();
    assert!(message.contains(part), "`{part}` is not in: {message}");
}
