//! Events.

use std::sync::Arc;

use opencl_sys::*;

use crate::{
    context::Context,
    ffi::{Address, In, Out, Result, ensure, produce, status},
    handle::{Handle, Object},
    info::{answer, reply},
    progress::Progress,
    queue::Event,
};

#[unsafe(no_mangle)]
pub extern "C" fn clCreateUserEvent(context: Handle<Context>, code: Out<cl_int>) -> Handle<Event> {
    produce(code, || {
        let (context, progress) = (context.get()?, Arc::new(Progress::new(CL_SUBMITTED)));
        let event = Event { context, queue: None, command: CL_COMMAND_USER, progress };
        Ok(Object::new(event).hand_over())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetUserEventStatus(event: Handle<Event>, last: cl_int) -> cl_int {
    status(|| {
        let event = event.get()?;
        ensure(event.queue.is_none(), CL_INVALID_EVENT)?;
        ensure(last <= CL_COMPLETE, CL_INVALID_VALUE)?;
        ensure(event.progress.advance(last), CL_INVALID_OPERATION)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainEvent(event: Handle<Event>) -> cl_int {
    status(|| event.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseEvent(event: Handle<Event>) -> cl_int {
    status(|| event.release())
}

#[unsafe(no_mangle)]
pub extern "C" fn clWaitForEvents(count: u32, events: In<Handle<Event>>) -> cl_int {
    status(|| {
        let events = events.list(count).filter(|_| count > 0).ok_or(CL_INVALID_VALUE)?;
        let events = events.iter().map(|event| event.get()).collect::<Result<Vec<_>>>()?;
        let is_one_context = events.iter().all(|it| Arc::ptr_eq(&it.context, &events[0].context));
        ensure(is_one_context, CL_INVALID_CONTEXT)?;
        let failed = events.iter().filter(|event| event.wait() != CL_COMPLETE);
        ensure(failed.count() == 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetEventCallback(
    event: Handle<Event>,
    wanted: cl_int,
    callback: Option<extern "C" fn(Handle<Event>, cl_int, Address)>,
    data: Address,
) -> cl_int {
    status(|| {
        let event = event.get()?;
        let is_status = (CL_COMPLETE..=CL_SUBMITTED).contains(&wanted);
        let callback = callback.filter(|_| is_status).ok_or(CL_INVALID_VALUE)?;
        let kept = Arc::clone(&event);
        event
            .progress
            .listen(wanted, move |status| callback(kept.handle(), kept.tell(status), data));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetEventInfo(
    event: Handle<Event>,
    name: cl_event_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let event = event.get()?;
        match name {
            CL_EVENT_COMMAND_QUEUE => {
                answer(event.queue.as_ref().map(|queue| queue.handle()).unwrap_or_default())
            }
            CL_EVENT_CONTEXT => answer(event.context.handle()),
            CL_EVENT_COMMAND_TYPE => answer(event.command),
            CL_EVENT_COMMAND_EXECUTION_STATUS => answer(event.tell(event.progress.status())),
            CL_EVENT_REFERENCE_COUNT => answer(event.references()),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetEventProfilingInfo(
    event: Handle<Event>,
    name: cl_profiling_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let event = event.get()?;
        let is_profiled =
            event.queue.as_ref().is_some_and(|it| it.flags & CL_QUEUE_PROFILING_ENABLE != 0);
        let has_ended = event.progress.status() == CL_COMPLETE;
        ensure(is_profiled && has_ended, CL_PROFILING_INFO_NOT_AVAILABLE)?;
        let [queued, submitted, started, ended] = event.progress.times();
        match name {
            CL_PROFILING_COMMAND_QUEUED => answer(queued),
            CL_PROFILING_COMMAND_SUBMIT => answer(submitted),
            CL_PROFILING_COMMAND_START => answer(started),
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => answer(ended),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}
