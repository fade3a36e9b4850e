//! Makes the shader module of a file, and the pipeline of a kernel, when they are first needed.

use std::sync::{Arc, PoisonError};

use reknit_host::{Binding, BufferKind};
use rustc_hash::FxHashMap;
use wgpu::{BindingType, BufferBindingType, StorageTextureAccess, TextureSampleType};

use super::Device;
use super::transfers::view_dimension;
use crate::generated::Entry;
use crate::resource::Resource;
use crate::{Call, Result};

/// All that has been made so far. A program or a kernel is known by the address of its `static`.
#[derive(Debug, Default)]
pub struct Pipelines {
    modules: FxHashMap<usize, wgpu::ShaderModule>,
    made: FxHashMap<Key, Arc<Pipeline>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Key {
    entry: usize,
    /// The id and the bits of each override that is set.
    overrides: Vec<(u32, u64)>,
}

#[derive(Debug)]
pub struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    /// One for each set, from 0.
    pub layouts: Vec<wgpu::BindGroupLayout>,
}

impl Device {
    /// The pipeline for each call.
    pub(super) fn pipelines(&self, calls: &[Call]) -> Result<Vec<Arc<Pipeline>>> {
        let mut cache = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        let mut found = Vec::with_capacity(calls.len());
        for call in calls {
            let key = Key {
                entry: std::ptr::from_ref(call.entry).addr(),
                overrides: call
                    .overrides
                    .iter()
                    .map(|setting| (setting.id, setting.bits))
                    .collect(),
            };
            if let Some(pipeline) = cache.made.get(&key) {
                found.push(pipeline.clone());
                continue;
            }
            self.require(call.entry.program.features).map_err(|cause| call.error(cause))?;
            let make = || {
                let module = self.module(call.entry, &mut cache)?;
                self.checked(|| Ok(self.pipeline(call, &module)))
            };
            // A driver's compiler that gives up is an internal error to wgpu.
            let pipeline = self
                .catching(wgpu::ErrorFilter::Internal, make)
                .map_err(|cause| call.error(cause))?;
            found.push(cache.made.entry(key).or_insert(Arc::new(pipeline)).clone());
        }
        Ok(found)
    }

    fn module(&self, entry: &Entry, cache: &mut Pipelines) -> Result<wgpu::ShaderModule> {
        let program = std::ptr::from_ref(entry.program).addr();
        if let Some(module) = cache.modules.get(&program) {
            return Ok(module.clone());
        }
        let descriptor = wgpu::ShaderModuleDescriptor { label: None, source: source(entry)? };
        let module = self.checked(|| Ok(self.device.create_shader_module(descriptor)))?;
        cache.modules.insert(program, module.clone());
        Ok(module)
    }

    /// The layout is explicit, since wgpu would leave out a buffer that the kernel never uses.
    fn pipeline(&self, call: &Call, module: &wgpu::ShaderModule) -> Pipeline {
        let kernel = &call.entry.kernel;
        let label = Some(kernel.name);
        let layouts: Vec<_> = layout_entries(call)
            .iter()
            .map(|entries| {
                self.device
                    .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries })
            })
            .collect();
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &layouts.iter().map(Some).collect::<Vec<_>>(),
            immediate_size: kernel.push_size,
        });
        let ids: Vec<_> = call.overrides.iter().map(|setting| setting.id.to_string()).collect();
        let constants: Vec<_> =
            ids.iter().zip(&call.overrides).map(|(id, setting)| (&**id, setting.number)).collect();
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&layout),
            module,
            entry_point: Some(if cfg!(target_family = "wasm") {
                kernel.wgsl_name
            } else {
                kernel.name
            }),
            // To a kernel, shared memory starts undefined.
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        });
        Pipeline { pipeline, layouts }
    }
}

#[cfg(not(target_family = "wasm"))]
fn source(entry: &Entry) -> Result<wgpu::ShaderSource<'static>> {
    Ok(wgpu::ShaderSource::SpirV(entry.kernel.words.into()))
}

#[cfg(target_family = "wasm")]
fn source(entry: &Entry) -> Result<wgpu::ShaderSource<'static>> {
    let wgsl = entry
        .program
        .wgsl
        .ok_or_else(|| crate::Error::new("a browser needs the target `webgpu`"))?;
    Ok(wgpu::ShaderSource::Wgsl(wgsl.into()))
}

/// The entries of each set's layout.
fn layout_entries(call: &Call) -> Vec<Vec<wgpu::BindGroupLayoutEntry>> {
    let kernel = &call.entry.kernel;
    let samples = kernel.bindings.iter().any(|binding| binding.kind == BufferKind::Sampler);
    let mut typed: Vec<_> = call
        .bound()
        .map(|(binding, resource)| (binding, binding_type(binding, resource, samples)))
        .collect();
    if let Some(binding) = &kernel.value_binding {
        let ty = BufferBindingType::Uniform;
        let min_binding_size = std::num::NonZero::new(super::passes::padded_size(call) as u64);
        typed.push((
            binding,
            BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size },
        ));
    }
    let mut sets = Vec::new();
    for (binding, ty) in typed {
        let set = binding.set as usize;
        sets.resize_with(sets.len().max(set + 1), Vec::new);
        let visibility = wgpu::ShaderStages::COMPUTE;
        sets[set].push(wgpu::BindGroupLayoutEntry {
            binding: binding.index,
            visibility,
            ty,
            count: None,
        });
    }
    sets
}

/// An image has been checked against its parameter, so it tells the format for all later calls too.
fn binding_type(binding: &Binding, resource: &Resource, kernel_samples: bool) -> BindingType {
    match resource {
        // With a least size in the layout, wgpu need not check the size again at each dispatch.
        Resource::Buffer { least, .. } => {
            let ty = match binding.kind {
                BufferKind::Uniform => BufferBindingType::Uniform,
                kind => BufferBindingType::Storage { read_only: kind == BufferKind::Read },
            };
            BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: *least }
        }
        Resource::Image(texels) if binding.kind == BufferKind::Texture => {
            let sample_type = match texels.format.sample_type(None, None) {
                Some(whole @ (TextureSampleType::Uint | TextureSampleType::Sint)) => whole,
                // Some devices cannot filter 32-bit floats, which a kernel that only loads does not need.
                _ => TextureSampleType::Float { filterable: kernel_samples },
            };
            BindingType::Texture {
                sample_type,
                view_dimension: view_dimension(texels.dimension),
                multisampled: false,
            }
        }
        Resource::Image(texels) => BindingType::StorageTexture {
            access: match binding.kind {
                BufferKind::ReadImage => StorageTextureAccess::ReadOnly,
                BufferKind::WriteImage => StorageTextureAccess::WriteOnly,
                _ => StorageTextureAccess::ReadWrite,
            },
            format: texels.format,
            view_dimension: view_dimension(texels.dimension),
        },
        Resource::Sampler(_) => BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
    }
}
