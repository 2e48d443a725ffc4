//! Records commands, and submits them together when the host needs a result.
//!
//! A barrier follows every command, so a buffer can be reused as soon as it is released, even by
//! commands of the same submission. All streams submit to one queue, so the barriers order them
//! too. Each submission is waited for, so whenever a method here runs, its stream is idle, unless
//! the device was abandoned; then every method fails.

use std::{
    slice,
    sync::Arc,
    time::{Duration, Instant},
};

use ash::vk;
use mtlc_format::target::MAX_BINDINGS;

use super::{
    VulkanMemory,
    buffer::{Address, Staging},
    context::Context,
    failed,
    pipeline::ComputePipeline,
};
use crate::{
    Error,
    backend::{Dispatch, Memory, Queue, copy_moves, own},
    sync::lock,
};

/// How many bytes one submission can move between the host and the GPU.
const STAGING_BYTES: usize = 16 << 20;
/// How many dispatches one submission can hold.
const DISPATCHES: u32 = 1024;

pub struct Stream {
    context: Arc<Context>,
    command_pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    descriptor_pool: vk::DescriptorPool,
    timestamps: vk::QueryPool,
    fence: vk::Fence,
    staging: Staging,
    /// What the commands recorded so far use; `None` if there are none.
    pending: Option<Pending>,
    poisons: bool,
    is_timing: bool,
}

#[derive(Default)]
struct Pending {
    /// One for each dispatch.
    pipelines: Vec<Arc<ComputePipeline>>,
    staged_bytes: usize,
    /// The latest of the dispatches' deadlines.
    deadline: Option<Instant>,
}

impl Stream {
    pub fn new(context: Arc<Context>, poisons: bool) -> Result<Self, Error> {
        // Handles that are still null after a failure are ignored when this is dropped.
        let mut stream = Self {
            command_pool: vk::CommandPool::null(),
            commands: vk::CommandBuffer::null(),
            descriptor_pool: vk::DescriptorPool::null(),
            timestamps: vk::QueryPool::null(),
            fence: vk::Fence::null(),
            staging: Staging::new(&context, STAGING_BYTES)?,
            pending: None,
            poisons,
            is_timing: false,
            context,
        };
        stream.create_objects().map_err(failed("set up its queue"))?;
        Ok(stream)
    }

    fn fill(&mut self, words: vk::DescriptorBufferInfo, word: u32) -> Result<(), Error> {
        // SAFETY: The range is in bounds, and starts and ends at multiples of four.
        self.record(|device, commands| unsafe {
            device.cmd_fill_buffer(commands, words.buffer, words.offset, words.range, word);
        })
    }

    /// Runs the commands, and takes what they left at each offset of the staging buffer.
    fn collect(&mut self, staged: &mut Vec<(usize, &mut [u8])>) -> Result<(), Error> {
        self.submit()?;
        // SAFETY: `submit` succeeded, so the stream is idle.
        let staging = unsafe { self.staging.bytes() };
        for (offset, bytes) in staged.drain(..) {
            bytes.copy_from_slice(&staging[offset..][..bytes.len()]);
        }
        Ok(())
    }

    /// The two ranges do not overlap.
    fn transfer(&mut self, source: Address, target: Address, bytes: usize) -> Result<(), Error> {
        let region = vk::BufferCopy::default()
            .src_offset(source.offset as u64)
            .dst_offset(target.offset as u64)
            .size(bytes as u64);
        // SAFETY: A backend is given no range that is empty or out of bounds.
        self.record(|device, commands| unsafe {
            device.cmd_copy_buffer(commands, source.buffer, target.buffer, &[region]);
        })
    }

