//! Mapping.

use opencl_sys::*;

use crate::{
    ffi::{Address, In, Out, produce, status},
    handle::Handle,
    memory::Memory,
    queue::{Event, Place, Queue},
    rectangle::Rectangle,
    transfer,
};

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocks: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
    code: Out<cl_int>,
) -> Address {
    produce(code, || {
        let place = Place::new(queue, count, after, event)?;
        let (buffer, bytes) = (place.buffer(buffer)?, Rectangle::line(offset, size)?);
        transfer::map(place, (CL_COMMAND_MAP_BUFFER, blocks != 0), buffer, flags, [bytes; 2])
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    address: Address,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let place = Place::new(queue, count, after, event)?;
        let work = transfer::unmap(place.memory(memory)?, address)?;
        place.enqueue(CL_COMMAND_UNMAP_MEM_OBJECT, false, work)
    })
}
