//! The Vulkan device: runs the SPIR-V from which an executable's MSL was made.
//!
//! [`context`] opens a GPU with its [`features`]. [`shader`] says what a module needs, and
//! [`pipeline`] builds it. A call's dispatches and copies are recorded in a [`stream`], whose
//! [`recorder`] submits them as it goes.

mod barriers;
mod buffer;
mod command_pool;
mod context;
mod descriptors;
mod features;
mod lavapipe;
mod pipeline;
mod recorder;
mod shader;
mod stream;
mod workaround;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use ash::vk;
use mtlc_support::parallel;

use self::{buffer::Buffer, context::Context, pipeline::ComputePipeline, stream::Stream};
use crate::{
    Error, Program, Properties,
    backend::{Backend, Compiled, Limits, Memory, Pipeline, Queue, Region, own, own_mut},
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
    poisons: bool,
}

impl Vulkan {
    pub fn open(options: &VulkanOptions) -> Result<Self, Error> {
        Ok(Self { context: Arc::new(Context::open()?), poisons: options.poison })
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
            // Cooperative matrices come in other shapes than Metal's, or on other SIMD widths.
            has_matrices: false,
        }
    }

    fn properties(&self, usual: Properties) -> Properties {
        let Context { is_gpu, limits, memory, features, .. } = &*self.context;
        let heaps = memory.memory_heaps_as_slice().iter();
        let own = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        Properties {
            is_gpu: *is_gpu,
            is_unified: false,
            has_half: features.has_half(),
            threads_along: limits.max_compute_work_group_size,
            constant_bytes: usual.constant_bytes.min(limits.max_push_constants_size),
            buffer_bytes: limits.max_storage_buffer_range.into(),
            memory_bytes: own.map(|heap| heap.size).max(),
            ..usual
        }
    }

    fn allocate(&self, bytes: usize, capacity: usize) -> Result<Box<dyn Memory>, Error> {
        let buffer = Arc::new(Buffer::on_device(&self.context, capacity)?);
        Ok(Box::new(VulkanMemory { buffer, offset: 0, len: bytes }))
    }

    fn place(&self, arena: &dyn Memory, at: usize, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        let buffer = Arc::clone(&own::<VulkanMemory>(arena).buffer);
        Ok(Box::new(VulkanMemory { buffer, offset: at, len: bytes }))
    }

    fn reuse(&self, memory: &mut dyn Memory, bytes: usize) -> Result<(), Error> {
        own_mut::<VulkanMemory>(memory).len = bytes;
        Ok(())
    }

    fn fingerprint(&self, program: &Program, index: usize) -> Result<blake3::Hash, Error> {
        let spirv: Vec<u8> = program.spirv(index)?.into_iter().flat_map(u32::to_le_bytes).collect();
        Ok(blake3::keyed_hash(program.fingerprint(index).as_bytes(), &spirv))
    }

    fn compile(&self, program: &Program, wanted: &[usize]) -> Result<Compiled, Error> {
        let build = |&index: &usize| {
            let info = &program.executable().pipelines[index];
            let pipeline = ComputePipeline::new(&self.context, info, &program.spirv(index)?)?;
            Ok((index, Box::new(Arc::new(pipeline)) as Box<dyn Pipeline>))
        };
        parallel::map(wanted, parallel::cores(), build).into_iter().collect()
    }

    fn new_queue(&self) -> Result<Box<dyn Queue>, Error> {
        Ok(Box::new(Stream::new(Arc::clone(&self.context), self.poisons)?))
    }
}

/// The error of a Vulkan call that was to do `action`.
fn failed(action: &'static str) -> impl Fn(vk::Result) -> Error {
    move |result| Error::Vulkan { action, cause: format!("{result:?}") }
}

/// A number for a new object. Unlike its handle, no later object gets it again.
fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The memory, padded to whole words. A buffer's capacity has room for that.
fn words(memory: &dyn Memory) -> vk::DescriptorBufferInfo {
    let memory: &VulkanMemory = own(memory);
    vk::DescriptorBufferInfo::default()
        .buffer(memory.buffer.handle)
        .offset(memory.offset as u64)
        .range(memory.len.next_multiple_of(4) as u64)
}

impl Pipeline for Arc<ComputePipeline> {}

/// Its offset is a multiple of 256, which no GPU's alignment of bindings exceeds.
type VulkanMemory = Region<Arc<Buffer>>;
