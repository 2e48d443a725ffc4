//! Kernel objects: a function, and the arguments that it has been given.

use std::sync::{Arc, Mutex, Weak};

use mtlc_format::{image, opencl_program::Kind as Parameter};
use opencl_sys::*;

use crate::{
    ffi::{In, Result, ensure, lock},
    function::Function,
    handle::{Handle, Kind, Object, Ref},
    memory::Memory,
    program::Program,
    sampler::Sampler,
};

pub struct Kernel {
    pub program: Ref<Program>,
    pub function: Arc<Function>,
    pub arguments: Mutex<Vec<Option<Argument>>>,
}

#[derive(Clone)]
pub enum Argument {
    Bytes(Vec<u8>),
    /// A kernel does not keep it alive, or each would hold on to the last memory that it worked on.
    Memory(Weak<Object<Memory>>),
    Null,
    Sampler(image::Sampler),
    /// This many bytes of local memory.
    Local(usize),
}

impl Kind for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;
}

impl Kernel {
    pub fn new(program: Ref<Program>, function: Arc<Function>) -> Self {
        let arguments = vec![None; function.outline.parameters.len()].into();
        Self { program, function, arguments }
    }

    pub fn set_argument(&self, index: usize, size: usize, value: In<u8>) -> Result {
        let parameter = self.function.outline.parameters.get(index).ok_or(CL_INVALID_ARG_INDEX)?;
        let argument = match parameter.kind {
            Parameter::Value(wanted) => {
                ensure(!value.is_null(), CL_INVALID_ARG_VALUE)?;
                ensure(size == wanted as usize, CL_INVALID_ARG_SIZE)?;
                Argument::Bytes(value.slice(size).unwrap_or_default().to_vec())
            }
            Parameter::Local => {
                ensure(value.is_null(), CL_INVALID_ARG_VALUE)?;
                ensure(size > 0, CL_INVALID_ARG_SIZE)?;
                Argument::Local(size)
            }
            Parameter::Global | Parameter::Constant => {
                ensure(size == size_of::<cl_mem>(), CL_INVALID_ARG_SIZE)?;
                match value.cast::<Handle<Memory>>().get().filter(|handle| !handle.is_null()) {
                    None => Argument::Null,
                    Some(handle) => {
                        let memory = self.memory(handle)?;
                        ensure(memory.ty == CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT)?;
                        Argument::Memory(Arc::downgrade(&memory))
                    }
                }
            }
            Parameter::Image => {
                let memory = self.memory(handle(size, value)?)?;
                let image = memory.image.ok_or(CL_INVALID_MEM_OBJECT)?;
                let forbidden = match parameter.access.as_str() {
                    "read_only" => CL_MEM_WRITE_ONLY,
                    "write_only" => CL_MEM_READ_ONLY,
                    _ => CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
                };
                let fits = image.is_a(&parameter.base_type) && memory.flags & forbidden == 0;
                ensure(fits, CL_INVALID_ARG_VALUE)?;
                Argument::Memory(Arc::downgrade(&memory))
            }
            Parameter::Sampler => {
                let sampler = handle::<Sampler>(size, value)?.get()?;
                ensure(Arc::ptr_eq(&sampler.context, &self.program.context), CL_INVALID_SAMPLER)?;
                Argument::Sampler(sampler.bits)
            }
        };
        lock(&self.arguments)[index] = Some(argument);
        Ok(())
    }

    /// The bytes of its own variables, and of the arguments that have been set.
    pub fn local_memory(&self) -> u64 {
        let arguments = lock(&self.arguments);
        let sizes = arguments.iter().map(|argument| match argument {
            Some(Argument::Local(size)) => *size as u64,
            _ => 0,
        });
        sizes.fold(self.function.outline.local_memory, u64::saturating_add)
    }

    /// A memory object of the kernel's context.
    fn memory(&self, handle: Handle<Memory>) -> Result<Ref<Memory>> {
        let memory = handle.get()?;
        let is_own = Arc::ptr_eq(&memory.context, &self.program.context);
        ensure(is_own, CL_INVALID_MEM_OBJECT).map(|()| memory)
    }
}

/// The handle that an argument's bytes are.
fn handle<T>(size: usize, value: In<u8>) -> Result<Handle<T>> {
    let value = value.cast::<Handle<T>>();
    ensure(!value.is_null(), CL_INVALID_ARG_VALUE)?;
    ensure(size == size_of::<Handle<T>>(), CL_INVALID_ARG_SIZE)?;
    Ok(value.get().unwrap_or_default())
}
