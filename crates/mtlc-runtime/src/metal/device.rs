//! Opens the system's GPU as a backend.

use std::sync::Arc;

use mtlc_format::target::MslVersion;
use objc2::{available, rc::autoreleasepool};
use objc2_metal::{MTLCreateSystemDefaultDevice, MTLDevice, MTLGPUFamily};

use super::{
    MetalOptions,
    compiler::Compiler,
    gpu::{Buffer, Gpu},
    queue::MetalQueue,
    rules::Abilities,
};
use crate::{
    Error, Program,
    backend::{Backend, Compiled, Limits, Memory, Queue, Region, own, own_mut},
    log,
};

// On macOS, there is a default device only in a process that links this.
#[link(name = "CoreGraphics", kind = "framework")]
unsafe extern "C" {}

struct Metal {
    gpu: Arc<Gpu>,
    name: String,
    limits: Limits,
    compiler: Compiler,
}

pub fn open(options: &MetalOptions) -> Result<Box<dyn Backend>, Error> {
    if !available!(macos = 11.0, ios = 14.0, tvos = 14.0, ..) {
        return Err(Error::NoMetal("mtlc needs macOS 11 or iOS 14".into()));
    }
    autoreleasepool(|_| {
        let device = MTLCreateSystemDefaultDevice()
            .ok_or_else(|| Error::NoMetal("the system offers this process no GPU".into()))?;
        let abilities = Abilities {
            apple7: device.supportsFamily(MTLGPUFamily::Apple7),
            mac2: device.supportsFamily(MTLGPUFamily::Mac2),
            language: latest_language().code(),
        };
        let narrow = |limit: usize| limit.try_into().unwrap_or(u32::MAX);
        let limits = Limits {
            // That of Apple's GPUs. Others have one for each pipeline, which the compiler checks.
            simd_width: 32,
            threads: narrow(device.maxThreadsPerThreadgroup().width),
            threadgroup_memory: narrow(device.maxThreadgroupMemoryLength()),
            has_matrices: abilities.apple7,
        };
        let (name, is_unified) = (device.name().to_string(), device.hasUnifiedMemory());
        log::trace(format_args!(
            "{name}: Apple7: {}, Mac2: {}, unified memory: {is_unified}",
            abilities.apple7, abilities.mac2
        ));
        let gpu = Arc::new(Gpu { device, abilities, is_unified, is_abandoned: false.into() });
        let compiler = Compiler::new(Arc::clone(&gpu), options.cache_folder.clone());
        Ok(Box::new(Metal { gpu, name, limits, compiler }) as _)
    })
}

fn latest_language() -> MslVersion {
    if available!(macos = 26.0, ios = 26.0, tvos = 26.0, visionos = 26.0) {
        MslVersion::V4_0
    } else if available!(macos = 15.0, ios = 18.0, tvos = 18.0, visionos = 2.0) {
        MslVersion::V3_2
    } else if available!(macos = 14.0, ios = 17.0, tvos = 17.0, visionos = 1.0) {
        MslVersion::V3_1
    } else if available!(macos = 13.0, ios = 16.0, tvos = 16.0) {
        MslVersion::V3_0
    } else if available!(macos = 12.0, ios = 15.0, tvos = 15.0) {
        MslVersion::V2_4
    } else {
        MslVersion::V2_3
    }
}

impl Backend for Metal {
    fn name(&self) -> &str {
        &self.name
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn allocate(&self, bytes: usize, capacity: usize) -> Result<Box<dyn Memory>, Error> {
        let buffer = self.gpu.new_buffer(capacity, self.gpu.is_unified)?;
        Ok(Box::new(Region { buffer, offset: 0, len: bytes }))
    }

    fn place(&self, arena: &dyn Memory, at: usize, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        let buffer = own::<Region<Buffer>>(arena).buffer.clone();
        Ok(Box::new(Region { buffer, offset: at, len: bytes }))
    }

    fn reuse(&self, memory: &mut dyn Memory, bytes: usize) -> Result<(), Error> {
        own_mut::<Region<Buffer>>(memory).len = bytes;
        Ok(())
    }

    fn compile(&self, program: &Program, wanted: &[usize]) -> Result<Compiled, Error> {
        let mut compiled = Compiled::new();
        for &index in wanted {
            let pipeline = autoreleasepool(|_| self.compiler.build(program, index))?;
            compiled.push((index, Box::new(pipeline)));
        }
        Ok(compiled)
    }

    fn new_queue(&self) -> Result<Box<dyn Queue>, Error> {
        Ok(Box::new(autoreleasepool(|_| MetalQueue::new(Arc::clone(&self.gpu)))?))
    }
}
