//! The Vulkan device: runs the SPIR-V from which an executable's MSL was made.
//!
//! [`context`] opens a GPU with its [`features`]. [`shader`] says what a module needs, and
//! [`pipeline`] builds it. Every dispatch and copy is recorded in one [`stream`], which is
//! submitted when the host needs a result.

mod buffer;
mod context;
mod features;
mod pipeline;
mod shader;
mod stream;
mod workaround;

use std::{
    any::Any,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use ash::vk;

use self::{
    buffer::{Address, Buffer},
    context::Context,
    pipeline::ComputePipeline,
    stream::Stream,
};
use crate::{
    Error, Program,
    backend::{Backend, Compiled, Limits, Memory, Pipeline},
};

/// The settings of a Vulkan device.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VulkanOptions {
    /// Fills new buffers with ones, except while calls are timed. Memory is reused, so an element
    /// that a kernel fails to write could otherwise hold the right value from an earlier call.
    pub poison: bool,
}

pub struct Vulkan {
    context: Arc<Context>,
    stream: SharedStream,
}

impl Vulkan {
    pub fn open(options: &VulkanOptions) -> Result<Self, Error> {
        let context = Arc::new(Context::open()?);
        let stream = Stream::new(Arc::clone(&context), options.poison)?;
        Ok(Self { context, stream: SharedStream(Arc::new(Mutex::new(stream))) })
    }
}

impl Backend for Vulkan {
    fn name(&self) -> &str {
        &self.context.name
    }

    fn limits(&self) -> Limits {
        Limits {
            simd_width: self.context.features.subgroup_size,
            threads: self.context.limits.max_compute_work_group_invocations,
            threadgroup_memory: self.context.limits.max_compute_shared_memory_size,
        }
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        let buffer = self.stream.lock().allocate(bytes)?;
        let allocation = Arc::new(Allocation { buffer, stream: self.stream.clone() });
        Ok(Box::new(VulkanMemory::undefined(allocation, 0, bytes)?))
    }

    fn place(
        &self,
        arena: &Arc<dyn Memory>,
        offset: usize,
        bytes: usize,
    ) -> Result<Box<dyn Memory>, Error> {
        Ok(Box::new(VulkanMemory::undefined(Arc::clone(&own(&**arena).allocation), offset, bytes)?))
    }

    fn compile(&self, program: &Program, wanted: &[usize]) -> Result<Compiled, Error> {
        let mut compiled = Compiled::new();
        for &index in wanted {
            let info = &program.executable().pipelines[index];
            let pipeline = ComputePipeline::new(&self.context, info, &program.spirv(index)?)?;
            let (pipeline, stream) = (Arc::new(pipeline), self.stream.clone());
            compiled.push((index, Box::new(VulkanPipeline { pipeline, stream })));
        }
        Ok(compiled)
    }

    fn time(&self, work: &mut dyn FnMut() -> Result<(), Error>) -> Result<Duration, Error> {
        self.stream.lock().start_clock()?;
        let worked = work();
        let elapsed = self.stream.lock().stop_clock();
        worked.and(elapsed)
    }
}

#[derive(Clone)]
struct SharedStream(Arc<Mutex<Stream>>);

impl SharedStream {
    fn lock(&self) -> MutexGuard<'_, Stream> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A buffer that goes back to the stream when its last user is dropped.
struct Allocation {
    buffer: Arc<Buffer>,
    stream: SharedStream,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.stream.lock().recycle(Arc::clone(&self.buffer));
    }
}

/// A part of an allocation.
struct VulkanMemory {
    allocation: Arc<Allocation>,
    /// A multiple of 256, which no GPU's alignment of bindings exceeds.
    offset: usize,
    len: usize,
}

impl VulkanMemory {
    fn undefined(allocation: Arc<Allocation>, offset: usize, len: usize) -> Result<Self, Error> {
        let memory = Self { allocation, offset, len };
        memory.stream().poison(memory.words())?;
        Ok(memory)
    }

    fn stream(&self) -> MutexGuard<'_, Stream> {
        self.allocation.stream.lock()
    }

    fn at(&self, offset: usize) -> Address {
        Address { buffer: self.allocation.buffer.handle, offset: self.offset + offset }
    }

    /// The memory, padded to whole words. An allocation's padding has room for that.
    fn words(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo::default()
            .buffer(self.allocation.buffer.handle)
            .offset(self.offset as u64)
            .range(self.len.next_multiple_of(4) as u64)
    }
}

impl Memory for VulkanMemory {
    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        self.stream().read(self.at(offset), bytes)
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        self.stream().write(self.at(offset), bytes)
    }

    fn copy_from(&self, source: &dyn Memory, bytes: usize) -> Result<(), Error> {
        let (source, target) = (own(source).at(0), self.at(0));
        // Vulkan forbids copies that overlap.
        match (source.buffer == target.buffer).then(|| source.offset.abs_diff(target.offset)) {
            Some(0) => Ok(()),
            Some(distance) if distance < bytes => {
                Err(Error::Manifest("the launch plan copies between overlapping buffers".into()))
            }
            _ => self.stream().copy(source, target, bytes),
        }
    }
}

fn own(memory: &dyn Memory) -> &VulkanMemory {
    (memory as &dyn Any).downcast_ref().expect("a device is given only its own memory")
}

struct VulkanPipeline {
    pipeline: Arc<ComputePipeline>,
    stream: SharedStream,
}

impl Pipeline for VulkanPipeline {
    fn dispatch(
        &self,
        bindings: &[&dyn Memory],
        constants: &[u32],
        threadgroups: [u32; 3],
        deadline: Option<Instant>,
    ) -> Result<(), Error> {
        let ranges: Vec<_> = bindings.iter().map(|&memory| own(memory).words()).collect();
        self.pipeline.check(&ranges, threadgroups)?;
        self.stream.lock().dispatch(&self.pipeline, &ranges, constants, threadgroups, deadline)
    }
}
