//! Encodes commands, and commits them in batches that run while the next is encoded.
//!
//! A compute encoder runs its dispatches one after another. Between encoders and command buffers,
//! Metal orders the commands that use one buffer, since every buffer is tracked and each use
//! through an argument buffer is declared.

use std::{
    collections::HashMap,
    mem,
    ptr::NonNull,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use mtlc_format::target::MAX_CONSTANTS;
use objc2::{
    rc::{Retained, autoreleasepool},
    runtime::ProtocolObject,
};
use objc2_metal::{
    MTLArgumentEncoder, MTLBlitCommandEncoder, MTLBuffer, MTLCommandBuffer, MTLCommandBufferStatus,
    MTLCommandEncoder, MTLCommandQueue, MTLComputeCommandEncoder, MTLDevice, MTLResourceUsage,
    MTLSize,
};

use super::{
    compiler::{ARGUMENTS_INDEX, CONSTANTS_INDEX, MetalPipeline, describe},
    gpu::{Buffer, Gpu, Object},
    rules,
    transfer::{self, Blitter},
};
use crate::{
    Error, MetalFailure,
    backend::{Dispatch, Memory, Queue, Region, copy_moves, own},
    sync::lock,
};

/// The dispatches in one command buffer. The system's watchdog times a command buffer as a whole.
const BATCH: usize = 64;
/// Metal blocks a queue that has 64 unfinished command buffers, without regard to a deadline.
const MOST_COMMITTED: usize = 32;
/// What the GPUs of Intel Macs need of a buffer in the `constant` address space.
const STAGING_ALIGNMENT: usize = 256;
/// How often a command buffer is looked at while there is a deadline.
const POLL_INTERVAL: Duration = Duration::from_micros(100);

pub struct MetalQueue {
    gpu: Arc<Gpu>,
    queue: Object<dyn MTLCommandQueue>,
    /// Holds argument buffers, and bytes on their way to or from the GPU.
    staging: Buffer,
    open: Option<Batch>,
    unfinished: Unfinished,
    /// The GPU's time for all that has finished since the clock was started.
    elapsed: Duration,
}

// SAFETY: Command buffers and encoders belong to no thread; they must only be used by one at a
// time, which `&mut self` ensures.
unsafe impl Send for MetalQueue {}

/// The command buffer that is being encoded.
struct Batch {
    commands: Object<dyn MTLCommandBuffer>,
    /// Consecutive dispatches share an encoder.
    compute: Option<Object<dyn MTLComputeCommandEncoder>>,
    dispatches: usize,
}

/// What has been asked of the queue since it was last waited for.
#[derive(Default)]
struct Unfinished {
    committed: Vec<Object<dyn MTLCommandBuffer>>,
    /// The buffers that commands use, by their addresses.
    buffers: HashMap<usize, Buffer>,
    staged_bytes: usize,
    /// The latest of the dispatches' deadlines.
    deadline: Option<Instant>,
    last_kernel: Option<String>,
}

impl Batch {
    /// Metal ends the process if an encoder is released, or another begun, before this.
    fn end_compute(&mut self) {
        if let Some(encoder) = self.compute.take() {
            encoder.endEncoding();
        }
    }
}

impl MetalQueue {
    pub fn new(gpu: Arc<Gpu>) -> Result<Self, Error> {
        Ok(Self {
            queue: gpu.device.newCommandQueue().ok_or_else(|| refused("a command queue"))?,
            staging: gpu.new_buffer(Self::STAGING_BYTES, true)?,
            open: None,
            unfinished: Unfinished::default(),
            elapsed: Duration::ZERO,
            gpu,
        })
    }

    /// Runs one of the methods of [`Queue`]. The caller's thread may have no autorelease pool.
    fn command(&mut self, body: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        self.gpu.check_alive()?;
        autoreleasepool(|_| body(self))
    }

    fn batch(&mut self) -> Result<&mut Batch, Error> {
        let batch = match self.open.take() {
            Some(batch) => batch,
            None => Batch {
                commands: self.queue.commandBuffer().ok_or_else(|| refused("a command buffer"))?,
                compute: None,
                dispatches: 0,
            },
        };
        Ok(self.open.insert(batch))
    }

    fn commit(&mut self) {
        if let Some(mut batch) = self.open.take() {
            batch.end_compute();
            batch.commands.commit();
            self.unfinished.committed.push(batch.commands);
        }
    }

    fn uses(&mut self, buffer: &Buffer) {
        self.unfinished.buffers.entry(address(buffer)).or_insert_with(|| buffer.clone());
    }

    /// Writes an argument buffer, and returns its offset in the staging buffer.
    fn encode_arguments(
        &mut self,
        pipeline: &MetalPipeline,
        bindings: &[&Region<Buffer>],
    ) -> Result<Option<usize>, Error> {
        let Some(encoder) = &pipeline.arguments else { return Ok(None) };
        // Staging may wait for the GPU, so other queues are not locked out meanwhile.
        let len = lock(encoder).0.encodedLength();
        let (staging, offset) = self.stage(len)?;
        let encoder = &lock(encoder).0;
        // SAFETY: The staged bytes are enough, aligned and unused. By the ABI each binding has its
        // `[[id(n)]]`, and each offset is inside its buffer.
        unsafe {
            encoder.setArgumentBuffer_offset(Some(&staging.0), offset);
            for (id, binding) in bindings.iter().enumerate() {
                encoder.setBuffer_offset_atIndex(Some(&binding.buffer.0), binding.offset, id);
            }
        }
        Ok(Some(offset))
    }

    fn encode_dispatch(
        &mut self,
        pipeline: &MetalPipeline,
        bindings: &[&Region<Buffer>],
        constants: &[u32],
        threadgroups: [u32; 3],
    ) -> Result<(), Error> {
        let arguments = self.encode_arguments(pipeline, bindings)?;
        bindings.iter().for_each(|binding| self.uses(&binding.buffer));
        let staging = self.staging.clone();
        let batch = self.batch()?;
        batch.dispatches += 1;
        if batch.compute.is_none() {
            batch.compute = batch.commands.computeCommandEncoder();
        }
        let encoder = batch.compute.as_ref().ok_or_else(|| refused("a compute encoder"))?;

        encoder.setComputePipelineState(&pipeline.state);
        if let Some(offset) = arguments {
            // SAFETY: The kernel's argument buffer was written there, and stays until `wait`.
            unsafe { encoder.setBuffer_offset_atIndex(Some(&staging.0), offset, ARGUMENTS_INDEX) };
        }
        for (binding, &is_immutable) in bindings.iter().zip(&pipeline.info.immutable_bindings) {
            let mut usage = MTLResourceUsage::Read;
            usage.set(MTLResourceUsage::Write, !is_immutable);
            encoder.useResource_usage(ProtocolObject::from_ref(&*binding.buffer.0), usage);
        }
        if !constants.is_empty() {
            // A struct of constants that has a vector is padded to 16 bytes.
            let mut padded = [0u32; MAX_CONSTANTS];
            padded[..constants.len()].copy_from_slice(constants);
            let (bytes, len) =
                (NonNull::from(&padded).cast(), 4 * constants.len().next_multiple_of(4));
            // SAFETY: The bytes are in `padded`, and Metal copies them.
            unsafe { encoder.setBytes_length_atIndex(bytes, len, CONSTANTS_INDEX) };
        }
        let [groups, threads] = [threadgroups, pipeline.info.threadgroup_size].map(|sizes| {
            let [width, height, depth] = sizes.map(|size| size as usize);
            MTLSize { width, height, depth }
        });
        encoder.dispatchThreadgroups_threadsPerThreadgroup(groups, threads);
        Ok(())
    }

    /// Waits for all that is committed, and reports the first failure.
    fn wait_for_committed(&mut self) -> Result<(), Error> {
        let unfinished = mem::take(&mut self.unfinished);
        let name = unfinished.last_kernel.clone();
        if !unfinished.committed.iter().all(|commands| ends(commands, unfinished.deadline)) {
            self.gpu.abandon();
            // The GPU still uses these.
            mem::forget((unfinished, self.staging.clone(), self.queue.clone()));
            return Err(Error::Timeout { name: name.unwrap_or_default() });
        }
        let mut last_end = 0.0;
        for commands in &unfinished.committed {
            if commands.status() == MTLCommandBufferStatus::Error {
                let error = commands.error();
                return Err(Error::Metal {
                    action: name
                        .map_or("copy".into(), |name| format!("run the kernels up to `{name}`")),
                    failure: rules::command_failure(error.as_ref().map_or(0, |error| error.code())),
                    message: error.map(describe).unwrap_or_default(),
                });
            }
            // Command buffers may overlap, or leave gaps while the host encodes.
            let (start, end) = (commands.GPUStartTime().max(last_end), commands.GPUEndTime());
            self.elapsed += Duration::try_from_secs_f64(end - start).unwrap_or_default();
            last_end = end.max(last_end);
        }
        Ok(())
    }
}

/// Waits for a committed command buffer, and says whether it ended before the deadline.
fn ends(commands: &ProtocolObject<dyn MTLCommandBuffer>, deadline: Option<Instant>) -> bool {
    let ended = [MTLCommandBufferStatus::Completed, MTLCommandBufferStatus::Error];
    while let Some(deadline) = deadline.filter(|_| !ended.contains(&commands.status())) {
        if Instant::now() >= deadline {
            return false;
        }
        thread::sleep(POLL_INTERVAL);
    }
    commands.waitUntilCompleted();
    true
}

fn address(buffer: &Buffer) -> usize {
    Retained::as_ptr(&buffer.0).addr()
}

fn refused(object: &str) -> Error {
    let (action, message) = (format!("make {object}"), "it gave none".into());
    Error::Metal { action, failure: MetalFailure::Internal, message }
}

impl Blitter for MetalQueue {
    type Buffer = Buffer;

    const STAGING_BYTES: usize = 8 << 20;

    fn is_shared(&self) -> bool {
        self.gpu.is_unified
    }

    fn is_busy(&self, buffer: &Buffer) -> bool {
        self.unfinished.buffers.contains_key(&address(buffer))
    }

    fn stage(&mut self, len: usize) -> Result<(Buffer, usize), Error> {
        if self.unfinished.staged_bytes + len > Self::STAGING_BYTES {
            self.wait()?;
        }
        let offset = self.unfinished.staged_bytes;
        self.unfinished.staged_bytes += len.next_multiple_of(STAGING_ALIGNMENT);
        Ok((self.staging.clone(), offset))
    }

    fn blit(
        &mut self,
        (source, from): (&Buffer, usize),
        (target, to): (&Buffer, usize),
        len: usize,
    ) -> Result<(), Error> {
        self.uses(source);
        self.uses(target);
        let batch = self.batch()?;
        batch.end_compute();
        let encoder =
            batch.commands.blitCommandEncoder().ok_or_else(|| refused("a blit encoder"))?;
        // SAFETY: Both ranges are whole words inside their buffers, and do not overlap.
        unsafe {
            encoder.copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size(
                &source.0, from, &target.0, to, len,
            );
        }
        encoder.endEncoding();
        Ok(())
    }

    fn wait(&mut self) -> Result<(), Error> {
        self.commit();
        self.wait_for_committed()
    }

    unsafe fn peek(&mut self, (source, offset): (&Buffer, usize), bytes: &mut [u8]) {
        let start = source.0.contents().cast::<u8>().as_ptr();
        // SAFETY: The caller's promise.
        unsafe { start.add(offset).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
    }

    unsafe fn poke(&mut self, (target, offset): (&Buffer, usize), bytes: &[u8]) {
        let start = target.0.contents().cast::<u8>().as_ptr();
        // SAFETY: The caller's promise.
        unsafe { start.add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
}

impl Queue for MetalQueue {
    fn barrier(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn read(&mut self, memory: &dyn Memory, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        self.command(|queue| transfer::read(queue, own(memory), offset, bytes))
    }

    fn write(&mut self, memory: &dyn Memory, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        self.command(|queue| transfer::write(queue, own(memory), offset, bytes))
    }

    fn copy(&mut self, from: &dyn Memory, to: &dyn Memory, bytes: usize) -> Result<(), Error> {
        let (source, target): (&Region<Buffer>, &Region<Buffer>) = (own(from), own(to));
        let is_one = address(&source.buffer) == address(&target.buffer);
        if is_one && !copy_moves(source.offset, target.offset, bytes)? {
            return Ok(());
        }
        self.command(|queue| transfer::copy(queue, source, target, bytes))
    }

    fn dispatch(&mut self, dispatch: Dispatch<'_>) -> Result<(), Error> {
        let Dispatch { pipeline, bindings, constants, threadgroups, deadline } = dispatch;
        let pipeline: &MetalPipeline = own(pipeline);
        let bindings: Vec<&Region<Buffer>> = bindings.iter().map(|&memory| own(memory)).collect();
        self.command(|queue| {
            queue.encode_dispatch(pipeline, &bindings, constants, threadgroups)?;
            queue.unfinished.deadline = queue.unfinished.deadline.max(deadline);
            queue.unfinished.last_kernel.get_or_insert_default().clone_from(&pipeline.info.name);
            if queue.open.as_ref().is_some_and(|batch| batch.dispatches == BATCH) {
                queue.commit();
            }
            if queue.unfinished.committed.len() == MOST_COMMITTED { queue.wait() } else { Ok(()) }
        })
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.command(Self::wait)
    }

    fn start_clock(&mut self) -> Result<(), Error> {
        self.finish()?;
        self.elapsed = Duration::ZERO;
        Ok(())
    }

    fn stop_clock(&mut self) -> Result<Duration, Error> {
        self.finish().map(|()| self.elapsed)
    }
}

impl Drop for MetalQueue {
    fn drop(&mut self) {
        autoreleasepool(|_| {
            if let Some(mut batch) = self.open.take() {
                batch.end_compute();
            }
            // The memory of committed commands must not go to another call before they end.
            let _ = self.wait_for_committed();
        });
    }
}
