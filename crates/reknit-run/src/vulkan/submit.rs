//! Records the copies and the dispatch of one run, submits them, and waits.

use std::sync::PoisonError;
use std::time::Duration;

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use reknit_ir::host::{BufferKind, Dispatch};

use super::Device;
use super::error::{Error, failed};
use super::memory::Argument;
use super::owned::Owned;
use super::pipeline::Pipeline;

/// Runs `pipeline` on `arguments`, and returns the device time. Afterwards no work is pending, and
/// the host may read the results.
pub(super) fn dispatch<'d>(
    device: &'d Device,
    pipeline: &Pipeline<'d>,
    arguments: &[Argument<'d>],
    dispatch: &Dispatch,
) -> Result<Option<Duration>, Error> {
    let raw = &device.raw;
    let sets = pipeline.bind(arguments)?;
    let clock = (device.adapter.timestamp_bits > 0).then(|| Clock::new(device)).transpose()?;

    let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.adapter.family);
    // SAFETY: the device has a queue of this family, and this function waits for its work.
    let pool = unsafe {
        let made = raw.create_command_pool(&info, None);
        Owned::new(raw, "vkCreateCommandPool", made, ash::Device::destroy_command_pool)?
    };
    let info =
        vk::CommandBufferAllocateInfo::default().command_pool(pool.get()).command_buffer_count(1);
    // SAFETY: no other thread has the pool.
    let commands = unsafe { raw.allocate_command_buffers(&info) }
        .map_err(failed("vkAllocateCommandBuffers"))?[0];

    // SAFETY: the command buffer is new and this thread's own. Every handle outlives the work, the
    // sets and push constants follow the pipeline's layout, and the counts are within the limits.
    unsafe {
        let barrier = |from: (Stage, Access), to: (Stage, Access)| {
            let memory = vk::MemoryBarrier::default().src_access_mask(from.1).dst_access_mask(to.1);
            let flags = vk::DependencyFlags::empty();
            raw.cmd_pipeline_barrier(commands, from.0, to.0, flags, &[memory], &[], &[]);
        };
        let stamp = |query| {
            if let Some(clock) = &clock {
                raw.cmd_reset_query_pool(commands, clock.queries.get(), query, 1);
                raw.cmd_write_timestamp(
                    commands,
                    Stage::BOTTOM_OF_PIPE,
                    clock.queries.get(),
                    query,
                );
            }
        };
        let (compute, layout) = (vk::PipelineBindPoint::COMPUTE, pipeline.layout.get());
        let copied = (Stage::TRANSFER, Access::TRANSFER_WRITE);
        let computed = (Stage::COMPUTE_SHADER, Access::SHADER_WRITE);
        let host = (Stage::HOST, Access::HOST_READ);

        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        raw.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default().flags(once))
            .map_err(failed("vkBeginCommandBuffer"))?;
        for (staging, buffer, all) in arguments.iter().filter_map(Argument::staged) {
            raw.cmd_copy_buffer(commands, staging, buffer, &[all]);
        }
        let used = Access::SHADER_READ | Access::SHADER_WRITE | Access::UNIFORM_READ;
        barrier(copied, (Stage::COMPUTE_SHADER, used));

        raw.cmd_bind_pipeline(commands, compute, pipeline.handle.get());
        if !sets.handles.is_empty() {
            raw.cmd_bind_descriptor_sets(commands, compute, layout, 0, &sets.handles, &[]);
        }
        if !dispatch.push.is_empty() {
            let stage = vk::ShaderStageFlags::COMPUTE;
            raw.cmd_push_constants(commands, layout, stage, 0, &dispatch.push);
        }
        let [x, y, z] = dispatch.groups;
        stamp(0);
        raw.cmd_dispatch(commands, x, y, z);
        stamp(1);

        barrier(computed, (Stage::TRANSFER, Access::TRANSFER_READ));
        let written = arguments.iter().filter(|a| a.binding.kind == BufferKind::Write);
        for (staging, buffer, all) in written.filter_map(Argument::staged) {
            raw.cmd_copy_buffer(commands, buffer, staging, &[all]);
        }
        barrier(computed, host);
        barrier(copied, host);
        raw.end_command_buffer(commands).map_err(failed("vkEndCommandBuffer"))?;
    }

    let queue = device.queue.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the lock gives this thread the queue, and the command buffer is complete.
    unsafe {
        let commands = [commands];
        let work = vk::SubmitInfo::default().command_buffers(&commands);
        let submitted = raw.queue_submit(*queue, &[work], vk::Fence::null());
        let submitted = submitted.map_err(failed("vkQueueSubmit"));
        if submitted == Err(Error::OutOfMemory) {
            return Err(Error::OutOfMemory);
        }
        // A submission that loses the device may still be pending. So may one whose wait runs out
        // of memory, and nothing that it uses may be freed until a wait has ended otherwise.
        let finished = loop {
            match raw.queue_wait_idle(*queue).map_err(failed("vkQueueWaitIdle")) {
                Err(Error::OutOfMemory) => std::thread::sleep(Duration::from_millis(10)),
                finished => break finished,
            }
        };
        submitted.and(finished)?;
    }
    clock.map(|clock| clock.elapsed()).transpose()
}

/// Two timestamps.
struct Clock<'d> {
    device: &'d Device,
    queries: Owned<'d, vk::QueryPool>,
}

impl<'d> Clock<'d> {
    fn new(device: &'d Device) -> Result<Self, Error> {
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: every device has timestamp pools, and a run waits for its work.
        let queries = unsafe {
            let made = device.raw.create_query_pool(&info, None);
            Owned::new(&device.raw, "vkCreateQueryPool", made, ash::Device::destroy_query_pool)?
        };
        Ok(Self { device, queries })
    }

    /// The time between the timestamps, once both are written.
    fn elapsed(&self) -> Result<Duration, Error> {
        let Device { raw, adapter, .. } = self.device;
        let mut ticks = [0u64; 2];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: the pool has two queries, and the finished work wrote both.
        unsafe { raw.get_query_pool_results(self.queries.get(), 0, &mut ticks, flags) }
            .map_err(failed("vkGetQueryPoolResults"))?;
        let ticks = ticks[1].wrapping_sub(ticks[0]) & (u64::MAX >> (64 - adapter.timestamp_bits));
        Ok(Duration::from_nanos((ticks as f64 * f64::from(adapter.limits.timestamp_period)) as u64))
    }
}
