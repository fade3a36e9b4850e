//! Runs any kernel whose buffers are in set 0.

use std::error::Error;

use reknit_host::bytemuck::{self, Pod};
use reknit_host::{Binding, BufferKind, Kernel};
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BufferUsages as Usage, Features};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Gpu {
    pub fn new() -> Result<Self> {
        let instance = wgpu::Instance::default();
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        let wanted = Features::IMMEDIATES
            | Features::MEMORY_DECORATION_COHERENT
            | Features::SUBGROUP
            | Features::SUBGROUP_BARRIER
            | Features::PASSTHROUGH_SHADERS;
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_features: wanted & adapter.features(),
                required_limits: adapter.limits(),
                ..Default::default()
            }))?;
        Ok(Self { device, queue })
    }

    pub fn buffer<T: Pod>(&self, elements: &[T]) -> wgpu::Buffer {
        let contents = bytemuck::cast_slice(elements);
        let usage = Usage::STORAGE | Usage::UNIFORM | Usage::COPY_SRC;
        self.device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
    }

    pub fn pipeline(&self, kernel: Kernel) -> wgpu::ComputePipeline {
        let source = wgpu::ShaderSource::SpirV(kernel.words.into());
        let module = wgpu::ShaderModuleDescriptor { label: Some(kernel.name), source };
        self.pipeline_from(kernel, &self.device.create_shader_module(module))
    }

    pub fn pipeline_from(
        &self,
        kernel: Kernel,
        module: &wgpu::ShaderModule,
    ) -> wgpu::ComputePipeline {
        let (device, label) = (&self.device, Some(kernel.name));
        let entry = |binding: &Binding| {
            let ty = match binding.kind {
                BufferKind::Uniform => wgpu::BufferBindingType::Uniform,
                kind => wgpu::BufferBindingType::Storage { read_only: kind == BufferKind::Read },
            };
            wgpu::BindGroupLayoutEntry {
                binding: binding.index,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty,
                    has_dynamic_offset: false,
                    min_binding_size: None,
                },
                count: None,
            }
        };
        let entries = &kernel.bindings.iter().map(entry).collect::<Vec<_>>();
        let group =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&group)],
            immediate_size: kernel.push_size,
        });
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&layout),
            module,
            entry_point: Some(kernel.name),
            compilation_options: Default::default(),
            cache: None,
        })
    }

    /// Queues one dispatch, which sees what the earlier ones wrote. `values` may be `()`.
    pub fn dispatch<const N: usize>(
        &self,
        pipeline: &wgpu::ComputePipeline,
        buffers: [(Binding, &wgpu::Buffer); N],
        values: impl Pod,
        [x, y, z]: [u32; 3],
    ) {
        let entries = &buffers.map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding: binding.index,
            resource: buffer.as_entire_binding(),
        });
        let layout = &pipeline.get_bind_group_layout(0);
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        if size_of_val(&values) > 0 {
            pass.set_immediates(0, bytemuck::bytes_of(&values));
        }
        pass.dispatch_workgroups(x, y, z);
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }

    /// Waits for the dispatches, and fetches a buffer.
    pub fn read<T: Pod + Send>(&self, buffer: &wgpu::Buffer) -> Result<Vec<T>> {
        let (sender, receiver) = std::sync::mpsc::channel();
        wgpu::util::DownloadBuffer::read_buffer(
            &self.device,
            &self.queue,
            &buffer.slice(..),
            move |result| {
                _ = sender.send(result.map(|bytes| bytemuck::cast_slice(&bytes).to_vec()));
            },
        );
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(receiver.recv()??)
    }
}
