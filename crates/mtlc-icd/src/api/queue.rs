//! Command queues, and the commands that only order others.

use std::sync::Arc;

use opencl_sys::*;

use crate::{
    context::Context,
    device::Device,
    ffi::{In, Out, Result, ensure, produce, status},
    handle::{Handle, Object},
    info::{answer, reply},
    line::{Line, Work},
    queue::{Event, Place, Queue},
};

const FLAGS_OF_1_2: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
const FLAGS: cl_command_queue_properties =
    FLAGS_OF_1_2 | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;

fn create(
    (context, device): (Handle<Context>, Handle<Device>),
    flags: Result<cl_command_queue_properties>,
    properties: Vec<cl_queue_properties>,
) -> Result<Handle<Queue>> {
    let (context, _, flags) = (context.get()?, device.get()?, flags?);
    ensure(flags & !CL_QUEUE_PROFILING_ENABLE == 0, CL_INVALID_QUEUE_PROPERTIES)?;
    let line = Arc::new(Line::new(Arc::clone(&context), flags != 0));
    Ok(Object::new(Queue { context, flags, properties, line }).hand_over())
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
    code: Out<cl_int>,
) -> Handle<Queue> {
    let flags = ensure(flags & !FLAGS_OF_1_2 == 0, CL_INVALID_VALUE).map(|()| flags);
    produce(code, || create((context, device), flags, Vec::new()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_queue_properties>,
    code: Out<cl_int>,
) -> Handle<Queue> {
    const NAME: cl_queue_properties = CL_QUEUE_PROPERTIES as _;
    produce(code, || {
        let properties = properties.properties();
        let flags = match *properties.as_chunks::<2>().0 {
            [] => Ok(0),
            [[NAME, flags]] if flags & !FLAGS == 0 => Ok(flags),
            // With a size, as only a queue on the device has.
            [[NAME, flags], _] | [_, [NAME, flags]] if flags & CL_QUEUE_ON_DEVICE != 0 => Ok(flags),
            _ => Err(CL_INVALID_VALUE),
        };
        create((context, device), flags, properties)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainCommandQueue(queue: Handle<Queue>) -> cl_int {
    status(|| queue.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseCommandQueue(queue: Handle<Queue>) -> cl_int {
    status(|| queue.release())
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetCommandQueueInfo(
    queue: Handle<Queue>,
    name: cl_command_queue_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let queue = queue.get()?;
        match name {
            CL_QUEUE_CONTEXT => answer(queue.context.handle()),
            CL_QUEUE_DEVICE => answer(queue.context.device.handle()),
            CL_QUEUE_REFERENCE_COUNT => answer(queue.references()),
            CL_QUEUE_PROPERTIES => answer(queue.flags),
            CL_QUEUE_PROPERTIES_ARRAY => answer(&queue.properties[..]),
            CL_QUEUE_DEVICE_DEFAULT => answer(Handle::<Queue>::default()),
            CL_QUEUE_SIZE => Err(CL_INVALID_COMMAND_QUEUE),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}

/// Every command is submitted as soon as it can be.
#[unsafe(no_mangle)]
pub extern "C" fn clFlush(queue: Handle<Queue>) -> cl_int {
    status(|| queue.get().map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn clFinish(queue: Handle<Queue>) -> cl_int {
    status(|| {
        let place = Place::new(queue, 0, In::NOTHING, Out::NOWHERE)?;
        place.enqueue(CL_COMMAND_MARKER, true, Work::Nothing)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        Place::new(queue, count, after, event)?.enqueue(CL_COMMAND_MARKER, false, Work::Nothing)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        Place::new(queue, count, after, event)?.enqueue(CL_COMMAND_BARRIER, false, Work::Nothing)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> cl_int {
    status(|| {
        let place = Place::new(queue, 0, In::NOTHING, event)?;
        ensure(!event.is_null(), CL_INVALID_VALUE)?;
        place.enqueue(CL_COMMAND_MARKER, false, Work::Nothing)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    clEnqueueBarrierWithWaitList(queue, 0, In::NOTHING, Out::NOWHERE)
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueWaitForEvents(
    queue: Handle<Queue>,
    count: u32,
    after: In<Handle<Event>>,
) -> cl_int {
    status(|| {
        queue.get()?;
        ensure(count > 0 && !after.is_null(), CL_INVALID_VALUE)?;
        let own_code =
            |code| if code == CL_INVALID_EVENT_WAIT_LIST { CL_INVALID_EVENT } else { code };
        let place = Place::new(queue, count, after, Out::NOWHERE).map_err(own_code)?;
        place.enqueue(CL_COMMAND_BARRIER, false, Work::Nothing)
    })
}
