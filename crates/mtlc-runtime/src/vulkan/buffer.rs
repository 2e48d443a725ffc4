//! Buffers in the GPU's memory, and the one through which the host reaches them.

use std::{io, slice, sync::Arc};

use ash::vk::{self, MemoryPropertyFlags as Kind};

use super::{context::Context, failed, next_serial};
use crate::Error;

/// A place in a buffer, in bytes.
#[derive(Clone, Copy)]
pub struct Address {
    pub buffer: vk::Buffer,
    pub offset: usize,
}

/// A buffer with an allocation of its own.
pub struct Buffer {
    pub handle: vk::Buffer,
    pub serial: u64,
    pub capacity: usize,
    memory: vk::DeviceMemory,
    context: Arc<Context>,
}

impl Buffer {
    pub fn on_device(context: &Arc<Context>, capacity: usize) -> Result<Self, Error> {
        Self::new(context, capacity, &[Kind::DEVICE_LOCAL])
    }

    /// Takes memory of the first of `kinds` that the GPU offers.
    fn new(context: &Arc<Context>, capacity: usize, kinds: &[Kind]) -> Result<Self, Error> {
        let device = &context.device;
        let no_memory =
            |cause: String| Error::OutOfMemory { bytes: capacity, error: io::Error::other(cause) };
        let refused = |result| no_memory(format!("Vulkan reports {result:?}"));
        let info = vk::BufferCreateInfo::default().size(capacity as u64).usage(
            vk::BufferUsageFlags::STORAGE_BUFFER
                | vk::BufferUsageFlags::UNIFORM_BUFFER
                | vk::BufferUsageFlags::TRANSFER_SRC
                | vk::BufferUsageFlags::TRANSFER_DST,
        );
        // SAFETY: No caller asks for zero bytes.
        let handle = unsafe { device.create_buffer(&info, None) }.map_err(refused)?;
        let mut buffer = Self {
            handle,
            serial: next_serial(),
            capacity,
            memory: vk::DeviceMemory::null(),
            context: context.clone(),
        };

        // SAFETY: The buffer is this device's.
        let needs = unsafe { device.get_buffer_memory_requirements(handle) };
        let find = |&kind: &Kind| {
            (0..).zip(context.memory.memory_types_as_slice()).find(|(index, ty)| {
                needs.memory_type_bits >> index & 1 == 1
                    && ty.property_flags.contains(kind)
                    && needs.size <= context.memory.memory_heaps[ty.heap_index as usize].size
            })
        };
        let (index, _) = (kinds.iter().find_map(find))
            .ok_or_else(|| no_memory(format!("{} has no such memory", context.name)))?;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: The memory is of a type and size that the new buffer asked for.
        unsafe {
            buffer.memory = device.allocate_memory(&info, None).map_err(refused)?;
            device.bind_buffer_memory(handle, buffer.memory, 0).map_err(refused)?;
        }
        Ok(buffer)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let Some(device) = self.context.live_device() else { return };
        // SAFETY: A session keeps a buffer until no command refers to it.
        unsafe {
            device.destroy_buffer(self.handle, None);
            device.free_memory(self.memory, None);
        }
    }
}

/// A buffer that the host can read and write.
pub struct Staging {
    pub buffer: Buffer,
    start: *mut u8,
}

// SAFETY: The mapping belongs to this value alone, and to no thread.
unsafe impl Send for Staging {}

impl Staging {
    pub fn new(context: &Arc<Context>, capacity: usize) -> Result<Self, Error> {
        let coherent = Kind::HOST_VISIBLE | Kind::HOST_COHERENT;
        // The host reads uncached memory very slowly.
        let buffer = Buffer::new(context, capacity, &[coherent | Kind::HOST_CACHED, coherent])?;
        let flags = vk::MemoryMapFlags::empty();
        // SAFETY: The memory is visible to the host and not yet mapped. Freeing it unmaps it.
        let start = unsafe { context.device.map_memory(buffer.memory, 0, vk::WHOLE_SIZE, flags) };
        Ok(Self { start: start.map_err(failed("map memory"))?.cast(), buffer })
    }

    /// # Safety
    ///
    /// No submitted command that uses these bytes may be unfinished.
    pub unsafe fn bytes(&mut self, offset: usize, len: usize) -> &mut [u8] {
        assert!(offset + len <= self.buffer.capacity);
        // SAFETY: The bytes are in the mapping, and the caller rules out the GPU's use of them.
        unsafe { slice::from_raw_parts_mut(self.start.add(offset), len) }
    }
}