    fn create_objects(&mut self) -> Result<(), vk::Result> {
        let device = &self.context.device;
        let pool =
            vk::CommandPoolCreateInfo::default().queue_family_index(self.context.queue_family);
        let sizes =
            [vk::DescriptorType::STORAGE_BUFFER, vk::DescriptorType::UNIFORM_BUFFER].map(|ty| {
                vk::DescriptorPoolSize { ty, descriptor_count: DISPATCHES * MAX_BINDINGS as u32 }
            });
        let descriptors =
            vk::DescriptorPoolCreateInfo::default().max_sets(DISPATCHES).pool_sizes(&sizes);
        let queries =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: Each description borrows what it points to, and needs no optional feature.
        unsafe {
            self.command_pool = device.create_command_pool(&pool, None)?;
            let commands = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.command_pool)
                .command_buffer_count(1);
            self.commands = device.allocate_command_buffers(&commands)?[0];
            self.descriptor_pool = device.create_descriptor_pool(&descriptors, None)?;
            self.timestamps = device.create_query_pool(&queries, None)?;
            self.fence = device.create_fence(&vk::FenceCreateInfo::default(), None)?;
        }
        Ok(())
    }

    /// Room in the staging buffer that no recorded command uses.
    fn stage(&mut self, bytes: usize) -> Result<Address, Error> {
        if self.begin()?.staged_bytes + bytes > STAGING_BYTES {
            self.submit()?;
        }
        let pending = self.begin()?;
        let offset = pending.staged_bytes;
        pending.staged_bytes += bytes.next_multiple_of(16);
        Ok(Address { buffer: self.staging.buffer.handle, offset })
    }

    fn record_timestamp(&mut self, query: u32) -> Result<(), Error> {
        let (pool, end) = (self.timestamps, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
        // SAFETY: The pool has this query, and the queue has timestamps.
        self.record(|device, commands| unsafe {
            device.cmd_reset_query_pool(commands, pool, query, 1);
            device.cmd_write_timestamp(commands, end, pool, query);
        })
    }

    /// Has `command` add to a command buffer that is recording, and adds a barrier.
    fn record(
        &mut self,
        command: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<(), Error> {
        self.begin()?;
        command(&self.context.device, self.commands);
        self.barrier(
            vk::PipelineStageFlags::COMPUTE_SHADER | vk::PipelineStageFlags::TRANSFER,
            vk::AccessFlags::SHADER_READ
                | vk::AccessFlags::SHADER_WRITE
                | vk::AccessFlags::UNIFORM_READ
                | vk::AccessFlags::TRANSFER_READ
                | vk::AccessFlags::TRANSFER_WRITE,
        );
        Ok(())
    }

    /// Makes `accesses` in `stages` wait for all earlier commands, and see what those wrote.
    fn barrier(&self, stages: vk::PipelineStageFlags, accesses: vk::AccessFlags) {
        let earlier = vk::PipelineStageFlags::COMPUTE_SHADER | vk::PipelineStageFlags::TRANSFER;
        let barriers = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE | vk::AccessFlags::TRANSFER_WRITE)
            .dst_access_mask(accesses)];
        let (device, flags) = (&self.context.device, vk::DependencyFlags::empty());
        // SAFETY: Both callers have a command buffer that is recording.
        unsafe {
            device.cmd_pipeline_barrier(self.commands, earlier, stages, flags, &barriers, &[], &[]);
        }
    }

    /// Starts recording, unless it has started.
    fn begin(&mut self) -> Result<&mut Pending, Error> {
        let device = self.context.usable_device()?;
        if self.pending.is_none() {
            let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
            let info = vk::CommandBufferBeginInfo::default().flags(once);
            // SAFETY: The stream is idle, so nothing from the pools is in use.
            let begun = unsafe {
                device
                    .reset_command_pool(self.command_pool, Default::default())
                    .and(device.reset_descriptor_pool(self.descriptor_pool, Default::default()))
                    .and_then(|()| device.begin_command_buffer(self.commands, &info))
            };
            begun.map_err(failed("record commands"))?;
        }
        Ok(self.pending.get_or_insert_default())
    }

    /// Runs the recorded commands, and waits for them. A failure abandons the device.
    fn submit(&mut self) -> Result<(), Error> {
        let Some(pending) = self.pending.take() else { return Ok(()) };
        // Another stream may have left a kernel running, behind which these would wait for ever.
        self.context.usable_device()?;
        self.barrier(vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ);
        let nanoseconds = pending.deadline.map_or(u64::MAX, |deadline| {
            let left = deadline.saturating_duration_since(Instant::now());
            left.as_nanos().try_into().unwrap_or(u64::MAX)
        });
        let (device, fences) = (&self.context.device, [self.fence]);
        let submissions =
            [vk::SubmitInfo::default().command_buffers(slice::from_ref(&self.commands))];
        // SAFETY: The commands are complete, the fence is unsignalled, and the queue is locked
        // while it is used.
        let ran = unsafe {
            device
                .end_command_buffer(self.commands)
                .and_then(|()| {
                    device.queue_submit(*lock(&self.context.queue), &submissions, self.fence)
                })
                .and_then(|()| device.wait_for_fences(&fences, true, nanoseconds))
                .and_then(|()| device.reset_fences(&fences))
        };
        ran.map_err(|result| {
            self.context.abandon();
            match (result, pending.pipelines.last()) {
                (vk::Result::TIMEOUT, Some(last)) => Error::Timeout { name: last.name.clone() },
                _ => failed("run the kernels")(result),
            }
        })
    }
}

