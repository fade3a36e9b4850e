//! Creates a kernel's compute pipeline, and the descriptor sets that bind its buffers. The pipeline
//! can serve many dispatches, and each of them gets sets of its own.

use std::ffi::CString;

use ash::vk;
use reknit_ir::host::{Binding, BufferKind, Interface};

use super::argument::{Argument, Descriptor};
use super::error::{Error, failed};
use super::owned::Owned;

/// A pipeline with one descriptor set for each number up to the highest that the kernel uses.
pub(super) struct Pipeline<'d> {
    raw: &'d ash::Device,
    pub handle: Owned<'d, vk::Pipeline>,
    pub layout: Owned<'d, vk::PipelineLayout>,
    set_layouts: Vec<Owned<'d, vk::DescriptorSetLayout>>,
}

/// Filled descriptor sets, by number, and the pool that they live in.
#[derive(Default)]
pub(super) struct Sets<'d> {
    pub handles: Vec<vk::DescriptorSet>,
    _pool: Option<Owned<'d, vk::DescriptorPool>>,
}

impl<'d> Pipeline<'d> {
    /// Compiles a module that has passed the checks against this device.
    pub fn new(
        raw: &'d ash::Device,
        words: &[u32],
        interface: &Interface,
        overrides: &[(u32, u64)],
        flags: vk::PipelineCreateFlags,
    ) -> Result<Self, Error> {
        let sets = interface.buffers.iter().map(|buffer| buffer.binding.set + 1).max().unwrap_or(0);
        let set_layouts =
            (0..sets).map(|set| set_layout(raw, interface, set)).collect::<Result<Vec<_>, _>>()?;

        let layout = pipeline_layout(raw, &set_layouts, interface.push_size)?;

        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: the module is valid by the caller's word, and the features it needs are enabled.
        let module = unsafe {
            let made = raw.create_shader_module(&info, None);
            Owned::new(raw, "vkCreateShaderModule", made, ash::Device::destroy_shader_module)?
        };

        let name = CString::new(&*interface.name).expect("a name found in a module has no NUL");
        // Each override that differs from its default gets eight bytes, of which it uses the first.
        let mut entries = Vec::new();
        let mut data = Vec::new();
        for constant in &interface.overrides {
            let bits = constant.value(overrides);
            if bits != constant.default {
                entries.push(vk::SpecializationMapEntry {
                    constant_id: constant.id,
                    offset: data.len() as u32,
                    size: constant.size() as usize,
                });
                data.extend(bits.to_le_bytes());
            }
        }
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .specialization_info(&specialization)
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module.get())
            .name(&name);
        let info =
            vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(layout.get());
        // SAFETY: the module has this entry point, the layout follows its interface, and a run
        // waits for its work.
        let handle = unsafe {
            let made = raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            let made = made.map(|pipelines| pipelines[0]).map_err(|(_, result)| result);
            Owned::new(raw, "vkCreateComputePipelines", made, ash::Device::destroy_pipeline)?
        };
        Ok(Self { raw, handle, layout, set_layouts })
    }

    /// Makes the sets that bind `arguments`, which follow the pipeline's interface.
    pub fn bind(&self, arguments: &[Argument<'d>]) -> Result<Sets<'d>, Error> {
        if arguments.is_empty() {
            return Ok(Sets::default());
        }
        let raw = self.raw;
        let layouts: Vec<_> = self.set_layouts.iter().map(Owned::get).collect();
        let sizes: Vec<_> = arguments
            .iter()
            .map(|a| vk::DescriptorPoolSize { ty: descriptor_type(a.binding), descriptor_count: 1 })
            .collect();
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(layouts.len() as u32)
            .pool_sizes(&sizes);
        // SAFETY: no count is 0, and a run waits for its work.
        let pool = unsafe {
            let made = raw.create_descriptor_pool(&info, None);
            Owned::new(raw, "vkCreateDescriptorPool", made, ash::Device::destroy_descriptor_pool)?
        };

        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool.get())
            .set_layouts(&layouts);
        // SAFETY: the pool was sized for these sets.
        let handles = unsafe { raw.allocate_descriptor_sets(&info) }
            .map_err(failed("vkAllocateDescriptorSets"))?;
        for argument in arguments {
            let descriptor = argument.descriptor();
            let write = vk::WriteDescriptorSet::default()
                .dst_set(handles[argument.binding.set as usize])
                .dst_binding(argument.binding.index)
                .descriptor_type(descriptor_type(argument.binding));
            let write = match &descriptor {
                Descriptor::Buffer(info) => write.buffer_info(std::slice::from_ref(info)),
                Descriptor::Image(info) => write.image_info(std::slice::from_ref(info)),
            };
            // SAFETY: the set has this binding with this type, and the range is within the limits.
            unsafe { raw.update_descriptor_sets(&[write], &[]) };
        }
        Ok(Sets { handles, _pool: Some(pool) })
    }
}

/// The layout of a pipeline with these descriptor sets, and `push_size` bytes of push constants.
fn pipeline_layout<'d>(
    raw: &'d ash::Device,
    set_layouts: &[Owned<'d, vk::DescriptorSetLayout>],
    push_size: u32,
) -> Result<Owned<'d, vk::PipelineLayout>, Error> {
    let handles: Vec<_> = set_layouts.iter().map(Owned::get).collect();
    let push =
        vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::COMPUTE).size(push_size);
    // Vulkan forbids an empty range.
    let ranges = if push_size > 0 { std::slice::from_ref(&push) } else { &[] };
    let info =
        vk::PipelineLayoutCreateInfo::default().set_layouts(&handles).push_constant_ranges(ranges);
    // SAFETY: the counts and the size are within the limits, and a run waits for its work.
    unsafe {
        let made = raw.create_pipeline_layout(&info, None);
        Owned::new(raw, "vkCreatePipelineLayout", made, ash::Device::destroy_pipeline_layout)
    }
}

/// The layout of one descriptor set, which has a binding for each of the kernel's buffers in it.
fn set_layout<'d>(
    raw: &'d ash::Device,
    interface: &Interface,
    set: u32,
) -> Result<Owned<'d, vk::DescriptorSetLayout>, Error> {
    let describe = |binding: Binding| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(binding.index)
            .descriptor_type(descriptor_type(binding))
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
    };
    let all = interface.buffers.iter().map(|buffer| buffer.binding);
    let bindings: Vec<_> = all.filter(|binding| binding.set == set).map(describe).collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: the binding numbers differ, and a run waits for its work.
    unsafe {
        let made = raw.create_descriptor_set_layout(&info, None);
        let destroy = ash::Device::destroy_descriptor_set_layout;
        Owned::new(raw, "vkCreateDescriptorSetLayout", made, destroy)
    }
}

pub(super) fn descriptor_type(binding: Binding) -> vk::DescriptorType {
    match binding.kind {
        BufferKind::ReadImage | BufferKind::WriteImage | BufferKind::ReadWriteImage => {
            vk::DescriptorType::STORAGE_IMAGE
        }
        BufferKind::Texture => vk::DescriptorType::SAMPLED_IMAGE,
        BufferKind::Sampler => vk::DescriptorType::SAMPLER,
        BufferKind::Uniform => vk::DescriptorType::UNIFORM_BUFFER,
        _ => vk::DescriptorType::STORAGE_BUFFER,
    }
}
