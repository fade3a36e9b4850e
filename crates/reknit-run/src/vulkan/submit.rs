//! Records the commands of one run, submits them, and waits until they have finished.
//!
//! The commands copy the staged inputs to the device, dispatch the kernel between two timestamps,
//! and copy the staged results back. A barrier stands after each of those three steps.

use std::sync::PoisonError;
use std::time::Duration;

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use reknit_ir::host::Dispatch;

use super::Device;
use super::argument::Argument;
use super::error::{Error, failed};
use super::owned::Owned;
use super::pipeline::{Pipeline, Sets};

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
    let timestamps =
        if device.adapter.timestamp_bits > 0 { Some(Timestamps::new(device)?) } else { None };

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

    // SAFETY: the command buffer is new and this thread's own. The sets were made for the pipeline,
    // the dispatch has been checked, and everything lives until the wait has ended.
    unsafe {
        record(raw, commands, pipeline, &sets, arguments, dispatch, timestamps.as_ref())?;
        submit_and_wait(device, commands)?;
    }
    timestamps.map(|timestamps| timestamps.elapsed()).transpose()
}

/// One side of a barrier: some kinds of access to memory, by one stage of the device's pipeline.
#[derive(Clone, Copy)]
struct BarrierScope {
    stage: Stage,
    access: Access,
}

/// Fills a command buffer with the commands of a run.
///
/// # Safety
/// `commands` is new, and no other thread has it. Every handle outlives the work, the sets and push
/// constants follow the pipeline's layout, and the counts are within the limits.
unsafe fn record(
    raw: &ash::Device,
    commands: vk::CommandBuffer,
    pipeline: &Pipeline,
    sets: &Sets,
    arguments: &[Argument],
    dispatch: &Dispatch,
    timestamps: Option<&Timestamps>,
) -> Result<(), Error> {
    let copy_reads = BarrierScope { stage: Stage::TRANSFER, access: Access::TRANSFER_READ };
    let copy_writes = BarrierScope { stage: Stage::TRANSFER, access: Access::TRANSFER_WRITE };
    let kernel_uses = BarrierScope {
        stage: Stage::COMPUTE_SHADER,
        access: Access::SHADER_READ | Access::SHADER_WRITE | Access::UNIFORM_READ,
    };
    let kernel_writes = BarrierScope { stage: Stage::COMPUTE_SHADER, access: Access::SHADER_WRITE };
    let host_reads = BarrierScope { stage: Stage::HOST, access: Access::HOST_READ };

    // SAFETY: promised by the caller.
    unsafe {
        let barrier = |before: BarrierScope, after: BarrierScope| {
            let memory = vk::MemoryBarrier::default()
                .src_access_mask(before.access)
                .dst_access_mask(after.access);
            let flags = vk::DependencyFlags::empty();
            raw.cmd_pipeline_barrier(
                commands,
                before.stage,
                after.stage,
                flags,
                &[memory],
                &[],
                &[],
            );
        };
        let write_timestamp = |query| {
            if let Some(timestamps) = timestamps {
                let pool = timestamps.queries.get();
                raw.cmd_reset_query_pool(commands, pool, query, 1);
                raw.cmd_write_timestamp(commands, Stage::BOTTOM_OF_PIPE, pool, query);
            }
        };

        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        raw.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default().flags(once))
            .map_err(failed("vkBeginCommandBuffer"))?;
        for argument in arguments {
            argument.record_upload(raw, commands);
        }
        barrier(copy_writes, kernel_uses);

        let compute = vk::PipelineBindPoint::COMPUTE;
        let layout = pipeline.layout.get();
        raw.cmd_bind_pipeline(commands, compute, pipeline.handle.get());
        if !sets.handles.is_empty() {
            raw.cmd_bind_descriptor_sets(commands, compute, layout, 0, &sets.handles, &[]);
        }
        if !dispatch.push.is_empty() {
            let stage = vk::ShaderStageFlags::COMPUTE;
            raw.cmd_push_constants(commands, layout, stage, 0, &dispatch.push);
        }
        let [x, y, z] = dispatch.groups;
        write_timestamp(0);
        raw.cmd_dispatch(commands, x, y, z);
        write_timestamp(1);
        barrier(kernel_writes, copy_reads);

        for argument in arguments.iter().filter(|argument| argument.binding.kind.is_writable()) {
            argument.record_download(raw, commands);
        }
        // The host reads what the kernel wrote, or for a staged buffer, what the copy wrote.
        barrier(kernel_writes, host_reads);
        barrier(copy_writes, host_reads);
        raw.end_command_buffer(commands).map_err(failed("vkEndCommandBuffer"))
    }
}

/// Submits a command buffer. When this returns, with an error or without, no work is pending.
///
/// # Safety
/// `commands` is a complete command buffer of the device, and all that it uses is alive.
unsafe fn submit_and_wait(device: &Device, commands: vk::CommandBuffer) -> Result<(), Error> {
    let raw = &device.raw;
    let queue = device.queue.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the lock gives this thread the queue, and the command buffer is complete.
    unsafe {
        let commands = [commands];
        let work = vk::SubmitInfo::default().command_buffers(&commands);
        let submitted = raw.queue_submit(*queue, &[work], vk::Fence::null());
        let submitted = submitted.map_err(failed("vkQueueSubmit"));
        // A submission that runs out of memory has not started.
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
        submitted.and(finished)
    }
}

/// The two timestamps that the device writes, before and after the dispatch.
struct Timestamps<'d> {
    device: &'d Device,
    queries: Owned<'d, vk::QueryPool>,
}

impl<'d> Timestamps<'d> {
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
        // The counter may have fewer than 64 bits, and may have wrapped around.
        let ticks = ticks[1].wrapping_sub(ticks[0]) & (u64::MAX >> (64 - adapter.timestamp_bits));
        Ok(Duration::from_nanos((ticks as f64 * f64::from(adapter.limits.timestamp_period)) as u64))
    }
}
