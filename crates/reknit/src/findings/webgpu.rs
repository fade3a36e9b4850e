//! The errors for what a kernel uses and WebGPU lacks, and the warnings for its default limits.
//!
//! The errors are found before the optimizer runs, so that they do not depend on it.

use reknit_ir::host::{BufferKind, Dimension, Interface, Opaque};
use reknit_ir::prim::Family;
use reknit_ir::{
    Class, FoldedLanes, Formula, Function, ImageOp, Inst, Kernel, Module, Op, Prim, Scalar, Space,
    Span, Type, TypeData, Var,
};
use reknit_syntax::Diagnostic;

use super::barriers::check_barriers_for_webgpu;

const WIDE: Class =
    Class::only(Scalar::I64).or(Class::only(Scalar::U64)).or(Class::only(Scalar::F64));

/// The formats that every WebGPU device has for storage images, by the starts of their names.
const CORE_FORMATS: [&str; 7] =
    ["Rgba8", "Rgba16Uint", "Rgba16Sint", "Rgba16Float", "R32", "Rg32", "Rgba32"];

/// What the kernels use and WebGPU lacks. There is one error of each kind for a function or a parameter.
pub fn beyond_webgpu(module: &Module) -> Vec<Diagnostic> {
    let mut found = check_barriers_for_webgpu(module);
    for kernel in &module.kernels {
        if kernel.overridden.is_some() {
            found.push(sized_by_override(kernel.span, "a workgroup"));
        }
        for &var in kernel.buffers.iter().chain(&kernel.push) {
            found.extend(parameter(module, var));
        }
    }
    for (spec, (scalar, formula)) in &module.overrides.specs {
        let Formula::Given(constant) = formula else { continue };
        let (name, span) = (&constant.name, module.overrides.spans[spec]);
        if scalar.width() == 64 {
            found.push(too_wide(span));
        } else if scalar.is_float() && !scalar.to_float(constant.default).is_finite() {
            let message = format!("in WebGPU, the default of `{name}` must be finite");
            found.push(Diagnostic::error(span, message).help("use `f32::MAX` or `f32::MIN`"));
        }
    }
    for func in module.live_functions() {
        let function = &module.functions[func];
        let first_of_function = found.len();
        for diagnostic in function.insts().filter_map(|inst| instruction(module, function, inst)) {
            if found[first_of_function..]
                .iter()
                .all(|known| known.message() != diagnostic.message())
            {
                found.push(diagnostic);
            }
        }
    }
    found.sort_by_key(Diagnostic::span);
    found.dedup_by(|a, b| a.span() == b.span() && a.message() == b.message());
    found
}

fn too_wide(span: Span) -> Diagnostic {
    Diagnostic::error(span, "WebGPU has no 64-bit numbers")
        .help("use `f32`, `u32` or `i32`; `mul_high` gives the upper half of a product")
}

fn sized_by_override(span: Span, what: &str) -> Diagnostic {
    Diagnostic::error(span, format!("for WebGPU, an override cannot size {what}"))
        .help("make it a `const`, and set that with `-D`")
}

fn parameter(module: &Module, var: Var) -> Option<Diagnostic> {
    let data = &module.vars[var];
    if module.types.holds_any(data.ty, WIDE) {
        return Some(too_wide(data.span));
    }
    let (&TypeData::Opaque(Opaque::Image(_, format)), Space::Buffer(binding)) =
        (&module.types[data.ty], data.space)
    else {
        return None;
    };
    let name = format.name();
    if !CORE_FORMATS.iter().any(|start| name.starts_with(start)) {
        let error =
            Diagnostic::error(data.span, format!("WebGPU has no storage images of `{name}`"));
        return Some(error.help("use a format such as `Rgba8Unorm`, `Rgba16Float` or `R32Float`"));
    }
    if binding.kind == BufferKind::ReadWriteImage && !name.starts_with("R32") {
        let message = format!("in WebGPU, an image of `{name}` cannot be both loaded and stored");
        let help =
            "load from one image and store to another, or use `R32Float`, `R32Uint` or `R32Sint`";
        return Some(Diagnostic::error(data.span, message).help(help));
    }
    None
}

fn instruction(module: &Module, function: &Function, inst: &Inst) -> Option<Diagnostic> {
    let is_wide = |ty: Type| module.types.holds_any(ty, WIDE);
    if is_wide(inst.ty) || inst.args.iter().any(|&arg| is_wide(function[arg].ty)) {
        return Some(too_wide(inst.span));
    }
    if let Op::Prim(prim) = inst.op {
        let error = Diagnostic::error(inst.span, format!("WebGPU has no `{}`", prim.name()));
        return Some(error.help(instead_of(prim)?));
    }
    let var = inst.op.var()?;
    let data = &module.vars[var];
    if !module.overrides.lengths[var].is_empty() {
        return Some(sized_by_override(data.span, "an array"));
    }
    if is_wide(data.ty) {
        return Some(too_wide(inst.span));
    }
    match (data.space, &module.types[data.ty]) {
        (Space::Shared, _) if module.is_atomic_on_component(function, inst) => {
            let message = "WebGPU has no atomics on a component of a shared vector";
            Some(Diagnostic::error(inst.span, message).help("make the vector an array"))
        }
        (Space::Constant(table), _) if !module.consts.is_finite(table) => {
            let message = "in WebGPU, a table with a run-time index holds no infinity and no NaN";
            let help = "use `f32::MAX`, or keep the bits and call `f32::from_bits`";
            Some(Diagnostic::error(inst.span, message).help(help))
        }
        (_, TypeData::Opaque(opaque))
            if inst.op == Op::Image(ImageOp::Size, var)
                && matches!(opaque.texels(), Some((Dimension::D2Array, _))) =>
        {
            let message =
                "naga cannot read the size of an array of layers, so only the WGSL will work";
            Some(Diagnostic::warning(inst.span, message).help("pass the size as a value parameter"))
        }
        _ => None,
    }
}

