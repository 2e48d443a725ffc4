//! Turns a queue's commands into Vulkan's, with the staging memory and descriptors that they need.
//!
//! Staging memory is handed out in order, and taken back all at once when the host has waited.

use std::{sync::Arc, time::Duration};

use ash::vk;
use mtlc_format::target::MAX_CONSTANTS;

use super::{
    VulkanMemory,
    buffer::{Address, Staging},
    context::Context,
    descriptors::{self, Descriptors},
    failed,
    lavapipe::Report,
    pipeline::ComputePipeline,
    recorder::Recorder,
    words,
    workaround::is_lavapipe,
};
use crate::{
    Error,
    backend::{BatchLimits, Dispatch, Memory, Queue, copy_moves, own},
};

/// How many bytes can move between the host and the GPU before the host waits.
const STAGING_BYTES: usize = 16 << 20;
/// Up to this many bytes travel inside a command buffer, which spares the GPU a read of the host's
/// memory.
const MOST_INLINE_BYTES: usize = 256;
/// How many dispatches can be recorded before the host waits.
const MOST_DISPATCHES: usize = descriptors::NEW_SETS;
/// A submission costs as much as several dispatches, but the GPU starts none of its commands while
/// the host records them. Drivers allow it seconds.
const BATCH: BatchLimits = BatchLimits { commands: 128, bytes: 1 << 30 };

pub struct Stream {
    /// It is dropped first, and so ends the GPU's use of the rest.
    recorder: Recorder,
    descriptors: Descriptors,
    timestamps: Timestamps,
    staging: Staging,
    staged_bytes: usize,
    /// How many there have been since the last wait.
    dispatches: usize,
    context: Arc<Context>,
    poisons: bool,
    is_timing: bool,
}

struct Timestamps {
    pool: vk::QueryPool,
    context: Arc<Context>,
}

impl Timestamps {
    fn new(context: &Arc<Context>) -> Result<Self, vk::Result> {
        let queries =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: The description points to nothing, and needs no optional feature.
        let pool = unsafe { context.device.create_query_pool(&queries, None) }?;
        Ok(Self { pool, context: Arc::clone(context) })
    }
}

impl Stream {
    pub fn new(context: Arc<Context>, poisons: bool) -> Result<Self, Error> {
        let report = is_lavapipe(&context).then(|| Report::new(&context)).transpose()?;
        let range = report.as_ref().map(Report::range);
        Ok(Self {
            recorder: Recorder::new(&context, report).map_err(failed("set up its queue"))?,
            descriptors: Descriptors::new(&context, range).map_err(failed("set up its queue"))?,
            timestamps: Timestamps::new(&context).map_err(failed("set up its queue"))?,
            staging: Staging::new(&context, STAGING_BYTES)?,
            staged_bytes: 0,
            dispatches: 0,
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
        let (pool, end) = (self.timestamps.pool, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
        // SAFETY: The pool has this query, and the queue has timestamps.
        self.recorder.record(|device, commands| unsafe {
            device.cmd_reset_query_pool(commands, pool, query, 1);
            device.cmd_write_timestamp(commands, end, pool, query);
        })
    }
}

impl Queue for Stream {
    fn barrier(&mut self) -> Result<(), Error> {
        self.recorder.barrier();
        Ok(())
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
        if bytes.len() <= MOST_INLINE_BYTES && (target.offset | bytes.len()).is_multiple_of(4) {
            // SAFETY: The range is in bounds and not empty, and starts and ends at multiples of four.
            return self.recorder.record(|device, commands| unsafe {
                device.cmd_update_buffer(commands, target.buffer, target.offset as u64, bytes);
            });
        }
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
        pipeline.check_grid([x, y, z])?;
        if self.dispatches == MOST_DISPATCHES {
            self.finish()?;
        }
        self.dispatches += 1;
        let set = self.descriptors.set(pipeline, bindings)?;
        let mut bytes = [[0; 4]; MAX_CONSTANTS];
        bytes.iter_mut().zip(constants).for_each(|(bytes, word)| *bytes = word.to_ne_bytes());
        let constants = bytes[..constants.len()].as_flattened();
        let (compute, layout) = (vk::PipelineBindPoint::COMPUTE, pipeline.layout);
        // SAFETY: Bindings and constants match the layout, the grid is within the limits, and the
        // buffers live until the submission has ended.
        self.recorder.record_dispatch(pipeline, deadline, |device, commands| unsafe {
            device.cmd_bind_descriptor_sets(commands, compute, layout, 0, &[set], &[]);
            if !constants.is_empty() {
                let stage = vk::ShaderStageFlags::COMPUTE;
                device.cmd_push_constants(commands, layout, stage, 0, constants);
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
        unsafe { device.get_query_pool_results(self.timestamps.pool, 0, &mut ticks, flags) }
            .map_err(failed("read timestamps"))?;
        let elapsed = ticks[1].wrapping_sub(ticks[0]) & u64::MAX >> (64 - timestamp_bits);
        Ok(Duration::from_secs_f64(elapsed as f64 * f64::from(limits.timestamp_period) * 1e-9))
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.recorder.wait()?;
        (self.staged_bytes, self.dispatches) = (0, 0);
        // SAFETY: The stream is idle.
        unsafe { self.descriptors.make_room() }
    }
}

fn address(memory: &dyn Memory, offset: usize) -> Address {
    let memory: &VulkanMemory = own(memory);
    Address { buffer: memory.buffer.handle, offset: memory.offset + offset }
}

impl Drop for Timestamps {
    fn drop(&mut self) {
        let Some(device) = self.context.live_device() else { return };
        // SAFETY: The stream's recorder is gone, so no command uses the pool.
        unsafe { device.destroy_query_pool(self.pool, None) };
    }
}
