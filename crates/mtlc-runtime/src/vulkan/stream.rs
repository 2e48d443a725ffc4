//! Turns a queue's commands into Vulkan's, with the staging memory and descriptors that they need.
//!
//! Both are handed out in order, and taken back all at once when the host has waited.

use std::{slice, sync::Arc, time::Duration};

use ash::vk;
use mtlc_format::target::MAX_BINDINGS;

use super::{
    VulkanMemory,
    buffer::{Address, Staging},
    context::Context,
    failed,
    pipeline::ComputePipeline,
    recorder::Recorder,
};
use crate::{
    Error,
    backend::{BatchLimits, Dispatch, Memory, Queue, copy_moves, own},
};

/// How many bytes can move between the host and the GPU before the host waits.
const STAGING_BYTES: usize = 16 << 20;
/// How many dispatches can be recorded before the host waits.
const DISPATCHES: u32 = 1024;
/// A submission costs as much as several dispatches, but the GPU starts none of its commands while
/// the host records them. Drivers allow it seconds.
const BATCH: BatchLimits = BatchLimits { commands: 64, bytes: 1 << 30 };

pub struct Stream {
    /// It is dropped first, and so ends the GPU's use of the rest.
    recorder: Recorder,
    pools: Pools,
    staging: Staging,
    staged_bytes: usize,
    context: Arc<Context>,
    poisons: bool,
    is_timing: bool,
}

struct Pools {
    descriptors: vk::DescriptorPool,
    timestamps: vk::QueryPool,
    context: Arc<Context>,
}

impl Pools {
    fn new(context: &Arc<Context>) -> Result<Self, vk::Result> {
        // Handles that are still null after a failure are ignored when this is dropped.
        let (descriptors, timestamps) = Default::default();
        let mut pools = Self { descriptors, timestamps, context: Arc::clone(context) };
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
            pools.descriptors = context.device.create_descriptor_pool(&descriptors, None)?;
            pools.timestamps = context.device.create_query_pool(&queries, None)?;
        }
        Ok(pools)
    }
}

impl Stream {
    pub fn new(context: Arc<Context>, poisons: bool) -> Result<Self, Error> {
        Ok(Self {
            recorder: Recorder::new(&context).map_err(failed("set up its queue"))?,
            pools: Pools::new(&context).map_err(failed("set up its queue"))?,
            staging: Staging::new(&context, STAGING_BYTES)?,
            staged_bytes: 0,
            poisons,
            is_timing: false,
            context,
        })
    }

    fn fill(&mut self, words: vk::DescriptorBufferInfo, word: u32) -> Result<(), Error> {
        // SAFETY: The range is in bounds, and starts and ends at multiples of four.
        self.recorder.record(|device, commands| unsafe {
            device.cmd_fill_buffer(commands, words.buffer, words.offset, words.range, word);
        })
    }

    /// Runs the commands, and takes what they left at each offset of the staging buffer.
    fn collect(&mut self, staged: &mut Vec<(usize, &mut [u8])>) -> Result<(), Error> {
        self.finish()?;
        for (offset, bytes) in staged.drain(..) {
            // SAFETY: `finish` succeeded, so the stream is idle.
            bytes.copy_from_slice(unsafe { self.staging.bytes(offset, bytes.len()) });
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
        self.recorder.record(|device, commands| unsafe {
            device.cmd_copy_buffer(commands, source.buffer, target.buffer, &[region]);
        })
    }

    /// Room in the staging buffer that no command uses.
    fn stage(&mut self, bytes: usize) -> Result<Address, Error> {
        self.context.usable_device()?;
        if self.staged_bytes + bytes > STAGING_BYTES {
            self.finish()?;
        }
        let offset = self.staged_bytes;
        self.staged_bytes += bytes.next_multiple_of(16);
        Ok(Address { buffer: self.staging.buffer.handle, offset })
    }

    fn record_timestamp(&mut self, query: u32) -> Result<(), Error> {
        let (pool, end) = (self.pools.timestamps, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
        // SAFETY: The pool has this query, and the queue has timestamps.
        self.recorder.record(|device, commands| unsafe {
            device.cmd_reset_query_pool(commands, pool, query, 1);
            device.cmd_write_timestamp(commands, end, pool, query);
        })
    }
}

impl Queue for Stream {
    fn barrier(&mut self) -> Result<(), Error> {
        self.recorder.barrier()
    }

    /// None while timing, or the GPU's clock would count its waits for the host.
    fn batch_limits(&self) -> Option<BatchLimits> {
        (!self.is_timing).then_some(BATCH)
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.recorder.submit()
    }

    fn poisons(&self) -> bool {
        self.poisons
    }

    fn poison(&mut self, memory: &dyn Memory) -> Result<(), Error> {
        self.fill(words(memory), u32::MAX)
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
            // SAFETY: No command uses what `stage` gives.
            unsafe { self.staging.bytes(staged.offset, chunk.len()) }.copy_from_slice(chunk);
            self.transfer(staged, target, chunk.len())?;
            target.offset += chunk.len();
        }
        Ok(())
    }

    /// Takes as few waits as the staging buffer allows.
    fn read_all(&mut self, reads: &mut [(&dyn Memory, usize, &mut [u8])]) -> Result<(), Error> {
        let mut staged = Vec::new();
        for (memory, offset, bytes) in reads {
            let mut source = address(*memory, *offset);
            for chunk in bytes.chunks_mut(STAGING_BYTES) {
                if self.staged_bytes + chunk.len() > STAGING_BYTES {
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
        if self.recorder.dispatches() == DISPATCHES as usize {
            self.finish()?;
        }
        self.recorder.add_dispatch(pipeline, deadline);

        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pools.descriptors)
            .set_layouts(slice::from_ref(&pipeline.set_layout));
        // SAFETY: The pool has room for a set of any layout for each dispatch.
        let sets = unsafe { self.context.usable_device()?.allocate_descriptor_sets(&info) }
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
        self.recorder.record(|device, commands| unsafe {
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
        self.record_timestamp(0)?;
        self.is_timing = true;
        self.barrier()
    }

    fn stop_clock(&mut self) -> Result<Duration, Error> {
        self.is_timing = false;
        self.record_timestamp(1)?;
        self.finish()?;
        let Context { device, limits, timestamp_bits, .. } = &*self.context;
        let mut ticks = [0u64; 2];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: Both queries were written by submissions that have ended.
        unsafe { device.get_query_pool_results(self.pools.timestamps, 0, &mut ticks, flags) }
            .map_err(failed("read timestamps"))?;
        let elapsed = ticks[1].wrapping_sub(ticks[0]) & u64::MAX >> (64 - timestamp_bits);
        Ok(Duration::from_secs_f64(elapsed as f64 * f64::from(limits.timestamp_period) * 1e-9))
    }

    fn finish(&mut self) -> Result<(), Error> {
        let had_dispatches = self.recorder.dispatches() > 0;
        self.recorder.wait()?;
        self.staged_bytes = 0;
        if had_dispatches {
            let (device, flags) = (&self.context.device, Default::default());
            // SAFETY: The stream is idle, so no set is in use.
            unsafe { device.reset_descriptor_pool(self.pools.descriptors, flags) }
                .map_err(failed("record commands"))?;
        }
        Ok(())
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

impl Drop for Pools {
    fn drop(&mut self) {
        let Some(device) = self.context.live_device() else { return };
        // SAFETY: The stream's recorder is gone, so no command uses them.
        unsafe {
            device.destroy_descriptor_pool(self.descriptors, None);
            device.destroy_query_pool(self.timestamps, None);
        }
    }
}
