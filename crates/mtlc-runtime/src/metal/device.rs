//! Opens a GPU as a backend.

use std::{env, ptr::NonNull, sync::Arc};

use super::{
    MetalOptions,
    api::{Api, Facts},
    compiler::Compiler,
    gpu::Gpu,
    queue::MetalQueue,
    rules,
};
use crate::{
    Error, Program, Properties,
    backend::{Backend, Compiled, Limits, Memory, Queue, Region, own, own_mut},
};

struct Metal<A: Api> {
    gpu: Arc<Gpu<A>>,
    compiler: Compiler<A>,
}

/// Opens the GPU that `find` gives.
pub fn open_with<A: Api>(
    find: impl FnOnce() -> Option<A>,
    options: &MetalOptions,
) -> Result<Box<dyn Backend>, Error> {
    let none = || Error::NoMetal("the system offers this process no GPU".into());
    let gpu = Arc::new(A::pooled(|| Gpu::new(find().ok_or_else(none)?))?);
    // Metal's shader validation instruments pipelines, and cannot do so with those of an archive.
    let validates = env::var_os("MTL_SHADER_VALIDATION").is_some_and(|text| text != "0");
    let archives = options.cache_folder.clone().filter(|_| !validates);
    Ok(Box::new(Metal { compiler: Compiler::new(Arc::clone(&gpu), archives), gpu }))
}

impl<A: Api> Backend for Metal<A> {
    fn name(&self) -> &str {
        &self.gpu.facts.name
    }

    fn limits(&self) -> Limits {
        let narrow = |limit: usize| limit.try_into().unwrap_or(u32::MAX);
        Limits {
            // That of Apple's GPUs. Others have one for each pipeline, which the compiler checks.
            simd_width: 32,
            threads: narrow(self.gpu.facts.most_threads),
            threadgroup_memory: narrow(self.gpu.facts.threadgroup_memory),
            has_matrices: self.gpu.facts.apple7,
        }
    }

    fn properties(&self, usual: Properties) -> Properties {
        let Facts { apple7, is_unified, most_buffer_bytes, .. } = self.gpu.facts;
        let buffer_bytes = most_buffer_bytes as u64;
        let (simd_width, memory_bytes) = (usual.simd_width.filter(|_| apple7), Some(buffer_bytes));
        Properties { is_gpu: true, is_unified, simd_width, buffer_bytes, memory_bytes, ..usual }
    }

    fn traits(&self) -> Vec<String> {
        let Facts { apple7, mac2, is_unified, .. } = self.gpu.facts;
        let memory = if is_unified { "unified memory" } else { "private memory" };
        let traits = [(apple7, "Apple7"), (mac2, "Mac2"), (true, memory), (self.has_mps(), "MPS")];
        let traits = traits.into_iter().filter(|(has, _)| *has).map(|(_, name)| name.into());
        traits.chain([format!("MSL {}", rules::spell(self.gpu.abilities.language))]).collect()
    }

    fn has_mps(&self) -> bool {
        self.gpu.has_mps()
    }

    fn allocate(&self, bytes: usize, capacity: usize) -> Result<Box<dyn Memory>, Error> {
        let buffer = self.gpu.new_buffer(capacity, self.gpu.facts.is_unified)?;
        Ok(Box::new(Region { buffer, offset: 0, len: bytes }))
    }

    fn place(&self, arena: &dyn Memory, at: usize, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        let buffer = own::<Region<A::Buffer>>(arena).buffer.clone();
        Ok(Box::new(Region { buffer, offset: at, len: bytes }))
    }

    fn reuse(&self, memory: &mut dyn Memory, bytes: usize) -> Result<(), Error> {
        own_mut::<Region<A::Buffer>>(memory).len = bytes;
        Ok(())
    }

    fn host_address(&self, memory: &dyn Memory) -> Option<NonNull<u8>> {
        let Region::<A::Buffer> { buffer, offset, .. } = own(memory);
        // SAFETY: A region is inside its buffer.
        self.gpu.facts.is_unified.then(|| unsafe { A::contents(buffer).add(*offset) })
    }

    fn compile(&self, program: &Program, wanted: &[usize]) -> Result<Compiled, Error> {
        let mut compiled = Compiled::new();
        for &index in wanted {
            let pipeline = A::pooled(|| self.compiler.build(program, index))?;
            compiled.push((index, Box::new(pipeline)));
        }
        Ok(compiled)
    }

    fn new_queue(&self) -> Result<Box<dyn Queue>, Error> {
        Ok(Box::new(A::pooled(|| MetalQueue::new(Arc::clone(&self.gpu)))?))
    }
}
