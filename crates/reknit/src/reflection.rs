//! Describes a compiled module as JSON, so that a host in any language can bind its buffers and set
//! its values. `docs/host-interface.md` defines the format.

use reknit_ir::ScalarKind;
use serde_json::{Value, json};

use crate::Compiled;
use crate::host::{Buffer, BufferKind, Field, Groups, Interface, Layout, Opaque, Override};

/// The version of the format. It goes up only if a key is removed or changes its meaning.
const VERSION: u32 = 1;

/// The whole description, indented, and with a newline at its end.
pub fn to_json(compiled: &Compiled) -> String {
    // The overrides belong to the module, so every kernel lists the same ones.
    let overrides = &compiled.kernels[0].overrides;
    let mut whole = json!({
        "format": "reknit-reflection",
        "version": VERSION,
        "target_env": compiled.target.name(),
        "features": compiled.features().iter().map(ToString::to_string).collect::<Value>(),
        "overrides": overrides.iter().map(override_json).collect::<Value>(),
        "kernels": compiled.kernels.iter().map(kernel_json).collect::<Value>(),
    });
    let shapes = compiled.needs().tile_shapes;
    if !shapes.is_empty() {
        whole["cooperative_matrices"] = shapes.iter().map(shape_json).collect();
    }
    format!("{whole:#}\n")
}

fn shape_json(shape: &reknit_spirv::TileShape) -> Value {
    let [m, n, k] = shape.sizes;
    let [a, b, c] = shape.scalars.map(|scalar| scalar.map(reknit_ir::Scalar::name));
    json!({ "m": m, "n": n, "k": k, "a": a, "b": b, "c": c })
}

fn override_json(constant: &Override) -> Value {
    let scalar = constant.scalar;
    let bits = constant.default;
    let default = match scalar.inner().kind() {
        ScalarKind::Bool => json!(bits != 0),
        // Through its shortest text, so that an `f32` of 0.1 is not written with 17 digits.
        ScalarKind::Float => scalar.show(bits).parse::<f64>().ok().into(),
        ScalarKind::Signed => json!(scalar.to_int(bits) as i64),
        ScalarKind::Unsigned => json!(bits),
    };
    json!({
        "name": constant.name,
        "id": constant.id,
        "type": scalar.name(),
        "size": constant.size(),
        "default": default,
        "default_bits": format!("{bits:#x}"),
    })
}

fn kernel_json(kernel: &Interface) -> Value {
    // The size of shared memory when every override has its default.
    let shared = kernel.sizes(&[]).ok().and_then(|sizes| sizes.shared_bytes).unwrap_or(0);
    let groups = match kernel.groups {
        Groups::Any => "any",
        Groups::OneSuffices => "one_suffices",
        _ => "given",
    };
    let pushed = if kernel.value_buffer.is_none() { &kernel.values[..] } else { &[] };
    let mut described = json!({
        "name": kernel.name,
        "workgroup": {"size": kernel.workgroup, "overrides": kernel.workgroup_overrides()},
        "groups": groups,
        "shared_bytes": shared,
        "buffers": kernel.buffers.iter().map(buffer_json).collect::<Value>(),
        "push_constants": {"size": kernel.push_size, "fields": fields_json(pushed)},
    });
    if let Some(buffer) = &kernel.value_buffer {
        described["value_buffer"] = buffer_json(buffer);
    }
    if let Some(name) = &kernel.wgsl_name {
        described["wgsl_name"] = name.as_str().into();
    }
    described
}

fn buffer_json(buffer: &Buffer) -> Value {
    let binding = buffer.binding;
    let descriptor = match binding.kind {
        BufferKind::Uniform => "uniform_buffer",
        BufferKind::ReadImage | BufferKind::WriteImage | BufferKind::ReadWriteImage => {
            "storage_image"
        }
        BufferKind::Texture => "sampled_image",
        BufferKind::Sampler => "sampler",
        _ => "storage_buffer",
    };
    let mut described = json!({
        "name": buffer.name,
        "set": binding.set,
        "binding": binding.index,
        "descriptor": descriptor,
        "writable": binding.kind.is_writable(),
        "type": layout_json(&buffer.layout),
    });
    if descriptor == "storage_image" {
        described["readable"] = (binding.kind != BufferKind::WriteImage).into();
    }
    if buffer.is_packed {
        described["packed"] = true.into();
    }
    described
}

fn fields_json(fields: &[Field]) -> Value {
    fields.iter().map(field_json).collect()
}

fn field_json(field: &Field) -> Value {
    json!({"name": field.name, "offset": field.offset, "type": layout_json(&field.layout)})
}

fn layout_json(layout: &Layout) -> Value {
    let size = layout.size();
    match layout {
        Layout::Scalar(scalar) => json!({"kind": "scalar", "size": size, "scalar": scalar.name()}),
        Layout::Vector(scalar, len) => {
            json!({"kind": "vector", "size": size, "scalar": scalar.name(), "length": len})
        }
        Layout::Array { element, stride, len, .. } => json!({
            "kind": "array",
            "size": size,
            "length": len,
            "stride": stride,
            "element": layout_json(element),
        }),
        Layout::Struct { name, fields, .. } => {
            json!({"kind": "struct", "size": size, "name": name, "fields": fields_json(fields)})
        }
        Layout::Opaque(Opaque::Image(dimension, format)) => json!({
            "kind": "image",
            "size": size,
            "dimension": dimension.name(),
            "format": format.name(),
            "vk_format": format.vk_format(),
        }),
        Layout::Opaque(Opaque::Texture(dimension, scalar)) => {
            json!({"kind": "texture", "size": size, "dimension": dimension.name(), "scalar": scalar.name()})
        }
        Layout::Opaque(Opaque::Sampler) => json!({"kind": "sampler", "size": size}),
        _ => unreachable!("the compiler gives no other layout"),
    }
}
