//! Command buffers, from their recording until the host has waited for them.
//!
//! All recorders submit to one queue, where a barrier covers every earlier submission, and so does
//! a fence. A failure or a timeout abandons the device; then every method fails.

use std::{
    hint, mem, slice,
    sync::Arc,
    time::{Duration, Instant},
};

use ash::vk::{self, AccessFlags as Accesses, PipelineStageFlags as Stages};

use super::{context::Context, failed, pipeline::ComputePipeline};
use crate::{Error, backend::last_chance, sync::lock};

/// Waking a thread takes tens of microseconds, which matters only beside a wait shorter than this.
const LONGEST_POLL: Duration = Duration::from_millis(2);

pub struct Recorder {
    context: Arc<Context>,
    pool: vk::CommandPool,
    /// All that were allocated. They are used in order, from the first after each wait.
    buffers: Vec<vk::CommandBuffer>,
    fence: vk::Fence,
    unfinished: Unfinished,
}

/// What has been recorded since the last wait.
#[derive(Default)]
struct Unfinished {
    submitted: usize,
    /// The command buffer after those, while it is recording.
    open: Option<vk::CommandBuffer>,
    /// One for each dispatch.
    pipelines: Vec<Arc<ComputePipeline>>,
    /// The latest of the dispatches' deadlines.
    deadline: Option<Instant>,
}

impl Recorder {
    pub fn new(context: &Arc<Context>) -> Result<Self, vk::Result> {
        // Handles that are still null after a failure are ignored when this is dropped.
        let (pool, buffers, fence, unfinished) = Default::default();
        let mut recorder = Self { context: Arc::clone(context), pool, buffers, fence, unfinished };
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(context.queue_family);
        // SAFETY: Neither description points to anything, or needs an optional feature.
        unsafe {
            recorder.pool = context.device.create_command_pool(&info, None)?;
            recorder.fence = context.device.create_fence(&vk::FenceCreateInfo::default(), None)?;
        }
        Ok(recorder)
    }

    /// How many there have been since the last wait.
    pub fn dispatches(&self) -> usize {
        self.unfinished.pipelines.len()
    }

    /// Comes before the commands of a dispatch, and keeps its pipeline alive.
    pub fn add_dispatch(&mut self, pipeline: &Arc<ComputePipeline>, deadline: Option<Instant>) {
        self.unfinished.pipelines.push(Arc::clone(pipeline));
        self.unfinished.deadline = self.unfinished.deadline.max(deadline);
    }

