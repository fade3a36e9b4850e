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

/// One binding of a descriptor set.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub set: u32,
    pub index: u32,
    pub ty: vk::DescriptorType,
    pub count: u32,
}

impl Slot {
    pub fn all_of(interface: &Interface) -> Vec<Self> {
        let bindings = interface.buffers.iter().map(|buffer| buffer.binding);
        bindings
            .map(|each| Self {
                set: each.set,
                index: each.index,
                ty: descriptor_type(each),
                count: 1,
            })
            .collect()
    }
}

/// What a pipeline is made from.
pub(super) struct Recipe<'a> {
    pub words: &'a [u32],
    pub entry: &'a str,
    pub slots: Vec<Slot>,
    pub push_size: u32,
    /// The id and the bytes of each specialization constant that is set.
    pub constants: Vec<(u32, Vec<u8>)>,
    pub flags: vk::PipelineCreateFlags,
}

impl<'a> Recipe<'a> {
    /// The recipe for one of reknit's kernels.
    pub fn new(words: &'a [u32], interface: &'a Interface, overrides: &[(u32, u64)]) -> Self {
        let mut constants = Vec::new();
        for constant in &interface.overrides {
            let bits = constant.value(overrides);
            if bits != constant.default {
                constants
                    .push((constant.id, bits.to_le_bytes()[..constant.size() as usize].to_vec()));
            }
        }
        Self {
            words,
            entry: &interface.name,
            slots: Slot::all_of(interface),
            push_size: interface.push_size,
            constants,
            flags: Default::default(),
        }
    }
}

impl<'d> Pipeline<'d> {
    /// Compiles a module that has passed the checks against this device.
    pub fn new(raw: &'d ash::Device, recipe: &Recipe) -> Result<Self, Error> {
        let sets = recipe.slots.iter().map(|slot| slot.set + 1).max().unwrap_or(0);
        let set_layouts = (0..sets)
            .map(|set| set_layout(raw, &recipe.slots, set))
            .collect::<Result<Vec<_>, _>>()?;

        let layout = pipeline_layout(raw, &set_layouts, recipe.push_size)?;

        let info = vk::ShaderModuleCreateInfo::default().code(recipe.words);
        // SAFETY: the module is valid by the caller's word, and the features it needs are enabled.
        let module = unsafe {
            let made = raw.create_shader_module(&info, None);
            Owned::new(raw, "vkCreateShaderModule", made, ash::Device::destroy_shader_module)?
        };

        let name = CString::new(recipe.entry).expect("a name found in a module has no NUL");
        let mut entries = Vec::new();
        let mut data = Vec::new();
        for (id, bytes) in &recipe.constants {
            entries.push(vk::SpecializationMapEntry {
                constant_id: *id,
                offset: data.len() as u32,
                size: bytes.len(),
            });
            data.extend(bytes);
            // Some drivers read each as a whole, aligned number.
            data.resize(data.len().next_multiple_of(8), 0);
        }
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .specialization_info(&specialization)
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module.get())
            .name(&name);
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(recipe.flags)
            .stage(stage)
            .layout(layout.get());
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
    slots: &[Slot],
    set: u32,
) -> Result<Owned<'d, vk::DescriptorSetLayout>, Error> {
    let describe = |slot: &Slot| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(slot.index)
            .descriptor_type(slot.ty)
            .descriptor_count(slot.count)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
    };
    let bindings: Vec<_> = slots.iter().filter(|slot| slot.set == set).map(describe).collect();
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
