//! Does the work of a `Gpu` with reknit's interpreter.
//!
//! The interpreter needs the IR before the optimizer, with its checks and its places in the source. So the macro
//! embeds the source, and it is compiled again here, once for each `Gpu`.

use std::sync::{Arc, Mutex, PoisonError};

use reknit::pipeline::{self, Goal, Program};
use reknit::{Narrow, Options, Target};
use reknit_host::Dimension;
use reknit_ir::host::{self, Dispatch, Layout, Opaque, TexelFormat};
use reknit_run::Settings;
use reknit_run::image::{self, AddressMode, Shape};
use rustc_hash::FxHashMap;

use crate::call::Size;
use crate::generated::{self, Source};
use crate::resource::{Bytes, Home, Resource, Texels};
use crate::{Call, Error, Result};

/// The workgroups that share a `par` loop. A few are enough to show a race between them.
const FILLING_GROUPS: u32 = 4;

#[derive(Debug)]
pub struct Interpreter {
    settings: Settings,
    /// By the address of the program's `static`.
    programs: Mutex<FxHashMap<usize, Arc<Program>>>,
}

impl Interpreter {
    pub fn new(subgroup_size: u32) -> Self {
        Self {
            settings: Settings { subgroup_size, ..Settings::default() },
            programs: Mutex::default(),
        }
    }

    pub fn run(&self, calls: &[Call]) -> Result<()> {
        for call in calls {
            let groups = match call.size(FILLING_GROUPS)? {
                Size::Groups(groups) => groups,
                Size::Indirect(memory) => {
                    bytemuck::pod_read_unaligned(&memory.on_host()?.lock()[..12])
                }
            };
            if !groups.contains(&0) {
                self.dispatch(call, groups)?;
            }
        }
        Ok(())
    }

    fn dispatch(&self, call: &Call, groups: [u32; 3]) -> Result<()> {
        let program = self.compiled(call.entry.program)?;
        let position =
            program.kernels.iter().position(|kernel| kernel.name == call.entry.kernel.name);
        let position = position.expect("the same source has the same kernels");
        let interface = &program.kernels[position];
        check_aliasing(call)?;

        let mut buffers = Vec::new();
        for (parameter, (_, resource)) in interface.buffers.iter().zip(call.bound()) {
            buffers.push(contents(parameter, resource).map_err(|cause| call.error(cause))?);
        }
        let mut dispatch = Dispatch {
            groups,
            buffers,
            push: call.values[..interface.values_size() as usize].to_vec(),
            overrides: call.overrides.iter().map(|setting| (setting.id, setting.bits)).collect(),
        };
        let (module, sequential) = (&program.module, program.sequential.as_ref());
        let kernel = &module.kernels[position];
        // `cargo test` captures this, and shows it for a test that fails.
        let mut printer = |line: &str| println!("{line}");
        reknit_run::interpret_both_ways(
            module,
            sequential,
            kernel,
            &mut dispatch,
            &self.settings,
            &mut printer,
        )
        .map_err(|fault| Error::new(program.error_at(fault.span, fault.message, fault.related)))?;

        for ((parameter, (_, resource)), bytes) in
            interface.buffers.iter().zip(call.bound()).zip(dispatch.buffers)
        {
            if parameter.binding.kind.is_writable() {
                let start = if matches!(resource, Resource::Image(_)) { Shape::HEADER } else { 0 };
                memory_of(resource)?[0].lock()[..bytes.len() - start]
                    .copy_from_slice(&bytes[start..]);
            }
        }
        Ok(())
    }

    fn compiled(&self, program: &'static generated::Program) -> Result<Arc<Program>> {
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        let address = std::ptr::from_ref(program).addr();
        if let Some(known) = programs.get(&address) {
            return Ok(known.clone());
        }
        Ok(programs.entry(address).or_insert(Arc::new(compile(&program.source)?)).clone())
    }
}

fn compile(source: &Source) -> Result<Program> {
    let mut options = Options::default();
    options.interpreted = true;
    options.bounds_checks = source.bounds_checks;
    options.entry = (!source.entry.is_empty()).then(|| source.entry.into());
    options.defines =
        source.defines.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    options.target =
        *Target::ALL.iter().find(|it| it.name() == source.target).expect("the macro names one");
    options.narrow =
        *Narrow::ALL.iter().find(|it| it.name() == source.narrow).expect("the macro names one");
    let mut load = |wanted: &str| match source.files.iter().find(|(name, _)| *name == wanted) {
        Some((_, bytes)) => Ok(bytes.to_vec()),
        None => Err(std::io::ErrorKind::NotFound.into()),
    };
    let (name, text) = source.files[0];
    pipeline::compile_with(name, text, &options, Goal::Ir, &mut load).map_err(Error::new)
}