impl Queue for Stream {
    /// Fills it with ones, if the options ask for that.
    fn poison(&mut self, memory: &dyn Memory) -> Result<(), Error> {
        if self.poisons && !self.is_timing { self.fill(words(memory), u32::MAX) } else { Ok(()) }
    }

    fn clear(&mut self, memory: &dyn Memory, _: usize) -> Result<(), Error> {
        self.fill(words(memory), 0)
    }

    fn read(&mut self, memory: &dyn Memory, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        self.read_all(&mut [(memory, offset, bytes)])
    }

    fn copy(&mut self, from: &dyn Memory, to: &dyn Memory, bytes: usize) -> Result<(), Error> {
        let (source, target) = (address(from, 0), address(to, 0));
        if source.buffer != target.buffer || copy_moves(source.offset, target.offset, bytes)? {
            self.transfer(source, target, bytes)?;
        }
        Ok(())
    }

    fn write(&mut self, memory: &dyn Memory, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let mut target = address(memory, offset);
        for chunk in bytes.chunks(STAGING_BYTES) {
            let staged = self.stage(chunk.len())?;
            // SAFETY: `stage` succeeded, so the stream is idle.
            let staging = unsafe { self.staging.bytes() };
            staging[staged.offset..][..chunk.len()].copy_from_slice(chunk);
            self.transfer(staged, target, chunk.len())?;
            target.offset += chunk.len();
        }
        Ok(())
    }

    /// Takes as few submissions as the staging buffer allows.
    fn read_all(&mut self, reads: &mut [(&dyn Memory, usize, &mut [u8])]) -> Result<(), Error> {
        let mut staged = Vec::new();
        for (memory, offset, bytes) in reads {
            let mut source = address(*memory, *offset);
            for chunk in bytes.chunks_mut(STAGING_BYTES) {
                if self.begin()?.staged_bytes + chunk.len() > STAGING_BYTES {
                    self.collect(&mut staged)?;
                }
                let place = self.stage(chunk.len())?;
                self.transfer(source, place, chunk.len())?;
                source.offset += chunk.len();
                staged.push((place.offset, chunk));
            }
        }
        self.collect(&mut staged)
    }

