//! Writes what `reknit-wgpu` adds to the generated items: a function for each kernel, with the kernel's own
//! parameters.
//!
//! ```text
//! kernel saxpy(x: &[f32], y: &mut [f32], a: f32)
//! pub fn saxpy(x: &Buffer<f32>, y: &mut Buffer<f32>, a: f32) -> Call
//! ```

use std::collections::BTreeSet;
use std::fmt::{Result, Write};

use reknit_ir::{Kernel, Op, Prim};
use reknit_passes::analysis::usage::Usage;
use reknit_spirv::Needs;

use super::names::spell;
use super::types::Structs;
use crate::Feature;
use crate::host::{Buffer, Groups, Interface, Layout, Opaque};
use crate::pipeline::Program;

/// The constants that are in scope, which neither a function nor a parameter may be named as.
const VALUES: [&str; 9] =
    ["WORDS", "WGSL", "FEATURES", "PROGRAM", "ENTRY", "None", "Some", "Ok", "Err"];

/// `modules` are the names of the kernels' modules, and `source` is as for [`super::generate_for_wgpu`].
pub fn write_calls(
    out: &mut String,
    program: &Program,
    source: &str,
    modules: &[String],
    structs: &Structs,
) -> Result {
    writeln!(out, "\n/// The features that a device needs for these kernels.")?;
    write!(
        out,
        "pub const FEATURES: ::reknit_wgpu::wgpu::Features = ::reknit_wgpu::wgpu::Features::empty()"
    )?;
    for feature in wgpu_features(program) {
        write!(out, ".union(::reknit_wgpu::wgpu::Features::{feature})")?;
    }
    let wgsl = if program.wgsl.is_some() { "Some(WGSL)" } else { "None" };
    let overrides = program.kernels[0].overrides.len();
    writeln!(out, ";\nstatic PROGRAM: ::reknit_wgpu::generated::Program =")?;
    writeln!(
        out,
        "    ::reknit_wgpu::generated::Program::new({wgsl}, FEATURES, {overrides}, {source});"
    )?;

    let names = spell(&VALUES, program.kernels.iter().map(|kernel| &kernel.name));
    for (index, (name, module)) in names.iter().zip(modules).enumerate() {
        let (interface, kernel) = (&program.kernels[index], &program.module.kernels[index]);
        writeln!(out, "\n/// A dispatch of the kernel `{}`.\npub fn {name}(", interface.name)?;
        write_function(out, interface, kernel, module, structs)?;
    }
    Ok(())
}

/// Writes a kernel's function, from its parameters on.
fn write_function(
    out: &mut String,
    interface: &Interface,
    kernel: &Kernel,
    module: &str,
    structs: &Structs,
) -> Result {
    let mut fields =
        interface.values.iter().zip(spell(&[], interface.values.iter().map(|value| &value.name)));
    let mut buffers = interface.buffers.iter().peekable();
    let (mut arguments, mut values) = (String::new(), String::new());
    for (name, param) in kernel.params.iter().zip(spell(&VALUES, &kernel.params)) {
        if let Some(buffer) = buffers.next_if(|buffer| *buffer.name == **name) {
            let mutability = if buffer.binding.kind.is_writable() { "mut " } else { "" };
            let (ty, kind) = argument(buffer, structs);
            writeln!(out, "    {param}: &{mutability}::reknit_wgpu::{ty},")?;
            write!(arguments, "::reknit_wgpu::generated::Argument::{kind}({param}), ")?;
        } else if let Some((value, field)) = fields.next() {
            writeln!(out, "    {param}: {},", structs.rust_type(&value.layout, ""))?;
            write!(values, "{field}: {param}, ")?;
        }
    }
    let groups = match interface.groups {
        Groups::Any => "Any",
        Groups::OneSuffices => "OneSuffices",
        _ => "Given",
    };
    let values = match values.as_str() {
        "" => "()".into(),
        given => format!("{module}::Values {{ {given}..::core::default::Default::default() }}"),
    };
    writeln!(out, ") -> ::reknit_wgpu::Call {{")?;
    writeln!(
        out,
        "    static ENTRY: ::reknit_wgpu::generated::Entry = ::reknit_wgpu::generated::Entry {{"
    )?;
    writeln!(out, "        program: &PROGRAM,\n        kernel: {module}::KERNEL,")?;
    writeln!(out, "        groups: ::reknit_wgpu::generated::Groups::{groups},\n    }};")?;
    writeln!(out, "    ::reknit_wgpu::Call::new(&ENTRY, [{arguments}], {values})\n}}")
}

/// The type that a host passes for a reference parameter, and the constructor of its `Argument`.
fn argument(buffer: &Buffer, structs: &Structs) -> (String, &'static str) {
    let layout = &buffer.layout;
    let holding = |container: &str| format!("{container}<{}>", structs.rust_type(layout, ""));
    match layout {
        Layout::Opaque(Opaque::Sampler) => ("Sampler".into(), "sampler"),
        Layout::Opaque(_) => ("Image".into(), "image"),
        _ if layout.size().is_some() => (holding("Buffer"), "value"),
        Layout::Struct { .. } => (holding("HeaderBuffer"), "with_header"),
        _ => (holding("Buffer"), "slice"),
    }
}

/// The names of wgpu's features that the module needs. naga checks all of it, whichever kernel runs.
fn wgpu_features(program: &Program) -> BTreeSet<&'static str> {
    use Feature::*;
    let needs =
        Needs::of(&program.words, &program.kernels[0].name).expect("the module holds its kernels");
    let mut names = BTreeSet::new();
    for feature in needs.features {
        names.insert(match feature {
            Float16 => "SHADER_F16",
            Float64 => "SHADER_F64",
            Int64 => "SHADER_INT64",
            BufferInt64Atomics | SharedInt64Atomics => "SHADER_INT64_ATOMIC_ALL_OPS",
            SubgroupBasic
            | SubgroupVote
            | SubgroupArithmetic
            | SubgroupBallot
            | SubgroupShuffle
            | SubgroupShuffleRelative => "SUBGROUP",
            _ => continue,
        });
    }
    if program.wgsl.is_some() {
        return names;
    }
    let module = &program.module;
    let (usage, functions) = Usage::new(module);
    let mut insts = functions.iter().flat_map(|&func| module.functions[func].insts());
    for (is_needed, name) in [
        (program.kernels.iter().any(|kernel| kernel.push_size > 0), "IMMEDIATES"),
        (module.vars.keys().any(|var| usage.is_coherent(var)), "MEMORY_DECORATION_COHERENT"),
        (insts.any(|inst| inst.op == Op::Prim(Prim::SubgroupBarrier)), "SUBGROUP_BARRIER"),
    ] {
        if is_needed {
            names.insert(name);
        }
    }
    names
}
