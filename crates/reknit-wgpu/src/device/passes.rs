//! Turns calls into a compute pass.
//!
//! WebGPU has no push constants. So the value parameters of all the calls in a pass lie side by side in one uniform
//! buffer, which is written once, and each call binds its own part of it.

use std::num::NonZero;
use std::sync::PoisonError;
use std::time::Duration;

use smallvec::SmallVec;
use wgpu::{BindGroupEntry, BindingResource, BufferUsages};

use super::Device;
use crate::call::Size;
use crate::resource::Resource;
use crate::{Call, Error, Result};

/// So many lanes fill a large GPU.
const FILLING_LANES: u32 = 1 << 18;

impl Device {
    /// Runs the calls in one submission.
    pub fn submit(&self, calls: &[Call], timestamps: Option<&wgpu::QuerySet>) -> Result<()> {
        // The queue writes to a buffer only after the earlier submissions have run, so one buffer serves for all.
        // The lock keeps another thread's write from coming between this one and its submission.
        let mut values = self.spare_values.lock().unwrap_or_else(PoisonError::into_inner);
        self.checked(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            self.encode(calls, &mut encoder, &mut values, timestamps)?;
            self.queue.submit([encoder.finish()]);
            Ok(())
        })
    }

    /// Records the calls for a submission that may come at any time, so their values get a buffer of their own.
    pub fn record(&self, calls: &[Call], encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.checked(|| self.encode(calls, encoder, &mut None, None))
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

    /// wgpu puts a barrier between two dispatches of a pass where the second uses what the first wrote.
    fn encode(
        &self,
        calls: &[Call],
        encoder: &mut wgpu::CommandEncoder,
        values: &mut Option<wgpu::Buffer>,
        timestamps: Option<&wgpu::QuerySet>,
    ) -> Result<()> {
        let pipelines = self.pipelines(calls)?;
        let offsets = self.write_values(calls, values);
        let timestamp_writes = timestamps.map(|query_set| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let mut pass = encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        for ((call, pipeline), offset) in calls.iter().zip(&pipelines).zip(offsets) {
            let kernel = &call.entry.kernel;
            pass.set_pipeline(&pipeline.pipeline);
            for (set, layout) in (0..).zip(&pipeline.layouts) {
                let mut entries = bound_in_set(call, set)?;
                if let (Some(binding), Some(buffer)) = (&kernel.value_binding, values.as_ref())
                    && binding.set == set
                {
                    let resource = part(buffer, offset, padded_size(call) as u64);
                    entries.push(BindGroupEntry { binding: binding.index, resource });
                }
                let descriptor =
                    wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
                pass.set_bind_group(set, &self.device.create_bind_group(&descriptor), &[]);
            }
            if kernel.push_size > 0 {
                pass.set_immediates(0, &call.values);
            }
            let lanes: u32 = kernel.workgroup.iter().product();
            match call.size((FILLING_LANES / lanes).min(4096))? {
                Size::Groups([x, y, z]) => pass.dispatch_workgroups(x, y, z),
                Size::Indirect(memory) => pass.dispatch_workgroups_indirect(memory.on_device()?, 0),
            }
        }
        Ok(())
    }

    /// Writes the calls' values to a buffer, which grows as needed, and gives the offset of each.
    fn write_values(&self, calls: &[Call], values: &mut Option<wgpu::Buffer>) -> Vec<u64> {
        let (mut offsets, mut end) = (Vec::with_capacity(calls.len()), 0usize);
        for call in calls {
            let start = if padded_size(call) > 0 {
                end.next_multiple_of(self.values_alignment)
            } else {
                end
            };
            offsets.push(start as u64);
            end = start + padded_size(call);
        }
        if end > 0 {
            let mut bytes = vec![0; end];
            for (call, &offset) in
                calls.iter().zip(&offsets).filter(|(call, _)| padded_size(call) > 0)
            {
                bytes[offset as usize..][..call.values.len()].copy_from_slice(&call.values);
            }
            values.take_if(|buffer| buffer.size() < end as u64);
            let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
            self.queue.write_buffer(
                values.get_or_insert_with(|| self.buffer(end as u64, usage)),
                0,
                &bytes,
            );
        }
        offsets
    }
}

/// The bytes that a call takes in the uniform buffer.
pub fn padded_size(call: &Call) -> usize {
    if call.entry.kernel.value_binding.is_some() {
        call.values.len().next_multiple_of(16)
    } else {
        0
    }
}

/// The entries for a call's reference parameters in one set.
fn bound_in_set(call: &Call, set: u32) -> Result<SmallVec<[BindGroupEntry<'_>; 8]>> {
    let mut entries = SmallVec::new();
    for (binding, resource) in call.bound().filter(|(binding, _)| binding.set == set) {
        let resource = match resource {
            Resource::Buffer { memory, size, .. } => part(memory.on_device()?, 0, *size),
            Resource::Image(texels) => BindingResource::TextureView(texels.home.on_device()?),
            Resource::Sampler(sampling) => BindingResource::Sampler(sampling.on_device()?),
        };
        entries.push(BindGroupEntry { binding: binding.index, resource });
    }
    Ok(entries)
}

fn part(buffer: &wgpu::Buffer, offset: u64, size: u64) -> BindingResource<'_> {
    BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: NonZero::new(size) })
}
