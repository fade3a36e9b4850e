//! Runs a kernel as a wgpu application does, so that naga reads the module and writes it anew.

mod resources;

use std::sync::{LazyLock, Mutex, PoisonError};

use reknit_ir::host::{Dispatch, Interface};
use wgpu::Features;

use self::resources::{Resource, binding_type};

/// The device, with all that it can do, and its queue.
static GPU: LazyLock<Mutex<(wgpu::Device, wgpu::Queue)>> = LazyLock::new(|| {
    let mut instance = wgpu::InstanceDescriptor::new_without_display_handle();
    // Debug builds would add Vulkan's validation layer, which checks wgpu and not reknit.
    instance.flags = wgpu::InstanceFlags::empty();
    let adapter = wgpu::Instance::new(instance).request_adapter(&Default::default());
    let adapter = pollster::block_on(adapter).expect("wgpu finds no device");
    let device = adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: adapter.features() - Features::all_experimental_mask(),
        required_limits: adapter.limits(),
        ..Default::default()
    });
    Mutex::new(pollster::block_on(device).unwrap())
});

/// Has the naga before wgpu's read and validate a module, since most applications are a version or
/// two behind.
pub fn read_with_previous_naga(words: &[u32]) -> Result<(), String> {
    use previous_naga::front::spv::Frontend;
    use previous_naga::valid::{Capabilities, ValidationFlags, Validator};

    let parse = || Frontend::new(words.iter().copied(), &Default::default()).parse();
    let module = std::panic::catch_unwind(parse).map_err(|_| "the previous naga panics")?;
    let module = module.map_err(|error| format!("the previous naga refuses it\n{error}"))?;
    match Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module) {
        Ok(_) => Ok(()),
        Err(error) => Err(format!("the previous naga finds it invalid\n{error:?}")),
    }
}

/// Runs the kernel of `words` that `interface` describes, and updates its writable buffers.
pub fn run(words: &[u32], interface: &Interface, dispatch: &mut Dispatch) -> Result<(), String> {
    if let Some((interface, mut bound)) = reknit_run::vulkan::bind_values(interface, dispatch) {
        run(words, &interface, &mut bound)?;
        bound.buffers.pop();
        dispatch.buffers = bound.buffers;
        return Ok(());
    }
    let (device, queue) = &*GPU.lock().unwrap_or_else(PoisonError::into_inner);
    let internal = device.push_error_scope(wgpu::ErrorFilter::Internal);
    let errors = device.push_error_scope(wgpu::ErrorFilter::Validation);
    let source = wgpu::ShaderSource::SpirV(words.into());
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    if let Some(fault) = pollster::block_on(module.get_compilation_info()).messages.first() {
        return Err(format!("naga refuses it\n{}", fault.message));
    }
    let arguments = interface.buffers.iter().zip(&dispatch.buffers);
    let buffers: Vec<_> = arguments
        .map(|(parameter, bytes)| Resource::new(device, queue, parameter, bytes))
        .collect();
    let sets = interface.buffers.iter().map(|buffer| buffer.binding.set + 1).max().unwrap_or(0);
    let groups: Vec<_> = (0..sets).map(|set| group(device, interface, &buffers, set)).collect();
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &groups.iter().map(|group| Some(&group.0)).collect::<Vec<_>>(),
        // naga counts the padding after the last value.
        immediate_size: interface.push_size.next_multiple_of(32),
    });
    let set = interface.overrides.iter().map(|each| {
        let (scalar, bits) = (each.scalar, each.value(&dispatch.overrides));
        let value =
            if scalar.is_float() { scalar.to_float(bits) } else { scalar.to_int(bits) as f64 };
        (each.id.to_string(), value)
    });
    let set: Vec<_> = set.collect();
    let constants = &set.iter().map(|(id, value)| (&**id, *value)).collect::<Vec<_>>();
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&layout),
        module: &module,
        entry_point: Some(&interface.name),
        compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
        cache: None,
    });

    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    for (set, group) in (0..).zip(&groups) {
        pass.set_bind_group(set, &group.1, &[]);
    }
    if !dispatch.push.is_empty() {
        pass.set_immediates(0, &dispatch.push);
    }
    let [x, y, z] = dispatch.groups;
    pass.dispatch_workgroups(x, y, z);
    drop(pass);
    queue.submit([encoder.finish()]);
    if let Some(error) = pollster::block_on(errors.pop()).or(pollster::block_on(internal.pop())) {
        return Err(format!("wgpu refuses it\n{error}"));
    }

    for ((parameter, buffer), bytes) in
        interface.buffers.iter().zip(&buffers).zip(&mut dispatch.buffers)
    {
        if parameter.binding.kind.is_writable() {
            buffer.read(device, queue, bytes);
        }
    }
    Ok(())
}

/// The layout and the contents of one descriptor set.
fn group(
    device: &wgpu::Device,
    interface: &Interface,
    buffers: &[Resource],
    set: u32,
) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
    let (mut places, mut entries) = (Vec::new(), Vec::new());
    for (parameter, buffer) in
        interface.buffers.iter().zip(buffers).filter(|pair| pair.0.binding.set == set)
    {
        let binding = parameter.binding;
        places.push(wgpu::BindGroupLayoutEntry {
            binding: binding.index,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: binding_type(parameter),
            count: None,
        });
        let resource = buffer.binding();
        entries.push(wgpu::BindGroupEntry { binding: binding.index, resource });
    }
    let layout = wgpu::BindGroupLayoutDescriptor { label: None, entries: &places };
    let layout = device.create_bind_group_layout(&layout);
    let group = wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries };
    let group = device.create_bind_group(&group);
    (layout, group)
}