/// The way round a built-in function, if WebGPU lacks it.
fn instead_of(prim: Prim) -> Option<&'static str> {
    let fold = match prim.family() {
        Family::Fence(_) => {
            return Some(
                "within a workgroup use `barrier()`, and between workgroups a second dispatch",
            );
        }
        Family::Barrier(_) if prim == Prim::SubgroupBarrier => {
            return Some("use `barrier()`, or pass the values with `subgroup_shuffle`");
        }
        Family::Subgroup(operation) => operation.fold()?,
        _ => return None,
    };
    match (fold.lanes, fold.operation) {
        (FoldedLanes::Cluster, _) => Some("combine the lanes with `subgroup_shuffle_xor`"),
        (FoldedLanes::All, _) | (_, Prim::Add | Prim::Mul) => None,
        _ => Some("`std::subgroup::inclusive_scan` and `exclusive_scan` take any operation"),
    }
}

/// The error for a module that cannot be printed as WGSL.
pub fn no_wgsl(error: reknit_wgsl::Error) -> Diagnostic {
    match error {
        reknit_wgsl::Error::Unproven(span) => {
            Diagnostic::error(span, "WGSL cannot see that all lanes reach a barrier together")
                .label("the barrier depends on the way that lanes go near here")
                .help("work the decision out as one `bool`, and test that with `#[uniform] if`")
        }
        reknit_wgsl::Error::TooDeep(span) => {
            Diagnostic::error(span, "these loops nest more deeply than browsers allow")
                .help("move the inner ones into a helper, and compile with `-O0`")
        }
    }
}

/// A warning for each of WebGPU's default limits that a kernel exceeds.
pub fn over_webgpu_limits(
    kernel: &Kernel,
    interface: &Interface,
    shared_bytes: u64,
) -> Vec<Diagnostic> {
    use BufferKind::{
        Read, ReadImage, ReadWriteImage, Sampler, Texture, Uniform, Write, WriteImage,
    };
    let bound = || interface.buffers.iter().chain(&interface.value_buffer);
    let count =
        |kinds: &[BufferKind]| bound().filter(|it| kinds.contains(&it.binding.kind)).count() as u64;
    let sets = bound().map(|it| u64::from(it.binding.set) + 1).max().unwrap_or(0);
    let bindings = bound().map(|it| u64::from(it.binding.index) + 1).max().unwrap_or(0);
    let uniform_sizes =
        bound().filter(|it| it.binding.kind == Uniform).filter_map(|it| it.layout.size());
    let [x, y, z] = kernel.workgroup.map(u64::from);
    let limits = [
        (x * y * z, "lanes in a workgroup", "maxComputeInvocationsPerWorkgroup", 256),
        (x, "lanes along x", "maxComputeWorkgroupSizeX", 256),
        (y, "lanes along y", "maxComputeWorkgroupSizeY", 256),
        (z, "lanes along z", "maxComputeWorkgroupSizeZ", 64),
        (shared_bytes, "bytes of shared memory", "maxComputeWorkgroupStorageSize", 16_384),
        (count(&[Read, Write]), "storage buffers", "maxStorageBuffersPerShaderStage", 8),
        (count(&[Uniform]), "uniform buffers", "maxUniformBuffersPerShaderStage", 12),
        (
            count(&[ReadImage, WriteImage, ReadWriteImage]),
            "images",
            "maxStorageTexturesPerShaderStage",
            4,
        ),
        (count(&[Texture]), "textures", "maxSampledTexturesPerShaderStage", 16),
        (count(&[Sampler]), "samplers", "maxSamplersPerShaderStage", 16),
        (sets, "bind groups", "maxBindGroups", 4),
        (bindings, "binding numbers in a group", "maxBindingsPerBindGroup", 1000),
        (
            uniform_sizes.max().unwrap_or(0).into(),
            "bytes in a uniform buffer",
            "maxUniformBufferBindingSize",
            65_536,
        ),
    ];
    let mut warnings = Vec::new();
    for (needed, what, limit, default) in limits {
        if needed > default {
            let name = &interface.name;
            let message = format!(
                "`{name}` needs {needed} {what}, but WebGPU's default `{limit}` is {default}"
            );
            let help = "ask the device for a higher limit, which it may not have";
            warnings.push(Diagnostic::warning(kernel.span, message).help(help));
        }
    }
    warnings
}
