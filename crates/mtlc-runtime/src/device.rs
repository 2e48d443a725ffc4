//! Devices and their buffers.

use std::sync::Arc;

use crate::{
    CpuOptions, Error, Module, Program, VulkanOptions,
    backend::{Backend, Limits, Memory},
    cpu::Cpu,
    vulkan::Vulkan,
};

/// Something that runs kernels. Its clones are the same device.
#[derive(Clone)]
pub struct Device {
    backend: Arc<dyn Backend>,
}

impl Device {
    /// The host's processor. It runs the MSL text that an executable stores, and needs clang.
    pub fn cpu(options: CpuOptions) -> Self {
        Self { backend: Arc::new(Cpu::new(options)) }
    }

    /// The best GPU that Vulkan finds. It runs the SPIR-V from which the MSL was made.
    pub fn vulkan(options: &VulkanOptions) -> Result<Self, Error> {
        Ok(Self { backend: Arc::new(Vulkan::open(options)?) })
    }

    /// What the device calls itself.
    pub fn name(&self) -> &str {
        self.backend.name()
    }

    /// Makes `program` callable. Each kernel is compiled when a call first needs it.
    pub fn load(&self, program: Program) -> Module {
        Module::new(self.clone(), program)
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    pub(crate) fn limits(&self) -> Limits {
        self.backend.limits()
    }

    /// A buffer with undefined contents.
    pub(crate) fn allocate(&self, len: usize) -> Result<Buffer, Error> {
        // GPUs have no empty buffers, and every binding needs one.
        Ok(Buffer { memory: self.backend.allocate(len.max(1))?.into(), len })
    }

    /// A buffer with undefined contents in `arena`, which must have room for it.
    pub(crate) fn place(&self, arena: &Buffer, offset: usize, len: usize) -> Result<Buffer, Error> {
        if len == 0 {
            return self.allocate(0);
        }
        arena.check(offset, len)?;
        Ok(Buffer { memory: self.backend.place(&arena.memory, offset, len)?.into(), len })
    }

    pub(crate) fn upload(&self, bytes: &[u8]) -> Result<Buffer, Error> {
        let buffer = self.allocate(bytes.len())?;
        buffer.write(0, bytes)?;
        Ok(buffer)
    }
}

/// A reference to device memory, which may be empty.
#[derive(Clone)]
pub(crate) struct Buffer {
    memory: Arc<dyn Memory>,
    len: usize,
}

impl Buffer {
    pub fn memory(&self) -> &dyn Memory {
        &*self.memory
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn read(&self, offset: usize, len: usize) -> Result<Vec<u8>, Error> {
        let any = self.check(offset, len)?;
        let mut bytes = vec![0; len];
        if any {
            self.memory.read(offset, &mut bytes)?;
        }
        Ok(bytes)
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        if self.check(offset, bytes.len())? { self.memory.write(offset, bytes) } else { Ok(()) }
    }

    pub fn copy_from(&self, source: &Self, len: usize) -> Result<(), Error> {
        source.check(0, len)?;
        if self.check(0, len)? { self.memory.copy_from(source.memory(), len) } else { Ok(()) }
    }

    /// Refuses a range that is out of bounds, and says whether it has any bytes.
    fn check(&self, offset: usize, len: usize) -> Result<bool, Error> {
        if offset.checked_add(len).is_none_or(|end| end > self.len) {
            return Err(Error::Manifest(format!(
                "the launch plan uses {len} bytes at offset {offset} of a buffer of {} bytes",
                self.len
            )));
        }
        Ok(len > 0)
    }
}
