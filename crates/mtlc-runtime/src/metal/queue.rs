//! Encodes commands, and commits them in batches that run while the next is encoded.
//!
//! A compute encoder runs its dispatches concurrently, so it gets the caller's barriers. Between
//! encoders and command buffers, Metal orders the commands that use one buffer, since every buffer
//! is tracked and each use through an argument buffer is declared.

use std::{
    collections::HashMap,
    mem,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use mtlc_format::target::MAX_CONSTANTS;

use super::{
    api::{Api, Place},
    compiler::{ARGUMENTS_INDEX, CONSTANTS_INDEX, MetalPipeline},
    gpu::Gpu,
    mps::Multiplier,
    rules,
    transfer::{self, Blitter},
};
use crate::{
    Error, MetalFailure,
    backend::{
        BatchLimits, Dispatch, Memory, Product, Queue, Region, copy_moves, last_chance, own,
    },
    sync::lock,
};

/// The system's watchdog times a command buffer as a whole, and stops one that keeps the display
/// waiting. MLX commits at about these sizes.
const BATCH: BatchLimits = BatchLimits { commands: 48, bytes: 48 << 20 };
/// Metal blocks a queue that has 64 unfinished command buffers, without regard to a deadline.
const MOST_COMMITTED: usize = 48;
/// What the GPUs of Intel Macs need of a buffer in the `constant` address space.
const STAGING_ALIGNMENT: usize = 256;
/// How often a command buffer is looked at while there is a deadline.
const POLL_INTERVAL: Duration = Duration::from_micros(100);

pub struct MetalQueue<A: Api> {
    gpu: Arc<Gpu<A>>,
    queue: A::Queue,
    /// Holds argument buffers, and bytes on their way to or from the GPU.
    staging: A::Buffer,
    multiplier: Multiplier<A>,
    /// The command buffer that is being encoded, and the encoder that consecutive dispatches share.
    open: Option<A::Commands>,
    compute: Option<A::ComputeEncoder>,
    unfinished: Unfinished<A>,
    /// While the clock runs: the GPU's time for all that has finished.
    elapsed: Option<Duration>,
}

/// What has been asked of the queue since it was last waited for.
struct Unfinished<A: Api> {
    committed: Vec<A::Commands>,
    /// The buffers that commands use, by their identities.
    buffers: HashMap<usize, A::Buffer>,
    staged_bytes: usize,
    /// The latest of the dispatches' deadlines.
    deadline: Option<Instant>,
    /// Empty if there were only copies.
    last_kernel: String,
}

impl<A: Api> Default for Unfinished<A> {
    fn default() -> Self {
        let (committed, buffers, staged_bytes, deadline, last_kernel) = Default::default();
        Self { committed, buffers, staged_bytes, deadline, last_kernel }
    }
}

impl<A: Api> Unfinished<A> {
    fn uses(&mut self, buffer: &A::Buffer) {
        self.buffers.entry(A::identity(buffer)).or_insert_with(|| buffer.clone());
    }

    fn runs(&mut self, kernel: &str, regions: &[&Region<A::Buffer>], deadline: Option<Instant>) {
        regions.iter().for_each(|region| self.uses(&region.buffer));
        self.deadline = self.deadline.max(deadline);
        kernel.clone_into(&mut self.last_kernel);
    }
}

impl<A: Api> MetalQueue<A> {
    pub fn new(gpu: Arc<Gpu<A>>) -> Result<Self, Error> {
        Ok(Self {
            queue: gpu.api.new_queue().ok_or_else(|| refused("a command queue"))?,
            staging: gpu.new_buffer(Self::STAGING_BYTES, true)?,
            multiplier: Multiplier::new(),
            open: None,
            compute: None,
            unfinished: Unfinished::default(),
            elapsed: None,
            gpu,
        })
    }

    /// Runs one of the methods of [`Queue`]. The caller's thread may have no autorelease pool.
    fn command(&mut self, body: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        self.gpu.check_alive()?;
        A::pooled(|| body(self))
    }

    /// Metal ends the process if an encoder is released, or another begun, before this.
    fn end_compute(&mut self) {
        if let Some(encoder) = self.compute.take() {
            A::end_compute(&encoder);
        }
    }

    /// Has `encode` add to the open command buffer, which then has no encoder.
    fn encode<T>(&mut self, encode: impl FnOnce(&mut Self, &A::Commands) -> T) -> Result<T, Error> {
        self.end_compute();
        let commands = self.open.take().or_else(|| A::new_commands(&self.queue));
        let commands = commands.ok_or_else(|| refused("a command buffer"))?;
        let encoded = encode(self, &commands);
        self.open = Some(commands);
        Ok(encoded)
    }

    /// Each blit has an encoder of its own, so Metal orders it. One that writes a part of a word
    /// depends on others that the caller sees no conflict with.
    fn encode_blit(&mut self, encode: impl FnOnce(&A::BlitEncoder)) -> Result<(), Error> {
        let encoder = self.encode(|_, commands| A::begin_blit(commands))?;
        let encoder = encoder.ok_or_else(|| refused("a blit encoder"))?;
        encode(&encoder);
        A::end_blit(&encoder);
        Ok(())
    }

    fn compute_encoder(&mut self) -> Result<&A::ComputeEncoder, Error> {
        if self.compute.is_none() {
            self.compute = self.encode(|_, commands| A::begin_compute(commands))?;
            // Encoders that share no written buffer may overlap, which two timed calls must not.
            if let Some(encoder) = self.compute.as_ref().filter(|_| self.elapsed.is_some()) {
                A::use_buffer(encoder, &self.staging, true);
            }
        }
        self.compute.as_ref().ok_or_else(|| refused("a compute encoder"))
    }

    fn commit_open(&mut self) {
        self.end_compute();
        if let Some(commands) = self.open.take() {
            A::commit(&commands);
            self.unfinished.committed.push(commands);
        }
    }

    /// Writes an argument buffer, and says where.
    fn encode_arguments(
        &mut self,
        encoder: &Mutex<A::ArgumentEncoder>,
        bindings: &[&Region<A::Buffer>],
    ) -> Result<(A::Buffer, usize), Error> {
        // Staging may wait for the GPU, so other queues are not locked out meanwhile.
        let len = A::encoded_length(&lock(encoder));
        let (staging, offset) = self.stage(len)?;
        let encoder = &lock(encoder);
        // SAFETY: The staged bytes are enough, aligned and unused. By the ABI each binding has its
        // `[[id(n)]]`, and each region is inside its buffer.
        unsafe {
            A::aim_arguments(encoder, (&staging, offset));
            bindings
                .iter()
                .enumerate()
                .for_each(|(id, region)| A::set_argument(encoder, id, region));
        }
        Ok((staging, offset))
    }

    fn encode_dispatch(&mut self, dispatch: Dispatch<'_>) -> Result<(), Error> {
        let Dispatch { pipeline, bindings, constants, threadgroups, deadline, .. } = dispatch;
        let MetalPipeline::<A> { info, state, arguments } = own(pipeline);
        let bindings = Vec::from_iter(bindings.iter().map(|&memory| own(memory)));
        let arguments =
            arguments.as_ref().map(|it| self.encode_arguments(it, &bindings)).transpose()?;
        self.unfinished.runs(&info.name, &bindings, deadline);

        let encoder = self.compute_encoder()?;
        A::set_pipeline(encoder, state);
        if let Some((staging, offset)) = arguments {
            // SAFETY: The kernel's argument buffer was written there, and stays until `wait`.
            unsafe { A::set_buffer(encoder, ARGUMENTS_INDEX, (&staging, offset)) };
        }
        for (binding, &is_immutable) in bindings.iter().zip(&info.immutable_bindings) {
            A::use_buffer(encoder, &binding.buffer, !is_immutable);
        }
        if !constants.is_empty() {
            let mut padded = [0u32; MAX_CONSTANTS];
            padded[..constants.len()].copy_from_slice(constants);
            // SAFETY: These are the pipeline's constants, and the padding to 16 bytes that their
            // struct has if it has a vector.
            unsafe {
                A::set_words(
                    encoder,
                    CONSTANTS_INDEX,
                    &padded[..constants.len().next_multiple_of(4)],
                )
            };
        }
        A::dispatch(encoder, threadgroups, info.threadgroup_size);
        Ok(())
    }

    /// Waits for all that is committed, and reports the first failure.
    fn wait_for_committed(&mut self) -> Result<(), Error> {
        let mut unfinished = mem::take(&mut self.unfinished);
        let name = mem::take(&mut unfinished.last_kernel);
        if !unfinished.committed.iter().all(|commands| ends::<A>(commands, unfinished.deadline)) {
            self.gpu.abandon();
            // The GPU still uses these.
            mem::forget((unfinished, self.staging.clone(), self.queue.clone()));
            return Err(Error::Timeout { name });
        }
        let mut last_end = 0.0;
        for commands in &unfinished.committed {
            if A::has_failed(commands) {
                let failure = A::failure(commands).unwrap_or_default();
                let action = match &*name {
                    "" => "copy".into(),
                    _ => format!("run the kernels up to `{name}`"),
                };
                let kind = rules::command_failure(&failure);
                return Err(Error::Metal { action, failure: kind, message: failure.message });
            }
            if let Some(elapsed) = &mut self.elapsed {
                // Command buffers may overlap, or leave gaps while the host encodes.
                let time = A::gpu_time(commands);
                let seconds = time.end - time.start.max(last_end);
                *elapsed += Duration::try_from_secs_f64(seconds).unwrap_or_default();
                last_end = time.end.max(last_end);
            }
        }
        Ok(())
    }
}

/// Waits for a committed command buffer, and says whether it ended before the deadline.
fn ends<A: Api>(commands: &A::Commands, deadline: Option<Instant>) -> bool {
    while let Some(deadline) = deadline.filter(|_| !A::has_ended(commands)) {
        if Instant::now() >= deadline {
            return false;
        }
        thread::sleep(POLL_INTERVAL);
    }
    A::wait(commands);
    true
}

fn refused(object: &str) -> Error {
    let (action, message) = (format!("make {object}"), "it gave none".into());
    Error::Metal { action, failure: MetalFailure::Internal, message }
}

impl<A: Api> Blitter for MetalQueue<A> {
    type Buffer = A::Buffer;

    const STAGING_BYTES: usize = 8 << 20;

    fn is_shared(&self) -> bool {
        self.gpu.facts.is_unified
    }

    fn is_busy(&self, buffer: &A::Buffer) -> bool {
        self.unfinished.buffers.contains_key(&A::identity(buffer))
    }

    fn stage(&mut self, len: usize) -> Result<(A::Buffer, usize), Error> {
        if self.unfinished.staged_bytes + len > Self::STAGING_BYTES {
            self.wait()?;
        }
        let offset = self.unfinished.staged_bytes;
        self.unfinished.staged_bytes += len.next_multiple_of(STAGING_ALIGNMENT);
        Ok((self.staging.clone(), offset))
    }

    fn blit(&mut self, from: Place<'_, A>, to: Place<'_, A>, len: usize) -> Result<(), Error> {
        self.unfinished.uses(from.0);
        self.unfinished.uses(to.0);
        // SAFETY: Both ranges are whole words inside their buffers, and do not overlap.
        self.encode_blit(|encoder| unsafe { A::copy(encoder, from, to, len) })
    }

    fn wait(&mut self) -> Result<(), Error> {
        self.commit_open();
        self.wait_for_committed()
    }

    unsafe fn peek(&mut self, source: Place<'_, A>, bytes: &mut [u8]) {
        // SAFETY: The caller's promise.
        unsafe { A::peek(source, bytes) };
    }

    unsafe fn poke(&mut self, target: Place<'_, A>, bytes: &[u8]) {
        // SAFETY: The caller's promise.
        unsafe { A::poke(target, bytes) };
    }
}

impl<A: Api> Queue for MetalQueue<A> {
    fn barrier(&mut self) -> Result<(), Error> {
        self.command(|queue| {
            queue.compute.iter().for_each(A::barrier);
            Ok(())
        })
    }

    fn batch_limits(&self) -> Option<BatchLimits> {
        Some(BATCH)
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.command(|queue| {
            queue.commit_open();
            if queue.unfinished.committed.len() == MOST_COMMITTED { queue.wait() } else { Ok(()) }
        })
    }

    fn read(&mut self, memory: &dyn Memory, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        self.command(|queue| transfer::read(queue, own(memory), offset, bytes))
    }

    fn write(&mut self, memory: &dyn Memory, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        self.command(|queue| transfer::write(queue, own(memory), offset, bytes))
    }

    fn clear(&mut self, memory: &dyn Memory, bytes: usize) -> Result<(), Error> {
        let Region::<A::Buffer> { buffer, offset, .. } = own(memory);
        self.command(|queue| {
            queue.unfinished.uses(buffer);
            queue.encode_blit(|it| A::zero(it, (buffer, *offset), bytes.next_multiple_of(4)))
        })
    }

    fn copy(&mut self, from: &dyn Memory, to: &dyn Memory, bytes: usize) -> Result<(), Error> {
        let [source, target] = [from, to].map(|memory| own::<Region<A::Buffer>>(memory));
        let is_one = A::identity(&source.buffer) == A::identity(&target.buffer);
        if is_one && !copy_moves(source.offset, target.offset, bytes)? {
            return Ok(());
        }
        self.command(|queue| transfer::copy(queue, source, target, bytes))
    }

    fn dispatch(&mut self, dispatch: Dispatch<'_>) -> Result<(), Error> {
        self.command(|queue| queue.encode_dispatch(dispatch))
    }

    fn multiply(
        &mut self,
        product: Product,
        operands: [&dyn Memory; 3],
        deadline: Option<Instant>,
    ) -> Result<(), Error> {
        let operands = operands.map(|memory| own(memory));
        self.command(|queue| {
            queue.unfinished.runs("MPSMatrixMultiplication", &operands, deadline);
            queue.encode(|queue, commands| {
                queue.multiplier.encode(&queue.gpu.api, commands, product, operands);
            })
        })
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.command(Self::wait)
    }

    fn start_clock(&mut self) -> Result<(), Error> {
        self.elapsed = Some(Duration::ZERO);
        Ok(())
    }

    fn stop_clock(&mut self) -> Result<Duration, Error> {
        self.finish().map(|()| self.elapsed.take().unwrap_or_default())
    }
}

impl<A: Api> Drop for MetalQueue<A> {
    fn drop(&mut self) {
        A::pooled(|| {
            self.end_compute();
            self.open = None;
            // The memory of committed commands must not go to another call before they end.
            self.unfinished.deadline = last_chance(self.unfinished.deadline);
            let _ = self.wait_for_committed();
        });
    }
}
