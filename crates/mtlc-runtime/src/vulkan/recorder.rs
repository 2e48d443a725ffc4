//! Command buffers, from their recording until the host has waited for them.
//!
//! All recorders submit to one queue, where a barrier covers every earlier submission, and so does
//! a fence. A failure or a timeout abandons the device; then every method fails.

use std::{
    hint, mem, slice,
    sync::Arc,
    time::{Duration, Instant},
};

use ash::vk;

use super::{
    barriers::{Barriers, Scope},
    command_pool::CommandPool,
    context::Context,
    failed,
    lavapipe::{self, Report},
    pipeline::ComputePipeline,
};
use crate::{Error, backend::last_chance, sync::lock};

/// Waking a thread takes tens of microseconds, which matters only beside a wait shorter than this.
const LONGEST_POLL: Duration = Duration::from_millis(2);

/// The most command buffers that are begun for the next call, which is taken to be like this one.
const MOST_BEGUN_AHEAD: usize = 8;

pub struct Recorder {
    context: Arc<Context>,
    pool: CommandPool,
    /// The pool of the wait before. It is made ready again while the host has nothing else to do.
    spare: CommandPool,
    unfinished: Unfinished,
    /// Only on lavapipe.
    report: Option<Report>,
}

/// What has been recorded since the last wait.
#[derive(Default)]
struct Unfinished {
    submitted: usize,
    /// The command buffer after those, while it is recording.
    open: Option<vk::CommandBuffer>,
    /// The pipeline that it has bound.
    bound: vk::Pipeline,
    barriers: Barriers,
    /// Those of the dispatches, in order.
    pipelines: Vec<Arc<ComputePipeline>>,
    /// The latest of the dispatches' deadlines.
    deadline: Option<Instant>,
}

impl Recorder {
    pub fn new(context: &Arc<Context>, report: Option<Report>) -> Result<Self, vk::Result> {
        let (pool, spare) = (CommandPool::new(context)?, CommandPool::new(context)?);
        Ok(Self {
            context: Arc::clone(context),
            pool,
            spare,
            unfinished: Unfinished::default(),
            report,
        })
    }

    /// Binds the pipeline of a dispatch, which `command` then adds, and keeps it alive.
    pub fn record_dispatch(
        &mut self,
        pipeline: &Arc<ComputePipeline>,
        deadline: Option<Instant>,
        command: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<(), Error> {
        let has_uniforms = pipeline.descriptor_types.contains(&vk::DescriptorType::UNIFORM_BUFFER);
        let commands = self.ready_for(if has_uniforms { Scope::Any } else { Scope::Kernels })?;
        let (device, unfinished) = (&self.context.device, &mut self.unfinished);
        unfinished.deadline = unfinished.deadline.max(deadline);
        if mem::replace(&mut unfinished.bound, pipeline.handle) != pipeline.handle {
            unfinished.pipelines.push(Arc::clone(pipeline));
            let compute = vk::PipelineBindPoint::COMPUTE;
            // SAFETY: The pipeline lives until the submission has ended.
            unsafe { device.cmd_bind_pipeline(commands, compute, pipeline.handle) };
        }
        command(device, commands);
        Ok(())
    }

    /// Has `command` add something other than a dispatch.
    pub fn record(
        &mut self,
        command: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<(), Error> {
        let commands = self.ready_for(Scope::Any)?;
        command(&self.context.device, commands);
        Ok(())
    }

    /// A command buffer that is recording, with any barrier that `command` needs.
    fn ready_for(&mut self, command: Scope) -> Result<vk::CommandBuffer, Error> {
        let device = self.context.usable_device()?;
        let open = self.unfinished.open.map_or_else(|| self.pool.take(), Ok);
        let commands = *self.unfinished.open.insert(open.map_err(failed("record commands"))?);
        if let Some(scope) = self.unfinished.barriers.before(command) {
            let (([before, after], barrier), flags) = (scope.dependency(), Default::default());
            // SAFETY: The stages have these accesses.
            unsafe {
                device.cmd_pipeline_barrier(commands, before, after, flags, &[barrier], &[], &[]);
            }
        }
        Ok(commands)
    }

    /// Makes later commands wait for the earlier ones, and see what those wrote.
    pub fn barrier(&mut self) {
        self.unfinished.barriers.request();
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
        self.unfinished.bound = vk::Pipeline::null();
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
        self.ready_for(Scope::Host)?;
        self.submit_and_wait()
    }

    /// Whether the fence is signalled before it is better to sleep.
    fn poll(&self, deadline: Option<Instant>) -> bool {
        let end = Instant::now() + LONGEST_POLL;
        let end = deadline.map_or(end, |deadline| deadline.min(end));
        while self.context.is_gpu && Instant::now() < end {
            // SAFETY: The fence is this device's.
            match unsafe { self.context.device.get_fence_status(self.pool.fence) } {
                Ok(false) => hint::spin_loop(),
                status => return status.is_ok(),
            }
        }
        false
    }

    fn submit_and_wait(&mut self) -> Result<(), Error> {
        self.submit_with(self.pool.fence)?;
        let Unfinished { pipelines, deadline, submitted, .. } = mem::take(&mut self.unfinished);
        // SAFETY: The spare pool's submissions were waited for.
        let ran = unsafe { self.spare.reset(submitted.min(MOST_BEGUN_AHEAD)) }.and_then(|()| {
            if self.poll(deadline) {
                return Ok(());
            }
            let nanoseconds = deadline.map_or(u64::MAX, |deadline| {
                let left = deadline.saturating_duration_since(Instant::now());
                left.as_nanos().try_into().unwrap_or(u64::MAX)
            });
            // SAFETY: The fence was submitted.
            unsafe { self.context.device.wait_for_fences(&[self.pool.fence], true, nanoseconds) }
        });
        mem::swap(&mut self.pool, &mut self.spare);
        ran.map_err(|result| {
            self.context.abandon();
            match (result, pipelines.last()) {
                (vk::Result::TIMEOUT, Some(last)) => Error::Timeout { name: last.name.clone() },
                _ => failed("run the kernels")(result),
            }
        })?;
        // SAFETY: Only this recorder's commands bind the report, and they have ended.
        let reported = self.report.as_mut().map(|report| unsafe { report.take() });
        let Some(signature @ 1..) = reported else { return Ok(()) };
        let culprit = pipelines.iter().find(|it| lavapipe::signature(&it.name) == signature);
        culprit.map_or(Ok(()), |pipeline| Err(pipeline.exceeds(lavapipe::MORE_TURNS)))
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
    }
}
