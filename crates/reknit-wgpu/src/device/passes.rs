//! Turns calls into a compute pass.
//!
//! WebGPU has no push constants. So the value parameters of all the calls in a pass lie side by side in one uniform
//! buffer, which is written once, and each call binds its own part of it.

use std::num::NonZero;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use wgpu::{BindGroupEntry, BindingResource, BufferUsages};

use super::Device;
use super::pipelines::Pipeline;
use crate::call::Size;
use crate::resource::Resource;
use crate::{Call, Error, Result};

/// So many lanes fill a large GPU.
const FILLING_LANES: u32 = 1 << 18;

/// A call with all that can fail already done.
struct Ready<'a> {
    call: &'a Call,
    pipeline: Arc<Pipeline>,
    /// One for each set, from 0.
    groups: Vec<wgpu::BindGroup>,
    size: Size,
}

impl Device {
    /// Runs the calls in one submission.
    pub fn submit(&self, calls: &[Call], timestamps: Option<&wgpu::QuerySet>) -> Result<()> {
        // The queue writes to a buffer only after the earlier submissions have run, so one buffer serves for all.
        // The lock keeps another thread's write from coming between this one and its submission.
        let mut values = self.spare_values.lock().unwrap_or_else(PoisonError::into_inner);
        self.checked(|| {
            let ready = self.prepare(calls, &mut values)?;
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encode(&ready, &mut encoder, timestamps)?;
            self.queue.submit([encoder.finish()]);
            Ok(())
        })
    }

    /// Records the calls for a submission that may come at any time, so their values get a buffer of their own.
    pub fn record(&self, calls: &[Call], encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let ready = self.checked(|| self.prepare(calls, &mut None))?;
        encode(&ready, encoder, None)
    }

    /// Runs the calls between two timestamps.
    pub async fn time(&self, calls: &[Call]) -> Result<Duration> {
        self.require(wgpu::Features::TIMESTAMP_QUERY).map_err(Error::new)?;
        let descriptor =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let timestamps = self.device.create_query_set(&descriptor);
        self.submit(calls, Some(&timestamps))?;

        let mut ticks = [0u64; 2];
        let resolved = self.buffer(
            size_of_val(&ticks) as u64,
            BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
        );
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.resolve_query_set(&timestamps, 0..2, &resolved, 0);
        self.queue.submit([encoder.finish()]);
        self.read(&resolved, bytemuck::bytes_of_mut(&mut ticks)).await?;
        let nanoseconds =
            ticks[1].saturating_sub(ticks[0]) as f64 * f64::from(self.queue.get_timestamp_period());
        Ok(Duration::from_nanos(nanoseconds as u64))
    }

    /// Finds the pipelines and makes the bind groups. It writes the values to `values`, which grows as needed.
    fn prepare<'a>(
        &self,
        calls: &'a [Call],
        values: &mut Option<wgpu::Buffer>,
    ) -> Result<Vec<Ready<'a>>> {
        let pipelines = self.pipelines(calls)?;
        let mut bytes = Vec::new();
        let mut offsets = Vec::with_capacity(calls.len());
        for call in calls {
            if call.entry.kernel.value_binding.is_some() {
                bytes.resize(bytes.len().next_multiple_of(self.values_alignment), 0);
                offsets.push(bytes.len() as u64);
                bytes.extend_from_slice(&call.values);
                bytes.resize(bytes.len().next_multiple_of(16), 0);
            } else {
                offsets.push(0);
            }
        }
        if !bytes.is_empty() {
            values.take_if(|buffer| buffer.size() < bytes.len() as u64);
            let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
            let buffer = values.get_or_insert_with(|| self.buffer(bytes.len() as u64, usage));
            self.queue.write_buffer(buffer, 0, &bytes);
        }

        let mut ready = Vec::with_capacity(calls.len());
        for ((call, pipeline), offset) in calls.iter().zip(pipelines).zip(offsets) {
            let size = (call.values.len() as u64).next_multiple_of(16);
            let own_values = values.as_ref().map(|buffer| part(buffer, offset, size));
            let groups = self.bind_groups(call, &pipeline, own_values)?;
            let lanes: u32 = call.entry.kernel.workgroup.iter().product();
            let size = call.size((FILLING_LANES / lanes).min(4096))?;
            ready.push(Ready { call, pipeline, groups, size });
        }
        Ok(ready)
    }

    fn bind_groups(
        &self,
        call: &Call,
        pipeline: &Pipeline,
        mut values: Option<BindingResource>,
    ) -> Result<Vec<wgpu::BindGroup>> {
        let mut groups = Vec::with_capacity(pipeline.layouts.len());
        for (set, layout) in (0..).zip(&pipeline.layouts) {
            let mut entries = Vec::with_capacity(call.arguments.len() + 1);
            for (binding, resource) in call.bound().filter(|(binding, _)| binding.set == set) {
                let resource = match resource {
                    Resource::Buffer { memory, size, .. } => part(memory.on_device()?, 0, *size),
                    Resource::Image(texels) => {
                        BindingResource::TextureView(texels.home.on_device()?)
                    }
                    Resource::Sampler(sampling) => BindingResource::Sampler(sampling.on_device()?),
                };
                entries.push(BindGroupEntry { binding: binding.index, resource });
            }
            if let Some(binding) = call.entry.kernel.value_binding
                && binding.set == set
                && let Some(resource) = values.take()
            {
                entries.push(BindGroupEntry { binding: binding.index, resource });
            }
            let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
            groups.push(self.device.create_bind_group(&descriptor));
        }
        Ok(groups)
    }
}

fn part(buffer: &wgpu::Buffer, offset: u64, size: u64) -> BindingResource<'_> {
    BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: NonZero::new(size) })
}

/// wgpu puts a barrier between two dispatches of a pass where the second uses what the first wrote.
fn encode(
    calls: &[Ready],
    encoder: &mut wgpu::CommandEncoder,
    timestamps: Option<&wgpu::QuerySet>,
) -> Result<()> {
    let timestamp_writes = timestamps.map(|query_set| wgpu::ComputePassTimestampWrites {
        query_set,
        beginning_of_pass_write_index: Some(0),
        end_of_pass_write_index: Some(1),
    });
    let mut pass =
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
    for Ready { call, pipeline, groups, size } in calls {
        pass.set_pipeline(&pipeline.pipeline);
        for (set, group) in (0..).zip(groups) {
            pass.set_bind_group(set, group, &[]);
        }
        if call.entry.kernel.push_size > 0 {
            pass.set_immediates(0, &call.values);
        }
        match size {
            Size::Groups([x, y, z]) => pass.dispatch_workgroups(*x, *y, *z),
            Size::Indirect(memory) => pass.dispatch_workgroups_indirect(memory.on_device()?, 0),
        }
    }
    Ok(())
}