    /// Has `command` add to a command buffer that is recording.
    pub fn record(
        &mut self,
        command: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<(), Error> {
        self.context.usable_device()?;
        let commands = match self.unfinished.open {
            Some(commands) => commands,
            None => self.begin().map_err(failed("record commands"))?,
        };
        command(&self.context.device, commands);
        Ok(())
    }

    fn begin(&mut self) -> Result<vk::CommandBuffer, vk::Result> {
        let (device, next) = (&self.context.device, self.unfinished.submitted);
        let one = vk::CommandBufferAllocateInfo::default().command_pool(self.pool);
        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        // SAFETY: The pool is reset only while none of its buffers is submitted, and the next has
        // not been used since.
        unsafe {
            if next == 0 {
                device.reset_command_pool(self.pool, Default::default())?;
            }
            if next == self.buffers.len() {
                self.buffers.extend(device.allocate_command_buffers(&one.command_buffer_count(1))?);
            }
            let info = vk::CommandBufferBeginInfo::default().flags(once);
            device.begin_command_buffer(self.buffers[next], &info)?;
        }
        Ok(*self.unfinished.open.insert(self.buffers[next]))
    }

    /// Makes later commands wait for the earlier ones, and see what those wrote.
    pub fn barrier(&mut self) -> Result<(), Error> {
        self.barrier_also_for(Stages::empty(), Accesses::empty())
    }

    fn barrier_also_for(&mut self, stages: Stages, accesses: Accesses) -> Result<(), Error> {
        let own = Stages::COMPUTE_SHADER | Stages::TRANSFER;
        let writes = Accesses::SHADER_WRITE | Accesses::TRANSFER_WRITE;
        let reads = Accesses::SHADER_READ | Accesses::UNIFORM_READ | Accesses::TRANSFER_READ;
        let barriers = [vk::MemoryBarrier::default()
            .src_access_mask(writes)
            .dst_access_mask(writes | reads | accesses)];
        let flags = vk::DependencyFlags::empty();
        // SAFETY: The stages have these accesses.
        self.record(|device, commands| unsafe {
            device.cmd_pipeline_barrier(commands, own, own | stages, flags, &barriers, &[], &[]);
        })
    }

    /// Starts the recorded commands.
    pub fn submit(&mut self) -> Result<(), Error> {
        if self.unfinished.open.is_some() { self.submit_with(vk::Fence::null()) } else { Ok(()) }
    }

    /// Submits the open command buffer, if there is one, and then signals `fence` unless it is null.
    fn submit_with(&mut self, fence: vk::Fence) -> Result<(), Error> {
        // Another stream may have left a kernel running, behind which these would wait for ever.
        let device = self.context.usable_device()?;
        let open = self.unfinished.open.take();
        self.unfinished.submitted += open.iter().len();
        let submission = vk::SubmitInfo::default().command_buffers(open.as_slice());
        // SAFETY: The commands are complete, the fence is unsignalled, and the queue is locked
        // while it is used.
        let submitted = unsafe {
            open.map_or(Ok(()), |commands| device.end_command_buffer(commands)).and_then(|()| {
                device.queue_submit(*lock(&self.context.queue), slice::from_ref(&submission), fence)
            })
        };
        submitted.inspect_err(|_| self.context.abandon()).map_err(failed("run the kernels"))
    }

    /// Runs the recorded commands, and waits for all. The host and later commands see what they wrote.
    pub fn wait(&mut self) -> Result<(), Error> {
        if self.unfinished.open.is_none() && self.unfinished.submitted == 0 {
            return Ok(());
        }
        self.barrier_also_for(Stages::HOST, Accesses::HOST_READ)?;
        self.submit_and_wait()
    }

    /// Returns once the fence is signalled, or it is better to sleep.
    fn poll(&self, deadline: Option<Instant>) {
        let end = Instant::now() + LONGEST_POLL;
        let end = deadline.map_or(end, |deadline| deadline.min(end));
        // SAFETY: The fence is this device's.
        let is_busy = || unsafe { self.context.device.get_fence_status(self.fence) } == Ok(false);
        while self.context.is_gpu && is_busy() && Instant::now() < end {
            hint::spin_loop();
        }
    }

    fn submit_and_wait(&mut self) -> Result<(), Error> {
        self.submit_with(self.fence)?;
        let Unfinished { pipelines, deadline, .. } = mem::take(&mut self.unfinished);
        self.poll(deadline);
        let nanoseconds = deadline.map_or(u64::MAX, |deadline| {
            let left = deadline.saturating_duration_since(Instant::now());
            left.as_nanos().try_into().unwrap_or(u64::MAX)
        });
        let (device, fences) = (&self.context.device, [self.fence]);
        // SAFETY: The fence was submitted, and is reset only once it is signalled.
        let ran = unsafe {
            (device.wait_for_fences(&fences, true, nanoseconds))
                .and_then(|()| device.reset_fences(&fences))
        };
        ran.map_err(|result| {
            self.context.abandon();
            match (result, pipelines.last()) {
                (vk::Result::TIMEOUT, Some(last)) => Error::Timeout { name: last.name.clone() },
                _ => failed("run the kernels")(result),
            }
        })
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        // The memory of submitted commands must not go to another call before they end.
        if self.unfinished.submitted > 0 {
            self.unfinished.open = None;
            self.unfinished.deadline = last_chance(self.unfinished.deadline);
            let _ = self.submit_and_wait();
        }
        let Some(device) = self.context.live_device() else { return };
        // SAFETY: Nothing is running. Commands that were never submitted go with their pool.
        unsafe {
            device.destroy_command_pool(self.pool, None);
            device.destroy_fence(self.fence, None);
        }
    }
}