    fn dispatch(&mut self, dispatch: Dispatch<'_>) -> Result<(), Error> {
        let Dispatch { bindings, constants, threadgroups: [x, y, z], deadline, .. } = dispatch;
        let pipeline: &Arc<ComputePipeline> = own(dispatch.pipeline);
        let ranges: Vec<_> = bindings.iter().map(|&memory| words(memory)).collect();
        pipeline.check(&ranges, [x, y, z])?;
        if self.begin()?.pipelines.len() == DISPATCHES as usize {
            self.submit()?;
        }
        let pending = self.begin()?;
        pending.pipelines.push(Arc::clone(pipeline));
        pending.deadline = pending.deadline.max(deadline);

        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.descriptor_pool)
            .set_layouts(slice::from_ref(&pipeline.set_layout));
        // SAFETY: The pool has room for a set of any layout for each dispatch.
        let sets = unsafe { self.context.device.allocate_descriptor_sets(&info) }
            .map_err(failed("bind a kernel's buffers"))?;
        let write = |(binding, (range, &ty))| {
            vk::WriteDescriptorSet::default()
                .dst_set(sets[0])
                .dst_binding(binding)
                .descriptor_type(ty)
                .buffer_info(slice::from_ref(range))
        };
        let writes: Vec<_> =
            (0..).zip(ranges.iter().zip(&pipeline.descriptor_types)).map(write).collect();
        let constants: Vec<u8> = constants.iter().flat_map(|word| word.to_ne_bytes()).collect();
        let (compute, layout) = (vk::PipelineBindPoint::COMPUTE, pipeline.layout);
        // SAFETY: Bindings and constants match the layout, the grid is within the limits, and the
        // pipeline and the buffers live until the submission has ended.
        self.record(|device, commands| unsafe {
            device.update_descriptor_sets(&writes, &[]);
            device.cmd_bind_pipeline(commands, compute, pipeline.handle);
            device.cmd_bind_descriptor_sets(commands, compute, layout, 0, &sets, &[]);
            if !constants.is_empty() {
                let stage = vk::ShaderStageFlags::COMPUTE;
                device.cmd_push_constants(commands, layout, stage, 0, &constants);
            }
            device.cmd_dispatch(commands, x, y, z);
        })
    }

    fn start_clock(&mut self) -> Result<(), Error> {
        if self.context.timestamp_bits == 0 {
            return Err(Error::Unsupported(format!("{} has no timestamps", self.context.name)));
        }
        self.submit()?;
        self.record_timestamp(0)?;
        self.is_timing = true;
        Ok(())
    }

    fn stop_clock(&mut self) -> Result<Duration, Error> {
        self.is_timing = false;
        self.record_timestamp(1)?;
        self.submit()?;
        let Context { device, limits, timestamp_bits, .. } = &*self.context;
        let mut ticks = [0u64; 2];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: Both queries were written by submissions that have ended.
        unsafe { device.get_query_pool_results(self.timestamps, 0, &mut ticks, flags) }
            .map_err(failed("read timestamps"))?;
        let elapsed = ticks[1].wrapping_sub(ticks[0]) & u64::MAX >> (64 - timestamp_bits);
        Ok(Duration::from_secs_f64(elapsed as f64 * f64::from(limits.timestamp_period) * 1e-9))
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.submit()
    }
}

fn address(memory: &dyn Memory, offset: usize) -> Address {
    let memory: &VulkanMemory = own(memory);
    Address { buffer: memory.buffer.handle, offset: memory.offset + offset }
}

/// The memory, padded to whole words. A buffer's capacity has room for that.
fn words(memory: &dyn Memory) -> vk::DescriptorBufferInfo {
    let memory: &VulkanMemory = own(memory);
    vk::DescriptorBufferInfo::default()
        .buffer(memory.buffer.handle)
        .offset(memory.offset as u64)
        .range(memory.len.next_multiple_of(4) as u64)
}

impl Drop for Stream {
    fn drop(&mut self) {
        let Some(device) = self.context.live_device() else { return };
        // SAFETY: The stream is idle. Commands that were never submitted go with their pool.
        unsafe {
            device.destroy_command_pool(self.command_pool, None);
            device.destroy_descriptor_pool(self.descriptor_pool, None);
            device.destroy_query_pool(self.timestamps, None);
            device.destroy_fence(self.fence, None);
        }
    }
}
