//! Buffers, and what all memory objects have in common.

use mtlc_runtime::Buffer;
use opencl_sys::*;

use crate::{
    context::Context,
    ffi::{Address, In, Out, ensure, produce, status},
    handle::{Callback, Handle, Object},
    info::{answer, reply},
    memory::Memory,
};

#[unsafe(no_mangle)]
pub extern "C" fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Memory> {
    clCreateBufferWithProperties(context, In::NOTHING, flags, size, host, code)
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Memory> {
    produce(code, || {
        let (context, properties) = (context.get()?, properties.properties());
        ensure(properties.len() <= 1, CL_INVALID_PROPERTY)?;
        let mut memory = Memory::new(context, flags, size, host)?;
        memory.properties = properties;
        if !host.is_null() {
            memory.buffer.write(0, host.bytes(size)).map_err(|it| memory.context.report(&it))?;
        }
        Ok(Object::new(memory).hand_over())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateSubBuffer(
    parent: Handle<Memory>,
    flags: cl_mem_flags,
    how: cl_buffer_create_type,
    region: In<cl_buffer_region>,
    code: Out<cl_int>,
) -> Handle<Memory> {
    produce(code, || {
        let parent = parent.get()?;
        ensure(
            parent.ty == CL_MEM_OBJECT_BUFFER && parent.parent.is_none(),
            CL_INVALID_MEM_OBJECT,
        )?;
        ensure(how == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE)?;
        let cl_buffer_region { origin, size } = region.get().ok_or(CL_INVALID_VALUE)?;
        let memory = Memory::inside(parent, flags, origin, size)?;
        ensure(origin.is_multiple_of(Buffer::ALIGNMENT), CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
        Ok(Object::new(memory).hand_over())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainMemObject(memory: Handle<Memory>) -> cl_int {
    status(|| memory.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseMemObject(memory: Handle<Memory>) -> cl_int {
    status(|| memory.release())
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetMemObjectDestructorCallback(
    memory: Handle<Memory>,
    callback: Option<Callback<Memory>>,
    data: Address,
) -> cl_int {
    status(|| memory.on_destruction(callback, data))
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetMemObjectInfo(
    memory: Handle<Memory>,
    name: cl_mem_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let memory = memory.get()?;
        let parent = memory.parent.as_ref().map(|(parent, offset)| (parent.handle(), *offset));
        let (parent, offset) = parent.unwrap_or_default();
        match name {
            CL_MEM_TYPE => answer(memory.ty),
            CL_MEM_FLAGS => answer(memory.flags),
            CL_MEM_SIZE => answer(memory.size()),
            CL_MEM_HOST_PTR => answer(memory.host),
            CL_MEM_MAP_COUNT => answer(memory.mapping_count()),
            CL_MEM_REFERENCE_COUNT => answer(memory.references()),
            CL_MEM_CONTEXT => answer(memory.context.handle()),
            CL_MEM_ASSOCIATED_MEMOBJECT => answer(parent),
            CL_MEM_OFFSET => answer(offset),
            CL_MEM_USES_SVM_POINTER => answer(false),
            CL_MEM_PROPERTIES => answer(&memory.properties[..]),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}
