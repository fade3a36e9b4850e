//! The host's time for a dispatch, beside the same wgpu calls by hand.

use std::num::NonZero;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use reknit_wgpu::{Gpu, wgpu};

use crate::kernels::{WORDS, scale};
use crate::paired;
use crate::table::{Ratio, head, row};

/// The dispatches in a round.
const COUNT: usize = 200;

/// Every device takes uniform buffers at multiples of this.
const STRIDE: usize = 256;

pub fn dispatch(gpu: &Gpu) -> Result<()> {
    let (device, queue) = gpu.as_wgpu().context("it is a device")?;
    let (x, mut y, mut other_y) = (gpu.upload(&[1.0])?, gpu.zeros(1)?, gpu.zeros::<f32>(1)?);
    let own =
        |buffer: &reknit_wgpu::Buffer<f32>| buffer.as_wgpu().cloned().context("it is on a device");
    let by_hand = ByHand::new(device, queue, [own(&x)?, own(&other_y)?]);

    head(
        "Host time of a dispatch",
        "dispatches in a submission | reknit-wgpu | by hand | ratio (≤ 1.1) | interval",
    );
    for together in [1, COUNT] {
        gpu.write(&mut y, &[0.0])?;
        gpu.write(&mut other_y, &[0.0])?;
        let pair = paired::compare(|side| {
            let start = Instant::now();
            for _ in 0..COUNT / together {
                if side == 0 {
                    let mut batch = gpu.batch();
                    for _ in 0..together {
                        batch.add(scale(&x, &mut y, 1.0).lanes(1));
                    }
                    batch.submit()?;
                } else {
                    by_hand.submit(together, 1.0);
                }
            }
            let seconds = start.elapsed().as_secs_f64();
            device.poll(wgpu::PollType::wait_indefinitely())?;
            Ok(seconds / COUNT as f64)
        })?;
        ensure!(
            gpu.read(&y)? == gpu.read(&other_y)? && gpu.read(&y)? != [0.0],
            "the sides did unequal work"
        );
        row(&[
            &together,
            &format!("{:.1} µs", pair.seconds[0] * 1e6),
            &format!("{:.1} µs", pair.seconds[1] * 1e6),
            &Ratio::Exactly(pair.ratio).at_most(1.1),
            &format!("{:.2} to {:.2}", pair.interval[0], pair.interval[1]),
        ]);
    }
    Ok(())
}

/// What a careful user would keep from one dispatch to the next.
struct ByHand<'a> {
    device: &'a wgpu::Device,
    queue: &'a wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    buffers: [wgpu::Buffer; 2],
    values: wgpu::Buffer,
}

impl<'a> ByHand<'a> {
    fn new(device: &'a wgpu::Device, queue: &'a wgpu::Queue, buffers: [wgpu::Buffer; 2]) -> Self {
        let source = wgpu::ShaderSource::SpirV(WORDS.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some("scale"),
            compilation_options: Default::default(),
            cache: None,
        });
        let values = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (COUNT * STRIDE) as u64,
            usage: wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        Self { device, queue, layout: pipeline.get_bind_group_layout(0), pipeline, buffers, values }
    }

    fn submit(&self, dispatches: usize, a: f32) {
        let mut bytes = vec![0; (dispatches - 1) * STRIDE + 16];
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for offset in (0..dispatches).map(|index| index * STRIDE) {
            bytes[offset..offset + 4].copy_from_slice(&a.to_le_bytes());
            let values = wgpu::BufferBinding {
                buffer: &self.values,
                offset: offset as u64,
                size: NonZero::new(16),
            };
            let entries = &[
                wgpu::BindGroupEntry { binding: 0, resource: self.buffers[0].as_entire_binding() },
                wgpu::BindGroupEntry { binding: 1, resource: self.buffers[1].as_entire_binding() },
                wgpu::BindGroupEntry {
                    binding: 2,
                    resource: wgpu::BindingResource::Buffer(values),
                },
            ];
            let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &self.layout,
                entries,
            });
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        }
        drop(pass);
        self.queue.write_buffer(&self.values, 0, &bytes);
        self.queue.submit([encoder.finish()]);
    }
}
