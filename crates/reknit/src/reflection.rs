//! What the host sees of a module, as JSON. `docs/host-interface.md` is its definition.

use reknit_ir::ScalarKind;
use serde_json::{Value, json};

use crate::Compiled;
use crate::host::{Buffer, BufferKind, Field, Groups, Interface, Layout, Override};

/// It goes up only if a key is removed or changes its meaning.
const VERSION: u32 = 1;

pub fn to_json(compiled: &Compiled) -> String {
    // The overrides belong to the module, so every kernel lists the same ones.
    let overrides = &compiled.kernels[0].overrides;
    let whole = json!({
        "format": "reknit-reflection",
        "version": VERSION,
        "target_env": compiled.target.name(),
        "features": compiled.features().iter().map(ToString::to_string).collect::<Value>(),
        "overrides": overrides.iter().map(an_override).collect::<Value>(),
        "kernels": compiled.kernels.iter().map(kernel).collect::<Value>(),
    });
    format!("{whole:#}\n")
}

fn an_override(each: &Override) -> Value {
    let (scalar, bits) = (each.scalar, each.default);
    let default = match scalar.inner().kind() {
        ScalarKind::Bool => json!(bits != 0),
        // Through its shortest text, so that an `f32` of 0.1 is not written with 17 digits.
        ScalarKind::Float => scalar.show(bits).parse::<f64>().ok().into(),
        ScalarKind::Signed => json!(scalar.to_int(bits) as i64),
        ScalarKind::Unsigned => json!(bits),
    };
    json!({
        "name": each.name,
        "id": each.id,
        "type": scalar.name(),
        "size": each.size(),
        "default": default,
        "default_bits": format!("{bits:#x}"),
    })
}

fn kernel(kernel: &Interface) -> Value {
    let shared = kernel.sizes(&[]).ok().and_then(|sizes| sizes.shared_bytes).unwrap_or(0);
    let groups = match kernel.groups {
        Groups::Any => "any",
        Groups::OneSuffices => "one_suffices",
        _ => "given",
    };
    json!({
        "name": kernel.name,
        "workgroup": {"size": kernel.workgroup, "overrides": kernel.workgroup_overrides()},
        "groups": groups,
        "shared_bytes": shared,
        "buffers": kernel.buffers.iter().map(buffer).collect::<Value>(),
        "push_constants": {"size": kernel.push_size, "fields": fields(&kernel.values)},
    })
}

fn buffer(buffer: &Buffer) -> Value {
    let binding = buffer.binding;
    json!({
        "name": buffer.name,
        "set": binding.set,
        "binding": binding.index,
        "descriptor": if binding.kind == BufferKind::Uniform { "uniform_buffer" } else { "storage_buffer" },
        "writable": binding.kind == BufferKind::Write,
        "type": layout(&buffer.layout),
    })
}

fn fields(fields: &[Field]) -> Value {
    let field = |each: &Field| json!({"name": each.name, "offset": each.offset, "type": layout(&each.layout)});
    fields.iter().map(field).collect()
}

fn layout(of: &Layout) -> Value {
    let size = of.size();
    match of {
        Layout::Scalar(scalar) => json!({"kind": "scalar", "size": size, "scalar": scalar.name()}),
        Layout::Vector(scalar, len) => {
            json!({"kind": "vector", "size": size, "scalar": scalar.name(), "length": len})
        }
        Layout::Array { element, stride, len, .. } => {
            json!({"kind": "array", "size": size, "length": len, "stride": stride, "element": layout(element)})
        }
        Layout::Struct { name, fields: members, .. } => {
            json!({"kind": "struct", "size": size, "name": name, "fields": fields(members)})
        }
        _ => unreachable!("the compiler gives no other layout"),
    }
}