/// The memory that an argument covers: one piece for a buffer, and one for each level of an image.
fn memory_of(resource: &Resource) -> Result<&[Bytes]> {
    Ok(match resource {
        Resource::Buffer { memory, .. } => std::slice::from_ref(memory.on_host()?),
        Resource::Image(texels) => {
            let Texels { home, levels, .. } = &**texels;
            &home.on_host()?[levels.start as usize..levels.end as usize]
        }
        Resource::Sampler(_) => &[],
    })
}

/// Rust's borrows keep buffers apart, but two images may share a level. wgpu refuses that if one is written.
fn check_aliasing(call: &Call) -> Result<()> {
    use reknit_host::BufferKind::{ReadWriteImage, WriteImage};
    for (written, resource) in
        call.bound().filter(|(binding, _)| matches!(binding.kind, WriteImage | ReadWriteImage))
    {
        let level = &memory_of(resource)?[0];
        for (other, resource) in call.bound().filter(|(other, _)| *other != written) {
            if memory_of(resource)?.iter().any(|each| Arc::ptr_eq(&each.0, &level.0)) {
                return Err(
                    call.error(format!("`{}` and `{}` share a level", written.name, other.name))
                );
            }
        }
    }
    Ok(())
}

/// An argument's bytes, in the form that the interpreter takes.
fn contents(parameter: &host::Buffer, resource: &Resource) -> Result<Vec<u8>> {
    match resource {
        Resource::Buffer { memory, size, .. } => {
            // A value is bound with padding, which only a packed one has in the interpreter.
            let size = match parameter.layout.size() {
                Some(size) if parameter.is_packed => size.next_multiple_of(4) as usize,
                Some(size) => size as usize,
                None => *size as usize,
            };
            Ok(memory.on_host()?.lock()[..size].to_vec())
        }
        Resource::Image(texels) => {
            let header = texels.size.into_iter().chain([texels.levels.len() as u32]);
            let mut bytes: Vec<u8> = header.flat_map(u32::to_le_bytes).collect();
            for level in memory_of(resource)? {
                match parameter.layout {
                    Layout::Opaque(Opaque::Texture(_, channel)) => {
                        bytes.extend(
                            image::as_texture(format_of(texels)?, &level.lock(), channel)
                                .map_err(Error::new)?,
                        );
                    }
                    _ => bytes.extend_from_slice(&level.lock()),
                }
            }
            Ok(bytes)
        }
        Resource::Sampler(sampling) => {
            let &(filter, address) = sampling.on_host()?;
            let address = match address {
                wgpu::AddressMode::ClampToEdge => AddressMode::Clamp,
                wgpu::AddressMode::Repeat => AddressMode::Repeat,
                wgpu::AddressMode::MirrorRepeat => AddressMode::Mirror,
                wgpu::AddressMode::ClampToBorder => {
                    return Err(Error::new("the interpreter has no `ClampToBorder`"));
                }
            };
            Ok(image::Sampler::new(filter == wgpu::FilterMode::Linear, address).to_bytes())
        }
    }
}

fn format_of(texels: &Texels) -> Result<TexelFormat> {
    let name = texels.format_name();
    let found = TexelFormat::all().find(|format| format.name() == name);
    found.ok_or_else(|| Error::new(format!("the interpreter has no images of `{name}`")))
}

/// An image of zeros.
pub fn new_image(
    format: wgpu::TextureFormat,
    dimension: Dimension,
    size: [u32; 3],
    levels: u32,
) -> Result<Texels> {
    let mut texels =
        Texels { home: Home::Host(Vec::new()), format, dimension, size, levels: 0..levels };
    format_of(&texels)?;
    let dimension = match dimension {
        Dimension::D1 => host::Dimension::D1,
        Dimension::D3 => host::Dimension::D3,
        Dimension::D2Array => host::Dimension::D2Array,
        Dimension::Cube => host::Dimension::Cube,
        _ => host::Dimension::D2,
    };
    // This checks the size and the number of levels.
    Shape::new(Opaque::Texture(dimension, host::Scalar::F32), size, levels).map_err(Error::new)?;
    let mut all = Vec::new();
    for level in 0..levels {
        let count: u32 = texels.level_size(level).iter().product();
        all.push(Bytes::zeros((count * texels.texel_size()?) as usize));
    }
    texels.home = Home::Host(all);
    Ok(texels)
}
